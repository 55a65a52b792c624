//! Text for and from people: counts, lists, safe names, and files as they save them.

use std::borrow::Cow;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

/// "1 run", "2 runs", "12,000 runs".
pub fn count(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count as f64, 0), if count == 1 { "" } else { "s" })
}

/// With commas between thousands from 10,000 on, and a power of ten where digits would not be read.
pub fn grouped(value: f64, decimals: usize) -> String {
    if value.abs() >= 1e12 || !value.is_finite() || (decimals > 8 && value.abs() < 1e-4) {
        return if value == 0.0 { "0".into() } else { format!("{value:.3e}") };
    }
    let mut text = format!("{:.*}", decimals.min(12), value.abs());
    let whole = text.find('.').unwrap_or(text.len());
    if whole > 4 {
        (1..whole).rev().filter(|digit| (whole - digit) % 3 == 0).for_each(|digit| text.insert(digit, ','));
    }
    if value < 0.0 && text.contains(|digit| ('1'..='9').contains(&digit)) {
        text.insert(0, '-');
    }
    text
}

/// "a", "a and b", "a, b and c"; past `at_most` items, the rest are only counted.
pub fn list(items: impl IntoIterator<Item = impl Into<String>>, at_most: usize) -> String {
    let mut items: Vec<String> = items.into_iter().map(Into::into).collect();
    if items.len() > at_most.saturating_add(1) {
        let rest = items.split_off(at_most).len();
        items.push(format!("{rest} more"));
    }
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// "seed 4", or "seeds 1, 3 to 5 and 9", for ascending seeds. Past `at_most` stretches, the rest are only counted.
pub fn seeds(seeds: &[u64], at_most: usize) -> String {
    let stretches = seeds.chunk_by(|a, b| a + 1 == *b).flat_map(|stretch| match stretch {
        [first, _, .., last] => vec![format!("{first} to {last}")],
        few => few.iter().map(u64::to_string).collect(),
    });
    format!("seed{} {}", if seeds.len() == 1 { "" } else { "s" }, list(stretches, at_most))
}

/// The number of seeds in a range.
pub fn seed_count(seeds: &Range<u64>) -> usize {
    seeds.end.saturating_sub(seeds.start) as usize
}

/// `words` with a capital first letter. Never for users' names.
pub fn capitalised(words: &str) -> String {
    let mut letters = words.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// `text` with control characters spelled out, so that a name cannot steer a terminal or break a file.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        if letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}') {
            shown.extend(letter.escape_default());
        } else {
            shown.push(letter);
        }
    }
    shown
}

/// Breaks `text` at spaces into lines that are at most `limit` wide, where its words allow.
pub fn wrap(text: &str, limit: f64, width: impl Fn(&str) -> f64) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    let mut used = 0.0;
    for word in text.split(' ') {
        used += width(" ") + width(word);
        match lines.last_mut() {
            Some(line) if used <= limit => line.extend([" ", word]),
            _ => {
                lines.push(word.into());
                used = width(word);
            }
        }
    }
    lines
}

/// The distinct items, in the order in which they first appear.
pub fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}

/// Reads a text file of at most `most_mebibytes`, in UTF-8 or in the encoding that its byte-order mark names.
/// Every line end becomes `\n`.
pub fn read_file(path: &Path, most_mebibytes: u64) -> Result<String, String> {
    let most_bytes = most_mebibytes << 20;
    let file = std::fs::File::open(path).map_err(|error| error.to_string())?;
    let size = file.metadata().map_or(0, |metadata| metadata.len());
    let mut bytes = Vec::with_capacity(size.min(most_bytes) as usize + 1);
    if size <= most_bytes {
        file.take(most_bytes + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    }
    if size.max(bytes.len() as u64) > most_bytes {
        return Err(format!("the file is larger than the limit of {most_mebibytes} MiB"));
    }
    let text = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n");
    match text.find('\0').or_else(|| text.find(char::REPLACEMENT_CHARACTER)) {
        Some(offset) => {
            let line = 1 + text[..offset].matches('\n').count();
            Err(format!("line {line} is not UTF-8 text; save the file as UTF-8"))
        }
        None => Ok(text),
    }
}

/// Whether a spreadsheet would run `text` as a formula, with or without its leading apostrophes.
fn is_formula(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    bare.starts_with(['=', '+', '-', '@', '\t', '\r']) && !bare.parse::<f64>().is_ok_and(f64::is_finite)
}

/// Keeps a name as text in a spreadsheet, by the apostrophe that spreadsheets use for it.
pub fn guard(text: &str) -> Cow<'_, str> {
    if is_formula(text) { format!("'{text}").into() } else { text.into() }
}

/// The inverse of [`guard`].
pub fn unguard(field: &str) -> &str {
    field.strip_prefix('\'').filter(|text| is_formula(text)).unwrap_or(field)
}
