//! Naming by the habits that are beyond doubt.
//!
//! Each name on a piece's path is taken apart. Seeds, times and environments are taken out, and so are words such
//! as `logs`. What is left is the arm, unless `doubts` finds that it could be read in another way.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use qsweep_core::text::distinct;

use super::doubts::{self, Doubt};
use super::words::{self, Words, is_algorithm, is_number, numbered};
use super::{Name, Roots, WITHIN_FILE};
use crate::Error;
use crate::piece::{Format, Piece};

/// A piece's path, taken apart.
pub struct Trail<'a> {
    pub piece: &'a Piece<'a>,
    /// The names of its folders and of its file, as they are.
    pub path: Vec<String>,
    /// One for each of those.
    pub words: Vec<Words>,
}

/// Whether a monitor file, or the folder that it lies in, is named for evaluation.
pub fn is_evaluation(path: &[String], piece: &Piece) -> bool {
    let is_marked = |name: &String| words::is_evaluation(name) && Words::of(name, &[], false, true).rest.is_empty();
    let is_in_marked_folder = path.iter().rev().skip(1).take(2).any(is_marked);
    piece.format == Format::Monitor && (is_in_marked_folder || words::is_evaluation(&piece.name))
}

/// The nearest name, of a folder or of one above it, that could be an arm's.
pub fn name_of_folder(folder: &[String], envs: &[String]) -> String {
    let rest = |name: &String| {
        Some(Words::of(name, envs, true, false).rest).filter(|rest| !rest.is_empty() && !is_number(rest))
    };
    let own = folder.last().filter(|&name| Words::of(name, envs, true, false) == Words::default());
    own.cloned().or_else(|| folder.iter().rev().find_map(rest)).unwrap_or_else(|| "runs".into())
}

impl Trail<'_> {
    pub fn seed(&self) -> Option<&str> {
        self.words.iter().filter_map(|words| words.seed.as_ref()).min_by_key(|seed| seed.0).map(|seed| seed.1.as_str())
    }

    fn is_told_apart(&self) -> bool {
        self.words.iter().any(|words| words.seed.is_some() || words.time.is_some())
    }

    /// The place of the last name that has something left.
    pub fn last_rest(&self) -> Option<usize> {
        self.words.iter().rposition(|words| !words.rest.is_empty())
    }

    /// What the files of one run have in common: all but the words for their kind, and a worker's number.
    fn home(&self) -> Vec<Words> {
        let own = self.words.iter().map(|words| Words { worker: None, ..words.clone() });
        own.filter(|words| *words != Words::default()).collect()
    }
}

fn key(home: &[Words]) -> String {
    format!("{home:?}")
}

/// Makes one id of the folders `ALE` and `Pong-v5`.
fn join_namespace(words: &mut [Words]) {
    let place = words.iter().position(|words| words::NAMESPACES.contains(&words.rest.as_str()));
    if let Some([namespace, Words { env: Some(env), .. }, ..]) = place.map(|place| &mut words[place..]) {
        *env = format!("{}/{env}", std::mem::take(&mut namespace.rest));
    }
}

