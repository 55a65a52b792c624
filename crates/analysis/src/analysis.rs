//! Every number of a report, computed once for the text, the files and the figures alike.

use rayon::prelude::*;

use crate::comparison::{compare, test, tested_measures};
use crate::{Cell, Comparison, Described, Outcome, Pooled, Sample, Study};

/// All that a study shows.
#[derive(Clone, Debug)]
pub struct Analysis<'a> {
    /// The study.
    pub study: &'a Study,
    /// What the verdict is about, environment by environment: each arm at its tuned setting or at its grid's best
    /// cell. In a study of one arm, they are its cells.
    pub arms: Vec<Described<'a>>,
    /// Between those, by their places in `arms`. Only these are tested, and share the correction.
    pub comparisons: Vec<Comparison<'a>>,
    /// Every cell on all its seeds, in the study's order.
    pub cells: Vec<Described<'a>>,
    /// Further comparisons, of a grid's cells, by their places in `cells`.
    pub cell_comparisons: Vec<Comparison<'a>>,
    /// The best cell of each grid, on the seeds that did not choose it.
    pub best_cells: Vec<Described<'a>>,
    /// The arms across environments.
    pub pooled: Option<Pooled<'a>>,
}

/// The cells of each arm in each environment.
fn grids(study: &Study) -> impl Iterator<Item = &[Cell]> {
    study.environments().flat_map(|cells| cells.chunk_by(|a, b| a.design.arm == b.design.arm))
}

/// The runs that the verdict is about.
fn contenders(study: &Study) -> Vec<Sample<'_>> {
    if study.has_several_arms() {
        grids(study).map(|cells| Sample::best_of(study, cells)).collect()
    } else {
        study.cells.iter().map(Sample::whole).collect()
    }
}

/// For each environment, whether every comparison in it has a verdict. It is far quicker than a whole analysis.
pub fn is_settled(study: &Study) -> Vec<bool> {
    let mut comparisons = compare(study, &contenders(study), &tested_measures(study));
    test(study, &mut comparisons);
    let is_open = |found: &Comparison, env: &str| found.env() == env && found.main().outcome() == Outcome::Unclear;
    study.environments().map(|cells| !comparisons.iter().any(|found| is_open(found, &cells[0].design.env))).collect()
}

impl<'a> Analysis<'a> {
    /// Analyses a study. The result does not depend on the size of rayon's pool.
    pub fn new(study: &'a Study) -> Self {
        let with_keys = !study.has_short_names();
        let describe = |sample: Sample<'a>| {
            let design = sample.design();
            // Another tool's label may hold a grid that is not known to be one.
            let name =
                if design.grid.is_empty() && design.arm_label.is_none() { &design.label } else { design.arm_name() };
            Described::new(study, sample, &design.label, name.to_owned() + &design.grid_point(with_keys))
        };
        let cells: Vec<_> = study.cells.par_iter().map(Sample::whole).map(describe).collect();
        let best: Vec<_> =
            grids(study).filter(|cells| cells.len() > 1).map(|cells| Sample::best_of(study, cells)).collect();
        let best_cells: Vec<_> = best.into_par_iter().map(describe).collect();

        let samples = contenders(study);
        let as_arm = |sample: &Sample<'a>| {
            let found = best_cells.iter().chain(&cells).find(|described| described.sample.is_of(sample.cell))?;
            Some(Described { id: &sample.design().arm, name: sample.design().arm_name().into(), ..found.clone() })
        };
        let arms = if study.has_several_arms() { samples.iter().filter_map(as_arm).collect() } else { cells.clone() };
        let mut comparisons = compare(study, &samples, &study.measures());
        test(study, &mut comparisons);

        let mut cell_comparisons = Vec::new();
        if study.has_several_arms() && !best_cells.is_empty() {
            cell_comparisons = compare(study, &Vec::from_iter(cells.iter().map(|cell| cell.sample)), &study.measures());
            let is_tested = |found: &Comparison| {
                let is_same =
                    |other: &Comparison| (0..2).all(|side| other.samples[side].is_of(found.samples[side].cell));
                comparisons.iter().any(|other| !other.is_held_out() && is_same(other))
            };
            cell_comparisons.retain(|found| !is_tested(found));
        }
        let pooled = Pooled::new(study, &arms);
        Self { study, arms, comparisons, cells, cell_comparisons, best_cells, pooled }
    }

    /// The arms of each environment.
    pub fn environments(&self) -> impl Iterator<Item = &[Described<'a>]> {
        self.arms.chunk_by(|a, b| a.env() == b.env())
    }

    /// The arm and the baseline of one of `comparisons`.
    pub fn sides(&self, comparison: &Comparison) -> [&Described<'a>; 2] {
        comparison.places.map(|place| &self.arms[place])
    }

    /// The comparison of `arm` with its environment's baseline.
    pub fn against_baseline(&self, arm: &Described) -> Option<&Comparison<'a>> {
        self.comparisons.iter().find(|found| found.samples[0].is_of(arm.sample.cell))
    }

    /// How many tests share the correction.
    pub fn tests(&self) -> usize {
        self.comparisons.iter().flat_map(|found| &found.contrasts).filter(|contrast| contrast.test.is_some()).count()
    }
}
