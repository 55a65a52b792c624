//! The settings of DQN, and what follows from them for one environment.

use std::sync::Arc;

use qsweep_core::model::{Outputs, Stack};
use qsweep_core::settings::{Invalid, Settings, Table};
use qsweep_core::{EpisodeRules, Recipe, Spec, choices, settings};
use qsweep_qnet::{NetworkPlan, NetworkSettings, SimdLevel};

use crate::objective::value::Loss;
use crate::{Dqn, NextValues, TdTarget};

/// The support for an environment whose rewards are not known.
const GUESSED_SUPPORT: [f64; 2] = [-100.0, 100.0];

choices! {
    /// What the network learns about each action's return.
    pub enum Distribution {
        /// Its mean.
        None = "none",
        /// The probabilities of evenly spaced returns.
        Categorical = "categorical",
        /// Its quantiles.
        Quantile = "quantile",
    }
}

settings! {
    /// The settings of DQN, besides those of its network.
    pub struct DqnSettings {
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
        /// The linear layers have learnt noise, which explores. It is drawn anew for each update, and is off in evaluation.
        noisy: bool = false;
        /// `none` learns each action's mean return. `categorical` (C51) and `quantile` (QR-DQN) learn its distribution,
        /// each with a loss of its own.
        distribution: Distribution = Distribution::None;
        /// The atoms or the quantiles of a distribution. Default: 51.
        atoms: Option<usize> = None, 2..=4096;
        /// Categorical: the lowest and the highest atom, which must hold the discounted returns. Default: all that a
        /// built-in environment can pay; otherwise `[-100, 100]`, and a run that outgrows that fails.
        value_range: Option<[f64; 2]> = None, -1e15..=1e15;
        /// A function of your own that gives the TD target, as `"module:function"`.
        td_target: Option<String> = None;
        /// Values for that function's parameters that have defaults, such as `td_target_kwargs.share = 0.5`.
        td_target_kwargs: Option<Table> = None;
    }
}

/// Gives the TD target of this name with these `td_target_kwargs`.
pub type FindTdTarget = dyn Fn(&str, &Table) -> Result<TdTarget, Invalid> + Send + Sync;

/// What DQN needs from the program around it.
#[derive(Clone)]
pub struct Context {
    /// The instruction set.
    pub level: SimdLevel,
    /// The user's TD targets.
    pub find_td_target: Arc<FindTdTarget>,
}

impl Default for Context {
    fn default() -> Self {
        Self {
            level: SimdLevel::best(),
            find_td_target: Arc::new(|_, _| Err(Invalid::new("td_target", "there is none"))),
        }
    }
}

/// Checked settings, with the network that they give in one environment.
#[derive(Clone)]
pub struct Blueprint {
    /// The settings, with every default filled in, and without the keys that have no effect.
    pub settings: DqnSettings,
    /// The network.
    pub network: NetworkPlan,
    /// The user's TD target, if there is one.
    pub td_target: Option<TdTarget>,
    pub(crate) mask_words: usize,
    pub(crate) guesses_support: bool,
}

impl Blueprint {
    /// Checks the settings that depend on each other.
    pub fn new(given: (NetworkSettings, DqnSettings), spec: &Spec, context: &Context) -> Result<Self, Invalid> {
        let (network, mut settings) = given;
        settings.resolve_replay()?;
        let guesses_support = settings.value_range.is_none() && spec.rewards.is_none();
        let outputs = settings.resolve_outputs(spec)?;
        let td_target = settings.resolve_td_target(context)?;
        let DqnSettings { layer_norm, noisy, dueling, .. } = settings;
        let stack = Stack { layer_norm, noisy, dueling, ..Stack::default() };
        let network = NetworkPlan::new(network, stack, outputs, spec, context.level)?;
        let mask_words = if spec.restricts_actions { spec.actions.div_ceil(64) } else { 0 };
        Ok(Self { settings, network, td_target, mask_words, guesses_support })
    }

