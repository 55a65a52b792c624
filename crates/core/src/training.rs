//! One run: episodes until the budget is spent or the task is solved.

use std::ops::ControlFlow;

use crate::{
    Agent, Budget, Env, EnvError, Episode, EpisodeRules, Evaluation, Exploration, Greedy, Lesson, Moment, Pilot,
    RunRecord, Transition, World,
};

/// The most episodes of one run, each of which is kept in its record.
pub const MAX_EPISODES: u64 = 10_000_000;

/// The most evaluations of one run, for the same reason.
pub const MAX_EVALUATIONS: u64 = 1_000_000;

/// Everything about a run but its environment, agent and seed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Protocol {
    /// How episodes end.
    pub rules: EpisodeRules,
    /// How long training may go on.
    pub budget: Budget,
    /// How often actions are random.
    pub exploration: Exploration,
    /// The successes in a row that solve the task.
    pub successes_to_solve: u64,
    /// Whether the run ends once solved.
    pub stop_when_solved: bool,
    /// The period of greedy evaluation, if any.
    pub evaluate_every: Option<Budget>,
    /// The episodes of one evaluation.
    pub evaluation_episodes: u32,
}

/// Follows a run from outside.
pub trait Watcher {
    /// Called after each training step with the run's steps and updates so far; `Break` abandons the run.
    fn step(&mut self, _steps: u64, _updates: u64) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    /// Called after each training episode with all the episodes so far.
    fn episode(&mut self, _episodes: &[Episode], _agent: &mut dyn Agent) {}
}

/// Trains `agent`. `make_env` is called once for training, and once more if there is evaluation.
pub fn train(
    protocol: &Protocol,
    make_env: &dyn Fn() -> Result<Box<dyn Env>, EnvError>,
    agent: &mut dyn Agent,
    seed: u64,
    watcher: Option<&mut dyn Watcher>,
) -> Result<RunRecord, EnvError> {
    let mut world = World::for_training(make_env()?, protocol.rules, seed);
    let evaluation_env = protocol.evaluate_every.map(|_| make_env()).transpose()?;
    let mut trainer = Trainer {
        protocol,
        watcher,
        evaluation_world: evaluation_env.map(|env| World::for_evaluation(env, protocol.rules, seed)),
        exploration: protocol.exploration,
        record: RunRecord::default(),
        now: Moment::default(),
        epsilon: 1.0,
        next_event_step: 0,
        seen: Diagnostics::default(),
        abandoned: false,
    };
    let mut streak = 0;
    while protocol.budget.position(trainer.now) < protocol.budget.amount() && !trainer.abandoned {
        if trainer.now.episodes == MAX_EPISODES {
            return Err(EnvError(format!("the run passed the limit of {MAX_EPISODES} episodes; lower `run.steps`")));
        }
        trainer.plan_ahead();
        let outcome = world.play(agent, &mut trainer)?;
        trainer.now.episodes += 1;
        let (td_loss, largest_value) = std::mem::take(&mut trainer.seen).summary().unzip();
        let (length, total_reward, success) = (outcome.length, outcome.total_reward, outcome.success);
        trainer.record.episodes.push(Episode { length, total_reward, success, td_loss, largest_value });
        trainer.record.last_episode_cut_off = outcome.cut_off;
        if let Some(watcher) = &mut trainer.watcher {
            watcher.episode(&trainer.record.episodes, agent);
        }
        if matches!(protocol.evaluate_every, Some(Budget::Episodes(period)) if trainer.now.episodes.is_multiple_of(period))
        {
            trainer.evaluate(agent)?;
        }
        streak = if success { streak + 1 } else { 0 };
        if streak == protocol.successes_to_solve && trainer.record.solved.is_none() {
            trainer.record.solved = Some(trainer.now);
            if protocol.stop_when_solved {
                break;
            }
        }
    }
    if !trainer.abandoned && trainer.record.evaluations.last().is_none_or(|last| last.at.steps < trainer.now.steps) {
        trainer.evaluate(agent)?;
    }
    Ok(trainer.record)
}

/// What the updates of one episode saw.
struct Diagnostics {
    updates: u64,
    loss: f64,
    largest_value: f32,
}

impl Default for Diagnostics {
    fn default() -> Self {
        Self { updates: 0, loss: 0.0, largest_value: f32::MIN }
    }
}

