//! The one description of a network: its inputs, a list of layers, and what its outputs mean.
//!
//! Both backends, the policy file and the ONNX export walk this list. A layer's position in it is its position in
//! PyTorch's `nn.Sequential`, and so names its tensors.

use serde::{Deserialize, Serialize};

use crate::{GridShape, Observations, Part};

/// What LayerNorm adds to the variance, as in PyTorch.
pub const LAYER_NORM_EPSILON: f32 = 1e-5;

/// How an observation enters a network.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Inputs {
    /// This many numbers, as they are.
    Dense(usize),
    /// Each number is either one-hot or, with `None`, taken as it is.
    OneHot(Vec<Option<OneHot>>),
    /// A grid, each number of which is multiplied by `scale`.
    #[expect(missing_docs, reason = "see above")]
    Grid { shape: GridShape, scale: f32 },
}

/// A number that stands for `count` inputs, of which it turns one on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct OneHot {
    /// The value that turns on the first of them.
    pub first: i64,
    /// How many there are.
    pub count: usize,
}

impl Inputs {
    /// The inputs of a network without convolutions: choices are one-hot, as in `gymnasium.spaces.flatten`.
    pub fn flat(observations: &Observations) -> Self {
        let one_hot = |part| match part {
            Part::Choice { first, count } => Some(OneHot { first, count }),
            _ => None,
        };
        let parts: Vec<_> = observations.parts().into_iter().map(one_hot).collect();
        if parts.iter().any(Option::is_some) { Self::OneHot(parts) } else { Self::Dense(parts.len()) }
    }

    /// The numbers of an observation.
    pub fn width(&self) -> usize {
        match self {
            Self::Dense(width) => *width,
            Self::OneHot(parts) => parts.len(),
            Self::Grid { shape, .. } => shape.size(),
        }
    }

    /// What the first layer takes.
    pub fn shape(&self) -> Shape {
        match self {
            Self::Dense(width) => Shape::flat(*width),
            Self::OneHot(parts) => Shape::flat(parts.iter().map(|part| part.map_or(1, |part| part.count)).sum()),
            Self::Grid { shape, .. } => Shape { rows: shape.rows, columns: shape.columns, width: shape.channels },
        }
    }
}

/// What flows between two layers for one sample: a grid of cells, each with `width` numbers. Most have one cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "see above")]
pub struct Shape {
    pub rows: usize,
    pub columns: usize,
    pub width: usize,
}

impl Shape {
    fn flat(width: usize) -> Self {
        Self { rows: 1, columns: 1, width }
    }

    /// The number of cells.
    pub fn cells(self) -> usize {
        self.rows.saturating_mul(self.columns)
    }
}

/// One layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
#[expect(missing_docs, reason = "the fields' names say all")]
pub enum Layer {
    /// Square filters without padding.
    Convolution { filters: usize, size: usize, stride: usize },
    /// Puts the cells end to end, row by row. A linear layer follows it.
    Flatten,
    /// Weights and biases. Those of a noisy layer each have a learnt noise level too (Fortunato and others, 2018).
    Linear { units: usize, noisy: bool },
    /// Normalises each cell's numbers, then scales and shifts them. A ReLU follows it.
    LayerNorm,
    /// Turns negative numbers into zero.
    Relu,
    /// Takes a value V and then advantages A, and gives V + A - mean(A) for each atom (Wang and others, 2016).
    Dueling,
}

/// What a network gives for each action.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
#[expect(missing_docs, reason = "the fields' names say all")]
pub enum Outputs {
    /// Its value.
    Value,
    /// The logits of evenly spaced returns, whose mean is the value.
    Categorical { atoms: usize, range: [f64; 2] },
    /// Quantiles of the return, whose mean is the value.
    Quantile { atoms: usize },
}

impl Outputs {
    /// The numbers for each action.
    pub fn atoms(self) -> usize {
        match self {
            Self::Value => 1,
            Self::Categorical { atoms, .. } | Self::Quantile { atoms } => atoms,
        }
    }

    /// The return that each atom stands for; empty unless the outputs are categorical.
    pub fn support(self) -> Vec<f32> {
        let Self::Categorical { atoms, range: [low, high] } = self else { return Vec::new() };
        (0..atoms).map(|atom| (low + (high - low) * atom as f64 / (atoms - 1) as f64) as f32).collect()
    }
}

/// A whole network, without its numbers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Architecture {
    /// What goes in.
    pub inputs: Inputs,
    /// The layers, from the first.
    pub layers: Vec<Layer>,
    /// The number of actions.
    pub actions: usize,
    /// What comes out for each action, one action after another.
    pub outputs: Outputs,
}

/// A layer in its place.
#[derive(Clone, Debug)]
pub struct Stage {
    /// The layer.
    pub layer: Layer,
    /// What it takes.
    pub input: Shape,
    /// What it gives.
    pub output: Shape,
    /// Its parameters.
    pub tensors: Vec<TensorShape>,
}

