//! Export to ONNX: the few messages of `onnx.proto` that our layers need, under their field numbers.

use prost::Message;
use qsweep_core::Snapshot;
use qsweep_core::model::{Architecture, Inputs, Layer, Outputs};

use crate::{Error, Policy, little_endian};

/// The first operator set with LayerNormalization, and the file version that goes with it.
const OPSET: i64 = 17;
const IR_VERSION: i64 = 8;
const FLOAT_TENSOR: i32 = 1;
const INT64_TENSOR: i32 = 7;
const INT_ATTRIBUTE: i32 = 2;
const INTS_ATTRIBUTE: i32 = 7;

/// Between our order of a grid's axes, which has the channels last, and the one that ONNX convolves.
const TO_CHANNELS_FIRST: [i64; 4] = [0, 3, 1, 2];
const TO_CHANNELS_LAST: [i64; 4] = [0, 2, 3, 1];

impl Policy {
    /// The bytes of an ONNX model from a batch of `observation`s to their `action_values`.
    pub fn to_onnx(&self) -> Result<Vec<u8>, Error> {
        let Snapshot::Network { architecture, tensors } = &self.snapshot else {
            return Err(Error("only a network can be saved as ONNX; save a table as .safetensors or .csv".into()));
        };
        let input_shape = match architecture.inputs {
            Inputs::Grid { shape, .. } if shape.channels_first => vec![shape.channels, shape.rows, shape.columns],
            Inputs::Grid { shape, .. } => vec![shape.rows, shape.columns, shape.channels],
            _ => vec![architecture.inputs.shape().width],
        };
        let shapes = architecture.tensors().into_iter().zip(tensors);
        let mut graph = Graph {
            name: "policy".into(),
            initializers: shapes.map(|(shape, values)| tensor(&shape.name, &shape.dimensions, values)).collect(),
            inputs: vec![batch_of("observation", &input_shape)],
            outputs: vec![batch_of("action_values", &[self.actions])],
            nodes: Vec::new(),
        };
        if let Some([means, factors]) = self.normalisation()? {
            graph.append_with("Sub", &input_shape, &means);
            graph.append_with("Mul", &input_shape, &factors);
        }
        graph.append_layers(architecture);
        graph.append("Identity", &[]).outputs = vec!["action_values".into()];
        let opsets = vec![Opset { version: OPSET }];
        Ok(Model { ir_version: IR_VERSION, producer: "qsweep".into(), graph: Some(graph), opsets }.encode_to_vec())
    }
}

impl Graph {
    fn append_layers(&mut self, architecture: &Architecture) {
        if let Inputs::Grid { shape, scale } = architecture.inputs {
            self.append_with("Mul", &[], &[scale]);
            if shape.channels_first {
                self.append("Transpose", &[]).set_list("perm", &TO_CHANNELS_LAST);
            }
        }
        let actions = architecture.actions;
        let atoms = architecture.outputs.atoms();
        for stage in architecture.stages() {
            let parameters: Vec<&str> = stage.tensors.iter().map(|tensor| tensor.name.as_str()).collect();
            match stage.layer {
                Layer::Convolution { stride, .. } => {
                    self.append("Transpose", &[]).set_list("perm", &TO_CHANNELS_FIRST);
                    self.append("Conv", &parameters).set_list("strides", &[stride as i64; 2]);
                    self.append("Transpose", &[]).set_list("perm", &TO_CHANNELS_LAST);
                }
                Layer::Flatten => _ = self.append("Flatten", &[]),
                Layer::Linear { .. } => self.append("Gemm", &parameters).set("transB", 1),
                Layer::LayerNorm => _ = self.append("LayerNormalization", &parameters),
                Layer::Relu => _ = self.append("Relu", &[]),
                Layer::Dueling => {
                    // V + A - mean(A) is linear in V and A, so it is one more matrix.
                    let mean = 1.0 / actions as f32;
                    let row = |action| {
                        [1.0].into_iter().chain((0..actions).map(move |other| f32::from(other == action) - mean))
                    };
                    self.reshape(&[actions + 1, atoms]);
                    self.append_with("MatMul", &[actions, actions + 1], &Vec::from_iter((0..actions).flat_map(row)))
                        .inputs
                        .reverse();
                }
            }
        }
        self.reshape(&[actions, atoms]);
        let atom_weights = match architecture.outputs {
            Outputs::Categorical { .. } => {
                self.append("Softmax", &[]);
                architecture.outputs.support()
            }
            Outputs::Value | Outputs::Quantile { .. } => vec![1.0 / atoms as f32; atoms],
        };
        self.append_with("MatMul", &[atoms], &atom_weights);
    }

    /// Adds a node that takes the last node's output, and then `parameters`.
    fn append(&mut self, operator: &str, parameters: &[&str]) -> &mut Node {
        let previous = self.nodes.last().map_or(&self.inputs[0].name, |node| &node.outputs[0]);
        let inputs = [&previous[..]].iter().chain(parameters).map(|&name| name.to_owned()).collect();
        let outputs = vec![format!("x{}", self.nodes.len())];
        self.nodes.push_mut(Node { inputs, outputs, operator: operator.into(), attributes: Vec::new() })
    }

    /// The same with one constant of its own.
    fn append_with(&mut self, operator: &str, dimensions: &[usize], values: &[f32]) -> &mut Node {
        let name = format!("constant{}", self.nodes.len());
        self.initializers.push(tensor(&name, dimensions, values));
        self.append(operator, &[&name])
    }

    /// Gives each sample this shape.
    fn reshape(&mut self, shape: &[usize]) {
        let name = format!("shape{}", self.nodes.len());
        let sizes = [-1].into_iter().chain(shape.iter().map(|&size| size as i64));
        let data = sizes.flat_map(i64::to_le_bytes).collect();
        self.initializers.push(Tensor { element: INT64_TENSOR, data, ..tensor(&name, &[1 + shape.len()], &[]) });
        self.append("Reshape", &[&name]);
    }
}

impl Node {
    fn set(&mut self, name: &str, int: i64) {
        self.attributes.push(Attribute { name: name.into(), int, ints: Vec::new(), kind: INT_ATTRIBUTE });
    }

    fn set_list(&mut self, name: &str, ints: &[i64]) {
        self.attributes.push(Attribute { name: name.into(), int: 0, ints: ints.into(), kind: INTS_ATTRIBUTE });
    }
}

fn tensor(name: &str, dimensions: &[usize], values: &[f32]) -> Tensor {
    let dimensions = dimensions.iter().map(|&size| size as i64).collect();
    Tensor { dimensions, element: FLOAT_TENSOR, name: name.into(), data: little_endian(values) }
}

fn batch_of(name: &str, shape: &[usize]) -> ValueInfo {
    let sizes = shape.iter().map(|&size| Dimension { size: Some(size as i64), name: None });
    let dimensions = [Dimension { size: None, name: Some("batch".into()) }].into_iter().chain(sizes).collect();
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
        ints: Vec<i64> = (int64, repeated, tag = "8"),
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