    /// The recipe of a DQN with these `more_settings` and this many `networks`. `next_values` is built from the
    /// online network's first parameters.
    pub fn into_recipe<N: NextValues + 'static>(
        self,
        more_settings: &impl Settings,
        networks: u8,
        next_values: impl Fn(&Self, &[Vec<f32>]) -> N + Send + Sync + 'static,
    ) -> Result<Recipe, Invalid> {
        let memory = self.memory(networks.into());
        let mut settings = (self.network.settings.clone(), self.settings.clone()).write();
        settings.extend(more_settings.write());
        settings.retain(|key, _| key != "loss" || self.settings.distribution == Distribution::None);
        let explores = self.settings.noisy;
        let identity = self.td_target.as_ref().map(|td_target| td_target.identity.clone()).unwrap_or_default();
        let mut recipe = Recipe::new(&(), move |seed| Dqn::new(&self, seed, |tensors| next_values(&self, tensors)));
        recipe.settings = settings;
        recipe.explores = explores;
        recipe.identity = identity;
        recipe.needing(&memory)
    }

    /// The bytes that each key answers for.
    fn memory(&self, networks: f64) -> [(&'static str, f64); 3] {
        let (parameters, buffers) = self.network.bytes(self.settings.batch_size);
        let priorities = if self.settings.prioritized_replay { 32.0 } else { 0.0 };
        // A target network remembers each transition's target.
        let remembered = (networks - 1.0) * 4.0 * (1.0 + self.network.architecture.outputs.atoms() as f64);
        let stored = 8.0 * (self.network.observation_words() + self.mask_words) as f64 + 13.0;
        [
            ("hidden", networks * parameters),
            ("batch_size", networks * buffers),
            ("replay_capacity", (stored + priorities + remembered) * self.settings.replay_capacity as f64),
        ]
    }
}

impl DqnSettings {
    fn resolve_replay(&mut self) -> Result<(), Invalid> {
        let Self { batch_size, replay_capacity, prioritized_replay: prioritized, .. } = *self;
        let with_replacement = *self.sample_with_replacement.get_or_insert(prioritized);
        self.priority_exponent = prioritized.then(|| self.priority_exponent.unwrap_or(0.6));
        self.importance_exponent = prioritized.then(|| self.importance_exponent.unwrap_or(0.4));
        self.importance_rise_steps = prioritized.then(|| self.importance_rise_steps.unwrap_or(100_000));
        if batch_size > replay_capacity && !with_replacement {
            let cause = format!("{replay_capacity} transitions can never fill a `batch_size` of {batch_size}");
            return Err(Invalid::new("replay_capacity", cause));
        }
        Ok(())
    }

    fn resolve_outputs(&mut self, spec: &Spec) -> Result<Outputs, Invalid> {
        let atoms = self.atoms.take().unwrap_or(51);
        let given_range = self.value_range.take();
        self.atoms = (self.distribution != Distribution::None).then_some(atoms);
        match self.distribution {
            Distribution::None => Ok(Outputs::Value),
            Distribution::Quantile => Ok(Outputs::Quantile { atoms }),
            Distribution::Categorical => {
                // Values reach past a time limit, so that bounds the steps that count only without a discount.
                let longest = f64::from(spec.max_episode_steps.unwrap_or(EpisodeRules::DEFAULT_MAX_STEPS));
                let horizon = if self.discount < 1.0 { (1.0 / (1.0 - self.discount) - 1e-6).ceil() } else { longest };
                let possible = spec.rewards.map(|rewards| rewards.over(horizon));
                let range = *self.value_range.insert(given_range.or(possible).unwrap_or(GUESSED_SUPPORT));
                if range[0] as f32 == range[1] as f32 {
                    return Err(Invalid::new("value_range", "the two ends must differ"));
                }
                Ok(Outputs::Categorical { atoms, range })
            }
        }
    }

    fn resolve_td_target(&mut self, context: &Context) -> Result<Option<TdTarget>, Invalid> {
        let kwargs = self.td_target_kwargs.take().unwrap_or_default();
        let Some(name) = &self.td_target else { return Ok(None) };
        if self.distribution != Distribution::None {
            return Err(Invalid::new("td_target", "it gives one number, so it cannot go with a `distribution`"));
        }
        let td_target = (context.find_td_target)(name, &kwargs)?;
        self.td_target_kwargs = Some(td_target.kwargs.clone()).filter(|kwargs| !kwargs.is_empty());
        Ok(Some(td_target))
    }
}
