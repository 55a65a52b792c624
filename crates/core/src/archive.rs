//! Saving a run under way, and restoring it.

use std::io::{self, Read, Write};

use bytemuck::Pod;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Saves or restores whatever it is shown. A type lists its changing state once, and that list serves both ways,
/// so the two cannot drift apart. State is restored into a value that was built from the same settings.
pub struct Archive<'a> {
    direction: Direction<'a>,
    outcome: io::Result<()>,
}

enum Direction<'a> {
    Saving(&'a mut dyn Write),
    Restoring(&'a mut dyn Read),
}

impl<'a> Archive<'a> {
    /// An archive that writes what it is shown.
    pub fn saving(to: &'a mut dyn Write) -> Self {
        Self { direction: Direction::Saving(to), outcome: Ok(()) }
    }

    /// An archive that overwrites what it is shown.
    pub fn restoring(from: &'a mut dyn Read) -> Self {
        Self { direction: Direction::Restoring(from), outcome: Ok(()) }
    }

    /// Keeps numbers whose count the settings fix.
    pub fn numbers<T: Pod>(&mut self, numbers: &mut [T]) {
        if self.outcome.is_ok() {
            self.outcome = match &mut self.direction {
                Direction::Saving(to) => to.write_all(bytemuck::cast_slice(numbers)),
                Direction::Restoring(from) => from.read_exact(bytemuck::cast_slice_mut(numbers)),
            };
        }
    }

    /// Keeps any other value.
    pub fn value<T: Serialize + DeserializeOwned>(&mut self, value: &mut T) {
        if self.outcome.is_ok() {
            self.outcome = match &mut self.direction {
                Direction::Saving(to) => save(*to, value),
                Direction::Restoring(from) => restore(*from).map(|restored| *value = restored),
            };
        }
    }

    /// Says that some state cannot be kept, so that the run has no checkpoints.
    pub fn give_up(&mut self) {
        self.outcome = Err(io::ErrorKind::Unsupported.into());
    }

    /// The first failure, if there was one.
    pub fn finish(self) -> io::Result<()> {
        self.outcome
    }
}

fn save(to: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    let bytes = postcard::to_vec(value).map_err(io::Error::other)?;
    to.write_all(&(bytes.len() as u64).to_le_bytes())?;
    to.write_all(&bytes)
}

fn restore<T: DeserializeOwned>(from: &mut dyn Read) -> io::Result<T> {
    let mut length = [0; 8];
    from.read_exact(&mut length)?;
    let mut bytes = Vec::new();
    from.take(u64::from_le_bytes(length)).read_to_end(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}
