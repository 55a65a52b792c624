//! Axes whose range is always finite and never flat, with their ticks.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use qsweep_core::text::grouped;

const MOST_TICKS: f64 = 7.0;
const LARGEST: f64 = 1e300;

/// One axis of a panel.
#[derive(Clone)]
pub struct Axis {
    /// What it measures.
    pub label: String,
    /// The values at its start and at its end.
    pub range: [f64; 2],
    /// The values that it marks, each with its text.
    pub ticks: Vec<(f64, String)>,
    /// Whether the ticks name rows or columns, rather than measure.
    pub named: bool,
    /// For a logarithmic axis, the size below which it turns linear, so that it can cross zero.
    linear_below: Option<f64>,
}

/// The least and greatest of the finite `values`, moved apart if they are equal.
fn extent(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    let finite = values.into_iter().filter(|value| value.abs() < LARGEST);
    let [low, high] = finite.fold([LARGEST, -LARGEST], |[low, high], value| [low.min(value), high.max(value)]);
    match high - low {
        ..0.0 => [0.0, 1.0],
        span if span <= 1e-9 * high.abs() + 1e-100 => {
            let margin = if high.abs() < 1e-90 { 1.0 } else { high.abs() / 10.0 };
            [low - margin, high + margin]
        }
        _ => [low, high],
    }
}

fn power_of_ten(exponent: f64) -> f64 {
    libm::pow(10.0, exponent)
}

impl Axis {
    /// From the least of `values` to the greatest, exactly.
    pub fn spanning(label: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let range @ [low, high] = extent(values);
        let unit = power_of_ten(libm::log10((high - low) / MOST_TICKS).floor());
        let steps = [1.0, 2.0, 5.0].map(|multiple| multiple * unit);
        let step = steps.into_iter().find(|step| (high - low) / step <= MOST_TICKS).unwrap_or(10.0 * unit);
        let multiples = (low / step - 1e-9).ceil() as i64..=(high / step + 1e-9).floor() as i64;
        let largest = low.abs().max(high.abs());
        let decimals = (-libm::log10(step) - 1e-9).ceil().max(0.0) as usize;
        let text = |value: f64| match largest {
            _ if value == 0.0 => "0".into(),
            _ if step >= 1e9 || largest < 1e-4 => scientific(value),
            _ if step >= 1e5 && largest >= 1e6 => format!("{}M", (value / 1e5).round() / 10.0),
            _ if step >= 1e3 && largest >= 1e4 => format!("{}k", (value / 1e3).round()),
            _ => grouped(value, decimals),
        };
        let ticks = multiples.map(|multiple| multiple as f64 * step).map(|at| (at, text(at).replace('-', "−")));
        Self { label: label.into(), range, ticks: ticks.collect(), named: false, linear_below: None }
    }

    /// Around `values`, with a margin.
    pub fn linear(label: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let [low, high] = extent(values);
        Self::spanning(label, [low - 0.04 * (high - low), high + 0.04 * (high - low)])
    }

    /// For values between 0 and 1, shown as percentages.
    pub fn share(label: &str) -> Self {
        let ticks = (0..=5).map(|fifth| (f64::from(fifth) / 5.0, format!("{}%", 20 * fifth)));
        Self { ticks: ticks.collect(), ..Self::spanning(label, [-0.02, 1.02]) }
    }

    /// With `names` at 0, 1, 2 and so on.
    pub fn names(label: &str, names: impl IntoIterator<Item = String>) -> Self {
        let ticks: Vec<_> = names.into_iter().enumerate().map(|(index, name)| (index as f64, name)).collect();
        let range = [-0.5, ticks.len().max(1) as f64 - 0.5];
        Self { label: label.into(), range, ticks, named: true, linear_below: None }
    }

    /// Turns the axis around.
    pub fn reversed(mut self) -> Self {
        self.range.reverse();
        self
    }

