//! The stored runs of a results folder, in its `qsweep-store` subfolder.
//!
//! Each process appends to a file of its own and never changes another's, so a shared network folder is
//! safe, and stores are merged by copying their files together. Every record has a checksum; a damaged
//! one counts as missing, and is simply trained again.

mod lock;
mod ownership;
mod records;
mod sealed;

use std::collections::HashMap;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

pub(crate) use ownership::{EPISODES_FILE, EXPERIMENT_FILE, is_output};
use qsweep_core::RunRecord;
use qsweep_report::Design;
pub(crate) use records::Appender;
use sealed::Sealed;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::plan::Fingerprint;

/// The version of everything in the store.
const FORMAT: u8 = 1;
const SUBFOLDER: &str = "qsweep-store";
const MANIFEST: &str = "sweep";

/// The last sweep asked for: all that a report needs besides the runs.
#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub design: Design,
    /// Under what each cell's runs are stored.
    pub fingerprints: Vec<Fingerprint>,
    pub experiment: String,
    pub episodes_csv: bool,
}

pub(crate) struct Store {
    pub results: PathBuf,
    folder: PathBuf,
}

/// Where a stored run's bytes are.
#[derive(Clone, Copy)]
pub(crate) struct Location {
    file: usize,
    offset: u64,
    length: u32,
}

/// The whole runs that a store holds of one sweep.
pub(crate) struct Index {
    files: Vec<PathBuf>,
    locations: HashMap<(Fingerprint, u64), Location>,
    /// The seeds that span every stored run of these settings, wanted or not.
    pub all_seeds: Range<u64>,
}

impl Store {
    /// The store of a results folder, which need not exist.
    pub fn of(results: &Path) -> Self {
        Self { results: results.into(), folder: results.join(SUBFOLDER) }
    }

    pub fn holds_a_sweep(&self) -> bool {
        self.folder.join(MANIFEST).exists()
    }

    pub fn manifest(&self) -> Result<Manifest, Error> {
        let path = self.folder.join(MANIFEST);
        match sealed::read(&path)? {
            Sealed::Whole(manifest) => Ok(manifest),
            Sealed::Missing => Err(Error::bad(self.results.display(), "not a folder that `qsweep sweep` wrote")),
            Sealed::Damaged => {
                Err(Error::bad(path.display(), "damaged; repeat the sweep, which keeps every stored run"))
            }
        }
    }

    pub fn set_manifest(&self, manifest: &Manifest) -> Result<(), Error> {
        sealed::write(&self.folder.join(MANIFEST), manifest)
    }

    pub fn appender(&self) -> Appender {
        Appender::new(&self.folder)
    }

    /// Finds the whole runs of these fingerprints and seeds.
    pub fn index(&self, fingerprints: &[Fingerprint], seeds: &Range<u64>) -> Result<Index, Error> {
        let wanted: std::collections::HashSet<_> = fingerprints.iter().collect();
        let mut index =
            Index { files: records::files(&self.folder)?, locations: HashMap::new(), all_seeds: seeds.clone() };
        for (file, path) in index.files.iter().enumerate() {
            let is_wanted = |fingerprint: &Fingerprint, seed: u64| {
                if wanted.contains(fingerprint) {
                    index.all_seeds = index.all_seeds.start.min(seed)..index.all_seeds.end.max(seed.saturating_add(1));
                }
                wanted.contains(fingerprint) && seeds.contains(&seed)
            };
            records::scan(path, is_wanted, |fingerprint, seed, offset, length| {
                index.locations.entry((fingerprint, seed)).or_insert(Location { file, offset, length });
            })
            .map_err(Error::at(path))?;
        }
        Ok(index)
    }
}

impl Index {
    pub fn has(&self, fingerprint: Fingerprint, seed: u64) -> bool {
        self.locations.contains_key(&(fingerprint, seed))
    }

    /// Reads the runs that are there, in the order of `seeds`.
    pub fn read(
        &self,
        fingerprint: Fingerprint,
        seeds: Range<u64>,
    ) -> impl Iterator<Item = std::io::Result<(u64, RunRecord)>> {
        let mut open: Option<(usize, File)> = None;
        let found = seeds.filter_map(move |seed| Some((seed, *self.locations.get(&(fingerprint, seed))?)));
        found.map(move |(seed, Location { file, offset, length })| {
            let (_, handle) = match open.take() {
                Some(same) if same.0 == file => open.insert(same),
                _ => open.insert((file, File::open(&self.files[file])?)),
            };
            Ok((seed, records::read(handle, offset, length)?))
        })
    }
}
