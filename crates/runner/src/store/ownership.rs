//! Replaces the outputs of a results folder without ever losing a file of someone else's.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use qsweep_report::Report;

use super::Store;
use super::sealed::{self, Sealed};
use crate::Error;
use crate::console::remark;

pub(crate) const EXPERIMENT_FILE: &str = "experiment.toml";
pub(crate) const EPISODES_FILE: &str = "episodes.csv";

/// The record of the outputs that we wrote.
const WRITTEN: &str = "outputs";
/// Where a report is made whole, before any old output is touched.
const STAGING: &str = "staging";

/// Names with the CRC-32 of their contents.
type Written = BTreeSet<(String, u32)>;

/// Whether we could ever write a file of this name.
pub(crate) fn is_output(name: &str) -> bool {
    [EXPERIMENT_FILE, EPISODES_FILE].contains(&name) || qsweep_report::is_output(name)
}

/// The sorted names in a folder that need not exist.
pub(super) fn list(folder: &Path) -> Result<Vec<String>, Error> {
    let entries = match std::fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        result => result.map_err(|error| Error::bad(folder.display(), error))?,
    };
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    Ok(names.collect::<io::Result<BTreeSet<_>>>().map_err(Error::at(folder))?.into_iter().collect())
}

fn checksum(path: &Path) -> Result<u32, Error> {
    let (mut reader, mut hasher) =
        (BufReader::new(File::open(path).map_err(Error::at(path))?), crc32fast::Hasher::new());
    while let bytes @ [_, ..] = reader.fill_buf().map_err(Error::at(path))? {
        hasher.update(bytes);
        let length = bytes.len();
        reader.consume(length);
    }
    Ok(hasher.finalize())
}

impl Store {
    /// Refuses a folder in which an output would replace a file that someone else put there. Writes nothing.
    pub fn check(&self) -> Result<(), Error> {
        // Stops here at a store of a newer format.
        sealed::read::<serde::de::IgnoredAny>(&self.folder.join(super::MANIFEST))?;
        self.present_outputs().map(drop)
    }

    /// [`Self::check`], and then makes the folders.
    pub fn claim(&self) -> Result<(), Error> {
        self.check()?;
        std::fs::create_dir_all(&self.folder).map_err(Error::at(&self.folder))
    }

    /// The outputs that are there, and the record of what we wrote.
    fn present_outputs(&self) -> Result<(BTreeSet<String>, Written), Error> {
        // Where the file system ignores letter case, `Runs.csv` is there under our name too.
        let names = list(&self.results)?.into_iter().map(|name| name.to_lowercase());
        let present: BTreeSet<_> = names.filter(|name| is_output(name) && self.results.join(name).exists()).collect();
        let written: Written = match sealed::read(&self.folder.join(WRITTEN))? {
            Sealed::Whole(written) => written,
            Sealed::Missing => Written::new(),
            // Without the record, whatever differs from its replacement is kept as edited.
            Sealed::Damaged => present.iter().map(|name| (name.clone(), 0)).collect(),
        };
        match present.iter().find(|&name| written.iter().all(|(own, _)| own != name)) {
            None => Ok((present, written)),
            Some(name) => {
                let cause = "qsweep did not write this file, and would replace it; move it, or choose another --out";
                Err(Error::bad(self.results.join(name).display(), cause))
            }
        }
    }

    /// Has `write` fill an empty folder, and then moves its files over the old outputs, one by one. An old
    /// output that was edited is kept under another name. The caller holds the lock on the outputs.
    pub fn replace_outputs(&self, write: impl FnOnce(&Path) -> Result<Report, Error>) -> Result<Report, Error> {
        let (staging, record) = (self.folder.join(STAGING), self.folder.join(WRITTEN));
        if staging.exists() {
            std::fs::remove_dir_all(&staging).map_err(Error::at(&staging))?;
        }
        let Report { text, files } = write(&staging)?;
        let names: Vec<String> =
            files.iter().map(|path| path.file_name().unwrap_or_default().to_string_lossy().into()).collect();
        let new: Written = names
            .iter()
            .map(|name| Ok((name.clone(), checksum(&staging.join(name))?)))
            .collect::<Result<_, Error>>()?;

        let (present, mut known) = self.present_outputs()?;
        known.extend(new.clone());
        // Both generations are on record while the folder holds some of each.
        sealed::write(&record, &known)?;
        for name in present {
            let path = self.results.join(&name);
            if !known.contains(&(name.clone(), checksum(&path)?)) {
                self.set_aside(&name)?;
            } else if !names.contains(&name) {
                std::fs::remove_file(&path).map_err(Error::at(&path))?;
            }
        }
        let files: Vec<PathBuf> = names.iter().map(|name| self.results.join(name)).collect();
        for (name, path) in names.iter().zip(&files) {
            std::fs::rename(staging.join(name), path).map_err(Error::at(path))?;
        }
        sealed::write(&record, &new)?;
        std::fs::remove_dir(&staging).map_err(Error::at(&staging))?;
        Ok(Report { text, files })
    }

    fn set_aside(&self, name: &str) -> Result<(), Error> {
        let mut candidates = (1..).map(|number| self.results.join(format!("edited-{number}-{name}")));
        let (path, kept) =
            (self.results.join(name), candidates.find(|path| !path.exists()).expect("the numbers never end"));
        std::fs::rename(&path, &kept).map_err(Error::at(&path))?;
        remark(format!(
            "warning: {} was changed after qsweep wrote it, and is kept as {}",
            path.display(),
            kept.display()
        ));
        Ok(())
    }
}