    /// Around `values`. If they reach zero, about the smallest `linear_share` of them lie where it is linear.
    pub fn logarithmic(label: &str, values: &[f64], linear_share: f64) -> Self {
        let [low, high] = extent(values.iter().copied());
        let mut sizes: Vec<_> =
            values.iter().map(|value| value.abs()).filter(|size| (1e-90..LARGEST).contains(size)).collect();
        if sizes.is_empty() {
            return Self::linear(label, [low, high]);
        }
        let crosses_zero = low <= 0.0 && high >= 0.0;
        let small = if crosses_zero {
            qsweep_stats::quantile(&mut sizes, linear_share)
        } else {
            low.abs().min(high.abs()) / 100.0
        };
        let knee = power_of_ten(libm::log10(small).floor());
        // Curves settle at the small end, so that end reaches to a round number.
        let round =
            [500.0, 200.0, 100.0].map(|multiple| multiple * knee).into_iter().find(|&size| size <= 100.0 * small);
        let round = round.filter(|_| !crosses_zero).map_or(low, |size| size.copysign(low));
        let [start, end] = [low.min(round), high.max(round)].map(|value| libm::asinh(value / knee));
        let range = [start - 0.04 * (end - start), end + 0.04 * (end - start)].map(|place| knee * libm::sinh(place));
        let exponents = libm::log10(knee).round() as i32..=libm::log10(range[0].abs().max(range[1].abs())) as i32;
        let ticks_at = |multiples: &[f64], stride: i32| {
            let decades = exponents.clone().skip(usize::from(crosses_zero) * (stride as usize).div_ceil(2));
            let decades =
                decades.filter(|exponent| exponent % stride == 0).map(|exponent| power_of_ten(exponent.into()));
            let sizes = decades.flat_map(|decade| multiples.iter().map(move |multiple| multiple * decade));
            let ticks = sizes.flat_map(|size| [size, -size]).chain([0.0]);
            ticks.filter(|at| (range[0]..=range[1]).contains(at)).collect::<Vec<_>>()
        };
        let sparser = (1..200).map(|stride| ticks_at(&[1.0], stride));
        let mut choices = [ticks_at(&[1.0, 2.0, 5.0], 1), ticks_at(&[1.0, 3.0], 1)].into_iter().chain(sparser);
        let mut ticks = choices.find(|ticks| ticks.len() as f64 <= MOST_TICKS + 1.0).unwrap_or_default();
        // A side of zero that is too short for the next power of ten still shows its scale.
        let bare =
            |at: &f64| crosses_zero && (range[0]..=range[1]).contains(at) && ticks.iter().all(|tick| tick * at <= 0.0);
        let added: Vec<_> = [-knee, knee].into_iter().filter(bare).collect();
        ticks.extend(added);
        ticks.sort_by(f64::total_cmp);
        if ticks.len() < 3 {
            return Self::linear(label, [low, high]);
        }
        let plain = ticks.iter().all(|at| *at == 0.0 || (9e-4..2e4).contains(&at.abs()));
        let text =
            |at: f64| if plain || at == 0.0 { format!("{}", at as f32).replace('-', "−") } else { scientific(at) };
        let ticks = ticks.into_iter().map(|at| (at, text(at))).collect();
        let scale = if crosses_zero { "symlog" } else { "log" };
        Self { label: format!("{label} ({scale} scale)"), range, ticks, named: false, linear_below: Some(knee) }
    }

    /// Adds room at the end for a tick at infinity, where all that lies beyond the axis is drawn.
    pub fn with_infinity(mut self) -> Self {
        let [start, end] = self.range.map(|value| self.scaled(value));
        let further = end + 0.12 * (end - start);
        self.range[1] = self.linear_below.map_or(further, |knee| knee * libm::sinh(further));
        self.ticks.push((self.range[1], "∞".into()));
        self
    }

    fn scaled(&self, value: f64) -> f64 {
        self.linear_below.map_or(value, |knee| libm::asinh(value / knee))
    }

    /// Where `value` lies, from 0 at the axis's start to 1 at its end.
    pub fn place(&self, value: f64) -> f64 {
        let [start, end] = self.range.map(|value| self.scaled(value));
        ((self.scaled(value) - start) / (end - start)).clamp(0.0, 1.0)
    }

    /// Drops ticks evenly, but never zero, until their texts fit side by side into `length`.
    pub(crate) fn thin(&mut self, length: f64, size: impl Fn(&str) -> f64) {
        let zero = self.ticks.iter().position(|tick| tick.0 == 0.0).unwrap_or(0);
        let fits = |stride: &usize| {
            let kept: Vec<_> = self.ticks.iter().skip(zero % stride).step_by(*stride).collect();
            kept.windows(2).all(|pair| {
                (self.place(pair[1].0) - self.place(pair[0].0)).abs() * length
                    >= (size(&pair[0].1) + size(&pair[1].1)) / 2.0
            })
        };
        let stride = (1..self.ticks.len()).find(fits).unwrap_or(self.ticks.len().max(1));
        self.ticks = self.ticks.drain(..).skip(zero % stride).step_by(stride).collect();
    }
}

/// "10⁻³" or "2.5×10⁹".
fn scientific(value: f64) -> String {
    let text = format!("{:e}", value.abs() as f32);
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let raise = |letter| "-0123456789".find(letter).and_then(|index| "⁻⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(index));
    let sign = if value < 0.0 { "−" } else { "" };
    let factor = if digits == "1" { String::new() } else { format!("{digits}×") };
    format!("{sign}{factor}10{}", exponent.chars().filter_map(raise).collect::<String>())
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (start, end): (i32, i32)) -> i32 {
        start + (self.place(*value) * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() { Vec::new() } else { self.ticks.iter().map(|tick| tick.0).collect() }
    }

    fn range(&self) -> Range<f64> {
        self.range[0]..self.range[1]
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, value: &f64) -> String {
        self.ticks.iter().find(|tick| tick.0 == *value).map_or_else(String::new, |tick| tick.1.clone())
    }
}
