//! Mazes and lakes as people draw, save and damage them.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use qsweep_core::settings::{Invalid, Table};
use qsweep_core::{Actions, Board, Env, Purpose, Stream, Terrain};
use qsweep_envs::{MAX_MAP_SIDE, catalog};

const WALLS: &str = "+--+--+--+\n|S0 S1 S2|\n+  +--+  +\n|S3 S4|S5|\n+  +  +--+\n|S6|S7 S8|\n+--+--+--+";
const GRID: &str = "#######\n#S..#G#\n#.#.#.#\n#.#...#\n#######";
const LAKE: &str = "SFFF\nFHFH\nFFFH\nHFFG";
const SAMPLES: [(&str, &str); 3] = [("Maze", WALLS), ("Maze", GRID), ("FrozenLake-v1", LAKE)];

fn make(name: &str, map: &str) -> Result<Box<dyn Env>, Invalid> {
    let settings = Table::from_iter([("map".to_owned(), map.into())]);
    catalog().iter().find(|kind| kind.name == name).unwrap().make(&settings)
}

fn board(name: &str, map: &str) -> Board {
    make(name, map).unwrap().board().unwrap()
}

fn shortest_path(map: &str) -> u32 {
    make("Maze", map).unwrap().spec().success_within_steps.unwrap()
}

#[test]
fn the_default_maze_has_its_walls_and_its_path() {
    let mut maze = catalog().iter().find(|kind| kind.name == "Maze").unwrap().make(&Table::new()).unwrap();
    let letters = |available: Actions| available.among(4).map(|action| &"URDL"[action..=action]).collect::<String>();
    let moves: Vec<String> = maze.board().unwrap().squares.iter().map(|square| letters(square.available)).collect();
    assert_eq!(moves, ["RD", "RL", "DL", "URD", "DL", "U", "U", "UR", "L"]);
    assert_eq!(maze.spec().success_within_steps, Some(4));

    let (mut stream, mut observation) = (Stream::new(0, Purpose::Dynamics), [9.0]);
    maze.reset(&mut stream, &mut observation).unwrap();
    assert_eq!(observation, [0.0]);
    for (action, state, reward) in [(2, 3, 0.0), (1, 4, 0.0), (2, 7, 0.0), (1, 8, 1.0)] {
        let step = maze.step(action, &mut stream, &mut observation).unwrap();
        assert_eq!((observation[0] as usize, step.reward, step.terminated), (state, reward, state == 8));
        assert_eq!(letters(maze.available()), moves[state]);
    }
}

#[test]
fn starts_and_goals_can_be_anywhere() {
    assert_eq!(shortest_path(GRID), 8);
    assert_eq!(shortest_path("G..S.G"), 2);
    assert_eq!(shortest_path(&WALLS.replace("S5", "S ")), 7);
    assert_eq!(shortest_path(&WALLS.replace("S6", " G")), 2);
    assert_eq!(shortest_path("+---+---+\n|       |\n+-------+"), 1);
    assert_eq!(shortest_path("+-+-+\n|G S|\n+-+-+"), 1);
}

#[test]
fn the_way_a_map_is_saved_changes_nothing() {
    for (name, map) in SAMPLES {
        for saved in [
            format!("\u{feff}{map}"),
            map.replace('\n', "\r\n") + "\r\n",
            format!("\n \n{map}\n\n\t\n"),
            map.replace('\n', "\n\n"),
            format!("    {}", map.replace('\n', "\n    ")),
            map.replace('\n', "  \n\t"),
            map.to_lowercase(),
        ] {
            assert_eq!(board(name, &saved), board(name, map), "{saved:?}");
        }
    }
}

