//! Writes CSV rows in which names stay text and numbers read back exactly.

use std::fmt::{Display, Write as _};
use std::io::{self, Write};

use qsweep_analysis::{CellDesign, Estimate};
use qsweep_core::text::guard;

/// Builds rows field by field.
pub struct Rows<'a> {
    writer: csv::Writer<&'a mut dyn Write>,
    row: csv::ByteRecord,
    digits: String,
}

impl<'a> Rows<'a> {
    pub fn new<'h>(out: &'a mut dyn Write, header: impl IntoIterator<Item = &'h str>) -> io::Result<Self> {
        let mut rows =
            Self { writer: csv::Writer::from_writer(out), row: csv::ByteRecord::new(), digits: String::new() };
        rows.texts(header).end()?;
        Ok(rows)
    }

    pub fn texts<'t>(&mut self, texts: impl IntoIterator<Item = &'t str>) -> &mut Self {
        texts.into_iter().for_each(|text| self.row.push_field(guard(text).as_bytes()));
        self
    }

    pub fn cell(&mut self, design: &CellDesign) -> &mut Self {
        self.texts([&*design.env, &design.label])
    }

    pub fn value(&mut self, value: impl Display) -> &mut Self {
        self.digits.clear();
        write!(self.digits, "{value}").expect("a String takes any text");
        self.row.push_field(self.digits.as_bytes());
        self
    }

    pub fn optional(&mut self, value: Option<impl Display>) -> &mut Self {
        match value {
            Some(value) => self.value(value),
            None => self.value(""),
        }
    }

    pub fn estimate(&mut self, estimate: Estimate, show: fn(f64) -> Number) -> &mut Self {
        let bound = |side: usize| estimate.interval.map(|interval| show(interval[side]));
        self.value(show(estimate.value)).optional(bound(0)).optional(bound(1))
    }

    pub fn end(&mut self) -> io::Result<()> {
        self.writer.write_byte_record(&self.row)?;
        self.row.clear();
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// The shortest text that reads back as the same number, without a page of zeros.
pub struct Number(pub f64);

impl Number {
    /// To five significant digits, which is finer than a figure shows.
    pub fn plotted(value: f64) -> Self {
        Self(format!("{value:.4e}").parse().unwrap_or(value))
    }
}

impl Display for Number {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let plain = self.0 == 0.0 || (1e-5..1e16).contains(&self.0.abs());
        if plain { write!(out, "{}", self.0 + 0.0) } else { write!(out, "{:e}", self.0) }
    }
}
