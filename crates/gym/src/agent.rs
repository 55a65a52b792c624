//! An agent that the user has written as a Python class. `python/qsweep_agent.py` is the other end.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use qsweep_core::settings::Table;
use qsweep_core::{Actions, Agent, Budget, Cancel, EnvError, Lesson, Observations, Spec, Student, Transition, Turn};
use serde::Deserialize;

use crate::child::{Fault, Identity, Kind, Shared, split_answer};
use crate::files::Files;
use crate::{Python, Session, json};

/// Transitions wait for the next question, so that a step takes one trip, but no more bytes of them than this.
const MOST_WAITING_BYTES: usize = 1 << 16;
/// A zero, the number of updates and the sum of their losses.
const LESSON_BYTES: usize = 9;
/// An agent may train for long in one call, so only Ctrl-C ends the wait.
const PATIENCE: Duration = Duration::MAX;

/// A class of agents once it has been inspected.
pub struct AgentClass {
    python: Python,
    folders: Vec<PathBuf>,
    name: String,
    files: Arc<Files>,
    /// Its constructor's parameters that have plain defaults.
    pub defaults: Table,
    /// Whether it chooses its own actions.
    pub explores: bool,
    /// A digest of its code.
    pub identity: String,
    /// Roughly the memory of a process that has imported it.
    pub bytes: u64,
}

#[derive(Deserialize)]
struct Description {
    defaults: Table,
    explores: bool,
}

fn fault(name: &str, cause: impl std::fmt::Display) -> EnvError {
    EnvError(format!("py:{name}: {cause}"))
}

impl AgentClass {
    /// Imports the class called `module:Class`, and checks that it takes settings of the names in `kwargs`.
    pub fn inspect(
        python: &Python,
        folders: &[PathBuf],
        name: &str,
        kwargs: &Table,
        cancel: &Cancel,
    ) -> Result<Self, EnvError> {
        let mut class = Self {
            python: python.clone(),
            folders: folders.into(),
            name: name.into(),
            files: Files::starting_now().into(),
            defaults: Table::new(),
            explores: false,
            identity: String::new(),
            bytes: 0,
        };
        class.fill_in(kwargs, &mut Session::new(cancel.clone())).map_err(|cause| fault(name, cause))?;
        Ok(class)
    }

    fn fill_in(&mut self, kwargs: &Table, session: &mut Session) -> Result<(), Fault> {
        let (child, Description { defaults, explores }) = self.load(kwargs, session)?;
        let mut child = child.borrow_mut();
        let (identity, versions): (String, HashMap<_, _>) =
            child.call("fingerprint", &[("since", json::of(&self.files.since))])?;
        self.files.add(versions);
        self.defaults = defaults;
        self.explores = explores;
        self.identity =
            identity + &self.python.identities_in(&(json::of(&self.name) + &json::of_toml(&kwargs.clone().into())));
        self.bytes = child.call("peak_bytes", &[])?;
        Ok(())
    }

    fn load(&self, kwargs: &Table, session: &mut Session) -> Result<(Shared, Description), Fault> {
        let interpreter = self.python.interpreter.clone();
        let identity =
            Identity { interpreter, folders: self.folders.clone(), modules: vec![format!("py:{}", self.name)] };
        let child = session.child(&self.python, identity, &self.files)?;
        child.borrow_mut().patience = PATIENCE;
        let arguments = [("name", json::of(&self.name)), ("kwargs", json::of_toml(&kwargs.clone().into()))];
        let description = child.borrow_mut().call("describe_agent", &arguments)?;
        Ok((child, description))
    }

    /// The untrained agent of the run with this seed. A session holds one agent of a class at a time.
    pub fn make(
        &self,
        session: &mut Session,
        kwargs: &Table,
        spec: &Spec,
        budget: Budget,
        seed: u64,
    ) -> Result<(Box<dyn Student>, AgentHandle), EnvError> {
        let mut given = serde_json::json!({ "seed": seed, "steps": null, "episodes": null });
        given[budget.unit()] = budget.amount().into();
        let arguments = [
            ("name", json::of(&self.name)),
            ("kwargs", json::of_toml(&kwargs.clone().into())),
            ("world", json::of(&world(spec))),
            ("given", json::of(&given)),
        ];
        let (child, _) = self.load(kwargs, session).map_err(|cause| fault(&self.name, cause))?;
        let handle = AgentHandle(Rc::new(Remote { child, name: self.name.clone() }));
        handle.0.child.borrow_mut().call::<()>("make_agent", &arguments).map_err(|cause| fault(&self.name, cause))?;
        let agent = PythonAgent {
            remote: handle.0.clone(),
            message: Vec::new(),
            values: vec![0.0; spec.actions],
            lesson: Lesson::default(),
            largest_value: f32::NAN,
            gives_values: !self.explores,
            steps_left: if let Budget::Steps(steps) = budget { steps } else { u64::MAX },
            failure: None,
        };
        Ok((Box::new(agent), handle))
    }
}

