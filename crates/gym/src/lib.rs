//! Gymnasium environments and agents written in Python, each run in a child process.
//!
//! The rule is that the same actions give the same episodes as in a plain `gymnasium.make` loop that is seeded once.
//!
//! A [`Source`] is inspected once, which gives an [`Environment`]. A thread then makes instances of it in its
//! [`Session`]. A round trip to Python costs more than a simple step, so instances announce their moves, and one
//! trip carries the moves of several runs. Afterwards [`Session::audit`] says whether those runs could have touched
//! each other. `python/qsweep_worker.py` is the other end.

mod agent;
mod child;
mod environment;
mod files;
mod instance;
mod json;
mod probe;
mod process;
mod python;
mod session;
mod source;
mod spaces;
mod spare;
mod watchdog;

pub use agent::{AgentClass, AgentHandle};
pub use environment::{Environment, TRIP_SECONDS};
pub use instance::{Handle, Instance, Trace};
pub use python::{Pickled, Python};
pub use session::{Audit, Session};
pub use source::{Source, Trained, Wrapper};
