//! A run is a pure function of its settings and seed.

use qsweep_qnet::SimdLevel;

use crate::Sandbox;

#[test]
fn tables_have_the_same_bytes_on_any_thread_count_and_simd_level() {
    let (sandbox, sweep) = (Sandbox::new(), "sweep --seeds 3 --set run.episodes=25");
    sandbox.run(&format!("{sweep} --threads 1 --out first"));
    for (threads, level) in (2..).zip(SimdLevel::available().into_iter().map(SimdLevel::name)) {
        sandbox.run(&format!("{sweep} --threads {threads} --simd {level} --out {level}"));
        assert_eq!(sandbox.tables(level), sandbox.tables("first"), "{level}");
    }
}

#[test]
fn train_plays_the_episodes_of_that_seed_in_the_sweep() {
    let sandbox = Sandbox::new();
    sandbox.run("sweep small.toml --episodes-csv --set run.evaluate_every_steps=50 --out out");
    for arm in ["table", "net"] {
        let rows = sandbox.rows("out/episodes.csv").into_iter().filter(|row| row["arm"] == arm && row["seed"] == "2");
        let swept: Vec<_> =
            rows.map(|row| ["episode", "length", "return"].map(|column| row[column].clone()).to_vec()).collect();
        let text = sandbox.run(&format!("train small.toml --arm {arm} --seed 2"));
        let trained: Vec<Vec<_>> =
            text.lines().skip(1).take(30).map(|line| line.split_whitespace().take(3).collect()).collect();
        assert_eq!(trained, swept);
    }
    sandbox.run("sweep small.toml --out out");
    assert!(!sandbox.path("out/episodes.csv").exists());
}

#[test]
fn shards_are_even_and_add_up_to_the_whole() {
    let (sandbox, sweep) = (Sandbox::new(), "sweep small.toml --seeds 5");
    sandbox.run(&format!("{sweep} --out whole"));
    assert_eq!([0, 1].map(|shard| sandbox.trains(&format!("{sweep} --shard {shard}/3 --out shared"))), [4, 3]);
    let partial = sandbox.run("report shared");
    assert!(partial.to_lowercase().contains("partial") && sandbox.rows("shared/runs.csv").len() == 7, "{partial}");

    assert_eq!(sandbox.trains(&format!("{sweep} --shard 2/3 --out elsewhere")), 3);
    for file in sandbox.stored("elsewhere", ".runs") {
        std::fs::copy(&file, sandbox.path("shared/qsweep-store").join(file.file_name().unwrap())).unwrap();
    }
    assert!(!sandbox.run("report shared").to_lowercase().contains("partial"));
    assert_eq!(sandbox.tables("shared"), sandbox.tables("whole"));
}

#[test]
fn diverged_runs_stay_in_every_count() {
    let sandbox = Sandbox::new();
    sandbox.run("sweep small.toml --set arm.net.learning_rate=1e30 --out out");
    for row in sandbox.rows("out/runs.csv") {
        assert_eq!((row["diverged"] == "true", &*row["episodes"]), (row["arm"] == "net", "30"));
    }
    assert!(sandbox.rows("out/curves.csv").iter().all(|row| row["n"] == "4"));
    assert!(sandbox.path("out/td-loss.png").exists());
}
