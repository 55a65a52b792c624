//! The episode loop, exploration and settings, seen from outside.

use qsweep_core::settings::{Settings, Table};
use qsweep_core::*;

/// Counts its steps, pays 1 for each, and ends at `end`. The first action is never available.
struct Counter {
    count: u32,
    end: u32,
}

impl Env for Counter {
    fn spec(&self) -> Spec {
        Spec { restricts_actions: true, ..Spec::new(Observations::Discrete(100), 3) }
    }
    fn reset(&mut self, _: &mut Stream, observation: &mut [f32]) -> Result<(), EnvError> {
        (self.count, observation[0]) = (0, 0.0);
        Ok(())
    }
    fn step(&mut self, _: usize, _: &mut Stream, observation: &mut [f32]) -> Result<Step, EnvError> {
        self.count += 1;
        observation[0] = self.count as f32;
        Ok(Step::new(1.0, self.count == self.end))
    }
    fn available(&self) -> Actions<'_> {
        Actions::ALL.without(0)
    }
}

/// Prefers the unavailable action, then the last, and notes what it is taught.
#[derive(Default)]
struct Notebook {
    steps: Vec<(f32, f32, f32, bool, bool)>,
    actions: Vec<usize>,
    epsilons: Vec<f64>,
    diverges_at: Option<usize>,
}

impl Agent for Notebook {
    fn values(&mut self, _: &[f32]) -> &[f32] {
        &[9.0, 1.0, 2.0]
    }
    fn learn(&mut self, step: &Transition) -> Lesson {
        self.steps.push((step.observation[0], step.next[0], step.reward, step.terminated, step.truncated));
        self.actions.push(step.action);
        self.epsilons.push(step.epsilon);
        Lesson::update(
            if self.diverges_at == Some(self.steps.len()) { f32::NAN } else { step.next[0] },
            step.observation[0],
        )
    }
}

fn exploration(settings: &str, budget: Budget) -> Exploration {
    ExplorationSettings::read(&settings.parse().unwrap()).unwrap().resolve(budget).0
}

fn protocol(budget: Budget, settings: &str) -> Protocol {
    Protocol {
        rules: EpisodeRules { success_return: Some(3.0), ..EpisodeRules::plain(3) },
        budget,
        exploration: exploration(settings, budget),
        successes_to_solve: 4,
        stop_when_solved: false,
        evaluate_every: None,
        evaluation_episodes: 2,
        environments: 1,
        evaluation_cap: None,
    }
}

fn run(protocol: &Protocol, end: u32, mut agent: Notebook) -> (RunRecord, Notebook) {
    (try_run(protocol, end, &mut agent).unwrap(), agent)
}

fn try_run(protocol: &Protocol, end: u32, agent: &mut Notebook) -> Result<RunRecord, EnvError> {
    let mut run = Run::new(protocol, 7, agent, |_| Ok(Box::new(Counter { count: 0, end })))?;
    run.advance(agent, u64::MAX)?;
    Ok(run.into_record())
}

#[test]
fn a_timeout_is_no_success_where_the_task_is_to_reach_a_goal() {
    for (end, timeouts_fail, success) in [(99, false, true), (99, true, false), (3, true, true)] {
        let mut protocol = protocol(Budget::Episodes(1), "");
        protocol.rules = EpisodeRules { timeouts_fail, time_limit: TimeLimit::Terminate, ..protocol.rules };
        assert_eq!(run(&protocol, end, Notebook::default()).0.episodes[0].success, success);
    }
}

#[test]
fn several_environments_take_turns() {
    let (record, agent) = run(&Protocol { environments: 2, ..protocol(Budget::Steps(9), "") }, 99, Notebook::default());
    assert_eq!(agent.steps.iter().map(|step| step.0).collect::<Vec<_>>(), [0., 0., 1., 1., 2., 2., 0., 0., 1.]);
    assert_eq!(record.end_steps().collect::<Vec<_>>(), [5, 6]);
    assert_eq!(record.unfinished.iter().map(|episode| episode.length).collect::<Vec<_>>(), [2, 1]);
}

