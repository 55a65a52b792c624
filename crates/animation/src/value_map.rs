//! State values as a heat map that changes over the episodes.

use qsweep_core::palette::{INK, RED, WHITE};
use qsweep_core::{Agent, Board, Color, Direction, Scene, Shape, Square, Terrain};
use qsweep_envs::Layout;

use crate::Error;
use crate::encode::{Frame, PAUSE, encode};
use crate::reel::{Reel, Spacing};
use crate::scale::Scale;

const MOST_FRAMES: usize = 120;
const GRID_LINES: Color = [205, 208, 212];
const LEAST_HEIGHT: u32 = 180;
/// The least sides of a square, in pixels, with room for an arrow and for a number.
const ARROW_SIDE: f32 = 9.0;
const NUMBER_SIDE: f32 = 36.0;

/// What the agent thinks of one square.
#[derive(Clone, Copy)]
struct Opinion {
    value: f32,
    /// Which actions are greedy; none if they are all tied or a value is not finite.
    greedy: [bool; 4],
}

/// Collects an agent's state values while it trains on a board.
pub struct ValueMap {
    board: Board,
    reel: Reel<Vec<Option<Opinion>>>,
}

impl ValueMap {
    /// A map with nothing recorded.
    pub fn new(board: Board) -> Self {
        Self { reel: Reel::new(Spacing::Widening, MOST_FRAMES, 2 * board.squares.len()), board }
    }

    /// Offers the agent as it is after so many episodes. Of a long run, early episodes are kept
    /// more densely than late ones, and the agent is asked only about those that are kept.
    pub fn record(&mut self, episode: usize, agent: &mut dyn Agent) {
        self.reel.offer(episode as u64, || survey(&self.board, agent));
    }

    /// The GIF. It ends on the agent as it is now, after all its `episodes`.
    pub fn gif(self, episodes: usize, agent: &mut dyn Agent) -> Result<Vec<u8>, Error> {
        let (board, last) = (&self.board, episodes as u64);
        if board.squares.is_empty() || board.columns == 0 {
            return Err(Error::Empty);
        }
        let mut surveys = self.reel.into_frames();
        surveys.retain(|survey| survey.0 < last);
        surveys.push((last, survey(board, agent)));

        let scale =
            Scale::over(surveys.iter().flat_map(|survey| survey.1.iter().flatten()).map(|opinion| opinion.value));
        let layout = Layout::new(board);
        let size = [layout.size[0] + Scale::WIDTH, layout.size[1].max(LEAST_HEIGHT)];
        let fixtures = [layout.walls(), scale.legend(size)].concat();
        let delay = (1500 / surveys.len() as u16).clamp(12, 50);
        encode(surveys.iter().map(|(episode, opinions)| {
            let mut shapes = vec![layout.ground(GRID_LINES)];
            for (state, &opinion) in opinions.iter().enumerate() {
                draw_square(&mut shapes, board, layout, scale, state, opinion);
            }
            shapes.extend_from_slice(&fixtures);
            let caption = match episode {
                0 => "state values before training".into(),
                _ => format!("state values after episode {episode}"),
            };
            Frame { scene: Scene { size, shapes }, caption, delay: if *episode == last { 2 * PAUSE } else { delay } }
        }))
    }
}

/// The agent's opinion of every square on which it ever acts.
fn survey(board: &Board, agent: &mut dyn Agent) -> Vec<Option<Opinion>> {
    let opinion = |(state, &Square { terrain, available }): (usize, &Square)| {
        if !matches!(terrain, Terrain::Floor | Terrain::Start) {
            return None;
        }
        let values = agent.values(&[state as f32]);
        let offered = available.among(values.len().min(4)).map(|action| values[action]);
        if let Some(value) = offered.clone().find(|value| !value.is_finite()) {
            return Some(Opinion { value, greedy: [false; 4] });
        }
        let value = offered.clone().reduce(f32::max)?;
        let undecided = offered.clone().count() > 1 && offered.clone().all(|other| other == value);
        let is_greedy = |action| !undecided && available.allows(action) && values.get(action) == Some(&value);
        Some(Opinion { value, greedy: std::array::from_fn(is_greedy) })
    };
    board.squares.iter().enumerate().map(opinion).collect()
}

fn draw_square(
    shapes: &mut Vec<Shape>,
    board: &Board,
    layout: Layout,
    scale: Scale,
    state: usize,
    opinion: Option<Opinion>,
) {
    let (side, terrain) = (layout.side, board.squares[state].terrain);
    let text =
        |at, text: &str, height, color| Shape::Text { centre: layout.at(state, at), text: text.into(), height, color };
    let Some(Opinion { value, greedy }) = opinion else {
        let (ground, letter) = match terrain {
            Terrain::Goal => (RED, "G"),
            Terrain::Hazard => ([232, 232, 232], "×"),
            _ => return,
        };
        shapes.push(layout.tile(state, ground));
        if side >= ARROW_SIDE {
            let color = if terrain == Terrain::Goal { WHITE } else { INK };
            shapes.push(text([0.5, 0.5], letter, (0.4 * side).max(ARROW_SIDE), color));
        }
        return;
    };
    let (ground, ink) = scale.colors(value);
    shapes.push(layout.tile(state, ground));
    let has_number = side >= NUMBER_SIDE;
    if has_number {
        let label = scale.label(value.into());
        shapes.push(text([0.5, 0.5], &label, (1.15 * side / label.len() as f32).min(0.27 * side), ink));
        if terrain == Terrain::Start {
            shapes.push(text([0.17, 0.17], "S", 0.22 * side, ink));
        }
    }
    // An arrow stands at the square's edge, or in its middle if there is no number.
    let (base, tip, spread) = if has_number { (0.33, 0.45, 0.09) } else { (-0.15, 0.3, 0.2) };
    for action in (0..4).filter(|&action| greedy[action] && side >= ARROW_SIDE) {
        let [x, y] = match board.moves[action] {
            Direction::Up => [0.0, -1.0],
            Direction::Right => [1.0, 0.0],
            Direction::Down => [0.0, 1.0],
            Direction::Left => [-1.0, 0.0],
        };
        let corner =
            |(ahead, aside): (f32, f32)| layout.at(state, [0.5 + ahead * x - aside * y, 0.5 + ahead * y + aside * x]);
        shapes.push(Shape::Polygon {
            corners: [(base, -spread), (tip, 0.0), (base, spread)].map(corner).to_vec(),
            color: ink,
        });
    }
}
