//! Updates computed by hand, with decoy values that a wrong rule would pick up.

use std::cell::RefCell;
use std::rc::Rc;

use qsweep_core::settings::Settings;
use qsweep_core::{Actions, Agent, Observations, Spec, Student, Transition};
use qsweep_dqn::{Blueprint, Context, Dqn, Entry, NextValues, Replay, Targets};
use qsweep_qnet::Network;

use crate::step;

fn spec() -> Spec {
    Spec::new(Observations::Discrete(10), 3)
}

/// A table that jumps straight to its targets, in which state 1 has the values 4, 10 and 1.
fn table(algorithm: &str, extra: &str) -> Box<dyn Student> {
    let mut agent =
        crate::agent(algorithm, &format!("learning_rate = 1\ndiscount = 0.9\n{extra}").parse().unwrap(), &spec());
    // Often enough for Double Q-learning's coin to reach both tables.
    for (action, value) in [4.0, 10.0, 1.0].into_iter().enumerate().cycle().take(90) {
        agent.learn(&Transition { terminated: true, ..step(&[1.0], action, value, &[9.0]) });
    }
    assert_eq!(agent.values(&[1.0]), [4.0, 10.0, 1.0]);
    agent
}

/// The value of the first action in state 0, after these steps.
fn after(mut agent: Box<dyn Student>, steps: &[Transition]) -> f32 {
    for step in steps {
        agent.learn(step);
    }
    agent.values(&[0.0])[0]
}

fn to_state_one() -> Transition<'static> {
    step(&[0.0], 0, 1.0, &[1.0])
}

#[test]
fn a_time_limit_keeps_the_next_value_and_termination_does_not() {
    for (terminated, truncated, target) in
        [(false, false, 10.0), (false, true, 10.0), (true, false, 1.0), (true, true, 1.0)]
    {
        assert_eq!(after(table("q-learning", ""), &[Transition { terminated, truncated, ..to_state_one() }]), target);
    }
    let as_in_the_book = table("q-learning", "bootstrap_after_termination = true");
    assert_eq!(after(as_in_the_book, &[Transition { terminated: true, ..to_state_one() }]), 10.0);
}

#[test]
fn an_unavailable_action_never_enters_a_maximum_or_a_mean() {
    let walled = Transition { next_available: Actions::ALL.without(1), epsilon: 0.5, ..to_state_one() };
    assert_eq!(after(table("q-learning", ""), &[walled]), 1.0 + 0.9 * 4.0);
    assert_eq!(after(table("expected-sarsa", ""), &[walled]), 1.0 + 0.9 * (0.5 * 4.0 + 0.5 * 2.5));
}

#[test]
fn sarsa_uses_the_next_action_taken_and_expected_sarsa_the_mean() {
    let (exploring, next) = (Transition { epsilon: 0.25, ..to_state_one() }, step(&[1.0], 2, 50.0, &[2.0]));
    assert_eq!(after(table("sarsa", ""), &[exploring, next]), 1.0 + 0.9 * 1.0);
    let expected = 1.0 + 0.9 * (0.75 * 10.0 + 0.25 * 5.0);
    assert_eq!(after(table("expected-sarsa", ""), &[exploring]), expected);
    // The first action of the next episode is no successor.
    assert_eq!(after(table("sarsa", ""), &[Transition { truncated: true, ..exploring }, next]), expected);
}

#[test]
fn double_q_learning_values_one_tables_choice_with_the_other() {
    let mut agent = table("double-q-learning", "");
    // One table now has 100 for the last action, where the other has 1.
    agent.learn(&Transition { terminated: true, ..step(&[1.0], 2, 100.0, &[9.0]) });
    let mut targets = Vec::new();
    for (state, action) in (2..9).flat_map(|state| (0..3).map(move |action| (state as f32, action))) {
        agent.learn(&Transition { truncated: true, ..step(&[state], action, 1.0, &[1.0]) });
        // The agent shows the mean of the table that learnt and the one still at zero.
        targets.push(2.0 * agent.values(&[state])[action]);
    }
    targets.sort_by(f32::total_cmp);
    targets.dedup();
    assert_eq!(targets, [1.0 + 0.9 * 1.0, 1.0 + 0.9 * 10.0]);
}

#[test]
fn the_step_size_scales_the_error() {
    let agent = crate::agent(
        "q-learning",
        &"learning_rate = 0.25\ndiscount = 0.5\ninitial_values = [8, 8]".parse().unwrap(),
        &spec(),
    );
    assert_eq!(after(agent, &[to_state_one()]), 8.0 + 0.25 * (1.0 + 0.5 * 8.0 - 8.0));
}

