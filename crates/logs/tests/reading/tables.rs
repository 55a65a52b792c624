//! Tables of runs, episodes and steps.

use qsweep_logs::Options;

use crate::{assert_refused, read_file, read_table, scores, with_columns};

const CLEAN: &str = "arm,seed,score\nsac,0,1234.5\nsac,1,-0.25\ntd3,0,7\ntd3,1,1.125\n";

#[test]
fn files_as_people_save_them_read_like_a_clean_one() {
    let forms = [
        CLEAN.into(),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace(',', " , "),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace("arm,seed,score", "algorithm,run,reward"),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        format!("Scores, by arm,\n\n{}", CLEAN.replace('\n', "\n,,\n\n").replace("arm,seed,score", "Arm,SEED,Score")),
        format!("sep=,\n{}", CLEAN.replace("td3,0", "arm,seed,score\ntd3,0").trim_end()),
        CLEAN.replace("1234.5", "\"1,234.5\"").replace("-0.25", "−2.5E-1").replace(",1,", ",1.0,"),
        ",score,seed,arm\n0,1234.5,0,sac\n1,7,0,td3\n2,1.125,1,td3\n3,-0.25,1,sac\n".into(),
        "\"arm\",\"seed\",\"score\"\n\"1\",\"sac\",0,1234.5\n\"2\",\"sac\",1,-0.25\n\"3\",\"td3\",0,7\n\"4\",\"td3\",1,1.125\n".into(),
        "arm;score\nsac;1.234,5\nsac;-0,25\ntd3;7\ntd3;1,125\n".into(),
    ];
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for form in forms.map(String::into_bytes).into_iter().chain([utf16]) {
        let expected = ["sac [1234.5, -0.25]", "td3 [7.0, 1.125]"];
        assert_eq!(scores(read_table(&form)), expected, "{}", String::from_utf8_lossy(&form));
    }
    assert_eq!(scores(read_table("arm,score\n\u{e9},1\ne\u{301},2\n")), ["\u{e9} [1.0, 2.0]"]);
}

#[test]
fn faults_are_named_with_their_line() {
    let cases = [
        ("arm,score\r\na,1\r\n\r\na,\r\n", "results.csv, line 4: the score is empty"),
        ("Title\narm,score\na,NA\n", "line 3: the score `NA` is not a number"),
        ("arm,score\na,nan\n", "line 2: the score `nan` is not a finite number"),
        ("arm,score\n,3\n", "line 2: the arm is empty"),
        ("arm,score\na,12,5\n", "line 2: the row has 3 fields, but the header has 2"),
        ("arm,score\na,\"1,234\"\n", "line 2: the score `1,234` could have decimals or thousands"),
        ("arm;score\na;1,5\na;2.5\n", "line 3: the score `2.5` has another decimal mark"),
        ("arm,seed,score\na,1,5\na,1,6\n", "line 3: seed 1 of `a` is also on line 2"),
        ("arm,seed,score\na,1,5\na,2,6\na,mean,5.5\n", "line 4: the seed `mean` is not a whole number"),
        ("arm,score,note\na,1,\"x\na,2,y\n", "line 2: a quotation mark is opened here"),
        ("arm,score,Score\na,1,2\n", "line 1: two columns are called `score`"),
        ("arm,points\na,1\n", "--metric points"),
        ("arm,score\nsac,1\nSAC,2\n", "line 3: `SAC` is nearly `sac`"),
        ("arm,score\na,1\na,2\nTotal,3\n", "line 4: this row seems to sum up the others"),
        ("Wall time,Step,Value\n5,1,2\n6,2,2\nTotal,3,4\n", "line 4: this row seems to sum up the others"),
        ("arm,score\n", "there are no rows"),
        ("", "the file is empty"),
    ];
    for (contents, expected) in cases {
        assert_refused(read_table(contents), expected);
    }
    assert_refused(read_table(b"arm,score\na,1\ncaf\xe9,2\n"), "line 3 is not UTF-8");
}

#[test]
fn input_past_the_limits_is_refused() {
    let arms: String = (0..1001).map(|arm| format!("{arm},1\n")).collect();
    assert_refused(read_table(format!("arm,score\n{arms}")), "line 1002: there are more than 1000 arms");
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(257 << 20).unwrap();
    assert!(qsweep_logs::read(&[file.path().into()], &Options::default(), &()).unwrap_err().0.contains("256 MiB"));
}