/// One parameter tensor, in PyTorch's name and layout.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorShape {
    /// The key in the state dict, such as `0.weight`.
    pub name: String,
    /// Its size along each axis.
    pub dimensions: Vec<usize>,
    /// What it is for.
    pub role: TensorRole,
    /// The inputs that each of the layer's outputs depends on.
    pub fan_in: usize,
}

/// What a parameter tensor is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say all")]
pub enum TensorRole {
    Weights,
    Biases,
    NoiseLevels,
    Gains,
    Shifts,
}

impl Architecture {
    /// Convolutions and then hidden layers, each followed by an optional LayerNorm and a ReLU, and last the head.
    pub fn stacked(inputs: Inputs, actions: usize, outputs: Outputs, stack: &Stack) -> Self {
        let activation: &[Layer] = if stack.layer_norm { &[Layer::LayerNorm, Layer::Relu] } else { &[Layer::Relu] };
        let linear = |units| Layer::Linear { units, noisy: stack.noisy };
        let mut layers = Vec::new();
        for &convolution in stack.convolutions {
            layers.push(convolution);
            layers.extend(activation);
        }
        if !stack.convolutions.is_empty() {
            layers.push(Layer::Flatten);
        }
        for &units in stack.hidden {
            layers.push(linear(units));
            layers.extend(activation);
        }
        layers.push(linear((actions + usize::from(stack.dueling)) * outputs.atoms()));
        layers.extend(stack.dueling.then_some(Layer::Dueling));
        Self { inputs, layers, actions, outputs }
    }

    /// The outputs for one sample.
    pub fn width(&self) -> usize {
        self.actions * self.outputs.atoms()
    }

    /// Each layer with its shapes and parameters. A convolution that does not fit gives no cells.
    pub fn stages(&self) -> Vec<Stage> {
        let mut input = self.inputs.shape();
        let stage = |(index, &layer): (usize, &Layer)| {
            let output = match layer {
                Layer::Convolution { filters, size, stride } => {
                    let places = |side: usize| side.checked_sub(size).map_or(0, |rest| rest / stride + 1);
                    Shape { rows: places(input.rows), columns: places(input.columns), width: filters }
                }
                Layer::Flatten => Shape::flat(input.cells().saturating_mul(input.width)),
                Layer::Linear { units, .. } => Shape::flat(units),
                Layer::LayerNorm | Layer::Relu => input,
                Layer::Dueling => Shape::flat(self.width()),
            };
            let input = std::mem::replace(&mut input, output);
            Stage { layer, input, output, tensors: tensors_of(layer, index, input.width) }
        };
        self.layers.iter().enumerate().map(stage).collect()
    }

    /// The parameter tensors of all layers, in order.
    pub fn tensors(&self) -> Vec<TensorShape> {
        self.stages().into_iter().flat_map(|stage| stage.tensors).collect()
    }

    /// Whether any layer is noisy.
    pub fn is_noisy(&self) -> bool {
        self.layers.iter().any(|layer| matches!(layer, Layer::Linear { noisy: true, .. }))
    }
}

/// The choices that [`Architecture::stacked`] builds its layers from.
#[derive(Clone, Copy, Debug, Default)]
#[expect(missing_docs, reason = "each is the setting of that name")]
pub struct Stack<'a> {
    pub convolutions: &'a [Layer],
    pub hidden: &'a [usize],
    pub layer_norm: bool,
    pub noisy: bool,
    pub dueling: bool,
}

fn tensors_of(layer: Layer, index: usize, inputs: usize) -> Vec<TensorShape> {
    use TensorRole::{Biases, Gains, NoiseLevels, Shifts, Weights};
    let (tensors, fan_in) = match layer {
        Layer::Convolution { filters, size, .. } => {
            let tensors = vec![("weight", vec![filters, inputs, size, size], Weights), ("bias", vec![filters], Biases)];
            (tensors, inputs.saturating_mul(size).saturating_mul(size))
        }
        Layer::Linear { units, noisy } => {
            let mut tensors = vec![("weight", vec![units, inputs], Weights), ("bias", vec![units], Biases)];
            if noisy {
                tensors.push(("weight_sigma", vec![units, inputs], NoiseLevels));
                tensors.push(("bias_sigma", vec![units], NoiseLevels));
            }
            (tensors, inputs)
        }
        Layer::LayerNorm => (vec![("weight", vec![inputs], Gains), ("bias", vec![inputs], Shifts)], 1),
        Layer::Flatten | Layer::Relu | Layer::Dueling => (Vec::new(), 0),
    };
    let shape = |(name, dimensions, role)| TensorShape { name: format!("{index}.{name}"), dimensions, role, fan_in };
    tensors.into_iter().map(shape).collect()
}
