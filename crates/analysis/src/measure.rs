//! The numbers by which a run can be judged.

use qsweep_core::Budget;

/// A number that each episode has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity<'a> {
    /// Its return.
    Return,
    /// Its length in steps.
    Length,
    /// What the environment has recorded under this name.
    Recorded(&'a str),
}

/// A column of `runs.csv` that can be summarised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure<'a> {
    /// 1 if the run completed its streak of successes, else 0.
    Solved,
    /// When it did, in episodes.
    EpisodesToSolve,
    /// When it did, in steps.
    StepsToSolve,
    /// The mean of all episodes.
    Mean(Quantity<'a>),
    /// The mean of the episodes that end in the budget's last fifth.
    Final(Quantity<'a>),
    /// The mean of the last greedy evaluation.
    Evaluation(Quantity<'a>),
    /// The share of successes among the episodes after solving.
    SuccessAfterSolving,
    /// Another tool's figure for a run.
    Score,
}

use Measure::*;
use Quantity::*;

impl<'a> Quantity<'a> {
    /// The name in columns.
    pub fn column(self) -> &'a str {
        match self {
            Return => "return",
            Length => "length",
            Recorded(name) => name,
        }
    }

    /// The name in sentences.
    pub fn words(self) -> &'a str {
        if self == Length { "episode length" } else { self.column() }
    }
}

impl<'a> Measure<'a> {
    /// The measures that need nothing recorded.
    pub const FIXED: [Self; 11] = [
        Solved,
        EpisodesToSolve,
        StepsToSolve,
        Mean(Return),
        Final(Return),
        Mean(Length),
        Final(Length),
        Evaluation(Return),
        Evaluation(Length),
        SuccessAfterSolving,
        Score,
    ];

    /// The fixed measures, and then those of the `recorded` names.
    pub fn all(recorded: impl IntoIterator<Item = &'a String>) -> impl Iterator<Item = Self> {
        let of_name = |name: &'a String| [Mean(Recorded(name)), Final(Recorded(name))];
        Self::FIXED.into_iter().chain(recorded.into_iter().flat_map(of_name))
    }

    /// The measure in this column. Any name after `mean_` or `final_` that is not ours is taken to be recorded.
    pub fn named(column: &'a str) -> Option<Self> {
        let fixed = Self::FIXED.into_iter().find(|measure| measure.column() == column);
        let mean = || column.strip_prefix("mean_").map(|name| Mean(Recorded(name)));
        fixed.or_else(mean).or_else(|| column.strip_prefix("final_").map(|name| Final(Recorded(name))))
    }

    /// The only time to solve that is censored at a known point.
    pub fn time_to_solve(budget: Budget) -> Self {
        match budget {
            Budget::Episodes(_) => EpisodesToSolve,
            Budget::Steps(_) => StepsToSolve,
        }
    }

    /// Its place in [`Self::FIXED`].
    pub(crate) fn place(self) -> Option<usize> {
        Some(match self {
            Solved => 0,
            EpisodesToSolve => 1,
            StepsToSolve => 2,
            Mean(Return) => 3,
            Final(Return) => 4,
            Mean(Length) => 5,
            Final(Length) => 6,
            Evaluation(Return) => 7,
            Evaluation(Length) => 8,
            SuccessAfterSolving => 9,
            Score => 10,
            Mean(Recorded(_)) | Final(Recorded(_)) | Evaluation(Recorded(_)) => return None,
        })
    }

    /// The name in CSV files and experiments.
    pub fn column(self) -> String {
        match self {
            Solved => "solved".into(),
            EpisodesToSolve => "episodes_to_solve".into(),
            StepsToSolve => "steps_to_solve".into(),
            Mean(quantity) => format!("mean_{}", quantity.column()),
            Final(quantity) => format!("final_{}", quantity.column()),
            Evaluation(quantity) => format!("evaluation_{}", quantity.column()),
            SuccessAfterSolving => "success_after_solving".into(),
            Score => "score".into(),
        }
    }

    /// The name in sentences and on axes.
    pub fn words(self) -> String {
        match self {
            Solved => "share solved".into(),
            Mean(quantity) => format!("{} over training", quantity.words()),
            Final(quantity) => format!("final {}", quantity.words()),
            Evaluation(quantity) => format!("greedy {}", quantity.words()),
            SuccessAfterSolving => "share of successes after solving".into(),
            EpisodesToSolve | StepsToSolve | Score => self.column().replace('_', " "),
        }
    }

    /// One sentence that defines the measure, where its name does not.
    pub fn definition(self) -> Option<&'static str> {
        Some(match self {
            Mean(_) => "\"Over training\" is the mean of all of a run's episodes.",
            Final(_) => "\"Final\" is the mean of the episodes that end in the budget's last fifth.",
            Evaluation(_) => "\"Greedy\" is the last evaluation, played without exploration.",
            SuccessAfterSolving => "Successes after solving are counted among the runs that solved, and no others.",
            Solved | EpisodesToSolve | StepsToSolve | Score => return None,
        })
    }

    /// What it averages, if it is a mean of episodes.
    pub fn quantity(self) -> Option<Quantity<'a>> {
        if let Mean(quantity) | Final(quantity) | Evaluation(quantity) = self { Some(quantity) } else { None }
    }

    /// Whether it is a time to solve.
    pub fn is_time(self) -> bool {
        matches!(self, EpisodesToSolve | StepsToSolve)
    }

    /// Whether it lies between 0 and 1.
    pub fn is_share(self) -> bool {
        matches!(self, Solved | SuccessAfterSolving)
    }

    /// Whether it is on the scale of the environment's score bounds.
    pub fn is_return(self) -> bool {
        self == Score || self.quantity() == Some(Return)
    }

    /// Whether it needs a rule for what a success is.
    pub fn needs_success(self) -> bool {
        self.is_time() || self.is_share()
    }

    /// Whether it needs the episodes that a run which stops on solving never plays.
    pub fn needs_whole_budget(self) -> bool {
        matches!(self, Mean(_) | Final(_) | SuccessAfterSolving)
    }
}
