//! A run as a value, which can be stepped, paused and saved.

use serde::{Deserialize, Serialize};

use crate::{
    Agent, Archive, Budget, Env, EnvError, Episode, EpisodeRules, Evaluation, Exploration, Lesson, Moment, Outcome,
    Role, RunRecord, Turn, World,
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
    /// How many environments the agent plays side by side.
    pub environments: usize,
    /// The successes in a row that solve the task.
    pub successes_to_solve: u64,
    /// Whether the run ends once solved.
    pub stop_when_solved: bool,
    /// The period of greedy evaluation, if any.
    pub evaluate_every: Option<Budget>,
    /// The episodes of one evaluation.
    pub evaluation_episodes: u32,
    /// Set where the rules' `max_steps` is no time limit but only a ceiling, at which training fails. Evaluation
    /// then cuts an episode after this many steps, or after those of the longest that training has finished.
    pub evaluation_cap: Option<u32>,
}

/// One run: steps until the budget is spent. The caller keeps the agent, and passes it to every call.
pub struct Run {
    worlds: Vec<World>,
    evaluation_world: Option<World>,
    protocol: Protocol,
    progress: Progress,
}

/// Any agent. Behind this trait, the loop is compiled for the agent's own type, so that a step makes no calls to it.
pub trait Student: Agent {
    /// Does [`Run::advance`].
    fn advance(&mut self, run: &mut Run, turns: u64) -> Result<(), EnvError>;
}

impl<A: Agent> Student for A {
    fn advance(&mut self, run: &mut Run, turns: u64) -> Result<(), EnvError> {
        run.advance(self, turns)
    }
}

/// What the next turn of [`Run::advance`] does.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Phase {
    /// Starts an episode in each world that has none.
    Starting,
    /// Takes the chosen action in each world.
    Acting,
    /// Takes one step of an evaluation.
    Evaluating,
    Finished,
}

#[derive(Serialize, Deserialize)]
struct Progress {
    phase: Phase,
    record: RunRecord,
    now: Moment,
    epsilon: f64,
    /// The next step after which epsilon changes, an evaluation is due or the budget ends. One
    /// comparison with it keeps all three off the hot path.
    next_event_step: u64,
    /// Whether an episode has ended or an event has passed since the phase was last decided.
    needs_decision: bool,
    is_over: bool,
    streak: u64,
    longest_episode: u32,
    seen: Diagnostics,
    /// The evaluations that are due, the first of which may be under way.
    due: Vec<Tally>,
}

/// What the updates since the last episode's end saw.
#[derive(Serialize, Deserialize)]
struct Diagnostics {
    updates: u64,
    loss: f64,
    largest_value: f32,
}

/// The sums of one evaluation so far.
#[derive(Default, Serialize, Deserialize)]
struct Tally {
    at: Moment,
    episodes: u32,
    cut: u32,
    returns: f64,
    lengths: f64,
}

impl Run {
    /// The run of this seed before its first step. `agent` must be the seed's untrained one.
    pub fn new(
        protocol: &Protocol,
        seed: u64,
        agent: &mut dyn Agent,
        mut make_env: impl FnMut(Role) -> Result<Box<dyn Env>, EnvError>,
    ) -> Result<Self, EnvError> {
        let mut world = |role| Ok(World::new(make_env(role)?, protocol.rules, seed, role));
        let worlds = (0..protocol.environments).map(Role::Training).map(&mut world).collect::<Result<_, _>>()?;
        let evaluation_world = protocol.evaluate_every.map(|_| world(Role::Evaluation)).transpose()?;
        agent.begin(protocol.budget);
        let mut progress = Progress {
            phase: Phase::Starting,
            record: RunRecord { environments: protocol.environments as u32, ..RunRecord::default() },
            now: Moment::default(),
            epsilon: 1.0,
            next_event_step: 0,
            needs_decision: false,
            is_over: false,
            streak: 0,
            longest_episode: 0,
            seen: Diagnostics::NONE,
            due: Vec::new(),
        };
        progress.plan_ahead(protocol);
        Ok(Self { worlds, evaluation_world, protocol: *protocol, progress })
    }

