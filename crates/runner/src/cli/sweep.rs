//! `sweep`.

use std::path::Path;

use super::args::SweepArguments;
use super::{announce, warn_of};
use crate::console::print;
use crate::experiment::{Node, Place};
use crate::{Error, Plan, Registry, SweepOptions, training};

pub(super) fn run(arguments: &SweepArguments, registry: &Registry) -> Result<(), Error> {
    let mut experiment = arguments.experiment.open()?;
    if let Some(seeds) = &arguments.seeds {
        let value = seeds.parse().unwrap_or_else(|_| seeds.as_str().into());
        experiment.root.set(&["seeds".into()], Node::at(Place::Option("--seeds".into()), value))?;
    }
    arguments.arm.iter().for_each(|arm| experiment.select_arm(arm));
    let plan = Plan::new(&experiment, registry)?;
    warn_of(plan.notes());
    if arguments.expect.as_ref().is_some_and(|digest| *digest != plan.digest()) {
        let cause = "the code or the data of this experiment has changed since it was submitted; submit it again";
        return Err(Error::bad(arguments.experiment.experiment.display(), cause));
    }
    let usual = SweepOptions::new(arguments.out.clone().unwrap_or_else(|| experiment.results_folder()));
    let options = SweepOptions {
        threads: arguments.threads.count,
        shard: arguments.shard,
        fresh: arguments.fresh,
        episodes_csv: arguments.exports.episodes_csv,
        run_curves: arguments.exports.run_curves,
        paper: arguments.exports.paper,
        checkpoint_period: arguments.checkpoint_every.unwrap_or(usual.checkpoint_period),
        cancel: registry.cancel.clone(),
        ..usual
    };
    match &arguments.freeze {
        Some(file) => freeze(&plan, &options, file),
        None if arguments.dry_run => print(crate::dry_run::dry_run(&plan, &options)?),
        None => announce(&crate::sweep::sweep_or_gather(&plan, &options, !arguments.report_only)?),
    }
}

/// Fixes the experiment as it is now, for tasks that start later.
fn freeze(plan: &Plan, options: &SweepOptions, file: &Path) -> Result<(), Error> {
    if file.metadata().is_ok_and(|found| found.len() > 0) {
        return Err(Error::bad(format!("--freeze {}", file.display()), "this file is there already"));
    }
    if options.fresh {
        // Tasks cannot each set the stored runs aside, so that is done once, here.
        training::train(plan, options, options.listener().as_ref(), false)?;
    }
    let text = plan.resolved.text_for_this_machine();
    crate::files::replace(file, |out| out.write_all(text.as_bytes())).map_err(Error::at(file))?;
    print(format!("digest {}\nrounds {}", plan.digest(), training::rounds(plan)))
}
