//! The same actions give the same episodes as in a plain `gymnasium.make` loop that is seeded once.

mod common;

use std::path::Path;
use std::process::Command;

use common::*;
use qsweep_core::{Env, Purpose, Role, Stream};
use qsweep_gym::{Audit, Source};

const STEPS: usize = 700;
const SEEDS: [u64; 2] = [3, 41];

fn plain_loop(source: &Source, seed: u64, actions: &[usize]) -> Vec<Vec<f64>> {
    let wrappers: Vec<_> = source.wrappers.iter().map(|wrapper| (&wrapper.name, &wrapper.kwargs)).collect();
    let request = serde_json::to_string(&(&source.id, source.max_episode_steps, wrappers, seed, actions)).unwrap();
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/plain_loop.py");
    let output = Command::new(&source.python.interpreter).arg("-B").arg(script).arg(request).output().unwrap();
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
}

/// Steps the seeds side by side where the environment allows that, as a sweep does.
fn check(source: Source) {
    let env = inspect(source.clone());
    let mut stream = Stream::new(0, Purpose::Exploration);
    let actions: Vec<usize> = (0..STEPS).map(|_| stream.below(env.spec.actions)).collect();
    let numbers = |player: &Player| Vec::from_iter(player.observation.iter().map(|&number| f64::from(number)));
    let mut session = session();
    for seeds in SEEDS.chunks(env.instances_per_trip()) {
        session.begin(seeds.len());
        let start = |&seed: &u64| Player::new(&mut session, &env, seed, Role::Training(0)).unwrap();
        let mut players: Vec<_> = seeds.iter().map(start).collect();
        let mut seen: Vec<_> = players.iter().map(|player| vec![numbers(player)]).collect();
        for &action in &actions {
            players.iter_mut().for_each(|player| player.env.announce(Some(action)));
            for (player, seen) in players.iter_mut().zip(&mut seen) {
                let step = player.step(action).unwrap();
                seen.push([numbers(player), vec![step.reward, step.terminated.into(), step.truncated.into()]].concat());
                if step.terminated || step.truncated {
                    player.reset().unwrap();
                    seen.push(numbers(player));
                }
            }
        }
        assert_eq!(session.audit(), Audit::Clean);
        for (&seed, seen) in seeds.iter().zip(seen) {
            assert!(seen.len() > STEPS + 3, "{}: too few episodes to show anything", source.id);
            assert!(seen == plain_loop(&source, seed, &actions), "{}, seed {seed}", source.id);
        }
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn gymnasiums_own_environments() {
    for id in ["CartPole-v1", "FrozenLake-v1", "Blackjack-v1", "Taxi-v4"] {
        check(Source { action_mask: Some(false), ..source(id, "") });
    }
    check(Source { max_episode_steps: Some(13), ..source("Acrobot-v1", "") });
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn awkward_environments() {
    for name in ["Walk", "GlobalWalk", "CountedWalk", "Nested", "Skipping"] {
        check(source(&format!("awkward_envs:{name}-v0"), ""));
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn wrappers_that_skip_frames_end_episodes_or_learn() {
    let skip = ("awkward_envs:SkipFrames", "frames = 4");
    let lives = ("awkward_envs:Lives", "");
    let normalise = [("gymnasium.wrappers:NormalizeObservation", ""), ("gymnasium.wrappers:NormalizeReward", "")];
    let stack = ("gymnasium.wrappers:FrameStackObservation", "stack_size = 3");
    for wrappers in [&[skip][..], &[lives], &[skip, lives, stack], &normalise] {
        check(wrapped(source("awkward_envs:Walk-v0", ""), wrappers));
    }
    check(wrapped(Source { max_episode_steps: Some(30), ..source("MountainCar-v0", "") }, &[skip]));
}
