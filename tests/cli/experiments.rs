//! Experiment files and options: what they mean, and how faults in them are reported.

use crate::{SMALL, Sandbox};

#[test]
fn a_fault_in_a_file_is_named_with_its_line_before_any_work() {
    let sandbox = Sandbox::new();
    for (right, wrong, parts) in [
        ("hidden = [9]", "hiden = [9]", &["bad.toml:15", "`hiden`", "did you mean `hidden`"][..]),
        ("hidden = [9]", "hidden = 9", &["bad.toml:15", "`hidden`", "a list"]),
        ("hidden = [9]", "hidden = [9, 0]", &["bad.toml:15", "at least 1"]),
        ("hidden = [9]", "hidden = [9", &["bad.toml:15"]),
        ("hidden = [9]", "gamma = 0.5", &["bad.toml:15", "did you mean `discount`"]),
        ("hidden = [9]", "discount = [0.5, 0.9]", &["bad.toml:15", "`grid.discount`"]),
        ("seeds = 4", "discount = 0.5", &["bad.toml:2", "did you mean `arm.table.discount`"]),
        ("hidden = [9]", "adam_epsilon = 0.1", &["bad.toml:15", "did you mean `optimizer_epsilon`"]),
        ("hidden = [9]", "tune.discount = { log = [0, 1] }", &["bad.toml:15", "above zero"]),
        ("hidden = [9]", "tune.discount = { linear = [0.5, 2] }", &["bad.toml:15", "at most 1"]),
        ("seeds = 4", "baseline = 'nett'", &["bad.toml:2", "did you mean `net`"]),
        ("hidden = [9]", "discount = 1.5", &["bad.toml:15", "`discount`", "at most 1"]),
        ("hidden = [9]", "learning_rate = nan", &["bad.toml:15", "finite"]),
        ("hidden = [9]", "loss = 'hubert'", &["bad.toml:15", "did you mean `huber`"]),
        ("hidden = [9]", "sync_every_steps = 5", &["bad.toml:15", "a key of dqn-target"]),
        ("hidden = [9]", "steps = 5", &["bad.toml:15", "did you mean `run.steps`"]),
        ("hidden = [9]", "replay_capacity = 5", &["bad.toml:15", "never fill"]),
        ("hidden = [9]", "like = 'tabel'", &["bad.toml:15", "did you mean `table`"]),
        ("hidden = [9]", "like = 'net'", &["bad.toml:15", "circle"]),
        ("hidden = [9]", "grid.discount = 0.5", &["bad.toml:15", "a list of values"]),
        ("hidden = [9]", "grid.discount = [1, 1.0]", &["bad.toml:15", "twice"]),
        ("hidden = [9]", "hidden = [9]\ngrid.hidden = [[1]]", &["bad.toml:16", "clashes"]),
        ("hidden = [9]", "on.CartPole-v0.discount = 1", &["bad.toml:15", "did you mean `CartPole-v1`"]),
        ("hidden = [9]", "published = [{ source = 'x' }]", &["bad.toml:15", "`values`"]),
        ("algorithm = \"dqn\"", "algoritm = 'dqn'", &["bad.toml:14", "did you mean `algorithm`"]),
        ("\"dqn\"", "'ddqn'", &["bad.toml:14", "did you mean `dqn`"]),
        ("CartPole-v1", "Cartpole", &["bad.toml:5", "did you mean `CartPole-v"]),
        ("name =", "nme =", &["bad.toml:5", "did you mean `name`"]),
        ("episodes = 30", "episodes = 1.5", &["bad.toml:8", "whole number"]),
        ("episodes = 30", "episodes = 30\nsteps = 9", &["bad.toml:9", "clashes"]),
        ("episodes = 30", "episods = 30", &["bad.toml:8", "did you mean `episodes`"]),
        ("seeds = 4", "seeds = 0", &["bad.toml:2", "`seeds`"]),
        ("seeds = 4", "seed = 4", &["bad.toml:2", "did you mean `seeds`"]),
        ("seeds = 4", "measure = 'mean_retrun'", &["bad.toml:2", "did you mean `mean_return`"]),
        ("seeds = 4", "measure = 'steps_to_solve'", &["bad.toml:2", "`episodes_to_solve`"]),
        ("seeds = 4", "measure = 'evaluation_return'", &["bad.toml:2", "never evaluated"]),
        ("[arm.net]", "[arms.net]", &["bad.toml:13", "did you mean `arm`"]),
    ] {
        sandbox.write("bad.toml", SMALL.replace(right, wrong));
        sandbox.refuses("sweep bad.toml", parts);
    }
    assert!(!sandbox.path("results").exists());
}

