//! Which keys are valid where, and the check of each value against its key.

use qsweep_core::settings::{Field, Key, Settings, Table, Value, nearest};
use qsweep_core::{Algorithm, ExplorationSettings};

use super::entries::{Entry, STRUCTURE};
use super::environment::Named;
use crate::experiment::Node;
use crate::experiment::settings::RunSettings;
use crate::registry::RANDOM;
use crate::{Error, Registry};

/// The valid settings of some cells, by dotted key.
pub(super) struct Keys(Vec<(String, Key)>);

impl Keys {
    pub fn of<'a>(
        envs: impl IntoIterator<Item = &'a Named<'a>>,
        algorithms: impl IntoIterator<Item = &'a Algorithm>,
    ) -> Self {
        let dotted = |prefix: &'static str| move |key: Key| (format!("{prefix}{}", key.name), key);
        let env_keys = envs.into_iter().flat_map(Named::keys).map(dotted("env."));
        let algorithm_keys = algorithms.into_iter().flat_map(algorithm_keys).map(dotted(""));
        Self(algorithm_keys.chain(env_keys).chain(RunSettings::keys().into_iter().map(dotted("run."))).collect())
    }

    /// The keys of every environment and algorithm, for a hint when it is not known which are meant.
    pub fn of_all(registry: &Registry) -> Self {
        let mut envs: Vec<_> = registry.envs.iter().map(Named::Native).collect();
        envs.push(Named::Gym { id: String::new(), python: &registry.python });
        Self::of(&envs, registry.algorithms.iter().map(|algorithm| &*algorithm.kind))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(key, _)| key == name)
    }

    /// The canonical form of a value of a known key.
    pub fn check(&self, name: &str, node: &Node) -> Result<Value, Error> {
        let value = node.value();
        let Some((_, key)) = self.0.iter().find(|(key, _)| key == name) else { return Ok(value) };
        match (key.check)(&value) {
            Ok(canonical) => Ok(canonical.unwrap_or(value)),
            Err(cause)
                if value
                    .as_array()
                    .is_some_and(|items| items.len() > 1 && items.iter().all(|item| (key.check)(item).is_ok())) =>
            {
                Err(node.refuse(name, format!("{cause}; to try each of these, write `grid.{name}` in an arm")))
            }
            Err(cause) => Err(node.refuse(name, cause)),
        }
    }

    /// Refuses an entry whose key none of the cells has, or one of whose values is wrong.
    pub fn check_entry(&self, entry: &Entry, registry: &Registry) -> Result<(), Error> {
        let name = entry.key.as_str();
        if self.has(name) || ["algorithm", "env.name"].contains(&name) {
            return entry.values.iter().try_for_each(|node| self.check(name, node).map(drop));
        }
        let owners =
            registry.algorithms.iter().filter(|other| algorithm_keys(&other.kind).iter().any(|key| key.name == name));
        let owners: Vec<_> = owners.map(|owner| owner.kind.name.as_str()).collect();
        let (prefix, last) = name.split_at(name.rfind('.').map_or(0, |dot| dot + 1));
        let cause = if !owners.is_empty() && prefix.is_empty() {
            format!("`{name}` is a key of {}, not of this arm's algorithm", owners.join(", "))
        } else if let Some((meant, _)) = self.0.iter().find(|(_, key)| key.name == our_word(last)) {
            format!("unknown key `{name}`; did you mean `{meant}`?")
        } else {
            let others: &[&str] = match prefix {
                "" => &[&["algorithm"], &STRUCTURE[..]].concat(),
                "env." => &["name"],
                _ => &[],
            };
            let mut valid: Vec<_> = self
                .0
                .iter()
                .filter(|(dotted, key)| dotted.strip_suffix(key.name) == Some(prefix))
                .map(|(_, key)| key.name)
                .collect();
            valid.extend(others);
            valid.sort_unstable();
            valid.dedup();
            format!("unknown key `{name}`; {}", nearest(last, valid))
        };
        Err(Error::bad(&entry.node.place, cause))
    }
}

/// Our name for a key that textbooks or other tools call otherwise.
fn our_word(word: &str) -> &str {
    match word {
        "gamma" => "discount",
        "alpha" | "lr" | "step_size" => "learning_rate",
        "buffer_size" => "replay_capacity",
        "net_arch" | "layers" => "hidden",
        "tau" => "sync_share",
        "target_update_interval" | "target_network_frequency" | "sync_period" => "sync_every_steps",
        "learning_starts" => "warmup_steps",
        "train_freq" => "update_every_steps",
        "n_step" | "n_steps" => "return_steps",
        "total_timesteps" => "steps",
        other => other,
    }
}

/// Refuses a key at the top of the file that belongs in one of its tables.
pub(super) fn check_misplaced(root: &Node, registry: &Registry) -> Result<(), Error> {
    let any = Keys::of_all(registry);
    for (name, node) in root.entries("the file")? {
        if let Some((dotted, _)) = any.0.iter().find(|(_, key)| key.name == our_word(name)) {
            let first_arm =
                root.get("arm").and_then(|arms| arms.entries("arm").ok()?.first()).map_or("NAME", |(name, _)| name);
            let meant = if dotted.contains('.') { dotted.clone() } else { format!("arm.{first_arm}.{dotted}") };
            return Err(Error::bad(&node.place, format!("unknown key `{name}`; did you mean `{meant}`?")));
        }
    }
    Ok(())
}

/// Its own keys, and those of exploration.
pub(crate) fn algorithm_keys(algorithm: &Algorithm) -> Vec<Key> {
    let exploration = if algorithm.name == RANDOM { Vec::new() } else { ExplorationSettings::keys() };
    [algorithm.keys.clone(), exploration].concat()
}

/// Reads a table that holds the keys of `S`, and perhaps the `others`.
pub(super) fn read_table<S: Settings>(node: &Node, name: &str, others: &[&str]) -> Result<S, Error> {
    let valid: Vec<&str> = S::keys().iter().map(|key| key.name).chain(others.iter().copied()).collect();
    let mut table = Table::new();
    for (key, node) in node.entries(name)?.iter().filter(|(key, _)| !others.contains(&key.as_str())) {
        if !valid.contains(&key.as_str()) {
            return Err(Error::bad(&node.place, format!("unknown key `{key}`; {}", nearest(key, valid))));
        }
        table.insert(key.clone(), node.value());
    }
    S::read(&table).map_err(|invalid| node.get(&invalid.key).unwrap_or(node).refuse(&invalid.key, invalid.cause))
}

/// Looks up the name that `node` holds.
pub(super) fn look_up<T>(node: &Node, key: &str, find: impl Fn(&str) -> Result<T, String>) -> Result<T, Error> {
    String::parse(&node.value()).and_then(|name| find(&name)).map_err(|cause| node.refuse(key, cause))
}
