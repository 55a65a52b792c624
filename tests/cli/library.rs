//! The library, with types of the user's own.

use qsweep::{
    Env, EnvError, EnvKind, Error, Experiment, Observations, Outcome, Plan, Purpose, Registry, Spec, Step, Stream,
    SweepOptions, TdNeeds, TdStep, TdTarget,
};

use crate::{Sandbox, number};

/// One step an episode. It panics under seed 1 and fails under seeds 3 to 5, if it is `flaky`.
struct Coin {
    flaky: bool,
}

impl Env for Coin {
    fn spec(&self) -> Spec {
        Spec::new(Observations::Discrete(1), 2)
    }

    fn reset(&mut self, stream: &mut Stream, _: &mut [f32]) -> Result<(), EnvError> {
        let first = stream.bits();
        match (0..8).find(|&seed| self.flaky && Stream::new(seed, Purpose::Resets).bits() == first) {
            Some(1) => panic!("the coin rolled away"),
            Some(3..=5) => Err(EnvError("the coin stands on its edge".into())),
            _ => Ok(()),
        }
    }

    fn step(&mut self, action: usize, _: &mut Stream, _: &mut [f32]) -> Result<Step, EnvError> {
        Ok(Step::new(action as f64, true))
    }
}

fn sweep(sandbox: &Sandbox, flaky: bool, version: Option<&str>) -> Result<Outcome, Error> {
    let registry = Registry::default().with_env(EnvKind::new("Coin", "", move |()| Ok(Coin { flaky })), version);
    let experiment =
        Experiment::parse("coin", "seeds = 8\nenv.name = 'coin'\nrun.episodes = 20\narm.q.algorithm = 'sarsa'")?;
    let mut options = SweepOptions::new(sandbox.path("out"));
    options.progress = false;
    qsweep::sweep(&Plan::new(&experiment, &registry)?, &options)
}

#[test]
fn every_failed_run_is_named_and_the_others_are_kept() {
    let sandbox = Sandbox::new();
    let Err(Error::Failed(message)) = sweep(&sandbox, true, Some("1")) else { panic!("the sweep must fail") };
    for part in ["4 runs failed", "seed 1: panicked: the coin rolled away", "seeds 3 to 5: the coin stands on its edge"]
    {
        assert!(message.contains(part), "{message}");
    }
    assert_eq!(sandbox.rows("out/runs.csv").len(), 4);
    let mended = sweep(&sandbox, false, Some("1")).unwrap();
    assert_eq!((mended.trained, mended.reused), (4, 4));
}

#[test]
fn runs_of_a_users_type_are_reused_by_version_or_by_executable() {
    let sandbox = Sandbox::new();
    for (version, trained) in [(Some("1"), 8), (Some("1"), 0), (Some("2"), 8), (None, 8), (None, 0)] {
        assert_eq!(sweep(&sandbox, false, version).unwrap().trained, trained, "{version:?}");
    }
    // The stock binary knows no `Coin`, and reports on it all the same.
    let tables = sandbox.tables("out");
    std::fs::remove_file(sandbox.path("out/runs.csv")).unwrap();
    sandbox.run("report out");
    assert_eq!(sandbox.tables("out"), tables);
}

#[test]
fn dqns_own_target_as_a_users_rule_learns_as_the_built_in_one() {
    let needs = TdNeeds { next_target: true, ..TdNeeds::default() };
    let rule = |step: &TdStep| step.reward + step.discount * step.next_target.iter().copied().fold(f64::MIN, f64::max);
    let registry = Registry::default().with_td_target("plain", move |()| TdTarget::new(needs, rule), Some("1"));
    let arms = "arm.dqn.algorithm = 'dqn-target'\narm.own = { like = 'dqn', td_target = 'plain' }";
    let experiment =
        Experiment::parse("own", &format!("seeds = 3\nenv.name = 'CartPole-v1'\nrun.steps = 400\n{arms}")).unwrap();
    let sandbox = Sandbox::new();
    let mut options = SweepOptions::new(sandbox.path("out"));
    options.progress = false;
    options.run_curves = true;
    qsweep::sweep(&Plan::new(&experiment, &registry).unwrap(), &options).unwrap();
    let (built_in, own): (Vec<_>, Vec<_>) =
        sandbox.rows("out/run-curves.csv").into_iter().partition(|row| row["arm"] == "dqn");
    let updated = Vec::from_iter(built_in.iter().zip(&own).filter(|(row, _)| !row["largest_value"].is_empty()));
    assert!(updated.len() > 20);
    for (built_in, own) in updated {
        // The rule rounds once, in double precision, and the built-in target twice.
        assert!((number(built_in, "largest_value") - number(own, "largest_value")).abs() < 1e-3);
    }

    options.fresh = true;
    options.cancel.cancel();
    assert!(matches!(qsweep::sweep(&Plan::new(&experiment, &registry).unwrap(), &options), Err(Error::Interrupted)));
}
