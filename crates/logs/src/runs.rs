//! Joins the pieces of each run, and scores the run by itself.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use qsweep_analysis::{Cell, CellDesign, Log, Measure, Quantity, Run};
use qsweep_core::Budget;
use qsweep_core::text::{count, distinct, grouped, list, printable};
use rayon::prelude::*;

use crate::arrange::{MOST_CELLS, MOST_RUNS, too_many};
use crate::metric::plain;
use crate::naming::Named;
use crate::piece::{Content, Format, Piece};
use crate::{Error, Found, Remarks, option};

/// A run that ends this far short of another's length is still taken to have the same budget.
const SLACK: f64 = 0.1;

/// The pieces of one arm in one environment, run by run.
struct Arm<'a> {
    env: String,
    name: String,
    source: Option<usize>,
    runs: Vec<(String, Vec<Piece<'a>>)>,
}

/// One run before it is scored.
struct Joined {
    seed: String,
    content: Content,
    file: PathBuf,
}

pub fn assemble(named: Vec<Named>, budget: Option<u64>, remarks: &mut Remarks) -> Result<Vec<Found>, Error> {
    let mut arms = group(named)?;
    arms.iter_mut().for_each(|arm| arm.keep_best(remarks));
    arms.retain(|arm| !arm.runs.is_empty());
    check_one_kind(&arms)?;
    remarks.notes.extend(about_metrics(&arms));
    let mut empty = Vec::new();
    let found = arms.into_iter().map(|arm| arm.score(budget, &mut empty, remarks)).collect::<Result<Vec<_>, _>>()?;
    if !empty.is_empty() {
        let files = list(empty.iter().map(|path| path.display().to_string()), 8);
        remarks.notes.push(format!("Left out for want of a finished episode, which may flatter: {files}."));
    }
    Ok(found.into_iter().filter(|found| !found.cell.runs.is_empty()).collect())
}

fn group(named: Vec<Named>) -> Result<Vec<Arm>, Error> {
    let envs = distinct(named.iter().map(|named| &named.name.env).filter(|env| !env.is_empty()).take(10_000));
    let only_env = if let [only] = envs[..] { only.clone() } else { String::new() };
    let mut arms: Vec<Arm> = Vec::new();
    let mut arm_places = HashMap::new();
    let mut run_places = HashMap::new();
    for Named { name, piece } in named {
        let env = if name.env.is_empty() { only_env.clone() } else { name.env };
        let source = piece.arm.as_ref().map(|_| piece.file.source);
        let arm = *arm_places.entry((env.clone(), name.arm.clone(), source)).or_insert(arms.len());
        if arm == arms.len() {
            arms.push(Arm { env, name: name.arm, source, runs: Vec::new() });
        }
        if arms.len() > MOST_CELLS || run_places.len() > MOST_RUNS {
            return Err(Error::in_file(&piece.file.path, too_many(arms.len())));
        }
        let runs = &mut arms[arm].runs;
        let run = *run_places.entry((arm, name.run.clone())).or_insert(runs.len());
        if run == runs.len() {
            runs.push((name.run, Vec::new()));
        }
        runs[run].1.push(piece);
    }
    Ok(arms)
}

fn content_of(piece: &Piece) -> String {
    let name = &piece.metric.name;
    match (piece.format, piece.runs.first()) {
        (Format::Monitor, _) if name == "r" && piece.metric.is_evaluation => {
            "the return of each episode of evaluation".into()
        }
        (Format::Monitor, _) if name == "r" => "the return of each episode".into(),
        _ if piece.metric.is_running_mean() => format!("`{name}`, which is a running mean of episodes"),
        (_, Some((_, Content::Score(_)))) => format!("`{name}`, a row per run"),
        _ => format!("`{name}`"),
    }
}

/// Notes for the metrics that are not what the report takes them for, the returns of single episodes.
fn about_metrics(arms: &[Arm]) -> Vec<String> {
    let is_log = |piece: &&Piece| matches!(piece.runs.first(), Some((_, Content::Log(_))));
    let firsts = arms.iter().filter_map(|arm| arm.runs[0].1.first()).filter(is_log);
    let note = |piece: &Piece| {
        let name = &piece.metric.name;
        if piece.metric.is_running_mean() {
            Some(format!("`{name}` is a running mean of the last 100 episodes, so it lags behind their returns."))
        } else {
            (!piece.metric.is_return()).then(|| format!("In this report, \"return\" stands for `{name}`."))
        }
    };
    distinct(firsts.filter_map(note))
}

