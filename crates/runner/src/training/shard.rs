//! The split of a sweep among processes that never talk to each other.

use std::fmt::{self, Display};
use std::str::FromStr;

use super::Job;

/// One of several even shares of a sweep's runs. It is parsed from `I/N`, with I counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub(crate) index: u64,
    pub(crate) count: u64,
}

impl Shard {
    /// Runs are dealt out in turn, cell after cell, so each shard gets its share of every cell.
    pub(super) fn holds(self, job: &Job) -> bool {
        job.turn % self.count == self.index
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        match numbers {
            Some((index, count)) if index < count => Ok(Self { index, count }),
            _ => Err("expected I/N with I from 0 to N-1, such as 0/4".into()),
        }
    }
}

impl Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.index, self.count)
    }
}
