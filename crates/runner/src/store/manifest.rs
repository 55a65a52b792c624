//! What a results folder is about: the last sweep, or the last comparison of other tools' results.

use qsweep_analysis::{CellDesign, Design, Question};
use qsweep_core::RunRecord;
use serde::{Deserialize, Serialize};

use super::sealed::{self, Sealed};
use super::{Index, Store, format_1};
use crate::Error;
use crate::plan::Fingerprint;

const SWEEP: &str = "sweep";
const COMPARISON: &str = "comparison";

/// The last sweep asked for: all that a report needs besides the runs.
#[derive(Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub design: Design,
    /// Under what each cell's runs are stored. A tuned arm without a winner has zeros.
    pub fingerprints: Vec<Fingerprint>,
    pub experiment: String,
    /// The experiment with each tuned arm at its winner.
    #[serde(default)]
    pub tuned: Option<String>,
    #[serde(flatten)]
    pub exports: Exports,
    /// For each cell of format 1 whose timeouts were counted as successes, the rules that put that right.
    #[serde(skip)]
    pub(super) recounts: Vec<Option<format_1::Recount>>,
}

/// The large files that are written only on request.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Exports {
    pub episodes_csv: bool,
    pub run_curves: bool,
}

/// What `runs.csv` does not say about a comparison.
#[derive(Serialize, Deserialize)]
pub(crate) struct Comparison {
    pub question: Question,
    pub cells: Vec<CellDesign>,
    pub reading: String,
}

impl Manifest {
    pub fn new(
        design: Design,
        fingerprints: Vec<Fingerprint>,
        experiment: String,
        tuned: Option<String>,
        exports: Exports,
    ) -> Self {
        Self { design, fingerprints, experiment, tuned, exports, recounts: Vec::new() }
    }

    /// The stored run of one cell and seed.
    pub fn record(&self, index: &Index, cell: usize, seed: u64) -> std::io::Result<Option<RunRecord>> {
        let mut record = index.run(self.fingerprints[cell], seed)?;
        if let Some((record, recount)) = record.as_mut().zip(self.recounts.get(cell).and_then(Option::as_ref)) {
            recount.apply(record);
        }
        Ok(record)
    }
}

impl Store {
    pub fn holds_a_sweep(&self) -> bool {
        self.folder.join(SWEEP).exists()
    }

    /// Refuses a store of a later format.
    pub(super) fn check_format(&self) -> Result<(), Error> {
        sealed::read::<serde::de::IgnoredAny>(&self.folder.join(SWEEP)).map(drop)
    }

    pub fn manifest(&self) -> Result<Manifest, Error> {
        let path = self.folder.join(SWEEP);
        match sealed::read::<Manifest>(&path)? {
            Sealed::Whole(manifest, _) if manifest.fingerprints.len() != manifest.design.cells.len() => {
                Err(Error::bad(path.display(), "damaged"))
            }
            Sealed::Whole(manifest, 1) => Ok(format_1::corrected(manifest)),
            Sealed::Whole(manifest, _) => Ok(manifest),
            Sealed::Missing => Err(Error::bad(self.results.display(), "not a folder that `qsweep sweep` wrote")),
            Sealed::Damaged => {
                Err(Error::bad(path.display(), "damaged; repeat the sweep, which keeps every stored run"))
            }
        }
    }

    pub fn set_manifest(&self, manifest: &Manifest) -> Result<(), Error> {
        sealed::write(&self.folder.join(SWEEP), manifest)
    }

    pub fn comparison(&self) -> Result<Option<Comparison>, Error> {
        Ok(match sealed::read(&self.folder.join(COMPARISON))? {
            Sealed::Whole(comparison, _) if !self.holds_a_sweep() => Some(comparison),
            _ => None,
        })
    }

    pub fn set_comparison(&self, comparison: &Comparison) -> Result<(), Error> {
        sealed::write(&self.folder.join(COMPARISON), comparison)
    }
}
