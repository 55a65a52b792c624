//! From an experiment to its cells. Everything that can be wrong with an experiment is found here,
//! before any work, and from here on every setting is typed.

mod arm;
mod cell;
mod entries;
mod environment;
mod expand;
mod fingerprint;
pub(crate) mod folders;
mod group;
mod keys;
mod learner;
mod measure;
mod notes;
mod published;
mod resolved;
mod space;
mod task;

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use arm::Arm;
pub(crate) use cell::{Cell, section};
use entries::Layer;
pub(crate) use entries::as_text;
pub(crate) use environment::{GYM_PREFIX, IRREPRODUCIBLE, Named};
use expand::Expander;
pub(crate) use fingerprint::{Fingerprint, digest, of_environment};
use group::Group;
use keys::{Keys, read_table};
pub(crate) use learner::Method;
use qsweep_analysis::{Measure, Question};
use qsweep_core::settings::nearest;
use qsweep_core::text::{distinct, seed_count};
pub(crate) use resolved::Resolved;
pub(crate) use space::Dimension;
pub(crate) use task::Defaults;

use crate::experiment::settings::{TopSettings, TuningSettings};
use crate::{Error, Experiment, Registry};

const MAX_CELLS: usize = 1000;
const MAX_RUNS: usize = 1_000_000;

/// A checked experiment: every arm resolved, on every environment and at every point of its grid.
pub struct Plan {
    pub(crate) question: Question,
    pub(crate) seeds: Range<u64>,
    /// Environment by environment. That of a tuned arm stands in until there is a winner.
    pub(crate) cells: Vec<Arc<Cell>>,
    pub(crate) searches: Vec<Search>,
    pub(crate) tuning: TuningSettings,
    pub(crate) resolved: Resolved,
    notes: Vec<String>,
}

/// The tuning of one arm, in one environment or in all together.
pub(crate) struct Search {
    /// Places in the plan's cells.
    pub cells: Vec<usize>,
    pub dimensions: Vec<Dimension>,
    /// Its cells at the extremes of each dimension.
    extremes: Vec<Cell>,
}

impl Plan {
    /// Checks and resolves `experiment`. It starts Python once for each `gym:` environment and `py:` agent.
    pub fn new(experiment: &Experiment, registry: &Registry) -> Result<Self, Error> {
        let root = &experiment.root;
        keys::check_misplaced(root, registry)?;
        let mut top: TopSettings = read_table(root, "the file", &["env", "run", "arm", "tuning"])?;
        let tuning =
            root.get("tuning").map_or(Ok(TuningSettings::default()), |node| read_table(node, "tuning", &[]))?;
        let named_folder = top.module_folder.take().zip(root.get("module_folder"));
        let named_folder = named_folder
            .map_or(Ok(None), |(path, node)| expand::module_folder(experiment, node, "module_folder", &path))?;
        let registry = &registry.searching(named_folder.into_iter().chain([experiment.folder.clone()]));

        let top_layer = Layer::top(root)?;
        let layers = arm::layers(experiment)?;
        let arms =
            layers.iter().map(|own| Arm::new(own, &top_layer, &layers, registry)).collect::<Result<Vec<_>, _>>()?;
        let keys = Keys::of(arms.iter().flat_map(|arm| &arm.envs), []);
        top_layer.entries.iter().try_for_each(|entry| keys.check_entry(entry, registry))?;
        let arms = selected(experiment, arms, &mut top)?;

        let mut expander = Expander::new(experiment, registry);
        let groups_of = |arm: &Arm| arm.envs.iter().map(|env| expander.group(arm, env)).collect();
        let mut groups: Vec<Vec<Group>> = arms.iter().map(groups_of).collect::<Result<_, _>>()?;
        let measure =
            measure::choose(experiment, &Vec::from_iter(groups.iter().flatten().flat_map(|group| &group.cells)))?;
        let mut notes = notes::overridden_options(&arms);
        for (arm, groups) in arms.iter().zip(&mut groups) {
            notes.extend(notes::idle_keys(arm, groups));
            notes.extend(published::attach(arm, groups, &measure)?);
        }
        top.title.get_or_insert_with(|| experiment.name.clone());
        top.measure = Some(measure);

        let resolved = Resolved::new(&top, &tuning, &groups, registry);
        let (cells, searches) = by_environment(groups, tuning.per_environment)?;
        let question = question(&top, &cells);
        let plan = Self { question, seeds: top.seeds.0, cells, searches, tuning, resolved, notes };
        plan.check(experiment).map(|()| plan)
    }

    /// Warnings about the experiment, such as a key that has no effect.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The most runs that it can take: cells times seeds, and those of tuning.
    pub fn runs(&self) -> usize {
        let tuned_cells: usize = self.searches.iter().map(|search| search.cells.len()).sum();
        self.cells.len().saturating_mul(seed_count(&self.seeds)).saturating_add(tuned_cells * self.tuning.runs)
    }

    /// Its cells, and those of tuned arms at the extremes of their ranges.
    pub(crate) fn examples(&self) -> impl Iterator<Item = &Cell> {
        self.cells.iter().map(Arc::as_ref).chain(self.searches.iter().flat_map(|search| &search.extremes))
    }

    /// Changes whenever any run would, through its settings or through the user's code.
    pub(crate) fn digest(&self) -> String {
        let fingerprints: Vec<_> = self.cells.iter().map(|cell| cell.fingerprint).collect();
        format!("{:032x}", u128::from_be_bytes(digest(fingerprints.as_flattened())))
    }

