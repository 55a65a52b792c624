//! The two ways in which a command fails.

use std::fmt::Display;
use std::path::Path;

/// Why a command stopped. The message names the cause and the place.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// What was asked for is wrong, and nothing was written.
    #[error("{0}")]
    BadInput(String),
    /// Something went wrong on the way.
    #[error("{0}")]
    Failed(String),
}

impl Error {
    pub(crate) fn bad(place: impl Display, cause: impl Display) -> Self {
        Self::BadInput(format!("{place}: {cause}"))
    }

    /// For `map_err`: a failure to work with the file at `path`.
    pub(crate) fn at<E: Display>(path: &Path) -> impl Fn(E) -> Self {
        move |cause| Self::Failed(format!("{}: {cause}", path.display()))
    }
}

impl From<qsweep_report::Error> for Error {
    fn from(error: qsweep_report::Error) -> Self {
        if error.is_bad_input() { Self::BadInput(error.to_string()) } else { Self::Failed(error.to_string()) }
    }
}

impl From<qsweep_core::EnvError> for Error {
    fn from(error: qsweep_core::EnvError) -> Self {
        Self::Failed(error.0)
    }
}
