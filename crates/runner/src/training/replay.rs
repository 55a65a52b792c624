//! Checks that a Python environment still answers as it did, whatever it may depend on.
//!
//! Its code and its files are part of a run's fingerprint, but a database, a variable or a library is not. A run is a
//! pure function, so the moves of a stored one must give the same answers again. That needs no agent, and is cheap.

use std::sync::Arc;

use qsweep_core::Cancel;
use qsweep_core::text::{count, grouped};
use qsweep_gym::{Environment, Session, Trace};

use super::keys::{Keys, Scope};
use crate::plan::IRREPRODUCIBLE;
use crate::store::{Appender, Index};
use crate::{Error, Listener, Plan};

/// One trace is replayed for this many stored runs.
const RUNS_PER_REPLAY: usize = 60;

#[derive(PartialEq)]
enum Finding {
    Same,
    Changed,
    /// Two replays differ from each other too.
    Irreproducible,
}

/// One of a plan's Python environments.
pub(super) struct Watched<'a> {
    name: &'a str,
    python: &'a Environment,
    /// The cells that play it.
    pub slots: Vec<usize>,
    /// The earliest trace that this sweep knows to be good.
    pub witness: Option<Trace>,
    pub is_irreproducible: bool,
}

pub(super) fn watched(plan: &Plan) -> Vec<Watched<'_>> {
    let mut all: Vec<Watched> = Vec::new();
    for (slot, cell) in plan.cells.iter().enumerate() {
        let Some(python) = cell.env.python() else { continue };
        match all.iter_mut().find(|other| Arc::ptr_eq(&plan.cells[other.slots[0]].env, &cell.env)) {
            Some(same) => same.slots.push(slot),
            None => all.push(Watched {
                name: &cell.design.env,
                python,
                slots: vec![slot],
                witness: None,
                is_irreproducible: !python.is_reproducible,
            }),
        }
    }
    all
}

impl Watched<'_> {
    fn replay(&mut self, traces: &[Trace], cancel: &Cancel) -> Result<Finding, Error> {
        let mut session = Session::new(cancel.clone());
        let mut replay = |trace| match session.replay(self.python, trace) {
            _ if cancel.is_cancelled() => Err(Error::Interrupted),
            result => Ok(result?),
        };
        for trace in traces {
            let digest = replay(trace)?;
            if digest != Some(trace.digest) {
                self.is_irreproducible = replay(trace)? != digest;
                return Ok(if self.is_irreproducible { Finding::Irreproducible } else { Finding::Changed });
            }
        }
        session.hand_on();
        Ok(Finding::Same)
    }

    /// Before a sweep: says what was checked, and sets the stored runs aside if the environment has changed.
    pub fn check_stored(
        &mut self,
        plan: &Plan,
        index: &Index,
        keys: &mut Keys,
        with: (&Appender, &Cancel, &dyn Listener),
    ) -> Result<(), Error> {
        let (appender, cancel, listener) = with;
        let name = self.name;
        let stored: usize =
            self.slots.iter().map(|&slot| index.seeds(keys.of_runs(slot, &plan.cells[slot])).len()).sum();
        let most = if self.is_irreproducible { 0 } else { (stored / RUNS_PER_REPLAY).max(1) };
        let traces =
            index.best_traces(keys.of_traces(self.slots[0]), most).map_err(|error| Error::Failed(error.to_string()))?;
        if stored == 0 && traces.is_empty() {
            return Ok(());
        }
        let files = match self.python.watched_files() {
            0 => "its code".into(),
            files => format!("its code and data ({})", count(files, "file")),
        };
        let moves = grouped(traces.iter().map(|trace| trace.moves.len()).sum::<usize>() as f64, 0);
        let finding = self.replay(&traces, cancel)?;
        listener.remark(&match finding {
            _ if self.is_irreproducible => format!("Checked {name}: {files} unchanged. Its {IRREPRODUCIBLE}."),
            Finding::Same if traces.is_empty() => format!("Checked {name}: {files} and a short random play are unchanged."),
            Finding::Same => format!(
                "Checked {name}: {files} and a short random play are unchanged, and so is a replay of {} ({moves} steps and resets).",
                count(traces.len(), "stored run")
            ),
            _ => format!("{name} has changed: a replay of a stored run gave other episodes, so its runs are trained again."),
        });
        match finding {
            Finding::Same => self.witness = traces.into_iter().next(),
            Finding::Changed => keys.set_aside([self.slots[0]], Scope::Environment, appender)?,
            Finding::Irreproducible => {}
        }
        Ok(())
    }

    /// After a sweep: if the environment has changed since its first run, sets all its runs aside, and says so.
    pub fn check_unchanged(&mut self, keys: &mut Keys, appender: &Appender, cancel: &Cancel) -> Result<(), Error> {
        let witness = Vec::from_iter(self.witness.take().filter(|_| !self.is_irreproducible));
        if self.replay(&witness, cancel)? != Finding::Changed {
            return Ok(());
        }
        keys.set_aside([self.slots[0]], Scope::Environment, appender)?;
        Err(Error::Failed(format!(
            "{} changed during the sweep: a replay of its first run now gives other episodes. Its runs may be of two \
             versions, and are set aside.",
            self.name
        )))
    }
}
