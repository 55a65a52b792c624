//! The monitor files of Stable-Baselines3: a line of JSON, then the return, length and time of each episode.

use std::path::{Path, PathBuf};

use qsweep_core::{Episode, RunRecord};

use super::sheet::Sheet;
use super::{Found, Log, Tally, episode, name_of};
use crate::Error;

const SUFFIX: &str = "monitor.csv";
const DEEPEST: usize = 6;
const MOST_ENTRIES: usize = 2_000_000;

struct Monitor {
    path: PathBuf,
    env: String,
    /// When it began, in seconds.
    start: f64,
    /// With the time at which each ended.
    episodes: Vec<(f64, Episode)>,
}

/// What precedes "monitor.csv" in the file's name, if it is a monitor file.
pub(super) fn prefix(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_string_lossy();
    // macOS leaves "._" twins of files in archives and on shared drives.
    let (prefix, suffix) = name.split_at_checked(name.len().checked_sub(SUFFIX.len())?)?;
    (suffix.eq_ignore_ascii_case(SUFFIX) && !name.starts_with("._"))
        .then(|| prefix.trim_end_matches(['.', '_', '-']).into())
}

/// The number in a name such as "seed-3", "run_3" or "3".
fn run_number(name: &str) -> Option<u64> {
    let word = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let known = ["", "s", "seed", "run", "trial", "rep"]
        .contains(&word.trim_end_matches(['-', '_', '=', ' ']).to_lowercase().as_str());
    name[word.len()..].parse().ok().filter(|_| known)
}

fn read_file(path: &Path, tally: &mut Tally) -> Result<Monitor, Error> {
    let sheet = Sheet::open(path, &[&["r"], &["l"], &["t"]])?;
    let about = sheet.text.lines().take(3).find_map(|line| line.strip_prefix('#')).unwrap_or("{}");
    let about: serde_json::Value = serde_json::from_str(about)
        .map_err(|reason| Error::on_line(path, 1, format!("this is not a monitor's JSON line: {reason}")))?;
    let start = about["t_start"].as_f64().unwrap_or(0.0);
    let (reward, length, time) =
        (sheet.numbers(sheet.required(&["r"])?), sheet.required(&["l"])?, sheet.numbers(sheet.required(&["t"])?));
    let mut episodes = Vec::new();
    sheet.for_each_row(|row| {
        let played = episode(row.count(length, u32::MAX.into())? as u32, row.number(reward)?);
        episodes.push((start + row.number(time)?, played));
        tally.episodes += 1;
        tally.check().map_err(|limit| row.error(limit))
    })?;
    if episodes.is_empty() {
        return Err(Error::in_file(path, "the run has no finished episode; remove the file to leave the run out"));
    }
    let env = about["env_id"].as_str().filter(|&env| env != "None").unwrap_or_default().into();
    Ok(Monitor { path: path.into(), env, start, episodes })
}

/// Whether these files of one folder come from the parallel environments of a single run: numbered
/// as `make_vec_env` does, and all open at one time.
fn are_workers(files: &[Monitor]) -> bool {
    let last_start = files.iter().map(|file| file.start).fold(f64::MIN, f64::max);
    let is_worker = |file: &Monitor| {
        let numbered =
            prefix(&file.path).and_then(|prefix| prefix.parse::<usize>().ok()).is_some_and(|rank| rank < files.len());
        numbered && file.env == files[0].env && file.episodes.last().is_some_and(|&(end, _)| end > last_start)
    };
    files.len() > 1 && last_start > 0.0 && files.iter().all(is_worker)
}

fn find(root: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut paths = Vec::new();
    for (seen, entry) in walkdir::WalkDir::new(root).follow_links(true).max_depth(DEEPEST).into_iter().enumerate() {
        if seen == MOST_ENTRIES {
            return Err(Error::in_file(root, format!("the folder holds more than {MOST_ENTRIES} files")));
        }
        let entry = entry.map_err(|reason| Error::in_file(root, reason))?;
        paths.extend((entry.file_type().is_file() && prefix(entry.path()).is_some()).then(|| entry.into_path()));
    }
    paths.sort_by(|a, b| (a.parent(), a).cmp(&(b.parent(), b)));
    if paths.is_empty() {
        return Err(Error::in_file(
            root,
            "the folder holds neither a runs.csv nor monitor files (*monitor.csv); name a CSV file itself",
        ));
    }
    Ok(paths)
}

/// Reads a monitor file, an arm's folder, or a folder of arms' folders. `among_others` says that
/// more paths were given, each of which is then likely to be an arm.
pub(super) fn read(root: &Path, among_others: bool, tally: &mut Tally) -> Result<Vec<Found>, Error> {
    let (paths, mut found) = (find(root)?, Vec::<Found>::new());
    for paths in paths.chunk_by(|a, b| a.parent() == b.parent()) {
        let mut files = paths.iter().map(|path| read_file(path, tally)).collect::<Result<Vec<_>, _>>()?;
        let merged = are_workers(&files);
        if merged {
            let others: Vec<_> = files.drain(1..).flat_map(|file| file.episodes).collect();
            files[0].episodes.extend(others);
            files[0].episodes.sort_by(|a, b| a.0.total_cmp(&b.0));
        }
        let alone = files.len() == 1;
        for file in files {
            let inner = file.path.parent().and_then(|folder| folder.strip_prefix(root).ok()).unwrap_or(Path::new(""));
            let mut folders: Vec<_> =
                inner.iter().map(|name| name.to_string_lossy()).filter(|name| *name != file.env).collect();
            let numbered = folders.last().and_then(|name| run_number(name));
            if numbered.is_some() && !alone {
                return Err(Error::in_file(
                    &file.path,
                    "this run's folder has other monitor files, perhaps of evaluation; keep one",
                ));
            }
            if alone && (numbered.is_some() || folders.len() > 1 || among_others) {
                folders.pop();
            }
            let arm = if folders.is_empty() { name_of(root) } else { folders.join("/") };
            let is_its = |found: &Found| found.cell.design.env == file.env && found.cell.design.label == arm;
            let place = found.iter().position(is_its).unwrap_or_else(|| {
                found.push(Found::new(&file.env, &arm));
                tally.cells += 1;
                found.len() - 1
            });
            let seed = numbered.or_else(|| run_number(&prefix(&file.path)?)).unwrap_or(0);
            let episodes = file.episodes.into_iter().map(|(_, episode)| episode).collect();
            found[place].logs.push(Log {
                seed,
                record: RunRecord { episodes, ..RunRecord::default() },
                has_lengths: true,
            });
            if merged {
                let note = "Numbered monitor files written side by side in one folder count as one run's parallel environments.";
                found[place].notes = vec![note.into()];
            }
            tally.runs += 1;
            tally.check().map_err(|limit| Error::in_file(root, limit))?;
        }
    }
    for Found { logs, .. } in &mut found {
        logs.sort_by_key(|log| log.seed);
        if logs.array_windows().any(|[a, b]| a.seed == b.seed) {
            logs.iter_mut().zip(0..).for_each(|(log, index)| log.seed = index);
        }
    }
    Ok(found)
}
