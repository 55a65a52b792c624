//! Flattens the file's tables into entries with dotted keys, and follows `like`.

use qsweep_core::settings::{Field, Value, expected, nearest};

use crate::Error;
use crate::experiment::{Content, Node};

/// Keys of which only one can hold, so that a later one replaces an earlier one.
const ALTERNATIVES: [[&str; 2]; 4] = [
    ["run.episodes", "run.steps"],
    ["run.evaluate_every_episodes", "run.evaluate_every_steps"],
    ["env.map", "env.map_file"],
    ["epsilon_decay_share", "epsilon_decay_steps"],
];

/// The keys of an arm that are not settings.
pub(super) const STRUCTURE: [&str; 8] = ["like", "label", "grid", "tune", "on", "published", "env", "run"];

/// Tables whose entries are settings of their own, each with the key that says whose arguments they are.
pub(super) const ARGUMENTS: [(&str, &str); 2] = [("td_target_kwargs", "td_target"), ("agent_kwargs", "algorithm")];
/// An arm's value replaces this table as a whole, but a grid can vary one of its entries.
pub(super) const ENV_ARGUMENTS: &str = "env.kwargs";

/// How a key gets its value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mode {
    Plain,
    Grid,
    Tune,
}

/// One setting as it was written, such as `hidden` or `env.name`.
#[derive(Clone, Debug)]
pub(super) struct Entry<'a> {
    pub key: String,
    pub node: &'a Node,
    /// The value, or those of a grid or a tuning, or the two ends of a tuning's range.
    pub values: &'a [Node],
    pub mode: Mode,
    /// `log` or `linear`, if the values are the ends of a range.
    pub scale: Option<&'a str>,
    /// The environment that it is confined to, as written.
    pub only_on: Option<&'a str>,
}

impl Entry<'_> {
    fn rivals(&self, other: &Self) -> bool {
        let keys = [self.key.as_str(), other.key.as_str()];
        keys[0] == keys[1] || ALTERNATIVES.iter().any(|pair| keys.iter().all(|key| pair.contains(key)))
    }
}

/// An arm, or the top of the file, with its own entries.
pub(super) struct Layer<'a> {
    pub name: &'a str,
    pub node: &'a Node,
    pub entries: Vec<Entry<'a>>,
}

impl<'a> Layer<'a> {
    /// The `[env]` and `[run]` tables.
    pub fn top(root: &'a Node) -> Result<Self, Error> {
        let mut layer = Self { name: "", node: root, entries: Vec::new() };
        for section in ["env", "run"] {
            root.get(section).map_or(Ok(()), |node| layer.add(section, node, Mode::Plain, None))?;
        }
        layer.ordered()
    }

    pub fn arm(name: &'a str, node: &'a Node) -> Result<Self, Error> {
        let mut layer = Self { name, node, entries: Vec::new() };
        for (key, node) in node.entries(&format!("arm.{name}"))? {
            match key.as_str() {
                "like" | "label" | "published" => {}
                "on" => {
                    for (env, node) in node.entries(key)? {
                        node.entries(env)?
                            .iter()
                            .try_for_each(|(key, node)| layer.add(key, node, Mode::Plain, Some(env)))?;
                    }
                }
                _ => layer.add(key, node, Mode::Plain, None)?,
            }
        }
        layer.ordered()
    }

    fn add(&mut self, key: &str, node: &'a Node, mode: Mode, only_on: Option<&'a str>) -> Result<(), Error> {
        if mode == Mode::Plain && ["grid", "tune"].contains(&key) {
            let mode = if key == "grid" { Mode::Grid } else { Mode::Tune };
            return node.entries(key)?.iter().try_for_each(|(key, node)| self.add(key, node, mode, only_on));
        }
        let varies_env_arguments =
            key == ENV_ARGUMENTS && mode != Mode::Plain && matches!(node.content, Content::Table(_));
        if key == "env" || key == "run" || varies_env_arguments || ARGUMENTS.iter().any(|(table, _)| *table == key) {
            let add = |(inner, node): &'a (String, Node)| self.add(&format!("{key}.{inner}"), node, mode, only_on);
            return node.entries(key)?.iter().try_for_each(add);
        }
        if mode == Mode::Tune && (key == "algorithm" || key.starts_with("env.") || key.starts_with("run.")) {
            return Err(node.refuse(
                &format!("tune.{key}"),
                format!("only an agent's own settings can be tuned; write `grid.{key}`"),
            ));
        }
        if key == "env.name" && only_on.is_some() {
            return Err(node.refuse(key, "cannot change under `on`"));
        }
        let (values, scale) = values_of(key, node, mode)?;
        // Environments are an axis of their own, however they are listed.
        let mode = if key == "env.name" { Mode::Plain } else { mode };
        self.entries.push(Entry { key: key.into(), node, values, mode, scale, only_on });
        Ok(())
    }

