//! What every environment in the catalog promises.

use std::collections::BTreeSet;

use qsweep_core::settings::Table;
use qsweep_core::{
    Agent, Archive, Env, EpisodeRules, Lesson, Observations, Outcome, Purpose, Role, Stream, Transition, World,
};
use qsweep_envs::catalog;

/// An agent with the same values in every state.
struct Fixed(Vec<f32>);

impl Agent for Fixed {
    fn values(&mut self, _: &[f32]) -> &[f32] {
        &self.0
    }
    fn learn(&mut self, _: &Transition) -> Lesson {
        Lesson::default()
    }
}

/// What was seen in some episodes.
#[derive(Default)]
struct Seen {
    /// A digest of each observation.
    observed: Vec<u32>,
    pictures: Vec<qsweep_core::Scene>,
}

fn digest(observation: &[f32]) -> u32 {
    observation.iter().fold(0, |sum: u32, value| sum.wrapping_mul(31).wrapping_add(value.to_bits() >> 3))
}

fn make(name: &str) -> Box<dyn Env> {
    catalog().iter().find(|kind| kind.name == name).unwrap().make(&Table::new()).unwrap()
}

/// Plays some episodes, and checks every step.
fn play(name: &str, seed: u64, episodes: usize, epsilon: f64) -> (Vec<Outcome>, Seen) {
    let env = make(name);
    let spec = env.spec();
    let rules = EpisodeRules::plain(spec.max_episode_steps.unwrap_or(EpisodeRules::DEFAULT_MAX_STEPS));
    let mut world = World::new(env, rules, seed, Role::Training(0));
    let mut agent = Fixed((0..spec.actions).map(|action| -(action as f32)).collect());
    let (mut outcomes, mut seen) = (Vec::new(), Seen::default());
    while outcomes.len() < episodes {
        if !world.is_playing() {
            world.start().unwrap();
        }
        world.choose(epsilon, |turn| agent.values(turn.observation));
        let check = |step: &Transition| {
            assert!(step.next.iter().all(|value| value.is_finite()) && step.reward.is_finite());
            assert!(step.next_available.among(spec.actions).count() > 0);
            if let Observations::Discrete(states) = spec.observations {
                assert!(step.next[0].fract() == 0.0 && (0.0..states as f32).contains(&step.next[0]));
            }
            seen.observed.push(digest(step.next));
        };
        let outcome = world.act(check).unwrap().then(|| world.outcome().unwrap());
        assert!(spec.restricts_actions || world.env().available().among(spec.actions).count() == spec.actions);
        if seen.pictures.len() < 50 {
            seen.pictures.push(world.env().draw().expect("every environment can be drawn"));
        }
        if let Some(Outcome { length, total_reward, .. }) = outcome {
            let [least, most] = spec.rewards.unwrap().over(length.into());
            assert!((least..=most).contains(&total_reward), "{name}");
        }
        outcomes.extend(outcome);
    }
    (outcomes, seen)
}

#[test]
fn an_environment_goes_on_from_its_checkpoint() {
    for kind in catalog() {
        let [mut original, mut restored] = [0; 2].map(|_| make(&kind.name));
        let mut observation = vec![0.0; original.spec().observations.width()];
        let mut stream = Stream::new(0, Purpose::Dynamics);
        original.reset(&mut stream, &mut observation).unwrap();
        for _ in 0..200 {
            let mut bytes = Vec::new();
            original.checkpoint(&mut Archive::saving(&mut bytes));
            restored.checkpoint(&mut Archive::restoring(&mut bytes.as_slice()));
            let action = original.available().random(original.spec().actions, &mut stream);
            let mut other = observation.clone();
            let expected = restored.step(action, &mut stream.clone(), &mut other).unwrap();
            let step = original.step(action, &mut stream, &mut observation).unwrap();
            assert_eq!((step, &observation), (expected, &other), "{}", kind.name);
            if step.terminated {
                original.reset(&mut stream, &mut observation).unwrap();
            }
        }
    }
}

#[test]
fn every_environment_keeps_the_contract() {
    for kind in catalog() {
        let name = kind.name.as_str();
        let episodes = if name.contains("Freeway") { 10 } else { 300 };
        let (env, (outcomes, seen)) = (make(name), play(name, 1, episodes, 1.0));
        assert!(seen.observed == play(name, 1, episodes, 1.0).1.observed, "{name} depends on more than its seed");
        assert!(!seen.observed.starts_with(&play(name, 2, 5, 1.0).1.observed), "{name} ignores its seed");

        let first = env.draw().unwrap();
        assert!(seen.pictures.iter().all(|picture| picture.size == first.size), "{name}");
        assert!(seen.pictures.iter().any(|picture| *picture != seen.pictures[0]), "{name} never moves");

        let spec = env.spec();
        match (&spec.observations, env.board()) {
            (&Observations::Discrete(states), Some(board)) => assert_eq!(board.squares.len(), states),
            (Observations::Discrete(_), None) => assert!(name.starts_with("Taxi")),
            (Observations::Parts(parts), _) => assert_eq!(parts.len(), spec.grid.unwrap().size()),
            (Observations::Continuous(ranges), board) => {
                assert!(board.is_none() && ranges.iter().all(|[low, high]| low < high && (high - low).is_finite()));
            }
        }

        // Random play always gets through the small maze in the end, and is far below poor beside the cliff.
        let [poor, ideal] = spec.score_bounds.unwrap();
        let at_random = outcomes.iter().map(|outcome| outcome.total_reward).sum::<f64>() / outcomes.len() as f64;
        assert!(
            ["Maze", "CliffWalking-v1"].contains(&name) || (at_random - poor).abs() < 0.15 * (ideal - poor),
            "{name}: {at_random}"
        );
    }
}

#[test]
fn taxi_has_300_start_states() {
    for name in ["Taxi-v3", "Taxi-v4"] {
        let (mut env, mut stream, mut observation) = (make(name), Stream::new(0, Purpose::Resets), [0.0]);
        let start = |_| {
            env.reset(&mut stream, &mut observation).unwrap();
            observation[0] as usize
        };
        assert_eq!((0..20_000).map(start).collect::<BTreeSet<_>>().len(), 300);
    }
}

#[test]
fn a_greedy_loop_on_the_cliff_ends() {
    let (outcomes, _) = play("CliffWalking-v1", 0, 1, 0.0);
    assert_eq!((outcomes[0].length, outcomes[0].total_reward), (10_000, -10_000.0));
}
