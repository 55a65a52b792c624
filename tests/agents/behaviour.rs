//! What agents do over whole runs.

use qsweep_core::settings::{Settings, Table};
use qsweep_core::{
    Archive, Budget, Env, EnvError, EpisodeRules, ExplorationSettings, Observations, Protocol, Run, RunRecord, Spec,
    Step, Stream, Student,
};

use crate::algorithms;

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

/// Seed 0's run before its first step.
fn start(algorithm: &str, settings: &str, steps: u64, make_env: &dyn Fn() -> Box<dyn Env>) -> (Run, Box<dyn Student>) {
    let (settings, budget): (Table, _) = (settings.parse().unwrap(), Budget::Steps(steps));
    let algorithm = algorithms().into_iter().find(|each| each.name == algorithm).unwrap();
    let recipe = algorithm.recipe(&settings, &make_env().spec()).unwrap();
    let protocol = Protocol {
        rules: EpisodeRules::plain(20),
        budget,
        exploration: ExplorationSettings::read(&settings).unwrap().resolve(budget).0,
        environments: recipe.environments,
        successes_to_solve: 10,
        stop_when_solved: false,
        evaluate_every: Some(budget),
        evaluation_episodes: 5,
        evaluation_cap: None,
    };
    let mut agent = recipe.make(0);
    (Run::new(&protocol, 0, agent.as_mut(), |_| Ok(make_env())).unwrap(), agent)
}

fn run(
    algorithm: &str,
    settings: &str,
    steps: u64,
    make_env: &dyn Fn() -> Box<dyn Env>,
) -> (RunRecord, Box<dyn Student>) {
    let (mut run, mut agent) = start(algorithm, settings, steps, make_env);
    agent.advance(&mut run, u64::MAX).unwrap();
    (run.into_record(), agent)
}

fn built_in(name: &str, settings: &str) -> Box<dyn Env> {
    qsweep_envs::catalog().iter().find(|kind| kind.name == name).unwrap().make(&settings.parse().unwrap()).unwrap()
}

fn echo(discrete: bool) -> impl Fn() -> Box<dyn Env> {
    move || Box::new(Echo { state: 0, discrete })
}

fn cart_pole() -> Box<dyn Env> {
    built_in("CartPole-v1", "")
}

const EVERY_ADD_ON: &str = "double = true\ndueling = true\nlayer_norm = true\nprioritized_replay = true\nreturn_steps = 2\n\
                            max_gradient_norm = 1\nsync_share = 0.5\nsync_every_steps = 10\nhidden = [16]";

const CATEGORICAL: &str = "distribution = 'categorical'\nvalue_range = [0, 100]\natoms = 21\nnoisy = true";
const QUANTILE: &str = "distribution = 'quantile'\natoms = 11\nnoisy = true";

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
        for outputs in ["", CATEGORICAL, QUANTILE] {
            let settings = format!("{EVERY_ADD_ON}\n{outputs}\nbackend = '{backend}'");
            let (record, _) = run("dqn-target", &settings, 1000, &echo(true));
            assert_eq!(record.evaluations[0].mean_return, 20.0, "{backend}: {outputs}");
        }
    }
}

#[test]
fn a_run_goes_on_from_any_checkpoint_as_if_unbroken() {
    let rainbow = format!("{EVERY_ADD_ON}\n{CATEGORICAL}\nlearning_rate_final = 0\nreplay_capacity = 90");
    let plain = algorithms().into_iter().map(|algorithm| (algorithm.name, "hidden = [9]\nrollout_steps = 5"));
    for (algorithm, settings) in plain.chain([("dqn-target".into(), rainbow.as_str())]) {
        let taxi = || built_in("Taxi-v4", "action_mask = true");
        let game = || built_in("MinAtar/Seaquest-v0", "");
        let has_network = algorithm.contains("qn");
        for make_env in [&cart_pole as &dyn Fn() -> _, &taxi, &game].into_iter().take(2 + usize::from(has_network)) {
            let (mut broken, mut agent) = start(&algorithm, settings, 250, make_env);
            while !broken.is_finished() {
                agent.advance(&mut broken, 17).unwrap();
                let mut bytes = Vec::new();
                broken.checkpoint(agent.as_mut(), &mut Archive::saving(&mut bytes));
                (broken, agent) = start(&algorithm, settings, 250, make_env);
                broken.checkpoint(agent.as_mut(), &mut Archive::restoring(&mut bytes.as_slice()));
            }
            let (record, mut unbroken) = run(&algorithm, settings, 250, make_env);
            assert!(
                broken.into_record() == record && agent.snapshot() == unbroken.snapshot(),
                "{algorithm}: {settings}"
            );
        }
    }
}

#[test]
fn outgrowing_a_chosen_support_is_flagged_and_outgrowing_our_guess_fails() {
    let narrow = "distribution = 'categorical'\nhidden = [8]\nvalue_range = [-5, 5]";
    let caution = run("dqn", narrow, 1500, &cart_pole).0.caution.unwrap();
    assert!(caution.contains("outgrew the `value_range` of [-5, 5]") && caution.contains("[-5, 20]"), "{caution}");
    assert_eq!(run("dqn", "distribution = 'categorical'\nhidden = [8]", 1500, &cart_pole).0.caution, None);

    let mut agent = crate::agent("dqn", &"distribution = 'categorical'".parse().unwrap(), &echo(true)().spec());
    let rich = qsweep_core::Transition { terminated: true, ..crate::step(&[0.0], 0, 300.0, &[0.0]) };
    assert!((0..100).any(|_| agent.learn(&rich).loss.is_nan()));
    assert!(agent.failure().unwrap().contains("[-100, 500]"));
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
        assert_eq!(record.steps, 2000);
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
            // Only the lists of episodes grow, by doubling.
            assert!(count(3000) <= count(300) + 8, "{algorithm} {settings}");
        }
    }
}
