//! What the name of one folder or file says, by the usual habits.

use std::sync::LazyLock;

use regex_lite::Regex;

const ALGORITHMS: [&str; 24] = [
    "a2c",
    "a3c",
    "ars",
    "c51",
    "crossq",
    "d3qn",
    "ddpg",
    "ddqn",
    "dqn",
    "her",
    "impala",
    "iqn",
    "maskableppo",
    "ppo",
    "ppo2",
    "pqn",
    "qrdqn",
    "rainbow",
    "recurrentppo",
    "reinforce",
    "sac",
    "td3",
    "tqc",
    "trpo",
];
/// Words that say what kind of file something is, and not whose.
const CONTAINERS: [&str; 20] = [
    "csv",
    "data",
    "evaluations",
    "events",
    "log",
    "logs",
    "monitor",
    "monitors",
    "out",
    "output",
    "outputs",
    "progress",
    "results",
    "runs",
    "summaries",
    "tb",
    "tblogs",
    "tensorboard",
    "train",
    "training",
];
/// What stands before the slash in ids such as `ALE/Pong-v5`, and so becomes a folder where a run is named after one.
pub const NAMESPACES: [&str; 3] = ["ALE", "MinAtar", "dm_control"];
const EVALUATION: [&str; 6] = ["eval", "evals", "evaluation", "test", "val", "validation"];
/// The words that come before a run's number, the surest first.
const SEED_WORDS: [&str; 5] = ["seed", "s", "run", "rep", "trial"];
const SEPARATORS: [char; 5] = ['-', '_', ' ', '.', ','];

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

/// Something that stands between separators. Group 1 is all of it.
fn token(pattern: &str) -> Regex {
    regex(&format!("(?:^|[-_ .,])({pattern})(?:$|[-_ .,])"))
}

/// CleanRL calls a run `ENV__EXPERIMENT__SEED__TIME`.
static CLEANRL: LazyLock<Regex> = LazyLock::new(|| regex(r"^(.+?)__(.+)__(\d+)__(\d{9,})$"));
static SEEDS: LazyLock<[Regex; 5]> =
    LazyLock::new(|| SEED_WORDS.map(|word| token(&format!(r"(?i:{word})[-_= ]?(\d+)"))));
static WORKER: LazyLock<Regex> = LazyLock::new(|| token(r"(?i:env|worker|rank|proc|process)[-_= ]?(\d+)"));
static ENV: LazyLock<Regex> = LazyLock::new(|| token(r"[A-Z][A-Za-z0-9]*(?:-[A-Z0-9][A-Za-z0-9]*)*-v\d+"));
static TIME: LazyLock<Regex> = LazyLock::new(|| {
    let date = r"20\d\d[-_]?[01]\d[-_]?[0-3]\d(?:[-_T ]+\d\d[-_:.]?\d\d(?:[-_:.]?\d\d)?(?:[-_.]\d{6})?)?";
    // PyTorch writes the time and the machine's name, and then the comment that tells arms apart.
    let pytorch = r"[A-Z][a-z][a-z]\d\d_\d\d-\d\d-\d\d(?:_[^_]*)?";
    token(&format!(r"{date}|1\d{{9}}|\d\d-\d\d-\d\d|{pytorch}"))
});
/// A name that ends as `0.99` or `1e-3` does.
static FRACTION: LazyLock<Regex> = LazyLock::new(|| regex(r"\d(?:\.|e-)\d+$"));

/// One name, taken apart.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Words {
    /// What is left, which belongs to the arm's name.
    pub rest: String,
    pub env: Option<String>,
    /// With the sureness of the word before it; 0 is the surest.
    pub seed: Option<(usize, String)>,
    /// The number of one of a run's parallel environments.
    pub worker: Option<String>,
    pub time: Option<String>,
}

pub fn is_algorithm(name: &str) -> bool {
    // `QR-DQN` is one, but `PPO_2` is the second run of PPO.
    let is_counted = name.rsplit_once(SEPARATORS).is_some_and(|(_, last)| is_number(last));
    !is_counted && ALGORITHMS.contains(&name.to_lowercase().replace(SEPARATORS, "").as_str())
}

