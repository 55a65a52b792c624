//! Learns what an environment is like by playing a little of it at random.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use qsweep_core::{Cancel, Env, EnvError, Purpose, Role, Spec, Step, Stream};

use crate::child::Fault;
use crate::environment::Facts;
use crate::files::Files;
use crate::session::{Findings, Making};
use crate::{Environment, Instance, Session, Source, json};

/// The moves that go into an environment's identity. They are few, since a step may be slow.
const FIRST_MOVES: usize = 32;
/// Play goes on within these bounds, to time a step and to see whether anything is shared.
const MOST_MOVES: usize = 1000;
const PLAYING_TIME: Duration = Duration::from_millis(15);
/// The search for a limit of the environment's own ends after this many episodes, or this long.
const LIMIT_EPISODES: usize = 20;
const LIMIT_TIME: Duration = Duration::from_secs(3);

/// An instance that is played at random.
struct Player {
    instance: Instance,
    actions: usize,
    observation: Vec<f32>,
    stream: Stream,
    is_playing: bool,
    /// Of everything seen, in single precision, which is less likely to differ between processors.
    digest: crc32fast::Hasher,
}

impl Player {
    fn new(instance: Instance) -> Self {
        let spec = instance.spec();
        Self {
            instance,
            actions: spec.actions,
            observation: vec![0.0; spec.observations.width()],
            stream: Stream::new(0, Purpose::Exploration),
            is_playing: false,
            digest: crc32fast::Hasher::new(),
        }
    }

    /// Makes one move, which is a reset if no episode is under way.
    fn advance(&mut self) -> Result<Step, EnvError> {
        let mut step = Step::new(0.0, false);
        if self.is_playing {
            let action = self.instance.available().random(self.actions, &mut self.stream);
            step = self.instance.step(action, &mut self.stream, &mut self.observation)?;
        } else {
            self.instance.reset(&mut self.stream, &mut self.observation)?;
        }
        self.is_playing = !step.terminated && !step.truncated;
        let outcome = [step.reward as f32, self.instance.unshaped_reward() as f32, self.is_playing.into()];
        self.digest.update(bytemuck::cast_slice(&outcome));
        self.digest.update(bytemuck::cast_slice(&self.observation));
        Ok(step)
    }
}

/// One attempt at an inspection.
struct Probe<'a> {
    source: &'a Source,
    session: Session,
    files: Arc<Files>,
    seed: u64,
}

impl Source {
    /// Makes the environment, plays a little of it, and describes it.
    ///
    /// This starts an interpreter of its own, so that what other environments import does not count.
    pub fn inspect(self, cancel: &Cancel) -> Result<Environment, EnvError> {
        let masked = Self { action_mask: self.action_mask.or(Some(true)), ..self.clone() };
        let attempt = |seed| {
            self.python.spare.clear();
            Probe { source: &masked, session: Session::new(cancel.clone()), files: Files::starting_now().into(), seed }
                .run()
        };
        // What fails under one seed may cost only that run.
        let found = attempt(0).or_else(|fault| if fault.is_refusal { Err(fault) } else { attempt(1) });
        let mut env = found.map_err(|fault| self.fault(fault))?;
        env.source.action_mask = self.action_mask.or(env.offers_mask.then_some(true));
        env.spec.restricts_actions = env.source.action_mask == Some(true);
        Ok(env)
    }
}

