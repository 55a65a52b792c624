//! Which keys are valid where, and the check of each value against its key.

use qsweep_core::settings::{Field, Key, Settings, Table, Value, nearest};

use super::entries::{Entry, STRUCTURE, split_argument};
use super::environment::Named;
use super::learner::Method;
use crate::experiment::Node;
use crate::experiment::settings::{RunSettings, TopSettings};
use crate::{Error, Registry};

/// The valid settings of some cells, by dotted key.
pub(super) struct Keys(Vec<(String, Key)>);

impl Keys {
    pub fn of<'a>(envs: impl IntoIterator<Item = &'a Named>, methods: impl IntoIterator<Item = &'a Method>) -> Self {
        let dotted = |prefix: &'static str| move |key: Key| (format!("{prefix}{}", key.name), key);
        let env_keys = envs.into_iter().flat_map(Named::keys).map(dotted("env."));
        let algorithm_keys = methods.into_iter().flat_map(Method::keys).map(dotted(""));
        Self(algorithm_keys.chain(env_keys).chain(RunSettings::keys().into_iter().map(dotted("run."))).collect())
    }

    /// The keys of every environment and algorithm, for a hint when it is not known which are meant.
    pub fn of_all(registry: &Registry) -> Self {
        let envs: Vec<_> =
            registry.envs.iter().cloned().map(Named::Native).chain([Named::Gym(String::new())]).collect();
        Self::of(&envs, &Method::all(registry))
    }

    pub fn has(&self, name: &str) -> bool {
        let name = split_argument(name).map_or(name, |(table, _)| table);
        self.0.iter().any(|(key, _)| key == name)
    }

    /// Whether a key would take this value.
    pub fn takes(&self, name: &str, value: &Value) -> bool {
        self.0.iter().find(|(key, _)| key == name).is_none_or(|(_, key)| (key.check)(value).is_ok())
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
        let name = split_argument(name).map_or(name, |(table, _)| table);
        let owners = Method::all(registry).into_iter().filter(|other| other.keys().iter().any(|key| key.name == name));
        let owners: Vec<_> = owners.map(|owner| owner.name()).collect();
        let is_pythons = name
            .strip_prefix("env.")
            .is_some_and(|name| Named::Gym(String::new()).keys().iter().any(|key| key.name == name));
        let (prefix, last) = name.split_at(name.rfind('.').map_or(0, |dot| dot + 1));
        // An arm that names no algorithm has the keys of them all.
        let is_of_a_class = self.has("agent_kwargs") && !self.has("learning_rate");
        let cause = if is_of_a_class && prefix.is_empty() && !self.0.iter().any(|(_, key)| key.name == our_word(last)) {
            format!("unknown key `{name}`; a setting of a Python class is written `agent_kwargs.{name}`")
        } else if is_pythons {
            format!("`{name}` is a key of Python environments, whose names start with `gym:`")
        } else if !owners.is_empty() && prefix.is_empty() {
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
            let advice = nearest(last, valid);
            let may_be_of_a_rule = prefix.is_empty() && self.has("td_target_kwargs") && advice.starts_with("choose");
            let of_a_rule = format!("; a setting of your own `td_target` is written `td_target_kwargs.{name}`");
            format!("unknown key `{name}`; {advice}{}", if may_be_of_a_rule { &of_a_rule } else { "" })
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
        "adam_epsilon" | "adam_eps" | "eps_adam" | "rmsprop_epsilon" => "optimizer_epsilon",
        "max_grad_norm" => "max_gradient_norm",
        "anneal_lr" | "lr_final" => "learning_rate_final",
        "n_atoms" | "num_atoms" | "n_quantiles" | "quantiles" => "atoms",
        "v_min" | "v_max" => "value_range",
        "num_envs" | "n_envs" => "environments",
        "num_steps" => "rollout_steps",
        "update_epochs" => "epochs",
        "q_lambda" => "lambda",
        other => other,
    }
}

/// Refuses a key at the top of the file that belongs in one of its tables.
pub(super) fn check_misplaced(root: &Node, registry: &Registry) -> Result<(), Error> {
    let any = Keys::of_all(registry);
    let own = TopSettings::keys();
    for (name, node) in root.entries("the file")?.iter().filter(|(name, _)| own.iter().all(|key| key.name != name)) {
        if let Some((dotted, _)) = any.0.iter().find(|(_, key)| key.name == our_word(name)) {
            let first_arm =
                root.get("arm").and_then(|arms| arms.entries("arm").ok()?.first()).map_or("NAME", |(name, _)| name);
            let meant = if dotted.contains('.') { dotted.clone() } else { format!("arm.{first_arm}.{dotted}") };
            return Err(Error::bad(&node.place, format!("unknown key `{name}`; did you mean `{meant}`?")));
        }
    }
    Ok(())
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
