//! The one kind of record that every format becomes.

use qsweep_analysis::Log;

use crate::metric::Metric;
use crate::walk::File;

/// The formats of logs, from the one that says most about a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Format {
    Monitor,
    Events,
    Table,
    Evaluations,
}

/// What one file holds of one arm, or of one run where the file does not name arms.
pub struct Piece<'a> {
    pub file: &'a File,
    pub format: Format,
    pub metric: Metric,
    /// What stands for the file's own name in naming: its stem, or the name of a run within it. It may be empty.
    pub name: String,
    /// What the file itself says.
    pub arm: Option<String>,
    pub env: Option<String>,
    pub score_bounds: Option<[f64; 2]>,
    /// Whether positions count steps, rather than episodes.
    pub is_in_steps: bool,
    pub runs: Vec<(Option<String>, Content)>,
    /// Only a monitor file has one.
    pub clock: Option<Clock>,
    /// What the reader must know about the file, such as that it was cut off.
    pub notes: Vec<String>,
}

pub enum Content {
    /// One figure for the whole run.
    Score(f64),
    /// In the order in which it was written, so its positions may go back where the run was resumed.
    Log(Box<Log>),
}

/// When a monitor file's episodes ended.
pub struct Clock {
    /// In seconds since 1970, if that is known.
    pub start: Option<f64>,
    /// Seconds after the start. They begin again where the run was resumed.
    pub times: Vec<f64>,
}

impl<'a> Piece<'a> {
    /// A piece that is one run's log along steps.
    pub fn of_log(file: &'a File, format: Format, metric: Metric, log: Log) -> Self {
        Self {
            file,
            format,
            metric,
            name: String::new(),
            arm: None,
            env: None,
            score_bounds: None,
            is_in_steps: true,
            runs: vec![(None, Content::Log(log.into()))],
            clock: None,
            notes: Vec::new(),
        }
    }

    /// The rows or points that it holds.
    pub fn points(&self) -> usize {
        let points = |(_, content): &(_, Content)| if let Content::Log(log) = content { log.values.len() } else { 1 };
        self.runs.iter().map(points).sum()
    }

    /// Why it is passed over for a better piece, which may be a log of training.
    pub fn why_second(&self, is_beside_training: bool) -> &'static str {
        if self.metric.is_evaluation && is_beside_training {
            "an evaluation log, which is not a run"
        } else {
            "another log of a run that is read"
        }
    }

    /// Where several pieces describe one run, the least is used.
    pub fn rank(&self) -> (bool, Format, u8) {
        (self.metric.is_evaluation, self.format, self.metric.rank)
    }
}