#[test]
fn bins_are_equal_and_the_outer_ones_open_ended() {
    let bins = qsweep_tabular::Discretiser::binned(&[6, 2], &[[-3.0, 3.0], [0.0, 1.0]]).unwrap();
    let states = [[-99.0, -1.0], [-2.01, 0.5], [-2.0, 0.49], [-0.01, 0.0], [0.0, 0.0], [2.5, 0.9], [1e30, 1e30]]
        .map(|x| bins.state(&x));
    assert_eq!(states, [0, 1, 2, 4, 6, 11, 11]);
}

/// What an update saw: each drawn transition's observation, entry and next observation.
type Drawn = Vec<(f32, Entry, f32)>;

#[derive(Clone, Default)]
struct Spy {
    batches: Rc<RefCell<Vec<Drawn>>>,
    steps: Rc<RefCell<Vec<u64>>>,
}

impl NextValues for Spy {
    fn estimate(&mut self, _: &mut Network, replay: &Replay, slots: &[u32], _: &mut Targets) {
        let (before, after) = (replay.observations(slots).samples(1), replay.next_observations(slots).samples(1));
        let each = slots.iter().zip(before.zip(after));
        let mut drawn: Drawn = each.map(|(&slot, (before, after))| (before[0], replay.entry(slot), after[0])).collect();
        drawn.sort_by(|a, b| a.0.total_cmp(&b.0));
        self.batches.borrow_mut().push(drawn);
    }

    fn stepped(&mut self, step: u64, _: &Network) {
        self.steps.borrow_mut().push(step);
    }
}

fn spied_on(settings: &str) -> (Dqn<Spy>, Spy) {
    let settings = Settings::read(&settings.parse().unwrap()).unwrap();
    let spy = Spy::default();
    (Dqn::new(&Blueprint::new(settings, &spec(), &Context::default()).unwrap(), 0, |_| spy.clone()), spy)
}

#[test]
fn the_ring_gives_only_its_latest_transitions() {
    let (mut agent, spy) = spied_on("replay_capacity = 4\nbatch_size = 3\nupdates_per_burst = 50");
    for count in 1..=6 {
        agent.learn(&step(&[count as f32], 0, 0.0, &[0.0]));
        let mut seen: Vec<_> = spy.batches.take().concat().iter().map(|drawn| drawn.0 as i32).collect();
        seen.sort_unstable();
        seen.dedup();
        assert_eq!(seen, if count < 3 { vec![] } else { Vec::from_iter((count - 3).max(1)..=count) });
    }
}

#[test]
fn n_step_sums_stop_at_the_end_of_an_episode() {
    for (terminated, target) in [(false, 4.0), (true, 2.0)] {
        let (mut agent, spy) = spied_on("return_steps = 3\ndiscount = 0.5\nbatch_size = 2");
        agent.learn(&step(&[0.0], 0, 1.0, &[1.0]));
        agent.learn(&Transition { terminated, truncated: !terminated, ..step(&[1.0], 1, 2.0, &[2.0]) });
        agent.learn(&step(&[7.0], 0, 100.0, &[8.0]));
        let batches = spy.batches.take();
        let (from, Entry { reward, discount, .. }, to) = batches[1][0];
        assert_eq!((from, to, reward + discount * 8.0), (0.0, 2.0, target));
        assert_eq!(batches[0], batches[1]);
    }
}

#[test]
fn the_target_hears_of_every_step_whether_it_had_an_update_or_not() {
    let (mut agent, spy) = spied_on("update_every_steps = 10\nbatch_size = 1\nhidden = []");
    let updates: u32 = (0..5010).map(|_| agent.learn(&to_state_one()).updates).sum();
    assert_eq!((updates, spy.steps.take().iter().filter(|&step| step % 501 == 0).count()), (501, 10));
}

#[test]
fn a_sync_between_updates_is_not_missed() {
    let settings = "update_every_steps = 10\nsync_every_steps = 501\nbatch_size = 1\nhidden = []\nlearning_rate = 0.01\nupdates_per_burst = 10";
    let mut agent = crate::agent(
        "dqn-target",
        &format!("{settings}\ndiscount = 1").parse().unwrap(),
        &Spec::new(Observations::Discrete(1), 1),
    );
    // On an endless reward of 1, the value settles one higher after each sync.
    let start = agent.values(&[0.0])[0];
    let value = after(agent, &[step(&[0.0], 0, 1.0, &[0.0]); 5010 + 500]);
    assert!((value - start - 11.0).abs() < 0.05, "{start} to {value}");
}
