//! The command line: parse, plan, run, print.

mod args;
mod interrupts;
mod list;
mod output_file;
mod play;
mod sweep;
mod train;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use args::{Arguments, Command, CompareArguments, ExperimentArguments};
use clap::{CommandFactory, Parser};
use qsweep_core::text::{count, list, wrap};

use crate::console::{print, remark};
use crate::experiment::{Node, Place};
use crate::{CompareOptions, Error, Experiment, Outcome, Registry, ReportOptions};

/// The whole `qsweep` command line, for the environments and algorithms of `registry`.
///
/// It takes over Ctrl-C and SIGTERM.
pub fn main(registry: Registry) -> ExitCode {
    main_with(registry, std::env::args_os()).into()
}

/// The same for these arguments, the first of which is the program's name. It returns the exit status.
pub fn main_with(registry: Registry, arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments = Arguments::parse_from(arguments);
    let is_resumable = matches!(&arguments.command, Command::Sweep(sweep) if !sweep.dry_run);
    match run(arguments, registry) {
        Ok(()) => 0,
        Err(Error::Interrupted) => {
            let how_to_go_on =
                if is_resumable { " What was finished is stored: run the same command again to go on." } else { "" };
            remark(format!("Interrupted.{how_to_go_on}"));
            interrupts::STATUS
        }
        Err(error) => {
            remark(format!("error: {error}"));
            if matches!(error, Error::BadInput(_)) { 2 } else { 1 }
        }
    }
}

fn run(arguments: Arguments, mut registry: Registry) -> Result<(), Error> {
    let winds_down = matches!(&arguments.command, Command::Sweep(sweep) if !sweep.dry_run)
        || matches!(arguments.command, Command::Train(_));
    let cancel =
        interrupts::watch(winds_down).map_err(|error| Error::Failed(format!("cannot watch for Ctrl-C: {error}")))?;
    if let Some(python) = arguments.python {
        registry = registry.with_python(python);
    }
    if let Some(level) = arguments.simd {
        registry = registry.with_simd(&level).map_err(|cause| Error::bad("--simd", cause))?;
    }
    match arguments.command {
        Command::Sweep(arguments) => sweep::run(&arguments, &registry.with_cancel(cancel)),
        Command::Train(arguments) => train::run(&arguments, &registry, &cancel),
        Command::Play(arguments) => play::run(&arguments, &registry),
        Command::Report { dir, exports, threads } => {
            let args::Exports { paper, episodes_csv, run_curves } = exports;
            announce(&crate::report_with(
                &dir,
                &ReportOptions { threads: threads.count, paper, episodes_csv, run_curves, listener: None },
            )?)
        }
        Command::Compare(arguments) => compare(arguments, &registry),
        Command::List { name: None } => print(list::everything(&registry)?),
        Command::List { name: Some(name) } => print(list::keys_of(&name, &registry)?),
        Command::Show { experiment } => print(Experiment::open(experiment)?.text.trim_end()),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "qsweep", &mut script);
            print(String::from_utf8_lossy(&script))
        }
    }
}

fn compare(arguments: CompareArguments, registry: &Registry) -> Result<(), Error> {
    let CompareArguments { paths, out, pattern, metric, column, budget, lower_is_better, baseline, margin, paper } =
        arguments;
    let options = CompareOptions {
        reading: qsweep_logs::Options { pattern, metric, columns: column, budget },
        lower_is_better,
        baseline,
        margin,
        report: ReportOptions { paper, ..ReportOptions::default() },
        ..CompareOptions::new(out)
    };
    announce(&crate::compare(&paths, &options, registry)?)
}

impl ExperimentArguments {
    fn open(&self) -> Result<Experiment, Error> {
        let mut experiment = Experiment::open(&self.experiment)?;
        self.set.iter().try_for_each(|assignment| experiment.set(assignment))?;
        experiment.backend =
            self.backend.as_deref().map(|name| Node::at(Place::Option("--backend".into()), name.into()));
        Ok(experiment)
    }
}

fn warn_of(notes: &[String]) {
    notes.iter().for_each(|note| remark(format!("warning: {note}")));
}

fn announce(outcome: &Outcome) -> Result<(), Error> {
    print(outcome.text.trim_end())?;
    let Some(page) = outcome.files.first() else { return Ok(()) };
    let with_ending = |ending: &'static str| {
        outcome.files.iter().filter(move |path| path.extension().is_some_and(|own| own == ending))
    };
    let name = |path: &PathBuf| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let figures = with_ending("png")
        .next()
        .map(|first| format!("{} such as {}", count(with_ending("png").count(), "figure"), name(first)));
    let paper = with_ending("pdf").next().map(|_| "paper/paper.tex".into());
    let others = list(with_ending("csv").chain(with_ending("toml")).map(name).chain(paper).chain(figures), usize::MAX);
    let text = format!("Wrote {}, and beside it {others}.", page.display());
    print(format!("\n{}", wrap(&text, 116.0, |words| words.chars().count() as f64).join("\n")))
}
