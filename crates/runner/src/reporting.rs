//! From a store to the files of its results folder, and from outside results to the same files.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use qsweep_report::{Report, Run, Study};
use rayon::prelude::*;

use crate::store::{EPISODES_FILE, EXPERIMENT_FILE, Index, Manifest, Store, is_output};
use crate::sweep::thread_pool;
use crate::{Error, Outcome, Registry};

/// The runs of one cell, by seed.
pub(crate) type Runs = BTreeMap<u64, Run>;

/// Rebuilds the tables and figures of a results folder from its stored runs. It trains nothing, and needs
/// neither Python nor any registered type. `threads` is by default one per core.
pub fn report(folder: &Path, threads: Option<NonZeroUsize>) -> Result<Outcome, Error> {
    let store = Store::of(folder);
    store.manifest()?;
    store.check()?;
    let _turn = store.lock_outputs()?;
    // Read again: a sweep may have changed it during the wait.
    let manifest = store.manifest()?;
    let index = store.index(&manifest.fingerprints, &manifest.design.seeds)?;
    thread_pool(threads)?.install(|| {
        let runs = digest(&store, &manifest, &index)?;
        let reused = runs.iter().map(Runs::len).sum();
        let Report { text, files } = write(&store, &manifest, runs)?;
        Ok(Outcome { text, files, reused, ..Outcome::default() })
    })
}

/// Reports on results that other tools made.
pub(crate) fn compare(
    paths: &[PathBuf],
    out: &Path,
    lower_is_better: bool,
    registry: &Registry,
) -> Result<Outcome, Error> {
    let store = Store::of(out);
    if store.holds_a_sweep() {
        return Err(Error::bad(out.display(), "holds a sweep's results; choose another --out"));
    }
    let folder_of = |path: &PathBuf| {
        let path = path.canonicalize().ok()?;
        if is_output(path.file_name()?.to_str()?) { path.parent().map(Path::to_owned) } else { Some(path) }
    };
    if let Some(path) = paths.iter().find(|&path| out.canonicalize().is_ok_and(|out| Some(out) == folder_of(path))) {
        return Err(Error::bad(path.display(), "the report would be written over this input; choose another --out"));
    }
    thread_pool(None)?.install(|| {
        let study = Study::import(paths, lower_is_better)?;
        let study = study
            .with_score_bounds(|env| registry.env(env).ok()?.kind.make(&Default::default()).ok()?.spec().score_bounds);
        store.claim()?;
        let _turn = store.lock_outputs()?;
        let Report { text, files } = store.replace_outputs(|folder| Ok(qsweep_report::write(&study, folder)?))?;
        Ok(Outcome { text, files, ..Outcome::default() })
    })
}

/// The stored runs of each cell.
pub(crate) fn digest(store: &Store, manifest: &Manifest, index: &Index) -> Result<Vec<Runs>, Error> {
    let cells = manifest.design.cells.par_iter().zip(&manifest.fingerprints);
    let runs = cells.map(|(cell, &fingerprint)| {
        let records = index.read(fingerprint, manifest.design.seeds.clone());
        records.map(|read| read.map(|(seed, record)| (seed, Run::new(seed, &record, cell)))).collect()
    });
    runs.collect::<std::io::Result<_>>().map_err(Error::at(&store.results))
}

/// Replaces the outputs. The caller holds the lock on them.
pub(crate) fn write(store: &Store, manifest: &Manifest, runs: Vec<Runs>) -> Result<Report, Error> {
    let Manifest { design, fingerprints, .. } = manifest;
    let study = Study::new(design.clone(), runs.into_iter().map(|runs| runs.into_values().collect()).collect());
    store.replace_outputs(|folder| {
        let (experiment, episodes) = (folder.join(EXPERIMENT_FILE), folder.join(EPISODES_FILE));
        let mut report = qsweep_report::write(&study, folder)?;
        if manifest.episodes_csv {
            // A fresh index, which also has the runs that a sweep has just added.
            let index = store.index(fingerprints, &design.seeds)?;
            let records = design.cells.iter().zip(fingerprints).flat_map(|(cell, &fingerprint)| {
                index
                    .read(fingerprint, design.seeds.clone())
                    .map(move |read| read.map(|(seed, record)| (cell, seed, record)))
            });
            qsweep_report::write_episodes(&episodes, records)?;
            report.files.push(episodes);
        }
        qsweep_report::write_atomically(&experiment, |file| file.write_all(manifest.experiment.as_bytes()))?;
        report.files.push(experiment);
        Ok(report)
    })
}
