//! The cliff of Sutton and Barto's example 6.6. A fall costs 100 and leads back to the start.

use qsweep_core::Direction::{Down, Left, Right, Up};
use qsweep_core::{
    Aim, Archive, Board, Env, EnvError, Observations, RewardBounds, Scene, Shape, Spec, Step, Stream, Terrain,
};

use crate::Layout;
use crate::grid::Grid;
use qsweep_core::palette::{GREY, WHITE};

const COLUMNS: usize = 12;
const START: usize = 3 * COLUMNS;
const GOAL: usize = 4 * COLUMNS - 1;

/// Actions are up, right, down and left.
pub struct CliffWalking {
    pub state: usize,
    grid: Grid,
}

impl CliffWalking {
    pub fn new() -> Self {
        let terrain = (0..=GOAL).map(|state| match state {
            ..START => Terrain::Floor,
            START => Terrain::Start,
            GOAL => Terrain::Goal,
            _ => Terrain::Hazard,
        });
        Self { state: START, grid: Grid::open(COLUMNS, terrain, [Up, Right, Down, Left]) }
    }
}

impl Env for CliffWalking {
    fn spec(&self) -> Spec {
        // One fall an episode, and the path along the edge. Beside random play's -54,000, every learner would score 1.
        Spec {
            score_bounds: Some([-100.0, -13.0]),
            aim: Some(Aim::Goal),
            rewards: Some(RewardBounds::each_step([-100.0, -1.0])),
            ..Spec::new(Observations::Discrete(GOAL + 1), 4)
        }
    }

    fn reset(&mut self, _: &mut Stream, observation: &mut [f32]) -> Result<(), EnvError> {
        self.state = START;
        observation[0] = self.state as f32;
        Ok(())
    }

    fn step(&mut self, action: usize, _: &mut Stream, observation: &mut [f32]) -> Result<Step, EnvError> {
        let target = self.grid.targets[self.state][action];
        let falls = self.grid.terrain(target) == Terrain::Hazard;
        self.state = if falls { START } else { target };
        observation[0] = self.state as f32;
        Ok(Step::new(if falls { -100.0 } else { -1.0 }, self.state == GOAL))
    }

    fn checkpoint(&mut self, archive: &mut Archive) {
        archive.value(&mut self.state);
    }

    fn draw(&self) -> Option<Scene> {
        let layout = Layout::new(&self.grid.board);
        let mut scene = layout.scene(self.state, WHITE, GREY);
        let (centre, text) = (layout.at(START + COLUMNS / 2, [0.0, 0.5]), "cliff".into());
        scene.shapes.push(Shape::Text { centre, text, height: 26.0, color: WHITE });
        Some(scene)
    }

    fn board(&self) -> Option<Board> {
        Some(self.grid.board.clone())
    }
}
