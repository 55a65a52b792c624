//! Both backends and every agent, add-on and optimiser against updates that `scripts/fixtures/pytorch_fixture.py` recorded.

use std::collections::HashMap;

use qsweep_core::settings::Table;
use qsweep_core::{Actions, Budget, GridShape, Observations, Part, Snapshot, Spec, Transition};
use serde::Deserialize;

#[derive(Deserialize)]
struct Fixture {
    steps: HashMap<String, Vec<Step>>,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Step {
    observation: Vec<f32>,
    action: usize,
    reward: f32,
    next: Vec<f32>,
    blocked: Option<usize>,
    terminated: bool,
    truncated: bool,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    settings: Table,
    kind: String,
    losses: Vec<f32>,
    parameters: Vec<f32>,
}

#[test]
fn losses_and_parameters_match_pytorch() {
    let fixture: Fixture = serde_json::from_str(include_str!("pytorch.json")).unwrap();
    for (case, backend) in fixture.cases.iter().flat_map(|case| [(case, "simd"), (case, "candle")]) {
        let name = format!("{} on {backend}", case.name);
        let steps = &fixture.steps[&case.kind];
        let observations = match case.kind.as_str() {
            "discrete" => Observations::Discrete(3),
            "image" => Observations::Parts(vec![Part::Bit; 40]),
            _ => Observations::Continuous(vec![[-2.0, 2.0]; 3]),
        };
        let grid =
            (case.kind == "image").then_some(GridShape { rows: 4, columns: 5, channels: 2, channels_first: false });
        let mut settings = case.settings.clone();
        settings.insert("backend".into(), backend.into());
        let algorithm = match (settings.contains_key("lambda"), settings.contains_key("sync_every_steps")) {
            (true, _) => "pqn",
            (_, true) => "dqn-target",
            _ => "dqn",
        };
        let spec = Spec { restricts_actions: true, grid, ..Spec::new(observations, 3) };
        let mut agent = crate::agent(algorithm, &settings, &spec);
        agent.begin(Budget::Steps(steps.len() as u64));

        for (step, expected) in steps.iter().zip(&case.losses) {
            let lesson = agent.learn(&Transition {
                next_available: step.blocked.map_or(Actions::ALL, |action| Actions::ALL.without(action)),
                terminated: step.terminated,
                truncated: step.truncated,
                ..crate::step(&step.observation, step.action, step.reward, &step.next)
            });
            assert!((lesson.loss - expected).abs() < 1e-5, "{name}: loss {} for {expected}", lesson.loss);
        }
        let Some(Snapshot::Network { tensors, .. }) = agent.snapshot() else { panic!("not a network") };
        assert_eq!(tensors.concat().len(), case.parameters.len());
        for (ours, expected) in tensors.concat().iter().zip(&case.parameters) {
            assert!((ours - expected).abs() < 1e-5, "{name}: parameter {ours} for {expected}");
        }
    }
}

#[test]
fn every_recorded_add_on_changes_the_result() {
    let cases = serde_json::from_str::<Fixture>(include_str!("pytorch.json")).unwrap().cases;
    for (index, case) in cases.iter().enumerate() {
        for other in &cases[..index] {
            let differs = case.parameters.iter().zip(&other.parameters).any(|(a, b)| (a - b).abs() > 1e-3);
            assert!(differs, "{} and {}", case.name, other.name);
        }
    }
}
