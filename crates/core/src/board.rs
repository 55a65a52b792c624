//! The floor plan of an environment whose states are the squares of a grid.

use crate::Actions;

/// A way to move on a board.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say all")]
pub enum Direction {
    Up,
    Right,
    Down,
    Left,
}

/// What lies on a square.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Terrain {
    /// Nothing special.
    Floor,
    /// Episodes start here.
    Start,
    /// Episodes end well here.
    Goal,
    /// A hole or a cliff: the agent never acts from here.
    Hazard,
    /// Solid wall: the agent is never here.
    Block,
}

/// One square, which is one state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Square {
    /// What lies here.
    pub terrain: Terrain,
    /// The actions that may be taken here. A move that is unavailable is a wall.
    pub available: Actions<'static>,
}

/// A grid of states.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Board {
    /// The length of a row.
    pub columns: usize,
    /// The squares row by row; a square's index is its state.
    pub squares: Vec<Square>,
    /// Where each action leads.
    pub moves: [Direction; 4],
}
