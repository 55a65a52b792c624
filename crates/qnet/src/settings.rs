//! The settings that every agent with a network has, and what follows from them for one environment.

use qsweep_core::model::{Architecture, Inputs, Layer, Outputs, Stack};
use qsweep_core::settings::{Field, Invalid, Settings, Value, nested};
use qsweep_core::{GridShape, Part, Purpose, Spec, Stream, choices, settings};

use crate::{Backend, InitialWeights, LearningRate, Network, Optimizer, Packing, Rule, SimdLevel, initial_tensors};

const MAX_LAYERS: usize = 100;

choices! {
    /// What does the network's arithmetic.
    pub enum BackendName {
        /// Our own kernels.
        Simd = "simd",
        /// candle.
        Candle = "candle",
    }
}

settings! {
    /// One convolution.
    pub struct Convolution {
        /// The channels that it gives.
        filters: usize = 16, 1..=4096;
        /// The side of a filter.
        size: usize = 3, 1..=64;
        /// The cells from one place of a filter to the next.
        stride: usize = 1, 1..=64;
    }
}

impl Field for Convolution {
    fn parse(value: &Value) -> Result<Self, String> {
        nested(value)
    }

    fn value(&self) -> Option<Value> {
        Some(self.write().into())
    }
}

settings! {
    /// The settings of a network and its optimiser.
    pub struct NetworkSettings {
        /// The units of each hidden ReLU layer; `[]` gives a linear model.
        hidden: Vec<usize> = vec![64, 64], 1..=65_536;
        /// The ReLU convolutions before those, such as `[{ filters = 16, size = 3, stride = 1 }]`. Default: just that
        /// for an image, the three of Atari's DQN if it is 36 cells or more each way, and none for anything else.
        convolutions: Option<Vec<Convolution>> = None;
        /// The optimiser's step size.
        learning_rate: f64 = 1e-3, 0.0..=1e38;
        /// The step size at the end of the budget, which it reaches in a straight line. Default: it stays the same.
        learning_rate_final: Option<f64> = None, 0.0..=1e38;
        /// `adam`, `radam`, `rmsprop` or `centered-rmsprop`, each as in PyTorch.
        optimizer: Rule = Rule::Adam;
        /// What the optimiser adds to the root that it divides by.
        optimizer_epsilon: f64 = 1e-8, 1e-20..=1e6;
        /// RMSprop: the share of its running means that a step keeps (PyTorch's `alpha`). Default: 0.95.
        rmsprop_decay: Option<f64> = None, 0.9..=0.999_999;
        /// This much of each parameter is added to its gradient, as by PyTorch's `weight_decay`.
        weight_decay: f64 = 0.0, 0.0..=1e6;
        /// A longer gradient is scaled down to this norm. Default: no clipping.
        max_gradient_norm: Option<f64> = None, 1e-30..=1e30;
        /// `uniform` as in PyTorch, or `orthogonal` with a gain of sqrt(2) and zero biases.
        initial_weights: InitialWeights = InitialWeights::Uniform;
        /// `simd` or `candle`.
        backend: BackendName = BackendName::Simd;
    }
}

/// Checked settings, with the network that they give in one environment.
#[derive(Clone, Debug)]
pub struct NetworkPlan {
    /// The settings, with every default filled in, and without the keys that have no effect.
    pub settings: NetworkSettings,
    /// The network's layers.
    pub architecture: Architecture,
    /// How its observations are best stored.
    pub packing: Packing,
    /// The instruction set for arithmetic beside the network's.
    pub level: SimdLevel,
}

