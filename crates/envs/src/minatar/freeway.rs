//! Freeway: a chicken crosses eight lanes, each with one car that wraps round the sides.

use qsweep_core::palette::{RED, YELLOW};
use qsweep_core::{Color, Step};
use serde::{Deserialize, Serialize};

use super::{Action, Cell, Chance, Game, LAST, Mover, SIDE};

const CHICKEN: usize = 0;
const CAR: usize = 1;
const COOLDOWN: u32 = 3;
const STEPS: u32 = 2501;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Car {
    mover: Mover,
    /// The steps that it waits between moves, from 1 to 5. Its trail is in a channel for that number.
    pause: usize,
    countdown: usize,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Freeway {
    chicken: Cell,
    cooldown: u32,
    cars: [Car; 8],
    steps: u32,
}

fn wrapped(cell: Cell) -> Cell {
    Cell { column: cell.column.rem_euclid(SIDE as i32), ..cell }
}

impl Freeway {
    fn draw_traffic(&mut self, chance: &mut impl Chance) {
        for car in &mut self.cars {
            car.pause = 1 + chance.below(5);
            car.countdown = car.pause;
        }
        for car in &mut self.cars {
            car.mover.heading = if chance.unit() > 1.0 / 2.0 { 1 } else { -1 };
        }
    }
}

impl Game for Freeway {
    const NAME: &str = "Freeway";
    const ABOUT: &str = "get a chicken across a busy road";
    const CHANNELS: &[Color] =
        &[YELLOW, RED, [170, 178, 194], [146, 154, 170], [122, 130, 146], [100, 108, 124], [80, 88, 102]];
    const USEFUL_ACTIONS: &[Action] = &[Action::Nothing, Action::Up, Action::Down];
    const SCORE_BOUNDS: [f64; 2] = [0.2, 60.0];

    fn start(chance: &mut impl Chance, _: bool) -> Self {
        let car = |lane: usize| Car { mover: Mover::entering(lane as i32 + 1, true), pause: 0, countdown: 0 };
        let chicken = Cell { column: 4, row: LAST };
        let mut game = Self { chicken, cooldown: COOLDOWN, cars: std::array::from_fn(car), steps: 0 };
        game.draw_traffic(chance);
        game
    }

    fn step(&mut self, action: Action, chance: &mut impl Chance) -> Step {
        if self.cooldown == 0 && action.downwards() != 0 {
            self.chicken.row = (self.chicken.row + action.downwards()).clamp(0, LAST);
            self.cooldown = COOLDOWN;
        }
        let has_crossed = self.chicken.row == 0;
        if has_crossed {
            self.draw_traffic(chance);
            self.chicken.row = LAST;
        }
        for car in &mut self.cars {
            let mut hits = car.mover.cell == self.chicken;
            if car.countdown == 0 {
                car.countdown = car.pause;
                car.mover.cell = wrapped(car.mover.cell.shifted(car.mover.heading));
                hits |= car.mover.cell == self.chicken;
            } else {
                car.countdown -= 1;
            }
            if hits {
                self.chicken.row = LAST;
            }
        }
        self.cooldown = self.cooldown.saturating_sub(1);
        self.steps += 1;
        Step::new(f64::from(has_crossed), self.steps == STEPS)
    }

    fn show(&self, mut light: impl FnMut(Cell, usize)) {
        for car in &self.cars {
            light(wrapped(car.mover.trail()), CAR + car.pause);
            light(car.mover.cell, CAR);
        }
        light(self.chicken, CHICKEN);
    }
}
