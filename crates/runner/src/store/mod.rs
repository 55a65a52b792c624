//! The stored runs of a results folder, in its `qsweep-store` subfolder.
//!
//! Each process appends to a file of its own and never changes another's, so a shared network folder is
//! safe, and stores are merged by copying their files together. Every record has a checksum; a damaged
//! one counts as missing, and is simply trained again.

mod checkpoints;
mod format_1;
mod index;
mod lock;
mod manifest;
mod ownership;
mod records;
mod sealed;

use std::path::{Path, PathBuf};

pub(crate) use checkpoints::Checkpoint;
pub(crate) use index::Index;
pub(crate) use lock::Guard;
pub(crate) use manifest::{Comparison, Exports, Manifest};
pub(crate) use ownership::{EPISODES_FILE, EXPERIMENT_FILE, READING_FILE, RUN_CURVES_FILE, TUNED_FILE, is_output};
pub(crate) use records::{Appender, Kind};

/// The version of everything in the store. Earlier versions are read as they are, and corrected in memory.
const FORMAT: u8 = 2;
const SUBFOLDER: &str = "qsweep-store";

pub(crate) struct Store {
    pub results: PathBuf,
    folder: PathBuf,
}

impl Store {
    /// The store of a results folder, which need not exist.
    pub fn of(results: &Path) -> Self {
        Self { results: results.into(), folder: results.join(SUBFOLDER) }
    }

    pub fn appender(&self) -> Appender {
        Appender::new(&self.folder)
    }
}
