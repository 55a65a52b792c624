//! The bridge against the real Gymnasium. `QSWEEP_PYTHON` names the interpreter.

mod common;

use std::path::Path;

use qsweep_core::{Env, EnvError, Observations, Purpose, Step, Stream};
use qsweep_gym::Source;

fn source(id: &str, kwargs: &str) -> Source {
    common::source_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests"), id, kwargs)
}

fn scripted(kwargs: &str) -> Source {
    source("odd_envs:Scripted-v0", kwargs)
}

struct Player {
    env: Box<dyn Env>,
    stream: Stream,
    observation: Vec<f32>,
}

impl Player {
    fn new(source: &Source, seed: u64) -> Result<Self, EnvError> {
        let (mut env, mut stream) = (source.make()?, Stream::new(seed, Purpose::Resets));
        let mut observation = vec![0.0; env.spec().observations.width()];
        env.reset(&mut stream, &mut observation)?;
        Ok(Self { env, stream, observation })
    }

    fn step(&mut self, action: usize) -> Result<Step, EnvError> {
        self.env.step(action, &mut self.stream, &mut self.observation)
    }
}

fn failure(source: &Source) -> String {
    Player::new(source, 0).and_then(|mut player| player.step(0)).unwrap_err().to_string()
}

#[test]
fn a_missing_interpreter_is_named() {
    let source = Source { python: "no-such-python".into(), ..source("CartPole-v1", "") };
    assert!(failure(&source).contains("cannot start the Python interpreter `no-such-python`"));
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn cart_pole_moves_by_its_equations_until_it_falls() {
    let source = source("cartpole", "");
    let spec = source.inspect().unwrap().spec;
    assert_eq!((spec.actions, spec.max_episode_steps, spec.success_return), (2, Some(500), Some(475.0)));
    assert!(matches!(&spec.observations, Observations::Continuous(ranges) if ranges[1][1] == f64::INFINITY));
    let mut player = Player::new(&source, 0).unwrap();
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
    let mut player = Player::new(&source("corridor_env:Corridor-v0", "length = 3"), 0).unwrap();
    assert_eq!(player.env.spec().observations, Observations::Discrete(3));
    assert_eq!([0, 1, 1].map(|action| player.step(action).unwrap().terminated), [false, false, true]);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn spaces_become_an_index_or_a_vector() {
    use Observations::{Continuous, Discrete};
    let unknown = [f64::NEG_INFINITY, f64::INFINITY];
    for (space, see, observations, seen) in [
        ("Discrete(5, start=-2)", "np.int8(1)", Discrete(5), &[3.0][..]),
        ("Tuple([Discrete(3), Discrete(4, start=1), Discrete(2)])", "2, 3, True", Discrete(24), &[21.0]),
        ("MultiDiscrete([3, 5], start=[1, 0])", "[2, 4]", Discrete(15), &[9.0]),
        ("MultiBinary(3)", "np.array([1, 1, 0])", Discrete(8), &[6.0]),
        ("MultiDiscrete([300, 300])", "[7, 8]", Continuous(vec![[-0.5, 299.5]; 2]), &[7.0, 8.0]),
        ("Box(0, 9, (2, 2), int)", "np.array([[1, 2], [3, 4]]).T", Continuous(vec![[0.0, 9.0]; 4]), &[1., 3., 2., 4.]),
        ("Box(-3e38, 3e38, (1,))", "[0.5]", Continuous(vec![unknown]), &[0.5]),
        (
            "Dict(a=Box(0, 1, ()), b=Discrete(2))",
            "dict(b=1, a=0.25)",
            Continuous(vec![[0., 1.], [-0.5, 1.5]]),
            &[0.25, 1.],
        ),
    ] {
        let player = Player::new(&scripted(&format!("space = '{space}'\nsee = '{see}'")), 0).unwrap();
        assert_eq!((player.env.spec().observations, &player.observation[..]), (observations, seen), "{space}");
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn actions_rewards_and_truncation_pass_through_without_a_time_limit() {
    let kwargs = "actions = 'Discrete(3, start=-1)'\nstep = 'see, np.float32(action), np.False_, self.steps == 5, {}'";
    let mut player = Player::new(&scripted(kwargs), 0).unwrap();
    assert_eq!(player.env.spec().max_episode_steps, Some(3));
    let steps = [0, 1, 2, 2, 0].map(|action| player.step(action).unwrap());
    assert_eq!(steps.map(|step| step.reward), [-1.0, 0.0, 1.0, 1.0, -1.0]);
    assert_eq!(steps.map(|step| step.truncated), [false, false, false, false, true]);
    assert_eq!(scripted("max_episode_steps = 1e3").make().unwrap().spec().max_episode_steps, Some(1000));
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn keyword_arguments_keep_their_types() {
    let kwargs = r#"
        step = 'see, repr(self.more) == "{\u0027x\u0027: [1, 2.0, -inf, nan, True, {\u0027타깃\u0027: 1e-07}]}", False, False, {}'
        x = [1, 2.0, -inf, nan, true, { "타깃" = 1e-7 }]"#;
    assert_eq!(Player::new(&scripted(kwargs), 0).unwrap().step(0).unwrap().reward, 1.0);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_run_depends_on_its_seed_alone() {
    let source = scripted(
        "space = 'Box(0, 1, (6,))'
        see = '''[random.random(), np.random.rand(), self.np_random.random(), self.observation_space.sample()[0],
            hash('text') % 999, self.steps]'''",
    );
    let run = |seed, with_evaluation: bool| {
        let mut player = Player::new(&source, seed).unwrap();
        [(); 3].map(|()| {
            if with_evaluation {
                Player::new(&source, 99).unwrap().step(0).unwrap();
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
    let mut player = Player::new(&scripted(&format!("{habit}\nsee = 'self.steps % 2'")), 0).unwrap();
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
    let env = scripted(&format!("on_close = 'os.mkdir({mark:?})'")).make().unwrap();
    assert!(!mark.exists());
    drop(env);
    assert!(mark.exists());
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn faults_are_explained_and_cost_no_other_run() {
    for (source, words) in [
        (source("CartPol-v1", ""), &["CartPole"][..]),
        (source("CartPole-v1", "colour = 1"), &["colour"]),
        (source("no_such_module:Env-v0", ""), &["No module named 'no_such_module'"]),
        (source("corridor_env.py:Corridor-v0", ""), &["without `.py`"]),
        (source("Pendulum-v1", ""), &["action space Box", "Discrete"]),
        (scripted("space = 'Text(5)'"), &["observation space Text", "not supported"]),
        (scripted("space = 'Discrete(10**9)'"), &["limit"]),
        (scripted("see = '2'"), &["observation 2 is outside", "Discrete(2)"]),
        (scripted("see = '0.5'"), &["outside"]),
        (scripted("space = 'Dict(a=Discrete(2))'\nsee = '{}'"), &["lacks the part ['a']"]),
        (scripted("space = 'Box(0, 1, (2,))'\nsee = 'np.zeros(3)'"), &["shape (3,)", "(2,)"]),
        (scripted("space = 'Box(0, 1, (2,))'\nsee = '[0, np.nan]'"), &["NaN at index 1"]),
        (scripted("step = 'see, np.nan, False, False, {}'"), &["reward NaN"]),
        (scripted("step = 'see, 0, False, {}'"), &["terminated, truncated", "(0, 0, False, {})"]),
        (scripted("habit = '1 / 0'"), &["ZeroDivisionError", "odd_envs.py", "in step"]),
        (scripted("habit = 'sys.exit(3)'"), &["SystemExit: 3"]),
        (scripted(r#"habit = 'os.write(2, b"farewell"), os._exit(3)'"#), &["crashed", "3)", "farewell"]),
        (scripted("habit = 'os.abort()'"), &["crashed", "odd_envs.py", "in step"]),
    ] {
        let message = failure(&source);
        assert!(words.iter().all(|word| message.contains(word)) && !message.contains("qsweep_worker"), "{message}");
        Player::new(&scripted(""), 0).unwrap().step(0).unwrap();
    }
}

#[cfg(unix)]
mod on_unix {
    use std::os::unix::fs::PermissionsExt;
    use std::process::{Command, Stdio};
    use std::time::Duration;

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
            let script = format!("#!/bin/sh\nprintf welcome\n{:?} {options} \"$@\"\n", source.python);
            Command::new("sh").args(["-c", r#"printf %s "$0" > "$1""#, &script]).arg(&path).status().unwrap();
            std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
            Source { python: path, ..source.clone() }
        };
        assert_eq!(launch("chatty", "").inspect().unwrap().spec.success_return, Some(2.5));
        assert!(failure(&launch("bare", "-S -E")).contains("pip install gymnasium"));
    }

    #[test]
    #[ignore = "needs Python with Gymnasium"]
    fn a_crash_is_seen_although_a_fork_lives_on() {
        assert!(failure(&scripted("habit = 'os._exit(1) if os.fork() else time.sleep(600)'")).contains("crashed"));
    }

    /// The test runs itself as the process that is killed.
    #[test]
    #[ignore = "needs Python with Gymnasium"]
    fn no_child_outlives_a_killed_parent() {
        if let Ok(path) = std::env::var("QSWEEP_TEST_PIDS") {
            // Through PyDLL the call keeps the interpreter's lock, as stuck C code does.
            let pids = r#"[os.getpid(), subprocess.Popen(["sleep", "600"]).pid]"#;
            let report = format!(r#"print(*{pids}, file=open({path:?}, "w"), flush=True)"#);
            panic!("{}", failure(&scripted(&format!("habit = '{report}, ctypes.PyDLL(None).sleep(600)'"))));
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
