//! Moore's mountain car (1990): the engine is too weak for the hill, so the car must rock its way up.

use qsweep_core::{Aim, Archive, Env, EnvError, Observations, Point, RewardBounds, Scene, Shape, Spec, Step, Stream};

use qsweep_core::palette::{BLUE, GREEN, GREY, INK, PALE};

const LEFT_END: f64 = -1.2;
const RIGHT_END: f64 = 0.6;
const FLAG: f64 = 0.5;
const TOP_SPEED: f64 = 0.07;
const ENGINE: f64 = 0.001;
const GRAVITY: f64 = 0.0025;

/// Actions drive left, coast and drive right.
#[derive(Default)]
pub struct MountainCar {
    /// Position and speed.
    pub state: [f64; 2],
}

/// Where the road is in the picture.
fn road_at(position: f64) -> Point {
    [(30.0 + 300.0 * (position - LEFT_END)) as f32, (185.0 - 110.0 * libm::sin(3.0 * position)) as f32]
}

impl Env for MountainCar {
    fn spec(&self) -> Spec {
        Spec {
            max_episode_steps: Some(200),
            success_return: Some(-110.0),
            // Random play, which runs out of time, and about the mean of the best policy.
            score_bounds: Some([-200.0, -97.0]),
            aim: Some(Aim::Goal),
            rewards: Some(RewardBounds::each_step([-1.0, -1.0])),
            ..Spec::new(Observations::Continuous(vec![[LEFT_END, RIGHT_END], [-TOP_SPEED, TOP_SPEED]]), 3)
        }
    }

    fn reset(&mut self, stream: &mut Stream, observation: &mut [f32]) -> Result<(), EnvError> {
        self.state = [stream.between(-0.6, -0.4), 0.0];
        observation.copy_from_slice(&self.state.map(|value| value as f32));
        Ok(())
    }

    fn step(&mut self, action: usize, _: &mut Stream, observation: &mut [f32]) -> Result<Step, EnvError> {
        let [position, speed] = self.state;
        let acceleration = (action as f64 - 1.0) * ENGINE - GRAVITY * libm::cos(3.0 * position);
        let speed = (speed + acceleration).clamp(-TOP_SPEED, TOP_SPEED);
        let position = (position + speed).clamp(LEFT_END, RIGHT_END);
        let speed = if position == LEFT_END { speed.max(0.0) } else { speed };
        self.state = [position, speed];
        observation.copy_from_slice(&self.state.map(|value| value as f32));
        Ok(Step::new(-1.0, position >= FLAG && speed >= 0.0))
    }

    fn checkpoint(&mut self, archive: &mut Archive) {
        archive.value(&mut self.state);
    }

    fn draw(&self) -> Option<Scene> {
        let road: Vec<Point> = (0..=100).map(|i| road_at(LEFT_END - 0.1 + 0.02 * f64::from(i))).collect();
        let ground = road.iter().copied().chain([[600.0, 320.0], [0.0, 320.0]]).collect();
        let [flag_x, flag_y] = road_at(FLAG);
        let pennant = vec![[flag_x, flag_y - 52.0], [flag_x + 30.0, flag_y - 42.0], [flag_x, flag_y - 32.0]];

        let ([x, y], [ahead_x, ahead_y]) = (road_at(self.state[0]), road_at(self.state[0] + 0.01));
        let (sin, cos) = libm::sincosf(libm::atan2f(ahead_y - y, ahead_x - x));
        let on_car = |[forward, up]: Point| [x + forward * cos + up * sin, y + forward * sin - up * cos];
        let body = [[-22., 7.], [22., 7.], [22., 17.], [12., 19.], [6., 28.], [-12., 28.], [-16., 19.], [-22., 19.]]
            .map(on_car);
        let shapes = vec![
            Shape::Polygon { corners: ground, color: PALE },
            Shape::Line { points: road, width: 3.0, color: GREY },
            Shape::Polygon { corners: pennant, color: GREEN },
            Shape::Line { points: vec![[flag_x, flag_y], [flag_x, flag_y - 52.0]], width: 2.0, color: INK },
            Shape::Polygon { corners: body.to_vec(), color: BLUE },
            Shape::Circle { centre: on_car([-12.0, 7.0]), radius: 6.0, color: INK },
            Shape::Circle { centre: on_car([12.0, 7.0]), radius: 6.0, color: INK },
        ];
        Some(Scene { size: [600, 320], shapes })
    }
}
