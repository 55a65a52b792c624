//! A table in a text file, as pandas, R or a spreadsheet saves it.

use std::fmt::Display;
use std::io::Read;
use std::path::{Path, PathBuf};

use csv::StringRecord;

use super::number::{self, DecimalMark};
use crate::Error;
use crate::csv_files::unguard;

const MOST_BYTES: u64 = 256 << 20;
/// The header must be among this many first lines, and no longer than this many bytes.
const HEADER_LINES: usize = 100;
const HEADER_BYTES: usize = 1 << 20;

pub(super) struct Sheet {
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
#[derive(Clone, Copy)]
pub(super) struct Column(pub usize);

/// A column of numbers.
#[derive(Clone, Copy)]
pub(super) struct Numbers(Column, DecimalMark);

pub(super) struct Row<'a> {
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

fn is_named(heading: &str, name: &str) -> bool {
    heading.trim().replace([' ', '-'], "_").eq_ignore_ascii_case(name)
}

fn read_text(path: &Path) -> Result<String, Error> {
    let too_large =
        || Error::in_file(path, format_args!("the file is larger than the limit of {} MiB", MOST_BYTES >> 20));
    let (file, mut bytes) = (std::fs::File::open(path).map_err(|reason| Error::in_file(path, reason))?, Vec::new());
    if file.metadata().is_ok_and(|metadata| metadata.len() > MOST_BYTES) {
        return Err(too_large());
    }
    file.take(MOST_BYTES + 1).read_to_end(&mut bytes).map_err(|reason| Error::in_file(path, reason))?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err(too_large());
    }
    let text = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n");
    match text.find(['\0', char::REPLACEMENT_CHARACTER]) {
        Some(offset) => {
            Err(Error::on_line(path, line_at(&text, offset), "this is not UTF-8 text; save the file as \"CSV UTF-8\""))
        }
        None => Ok(text),
    }
}

fn line_at(text: &str, offset: usize) -> u64 {
    1 + text.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count() as u64
}

impl Sheet {
    /// Reads the table under the first line that names a column from each of the `required` lists.
    pub fn open(path: &Path, required: &[&[&str]]) -> Result<Self, Error> {
        let (text, mut body) = (read_text(path)?, 0);
        // The line that comes nearest to a header, with what it lacks.
        let mut nearest: Option<(usize, StringRecord, Vec<&str>)> = None;
        for line in text.split_inclusive('\n').take(HEADER_LINES).take_while(|line| line.len() < HEADER_BYTES) {
            for separator in *b",;\t|" {
                let Some(Ok(fields)) = reader(line, separator).records().next() else { continue };
                let has = |names: &[&str]| names.iter().any(|name| fields.iter().any(|field| is_named(field, name)));
                let lacking: Vec<_> = required.iter().filter(|names| !has(names)).map(|names| names[0]).collect();
                if lacking.is_empty() {
                    let (header, body) = (fields.iter().map(String::from).collect(), body + line.len());
                    return Ok(Self { path: path.into(), text, header, body, separator });
                }
                if fields.len() > 1 && nearest.as_ref().is_none_or(|(.., fewest)| lacking.len() < fewest.len()) {
                    nearest = Some((body, fields, lacking));
                }
            }
            body += line.len();
        }
        let names = |names: &[&str]| names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(" and no ");
        Err(match nearest {
            Some((offset, fields, lacking)) => {
                let found = crate::text::list(fields.iter().map(|field| format!("`{}`", excerpt(field))), 12);
                Error::on_line(
                    path,
                    line_at(&text, offset),
                    format!("the header has no {} column, only {found}", names(&lacking)),
                )
            }
            None if text.trim().is_empty() => Error::in_file(path, "the file is empty"),
            None => {
                let wanted = crate::text::list(required.iter().map(|names| format!("`{}`", names[0])), 9);
                Error::in_file(path, format!("no header names {wanted}, between commas, semicolons or tabs"))
            }
        })
    }

    pub fn error_at(&self, offset: usize, message: impl Display) -> Error {
        Error::on_line(&self.path, self.line_at(offset), message)
    }

    pub fn line_at(&self, offset: usize) -> u64 {
        line_at(&self.text, offset)
    }

    /// The column with the first of `names` that the header has, in any letter case.
    pub fn column(&self, names: &[&str]) -> Result<Option<Column>, Error> {
        for name in names {
            let mut places = (0..self.header.len()).filter(|&place| is_named(&self.header[place], name));
            match (places.next(), places.next()) {
                (Some(_), Some(_)) => {
                    return Err(self.error_at(self.body - 1, format!("two columns are called `{name}`")));
                }
                (Some(place), None) => return Ok(Some(Column(place))),
                (None, _) => {}
            }
        }
        Ok(None)
    }

    pub fn required(&self, names: &[&str]) -> Result<Column, Error> {
        self.column(names)?
            .ok_or_else(|| self.error_at(self.body - 1, format!("the header has no `{}` column", names[0])))
    }

    /// `column` as numbers, with the decimal mark of its first number that shows one beyond doubt.
    pub fn numbers(&self, column: Column) -> Numbers {
        let mut mark = DecimalMark::usual(self.separator);
        if self.separator != b',' || self.text.contains('"') {
            // The error only ends the search; faults are reported when the rows are read.
            let _ = self.for_each_row(|row| match number::evident_mark(row.field(column)) {
                Some(evident) => {
                    mark = evident;
                    Err(Error::input(""))
                }
                None => Ok(()),
            });
        }
        Numbers(column, mark)
    }

    /// Visits each row but blank ones and repeats of the header, until an error.
    pub fn for_each_row(&self, mut visit: impl FnMut(&Row) -> Result<(), Error>) -> Result<(), Error> {
        let (mut reader, mut record) = (reader(&self.text[self.body..], self.separator), StringRecord::new());
        let (mut end, mut row_names) = (self.body, None);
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
pub(super) fn excerpt(text: &str) -> String {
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
        let (heading, field) = (self.sheet.header[column.0].trim(), excerpt(self.field(column)));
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
