//! The versions of the user's files that a sweep began with.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

/// For each file that a child has read: the versions that it saw, and whether it was saved after the sweep began.
pub type Seen = HashMap<String, (Vec<String>, bool)>;

pub struct Files {
    /// When the inspection began, in seconds since 1970.
    pub since: f64,
    /// `None` for a file that the user's code writes, or has another program write.
    versions: Mutex<HashMap<String, Option<String>>>,
}

impl Files {
    pub fn starting_now() -> Self {
        let since = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        Self { since, versions: Mutex::default() }
    }

    pub fn add(&self, versions: HashMap<String, String>) {
        let mut known = self.versions.lock().unwrap_or_else(PoisonError::into_inner);
        known.extend(versions.into_iter().map(|(path, version)| (path, Some(version))));
    }

    pub fn count(&self) -> usize {
        self.versions.lock().unwrap_or_else(PoisonError::into_inner).values().flatten().count()
    }

    /// A file that was seen in another version than at first.
    pub fn edited(&self, seen: &Seen) -> Option<String> {
        let mut known = self.versions.lock().unwrap_or_else(PoisonError::into_inner);
        let mut differs = |(path, (versions, is_new)): (&String, &(Vec<String>, bool))| {
            let first = known.entry(path.clone()).or_insert_with(|| versions.first().filter(|_| !is_new).cloned());
            first.as_ref().is_some_and(|first| versions.iter().any(|version| version != first))
        };
        seen.iter().filter(|&file| differs(file)).map(|(path, _)| path.clone()).min()
    }
}
