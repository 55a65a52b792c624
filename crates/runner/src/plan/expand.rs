//! Expands an arm into its cells: one per environment and point of its grid.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use qsweep_core::Algorithm;
use qsweep_core::settings::{Invalid, Table, Value, nearest};

use super::MAX_CELLS;
use super::cell::{Cell, Names, section};
use super::entries::{Entry, Layer, as_text, in_force};
use super::environment::{Environment, Named};
use super::keys::{Keys, look_up};
use crate::experiment::{Node, Place, read_text};
use crate::registry::Registered;
use crate::{Error, Experiment, Registry};

/// A grid value longer than this is labelled by its position.
const LONGEST_LABEL: usize = 40;

/// An arm with what it inherits, its keys and values checked.
pub(super) struct Arm<'a> {
    pub own: &'a Layer<'a>,
    pub layers: Vec<&'a Layer<'a>>,
    pub envs: Vec<Named<'a>>,
    /// Where the environments were named.
    envs_place: &'a Place,
}

/// A key with its one value, or those of its grid, in canonical form.
#[derive(Clone)]
pub(super) struct Setting {
    pub key: String,
    pub values: Vec<(Value, Place)>,
    pub is_grid: bool,
}

/// The cells of one arm in one environment, with the settings that they came from.
pub(super) struct Group {
    pub given: Vec<Setting>,
    pub cells: Vec<Cell>,
}

impl<'a> Arm<'a> {
    pub fn new(
        own: &'a Layer<'a>,
        top: &'a Layer<'a>,
        all: &'a [Layer<'a>],
        registry: &'a Registry,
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
        let arm = Self { own, layers, envs, envs_place: &names.node.place };
        for entry in &own.entries {
            let envs = match entry.only_on {
                Some(only) => Vec::from_iter(arm.env(only).map_err(|cause| entry.node.refuse("on", cause))?),
                None => arm.envs.iter().collect(),
            };
            if envs.is_empty() {
                continue;
            }
            let algorithms = algorithms(&in_force(&arm.layers, entry.only_on), registry)?;
            Keys::of(envs, algorithms.iter().map(|algorithm| &*algorithm.kind)).check_entry(entry, registry)?;
        }
        Ok(arm)
    }

    /// The arm's environment of this name, or `None` if `--set env.name` may have taken it away.
    pub fn env(&self, name: &str) -> Result<Option<&Named<'a>>, String> {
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

fn algorithms<'a>(entries: &[&Entry], registry: &'a Registry) -> Result<Vec<&'a Registered<Algorithm>>, Error> {
    let names = entries.iter().filter(|entry| entry.key == "algorithm").flat_map(|entry| entry.values);
    names.map(|node| look_up(node, "algorithm", |name| registry.algorithm(name))).collect()
}

/// Builds cells, and makes each distinct environment only once.
pub(super) struct Expander<'a> {
    experiment: &'a Experiment,
    registry: &'a Registry,
    opened: HashMap<String, Arc<Environment>>,
    cells: usize,
}

impl<'a> Expander<'a> {
    pub fn new(experiment: &'a Experiment, registry: &'a Registry) -> Self {
        Self { experiment, registry, opened: HashMap::new(), cells: 0 }
    }

    pub fn group(&mut self, arm: &Arm, env: &Named) -> Result<Group, Error> {
        let given = self.settings(arm, env)?;
        let mut points = 1;
        for setting in &given {
            points *= setting.values.len();
            if self.cells + points > MAX_CELLS {
                let cause =
                    format!("`{}`: the experiment would have over {MAX_CELLS} cells, which is the limit", setting.key);
                return Err(Error::bad(&setting.values[0].1, cause));
            }
        }
        self.cells += points;
        let cells = (0..points).map(|point| self.cell(arm, env, &given, point, points)).collect::<Result<_, _>>()?;
        Ok(Group { given, cells })
    }

