//! The settings of DQN, and what follows from them for one environment.

use qsweep_core::settings::Invalid;
use qsweep_core::{Observations, Spec, choices, settings};
use qsweep_qnet::{Architecture, Backend, Inputs, Network, SimdLevel};

const MAX_HIDDEN_LAYERS: usize = 100;

choices! {
    /// The loss of one TD error.
    pub enum Loss {
        /// Half the square up to 1, and linear beyond.
        Huber = "huber",
        /// The square, with no factor of a half.
        Squared = "squared",
    }
}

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
    /// The settings of DQN.
    pub struct DqnSettings {
        /// The units of each hidden ReLU layer; `[]` gives a linear model.
        hidden: Vec<usize> = vec![64, 64], 1..=65_536;
        /// Adam's step size.
        learning_rate: f64 = 1e-3, 0.0..=1e38;
        /// What a reward one step later is worth.
        discount: f64 = 0.99, 0..=1;
        /// Transitions per update.
        batch_size: usize = 32, 1..=65_536;
        /// The latest transitions that are kept. With 1, and a batch of 1, there is no replay.
        replay_capacity: usize = 10_000, 1..=1_000_000_000;
        /// Whether a batch may hold a transition twice. Default: only with `prioritized_replay`.
        sample_with_replacement: Option<bool> = None;
        /// `squared` or `huber` (delta 1), averaged over the batch. Huber's suits returns of about 1; with large
        /// ones it all but ignores the rare ends of episodes, and values can run away.
        loss: Loss = Loss::Squared;
        /// A longer gradient is scaled down to this norm. Default: no clipping.
        max_gradient_norm: Option<f64> = None, 1e-30..=1e30;
        /// Steps before the first update. Updates also wait until a batch is stored.
        warmup_steps: u64 = 0;
        /// Steps from one burst of updates to the next.
        update_every_steps: u64 = 1, 1.0..=1e15;
        /// Updates in one burst.
        updates_per_burst: u32 = 1, 1..=1_000_000;
        /// Steps of real reward in a TD target: the n of n-step returns.
        return_steps: usize = 1, 1..=1000;
        /// Draw transitions in proportion to their last TD error.
        prioritized_replay: bool = false;
        /// Prioritized replay: the power of the TD error that is a priority (alpha). Default: 0.6.
        priority_exponent: Option<f64> = None, 0..=1;
        /// Prioritized replay: how fully importance weights correct the bias at first (beta). Default: 0.4.
        importance_exponent: Option<f64> = None, 0..=1;
        /// Prioritized replay: the steps over which that exponent rises to 1. Default: 100,000.
        importance_rise_steps: Option<u64> = None;
        /// The last layer gives a state value and advantages.
        dueling: bool = false;
        /// A LayerNorm comes before each ReLU.
        layer_norm: bool = false;
        /// `simd` or `candle`.
        backend: BackendName = BackendName::Simd;
    }
}

/// How a network takes these observations: discrete ones are one-hot.
pub fn network_inputs(observations: &Observations) -> Inputs {
    match observations {
        &Observations::Discrete(states) => Inputs::OneHot(states),
        Observations::Continuous(ranges) => Inputs::Dense(ranges.len()),
    }
}

/// Checked settings, with the network that they give in one environment.
#[derive(Clone, Debug)]
pub struct Blueprint {
    /// The settings, with every default filled in, and without the keys that have no effect.
    pub settings: DqnSettings,
    /// The network's shape.
    pub architecture: Architecture,
    pub(crate) restricts_actions: bool,
    backend: Backend,
}

impl Blueprint {
    /// Checks the settings that depend on each other.
    pub fn new(mut settings: DqnSettings, spec: &Spec, level: SimdLevel) -> Result<Self, Invalid> {
        let DqnSettings { batch_size, replay_capacity, layer_norm, dueling, .. } = settings;
        let with_replacement = *settings.sample_with_replacement.get_or_insert(settings.prioritized_replay);
        let prioritized = settings.prioritized_replay;
        settings.priority_exponent = prioritized.then(|| settings.priority_exponent.unwrap_or(0.6));
        settings.importance_exponent = prioritized.then(|| settings.importance_exponent.unwrap_or(0.4));
        settings.importance_rise_steps = prioritized.then(|| settings.importance_rise_steps.unwrap_or(100_000));
        if batch_size > replay_capacity && !with_replacement {
            let cause = format!("{replay_capacity} transitions can never fill a `batch_size` of {batch_size}");
            return Err(Invalid::new("replay_capacity", cause));
        }
        if settings.hidden.len() > MAX_HIDDEN_LAYERS {
            return Err(Invalid::new("hidden", format!("the limit is {MAX_HIDDEN_LAYERS} layers")));
        }
        let (inputs, hidden) = (network_inputs(&spec.observations), settings.hidden.clone());
        let architecture = Architecture { inputs, hidden, outputs: spec.actions, layer_norm, dueling };
        let backend = match settings.backend {
            BackendName::Simd => Backend::Simd(level),
            BackendName::Candle => Backend::Candle,
        };
        Ok(Self { settings, architecture, restricts_actions: spec.restricts_actions, backend })
    }

    /// A network with these parameters.
    pub fn network(&self, tensors: &[Vec<f32>]) -> Network {
        Network::new(&self.architecture, tensors, self.backend, self.settings.batch_size)
    }

    /// The bytes that each key answers for, given the number of networks and further bytes per transition.
    pub fn memory(&self, networks: f64, bytes_per_transition: f64) -> [(&'static str, f64); 3] {
        let (parameters, activations) = self.architecture.bytes();
        let priorities = if self.settings.prioritized_replay { 32.0 } else { 0.0 };
        let transition = 8.0 * self.architecture.inputs.width() as f64 + 21.0 + priorities + bytes_per_transition;
        [
            // The weights in two layouts, their gradient, Adam's two moments, and the copy that they start from.
            ("hidden", networks * 6.0 * parameters),
            ("batch_size", networks * activations * (self.settings.batch_size + 16) as f64),
            ("replay_capacity", transition * self.settings.replay_capacity as f64),
        ]
    }
}