fn trails<'a>(pieces: &'a [Piece<'a>], roots: &Roots, envs: &[String]) -> Vec<Trail<'a>> {
    // Where the given folders have names of their own, what lies above them does not matter.
    let own_names: Vec<_> = roots.folders.iter().filter_map(|folder| folder.last()).collect();
    let is_plain = |name: &&String| Words::of(name, envs, true, false).rest == **name && !is_number(name);
    let are_distinct = distinct(&own_names).len() == own_names.len() && own_names.iter().all(is_plain);
    let mut known: HashMap<(String, bool, bool), Words> = HashMap::new();
    let trail = |piece: &'a Piece<'a>| {
        let mut path = roots.below_shared(piece);
        let above = (roots.folders[piece.file.source].len() - roots.shared).saturating_sub(1);
        path.drain(..if are_distinct { above } else { 0 });
        let is_within_file = piece.name.starts_with(WITHIN_FILE);
        let mut words_of = |(place, name): (usize, &String)| {
            let is_file = place + 1 == path.len();
            let name = if is_file { piece.name.trim_start_matches(WITHIN_FILE) } else { name };
            let drops_kind = (is_file && !is_within_file) || (piece.metric.is_evaluation && words::is_evaluation(name));
            let key = (name.to_owned(), piece.env.is_none(), drops_kind);
            known.entry(key).or_insert_with(|| Words::of(name, envs, piece.env.is_none(), drops_kind)).clone()
        };
        let mut words: Vec<_> = path.iter().enumerate().map(&mut words_of).collect();
        // `make_vec_env` numbers the files of its environments, and some programs number their folders.
        if let (Format::Monitor, Some(file)) = (piece.format, words.last_mut())
            && is_number(&file.rest)
        {
            file.worker = Some(std::mem::take(&mut file.rest));
        }
        if let (Format::Monitor, [.., folder, _]) = (piece.format, &mut words[..])
            && let Some(worker) = words::worker_of_folder(&folder.rest)
        {
            folder.worker = Some(worker);
            folder.rest.clear();
        }
        join_namespace(&mut words);
        Trail { piece, path, words }
    };
    pieces.iter().map(trail).collect()
}

/// Each piece's name, or why it is not used.
pub(super) fn names(pieces: &[Piece], roots: &Roots) -> Result<Vec<Result<Name, &'static str>>, Error> {
    let envs = distinct(pieces.iter().filter_map(|piece| piece.env.clone()).take(10_000));
    let mut trails = trails(pieces, roots, &envs);
    let is_second = second_logs(&trails);
    let mut used: Vec<&mut Trail> =
        trails.iter_mut().zip(&is_second).filter(|(_, second)| !**second).map(|(trail, _)| trail).collect();
    let settled = [settle_workers, settle_bare_numbers, settle_counts].iter().try_for_each(|settle| settle(&mut used));
    let found = settled.and_then(|()| name_all(&used, roots, &envs));
    let mut names = found.map_err(|doubt| doubt.into_error(pieces, roots))?.into_iter();
    let trains = pieces.iter().any(|piece| !piece.metric.is_evaluation);
    let name = |(piece, is_second): (&Piece, bool)| {
        if is_second { Err(piece.why_second(trains)) } else { Ok(names.next().unwrap_or_default()) }
    };
    Ok(pieces.iter().zip(is_second).map(name).collect())
}

/// Marks the pieces that describe a run which a better piece describes too.
fn second_logs(trails: &[Trail]) -> Vec<bool> {
    let rank = |trail: &Trail| trail.piece.rank();
    if trails.iter().all(|trail| rank(trail) == rank(&trails[0])) {
        return vec![false; trails.len()];
    }
    let homes: Vec<_> = trails.iter().map(Trail::home).collect();
    let mut best = HashMap::new();
    for (trail, home) in trails.iter().zip(&homes).filter(|(trail, _)| trail.piece.points() > 0) {
        best.entry(key(home)).and_modify(|old: &mut _| *old = rank(trail).min(*old)).or_insert(rank(trail));
    }
    // SB3 puts its event file in a folder such as `DQN_1`, and PyTorch in one that is named for the time.
    let above = |home: &[Words]| {
        let (last, rest) = home.split_last()?;
        let is_added = (is_algorithm(numbered(&last.rest).0) && is_number(numbered(&last.rest).1))
            || (last.rest.is_empty() && last.seed.is_none());
        is_added.then(|| key(rest))
    };
    let mut added: HashMap<String, Vec<String>> = HashMap::new();
    for home in &homes {
        let known = above(home).map(|above| added.entry(above).or_default());
        known
            .into_iter()
            .for_each(|known| known.extend(Some(key(home)).filter(|key| known.len() < 2 && !known.contains(key))));
    }
    let is_second = |(trail, home): (&Trail, &Vec<Words>)| {
        let only_one_above = above(home).filter(|above| added[above].len() == 1);
        let mut places = [key(home)].into_iter().chain(only_one_above);
        !trail.piece.file.is_given && places.any(|place| best.get(&place).is_some_and(|&best| best < rank(trail)))
    };
    trails.iter().zip(&homes).map(is_second).collect()
}

/// When a monitor file was open, if that is known.
fn lifetime(piece: &Piece) -> Option<[f64; 2]> {
    let clock = piece.clock.as_ref()?;
    Some([clock.start?, clock.start? + clock.times.iter().copied().fold(0.0, f64::max)])
}

/// Whether the files were all open at one time, or one after another. `None` if neither is so.
fn were_side_by_side(trails: &[&mut Trail]) -> Option<bool> {
    let played = trails.iter().filter(|trail| trail.piece.points() > 0);
    let mut lives: Vec<_> = played.map(|trail| lifetime(trail.piece)).collect::<Option<_>>()?;
    lives.sort_by(|a, b| a[0].total_cmp(&b[0]));
    let last_start = lives.last().map_or(0.0, |life| life[0]);
    if lives.iter().all(|life| life[1] >= last_start) {
        return Some(true);
    }
    lives.array_windows().all(|[a, b]| a[1] <= b[0]).then_some(false)
}

