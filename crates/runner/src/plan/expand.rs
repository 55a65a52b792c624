//! Expands an arm into its cells: one per environment and point of its grid.

use std::collections::HashMap;
use std::sync::Arc;

use qsweep_analysis::CellDesign;
use qsweep_core::settings::{Invalid, Table, Value};
use qsweep_core::text::read_file;

use super::arm::{Arm, methods};
use super::cell::{Cell, section, with_arguments_joined};
use super::entries::{Entry, Mode, as_text, in_force};
use super::environment::{Environment, Named};
use super::group::{Group, Setting};
use super::keys::Keys;
use super::learner::{Loaded, Method};
use super::{Dimension, MAX_CELLS};
use crate::experiment::{MOST_MEBIBYTES, Node, Place};
use crate::{Error, Experiment, Registry};

/// A grid value longer than this is labelled by its position.
const LONGEST_LABEL: usize = 40;

/// Builds cells, and opens each distinct environment and Python class only once.
pub(super) struct Expander<'a> {
    experiment: &'a Experiment,
    registry: &'a Registry,
    opened: HashMap<String, Arc<Environment>>,
    loaded: HashMap<String, Loaded>,
    cells: usize,
}

impl<'a> Expander<'a> {
    pub fn new(experiment: &'a Experiment, registry: &'a Registry) -> Self {
        Self { experiment, registry, opened: HashMap::new(), loaded: HashMap::new(), cells: 0 }
    }

    pub fn group(&mut self, arm: &Arm, env: &Named) -> Result<Group, Error> {
        let (given, keys) = self.settings(arm, env)?;
        let of_mode = |mode| given.iter().filter(move |setting| setting.mode == mode);
        if let Some((tuned, grid)) = of_mode(Mode::Tune).next().zip(of_mode(Mode::Grid).next()) {
            let cause = format!(
                "an arm cannot both tune and have a grid, which would multiply its budget; write `tune.{}`",
                grid.key
            );
            return Err(Error::bad(&tuned.values[0].1, cause));
        }
        let mut points = 1;
        for setting in of_mode(Mode::Grid) {
            points *= setting.values.len();
            if self.cells + points > MAX_CELLS {
                let cause =
                    format!("`{}`: the experiment would have over {MAX_CELLS} cells, which is the limit", setting.key);
                return Err(Error::bad(&setting.values[0].1, cause));
            }
        }
        self.cells += points;
        if self.cells > MAX_CELLS {
            return Err(Error::bad(
                &arm.own.node.place,
                format!("the experiment would have over {MAX_CELLS} cells, which is the limit"),
            ));
        }
        if of_mode(Mode::Tune).next().is_some() {
            return self.tuned_group(arm, env, given, &keys);
        }
        let cells = (0..points)
            .map(|point| self.cell(arm, env, &given, &grid_point(&given, point, points)))
            .collect::<Result<_, _>>()?;
        Ok(Group { given, cells, dimensions: Vec::new(), extremes: Vec::new() })
    }

    fn tuned_group(&mut self, arm: &Arm, env: &Named, given: Vec<Setting>, keys: &Keys) -> Result<Group, Error> {
        // Some of the values may not go together, so both corners are tried.
        let firsts = vec![0; given.len()];
        let lasts: Vec<_> = given.iter().map(|setting| setting.values.len() - 1).collect();
        let cell = self
            .cell(arm, env, &given, &firsts)
            .or_else(|error| self.cell(arm, env, &given, &lasts).map_err(|_| error))?;
        let mut dimensions = Vec::new();
        for Setting { key, values, scale, .. } in given.iter().filter(|setting| setting.mode == Mode::Tune) {
            let untuned = cell.without(key).ok();
            let default = untuned.as_ref().and_then(|cell| cell.settings.get(key));
            let dimension = Dimension::new(
                key,
                values.iter().map(|(value, _)| value.clone()).collect(),
                scale.as_deref(),
                default,
                keys,
            );
            dimensions.push(dimension.map_err(|cause| Error::bad(&values[0].1, format!("`tune.{key}`: {cause}")))?);
        }
        // The search must not depend on the order of a file's lines.
        dimensions.sort_by(|a, b| a.key.name.cmp(&b.key.name));
        let changes = dimensions
            .iter()
            .flat_map(|dimension| dimension.extremes().into_iter().map(|value| (dimension.key.name.clone(), value)));
        let extremes = changes.filter_map(|change| cell.with([change]).ok()).collect();
        Ok(Group { given, cells: vec![cell], dimensions, extremes })
    }