impl Diagnostics {
    #[inline]
    fn add(&mut self, lesson: Lesson) {
        self.updates += u64::from(lesson.updates);
        self.loss += f64::from(lesson.loss);
        self.largest_value =
            if lesson.largest_value > self.largest_value { lesson.largest_value } else { self.largest_value };
    }

    fn summary(self) -> Option<(f32, f32)> {
        let mean_loss = (self.loss / self.updates as f64) as f32;
        (mean_loss.is_finite() && self.largest_value.is_finite()).then_some((mean_loss, self.largest_value))
    }
}

struct Trainer<'a, 'w> {
    protocol: &'a Protocol,
    watcher: Option<&'w mut dyn Watcher>,
    evaluation_world: Option<World>,
    exploration: Exploration,
    record: RunRecord,
    now: Moment,
    epsilon: f64,
    /// The next step after which epsilon changes, an evaluation is due or the budget ends. One
    /// comparison with it keeps all three off the hot path.
    next_event_step: u64,
    seen: Diagnostics,
    abandoned: bool,
}

impl Trainer<'_, '_> {
    fn plan_ahead(&mut self) {
        let steps = self.now.steps;
        self.epsilon = self.exploration.epsilon(self.now);
        self.next_event_step = if steps < self.exploration.settles_at_step() { steps + 1 } else { u64::MAX };
        for period in [Some(self.protocol.budget), self.protocol.evaluate_every] {
            if let Some(Budget::Steps(period)) = period {
                self.next_event_step = self.next_event_step.min((steps + 1).next_multiple_of(period));
            }
        }
    }

    #[inline(never)]
    fn handle_event(&mut self, agent: &mut dyn Agent) -> Result<ControlFlow<()>, EnvError> {
        if matches!(self.protocol.evaluate_every, Some(Budget::Steps(period)) if self.now.steps.is_multiple_of(period))
        {
            self.evaluate(agent)?;
        }
        self.plan_ahead();
        let spent = self.protocol.budget == Budget::Steps(self.now.steps);
        Ok(if spent { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }

    #[cold]
    fn diverge(&mut self) {
        self.record.diverged = true;
        self.exploration = Exploration::RANDOM;
        self.plan_ahead();
    }

    fn evaluate(&mut self, agent: &mut dyn Agent) -> Result<(), EnvError> {
        let Some(world) = &mut self.evaluation_world else { return Ok(()) };
        if self.record.evaluations.len() as u64 > MAX_EVALUATIONS {
            return Err(EnvError(format!(
                "the run passed the limit of {MAX_EVALUATIONS} evaluations; evaluate less often"
            )));
        }
        let mut pilot = Greedy { epsilon: if self.record.diverged { 1.0 } else { 0.0 } };
        let (mut returns, mut lengths) = (0.0, 0.0);
        for _ in 0..self.protocol.evaluation_episodes {
            let outcome = world.play(agent, &mut pilot)?;
            returns += outcome.total_reward;
            lengths += f64::from(outcome.length);
        }
        let count = f64::from(self.protocol.evaluation_episodes);
        self.record.evaluations.push(Evaluation {
            at: self.now,
            mean_return: returns / count,
            mean_length: lengths / count,
        });
        Ok(())
    }
}

impl Pilot for Trainer<'_, '_> {
    // A diverged agent is not taught, but it is not asked for values either.
    const TEACHES: bool = true;

    #[inline]
    fn epsilon(&self) -> f64 {
        self.epsilon
    }

    #[inline]
    fn stepped(
        &mut self,
        _: &dyn Env,
        agent: &mut dyn Agent,
        transition: &Transition,
    ) -> Result<ControlFlow<()>, EnvError> {
        self.now.steps += 1;
        let mut diverges = false;
        if !self.record.diverged {
            let lesson = agent.learn(transition);
            self.record.updates += u64::from(lesson.updates);
            diverges = !lesson.loss.is_finite();
            if lesson.updates > 0 && !diverges {
                self.seen.add(lesson);
            }
        }
        let event_due = self.now.steps >= self.next_event_step;
        if diverges {
            self.diverge();
        }
        if self.watcher.as_mut().is_some_and(|watcher| watcher.step(self.now.steps, self.record.updates).is_break()) {
            self.abandoned = true;
            return Ok(ControlFlow::Break(()));
        }
        if event_due { self.handle_event(agent) } else { Ok(ControlFlow::Continue(())) }
    }
}
