//! The agent: store each step, and learn from batches of stored ones.

use qsweep_core::{Agent, Archive, Budget, Lesson, Moment, Purpose, Snapshot, Stream, Transition, Turn};
use qsweep_qnet::{Batch, LearningRate, Network, Optimizer, SimdLevel};

use crate::multi_step::MultiStep;
use crate::objective::Fit;
use crate::own_target::OwnTargets;
use crate::return_watch::ReturnWatch;
use crate::sampling::Sampler;
use crate::{Blueprint, DqnSettings, NextValues, Replay, Targets};

/// Deep Q-learning (Mnih and others, 2013), with next-state values from `N`.
pub struct Dqn<N> {
    settings: DqnSettings,
    online: Network,
    next_values: N,
    optimizer: Optimizer,
    learning_rate: LearningRate,
    level: SimdLevel,
    multi_step: MultiStep,
    replay: Replay,
    sampler: Sampler,
    noise: Stream,
    budget: Budget,
    now: Moment,
    targets: Targets,
    own_targets: Option<OwnTargets>,
    batch: Drawn,
    return_watch: Option<ReturnWatch>,
    /// Whether the support is our guess, so that outgrowing it fails the run.
    guesses_support: bool,
    failure: Option<String>,
}

/// An entry for each transition of the batch.
struct Drawn {
    slots: Vec<u32>,
    actions: Vec<u32>,
    weights: Vec<f32>,
    errors: Vec<f32>,
}

impl<N: NextValues> Dqn<N> {
    /// Moves Q(s, a) towards its TD target for one batch of stored transitions.
    fn update(&mut self) -> Lesson {
        let Self { online, next_values, replay, targets, .. } = self;
        let Drawn { slots, actions, weights, errors } = &mut self.batch;

        // Draw the batch.
        self.sampler.draw(replay.filled(), self.now.steps, slots, weights);
        actions.iter_mut().zip(&*slots).for_each(|(action, &slot)| *action = replay.entry(slot).action);

        // Work out each target, reward + discount * max Q(s', a'). `objective` has that formula.
        next_values.draw_noise(&mut self.noise);
        match &mut self.own_targets {
            None => next_values.estimate(online, replay, slots, targets),
            Some(own) => {
                self.failure = own.write(online, next_values.frozen(), replay, slots, &mut targets.values).err()
            }
        }

        // Take one step of the optimiser on the loss between the predictions and those targets.
        let mut lesson = Lesson::default();
        let is_finite = online.fit(replay.observations(slots), actions, &self.optimizer, |predicted, deltas| {
            let fit = Fit { predicted, targets: &targets.values, deltas, weights, errors };
            lesson = targets.objective.loss(self.level, fit);
        });

        self.sampler.learnt(slots, errors);
        online.draw_noise(&mut self.noise);
        if is_finite && self.failure.is_none() { lesson } else { Lesson { loss: f32::NAN, ..lesson } }
    }

    /// The untrained agent of a seed. `next_values` is built from the network's first parameters.
    pub fn new(blueprint: &Blueprint, seed: u64, next_values: impl FnOnce(&[Vec<f32>]) -> N) -> Self {
        let Blueprint { settings, network, .. } = blueprint;
        let architecture = &network.architecture;
        let size = settings.batch_size;
        let tensors = network.initial_tensors(seed);
        let mut online = network.network(&tensors, size);
        let mut noise = Stream::new(seed, Purpose::Noise);
        online.draw_noise(&mut noise);
        Self {
            online,
            next_values: next_values(&tensors),
            optimizer: network.optimizer(),
            learning_rate: network.learning_rate(),
            level: network.level,
            multi_step: MultiStep::new(settings.return_steps, settings.discount as f32, architecture.inputs.width()),
            replay: Replay::new(blueprint),
            sampler: Sampler::new(settings, Stream::new(seed, Purpose::Learning)),
            noise,
            budget: Budget::Steps(u64::MAX),
            now: Moment::default(),
            targets: Targets::new(blueprint),
            own_targets: blueprint.td_target.clone().map(|td_target| OwnTargets::new(td_target, architecture.actions)),
            batch: Drawn {
                slots: vec![0; size],
                actions: vec![0; size],
                weights: vec![1.0; size],
                errors: vec![0.0; size],
            },
            return_watch: settings.value_range.map(|range| ReturnWatch::new(range, settings.discount)),
            guesses_support: blueprint.guesses_support,
            failure: None,
            settings: settings.clone(),
        }
    }

    fn store(&mut self, transition: &Transition) {
        self.multi_step.push(transition, |observation, entry| {
            let slot = self.replay.push(observation, entry, transition.next, transition.next_available);
            self.sampler.stored(slot);
            self.next_values.stored(slot);
        });
    }
}

impl<N: NextValues> Agent for Dqn<N> {
    fn values(&mut self, observation: &[f32]) -> &[f32] {
        self.online.mute_noise(true);
        self.online.values(Batch::one(observation))
    }

    fn acting_values(&mut self, turn: Turn) -> &[f32] {
        self.online.mute_noise(false);
        self.online.values(Batch::one(turn.observation))
    }

    fn begin(&mut self, budget: Budget) {
        self.budget = budget;
    }

    fn learn(&mut self, transition: &Transition) -> Lesson {
        self.optimizer.learning_rate = self.learning_rate.at(self.now, self.budget);
        self.now.steps += 1;
        self.now.episodes += u64::from(transition.terminated || transition.truncated);
        self.store(transition);
        if let Some(watch) = &mut self.return_watch {
            watch.note(transition);
            if self.guesses_support && watch.is_outgrown() {
                self.failure = Some(watch.complaint());
                return Lesson { loss: f32::NAN, ..Lesson::default() };
            }
        }

        let DqnSettings { batch_size, replay_capacity, warmup_steps, update_every_steps, .. } = self.settings;
        let is_ready = self.now.steps > warmup_steps && self.replay.filled() >= batch_size.min(replay_capacity);
        let mut lesson = Lesson::default();
        self.online.mute_noise(false);
        if !is_ready {
            // No update draws new noise yet, and one draw would explore only one way.
            self.online.draw_noise(&mut self.noise);
        } else if self.now.steps.is_multiple_of(update_every_steps) {
            while lesson.updates < self.settings.updates_per_burst && lesson.loss.is_finite() {
                lesson = lesson.and(self.update());
            }
        }
        self.next_values.stepped(self.now.steps, &self.online);
        lesson
    }

    fn snapshot(&mut self) -> Option<Snapshot> {
        Some(self.online.snapshot())
    }

    fn checkpoint(&mut self, archive: &mut Archive) {
        self.online.checkpoint(archive);
        self.next_values.checkpoint(archive);
        self.replay.checkpoint(archive);
        archive.value(&mut self.multi_step);
        archive.value(&mut self.sampler);
        archive.value(&mut self.noise);
        archive.value(&mut self.now);
        archive.value(&mut self.return_watch);
    }

    fn failure(&mut self) -> Option<String> {
        self.failure.take()
    }

    fn caution(&mut self) -> Option<String> {
        self.return_watch.as_ref().filter(|watch| watch.is_outgrown()).map(ReturnWatch::complaint)
    }
}
