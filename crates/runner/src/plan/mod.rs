//! From an experiment to its cells. Everything that can be wrong with an experiment is found here,
//! before any work.

mod cell;
mod entries;
mod environment;
mod expand;
mod fingerprint;
mod keys;
mod published;
mod resolved;

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

pub(crate) use cell::{Cell, section};
use entries::{Layer, in_force};
pub(crate) use environment::Named;
use expand::{Arm, Expander, Group};
pub(crate) use fingerprint::Fingerprint;
pub(crate) use keys::algorithm_keys;
use keys::{Keys, look_up, read_table};
use qsweep_core::Level;
use qsweep_core::settings::nearest;
use qsweep_report::Design;

use crate::experiment::settings::TopSettings;
use crate::{Error, Experiment, Registry};

const MAX_CELLS: usize = 1000;
const MAX_RUNS: u64 = 1_000_000;
const MAX_NAME_CHARACTERS: usize = 100;

/// A checked experiment: every arm resolved, on every environment and at every point of its grid.
pub struct Plan {
    title: String,
    measure: String,
    pub(crate) seeds: Range<u64>,
    pub(crate) cells: Vec<Cell>,
    /// The experiment file with every setting spelt out.
    pub(crate) resolved: String,
    notes: Vec<String>,
}

impl Plan {
    /// Checks and resolves `experiment`. It starts Python once for each `gym:` environment.
    pub fn new(experiment: &Experiment, registry: &Registry) -> Result<Self, Error> {
        let root = &experiment.root;
        keys::check_misplaced(root, registry)?;
        let mut top: TopSettings = read_table(root, "the file", &["env", "run", "arm"])?;
        let (top_layer, layers) = (Layer::top(root)?, arm_layers(experiment)?);
        let mut arms =
            layers.iter().map(|own| Arm::new(own, &top_layer, &layers, registry)).collect::<Result<Vec<_>, _>>()?;
        let keys = Keys::of(arms.iter().flat_map(|arm| &arm.envs), []);
        top_layer.entries.iter().try_for_each(|entry| keys.check_entry(entry, registry))?;
        if let Some(name) = experiment.arms.iter().find(|&name| arms.iter().all(|arm| arm.own.name != name)) {
            let cause = format!("there is no such arm; {}", nearest(name, arms.iter().map(|arm| arm.own.name)));
            return Err(Error::bad(format!("--arm {name}"), cause));
        }
        arms.retain(|arm| experiment.arms.is_empty() || experiment.arms.iter().any(|name| name == arm.own.name));

        let mut expander = Expander::new(experiment, registry);
        let mut groups: Vec<(&str, Vec<Group>)> = Vec::new();
        for arm in &arms {
            groups.push((arm.own.name, arm.envs.iter().map(|env| expander.group(arm, env)).collect::<Result<_, _>>()?));
        }
        let cells: Vec<&Cell> = groups.iter().flat_map(|(_, groups)| groups).flat_map(|group| &group.cells).collect();
        let (measure, seeds) = (choose_measure(experiment, &cells)?, top.seeds.0.clone());
        if (seeds.end - seeds.start).saturating_mul(cells.len() as u64) > MAX_RUNS {
            let cause =
                format!("with {} cells the sweep would have over {MAX_RUNS} runs, which is the limit", cells.len());
            return Err(root.get("seeds").unwrap_or(root).refuse("seeds", cause));
        }

        let mut notes = overridden_options(&arms);
        for (arm, (_, groups)) in arms.iter().zip(&mut groups) {
            notes.extend(idle_keys(arm, groups));
            notes.extend(published::attach(arm, groups, &measure)?);
        }
        let title = top.title.get_or_insert_with(|| experiment.name.clone()).clone();
        top.measure = Some(measure.clone());
        let resolved = resolved::write(&top, &groups);
        let cells =
            by_environment(groups.into_iter().flat_map(|(_, groups)| groups).flat_map(|group| group.cells).collect())?;
        Ok(Self { title, measure, seeds, cells, resolved, notes })
    }

    /// Warnings about the experiment, such as a key that has no effect.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The number of runs: cells times seeds.
    pub fn runs(&self) -> usize {
        self.cells.len() * (self.seeds.end - self.seeds.start) as usize
    }

