//! The agent: fill a rollout, learn from it, and start the next.

use qsweep_core::{Actions, Agent, Archive, Budget, Lesson, Moment, Purpose, Snapshot, Stream, Transition, Turn};
use qsweep_qnet::{Batch, LearningRate, Network, NetworkPlan, Optimizer, Packing};

use crate::PqnSettings;
use crate::returns::{Step, lambda_returns};

pub(crate) struct Pqn {
    settings: PqnSettings,
    batch_size: usize,
    network: Network,
    optimizer: Optimizer,
    learning_rate: LearningRate,
    shuffling: Stream,
    budget: Budget,
    now: Moment,
    /// The rollout so far. The environments take turns in it.
    steps: Vec<Step>,
    observations: Frames,
    /// Each environment's latest observation, the actions that are not on offer there, and its action values.
    latest: Frames,
    latest_blocked: Vec<u64>,
    latest_values: Vec<f32>,
    /// Room for a round of learning.
    returns: Vec<f32>,
    order: Vec<u32>,
    taken: Vec<u32>,
}

/// Stored observations.
struct Frames {
    packing: Packing,
    stride: usize,
    words: Vec<f32>,
    all: Vec<u32>,
}

impl Frames {
    fn new(plan: &NetworkPlan, count: usize) -> Self {
        let stride = plan.observation_words();
        Self { packing: plan.packing, stride, words: vec![0.0; count * stride], all: (0..count as u32).collect() }
    }

    fn put(&mut self, index: usize, observation: &[f32]) {
        self.packing.pack(observation, &mut self.words[index * self.stride..][..self.stride]);
    }

    fn batch<'a>(&'a self, picks: &'a [u32]) -> Batch<'a> {
        Batch { table: &self.words, packing: self.packing, stride: self.stride, picks }
    }
}

impl Pqn {
    pub fn new(plan: &NetworkPlan, settings: &PqnSettings, batch_size: usize, seed: u64) -> Self {
        let environments = settings.environments;
        let rollout = environments * settings.rollout_steps;
        let actions = plan.architecture.actions;
        Self {
            settings: settings.clone(),
            batch_size,
            network: plan.network(&plan.initial_tensors(seed), batch_size.max(environments)),
            optimizer: plan.optimizer(),
            learning_rate: plan.learning_rate(),
            shuffling: Stream::new(seed, Purpose::Learning),
            budget: Budget::Steps(u64::MAX),
            now: Moment::default(),
            steps: Vec::with_capacity(rollout),
            observations: Frames::new(plan, rollout),
            latest: Frames::new(plan, environments),
            latest_blocked: vec![0; environments * actions.div_ceil(64)],
            latest_values: vec![0.0; environments * actions],
            returns: vec![0.0; rollout],
            order: vec![0; rollout],
            taken: Vec::with_capacity(batch_size),
        }
    }

    /// Values the latest observations of all environments in one batch.
    fn value_latest(&mut self) {
        self.latest_values.copy_from_slice(self.network.values(self.latest.batch(&self.latest.all)));
    }

    /// Gives the last step of each environment the value of the state that it led to.
    fn complete_steps(&mut self) {
        let actions = self.network.architecture().actions;
        let first = self.steps.len() - self.settings.environments;
        let states =
            self.latest_values.chunks_exact(actions).zip(self.latest_blocked.chunks_exact(actions.div_ceil(64)));
        for (step, (values, blocked)) in self.steps[first..].iter_mut().zip(states) {
            step.next_value = Actions::all_but(blocked).max(values);
        }
    }

    /// Fits the λ-returns of the rollout by their squared error, in shuffled batches.
    fn learn_from_rollout(&mut self) -> Lesson {
        lambda_returns(&self.steps, self.settings.environments, self.settings.lambda as f32, &mut self.returns);
        let mut lesson = Lesson::default();
        self.order.copy_from_slice(&self.observations.all);
        for _ in 0..self.settings.epochs {
            self.shuffling.shuffle(&mut self.order);
            for picks in self.order.chunks(self.batch_size) {
                self.taken.clear();
                self.taken.extend(picks.iter().map(|&pick| self.steps[pick as usize].action));
                let share = 1.0 / picks.len() as f32;
                let mut loss = 0.0;
                let mut largest_value = f32::MIN;
                let batch = self.observations.batch(picks);
                let is_finite = self.network.fit(batch, &self.taken, &self.optimizer, |values, deltas| {
                    for ((&value, delta), &pick) in values.iter().zip(deltas).zip(picks) {
                        let error = value - self.returns[pick as usize];
                        *delta = share * 2.0 * error;
                        loss += share * error * error;
                        largest_value = largest_value.max(value);
                    }
                });
                lesson = lesson.and(Lesson::update(if is_finite { loss } else { f32::NAN }, largest_value));
            }
        }
        lesson
    }
}

impl Agent for Pqn {
    fn values(&mut self, observation: &[f32]) -> &[f32] {
        self.network.values(Batch::one(observation))
    }

    fn acting_values(&mut self, turn: Turn) -> &[f32] {
        let actions = self.network.architecture().actions;
        if turn.follows_step {
            &self.latest_values[turn.environment * actions..][..actions]
        } else {
            self.values(turn.observation)
        }
    }

    fn begin(&mut self, budget: Budget) {
        self.budget = budget;
    }

    fn learn(&mut self, transition: &Transition) -> Lesson {
        let environments = self.settings.environments;
        let environment = self.steps.len() % environments;
        let is_last = transition.terminated || transition.truncated;
        if self.steps.is_empty() {
            self.optimizer.learning_rate = self.learning_rate.at(self.now, self.budget);
        }
        self.now.steps += 1;
        self.now.episodes += u64::from(is_last);

        self.observations.put(self.steps.len(), transition.observation);
        self.latest.put(environment, transition.next);
        let mask_words = self.latest_blocked.len() / environments;
        transition.next_available.write_blocked(&mut self.latest_blocked[environment * mask_words..][..mask_words]);
        self.steps.push(Step {
            action: transition.action as u32,
            reward: transition.reward,
            discount: if transition.terminated { 0.0 } else { self.settings.discount as f32 },
            next_value: 0.0,
            is_last,
        });
        if environment + 1 < environments {
            return Lesson::default();
        }
        self.value_latest();
        self.complete_steps();
        if self.steps.len() < self.returns.len() {
            return Lesson::default();
        }
        let lesson = self.learn_from_rollout();
        self.steps.clear();
        self.value_latest();
        lesson
    }

    fn snapshot(&mut self) -> Option<Snapshot> {
        Some(self.network.snapshot())
    }

    fn checkpoint(&mut self, archive: &mut Archive) {
        self.network.checkpoint(archive);
        archive.value(&mut self.optimizer.learning_rate);
        archive.value(&mut self.shuffling);
        archive.value(&mut self.now);
        archive.value(&mut self.steps);
        archive.numbers(&mut self.observations.words);
        archive.numbers(&mut self.latest.words);
        archive.numbers(&mut self.latest_blocked);
        archive.numbers(&mut self.latest_values);
    }
}
