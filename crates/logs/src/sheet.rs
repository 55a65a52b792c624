//! A table in a text file, as pandas, R or a spreadsheet saves it.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use csv::StringRecord;
use qsweep_core::text::{list, read_file, unguard};

use crate::metric::plain;
use crate::number::{self, DecimalMark};
use crate::{Error, torn};

const MOST_MEBIBYTES: u64 = 256;
/// The header must be among this many first lines, and no longer than this many bytes.
const HEADER_LINES: usize = 100;
const HEADER_BYTES: usize = 1 << 20;

pub struct Sheet {
    pub path: PathBuf,
    /// With `\n` for every line end.
    pub text: String,
    /// As the file has them.
    pub header: Vec<String>,
    /// Where the rows start in `text`.
    body: usize,
    separator: u8,
}

/// A column's place.
#[derive(Clone, Copy, PartialEq)]
pub struct Column(pub usize);

/// A column of numbers.
#[derive(Clone, Copy)]
pub struct Numbers(Column, DecimalMark);

impl Numbers {
    pub fn column(self) -> Column {
        self.0
    }
}

/// Says whether a line's fields, in plain form, make the header.
pub type IsHeader<'a> = &'a dyn Fn(&[String]) -> bool;

pub struct Row<'a> {
    sheet: &'a Sheet,
    record: &'a StringRecord,
    /// 1 where R has put a row name before the fields that the header names.
    skipped: usize,
    /// Where the row starts in the sheet's text.
    pub offset: usize,
}

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(text.as_bytes())
}

fn fields_of(line: &str, separator: u8) -> Option<Vec<String>> {
    // Setting up a reader takes longer than reading a small file.
    if !line.contains('"') {
        return Some(line.trim_end_matches('\n').split(char::from(separator)).map(String::from).collect());
    }
    Some(reader(line, separator).records().next()?.ok()?.iter().map(String::from).collect())
}

/// Whether it is the line of JSON that starts a monitor file.
pub fn is_preamble(line: &str) -> bool {
    line.strip_prefix('#').is_some_and(|rest| rest.trim_start().starts_with('{'))
}

fn quoted(names: &[String]) -> String {
    list(names.iter().map(|name| format!("`{}`", excerpt(name))), 12)
}

fn line_at(text: &str, offset: usize) -> u64 {
    1 + text.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count() as u64
}

impl Sheet {
    pub fn read_text(path: &Path) -> Result<String, Error> {
        read_file(path, MOST_MEBIBYTES).map_err(|cause| Error::in_file(path, cause))
    }

    /// The table under the first line that names all these columns.
    pub fn open(path: &Path, names: &[&str]) -> Result<Self, Error> {
        let has_all = |fields: &[String]| names.iter().all(|name| fields.iter().any(|field| field == name));
        Self::new(path, Self::read_text(path)?, &[&has_all])
    }

    /// The table under the first line that passes the first of the `tests`, or failing that the next.
    pub fn new(path: &Path, text: String, tests: &[IsHeader]) -> Result<Self, Error> {
        let lines = || text.split_inclusive('\n').take(HEADER_LINES).take_while(|line| line.len() < HEADER_BYTES);
        let readings = || {
            let ends = lines().scan(0, |end, line| {
                *end += line.len();
                Some((*end, line))
            });
            ends.flat_map(|(end, line)| b",;\t|".map(|separator| (end, line, separator))).filter_map(
                |(end, line, separator)| {
                    let has_several = line.as_bytes().contains(&separator);
                    Some((end, separator, (has_several && !is_preamble(line)).then(|| fields_of(line, separator))??))
                },
            )
        };
        let passes =
            |test: &IsHeader, fields: &[String]| test(&Vec::from_iter(fields.iter().map(|field| plain(field))));
        if let Some((body, separator, header)) =
            tests.iter().find_map(|test| readings().find(|found| passes(test, &found.2)))
        {
            return Ok(Self { path: path.into(), text, header, body, separator });
        }
        Err(match readings().min_by_key(|(.., fields)| std::cmp::Reverse(fields.len())) {
            Some((end, _, fields)) => {
                let cause = format!("the header has no column that qsweep knows, only {}", quoted(&fields));
                Error::on_line(path, line_at(&text, end - 1), cause + "; name them with `--column ROLE=NAME`")
            }
            None if text.trim().is_empty() => Error::in_file(path, "the file is empty"),
            None => Error::in_file(
                path,
                "there is no header with two or more names, such as `episode,return` or `arm,score`",
            ),
        })
    }

