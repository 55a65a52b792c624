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
pub(super) const STRUCTURE: [&str; 6] = ["like", "grid", "on", "published", "env", "run"];

/// One setting as it was written, such as `hidden` or `env.name`.
#[derive(Clone, Debug)]
pub(super) struct Entry<'a> {
    pub key: String,
    pub node: &'a Node,
    /// The value, or those of the grid.
    pub values: &'a [Node],
    pub is_grid: bool,
    /// The environment that it is confined to, as written.
    pub only_on: Option<&'a str>,
}

impl Entry<'_> {
    fn rivals(&self, other: &Self) -> bool {
        let (own, other) = (self.key.as_str(), other.key.as_str());
        own == other || ALTERNATIVES.iter().any(|pair| pair.contains(&own) && pair.contains(&other))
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
            root.get(section).map_or(Ok(()), |node| layer.add(section, node, false, None))?;
        }
        layer.ordered()
    }

    pub fn arm(name: &'a str, node: &'a Node) -> Result<Self, Error> {
        let mut layer = Self { name, node, entries: Vec::new() };
        for (key, node) in node.entries(&format!("arm.{name}"))? {
            match key.as_str() {
                "like" | "published" => {}
                "on" => {
                    for (env, node) in node.entries(key)? {
                        node.entries(env)?.iter().try_for_each(|(key, node)| layer.add(key, node, false, Some(env)))?;
                    }
                }
                _ => layer.add(key, node, false, None)?,
            }
        }
        layer.ordered()
    }

    fn add(&mut self, key: &str, node: &'a Node, is_grid: bool, only_on: Option<&'a str>) -> Result<(), Error> {
        if key == "grid" && !is_grid {
            return node.entries(key)?.iter().try_for_each(|(key, node)| self.add(key, node, true, only_on));
        }
        if key == "env" || key == "run" {
            let add = |(inner, node): &'a (String, Node)| self.add(&format!("{key}.{inner}"), node, is_grid, only_on);
            return node.entries(key)?.iter().try_for_each(add);
        }
        let values = match &node.content {
            Content::List(items) if (is_grid || key == "env.name") && items.is_empty() => {
                return Err(node.refuse(key, "the list is empty"));
            }
            Content::List(items) if is_grid || key == "env.name" => items,
            _ if is_grid => {
                return Err(node.refuse(&format!("grid.{key}"), expected("a list of values to try", &node.value())));
            }
            _ => std::slice::from_ref(node),
        };
        if key == "env.name" && only_on.is_some() {
            return Err(node.refuse(key, "cannot change under `on`"));
        }
        // Environments are an axis of their own, however they are listed.
        self.entries.push(Entry { key: key.into(), node, values, is_grid: is_grid && key != "env.name", only_on });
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
        let (mut line, mut arm) = (vec![self], self);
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

/// The entries that hold in one environment, or with `None` in general: of rivals, the last.
pub(super) fn in_force<'a, 'b>(layers: &[&'b Layer<'a>], env: Option<&str>) -> Vec<&'b Entry<'a>> {
    let mut kept: Vec<&Entry> = Vec::new();
    let applies =
        |entry: &&Entry| entry.only_on.is_none_or(|only| env.is_some_and(|env| env.eq_ignore_ascii_case(only)));
    for entry in layers.iter().flat_map(|layer| &layer.entries).filter(applies) {
        kept.retain(|old| !old.rivals(entry));
        kept.push(entry);
    }
    kept
}

/// A value as it appears in labels and tables.
pub(super) fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Float(number) if *number != 0.0 && !(1e-5..1e15).contains(&number.abs()) => format!("{number:e}"),
        Value::Float(number) => number.to_string(),
        Value::Array(items) => format!("[{}]", items.iter().map(as_text).collect::<Vec<_>>().join(",")),
        other => other.to_string(),
    }
}
