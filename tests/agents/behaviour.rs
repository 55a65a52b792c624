//! What agents do over whole runs.

use qsweep_core::settings::{Settings, Table};
use qsweep_core::{
    Agent, Budget, Env, EnvError, EpisodeRules, ExplorationSettings, Observations, Protocol, RunRecord, Spec, Step,
    Stream, train,
};

use crate::{agent, algorithms};

/// Shows one of three states, and pays for naming it.
struct Echo {
    state: usize,
    discrete: bool,
}

impl Env for Echo {
    fn spec(&self) -> Spec {
        Spec::new(if self.discrete { Observations::Discrete(3) } else { Observations::Continuous(vec![[0.0, 2.0]]) }, 3)
    }

    fn reset(&mut self, stream: &mut Stream, observation: &mut [f32]) -> Result<(), EnvError> {
        self.state = stream.below(3);
        observation[0] = self.state as f32;
        Ok(())
    }

    fn step(&mut self, action: usize, stream: &mut Stream, observation: &mut [f32]) -> Result<Step, EnvError> {
        let right = action == self.state;
        self.reset(stream, observation)?;
        Ok(Step::new(f64::from(right), !right))
    }
}

fn run(
    algorithm: &str,
    settings: &str,
    steps: u64,
    make_env: &dyn Fn() -> Box<dyn Env>,
) -> (RunRecord, Box<dyn Agent>) {
    let (settings, budget): (Table, _) = (settings.parse().unwrap(), Budget::Steps(steps));
    let protocol = Protocol {
        rules: EpisodeRules::plain(20),
        budget,
        exploration: ExplorationSettings::read(&settings).unwrap().resolve(budget).0,
        successes_to_solve: 10,
        stop_when_solved: false,
        evaluate_every: Some(budget),
        evaluation_episodes: 5,
    };
    let mut agent = agent(algorithm, &settings, &make_env().spec());
    (train(&protocol, &|| Ok(make_env()), agent.as_mut(), 0, None).unwrap(), agent)
}

fn echo(discrete: bool) -> impl Fn() -> Box<dyn Env> {
    move || Box::new(Echo { state: 0, discrete })
}

fn cart_pole() -> Box<dyn Env> {
    qsweep_envs::catalog().iter().find(|kind| kind.name == "CartPole-v1").unwrap().make(&Table::new()).unwrap()
}

const EVERY_ADD_ON: &str = "double = true\ndueling = true\nlayer_norm = true\nprioritized_replay = true\nreturn_steps = 2\n\
                            max_gradient_norm = 1\nsync_share = 0.5\nsync_every_steps = 10\nhidden = [16]";

#[test]
fn every_algorithm_learns_a_trivial_task_with_its_defaults() {
    for (algorithm, discrete) in
        algorithms().iter().flat_map(|algorithm| [(&algorithm.name, true), (&algorithm.name, false)])
    {
        let (record, _) = run(algorithm, "", 5000, &echo(discrete));
        assert_eq!(record.evaluations[0].mean_return, 20.0, "{algorithm}, discrete: {discrete}");
    }
}

#[test]
fn all_add_ons_together_learn_on_both_backends() {
    for backend in ["simd", "candle"] {
        let (record, _) = run("dqn-target", &format!("{EVERY_ADD_ON}\nbackend = '{backend}'"), 1000, &echo(true));
        assert_eq!(record.evaluations[0].mean_return, 20.0, "{backend}");
    }
}

#[test]
fn values_on_an_endless_task_reach_the_geometric_sum() {
    for algorithm in algorithms() {
        let (_, mut agent) = run(&algorithm.name, "discount = 0.8\nepsilon_final = 0", 8000, &echo(true));
        let value = agent.values(&[1.0])[1];
        assert!((value - 5.0).abs() < 0.05, "{}: {value}", algorithm.name);
    }
}

#[test]
fn a_target_synced_every_step_is_no_target_bit_for_bit() {
    for (backend, steps) in [("simd", 3000), ("candle", 150)] {
        let settings = format!("hidden = [32, 32]\nreplay_capacity = 100\nbackend = '{backend}'");
        let result = |algorithm, period| {
            let (record, mut agent) =
                run(algorithm, &format!("{settings}\nsync_every_steps = {period}"), steps, &cart_pole);
            (record, agent.snapshot())
        };
        assert_eq!(result("dqn-target", 1), result("dqn", 1));
        assert_ne!(result("dqn-target", 2), result("dqn", 1));
    }
}

#[test]
fn a_run_that_diverges_is_marked_and_plays_out_its_budget() {
    let cases = algorithms().into_iter().map(|algorithm| (algorithm.name, "simd")).chain([("dqn".into(), "candle")]);
    for (algorithm, backend) in cases {
        let (record, _) = run(&algorithm, &format!("learning_rate = 1e30\nbackend = '{backend}'"), 2000, &cart_pole);
        assert!(record.diverged && record.updates < 1000, "{algorithm} on {backend}");
        assert_eq!(record.episodes.iter().map(|episode| episode.length).sum::<u32>(), 2000);
        assert_eq!(record.episodes.last().unwrap().td_loss, None);
    }
}

#[test]
fn steps_allocate_nothing() {
    let cases =
        algorithms().into_iter().map(|algorithm| (algorithm.name, "")).chain([("dqn-target".into(), EVERY_ADD_ON)]);
    for (algorithm, settings) in cases {
        for make_env in [&cart_pole as &dyn Fn() -> _, &echo(true)] {
            let count =
                |steps| allocation_counter::measure(|| drop(run(&algorithm, settings, steps, make_env))).count_total;
            // Only the list of episodes grows, by doubling.
            assert!(count(3000) <= count(100) + 8, "{algorithm} {settings}");
        }
    }
}
