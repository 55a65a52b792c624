//! The command line's grammar and help.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::TypedValueParser;
use clap::{Args, Parser, Subcommand, value_parser};
use qsweep_logs::Column;

use qsweep_core::settings::Field;

use crate::Shard;

/// Does this help? Hundreds of seeds of Q-learning and DQN in seconds, with honest statistics.
#[derive(Parser)]
#[command(
    name = "qsweep",
    version,
    after_help = "\
Examples:
  qsweep sweep                          compare a table, DQN and DQN with a target network on CartPole
  qsweep sweep tabular-baseline         check the published figure of 212 episodes
  qsweep train maze --gif maze.gif      watch value spread through a maze
  qsweep show cartpole > mine.toml      start an experiment of your own

Exit status: 0 done, 2 bad input (nothing was written), 130 interrupted, 1 any other failure."
)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub command: Command,

    /// The interpreter for `gym:` environments and `py:` agents [default: python3]
    #[arg(long, global = true, env = "QSWEEP_PYTHON", value_name = "PATH", help_heading = "Machine")]
    pub python: Option<PathBuf>,

    /// The instruction set: avx512, avx2, neon or portable. It changes only the speed [default: the fastest]
    #[arg(long, global = true, env = "QSWEEP_SIMD", value_name = "LEVEL", help_heading = "Machine")]
    pub simd: Option<String>,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Train every arm on every seed, then write tables, figures and the verdict
    #[command(after_help = "\
Finished runs are stored, so the same command goes on after an interruption, and trains only what is new.

Examples:
  qsweep sweep --seeds 100 --arm dqn --arm dqn-target
  qsweep sweep --set arm.dqn-target.sync_every_steps=20
  qsweep sweep --set 'arm.dqn.grid.learning_rate=[1e-4,1e-3]' --dry-run
  qsweep sweep mine.toml --out results/mine")]
    Sweep(SweepArguments),

    /// Train one run, the very same as in the sweep, with a line per episode
    #[command(after_help = "\
Examples:
  qsweep train maze --gif maze.gif --save table.csv
  qsweep train maze --seed 1 --set run.episodes=20 --set arm.q-learning.discount=0.5
  qsweep train --arm dqn --seed 317 --plot run.png --save policy.safetensors --save policy.onnx
  qsweep train sync-period --arm 'target[sync_every_steps=20]'")]
    Train(TrainArguments),

    /// Run a saved policy greedily, or act at random, and print the returns
    #[command(after_help = "\
Examples:
  qsweep play policy.safetensors --gif trained.gif
  qsweep play policy.safetensors --set env.max_episode_steps=500
  qsweep play random --env CartPole-v1 --gif untrained.gif")]
    Play(PlayArguments),

    /// Rebuild tables and figures from the stored runs, without training
    #[command(after_help = "Examples:\n  qsweep report results/cartpole\n  qsweep report results/cartpole --paper")]
    Report {
        /// A folder that `sweep` or `compare` wrote
        dir: PathBuf,
        #[command(flatten)]
        exports: Exports,
        #[command(flatten)]
        threads: Threads,
    },

    /// The same statistics and figures for results made by other tools
    #[command(after_help = "\
Examples:
  qsweep compare scores.csv                  columns arm and score, and optionally env and seed
  qsweep compare runs                        TensorBoard's event files, as CleanRL writes them
  qsweep compare logs/dqn logs/double-dqn    Stable-Baselines3's monitor, progress or evaluation files
  qsweep compare logs --pattern '{arm}/seed{seed}/**' --budget 1e6
  qsweep compare results/before results/after")]
    Compare(CompareArguments),

    /// Name the experiments, environments and algorithms, or the keys of one of them
    #[command(after_help = "Examples:\n  qsweep list\n  qsweep list dqn-target")]
    List {
        /// An algorithm or environment whose keys to list, or `top`, `run`, `tuning` or `published`
        name: Option<String>,
    },

    /// Print an experiment's TOML to start from
    #[command(after_help = "Example:\n  qsweep show cartpole > mine.toml")]
    Show {
        /// A built-in name or a TOML file
        experiment: PathBuf,
    },

    /// Print a script that completes qsweep's commands in your shell
    #[command(after_help = "Example:\n  source <(qsweep completions bash)")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub(super) struct Threads {
    /// How many threads [default: one per core]
    #[arg(long = "threads", value_name = "N", value_parser = value_parser!(u16).range(1..=1024).try_map(|count| NonZeroUsize::try_from(usize::from(count))))]
    pub count: Option<NonZeroUsize>,
}

#[derive(Args)]
pub(super) struct ExperimentArguments {
    /// A built-in name (see `qsweep list`) or a TOML file
    #[arg(default_value = "cartpole")]
    pub experiment: PathBuf,
    /// Change a value of the experiment, such as arm.dqn.hidden=[64,64] (repeatable)
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// What does the arithmetic of every network [default: simd]
    #[arg(long, value_parser = ["simd", "candle"], ignore_case = true)]
    pub backend: Option<String>,
}

