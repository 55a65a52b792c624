//! Searches an arm's settings within a budget of runs.
//!
//! One run says little, so the search goes in rounds. The first tries candidates that are spread evenly, once each.
//! The next two try more near the best. The rest race the best over more and more seeds, halving the field each
//! time. A round depends only on the earlier ones, so the result is the same however the runs were scheduled.

mod estimate;
mod sampling;
mod search;
mod tuner;

pub(crate) use search::{Searching, Trial};
pub(crate) use tuner::ROUNDS;
