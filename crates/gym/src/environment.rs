//! A Python environment once it has been inspected.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use qsweep_core::Spec;
use serde::Deserialize;

use crate::Source;
use crate::files::Files;
use crate::spaces::Space;

/// About what a round trip to Python costs, with the change of process.
pub const TRIP_SECONDS: f64 = 40e-6;
const LARGEST_GROUP: usize = 128;
const GROUP_BYTES: u64 = 256 << 20;

/// What the worker says of a new instance.
#[derive(Clone, Deserialize)]
pub(crate) struct Facts {
    pub observations: Space,
    pub actions: usize,
    pub layout: serde_json::Value,
    pub own_limit: Option<u32>,
    pub inner_limit: Option<u32>,
    pub threshold: Option<f64>,
    pub is_as_registered: bool,
    pub is_tapped: bool,
    pub has_normalisers: bool,
    pub normalises_last: bool,
}

/// What is known of an environment before any run. [`Source::inspect`] gives it.
pub struct Environment {
    /// Its settings, in which `action_mask` is true if it offers one and that was not turned off.
    pub source: Source,
    /// Its spaces, and the time limit and reward threshold that it is registered with.
    pub spec: Spec,
    /// A digest of Gymnasium's version, its code, the files that it reads and the first steps of random play.
    /// It covers none of the settings.
    pub identity: String,
    /// Whether a second play of those steps gave the same.
    pub is_reproducible: bool,
    /// Whether it was seen to offer a mask.
    pub offers_mask: bool,
    /// Roughly the memory of one instance, and of a process without any.
    pub bytes: [u64; 2],
    /// Roughly the time of one step.
    pub step_seconds: f64,
    pub(crate) facts: Facts,
    /// The place and the name of a wrapper whose observations depend on what it has learnt.
    pub(crate) learning_layer: Option<(usize, String)>,
    pub(crate) shares_process: AtomicBool,
    pub(crate) files: Arc<Files>,
}

impl Environment {
    /// Whether its keyword arguments and wrappers leave its returns as they were registered.
    pub fn is_as_registered(&self) -> bool {
        self.facts.is_as_registered
    }

    /// How its observations and actions map to a policy's numbers.
    pub fn layout(&self) -> &serde_json::Value {
        &self.facts.layout
    }

    /// Whether it has one `NormalizeObservation` wrapper, after which nothing changes an observation.
    pub fn normalises_last(&self) -> bool {
        self.facts.normalises_last
    }

    /// A wrapper whose learnt state a saved policy would lose.
    pub fn unsaved_wrapper(&self) -> Option<&str> {
        self.learning_layer.as_ref().map(|(_, name)| name.as_str())
    }

    /// The number of the user's files that are watched.
    pub fn watched_files(&self) -> usize {
        self.files.count()
    }

    /// Whether the first training instance of a run gives the same answers without the run's other instances.
    pub fn can_replay_alone(&self, training_instances: usize) -> bool {
        training_instances == 1 || !self.facts.has_normalisers
    }

    /// How many instances should share a trip, so that trips take about a thirtieth of the time.
    pub fn instances_per_trip(&self) -> usize {
        if !self.shares_process.load(Relaxed) {
            return 1;
        }
        let worth_while = (30.0 * TRIP_SECONDS / self.step_seconds).ceil() as usize;
        worth_while.min((GROUP_BYTES / self.bytes[0].max(1)) as usize).clamp(1, LARGEST_GROUP)
    }

    /// From now on each run has a process to itself.
    pub fn stop_sharing(&self) {
        self.shares_process.store(false, Relaxed);
    }
}
