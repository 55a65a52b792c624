//! The child processes of one thread.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use qsweep_core::{Cancel, EnvError, Role};
use serde::Deserialize;

use crate::child::{Child, Fault, Identity, Shared};
use crate::files::{Files, Seen};
use crate::instance::Remote;
use crate::spare::Spare;
use crate::{Environment, Instance, Python, Source, Trace, json};

/// Idle processes past this many are ended, the least recently used first.
const MOST_CHILDREN: usize = 4;
/// Runs in company are quick, so a longer silence means that one has hung. They are then tried one by one.
const PATIENCE_IN_COMPANY: Duration = Duration::from_secs(3);

/// Whether finished runs can be trusted.
#[derive(Debug, PartialEq, Eq)]
pub enum Audit {
    /// They can.
    Clean,
    /// They may have touched each other. Each must be trained again, after [`Environment::stop_sharing`].
    Mingled,
    /// Their process has ended, so nothing is known.
    Ended,
    /// This file has changed since the inspection.
    Edited(String),
}

#[derive(Deserialize)]
pub(crate) struct Findings {
    pub has_drawn: bool,
    pub has_state: bool,
    files: Seen,
}

/// Makes environments and agents for one thread, and keeps their processes between runs.
pub struct Session {
    /// The most recently used last.
    children: Vec<Shared>,
    /// The children that have served since the last audit, with the files to check.
    unaudited: Vec<(Shared, Arc<Files>)>,
    cancel: Cancel,
    runs_in_company: usize,
    /// Whether each instance has the process's generators to itself. Otherwise only an audit shows that none drew.
    /// It is settled once for a company, since another thread may stop the sharing at any moment.
    swaps_generators: Option<bool>,
    /// Whether any of those runs has come to a process that was used before, and whether module state has changed.
    was_used: bool,
    had_state: bool,
}

/// How an instance is seeded and kept apart from others.
pub(crate) struct Making {
    pub seed: u64,
    pub role: Role,
    pub swaps_generators: bool,
}

impl Session {
    /// A session whose processes end when `cancel` is set, even in mid-step.
    pub fn new(cancel: Cancel) -> Self {
        Self {
            children: Vec::new(),
            unaudited: Vec::new(),
            cancel,
            runs_in_company: 1,
            swaps_generators: Some(true),
            was_used: false,
            had_state: false,
        }
    }

    /// Says how many runs will be stepped side by side from now on. They cannot be trusted before [`Self::audit`].
    pub fn begin(&mut self, runs: usize) {
        self.runs_in_company = runs;
        self.swaps_generators = None;
        self.was_used = false;
        self.had_state = false;
        self.unaudited.clear();
    }

    /// Whether what has been made since [`Self::begin`] came to a process that earlier runs may have harmed.
    pub fn was_used(&self) -> bool {
        self.was_used
    }

    /// Whether a process was ended since [`Self::begin`] because it had hung.
    pub fn has_timed_out(&self) -> bool {
        self.unaudited.iter().any(|(child, _)| child.borrow().watchdog.has_timed_out())
    }

    /// Whether the last audit found state in a module or a class.
    pub fn had_state(&self) -> bool {
        self.had_state
    }

    /// Ends the processes in use, so that the next run gets new ones.
    pub fn restart(&mut self) {
        self.unaudited.clear();
        self.children.clear();
    }

    pub(crate) fn child(&mut self, python: &Python, identity: Identity, files: &Arc<Files>) -> Result<Shared, Fault> {
        // A process that has ended stays until its runs have all been told so.
        let is_fit = |child: &Shared| {
            let is_in_use = self.unaudited.iter().any(|(other, _)| Rc::ptr_eq(child, other));
            let mut child = child.borrow_mut();
            is_in_use || !(child.is_retired || child.has_ended())
        };
        self.children.retain(is_fit);
        let child = match self.children.iter().position(|child| child.borrow().identity == identity) {
            Some(place) => self.children.remove(place),
            None => {
                let spare =
                    python.spare.take(&identity).inspect(|child| *child.watchdog.cancel() = self.cancel.clone());
                Rc::new(RefCell::new(spare.map_or_else(|| Child::start(python, identity, self.cancel.clone()), Ok)?))
            }
        };
        self.children.push(child.clone());
        self.children.drain(..self.children.len().saturating_sub(MOST_CHILDREN));
        if !self.unaudited.iter().any(|(other, _)| Rc::ptr_eq(&child, other)) {
            self.was_used |= std::mem::replace(&mut child.borrow_mut().is_used, true);
            self.unaudited.push((child.clone(), files.clone()));
        }
        Ok(child)
    }