    pub(crate) fn design(&self) -> Design {
        let cells = self.cells.iter().map(|cell| cell.design.clone()).collect();
        Design { title: self.title.clone(), measure: self.measure.clone(), seeds: self.seeds.clone(), cells }
    }
}

fn arm_layers(experiment: &Experiment) -> Result<Vec<Layer<'_>>, Error> {
    let root = &experiment.root;
    let arms = root.get("arm").map_or(Ok(&[][..]), |arms| arms.entries("arm"))?;
    if !(1..=MAX_CELLS).contains(&arms.len()) {
        return Err(Error::bad(
            &root.place,
            format!("an experiment needs 1 to {MAX_CELLS} arms, each a table such as [arm.my-agent]"),
        ));
    }
    let unfit = |name: &str| {
        name.is_empty()
            || name.trim() != name
            || name.chars().count() > MAX_NAME_CHARACTERS
            || name.contains(char::is_control)
    };
    if let Some((name, node)) = arms.iter().find(|(name, _)| unfit(name)) {
        let cause =
            format!("an arm's name is one line of 1 to {MAX_NAME_CHARACTERS} characters, with no space at either end");
        return Err(Error::bad(&node.place, format!("{name:.120?}: {cause}")));
    }
    arms.iter().map(|(name, node)| Layer::arm(name, node)).collect()
}

fn choose_measure(experiment: &Experiment, cells: &[&Cell]) -> Result<String, Error> {
    if let Some(node) = experiment.root.get("measure") {
        let measure = look_up(node, "measure", published::find_measure)?;
        return cells
            .iter()
            .find_map(|cell| cell.lacks(measure))
            .map_or(Ok(measure.into()), |why| Err(node.refuse("measure", why)));
    }
    let time_to_solve = format!("{}_to_solve", cells[0].protocol.budget.unit());
    Ok(if cells.iter().all(|cell| cell.protocol.stop_when_solved && cell.lacks(&time_to_solve).is_none()) {
        time_to_solve
    } else if cells.iter().all(|cell| cell.design.level == Level::Length) {
        "mean_length".into()
    } else {
        "mean_return".into()
    })
}

/// A note for each `--set` that more specific settings override in all the arms that it reaches.
fn overridden_options(arms: &[Arm]) -> Vec<String> {
    let holding = arms.iter().flat_map(|arm| arm.envs.iter().flat_map(|env| in_force(&arm.layers, Some(&env.name()))));
    let held: HashSet<String> = holding.map(|entry| entry.node.place.to_string()).collect();
    let reaching = arms.iter().flat_map(|arm| &arm.layers).flat_map(|layer| &layer.entries);
    let options: BTreeSet<String> =
        reaching.filter(|entry| entry.node.place.is_option()).map(|entry| entry.node.place.to_string()).collect();
    let note = |option| {
        format!("{option}: has no effect, since the arms have values of their own; set those, as in `arm.NAME.KEY`")
    };
    options.into_iter().filter(|option| !held.contains(option)).map(note).collect()
}

/// A note for each key written on the arm that none of its cells makes use of.
fn idle_keys(arm: &Arm, groups: &[Group]) -> Vec<String> {
    let given = |key: &str| groups.iter().flat_map(|group| &group.given).any(|setting| setting.key == key);
    let used = |key: &str| groups.iter().flat_map(|group| &group.cells).any(|cell| cell.settings.contains_key(key));
    let idle = arm.own.entries.iter().filter(|entry| given(&entry.key) && !used(&entry.key));
    idle.map(|entry| {
        format!("{}: `{}` has no effect with the other settings of arm `{}`", entry.node.place, entry.key, arm.own.name)
    })
    .collect()
}

/// Sorts cells by the first appearance of their environment, and makes sure that no two share a name.
fn by_environment(mut cells: Vec<Cell>) -> Result<Vec<Cell>, Error> {
    let envs: Vec<String> = cells.iter().map(|cell| cell.design.env.clone()).collect();
    cells.sort_by_cached_key(|cell| envs.iter().position(|env| *env == cell.design.env));
    let mut names = HashSet::new();
    match cells.iter().find(|cell| !names.insert((&cell.design.env, &cell.design.label))) {
        Some(cell) => Err(Error::BadInput(format!("two cells are both called `{}`; rename an arm", cell.design.label))),
        None => Ok(cells),
    }
}
