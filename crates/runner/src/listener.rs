//! What is said while work goes on, and to whom.

use std::fmt::{self, Debug, Display};
use std::io::IsTerminal;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{HumanCount, ProgressBar, ProgressStyle};
use qsweep_core::text::{list, printable};

use crate::console;

const MOST_ARMS_SHOWN: usize = 4;

/// Hears of a sweep's progress. It is called from the thread that started the sweep, or from those that read files.
pub trait Listener: Debug + Send + Sync {
    /// A line about what is being done. One that starts with `warning:` should not be dropped.
    fn remark(&self, text: &str);

    /// Called many times a second while runs train, and once more when they have ended.
    fn progress(&self, progress: &Progress);
}

/// How far training has come.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Progress {
    /// The runs that have ended.
    pub finished: usize,
    /// Those, and all that are known to be wanted.
    pub total: usize,
    /// The share that is done, counting the runs under way.
    pub share: f64,
    /// The steps so far.
    pub steps: u64,
    /// An estimate, once there is one.
    pub time_left: Option<Duration>,
    /// Each arm's return in its latest episodes.
    pub recent_returns: Vec<(String, f64)>,
    /// The environment of those, if there are several.
    pub env: Option<String>,
    /// Whether this is the last word.
    pub is_over: bool,
}

impl Display for Progress {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{} runs, {} steps", self.finished, self.total, HumanCount(self.steps))?;
        if let Some(left) = self.time_left.filter(|_| !self.is_over) {
            write!(out, ", about {} left", rounded(left.as_secs_f64().max(1.0)))?;
        }
        let digits = |value: f64| if value.abs() < 10.0 { 2 } else { usize::from(value.abs() < 100.0) };
        let returns = self.recent_returns.iter().map(|(arm, value)| format!("{arm} {value:.*}", digits(*value)));
        let returns = list(returns, MOST_ARMS_SHOWN);
        let place = self.env.as_ref().map_or(String::new(), |env| format!(" on {env}"));
        if returns.is_empty() {
            Ok(())
        } else {
            write!(out, "; recent return{}", printable(&format!("{place}: {returns}")))
        }
    }
}

/// A duration in the one unit that suits it.
pub(crate) fn rounded(seconds: f64) -> String {
    match seconds {
        ..0.95 => format!("{:.0} ms", seconds * 1e3),
        ..100.0 => format!("{seconds:.0} s"),
        ..6000.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

/// Standard error: a bar on a terminal, and plain lines anywhere else.
#[derive(Debug)]
pub(crate) struct Console {
    /// Whether to say more than warnings.
    is_talkative: bool,
    start: Instant,
    next_line: Mutex<Duration>,
    bar: Mutex<Option<ProgressBar>>,
}

impl Console {
    const BAR_LENGTH: u64 = 1000;

    pub fn new(is_talkative: bool) -> Self {
        Self { is_talkative, start: Instant::now(), next_line: Duration::from_secs(2).into(), bar: Mutex::default() }
    }
}

impl Listener for Console {
    fn remark(&self, text: &str) {
        if self.is_talkative || text.starts_with("warning:") {
            console::remark(text);
        }
    }

    fn progress(&self, progress: &Progress) {
        let mut bar = self.bar.lock().unwrap_or_else(PoisonError::into_inner);
        let mut next_line = self.next_line.lock().unwrap_or_else(PoisonError::into_inner);
        if progress.is_over || !self.is_talkative {
            bar.take().inspect(ProgressBar::finish_and_clear);
        } else if std::io::stderr().is_terminal() {
            let style = || ProgressStyle::with_template("{bar:12} {wide_msg}").expect("the template is valid");
            let bar = bar.get_or_insert_with(|| ProgressBar::new(Self::BAR_LENGTH).with_style(style()));
            bar.set_position((progress.share * Self::BAR_LENGTH as f64) as u64);
            bar.set_message(progress.to_string());
        } else if self.start.elapsed() >= *next_line {
            console::remark(progress);
            // Lines grow sparser, so that the log of a long job stays short.
            let elapsed = self.start.elapsed();
            *next_line = elapsed + (elapsed / 4).clamp(Duration::from_secs(3), Duration::from_secs(300));
        }
    }
}