    /// The arm's settings in one environment, less the inherited keys that mean nothing there.
    fn settings(&self, arm: &Arm, env: &Named) -> Result<(Vec<Setting>, Keys), Error> {
        let mut entries = in_force(&arm.layers, Some(&env.name()));
        let backend = self.experiment.backend.as_ref().map(|node| Entry {
            key: "backend".into(),
            node,
            values: std::slice::from_ref(node),
            mode: Mode::Plain,
            scale: None,
            only_on: None,
        });
        if let Some(backend) = &backend {
            entries.retain(|entry| entry.key != backend.key);
            entries.push(backend);
        }

        let methods = methods(&entries, self.registry)?;
        let keys = Keys::of([env], &methods);
        let mut settings = Vec::new();
        for entry in entries.iter().filter(|entry| keys.has(&entry.key) || entry.key == "algorithm") {
            let mut values: Vec<(Value, Place)> = Vec::new();
            for (index, node) in entry.values.iter().enumerate().take(MAX_CELLS + 1) {
                let (value, place) = match (entry.key.as_str(), keys.check(&entry.key, node)?) {
                    ("algorithm", _) => (methods[index].name().into(), node.place.clone()),
                    ("env.map_file", path) => self.read_map(node, &as_text(&path))?,
                    ("env.module_folder", path) => {
                        match module_folder(self.experiment, node, &entry.key, &as_text(&path))? {
                            Some(folder) => (folder.to_string_lossy().as_ref().into(), node.place.clone()),
                            None => continue,
                        }
                    }
                    (_, value) => (value, node.place.clone()),
                };
                if entry.scale.is_none() && values.iter().any(|(other, _)| *other == value) {
                    return Err(node.refuse(&entry.key, format!("the list has {} twice", node.value())));
                }
                values.push((value, place));
            }
            let key = entry.key.replace("env.map_file", "env.map");
            settings.extend((!values.is_empty()).then(|| Setting {
                key,
                values,
                mode: entry.mode,
                scale: entry.scale.map(String::from),
            }));
        }
        Ok((settings, keys))
    }

    /// The map's text takes the path's place, so that results record the maze and not a file that may change.
    fn read_map(&self, node: &Node, path: &str) -> Result<(Value, Place), Error> {
        let path = self.experiment.locate(node, path);
        let text = read_file(&path, MOST_MEBIBYTES)
            .map_err(|cause| node.refuse("env.map_file", format!("{}: {cause}", path.display())))?;
        Ok((text.into(), Place::File { name: path.to_string_lossy().into(), line: 1, text_line: Some(1) }))
    }

    /// The cell that has the value at each of these `indices`.
    fn cell(&mut self, arm: &Arm, env: &Named, given: &[Setting], indices: &[usize]) -> Result<Cell, Error> {
        let mut names = CellDesign { arm_label: arm.label.clone(), ..CellDesign::new(&env.name(), arm.own.name) };
        let mut table = Table::new();
        let mut places = HashMap::from([("env.name", arm.envs_place)]);
        for (Setting { key, values, mode, .. }, &index) in given.iter().zip(indices) {
            let (value, place) = &values[index];
            table.insert(key.clone(), value.clone());
            places.insert(key.as_str(), place);
            if *mode == Mode::Grid {
                let text = Some(as_text(value)).filter(|text| text.len() <= LONGEST_LABEL && !text.contains('\n'));
                names.grid.push((key.clone(), text.unwrap_or_else(|| format!("#{}", index + 1))));
            }
        }
        names.label += &names.grid_point(true);
        let refuse = |Invalid { key, cause, line }| match (places.get(key.as_str()), line) {
            _ if self.registry.cancel.is_cancelled() => Error::Interrupted,
            (Some(place), Some(line)) => Error::bad(place.of_text_line(line), cause),
            (Some(place), None) if key.starts_with("env.") => Error::bad(place, format!("`{key}`: {cause}")),
            (place, _) => {
                let place = place.copied().unwrap_or(&arm.own.node.place);
                Error::bad(place, format!("`{key}` of arm `{}` on {}: {cause}", arm.own.name, env.name()))
            }
        };

        let joined = with_arguments_joined(&table);
        let needed = env.needed(section(&joined, "env"));
        let env_identity = format!("{} {needed:?}", env.name());
        if !self.opened.contains_key(&env_identity) {
            let opened = env.open(&needed, self.registry, self.experiment.trained.as_ref());
            let opened =
                opened.map_err(|invalid| refuse(Invalid { key: format!("env.{}", invalid.key), ..invalid }))?;
            self.opened.insert(env_identity.clone(), Arc::new(opened));
        }
        let name = as_text(&table["algorithm"]);
        // Numbers make no difference to a class, unlike the names of its settings and the objects among them.
        let arguments =
            section(&table, "agent_kwargs").into_iter().map(|(key, value)| (key, value.as_str().map(String::from)));
        let class_identity = format!("{name} {:?}", Vec::from_iter(arguments));
        if !self.loaded.contains_key(&class_identity) {
            let method = Method::find(&name, self.registry).map_err(Error::BadInput)?;
            self.loaded.insert(class_identity.clone(), method.load(&joined, self.registry).map_err(refuse)?);
        }
        Cell::new(names, self.opened[&env_identity].clone(), self.loaded[&class_identity].clone(), table)
            .map_err(refuse)
    }
}

/// The index of each setting's value at one of the grid's `points`; the last key varies fastest.
fn grid_point(given: &[Setting], point: usize, points: usize) -> Vec<usize> {
    let mut stride = points;
    let index = |setting: &Setting| {
        stride /= setting.values.len();
        point / stride % setting.values.len()
    };
    given.iter().map(index).collect()
}

/// A folder that a file names may be missing, as after the file was moved with its module. The usual places then serve.
pub(super) fn module_folder(
    experiment: &Experiment,
    node: &Node,
    key: &str,
    path: &str,
) -> Result<Option<std::path::PathBuf>, Error> {
    match dunce::canonicalize(experiment.locate(node, path)) {
        Err(error) if node.place.is_option() => Err(node.refuse(key, format!("{path}: {error}"))),
        found => Ok(found.ok()),
    }
}
