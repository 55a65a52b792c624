//! The five games of MinAtar, which Kenny Young and Tian Tian designed (2019, arXiv:1903.03176).
//!
//! They are written from a description of their rules, and held to recordings of the original package. All are
//! played on a screen of 10 by 10 cells, with row 0 at the top, and show each kind of object in a channel of its own.

mod asterix;
mod breakout;
mod freeway;
mod seaquest;
mod space_invaders;

#[cfg(test)]
mod against_recordings;

use qsweep_core::palette::INK;
use qsweep_core::{
    Archive, Color, Env, EnvError, EnvKind, GridShape, Observations, Part, RewardBounds, Scene, Shape, Spec, Step,
    Stream, settings,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const SIDE: usize = 10;
const LAST: i32 = 9;

settings! {
    pub struct MinAtarSettings {
        /// The chance that a step repeats the previous action in place of the chosen one.
        sticky_action_probability: f64 = 0.1, 0..=1;
        /// Whether Asterix, Seaquest and Space Invaders speed up during an episode.
        ramping: bool = true;
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Action {
    Nothing,
    Left,
    Up,
    Right,
    Down,
    Fire,
}

impl Action {
    const ALL: &[Self] = &[Self::Nothing, Self::Left, Self::Up, Self::Right, Self::Down, Self::Fire];

    /// The columns that it moves to the right.
    fn sideways(self) -> i32 {
        i32::from(self == Self::Right) - i32::from(self == Self::Left)
    }

    /// The rows that it moves down.
    fn downwards(self) -> i32 {
        i32::from(self == Self::Down) - i32::from(self == Self::Up)
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Cell {
    column: i32,
    row: i32,
}

impl Cell {
    fn is_on_screen(self) -> bool {
        (0..=LAST).contains(&self.column) && (0..=LAST).contains(&self.row)
    }

    fn shifted(self, columns: i32) -> Self {
        Self { column: self.column + columns, ..self }
    }
}

/// Something that crosses the screen along a row.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Mover {
    cell: Cell,
    /// 1 to the right, -1 to the left.
    heading: i32,
}

impl Mover {
    /// One that comes in at the edge behind it.
    fn entering(row: i32, heads_right: bool) -> Self {
        let (column, heading) = if heads_right { (0, 1) } else { (LAST, -1) };
        Self { cell: Cell { column, row }, heading }
    }

    fn advance(&mut self) {
        self.cell = self.cell.shifted(self.heading);
    }

    fn trail(self) -> Cell {
        self.cell.shifted(-self.heading)
    }
}

/// A source of chance. The tests put the original's generator behind it.
trait Chance {
    /// Uniform in `[0, 1)`.
    fn unit(&mut self) -> f64;
    /// Uniform in `0..count`.
    fn below(&mut self, count: usize) -> usize;
}

impl Chance for Stream {
    fn unit(&mut self) -> f64 {
        Stream::unit(self)
    }

    fn below(&mut self, count: usize) -> usize {
        Stream::below(self, count)
    }
}

/// The rules and the state of one game.
trait Game: Serialize + DeserializeOwned + 'static {
    const NAME: &str;
    const ABOUT: &str;
    /// The colour of each channel.
    const CHANNELS: &[Color];
    /// The actions that do something, which are those of version 1.
    const USEFUL_ACTIONS: &[Action];
    /// The mean of random play, and a score that good agents reach with some millions of steps.
    const SCORE_BOUNDS: [f64; 2];

    fn start(chance: &mut impl Chance, ramping: bool) -> Self;

    /// An ending never cuts a step short: the later rules still apply.
    fn step(&mut self, action: Action, chance: &mut impl Chance) -> Step;

    /// Calls `light` with each cell and channel that is on. A cell may be off the screen.
    fn show(&self, light: impl FnMut(Cell, usize));
}

/// A game with sticky actions, as an environment.
struct MinAtar<G> {
    settings: MinAtarSettings,
    actions: &'static [Action],
    game: Option<G>,
    /// It outlasts a reset.
    previous_action: Action,
}

impl<G: Game> MinAtar<G> {
    fn new(settings: MinAtarSettings, actions: &'static [Action]) -> Self {
        Self { settings, actions, game: None, previous_action: Action::Nothing }
    }

    fn start(&mut self, chance: &mut impl Chance, observation: &mut [f32]) {
        self.game = Some(G::start(chance, self.settings.ramping));
        self.observe(observation);
    }

    fn play(&mut self, action: usize, chance: &mut impl Chance, observation: &mut [f32]) -> Result<Step, EnvError> {
        let game = self.game.as_mut().ok_or_else(|| EnvError("a step before the first reset".into()))?;
        if chance.unit() >= self.settings.sticky_action_probability {
            self.previous_action = self.actions[action];
        }
        let step = game.step(self.previous_action, chance);
        self.observe(observation);
        Ok(step)
    }

    fn observe(&self, observation: &mut [f32]) {
        observation.fill(0.0);
        self.for_each_light(|cell, channel| {
            observation[(cell.row as usize * SIDE + cell.column as usize) * G::CHANNELS.len() + channel] = 1.0;
        });
    }

    fn for_each_light(&self, mut light: impl FnMut(Cell, usize)) {
        let Some(game) = &self.game else { return };
        game.show(|cell, channel| {
            if cell.is_on_screen() {
                light(cell, channel);
            }
        });
    }
}

impl<G: Game> Env for MinAtar<G> {
    fn spec(&self) -> Spec {
        let grid = GridShape { rows: SIDE, columns: SIDE, channels: G::CHANNELS.len(), channels_first: false };
        let has_usual_rules = self.settings == MinAtarSettings::default();
        Spec {
            grid: Some(grid),
            is_image: true,
            score_bounds: has_usual_rules.then_some(G::SCORE_BOUNDS),
            // A rare step pays more, but no stretch of steps does on average.
            rewards: Some(RewardBounds::each_step([0.0, 1.0])),
            ..Spec::new(Observations::Parts(vec![Part::Bit; grid.size()]), self.actions.len())
        }
    }

    fn reset(&mut self, stream: &mut Stream, observation: &mut [f32]) -> Result<(), EnvError> {
        self.start(stream, observation);
        Ok(())
    }

    fn step(&mut self, action: usize, stream: &mut Stream, observation: &mut [f32]) -> Result<Step, EnvError> {
        self.play(action, stream, observation)
    }

    fn draw(&self) -> Option<Scene> {
        const PIXELS: f32 = 32.0;
        let side = PIXELS * SIDE as f32;
        let mut shapes = vec![Shape::rectangle([0.0; 2], [side; 2], INK)];
        self.for_each_light(|cell, channel| {
            let corner = [cell.column, cell.row].map(|place| PIXELS * place as f32 + 1.0);
            shapes.push(Shape::rectangle(corner, corner.map(|edge| edge + PIXELS - 2.0), G::CHANNELS[channel]));
        });
        Some(Scene { size: [side as u32; 2], shapes })
    }

    fn checkpoint(&mut self, archive: &mut Archive) {
        archive.value(&mut self.game);
        archive.value(&mut self.previous_action);
    }
}

/// The colour of a trail.
const FAINT: Color = [88, 96, 112];

/// Each game in version 0, with all six actions, and in version 1, with only the useful ones.
pub fn catalog() -> Vec<EnvKind> {
    fn versions<G: Game>() -> [EnvKind; 2] {
        let kind = |version: u8, about: &str, actions: &'static [Action]| {
            let name = format!("MinAtar/{}-v{version}", G::NAME);
            EnvKind::new(&name, about, move |settings| Ok(MinAtar::<G>::new(settings, actions)))
        };
        [kind(0, G::ABOUT, Action::ALL), kind(1, "the same, with only the useful actions", G::USEFUL_ACTIONS)]
    }
    let games = [
        versions::<asterix::Asterix>(),
        versions::<breakout::Breakout>(),
        versions::<freeway::Freeway>(),
        versions::<seaquest::Seaquest>(),
        versions::<space_invaders::SpaceInvaders>(),
    ];
    games.into_iter().flatten().collect()
}
