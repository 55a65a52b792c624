//! The acrobot as in Sutton and Barto's book: two links that hang from a bar, with a motor at the
//! joint between them. Each link has length, mass and moment of inertia 1, centred half way.

use std::f64::consts::{PI, TAU};

use qsweep_core::{Aim, Archive, Env, EnvError, Observations, RewardBounds, Scene, Shape, Spec, Step, Stream};

use qsweep_core::palette::{BLUE, GREEN, INK, ORANGE, SKY};

const GRAVITY: f64 = 9.8;
const SECONDS_PER_STEP: f64 = 0.2;
const TOP_SPINS: [f64; 2] = [4.0 * PI, 9.0 * PI];

/// Actions are torques of -1, 0 and 1.
#[derive(Default)]
pub struct Acrobot {
    /// The upper link's angle from hanging, the lower link's angle to the upper, and their rates.
    pub state: [f64; 4],
}

impl Acrobot {
    /// Writes the observation and returns the tip's height above the bar.
    fn observe(&self, observation: &mut [f32]) -> f64 {
        let [upper, lower, upper_spin, lower_spin] = self.state;
        let ((sin1, cos1), (sin2, cos2)) = (libm::sincos(upper), libm::sincos(lower));
        observation.copy_from_slice(&[cos1, sin1, cos2, sin2, upper_spin, lower_spin].map(|value| value as f32));
        -cos1 - (cos1 * cos2 - sin1 * sin2)
    }
}

/// The rate of change of a state: the equations of motion, solved by Cramer's rule.
fn rates([upper, lower, upper_spin, lower_spin]: [f64; 4], torque: f64) -> [f64; 4] {
    let ((sin1, cos1), (sin2, cos2)) = (libm::sincos(upper), libm::sincos(lower));
    let (upper_inertia, coupling, lower_inertia) = (3.5 + cos2, 1.25 + 0.5 * cos2, 1.25);
    let lower_weight = 0.5 * GRAVITY * (sin1 * cos2 + cos1 * sin2);
    let on_upper = sin2 * lower_spin * (0.5 * lower_spin + upper_spin) - 1.5 * GRAVITY * sin1 - lower_weight;
    let on_lower = torque - 0.5 * sin2 * upper_spin * upper_spin - lower_weight;
    let scale = 1.0 / (upper_inertia * lower_inertia - coupling * coupling);
    [
        upper_spin,
        lower_spin,
        (lower_inertia * on_upper - coupling * on_lower) * scale,
        (upper_inertia * on_lower - coupling * on_upper) * scale,
    ]
}

/// The same angle between -π and π.
fn wrapped(angle: f64) -> f64 {
    if angle.abs() <= PI { angle } else { libm::remainder(angle, TAU) }
}

impl Env for Acrobot {
    fn spec(&self) -> Spec {
        // A swing-up stays far below the top spins, so bins over those would mostly lie empty.
        let ranges = [1.0, 1.0, 1.0, 1.0, 6.0, 12.0].map(|end| [-end, end]);
        Spec {
            max_episode_steps: Some(500),
            success_return: Some(-100.0),
            // Random play, which nearly always runs out of time, and about the quickest swing-up.
            score_bounds: Some([-500.0, -60.0]),
            aim: Some(Aim::Goal),
            rewards: Some(RewardBounds::each_step([-1.0, 0.0])),
            ..Spec::new(Observations::Continuous(ranges.to_vec()), 3)
        }
    }

    fn reset(&mut self, stream: &mut Stream, observation: &mut [f32]) -> Result<(), EnvError> {
        self.state = std::array::from_fn(|_| stream.between(-0.1, 0.1));
        self.observe(observation);
        Ok(())
    }

    fn step(&mut self, action: usize, _: &mut Stream, observation: &mut [f32]) -> Result<Step, EnvError> {
        let (start, torque) = (self.state, action as f64 - 1.0);
        let after = |share: f64, rate: [f64; 4]| std::array::from_fn(|i| start[i] + share * SECONDS_PER_STEP * rate[i]);
        // One step of the classic Runge-Kutta method.
        let k1 = rates(start, torque);
        let k2 = rates(after(0.5, k1), torque);
        let k3 = rates(after(0.5, k2), torque);
        let k4 = rates(after(1.0, k3), torque);
        let end = after(1.0 / 6.0, std::array::from_fn(|i| k1[i] + 2.0 * (k2[i] + k3[i]) + k4[i]));
        let spin = |link: usize| end[2 + link].clamp(-TOP_SPINS[link], TOP_SPINS[link]);
        self.state = [wrapped(end[0]), wrapped(end[1]), spin(0), spin(1)];
        let above_line = self.observe(observation) > 1.0;
        Ok(Step::new(if above_line { 0.0 } else { -1.0 }, above_line))
    }

    fn checkpoint(&mut self, archive: &mut Archive) {
        archive.value(&mut self.state);
    }

    fn draw(&self) -> Option<Scene> {
        const LINK: f32 = 85.0;
        let end_of = |[x, y]: [f32; 2], angle: f64| {
            let (sin, cos) = libm::sincos(angle);
            [x + LINK * sin as f32, y + LINK * cos as f32]
        };
        let bar = [190.0, 190.0];
        let joint = end_of(bar, self.state[0]);
        let tip = end_of(joint, self.state[0] + self.state[1]);
        let shapes = vec![
            Shape::rectangle([10.0, bar[1] - LINK - 1.0], [370.0, bar[1] - LINK + 1.0], GREEN),
            Shape::Line { points: vec![bar, joint], width: 14.0, color: BLUE },
            Shape::Line { points: vec![joint, tip], width: 14.0, color: SKY },
            Shape::Circle { centre: tip, radius: 7.0, color: SKY },
            Shape::Circle { centre: bar, radius: 10.0, color: INK },
            Shape::Circle { centre: joint, radius: 10.0, color: ORANGE },
        ];
        Some(Scene { size: [380, 380], shapes })
    }
}
