//! What can go wrong.

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

/// Why results could not be read or written. The message names the file, and the line if there is one.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(Cause);

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("{0}")]
    BadInput(String),
    #[error("cannot write {}: {reason}", path.display())]
    Output { path: PathBuf, reason: io::Error },
}

impl Error {
    /// Whether the fault lies in what the user gave, rather than in the machine.
    pub fn is_bad_input(&self) -> bool {
        matches!(self.0, Cause::BadInput(_))
    }

    pub(crate) fn input(message: impl Display) -> Self {
        Self(Cause::BadInput(crate::text::printable(&message.to_string())))
    }

    pub(crate) fn in_file(path: &Path, message: impl Display) -> Self {
        Self::input(format_args!("{}: {message}", path.display()))
    }

    pub(crate) fn on_line(path: &Path, line: u64, message: impl Display) -> Self {
        Self::input(format_args!("{}, line {line}: {message}", path.display()))
    }

    pub(crate) fn output(path: &Path, reason: io::Error) -> Self {
        Self(Cause::Output { path: path.into(), reason })
    }
}
