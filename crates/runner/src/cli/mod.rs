//! The command line: parse, plan, run, print.

mod args;
mod list;
mod output_file;
mod play;
mod train;

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use args::{Arguments, Command, ExperimentArguments, SweepArguments};
use clap::{CommandFactory, Parser};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::console::{print, remark};
use crate::experiment::{Node, Place};
use crate::{Error, Experiment, Outcome, Plan, Registry, SweepOptions, reporting};

/// The whole `qsweep` command line, for the environments and algorithms of `registry`.
///
/// It takes over Ctrl-C and SIGTERM, on which it ends the process.
pub fn main(registry: Registry) -> ExitCode {
    match run(Arguments::parse(), registry) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            remark(format!("error: {error}"));
            ExitCode::from(if matches!(error, Error::BadInput(_)) { 2 } else { 1 })
        }
    }
}

fn run(arguments: Arguments, mut registry: Registry) -> Result<(), Error> {
    exit_on_interrupt(matches!(&arguments.command, Command::Sweep(sweep) if !sweep.dry_run))
        .map_err(|error| Error::Failed(format!("cannot watch for Ctrl-C: {error}")))?;
    if let Some(python) = arguments.python {
        registry = registry.with_python(python);
    }
    if let Some(level) = arguments.simd {
        registry.use_simd(&level).map_err(|cause| Error::bad("--simd", cause))?;
    }
    match arguments.command {
        Command::Sweep(arguments) => sweep(&arguments, &registry),
        Command::Train(arguments) => train::run(&arguments, &registry),
        Command::Play(arguments) => play::run(&arguments, &registry),
        Command::Report { dir, threads } => announce(&reporting::report(&dir, threads.count)?),
        Command::Compare { paths, out, lower_is_better } => {
            announce(&reporting::compare(&paths, &out, lower_is_better, &registry)?)
        }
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

/// Runs are stored as they end and outputs are replaced atomically, so there is nothing to wind down.
fn exit_on_interrupt(resumable: bool) -> std::io::Result<()> {
    let interrupted = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, interrupted.clone())?;
    }
    let how_to_go_on =
        if resumable { " The finished runs are stored: run the same command again to go on." } else { "" };
    std::thread::Builder::new().spawn(move || {
        while !interrupted.load(Ordering::Relaxed) {
            std::thread::sleep(Duration::from_millis(20));
        }
        remark(format!("\nInterrupted.{how_to_go_on}"));
        std::process::exit(130);
    })?;
    Ok(())
}

fn sweep(arguments: &SweepArguments, registry: &Registry) -> Result<(), Error> {
    let mut experiment = arguments.experiment.open()?;
    if let Some(seeds) = &arguments.seeds {
        let value = seeds.parse().unwrap_or_else(|_| seeds.as_str().into());
        experiment.root.set(&["seeds".into()], Node::at(Place::Option("--seeds".into()), value))?;
    }
    arguments.arm.iter().for_each(|arm| experiment.select_arm(arm));
    let plan = plan(&experiment, registry)?;
    // A file called `...toml` must not put its results above `results`.
    let default_out = || {
        Path::new("results")
            .join(Some(experiment.name.trim_matches('.')).filter(|name| !name.is_empty()).unwrap_or("experiment"))
    };
    let options = SweepOptions {
        threads: arguments.threads.count,
        shard: arguments.shard,
        episodes_csv: arguments.episodes_csv,
        ..SweepOptions::new(arguments.out.clone().unwrap_or_else(default_out))
    };
    if arguments.dry_run {
        print(crate::sweep::dry_run(&plan, &options)?)
    } else {
        announce(&crate::sweep(&plan, &options)?)
    }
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

fn plan(experiment: &Experiment, registry: &Registry) -> Result<Plan, Error> {
    let plan = Plan::new(experiment, registry)?;
    plan.notes().iter().for_each(|note| remark(format!("warning: {note}")));
    Ok(plan)
}

fn announce(outcome: &Outcome) -> Result<(), Error> {
    print(outcome.text.trim_end())?;
    let listed = outcome.files.iter().filter(|path| path.extension().is_none_or(|extension| extension != "svg"));
    let lines: String = listed.map(|path| format!("  {}\n", path.display())).collect();
    if lines.is_empty() { Ok(()) } else { print(format!("\nWrote:\n{lines}Each figure is there as .svg too.")) }
}
