//! Names that can be read in more than one way, and the pattern for each reading.

use std::collections::BTreeSet;

use qsweep_core::text::{count, list, printable};

use super::habits::Trail;
use super::words::numbered;
use super::{Pattern, Roots, WITHIN_FILE};
use crate::piece::Piece;
use crate::{Error, option};

pub struct Doubt {
    cause: String,
    patterns: Vec<String>,
}

/// A pattern for paths like this trail's, with `doubtful` in place of one name.
fn pattern(trail: &Trail, place: usize, doubtful: &str) -> String {
    let sign = |(index, words): (usize, &super::words::Words)| match words {
        _ if index == place => doubtful,
        _ if index + 1 == trail.words.len() && words.rest.is_empty() => "*",
        _ if !words.rest.is_empty() => "{arm}",
        _ if words.seed.is_some() || words.time.is_some() => "{seed}",
        _ if words.env.is_some() && trail.piece.env.is_none() => "{env}",
        _ => "*",
    };
    trail.words.iter().enumerate().map(sign).collect::<Vec<_>>().join("/")
}

/// The name at `place` with `whole` for what is left of it, or else `stem` and `number` for its two halves.
fn template(trail: &Trail, place: usize, halves: Option<[&str; 2]>, whole: &str) -> String {
    let words = &trail.words[place];
    let name = &trail.path[place];
    let (stem, number) = numbered(&words.rest);
    match (halves, &words.worker) {
        (Some([_, sign]), Some(worker)) => {
            let name = if words.rest.is_empty() { name.clone() } else { name.replacen(&words.rest, "{arm}", 1) };
            name.rsplit_once(worker).map_or(sign.into(), |(before, after)| format!("{before}{sign}{after}"))
        }
        (Some([for_stem, for_number]), None) if !number.is_empty() && !stem.is_empty() => {
            let between = &words.rest[stem.len()..words.rest.len() - number.len()];
            name.replacen(&words.rest, &format!("{for_stem}{between}{for_number}"), 1)
        }
        _ if name.contains(&words.rest) => name.replacen(&words.rest, whole, 1),
        _ => whole.into(),
    }
}

fn shown(trail: &Trail) -> String {
    let path = format!("`{}`", trail.path.join("/"));
    if trail.piece.name.starts_with(WITHIN_FILE) {
        format!("{path} of {}", trail.piece.file.path.display())
    } else {
        path
    }
}

pub fn runs_or_arms(trail: &Trail, place: usize) -> Doubt {
    let signs = [template(trail, place, Some(["{arm}", "{seed}"]), "{seed}"), template(trail, place, None, "{arm}")];
    Doubt {
        cause: format!(
            "in {}, `{}` could name one run of an arm, or an arm of its own",
            shown(trail),
            trail.words[place].rest
        ),
        patterns: signs.iter().map(|sign| pattern(trail, place, sign)).collect(),
    }
}

pub fn workers_or_runs(trail: &Trail, place: usize) -> Doubt {
    let signs = ["{seed}", "*"].map(|number| template(trail, place, Some(["{arm}", number]), number));
    Doubt {
        cause: format!("{} and the files like it could be runs, or the parallel environments of one run", shown(trail)),
        patterns: signs.iter().map(|sign| pattern(trail, place, sign)).collect(),
    }
}

pub fn same_run(first: &Trail, second: &Trail) -> Doubt {
    let place = first.path.iter().zip(&second.path).position(|(a, b)| a != b).unwrap_or(0);
    let name = &first.path[place];
    let sign = match name.matches("__").count() {
        3.. if first.words[place].time.is_some() => "{env}__{arm}__{seed}__{seed}".into(),
        _ if name.starts_with("run-") && name.contains("-tag-") => "run-{arm}-tag-{seed}.csv".into(),
        _ if first.words[place].rest.is_empty() || !name.starts_with(&first.words[place].rest) => "{seed}".into(),
        _ => format!(
            "{{arm}}{}{{seed}}",
            name[first.words[place].rest.len()..]
                .chars()
                .take_while(|letter| !letter.is_ascii_digit())
                .collect::<String>()
        ),
    };
    Doubt {
        cause: format!(
            "{} and {} have the same arm and seed. If one repeats the other, move it away, since a repeat is no new evidence",
            shown(first),
            shown(second)
        ),
        patterns: vec![pattern(first, place, &sign), pattern(first, place, "{arm}")],
    }
}

impl Doubt {
    /// The error, in which each pattern has been tried to say what it gives.
    pub(super) fn into_error(self, pieces: &[Piece], roots: &Roots) -> Error {
        let reading = |text: String| {
            let names = Pattern::new(&text).ok()?.names(pieces, roots).ok()?;
            let runs: BTreeSet<_> = names.iter().flatten().map(|name| (&name.arm, &name.env, &name.run)).collect();
            let runs = Vec::from_iter(runs);
            let arms =
                runs.chunk_by(|a, b| a.0 == b.0).map(|runs| format!("{} ({})", runs[0].0, count(runs.len(), "run")));
            let unmatched = names.iter().filter(|name| name.is_err()).count();
            let rest = if unmatched > 0 { format!(", and leaves out {}", count(unmatched, "log")) } else { "".into() };
            Some((option("pattern", &text), format!("gives {}{rest}", list(arms, 4))))
        };
        let mut readings: Vec<_> = self.patterns.into_iter().filter_map(reading).collect();
        readings.dedup();
        if readings.is_empty() {
            readings.push((option("pattern", "{arm}/{seed}/**"), "is the form of a pattern".into()));
        }
        Error(printable(&format!("{}. Say how to read it:", self.cause))).with_options(readings)
    }
}