/// What an agent is told about its environment. An infinite bound becomes `null`.
fn world(spec: &Spec) -> serde_json::Value {
    let states = if let Observations::Discrete(states) = spec.observations { Some(states) } else { None };
    let shape = match spec.grid {
        Some(grid) if grid.channels_first => vec![grid.channels, grid.rows, grid.columns],
        Some(grid) => vec![grid.rows, grid.columns, grid.channels],
        None => vec![spec.observations.width()],
    };
    let ranges: Vec<_> = spec.observations.parts().into_iter().map(|part| part.range()).collect();
    serde_json::json!({ "states": states, "shape": shape, "ranges": ranges, "actions": spec.actions })
}

struct Remote {
    child: Shared,
    name: String,
}

impl Drop for Remote {
    fn drop(&mut self) {
        let mut child = self.child.borrow_mut();
        let is_unfit = child.call("close_agent", &[]).unwrap_or(true);
        child.is_retired |= is_unfit;
    }
}

/// A way to ask about a Python agent that a run owns.
pub struct AgentHandle(Rc<Remote>);

impl AgentHandle {
    /// The agent as it is now, pickled and in Base64.
    pub fn pickle(&self) -> Result<String, EnvError> {
        self.0.child.borrow_mut().call("pickle_agent", &[]).map_err(|cause| fault(&self.0.name, cause))
    }
}

struct PythonAgent {
    remote: Rc<Remote>,
    /// The transitions that Python has yet to see.
    message: Vec<u8>,
    values: Vec<f32>,
    /// What Python has reported since the last call of `learn`.
    lesson: Lesson,
    largest_value: f32,
    gives_values: bool,
    steps_left: u64,
    failure: Option<String>,
}

impl PythonAgent {
    fn push_mask(&mut self, available: Actions) {
        self.message.extend((0..self.values.len()).map(|action| u8::from(available.allows(action))));
    }

    fn ask(&mut self, observation: &[f32], available: Actions, greedy: bool) -> &[f32] {
        self.message.push(greedy.into());
        self.message.extend(bytemuck::cast_slice(observation));
        self.push_mask(available);
        self.send(size_of_val(&self.values[..]));
        if self.gives_values && !greedy {
            self.largest_value = available.max(&self.values);
        }
        &self.values
    }

    fn send(&mut self, value_bytes: usize) {
        let mut child = self.remote.child.borrow_mut();
        if self.failure.is_none() {
            let reply = child.trip(Kind::Agent, &self.message);
            match reply.and_then(|reply| split_answer(reply, LESSON_BYTES + value_bytes).0) {
                Ok(answer) => {
                    let updates = bytemuck::pod_read_unaligned(&answer[1..5]);
                    let loss = bytemuck::pod_read_unaligned(&answer[5..LESSON_BYTES]);
                    self.lesson = self.lesson.and(Lesson { updates, loss, largest_value: self.largest_value });
                    bytemuck::cast_slice_mut(&mut self.values)[..value_bytes].copy_from_slice(&answer[LESSON_BYTES..]);
                }
                Err(cause) => self.failure = Some(fault(&self.remote.name, cause).0),
            }
        }
        self.message.clear();
    }
}

impl Agent for PythonAgent {
    fn values(&mut self, observation: &[f32]) -> &[f32] {
        self.ask(observation, Actions::ALL, true)
    }

    fn acting_values(&mut self, turn: Turn) -> &[f32] {
        self.ask(turn.observation, turn.available, false)
    }

    fn greedy_values(&mut self, turn: Turn) -> &[f32] {
        self.ask(turn.observation, turn.available, true)
    }

    fn learn(&mut self, step: &Transition) -> Lesson {
        self.message.extend((step.action as u32).to_ne_bytes());
        self.message.extend(step.reward.to_ne_bytes());
        self.message.extend([step.terminated, step.truncated].map(u8::from));
        self.message.extend(bytemuck::cast_slice(step.observation));
        self.message.extend(bytemuck::cast_slice(step.next));
        self.push_mask(step.next_available);
        self.steps_left = self.steps_left.saturating_sub(1);
        // Otherwise the last lessons would count for the next episode, or for none.
        let is_last = step.terminated || step.truncated || self.steps_left == 0;
        if is_last || self.message.len() > MOST_WAITING_BYTES {
            self.send(0);
        }
        if self.failure.is_some() || self.values.iter().any(|value| value.is_nan()) {
            return Lesson::update(f32::NAN, f32::NAN);
        }
        std::mem::take(&mut self.lesson)
    }

    fn failure(&mut self) -> Option<String> {
        self.send(0);
        self.failure.clone()
    }
}
