//! The commands that train single runs again.

use qsweep_analysis::{Analysis, Described, Measure, Quantity, Run};

use super::folded;
use crate::Options;
use crate::tables::markup::html_text;
use crate::text::names;

pub(super) fn commands(analysis: &Analysis, options: &Options) -> String {
    let study = analysis.study;
    let file = if study.tunings.is_empty() { "experiment.toml" } else { "tuned.toml" };
    let block = |file: &str| {
        let pairs: Vec<_> = analysis.arms.iter().filter_map(|arm| pair(analysis, arm, file)).collect();
        (!pairs.is_empty() && study.seeds.is_some()).then(|| format!("<pre>{}</pre>\n", pairs.join("\n\n")))
    };
    let Some(inside) = block(file) else { return String::new() };
    let lead = "<p>Each command trains one run again, exactly as in the sweep. Add <code>--plot run.png</code> or \
                <code>--gif run.gif</code> to see it.</p>\n";
    let outside = options.folder.as_ref().and_then(|folder| block(&format!("{folder}/{file}")));
    let outside = outside.map(|block| folded("From where the sweep was started", &block));
    format!("{lead}{}{}", outside.unwrap_or_default(), folded("From the folder of this page", &inside))
}

/// The commands for an arm's median run and for its worst.
fn pair(analysis: &Analysis, arm: &Described, file: &str) -> Option<String> {
    let study = analysis.study;
    let design = arm.sample.design();
    // What a notebook has defined exists in no file.
    if design.settings.iter().any(|(_, value)| value.contains("__main__:")) {
        return None;
    }
    let sign = if study.prefers_less(study.measure(), arm.sample.cell) == Some(true) { 1.0 } else { -1.0 };
    let mut runs: Vec<_> =
        arm.sample.runs().filter_map(|run| Some((sign * design.value(run, study.measure())?, run))).collect();
    // Among runs that never solved, the worst is the one that earned least.
    let earned = |run: &Run| run.get(Measure::Mean(Quantity::Return)).unwrap_or(0.0);
    runs.sort_by(|a, b| a.0.total_cmp(&b.0).then(earned(b.1).total_cmp(&earned(a.1))));
    let worst = runs.last()?.1.seed;
    let median = runs[(runs.len() - 1) / 2].1.seed;

    let env = if study.has_several_environments() { option("env", &design.env)? } else { String::new() };
    let start = if file.starts_with('-') { "./" } else { "" };
    let command = format!("qsweep train {start}{}{}{env}", shlex::try_quote(file).ok()?, option("arm", &design.label)?);
    let lines = [("median", median), ("worst", worst)].map(|(which, seed)| {
        [format!("# The {which} run of {}", names::in_place(study, arm)), format!("{command} --seed {seed}")]
            .map(|line| html_text(&line))
            .join("\n")
    });
    Some(lines.join("\n"))
}

/// ` --name VALUE`, quoted for a POSIX shell.
fn option(name: &str, value: &str) -> Option<String> {
    let joint = if value.starts_with('-') { '=' } else { ' ' };
    Some(format!(" --{name}{joint}{}", shlex::try_quote(value).ok()?))
}
