//! One Gymnasium environment inside a child, as an [`Env`].

use std::cell::RefCell;
use std::rc::Rc;

use qsweep_core::{Actions, Env, EnvError, Spec, Step, Stream};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::child::{Fault, Kind, Shared, split_answer};
use crate::json;

/// A zero, terminated, truncated and the reward. See `python/qsweep_instance.py` for what follows.
const OUTCOME_BYTES: usize = 11;
/// A trace ends here, which bounds its size and the time that a replay takes.
const MOST_TRACED_MOVES: usize = 2_000_000;
const MOST_REPLY_BYTES: usize = 4 << 20;

/// The moves of one instance and a digest of its answers: enough to check that it still gives them, without an agent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trace {
    /// The run's seed.
    pub seed: u64,
    /// Twice the action, or for a reset twice its seed plus one.
    pub moves: Vec<u32>,
    /// The CRC-32 of the answers.
    pub digest: u32,
}

impl Trace {
    pub(crate) fn add(&mut self, moves: &[u32], answers: &[u8]) {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.digest);
        hasher.update(answers);
        self.digest = hasher.finalize();
        self.moves.extend(moves);
    }
}

/// An environment in Python, which is closed when the last handle to it is dropped.
pub(crate) struct Remote {
    pub child: Shared,
    pub number: u32,
    pub id: String,
    pub trace: RefCell<Option<Trace>>,
}

impl Remote {
    pub fn call<T: DeserializeOwned>(&self, name: &str) -> Result<T, Fault> {
        self.child.borrow_mut().call(name, &[("number", json::of(&self.number))])
    }

    fn fault(&self, cause: impl std::fmt::Display) -> EnvError {
        EnvError(format!("gym:{}: {cause}", self.id))
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        let is_unfit = self.call("close").unwrap_or(true);
        let mut child = self.child.borrow_mut();
        child.close_mailbox(self.number);
        child.is_retired |= is_unfit;
    }
}

/// A way to ask about an instance that a run owns.
#[derive(Clone)]
pub struct Handle(pub(crate) Rc<Remote>);

impl Handle {
    /// Starts a trace. No move may have been made yet.
    pub fn start_trace(&self, seed: u64) {
        self.0.trace.replace(Some(Trace { seed, ..Trace::default() }));
    }

    /// The trace so far, if one was started.
    pub fn trace(&self) -> Option<Trace> {
        self.0.trace.borrow().clone()
    }

    /// What its `NormalizeObservation` wrappers have learnt, from the outermost.
    pub fn statistics(&self) -> Result<serde_json::Value, EnvError> {
        self.0.call("statistics").map_err(|fault| self.0.fault(fault))
    }
}

/// One environment of one run.
pub struct Instance {
    pub(crate) remote: Rc<Remote>,
    spec: Spec,
    is_bytes: bool,
    seeds_every_reset: bool,
    answer_bytes: usize,
    /// The move that has been announced, and not yet collected.
    posted: Option<u32>,
    unshaped_reward: f64,
    blocked: Vec<u64>,
    recorded: Vec<f64>,
    /// Whether the last failure was one that any seed would meet.
    pub(crate) was_refused: bool,
}

impl Instance {
    pub(crate) fn new(remote: Rc<Remote>, spec: Spec, is_bytes: bool, seeds_every_reset: bool) -> Self {
        let observation_bytes = spec.observations.width() * if is_bytes { 1 } else { 4 };
        let mask_bytes = if spec.restricts_actions { spec.actions } else { 0 };
        let number_bytes = 8 * (usize::from(spec.shapes_rewards) + spec.recorded.len());
        Self {
            remote,
            is_bytes,
            seeds_every_reset,
            answer_bytes: OUTCOME_BYTES + observation_bytes + mask_bytes + number_bytes,
            posted: None,
            unshaped_reward: 0.0,
            blocked: vec![0; mask_bytes.div_ceil(64)],
            recorded: vec![f64::NAN; spec.recorded.len()],
            spec,
            was_refused: false,
        }
    }

    /// A handle that stays valid while a run owns the instance.
    pub fn handle(&self) -> Handle {
        Handle(self.remote.clone())
    }

