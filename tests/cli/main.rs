//! Tests of the real `qsweep` binary, each in a folder of its own, and of the library.

mod checkpoints;
mod compare;
mod compare_real;
mod damage;
mod docs;
mod experiments;
mod figures;
mod golden;
mod library;
mod measures;
mod policies;
mod python;
mod python_habits;
mod python_packages;
mod python_staleness;
mod released;
mod reproducible;
mod resume;
mod tuning;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// Two quick arms, one of each kind.
const SMALL: &str = r#"title = "Small"
seeds = 4

[env]
name = "CartPole-v1"

[run]
episodes = 30

[arm.table]
algorithm = "q-learning"

[arm.net]
algorithm = "dqn"
hidden = [9]
"#;

type Row = HashMap<String, String>;

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// An empty working directory, but for `small.toml`.
struct Sandbox(tempfile::TempDir);

impl Sandbox {
    fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        sandbox.write("small.toml", SMALL);
        sandbox
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    /// Copies a file or a folder of `tests/fixtures` here.
    fn copy_fixture(&self, name: &str) {
        let fixture = repository().join("tests/fixtures").join(name);
        match std::fs::read_dir(&fixture) {
            Ok(entries) => {
                entries.for_each(|entry| self.copy_fixture(&format!("{name}/{}", entry.unwrap().file_name().display())))
            }
            Err(_) => self.write(name, std::fs::read(fixture).unwrap()),
        }
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    fn rows(&self, name: &str) -> Vec<Row> {
        csv::Reader::from_path(self.path(name)).unwrap().deserialize().map(Result::unwrap).collect()
    }

    /// The CSV files of a results folder.
    fn tables(&self, folder: &str) -> [String; 4] {
        ["runs", "summary", "comparisons", "curves"].map(|name| self.read(&format!("{folder}/{name}.csv")))
    }

    /// The files of a results folder's store that end in `suffix`.
    fn stored(&self, folder: &str, suffix: &str) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(self.path(folder).join("qsweep-store")).into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).filter(|path| path.to_string_lossy().ends_with(suffix)).collect()
    }

    /// `line` is split at spaces, except within single quotes.
    fn command(&self, line: &str) -> Command {
        let mut quoted = false;
        let words = line.split(|character| {
            quoted ^= character == '\'';
            character == ' ' && !quoted
        });
        let mut command = Command::new(env!("CARGO_BIN_EXE_qsweep"));
        command
            .current_dir(self.0.path())
            .args(words.filter(|word| !word.is_empty()).map(|word| word.replace('\'', "")));
        command
    }

    /// Runs a script in which `$0` is the binary.
    #[cfg(unix)]
    fn shell(&self, script: &str) -> Output {
        let mut shell = Command::new("sh");
        shell.args(["-c", script, env!("CARGO_BIN_EXE_qsweep")]).current_dir(self.0.path()).output().unwrap()
    }

    /// Standard output and standard error of a command that must end with `status`.
    #[track_caller]
    fn expect(&self, status: i32, line: &str) -> (String, String) {
        let Output { status: actual, stdout, stderr } = self.command(line).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(actual.code(), Some(status), "qsweep {line}\n{stdout}\n{stderr}");
        (stdout, stderr)
    }

    #[track_caller]
    fn run(&self, line: &str) -> String {
        self.expect(0, line).0
    }

    /// Checks that a command is refused as bad input, with all of `parts` in its message.
    #[track_caller]
    fn refuses(&self, line: &str, parts: &[&str]) {
        let (stdout, stderr) = self.expect(2, line);
        assert!(stdout.is_empty() && parts.iter().all(|part| stderr.contains(part)), "wanted {parts:?} in: {stderr}");
    }

    /// The number of runs that a sweep trains.
    #[track_caller]
    fn trains(&self, line: &str) -> usize {
        let stderr = self.expect(0, line).1;
        stderr.split_once("Trained ").map_or(0, |(_, rest)| rest.split(' ').next().unwrap().parse().unwrap())
    }
}

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}