#[test]
fn a_fault_in_an_option_is_named() {
    let sandbox = Sandbox::new();
    sandbox.refuses("sweep cartpol", &["did you mean `cartpole`"]);
    sandbox.refuses("sweep --arm dqn-targt", &["--arm", "did you mean `dqn-target`"]);
    sandbox.refuses("sweep --set arm.dqnn.hidden=[3]", &["--set", "did you mean `dqn`"]);
    sandbox.refuses("sweep --set arm.dqn.hidden=[3", &["--set arm.dqn.hidden=[3"]);
    sandbox.refuses("sweep --set title.x=1", &["not a table"]);
    sandbox.refuses("sweep --set seeds", &["KEY=VALUE"]);
    sandbox.refuses("sweep --seeds 5..5", &["--seeds"]);
    sandbox.refuses("sweep --shard 3/3", &["I/N"]);
    sandbox.refuses("sweep --threads 0", &["--threads"]);
    sandbox.refuses("sweep --simd mmx", &["portable"]);
    sandbox.refuses("sweep --out small.toml", &["small.toml"]);
    sandbox.refuses("report .", &["not a folder that `qsweep sweep` wrote"]);
    sandbox.refuses("train", &["--arm", "tabular, dqn, dqn-target"]);
    sandbox.refuses("train cleanrl --arm c51", &["--env", "Acrobot-v1"]);
    assert!(!sandbox.path("results").exists());
}