/// Refuses logs of different kinds that may be of the very same runs, or that would be mixed in one arm.
fn check_one_kind(arms: &[Arm]) -> Result<(), Error> {
    let mut first_of: HashMap<(&str, String, usize), &Piece> = HashMap::new();
    for arm in arms {
        let last_name = arm.name.rsplit('/').next().unwrap_or_default().to_lowercase();
        for piece in arm.runs.iter().flat_map(|(_, pieces)| pieces) {
            let own_first = &arm.runs[0].1[0];
            let namesake = *first_of.entry((&arm.env, last_name.clone(), piece.file.source)).or_insert(piece);
            let kind = |piece: &Piece| {
                (
                    plain(&piece.metric.name),
                    piece.is_in_steps,
                    piece.format,
                    matches!(piece.runs.first(), Some((_, Content::Score(_)))),
                )
            };
            let is_other = |other: &&Piece| piece.points() > 0 && other.points() > 0 && kind(other) != kind(piece);
            if let Some(other) = [own_first, namesake].into_iter().find(is_other) {
                let [one, two] = [other, piece].map(|piece| piece.file.path.display());
                let cause = format!(
                    "{one} and {two} are logs of different kinds, perhaps of the same runs. Say which to read:"
                );
                let by_name = |piece: &Piece| {
                    let name = piece.file.path.file_name().unwrap_or_default().to_string_lossy();
                    let name = if piece.format == Format::Events { "*tfevents*" } else { &name };
                    option("pattern", &format!("{{arm}}/{{seed}}/**/{name}"))
                };
                let has_one_metric = plain(&other.metric.name) == plain(&piece.metric.name);
                let choice =
                    |piece: &Piece| if has_one_metric { by_name(piece) } else { option("metric", &piece.metric.name) };
                return Err(Error(printable(&cause)).with_options(
                    [other, piece].map(|piece| (choice(piece), format!("reads {}", content_of(piece)))),
                ));
            }
        }
    }
    Ok(())
}

impl Arm<'_> {
    /// Of each run's pieces, keeps those that say most. Evaluations count only in an arm that has nothing else.
    fn keep_best(&mut self, remarks: &mut Remarks) {
        let trains = self
            .runs
            .iter()
            .flat_map(|(_, pieces)| pieces)
            .any(|piece| !piece.metric.is_evaluation && piece.points() > 0);
        for (_, pieces) in &mut self.runs {
            let best = pieces.iter().min_by_key(|piece| (piece.points() == 0, piece.rank())).map(Piece::rank);
            let is_second = |piece: &mut Piece| Some(piece.rank()) != best || (trains && piece.metric.is_evaluation);
            for piece in pieces.extract_if(.., is_second) {
                remarks.skipped.push((piece.file.path.clone(), piece.why_second(trains).into()));
            }
        }
        self.runs.retain(|(_, pieces)| !pieces.is_empty());
    }

    fn score(self, budget: Option<u64>, empty: &mut Vec<PathBuf>, remarks: &mut Remarks) -> Result<Found, Error> {
        let all = || self.runs.iter().flat_map(|(_, pieces)| pieces);
        let first = all().find(|piece| piece.points() > 0).unwrap_or(&self.runs[0].1[0]);
        let metric = first.metric.clone();
        let is_in_steps = first.is_in_steps;
        let mut content = content_of(first);
        let mut design = CellDesign { score_bounds: first.score_bounds, ..CellDesign::new(&self.env, &self.name) };
        let most_joined = self.runs.iter().map(|(_, pieces)| pieces.len()).max().unwrap_or(1);
        match first.format {
            Format::Monitor if most_joined > 1 => {
                content += &format!(" of a run's {most_joined} parallel environments")
            }
            Format::Events if most_joined > 1 => content += ", with the files of a resumed run joined",
            _ => {}
        }
        let mut files: Vec<_> = all().map(|piece| piece.file.path.clone()).collect();
        files.dedup();
        remarks.notes.extend(all().flat_map(|piece| piece.notes.iter().cloned()));

        let mut joined = Vec::new();
        for (name, pieces) in self.runs {
            let file = pieces[0].file.path.clone();
            let before = joined.len();
            join(name, pieces, &mut joined)?;
            empty.extend((joined.len() == before).then_some(file));
        }
        let unused: HashSet<_> = empty.iter().collect();
        files.retain(|file| !unused.contains(file));
        let has_scores = joined.iter().any(|run| matches!(run.content, Content::Score(_)));
        let column = plain(&metric.name);
        let measure = match Measure::named(&column).filter(|measure| measure.is_return()) {
            // A column that is named after one of our measures can be set against a sweep.
            named if has_scores => named.unwrap_or(Measure::Score),
            _ if metric.is_evaluation && first_is_sparse(&joined) => Measure::Evaluation(Quantity::Return),
            _ => Measure::Final(Quantity::Return),
        };
        let seeds = seeds_of(&joined, &design)?;
        let unit = if is_in_steps { "steps" } else { "episodes" };
        let score = |(run, seed): (Joined, u64)| score(run, seed, measure, budget, unit);
        let runs: Vec<Run> =
            joined.into_par_iter().zip(seeds).map(score).collect::<Vec<_>>().into_iter().collect::<Result<_, _>>()?;

        let longest = runs.iter().map(|run| run.span).max().unwrap_or(0);
        design.budget = if is_in_steps && !has_scores { Budget::Steps(longest) } else { Budget::Episodes(longest) };
        design.settings.extend((!has_scores).then(|| ("logged".into(), metric.meaning().into())));
        remarks.notes.extend(uneven(&design, &runs));
        Ok(Found { cell: Cell::new(design, runs), measure: measure.column(), source: self.source, files, content })
    }
}

