//! What the environments on a board share: where moves lead, and which squares can be reached.

use std::collections::VecDeque;

use qsweep_core::{Actions, Board, Direction, Square, Terrain};

/// A board and, for every square, where each action leads.
pub struct Grid {
    pub board: Board,
    /// A move that is unavailable or would leave the board leads back to its own square.
    pub targets: Vec<[usize; 4]>,
}

/// The square next to `state` among `count` squares in rows of `columns`, unless that is off the board.
pub fn beside(state: usize, direction: Direction, columns: usize, count: usize) -> Option<usize> {
    match direction {
        Direction::Up => state.checked_sub(columns),
        Direction::Down => Some(state + columns).filter(|&below| below < count),
        Direction::Left => (!state.is_multiple_of(columns)).then(|| state - 1),
        Direction::Right => Some(state + 1).filter(|right| !right.is_multiple_of(columns)),
    }
}

impl Grid {
    pub fn new(board: Board) -> Self {
        let target = |state: usize, action: usize| {
            beside(state, board.moves[action], board.columns, board.squares.len())
                .filter(|_| board.squares[state].available.allows(action))
                .unwrap_or(state)
        };
        let targets = (0..board.squares.len()).map(|state| std::array::from_fn(|action| target(state, action)));
        Self { targets: targets.collect(), board }
    }

    /// A grid on which every action is always available.
    pub fn open(columns: usize, terrain: impl IntoIterator<Item = Terrain>, moves: [Direction; 4]) -> Self {
        let squares = terrain.into_iter().map(|terrain| Square { terrain, available: Actions::ALL }).collect();
        Self::new(Board { columns, squares, moves })
    }

    #[inline]
    pub fn terrain(&self, state: usize) -> Terrain {
        self.board.squares[state].terrain
    }

    /// The squares with this terrain.
    pub fn all(&self, terrain: Terrain) -> impl Iterator<Item = usize> {
        (0..self.targets.len()).filter(move |&state| self.terrain(state) == terrain)
    }

    /// The fewest steps from any start to any goal, around all hazards.
    pub fn shortest_path(&self) -> Option<u32> {
        let mut seen = vec![false; self.targets.len()];
        let mut frontier: VecDeque<_> = self.all(Terrain::Start).map(|state| (state, 0)).collect();
        while let Some((state, steps)) = frontier.pop_front() {
            match self.terrain(state) {
                Terrain::Goal => return Some(steps),
                Terrain::Hazard => {}
                _ if std::mem::replace(&mut seen[state], true) => {}
                _ => frontier.extend(self.targets[state].map(|target| (target, steps + 1))),
            }
        }
        None
    }
}
