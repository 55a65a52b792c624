//! Whether a last row that has no line end is whole.

use std::collections::BTreeSet;

use csv::StringRecord;

use crate::number::parse_count;
use crate::sheet::Column;

/// How long a number is. Any with decimals is longer than any without.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Size {
    Digits(usize),
    Decimals(usize),
}

fn size(field: &str) -> Option<Size> {
    let digits = field.strip_prefix('-').unwrap_or(field);
    let size = digits.split_once(['.', ',']).map_or(Size::Digits(digits.len()), |(_, rest)| Size::Decimals(rest.len()));
    digits.starts_with(|letter: char| letter.is_ascii_digit()).then_some(size)
}

fn last_field(record: &StringRecord) -> &str {
    record.iter().next_back().unwrap_or_default().trim()
}

/// Whether the rows above show that nothing is missing from the last field of `row`.
///
/// A name must have been seen before, and a number must have as many decimals as any. A whole number proves nothing,
/// since 10 may be the first 100. But if the row ends its run where the earlier runs end, the table is complete, and a
/// number of any size that has been seen will do.
pub fn ends_whole(row: &StringRecord, above: impl Iterator<Item = StringRecord>, axis: Option<Column>) -> bool {
    let field = last_field(row);
    let position = |record: &StringRecord| parse_count(record.get(axis?.0)?.trim());
    let mut is_seen = false;
    let mut sizes = BTreeSet::new();
    let mut furthest = None;
    for record in above {
        is_seen |= last_field(&record) == field;
        sizes.extend(size(last_field(&record)));
        furthest = furthest.max(position(&record));
    }
    let is_complete = furthest.is_some() && furthest == position(row);
    match size(field) {
        None => is_seen && !field.is_empty(),
        Some(own) if is_complete && (sizes.contains(&own) || sizes.last() < Some(&own)) => true,
        Some(Size::Digits(_)) => false,
        Some(own) => sizes.last().is_some_and(|longest| *longest <= own),
    }
}
