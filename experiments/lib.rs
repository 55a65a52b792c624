//! The built-in experiments of qsweep.

macro_rules! embed {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!($name, ".toml")))),*] };
}

/// Each experiment's name and its TOML file.
pub const ALL: &[(&str, &str)] = embed![
    "cartpole",
    "tabular-baseline",
    "maze",
    "replay-and-target",
    "sync-period",
    "time-limit",
    "cliff-walking",
    "cleanrl",
    "rl-zoo",
    "dqn-extensions",
    "layer-norm",
    "minatar"
];
