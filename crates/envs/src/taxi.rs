//! Dietterich's taxi (2000): fetch a passenger from one of four stands and drive to another.

use qsweep_core::Direction::{Down, Left, Right, Up};
use qsweep_core::{
    Actions, Aim, Archive, Board, Direction, Env, EnvError, Observations, RewardBounds, Scene, Shape, Spec, Square,
    Step, Stream, Terrain, settings,
};

use crate::Layout;
use crate::grid::beside;
use qsweep_core::palette::{GREEN, INK, ORANGE, PALE, RED, SKY, WHITE, YELLOW};

const COLUMNS: usize = 5;
const SQUARES: usize = 25;
const MOVES: [Direction; 4] = [Down, Up, Right, Left];
const PICK_UP: usize = 4;
const DROP_OFF: usize = 5;
/// The squares of the red, green, yellow and blue stands.
const STANDS: [usize; 4] = [0, 4, 20, 23];
/// The passenger's place when not at a stand.
const ABOARD: usize = 4;
const WALL_ON_THE_RIGHT: [usize; 6] = [1, 6, 15, 17, 20, 22];

/// Where each move leads from each square.
static TARGETS: std::sync::LazyLock<[[usize; 4]; SQUARES]> = std::sync::LazyLock::new(|| {
    let walled = |a: usize, b: usize| a.abs_diff(b) == 1 && WALL_ON_THE_RIGHT.contains(&a.min(b));
    let target = |from, direction| beside(from, direction, COLUMNS, SQUARES).filter(|&to| !walled(from, to));
    std::array::from_fn(|from| MOVES.map(|direction| target(from, direction).unwrap_or(from)))
});

settings! {
    pub struct TaxiSettings {
        /// Whether only the actions that change something are available, as in Gymnasium's `info["action_mask"]`.
        action_mask: bool = false;
    }
}

/// Actions are south, north, east, west, pick up and drop off.
#[derive(Default)]
pub struct Taxi {
    pub square: usize,
    /// A stand, or [`ABOARD`].
    pub passenger: usize,
    pub destination: usize,
    pub offers_mask: bool,
}

impl Taxi {
    pub fn new(settings: TaxiSettings) -> Self {
        Self { offers_mask: settings.action_mask, ..Self::default() }
    }

    fn observe(&self, observation: &mut [f32]) {
        observation[0] = ((self.square * 5 + self.passenger) * 4 + self.destination) as f32;
    }
}

impl Env for Taxi {
    fn spec(&self) -> Spec {
        Spec {
            max_episode_steps: Some(200),
            success_return: Some(8.0),
            // The means of random play and of the best policy.
            score_bounds: Some([-770.0, 7.93]),
            restricts_actions: self.offers_mask,
            aim: Some(Aim::Goal),
            rewards: Some(RewardBounds { each_step: [-10.0, -1.0], last_step: [0.0, 20.0] }),
            ..Spec::new(Observations::Discrete(500), 6)
        }
    }

    fn reset(&mut self, stream: &mut Stream, observation: &mut [f32]) -> Result<(), EnvError> {
        self.square = stream.below(SQUARES);
        self.passenger = stream.below(4);
        self.destination = (self.passenger + 1 + stream.below(3)) % 4;
        self.observe(observation);
        Ok(())
    }

    fn step(&mut self, action: usize, _: &mut Stream, observation: &mut [f32]) -> Result<Step, EnvError> {
        let mut step = Step::new(-1.0, false);
        if action < PICK_UP {
            self.square = TARGETS[self.square][action];
        } else {
            match STANDS.iter().position(|&square| square == self.square) {
                Some(stand) if action == PICK_UP && self.passenger == stand => self.passenger = ABOARD,
                Some(stand) if action != PICK_UP && self.passenger == ABOARD => {
                    self.passenger = stand;
                    if stand == self.destination {
                        step = Step::new(20.0, true);
                    }
                }
                _ => step.reward = -10.0,
            }
        }
        self.observe(observation);
        Ok(step)
    }

    fn available(&self) -> Actions<'_> {
        let changes_something = |action: usize| match action {
            PICK_UP => STANDS.get(self.passenger) == Some(&self.square),
            DROP_OFF => self.passenger == ABOARD && STANDS.contains(&self.square),
            _ => TARGETS[self.square][action] != self.square,
        };
        let blocked = (0..=DROP_OFF).filter(|&action| self.offers_mask && !changes_something(action));
        blocked.fold(Actions::ALL, Actions::without)
    }

    fn checkpoint(&mut self, archive: &mut Archive) {
        archive.value(&mut self.square);
        archive.value(&mut self.passenger);
        archive.value(&mut self.destination);
    }

    fn draw(&self) -> Option<Scene> {
        let street = |square: usize| {
            let walls = (0..4).filter(|&action| TARGETS[square][action] == square);
            Square { terrain: Terrain::Floor, available: walls.fold(Actions::ALL, Actions::without) }
        };
        let board = Board { columns: COLUMNS, squares: (0..SQUARES).map(street).collect(), moves: MOVES };
        let layout = Layout::new(&board);
        let polygon = |square: usize, corners: &[[f32; 2]], color| Shape::Polygon {
            corners: corners.iter().map(|&corner| layout.at(square, corner)).collect(),
            color,
        };
        let circle = |square, centre, radius, color| Shape::Circle { centre: layout.at(square, centre), radius, color };

        let mut shapes: Vec<Shape> = (0..SQUARES).map(|square| layout.tile(square, PALE)).collect();
        shapes.extend(STANDS.into_iter().zip([RED, GREEN, YELLOW, SKY]).map(|(at, color)| layout.tile(at, color)));
        shapes.extend(layout.walls());
        let house = [[0.62, 0.42], [0.62, 0.24], [0.76, 0.09], [0.9, 0.24], [0.9, 0.42]];
        shapes.push(polygon(STANDS[self.destination], &house, INK));
        shapes.push(polygon(STANDS[self.destination], &[[0.72, 0.42], [0.72, 0.29], [0.8, 0.29], [0.8, 0.42]], WHITE));

        let body = [
            [0.12, 0.8],
            [0.12, 0.62],
            [0.26, 0.6],
            [0.33, 0.42],
            [0.62, 0.42],
            [0.71, 0.6],
            [0.88, 0.64],
            [0.88, 0.8],
        ];
        shapes.push(polygon(self.square, &body, ORANGE));
        let outline = body.iter().chain(&body[..1]).map(|&corner| layout.at(self.square, corner)).collect();
        shapes.push(Shape::Line { points: outline, width: 2.0, color: INK });
        shapes.push(polygon(self.square, &[[0.32, 0.62], [0.37, 0.46], [0.59, 0.46], [0.66, 0.62]], WHITE));
        shapes.extend([0.3, 0.7].map(|x| circle(self.square, [x, 0.81], 8.0, INK)));

        if let Some(&stand) = STANDS.get(self.passenger) {
            shapes.push(circle(stand, [0.2, 0.15], 6.0, INK));
            shapes.push(polygon(stand, &[[0.11, 0.42], [0.14, 0.23], [0.26, 0.23], [0.29, 0.42]], INK));
        } else {
            shapes.push(circle(self.square, [0.47, 0.55], 6.0, INK));
        }
        Some(Scene { size: layout.size, shapes })
    }
}
