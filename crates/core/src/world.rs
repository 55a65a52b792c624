//! One step in one environment. Training, evaluation and filming all go through here.

use serde::{Deserialize, Serialize};

use crate::{Actions, Agent, Archive, Env, EnvError, Purpose, Stream, Transition, Turn, choices};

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
    /// Whether an episode that runs out of time has failed, whatever its return.
    pub timeouts_fail: bool,
}

impl EpisodeRules {
    /// The time limit of a Rust environment that has none of its own.
    pub const DEFAULT_MAX_STEPS: u32 = 10_000;

    /// The environment's own rewards, truncation after `max_steps`, and no notion of success.
    pub fn plain(max_steps: u32) -> Self {
        Self {
            max_steps,
            time_limit: TimeLimit::Truncate,
            reward: Reward::Native,
            success_return: None,
            success_within_steps: None,
            timeouts_fail: false,
        }
    }

    fn is_success(&self, length: u32, total_reward: f64, timed_out: bool) -> bool {
        self.success_return.is_some_and(|least| total_reward >= least)
            && self.success_within_steps.is_none_or(|most| length <= most)
            && !(timed_out && self.timeouts_fail)
    }
}

/// What an instance of an environment is for. Each role has random numbers of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Training, in the environment with this number. Most agents have only number 0.
    Training(usize),
    /// Greedy play.
    Evaluation,
}

/// How an episode went.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome {
    /// Steps taken.
    pub length: u32,
    /// The sum of the environment's rewards.
    pub total_reward: f64,
    /// Whether it met the rules for a success.
    pub success: bool,
    /// Whether it was the rules' `max_steps` that ended it, and not the environment.
    pub hit_limit: bool,
}

/// An environment with the rules, buffers and random streams for playing in it.
///
/// An episode is [`Self::start`], and then [`Self::choose`] and [`Self::act`] in turns. Choosing and acting are
/// apart so that the actions of many worlds can go to another process together.
pub struct World {
    env: Box<dyn Env>,
    rules: EpisodeRules,
    actions: usize,
    restricts_actions: bool,
    shapes_rewards: bool,
    is_remote: bool,
    observation: Box<[f32]>,
    next: Box<[f32]>,
    state: State,
}

#[derive(Serialize, Deserialize)]
struct State {
    resets: Stream,
    dynamics: Stream,
    choices: Stream,
    is_playing: bool,
    length: u32,
    total_reward: f64,
    /// As in the [`Outcome`] of the last episode that has ended.
    success: bool,
    hit_limit: bool,
    /// The action chosen last, and the chance that it had of being random.
    action: usize,
    epsilon: f64,
}

impl World {
    /// The world that has this role in the run with this seed.
    pub fn new(env: Box<dyn Env>, rules: EpisodeRules, seed: u64, role: Role) -> Self {
        let [resets, dynamics, choices] = match role {
            Role::Training(number) => [Purpose::Resets, Purpose::Dynamics, Purpose::Exploration].map(|purpose| {
                let mut stream = Stream::new(seed, purpose);
                (0..number).map(|_| stream.fork()).last().unwrap_or(stream)
            }),
            Role::Evaluation => {
                let mut stream = Stream::new(seed, Purpose::Evaluation);
                std::array::from_fn(|_| stream.fork())
            }
        };
        let spec = env.spec();
        let observation: Box<[f32]> = vec![0.0; spec.observations.width()].into();
        Self {
            env,
            rules,
            actions: spec.actions,
            restricts_actions: spec.restricts_actions,
            shapes_rewards: spec.shapes_rewards,
            is_remote: spec.is_remote,
            next: observation.clone(),
            observation,
            state: State {
                resets,
                dynamics,
                choices,
                is_playing: false,
                length: 0,
                total_reward: 0.0,
                success: false,
                hit_limit: false,
                action: 0,
                epsilon: 0.0,
            },
        }
    }

    /// The environment.
    pub fn env(&self) -> &dyn Env {
        self.env.as_ref()
    }

    /// Whether an episode is under way.
    #[inline]
    pub fn is_playing(&self) -> bool {
        self.state.is_playing
    }

