//! Which column holds what.

use crate::metric::plain;
use crate::sheet::{Column, Numbers, Sheet};
use crate::{Error, Options, Role};

/// The usual names, the most telling first.
pub const NAMES: [(Role, &[&str]); 6] = [
    (Role::Arm, &["arm", "algorithm", "algo", "agent", "method"]),
    (Role::Env, &["env", "environment", "env_id", "env_name", "task", "game"]),
    (Role::Seed, &["seed", "run", "run_id", "trial"]),
    (
        Role::Step,
        &[
            "time/total_timesteps",
            "misc/total_timesteps",
            "global_step",
            "total_timesteps",
            "timesteps_total",
            "total_steps",
            "env_step",
            "env_steps",
            "step",
            "steps",
            "timestep",
            "timesteps",
            "frame",
            "frames",
        ],
    ),
    (Role::Episode, &["episode"]),
    (Role::Length, &["length", "episode_length", "l"]),
];

/// The columns that are read.
pub struct Layout {
    /// Several are joined into one name.
    pub arm: Vec<Column>,
    pub env: Option<Column>,
    pub seed: Option<Column>,
    pub step: Option<Column>,
    pub episode: Option<Column>,
    pub length: Option<Column>,
    pub cut_off: Option<Column>,
    pub bounds: Option<[Numbers; 2]>,
    pub value: Numbers,
    /// Whether it is TensorBoard's download, in which steps may repeat or go back.
    pub is_download: bool,
    /// The roles that the user has given.
    pub given: Vec<Role>,
}

/// The columns that were given this role, or else the one with a usual name for it.
pub fn columns_of(sheet: &Sheet, role: Role, options: &Options) -> Result<Vec<Column>, Error> {
    let given = options.columns.iter().filter(|column| column.0 == role).map(|column| sheet.required(&[&column.1]));
    let given: Vec<_> = given.collect::<Result<_, _>>()?;
    let usual = NAMES.iter().filter(|(other, _)| *other == role && given.is_empty()).flat_map(|(_, names)| *names);
    let is_free = |name: &&&str| options.columns.iter().all(|column| plain(&column.1) != plain(name));
    let usual = sheet.column(&usual.filter(is_free).copied().collect::<Vec<_>>())?;
    Ok(given.into_iter().chain(usual).collect())
}

impl Layout {
    pub fn new(sheet: &Sheet, value: &str, is_download: bool, options: &Options) -> Result<Self, Error> {
        let value = sheet.required(&[value])?;
        let one = |role| Ok::<_, Error>(columns_of(sheet, role, options)?.pop().filter(|&column| column != value));
        let bounds = match sheet.column(&["score_poor"])? {
            Some(poor) => Some([poor, sheet.required(&["score_ideal"])?].map(|column| sheet.numbers(column))),
            None => None,
        };
        Ok(Self {
            arm: columns_of(sheet, Role::Arm, options)?,
            env: one(Role::Env)?,
            seed: one(Role::Seed)?,
            step: one(Role::Step)?,
            episode: one(Role::Episode)?,
            length: one(Role::Length)?,
            cut_off: sheet.column(&["cut_off"])?,
            bounds,
            value: sheet.numbers(value),
            is_download,
            given: options.columns.iter().map(|column| column.0).collect(),
        })
    }

    /// Whether the table may hold several runs.
    pub fn names_runs(&self) -> bool {
        !self.arm.is_empty() || self.seed.is_some()
    }

    pub fn reads(&self, column: Column) -> bool {
        let others = [self.env, self.seed, self.step, self.episode, self.length, self.cut_off];
        let is_bound = self.bounds.is_some_and(|bounds| bounds.iter().any(|bound| bound.column() == column));
        column == self.value.column() || self.arm.contains(&column) || others.contains(&Some(column)) || is_bound
    }

    /// The columns that are not read.
    pub fn spare(&self, sheet: &Sheet) -> Vec<Column> {
        (0..sheet.header.len()).map(Column).filter(|&column| !self.reads(column)).collect()
    }
}
