//! The command line's grammar and help.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::TypedValueParser;
use clap::{Args, Parser, Subcommand, value_parser};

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

    /// The interpreter for `gym:` environments [default: python3]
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
    #[command(after_help = "Example:\n  qsweep report results/cartpole")]
    Report {
        /// A folder that `sweep` wrote
        dir: PathBuf,
        #[command(flatten)]
        threads: Threads,
    },

    /// The same statistics and figures for results made by other tools
    #[command(after_help = "\
Examples:
  qsweep compare scores.csv                  columns arm and score, and optionally env and seed
  qsweep compare logs/dqn logs/double-dqn    Stable-Baselines3 monitor files, a folder per arm
  qsweep compare results/before results/after")]
    Compare {
        /// CSV files with a row per run or per episode, monitor folders, or qsweep results folders
        #[arg(required = true, value_name = "PATH")]
        paths: Vec<PathBuf>,
        /// Where to write
        #[arg(long, value_name = "DIR", default_value = "results/compare")]
        out: PathBuf,
        /// A smaller score is the better one
        #[arg(long)]
        lower_is_better: bool,
    },

    /// Name the experiments, environments and algorithms, or the keys of one of them
    #[command(after_help = "Examples:\n  qsweep list\n  qsweep list dqn-target")]
    List {
        /// An algorithm or environment whose keys to list, or `top`, `run` or `published`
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
    /// Also write episodes.csv, with a row per episode
    #[arg(long)]
    pub episodes_csv: bool,
    /// List the cells and estimate runs, time and memory; write nothing
    #[arg(long)]
    pub dry_run: bool,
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
