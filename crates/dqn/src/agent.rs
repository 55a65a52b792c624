//! The agent: store each step, and learn from batches of stored ones.

use qsweep_core::{Agent, Lesson, Purpose, Snapshot, Stream, Transition};
use qsweep_qnet::{Architecture, Batch, Network, Optimizer};

use crate::multi_step::MultiStep;
use crate::sampling::Sampler;
use crate::{Blueprint, DqnSettings, Entry, Loss, NextValues, Replay};

/// Deep Q-learning (Mnih and others, 2013), with next-state values from `N`.
pub struct Dqn<N> {
    settings: DqnSettings,
    online: Network,
    next_values: N,
    multi_step: MultiStep,
    replay: Replay,
    sampler: Sampler,
    steps: u64,
    batch: Scratch,
}

/// One entry per transition of the batch.
struct Scratch {
    slots: Vec<u32>,
    weights: Vec<f32>,
    next_values: Vec<f32>,
    errors: Vec<f32>,
}

impl<N: NextValues> Dqn<N> {
    /// The untrained agent of a seed. `next_values` is built from the network's first parameters.
    pub fn new(blueprint: &Blueprint, seed: u64, next_values: impl FnOnce(&[Vec<f32>]) -> N) -> Self {
        let (settings, width) = (blueprint.settings.clone(), blueprint.architecture.inputs.width());
        let mut weights = Stream::new(seed, Purpose::Weights);
        let tensors = blueprint.architecture.initial_tensors(|| weights.unit());
        let size = settings.batch_size;
        Self {
            online: blueprint.network(&tensors),
            next_values: next_values(&tensors),
            multi_step: MultiStep::new(settings.return_steps, settings.discount as f32, width),
            replay: Replay::new(settings.replay_capacity, width, blueprint.restricts_actions),
            sampler: Sampler::new(&settings, Stream::new(seed, Purpose::Learning)),
            steps: 0,
            batch: Scratch {
                slots: vec![0; size],
                weights: vec![1.0; size],
                next_values: vec![0.0; size],
                errors: vec![0.0; size],
            },
            settings,
        }
    }

    /// Moves Q(s, a) towards reward + discount * V(s') for one batch, with no gradient through V.
    fn update(&mut self) -> Lesson {
        let Self { settings, online, replay, batch: Scratch { slots, weights, next_values, errors }, .. } = self;
        self.sampler.draw(replay.filled(), self.steps, slots, weights);
        self.next_values.estimate(online, replay, slots, next_values);

        let optimizer =
            Optimizer { learning_rate: settings.learning_rate, max_gradient_norm: settings.max_gradient_norm };
        let mut lesson = Lesson::default();
        let finite = online.fit(replay.observations(slots), &optimizer, |values, gradients| {
            let (loss, size, mut mean_loss, mut largest_value) = (settings.loss, slots.len(), 0.0, f32::MIN);
            let (weights, next_values, errors) = (&weights[..size], &next_values[..size], &mut errors[..size]);
            let (actions, share, gradients) = (values.len() / size, 1.0 / size as f32, &mut gradients[..values.len()]);
            for (sample, Entry { action, reward, discount }) in (0..size).zip(replay.entries(slots)) {
                let taken = sample * actions + action as usize;
                let (value, target) = (values[taken], reward + discount * next_values[sample]);
                let (loss, slope) = loss.value_and_slope(value - target);
                let weight = share * weights[sample];
                (gradients[taken], errors[sample]) = (weight * slope, value - target);
                mean_loss += weight * loss;
                largest_value = if value > largest_value { value } else { largest_value };
            }
            lesson = Lesson::update(mean_loss, largest_value);
        });
        self.sampler.learnt(slots, errors);
        if finite { lesson } else { Lesson { loss: f32::NAN, ..lesson } }
    }
}

impl<N: NextValues> Agent for Dqn<N> {
    fn values(&mut self, observation: &[f32]) -> &[f32] {
        self.online.predict(Batch::one(observation))
    }

    fn learn(&mut self, transition: &Transition) -> Lesson {
        self.steps += 1;
        self.multi_step.push(transition, |observation, entry| {
            let slot = self.replay.push(observation, entry, transition.next, transition.next_available);
            self.sampler.stored(slot);
            self.next_values.stored(slot);
        });
        let DqnSettings { batch_size, replay_capacity, warmup_steps, update_every_steps, updates_per_burst, .. } =
            self.settings;
        let ready = self.steps > warmup_steps && self.replay.filled() >= batch_size.min(replay_capacity);
        let mut lesson = Lesson::default();
        if ready && self.steps.is_multiple_of(update_every_steps) {
            while lesson.updates < updates_per_burst && lesson.loss.is_finite() {
                lesson = lesson.and(self.update());
            }
        }
        self.next_values.stepped(self.steps, &self.online);
        lesson
    }

    fn snapshot(&mut self) -> Option<Snapshot> {
        let Architecture { hidden, layer_norm, dueling, .. } = self.online.architecture().clone();
        Some(Snapshot::Network { hidden, layer_norm, dueling, tensors: self.online.tensors() })
    }
}

impl Loss {
    /// The loss of a TD error, and its derivative.
    #[inline]
    fn value_and_slope(self, error: f32) -> (f32, f32) {
        match self {
            Self::Huber => {
                let slope = error.clamp(-1.0, 1.0);
                (slope * (error - 0.5 * slope), slope)
            }
            Self::Squared => (error * error, 2.0 * error),
        }
    }
}
