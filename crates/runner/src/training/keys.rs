//! Under what runs are stored. Records are never deleted, so runs are set aside by moving on to another key.

use crate::plan::{Cell, Fingerprint, digest, of_environment};
use crate::store::{Appender, Index, Kind};
use crate::{Error, Plan};

/// A fingerprint, and how often its runs have been set aside.
type Counted = (Fingerprint, u64);

/// For each of a plan's cells, its own count and that of its environment.
pub(crate) struct Keys(Vec<[Counted; 2]>);

/// Whose runs to set aside.
#[derive(Clone, Copy)]
pub(super) enum Scope {
    Cell,
    Environment,
}

impl Keys {
    pub fn new(plan: &Plan, index: &Index) -> Self {
        let counted = |cell: &std::sync::Arc<Cell>| {
            [cell.fingerprint, of_environment(&cell.design.env, &cell.env)]
                .map(|fingerprint| (fingerprint, index.generation(fingerprint)))
        };
        Self(plan.cells.iter().map(counted).collect())
    }

    /// The key of `cell`, which is the plan's cell at `slot` or a candidate for its place.
    pub fn of_runs(&self, slot: usize, cell: &Cell) -> Fingerprint {
        match self.0[slot].map(|(_, count)| count) {
            [0, 0] => cell.fingerprint,
            counts => digest(format!("{:?} {counts:?}", cell.fingerprint)),
        }
    }

    /// The key of the traces of that cell's environment.
    pub(super) fn of_traces(&self, slot: usize) -> Fingerprint {
        digest(format!("{:?}", self.0[slot][Scope::Environment as usize]))
    }

    /// Sets aside the stored runs of the cells at these slots, or of their environments, for this and all later sweeps.
    pub(super) fn set_aside(
        &mut self,
        slots: impl IntoIterator<Item = usize>,
        scope: Scope,
        appender: &Appender,
    ) -> Result<(), Error> {
        for (fingerprint, count) in Vec::from_iter(slots.into_iter().map(|slot| self.0[slot][scope as usize])) {
            appender.append(Kind::Generation, fingerprint, count + 1, &())?;
            self.0.iter_mut().flatten().filter(|own| own.0 == fingerprint).for_each(|own| own.1 = count + 1);
        }
        Ok(())
    }
}
