//! Turns scenes and state values into GIFs.
//!
//! However long the episodes or the training, a GIF stays quick to make and under 2 MB: frames are
//! thinned while they are collected, and each holds only the pixels that changed.

mod canvas;
mod encode;
mod film;
mod reel;
mod scale;
mod value_map;

use qsweep_core::EnvError;

pub use film::{MAX_FILMED_STEPS, film};
pub use value_map::ValueMap;

/// Why there is no GIF.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The environment's `draw` gives nothing.
    #[error("this environment cannot be drawn, so it has no GIF; the built-in environments can")]
    NotDrawable,
    /// There is no episode, or no square, to show.
    #[error("there is nothing to animate")]
    Empty,
    /// The environment failed while it was filmed.
    #[error(transparent)]
    Env(#[from] EnvError),
    /// A graphics library failed.
    #[error("cannot make the GIF: {0}")]
    Graphics(String),
}

impl Error {
    fn graphics(cause: impl std::fmt::Display) -> Self {
        Self::Graphics(cause.to_string())
    }
}