#[test]
fn without_a_time_limit_training_fails_at_the_ceiling_and_evaluation_is_cut() {
    let open = |budget| Protocol {
        rules: EpisodeRules::plain(50),
        evaluate_every: Some(Budget::Steps(10)),
        evaluation_cap: Some(15),
        ..protocol(budget, "")
    };
    let failure = try_run(&open(Budget::Episodes(1)), 99, &mut Notebook::default()).unwrap_err();
    assert!(failure.0.contains("not ended after 50 steps"), "{failure}");
    let (record, _) = run(&open(Budget::Steps(30)), 25, Notebook::default());
    let evaluations: Vec<_> = record.evaluations.iter().map(|each| (each.mean_length, each.cut)).collect();
    assert_eq!(evaluations, [(15.0, 2), (15.0, 2), (25.0, 0)]);
}

#[test]
fn a_mask_holds_for_any_number_of_actions() {
    let mut values = vec![0.0; 200];
    (values[3], values[130], values[131]) = (9.0, 8.0, 7.0);
    let available = Actions::all_but(&[u64::MAX, u64::MAX, 0b100]);
    assert_eq!((available.first_best(&values), available.among(200).count()), (131, 71));
}

#[test]
fn a_name_is_corrected_only_for_a_slip() {
    let keys = ["epsilon", "learning_rate", "sync_every_steps"];
    assert_eq!(settings::nearest("lerning_rate", keys), "did you mean `learning_rate`?");
    assert_eq!(settings::nearest("sync", keys), "did you mean `sync_every_steps`?");
    assert!(settings::nearest("adam_epsilon", keys).starts_with("choose from"));
}

#[test]
fn the_last_step_has_its_own_next_state_and_the_right_ending_and_reward() {
    use {Reward::*, TimeLimit::*};
    for (end, time_limit, reward, last) in [
        (99, Truncate, Native, (2.0, 3.0, 1.0, false, true)),
        (99, Terminate, Native, (2.0, 3.0, 1.0, true, false)),
        (3, Truncate, Native, (2.0, 3.0, 1.0, true, false)),
        (99, Truncate, Outcome, (2.0, 3.0, 0.0, false, true)),
        (99, Terminate, Outcome, (2.0, 3.0, 1.0, true, false)),
        (2, Terminate, Outcome, (1.0, 2.0, -1.0, true, false)),
    ] {
        let mut protocol = protocol(Budget::Episodes(2), "");
        protocol.rules = EpisodeRules { time_limit, reward, ..protocol.rules };
        let (record, agent) = run(&protocol, end, Notebook::default());
        let length = end.min(3);
        assert_eq!(agent.steps[length as usize - 1], last);
        assert_eq!(agent.steps[length as usize], (0.0, 1.0, if reward == Native { 1.0 } else { 0.0 }, false, false));
        assert_eq!(record.episodes[0].total_reward, f64::from(length));
    }
}

#[test]
fn budgets_streaks_and_evaluations_fall_on_the_right_steps() {
    let base = Protocol { evaluate_every: Some(Budget::Steps(8)), ..protocol(Budget::Steps(20), "") };
    let (record, agent) = run(&base, 99, Notebook::default());
    assert_eq!((agent.steps.len(), record.updates, record.episodes.len(), record.unfinished.len()), (20, 20, 6, 1));
    assert_eq!(record.solved, Some(Moment { episodes: 4, steps: 12 }));
    assert_eq!(record.evaluations.iter().map(|each| each.at.steps).collect::<Vec<_>>(), [8, 16, 20]);
    assert_eq!((record.episodes[0].td_loss, record.episodes[0].largest_value), (Some(2.0), Some(2.0)));
    assert!(!record.unfinished[0].success);

    let (record, _) = run(
        &Protocol { stop_when_solved: true, evaluate_every: Some(Budget::Episodes(3)), ..base },
        99,
        Notebook::default(),
    );
    assert_eq!(record.evaluations.iter().map(|each| each.at.episodes).collect::<Vec<_>>(), [3, 4]);
    assert_eq!((record.episodes.len(), record.unfinished.len()), (4, 0));
}

