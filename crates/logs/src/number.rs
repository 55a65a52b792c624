//! Numbers with a decimal point or comma, and perhaps thousands marked off.

/// Sums of squares of such numbers stay finite, and the numbers themselves fit a curve's `f32`.
const LARGEST: f64 = 1e38;

/// How a column marks its decimals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DecimalMark {
    mark: char,
    /// Whether one of its numbers shows this, rather than just the file's separator.
    evident: bool,
}

impl DecimalMark {
    /// Spreadsheets turn to semicolons where the comma marks decimals.
    pub fn usual(separator: u8) -> Self {
        Self { mark: if separator == b';' { ',' } else { '.' }, evident: false }
    }
}

fn other(mark: char) -> char {
    if mark == ',' { '.' } else { ',' }
}

/// The digits of `whole`, if `group` or a space stands between its thousands and nowhere else.
fn ungrouped(whole: &str, group: char) -> Option<String> {
    let mut parts = whole.split([group, ' ', '\u{a0}', '\u{202f}', '\'', '’', '_']);
    let first = parts.next().filter(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'))?;
    parts.try_fold(first.to_owned(), |digits, part| (part.len() == 3).then(|| digits + part))
}

fn read(text: &str, mark: char) -> Option<f64> {
    if let Some(value) = text.parse().ok().filter(|_| mark == '.' || !text.contains('.')) {
        return Some(value);
    }
    let (sign, digits) = match text.strip_prefix(['-', '−']) {
        Some(digits) => ("-", digits),
        None => ("+", text.strip_prefix('+').unwrap_or(text)),
    };
    let (whole, fraction) = digits.split_once(mark).map_or((digits, None), |(whole, fraction)| (whole, Some(fraction)));
    let whole = ungrouped(whole, other(mark)).unwrap_or_else(|| whole.into());
    let point = if fraction.is_some() { "." } else { "" };
    format!("{sign}{whole}{point}{}", fraction.unwrap_or_default()).parse().ok().filter(|_| !whole.contains('.'))
}

/// The mark that `text` shows, if it can be read in one way only.
pub fn evident_mark(text: &str) -> Option<DecimalMark> {
    match (read(text, '.'), read(text, ',')) {
        (Some(_), None) => Some(DecimalMark { mark: '.', evident: true }),
        (None, Some(_)) => Some(DecimalMark { mark: ',', evident: true }),
        _ => None,
    }
}

/// Refuses a number that no mean could be taken of.
pub fn check_size(value: f64) -> Result<f64, &'static str> {
    match value.abs() {
        ..=LARGEST => Ok(value),
        _ if value.is_finite() => Err("is beyond the limit of 1e38"),
        _ => Err("is not a finite number; give a failed run the score that it earned"),
    }
}

/// The number, or what is wrong with it.
pub fn parse(text: &str, DecimalMark { mark, evident }: DecimalMark) -> Result<f64, &'static str> {
    match read(text, mark) {
        Some(_) if !evident && text.contains(other(mark)) => Err(
            "could have decimals or thousands; save the file without thousands separators, or with one more decimal",
        ),
        Some(value) => check_size(value),
        None if read(text, other(mark)).is_some() => Err("has another decimal mark than the rest of its column"),
        None => Err("is not a number"),
    }
}

/// A whole number, also as `12.0` or `1e5`. With `1.000` only the reading as thousands is likely.
pub fn parse_count(text: &str) -> Option<u64> {
    text.parse().ok().or_else(|| {
        let readings = ['.', ','].into_iter().filter_map(|mark| read(text, mark));
        readings.filter(|value| value.fract() == 0.0 && (0.0..9e15).contains(value)).map(|value| value as u64).max()
    })
}
