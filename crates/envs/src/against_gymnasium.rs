//! Holds the ports to recordings of the real Gymnasium, made by `scripts/fixtures/gymnasium_fixture.py`.
//! These tests live inside the crate because they put environments into chosen states.

use std::collections::BTreeMap;

use qsweep_core::settings::{Settings, Table};
use qsweep_core::{Env, Observations, Purpose, Stream};
use serde_json::{Value, from_value};

use crate::{Acrobot, CartPole, CliffWalking, FrozenLake, MountainCar, Taxi, catalog};

fn recorded(file: &str, group: &str) -> Vec<Value> {
    let text = std::fs::read_to_string(format!("{}/tests/fixtures/{file}.json", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let records: Vec<Value> = from_value(serde_json::from_str::<Value>(&text).unwrap()[group].take()).unwrap();
    assert!(!records.is_empty());
    records
}

fn numbers(list: &Value) -> Vec<f64> {
    from_value(list.clone()).unwrap()
}

fn assert_close(ours: &[f64], theirs: &Value, tolerance: f64, record: &Value) {
    let theirs = numbers(theirs);
    let close = ours.iter().zip(&theirs).all(|(a, b)| (a - b).abs() <= tolerance * b.abs().max(1.0));
    assert!(close && ours.len() == theirs.len(), "ours {ours:?}\ntheirs {theirs:?}\nin {record}");
}

/// A record without a `before` goes on from where our previous step ended.
fn check_steps<E: Env>(mut env: E, state: fn(&mut E) -> &mut [f64], records: &[Value], tolerance: f64) {
    let mut stream = Stream::new(0, Purpose::Dynamics);
    let mut observation = vec![0.0; env.spec().observations.width()];
    for record in records {
        if let Some(before) = record.get("before") {
            state(&mut env).copy_from_slice(&numbers(before));
        }
        let step = env.step(record["action"].as_u64().unwrap() as usize, &mut stream, &mut observation).unwrap();
        assert_close(state(&mut env), &record["after"], tolerance, record);
        let observed: Vec<f64> = observation.iter().map(|&value| value.into()).collect();
        assert_close(&observed, &record["observation"], tolerance + f64::from(f32::EPSILON), record);
        assert_eq!((record["reward"].as_f64(), &record["terminated"]), (Some(step.reward), &step.terminated.into()));
    }
}

fn check_starts<E: Env>(mut env: E, state: fn(&mut E) -> &mut [f64], file: &str) {
    let mut stream = Stream::new(0, Purpose::Resets);
    let mut observation = vec![0.0; env.spec().observations.width()];
    let width = state(&mut env).len();
    let (mut low, mut high) = (vec![f64::MAX; width], vec![f64::MIN; width]);
    for _ in 0..10_000 {
        env.reset(&mut stream, &mut observation).unwrap();
        for (i, &value) in state(&mut env).iter().enumerate() {
            (low[i], high[i]) = (low[i].min(value), high[i].max(value));
        }
    }
    let record = &recorded(file, "starts")[0];
    assert_close(&low, &record["low"], 5e-4, record);
    assert_close(&high, &record["high"], 5e-4, record);
}

#[test]
fn cart_pole_steps_and_starts() {
    check_steps(CartPole::new(200, 195.0), |env| &mut env.state, &recorded("cart_pole", "steps"), 1e-14);
    check_starts(CartPole::new(200, 195.0), |env| &mut env.state, "cart_pole");
}

#[test]
fn cart_pole_whole_episodes() {
    // An upright pole is unstable: over 200 steps a last-digit difference grows by e^(4 * 4), or 1e7.
    check_steps(CartPole::new(200, 195.0), |env| &mut env.state, &recorded("cart_pole", "episodes"), 1e-8);
}

#[test]
fn acrobot_steps_and_starts() {
    // At top spin one step passes through rates in the thousands, which magnify rounding.
    check_steps(Acrobot::default(), |env| &mut env.state, &recorded("acrobot", "steps"), 1e-10);
    check_starts(Acrobot::default(), |env| &mut env.state, "acrobot");
}

#[test]
fn acrobot_angles_wrap_from_below() {
    let mut env = Acrobot { state: [-3.1, -3.1, -2.0, -5.0] };
    env.step(1, &mut Stream::new(0, Purpose::Dynamics), &mut [0.0; 6]).unwrap();
    assert!(env.state[..2].iter().all(|angle| (1.5..std::f64::consts::PI).contains(angle)), "{:?}", env.state);
}

#[test]
fn mountain_car_steps_and_starts() {
    check_steps(MountainCar::default(), |env| &mut env.state, &recorded("mountain_car", "steps"), 1e-15);
    check_starts(MountainCar::default(), |env| &mut env.state, "mountain_car");
}

/// Draws must give exactly the possible outcomes, each within five standard errors of its chance.
fn assert_distribution<T: Ord + std::fmt::Debug>(chances: impl Iterator<Item = (T, f64)>, mut draw: impl FnMut() -> T) {
    let mut expected = BTreeMap::new();
    chances
        .filter(|entry| entry.1 > 0.0)
        .for_each(|(outcome, chance)| *expected.entry(outcome).or_insert(0.0) += chance);
    let draws = 1000 * expected.len();
    let mut counts = BTreeMap::new();
    (0..draws).for_each(|_| *counts.entry(draw()).or_insert(0.0) += 1.0);
    assert_eq!(counts.keys().collect::<Vec<_>>(), expected.keys().collect::<Vec<_>>());
    for (outcome, &chance) in &expected {
        let error = (chance * (1.0f64 - chance).abs() / draws as f64).sqrt();
        assert!((counts[outcome] / draws as f64 - chance).abs() <= 5.0 * error, "{outcome:?}: {counts:?}");
    }
}

fn check_table<E: Env>(mut env: E, put: fn(&mut E, usize), name: &str) {
    type Outcomes = Vec<(f64, usize, i64, bool)>;
    let table: Vec<(f64, Vec<Outcomes>)> = from_value(recorded("tables", name).into()).unwrap();
    assert_eq!(env.spec().observations, Observations::Discrete(table.len()));
    let (mut stream, mut observation) = (Stream::new(0, Purpose::Dynamics), [0.0]);
    assert_distribution(table.iter().map(|row| row.0).enumerate(), || {
        env.reset(&mut stream, &mut observation).unwrap();
        observation[0] as usize
    });
    for (state, (_, row)) in table.iter().enumerate() {
        for (action, outcomes) in row.iter().enumerate() {
            let chances = outcomes.iter().map(|&(chance, next, reward, ends)| ((state, next, reward, ends), chance));
            assert_distribution(chances, || {
                put(&mut env, state);
                let step = env.step(action, &mut stream, &mut observation).unwrap();
                (state, observation[0] as usize, step.reward as i64, step.terminated)
            });
        }
    }
}

fn settings<S: Settings>(text: &str) -> S {
    S::read(&text.parse().unwrap()).unwrap()
}

#[test]
fn frozen_lake_tables() {
    for (name, lake) in [
        ("lake", FrozenLake::small(settings(""))),
        ("firm_lake", FrozenLake::small(settings("is_slippery = false"))),
        ("large_lake", FrozenLake::large(settings(""))),
        ("large_lake", FrozenLake::small(settings("map_name = '8x8'"))),
        ("own_lake", FrozenLake::small(settings(r#"map = "SFFHF\nFHSFG\nGFFFH""#))),
    ] {
        check_table(lake.unwrap(), |env, state| env.state = state, name);
    }
}

#[test]
fn cliff_walking_table() {
    check_table(CliffWalking::new(), |env, state| env.state = state, "cliff");
}

fn taxi_in(state: usize, offers_mask: bool) -> Taxi {
    Taxi { square: state / 20, passenger: state / 4 % 5, destination: state % 4, offers_mask }
}

#[test]
fn taxi_table() {
    check_table(Taxi::default(), |env, state| *env = taxi_in(state, false), "taxi");
}

#[test]
fn taxi_masks() {
    for (state, available) in recorded("taxi_masks", "available").into_iter().enumerate() {
        assert_eq!(Value::from_iter(taxi_in(state, true).available().among(6)), available, "state {state}");
    }
}

#[test]
fn specs_are_gymnasiums() {
    for facts in recorded("registry", "environments") {
        let kind = catalog().into_iter().find(|kind| facts["name"] == kind.name).unwrap();
        let spec = kind.make(&Table::new()).unwrap().spec();
        let size =
            if let Observations::Discrete(states) = spec.observations { states } else { spec.observations.width() };
        assert_eq!(spec.max_episode_steps.map(u64::from), facts["max_episode_steps"].as_u64(), "{facts}");
        assert_eq!(spec.success_return, facts["reward_threshold"].as_f64(), "{facts}");
        assert!(facts["actions"] == spec.actions && facts["size"] == size, "{facts}");
    }
}
