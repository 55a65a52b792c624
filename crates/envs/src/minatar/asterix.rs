//! Asterix: enemies and gold cross the screen, at most one to a row.

use qsweep_core::palette::{RED, SKY, YELLOW};
use qsweep_core::{Color, Step};
use serde::{Deserialize, Serialize};

use super::{Action, Cell, Chance, FAINT, Game, LAST, Mover};

const PLAYER: usize = 0;
const ENEMY: usize = 1;
const TRAIL: usize = 2;
const GOLD: usize = 3;
const STEPS_PER_RAMP: u32 = 102;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Object {
    mover: Mover,
    is_gold: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Asterix {
    player: Cell,
    /// For each of the rows 1 to 8.
    lanes: [Option<Object>; 8],
    spawn_interval: u32,
    spawn_countdown: u32,
    move_interval: u32,
    move_countdown: u32,
    steps: u32,
    ramping: bool,
}

impl Asterix {
    fn spawn(&mut self, chance: &mut impl Chance) {
        let heads_right = chance.unit() < 1.0 / 2.0;
        let is_gold = chance.unit() < 1.0 / 3.0;
        let free = self.lanes.iter().filter(|lane| lane.is_none()).count();
        if free == 0 {
            return;
        }
        let mut free_lanes = self.lanes.iter_mut().zip(1..).filter(|(lane, _)| lane.is_none());
        if let Some((lane, row)) = free_lanes.nth(chance.below(free)) {
            *lane = Some(Object { mover: Mover::entering(row, heads_right), is_gold });
        }
    }

    fn test_contact(&mut self, step: &mut Step) {
        let lane = &mut self.lanes[self.player.row as usize - 1];
        match lane.filter(|object| object.mover.cell == self.player) {
            Some(Object { is_gold: true, .. }) => {
                step.reward += 1.0;
                *lane = None;
            }
            Some(_) => step.terminated = true,
            None => {}
        }
    }
}

impl Game for Asterix {
    const NAME: &str = "Asterix";
    const ABOUT: &str = "collect gold and dodge enemies";
    const CHANNELS: &[Color] = &[SKY, RED, FAINT, YELLOW];
    const USEFUL_ACTIONS: &[Action] = &[Action::Nothing, Action::Left, Action::Up, Action::Right, Action::Down];
    const SCORE_BOUNDS: [f64; 2] = [0.5, 25.0];

    fn start(_: &mut impl Chance, ramping: bool) -> Self {
        Self {
            player: Cell { column: 5, row: 5 },
            lanes: [None; 8],
            spawn_interval: 10,
            spawn_countdown: 10,
            move_interval: 5,
            move_countdown: 5,
            steps: 0,
            ramping,
        }
    }

    fn step(&mut self, action: Action, chance: &mut impl Chance) -> Step {
        let mut step = Step::new(0.0, false);
        if self.spawn_countdown == 0 {
            self.spawn_countdown = self.spawn_interval;
            self.spawn(chance);
        }
        self.player.column = (self.player.column + action.sideways()).clamp(0, LAST);
        self.player.row = (self.player.row + action.downwards()).clamp(1, LAST - 1);
        self.test_contact(&mut step);
        if self.move_countdown == 0 {
            self.move_countdown = self.move_interval;
            for lane in &mut self.lanes {
                lane.iter_mut().for_each(|object| object.mover.advance());
                lane.take_if(|object| !object.mover.cell.is_on_screen());
            }
            self.test_contact(&mut step);
        }
        self.spawn_countdown -= 1;
        self.move_countdown -= 1;

        self.steps += 1;
        if self.ramping && self.steps.is_multiple_of(STEPS_PER_RAMP) {
            self.spawn_interval = (self.spawn_interval - 1).max(1);
            if self.steps.is_multiple_of(2 * STEPS_PER_RAMP) {
                self.move_interval = (self.move_interval - 1).max(1);
            }
        }
        step
    }

    fn show(&self, mut light: impl FnMut(Cell, usize)) {
        for object in self.lanes.iter().flatten() {
            light(object.mover.trail(), TRAIL);
            light(object.mover.cell, if object.is_gold { GOLD } else { ENEMY });
        }
        light(self.player, PLAYER);
    }
}
