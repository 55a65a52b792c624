//! Progress on standard error: a bar on a terminal, and plain lines anywhere else.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use crate::console::{counted, remark};

pub(super) struct Progress {
    total: usize,
    start: Instant,
    bar: Option<ProgressBar>,
    next_line: Duration,
}

impl Progress {
    pub fn start(total: usize, threads: usize) -> Self {
        remark(format!("Training {} on {}.", counted(total, "run"), counted(threads, "thread")));
        let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} runs{msg}").expect("the template is valid");
        let bar = std::io::stderr().is_terminal().then(|| ProgressBar::new(total as u64).with_style(style));
        Self { total, start: Instant::now(), bar, next_line: Duration::from_secs(2) }
    }

    pub fn show(&mut self, finished: usize, left: Option<Duration>) {
        let left = left.map_or(String::new(), |left| format!(", about {} left", rounded(left.as_secs_f64().max(1.0))));
        if let Some(bar) = &self.bar {
            bar.set_position(finished as u64);
            bar.set_message(left);
        } else if self.start.elapsed() >= self.next_line {
            remark(format!("{finished}/{} runs{left}", self.total));
            // Lines grow sparser, so that the log of a long job stays short.
            self.next_line += (self.next_line / 4).clamp(Duration::from_secs(3), Duration::from_secs(300));
        }
    }

    pub fn finish(self, trained: usize, steps: u64) {
        self.bar.inspect(ProgressBar::finish_and_clear);
        let seconds = self.start.elapsed().as_secs_f64();
        let rate = indicatif::HumanCount((steps as f64 / seconds) as u64);
        remark(format!("Trained {} in {}: {rate} steps a second.", counted(trained, "run"), rounded(seconds)));
    }
}

/// A duration in the one unit that suits it.
pub(super) fn rounded(seconds: f64) -> String {
    match seconds {
        ..0.95 => format!("{:.0} ms", seconds * 1e3),
        ..100.0 => format!("{seconds:.0} s"),
        ..6000.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}
