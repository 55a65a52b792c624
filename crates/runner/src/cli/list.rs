//! `list`: what experiments can name, and the keys of each.

use qsweep_core::settings::{Key, Settings, nearest};

use crate::experiment::settings::{PublishedSettings, RunSettings, TopSettings, TuningSettings};
use crate::plan::{Method, Named};
use crate::registry::RANDOM;
use crate::{Error, Experiment, Registry};

pub(super) fn everything(registry: &Registry) -> Result<String, Error> {
    let mut experiments = Vec::new();
    for (name, _) in qsweep_experiments::ALL {
        let title = Experiment::open(name)?.root.get("title").map(|title| title.value());
        experiments
            .push((name.to_string(), title.as_ref().and_then(|title| title.as_str()).unwrap_or_default().to_owned()));
    }
    let mut envs: Vec<_> = registry.envs.iter().map(|env| (env.kind.name.clone(), env.kind.about.clone())).collect();
    envs.push(("gym:ID".into(), "Any Gymnasium environment with discrete actions, run in Python".into()));
    let mut algorithms: Vec<_> = registry
        .algorithms
        .iter()
        .map(|algorithm| (algorithm.kind.name.clone(), algorithm.kind.about.clone()))
        .collect();
    algorithms.push(("py:module:Class".into(), "An agent of your own, written in Python".into()));
    let sections = [("Experiments", experiments), ("Environments", envs), ("Algorithms", algorithms)];
    let text = sections.map(|(heading, rows)| format!("{heading}\n{}\n", two_columns(&rows))).concat();
    Ok(
        text + "`qsweep show EXPERIMENT` prints an experiment, and `qsweep list NAME` the keys of an environment or algorithm."
    )
}

pub(super) fn keys_of(name: &str, registry: &Registry) -> Result<String, Error> {
    let (table, keys) = match (Method::find(name, registry), Named::find(name, registry)) {
        (Ok(method), _) if method.name() == RANDOM => return Ok(format!("`{RANDOM}` has no keys.")),
        (Ok(method), _) => ("[arm.NAME]", method.keys()),
        (_, Ok(env)) => ("[env]", env.keys()),
        _ if name == "run" => ("[run]", RunSettings::keys()),
        _ if name == "top" => ("# At the top of the file", TopSettings::keys()),
        _ if name == "tuning" => ("[tuning]", TuningSettings::keys()),
        _ if name == "published" => ("[[arm.NAME.published]]", PublishedSettings::keys()),
        _ => {
            let algorithms = registry.algorithms.iter().map(|algorithm| algorithm.kind.name.as_str());
            let names = algorithms.chain(registry.envs.iter().map(|env| env.kind.name.as_str())).chain([
                "top",
                "run",
                "tuning",
                "published",
            ]);
            return Err(Error::bad(name, format!("no such algorithm or environment; {}", nearest(name, names))));
        }
    };
    let describe = |key: &Key| match &key.default {
        Some(default) => format!("# {}\n{} = {default}", key.help, key.name),
        None => format!("# {}\n# {} =", key.help, key.name),
    };
    Ok(format!("{table}\n{}", keys.iter().map(describe).collect::<Vec<_>>().join("\n\n")))
}

fn two_columns(rows: &[(String, String)]) -> String {
    rows.iter().map(|(name, about)| format!("  {name:24} {about}\n")).collect()
}
