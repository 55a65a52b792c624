//! Reads the results and logs of other tools into a [`Study`], so that they go through the same analysis.
//!
//! Each of the `formats` turns a file into pieces. `naming` gives every piece its arm, environment and run, by one
//! explicit pattern or by habits that are beyond doubt, and otherwise stops. `runs` joins the pieces of each run and
//! scores it by itself, and `arrange` lays the arms side by side.

mod arrange;
mod formats;
mod metric;
mod naming;
mod number;
mod piece;
mod reading;
mod runs;
mod sheet;
mod torn;
mod walk;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use qsweep_analysis::{Cell, Question, Study};
use qsweep_core::settings::nearest;
use qsweep_core::text::printable;

pub use reading::Reading;

/// Why the input cannot be read. The message names the file, and the line if there is one.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

impl Error {
    fn in_file(path: &Path, message: impl Display) -> Self {
        Self(printable(&format!("{}: {message}", path.display())))
    }

    fn on_line(path: &Path, line: u64, message: impl Display) -> Self {
        Self(printable(&format!("{}, line {line}: {message}", path.display())))
    }

    /// Adds a line for each option that would settle the matter, with what it would mean.
    fn with_options(self, options: impl IntoIterator<Item = (String, String)>) -> Self {
        let line = |(option, meaning): (String, String)| {
            format!("\n  {}", printable(format!("{option}  {meaning}").trim_end()))
        };
        Self(self.0 + &options.into_iter().map(line).collect::<String>())
    }
}

/// `--name VALUE`, quoted for a POSIX shell.
fn option(name: &str, value: &str) -> String {
    format!("--{name} {}", shlex::try_quote(value).unwrap_or_default())
}

/// What a column of a table holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say all")]
pub enum Role {
    Arm,
    Env,
    Seed,
    Step,
    Episode,
    Length,
    Value,
}

/// A column that has been given its role, as `ROLE=NAME`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column(pub Role, pub String);

impl FromStr for Column {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        use Role::*;
        let roles = [
            ("arm", Arm),
            ("env", Env),
            ("seed", Seed),
            ("step", Step),
            ("episode", Episode),
            ("length", Length),
            ("score", Value),
            ("return", Value),
            ("value", Value),
        ];
        let (role, name) = text.split_once('=').ok_or("expected ROLE=NAME, such as arm=variant")?;
        let found = roles.iter().find(|(word, _)| word.eq_ignore_ascii_case(role.trim()));
        let unknown = || format!("unknown role `{role}`; {}", nearest(role, roles.map(|(word, _)| word)));
        found.map(|&(_, role)| Self(role, name.trim().into())).ok_or_else(unknown)
    }
}

/// How to read the input. The default infers what is beyond doubt.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Where a path has `{arm}`, `{seed}` and `{env}`.
    pub pattern: Option<String>,
    /// The tag or the column to score.
    pub metric: Option<String>,
    /// The roles of columns whose names do not tell.
    pub columns: Vec<Column>,
    /// The length to which every run is cut, in its own unit.
    pub budget: Option<u64>,
}

/// What reading needs from the program around it.
pub trait Host: Sync {
    /// The study in a folder that holds stored runs, cut to `budget`.
    fn open_store(&self, _folder: &Path, _budget: Option<u64>) -> Option<Result<Study, Error>> {
        None
    }

    /// Says how much there is to read.
    fn begin(&self, _files: usize, _bytes: u64) {}

    /// Says that this many of the files have been read. An error stops the reading.
    fn progress(&self, _read: usize, _files: usize) -> Result<(), Error> {
        Ok(())
    }
}

impl Host for () {}

/// One arm in one environment, as one path has it.
struct Found {
    cell: Cell,
    /// The measure that its source is about.
    measure: String,
    /// Which of the paths it comes from, if its name does not tell it from the arms of other paths.
    source: Option<usize>,
    files: Vec<PathBuf>,
    /// What was read from them, in words.
    content: String,
}

/// What the reader should know besides the arms.
#[derive(Default)]
struct Remarks {
    /// What bears on the verdict.
    notes: Vec<String>,
    /// Files that were not used, each with the reason.
    skipped: Vec<(PathBuf, String)>,
    /// What the first results folder asked.
    own_question: Option<Question>,
}

/// Reads files and folders of logs, tables of scores, and results folders.
pub fn read(paths: &[PathBuf], options: &Options, host: &dyn Host) -> Result<(Study, Reading), Error> {
    let pattern = options.pattern.as_deref().map(naming::Pattern::new).transpose()?;
    let mut remarks = Remarks::default();
    let mut found = Vec::new();
    let mut files = Vec::new();
    walk::check_distinct(paths)?;
    for (source, path) in paths.iter().enumerate() {
        match formats::results::open(path, options, host)? {
            Some(study) => found.extend(arrange::cells_of(study, source, path, &mut remarks)),
            None => files.extend(walk::files(source, path, &mut remarks)?),
        }
    }
    if files.is_empty() {
        formats::results::check_options(&found, options)?;
    }
    let namer = naming::Namer::new(paths, &files, pattern);
    let pieces = formats::read_all(&files, &namer, options, host, &mut remarks)?;
    let named = namer.name(pieces, &mut remarks)?;
    found.extend(runs::assemble(named, options.budget, &mut remarks)?);
    arrange::study(found, paths, remarks)
}