/// The trails that agree in what `key_of` gives, where it gives anything.
fn alike<'t, 'a>(
    trails: &'t mut [&mut Trail<'a>],
    key_of: impl Fn(&Trail) -> Option<String>,
) -> impl Iterator<Item = Vec<&'t mut Trail<'a>>> {
    let mut groups: BTreeMap<String, Vec<_>> = BTreeMap::new();
    for trail in trails.iter_mut().filter(|trail| trail.piece.arm.is_none()) {
        if let Some(key) = key_of(trail) {
            groups.entry(key).or_default().push(&mut **trail);
        }
    }
    groups.into_values()
}

/// Numbered monitor files are one run's parallel environments if they were written side by side, and otherwise runs.
fn settle_workers(trails: &mut [&mut Trail]) -> Result<(), Doubt> {
    let place_of = |trail: &Trail| trail.words.iter().position(|words| words.worker.is_some());
    let key_of = |trail: &Trail| place_of(trail).map(|_| format!("{} {:?}", key(&trail.home()), trail.piece.env));
    for mut group in alike(trails, key_of).filter(|group| group.len() > 1) {
        let place = place_of(group[0]).unwrap_or_default();
        let are_bare = group.iter().all(|trail| {
            trail.seed().is_none() && trail.piece.name.starts_with(|letter: char| letter.is_ascii_digit())
        });
        match were_side_by_side(&group) {
            Some(true) => {}
            Some(false) if are_bare => {
                for file in group.iter_mut().filter_map(|trail| trail.words.last_mut()) {
                    file.seed = file.worker.take().map(|number| (0, number));
                }
            }
            _ => return Err(doubts::workers_or_runs(group[0], place)),
        }
    }
    Ok(())
}

/// In ascending order, each once.
fn sorted_numbers<'t>(texts: impl Iterator<Item = &'t str>) -> Vec<u64> {
    Vec::from_iter(texts.map(|text| text.parse().unwrap_or(u64::MAX)).collect::<BTreeSet<_>>())
}

/// Whether ascending numbers follow each other, but for one missing in five.
fn count_up(numbers: &[u64]) -> bool {
    let missing = numbers[numbers.len() - 1] - numbers[0] - (numbers.len() as u64 - 1);
    missing <= numbers.len() as u64 / 4
}

/// Where no word marks a seed, bare numbers that count up are seeds. `64`, `128` and `256` may well be settings.
fn settle_bare_numbers(trails: &mut [&mut Trail]) -> Result<(), Doubt> {
    let place_of = |trail: &Trail| trail.words.iter().rposition(|words| is_number(&words.rest));
    let key_of = |trail: &Trail| Some(key(&trail.words[..place_of(trail).filter(|_| trail.seed().is_none())?]));
    for mut group in alike(trails, key_of) {
        let place = place_of(group[0]).unwrap_or_default();
        // The RL Zoo counts an environment's runs, as in `CartPole-v1_7`.
        let is_counted = group.iter().all(|trail| trail.words[place].env.is_some());
        if !is_counted && !count_up(&sorted_numbers(group.iter().map(|trail| trail.words[place].rest.as_str()))) {
            return Err(doubts::runs_or_arms(group[0], place));
        }
        for words in group.iter_mut().map(|trail| &mut trail.words[place]) {
            words.seed = Some((0, std::mem::take(&mut words.rest)));
        }
    }
    Ok(())
}

/// The count in SB3's `DQN_1`, `DQN_2` tells runs apart.
fn settle_counts(trails: &mut [&mut Trail]) -> Result<(), Doubt> {
    let key_of = |trail: &Trail| {
        let place = trail.last_rest()?;
        let (stem, number) = numbered(&trail.words[place].rest);
        let is_counted = !number.is_empty() && (is_algorithm(stem) || !trail.is_told_apart());
        is_counted.then(|| format!("{} {stem}", key(&trail.words[..place])))
    };
    for mut group in alike(trails, key_of) {
        let place = group[0].last_rest().unwrap_or_default();
        let numbers = sorted_numbers(group.iter().map(|trail| numbered(&trail.words[place].rest).1));
        let counts_up = numbers[0] <= 1 && count_up(&numbers);
        let has_own_seeds = group.iter().any(|trail| trail.words[place..].iter().any(|words| words.seed.is_some()));
        let may_be_workers =
            place + 1 == group[0].words.len() && numbers.len() > 1 && were_side_by_side(&group) == Some(true);
        if is_algorithm(numbered(&group[0].words[place].rest).0) && counts_up && !has_own_seeds && !may_be_workers {
            for words in group.iter_mut().map(|trail| &mut trail.words[place]) {
                let (stem, number) = numbered(&words.rest);
                *words = Words { rest: stem.into(), seed: Some((usize::MAX, number.into())), ..words.clone() };
            }
        } else if numbers.len() > 1 && !group[0].is_told_apart() {
            let doubt = if may_be_workers { doubts::workers_or_runs } else { doubts::runs_or_arms };
            return Err(doubt(group[0], place));
        }
    }
    Ok(())
}

