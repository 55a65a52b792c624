//! Export to ONNX: the few messages of `onnx.proto` that an MLP needs, under their field numbers.

use prost::Message;

use crate::{Error, Policy, little_endian};

/// The first operator set with LayerNormalization, and the file version that goes with it.
const OPSET: i64 = 17;
const IR_VERSION: i64 = 8;
const FLOAT_TENSOR: i32 = 1;
const INT_ATTRIBUTE: i32 = 2;

impl Policy {
    /// The bytes of an ONNX model from `observation` `[batch, inputs]` to `action_values` `[batch, actions]`.
    pub fn to_onnx(&self) -> Result<Vec<u8>, Error> {
        let (architecture, tensors) = self
            .network()
            .ok_or_else(|| Error("only a network can be saved as ONNX; save a table as .safetensors or .csv".into()))?;
        let shapes = architecture.tensors();
        let mut graph = Graph {
            name: "policy".into(),
            initializers: shapes
                .iter()
                .zip(tensors)
                .map(|(shape, values)| tensor(&shape.name, &shape.dimensions, values))
                .collect(),
            inputs: vec![matrix("observation", self.inputs.units())],
            outputs: vec![matrix("action_values", self.actions)],
            nodes: Vec::new(),
        };
        let layers = shapes.chunks(if architecture.layer_norm { 4 } else { 2 });
        for (index, layer) in layers.enumerate() {
            let transposed = Attribute { name: "transB".into(), int: 1, kind: INT_ATTRIBUTE };
            graph.append("Gemm", &[&layer[0].name, &layer[1].name]).attributes.push(transposed);
            if let [_, _, gain, shift] = layer {
                graph.append("LayerNormalization", &[&gain.name, &shift.name]);
            }
            if index < architecture.hidden.len() {
                graph.append("Relu", &[]);
            }
        }
        if architecture.dueling {
            // V + A - mean(A) is linear in V and A, so it is one more matrix.
            let (actions, mean) = (self.actions, 1.0 / self.actions as f32);
            let advantages = (0..actions * actions).map(|index| f32::from(index / actions == index % actions) - mean);
            let mix: Vec<f32> = std::iter::repeat_n(1.0, actions).chain(advantages).collect();
            graph.initializers.push(tensor("dueling", &[actions + 1, actions], &mix));
            graph.append("MatMul", &["dueling"]);
        }
        graph.append("Identity", &[]).outputs = vec!["action_values".into()];
        let opsets = vec![Opset { version: OPSET }];
        Ok(Model { ir_version: IR_VERSION, producer: "qsweep".into(), graph: Some(graph), opsets }.encode_to_vec())
    }
}

impl Graph {
    /// Adds a node that takes the last node's output, and then `parameters`.
    fn append(&mut self, operator: &str, parameters: &[&str]) -> &mut Node {
        let previous = self.nodes.last().map_or(&self.inputs[0].name, |node| &node.outputs[0]);
        let inputs = [&previous[..]].iter().chain(parameters).map(|&name| name.to_owned()).collect();
        let outputs = vec![format!("x{}", self.nodes.len())];
        self.nodes.push_mut(Node { inputs, outputs, operator: operator.into(), attributes: Vec::new() })
    }
}

fn tensor(name: &str, dimensions: &[usize], values: &[f32]) -> Tensor {
    let dimensions = dimensions.iter().map(|&size| size as i64).collect();
    Tensor { dimensions, element: FLOAT_TENSOR, name: name.into(), data: little_endian(values) }
}

fn matrix(name: &str, columns: usize) -> ValueInfo {
    let dimensions = vec![
        Dimension { size: None, name: Some("batch".into()) },
        Dimension { size: Some(columns as i64), name: None },
    ];
    let tensor = TensorType { element: FLOAT_TENSOR, shape: Some(Shape { dimensions }) };
    ValueInfo { name: name.into(), kind: Some(Type { tensor: Some(tensor) }) }
}

macro_rules! messages {
    ($($name:ident { $($field:ident: $kind:ty = ($($wire:tt)+),)+ })+) => {$(
        #[derive(Message)]
        struct $name { $(#[prost($($wire)+)] $field: $kind,)+ }
    )+};
}

messages! {
    Model {
        ir_version: i64 = (int64, tag = "1"),
        producer: String = (string, tag = "2"),
        graph: Option<Graph> = (message, optional, tag = "7"),
        opsets: Vec<Opset> = (message, repeated, tag = "8"),
    }
    Opset {
        version: i64 = (int64, tag = "2"),
    }
    Graph {
        nodes: Vec<Node> = (message, repeated, tag = "1"),
        name: String = (string, tag = "2"),
        initializers: Vec<Tensor> = (message, repeated, tag = "5"),
        inputs: Vec<ValueInfo> = (message, repeated, tag = "11"),
        outputs: Vec<ValueInfo> = (message, repeated, tag = "12"),
    }
    Node {
        inputs: Vec<String> = (string, repeated, tag = "1"),
        outputs: Vec<String> = (string, repeated, tag = "2"),
        operator: String = (string, tag = "4"),
        attributes: Vec<Attribute> = (message, repeated, tag = "5"),
    }
    Attribute {
        name: String = (string, tag = "1"),
        int: i64 = (int64, tag = "3"),
        kind: i32 = (int32, tag = "20"),
    }
    Tensor {
        dimensions: Vec<i64> = (int64, repeated, tag = "1"),
        element: i32 = (int32, tag = "2"),
        name: String = (string, tag = "8"),
        data: Vec<u8> = (bytes = "vec", tag = "9"),
    }
    ValueInfo {
        name: String = (string, tag = "1"),
        kind: Option<Type> = (message, optional, tag = "2"),
    }
    Type {
        tensor: Option<TensorType> = (message, optional, tag = "1"),
    }
    TensorType {
        element: i32 = (int32, tag = "1"),
        shape: Option<Shape> = (message, optional, tag = "2"),
    }
    Shape {
        dimensions: Vec<Dimension> = (message, repeated, tag = "1"),
    }
    Dimension {
        size: Option<i64> = (int64, optional, tag = "1"),
        name: Option<String> = (string, optional, tag = "2"),
    }
}
