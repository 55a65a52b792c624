//! A film of an agent at play.

use qsweep_core::{Agent, Env, EpisodeRules, Observations, Role, Scene, World};

use crate::Error;
use crate::encode::{Frame, PAUSE, encode};
use crate::reel::{Reel, Spacing};

/// A film ends with the episode in which it passes this many steps.
pub const MAX_FILMED_STEPS: u64 = 100_000;
const MOST_FRAMES: usize = 260;
/// The film pauses at the end of each episode if there are no more than this.
const MOST_PAUSES: u32 = 10;

/// Plays the episodes that this seed's evaluation starts with, and returns them as a GIF.
pub fn film(
    env: Box<dyn Env>,
    rules: EpisodeRules,
    agent: &mut dyn Agent,
    epsilon: f64,
    seed: u64,
    episodes: u32,
) -> Result<Vec<u8>, Error> {
    // Jumps between squares need longer to be followed than smooth motion does.
    let slowest = match env.spec().observations {
        Observations::Discrete(_) => 35,
        Observations::Parts(_) => 12,
        Observations::Continuous(_) => 8,
    };
    let mut world = World::new(env, rules, seed, Role::Evaluation);
    let mut camera = Camera { episodes, ..Camera::default() };
    while !camera.is_last_episode() {
        world.start()?;
        camera.begin_episode(world.env())?;
        while world.is_playing() {
            world.choose(epsilon, |turn| agent.greedy_values(turn));
            let ended = world.act(|_| ())?;
            if ended {
                // This refuses a return that is not finite.
                world.outcome()?;
            }
            camera.step += 1;
            camera.shoot(world.env(), ended);
        }
    }
    let mut shots = camera.endings;
    shots.extend(camera.reel.ok_or(Error::Empty)?.into_frames());
    shots.sort_by_key(|shot| shot.0);
    let frames: Vec<Frame> = shots.into_iter().filter_map(|shot| shot.1).collect();
    let delay = (1200 / frames.len().max(1) as u16).clamp(4, slowest);
    encode(frames.into_iter().map(|frame| Frame { delay: frame.delay.max(delay), ..frame }))
}

#[derive(Default)]
struct Camera {
    episodes: u32,
    episode: u32,
    step: u32,
    /// Resets and steps so far.
    moment: u64,
    /// Made at the first reset, since an environment may have nothing to draw before it.
    reel: Option<Reel<Option<Frame>>>,
    endings: Vec<(u64, Option<Frame>)>,
}

impl Camera {
    fn is_last_episode(&self) -> bool {
        self.episode == self.episodes || self.moment > MAX_FILMED_STEPS
    }

    fn begin_episode(&mut self, env: &dyn Env) -> Result<(), Error> {
        if self.episode == 0 {
            let scene = env.draw().ok_or(Error::NotDrawable)?;
            self.reel = Some(Reel::new(Spacing::Even, MOST_FRAMES, scene.shapes.len()));
        }
        self.episode += 1;
        self.step = 0;
        self.shoot(env, false);
        Ok(())
    }

    fn shoot(&mut self, env: &dyn Env, ended: bool) {
        self.moment += 1;
        let Self { episode, episodes, step, .. } = *self;
        let frame = |scene: Scene, delay| {
            let of = if episodes > 1 { format!(" of {episodes}") } else { String::new() };
            Frame { scene, caption: format!("episode {episode}{of}, step {step}"), delay }
        };
        if ended && (episodes <= MOST_PAUSES || self.is_last_episode()) {
            self.endings.push((self.moment - 1, env.draw().map(|scene| frame(scene, PAUSE))));
        } else if let Some(reel) = &mut self.reel {
            reel.offer(self.moment - 1, || env.draw().map(|scene| frame(scene, 0)));
        }
    }
}