    /// Puts what wins last: `on` beats the general value, and the command line beats the file.
    fn ordered(mut self) -> Result<Self, Error> {
        const MAX_ENTRIES: usize = 2000;
        if self.entries.len() > MAX_ENTRIES {
            return Err(Error::bad(&self.node.place, format!("the limit is {MAX_ENTRIES} keys in one arm")));
        }
        let rank = |entry: &Entry| (entry.node.place.is_option(), entry.only_on.is_some());
        self.entries.sort_by_key(rank);
        for (index, entry) in self.entries.iter().enumerate() {
            let clashes =
                |other: &&Entry| other.rivals(entry) && rank(other) == rank(entry) && other.only_on == entry.only_on;
            if let Some(other) = self.entries[..index].iter().find(clashes) {
                return Err(entry
                    .node
                    .refuse(&entry.key, format!("clashes with `{}` at {}; keep one", other.key, other.node.place)));
            }
        }
        Ok(self)
    }

    /// This arm and those that it is `like`, the furthest first.
    pub fn ancestry<'b>(&'b self, arms: &'b [Self]) -> Result<Vec<&'b Self>, Error> {
        let mut line = vec![self];
        let mut arm = self;
        while let Some(like) = arm.node.get("like") {
            let name = String::parse(&like.value()).map_err(|cause| like.refuse("like", cause))?;
            let unknown = || {
                like.refuse(
                    "like",
                    format!("there is no arm `{name}`; {}", nearest(&name, arms.iter().map(|arm| arm.name))),
                )
            };
            arm = arms.iter().find(|arm| arm.name == name).ok_or_else(unknown)?;
            if line.len() > arms.len() {
                return Err(like.refuse("like", "the arms are like each other in a circle"));
            }
            line.push(arm);
        }
        line.reverse();
        Ok(line)
    }
}

fn values_of<'a>(key: &str, node: &'a Node, mode: Mode) -> Result<(&'a [Node], Option<&'a str>), Error> {
    let is_list = mode != Mode::Plain || key == "env.name";
    match (&node.content, mode) {
        (Content::List(items), _) if is_list && items.is_empty() => Err(node.refuse(key, "the list is empty")),
        (Content::List(items), _) if is_list => Ok((items, None)),
        (_, Mode::Plain) => Ok((std::slice::from_ref(node), None)),
        (_, Mode::Grid) => Err(node.refuse(&format!("grid.{key}"), expected("a list of values to try", &node.value()))),
        (content, Mode::Tune) => match content {
            Content::Table(entries)
                if let [(scale, Node { content: Content::List(ends), .. })] = &entries[..]
                    && ends.len() == 2
                    && ["log", "linear"].contains(&scale.as_str()) =>
            {
                Ok((ends, Some(scale)))
            }
            _ => {
                let forms = "a list of choices, { log = [low, high] } or { linear = [low, high] }";
                Err(node.refuse(&format!("tune.{key}"), expected(forms, &node.value())))
            }
        },
    }
}

/// The entries that hold in one environment, or with `None` in general: of rivals, the last.
pub(super) fn in_force<'a, 'b>(layers: &[&'b Layer<'a>], env: Option<&str>) -> Vec<&'b Entry<'a>> {
    let mut kept: Vec<&Entry> = Vec::new();
    let applies =
        |entry: &&Entry| entry.only_on.is_none_or(|only| env.is_some_and(|env| env.eq_ignore_ascii_case(only)));
    for layer in layers {
        let entries = layer.entries.iter().filter(applies);
        // The arguments of one function are not inherited by another.
        let is_replaced = |owner: &str, kept: &[&Entry]| {
            let new = entries.clone().find(|entry| entry.key == owner);
            new.is_some_and(|new| kept.iter().any(|old| old.key == owner && old.node.value() != new.node.value()))
        };
        for (table, owner) in ARGUMENTS {
            if is_replaced(owner, &kept) {
                kept.retain(|old| argument_of(table, &old.key).is_none());
            }
        }
        for entry in entries {
            kept.retain(|old| !old.rivals(entry));
            kept.push(entry);
        }
    }
    kept
}

/// `share`, for the key `td_target_kwargs.share` in the table `td_target_kwargs`.
pub(super) fn argument_of<'a>(table: &str, key: &'a str) -> Option<&'a str> {
    key.strip_prefix(table)?.strip_prefix('.')
}

/// The table and the name of a key that is one of some code's arguments.
pub(super) fn split_argument(key: &str) -> Option<(&'static str, &str)> {
    let mut tables = ARGUMENTS.into_iter().map(|(table, _)| table).chain([ENV_ARGUMENTS]);
    tables.find_map(|table| Some((table, argument_of(table, key)?)))
}

/// A value as it appears in labels and tables.
pub(crate) fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Float(number) if *number != 0.0 && !(1e-5..1e15).contains(&number.abs()) => format!("{number:e}"),
        Value::Float(number) => number.to_string(),
        Value::Array(items) => format!("[{}]", items.iter().map(as_text).collect::<Vec<_>>().join(",")),
        other => other.to_string(),
    }
}
