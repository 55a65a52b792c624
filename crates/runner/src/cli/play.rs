//! `play`: episodes of a saved policy, or of random actions.

use std::io::Read;
use std::path::Path;

use qsweep_core::settings::{Table, Value};
use qsweep_core::text::count;
use qsweep_core::{Agent, Cancel, EpisodeRules, MAX_AGENT_BYTES, Role, World};
use qsweep_gym::{Session, Trained};
use qsweep_policy::Policy;

use super::args::PlayArguments;
use super::output_file::OutputFile;
use crate::console::{print, remark};
use crate::experiment::{Node, Place};
use crate::plan::{Cell, Named};
use crate::registry::RANDOM;
use crate::{Error, Experiment, Plan, Registry};

pub(super) fn run(arguments: &PlayArguments, registry: &Registry) -> Result<(), Error> {
    let path = arguments.policy.as_path();
    let gif = arguments.gif.as_deref().map(|path| OutputFile::check("--gif", path, &["gif"])).transpose()?;
    let policy = if path.as_os_str().eq_ignore_ascii_case(RANDOM) { None } else { Some(load(path)?) };
    let plan = plan(arguments, policy.as_ref(), registry)?;
    let [cell] = &plan.cells[..] else { return Err(Error::bad("--set", "`play` takes one environment")) };
    let mut session = Session::new(Cancel::default());
    if gif.is_some() {
        check_drawable(cell, &mut session)?;
    }
    let saved_cap = policy.as_ref().and_then(|policy| policy.evaluation_max_steps);
    let mut agent: Box<dyn Agent> = match policy {
        Some(policy) => {
            let trained_on = policy.env.get("name").and_then(Value::as_str).unwrap_or_default();
            if trained_on != cell.design.env {
                return Err(Error::bad(
                    path.display(),
                    format!("the policy is for {trained_on}, not for {}", cell.design.env),
                ));
            }
            policy.into_agent_for(&cell.spec).map_err(|error| Error::bad(path.display(), error))?
        }
        None => cell.learner.make(&mut session, &cell.spec, cell.protocol.budget, arguments.seed)?.0,
    };

    // A Python environment may have no time limit, and a policy may never end its episode.
    let is_cap_given = arguments.set.iter().any(|assignment| assignment.contains("evaluation_max_steps"));
    let cap =
        cell.protocol.evaluation_cap.map(|cap| saved_cap.filter(|_| !is_cap_given).map_or(cap, |saved| saved.max(cap)));
    let rules = EpisodeRules { max_steps: cap.unwrap_or(cell.protocol.rules.max_steps), ..cell.protocol.rules };
    let mut world = World::new(
        cell.env.make(&mut session, arguments.seed, Role::Evaluation)?.0,
        rules,
        arguments.seed,
        Role::Evaluation,
    );
    tell_of_env(cell);
    print(format!("{:>7} {:>7} {:>10}", "episode", "length", "return"))?;
    let mut sum = 0.0;
    let mut cut = 0;
    for episode in 1..=arguments.episodes {
        let outcome = world.play(agent.as_mut(), 0.0, |_, _| ())?;
        cut += usize::from(outcome.hit_limit);
        sum += outcome.total_reward;
        print(format!("{episode:>7} {:>7} {:>10}", outcome.length, outcome.total_reward as f32))?;
    }
    let episodes = count(arguments.episodes as usize, "episode");
    print(format!("Mean return {:.2} over {episodes} of {}.", sum / f64::from(arguments.episodes), cell.design.env))?;
    if let Some(cap) = cap.filter(|_| cut > 0) {
        print(format!(
            "Play cut {} at {cap} steps; `--set run.evaluation_max_steps=N` allows more.",
            count(cut, "episode")
        ))?;
    }
    gif.map_or(Ok(()), |gif| gif.write(&film(cell, agent.as_mut(), 0.0, arguments.seed, arguments.episodes)?))
}

fn load(path: &Path) -> Result<Policy, Error> {
    if path.extension().is_some_and(|extension| extension == "onnx" || extension == "csv") {
        return Err(Error::bad(
            path.display(),
            "`play` needs the .safetensors file; add `--save NAME.safetensors` to `train`",
        ));
    }
    let read = || {
        let file = std::fs::File::open(path)?;
        let size = file.metadata()?.len();
        if size > MAX_AGENT_BYTES {
            return Err(std::io::Error::other(format!(
                "larger than any policy; the limit is {} GiB",
                MAX_AGENT_BYTES >> 30
            )));
        }
        let mut bytes = Vec::new();
        file.take(size).read_to_end(&mut bytes).map(|_| bytes)
    };
    let bytes = read().map_err(|error| Error::bad(path.display(), error))?;
    Policy::from_safetensors(&bytes).map_err(|error| Error::bad(path.display(), error))
}

/// The environment is resolved as that of an experiment whose one arm is random.
fn plan(arguments: &PlayArguments, policy: Option<&Policy>, registry: &Registry) -> Result<Plan, Error> {
    let asked =
        arguments.env.as_deref().map(|name| Named::find(name, registry).map_err(|cause| Error::bad("--env", cause)));
    let asked = asked.transpose()?.map(|env| Value::from(env.name()));
    let (place, env) = match (policy, asked) {
        (Some(policy), asked) if asked.is_none() || asked.as_ref() == policy.env.get("name") => {
            (arguments.policy.to_string_lossy(), policy.env.clone())
        }
        (_, Some(name)) => ("--env".into(), Table::from_iter([("name".into(), name)])),
        (_, None) => {
            return Err(Error::BadInput("`play random` needs --env NAME; `qsweep list` names the environments".into()));
        }
    };
    let mut experiment = Experiment::parse("play", &format!("arm.play.algorithm = '{RANDOM}'"))?;
    experiment.root.set(&["env".into()], Node::at(Place::Whole(place.into()), env.into()))?;
    if let Some(policy) = policy {
        experiment.folder = arguments.policy.parent().unwrap_or(Path::new("")).into();
        let normalisers = policy.python.iter().flat_map(|python| &python.normalisers);
        experiment.trained =
            Some(Trained { seed: policy.seed, statistics: serde_json::json!(Vec::from_iter(normalisers)) });
    }
    arguments.set.iter().try_for_each(|assignment| experiment.set(assignment))?;
    Plan::new(&experiment, registry)
}

/// Says what a reader must know about the environment, such as that its mask is honoured.
pub(super) fn tell_of_env(cell: &Cell) {
    cell.env.notes().iter().for_each(|note| remark(format!("On {}, {note}.", cell.design.env)));
}

pub(super) fn check_drawable(cell: &Cell, session: &mut Session) -> Result<(), Error> {
    let draws = cell.env.python().is_none() && cell.env.make(session, 0, Role::Evaluation)?.0.draw().is_some();
    let cause = || Error::bad("--gif", format!("{} does not draw itself; only Rust environments can", cell.design.env));
    draws.then_some(()).ok_or_else(cause)
}

pub(super) fn film(
    cell: &Cell,
    agent: &mut dyn Agent,
    epsilon: f64,
    seed: u64,
    episodes: u32,
) -> Result<Vec<u8>, Error> {
    let (env, _) = cell.env.make(&mut Session::new(Cancel::default()), seed, Role::Evaluation)?;
    let film = qsweep_animation::film(env, cell.protocol.rules, agent, epsilon, seed, episodes);
    film.map_err(|error| Error::Failed(error.to_string()))
}
