//! The ways in which a command fails.

use std::fmt::Display;
use std::path::Path;

/// Why a command stopped. The message names the cause and the place.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// What was asked for is wrong, and nothing was written.
    #[error("{0}")]
    BadInput(String),
    /// Something went wrong on the way.
    #[error("{0}")]
    Failed(String),
    /// The work was cancelled. What had been finished is stored.
    #[error("interrupted")]
    Interrupted,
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

impl From<qsweep_logs::Error> for Error {
    fn from(error: qsweep_logs::Error) -> Self {
        Self::BadInput(error.0)
    }
}

impl From<qsweep_core::EnvError> for Error {
    fn from(error: qsweep_core::EnvError) -> Self {
        Self::Failed(error.0)
    }
}