    /// The one loop. It takes this many turns, or stops when the run is finished. A turn collects one answer from each
    /// environment that owes one, and announces what that will be asked next.
    pub fn advance<A: Agent>(&mut self, agent: &mut A, mut turns: u64) -> Result<(), EnvError> {
        while turns > 0 && !self.is_finished() {
            let Self { worlds, protocol, progress, .. } = self;
            turns -= match (progress.phase, &mut worlds[..]) {
                // The same code, compiled for the usual single world without the loops over worlds.
                (Phase::Acting, [world]) => progress.train(protocol, std::array::from_mut(world), agent, turns)?,
                (Phase::Acting, worlds) => progress.train(protocol, worlds, agent, turns)?,
                _ => self.start_or_evaluate(agent).map(|()| 1)?,
            };
            if self.progress.needs_decision {
                self.decide(agent)?;
            }
            if self.progress.phase == Phase::Acting {
                self.progress.choose(&mut self.worlds, agent);
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn start_or_evaluate(&mut self, agent: &mut dyn Agent) -> Result<(), EnvError> {
        let progress = &mut self.progress;
        let Some(world) = self.evaluation_world.as_mut().filter(|_| progress.phase == Phase::Evaluating) else {
            progress.phase = Phase::Acting;
            return self.worlds.iter_mut().filter(|world| !world.is_playing()).try_for_each(World::start);
        };
        if !world.is_playing() {
            world.start()?;
        } else if world.act(|_| ())? {
            progress.tally(&self.protocol, world.outcome()?);
            return Ok(());
        }
        // A diverged agent has no values to go by.
        let epsilon = if progress.record.diverged { 1.0 } else { 0.0 };
        world.choose(epsilon, |turn| agent.greedy_values(turn));
        Ok(())
    }

    /// Sets the phase, after an episode's end or an event.
    #[inline(never)]
    fn decide(&mut self, agent: &mut dyn Agent) -> Result<(), EnvError> {
        let Self { worlds, evaluation_world, protocol, progress } = self;
        progress.needs_decision = false;
        if progress.is_over && progress.phase == Phase::Acting {
            progress.end_training(protocol, worlds);
        }
        if let Some(world) = evaluation_world.as_mut().filter(|_| !progress.due.is_empty()) {
            if progress.record.evaluations.len() as u64 > MAX_EVALUATIONS {
                let cause = format!("the run passed the limit of {MAX_EVALUATIONS} evaluations; evaluate less often");
                return Err(EnvError(cause));
            }
            if let Some(cap) = protocol.evaluation_cap {
                // The episode under way does not count: in a task without end, every evaluation would be longer than the last.
                world.set_time_limit(cap.max(progress.longest_episode));
            }
            progress.phase = Phase::Evaluating;
            world.announce_start();
        } else if progress.is_over {
            progress.phase = Phase::Finished;
            progress.record.caution = agent.caution();
            return agent.failure().map_or(Ok(()), |failure| Err(EnvError(failure)));
        } else {
            progress.phase = Phase::Acting;
            for world in worlds.iter_mut().filter(|world| !world.is_playing()) {
                progress.phase = Phase::Starting;
                world.announce_start();
            }
        }
        Ok(())
    }

    /// Whether the budget is spent and the last evaluation played.
    #[inline]
    pub fn is_finished(&self) -> bool {
        self.progress.phase == Phase::Finished
    }

    /// How far training has come.
    pub fn now(&self) -> Moment {
        self.progress.now
    }

    /// What has been recorded so far.
    pub fn record(&self) -> &RunRecord {
        &self.progress.record
    }

    /// The first environment that the agent trains in.
    pub fn env(&self) -> &dyn Env {
        self.worlds[0].env()
    }

    /// The record, which is whole if the run is finished.
    pub fn into_record(self) -> RunRecord {
        RunRecord { steps: self.progress.now.steps, ..self.progress.record }
    }

    /// Saves the run and its agent, or restores them into a new run of the same settings and seed.
    pub fn checkpoint(&mut self, agent: &mut dyn Agent, archive: &mut Archive) {
        self.worlds.iter_mut().chain(&mut self.evaluation_world).for_each(|world| world.checkpoint(archive));
        archive.value(&mut self.progress);
        agent.checkpoint(archive);
    }
}

impl Progress {
    /// Acts and chooses by turns until there is something to decide, for at most `most` turns. Returns how many it took.
    #[inline(never)]
    fn train(
        &mut self,
        protocol: &Protocol,
        worlds: &mut (impl AsMut<[World]> + ?Sized),
        agent: &mut impl Agent,
        most: u64,
    ) -> Result<u64, EnvError> {
        let worlds = worlds.as_mut();
        let mut turns = 0;
        loop {
            self.act(protocol, worlds, agent)?;
            turns += 1;
            if self.needs_decision || turns == most {
                return Ok(turns);
            }
            self.choose(worlds, agent);
        }
    }

    #[inline(always)]
    fn choose(&self, worlds: &mut [World], agent: &mut impl Agent) {
        for (environment, world) in worlds.iter_mut().enumerate() {
            world.choose(
                self.epsilon,
                #[inline(always)]
                |turn| agent.acting_values(Turn { environment, ..turn }),
            );
        }
    }

    #[inline(always)]
    fn act(&mut self, protocol: &Protocol, worlds: &mut [World], agent: &mut impl Agent) -> Result<(), EnvError> {
        for world in worlds {
            let mut lesson = Lesson::default();
            let has_ended = world.act(
                #[inline(always)]
                |transition| {
                    if !self.record.diverged {
                        lesson = agent.learn(transition);
                    }
                },
            )?;
            self.now.steps += 1;
            self.record.updates += u64::from(lesson.updates);
            let is_event = self.now.steps >= self.next_event_step;
            if !lesson.loss.is_finite() {
                self.diverge(protocol, agent)?;
            } else if lesson.updates > 0 {
                self.seen.add(lesson);
            }
            if is_event {
                self.pass_event(protocol);
            }
            if has_ended {
                self.end_episode(protocol, world)?;
            }
            if self.is_over {
                break;
            }
        }
        Ok(())
    }

    fn exploration<'a>(&self, protocol: &'a Protocol) -> &'a Exploration {
        if self.record.diverged { &Exploration::RANDOM } else { &protocol.exploration }
    }

    fn plan_ahead(&mut self, protocol: &Protocol) {
        let exploration = self.exploration(protocol);
        let steps = self.now.steps;
        self.epsilon = exploration.epsilon(self.now);
        self.next_event_step = if steps < exploration.settles_at_step() { steps + 1 } else { u64::MAX };
        for period in [Some(protocol.budget), protocol.evaluate_every] {
            if let Some(Budget::Steps(period)) = period {
                self.next_event_step = self.next_event_step.min((steps + 1).next_multiple_of(period));
            }
        }
    }

    #[inline(never)]
    fn pass_event(&mut self, protocol: &Protocol) {
        if matches!(protocol.evaluate_every, Some(Budget::Steps(period)) if self.now.steps.is_multiple_of(period)) {
            self.schedule_evaluation();
        }
        if protocol.budget == Budget::Steps(self.now.steps) {
            self.is_over = true;
            self.needs_decision = true;
        }
        self.plan_ahead(protocol);
    }

    /// An agent whose numbers are no longer finite is taught no more, and plays on at random.
    #[cold]
    fn diverge(&mut self, protocol: &Protocol, agent: &mut dyn Agent) -> Result<(), EnvError> {
        self.record.diverged = true;
        self.plan_ahead(protocol);
        agent.failure().map_or(Ok(()), |failure| Err(EnvError(failure)))
    }

    fn schedule_evaluation(&mut self) {
        self.due.push(Tally { at: self.now, ..Tally::default() });
        self.needs_decision = true;
    }

    #[inline(never)]
    fn end_episode(&mut self, protocol: &Protocol, world: &World) -> Result<(), EnvError> {
        let Outcome { length, total_reward, success, hit_limit } = world.outcome()?;
        if hit_limit && protocol.evaluation_cap.is_some() {
            return Err(EnvError(format!(
                "an episode has not ended after {length} steps, which is the ceiling; set `env.max_episode_steps`, or \
                 give the budget as `run.steps`"
            )));
        }
        self.now.episodes += 1;
        self.longest_episode = self.longest_episode.max(length);
        self.record.episodes.push(self.seen.close(length, total_reward, success));
        self.record.recorded.extend(world.env().recorded());
        if protocol.environments > 1 {
            self.record.ends.push(self.now.steps);
        }
        if matches!(protocol.evaluate_every, Some(Budget::Episodes(period)) if self.now.episodes.is_multiple_of(period))
        {
            self.schedule_evaluation();
        }

        self.streak = if success { self.streak + 1 } else { 0 };
        if self.streak == protocol.successes_to_solve && self.record.solved.is_none() {
            self.record.solved = Some(self.now);
            self.is_over |= protocol.stop_when_solved;
        }
        self.is_over |= protocol.budget == Budget::Episodes(self.now.episodes);
        if self.now.episodes == MAX_EPISODES && !self.is_over {
            return Err(EnvError(format!("the run passed the limit of {MAX_EPISODES} episodes; lower `run.steps`")));
        }
        self.needs_decision = true;
        self.epsilon = self.exploration(protocol).epsilon(self.now);
        Ok(())
    }

    fn end_training(&mut self, protocol: &Protocol, worlds: &[World]) {
        for (length, total_reward) in worlds.iter().filter_map(World::unfinished) {
            self.record.unfinished.push(self.seen.close(length, total_reward, false));
        }
        let last = self.due.last().map(|tally| tally.at).or(self.record.evaluations.last().map(|last| last.at));
        if protocol.evaluate_every.is_some() && last.is_none_or(|last| last.steps < self.now.steps) {
            self.schedule_evaluation();
            self.needs_decision = false;
        }
    }

    /// Counts an episode of the evaluation under way.
    fn tally(&mut self, protocol: &Protocol, outcome: Outcome) {
        let tally = &mut self.due[0];
        tally.episodes += 1;
        tally.cut += u32::from(outcome.hit_limit && protocol.evaluation_cap.is_some());
        tally.returns += outcome.total_reward;
        tally.lengths += f64::from(outcome.length);
        if tally.episodes == protocol.evaluation_episodes {
            let Tally { at, episodes, cut, returns, lengths } = self.due.remove(0);
            let count = f64::from(episodes);
            let evaluation = Evaluation { at, mean_return: returns / count, mean_length: lengths / count, cut };
            self.record.evaluations.push(evaluation);
        }
        self.needs_decision = true;
    }
}

impl Diagnostics {
    const NONE: Self = Self { updates: 0, loss: 0.0, largest_value: f32::MIN };

    #[inline]
    fn add(&mut self, lesson: Lesson) {
        self.updates += u64::from(lesson.updates);
        self.loss += f64::from(lesson.loss);
        self.largest_value =
            if lesson.largest_value > self.largest_value { lesson.largest_value } else { self.largest_value };
    }

    /// The episode that has just ended, with what was seen. The count then starts again.
    fn close(&mut self, length: u32, total_reward: f64, success: bool) -> Episode {
        let Self { updates, loss, largest_value } = std::mem::replace(self, Self::NONE);
        let mean_loss = (loss / updates as f64) as f32;
        let is_known = mean_loss.is_finite() && largest_value.is_finite();
        let td_loss = is_known.then_some(mean_loss);
        let largest_value = (is_known && largest_value > f32::MIN).then_some(largest_value);
        Episode { length, total_reward, success, td_loss, largest_value }
    }
}
