//! Made-up studies, and a reader for what their reports write.

mod measures;
mod verdicts;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use qsweep_analysis::{Analysis, CellDesign, Design, Question, Run, Study};
use qsweep_core::{Budget, Episode, Moment, Purpose, RunRecord, Stream};
use tempfile::TempDir;

fn cell(env: &str, label: &str, budget: Budget) -> CellDesign {
    CellDesign {
        settings: vec![("algorithm".into(), label.into()), ("discount".into(), "0.99".into())],
        budget,
        solvable: true,
        stop_when_solved: true,
        score_bounds: Some([0.0, 200.0]),
        ..CellDesign::new(env, label)
    }
}

fn grid_cell(env: &str, arm: &str, grid: &[(&str, &str)], budget: Budget) -> CellDesign {
    let pairs: Vec<_> = grid.iter().map(|(key, value)| format!("{key}={value}")).collect();
    let mut cell = cell(env, arm, budget);
    cell.label = format!("{arm}[{}]", pairs.join(","));
    cell.grid = grid.iter().map(|&(key, value)| (key.into(), value.into())).collect();
    cell.settings.extend(cell.grid.clone());
    cell
}

/// A record of these lengths and returns.
fn record(episodes: &[(u32, f64)]) -> RunRecord {
    let episode =
        |&(length, total_reward)| Episode { length, total_reward, success: false, td_loss: None, largest_value: None };
    let steps = episodes.iter().map(|episode| u64::from(episode.0)).sum();
    RunRecord { episodes: episodes.iter().map(episode).collect(), steps, ..RunRecord::default() }
}

/// Something like CartPole: episodes grow to 200 steps around a random episode near `pace`.
fn learner(cell: &CellDesign, seed: u64, pace: f64) -> RunRecord {
    let mut stream = Stream::new(seed ^ pace.to_bits(), Purpose::Dynamics);
    let midpoint = pace * (0.5 + 0.3 * stream.unit() / (1.02 - stream.unit()).sqrt());
    let (mut record, mut now, mut streak) = (RunRecord::default(), Moment::default(), 0);
    while cell.budget.position(now) < cell.budget.amount() && !(cell.stop_when_solved && record.solved.is_some()) {
        let skill = (now.episodes as f64 / midpoint).powi(3).min(1.1) * stream.between(0.82, 1.2);
        let length = (10.0 + 190.0 * skill).min(200.0) as u32;
        let (td_loss, largest_value) = (Some((0.1 * stream.unit() / f64::from(length)) as f32), Some(skill as f32));
        record.episodes.push(Episode {
            length,
            total_reward: length.into(),
            success: length > 195,
            td_loss,
            largest_value,
        });
        now = Moment { episodes: now.episodes + 1, steps: now.steps + u64::from(length) };
        streak = if length > 195 { streak + 1 } else { 0 };
        record.solved = record.solved.or((streak == 10).then_some(now));
    }
    record
}

/// `make` gets a cell's place, the cell and a seed.
fn study(
    measure: &str,
    cells: Vec<CellDesign>,
    seeds: u64,
    make: impl Fn(usize, &CellDesign, u64) -> RunRecord,
) -> Study {
    let runs = |(place, cell)| (0..seeds).map(|seed| Run::new(seed, &make(place, cell, seed), cell)).collect();
    let runs = cells.iter().enumerate().map(runs).collect();
    Study::new(design(measure, cells, seeds), runs)
}

fn design(measure: &str, cells: Vec<CellDesign>, seeds: u64) -> Design {
    let question = Question { title: "Does it help?".into(), measure: measure.into(), ..Question::default() };
    Design { question, seeds: 0..seeds, cells, tunings: Vec::new() }
}

type Row = HashMap<String, String>;

/// A report in a folder of its own.
struct Written {
    folder: TempDir,
    /// On one line, with single spaces.
    text: String,
    files: Vec<PathBuf>,
}

impl Written {
    fn of(study: &Study) -> Self {
        let folder = TempDir::new().unwrap();
        let report = qsweep_report::write(&Analysis::new(study), folder.path(), &Default::default()).unwrap();
        let files = report.files.iter().map(|name| folder.path().join(name)).collect();
        Self { folder, text: report.text.split_whitespace().collect::<Vec<_>>().join(" "), files }
    }

    fn path(&self) -> &Path {
        self.folder.path()
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path().join(name)).unwrap()
    }

    /// The rows that hold every one of `fields`.
    fn rows(&self, name: &str, fields: &[&str]) -> Vec<Row> {
        let rows =
            csv::Reader::from_path(self.path().join(name)).unwrap().into_deserialize::<Row>().map(Result::unwrap);
        rows.filter(|row| fields.iter().all(|field| row.values().any(|value| value == field))).collect()
    }

    /// One column of those rows.
    fn numbers(&self, name: &str, fields: &[&str], column: &str) -> Vec<f64> {
        self.rows(name, fields).iter().map(|row| row[column].parse().unwrap()).collect()
    }

    #[track_caller]
    fn says(&self, words: &str) {
        assert!(self.text.contains(words), "no `{words}` in: {}", self.text);
    }
}
