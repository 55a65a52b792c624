//! The results that an arm says others have published.

use qsweep_analysis::Published;

use super::arm::Arm;
use super::group::Group;
use super::keys::{look_up, read_table};
use super::measure;
use crate::Error;
use crate::experiment::settings::PublishedSettings;
use crate::experiment::{Content, Node};

/// Gives the cells of `groups`, one per environment of the arm, their published results. Returns a note for
/// each result that they cannot be compared with, which happens when `--set` has changed the experiment.
pub(super) fn attach(arm: &Arm, groups: &mut [Group], main_measure: &str) -> Result<Vec<String>, Error> {
    let nodes = match arm.own.node.get("published") {
        Some(Node { content: Content::List(nodes), .. }) => nodes,
        Some(node) => std::slice::from_ref(node),
        None => &[],
    };
    let mut notes = Vec::new();
    for node in nodes {
        let published = read(node, main_measure, &groups[0].cells[0].design.recorded)?;
        let env = match (node.get("env"), &arm.envs[..]) {
            (Some(name), _) => look_up(name, "env", |name| arm.env(name))?,
            (None, [only]) => Some(only),
            (None, _) => {
                return Err(node.refuse("published", "the arm has several environments, so name one with `env`"));
            }
        };
        for cell in groups
            .iter_mut()
            .flat_map(|group| &mut group.cells)
            .filter(|cell| env.is_some_and(|env| env.name() == cell.design.env))
        {
            match measure::lacking(cell, &published.measure) {
                Some(why) => notes.push(format!("{}: the published result is left out: {why}", node.place)),
                None => cell.design.published.push(published.clone()),
            }
        }
    }
    Ok(notes)
}

fn read(node: &Node, default_measure: &str, recorded: &[String]) -> Result<Published, Error> {
    let PublishedSettings { source, values, mean, runs, .. } = read_table(node, "published", &[])?;
    let source = source.ok_or_else(|| node.refuse("published", "needs a `source`"))?;
    let find = |name| look_up(name, "measure", |name| measure::find(name, recorded));
    let measure = node.get("measure").map_or(Ok(default_measure.into()), find)?;
    match (values, mean, runs) {
        (None, Some(mean), Some(runs)) => Ok(Published { source, measure, mean, runs, values: Vec::new() }),
        (Some(values), None, None) if (1..=10_000).contains(&values.len()) => Ok(Published {
            source,
            measure,
            mean: values.iter().sum::<f64>() / values.len() as f64,
            runs: values.len(),
            values,
        }),
        _ => Err(node.refuse("published", "needs either `values` (1 to 10,000 of them), or `mean` and `runs`")),
    }
}