#[test]
fn a_file_that_is_not_read_is_named_for_what_it_is() {
    for (name, what) in [("a.xlsx", "a spreadsheet"), ("a.zip", "an archive"), ("a.npy", "a NumPy array")] {
        assert_refused(read_file(name, [0, 1, 2], &Options::default()), what);
    }
}

#[test]
fn episodes_in_any_order_make_runs() {
    let rows = "arm,seed,episode,return\na,0,2,3\na,4,1,10\na,0,1,1\na,4,2,30\n";
    assert_eq!(scores(read_table(rows)), ["a [3.0, 30.0]"]);
    assert_refused(read_table(format!("{rows}a,0,2,5\n")), "line 6: episode 2 of this run is also on line 2");
}

#[test]
fn a_sparser_log_of_a_curve_gives_the_same_score() {
    for axis in ["step", "episode"] {
        // The dense start would fill most of the last fifth of the rows.
        let sparse = (1..=70).chain([80, 90, 100]);
        for positions in [Vec::from_iter(1..=100), sparse.collect()] {
            let rows =
                String::from_iter(positions.iter().map(|at| format!("a,{at},{}\n", if *at > 80 { 9 } else { 1 })));
            assert_eq!(scores(read_table(format!("arm,{axis},return\n{rows}"))), ["a [9.0]"]);
        }
    }
}

#[test]
fn rows_that_could_be_read_in_two_ways_are_refused_until_an_option_settles_it() {
    let counted = String::from_iter((1..=5).map(|row| format!("a,{row},{row}\n")));
    let counted = format!("arm,iteration,score\n{counted}");
    let cases = [
        (&*counted, "step=iteration", "a [5.0]"),
        (&counted, "seed=iteration", "a [1.0, 2.0, 3.0, 4.0, 5.0]"),
        ("arm,steps,reward\na,30,1\na,10,2\na,20,3\n", "length=steps", "a [3.0]"),
        ("arm,steps,reward\na,30,1\na,10,2\na,20,3\n", "step=steps", "a [1.0]"),
        ("arm,episode_reward\na,1\na,2\n", "score=episode_reward", "a [1.0, 2.0]"),
    ];
    for (table, column, expected) in cases {
        assert_refused(read_table(table), column);
        assert_eq!(scores(read_file("a.csv", table, &with_columns(&[column]))), [expected]);
    }
    assert_refused(read_table(format!("arm,reward\n{}", "a,1\n".repeat(31))), "could be runs or episodes");
}

#[test]
fn a_column_that_parts_an_arm_is_pointed_out() {
    let table = "algo,lr,score\na,0.1,1\na,0.1,2\na,0.5,3\na,0.5,4\n";
    assert!(read_table(table).unwrap().question.notes[0].contains("--column 'arm=algo' --column 'arm=lr'"));
    let parted = read_file("a.csv", table, &with_columns(&["arm=algo", "arm=lr"]));
    assert_eq!(scores(parted), ["a/0.1 [1.0, 2.0]", "a/0.5 [3.0, 4.0]"]);
}

#[test]
fn columns_of_any_name_can_be_given_their_roles() {
    let options = with_columns(&["arm=Agent type", "env=world", "seed=rep", "episode=n", "return=points"]);
    let table = "Agent type,world,rep,n,points\na,W,0,1,5\na,W,0,2,6\na,W,1,1,7\na,W,1,2,8\n";
    assert_eq!(scores(read_file("a.csv", table, &options)), ["W a [6.0, 8.0]"]);
}

#[test]
fn bounds_may_stand_beside_the_scores() {
    let study = read_table("env,arm,score,score_poor,score_ideal\nE,a,1,-5,20\n").unwrap();
    assert_eq!(study.cells[0].design.score_bounds, Some([-5.0, 20.0]));
}

#[test]
fn episodes_lie_along_steps_if_their_length_is_named() {
    let table = "arm,episode,length,return\na,1,90,1\na,2,5,2\na,3,5,6\n";
    assert_eq!(scores(read_table(table)), ["a [6.0]"]);
    assert_eq!(scores(read_file("a.csv", table, &with_columns(&["length=length"]))), ["a [3.0]"]);
}
