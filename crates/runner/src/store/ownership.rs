//! Replaces the outputs of a results folder without ever losing a file of someone else's.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use qsweep_report::PAPER_FOLDER;

use super::Store;
use super::sealed::{self, Sealed};
use crate::files::list;
use crate::{Error, Listener};

pub(crate) const EXPERIMENT_FILE: &str = "experiment.toml";
pub(crate) const TUNED_FILE: &str = "tuned.toml";
pub(crate) const EPISODES_FILE: &str = "episodes.csv";
pub(crate) const RUN_CURVES_FILE: &str = "run-curves.csv";
pub(crate) const READING_FILE: &str = "reading.txt";

/// The record of the outputs that we wrote.
const WRITTEN: &str = "outputs";
/// Where a report is made whole, before any old output is touched.
const STAGING: &str = "staging";

/// Names with the CRC-32 of their contents.
type Written = BTreeSet<(String, u32)>;

/// Whether we could ever write a file of this name.
pub(crate) fn is_output(name: &str) -> bool {
    [EXPERIMENT_FILE, TUNED_FILE, EPISODES_FILE, RUN_CURVES_FILE, READING_FILE].contains(&name)
        || qsweep_report::is_output(name)
}

fn checksum(path: &Path) -> Result<u32, Error> {
    let mut reader = BufReader::with_capacity(1 << 16, File::open(path).map_err(Error::at(path))?);
    let mut hasher = crc32fast::Hasher::new();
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
        self.check_format()?;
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
        let for_paper = list(&self.results.join(PAPER_FOLDER))
            .unwrap_or_default()
            .into_iter()
            .map(|name| format!("{PAPER_FOLDER}/{name}"));
        let names = list(&self.results)?.into_iter().chain(for_paper).map(|name| name.to_lowercase());
        let present: BTreeSet<_> = names.filter(|name| is_output(name) && self.results.join(name).exists()).collect();
        let written: Written = match sealed::read(&self.folder.join(WRITTEN))? {
            Sealed::Whole(written, _) => written,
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

    /// Whether an earlier report wrote the files for a paper.
    pub fn has_paper(&self) -> Result<bool, Error> {
        Ok(self.present_outputs()?.0.iter().any(|name| name.starts_with(PAPER_FOLDER)))
    }

    /// Has `write` fill an empty folder and name its files, and then moves those over the old outputs, one by one.
    /// An old output that was edited is kept under another name. The caller holds the lock on the outputs.
    pub fn replace_outputs(
        &self,
        write: impl FnOnce(&Path) -> io::Result<Vec<String>>,
        listener: &dyn Listener,
    ) -> Result<Vec<PathBuf>, Error> {
        let staging = self.folder.join(STAGING);
        let record = self.folder.join(WRITTEN);
        if staging.exists() {
            std::fs::remove_dir_all(&staging).map_err(Error::at(&staging))?;
        }
        let names = write(&staging).map_err(Error::at(&self.results))?;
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
                let kept = set_aside(&path)?;
                listener.remark(&format!(
                    "warning: {} was changed after qsweep wrote it, and is kept as {}",
                    path.display(),
                    kept.display()
                ));
            } else if !names.contains(&name) {
                std::fs::remove_file(&path).map_err(Error::at(&path))?;
            }
        }
        let files: Vec<PathBuf> = names.iter().map(|name| self.results.join(name)).collect();
        for (name, path) in names.iter().zip(&files) {
            std::fs::create_dir_all(path.parent().unwrap_or(path))
                .and_then(|()| std::fs::rename(staging.join(name), path))
                .map_err(Error::at(path))?;
        }
        sealed::write(&record, &new)?;
        std::fs::remove_dir_all(&staging).map_err(Error::at(&staging))?;
        Ok(files)
    }
}

fn set_aside(path: &Path) -> Result<PathBuf, Error> {
    let name = path.file_name().unwrap_or_default().display();
    let mut candidates = (1..).map(|number| path.with_file_name(format!("edited-{number}-{name}")));
    let kept = candidates.find(|path| !path.exists()).expect("the numbers never end");
    std::fs::rename(path, &kept).map(|()| kept).map_err(Error::at(path))
}
