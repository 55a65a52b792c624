//! What a run leaves behind. These types are stored, so a change to them needs a new store format.

use serde::{Deserialize, Serialize};

/// How long a run may train.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Budget {
    /// This many episodes.
    Episodes(u64),
    /// This many environment steps; the last episode may be cut off.
    Steps(u64),
}

impl Budget {
    /// The number of episodes or steps.
    pub fn amount(self) -> u64 {
        let (Self::Episodes(amount) | Self::Steps(amount)) = self;
        amount
    }

    /// `"episodes"` or `"steps"`.
    pub fn unit(self) -> &'static str {
        match self {
            Self::Episodes(_) => "episodes",
            Self::Steps(_) => "steps",
        }
    }

    /// Where `moment` lies on this budget's axis.
    #[inline]
    pub fn position(self, moment: Moment) -> u64 {
        match self {
            Self::Episodes(_) => moment.episodes,
            Self::Steps(_) => moment.steps,
        }
    }
}

/// A point in a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moment {
    /// Episodes finished so far.
    pub episodes: u64,
    /// Steps taken so far.
    pub steps: u64,
}

/// One training episode.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Episode {
    /// Steps taken.
    pub length: u32,
    /// The undiscounted sum of the environment's own rewards.
    pub total_reward: f64,
    /// Whether it met the experiment's rule for a success.
    pub success: bool,
    /// The mean TD loss of the updates during the episode; `None` without an update, and once diverged.
    pub td_loss: Option<f32>,
    /// The largest action value in those updates.
    pub largest_value: Option<f32>,
}

impl Episode {
    /// How many last episodes make a run's present level.
    pub const RECENT: usize = 10;

    /// The mean of `value` over the last [`Self::RECENT`] episodes, or over all if there are fewer.
    pub fn recent_mean(episodes: &[Self], value: impl Fn(&Self) -> f64) -> f64 {
        let recent = &episodes[episodes.len().saturating_sub(Self::RECENT)..];
        recent.iter().map(value).sum::<f64>() / recent.len() as f64
    }
}

/// The mean of some greedy episodes, played apart from training.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Evaluation {
    /// When in training.
    pub at: Moment,
    /// Mean return.
    pub mean_return: f64,
    /// Mean length in steps.
    pub mean_length: f64,
    /// How many of the episodes were cut short because they would not end.
    pub cut: u32,
}

/// One finished run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RunRecord {
    /// Every finished training episode, in the order in which they ended.
    pub episodes: Vec<Episode>,
    /// The episodes that were under way when the budget ran out, as far as they got.
    pub unfinished: Vec<Episode>,
    /// The steps taken in all.
    pub steps: u64,
    /// How many environments were played side by side.
    pub environments: u32,
    /// With several of those, the step at which each episode ended; see [`Self::end_steps`].
    pub ends: Vec<u64>,
    /// For each finished episode in turn, the numbers that the environment records; NaN where it gave none.
    pub recorded: Vec<f64>,
    /// Greedy evaluations in order. If there are any, the last is at the end of the run.
    pub evaluations: Vec<Evaluation>,
    /// The end of the episode that first completed the required streak of successes.
    pub solved: Option<Moment>,
    /// Whether the agent's numbers stopped being finite; it played at random from then on.
    pub diverged: bool,
    /// Updates of the table or the network.
    pub updates: u64,
    /// What the agent wants a reader of its results to know.
    pub caution: Option<String>,
}

impl RunRecord {
    /// The step of the run at which each finished episode ended.
    pub fn end_steps(&self) -> impl Iterator<Item = u64> {
        self.episodes.iter().enumerate().scan(0, |sum, (index, episode)| {
            *sum += u64::from(episode.length);
            Some(self.ends.get(index).copied().unwrap_or(*sum))
        })
    }
}
