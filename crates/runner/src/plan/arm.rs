//! An arm with what it inherits.

use qsweep_core::settings::nearest;
use qsweep_core::text::printable;

use super::MAX_CELLS;
use super::entries::{Entry, Layer, in_force};
use super::environment::Named;
use super::keys::{Keys, look_up};
use super::learner::Method;
use crate::experiment::Place;
use crate::{Error, Experiment, Registry};

const MAX_NAME_CHARACTERS: usize = 100;

/// An arm with what it inherits, its keys and values checked.
pub(super) struct Arm<'a> {
    pub own: &'a Layer<'a>,
    pub layers: Vec<&'a Layer<'a>>,
    pub envs: Vec<Named>,
    /// Where the environments were named.
    pub envs_place: &'a Place,
    pub label: Option<String>,
}

impl<'a> Arm<'a> {
    pub fn new(
        own: &'a Layer<'a>,
        top: &'a Layer<'a>,
        all: &'a [Layer<'a>],
        registry: &Registry,
    ) -> Result<Self, Error> {
        let layers = [vec![top], own.ancestry(all)?].concat();
        let general = in_force(&layers, None);
        let find = |key: &str| general.iter().find(|entry| entry.key == key);
        let (Some(names), Some(_)) = (find("env.name"), find("algorithm")) else {
            return Err(Self::incomplete(&layers, all, registry));
        };
        let mut envs: Vec<Named> = Vec::new();
        for node in names.values.iter().take(MAX_CELLS + 1) {
            let env = look_up(node, "env.name", |name| Named::find(name, registry))?;
            if envs.iter().any(|other| other.name() == env.name()) {
                return Err(node.refuse("env.name", format!("{} is listed twice", env.name())));
            }
            envs.push(env);
        }
        let label =
            own.node.get("label").map(|node| look_up(node, "label", |label| check_name(label).map(|()| label.into())));
        let arm = Self { own, layers, envs, envs_place: &names.node.place, label: label.transpose()? };
        for entry in &own.entries {
            let envs = match entry.only_on {
                Some(only) => Vec::from_iter(arm.env(only).map_err(|cause| entry.node.refuse("on", cause))?),
                None => arm.envs.iter().collect(),
            };
            if envs.is_empty() {
                continue;
            }
            Keys::of(envs, &methods(&in_force(&arm.layers, entry.only_on), registry)?).check_entry(entry, registry)?;
        }
        Ok(arm)
    }

    /// The arm's environment of this name, or `None` if `--set env.name` may have taken it away.
    pub fn env(&self, name: &str) -> Result<Option<&Named>, String> {
        let names: Vec<String> = self.envs.iter().map(Named::name).collect();
        match names.iter().position(|own| own.eq_ignore_ascii_case(name)) {
            None if !self.envs_place.is_option() => Err(format!(
                "arm `{}` does not run on `{name}`; {}",
                self.own.name,
                nearest(name, names.iter().map(String::as_str))
            )),
            found => Ok(found.map(|index| &self.envs[index])),
        }
    }

    /// The error for an arm that lacks its environment or algorithm, most likely through a misspelling.
    fn incomplete(layers: &[&Layer], all: &[Layer], registry: &Registry) -> Error {
        let any = Keys::of_all(registry);
        let mut entries = layers.iter().flat_map(|layer| &layer.entries);
        if let Some(error) = entries.clone().find_map(|entry| any.check_entry(entry, registry).err()) {
            return error;
        }
        let Layer { name, node, .. } = layers[layers.len() - 1];
        let cause = if node.place.is_option() {
            let others = all.iter().filter(|arm| !arm.node.place.is_option()).map(|arm| arm.name);
            format!("there is no arm `{name}`; {}", nearest(name, others))
        } else if entries.any(|entry| entry.key == "env.name") {
            format!("arm `{name}` needs an `algorithm`, or `like` with another arm's name")
        } else {
            format!("arm `{name}` has no environment; add an [env] table with a `name`")
        };
        Error::bad(&node.place, cause)
    }
}

pub(super) fn methods(entries: &[&Entry], registry: &Registry) -> Result<Vec<Method>, Error> {
    let names = entries.iter().filter(|entry| entry.key == "algorithm").flat_map(|entry| entry.values);
    names.map(|node| look_up(node, "algorithm", |name| Method::find(name, registry))).collect()
}

fn check_name(name: &str) -> Result<(), String> {
    let is_fit = (1..=MAX_NAME_CHARACTERS).contains(&name.chars().count())
        && name.trim() == name
        && !name.contains(char::is_control);
    let rule =
        format!("an arm's name is one line of 1 to {MAX_NAME_CHARACTERS} characters, with no space at either end");
    if is_fit { Ok(()) } else { Err(format!("\"{:.120}\": {rule}", printable(name))) }
}

/// The experiment's arms, each with only its own entries.
pub(super) fn layers(experiment: &Experiment) -> Result<Vec<Layer<'_>>, Error> {
    let root = &experiment.root;
    let arms = root.get("arm").map_or(Ok(&[][..]), |arms| arms.entries("arm"))?;
    if !(1..=MAX_CELLS).contains(&arms.len()) {
        return Err(Error::bad(
            &root.place,
            format!("an experiment needs 1 to {MAX_CELLS} arms, each a table such as [arm.my-agent]"),
        ));
    }
    arms.iter().try_for_each(|(name, node)| check_name(name).map_err(|cause| Error::bad(&node.place, cause)))?;
    arms.iter().map(|(name, node)| Layer::arm(name, node)).collect()
}