    pub fn error_at(&self, offset: usize, message: impl Display) -> Error {
        Error::on_line(&self.path, self.line_at(offset), message)
    }

    pub fn header_error(&self, message: impl Display) -> Error {
        self.error_at(self.body - 1, message)
    }

    pub fn line_at(&self, offset: usize) -> u64 {
        line_at(&self.text, offset)
    }

    /// The column with the first of `names` that the header has, in any letter case.
    pub fn column(&self, names: &[&str]) -> Result<Option<Column>, Error> {
        for name in names {
            let mut places = (0..self.header.len()).filter(|&place| plain(&self.header[place]) == plain(name));
            match (places.next(), places.next()) {
                (Some(_), Some(_)) => {
                    return Err(self.header_error(format!("two columns are called `{name}`")));
                }
                (Some(place), None) => return Ok(Some(Column(place))),
                (None, _) => {}
            }
        }
        Ok(None)
    }

    pub fn required(&self, names: &[&str]) -> Result<Column, Error> {
        let lacking = || format!("the header has no `{}` column, only {}", names[0], quoted(&self.header));
        self.column(names)?.ok_or_else(|| self.header_error(lacking()))
    }

    /// `column` as numbers, with the decimal mark of its first number that shows one beyond doubt.
    pub fn numbers(&self, column: Column) -> Numbers {
        let mut mark = DecimalMark::usual(self.separator);
        if self.separator != b',' || self.text[self.body..].contains('"') {
            // The error only ends the search; faults are reported when the rows are read.
            let _ = self.for_each_row(|row| match number::evident_mark(row.field(column)) {
                Some(evident) => {
                    mark = evident;
                    Err(Error(String::new()))
                }
                None => Ok(()),
            });
        }
        Numbers(column, mark)
    }

    /// Drops the last row of a log if the writer may have been stopped within it, and says so.
    ///
    /// A file can also just lack its last line end. The row then stays if it has all its fields, and the last of them
    /// is quoted, is not read, or is shown to be whole by the rows above. `axis` counts steps or episodes.
    pub fn drop_torn_row(&mut self, is_read: impl Fn(Column) -> bool, axis: Option<Column>) -> bool {
        let rows = &self.text[self.body..];
        let (above, last) = rows.rsplit_once('\n').unwrap_or(("", rows));
        if last.trim().is_empty() {
            return false;
        }
        let record = reader(last, self.separator).records().flatten().next().unwrap_or_default();
        let has_all = last.matches('"').count().is_multiple_of(2) && record.len() >= self.header.len();
        let above = reader(above, self.separator).into_records().flatten();
        let is_unread = !is_read(Column(self.header.len() - 1));
        let is_whole = has_all && (last.ends_with('"') || is_unread || torn::ends_whole(&record, above, axis));
        if !is_whole {
            self.text.truncate(self.text.len() - last.len());
        }
        !is_whole
    }

