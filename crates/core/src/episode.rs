//! The one loop that steps environments, for training, evaluation and recording alike.

use std::ops::ControlFlow;

use crate::{Actions, Agent, Env, EnvError, Stream, Transition, choices};

choices! {
    /// What reaching the time limit means to the agent.
    pub enum TimeLimit {
        /// The episode is cut off, and the last state keeps its value.
        Truncate = "truncate",
        /// The task ends, as if the environment had terminated.
        Terminate = "terminate",
    }
}

choices! {
    /// The reward that the agent learns from. Reported returns are always the environment's own.
    pub enum Reward {
        /// The environment's.
        Native = "native",
        /// Zero on the way; at termination +1 for a success and -1 otherwise.
        Outcome = "outcome",
    }
}

/// When episodes end and what they are worth.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EpisodeRules {
    /// The time limit in steps.
    pub max_steps: u32,
    /// What the time limit means.
    pub time_limit: TimeLimit,
    /// What the agent learns from.
    pub reward: Reward,
    /// The least return of a success; without it no episode is one.
    pub success_return: Option<f64>,
    /// The most steps of a success.
    pub success_within_steps: Option<u32>,
}

impl EpisodeRules {
    /// The time limit of an episode that has none of its own.
    pub const DEFAULT_MAX_STEPS: u32 = 10_000;

    /// The environment's own rewards, truncation after `max_steps`, and no notion of success.
    pub fn plain(max_steps: u32) -> Self {
        let (time_limit, reward) = (TimeLimit::Truncate, Reward::Native);
        Self { max_steps, time_limit, reward, success_return: None, success_within_steps: None }
    }

    fn is_success(&self, length: u32, total_reward: f64) -> bool {
        self.success_return.is_some_and(|least| total_reward >= least)
            && self.success_within_steps.is_none_or(|most| length <= most)
    }
}

/// What differs between training, evaluation and recording.
pub trait Pilot {
    /// Whether [`Self::stepped`] passes every step on to [`Agent::learn`].
    const TEACHES: bool = false;

    /// The chance of a random action at the next step.
    fn epsilon(&self) -> f64;

    /// Called after the reset.
    fn started(&mut self, _env: &dyn Env) {}

    /// Called after each step; `Break` ends the episode there.
    fn stepped(
        &mut self,
        _env: &dyn Env,
        _agent: &mut dyn Agent,
        _transition: &Transition,
    ) -> Result<ControlFlow<()>, EnvError> {
        Ok(ControlFlow::Continue(()))
    }
}

/// The pilot that only plays, with a fixed chance of a random action.
pub struct Greedy {
    /// That chance.
    pub epsilon: f64,
}

impl Pilot for Greedy {
    fn epsilon(&self) -> f64 {
        self.epsilon
    }
}

/// How an episode went.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome {
    /// Steps taken.
    pub length: u32,
    /// The sum of the environment's rewards.
    pub total_reward: f64,
    /// Whether it was played to its end and met the rules for a success.
    pub success: bool,
    /// Whether the pilot stopped it before its end.
    pub cut_off: bool,
}

/// An environment with the rules, buffers and random streams for playing in it.
pub struct World {
    env: Box<dyn Env>,
    rules: EpisodeRules,
    actions: usize,
    restricts_actions: bool,
    observations: [Vec<f32>; 2],
    resets: Stream,
    dynamics: Stream,
    choices: Stream,
}

impl World {
    /// The world in which the run with this seed trains.
    pub fn for_training(env: Box<dyn Env>, rules: EpisodeRules, seed: u64) -> Self {
        use crate::Purpose::{Dynamics, Exploration, Resets};
        Self::new(env, rules, [Resets, Dynamics, Exploration].map(|purpose| Stream::new(seed, purpose)))
    }

    /// A world that shares no random numbers with the training of this seed.
    pub fn for_evaluation(env: Box<dyn Env>, rules: EpisodeRules, seed: u64) -> Self {
        let mut stream = Stream::new(seed, crate::Purpose::Evaluation);
        Self::new(env, rules, std::array::from_fn(|_| stream.fork()))
    }

    fn new(env: Box<dyn Env>, rules: EpisodeRules, [resets, dynamics, choices]: [Stream; 3]) -> Self {
        let spec = env.spec();
        let observations = std::array::from_fn(|_| vec![0.0; spec.observations.width()]);
        let (actions, restricts_actions) = (spec.actions, spec.restricts_actions);
        Self { env, rules, actions, restricts_actions, observations, resets, dynamics, choices }
    }

    /// Plays one episode, epsilon-greedily on the agent's values.
    #[inline]
    pub fn play<P: Pilot>(&mut self, agent: &mut dyn Agent, pilot: &mut P) -> Result<Outcome, EnvError> {
        let (env, rules, restricts_actions) = (self.env.as_mut(), self.rules, self.restricts_actions);
        let on_offer = |env: &dyn Env| if restricts_actions { env.available() } else { Actions::ALL };
        let [mut observation, mut next] = self.observations.each_mut().map(Vec::as_mut_slice);
        env.reset(&mut self.resets, observation)?;
        pilot.started(env);
        let mut available = on_offer(env);
        let (mut length, mut total_reward) = (0, 0.0);
        loop {
            let epsilon = pilot.epsilon();
            let action = if self.choices.unit() < epsilon {
                available.random(self.actions, &mut self.choices)
            } else {
                let values =
                    if P::TEACHES && length > 0 { agent.next_values(observation) } else { agent.values(observation) };
                available.greedy(values, &mut self.choices)
            };
            let step = env.step(action, &mut self.dynamics, next)?;
            available = on_offer(env);
            length += 1;
            total_reward += step.reward;

            let out_of_time = step.truncated || length >= rules.max_steps;
            let terminated = step.terminated || (out_of_time && rules.time_limit == TimeLimit::Terminate);
            let ended = terminated || out_of_time;
            let success = ended && rules.is_success(length, total_reward);
            let reward = match rules.reward {
                Reward::Native => step.reward as f32,
                Reward::Outcome if !terminated => 0.0,
                Reward::Outcome if success => 1.0,
                Reward::Outcome => -1.0,
            };
            let truncated = ended && !terminated;
            let transition = Transition {
                observation,
                action,
                reward,
                next,
                next_available: available,
                terminated,
                truncated,
                epsilon,
            };
            if pilot.stepped(env, agent, &transition)?.is_break() || ended {
                if !total_reward.is_finite() {
                    return Err(EnvError(format!("the rewards of an episode add up to {total_reward}")));
                }
                return Ok(Outcome { length, total_reward, success, cut_off: !ended });
            }
            std::mem::swap(&mut observation, &mut next);
        }
    }
}