    /// The instance that has this role in the run with this seed. A run's first training instance comes first.
    pub fn make(&mut self, env: &Environment, seed: u64, role: Role) -> Result<Instance, EnvError> {
        let swaps_generators = *self.swaps_generators.get_or_insert(!env.shares_process.load(Relaxed));
        let making = Making { seed, role, swaps_generators };
        let learning_layer = env.learning_layer.as_ref().map(|(place, _)| *place);
        let remote =
            self.remote(&env.source, learning_layer, &env.files, &making).map_err(|fault| env.source.fault(fault))?;
        Ok(Instance::new(remote, env.spec.clone(), env.facts.observations.is_bytes, env.source.seed_every_reset))
    }

    pub(crate) fn remote(
        &mut self,
        source: &Source,
        learning_layer: Option<usize>,
        files: &Arc<Files>,
        &Making { seed, role, swaps_generators }: &Making,
    ) -> Result<Rc<Remote>, Fault> {
        let shared = self.child(&source.python, source.child_identity(), files)?;
        let mut child = shared.borrow_mut();
        let described = ("source", source.to_json(learning_layer));
        child.patience = source.timeout;
        if !child.loaded.contains(&source.id) {
            child.import::<()>("load", std::slice::from_ref(&described))?;
            child.loaded.insert(source.id.clone());
        }
        let starts = match role {
            Role::Training(0) => None,
            Role::Training(number) => Some(format!("training {number} {seed}")),
            Role::Evaluation => Some(format!("evaluation {seed}")),
        };
        let number = child.open_mailbox();
        let arguments = [
            described,
            ("number", json::of(&number)),
            ("seed", json::of(&source.trained.as_ref().map_or(seed, |trained| trained.seed))),
            ("starts", json::of(&starts)),
            ("learns", json::of(&(role != Role::Evaluation))),
            ("swaps", json::of(&swaps_generators)),
        ];
        if let Err(fault) = child.call::<()>("make", &arguments) {
            // What the constructor did before it failed is not known.
            child.is_retired = true;
            return Err(fault);
        }
        if self.runs_in_company > 1 {
            child.patience = source.timeout.min(PATIENCE_IN_COMPANY);
        }
        drop(child);
        Ok(Rc::new(Remote { child: shared, number, id: source.id.clone(), trace: RefCell::default() }))
    }

    /// Checks the runs since [`Self::begin`]. Their instances must not have been dropped yet.
    pub fn audit(&mut self) -> Audit {
        let mut audit = Audit::Clean;
        for (child, files) in std::mem::take(&mut self.unaudited) {
            let Ok(found) = child.borrow_mut().import::<Findings>("audit", &[("since", json::of(&files.since))]) else {
                audit = Audit::Ended;
                continue;
            };
            if let Some(path) = files.edited(&found.files) {
                return Audit::Edited(path);
            }
            self.had_state |= found.has_state;
            let have_touched = found.has_drawn || (found.has_state && self.runs_in_company > 1);
            if have_touched && audit == Audit::Clean {
                audit = Audit::Mingled;
            }
        }
        audit
    }

    /// The digest that the moves of `trace` give today, unless one of them fails.
    pub fn replay(&mut self, env: &Environment, trace: &Trace) -> Result<Option<u32>, EnvError> {
        self.begin(1);
        let mut instance = self.make(env, trace.seed, Role::Training(0))?;
        let moves_in_a_trip = (0.1 * env.source.timeout.as_secs_f64().min(1.0) / env.step_seconds) as usize;
        let replayed = instance.replay(&trace.moves, moves_in_a_trip);
        self.unaudited.clear();
        Ok(replayed.ok().map(|()| instance.handle().trace().unwrap_or_default().digest))
    }

    /// Leaves the last process to the next session that needs one like it, if it is idle and fit for more runs.
    pub fn hand_on(mut self) {
        self.unaudited.clear();
        let child = self.children.pop().and_then(Rc::into_inner).map(RefCell::into_inner);
        if let Some(child) = child.filter(|child| !child.is_retired) {
            Spare::offer(child);
        }
    }
}
