//! `train`: one run of a sweep, watched.

use std::fmt::Write;
use std::time::{Duration, Instant};

use qsweep_animation::ValueMap;
use qsweep_core::text::count;
use qsweep_core::{Board, Cancel, Episode, Role, RunRecord, Snapshot};
use qsweep_report::PlotFormat;

use super::args::TrainArguments;
use super::output_file::OutputFile;
use super::play::{check_drawable, film, tell_of_env};
use crate::console::print;
use crate::{Error, Registry, SingleRun};

/// A write per line would take longer than a table's episode.
const FLUSH_PERIOD: Duration = Duration::from_millis(50);
const STRIDE: u64 = 32;

pub(super) fn run(arguments: &TrainArguments, registry: &Registry, cancel: &Cancel) -> Result<(), Error> {
    let experiment = arguments.experiment.open()?;
    let mut run =
        SingleRun::new(&experiment, registry, arguments.arm.as_deref(), arguments.env.as_deref(), arguments.seed)?;
    super::warn_of(run.notes());
    let cell = run.cell.clone();
    let seed = run.seed();

    // Whatever cannot be written is refused before training, by trying it on the untrained agent.
    let is_table = matches!(arguments.save.first().and_then(|_| run.agent().snapshot()), Some(Snapshot::Table { .. }));
    let formats = ["safetensors", if is_table { "csv" } else { "onnx" }];
    let refuse = |error: Error| Error::bad("--save", error);
    arguments.save.first().map(|path| run.policy(path)).transpose().map_err(refuse)?;
    let saves =
        arguments.save.iter().map(|path| OutputFile::check("--save", path, &formats)).collect::<Result<Vec<_>, _>>()?;
    saves.iter().try_for_each(|file| saved(&mut run, file, None).map(drop)).map_err(refuse)?;
    let plot = arguments.plot.as_deref().map(|path| OutputFile::check("--plot", path, &["png", "svg"])).transpose()?;
    let gif = arguments.gif.as_deref().map(|path| OutputFile::check("--gif", path, &["gif"])).transpose()?;
    let board = if cell.env.python().is_some() {
        None
    } else {
        cell.env.make(&mut run.session, seed, Role::Evaluation)?.0.board()
    };
    if gif.is_some() && board.is_none() {
        check_drawable(&cell, &mut run.session)?;
    }

    tell_of_env(&cell);
    let mut values = gif.as_ref().and(board.clone()).map(ValueMap::new);
    follow(&mut run, values.as_mut(), cancel)?;
    print(summary(&run))?;
    if let Some(plot) = plot {
        let format = if plot.extension == "png" { PlotFormat::Png } else { PlotFormat::Svg };
        let title = format!("{} on {}, seed {seed}", cell.design.label, cell.design.env);
        plot.write(
            &qsweep_report::plot_run(format, &title, run.record(), &cell.design)
                .map_err(|error| Error::Failed(error.to_string()))?,
        )?;
    }
    if let Some(gif) = gif {
        let episodes = run.record().episodes.len();
        let epsilon = if run.record().diverged { 1.0 } else { 0.0 };
        gif.write(&match values {
            Some(values) => values.gif(episodes, run.agent()).map_err(|error| Error::Failed(error.to_string()))?,
            None => film(&cell, run.agent(), epsilon, seed, 1)?,
        })?;
    }
    saves.iter().try_for_each(|file| file.write(&saved(&mut run, file, board.as_ref())?))?;
    if run.is_finished() { Ok(()) } else { Err(Error::Interrupted) }
}

