//! Space Invaders: a cannon shoots at a block of aliens that march to and fro, and down.

use qsweep_core::palette::{GREEN, RED, SKY, WHITE};
use qsweep_core::{Color, Step};
use serde::{Deserialize, Serialize};

use super::{Action, Cell, Chance, Game, LAST, SIDE};

const CANNON: usize = 0;
const ALIEN: usize = 1;
const ALIEN_HEADING_LEFT: usize = 2;
const ALIEN_HEADING_RIGHT: usize = 3;
const OWN_BULLET: usize = 4;
const ENEMY_BULLET: usize = 5;

const COOLDOWN: u32 = 5;
const SHOT_INTERVAL: u32 = 10;
const BOTTOM: usize = SIDE - 1;

/// For each row, a bit for each column, from the lowest.
type Cells = [u16; SIDE];

/// The columns 2 to 7 of the rows 0 to 3.
const WAVE: Cells = [0b1111_1100, 0b1111_1100, 0b1111_1100, 0b1111_1100, 0, 0, 0, 0, 0, 0];

#[derive(Serialize, Deserialize)]
pub(super) struct SpaceInvaders {
    cannon_column: i32,
    cooldown: u32,
    aliens: Cells,
    heads_right: bool,
    march_interval: u32,
    march_countdown: u32,
    shot_countdown: u32,
    own_bullets: Cells,
    enemy_bullets: Cells,
    ramping: bool,
}

impl SpaceInvaders {
    /// Says whether the aliens have landed.
    fn march(&mut self) -> bool {
        let edge = if self.heads_right { 1 << LAST } else { 1 };
        if self.aliens.iter().all(|row| row & edge == 0) {
            self.aliens = self.aliens.map(|row| if self.heads_right { row << 1 } else { row >> 1 });
            return false;
        }
        self.heads_right = !self.heads_right;
        self.aliens.rotate_right(1);
        self.aliens[0] != 0
    }

    /// The lowest alien of the column nearest to the cannon shoots.
    fn shoot_back(&mut self) {
        let occupied = self.aliens.iter().fold(0, |all, row| all | row);
        let columns = (0..=LAST).filter(|column| occupied >> column & 1 == 1);
        let Some(column) = columns.min_by_key(|column| column.abs_diff(self.cannon_column)) else { return };
        if let Some(row) = self.aliens.iter().rposition(|row| row >> column & 1 == 1) {
            self.enemy_bullets[row] |= 1 << column;
        }
    }
}

impl Game for SpaceInvaders {
    const NAME: &str = "SpaceInvaders";
    const ABOUT: &str = "shoot waves of aliens before they land";
    const CHANNELS: &[Color] = &[SKY, GREEN, GREEN, GREEN, WHITE, RED];
    const USEFUL_ACTIONS: &[Action] = &[Action::Nothing, Action::Left, Action::Right, Action::Fire];
    const SCORE_BOUNDS: [f64; 2] = [3.0, 60.0];

    fn start(_: &mut impl Chance, ramping: bool) -> Self {
        Self {
            cannon_column: 5,
            cooldown: 0,
            aliens: WAVE,
            heads_right: false,
            march_interval: 12,
            march_countdown: 12,
            shot_countdown: SHOT_INTERVAL,
            own_bullets: [0; SIDE],
            enemy_bullets: [0; SIDE],
            ramping,
        }
    }

    fn step(&mut self, action: Action, _: &mut impl Chance) -> Step {
        if action == Action::Fire && self.cooldown == 0 {
            self.cooldown = COOLDOWN;
            self.own_bullets[BOTTOM] |= 1 << self.cannon_column;
        }
        self.cannon_column = (self.cannon_column + action.sideways()).clamp(0, LAST);
        let cannon = 1 << self.cannon_column;

        self.own_bullets.rotate_left(1);
        self.own_bullets[BOTTOM] = 0;
        self.enemy_bullets.rotate_right(1);
        self.enemy_bullets[0] = 0;
        let mut step = Step::new(0.0, (self.enemy_bullets[BOTTOM] | self.aliens[BOTTOM]) & cannon != 0);

        if self.march_countdown == 0 {
            self.march_countdown = self.march_interval.min(self.aliens.iter().map(|row| row.count_ones()).sum());
            step.terminated |= self.march();
            step.terminated |= self.aliens[BOTTOM] & cannon != 0;
        }
        if self.shot_countdown == 0 {
            self.shot_countdown = SHOT_INTERVAL;
            self.shoot_back();
        }
        for (aliens, bullets) in self.aliens.iter_mut().zip(&mut self.own_bullets) {
            let hits = *aliens & *bullets;
            *aliens ^= hits;
            *bullets ^= hits;
            step.reward += f64::from(hits.count_ones());
        }

        self.march_countdown -= 1;
        self.shot_countdown -= 1;
        self.cooldown = self.cooldown.saturating_sub(1);
        if self.aliens == [0; SIDE] {
            self.aliens = WAVE;
            if self.ramping {
                self.march_interval = (self.march_interval - 1).max(6);
            }
        }
        step
    }

    fn show(&self, mut light: impl FnMut(Cell, usize)) {
        let heading = if self.heads_right { ALIEN_HEADING_RIGHT } else { ALIEN_HEADING_LEFT };
        let layers = [
            (self.aliens, ALIEN),
            (self.aliens, heading),
            (self.own_bullets, OWN_BULLET),
            (self.enemy_bullets, ENEMY_BULLET),
        ];
        for (cells, channel) in layers {
            for (bits, row) in cells.into_iter().zip(0..).filter(|(bits, _)| *bits != 0) {
                let columns = (0..=LAST).filter(|column| bits >> column & 1 == 1);
                columns.for_each(|column| light(Cell { column, row }, channel));
            }
        }
        light(Cell { column: self.cannon_column, row: LAST }, CANNON);
    }
}
