//! The report in words and tables.

pub(crate) mod findings;
pub(crate) mod markup;
pub(crate) mod numbers;
pub(crate) mod settings;
pub(crate) mod table;
pub(crate) mod verdict;

use unicode_width::UnicodeWidthStr;

use crate::analysis::Analysis;

const TERMINAL_WIDTH: f64 = 100.0;
const WIDEST_TABLE: usize = 116;

/// All that the terminal shows, ending on `postscript`.
pub(crate) fn terminal(analysis: &Analysis, postscript: Option<String>) -> String {
    let paragraph = |text: &String| wrap(&printable(text), TERMINAL_WIDTH, |line| line.width() as f64).join("\n");
    let mut main = table::main(analysis);
    // A row that wraps cannot be read; the files keep every interval.
    for column in ["solved", "median"] {
        if markup::plain(&main).lines().any(|line| line.width() > WIDEST_TABLE) {
            main.drop_intervals(column);
        }
    }
    let mut blocks = vec![paragraph(&analysis.study.title)];
    blocks.extend(findings::missing(analysis.study).iter().map(paragraph));
    for table in [Some(main), table::pooled(analysis)].into_iter().flatten() {
        blocks.push(format!("{}{}", markup::plain(&table), paragraph(&table.note)));
    }
    blocks.extend(verdict::paragraphs(analysis).iter().chain(&postscript).map(paragraph));
    blocks.join("\n\n") + "\n"
}

/// `text` with control characters spelled out, so that a name cannot steer a terminal or break a file.
pub(crate) fn printable(text: &str) -> String {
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
pub(crate) fn wrap(text: &str, limit: f64, width: impl Fn(&str) -> f64) -> Vec<String> {
    let (mut lines, mut used): (Vec<String>, f64) = (Vec::new(), 0.0);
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

/// "a", "a and b", "a, b and c"; past `at_most` items, the rest are only counted.
pub(crate) fn list(items: impl IntoIterator<Item = impl Into<String>>, at_most: usize) -> String {
    let mut items: Vec<String> = items.into_iter().map(Into::into).collect();
    if items.len() > at_most + 1 {
        let rest = items.split_off(at_most).len();
        items.push(format!("{rest} more"));
    }
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// "1 run", "2 runs".
pub(crate) fn count(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", numbers::grouped(count as f64, 0), if count == 1 { "" } else { "s" })
}

/// `words` with a capital first letter. Never for users' names.
pub(crate) fn capitalised(words: &str) -> String {
    let mut letters = words.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
