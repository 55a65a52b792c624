//! Made-up studies, and a reader for what their reports write.
#![allow(dead_code, reason = "each test file uses its own share")]

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use qsweep_core::{Budget, Episode, Level, Moment, Purpose, RunRecord, Stream};
use qsweep_report::{CellDesign, Design, Error, Run, Study};
use tempfile::TempDir;

pub fn cell(env: &str, label: &str, budget: Budget) -> CellDesign {
    CellDesign {
        env: env.into(),
        arm: label.into(),
        label: label.into(),
        grid: Vec::new(),
        settings: vec![("algorithm".into(), label.into()), ("discount".into(), "0.99".into())],
        budget,
        solvable: true,
        stop_when_solved: true,
        level: Level::Return,
        score_bounds: Some([0.0, 200.0]),
        published: Vec::new(),
    }
}

pub fn grid_cell(env: &str, arm: &str, grid: &[(&str, &str)], budget: Budget) -> CellDesign {
    let pairs: Vec<_> = grid.iter().map(|(key, value)| format!("{key}={value}")).collect();
    let mut cell = cell(env, arm, budget);
    cell.label = format!("{arm}[{}]", pairs.join(","));
    cell.grid = grid.iter().map(|&(key, value)| (key.into(), value.into())).collect();
    cell.settings.extend(cell.grid.clone());
    cell
}

/// A record of these lengths and returns.
pub fn record(episodes: &[(u32, f64)]) -> RunRecord {
    let episode =
        |&(length, total_reward)| Episode { length, total_reward, success: false, td_loss: None, largest_value: None };
    RunRecord { episodes: episodes.iter().map(episode).collect(), ..RunRecord::default() }
}

/// Something like CartPole: episodes grow to 200 steps around a random episode near `pace`.
pub fn learner(cell: &CellDesign, seed: u64, pace: f64) -> RunRecord {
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
pub fn study(
    measure: &str,
    cells: Vec<CellDesign>,
    seeds: u64,
    make: impl Fn(usize, &CellDesign, u64) -> RunRecord,
) -> Study {
    let runs = |(place, cell)| (0..seeds).map(|seed| Run::new(seed, &make(place, cell, seed), cell)).collect();
    let runs = cells.iter().enumerate().map(runs).collect();
    Study::new(Design { title: "Does it help?".into(), measure: measure.into(), seeds: 0..seeds, cells }, runs)
}

pub type Row = HashMap<String, String>;

/// A report in a folder of its own.
pub struct Written {
    pub folder: TempDir,
    /// On one line, with single spaces.
    pub text: String,
    pub files: Vec<PathBuf>,
}

impl Written {
    pub fn of(study: &Study) -> Self {
        let folder = TempDir::new().unwrap();
        let report = qsweep_report::write(study, folder.path()).unwrap();
        Self { folder, text: report.text.split_whitespace().collect::<Vec<_>>().join(" "), files: report.files }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path().join(name)).unwrap()
    }

    /// The rows that hold every one of `fields`.
    pub fn rows(&self, name: &str, fields: &[&str]) -> Vec<Row> {
        let rows =
            csv::Reader::from_path(self.path().join(name)).unwrap().into_deserialize::<Row>().map(Result::unwrap);
        rows.filter(|row| fields.iter().all(|field| row.values().any(|value| value == field))).collect()
    }

    /// One column of those rows.
    pub fn numbers(&self, name: &str, fields: &[&str], column: &str) -> Vec<f64> {
        self.rows(name, fields).iter().map(|row| row[column].parse().unwrap()).collect()
    }

    #[track_caller]
    pub fn says(&self, words: &str) {
        assert!(self.text.contains(words), "no `{words}` in: {}", self.text);
    }
}

/// Imports one file with these contents.
pub fn import(contents: impl AsRef<[u8]>) -> Result<Study, Error> {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("results.csv");
    std::fs::write(&path, contents).unwrap();
    Study::import(&[path], false)
}
