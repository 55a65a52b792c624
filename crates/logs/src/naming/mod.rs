//! Gives each piece its environment, arm and run.

mod doubts;
mod habits;
mod pattern;
mod words;

use std::path::{Path, PathBuf};

pub use pattern::Pattern;
pub use words::is_run_name;

use crate::piece::Piece;
use crate::walk::File;
use crate::{Error, Remarks};

/// Starts the name of a piece that is one of several runs within its file.
pub const WITHIN_FILE: char = '/';
pub const UNMATCHED: &str = "not matched by the pattern";

/// What a piece is part of. Pieces with equal names are one run, unless they have seeds of their own.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name {
    pub env: String,
    pub arm: String,
    /// A seed, or any other text that tells the arm's runs apart.
    pub run: String,
}

pub struct Named<'a> {
    pub name: Name,
    pub piece: Piece<'a>,
}

/// The given paths, as naming sees them.
struct Roots<'a> {
    given: &'a [PathBuf],
    /// Each of them as a folder, by its names from the top of the file system.
    folders: Vec<Vec<String>>,
    /// How many of those names they all share.
    shared: usize,
}

fn names_in(path: &Path) -> Vec<String> {
    path.iter().map(|name| name.to_string_lossy().into()).collect()
}

/// The path from the top of the file system. Links keep their names, since those are what the user knows.
pub fn whole(path: &Path) -> PathBuf {
    let has_own_name =
        path.file_name().is_some() && !path.components().any(|part| part == std::path::Component::ParentDir);
    let whole = if has_own_name { std::path::absolute(path) } else { path.canonicalize() };
    whole.unwrap_or_else(|_| path.into())
}

impl<'a> Roots<'a> {
    fn new(given: &'a [PathBuf], files: &[File]) -> Self {
        let folder = |path: &PathBuf| {
            let mut names = names_in(&whole(path));
            names.truncate(names.len() - usize::from(!path.is_dir()));
            names
        };
        let folders: Vec<_> = given.iter().map(folder).collect();
        let mut used: Vec<_> = files.iter().map(|file| file.source).collect();
        used.dedup();
        let first = used.first().map_or(&[][..], |&source| &folders[source]);
        let in_common = |&source: &usize| folders[source].iter().zip(first).take_while(|(a, b)| a == b).count();
        let shared = used.iter().map(in_common).min().unwrap_or(0);
        Self { given, folders, shared }
    }

    /// The names that lead to a file from the given path, the file's own included.
    fn inside_to(&self, file: &File) -> Vec<String> {
        let inner = file.path.strip_prefix(&self.given[file.source]).ok().filter(|_| !file.is_given);
        names_in(inner.or(file.path.file_name().map(Path::new)).unwrap_or(&file.path))
    }

    /// The same for a piece. A run's name within a file takes the place of the file's.
    fn inside(&self, piece: &Piece) -> Vec<String> {
        let mut names = self.inside_to(piece.file);
        if let Some((last, run)) = names.last_mut().zip(piece.name.strip_prefix(WITHIN_FILE)) {
            *last = run.into();
        }
        names
    }

    /// The same from the folder that holds all the given paths.
    fn below_shared(&self, piece: &Piece) -> Vec<String> {
        [&self.folders[piece.file.source][self.shared..], &self.inside(piece)].concat()
    }

    /// A path from within the given one, from that one's own name, from the folder that holds them all, and as typed.
    fn ways_to(&self, file: &File, inside: &[String]) -> [String; 4] {
        let folder = &self.folders[file.source];
        let from = |start: usize| [&folder[start..], inside].concat().join("/");
        let typed = file.path.to_string_lossy().replace('\\', "/").trim_start_matches("./").into();
        [from(folder.len()), from(folder.len().saturating_sub(1)), from(self.shared), typed]
    }
}

/// Names pieces by the pattern, or else by habit.
pub struct Namer<'a> {
    roots: Roots<'a>,
    pattern: Option<Pattern>,
}

impl<'a> Namer<'a> {
    pub fn new(paths: &'a [PathBuf], files: &[File], pattern: Option<Pattern>) -> Self {
        Self { roots: Roots::new(paths, files), pattern }
    }

    /// Whether a file could get a name at all.
    pub fn admits(&self, file: &File) -> bool {
        self.pattern.as_ref().is_none_or(|pattern| pattern.admits(file, &self.roots))
    }

    pub fn name<'p>(&self, mut pieces: Vec<Piece<'p>>, remarks: &mut Remarks) -> Result<Vec<Named<'p>>, Error> {
        for piece in &mut pieces {
            piece.metric.is_evaluation |= habits::is_evaluation(&self.roots.inside(piece), piece);
        }
        let names = match &self.pattern {
            Some(pattern) => pattern.names(&pieces, &self.roots)?,
            None => habits::names(&pieces, &self.roots)?,
        };
        let mut named = Vec::new();
        for (piece, name) in pieces.into_iter().zip(names) {
            match name {
                Ok(name) => named.push(Named { name, piece }),
                Err(reason) => remarks.skipped.push((piece.file.path.clone(), reason.into())),
            }
        }
        Ok(named)
    }
}
