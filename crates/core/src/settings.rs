//! Settings declared once: [`settings!`](crate::settings!) turns a key's name, type, default, range
//! and help into a typed struct, its checks and its row in the manual.

use std::fmt::Debug;
use std::ops::RangeInclusive;

pub use toml::{Table, Value};

/// A setting that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{key}`: {cause}")]
pub struct Invalid {
    /// The key at fault.
    pub key: String,
    /// What is wrong, in lower case and without a full stop.
    pub cause: String,
    /// The line at fault within a text or a list of rows, counted from 1.
    pub line: Option<usize>,
}

impl Invalid {
    /// A fault in the value of `key`.
    pub fn new(key: &str, cause: impl Into<String>) -> Self {
        Self { key: key.into(), cause: cause.into(), line: None }
    }

    /// The same fault, on one line of the value.
    pub fn on_line(self, line: usize) -> Self {
        Self { line: Some(line), ..self }
    }
}

/// The description of one key.
#[derive(Clone, Debug)]
pub struct Key {
    /// The key as written in a file.
    pub name: &'static str,
    /// What it means.
    pub help: &'static str,
    /// Its value when it is left out, if it then has one.
    pub default: Option<Value>,
    /// Checks a value and returns it in its one canonical form.
    pub check: fn(&Value) -> Result<Option<Value>, String>,
}

/// A group of settings; see [`settings!`](crate::settings!).
pub trait Settings: Sized + 'static {
    /// The keys, in the order of declaration.
    fn keys() -> Vec<Key>;
    /// Reads this group's keys from `table`, ignoring any others.
    fn read(table: &Table) -> Result<Self, Invalid>;
    /// Every key that has a value.
    fn write(&self) -> Table;
}

impl Settings for () {
    fn keys() -> Vec<Key> {
        Vec::new()
    }
    fn read(_: &Table) -> Result<Self, Invalid> {
        Ok(())
    }
    fn write(&self) -> Table {
        Table::new()
    }
}

impl<A: Settings, B: Settings> Settings for (A, B) {
    fn keys() -> Vec<Key> {
        [A::keys(), B::keys()].concat()
    }
    fn read(table: &Table) -> Result<Self, Invalid> {
        Ok((A::read(table)?, B::read(table)?))
    }
    fn write(&self) -> Table {
        self.0.write().into_iter().chain(self.1.write()).collect()
    }
}

/// A type that a setting can have.
pub trait Field: Sized {
    /// Reads a value, or says what is wrong with it.
    fn parse(value: &Value) -> Result<Self, String>;
    /// The canonical form; `None` if the setting is unset.
    fn value(&self) -> Option<Value>;
}

/// The message for a value of the wrong kind.
pub fn expected(what: &str, found: &Value) -> String {
    format!("expected {what}, found {found}")
}

/// The sentence that offers the valid names that `name` is a slip or the start of, or else all of them.
///
/// Nothing further off is offered, since a name that is merely alike tends to mean something else.
pub fn nearest<'a>(name: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    let valid: Vec<&str> = valid.into_iter().collect();
    let name = name.to_lowercase();
    let most_slips = if name.len() > 4 { 2 } else { 1 };
    // Edit distance is quadratic, and nothing is near a name this long.
    let slips = |other: &str| (name.len() <= 200).then(|| strsim::damerau_levenshtein(&name, &other.to_lowercase()));
    let fewest = valid.iter().filter_map(|other| slips(other)).min().filter(|&fewest| fewest <= most_slips);
    let is_near = |other: &&&str| match fewest {
        Some(_) => slips(other) == fewest,
        None => name.len() > 2 && other.to_lowercase().split('/').any(|word| word.starts_with(&name)),
    };
    let near: Vec<String> = valid.iter().filter(is_near).map(|other| format!("`{other}`")).collect();
    match (near.len(), valid.len()) {
        (1..=3, _) => format!("did you mean {}?", near.join(" or ")),
        (_, 0) => "there are none".into(),
        _ => format!("choose from {}", valid.join(", ")),
    }
}

/// Checks every number in `value`, however nested, against `range`.
pub fn within<T: Into<f64> + Copy + Debug>(value: &Value, range: &RangeInclusive<T>) -> Result<(), String> {
    let low: f64 = (*range.start()).into();
    let high: f64 = (*range.end()).into();
    match (value, f64::parse(value)) {
        (Value::Array(items), _) => items.iter().try_for_each(|item| within(item, range)),
        (_, Ok(number)) if number < low => Err(format!("must be at least {:?}, found {number:?}", range.start())),
        (_, Ok(number)) if number > high => Err(format!("must be at most {:?}, found {number:?}", range.end())),
        _ => Ok(()),
    }
    .map_err(|cause| cause.strip_suffix(".0").map_or_else(|| cause.clone(), str::to_owned))
}

impl Field for f64 {
    fn parse(value: &Value) -> Result<Self, String> {
        match *value {
            Value::Integer(whole) => Ok(whole as f64),
            Value::Float(number) if number.is_finite() => Ok(number),
            _ => Err(expected("a finite number", value)),
        }
    }
    fn value(&self) -> Option<Value> {
        Some(Value::Float(*self))
    }
}

macro_rules! count_fields {
    ($($count:ty),*) => {$(
        impl Field for $count {
            fn parse(value: &Value) -> Result<Self, String> {
                // Floats are exact up to 2^53, and `1e5` is a float to TOML.
                let limit = (<$count>::MAX as f64).min((1u64 << 53) as f64 - 1.0);
                match f64::parse(value) {
                    Ok(number) if number > limit => Err(format!("{number:?} is too large")),
                    Ok(number) if number >= 0.0 && number.fract() == 0.0 => Ok(number as $count),
                    _ => Err(expected("a whole number that is not negative", value)),
                }
            }
            fn value(&self) -> Option<Value> {
                Some(Value::Integer(*self as i64))
            }
        }
    )*};
}
count_fields!(u32, u64, usize);

