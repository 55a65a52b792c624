//! One run of a plan, the very same as in its sweep.

use std::path::Path;
use std::sync::Arc;

use qsweep_analysis::CellDesign;
use qsweep_core::settings::nearest;
use qsweep_core::text::distinct;
use qsweep_core::{Agent, Moment, RunRecord};
use qsweep_gym::Session;
use qsweep_policy::{Policy, PythonSide};

use crate::plan::{Cell, folders, section};
use crate::training::Trainee;
use crate::{Error, Experiment, Plan, Registry};

/// A run that the caller steps. It stores nothing.
pub struct SingleRun {
    pub(crate) cell: Arc<Cell>,
    seed: u64,
    trainee: Trainee,
    notes: Vec<String>,
    pub(crate) session: Session,
}

impl SingleRun {
    /// The run of one arm, environment and seed. Each may be left out where there is only one; the seed is then the
    /// first. `arm` is as the `arm` column of `runs.csv` has it.
    pub fn new(
        experiment: &Experiment,
        registry: &Registry,
        arm: Option<&str>,
        env: Option<&str>,
        seed: Option<u64>,
    ) -> Result<Self, Error> {
        // Other arms need not fit the changes that were made for this one.
        let owns = |name: &&String| {
            arm.and_then(|label| label.strip_prefix(*name)).is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
        };
        let arms = experiment.root.get("arm").and_then(|arms| arms.entries("arm").ok()).unwrap_or_default();
        let experiment = Experiment {
            arms: arms.iter().map(|(name, _)| name).filter(owns).cloned().collect(),
            ..experiment.clone()
        };
        let plan = Plan::new(&experiment, registry)?;
        let place = choose_cell(&plan, arm, env)?;
        let cell = plan.cells[place].clone();
        if plan.searches.iter().any(|search| search.cells.contains(&place)) {
            let cure = "sweep the experiment, and train from the tuned.toml in its results folder";
            return Err(Error::BadInput(format!(
                "{} is tuned, so its settings are not known yet; {cure}",
                cell.in_words()
            )));
        }
        let seed = seed.unwrap_or(plan.seeds.start);
        let mut session = Session::new(registry.cancel.clone());
        let trainee = Trainee::start(&cell, seed, &mut session)?;
        Ok(Self { cell, seed, trainee, notes: plan.notes().into(), session })
    }

    /// Takes up to this many steps.
    pub fn advance(&mut self, steps: u64) -> Result<(), Error> {
        Ok(self.trainee.advance(steps)?)
    }

    /// Whether the budget is spent.
    pub fn is_finished(&self) -> bool {
        self.trainee.run.is_finished()
    }

    /// How far it has come.
    pub fn now(&self) -> Moment {
        self.trainee.run.now()
    }

    /// What it has recorded so far.
    pub fn record(&self) -> &RunRecord {
        self.trainee.run.record()
    }

    /// Its cell.
    pub fn design(&self) -> &CellDesign {
        &self.cell.design
    }

    /// Its seed.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// Warnings about the experiment.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// Its agent.
    pub fn agent(&mut self) -> &mut dyn Agent {
        self.trainee.agent.as_mut()
    }

    /// Its agent, pickled and in Base64, if that is a Python class.
    pub fn pickled_agent(&self) -> Option<Result<String, Error>> {
        self.trainee.python_agent.as_ref().map(|agent| Ok(agent.pickle()?))
    }

    /// How a Python environment's observations and actions map to the agent's, and what its wrappers have learnt.
    pub fn python_side(&self) -> Result<Option<PythonSide>, Error> {
        let Some((python, handle)) = self.cell.env.python().zip(self.trainee.python_env.as_ref()) else {
            return Ok(None);
        };
        if let Some(wrapper) = python.unsaved_wrapper() {
            return Err(Error::BadInput(format!(
                "the wrapper {wrapper} learns from earlier episodes, and a saved policy would lose what it has learnt; use \
                 gymnasium.wrappers:NormalizeObservation, which is saved, or give it fixed numbers"
            )));
        }
        let normalisers =
            serde_json::from_value(handle.statistics()?).map_err(|error| Error::Failed(error.to_string()))?;
        Ok(Some(PythonSide { layout: python.layout().clone(), normalisers, normalises_last: python.normalises_last() }))
    }

    /// What it has learnt so far, for a file in `folder`.
    pub fn policy(&mut self, folder: &Path) -> Result<Policy, Error> {
        let lacking = || Error::BadInput(format!("{} has no table or network to save", self.cell.in_words()));
        let snapshot = self.trainee.agent.snapshot().ok_or_else(lacking)?;
        if self.record().diverged {
            return Err(Error::Failed("the run diverged, so there is no policy to save".into()));
        }
        let mut env = section(&self.cell.settings, "env");
        // These two shape only what an agent learns from.
        env.retain(|key, _| key != "reward" && key != "time_limit");
        let modules = self.cell.env.module_folder().and_then(|modules| folders::relative(&modules, folder));
        env.extend(modules.map(|path| ("module_folder".into(), path.into())));
        let longest = self.record().episodes.iter().map(|episode| episode.length).max().unwrap_or(0);
        Ok(Policy {
            seed: self.seed,
            evaluation_max_steps: self.cell.protocol.evaluation_cap.map(|cap| cap.max(longest)),
            python: self.python_side()?,
            ..Policy::new(env, &self.cell.spec, snapshot)
        })
    }
}

fn choose_cell(plan: &Plan, arm: Option<&str>, env: Option<&str>) -> Result<usize, Error> {
    let designs: Vec<_> = plan.cells.iter().map(|cell| &cell.design).collect();
    // Tables show a cell by its arm's label, and may leave out its grid's keys.
    let is_shown_as = |design: &&&CellDesign, name| {
        [design.arm.as_str(), design.arm_name()]
            .iter()
            .any(|arm| [true, false].iter().any(|&keys| format!("{arm}{}", design.grid_point(keys)) == name))
    };
    let exact = |name| designs.iter().find(|design| design.label == name);
    let arm = arm.map(|name| {
        exact(name)
            .or_else(|| designs.iter().find(|design| is_shown_as(design, name)))
            .map_or(name, |design| &design.label)
    });
    let label: fn(&CellDesign) -> &str = |design| &design.label;
    let mut places: Vec<usize> = (0..designs.len()).collect();
    for (option, wanted, name) in [("--arm", arm, label), ("--env", env, |design| &design.env)] {
        let names = distinct(places.iter().map(|&place| name(designs[place])));
        let exact = wanted.and_then(|wanted| names.iter().find(|name| **name == wanted));
        let loose = || wanted.and_then(|wanted| names.iter().find(|name| name.eq_ignore_ascii_case(wanted)));
        let chosen = match (exact.or_else(loose), wanted, &names[..]) {
            (Some(name), ..) | (None, None, [name]) => *name,
            (None, None, _) => return Err(Error::BadInput(format!("choose with {option}: {}", names.join(", ")))),
            (None, Some(wanted), _) => {
                return Err(Error::bad(
                    format!("{option} {wanted}"),
                    format!("not in this experiment; {}", nearest(wanted, names)),
                ));
            }
        };
        places.retain(|&place| name(designs[place]) == chosen);
    }
    Ok(places[0])
}