impl Probe<'_> {
    fn make(&mut self) -> Result<(Player, Facts), Fault> {
        let source = self.source;
        self.session.begin(1);
        let making = Making { seed: self.seed, role: Role::Training(0), swaps_generators: false };
        let remote = self.session.remote(source, None, &self.files, &making)?;
        let facts: Facts = remote.call("facts")?;
        let spec = Spec {
            restricts_actions: source.action_mask == Some(true),
            max_episode_steps: facts.own_limit,
            success_return: facts.threshold,
            shapes_rewards: facts.is_tapped,
            recorded: source.record.clone(),
            is_remote: true,
            ..facts.observations.spec(facts.actions)
        };
        let instance = Instance::new(remote, spec, facts.observations.is_bytes, source.seed_every_reset);
        instance.handle().start_trace(self.seed);
        Ok((Player::new(instance), facts))
    }

    /// Calls the worker, which is started if need be.
    fn call<T: serde::de::DeserializeOwned>(&mut self, name: &str, arguments: &[(&str, String)]) -> Result<T, Fault> {
        let child = self.session.child(&self.source.python, self.source.child_identity(), &self.files)?;
        child.borrow_mut().import(name, arguments)
    }

    fn run(mut self) -> Result<Environment, Fault> {
        let since = [("since", json::of(&self.files.since))];
        self.call::<()>("load", &[("source", self.source.to_json(None))])?;
        let empty_bytes: u64 = self.call("peak_bytes", &[])?;
        let (mut player, facts) = self.make()?;
        let instance_bytes = self.call::<u64>("peak_bytes", &[])?.saturating_sub(empty_bytes);
        let spec = player.instance.spec();
        let handle = player.instance.handle();

        let first_moves = (0..FIRST_MOVES).try_for_each(|_| player.advance().map(drop));
        if let Err(error) = &first_moves {
            let words = error.0.trim_start_matches(&self.source.fault("").0).to_owned();
            // An exception fails the runs that meet it, and is no reason to refuse the others.
            if player.instance.was_refused || handle.0.child.borrow_mut().has_ended() {
                return Err(Fault { words, is_refusal: player.instance.was_refused });
            }
        }
        let behaviour = player.digest.clone().finalize();
        let (code, versions): (String, HashMap<String, String>) = self.call("fingerprint", &since)?;
        let code = code + &self.source.python.identities_in(&self.source.to_json(None));
        let offers_mask = handle.0.call("has_seen_mask")?;
        let early = handle.trace().unwrap_or_default();

        // Nothing that fails from here on is a reason to refuse; the runs will show it.
        let start = Instant::now();
        handle.0.child.borrow_mut().patience = self.source.timeout.min(LIMIT_TIME);
        let mut goes_on = first_moves.is_ok();
        for _ in FIRST_MOVES..MOST_MOVES {
            goes_on = goes_on && start.elapsed() < PLAYING_TIME && player.advance().is_ok();
        }
        handle.0.child.borrow_mut().patience = self.source.timeout;
        let whole = handle.trace().unwrap_or_default();
        let shares = self.call("audit", &since).is_ok_and(|found: Findings| !found.has_drawn && !found.has_state);
        let learning_layer = handle.0.call("learning_layer").unwrap_or(None);
        drop((player, handle));

        let (repeats_early, repeats_whole, step_seconds) = self.repeat(&early, &whole).unwrap_or((true, true, 1e-3));
        self.check_limit(&facts)?;
        self.files.add(versions);
        self.session.hand_on();
        Ok(Environment {
            source: self.source.clone(),
            spec,
            identity: if repeats_early { format!("{code} {behaviour:08x}") } else { code },
            is_reproducible: repeats_whole,
            offers_mask,
            bytes: [instance_bytes, empty_bytes],
            step_seconds,
            facts,
            learning_layer,
            shares_process: (shares && !self.source.seed_every_reset).into(),
            files: self.files,
        })
    }

    /// Plays the same moves in a new instance. Says whether each trace comes again, and how long a step took.
    fn repeat(&mut self, early: &crate::Trace, whole: &crate::Trace) -> Result<(bool, bool, f64), Fault> {
        self.session.begin(1);
        self.call::<()>("shift_clock", &[("seconds", json::of(&1000))])?;
        let made = self.make();
        let mut repeats = [false; 2];
        let start = Instant::now();
        let played = made.and_then(|(mut player, _)| {
            let stretches = [(&early.moves[..], early.digest), (&whole.moves[early.moves.len()..], whole.digest)];
            for (repeats, (moves, digest)) in repeats.iter_mut().zip(stretches) {
                // Only the later moves are known to be quick.
                player.instance.replay(moves, if digest == early.digest { 1 } else { MOST_MOVES })?;
                *repeats = player.instance.handle().trace().is_some_and(|trace| trace.digest == digest);
            }
            Ok(start.elapsed().as_secs_f64() / whole.moves.len().max(1) as f64)
        });
        self.call::<()>("shift_clock", &[("seconds", json::of(&0))])?;
        Ok((repeats[0], repeats[1], played?))
    }

    /// Refuses a time limit that the environment would never let an episode reach.
    fn check_limit(&mut self, facts: &Facts) -> Result<(), Fault> {
        let asked = self.source.max_episode_steps.filter(|&limit| Some(limit) != facts.own_limit);
        // A policy that was trained with a seed for every reset may carry a limit that was never reached.
        let Some(limit) = asked.filter(|_| !self.source.seed_every_reset) else { return Ok(()) };
        let inner = facts.inner_limit.or_else(|| self.truncates_itself(limit));
        match inner.filter(|&inner| inner < limit) {
            None => Ok(()),
            Some(inner) => Err(Fault {
                words: format!(
                    "`env.max_episode_steps = {limit}` cannot take effect, since an inner limit ends each episode after \
                     {inner} steps; raise that one, in the environment's code, `env.kwargs` or `env.wrappers`"
                ),
                is_refusal: true,
            }),
        }
    }

    /// The length at which two episodes were cut short before `limit`.
    fn truncates_itself(&mut self, limit: u32) -> Option<u32> {
        let (mut player, _) = self.make().ok()?;
        let start = Instant::now();
        let mut lengths = Vec::new();
        let mut episodes = 0;
        while episodes < LIMIT_EPISODES && start.elapsed() < LIMIT_TIME {
            let step = player.advance().ok()?;
            if !player.is_playing {
                let length: u32 = player.instance.remote.call("steps_counted").ok()?;
                if length >= limit || lengths.iter().any(|&cut| cut < length) {
                    return None;
                }
                if step.truncated && lengths.contains(&length) {
                    return Some(length);
                }
                lengths.extend(step.truncated.then_some(length));
                episodes += 1;
            }
        }
        None
    }
}