    /// The arm's settings in one environment, less the inherited keys that mean nothing there.
    fn settings(&self, arm: &Arm, env: &Named) -> Result<Vec<Setting>, Error> {
        let mut entries = in_force(&arm.layers, Some(&env.name()));
        let backend = self.experiment.backend.as_ref();
        let backend = backend.map(|node| Entry {
            key: "backend".into(),
            node,
            values: std::slice::from_ref(node),
            is_grid: false,
            only_on: None,
        });
        if let Some(backend) = &backend {
            entries.retain(|entry| entry.key != backend.key);
            entries.push(backend);
        }

        let algorithms = algorithms(&entries, self.registry)?;
        let keys = Keys::of([env], algorithms.iter().map(|algorithm| &*algorithm.kind));
        let mut settings = Vec::new();
        for entry in entries.iter().filter(|entry| keys.has(&entry.key) || entry.key == "algorithm") {
            let mut values: Vec<(Value, Place)> = Vec::new();
            for (index, node) in entry.values.iter().enumerate().take(MAX_CELLS + 1) {
                let (value, place) = match (entry.key.as_str(), keys.check(&entry.key, node)?) {
                    ("algorithm", _) => (algorithms[index].kind.name.clone().into(), node.place.clone()),
                    ("env.map_file", path) => self.read_map(node, &as_text(&path))?,
                    ("env.module_folder", path) => (self.module_folder(node, &as_text(&path))?, node.place.clone()),
                    (_, value) => (value, node.place.clone()),
                };
                if values.iter().any(|(other, _)| *other == value) {
                    return Err(node.refuse(&entry.key, format!("the grid has {} twice", node.value())));
                }
                values.push((value, place));
            }
            settings.push(Setting {
                key: entry.key.replace("env.map_file", "env.map"),
                values,
                is_grid: entry.is_grid,
            });
        }
        Ok(settings)
    }

    fn locate(&self, node: &Node, path: &str) -> PathBuf {
        if node.place.is_option() { path.into() } else { self.experiment.folder.join(path) }
    }

    /// An absolute path may be missing: it is what a saved experiment or policy brings from another machine.
    fn module_folder(&self, node: &Node, path: &str) -> Result<Value, Error> {
        match self.locate(node, path).canonicalize() {
            Ok(folder) => Ok(folder.to_string_lossy().as_ref().into()),
            Err(_) if Path::new(path).is_absolute() => Ok(path.into()),
            Err(error) => Err(node.refuse("env.module_folder", format!("{path}: {error}"))),
        }
    }

    /// The map's text takes the path's place, so that results record the maze and not a file that may change.
    fn read_map(&self, node: &Node, path: &str) -> Result<(Value, Place), Error> {
        let path = self.locate(node, path);
        let text =
            read_text(&path).map_err(|cause| node.refuse("env.map_file", format!("{}: {cause}", path.display())))?;
        let place = Place::File { name: path.to_string_lossy().into(), line: 1, text_line: Some(1) };
        Ok((text.trim_start_matches('\u{feff}').replace("\r\n", "\n").into(), place))
    }

    /// The cell at one of the grid's `points`; the last key varies fastest.
    fn cell(&mut self, arm: &Arm, env: &Named, given: &[Setting], point: usize, points: usize) -> Result<Cell, Error> {
        let (mut table, mut places, mut grid, mut stride) = (Table::new(), HashMap::new(), Vec::new(), points);
        for Setting { key, values, is_grid } in given {
            stride /= values.len();
            let index = point / stride % values.len();
            let (value, place) = &values[index];
            table.insert(key.clone(), value.clone());
            places.insert(key.as_str(), place);
            if *is_grid {
                let text = Some(as_text(value)).filter(|text| text.len() <= LONGEST_LABEL && !text.contains('\n'));
                grid.push((key.clone(), text.unwrap_or_else(|| format!("#{}", index + 1))));
            }
        }
        let name = env.name();
        places.insert("env.name", arm.envs_place);
        let refuse = |Invalid { key, cause, line }| match (places.get(key.as_str()), line) {
            (Some(place), Some(line)) => Error::bad(place.of_text_line(line), cause),
            (Some(place), None) if key.starts_with("env.") => Error::bad(place, format!("`{key}`: {cause}")),
            (place, _) => Error::bad(
                place.unwrap_or(&&arm.own.node.place),
                format!("`{key}` of arm `{}` on {name}: {cause}", arm.own.name),
            ),
        };

        let own_keys = env.own_keys();
        let own: Table = section(&table, "env")
            .into_iter()
            .filter(|(name, _)| own_keys.iter().any(|key| key.name == name))
            .collect();
        let identity = format!("{name} {own:?}");
        if !self.opened.contains_key(&identity) {
            let opened = env.open(&own, &self.experiment.folder);
            let opened =
                opened.map_err(|invalid| refuse(Invalid { key: format!("env.{}", invalid.key), ..invalid }))?;
            self.opened.insert(identity.clone(), Arc::new(opened));
        }
        let algorithm = self.registry.algorithm(&as_text(&table["algorithm"])).map_err(Error::BadInput)?;
        Cell::new(Names { env: &name, arm: arm.own.name, grid }, self.opened[&identity].clone(), algorithm, &table)
            .map_err(refuse)
    }
}
