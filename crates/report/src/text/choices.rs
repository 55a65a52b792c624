//! The settings that grids and tuning chose.

use qsweep_analysis::{Analysis, Described, Estimate, Scale, Study, TunedKey, Tuning};
use qsweep_core::text::{distinct, list};

use super::names;
use super::numbers::Format;

const MOST_NAMED: usize = 4;

pub(crate) fn all(analysis: &Analysis) -> Vec<String> {
    let tuning =
        Vec::from_iter([edges(analysis.study), winners(analysis.study), pairs(analysis.study)].into_iter().flatten())
            .join(" ");
    [Some(tuning).filter(|text| !text.is_empty()), best_cells(analysis)].into_iter().flatten().collect()
}

fn best_cells(analysis: &Analysis) -> Option<String> {
    let study = analysis.study;
    let chosen: Vec<&Described> = analysis.best_cells.iter().filter(|_| study.has_several_arms()).collect();
    let method = match chosen.first()?.sample.is_held_out {
        true => "Each grid stands at its best cell, which is chosen on the even seeds and scored on the odd ones",
        false => "With one seed, each grid stands at the cell that happened to do best",
    };
    let cells = list(chosen.iter().map(|best| names::in_place(study, best)), MOST_NAMED);
    Some(format!("{method}: {cells}. {}", names::key(study).unwrap_or_default()).trim_end().into())
}

/// "dqn", or "dqn on Acrobot-v1".
pub(crate) fn tuned_name(study: &Study, tuning: &Tuning) -> String {
    let arm = names::of_arm(study, &tuning.arm);
    match tuning.env.as_ref().filter(|_| study.has_several_environments()) {
        Some(env) => format!("{arm} on {env}"),
        None => arm.into(),
    }
}

/// "learning_rate = 0.001, hidden = [64]".
pub(crate) fn setting(tuning: &Tuning) -> String {
    Vec::from_iter(tuning.winner().map(|(key, value)| format!("{} = {value}", key.name))).join(", ")
}

/// "learning_rate (120), hidden (15)": how far each key moves the measure, the furthest first.
pub(crate) fn dependence(tuning: &Tuning) -> String {
    let mut keys: Vec<_> =
        tuning.keys.iter().enumerate().map(|(place, key)| (&key.name, tuning.dependence(place))).collect();
    keys.sort_by(|a, b| b.1.total_cmp(&a.1));
    let format =
        Format::fitting(keys.iter().map(|key| Estimate { value: key.1, interval: Some([0.0, key.1]) }).take(1));
    Vec::from_iter(keys.iter().map(|(name, size)| format!("{name} ({})", format.bare(*size)))).join(", ")
}

fn winners(study: &Study) -> Option<String> {
    let runs = list(distinct(study.tunings.iter().map(|tuning| tuning.runs().to_string())), 2);
    let chosen = match &study.tunings[..] {
        [] => return None,
        few @ ([_] | [_, _] | [_, _, _]) => {
            let each = few.iter().map(|tuning| format!("{} for {}", setting(tuning), tuned_name(study, tuning)));
            format!("It chose {}", Vec::from_iter(each).join("; "))
        }
        _ => "tuned.toml has what it chose".into(),
    };
    Some(format!("Tuning spent {runs} runs an arm and environment, on seeds that the verdict does not use. {chosen}."))
}

fn edges(study: &Study) -> Option<String> {
    let at_edge = study.tunings.iter().flat_map(|tuning| {
        let end = |is_above| if is_above { "top" } else { "bottom" };
        tuning.edges().map(move |(key, is_above)| {
            format!("the {} of {} for {}", end(is_above), key.name, tuned_name(study, tuning))
        })
    });
    let at_edge = list(at_edge, MOST_NAMED);
    (!at_edge.is_empty())
        .then(|| format!("A winner lies at the edge of its range, so a wider range may do better: {at_edge}."))
}

/// A list of two numbers looks like a range, and is not one.
fn pairs(study: &Study) -> Option<String> {
    let is_number = |choice: &String| choice.parse::<f64>().is_ok();
    let is_pair =
        |key: &&TunedKey| matches!(&key.scale, Scale::Choices(all) if all.len() == 2 && all.iter().all(is_number));
    let keys = study.tunings.iter().flat_map(|tuning| &tuning.keys).filter(is_pair).map(|key| key.name.clone());
    let keys = list(distinct(keys), MOST_NAMED);
    (!keys.is_empty())
        .then(|| format!("Only the two listed values of {keys} were tried; a range is `{{ log = [low, high] }}`."))
}
