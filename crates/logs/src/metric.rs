//! Which of a file's tags or columns is the return.

use qsweep_core::text::list;

use crate::sheet::excerpt;
use crate::{Options, Role, option};

/// The usual names, the most telling first.
const RETURNS: [&str; 15] = [
    "charts/episodic_return",
    "rollout/ep_rew_mean",
    "score",
    "return",
    "episode_return",
    "reward",
    "episode_reward",
    "r",
    "final_return",
    "evaluation_return",
    "mean_return",
    "episodic_return",
    "episode_reward_mean",
    "eprewmean",
    "eval/mean_reward",
];
/// The rank of a name that only sounds like a return.
const ALIKE: u8 = RETURNS.len() as u8;
const MOST_OFFERED: usize = 12;

/// A tag or a column.
#[derive(Clone, Debug, PartialEq)]
pub struct Metric {
    /// As the file has it.
    pub name: String,
    pub rank: u8,
    pub is_evaluation: bool,
}

/// `name` without the differences that downloads and spreadsheets bring in.
pub fn plain(name: &str) -> String {
    name.trim().to_lowercase().replace([' ', '-', '/'], "_")
}

impl Options {
    /// The metric that was asked for.
    pub(crate) fn wanted_metric(&self) -> Option<&str> {
        let column = self.columns.iter().find(|column| column.0 == Role::Value);
        self.metric.as_deref().or(column.map(|column| column.1.as_str()))
    }
}

impl Metric {
    /// `name`, if it is the metric that was asked for, or else if it could be a return.
    pub fn candidate(name: &str, options: &Options) -> Option<Self> {
        let own = plain(name);
        let rank = match options.wanted_metric() {
            Some(wanted) => (plain(wanted) == own).then_some(0)?,
            None => match RETURNS.iter().position(|known| plain(known) == own) {
                Some(place) => place as u8,
                None => sounds_like_a_return(&own).then_some(ALIKE)?,
            },
        };
        let is_evaluation = own.split(['_', '.']).any(|word| word.starts_with("eval") || word == "test");
        Some(Self { name: name.trim().into(), rank, is_evaluation })
    }

    /// What it measures, in words that are equal for metrics that can be compared.
    pub fn meaning(&self) -> &str {
        match self.is_return() {
            true if self.is_evaluation => "returns in evaluation",
            true => "returns in training",
            false => &self.name,
        }
    }

    /// Whether its name says that it is a return.
    pub fn is_return(&self) -> bool {
        let own = plain(&self.name);
        RETURNS.iter().any(|known| plain(known) == own) || sounds_like_a_return(&own)
    }

    /// Whether SB3 has already averaged it over the last 100 episodes.
    pub fn is_running_mean(&self) -> bool {
        plain(&self.name) == "rollout_ep_rew_mean"
    }
}

fn sounds_like_a_return(plain: &str) -> bool {
    let has = |words: &[&str]| plain.split(['_', '.']).any(|word| words.contains(&word.trim_end_matches('s')));
    has(&["return", "reward", "score", "rew"]) && !has(&["std", "min", "max", "loss", "var", "poor", "ideal"])
}

/// Why no metric could be chosen.
pub struct Undecided {
    /// Whether several could be the return, rather than none.
    pub is_ambiguous: bool,
    pub names: Vec<String>,
}

/// The one among `names` to score.
pub fn choose<'a>(names: impl IntoIterator<Item = &'a str> + Clone, options: &Options) -> Result<Metric, Undecided> {
    let candidates = || names.clone().into_iter().filter_map(|name| Metric::candidate(name, options));
    let key = |metric: &Metric| (metric.rank == ALIKE && metric.is_evaluation, metric.rank);
    match candidates().min_by_key(key) {
        Some(best)
            if candidates().all(|other| key(&other) != key(&best) || plain(&other.name) == plain(&best.name)) =>
        {
            Ok(best)
        }
        Some(_) => Err(Undecided { is_ambiguous: true, names: candidates().map(|metric| metric.name).collect() }),
        None => Err(Undecided { is_ambiguous: false, names: names.into_iter().map(String::from).collect() }),
    }
}

impl Undecided {
    /// The cause in words.
    pub fn cause(&self, options: &Options) -> String {
        let names = list(self.names.iter().map(|name| format!("`{}`", excerpt(name))), MOST_OFFERED);
        match options.wanted_metric() {
            _ if self.names.is_empty() => "it holds no numbers to score".into(),
            _ if self.is_ambiguous => format!("any of {names} could be the return; say which:"),
            Some(wanted) => format!("there is no `{wanted}`, only {names}:"),
            None => format!("there is no `score` or `return`, only {names}; say what to score:"),
        }
    }

    pub fn options(&self) -> impl Iterator<Item = (String, String)> {
        self.names.iter().take(MOST_OFFERED).map(|name| (option("metric", name.trim()), String::new()))
    }
}
