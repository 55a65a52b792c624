//! Which runs a study wants next, given those that it has. Tuning and settling make that a matter of rounds.

use std::collections::BTreeMap;
use std::sync::Arc;

use qsweep_analysis::{Design, Run, Study, Tuning, is_settled};
use qsweep_core::text::{self, count, distinct, seed_count};
use qsweep_stats::Looks;

use crate::Plan;
use crate::plan::Cell;
use crate::tuning::{Searching, Trial};

/// One run.
#[derive(Clone)]
pub(crate) struct Job {
    pub cell: Arc<Cell>,
    pub seed: u64,
    /// The place in the plan of its cell, or of the cell that it is a candidate for.
    pub slot: usize,
    /// Its search and its trial, if it is for tuning.
    pub trial: Option<(usize, Trial)>,
    /// Its place in a count that spreads every cell and every round evenly over shards.
    pub turn: u64,
}

/// One of the plan's cells, with its runs.
struct Slot {
    /// `None` until its tuning has a winner.
    cell: Option<Arc<Cell>>,
    /// The look that it has reached.
    look: usize,
    /// How many seeds have been asked for, which may be more than that look needs.
    requested: u64,
    runs: BTreeMap<u64, Result<Run, String>>,
    /// How many of those the look needs.
    counted: u64,
}

pub(crate) struct Agenda<'a> {
    plan: &'a Plan,
    /// The seeds an arm at each look. A study that does not settle has one.
    looks: Vec<u64>,
    slots: Vec<Slot>,
    searches: Vec<Searching<'a>>,
    tunings: BTreeMap<usize, Result<Tuning, String>>,
    /// Whether a round has ended since jobs were last handed out.
    has_news: bool,
    is_done: bool,
}