/// Whether the points are whole evaluations, rather than their single episodes.
fn first_is_sparse(runs: &[Joined]) -> bool {
    matches!(runs.first(), Some(Joined { content: Content::Log(log), .. }) if log.lengths.is_empty())
}

/// Adds the runs that these pieces make, leaving out those without a point.
fn join(name: String, pieces: Vec<Piece>, runs: &mut Vec<Joined>) -> Result<(), Error> {
    let file = pieces[0].file.path.clone();
    let log = match pieces[0].format {
        Format::Monitor => interleave(pieces),
        Format::Events => resume(logs_of(pieces), &file)?,
        Format::Table | Format::Evaluations => {
            for piece in pieces {
                let has_several = piece.runs.len() > 1;
                for (place, (seed, content)) in piece.runs.into_iter().enumerate() {
                    let seed =
                        seed.unwrap_or_else(|| if has_several { format!("{name}/{place}") } else { name.clone() });
                    let content = match content {
                        Content::Log(log) if log.values.is_empty() && log.cut_off.is_none() => continue,
                        Content::Log(log) => Content::Log(resume(vec![*log], &piece.file.path)?.into()),
                        score => score,
                    };
                    runs.push(Joined { seed, content, file: piece.file.path.clone() });
                }
            }
            return Ok(());
        }
    };
    runs.extend((!log.values.is_empty()).then(|| Joined { seed: name, content: Content::Log(log.into()), file }));
    Ok(())
}

fn logs_of(pieces: Vec<Piece>) -> Vec<Log> {
    let log = |(_, content)| if let Content::Log(log) = content { Some(*log) } else { None };
    pieces.into_iter().flat_map(|piece| piece.runs).filter_map(log).collect()
}

/// The episodes of parallel environments in the order in which they ended.
///
/// A resumed run starts its clock again, so each file's own order holds, and the clock decides only between files.
fn interleave(mut pieces: Vec<Piece>) -> Log {
    let clocks: Vec<_> = pieces.iter_mut().filter_map(|piece| piece.clock.take()).collect();
    let mut logs = logs_of(pieces);
    if logs.len() == 1 {
        return logs.remove(0);
    }
    let mut episodes = Vec::new();
    for (log, clock) in logs.iter().zip(clocks) {
        let mut session = 0;
        for (place, &time) in clock.times.iter().enumerate() {
            session += usize::from(place > 0 && time < clock.times[place - 1]);
            episodes.push((session, clock.start.unwrap_or(0.0) + time, log.lengths[place], log.values[place]));
        }
    }
    episodes.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let mut log = Log::default();
    for (_, _, length, value) in episodes {
        log.positions.push(log.positions.last().unwrap_or(&0) + u64::from(length));
        log.lengths.push(length);
        log.values.push(value);
    }
    log
}

