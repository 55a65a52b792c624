//! Breakout: a ball moves diagonally between a paddle and three rows of bricks.

use qsweep_core::palette::{ORANGE, SKY, WHITE};
use qsweep_core::{Color, Step};
use serde::{Deserialize, Serialize};

use super::{Action, Cell, Chance, FAINT, Game, LAST, SIDE};

const PADDLE: usize = 0;
const BALL: usize = 1;
const TRAIL: usize = 2;
const BRICK: usize = 3;
const WHOLE_WALL: [[bool; SIDE]; 3] = [[true; SIDE]; 3];

#[derive(Serialize, Deserialize)]
pub(super) struct Breakout {
    paddle_column: i32,
    ball: Cell,
    previous_cell: Cell,
    /// 1 to the right, -1 to the left.
    heading: i32,
    /// 1 down, -1 up.
    fall: i32,
    /// The rows 1 to 3.
    bricks: [[bool; SIDE]; 3],
    just_broke_a_brick: bool,
}

impl Breakout {
    fn brick(&mut self, cell: Cell) -> Option<&mut bool> {
        let row = self.bricks.get_mut(usize::try_from(cell.row - 1).ok()?)?;
        Some(&mut row[cell.column as usize]).filter(|brick| **brick)
    }
}

impl Game for Breakout {
    const NAME: &str = "Breakout";
    const ABOUT: &str = "break a wall of bricks with a ball";
    const CHANNELS: &[Color] = &[SKY, WHITE, FAINT, ORANGE];
    const USEFUL_ACTIONS: &[Action] = &[Action::Nothing, Action::Left, Action::Right];
    const SCORE_BOUNDS: [f64; 2] = [0.5, 15.0];

    fn start(chance: &mut impl Chance, _: bool) -> Self {
        let (column, heading) = [(0, 1), (LAST, -1)][chance.below(2)];
        let ball = Cell { column, row: 3 };
        Self {
            paddle_column: 4,
            ball,
            previous_cell: ball,
            heading,
            fall: 1,
            bricks: WHOLE_WALL,
            just_broke_a_brick: false,
        }
    }

    fn step(&mut self, action: Action, _: &mut impl Chance) -> Step {
        let mut step = Step::new(0.0, false);
        self.paddle_column = (self.paddle_column + action.sideways()).clamp(0, LAST);
        let mut target = Cell { column: self.ball.column + self.heading, row: self.ball.row + self.fall };
        if !(0..=LAST).contains(&target.column) {
            target.column = self.ball.column;
            self.heading = -self.heading;
        }

        let may_break_a_brick = !std::mem::take(&mut self.just_broke_a_brick);
        let mut bounces = target.row < 0;
        if let Some(brick) = self.brick(target).filter(|_| may_break_a_brick) {
            *brick = false;
            step.reward = 1.0;
            self.just_broke_a_brick = true;
            bounces = true;
        } else if target.row == LAST {
            if !self.bricks.as_flattened().contains(&true) {
                self.bricks = WHOLE_WALL;
            }
            let hits_the_middle = self.paddle_column == self.ball.column;
            let hits_the_edge = !hits_the_middle && self.paddle_column == target.column;
            if hits_the_edge {
                self.heading = -self.heading;
            }
            bounces = hits_the_middle || hits_the_edge;
            step.terminated = !bounces;
        }
        if bounces {
            self.fall = -self.fall;
            target.row = self.ball.row;
        }
        self.previous_cell = std::mem::replace(&mut self.ball, target);
        step
    }

    fn show(&self, mut light: impl FnMut(Cell, usize)) {
        light(self.previous_cell, TRAIL);
        for (bricks, row) in self.bricks.iter().zip(1..) {
            let standing = bricks.iter().zip(0..).filter(|(stands, _)| **stands);
            standing.for_each(|(_, column)| light(Cell { column, row }, BRICK));
        }
        light(Cell { column: self.paddle_column, row: LAST }, PADDLE);
        light(self.ball, BALL);
    }
}
