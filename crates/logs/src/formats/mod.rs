//! One small reader for each format.

mod columns;
mod evaluations;
mod events;
mod monitor;
pub mod results;
mod table;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use qsweep_core::text::{distinct, grouped};
use rayon::prelude::*;

use crate::metric::Undecided;
use crate::piece::{Format, Piece};
use crate::walk::File;
use crate::{Error, Host, Options, Remarks};

pub const MOST_POINTS: usize = 30_000_000;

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
    options: &Options,
    host: &dyn Host,
    remarks: &mut Remarks,
) -> Result<Vec<Piece<'a>>, Error> {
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
            Err(Unread::Fault(error)) => return Err(error),
            Err(Unread::Metric(undecided)) if undecided.is_ambiguous => return Err(refusal(file, &undecided, options)),
            Err(Unread::Metric(undecided)) => lacking.push((file, undecided)),
            Err(Unread::Foreign(error)) => foreign.push((file, error)),
        }
    }
    // A path that gives nothing at all must not just drop out of the comparison.
    let fruitful = distinct(pieces.iter().map(|piece| piece.file.source));
    if let Some((file, _)) = lacking.iter().find(|(file, _)| !fruitful.contains(&file.source)) {
        let of_source = lacking.iter().filter(|(other, _)| other.source == file.source).take(100);
        let names = distinct(of_source.flat_map(|(_, undecided)| undecided.names.iter().cloned()));
        return Err(refusal(file, &Undecided { is_ambiguous: false, names }, options));
    }
    if let Some((_, error)) = foreign.iter().find(|(file, _)| !fruitful.contains(&file.source)) {
        return Err(error.clone());
    }
    let without =
        format!("a log without {}", options.wanted_metric().map_or("a return".into(), |name| format!("`{name}`")));
    remarks.skipped.extend(lacking.iter().map(|(file, _)| (file.path.clone(), without.clone())));
    remarks.skipped.extend(foreign.iter().map(|(file, _)| (file.path.clone(), "no table of scores or returns".into())));
    Ok(pieces)
}

fn refusal(file: &File, undecided: &Undecided, options: &Options) -> Error {
    Error::in_file(&file.path, undecided.cause(options)).with_options(undecided.options())
}

fn cut_off_note(file: &File) -> String {
    format!("{} was cut off in mid-write, and is read up to there.", file.path.display())
}
