//! What every environment in the catalog promises.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use qsweep_core::settings::Table;
use qsweep_core::{
    Agent, Env, EnvError, EpisodeRules, Lesson, Observations, Outcome, Pilot, Purpose, Stream, Transition, World,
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

/// Checks the start of each episode step by step, and keeps what it observed.
#[derive(Default)]
struct Inspector {
    epsilon: f64,
    observed: Vec<f32>,
    pictures: Vec<qsweep_core::Scene>,
}

impl Pilot for Inspector {
    fn epsilon(&self) -> f64 {
        self.epsilon
    }

    fn stepped(&mut self, env: &dyn Env, _: &mut dyn Agent, step: &Transition) -> Result<ControlFlow<()>, EnvError> {
        let spec = env.spec();
        assert!(step.next.iter().all(|value| value.is_finite()) && step.reward.is_finite());
        assert!(step.next_available.among(spec.actions).count() > 0);
        assert!(spec.restricts_actions || env.available().among(spec.actions).count() == spec.actions);
        if let Observations::Discrete(states) = spec.observations {
            assert!(step.next[0].fract() == 0.0 && (0.0..states as f32).contains(&step.next[0]));
        }
        if self.pictures.len() < 50 {
            self.pictures.push(env.draw().expect("every environment can be drawn"));
        }
        self.observed.extend(step.next);
        Ok(ControlFlow::Continue(()))
    }
}

fn make(name: &str) -> Box<dyn Env> {
    catalog().iter().find(|kind| kind.name == name).unwrap().make(&Table::new()).unwrap()
}

fn play(name: &str, seed: u64, episodes: usize, epsilon: f64) -> (Vec<Outcome>, Inspector) {
    let env = make(name);
    let spec = env.spec();
    let rules = EpisodeRules::plain(spec.max_episode_steps.unwrap_or(EpisodeRules::DEFAULT_MAX_STEPS));
    let mut world = World::for_training(env, rules, seed);
    let mut agent = Fixed((0..spec.actions).map(|action| -(action as f32)).collect());
    let mut inspector = Inspector { epsilon, ..Inspector::default() };
    ((0..episodes).map(|_| world.play(&mut agent, &mut inspector).unwrap()).collect(), inspector)
}

#[test]
fn every_environment_keeps_the_contract() {
    for kind in catalog() {
        let name = kind.name.as_str();
        let (env, (outcomes, seen)) = (make(name), play(name, 1, 300, 1.0));
        assert!(seen.observed == play(name, 1, 300, 1.0).1.observed, "{name} depends on more than its seed");
        assert!(!seen.observed.starts_with(&play(name, 2, 5, 1.0).1.observed), "{name} ignores its seed");

        let first = env.draw().unwrap();
        assert!(seen.pictures.iter().all(|picture| picture.size == first.size), "{name}");
        assert!(seen.pictures.iter().any(|picture| *picture != seen.pictures[0]), "{name} never moves");

        let spec = env.spec();
        match (&spec.observations, env.board()) {
            (&Observations::Discrete(states), Some(board)) => assert_eq!(board.squares.len(), states),
            (Observations::Discrete(_), None) => assert!(name.starts_with("Taxi")),
            (Observations::Continuous(ranges), board) => {
                assert!(board.is_none() && ranges.iter().all(|[low, high]| low < high && (high - low).is_finite()));
            }
        }

        // Random play always gets through the small maze in the end.
        let [poor, ideal] = spec.score_bounds.unwrap();
        let at_random = outcomes.iter().map(|outcome| outcome.total_reward).sum::<f64>() / outcomes.len() as f64;
        assert!(name == "Maze" || (at_random - poor).abs() < 0.15 * (ideal - poor), "{name}: {at_random}");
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
