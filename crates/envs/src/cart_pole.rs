//! The cart and pole of Barto, Sutton and Anderson (1983), without friction, stepped by Euler's method.

use qsweep_core::{Aim, Archive, Env, EnvError, Observations, RewardBounds, Scene, Shape, Spec, Step, Stream};

use qsweep_core::palette::{BLUE, GREY, INK, ORANGE, PALE, RED};

const GRAVITY: f64 = 9.8;
const POLE_MASS: f64 = 0.1;
const TOTAL_MASS: f64 = 1.0 + POLE_MASS;
const HALF_POLE: f64 = 0.5;
const FORCE: f64 = 10.0;
const SECONDS_PER_STEP: f64 = 0.02;
const TRACK_END: f64 = 2.4;
const FALLEN_ANGLE: f64 = 12.0 * std::f64::consts::TAU / 360.0;

/// Actions push the cart left and right.
pub struct CartPole {
    /// Position, speed, the pole's angle and its angular speed.
    pub state: [f64; 4],
    max_episode_steps: u32,
    success_return: f64,
}

impl CartPole {
    pub fn new(max_episode_steps: u32, success_return: f64) -> Self {
        Self { state: [0.0; 4], max_episode_steps, success_return }
    }
}

/// Taylor's series, right to the last digit for a pole that has not fallen. Unlike a call to `libm`
/// it is inlined, which saves a fifth of a table agent's step.
#[inline]
fn small_sin_cos(angle: f64) -> (f64, f64) {
    let square = angle * angle;
    let fourth = square * square;
    let sin_tail = (square * (1.0 / 362_880.0) - 1.0 / 5040.0) - fourth * (1.0 / 39_916_800.0);
    let cos_tail = 1.0 / 40_320.0 - square * (1.0 / 3_628_800.0);
    (
        angle + (angle * square) * ((square * (1.0 / 120.0) - 1.0 / 6.0) + fourth * sin_tail),
        (1.0 - 0.5 * square) + fourth * ((1.0 / 24.0 - square * (1.0 / 720.0)) + fourth * cos_tail),
    )
}

impl Env for CartPole {
    fn spec(&self) -> Spec {
        let ranges = [TRACK_END, 3.0, 0.5, 2.0].map(|end| [-end, end]);
        Spec {
            max_episode_steps: Some(self.max_episode_steps),
            success_return: Some(self.success_return),
            // Random play, and a pole that never falls.
            score_bounds: Some([22.0, f64::from(self.max_episode_steps)]),
            aim: Some(Aim::Survive),
            rewards: Some(RewardBounds::each_step([1.0, 1.0])),
            ..Spec::new(Observations::Continuous(ranges.to_vec()), 2)
        }
    }

    fn reset(&mut self, stream: &mut Stream, observation: &mut [f32]) -> Result<(), EnvError> {
        self.state = std::array::from_fn(|_| stream.between(-0.05, 0.05));
        observation.copy_from_slice(&self.state.map(|value| value as f32));
        Ok(())
    }

    fn step(&mut self, action: usize, _: &mut Stream, observation: &mut [f32]) -> Result<Step, EnvError> {
        const LEVER: f64 = POLE_MASS * HALF_POLE / TOTAL_MASS;
        const PUSH: f64 = SECONDS_PER_STEP * FORCE / TOTAL_MASS;
        let [position, speed, angle, spin] = self.state;

        // Both accelerations are linear in the force. Working out the coasting and the pushed part
        // apart lets the processor do nearly all of this before the agent has chosen.
        let (sin, cos) = small_sin_cos(angle);
        let mobility = 1.0 / (HALF_POLE * 4.0 / 3.0 - LEVER * (cos * cos));
        let centrifugal = (LEVER * sin) * (spin * spin);
        let coasting_turn = (GRAVITY * sin - cos * centrifugal) * mobility;
        let coasting_speed = speed + SECONDS_PER_STEP * (centrifugal - (LEVER * cos) * coasting_turn);
        let coasting_spin = spin + SECONDS_PER_STEP * coasting_turn;
        let pushed_spin = (-PUSH * cos) * mobility;
        let pushed_speed = PUSH - (LEVER * cos) * pushed_spin;

        let side = [-1.0, 1.0][action & 1];
        let (position, angle) = (position + SECONDS_PER_STEP * speed, angle + SECONDS_PER_STEP * spin);
        self.state = [position, coasting_speed + side * pushed_speed, angle, coasting_spin + side * pushed_spin];
        observation.copy_from_slice(&self.state.map(|value| value as f32));
        Ok(Step::new(1.0, (position.abs() > TRACK_END) | (angle.abs() > FALLEN_ANGLE)))
    }

    fn checkpoint(&mut self, archive: &mut Archive) {
        archive.value(&mut self.state);
    }

    fn draw(&self) -> Option<Scene> {
        const TRACK: f32 = 200.0;
        let across = |position: f64| (300.0 + 105.0 * position) as f32;
        let [position, _, angle, _] = self.state;
        let (x, (sin, cos)) = (across(position), libm::sincos(angle));
        let hinge = [x, TRACK - 38.0];
        let tip = [x + 130.0 * sin as f32, hinge[1] - 130.0 * cos as f32];
        let pole = if angle.abs() > FALLEN_ANGLE { RED } else { ORANGE };
        let mut shapes = vec![
            Shape::rectangle([0.0, TRACK], [600.0, 230.0], PALE),
            Shape::rectangle([across(-TRACK_END), TRACK], [across(TRACK_END), TRACK + 4.0], GREY),
            Shape::rectangle([x - 34.0, TRACK - 38.0], [x + 34.0, TRACK - 10.0], BLUE),
            Shape::Line { points: vec![hinge, tip], width: 10.0, color: pole },
            Shape::Circle { centre: tip, radius: 5.0, color: pole },
            Shape::Circle { centre: hinge, radius: 7.0, color: INK },
        ];
        shapes.extend([x - 20.0, x + 20.0].map(|x| Shape::Circle {
            centre: [x, TRACK - 8.0],
            radius: 8.0,
            color: INK,
        }));
        Some(Scene { size: [600, 230], shapes })
    }
}
