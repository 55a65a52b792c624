//! The digest of everything but the seed that a run depends on. Runs are stored and found under it.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use qsweep_core::settings::{Table, Value};
use sha2::{Digest, Sha256};

use crate::registry::Origin;

/// Must go up whenever the same settings and seed give a different run. The golden test enforces it.
const NUMERICS_VERSION: u32 = 2;

/// Settings that no run depends on.
const IGNORED: [&str; 2] = ["env.score_bounds", "env.module_folder"];

pub(crate) type Fingerprint = [u8; 16];

/// `code` holds the identities of the environment's and the algorithm's code.
pub(super) fn of_cell(settings: &Table, code: [&str; 2]) -> Fingerprint {
    let mut counted = settings.clone();
    counted.retain(|key, _| !IGNORED.contains(&key));
    let sorted = Table::from_iter(BTreeMap::from_iter(counted));
    let digest =
        Sha256::digest(tagged(&Value::Array(vec![NUMERICS_VERSION.into(), code.to_vec().into(), sorted.into()])));
    std::array::from_fn(|index| digest[index])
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

pub(super) fn of_code(origin: &Origin) -> Result<String, String> {
    static EXECUTABLE: OnceLock<Result<String, String>> = OnceLock::new();
    let read_executable = || match std::env::current_exe().and_then(std::fs::read) {
        Ok(bytes) => Ok(format!("executable {:x}", Sha256::digest(bytes))),
        Err(error) => {
            Err(format!("cannot read this executable to identify the code ({error}); register it with a version"))
        }
    };
    match origin {
        Origin::BuiltIn => Ok(String::new()),
        Origin::Version(version) => Ok(format!("version {version}")),
        Origin::Executable => EXECUTABLE.get_or_init(read_executable).clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Experiment, Plan, Registry};

    /// What [`GOLDEN_EXPERIMENT`] gave under each numerics version, from 1. Only ever append to this.
    const GOLDEN: [&str; NUMERICS_VERSION as usize] = ["cf79b78e9d5aba85", "982527fe4590bbee"];

    /// Every environment and algorithm, and every add-on.
    const GOLDEN_EXPERIMENT: &str = r#"
        env.name = ["CartPole-v1", "Acrobot-v1", "MountainCar-v0", "FrozenLake-v1", "CliffWalking-v1", "Taxi-v4", "Maze"]
        run = { steps = 1200, evaluate_every_steps = 1000, evaluation_episodes = 1, successes_to_solve = 2 }
        [arm.defaults]
        grid.algorithm = ["random", "q-learning", "sarsa", "expected-sarsa", "double-q-learning", "dqn", "dqn-target"]
        loss = "huber"
        [arm.schedules]
        algorithm = "q-learning"
        initial_values = [0, 1]
        grid.epsilon_schedule = ["constant", "harmonic", "exponential"]
        env = { name = "CartPole-v0", reward = "outcome", time_limit = "terminate", max_episode_steps = 30 }
        [arm.add-ons]
        algorithm = "dqn-target"
        hidden = [20, 9]
        loss = "squared"
        dueling = true
        double = true
        layer_norm = true
        return_steps = 3
        sync_share = 0.1
        max_gradient_norm = 0.1
        replay_capacity = 500
        grid = { prioritized_replay = [false, true], sample_with_replacement = [false, true] }
    "#;

    #[test]
    fn a_change_to_any_run_needs_a_new_numerics_version() {
        let plan = Plan::new(&Experiment::parse("golden", GOLDEN_EXPERIMENT).unwrap(), &Registry::default()).unwrap();
        let mut digest = Sha256::new();
        for cell in &plan.cells {
            digest.update(postcard::to_stdvec(&cell.train(cell.recipe.make(7).as_mut(), 7, None).unwrap()).unwrap());
        }
        let advice = "runs have changed: raise NUMERICS_VERSION and append the new digest to GOLDEN";
        assert_eq!(format!("{:.16x}", digest.finalize()), GOLDEN[GOLDEN.len() - 1], "{advice}");
    }
}
