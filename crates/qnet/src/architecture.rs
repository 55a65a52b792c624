//! The shape of a network and of its parameters.

/// What LayerNorm adds to the variance, as in PyTorch.
pub const LAYER_NORM_EPSILON: f32 = 1e-5;

/// What one sample looks like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inputs {
    /// This many numbers.
    Dense(usize),
    /// One number: the index of the only 1 among this many inputs.
    OneHot(usize),
}

impl Inputs {
    /// The numbers that a caller passes per sample.
    pub fn width(self) -> usize {
        match self {
            Self::Dense(width) => width,
            Self::OneHot(_) => 1,
        }
    }

    /// The inputs of the first layer.
    pub fn units(self) -> usize {
        let (Self::Dense(units) | Self::OneHot(units)) = self;
        units
    }
}

/// Linear layers with an optional LayerNorm and a ReLU after each but the last.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Architecture {
    /// The inputs.
    pub inputs: Inputs,
    /// The widths of the hidden layers; there may be none.
    pub hidden: Vec<usize>,
    /// The outputs per sample.
    pub outputs: usize,
    /// Whether a LayerNorm comes before each ReLU.
    pub layer_norm: bool,
    /// Whether the last layer gives a value V and then advantages A, for outputs V + A - mean(A).
    pub dueling: bool,
}

/// One parameter tensor, as PyTorch's `nn.Sequential` of the same layers has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorShape {
    /// The key in the state dict, such as `0.weight`.
    pub name: String,
    /// `[outputs, inputs]` for a linear layer's weight, else `[outputs]`.
    pub dimensions: Vec<usize>,
    /// The inputs of the linear layer that it belongs to; `None` in a LayerNorm.
    fan_in: Option<usize>,
}

impl Architecture {
    /// The inputs and outputs of each linear layer.
    pub fn layers(&self) -> impl Iterator<Item = (usize, usize)> {
        let inputs = [self.inputs.units()].into_iter().chain(self.hidden.iter().copied());
        inputs.zip(self.hidden.iter().copied().chain([self.outputs + usize::from(self.dueling)]))
    }

    /// The parameter tensors in order: each layer's weight and bias, then those of its LayerNorm.
    pub fn tensors(&self) -> Vec<TensorShape> {
        let mut tensors = Vec::new();
        for (layer, (inputs, outputs)) in self.layers().enumerate() {
            let module = layer * if self.layer_norm { 3 } else { 2 };
            let mut add = |module: usize, weight: Vec<usize>, fan_in| {
                tensors.push(TensorShape { name: format!("{module}.weight"), dimensions: weight, fan_in });
                tensors.push(TensorShape { name: format!("{module}.bias"), dimensions: vec![outputs], fan_in });
            };
            add(module, vec![outputs, inputs], Some(inputs));
            if self.layer_norm && layer < self.hidden.len() {
                add(module + 1, vec![outputs], None);
            }
        }
        tensors
    }

    /// PyTorch's default parameters, from a source of numbers that are uniform in `[0, 1)`.
    pub fn initial_tensors(&self, mut unit: impl FnMut() -> f64) -> Vec<Vec<f32>> {
        let fill = |shape: TensorShape| {
            let count = shape.dimensions.iter().product();
            match shape.fan_in {
                Some(fan_in) => (0..count).map(|_| ((2.0 * unit() - 1.0) / (fan_in as f64).sqrt()) as f32).collect(),
                None => vec![if shape.name.ends_with("weight") { 1.0 } else { 0.0 }; count],
            }
        };
        self.tensors().into_iter().map(fill).collect()
    }

    /// Roughly the bytes of one copy of the parameters, and of one sample's activations.
    pub fn bytes(&self) -> (f64, f64) {
        let padded = |units: usize| 4.0 * (units as f64 + 16.0);
        let parameters = self.layers().map(|(inputs, outputs)| (inputs as f64 + 16.0) * padded(outputs)).sum();
        let activations: f64 = self.layers().map(|(_, outputs)| 3.0 * padded(outputs)).sum();
        (parameters, activations + padded(self.inputs.width()))
    }
}
