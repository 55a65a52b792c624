//! Means of episodes within windows of a budget. An episode counts once, in the window where it ends.

use crate::Series;
use crate::series::Bins;

/// Where a run's episodes lie on its budget's axis.
pub(crate) struct Timeline<'a> {
    /// The position at which each finished episode ended, ascending.
    pub ends: &'a [u64],
    /// How much of the axis each episode covers that the budget cut off.
    pub cut_off: &'a [u64],
    /// The length of the axis.
    pub span: u64,
    /// How far the run came, which is less if it stopped on solving.
    pub reach: u64,
}

/// One number of each episode, by its place among the finished and then the cut-off ones. NaN stands for none.
pub(crate) trait Values: Fn(usize) -> f64 + Copy {}
impl<T: Fn(usize) -> f64 + Copy> Values for T {}

/// NaN without numbers.
pub(crate) fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let add = |(sum, count), value| (sum + value, count + 1.0);
    let (sum, count) = values.filter(|value| !value.is_nan()).fold((0.0, 0.0), add);
    sum / count
}

fn fills_most(covered: u64, window: u64) -> bool {
    covered > window / 2
}

/// Refuses to cut a run at step `span` in the middle of an episode that would count among its final ones. What that
/// episode had earned by then is not known, and without it a stuck run would be scored by its past.
pub fn check_cut(last_end: u64, span: u64) -> Result<(), String> {
    if fills_most(span - last_end, span.div_ceil(5)) {
        return Err(format!("a run is stuck in one episode from step {last_end} to `--budget {span}`; choose another"));
    }
    Ok(())
}

impl Timeline<'_> {
    fn last_fifth(&self) -> u64 {
        self.span.div_ceil(5)
    }

    /// The cut-off episodes that fill most of a window of this length at the budget's end.
    ///
    /// A short one is left out, since its return is only a part of one. A long one must count, or a run that is
    /// stuck would be scored by its past.
    fn stuck(&self, window: u64) -> impl Iterator<Item = usize> {
        let places = (self.ends.len()..).zip(self.cut_off);
        places.filter(move |&(_, &covered)| fills_most(covered, window)).map(|(place, _)| place)
    }

    /// Whether an episode that was cut off counts among the final ones.
    pub fn is_stuck(&self) -> bool {
        self.stuck(self.last_fifth()).next().is_some()
    }

    fn mean_of_last(&self, window: u64, value: impl Values) -> f64 {
        if self.reach < self.span {
            return f64::NAN;
        }
        let first = if window < self.span { self.ends.partition_point(|&end| end <= self.span - window) } else { 0 };
        mean((first..self.ends.len()).chain(self.stuck(window)).map(value))
    }

    /// The means of all episodes, and of those in the last fifth.
    pub fn means(&self, value: impl Values) -> [f64; 2] {
        [self.span, self.last_fifth()].map(|window| self.mean_of_last(window, value))
    }

    /// The mean of the episodes that end in each bin. Where none ends, `between` gets the last height and
    /// the place of the next episode to end.
    fn binned(&self, most_bins: usize, value: impl Values, between: impl Fn(f64, usize) -> f64) -> Series {
        let bins = Bins::new(self.span, most_bins);
        let mut next = 0;
        let mut height = f64::NAN;
        let of_bin = |bin| {
            let first = next;
            next += self.ends[first..].partition_point(|&end| end <= bins.end(bin));
            let own = mean((first..next).map(value));
            height = if own.is_nan() { between(height, next) } else { own };
            if bins.end(bin) > self.reach { f32::NAN } else { height as f32 }
        };
        Series::Binned((0..bins.count).map(of_bin).collect())
    }

    /// The curve of a number that every episode has.
    ///
    /// A bin in which no episode ends shows the one that ended last. The one under way would be a biased stand-in,
    /// since long episodes cover more bins. It stands in only before the first end, and where the run is stuck.
    pub fn curve(&self, most_bins: usize, value: impl Values) -> Series {
        let stuck = mean(self.stuck(self.last_fifth()).map(value));
        self.binned(most_bins, value, |_, next| match next {
            _ if next == self.ends.len() && (self.is_stuck() || next == 0) => stuck,
            0 => value(0),
            _ => value(next - 1),
        })
    }

    /// The curve of another tool's log, which has nothing before its first point.
    pub fn logged_curve(&self, most_bins: usize, value: impl Values) -> Series {
        self.binned(most_bins, value, |_, next| next.checked_sub(1).map_or(f64::NAN, value))
    }

    /// The curve of a number that only episodes with an update have. It is minus infinity before the first update and
    /// infinity once diverged, so that every run has a rank.
    pub fn curve_of_updates(&self, most_bins: usize, diverged: bool, value: impl Values) -> Series {
        let last = (0..self.ends.len()).rev().find(|&place| !value(place).is_nan());
        let under_way = mean((0..self.cut_off.len()).map(|place| value(self.ends.len() + place)));
        self.binned(most_bins, value, |height, next| match height {
            _ if next == self.ends.len() && !under_way.is_nan() => under_way,
            _ if diverged && last.is_none_or(|last| last < next) => f64::INFINITY,
            _ if height.is_nan() => f64::NEG_INFINITY,
            _ => height,
        })
    }
}
