//! A tree of TOML values, each with the place where it was written.

use std::fmt::{self, Display};
use std::sync::Arc;

use qsweep_core::settings::{Value, expected};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::Error;

/// The deepest key that `--set` takes; no real key comes near.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug)]
pub(crate) enum Place {
    /// `text_line` is where the first line of a multi-line text stands.
    File { name: Arc<str>, line: usize, text_line: Option<usize> },
    /// An option on the command line.
    Option(Arc<str>),
    /// Something without lines, such as a policy file.
    Whole(Arc<str>),
}

impl Place {
    /// The place of one line of the text that stands here.
    pub fn of_text_line(&self, text_line: usize) -> String {
        match self {
            Self::File { name, text_line: Some(first), .. } => format!("{name}:{}", first + text_line - 1),
            _ => format!("{self}, line {text_line} of the text"),
        }
    }

    pub fn is_option(&self) -> bool {
        matches!(self, Self::Option(_))
    }
}

impl Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::File { name, line, .. } => write!(formatter, "{name}:{line}"),
            Self::Option(name) | Self::Whole(name) => formatter.write_str(name),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub place: Place,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    Plain(Value),
    List(Vec<Node>),
    Table(Vec<(String, Node)>),
}

struct Source<'a> {
    name: Arc<str>,
    text: &'a str,
    line_ends: Vec<usize>,
}

impl Source<'_> {
    fn place(&self, offset: usize) -> Place {
        let line = 1 + self.line_ends.partition_point(|&end| end < offset);
        // TOML drops a line break straight after the opening quotes.
        let text = self.text.get(offset..).and_then(|rest| rest.strip_prefix("\"\"\"").or(rest.strip_prefix("'''")));
        let text_line = text.map(|text| line + usize::from(text.starts_with(['\r', '\n'])));
        Place::File { name: self.name.clone(), line, text_line }
    }

    /// Joins a value with the spans of the same value.
    fn locate(&self, value: Value, spans: &Spanned<DeValue>) -> Node {
        let content = match (value, spans.get_ref()) {
            (Value::Table(table), DeValue::Table(spans)) => Content::Table(
                table.into_iter().map(|(key, value)| (key.clone(), self.locate(value, &spans[key.as_str()]))).collect(),
            ),
            (Value::Array(items), DeValue::Array(spans)) => Content::List(
                items.into_iter().zip(spans.iter()).map(|(value, spans)| self.locate(value, spans)).collect(),
            ),
            (value, _) => Content::Plain(value),
        };
        Node { place: self.place(spans.span().start), content }
    }
}

impl Node {
    pub fn parse(name: &str, text: &str) -> Result<Self, Error> {
        let source =
            Source { name: name.into(), text, line_ends: text.match_indices('\n').map(|(at, _)| at).collect() };
        let refuse = |error: toml::de::Error| {
            let start = error.span().map_or(0, |span| span.start);
            let line = text.lines().nth(source.line_ends.partition_point(|&end| end < start)).unwrap_or("");
            Error::bad(source.place(start), format!("{}, in `{:.80}`", error.message(), line.trim()))
        };
        let spans = DeTable::parse(text).map_err(refuse)?;
        let spans = Spanned::new(spans.span(), DeValue::Table(spans.into_inner()));
        Ok(source.locate(Value::Table(text.parse().map_err(refuse)?), &spans))
    }

    /// A value whose every part comes from one place.
    pub fn at(place: Place, value: Value) -> Self {
        let part = |value| Self::at(place.clone(), value);
        let content = match value {
            Value::Table(table) => Content::Table(table.into_iter().map(|(key, value)| (key, part(value))).collect()),
            Value::Array(items) => Content::List(items.into_iter().map(part).collect()),
            value => Content::Plain(value),
        };
        Self { place, content }
    }

    pub fn value(&self) -> Value {
        match &self.content {
            Content::Plain(value) => value.clone(),
            Content::List(items) => Value::Array(items.iter().map(Self::value).collect()),
            Content::Table(entries) => {
                Value::Table(entries.iter().map(|(key, node)| (key.clone(), node.value())).collect())
            }
        }
    }

    /// The entries of a table that goes by the name `key`.
    pub fn entries(&self, key: &str) -> Result<&[(String, Self)], Error> {
        match &self.content {
            Content::Table(entries) => Ok(entries),
            _ => Err(self.refuse(key, expected("a table of keys", &self.value()))),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        let Content::Table(entries) = &self.content else { return None };
        entries.iter().find(|(name, _)| name == key).map(|(_, node)| node)
    }

    /// The error for this value of `key`.
    pub fn refuse(&self, key: &str, cause: impl Display) -> Error {
        Error::bad(&self.place, format!("`{key}`: {cause}"))
    }

    /// Puts `new` at `path`, making tables on the way.
    pub fn set(&mut self, path: &[String], new: Self) -> Result<(), Error> {
        let Some((key, rest)) = path.split_first() else {
            *self = new;
            return Ok(());
        };
        let (Content::Table(entries), 0..MAX_DEPTH) = (&mut self.content, rest.len()) else {
            return Err(Error::bad(&new.place, format!("what comes before `{key}` is not a table of keys")));
        };
        let index = entries.iter().position(|(name, _)| name == key).unwrap_or_else(|| {
            entries.push((key.clone(), Self { place: new.place.clone(), content: Content::Table(Vec::new()) }));
            entries.len() - 1
        });
        entries[index].1.set(rest, new)
    }
}
