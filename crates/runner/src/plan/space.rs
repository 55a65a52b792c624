//! The values that tuning may give a key.

use qsweep_analysis::{Scale, TunedKey};
use qsweep_core::settings::{Field, Value};

use super::entries::as_text;
use super::keys::Keys;

/// One tuned key.
#[derive(Clone)]
pub(crate) struct Dimension {
    pub key: TunedKey,
    /// Empty for a range.
    choices: Vec<Value>,
    is_count: bool,
}

impl Dimension {
    /// `values` are the choices, or with a `scale` the two ends. `default` is the value that the key has untuned.
    pub(super) fn new(
        name: &str,
        values: Vec<Value>,
        scale: Option<&str>,
        default: Option<&Value>,
        keys: &Keys,
    ) -> Result<Self, String> {
        // An argument of the user's has no declared type, so its default speaks for it.
        let is_count =
            values.iter().all(Value::is_integer) && !(name.contains('.') && default.is_some_and(Value::is_float));
        let numbers: Vec<f64> = values.iter().filter_map(|value| f64::parse(value).ok()).collect();
        let low = numbers.iter().copied().fold(f64::INFINITY, f64::min);
        let high = numbers.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let is_refused = |end: f64, side: f64| {
            let beyond = if is_count {
                Value::Integer((end + side) as i64)
            } else {
                Value::Float(end + side * 1e-9 * end.abs().max(1e-30))
            };
            !keys.takes(name, &beyond)
        };
        let is_closed = [is_refused(low, -1.0), is_refused(high, 1.0)];
        let scale = match scale {
            None => Scale::Choices(values.iter().map(as_text).collect()),
            Some(_) if numbers != [low, high] || low == high => {
                return Err("a range is two numbers, the lower one first".into());
            }
            Some("log") if low <= 0.0 => return Err("a `log` range must lie above zero".into()),
            Some("log") => Scale::Log([low, high]),
            Some(_) => Scale::Linear([low, high]),
        };
        let choices = if matches!(scale, Scale::Choices(_)) { values } else { Vec::new() };
        Ok(Self { key: TunedKey { name: name.into(), scale, is_closed }, choices, is_count })
    }

    /// The number of its choices; `None` for a range.
    pub fn choices(&self) -> Option<usize> {
        Some(self.choices.len()).filter(|&count| count > 0)
    }

    /// Whether nearby places mean similar values.
    pub fn is_ordered(&self) -> bool {
        let numbers: Result<Vec<f64>, _> = self.choices.iter().map(f64::parse).collect();
        numbers.is_ok_and(|numbers| numbers.is_sorted() || numbers.iter().rev().is_sorted())
    }

    /// The value at a place from 0 to 1. It has no more digits than could matter, so that it can be typed again.
    pub fn at(&self, place: f64) -> Value {
        let (number, fineness, [low, high]) = match self.key.scale {
            Scale::Choices(_) => {
                return self.choices[((place * self.choices.len() as f64) as usize).min(self.choices.len() - 1)]
                    .clone();
            }
            Scale::Linear(ends @ [low, high]) => (low + (high - low) * place, high - low, ends),
            Scale::Log(ends @ [low, high]) => {
                let number = low * libm::pow(high / low, place);
                (number, number * libm::log(high / low).min(1.0), ends)
            }
        };
        if self.is_count {
            return Value::Integer(number.round() as i64);
        }
        let exponent = libm::log10(fineness / 100.0).floor();
        let rounded = format!("{}e{exponent}", (number / libm::exp10(exponent)).round()).parse().unwrap_or(number);
        Value::Float(rounded.clamp(low, high))
    }

    /// As an experiment file has it.
    pub(super) fn written(&self) -> Value {
        let ends = vec![self.end(0), self.end(1)];
        match self.key.scale {
            Scale::Choices(_) => self.choices.clone().into(),
            Scale::Log(_) => Value::Table([("log".into(), ends.into())].into_iter().collect()),
            Scale::Linear(_) => Value::Table([("linear".into(), ends.into())].into_iter().collect()),
        }
    }

    fn end(&self, side: usize) -> Value {
        match self.key.scale {
            Scale::Log(ends) | Scale::Linear(ends) if self.is_count => Value::Integer(ends[side] as i64),
            Scale::Log(ends) | Scale::Linear(ends) => Value::Float(ends[side]),
            Scale::Choices(_) => self.at(side as f64),
        }
    }

    /// Every choice, or both ends.
    pub(super) fn extremes(&self) -> Vec<Value> {
        if self.choices.is_empty() { vec![self.end(0), self.end(1)] } else { self.choices.clone() }
    }
}