pub fn is_number(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn is_evaluation(name: &str) -> bool {
    name.split(SEPARATORS).any(|word| EVALUATION.contains(&word.to_lowercase().as_str()))
}

/// The number of a folder such as `env_3`.
pub fn worker_of_folder(name: &str) -> Option<String> {
    let words = Words::of(name, &[], false, true);
    words.worker.filter(|_| words.rest.is_empty())
}

/// Whether a column's heading is plainly that of a run.
pub fn is_run_name(name: &str) -> bool {
    is_algorithm(name.trim())
        || SEEDS[0].is_match(name)
        || name.split(SEPARATORS).next().is_some_and(is_algorithm) && is_number(numbered(name).1)
}

/// `name` split before the whole number that it ends in, without the separator.
pub fn numbered(name: &str) -> (&str, &str) {
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    if stem.len() == name.len() || is_algorithm(name) || FRACTION.is_match(name) {
        return (name, "");
    }
    (stem.trim_end_matches(SEPARATORS), &name[stem.len()..])
}

/// `name` without a stretch of it and one of the separators beside that.
fn without(name: &str, stretch: std::ops::Range<usize>) -> String {
    let before = name[..stretch.start].trim_end_matches(SEPARATORS);
    format!("{before}{}", &name[stretch.end..]).trim_matches(SEPARATORS).into()
}

impl Words {
    /// `envs` are the ids that the files themselves name. Others are known by their form only if `finds_env`.
    /// In the name of a file, or of a folder of evaluations, the words for its kind are dropped as well.
    pub fn of(name: &str, envs: &[String], finds_env: bool, drops_kind: bool) -> Self {
        if let Some(parts) = CLEANRL.captures(name) {
            let [env, arm, seed, time] = [1, 2, 3, 4].map(|group| parts[group].to_owned());
            return Self { rest: arm, env: Some(env), seed: Some((0, seed)), worker: None, time: Some(time) };
        }
        let mut words = Self { rest: name.into(), ..Self::default() };
        // A slash cannot stand in a folder's name.
        let place_of =
            |env: &String| name.find(&env.replace('/', "-")).map(|start| (env.clone(), start..start + env.len()));
        if let Some((env, stretch)) = envs.iter().filter_map(place_of).max_by_key(|(env, _)| env.len()) {
            words.rest = without(name, stretch);
            words.env = Some(env);
        } else if finds_env && !name.split('-').next().is_some_and(is_algorithm) {
            words.env = words.take(&ENV, 1);
        }
        words.time = words.take(&TIME, 1);
        words.seed = SEEDS.iter().enumerate().find_map(|(sureness, seed)| Some((sureness, words.take(seed, 2)?)));
        if drops_kind {
            words.worker = words.take(&WORKER, 2);
        }
        let is_kind = |word: &str| {
            CONTAINERS.contains(&word.to_lowercase().as_str()) || (drops_kind && (is_evaluation(word) || word == "env"))
        };
        if words.rest.split(SEPARATORS).all(is_kind) {
            words.rest.clear();
        }
        while let Some(start) = drops_kind.then(|| word_where(&words.rest, is_kind)).flatten() {
            words.rest = without(&words.rest, start);
        }
        words
    }

    /// Takes what `pattern` matches out of the rest, and gives one of its groups.
    fn take(&mut self, pattern: &Regex, group: usize) -> Option<String> {
        let found = pattern.captures(&self.rest)?;
        let taken = found[group].to_owned();
        self.rest = without(&self.rest, found.get(1)?.range());
        Some(taken)
    }
}

fn word_where(name: &str, test: impl Fn(&str) -> bool) -> Option<std::ops::Range<usize>> {
    let mut start = 0;
    name.split(SEPARATORS).find_map(|word| {
        let stretch = start..start + word.len();
        start = stretch.end + 1;
        test(word).then_some(stretch)
    })
}
