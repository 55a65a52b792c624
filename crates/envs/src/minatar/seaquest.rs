//! Seaquest: a submarine shoots enemies, collects divers, and must surface for air.

use qsweep_core::palette::{BLUE, GREEN, ORANGE, PALE, PINK, RED, SKY, WHITE, YELLOW};
use qsweep_core::{Color, Step};
use serde::{Deserialize, Serialize};

use super::{Action, Cell, Chance, FAINT, Game, LAST, Mover};

const PLAYER: usize = 0;
const PLAYER_TAIL: usize = 1;
const OWN_BULLET: usize = 2;
const TRAIL: usize = 3;
const ENEMY_BULLET: usize = 4;
const FISH: usize = 5;
const SUBMARINE: usize = 6;
const OXYGEN_GAUGE: usize = 7;
const DIVER_GAUGE: usize = 8;
const DIVER: usize = 9;

const FULL_OXYGEN: i32 = 200;
const OXYGEN_PER_CELL: i32 = 20;
const MOST_DIVERS: i32 = 6;
const DIVER_SPAWN_INTERVAL: u32 = 30;
const DIVER_MOVE_INTERVAL: u32 = 5;
const ENEMY_SHOT_INTERVAL: u32 = 10;
const COOLDOWN: u32 = 5;

/// A fish, a submarine or a diver.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Swimmer {
    mover: Mover,
    move_countdown: u32,
    /// Only a submarine has one.
    shot_countdown: Option<u32>,
}

/// Every list has the oldest first.
#[derive(Serialize, Deserialize)]
pub(super) struct Seaquest {
    player: Mover,
    has_surfaced: bool,
    oxygen: i32,
    /// Every surfacing lowers it, also below zero.
    divers_aboard: i32,
    cooldown: u32,
    ramps: u32,
    spawn_interval: u32,
    spawn_countdown: u32,
    diver_countdown: u32,
    move_interval: u32,
    fish: Vec<Swimmer>,
    submarines: Vec<Swimmer>,
    divers: Vec<Swimmer>,
    own_bullets: Vec<Mover>,
    enemy_bullets: Vec<Mover>,
    ramping: bool,
}

/// Lowers a countdown, or if it is at zero, starts it again and says so.
fn is_due(countdown: &mut u32, interval: u32) -> bool {
    let due = *countdown == 0;
    *countdown = if due { interval } else { *countdown - 1 };
    due
}

/// Like `Vec::retain_mut`, but from the newest item to the oldest.
fn retain_newest_first<T>(items: &mut Vec<T>, keeps: impl FnMut(&mut T) -> bool) {
    items.reverse();
    items.retain_mut(keeps);
    items.reverse();
}

/// Removes the oldest item that `is_hit`, and says whether there was one.
fn remove_first<T>(items: &mut Vec<T>, is_hit: impl Fn(&T) -> bool) -> bool {
    items.iter().position(is_hit).map(|index| items.remove(index)).is_some()
}

impl Seaquest {
    fn spawn(&mut self, chance: &mut impl Chance) {
        if self.spawn_countdown == 0 {
            self.spawn_countdown = self.spawn_interval;
            let heads_right = chance.unit() < 1.0 / 2.0;
            let is_submarine = chance.unit() < 1.0 / 3.0;
            let mover = Mover::entering(1 + chance.below(8) as i32, heads_right);
            let is_oncoming =
                |enemy: &Swimmer| enemy.mover.cell.row == mover.cell.row && enemy.mover.heading != mover.heading;
            if !self.fish.iter().chain(&self.submarines).any(is_oncoming) {
                let shot_countdown = is_submarine.then_some(ENEMY_SHOT_INTERVAL);
                let enemy = Swimmer { mover, move_countdown: self.move_interval, shot_countdown };
                if is_submarine { &mut self.submarines } else { &mut self.fish }.push(enemy);
            }
        }
        if self.diver_countdown == 0 {
            self.diver_countdown = DIVER_SPAWN_INTERVAL;
            let heads_right = chance.unit() < 1.0 / 2.0;
            let mover = Mover::entering(1 + chance.below(8) as i32, heads_right);
            self.divers.push(Swimmer { mover, move_countdown: DIVER_MOVE_INTERVAL, shot_countdown: None });
        }
    }

    fn steer(&mut self, action: Action) {
        if action == Action::Fire && self.cooldown == 0 {
            self.cooldown = COOLDOWN;
            self.own_bullets.push(self.player);
        }
        let Mover { cell, heading } = &mut self.player;
        cell.column = (cell.column + action.sideways()).clamp(0, LAST);
        cell.row = (cell.row + action.downwards()).clamp(0, LAST - 1);
        if action.sideways() != 0 {
            *heading = action.sideways();
        }
    }

    fn move_own_bullets(&mut self, step: &mut Step) {
        retain_newest_first(&mut self.own_bullets, |bullet| {
            bullet.advance();
            let is_hit = |enemy: &Swimmer| enemy.mover.cell == bullet.cell;
            let hits = remove_first(&mut self.fish, is_hit) || remove_first(&mut self.submarines, is_hit);
            step.reward += f64::from(hits);
            bullet.cell.is_on_screen() && !hits
        });
    }

    fn move_divers(&mut self) {
        retain_newest_first(&mut self.divers, |diver| {
            let can_board = |diver: &Swimmer| diver.mover.cell == self.player.cell && self.divers_aboard < MOST_DIVERS;
            if !can_board(diver) && is_due(&mut diver.move_countdown, DIVER_MOVE_INTERVAL) {
                diver.mover.advance();
            }
            let boards = can_board(diver);
            self.divers_aboard += i32::from(boards);
            diver.mover.cell.is_on_screen() && !boards
        });
    }

