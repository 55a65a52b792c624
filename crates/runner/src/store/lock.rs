//! Advisory locks, which the operating system lifts however a process ends.

use std::fs::{File, TryLockError};

use super::Store;
use crate::{Error, Shard};

/// Locks that hold until this is dropped.
#[must_use]
pub(crate) struct Guard(#[expect(dead_code, reason = "closing the files is what unlocks them")] Vec<File>);

impl Store {
    /// Refuses a sweep whose work another process is doing. Shards of one split may run side by side.
    pub fn lock_work(&self, shard: Option<Shard>) -> Result<Guard, Error> {
        let Some(Shard { index, count }) = shard else {
            return Ok(Guard(vec![self.try_lock("sweep.lock", File::try_lock)?]));
        };
        let own_split = format!("of-{count}.lock");
        let guard = vec![
            self.try_lock("sweep.lock", File::try_lock_shared)?,
            self.try_lock(&format!("shard-{index}-{own_split}"), File::try_lock)?,
        ];
        for name in crate::files::list(&self.folder)? {
            if name.starts_with("shard-") && !name.ends_with(&own_split) {
                self.try_lock(&name, File::try_lock_shared)?;
            }
        }
        Ok(Guard(guard))
    }

    /// Waits for any other report on this folder, so that an older one cannot overwrite a newer one.
    pub fn lock_outputs(&self) -> Result<Guard, Error> {
        Ok(Guard(vec![self.try_lock("report.lock", |file| file.lock().map_err(TryLockError::Error))?]))
    }

    fn try_lock(&self, name: &str, lock: impl Fn(&File) -> Result<(), TryLockError>) -> Result<File, Error> {
        let path = self.folder.join(name);
        let file = File::options().read(true).append(true).create(true).open(&path).map_err(Error::at(&path))?;
        match lock(&file) {
            Err(TryLockError::WouldBlock) => {
                Err(Error::at(&self.results)("another sweep is already working on these runs"))
            }
            // Cluster file systems without locks fail in many ways. Work done twice is wasted there, but harms nothing.
            Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
        }
    }
}