/// Trains until the end or Ctrl-C, with a line per episode and per evaluation.
fn follow(run: &mut SingleRun, mut values: Option<&mut ValueMap>, cancel: &Cancel) -> Result<(), Error> {
    let mut log = Log {
        lines: format!("{:>7} {:>7} {:>10} {:>12} {:>10}\n", "episode", "length", "return", "mean_last_10", "steps"),
        ..Log::default()
    };
    let mut last_flush = Instant::now();
    values.iter_mut().for_each(|values| values.record(0, run.agent()));
    loop {
        // The animation needs the agent just as each episode has left it.
        let advanced = run.advance(if values.is_some() { 1 } else { STRIDE });
        let episodes = run.record().episodes.len();
        if let Some(values) = values.as_mut().filter(|_| episodes > log.episodes) {
            values.record(episodes, run.agent());
        }
        log.catch_up(run.record());
        let is_over = advanced.is_err() || run.is_finished() || cancel.is_cancelled();
        if !log.lines.is_empty() && (is_over || last_flush.elapsed() > FLUSH_PERIOD) {
            print(log.lines.trim_end())?;
            log.lines.clear();
            last_flush = Instant::now();
        }
        if is_over {
            return advanced;
        }
    }
}

/// The lines that have yet to be printed, and how much of the record they cover.
#[derive(Default)]
struct Log {
    lines: String,
    episodes: usize,
    evaluations: usize,
    steps: u64,
}

impl Log {
    fn catch_up(&mut self, record: &RunRecord) {
        loop {
            let evaluation =
                record.evaluations.get(self.evaluations).filter(|next| next.at.episodes <= self.episodes as u64);
            if let Some(evaluation) = evaluation {
                self.evaluations += 1;
                let qsweep_core::Evaluation { at, mean_return, mean_length, .. } = evaluation;
                let _ = writeln!(
                    self.lines,
                    "Evaluation at step {}: return {mean_return:.2}, length {mean_length:.1}",
                    at.steps
                );
            } else if let Some(&Episode { length, total_reward, .. }) = record.episodes.get(self.episodes) {
                self.steps = record.ends.get(self.episodes).copied().unwrap_or(self.steps + u64::from(length));
                self.episodes += 1;
                let mean = Episode::recent_mean(&record.episodes[..self.episodes], |episode| episode.total_reward);
                let _ = writeln!(
                    self.lines,
                    "{:>7} {length:>7} {:>10} {mean:>12.2} {:>10}",
                    self.episodes, total_reward as f32, self.steps
                );
            } else {
                return;
            }
        }
    }
}

fn summary(run: &SingleRun) -> String {
    let record = run.record();
    let played = format!("{} ({})", count(record.episodes.len(), "episode"), count(run.now().steps as usize, "step"));
    let cut: u32 = record.evaluations.iter().map(|evaluation| evaluation.cut).sum();
    let sentences = [
        Some(match record.solved {
            Some(at) => format!(
                "Solved after {} ({}).",
                count(at.episodes as usize, "episode"),
                count(at.steps as usize, "step")
            ),
            None if run.design().solvable => format!("Not solved in {played}."),
            None => format!("Played {played}."),
        }),
        (!record.unfinished.is_empty()).then(|| "The budget cut the last episode short.".into()),
        (record.updates == 0 && !run.cell.learner.is_python())
            .then(|| "The agent made no update, so it is untrained.".into()),
        record
            .diverged
            .then(|| format!("It diverged in update {}, and played at random from then on.", record.updates)),
        record.caution.as_ref().map(|caution| format!("In this run, {caution}.")),
        (cut > 0).then(|| format!("Evaluation cut {} that would not end.", count(cut as usize, "episode"))),
        record.evaluations.last().filter(|_| run.is_finished()).map(|last| {
            format!("At the end, greedy play returns {:.2} in {:.1} steps.", last.mean_return, last.mean_length)
        }),
    ];
    Vec::from_iter(sentences.into_iter().flatten()).join(" ")
}

/// The bytes of the policy in the file's format.
fn saved(run: &mut SingleRun, file: &OutputFile, board: Option<&Board>) -> Result<Vec<u8>, Error> {
    let policy = run.policy(file.folder())?;
    let bytes = match file.extension {
        "onnx" => policy.to_onnx(),
        "csv" => policy.to_csv(board).map(String::into_bytes),
        _ => Ok(policy.to_safetensors()),
    };
    bytes.map_err(|error| Error::Failed(error.to_string()))
}