#[test]
fn input_past_a_limit_is_refused_by_name() {
    let sandbox = Sandbox::new();
    let thirty_two = format!("{:?}", Vec::from_iter(1..=32)).replace(' ', "");
    for (options, key) in [
        ("--set arm.net.hidden=[60000,60000]", "`hidden`"),
        ("--set arm.net.replay_capacity=1e9", "`replay_capacity`"),
        (
            "--set arm.net.hidden=[60000] --set arm.net.batch_size=60000 --set arm.net.replay_capacity=1e5",
            "`batch_size`",
        ),
        ("--set arm.table.bins=10000", "`bins`"),
        ("--seeds 600000", "`seeds`"),
        ("--set run.steps=1e12", "`run.steps`"),
        (
            &format!("--set arm.net.grid.batch_size={thirty_two} --set arm.net.grid.return_steps={thirty_two}"),
            "1000 cells",
        ),
    ] {
        sandbox.refuses(&format!("sweep small.toml {options}"), &[key]);
    }
    sandbox.write("huge.toml", "#".repeat(2 << 20));
    sandbox.refuses("sweep huge.toml", &["1 MiB"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_sweep_that_would_not_fit_the_memory_uses_fewer_threads_or_is_refused() {
    let sandbox = Sandbox::new();
    let within = |megabytes: u32| {
        let sweep = "sweep small.toml --arm net --threads 4 --set arm.net.replay_capacity=1e7 --set run.episodes=2";
        let output = sandbox.shell(&format!("ulimit -v {}; exec \"$0\" {sweep}", 1000 * megabytes));
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    };
    let (status, text) = within(400);
    assert!(status == Some(2) && text.contains("of memory") && !sandbox.path("results").exists(), "{text}");
    let (status, text) = within(1600);
    assert!(status == Some(0) && text.contains("has room for only"), "{text}");
}

#[test]
fn like_grids_and_environment_lists_expand_in_order() {
    let sandbox = Sandbox::new();
    let file = r#"
        seeds = "3..5"
        env.name = ["Maze", "FrozenLake-v1"]
        env.is_slippery = false
        run.steps = 200
        [arm.b]
        algorithm = "dqn-target"
        hidden = [4]
        grid.sync_every_steps = [1, 1e1]
        grid.learning_rate = [0.1, 1]
        [arm.a]
        like = "b"
        algorithm = "sarsa"
        on.Maze.run.episodes = 2
        [arm.c]
        like = "a"
        learning_rate = 0.5
        env.name = "Taxi-v4"
    "#;
    sandbox.write("grid.toml", file);
    sandbox.run("sweep grid.toml --set arm.b.grid.learning_rate=[0.1,0.2]");
    let rows = sandbox.rows("results/grid/runs.csv");
    let cells = |env: &str| {
        Vec::from_iter(rows.iter().filter(|row| row["env"] == env && row["seed"] == "4").map(|row| row["arm"].as_str()))
    };
    let b = [(1, 0.1), (1, 0.2), (10, 0.1), (10, 0.2)]
        .map(|(sync, rate)| format!("b[sync_every_steps={sync},learning_rate={rate}]"));
    assert_eq!(cells("Maze"), [&b[..], &["a[learning_rate=0.1]".into(), "a[learning_rate=0.2]".into()]].concat());
    assert_eq!((cells("FrozenLake-v1"), cells("Taxi-v4"), rows.len()), (cells("Maze"), vec!["c"], 26));
    for row in &rows {
        let (column, budget) =
            if row["env"] == "Maze" && row["arm"].starts_with('a') { ("episodes", "2") } else { ("steps", "200") };
        assert_eq!(row[column], budget);
    }
    assert_eq!((&*rows[2]["sync_every_steps"], &*rows[2]["learning_rate"]), ("1", "0.2"));

    let (tables, resolved) = (sandbox.tables("results/grid"), sandbox.read("results/grid/experiment.toml"));
    for round in 1..=5 {
        let from = if round == 1 { "results/grid".into() } else { format!("round{}", round - 1) };
        sandbox.run(&format!("sweep {from}/experiment.toml --out round{round}"));
        assert_eq!(sandbox.read(&format!("round{round}/experiment.toml")), resolved);
        assert_eq!(sandbox.tables(&format!("round{round}")), tables);
    }
}

#[test]
fn files_as_people_save_them_give_the_same_results() {
    let sandbox = Sandbox::new();
    let file = "seeds = 3\n[env]\nname = 'Maze'\nmap_file = '내 미로/a maze.txt'\n[run]\nsteps = 100_000\n[arm.q]\nalgorithm = 'q-learning'\n";
    let maze = "S.#\n..#\n#.G\n";
    let as_on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    sandbox.write("clean/e.toml", file);
    sandbox.write("clean/내 미로/a maze.txt", maze);
    sandbox.write(
        "my 실험/e.toml",
        as_on_windows(&file.replace("'Maze'", "'MAZE'").replace("q-learning", "Q-Learning").replace("100_000", "1e5")),
    );
    sandbox.write("my 실험/내 미로/a maze.txt", as_on_windows(maze));
    sandbox.run("sweep clean/e.toml --out out");
    let clean = sandbox.tables("out");
    assert_eq!(sandbox.trains("sweep 'my 실험/e.toml' --out out"), 0);
    assert_eq!(sandbox.tables("out"), clean);
    // PowerShell 5 redirects output as UTF-16.
    sandbox.write("clean/e.toml", Vec::from_iter(as_on_windows(file).encode_utf16().flat_map(u16::to_le_bytes)));
    assert_eq!(sandbox.trains("sweep clean/e.toml --out out"), 0);
}

#[test]
fn a_fault_in_a_maze_is_named_with_its_file_and_line() {
    let sandbox = Sandbox::new();
    sandbox.write("ragged.txt", "S.#\n..\n#.G\n");
    sandbox.refuses("train maze --set env.map_file=ragged.txt", &["ragged.txt:2"]);
    sandbox.refuses("train maze --set env.map_file=none.txt", &["none.txt"]);
    sandbox.write("inline.toml", "arm.q.algorithm = 'sarsa'\n[env]\nname = 'Maze'\nmap = '''\nS.#\n..\n#.G'''");
    sandbox.refuses("train inline.toml", &["inline.toml:6"]);
}

#[test]
fn a_key_without_effect_gets_a_warning() {
    let (_, stderr) = Sandbox::new().expect(0, "train maze --set arm.q-learning.epsilon_schedule=constant");
    assert!(stderr.contains("`epsilon_factor_per_episode` has no effect"), "{stderr}");
    let options = "--set run.episodes=9 --set arm.net.run.episodes=3 --set arm.net.priority_exponent=1";
    let (_, stderr) = Sandbox::new().expect(0, &format!("sweep small.toml --arm net {options}"));
    assert!(
        stderr.contains("--set run.episodes=9: has no effect") && stderr.contains("`priority_exponent` has no effect"),
        "{stderr}"
    );
}

#[test]
fn a_dry_run_lists_the_cells_and_writes_nothing() {
    let sandbox = Sandbox::new();
    let text = sandbox.run("sweep small.toml --dry-run --set arm.net.grid.batch_size=[8,16]");
    assert!(text.contains("net[batch_size=16]") && text.contains("12 runs: 0 stored, 12 to train"), "{text}");
    assert!(!sandbox.path("results").exists());
}

#[test]
fn a_closed_pipe_is_no_failure() {
    for line in ["list", "show cartpole", "train maze", "completions bash"] {
        let (_, writer) = std::io::pipe().unwrap();
        let output = Sandbox::new().command(line).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{line}: {output:?}");
    }
}

#[test]
fn odd_arm_names_stay_text_and_come_back_through_compare() {
    let (sandbox, names) = (Sandbox::new(), ["<b>&_%", "=1+1", "../x", "타깃"]);
    let arms = names.map(|name| format!("arm.'{name}'.algorithm = 'random'\n")).concat();
    sandbox.write("odd.toml", format!("seeds = 3\nenv.name = 'CartPole-v1'\nrun.episodes = 5\n{arms}"));
    sandbox.run("sweep odd.toml --out out --set arm.\"=1+1\".algorithm=sarsa");
    assert_eq!(sandbox.trains("sweep out/experiment.toml --out out"), 0);
    assert!(!sandbox.read("out/report.html").contains("<b>") && !sandbox.read("out/runs.csv").contains(",=1+1"));
    let text = sandbox.run("compare out --out again");
    assert!(names.iter().all(|name| text.contains(name)), "{text}");
    let arms = |folder: &str| {
        Vec::from_iter(sandbox.rows(&format!("{folder}/runs.csv")).into_iter().map(|row| row["arm"].clone()))
    };
    assert_eq!(arms("again"), arms("out"));
}