#[test]
fn faults_are_named_with_their_line() {
    for (name, map, line, cause) in [
        ("Maze", " \n".into(), 1, "empty"),
        ("Maze", GRID.replace("#.#.#.#", "#.#.#."), 3, "ragged"),
        ("Maze", GRID[1..].into(), 1, "ragged"),
        ("Maze", format!("\r\n\r\n{}", GRID.replace("#.#...#", "#.#....#")), 6, "ragged"),
        ("Maze", GRID.replace('S', "."), 1, "no start"),
        ("Maze", GRID.replace('G', "."), 5, "no goal"),
        ("Maze", GRID.replace("#.#...#", "#S#...#"), 4, "second start"),
        ("Maze", GRID.replace("#.#...#", "#.#.#.#"), 2, "unreachable"),
        ("Maze", GRID.replace("#.#...#", "  #.#.미.#"), 4, "stray `미` in column 7"),
        ("Maze", GRID.replace("S.", "S "), 2, "stray space in column 3"),
        ("Maze", format!("My maze\n{WALLS}"), 1, "stray `M`"),
        ("Maze", WALLS.replace("S4|S5|", "S4|S5"), 4, "ragged"),
        ("Maze", WALLS.replace("S0", "  "), 2, "no start"),
        ("Maze", WALLS.replace("S8", "  "), 6, "no goal"),
        ("Maze", WALLS.replace("S7 S8", "S7|S8"), 6, "unreachable"),
        ("Maze", WALLS.replace("S4|S5", "S5|S4"), 4, "this one is `S4`"),
        ("Maze", WALLS.replace("S4|S5", "S4 |5"), 4, "`|5`"),
        ("Maze", WALLS.replace("+  +--+  +", "+  +- +  +"), 3, "`+- +` in column 4"),
        ("Maze", WALLS.replacen("--", "  ", 1), 1, "gap"),
        ("Maze", WALLS[..WALLS.len() - 11].into(), 6, "bottom wall"),
        ("Maze", WALLS[11..].into(), 1, "top wall"),
        ("FrozenLake-v1", LAKE.replace("FFFH", "HHHH"), 4, "unreachable"),
        ("FrozenLake-v1", LAKE.replace("FHFH", "FXFH"), 2, "stray `X` in column 2"),
        ("FrozenLake-v1", LAKE.replace('S', "F"), 1, "no start"),
    ] {
        let map: String = map;
        let fault = make(name, &map).err().unwrap_or_else(|| panic!("accepted:\n{map}"));
        assert!(fault.key == "map" && fault.line == Some(line) && fault.cause.contains(cause), "{fault:?} for\n{map}");
    }
}

#[test]
fn the_size_limit_is_exact() {
    let grid = |rows: usize, columns: usize| {
        let map = vec![".".repeat(columns); rows].join("\n");
        format!("S{}G", &map[1..map.len() - 1])
    };
    let walls = |rows: usize, columns: usize| {
        let [edge, row, between] =
            [("+-", "+"), ("  ", "|"), ("+ ", "+")].map(|(unit, end)| unit.repeat(columns) + end);
        format!("{edge}\n{}\n{edge}", vec![format!("|{}", &row[1..]); rows].join(&format!("\n{between}\n")))
    };
    for form in [grid, walls] {
        assert_eq!(shortest_path(&form(MAX_MAP_SIDE, MAX_MAP_SIDE)) as usize, 2 * MAX_MAP_SIDE - 2);
        for (rows, columns) in [(MAX_MAP_SIDE + 1, 2), (2, MAX_MAP_SIDE + 1), (100_000, 2)] {
            assert!(make("Maze", &form(rows, columns)).err().unwrap().cause.contains("limit"));
        }
    }
}

/// Walks at random through a map that was accepted, which must hold together.
fn check_accepted(mut env: Box<dyn Env>, map: &str) {
    let board = env.board().unwrap();
    if !map.contains('+') {
        assert_eq!(board.squares.len(), map.chars().filter(|c| !c.is_whitespace() && *c != '\u{feff}').count());
    }
    let (mut stream, mut observation) = (Stream::new(0, Purpose::Dynamics), [0.0]);
    env.reset(&mut stream, &mut observation).unwrap();
    assert_eq!(board.squares[observation[0] as usize].terrain, Terrain::Start);
    for _ in 0..100 {
        let (before, action) = (observation, env.available().random(4, &mut stream));
        let step = env.step(action, &mut stream, &mut observation).unwrap();
        assert!(!env.spec().restricts_actions || before != observation, "an available move met a wall");
        let terrain = board.squares[observation[0] as usize].terrain;
        assert_ne!(terrain, Terrain::Block);
        assert_eq!(step.terminated, matches!(terrain, Terrain::Goal | Terrain::Hazard));
    }
    assert!(env.draw().is_some());
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 5000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_map_is_refused_with_a_line_or_is_sound(
        (name, map) in prop::sample::select(&SAMPLES),
        edits in prop::collection::vec(
            (any::<prop::sample::Index>(), prop::sample::select(&[0, 1, 1, 1, 5, 11, 99]), prop::collection::vec(prop::sample::select("-+|#.SGFH017  \n\r\t\u{feff}미".chars().collect::<Vec<_>>()), 0..3)),
            1..4,
        ),
    ) {
        let mut characters: Vec<char> = map.chars().collect();
        for (place, removed, inserted) in edits {
            let from = place.index(characters.len() + 1);
            characters.splice(from..characters.len().min(from + removed), inserted);
        }
        let damaged: String = characters.into_iter().collect();
        match make(name, &damaged) {
            Ok(env) => check_accepted(env, &damaged),
            Err(fault) => prop_assert!((1..=damaged.lines().count().max(1)).contains(&fault.line.unwrap())),
        }
    }
}
