//! Epsilon schedules.

use crate::{Budget, Moment, choices, settings};

choices! {
    /// How epsilon changes during a run.
    pub enum Schedule {
        /// It stays.
        Constant = "constant",
        /// It is divided by the episode's number.
        Harmonic = "harmonic",
        /// It is multiplied by a factor after each episode.
        Exponential = "exponential",
        /// It falls in a straight line.
        Linear = "linear",
    }
}

settings! {
    /// How an arm explores.
    pub struct ExplorationSettings {
        /// Chance of a random action at the start. Default: 1, or 0.1 with the constant schedule. A noisy
        /// network takes no random actions unless one of the epsilon keys is given.
        epsilon: Option<f64> = None, 0..=1;
        /// `constant`, `harmonic` (epsilon / episode number), `exponential` or `linear`.
        /// Default: `constant` if `epsilon` is the only epsilon key given, `exponential` with
        /// `epsilon_factor_per_episode`, else `linear`.
        epsilon_schedule: Option<Schedule> = None;
        /// Where a falling epsilon stops. Default: 0.05 (at most `epsilon`) if linear, else 0.
        epsilon_final: Option<f64> = None, 0..=1;
        /// Linear: the share of the budget over which epsilon falls. Default: 0.2.
        epsilon_decay_share: Option<f64> = None, 0..=1;
        /// Linear: the steps over which epsilon falls, in place of a share.
        epsilon_decay_steps: Option<u64> = None;
        /// Exponential: what epsilon is multiplied by after each episode. Default: 0.99.
        epsilon_factor_per_episode: Option<f64> = None, 0..=1;
        /// Steps of purely random actions at the start of a run.
        random_steps: u64 = 0;
    }
}

impl ExplorationSettings {
    /// These settings for an agent that explores by itself: no random actions, unless epsilon is mentioned.
    pub fn or_none(self) -> Self {
        let is_mentioned = self != Self { random_steps: self.random_steps, ..Self::default() };
        if is_mentioned { self } else { Self { epsilon: Some(0.0), ..self } }
    }

    /// The schedule for a run with this budget, and these settings with every default filled in and
    /// without the keys that the schedule ignores.
    pub fn resolve(&self, budget: Budget) -> (Exploration, Self) {
        use Schedule::{Constant, Exponential, Harmonic, Linear};
        let falls = self.epsilon_final.or(self.epsilon_decay_share).is_some() || self.epsilon_decay_steps.is_some();
        let schedule = self.epsilon_schedule.unwrap_or(match (self.epsilon, self.epsilon_factor_per_episode) {
            (_, Some(_)) => Exponential,
            (Some(_), None) if !falls => Constant,
            _ => Linear,
        });
        let start = self.epsilon.unwrap_or(if schedule == Constant { 0.1 } else { 1.0 });
        let end = self.epsilon_final.unwrap_or(if schedule == Linear { start.min(0.05) } else { 0.0 });
        let factor = self.epsilon_factor_per_episode.unwrap_or(0.99);
        let share = self.epsilon_decay_share.unwrap_or(0.2);
        let decay = match (schedule, self.epsilon_decay_steps) {
            (Constant, _) => Decay::None,
            (Harmonic, _) => Decay::Harmonic,
            (Exponential, _) => Decay::Exponential { factor },
            (Linear, Some(steps)) => Decay::Linear { axis: Budget::Steps(steps), span: steps as f64 },
            (Linear, None) => Decay::Linear { axis: budget, span: share * budget.amount() as f64 },
        };
        let resolved = Self {
            epsilon: Some(start),
            epsilon_schedule: Some(schedule),
            epsilon_final: (schedule != Constant).then_some(end),
            epsilon_decay_share: (schedule == Linear && self.epsilon_decay_steps.is_none()).then_some(share),
            epsilon_decay_steps: self.epsilon_decay_steps.filter(|_| schedule == Linear),
            epsilon_factor_per_episode: (schedule == Exponential).then_some(factor),
            random_steps: self.random_steps,
        };
        (Exploration { start, end, decay, random_steps: self.random_steps }, resolved)
    }
}

/// The chance of a random action at each moment of a run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Exploration {
    start: f64,
    end: f64,
    decay: Decay,
    random_steps: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Decay {
    None,
    Harmonic,
    Exponential { factor: f64 },
    Linear { axis: Budget, span: f64 },
}

impl Exploration {
    /// Every action is random.
    pub const RANDOM: Self = Self { start: 1.0, end: 1.0, decay: Decay::None, random_steps: 0 };

    /// Epsilon for the step that starts at `now`.
    pub fn epsilon(&self, now: Moment) -> f64 {
        if now.steps < self.random_steps {
            return 1.0;
        }
        match self.decay {
            Decay::None => self.start,
            Decay::Harmonic => (self.start / (now.episodes + 1) as f64).max(self.end),
            Decay::Exponential { factor } => (self.start * libm::pow(factor, now.episodes as f64)).max(self.end),
            Decay::Linear { axis, span } => match axis.position(now) as f64 {
                elapsed if elapsed < span => self.start + (self.end - self.start) * elapsed / span,
                _ => self.end,
            },
        }
    }

    /// The last step at which epsilon may change within an episode.
    pub(crate) fn settles_at_step(&self) -> u64 {
        match self.decay {
            Decay::Linear { axis: Budget::Steps(_), span } => self.random_steps.max(span.ceil() as u64),
            _ => self.random_steps,
        }
    }
}