#[test]
fn evaluation_changes_nothing_in_training() {
    let plain = protocol(Budget::Steps(500), "epsilon = 0.5");
    let evaluated = Protocol { evaluate_every: Some(Budget::Steps(7)), ..plain };
    let [plain, evaluated] = [plain, evaluated].map(|protocol| run(&protocol, 99, Notebook::default()).1.actions);
    assert_eq!(plain, evaluated);
    assert!(!plain.contains(&0));
    // Half of the steps explore, and half of those take the worse of the two available actions.
    assert!((95..155).contains(&plain.iter().filter(|&&action| action == 1).count()));
}

#[test]
fn a_diverged_agent_is_taught_no_more() {
    let (record, agent) =
        run(&protocol(Budget::Episodes(5), ""), 99, Notebook { diverges_at: Some(4), ..Notebook::default() });
    assert_eq!((record.diverged, agent.steps.len(), record.episodes.len()), (true, 4, 5));
}

#[test]
fn schedules_run_across_episodes() {
    let epsilons = |settings| run(&protocol(Budget::Steps(200), settings), 99, Notebook::default()).1.epsilons;
    for linear in ["epsilon_final = 0.1\nepsilon_decay_steps = 100", "epsilon_final = 0.1\nepsilon_decay_share = 0.5"] {
        let epsilons = epsilons(linear);
        assert_eq!([epsilons[0], epsilons[50], epsilons[100], epsilons[199]], [1.0, 0.55, 0.1, 0.1]);
    }
    assert_eq!(epsilons("epsilon_final = 0.1\nepsilon_decay_steps = 0")[0], 0.1);
    assert_eq!(epsilons("epsilon = 0.3\nrandom_steps = 4")[2..6], [1.0, 1.0, 0.3, 0.3]);
    assert_eq!(epsilons("epsilon = 0.5\nepsilon_schedule = 'harmonic'")[2..7], [0.5, 0.25, 0.25, 0.25, 0.5 / 3.0]);
    assert_eq!(epsilons("epsilon = 0.25\nepsilon_factor_per_episode = 0.5")[5..7], [0.125, 0.0625]);
    let by_episodes = exploration("epsilon_final = 0", Budget::Episodes(100));
    assert_eq!(by_episodes.epsilon(Moment { episodes: 10, steps: 12_345 }), 0.5);
}

#[test]
fn ties_are_broken_evenly() {
    let mut stream = Stream::new(0, Purpose::Exploration);
    for (values, tied) in [(&[1.0, 0.0, 1.0, 0.0][..], [0, 2]), (&[0.0, 0.0], [0, 1]), (&[0.0, 0.0, 2.0, 2.0], [2, 3])]
    {
        let mut counts = [0; 4];
        (0..10_000).for_each(|_| counts[Actions::ALL.greedy(values, &mut stream)] += 1);
        assert_eq!(counts[tied[0]] + counts[tied[1]], 10_000);
        assert!((4800..5200).contains(&counts[tied[0]]), "{counts:?}");
    }
}

settings! {
    struct Sample {
        /// A count.
        steps: u64 = 1;
        /// A rate.
        rate: f64 = 0.5, 0..=1;
    }
}

#[test]
fn counts_and_rates_are_read_as_people_write_them() {
    let read = |text: &str| Sample::read(&text.parse::<Table>().unwrap());
    for text in ["steps = 1e5\nrate = 1", "steps = 100_000\nrate = 1.0"] {
        assert_eq!(read(text), Ok(Sample { steps: 100_000, rate: 1.0 }));
    }
    for value in ["1.5", "-1", "nan", "inf", "1e30", "'7'"] {
        for key in ["steps", "rate"] {
            assert_eq!(read(&format!("{key} = {value}")).unwrap_err().key, key);
        }
    }
}