    /// Visits each row but blank ones and repeats of the header, until an error.
    pub fn for_each_row(&self, mut visit: impl FnMut(&Row) -> Result<(), Error>) -> Result<(), Error> {
        let mut reader = reader(&self.text[self.body..], self.separator);
        let mut record = StringRecord::new();
        let mut end = self.body;
        let mut row_names = None;
        while reader.read_record(&mut record).map_err(|reason| self.error_at(end, reason))? {
            let start = std::mem::replace(&mut end, self.body + reader.position().byte() as usize);
            let raw = self.text.get(start..end).unwrap_or_default().trim_start_matches('\n');
            let offset = end - raw.len();
            if raw.trim_end().contains('\n') && raw.matches('"').count() % 2 == 1 {
                return Err(self.error_at(offset, "a quotation mark is opened here and never closed"));
            }
            let filled = record.len() - record.iter().rev().take_while(|field| field.trim().is_empty()).count();
            if filled == 0 || record.iter().eq(&self.header) {
                continue;
            }
            let has_row_name = || raw.starts_with("\"1\"") && record.len() == self.header.len() + 1;
            let skipped = usize::from(*row_names.get_or_insert_with(has_row_name));
            let named = self.header.len() - self.header.iter().rev().take_while(|name| name.trim().is_empty()).count();
            if filled > named + skipped {
                let hint =
                    if self.separator == b',' { "; a name or number with a comma needs quotation marks" } else { "" };
                return Err(
                    self.error_at(offset, format!("the row has {filled} fields, but the header has {named}{hint}"))
                );
            }
            visit(&Row { sheet: self, record: &record, skipped, offset })?;
        }
        Ok(())
    }
}

/// Enough of `text` to find it by.
pub fn excerpt(text: &str) -> String {
    text.chars().take(40).chain(text.chars().nth(40).map(|_| '…')).collect()
}

impl Row<'_> {
    pub fn error(&self, message: impl Display) -> Error {
        self.sheet.error_at(self.offset, message)
    }

    /// The field as it was before a report made it safe for spreadsheets, spaces included.
    pub fn exact(&self, column: Column) -> &str {
        unguard(self.record.get(column.0 + self.skipped).unwrap_or_default())
    }

    pub fn field(&self, column: Column) -> &str {
        self.exact(column).trim()
    }

    fn fault(&self, column: Column, fault: &str) -> Error {
        let heading = self.sheet.header[column.0].trim();
        let field = excerpt(self.field(column));
        self.error(if field.is_empty() {
            format!("the {heading} is empty")
        } else {
            format!("the {heading} `{field}` {fault}")
        })
    }

    /// A field that must not be empty.
    pub fn name(&self, column: Column) -> Result<&str, Error> {
        match self.field(column) {
            name if (1..=1000).contains(&name.len()) => Ok(name),
            _ => Err(self.fault(column, "is longer than 1000 bytes")),
        }
    }

    pub fn number(&self, Numbers(column, mark): Numbers) -> Result<f64, Error> {
        number::parse(self.field(column), mark).map_err(|fault| self.fault(column, fault))
    }

    /// `None` without the column, or if the field is empty.
    pub fn optional_number(&self, numbers: Option<Numbers>) -> Result<Option<f64>, Error> {
        numbers.filter(|numbers| !self.field(numbers.0).is_empty()).map(|numbers| self.number(numbers)).transpose()
    }

    /// `None` where a logger has written nothing, or the mean of no episodes.
    pub fn logged_number(&self, numbers: Numbers) -> Result<Option<f64>, Error> {
        let is_missing = ["nan", "na"].iter().any(|word| self.field(numbers.0).eq_ignore_ascii_case(word));
        self.optional_number((!is_missing).then_some(numbers))
    }

    pub fn count(&self, column: Column, at_most: u64) -> Result<u64, Error> {
        let count =
            number::parse_count(self.field(column)).ok_or_else(|| self.fault(column, "is not a whole number"))?;
        if count > at_most { Err(self.fault(column, "is too large")) } else { Ok(count) }
    }

    pub fn optional_count(&self, column: Option<Column>) -> Result<Option<u64>, Error> {
        column.filter(|&column| !self.field(column).is_empty()).map(|column| self.count(column, u64::MAX)).transpose()
    }

    pub fn flag(&self, column: Option<Column>) -> Result<Option<bool>, Error> {
        let Some(column) = column.filter(|&column| !self.field(column).is_empty()) else { return Ok(None) };
        match self.field(column).to_ascii_lowercase().as_str() {
            "true" | "1" => Ok(Some(true)),
            "false" | "0" => Ok(Some(false)),
            _ => Err(self.fault(column, "is neither true nor false")),
        }
    }
}
