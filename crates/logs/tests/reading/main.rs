//! What is read from files and folders, before any report is made of it.

mod damage;
mod downloads;
mod layouts;
mod tables;

use std::path::{Path, PathBuf};

use qsweep_analysis::{Sample, Study};
use qsweep_logs::Options;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/logs").join(name)
}

/// The one event file of a run of CleanRL's, which ends at step 540.
fn events() -> Vec<u8> {
    let folder = fixture("cleanrl/runs/CartPole-v1__dqn__1__1700000001");
    std::fs::read(folder.read_dir().unwrap().next().unwrap().unwrap().path()).unwrap()
}

fn with_pattern(pattern: &str) -> Options {
    Options { pattern: Some(pattern.into()), ..Options::default() }
}

fn with_columns(columns: &[&str]) -> Options {
    Options { columns: columns.iter().map(|column| column.parse().unwrap()).collect(), ..Options::default() }
}

/// Writes files into an empty folder, and reads one path in it.
fn read_files(
    files: impl IntoIterator<Item = (impl AsRef<Path>, impl AsRef<[u8]>)>,
    path: &str,
    options: &Options,
) -> Result<Study, String> {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("work");
    for (name, contents) in files {
        std::fs::create_dir_all(folder.join(&name).parent().unwrap()).unwrap();
        std::fs::write(folder.join(name), contents).unwrap();
    }
    qsweep_logs::read(&[folder.join(path)], options, &()).map(|(study, _)| study).map_err(|error| error.0)
}

fn read_file(name: &str, contents: impl AsRef<[u8]>, options: &Options) -> Result<Study, String> {
    read_files([(name, contents)], name, options)
}

fn read_table(contents: impl AsRef<[u8]>) -> Result<Study, String> {
    read_file("results.csv", contents, &Options::default())
}

/// Each cell as `env arm [the main measure of each run]`.
fn scores(study: Result<Study, String>) -> Vec<String> {
    let study = study.unwrap();
    let line = |sample: Sample| {
        format!("{} {} {:?}", sample.design().env, sample.design().arm, sample.values(study.measure()))
    };
    study.cells.iter().map(Sample::whole).map(line).map(|line| line.trim().into()).collect()
}

#[track_caller]
fn assert_refused(study: Result<Study, String>, expected: &str) {
    let message = study.map(|study| scores(Ok(study))).unwrap_err();
    assert!(message.contains(expected), "wanted `{expected}` in: {message}");
}