/// The parts of each trail's arm, with their places. What all arms begin or end with is left out.
fn arm_parts<'t>(trails: &[&'t &mut Trail]) -> Vec<Vec<(usize, &'t str)>> {
    let parts_of = |trail: &&'t &mut Trail| {
        let surest = trail.words.iter().filter_map(|words| Some(words.seed.as_ref()?.0)).min();
        // Beside a seed, `trial_3` is a setting.
        let part = |(place, words): (usize, &'t Words)| match &words.seed {
            Some((sureness, _)) if Some(*sureness) != surest && *sureness != usize::MAX => {
                (place, trail.path[place].as_str())
            }
            _ => (place, words.rest.as_str()),
        };
        let mut parts: Vec<_> = trail.words.iter().enumerate().map(part).filter(|part| !part.1.is_empty()).collect();
        parts.dedup_by(|a, b| a.1.eq_ignore_ascii_case(b.1));
        parts
    };
    let mut all: Vec<_> = trails.iter().map(parts_of).collect();
    for from_end in [true, false] {
        let end = |parts: &Vec<(usize, &'t str)>| Some(parts[if from_end { parts.len().checked_sub(1)? } else { 0 }].1);
        while !all.is_empty() && all.iter().all(|parts| parts.len() > 1 && end(parts) == end(&all[0])) {
            all.iter_mut().for_each(|parts| _ = parts.remove(if from_end { parts.len() - 1 } else { 0 }));
        }
    }
    all
}

fn name_all(trails: &[&mut Trail], roots: &Roots, envs: &[String]) -> Result<Vec<Name>, Doubt> {
    let by_path: Vec<_> = trails.iter().filter(|trail| trail.piece.arm.is_none()).collect();
    let all_parts = arm_parts(&by_path);
    let mut leaves: HashMap<Vec<&str>, &str> = HashMap::new();
    for (trail, parts) in by_path.iter().zip(&all_parts).filter(|(trail, _)| !trail.is_told_apart()) {
        // In `dqn/alpha` and `dqn/beta`, the last names could be those of runs.
        if let [above @ .., _, (place, last)] = &parts[..] {
            let parent = parts[..=above.len()].iter().map(|part| part.1).collect();
            let sibling = *leaves.entry(parent).or_insert(last);
            if sibling != *last && !(is_algorithm(sibling) && is_algorithm(last)) {
                return Err(doubts::runs_or_arms(trail, *place));
            }
        }
    }

    let shared_folder = trails.first().map_or(&[][..], |trail| &roots.folders[trail.piece.file.source][..roots.shared]);
    let shared_arm = name_of_folder(shared_folder, envs);
    let shared_env = shared_folder.last().and_then(|name| Words::of(name, envs, true, false).env);
    let mut all_parts = all_parts.into_iter();
    let mut homes: HashMap<(Name, bool), &Trail> = HashMap::new();
    let mut names = Vec::new();
    for trail in trails {
        let piece = trail.piece;
        let by_parts = || all_parts.next().unwrap_or_default().iter().map(|part| part.1).collect::<Vec<_>>().join("/");
        let arm = Some(piece.arm.clone().unwrap_or_else(by_parts)).filter(|arm| !arm.is_empty());
        let on_path = || trail.words.iter().find_map(|words| words.env.clone()).or(shared_env.clone());
        let env = piece.env.clone().or_else(|| on_path().filter(|_| piece.arm.is_none() || !piece.file.is_given));
        let times = || trail.words.iter().filter_map(|words| words.time.clone()).collect::<Vec<_>>().join("/");
        let run =
            trail.seed().map_or_else(|| if piece.arm.is_some() { trail.path.join("/") } else { times() }, String::from);
        let name = Name { env: env.unwrap_or_default(), arm: arm.unwrap_or_else(|| shared_arm.clone()), run };
        let first = *homes.entry((name.clone(), piece.metric.is_evaluation)).or_insert(trail);
        let is_worker = |trail: &Trail| trail.words.iter().any(|words| words.worker.is_some());
        let is_resumed = piece.format == Format::Events && first.piece.file.path.parent() == piece.file.path.parent();
        let is_one_run = std::ptr::eq(first.piece, piece)
            || is_resumed
            || (is_worker(first) && is_worker(trail) && first.home() == trail.home());
        if !is_one_run && piece.arm.is_none() && first.piece.rank() == piece.rank() {
            return Err(doubts::same_run(first, trail));
        }
        names.push(name);
    }
    Ok(names)
}
