//! The shortest program that sweeps an experiment.
//!
//! `cargo run -p runner --example sweep_file -- maze results/maze`

use qsweep::{Experiment, Plan, Registry, SweepOptions};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [experiment, out] = &std::env::args_os().skip(1).collect::<Vec<_>>()[..] else {
        return Err("name an experiment and a results folder".into());
    };
    let plan = Plan::new(&Experiment::open(experiment)?, &Registry::default())?;
    println!("{}", qsweep::sweep(&plan, &SweepOptions::new(out))?.text);
    Ok(())
}