    /// The length and the return so far of the episode under way, if it has had a step.
    pub fn unfinished(&self) -> Option<(u32, f64)> {
        (self.state.is_playing && self.state.length > 0).then_some((self.state.length, self.state.total_reward))
    }

    pub(crate) fn set_time_limit(&mut self, max_steps: u32) {
        self.rules.max_steps = max_steps;
    }

    /// Says that [`Self::start`] comes next.
    #[inline]
    pub fn announce_start(&mut self) {
        if self.is_remote {
            self.env.announce(None);
        }
    }

    /// Starts an episode.
    #[inline]
    pub fn start(&mut self) -> Result<(), EnvError> {
        self.env.reset(&mut self.state.resets, &mut self.observation)?;
        self.state.is_playing = true;
        self.state.length = 0;
        self.state.total_reward = 0.0;
        Ok(())
    }

    /// Chooses the next action epsilon-greedily.
    #[inline(always)]
    pub fn choose<'a>(&mut self, epsilon: f64, values: impl FnOnce(Turn) -> &'a [f32]) {
        let state = &mut self.state;
        let available = if self.restricts_actions { self.env.available() } else { Actions::ALL };
        state.epsilon = epsilon;
        state.action = if state.choices.unit() < epsilon {
            available.random(self.actions, &mut state.choices)
        } else {
            let turn =
                Turn { environment: 0, observation: &self.observation, available, follows_step: state.length > 0 };
            available.greedy(values(turn), &mut state.choices)
        };
        if self.is_remote {
            self.env.announce(Some(state.action));
        }
    }

    /// Takes the chosen action and shows the step to `witness`. Returns whether the episode has ended, and then
    /// [`Self::outcome`] says how.
    #[inline(always)]
    pub fn act(&mut self, witness: impl FnOnce(&Transition)) -> Result<bool, EnvError> {
        let (state, rules) = (&mut self.state, &self.rules);
        let step = self.env.step(state.action, &mut state.dynamics, &mut self.next)?;
        state.length += 1;
        state.total_reward += if self.shapes_rewards { self.env.unshaped_reward() } else { step.reward };

        let mut terminated = false;
        let mut truncated = false;
        let mut reward = if rules.reward == Reward::Native { step.reward as f32 } else { 0.0 };
        if step.terminated || step.truncated || state.length >= rules.max_steps {
            std::hint::cold_path();
            terminated = step.terminated || rules.time_limit == TimeLimit::Terminate;
            truncated = !terminated;
            state.is_playing = false;
            state.success = rules.is_success(state.length, state.total_reward, !step.terminated);
            state.hit_limit = !step.terminated && !step.truncated;
            if terminated && rules.reward == Reward::Outcome {
                reward = if state.success { 1.0 } else { -1.0 };
            }
        }
        witness(&Transition {
            observation: &self.observation,
            action: state.action,
            reward,
            next: &self.next,
            next_available: if self.restricts_actions { self.env.available() } else { Actions::ALL },
            terminated,
            truncated,
            epsilon: state.epsilon,
        });
        std::mem::swap(&mut self.observation, &mut self.next);
        Ok(terminated || truncated)
    }

    /// How the episode went that has just ended.
    pub fn outcome(&self) -> Result<Outcome, EnvError> {
        let State { length, total_reward, success, hit_limit, .. } = self.state;
        if !total_reward.is_finite() {
            return Err(EnvError(format!("the rewards of an episode add up to {total_reward}")));
        }
        Ok(Outcome { length, total_reward, success, hit_limit })
    }

    /// Plays an episode without learning. `watch` sees the environment after the reset and after each step, and
    /// whether the episode has ended.
    pub fn play(
        &mut self,
        agent: &mut dyn Agent,
        epsilon: f64,
        mut watch: impl FnMut(&dyn Env, bool),
    ) -> Result<Outcome, EnvError> {
        self.start()?;
        loop {
            watch(self.env(), false);
            self.choose(epsilon, |turn| agent.greedy_values(turn));
            if self.act(|_| ())? {
                watch(self.env(), true);
                return self.outcome();
            }
        }
    }

    pub(crate) fn checkpoint(&mut self, archive: &mut Archive) {
        archive.value(&mut self.state);
        archive.numbers(&mut self.observation);
        self.env.checkpoint(archive);
    }
}