impl<'a> Agenda<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let all = seed_count(&plan.seeds) as u64;
        let is_tuned = |slot| plan.searches.iter().any(|search| search.cells.contains(&slot));
        let slot = |(place, cell): (usize, &Arc<Cell>)| Slot {
            cell: (!is_tuned(place)).then(|| cell.clone()),
            look: 0,
            requested: 0,
            runs: BTreeMap::new(),
            counted: 0,
        };
        Self {
            plan,
            looks: plan.question.settles_within.map_or(vec![all], |most| Looks::up_to(most).counts().into()),
            slots: plan.cells.iter().enumerate().map(slot).collect(),
            searches: plan.searches.iter().map(|search| Searching::new(plan, search)).collect(),
            tunings: BTreeMap::new(),
            has_news: true,
            is_done: false,
        }
    }

    /// The most rounds that the study can take, each of which must wait for the last.
    pub fn rounds(&self) -> usize {
        self.looks.len() + if self.searches.is_empty() { 0 } else { crate::tuning::ROUNDS }
    }

    /// Whether it wants nothing more.
    pub fn is_done(&self) -> bool {
        self.is_done
    }

    /// The runs of a slot that are sure to be asked for later.
    pub fn runs_to_come(&self, slot: usize) -> usize {
        let searches = self.searches.iter().filter(|searching| searching.search.cells.contains(&slot));
        let Slot { look, requested, .. } = self.slots[slot];
        searches.map(Searching::runs_to_come).sum::<usize>() + self.looks[look].saturating_sub(requested) as usize
    }

    /// The runs that have become wanted. Those of the verdict come seed by seed, so that all cells advance together.
    pub fn new_jobs(&mut self) -> Vec<Job> {
        if !std::mem::take(&mut self.has_news) {
            return Vec::new();
        }
        let mut jobs: Vec<Job> = (0..self.searches.len()).flat_map(|search| self.next_trials(search)).collect();
        let is_complete = |slot: &Slot| slot.cell.is_none() || slot.counted == self.looks[slot.look];
        if self.searches.iter().all(Searching::is_over) && self.slots.iter().all(is_complete) {
            self.is_done = !self.look_again();
            // Runs that were trained ahead may have completed the next look already.
            self.has_news = !self.is_done;
        }
        jobs.extend(self.request(|looks, slot| looks[slot.look]));
        if jobs.is_empty() && self.has_news { self.new_jobs() } else { jobs }
    }

    /// One more seed wherever another look may come, for a core that would otherwise wait for this one to end.
    pub fn jobs_ahead(&mut self) -> Vec<Job> {
        let furthest = self.slots.iter().map(|slot| slot.look).max().unwrap_or(0);
        let Some(&next) = self.looks.get(furthest + 1).filter(|_| !self.is_done) else { return Vec::new() };
        self.request(|_, slot| if slot.look == furthest { next.min(slot.requested + 1) } else { 0 })
    }

    fn next_trials(&mut self, place: usize) -> Vec<Job> {
        let searching = &mut self.searches[place];
        if !searching.is_between_rounds() {
            return Vec::new();
        }
        let trials = searching.next_round();
        let slots = &searching.search.cells;
        if searching.is_over() {
            let keep = |(cells, tuning): (Vec<Arc<Cell>>, Tuning)| {
                slots.iter().zip(cells).for_each(|(&slot, cell)| self.slots[slot].cell = Some(cell));
                tuning
            };
            self.tunings.insert(place, searching.outcome().map(keep));
        }
        let first_turn = (place * trials.len()) as u64;
        let job = |((trial, cell, seed), turn): ((Trial, _, _), _)| Job {
            cell,
            seed,
            slot: slots[trial.env],
            trial: Some((place, trial)),
            turn,
        };
        trials.into_iter().zip(first_turn..).map(job).collect()
    }

    /// Asks for each slot's seeds up to a count.
    fn request(&mut self, up_to: impl Fn(&[u64], &Slot) -> u64) -> Vec<Job> {
        let seeds = &self.plan.seeds;
        let mut jobs = Vec::new();
        for (place, slot) in self.slots.iter_mut().enumerate() {
            let Some(cell) = &slot.cell else { continue };
            let count = up_to(&self.looks, slot).max(slot.requested);
            let turn = |offset| place as u64 * seed_count(seeds) as u64 + offset;
            let job = |offset| Job {
                cell: cell.clone(),
                seed: seeds.start + offset,
                slot: place,
                trial: None,
                turn: turn(offset),
            };
            jobs.extend((slot.requested..count).map(job));
            slot.requested = count;
        }
        jobs.sort_by_key(|job| job.seed);
        jobs
    }

    /// Moves each environment with an open comparison on to its next look, and says whether there was one.
    fn look_again(&mut self) -> bool {
        if self.looks.len() == 1 || self.failures().is_some() {
            return false;
        }
        let runs =
            self.slots.iter().map(|slot| self.wanted(slot).filter_map(|(_, run)| run.clone().ok()).collect()).collect();
        let settled = is_settled(&Study::new(self.design(), runs));
        let envs = distinct(self.plan.cells.iter().map(|cell| &cell.design.env));
        let mut has_moved = false;
        for (slot, cell) in self.slots.iter_mut().zip(&self.plan.cells) {
            let is_open = envs.iter().zip(&settled).any(|(env, settled)| **env == cell.design.env && !settled);
            if let Some(&count) = self.looks.get(slot.look + 1).filter(|_| is_open) {
                slot.look += 1;
                slot.counted = slot.runs.range(..self.plan.seeds.start + count).count() as u64;
                has_moved = true;
            }
        }
        has_moved
    }

    pub fn record(&mut self, job: &Job, result: Result<Run, String>) {
        if let Some((search, trial)) = job.trial {
            self.searches[search].record(trial, result);
            self.has_news |= self.searches[search].is_between_rounds();
            return;
        }
        let slot = &mut self.slots[job.slot];
        slot.runs.insert(job.seed, result);
        if job.seed - self.plan.seeds.start < self.looks[slot.look] {
            slot.counted += 1;
            self.has_news |= slot.counted == self.looks[slot.look];
        }
    }

    /// The runs of a slot that its look needs.
    fn wanted<'s>(&self, slot: &'s Slot) -> impl Iterator<Item = (&'s u64, &'s Result<Run, String>)> + use<'s> {
        slot.runs.range(..self.plan.seeds.start + self.looks[slot.look])
    }

    /// Each slot's cell, once it is known.
    pub fn cells(&self) -> impl Iterator<Item = Option<&Cell>> {
        self.slots.iter().map(|slot| slot.cell.as_deref())
    }

    /// The study as far as it is known, without its runs.
    pub fn design(&self) -> Design {
        let settles = self.plan.question.settles_within.is_some();
        let design = |(slot, planned): (&Slot, &Arc<Cell>)| {
            let design = slot.cell.as_ref().unwrap_or(planned).design.clone();
            qsweep_analysis::CellDesign { seed_count: settles.then_some(self.looks[slot.look]), ..design }
        };
        let mut question = self.plan.question.clone();
        question.notes.extend(self.searches.iter().filter_map(Searching::note));
        Design {
            question,
            seeds: self.plan.seeds.clone(),
            cells: self.slots.iter().zip(&self.plan.cells).map(design).collect(),
            tunings: self.tunings.values().flatten().cloned().collect(),
        }
    }

    /// The runs of each cell.
    pub fn into_runs(self) -> Vec<Vec<Run>> {
        let end = |slot: &Slot| self.plan.seeds.start + self.looks[slot.look];
        let of_slot = |slot: Slot| {
            let end = end(&slot);
            slot.runs.into_iter().filter(|(seed, _)| *seed < end).filter_map(|(_, run)| run.ok()).collect()
        };
        self.slots.into_iter().map(of_slot).collect()
    }

    /// Names every failed run and tuning, if there is one.
    pub fn failures(&self) -> Option<String> {
        const MOST_CAUSES: usize = 20;
        let mut failed = 0;
        let mut lines = Vec::new();
        for (&search, cause) in
            self.tunings.iter().filter_map(|(search, tuning)| Some((search, tuning.as_ref().err()?)))
        {
            let design = &self.plan.cells[self.plan.searches[search].cells[0]].design;
            failed += 1;
            lines.push(format!("{} on {}: {cause}", design.label, design.env));
        }
        for (slot, cell) in self.slots.iter().zip(&self.plan.cells) {
            let mut by_cause: BTreeMap<&String, Vec<u64>> = BTreeMap::new();
            for (&seed, cause) in self.wanted(slot).filter_map(|(seed, run)| Some((seed, run.as_ref().err()?))) {
                failed += 1;
                by_cause.entry(cause).or_default().push(seed);
            }
            let name = |seeds: &[u64]| {
                format!("{} on {}, {}", cell.design.label, cell.design.env, text::seeds(seeds, usize::MAX))
            };
            let mut causes: Vec<_> = by_cause.into_iter().collect();
            causes.sort_by_key(|(_, seeds)| seeds[0]);
            let mut others: Vec<u64> =
                causes.split_off(causes.len().min(MOST_CAUSES)).into_iter().flat_map(|(_, seeds)| seeds).collect();
            others.sort_unstable();
            lines.extend(causes.iter().map(|(cause, seeds)| format!("{}: {cause}", name(seeds))));
            lines.extend((!others.is_empty()).then(|| format!("{}: for other causes", name(&others))));
        }
        (failed > 0).then(|| format!("{} failed:\n  {}", count(failed, "run"), lines.join("\n  ")))
    }
}
