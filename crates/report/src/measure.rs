//! The numbers by which a run can be judged.

use qsweep_core::Budget;

/// A column of `runs.csv` that can be summarised.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Measure {
    Solved,
    EpisodesToSolve,
    StepsToSolve,
    MeanReturn,
    FinalReturn,
    MeanLength,
    FinalLength,
    EvaluationReturn,
    EvaluationLength,
    SuccessAfterSolving,
    /// Another tool's figure for a run.
    Score,
}

use Measure::*;

/// The columns of `runs.csv` that an experiment's `measure`, or a published result, may name.
pub fn measures() -> impl Iterator<Item = &'static str> {
    Measure::ALL.into_iter().filter(|&measure| measure != Score).map(Measure::column)
}

impl Measure {
    pub const ALL: [Self; 11] = [
        Solved,
        EpisodesToSolve,
        StepsToSolve,
        MeanReturn,
        FinalReturn,
        MeanLength,
        FinalLength,
        EvaluationReturn,
        EvaluationLength,
        SuccessAfterSolving,
        Score,
    ];

    pub fn named(column: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|measure| measure.column() == column)
    }

    /// The only time to solve that is censored at a known point.
    pub fn time_to_solve(budget: Budget) -> Self {
        match budget {
            Budget::Episodes(_) => EpisodesToSolve,
            Budget::Steps(_) => StepsToSolve,
        }
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Solved => ("solved", "share solved"),
            EpisodesToSolve => ("episodes_to_solve", "episodes to solve"),
            StepsToSolve => ("steps_to_solve", "steps to solve"),
            MeanReturn => ("mean_return", "return over training"),
            FinalReturn => ("final_return", "final return"),
            MeanLength => ("mean_length", "episode length over training"),
            FinalLength => ("final_length", "final episode length"),
            EvaluationReturn => ("evaluation_return", "greedy return"),
            EvaluationLength => ("evaluation_length", "greedy episode length"),
            SuccessAfterSolving => ("success_after_solving", "share of successes after solving"),
            Score => ("score", "score"),
        }
    }

    pub fn column(self) -> &'static str {
        self.names().0
    }

    /// The name in sentences and on axes.
    pub fn words(self) -> &'static str {
        self.names().1
    }

    /// One sentence that defines the measure, where its name does not.
    pub fn definition(self) -> Option<&'static str> {
        Some(match self {
            MeanReturn | MeanLength => "\"Over training\" is the mean height of a run's learning curve.",
            FinalReturn | FinalLength => "\"Final\" is the mean of the episodes that end in the budget's last fifth.",
            EvaluationReturn | EvaluationLength => "\"Greedy\" is the last evaluation, played without exploration.",
            SuccessAfterSolving => "Successes after solving are counted among the runs that solved, and no others.",
            Solved | EpisodesToSolve | StepsToSolve | Score => return None,
        })
    }

    pub fn is_time(self) -> bool {
        matches!(self, EpisodesToSolve | StepsToSolve)
    }

    pub fn is_length(self) -> bool {
        matches!(self, MeanLength | FinalLength | EvaluationLength)
    }

    pub fn is_share(self) -> bool {
        matches!(self, Solved | SuccessAfterSolving)
    }

    /// Whether it is on the scale of the environment's score bounds.
    pub fn is_return(self) -> bool {
        matches!(self, MeanReturn | FinalReturn | EvaluationReturn | Score)
    }
}
