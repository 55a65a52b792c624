//! The digest of everything but the seed that a run depends on. Runs are stored and found under it.

use std::collections::BTreeMap;

use qsweep_core::settings::{Key, Table, Value};
use sha2::{Digest, Sha256};

use super::environment::Environment;
use super::learner::Learner;
use crate::registry::Origin;

/// Goes up only if the loop itself gives other runs, which makes every stored run stale.
const LOOP_VERSION: u32 = 2;

/// The built-in algorithms and environments whose runs have changed, once for each change. Only their own stored runs
/// are then trained again. The golden test enforces it.
const REVISED: [&str; 0] = [];

/// Settings that no run depends on.
const IGNORED: [&str; 3] = ["env.score_bounds", "env.aim", "env.timeout_seconds"];

/// The keys with defaults that built-in types had in store format 1. Any later key is left out at its default, so that
/// adding one retrains nothing.
const ALWAYS_COUNTED: [&str; 25] = [
    "backend",
    "batch_size",
    "bins",
    "bin_bounds",
    "bootstrap_after_termination",
    "discount",
    "double",
    "dueling",
    "hidden",
    "initial_values",
    "is_slippery",
    "layer_norm",
    "learning_rate",
    "loss",
    "map",
    "map_name",
    "max_gradient_norm",
    "prioritized_replay",
    "replay_capacity",
    "return_steps",
    "sync_every_steps",
    "sync_share",
    "update_every_steps",
    "updates_per_burst",
    "warmup_steps",
];

pub(crate) type Fingerprint = [u8; 16];

pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> Fingerprint {
    let digest = Sha256::digest(bytes);
    std::array::from_fn(|index| digest[index])
}

/// `timeouts_matter` tells apart the runs in which it makes a difference that a timeout is no success.
pub(super) fn of_cell(settings: &Table, env: &Environment, learner: &Learner, timeouts_matter: bool) -> Fingerprint {
    let is_neutral = |keys: &[Key], name: &str, value: &Value| {
        !ALWAYS_COUNTED.contains(&name)
            && keys.iter().any(|key| key.name == name && key.default.as_ref() == Some(value))
    };
    let mut counted = settings.clone();
    counted.retain(|key, value| match key.strip_prefix("env.") {
        Some(name) => !IGNORED.contains(&key) && !is_neutral(&env.built_in_keys, name, value),
        None => !is_neutral(&learner.built_in_keys, key, value),
    });
    counted.extend(timeouts_matter.then(|| ("timeouts_fail".into(), true.into())));
    let sorted = Table::from_iter(BTreeMap::from_iter(counted));
    let code = vec![env.identity.as_str(), &learner.identity];
    digest(tagged(&Value::Array(vec![LOOP_VERSION.into(), code.into(), sorted.into()])))
}

/// The digest of all that an environment's answers depend on.
pub(crate) fn of_environment(name: &str, env: &Environment) -> Fingerprint {
    let mut settings = env.settings.clone();
    settings.remove("timeout_seconds");
    let limit = env.python().and_then(|python| python.source.max_episode_steps).or(env.spec.max_episode_steps);
    digest(tagged(&Value::Array(vec![
        name.into(),
        env.identity.as_str().into(),
        limit.unwrap_or(0).into(),
        settings.into(),
    ])))
}

/// Text that differs for any two values. JSON has no infinity, and TOML's spelling changes with its library.
fn tagged(value: &Value) -> String {
    let framed = |parts: Vec<String>| parts.iter().map(|part| format!("{}:{part}", part.len())).collect::<String>();
    let body = match value {
        Value::String(text) => text.clone(),
        Value::Float(number) => number.to_bits().to_string(),
        Value::Array(items) => framed(items.iter().map(tagged).collect()),
        Value::Table(table) => framed(table.iter().flat_map(|(key, value)| [key.clone(), tagged(value)]).collect()),
        other => other.to_string(),
    };
    format!("{} {body}", value.type_str())
}

/// Changes whenever the code of the algorithm or environment with this name does.
pub(super) fn of_code(origin: &Origin, name: &str) -> Result<String, String> {
    let revisions =
        REVISED.iter().filter(|&&revised| revised == name && *origin == Origin::BuiltIn).map(|_| "revised ");
    Ok(revisions.collect::<String>() + &origin.identity()?)
}