    /// Gives the enemies that are left.
    fn move_enemies(&mut self, mut enemies: Vec<Swimmer>, step: &mut Step) -> Vec<Swimmer> {
        retain_newest_first(&mut enemies, |enemy| {
            step.terminated |= enemy.mover.cell == self.player.cell;
            let mut is_shot = false;
            if is_due(&mut enemy.move_countdown, self.move_interval) {
                enemy.mover.advance();
                let rams = enemy.mover.cell == self.player.cell;
                is_shot = !rams && remove_first(&mut self.own_bullets, |bullet| bullet.cell == enemy.mover.cell);
                step.terminated |= rams;
                step.reward += f64::from(is_shot);
            }
            let is_on_screen = enemy.mover.cell.is_on_screen();
            let shoots = enemy.shot_countdown.as_mut().is_some_and(|countdown| is_due(countdown, ENEMY_SHOT_INTERVAL));
            if shoots && is_on_screen {
                self.enemy_bullets.push(enemy.mover);
            }
            is_on_screen && !is_shot
        });
        enemies
    }

    fn move_enemy_bullets(&mut self, step: &mut Step) {
        self.enemy_bullets.retain_mut(|bullet| {
            step.terminated |= bullet.cell == self.player.cell;
            bullet.advance();
            step.terminated |= bullet.cell == self.player.cell;
            bullet.cell.is_on_screen()
        });
    }

    fn breathe(&mut self, step: &mut Step) {
        step.terminated |= self.oxygen <= 0;
        if self.player.cell.row > 0 {
            self.oxygen -= 1;
            self.has_surfaced = false;
        } else if !self.has_surfaced && self.divers_aboard == 0 {
            step.terminated = true;
        } else if !self.has_surfaced {
            self.surface(step);
        }
    }

    fn surface(&mut self, step: &mut Step) {
        if self.divers_aboard == MOST_DIVERS {
            step.reward += f64::from(self.oxygen / OXYGEN_PER_CELL);
            self.divers_aboard = 0;
        }
        self.has_surfaced = true;
        self.oxygen = FULL_OXYGEN;
        self.divers_aboard -= 1;
        if self.ramping {
            self.ramps += 1;
            self.spawn_interval = (self.spawn_interval - 1).max(1);
            if self.ramps.is_multiple_of(2) {
                self.move_interval = (self.move_interval - 1).max(2);
            }
        }
    }
}

impl Game for Seaquest {
    const NAME: &str = "Seaquest";
    const ABOUT: &str = "shoot enemies, rescue divers and come up for air";
    const CHANNELS: &[Color] = &[SKY, BLUE, WHITE, FAINT, PINK, ORANGE, RED, PALE, YELLOW, GREEN];
    const USEFUL_ACTIONS: &[Action] = Action::ALL;
    const SCORE_BOUNDS: [f64; 2] = [0.1, 25.0];

    fn start(_: &mut impl Chance, ramping: bool) -> Self {
        Self {
            player: Mover { cell: Cell { column: 5, row: 0 }, heading: -1 },
            has_surfaced: true,
            oxygen: FULL_OXYGEN,
            divers_aboard: 0,
            cooldown: 0,
            ramps: 0,
            spawn_interval: 20,
            spawn_countdown: 20,
            diver_countdown: DIVER_SPAWN_INTERVAL,
            move_interval: 5,
            fish: Vec::new(),
            submarines: Vec::new(),
            divers: Vec::new(),
            own_bullets: Vec::new(),
            enemy_bullets: Vec::new(),
            ramping,
        }
    }

    fn step(&mut self, action: Action, chance: &mut impl Chance) -> Step {
        let mut step = Step::new(0.0, false);
        self.spawn(chance);
        self.steer(action);
        self.move_own_bullets(&mut step);
        self.move_divers();
        let submarines = std::mem::take(&mut self.submarines);
        self.submarines = self.move_enemies(submarines, &mut step);
        self.move_enemy_bullets(&mut step);
        let fish = std::mem::take(&mut self.fish);
        self.fish = self.move_enemies(fish, &mut step);
        for countdown in [&mut self.spawn_countdown, &mut self.diver_countdown, &mut self.cooldown] {
            *countdown = countdown.saturating_sub(1);
        }
        self.breathe(&mut step);
        step
    }

    fn show(&self, mut light: impl FnMut(Cell, usize)) {
        for (swimmers, channel) in [(&self.fish, FISH), (&self.submarines, SUBMARINE), (&self.divers, DIVER)] {
            swimmers.iter().for_each(|swimmer| light(swimmer.mover.trail(), TRAIL));
            swimmers.iter().for_each(|swimmer| light(swimmer.mover.cell, channel));
        }
        self.own_bullets.iter().for_each(|bullet| light(bullet.cell, OWN_BULLET));
        self.enemy_bullets.iter().for_each(|bullet| light(bullet.cell, ENEMY_BULLET));
        (0..self.oxygen / OXYGEN_PER_CELL).for_each(|column| light(Cell { column, row: LAST }, OXYGEN_GAUGE));
        (LAST - self.divers_aboard..LAST).for_each(|column| light(Cell { column, row: LAST }, DIVER_GAUGE));
        light(self.player.trail(), PLAYER_TAIL);
        light(self.player.cell, PLAYER);
    }
}
