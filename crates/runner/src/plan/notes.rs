//! Warnings about an experiment that is valid, but probably not what was meant.

use std::collections::{BTreeSet, HashSet};

use super::arm::Arm;
use super::entries::{ENV_ARGUMENTS, argument_of, in_force};
use super::group::Group;

/// A note for each `--set` that more specific settings override in all the arms that it reaches.
pub(super) fn overridden_options(arms: &[Arm]) -> Vec<String> {
    let holding = arms.iter().flat_map(|arm| arm.envs.iter().flat_map(|env| in_force(&arm.layers, Some(&env.name()))));
    let held: HashSet<String> = holding.map(|entry| entry.node.place.to_string()).collect();
    let reaching = arms.iter().flat_map(|arm| &arm.layers).flat_map(|layer| &layer.entries);
    let options: BTreeSet<String> =
        reaching.filter(|entry| entry.node.place.is_option()).map(|entry| entry.node.place.to_string()).collect();
    let note = |option| {
        format!("{option}: has no effect, since the arms have values of their own; set those, as in `arm.NAME.KEY`")
    };
    options.into_iter().filter(|option| !held.contains(option)).map(note).collect()
}

/// A note for each key written on the arm that none of its cells makes use of.
pub(super) fn idle_keys(arm: &Arm, groups: &[Group]) -> Vec<String> {
    let is_given = |key: &str| groups.iter().flat_map(|group| &group.given).any(|setting| setting.key == key);
    let is_used = |key: &str| {
        let is_python = key == "env.module_folder" || argument_of(ENV_ARGUMENTS, key).is_some();
        is_python || groups.iter().flat_map(Group::examples).any(|cell| cell.settings.contains_key(key))
    };
    let idle = arm.own.entries.iter().filter(|entry| is_given(&entry.key) && !is_used(&entry.key));
    idle.map(|entry| {
        format!("{}: `{}` has no effect with the other settings of arm `{}`", entry.node.place, entry.key, arm.own.name)
    })
    .collect()
}
