//! Native ports of Gymnasium's classic environments, mazes, and the games of MinAtar.
//!
//! The ports keep their state in `f64` and observe it in `f32`, as Gymnasium does, and are held to
//! steps and transition tables recorded from it. They draw from our own random streams, so a seed
//! gives other episodes here than there, from the same distribution.

mod acrobot;
mod cart_pole;
mod cliff_walking;
mod frozen_lake;
mod grid;
mod layout;
mod map_text;
mod maze;
mod minatar;
mod mountain_car;
mod taxi;

#[cfg(test)]
mod against_gymnasium;

use qsweep_core::EnvKind;

use acrobot::Acrobot;
use cart_pole::CartPole;
use cliff_walking::CliffWalking;
use frozen_lake::FrozenLake;
pub use layout::Layout;
pub use map_text::MAX_MAP_SIDE;
use maze::Maze;
use mountain_car::MountainCar;
use taxi::Taxi;

/// Every built-in environment.
pub fn catalog() -> Vec<EnvKind> {
    let classics = [
        EnvKind::new("CartPole-v0", "balance a pole on a cart for 200 steps", |()| Ok(CartPole::new(200, 195.0))),
        EnvKind::new("CartPole-v1", "balance a pole on a cart for 500 steps", |()| Ok(CartPole::new(500, 475.0))),
        EnvKind::new("Acrobot-v1", "swing a two-link pendulum above a line", |()| Ok(Acrobot::default())),
        EnvKind::new("MountainCar-v0", "rock a weak car up a hill", |()| Ok(MountainCar::default())),
        EnvKind::new("FrozenLake-v1", "cross slippery ice with holes, 4 by 4 or your own map", FrozenLake::small),
        EnvKind::new("FrozenLake8x8-v1", "the same on 8 by 8, with twice the time", FrozenLake::large),
        EnvKind::new("CliffWalking-v1", "walk along the edge of a cliff", |()| Ok(CliffWalking::new())),
        EnvKind::new("Taxi-v4", "fetch a passenger and drive to the destination", |settings| Ok(Taxi::new(settings))),
        EnvKind::new("Taxi-v3", "the same, under its name before Gymnasium 1.3", |settings| Ok(Taxi::new(settings))),
        EnvKind::new("Maze", "find the shortest way through a maze, 3 by 3 or your own", Maze::new),
    ];
    classics.into_iter().chain(minatar::catalog()).collect()
}
