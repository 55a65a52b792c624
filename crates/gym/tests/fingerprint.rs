//! What changes an environment's fingerprint, and what must not.

mod common;

use std::path::Path;

const CORRIDOR: &str = include_str!("corridor_env.py");

fn write(folder: &Path, name: &str, text: &str) {
    let path = folder.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}

/// Each edit is a file, its new text and whether the fingerprint must change.
fn check(id: &str, files: &[(&str, &str)], edits: &[(&str, &str, bool)]) {
    let fingerprint = |folder: &Path| common::inspect(common::source_in(folder, id, "")).identity;
    let root = tempfile::tempdir().unwrap();
    let [here, there] = ["here", "다른 곳/there"].map(|name| root.path().join(name));
    for (name, text) in files {
        write(&here, name, text);
        write(&there, name, text);
    }
    let mut before = fingerprint(&there);
    assert_eq!(fingerprint(&here), before);
    for &(name, text, matters) in edits {
        write(&here, name, text);
        let after = fingerprint(&here);
        assert_eq!(after != before, matters, "{name}");
        before = after;
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_module_counts_with_what_it_imports_and_reads() {
    let module = format!(
        "import helper, pathlib\n{CORRIDOR}\ndef later():\n    import lazy\n\
         (pathlib.Path(__file__).parent / 'level.txt').read_text()\n\
         with open(__file__ + '.log', 'a') as log:\n    log.write('loaded')\n"
    );
    let files = [("corridor_env.py", &*module), ("helper.py", "A = 1"), ("lazy.py", ""), ("level.txt", "easy")];
    let edits = [
        ("corridor_env.py", &*module.replace("-1.0", "-2.0"), true),
        ("helper.py", "A = 2", true),
        ("lazy.py", "B = 1", true),
        ("level.txt", "hard", true),
        ("unrelated.py", "", false),
        ("results/study/runs.csv", "", false),
    ];
    check("corridor_env:Corridor-v0", &files, &edits);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_package_counts_as_a_whole() {
    let registration = "import gymnasium\ngymnasium.register('Mine-v0', entry_point='mine.world:Corridor')";
    let edits = [
        ("mine/unused.py", "", true),
        ("mine/levels/one.txt", "", true),
        ("mine/__pycache__/world.cpython-00.pyc", "", false),
        ("mine/results/study/anything", "", false),
        ("mine/elsewhere/qsweep-store/sweep", "", false),
    ];
    check("mine:Mine-v0", &[("mine/__init__.py", registration), ("mine/world.py", CORRIDOR)], &edits);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn gymnasiums_version_counts() {
    let module = format!("{CORRIDOR}\ngymnasium.__version__ = open(__file__[:-15] + '.version').read()\n");
    check("corridor_env:Corridor-v0", &[("corridor_env.py", &module), (".version", "1")], &[(".version", "2", true)]);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn data_counts_wherever_it_lies_and_an_edit_is_noticed() {
    // The data lies outside the module's folder, and is first read in `reset`.
    let root = tempfile::Builder::new().prefix("data").tempdir().unwrap();
    let reading =
        format!("open({:?}).read()\n        self.position = 0\n        return", root.path().join("level.txt"));
    write(root.path(), "code/corridor_env.py", &CORRIDOR.replace("self.position = 0\n        return", &reading));
    let inspect = |level| {
        write(root.path(), "level.txt", level);
        common::inspect(common::source_in(&root.path().join("code"), "corridor_env:Corridor-v0", ""))
    };
    let hard = inspect("hard");
    let easy = inspect("easy");
    assert_ne!(easy.identity, hard.identity);
    let mut session = common::session();
    let mut audit = || {
        let _player = common::Player::new(&mut session, &easy, 0, qsweep_core::Role::Training(0)).unwrap();
        session.audit()
    };
    assert_eq!(audit(), qsweep_gym::Audit::Clean);
    write(root.path(), "level.txt", "harder");
    assert!(matches!(audit(), qsweep_gym::Audit::Edited(path) if path.ends_with("level.txt")));
}
