//! `train`: one run of a sweep, watched.

use std::fmt::Write;
use std::time::{Duration, Instant};

use qsweep_animation::ValueMap;
use qsweep_core::settings::nearest;
use qsweep_core::{Agent, Board, Episode, RunRecord, Snapshot, Watcher};
use qsweep_policy::Policy;

use super::args::TrainArguments;
use super::output_file::OutputFile;
use super::play::{check_drawable, film};
use crate::console::{counted, print};
use crate::plan::{Cell, section};
use crate::{Error, Plan, Registry};

pub(super) fn run(arguments: &TrainArguments, registry: &Registry) -> Result<(), Error> {
    let mut experiment = arguments.experiment.open()?;
    // Other arms need not fit the changes that `--set` makes for this one.
    let owns = |name: &&String| {
        arguments
            .arm
            .as_deref()
            .and_then(|label| label.strip_prefix(*name))
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('['))
    };
    let arms = experiment.root.get("arm").and_then(|arms| arms.entries("arm").ok()).unwrap_or_default();
    experiment.arms = arms.iter().map(|(name, _)| name).filter(owns).cloned().collect();
    let plan = super::plan(&experiment, registry)?;
    let cell = choose_cell(&plan, arguments.arm.as_deref(), arguments.env.as_deref())?;
    let seed = arguments.seed.unwrap_or(plan.seeds.start);
    let mut agent = cell.recipe.make(seed);

    let formats: &[_] = match arguments.save.first().map(|_| agent.snapshot()) {
        None => &[],
        Some(Some(Snapshot::Table { .. })) => &["safetensors", "csv"],
        Some(Some(Snapshot::Network { .. })) => &["safetensors", "onnx"],
        Some(None) => {
            return Err(Error::bad("--save", format!("arm `{}` has no table or network to save", cell.design.label)));
        }
    };
    let saves =
        arguments.save.iter().map(|path| OutputFile::check("--save", path, formats)).collect::<Result<Vec<_>, _>>()?;
    let plot = arguments.plot.as_deref().map(|path| OutputFile::check("--plot", path, &["png", "svg"])).transpose()?;
    let gif = arguments.gif.as_deref().map(|path| OutputFile::check("--gif", path, &["gif"])).transpose()?;
    let board = cell.env.make()?.board();
    if gif.is_some() && board.is_none() {
        check_drawable(cell)?;
    }

    let mut log = Log::new(gif.as_ref().and(board.clone()), agent.as_mut());
    let record = cell.train(agent.as_mut(), seed, Some(&mut log));
    log.flush();
    let record = record?;
    log.printed?;
    print(summary(cell, &record))?;

    if let Some(plot) = plot {
        let title = format!("{} on {}, seed {seed}", cell.design.label, cell.design.env);
        plot.write_with(|path| qsweep_report::plot_run(path, &title, &record, &cell.design))?;
    }
    if let Some(gif) = gif {
        gif.write(&match log.values {
            Some(values) => {
                values.gif(record.episodes.len(), agent.as_mut()).map_err(|error| Error::Failed(error.to_string()))?
            }
            None => film(cell, agent.as_mut(), if record.diverged { 1.0 } else { 0.0 }, seed, 1)?,
        })?;
    }
    if record.diverged && !saves.is_empty() {
        return Err(Error::Failed("the run diverged, so there is no policy to save".into()));
    }
    saves.iter().try_for_each(|file| save(file, cell, agent.as_mut(), board.as_ref()))
}

fn choose_cell<'a>(plan: &'a Plan, arm: Option<&str>, env: Option<&str>) -> Result<&'a Cell, Error> {
    let mut cells: Vec<&Cell> = plan.cells.iter().collect();
    let shown_as = |short| plan.cells.iter().find(|cell| cell.design.short_label() == short);
    let arm = arm.map(|arm| shown_as(arm).map_or(arm, |cell| &cell.design.label));
    let label: fn(&Cell) -> &str = |cell| &cell.design.label;
    for (option, wanted, name) in [("--arm", arm, label), ("--env", env, |cell| &cell.design.env)] {
        let mut names: Vec<&str> = cells.iter().map(|cell| name(cell)).collect();
        let mut seen = std::collections::HashSet::new();
        names.retain(|&name| seen.insert(name));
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
        cells.retain(|cell| name(cell) == chosen);
    }
    Ok(cells[0])
}

/// Prints a line per episode, and follows the state values if they are to be animated.
struct Log {
    lines: String,
    last_flush: Instant,
    printed: Result<(), Error>,
    values: Option<ValueMap>,
}

impl Log {
    /// A write per line would take longer than a table agent's episode.
    const FLUSH_PERIOD: Duration = Duration::from_millis(50);

    fn new(board: Option<Board>, agent: &mut dyn Agent) -> Self {
        let mut values = board.map(ValueMap::new);
        values.iter_mut().for_each(|values| values.record(0, agent));
        let lines = format!("{:>7} {:>7} {:>10} {:>12}\n", "episode", "length", "return", "mean_last_10");
        Self { lines, last_flush: Instant::now(), printed: Ok(()), values }
    }

    fn flush(&mut self) {
        if self.printed.is_ok() && !self.lines.is_empty() {
            self.printed = print(self.lines.trim_end());
        }
        self.lines.clear();
        self.last_flush = Instant::now();
    }
}

impl Watcher for Log {
    fn episode(&mut self, episodes: &[Episode], agent: &mut dyn Agent) {
        let mean = Episode::recent_mean(episodes, |episode| episode.total_reward);
        let Episode { length, total_reward, .. } = episodes[episodes.len() - 1];
        let _ = writeln!(self.lines, "{:>7} {length:>7} {:>10} {mean:>12.2}", episodes.len(), total_reward as f32);
        self.values.iter_mut().for_each(|values| values.record(episodes.len(), agent));
        if self.last_flush.elapsed() > Self::FLUSH_PERIOD {
            self.flush();
        }
    }
}

fn summary(cell: &Cell, record: &RunRecord) -> String {
    let mut text = match record.solved {
        Some(at) => format!(
            "Solved after {} ({}).",
            counted(at.episodes as usize, "episode"),
            counted(at.steps as usize, "step")
        ),
        None if cell.design.solvable => format!("Not solved in {}.", counted(record.episodes.len(), "episode")),
        None => format!("Played {}.", counted(record.episodes.len(), "episode")),
    };
    if record.last_episode_cut_off {
        text += " The budget cut the last episode short.";
    }
    if record.updates == 0 {
        text += " The agent made no update, so it is untrained.";
    }
    if record.diverged {
        let _ = write!(text, " It diverged in update {}, and played at random from then on.", record.updates);
    }
    if let Some(last) = record.evaluations.last() {
        let _ =
            write!(text, " At the end, greedy play returns {:.2} in {:.1} steps.", last.mean_return, last.mean_length);
    }
    text
}

fn save(file: &OutputFile, cell: &Cell, agent: &mut dyn Agent, board: Option<&Board>) -> Result<(), Error> {
    let mut env = section(&cell.settings, "env");
    // These two shape only what an agent learns from.
    env.retain(|key, _| key != "reward" && key != "time_limit");
    let snapshot = agent.snapshot().ok_or_else(|| Error::Failed("the trained agent gave nothing to save".into()))?;
    let policy = Policy::new(env, &cell.env.spec, snapshot);
    let bytes = match file.extension {
        "onnx" => policy.to_onnx(),
        "csv" => policy.to_csv(board).map(String::into_bytes),
        _ => Ok(policy.to_safetensors()),
    };
    file.write(&bytes.map_err(|error| Error::Failed(error.to_string()))?)
}