impl NetworkPlan {
    /// `stack` says whether there are LayerNorms, noise and a dueling head; the settings give the rest.
    pub fn new(
        mut settings: NetworkSettings,
        stack: Stack,
        outputs: Outputs,
        spec: &Spec,
        level: SimdLevel,
    ) -> Result<Self, Invalid> {
        let is_rmsprop = matches!(settings.optimizer, Rule::RmsProp | Rule::CenteredRmsProp);
        settings.rmsprop_decay = is_rmsprop.then(|| settings.rmsprop_decay.unwrap_or(0.95));
        if let Some(shape) = spec.grid.filter(|_| spec.is_image) {
            settings.convolutions.get_or_insert_with(|| usual_convolutions(shape));
        }
        let layer = |&Convolution { filters, size, stride }| Layer::Convolution { filters, size, stride };
        let convolutions: Vec<Layer> = settings.convolutions.iter().flatten().map(layer).collect();
        for (key, layers) in [("hidden", settings.hidden.len()), ("convolutions", convolutions.len())] {
            if layers > MAX_LAYERS {
                return Err(Invalid::new(key, format!("the limit is {MAX_LAYERS} layers")));
            }
        }
        let inputs = match spec.grid {
            _ if convolutions.is_empty() => Inputs::flat(&spec.observations),
            Some(shape) => Inputs::Grid { shape, scale: scale_of(&spec.observations.parts()) },
            None => {
                let cause = "they need observations with rows and columns, and these are a plain list of numbers";
                return Err(Invalid::new("convolutions", cause));
            }
        };
        let stack = Stack { convolutions: &convolutions, hidden: &settings.hidden, ..stack };
        let architecture = Architecture::stacked(inputs, spec.actions, outputs, &stack);
        if let Some(stage) = architecture.stages().iter().find(|stage| stage.output.cells() == 0) {
            let cause =
                format!("a filter is larger than the {} by {} cells before it", stage.input.rows, stage.input.columns);
            return Err(Invalid::new("convolutions", cause));
        }
        Ok(Self { settings, architecture, packing: Packing::of(&spec.observations), level })
    }

    /// The parameters that the network of this seed starts with.
    pub fn initial_tensors(&self, seed: u64) -> Vec<Vec<f32>> {
        initial_tensors(&self.architecture, self.settings.initial_weights, &mut Stream::new(seed, Purpose::Weights))
    }

    /// A network with these parameters, for batches of at most this size.
    pub fn network(&self, tensors: &[Vec<f32>], batch: usize) -> Network {
        let backend = match self.settings.backend {
            BackendName::Simd => Backend::Simd(self.level),
            BackendName::Candle => Backend::Candle,
        };
        Network::new(&self.architecture, tensors, backend, batch)
    }

    /// The optimiser, at the first step size.
    pub fn optimizer(&self) -> Optimizer {
        Optimizer {
            rule: self.settings.optimizer,
            learning_rate: self.settings.learning_rate,
            epsilon: self.settings.optimizer_epsilon,
            rmsprop_decay: self.settings.rmsprop_decay.unwrap_or_default(),
            weight_decay: self.settings.weight_decay,
            max_gradient_norm: self.settings.max_gradient_norm,
        }
    }

    /// The step size along the budget.
    pub fn learning_rate(&self) -> LearningRate {
        LearningRate { first: self.settings.learning_rate, last: self.settings.learning_rate_final }
    }

    /// The words that a stored observation takes.
    pub fn observation_words(&self) -> usize {
        self.packing.words(self.architecture.inputs.width())
    }

    /// Roughly the bytes of one network's parameters with their optimiser, and of its buffers for this batch size.
    pub fn bytes(&self, batch: usize) -> (f64, f64) {
        let padded = |count: usize| count as f64 + 16.0;
        let mut parameters = 0.0;
        let mut per_sample = self.architecture.inputs.width() as f64 + 6.0 * padded(self.architecture.width());
        for stage in self.architecture.stages() {
            let Some(weights) = stage.tensors.first() else { continue };
            let copies = (stage.tensors.len() / 2) as f64;
            parameters += copies * padded(weights.fan_in) * padded(stage.output.width);
            let patch = if matches!(stage.layer, Layer::Convolution { .. }) { padded(weights.fan_in) } else { 0.0 };
            per_sample += stage.output.cells() as f64 * (3.0 * padded(stage.output.width) + 2.0 * patch);
        }
        // The weights in two layouts, their gradient, the optimiser's two moments, and the copy that they start from.
        (4.0 * 6.0 * parameters, 4.0 * per_sample * (batch + 16) as f64)
    }
}

/// MinAtar's for a small image, and those of Mnih and others (2015) for one that is large enough.
fn usual_convolutions(shape: GridShape) -> Vec<Convolution> {
    let side = shape.rows.min(shape.columns);
    let layers = if side >= 36 { vec![(32, 8, 4), (64, 4, 2), (64, 3, 1)] } else { vec![(16, side.min(3), 1)] };
    layers.into_iter().map(|(filters, size, stride)| Convolution { filters, size, stride }).collect()
}

/// Bytes are brought into the range from 0 to 1, and other numbers stay as they are.
fn scale_of(parts: &[Part]) -> f32 {
    let highest = |part: &Part| if let Part::Byte([_, high]) = part { *high } else { 1.0 };
    (1.0 / parts.iter().map(highest).fold(1.0, f64::max)) as f32
}
