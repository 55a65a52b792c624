//! Which files in a results folder are ours to replace.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::Store;
use super::sealed::{self, Sealed};
use crate::Error;

pub(crate) const EXPERIMENT_FILE: &str = "experiment.toml";
pub(crate) const EPISODES_FILE: &str = "episodes.csv";

/// Lists the outputs that we last wrote. While a report is being written it holds `None`, which claims all.
const OWNED: &str = "outputs";

/// Whether we could ever write a file of this name. Some file systems ignore letter case.
pub(crate) fn is_output(path: &Path) -> bool {
    let name = name_of(path);
    [EXPERIMENT_FILE, EPISODES_FILE].contains(&name.as_str()) || qsweep_report::is_output(&name)
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// The sorted entries of a folder that need not exist.
pub(super) fn list(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries = match std::fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        result => result.map_err(|error| Error::bad(folder.display(), error))?,
    };
    let mut paths =
        entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>().map_err(Error::at(folder))?;
    paths.sort();
    Ok(paths)
}

impl Store {
    /// Makes the folders, unless an output would overwrite a file that someone else put there.
    pub fn claim(&self) -> Result<(), Error> {
        let (record, outputs) = (self.folder.join(OWNED), list(&self.results)?);
        let owned: Option<Vec<String>> = match sealed::read(&record)? {
            Sealed::Whole(owned) => owned,
            Sealed::Missing => Some(Vec::new()),
            Sealed::Damaged => None,
        };
        let is_foreign =
            |path: &&PathBuf| is_output(path) && owned.as_ref().is_some_and(|owned| !owned.contains(&name_of(path)));
        if let Some(path) = outputs.iter().find(is_foreign) {
            return Err(Error::bad(
                path.display(),
                "qsweep did not write this file, and would replace it; move it, or choose another --out",
            ));
        }
        // Stops here at a store of a newer format.
        sealed::read::<serde::de::IgnoredAny>(&self.folder.join(super::MANIFEST))?;
        std::fs::create_dir_all(&self.folder).map_err(Error::at(&self.folder))
    }

    /// Runs `write`, which replaces the outputs, and takes note of the files that result.
    pub fn replace_outputs<T>(&self, write: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        let record = self.folder.join(OWNED);
        self.claim()?;
        sealed::write(&record, &None::<Vec<String>>)?;
        let written = write()?;
        let owned: Vec<_> =
            list(&self.results)?.iter().filter(|path| is_output(path)).map(|path| name_of(path)).collect();
        sealed::write(&record, &Some(owned))?;
        Ok(written)
    }
}