    /// The measure that the verdict is about.
    pub(crate) fn measure(&self) -> Measure<'_> {
        Measure::named(&self.question.measure).unwrap_or(Measure::Score)
    }

    fn check(&self, experiment: &Experiment) -> Result<(), Error> {
        let refuse = |key, cause: String| Err(experiment.root.get(key).unwrap_or(&experiment.root).refuse(key, cause));
        if self.runs() > MAX_RUNS {
            return refuse(
                "seeds",
                format!(
                    "with {} cells the sweep would have over {MAX_RUNS} runs, which is the limit",
                    self.cells.len()
                ),
            );
        }
        let measure = self.measure();
        if self.question.lower_is_better
            && !measure.is_return()
            && !matches!(measure.quantity(), Some(qsweep_analysis::Quantity::Recorded(_)))
        {
            return refuse(
                "lower_is_better",
                format!("it is for returns and recorded numbers; what is better in `{}` is known", measure.column()),
            );
        }
        let names = || self.cells.iter().flat_map(|cell| [&cell.design.arm, &cell.design.label]).map(String::as_str);
        if let Some(baseline) = self.question.baseline.as_ref().filter(|baseline| names().all(|name| name != *baseline))
        {
            return refuse(
                "baseline",
                format!("there is no arm `{baseline}`; {}", nearest(baseline, distinct(names()))),
            );
        }
        let shared = self.searches.iter().filter(|search| search.cells.len() > 1).flat_map(|search| &search.cells);
        let has_no_scale = |cell: &&Arc<Cell>| {
            !measure.needs_success() && (!measure.is_return() || cell.design.score_bounds.is_none())
        };
        match shared.map(|&place| &self.cells[place]).find(has_no_scale) {
            Some(cell) if measure.is_return() => refuse(
                "tuning",
                format!("one choice for all environments needs `env.score_bounds` for {}", cell.design.env),
            ),
            Some(_) => {
                refuse("tuning", format!("`{}` has no common scale, so set `per_environment = true`", measure.column()))
            }
            None => Ok(()),
        }
    }
}

/// `name` without a prefix such as `gym:`, in any letter case.
fn strip_prefix<'a>(name: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = name.trim().split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// The arms that `--arm` keeps. If the baseline is not among them, the first takes its place.
fn selected<'a>(experiment: &Experiment, mut arms: Vec<Arm<'a>>, top: &mut TopSettings) -> Result<Vec<Arm<'a>>, Error> {
    if let Some(name) = experiment.arms.iter().find(|&name| arms.iter().all(|arm| arm.own.name != name)) {
        let cause = format!("there is no such arm; {}", nearest(name, arms.iter().map(|arm| arm.own.name)));
        return Err(Error::bad(format!("--arm {name}"), cause));
    }
    for left_out in arms
        .extract_if(.., |arm| !experiment.arms.is_empty() && experiment.arms.iter().all(|name| name != arm.own.name))
    {
        top.baseline.take_if(|baseline| baseline.split('[').next() == Some(left_out.own.name));
    }
    let shown = |arm: &Arm| arm.label.clone().unwrap_or_else(|| arm.own.name.into());
    let mut names = HashSet::new();
    match arms.iter().find(|arm| !names.insert(shown(arm))) {
        Some(arm) => Err(arm.own.node.refuse("label", format!("two arms would both be shown as `{}`", shown(arm)))),
        None => Ok(arms),
    }
}

fn question(top: &TopSettings, cells: &[Arc<Cell>]) -> Question {
    let has_comparisons = cells.array_windows().any(|[a, b]| a.design.env == b.design.env);
    Question {
        title: top.title.clone().unwrap_or_default(),
        measure: top.measure.clone().unwrap_or_default(),
        lower_is_better: top.lower_is_better,
        baseline: top.baseline.clone(),
        margin: top.margin,
        settles_within: (top.until_settled && has_comparisons).then_some(seed_count(&top.seeds.0) as u64),
        notes: Vec::new(),
    }
}

/// Sorts cells by the first appearance of their environment, and makes sure that no two share a name.
fn by_environment(groups: Vec<Vec<Group>>, per_environment: bool) -> Result<(Vec<Arc<Cell>>, Vec<Search>), Error> {
    let mut groups: Vec<Group> = groups.into_iter().flatten().collect();
    let envs = distinct(groups.iter().map(|group| group.cells[0].design.env.clone()));
    groups.sort_by_cached_key(|group| envs.iter().position(|env| *env == group.cells[0].design.env));
    let mut cells: Vec<Arc<Cell>> = Vec::new();
    let mut searches: Vec<Search> = Vec::new();
    for Group { cells: own, dimensions, extremes, .. } in groups {
        let is_same_arm =
            |search: &&mut Search| !per_environment && cells[search.cells[0]].design.arm == own[0].design.arm;
        match searches.iter_mut().find(is_same_arm) {
            Some(search) if !search.dimensions.iter().map(|one| &one.key).eq(dimensions.iter().map(|one| &one.key)) => {
                let arm = &own[0].design.arm;
                return Err(Error::BadInput(format!(
                    "arm `{arm}` must tune the same keys everywhere, since `tuning.per_environment` is false"
                )));
            }
            Some(search) => {
                search.cells.push(cells.len());
                search.extremes.extend(extremes);
            }
            None => searches.extend((!dimensions.is_empty()).then(|| Search {
                cells: vec![cells.len()],
                dimensions,
                extremes,
            })),
        }
        cells.extend(own.into_iter().map(Arc::new));
    }
    let mut names = HashSet::new();
    match cells.iter().find(|cell| !names.insert((&cell.design.env, &cell.design.label))) {
        Some(cell) => Err(Error::BadInput(format!("two cells are both called `{}`; rename an arm", cell.design.label))),
        None => Ok((cells, searches)),
    }
}