/// Joins logs end to end. Where the steps go back, the run went on from a checkpoint, and what lay after that is void.
fn resume(mut logs: Vec<Log>, file: &std::path::Path) -> Result<Log, Error> {
    if logs.len() == 1 && logs[0].positions.is_sorted() {
        return Ok(logs.remove(0));
    }
    let mut joined = Log::default();
    for (position, value) in logs.into_iter().flat_map(|log| log.positions.into_iter().zip(log.values)) {
        if let Some(&reached) = joined.positions.last().filter(|&&reached| position < reached) {
            let kept = joined.positions.partition_point(|&earlier| earlier < position);
            if kept <= (joined.positions.len() / 20).max(1) && kept < joined.positions.len() - 1 || kept == 0 {
                let cause = format!(
                    "the steps go back from {reached} to {position}, so another run may have logged to the same place. \
                     Remove the files of an attempt that does not count, or if each file is a run, say so:"
                );
                let each_a_run = (option("pattern", "**/{arm}/*tfevents.{seed}"), String::new());
                return Err(Error::in_file(file, cause).with_options([each_a_run]));
            }
            joined.positions.truncate(kept);
            joined.values.truncate(kept);
        }
        joined.positions.push(position);
        joined.values.push(value);
    }
    Ok(joined)
}

/// The runs' own seeds if they are all numbers, and otherwise their places.
fn seeds_of(runs: &[Joined], design: &CellDesign) -> Result<Vec<u64>, Error> {
    let mut files = HashMap::new();
    for run in runs {
        if let Some(other) = files.insert(&run.seed, &run.file) {
            let cause =
                format!("run `{}` of `{}` is also in {}; keep one of them", run.seed, design.arm, other.display());
            return Err(Error::in_file(&run.file, cause));
        }
    }
    let numbers: Option<Vec<u64>> = runs.iter().map(|run| run.seed.parse().ok()).collect();
    let are_distinct = |numbers: &Vec<u64>| HashSet::<&u64>::from_iter(numbers).len() == numbers.len();
    Ok(numbers.filter(are_distinct).unwrap_or_else(|| (0..runs.len() as u64).collect()))
}

fn score(run: Joined, seed: u64, measure: Measure, budget: Option<u64>, unit: &str) -> Result<Run, Error> {
    let mut log = match run.content {
        Content::Score(_) if budget.is_some() => {
            return Err(Error::in_file(&run.file, "`--budget` cannot cut a run that is one row"));
        }
        Content::Score(score) => {
            let mut run = Run::blank(seed);
            run.set(measure, score);
            return Ok(run);
        }
        Content::Log(log) => log,
    };
    let length = log.positions.last().unwrap_or(&0) + log.cut_off.map_or(0, |(length, _)| u64::from(length));
    let span = budget.unwrap_or(length).max(1);
    if (length as f64) < (1.0 - SLACK) * span as f64 && budget.is_some() {
        return Err(Error::in_file(
            &run.file,
            format!("a run ends after {length} {unit}, well short of `--budget {span}`"),
        ));
    }
    if span < length {
        let kept = log.positions.partition_point(|&position| position <= span);
        if unit == "steps" && !log.lengths.is_empty() {
            let last_end = log.positions[..kept].last().copied().unwrap_or(0);
            qsweep_analysis::check_cut(last_end, span).map_err(|cause| Error::in_file(&run.file, cause))?;
        }
        log.positions.truncate(kept);
        log.values.truncate(kept);
        log.lengths.truncate(kept);
        log.cut_off = None;
    }
    log.is_evaluation = measure == Measure::Evaluation(Quantity::Return);
    let scored = Run::of_log(seed, &log, span);
    match scored.get(measure) {
        Some(_) => Ok(scored),
        None => Err(Error::in_file(&run.file, format!("a run has logged nothing in the last fifth of {span} {unit}"))),
    }
}

/// A note where an arm's runs are not equally long.
fn uneven(design: &CellDesign, runs: &[Run]) -> Option<String> {
    let longest = design.budget.amount();
    let short: Vec<u64> =
        runs.iter().map(|run| run.span).filter(|&span| (span as f64) < (1.0 - SLACK) * longest as f64).collect();
    let shortest = *short.iter().min()?;
    Some(format!(
        "{} of {} {} well short of its longest, which has {} {}. Each is scored at its own end; `--budget {shortest}` would cut all to one length.",
        count(short.len(), "run"),
        design.arm,
        if short.len() == 1 { "ends" } else { "end" },
        grouped(longest as f64, 0),
        design.budget.unit(),
    ))
}
