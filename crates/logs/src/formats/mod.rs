//! One small reader for each format.

mod columns;
mod evaluations;
mod events;
mod monitor;
pub mod results;
mod table;

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use qsweep_core::text::{distinct, grouped, list};
use rayon::prelude::*;

use crate::metric::Undecided;
use crate::naming::{Namer, UNMATCHED};
use crate::piece::{Format, Piece};
use crate::walk::File;
use crate::{Error, Host, Options, Remarks};

pub const MOST_POINTS: usize = 30_000_000;
/// Up to here, a step's number is exact as a float.
const LAST_POSITION: u64 = 1 << 53;

/// Why a file gives no pieces.
pub enum Unread {
    /// It is damaged or ambiguous.
    Fault(Error),
    /// It is sound, but it has no metric that can be chosen.
    Metric(Undecided),
    /// It is no log at all, which is a fault only if it was named by itself.
    Foreign(Error),
}

impl From<Error> for Unread {
    fn from(error: Error) -> Self {
        Self::Fault(error)
    }
}

impl From<Undecided> for Unread {
    fn from(undecided: Undecided) -> Self {
        Self::Metric(undecided)
    }
}

pub fn too_many_points() -> String {
    format!("there are more than {} episodes or points", grouped(MOST_POINTS as f64, 0))
}

pub fn read_all<'a>(
    files: &'a [File],
    namer: &Namer,
    options: &Options,
    host: &dyn Host,
    remarks: &mut Remarks,
) -> Result<Vec<Piece<'a>>, Error> {
    host.begin(files.len(), files.iter().filter_map(|file| file.path.metadata().ok()).map(|about| about.len()).sum());
    let files_read = AtomicUsize::new(0);
    let points = AtomicUsize::new(0);
    let read = |file: &'a File| {
        let pieces = match file.format {
            Format::Monitor => monitor::read(file, options),
            Format::Events => events::read(file, options),
            Format::Table => table::read(file, options),
            Format::Evaluations => evaluations::read(file, options),
        };
        let own: usize = pieces.iter().flatten().map(Piece::points).sum();
        if points.fetch_add(own, Relaxed) + own > MOST_POINTS {
            return Err(Error::in_file(&file.path, too_many_points()));
        }
        host.progress(files_read.fetch_add(1, Relaxed) + 1, files.len()).map(|()| pieces)
    };
    let results: Vec<_> = files.par_iter().map(read).collect::<Result<_, Error>>()?;

    let mut pieces = Vec::new();
    let mut lacking: Vec<(&File, Undecided)> = Vec::new();
    let mut foreign = Vec::new();
    for (file, result) in files.iter().zip(results) {
        match result {
            Ok(own) => pieces.extend(own),
            Err(_) if !namer.admits(file) => remarks.skipped.push((file.path.clone(), UNMATCHED.into())),
            Err(Unread::Fault(error)) => return Err(error),
            Err(Unread::Metric(undecided)) if undecided.is_ambiguous => return Err(refusal(file, &undecided, options)),
            Err(Unread::Metric(undecided)) => lacking.push((file, undecided)),
            Err(Unread::Foreign(error)) => foreign.push((file, error)),
        }
    }
    // A path that gives nothing at all must not just drop out of the comparison.
    let fruitful: HashSet<_> = pieces.iter().map(|piece| piece.file.source).collect();
    if let Some((file, _)) = lacking.iter().find(|(file, _)| !fruitful.contains(&file.source)) {
        let of_source = lacking.iter().filter(|(other, _)| other.source == file.source).take(100);
        let names = distinct(of_source.flat_map(|(_, undecided)| undecided.names.iter().cloned()));
        return Err(refusal(file, &Undecided { is_ambiguous: false, names }, options));
    }
    if let Some((_, error)) = foreign.iter().find(|(file, _)| !fruitful.contains(&file.source)) {
        return Err(error.clone());
    }
    let metric = options.wanted_metric().map_or("a return".into(), |name| format!("`{name}`"));
    let barren = barren_folders(lacking.iter().map(|(file, _)| *file), &pieces);
    if !barren.is_empty() {
        let folders = list(barren.iter().map(|folder| folder.display().to_string()), 8);
        remarks.notes.push(format!("Left out for want of {metric} in their logs, which may flatter: {folders}."));
    }
    let without = format!("a log without {metric}");
    remarks.skipped.extend(lacking.iter().map(|(file, _)| (file.path.clone(), without.clone())));
    remarks.skipped.extend(foreign.iter().map(|(file, _)| (file.path.clone(), "no table of scores or returns".into())));
    Ok(pieces)
}

/// The folders of `lacking` files that belong to no run which was read. They may be runs that failed.
fn barren_folders<'a>(lacking: impl Iterator<Item = &'a File>, pieces: &[Piece]) -> BTreeSet<&'a Path> {
    let homes: HashSet<_> = pieces.iter().filter_map(|piece| piece.file.path.parent()).collect();
    let around: HashSet<_> = homes.iter().flat_map(|home| home.ancestors()).collect();
    let is_barren = |folder: &&Path| !around.contains(folder) && !folder.ancestors().any(|above| homes.contains(above));
    let formats = distinct(pieces.iter().map(|piece| piece.format));
    lacking
        .filter(|file| formats.contains(&file.format))
        .filter_map(|file| file.path.parent())
        .filter(is_barren)
        .collect()
}

fn refusal(file: &File, undecided: &Undecided, options: &Options) -> Error {
    Error::in_file(&file.path, undecided.cause(options)).with_options(undecided.options())
}

fn torn_row_note(file: &File) -> String {
    let path = file.path.display();
    format!(
        "{path} seems cut off in mid-write, so its last row is left out. If that row is whole, end it with a new line."
    )
}
