//! An idle process that passes from the inspection to training, and on to the last check. That saves starting two.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::child::{Child, Identity};

#[derive(Default)]
pub(crate) struct Spare {
    child: Mutex<Option<Child>>,
    /// The number of processes that have been started.
    started: AtomicU64,
}

/// Where a process may be left, and its place in the order of starting.
pub(crate) struct Ticket {
    spare: Weak<Spare>,
    number: u64,
}

impl Spare {
    pub fn ticket(self: &Arc<Self>) -> Ticket {
        Ticket { spare: Arc::downgrade(self), number: self.started.fetch_add(1, Relaxed) + 1 }
    }

    /// Only the newest process is kept. An older one may have cached data that has changed since, and so would hide
    /// the change from a replay.
    pub fn offer(child: Child) {
        let spare = child.ticket.spare.upgrade();
        if let Some(spare) = spare.filter(|spare| spare.started.load(Relaxed) == child.ticket.number) {
            *spare.lock() = Some(child);
        }
    }

    pub fn take(&self, identity: &Identity) -> Option<Child> {
        self.lock().take_if(|child| child.identity == *identity && !child.has_ended())
    }

    pub fn clear(&self) {
        *self.lock() = None;
    }

    fn lock(&self) -> MutexGuard<'_, Option<Child>> {
        self.child.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