impl Field for bool {
    fn parse(value: &Value) -> Result<Self, String> {
        value.as_bool().ok_or_else(|| expected("true or false", value))
    }
    fn value(&self) -> Option<Value> {
        Some(Value::Boolean(*self))
    }
}

impl Field for String {
    fn parse(value: &Value) -> Result<Self, String> {
        value.as_str().map(|text| text.replace("\r\n", "\n")).ok_or_else(|| expected("text in quotes", value))
    }
    fn value(&self) -> Option<Value> {
        Some(Value::String(self.clone()))
    }
}

impl Field for Table {
    fn parse(value: &Value) -> Result<Self, String> {
        value.as_table().cloned().ok_or_else(|| expected("a table such as { key = 1 }", value))
    }
    fn value(&self) -> Option<Value> {
        Some(Value::Table(self.clone()))
    }
}

/// Reads a table that may hold only the keys of `S`, for a setting that is itself a group of settings.
pub fn nested<S: Settings>(value: &Value) -> Result<S, String> {
    let table = Table::parse(value)?;
    let names: Vec<&str> = S::keys().iter().map(|key| key.name).collect();
    match table.keys().find(|name| !names.contains(&name.as_str())) {
        Some(name) => Err(format!("unknown key `{name}`; {}", nearest(name, names))),
        None => S::read(&table).map_err(|invalid| invalid.to_string()),
    }
}

impl<T: Field> Field for Option<T> {
    fn parse(value: &Value) -> Result<Self, String> {
        T::parse(value).map(Some)
    }
    fn value(&self) -> Option<Value> {
        self.as_ref().and_then(T::value)
    }
}

impl<T: Field> Field for Vec<T> {
    fn parse(value: &Value) -> Result<Self, String> {
        value.as_array().ok_or_else(|| expected("a list in square brackets", value))?.iter().map(T::parse).collect()
    }
    fn value(&self) -> Option<Value> {
        Some(Value::Array(self.iter().filter_map(T::value).collect()))
    }
}

/// A range, written `[low, high]`.
impl Field for [f64; 2] {
    fn parse(value: &Value) -> Result<Self, String> {
        match Vec::<f64>::parse(value).as_deref() {
            Ok(&[low, high]) if low <= high => Ok([low, high]),
            _ => Err(expected("a range [low, high]", value)),
        }
    }
    fn value(&self) -> Option<Value> {
        self.to_vec().value()
    }
}

/// Declares a struct of settings. Each field has one line of help, a default and optionally a range.
///
/// ```
/// use qsweep_core::settings::{Settings, Table};
///
/// qsweep_core::settings! {
///     /// The settings of a corridor.
///     pub struct Corridor {
///         /// Squares from the start to the goal.
///         length: usize = 10, 2..=1000;
///     }
/// }
///
/// let table: Table = "length = 1e2".parse().unwrap();
/// assert_eq!(Corridor::read(&table).unwrap().length, 100);
/// ```
#[macro_export]
macro_rules! settings {
    (
        $(#[$meta:meta])*
        $visibility:vis struct $name:ident {
            $($(#[doc = $help:literal])+ $field:ident: $kind:ty = $default:expr $(, $range:expr)?;)*
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq)]
        $visibility struct $name {
            $($(#[doc = $help])+ pub $field: $kind,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: $default,)* }
            }
        }

        const _: () = {
            use $crate::settings::{Field, Invalid, Key, Settings, Table, Value};

            $(fn $field(value: &Value) -> Result<$kind, String> {
                let parsed = <$kind as Field>::parse(value)?;
                $($crate::settings::within(value, &$range)?;)?
                Ok(parsed)
            })*

            impl Settings for $name {
                fn keys() -> Vec<Key> {
                    let defaults = Self::default();
                    vec![$(Key {
                        name: stringify!($field),
                        help: concat!($($help),+).trim(),
                        default: Field::value(&defaults.$field),
                        check: |value| $field(value).map(|parsed| Field::value(&parsed)),
                    },)*]
                }

                fn read(table: &Table) -> Result<Self, Invalid> {
                    let mut settings = Self::default();
                    $(if let Some(value) = table.get(stringify!($field)) {
                        settings.$field = $field(value).map_err(|cause| Invalid::new(stringify!($field), cause))?;
                    })*
                    Ok(settings)
                }

                fn write(&self) -> Table {
                    let values = [$((stringify!($field), Field::value(&self.$field)),)*];
                    values.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
                }
            }
        };
    };
}

/// Declares an enum that a setting chooses from by name, in any letter case.
#[macro_export]
macro_rules! choices {
    (
        $(#[$meta:meta])*
        $visibility:vis enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $text:literal,)+ }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $visibility enum $name { $($(#[$variant_meta])* $variant,)+ }

        impl $crate::settings::Field for $name {
            fn parse(value: &$crate::settings::Value) -> Result<Self, String> {
                let text = <String as $crate::settings::Field>::parse(value)?;
                $(if text.eq_ignore_ascii_case($text) {
                    return Ok(Self::$variant);
                })+
                Err(format!("unknown choice `{text}`; {}", $crate::settings::nearest(&text, [$($text),+])))
            }

            fn value(&self) -> Option<$crate::settings::Value> {
                Some(match self { $(Self::$variant => $text,)+ }.into())
            }
        }
    };
}
