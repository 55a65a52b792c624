//! The bridge against the real Gymnasium.

mod common;

use std::time::Duration;

use common::*;
use qsweep_core::{Cancel, Env, Observations, Part, Role};
use qsweep_gym::{Audit, Python, Source};

fn scripted(kwargs: &str) -> Source {
    source("odd_envs:Scripted-v0", kwargs)
}

fn failure(source: Source) -> String {
    Player::of(source).and_then(|mut player| player.step(0)).unwrap_err().to_string()
}

#[test]
fn a_missing_interpreter_is_named() {
    let source = Source { python: Python::new("no-such-python"), ..source("CartPole-v1", "") };
    assert!(failure(source).contains("cannot start the Python interpreter `no-such-python`"));
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn cart_pole_moves_by_its_equations_until_it_falls() {
    let source = source("cartpole", "");
    let spec = inspect(source.clone()).spec;
    assert_eq!((spec.actions, spec.max_episode_steps, spec.success_return), (2, Some(500), Some(475.0)));
    assert!(matches!(&spec.observations, Observations::Continuous(ranges) if ranges[1][1] == f64::INFINITY));
    let mut player = Player::of(source).unwrap();
    let falls = |_: &u32| {
        let before = player.observation.clone();
        let step = player.step(1).unwrap();
        assert!((player.observation[0] - before[0] - 0.02 * before[1]).abs() < 1e-6);
        assert!((player.observation[1] - before[1] - 0.195).abs() < 0.01 && step.reward == 1.0);
        step.terminated
    };
    assert!((8..=11).contains(&(1..100).find(falls).unwrap()));
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn the_corridor_takes_its_length() {
    let mut player = Player::of(source("corridor_env:Corridor-v0", "length = 3")).unwrap();
    assert_eq!(player.env.spec().observations, Observations::Discrete(3));
    assert_eq!([0, 1, 1].map(|action| player.step(action).unwrap().terminated), [false, false, true]);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn spaces_become_a_state_or_their_parts() {
    use Observations::{Continuous, Discrete, Parts};
    let choice = |first, count| Part::Choice { first, count };
    let unknown = [f64::NEG_INFINITY, f64::INFINITY];
    for (space, see, observations, seen) in [
        ("Discrete(5, start=-2)", "np.int8(1)", Discrete(5), &[3.0][..]),
        ("Tuple([Discrete(4, start=1), Discrete(2)])", "3, True", Parts(vec![choice(1, 4), choice(0, 2)]), &[3., 1.]),
        ("MultiDiscrete([3, 5], start=[1, 0])", "[2, 4]", Parts(vec![choice(1, 3), choice(0, 5)]), &[2., 4.]),
        ("MultiBinary(3)", "np.array([1, 1, 0])", Parts(vec![Part::Bit; 3]), &[1., 1., 0.]),
        (
            "Box(0, 9, (2, 2), int)",
            "np.array([[1, 2], [3, 4]]).T",
            Parts(vec![Part::Whole([0., 9.]); 4]),
            &[1., 3., 2., 4.],
        ),
        ("Box(0, 255, (2,), np.uint8)", "np.uint8([7, 255])", Parts(vec![Part::Byte([0., 255.]); 2]), &[7., 255.]),
        ("Box(-3e38, 3e38, (1,))", "0.5", Continuous(vec![unknown]), &[0.5]),
        (
            "Dict(a=Box(0, 1, ()), b=Discrete(2))",
            "dict(b=1, a=0.25)",
            Parts(vec![Part::Real([0., 1.]), choice(0, 2)]),
            &[0.25, 1.],
        ),
    ] {
        let player = Player::of(scripted(&format!("space = '{space}'\nsee = '{see}'"))).unwrap();
        assert_eq!((player.env.spec().observations, &player.observation[..]), (observations, seen), "{space}");
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn only_boxes_of_booleans_or_bytes_in_three_dimensions_are_images() {
    for (shape, kind, is_image, channels) in [
        ("(5, 5, 3)", "np.uint8", true, (3, false)),
        ("(4, 9, 9)", "bool", true, (4, true)),
        ("(5, 5, 7)", "bool", true, (7, false)),
        ("(5, 5, 3)", "float", false, (3, false)),
        ("(5, 6)", "np.uint8", false, (1, false)),
    ] {
        let spec = inspect(scripted(&format!("space = 'Box(0, 1, {shape}, {kind})'\nsee = 'np.zeros({shape})'"))).spec;
        let grid = spec.grid.unwrap();
        assert_eq!((spec.is_image, (grid.channels, grid.channels_first)), (is_image, channels), "{shape} {kind}");
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn actions_rewards_and_truncation_pass_through() {
    let kwargs = "actions = 'Discrete(3, start=-1)'\nstep = 'see, np.float32([action]), np.False_, False, {}'";
    let mut player = Player::of(scripted(kwargs)).unwrap();
    assert_eq!(player.env.spec().max_episode_steps, Some(3));
    let steps = [0, 1, 2].map(|action| player.step(action).unwrap());
    assert_eq!(steps.map(|step| (step.reward, step.truncated)), [(-1.0, false), (0.0, false), (1.0, true)]);
    assert_eq!(inspect(scripted("max_episode_steps = 1e3")).spec.max_episode_steps, Some(1000));

    let kwargs =
        "actions = 'MultiDiscrete([2, 3], start=[0, 5])'\nstep = 'see, 10 * action[0] + action[1], False, False, {}'";
    let mut player = Player::of(scripted(kwargs)).unwrap();
    assert_eq!([0, 2, 4].map(|action| player.step(action).unwrap().reward), [5.0, 7.0, 16.0]);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn masks_come_from_info_or_from_a_method_in_any_usual_form() {
    let after_a_step = |actions: &str, mask: &str, action_mask| {
        let kwargs = format!("actions = '{actions}'\nstep = 'see, 0, False, False, dict(action_mask={mask})'");
        let mut player = Player::of(Source { action_mask, ..scripted(&kwargs) }).unwrap();
        player.step(0).unwrap();
        Vec::from_iter(player.env.available().among(player.env.spec().actions))
    };
    assert_eq!(after_a_step("Discrete(3)", "[True, False, True]", None), [0, 2]);
    assert_eq!(after_a_step("Discrete(3)", "[True, False, True]", Some(false)), [0, 1, 2]);
    assert_eq!(after_a_step("Discrete(70)", "np.arange(70) % 68 == 1", None), [1, 69]);
    assert_eq!(after_a_step("MultiDiscrete([2, 3])", "([0, 1], [1, 0, 1])", None), [3, 5]);
    assert_eq!(after_a_step("MultiDiscrete([2, 3])", "np.float32([0, 1, 1, 0, 1])", None), [3, 5]);
    let player = Player::of(source("awkward_envs:Cards", "")).unwrap();
    assert_eq!(player.env.available().among(5).count(), 4);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn returns_are_taken_beneath_the_wrappers_and_numbers_from_the_last_info() {
    let base = scripted("step = 'see, 5, self.steps == 2, False, dict(score=dict(best=[self.steps]))'");
    let wrappers = [("gymnasium.wrappers:ClipReward", "max_reward = 1"), ("awkward_envs:SkipFrames", "frames = 2")];
    let source = Source { record: vec!["score.best".into(), "absent".into()], ..wrapped(base, &wrappers) };
    let mut player = Player::of(source.clone()).unwrap();
    assert_eq!((player.step(0).unwrap().reward, player.env.unshaped_reward()), (2.0, 10.0));
    assert!(player.env.recorded()[0] == 2.0 && player.env.recorded()[1].is_nan());
    assert!(!inspect(Source { unshaped_returns: false, ..source }).spec.shapes_rewards);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn evaluation_has_the_statistics_of_training_and_does_not_add_to_them() {
    let base = scripted("space = 'Box(-99, 99, (1,))'\nsee = 'np.float32([self.steps])'");
    let env = inspect(wrapped(base.clone(), &[("gymnasium.wrappers:NormalizeObservation", "")]));
    let mut session = session();
    let mut training = Player::new(&mut session, &env, 0, Role::Training(0)).unwrap();
    let mut evaluation = Player::new(&mut session, &env, 0, Role::Evaluation).unwrap();
    (0..4).for_each(|_| drop(training.step(0)));
    evaluation.step(0).unwrap();
    // Training has seen 0 to 4, whose mean is 2 and whose variance is 2.
    assert!((evaluation.observation[0] + 0.5_f32.sqrt()).abs() < 1e-3, "{:?}", evaluation.observation);
    assert!((training.env.handle().statistics().unwrap()[0]["mean"][0].as_f64().unwrap() - 2.0).abs() < 1e-3);
    assert_eq!(env.unsaved_wrapper(), None);

    let cart_pole = source("CartPole-v1", "");
    assert_eq!(
        inspect(wrapped(cart_pole.clone(), &[("awkward_envs:SkipFrames", "frames = 2")])).unsaved_wrapper(),
        None
    );
    assert_eq!(inspect(wrapped(cart_pole, &[("awkward_envs:OverLargest", "")])).unsaved_wrapper(), Some("OverLargest"));
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn evaluation_plays_the_task_of_training_from_starts_of_its_own() {
    let env = inspect(source("awkward_envs:Drawn", ""));
    let mut session = session();
    let [training, evaluation, other] = [(7, Role::Training(0)), (7, Role::Evaluation), (8, Role::Training(0))]
        .map(|(seed, role)| Player::new(&mut session, &env, seed, role).unwrap().observation);
    // The first five numbers are the task, and the others the start.
    assert_eq!(training[..5], evaluation[..5]);
    assert!((5..8).all(|index| training[index] != evaluation[index]));
    assert!((0..8).all(|index| training[index] != other[index]));
    assert!(env.is_reproducible && env.instances_per_trip() > 1);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn runs_that_could_touch_each_other_are_found_out() {
    for habit in ["np.random.rand()", "random.random()", "self.tally.append(1)"] {
        assert_eq!(inspect(scripted(&format!("habit = '{habit}'"))).instances_per_trip(), 1, "{habit}");
        // Random play at the start does not come this far.
        let env = inspect(scripted(&format!("habit = 'self.steps == 2000 and {habit}'")));
        let mut session = session();
        for (steps, expected) in [(1999, Audit::Clean), (2000, Audit::Mingled)] {
            session.begin(2);
            let mut players = [0, 1].map(|seed| Player::new(&mut session, &env, seed, Role::Training(0)).unwrap());
            (0..steps).for_each(|_| drop(players[0].step(0)));
            assert_eq!(session.audit(), expected, "{habit}");
        }
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn an_environment_that_draws_from_outside_is_irreproducible_and_keeps_its_identity() {
    for see in ["os.urandom(1)[0]", "random.Random(int(time.time())).randrange(256)"] {
        let source = scripted(&format!("space = 'Discrete(256)'\nsee = '({see} + self.steps) % 256'"));
        let [first, second] = [source.clone(), source].map(inspect);
        assert!(!first.is_reproducible && first.identity == second.identity, "{see}");
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_limit_that_cannot_take_effect_is_refused() {
    let limited = |source, steps| Source { max_episode_steps: Some(steps), ..source }.inspect(&Cancel::default());
    for source in [source("awkward_envs:nested", ""), scripted("step = 'see, 0, False, self.steps % 200 == 0, {}'")] {
        assert!(limited(source.clone(), 1000).err().unwrap().0.contains("after 200 steps"));
        assert!(limited(source, 100).is_ok());
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_hang_is_named_with_its_place() {
    let source = Source { timeout: Duration::from_millis(300), ..scripted("habit = 'time.sleep(600)'") };
    let message = failure(source);
    assert!(message.contains("no answer for 0.3 s") && (message.contains("in step") || !cfg!(unix)), "{message}");
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn keyword_arguments_keep_their_types() {
    let kwargs = r#"
        step = 'see, repr(self.more) == "{\u0027x\u0027: [1, 2.0, -inf, nan, True, {\u0027타깃\u0027: 1e-07}]}", False, False, {}'
        x = [1, 2.0, -inf, nan, true, { "타깃" = 1e-7 }]"#;
    assert_eq!(Player::of(scripted(kwargs)).unwrap().step(0).unwrap().reward, 1.0);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_run_depends_on_its_seed_alone() {
    let source = scripted(
        "space = 'Box(0, 1, (6,))'
        see = '''[random.random(), np.random.rand(), self.np_random.random(), self.observation_space.sample()[0],
            hash('text') % 999, self.steps]'''",
    );
    let env = inspect(source);
    let run = |seed, with_evaluation: bool| {
        let mut session = session();
        let mut player = Player::new(&mut session, &env, seed, Role::Training(0)).unwrap();
        [(); 3].map(|()| {
            if with_evaluation {
                Player::new(&mut session, &env, seed, Role::Evaluation).unwrap().step(0).unwrap();
            }
            player.step(0).unwrap();
            player.observation.clone()
        })
    };
    let (first, other) = (run(7, false), run(8, false));
    assert!((0..4).all(|index| first[0][index] != other[0][index] && first[0][index] != first[1][index]));
    assert_eq!(run(7, true), first);
    assert_eq!(std::thread::scope(|scope| scope.spawn(|| run(7, false)).join().unwrap()), first);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn printing_and_reading_do_no_harm() {
    let habit =
        r#"habit = 'print("타깃" * 50000), os.write(1, b"x" * 99999), os.write(2, b"y" * 99999), sys.stdin.read()'"#;
    let mut player = Player::of(scripted(&format!("{habit}\nsee = 'self.steps % 2'"))).unwrap();
    for step in 1..10 {
        player.step(0).unwrap();
        assert_eq!(player.observation, [(step % 2) as f32]);
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn dropping_an_instance_closes_it() {
    let folder = tempfile::tempdir().unwrap();
    let mark = folder.path().join("closed");
    let env = Player::of(scripted(&format!("on_close = 'os.mkdir({mark:?})'"))).unwrap();
    std::fs::remove_dir(&mark).unwrap();
    assert!(!mark.exists());
    drop(env);
    assert!(mark.exists());
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn faults_are_explained() {
    for (source, words) in [
        (source("CartPol-v1", ""), &["CartPole"][..]),
        (source("CartPole-v1", "colour = 1"), &["colour"]),
        (source("no_such_module:Env-v0", ""), &["No module named 'no_such_module'"]),
        (source("corridor_env.py:Corridor-v0", ""), &["without `.py`"]),
        (source("Pendulum-v1", ""), &["action space Box", "DiscretizeAction"]),
        (source("MiniGrid-Empty-5x5-v0", ""), &["`gym:minigrid:MiniGrid-Empty-5x5-v0`"]),
        (source("old_gym_env:Old", ""), &["import gymnasium as gym"]),
        (source("odd_envs:Nothing-v0", ""), &["no class or function"]),
        (wrapped(scripted(""), &[("gymnasium.wrappers.ClipReward", "")]), &["`gymnasium.wrappers:ClipReward`"]),
        (scripted("space = 'Dict(a=Discrete(2), b=Text(5))'"), &["FilterObservation", r#"["a"]"#]),
        (scripted("actions = 'MultiDiscrete([300, 300])'"), &["90000 actions", "65536"]),
        (scripted("step = 'see, 0, False, False, dict(action_mask=[0, 0])'"), &["allows no action"]),
        (scripted("step = 'see, 0, False, False, dict(action_mask=[1])'"), &["a 0 or a 1 for each of the 2"]),
        (scripted("space = 'Text(5)'"), &["observation space Text", "not supported"]),
        (scripted("space = 'Discrete(10**9)'"), &["limit"]),
        (scripted("see = '2'"), &["observation 2 is outside", "Discrete(2)"]),
        (scripted("see = '0.5'"), &["outside"]),
        (scripted("space = 'Dict(a=Discrete(2))'\nsee = '{}'"), &["lacks the part ['a']"]),
        (scripted("space = 'Box(0, 1, (2,))'\nsee = 'np.zeros(3)'"), &["shape (3,)", "(2,)"]),
        (scripted("space = 'Box(0, 1, (2,))'\nsee = '[0, np.nan]'"), &["NaN at index 1"]),
        (scripted("step = 'see, np.nan, False, False, {}'"), &["reward NaN"]),
        (scripted("step = 'see, 0, False, {}'"), &["terminated, truncated"]),
        (scripted("habit = '1 / 0'"), &["ZeroDivisionError", "odd_envs.py", "in step"]),
        (scripted("habit = 'sys.exit(3)'"), &["SystemExit: 3"]),
        (scripted(r#"habit = 'os.write(2, b"farewell"), os._exit(3)'"#), &["crashed", "3)", "farewell"]),
        (scripted("habit = 'os.abort()'"), &["crashed", "odd_envs.py", "in step"]),
    ] {
        let message = failure(source);
        assert!(words.iter().all(|word| message.contains(word)) && !message.contains("qsweep_worker"), "{message}");
    }
}

#[cfg(unix)]
mod on_unix {
    use std::os::unix::fs::PermissionsExt;
    use std::process::{Command, Stdio};

    use super::*;

    fn eventually(mut is_so: impl FnMut() -> bool) -> bool {
        (0..600).any(|_| {
            std::thread::sleep(Duration::from_millis(50));
            is_so()
        })
    }

    #[test]
    #[ignore = "needs Python with Gymnasium"]
    fn a_launcher_may_print_and_gymnasium_may_be_missing() {
        let (folder, source) = (tempfile::tempdir().unwrap(), scripted(""));
        let launch = |name: &str, options: &str| {
            let path = folder.path().join(name);
            // Written by another process, so that no sibling test's fork holds it open for writing.
            let script = format!("#!/bin/sh\nprintf welcome\n{:?} {options} \"$@\"\n", source.python.interpreter);
            Command::new("sh").args(["-c", r#"printf %s "$0" > "$1""#, &script]).arg(&path).status().unwrap();
            std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
            Source { python: Python::new(path), ..source.clone() }
        };
        assert_eq!(inspect(launch("chatty", "")).spec.success_return, Some(2.5));
        assert!(failure(launch("bare", "-S -E")).contains("pip install gymnasium"));
    }

    #[test]
    #[ignore = "needs Python with Gymnasium"]
    fn a_crash_is_seen_although_a_fork_lives_on() {
        assert!(failure(scripted("habit = 'os._exit(1) if os.fork() else time.sleep(600)'")).contains("crashed"));
    }

    /// The test runs itself as the process that is killed.
    #[test]
    #[ignore = "needs Python with Gymnasium"]
    fn no_child_outlives_a_killed_parent() {
        if let Ok(path) = std::env::var("QSWEEP_TEST_PIDS") {
            // Through PyDLL the call keeps the interpreter's lock, as stuck C code does.
            let pids = r#"[os.getpid(), subprocess.Popen(["sleep", "600"]).pid]"#;
            let report = format!(r#"print(*{pids}, file=open({path:?}, "w"), flush=True)"#);
            panic!("{}", failure(scripted(&format!("habit = '{report}, ctypes.PyDLL(None).sleep(600)'"))));
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut parent = Command::new(std::env::current_exe().unwrap())
            .args(["--ignored", "no_child_outlives_a_killed_parent"])
            .env("QSWEEP_TEST_PIDS", file.path())
            .stdout(Stdio::null())
            .spawn()
            .unwrap();
        let pids = || std::fs::read_to_string(file.path()).unwrap();
        let living = || {
            let states = Command::new("ps").args(["-o", "stat=", "-p", &pids().trim().replace(' ', ",")]).output();
            String::from_utf8(states.unwrap().stdout).unwrap().lines().filter(|state| !state.contains('Z')).count()
        };
        let started = eventually(|| pids().ends_with('\n') && living() == 2);
        parent.kill().unwrap();
        parent.wait().unwrap();
        assert!(started && eventually(|| living() == 0));
    }
}