#[derive(Args)]
pub(super) struct SweepArguments {
    #[command(flatten)]
    pub experiment: ExperimentArguments,
    /// Where to write [default: results/<experiment>]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// How many seeds, or a range A..B without B
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    pub seeds: Option<String>,
    /// Train only this arm (repeatable)
    #[arg(long, value_name = "NAME")]
    pub arm: Vec<String>,
    #[command(flatten)]
    pub threads: Threads,
    /// Train only share I of N, counted from 0; `qsweep report` then puts the shares together
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Train everything again, whatever is stored
    #[arg(long)]
    pub fresh: bool,
    #[command(flatten)]
    pub exports: Exports,
    /// List the cells and estimate runs, time and memory; write nothing
    #[arg(long)]
    pub dry_run: bool,
    /// How often a long run saves its state [default: 45]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, help_heading = "Clusters")]
    pub checkpoint_every: Option<Duration>,
    /// Train nothing. Write the resolved experiment to FILE, and print its digest and its rounds
    #[arg(long, value_name = "FILE", conflicts_with_all = ["dry_run", "shard"], help_heading = "Clusters")]
    pub freeze: Option<PathBuf>,
    /// Refuse to go on unless the experiment still has the digest that --freeze printed
    #[arg(long, value_name = "DIGEST", help_heading = "Clusters")]
    pub expect: Option<String>,
    /// Train nothing, and report on the runs that are stored
    #[arg(long, conflicts_with_all = ["dry_run", "shard", "fresh", "freeze"], help_heading = "Clusters")]
    pub report_only: bool,
}

fn seconds(text: &str) -> Result<Duration, String> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or_else(|| "expected a number of seconds".into())
}

#[derive(Args)]
pub(super) struct Exports {
    /// Also write paper/, with each figure as PDF and a LaTeX file
    #[arg(long)]
    pub paper: bool,
    /// Also write episodes.csv, with each episode's length and return
    #[arg(long)]
    pub episodes_csv: bool,
    /// Also write run-curves.csv, with each run's returns, evaluations, losses and largest values
    #[arg(long)]
    pub run_curves: bool,
}

#[derive(Args)]
pub(super) struct CompareArguments {
    /// Folders or files of logs, tables of scores, or qsweep results folders
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Where to write
    #[arg(long, value_name = "DIR", default_value = "results/compare")]
    pub out: PathBuf,
    /// Where a log's path has {arm}, {seed} and {env}; * stands for any name, and ** for any folders
    #[arg(long)]
    pub pattern: Option<String>,
    /// The tag or column to score [default: the return]
    #[arg(long, value_name = "NAME")]
    pub metric: Option<String>,
    /// Give a column its role: arm, env, seed, step, episode, length or score (repeatable)
    #[arg(long, value_name = "ROLE=NAME")]
    pub column: Vec<Column>,
    /// Cut every run to this many steps, or episodes if it counts those
    #[arg(long, value_name = "N", value_parser = count)]
    pub budget: Option<u64>,
    /// A smaller score is the better one
    #[arg(long)]
    pub lower_is_better: bool,
    /// The arm that the others are compared with [default: the first]
    #[arg(long, value_name = "ARM")]
    pub baseline: Option<String>,
    /// A difference smaller than this does not matter
    #[arg(long, value_name = "SIZE")]
    pub margin: Option<f64>,
    /// Also write paper/, with each figure as PDF and a LaTeX file
    #[arg(long)]
    pub paper: bool,
}

/// A whole number above zero, also as `1e6` or `1_000_000`.
fn count(text: &str) -> Result<u64, String> {
    let number = text.parse().ok().and_then(|value| u64::parse(&value).ok());
    number.filter(|&number| number > 0).ok_or_else(|| "expected a whole number above zero".into())
}

#[derive(Args)]
pub(super) struct TrainArguments {
    #[command(flatten)]
    pub experiment: ExperimentArguments,
    /// The arm, as the `arm` column of runs.csv has it; needed if there are several
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    pub arm: Option<String>,
    /// Which of the experiment's environments, if it has several. For another, use --set env.name=NAME
    #[arg(long, value_name = "NAME")]
    pub env: Option<String>,
    /// The run's seed [default: the experiment's first]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Save the policy: .safetensors to play it, .onnx for a network, .csv for a table (repeatable)
    #[arg(long, value_name = "FILE")]
    pub save: Vec<PathBuf>,
    /// Plot the run's curve: .png or .svg
    #[arg(long, value_name = "FILE")]
    pub plot: Option<PathBuf>,
    /// Animate the state values on a grid, or else the trained policy
    #[arg(long, value_name = "FILE")]
    pub gif: Option<PathBuf>,
}

#[derive(Args)]
pub(super) struct PlayArguments {
    /// A .safetensors file from `train --save`, or `random`
    pub policy: PathBuf,
    /// The environment; needed with `random`
    #[arg(long, value_name = "NAME")]
    pub env: Option<String>,
    /// Change a key of the environment, such as env.max_episode_steps=500 (repeatable)
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// How many episodes
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u32).range(1..=1_000_000))]
    pub episodes: u32,
    /// The seed of the start states
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
    /// Animate the episodes
    #[arg(long, value_name = "FILE")]
    pub gif: Option<PathBuf>,
}