    /// Makes these moves, many to a trip, and adds them to the trace. An answer that is a failure counts as any other.
    pub(crate) fn replay(&mut self, moves: &[u32], most_in_a_trip: usize) -> Result<(), Fault> {
        for moves in moves.chunks(most_in_a_trip.min(MOST_REPLY_BYTES / self.answer_bytes).max(1)) {
            let message: Vec<[u32; 2]> = moves.iter().map(|&action| [self.remote.number, action]).collect();
            let mut child = self.remote.child.borrow_mut();
            let reply = child.trip(Kind::Moves, bytemuck::cast_slice(&message))?;
            self.remote.trace.borrow_mut().get_or_insert_default().add(moves, reply);
            if reply.len() != moves.len() * self.answer_bytes {
                return split_answer(reply, self.answer_bytes).0.map(drop);
            }
        }
        Ok(())
    }

    #[inline]
    fn post(&mut self, action: u32) {
        self.posted = Some(action);
        self.remote.child.borrow_mut().post(self.remote.number, action, self.answer_bytes);
    }

    /// Makes a move, unless it has been announced, and reads its answer.
    fn play(&mut self, action: u32, observation: &mut [f32]) -> Result<Step, EnvError> {
        if self.posted.is_none() {
            self.post(action);
        }
        self.posted = None;
        let remote = &*self.remote;
        let mut child = remote.child.borrow_mut();
        let answer = child.collect(remote.number).map_err(|fault| {
            self.was_refused = fault.is_refusal;
            remote.fault(fault)
        })?;
        if let Some(trace) = remote.trace.borrow_mut().as_mut().filter(|trace| trace.moves.len() < MOST_TRACED_MOVES) {
            trace.add(&[action], answer);
        }

        let (outcome, rest) = answer.split_at(OUTCOME_BYTES);
        let (numbers, mut rest) = rest.split_at(observation.len() * if self.is_bytes { 1 } else { 4 });
        if self.is_bytes {
            observation.iter_mut().zip(numbers).for_each(|(value, &byte)| *value = byte.into());
        } else {
            bytemuck::cast_slice_mut(observation).copy_from_slice(numbers);
        }
        if self.spec.shapes_rewards {
            self.unshaped_reward = bytemuck::pod_read_unaligned(&rest[..8]);
            rest = &rest[8..];
        }
        if self.spec.restricts_actions {
            let (mask, later) = rest.split_at(self.spec.actions);
            for (word, flags) in self.blocked.iter_mut().zip(mask.chunks(64)) {
                *word = flags.iter().rev().fold(0, |word, &flag| word << 1 | u64::from(flag == 0));
            }
            rest = later;
        }
        bytemuck::cast_slice_mut(&mut self.recorded).copy_from_slice(rest);

        let reward: f64 = bytemuck::pod_read_unaligned(&outcome[3..]);
        if let Some(index) = observation.iter().position(|value| !value.is_finite()) {
            let method = if action & 1 == 1 { "reset" } else { "step" };
            let value = observation[index];
            return Err(remote.fault(format!("{method} returned an observation with {value} at index {index}")));
        }
        if !reward.is_finite() {
            return Err(remote.fault(format!("step returned the reward {reward}")));
        }
        Ok(Step { reward, terminated: outcome[1] != 0, truncated: outcome[2] != 0 })
    }
}

impl Env for Instance {
    fn spec(&self) -> Spec {
        self.spec.clone()
    }

    fn reset(&mut self, stream: &mut Stream, observation: &mut [f32]) -> Result<(), EnvError> {
        // 31 bits suit every generator that an environment may hand the seed to.
        let seed = if self.seeds_every_reset { (stream.bits() >> 33) as u32 } else { 0 };
        self.play(seed << 1 | 1, observation).map(drop)
    }

    fn step(&mut self, action: usize, _: &mut Stream, observation: &mut [f32]) -> Result<Step, EnvError> {
        self.play((action as u32) << 1, observation)
    }

    fn available(&self) -> Actions<'_> {
        Actions::all_but(&self.blocked)
    }

    fn unshaped_reward(&self) -> f64 {
        self.unshaped_reward
    }

    fn recorded(&self) -> &[f64] {
        &self.recorded
    }

    fn announce(&mut self, action: Option<usize>) {
        match action {
            Some(action) => self.post((action as u32) << 1),
            // A reset's seed is not known yet.
            None if self.seeds_every_reset => {}
            None => self.post(1),
        }
    }
}
