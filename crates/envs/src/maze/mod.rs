//! A maze in which a move through a wall is not available. Reaching a goal pays 1, and nothing else pays.

mod wall_form;

use qsweep_core::Direction::{Down, Left, Right, Up};
use qsweep_core::settings::Invalid;
use qsweep_core::{
    Actions, Aim, Archive, Board, Direction, Env, EnvError, Level, Observations, RewardBounds, Scene, Spec, Square,
    Step, Stream, Terrain, settings,
};

use crate::Layout;
use crate::grid::{Grid, beside};
use crate::map_text::{self, Row};
use qsweep_core::palette::WHITE;

const MOVES: [Direction; 4] = [Up, Right, Down, Left];

const DEFAULT_MAP: &str = "\
+--+--+--+
|S0 S1 S2|
+  +--+  +
|S3 S4|S5|
+  +  +--+
|S6|S7 S8|
+--+--+--+
";

settings! {
    pub struct MazeSettings {
        /// The maze, drawn with `+`, `-` and `|` or as a grid of `#` (wall), `.` (floor), `S` (start) and `G` (goal).
        map: String = DEFAULT_MAP.into();
    }
}

/// Actions are up, right, down and left. States count the squares row by row, solid ones included.
pub struct Maze {
    state: usize,
    start: usize,
    shortest_path: u32,
    grid: Grid,
}

impl Maze {
    pub fn new(settings: MazeSettings) -> Result<Self, Invalid> {
        let lines = map_text::rows(&settings.map)?;
        let has_walls = lines.iter().filter(|line| line.text.starts_with(['+', '|'])).count() * 2 > lines.len();
        let (mut board, rows) = if has_walls { wall_form::read(&lines)? } else { (read_grid_form(&lines)?, lines) };
        for square in &mut board.squares {
            if square.terrain == Terrain::Floor && square.available.among(4).next().is_none() {
                square.terrain = Terrain::Block;
            }
        }
        let grid = Grid::new(board);
        if let Some(second) = grid.all(Terrain::Start).nth(1) {
            return Err(rows[second / grid.board.columns].fault("a second start; a maze has just one `S`"));
        }
        let shortest_path = map_text::shortest_path(&grid, &rows)?;
        let start = grid.all(Terrain::Start).next().unwrap_or_default();
        Ok(Self { state: start, start, shortest_path, grid })
    }
}

/// The moves whose entry in `open` is true.
fn available(open: [bool; 4]) -> Actions<'static> {
    (0..4).filter(|&action| !open[action]).fold(Actions::ALL, Actions::without)
}

fn read_grid_form(rows: &[Row]) -> Result<Board, Invalid> {
    let advice = "a grid is made of `#` (wall), `.` (floor), `S` (start) and `G` (goal)";
    let terrain = map_text::terrain(rows, ".SG#", Terrain::Block, advice)?;
    let columns = rows[0].text.len();
    let open = |state: usize| terrain[state] != Terrain::Block;
    let square = |state: usize| {
        let leads_on = |direction| open(state) && beside(state, direction, columns, terrain.len()).is_some_and(open);
        Square { terrain: terrain[state], available: available(MOVES.map(leads_on)) }
    };
    Ok(Board { columns, squares: (0..terrain.len()).map(square).collect(), moves: MOVES })
}

impl Env for Maze {
    fn spec(&self) -> Spec {
        Spec {
            restricts_actions: true,
            success_return: Some(1.0),
            success_within_steps: Some(self.shortest_path),
            // Running out of time, and arriving.
            score_bounds: Some([0.0, 1.0]),
            level: Level::Length,
            aim: Some(Aim::Goal),
            rewards: Some(RewardBounds::last_step([0.0, 1.0])),
            ..Spec::new(Observations::Discrete(self.grid.targets.len()), 4)
        }
    }

    fn reset(&mut self, _: &mut Stream, observation: &mut [f32]) -> Result<(), EnvError> {
        self.state = self.start;
        observation[0] = self.state as f32;
        Ok(())
    }

    fn step(&mut self, action: usize, _: &mut Stream, observation: &mut [f32]) -> Result<Step, EnvError> {
        self.state = self.grid.targets[self.state][action];
        observation[0] = self.state as f32;
        let arrived = self.grid.terrain(self.state) == Terrain::Goal;
        Ok(Step::new(f64::from(arrived), arrived))
    }

    fn available(&self) -> Actions<'_> {
        self.grid.board.squares[self.state].available
    }

    fn checkpoint(&mut self, archive: &mut Archive) {
        archive.value(&mut self.state);
    }

    fn draw(&self) -> Option<Scene> {
        Some(Layout::new(&self.grid.board).scene(self.state, WHITE, WHITE))
    }

    fn board(&self) -> Option<Board> {
        Some(self.grid.board.clone())
    }
}
