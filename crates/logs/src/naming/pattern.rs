//! Naming by one explicit pattern, such as `{arm}/seed{seed}/**`.

use std::collections::HashMap;

use qsweep_core::text::{distinct, printable};
use regex_lite::Regex;

use super::{Name, Roots, UNMATCHED, habits, words};
use crate::Error;
use crate::piece::{Format, Piece};
use crate::walk::File;

const LONGEST: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
enum Field {
    Arm,
    Seed,
    Env,
}

pub struct Pattern {
    text: String,
    regex: Regex,
    /// What each of the regex's groups holds.
    fields: Vec<Field>,
}

impl Pattern {
    pub fn new(text: &str) -> Result<Self, Error> {
        let refuse = |cause: &str| Error(printable(&format!("--pattern {text:.100}: {cause}")));
        let signs = [
            // With nothing between them, the seed is the digits at the end.
            ("{arm}{seed}", r"([^/]+?)(\d+)", &[Field::Arm, Field::Seed][..]),
            ("{arm}", "([^/]+)", &[Field::Arm]),
            ("{seed}", "([^/]+)", &[Field::Seed]),
            ("{env}", "([^/]+)", &[Field::Env]),
            ("**/", "(?:.*/)?", &[]),
            ("**", ".*", &[]),
            ("*", "[^/]*", &[]),
        ];
        let forward = text.replace('\\', "/");
        let mut rest = forward.trim_start_matches("./").trim_end_matches('/');
        let mut source = String::from("^");
        let mut fields = Vec::new();
        while let Some(letter) = rest.chars().next() {
            match signs.iter().find(|sign| rest.starts_with(sign.0)) {
                Some(&(sign, regex, field)) => {
                    source += regex;
                    fields.extend(field);
                    rest = &rest[sign.len()..];
                }
                None if letter == '{' => return Err(refuse("the placeholders are {arm}, {seed} and {env}")),
                None => {
                    source += &regex_lite::escape(&rest[..letter.len_utf8()]);
                    rest = &rest[letter.len_utf8()..];
                }
            }
        }
        // A pattern that ends on a folder takes in whatever lies under it.
        let regex = Regex::new(&(source + "(?:/.*)?$")).ok().filter(|_| text.len() <= LONGEST);
        Ok(Self { text: text.into(), regex: regex.ok_or_else(|| refuse("it is too long"))?, fields })
    }

    /// Each piece's name, or why it has none. The pattern may start at any of the ways to a file.
    pub(super) fn names(&self, pieces: &[Piece], roots: &Roots) -> Result<Vec<Result<Name, &'static str>>, Error> {
        let paths = |piece: &Piece| roots.ways_to(piece.file, &roots.inside(piece));
        let mut matches = [0; 4];
        for (start, path) in pieces.iter().flat_map(|piece| paths(piece).into_iter().enumerate()) {
            matches[start] += usize::from(self.regex.is_match(&path));
        }
        // A stray file must not shift the pattern up onto the name of the only folder.
        let most = matches.into_iter().max().unwrap_or_default();
        let enough = if roots.given.len() == 1 { most / 2 + 1 } else { most };
        let start = matches.iter().position(|&count| count >= enough).unwrap_or_default();
        let name = |piece: &Piece| self.name(piece, &paths(piece)[start], roots).ok_or(UNMATCHED);
        let names: Vec<_> = pieces.iter().map(name).collect();
        check_apart(pieces, &names, roots)?;
        let matched =
            distinct(pieces.iter().zip(&names).filter(|(_, name)| name.is_ok()).map(|(piece, _)| piece.file.source));
        match pieces.iter().find(|piece| !matched.contains(&piece.file.source)) {
            None => Ok(names),
            Some(piece) => {
                let cause = format!(
                    "`--pattern {}` matches no log here, such as `{}`",
                    self.text,
                    roots.inside(piece).join("/")
                );
                Err(Error::in_file(&roots.given[piece.file.source], cause))
            }
        }
    }

    /// Whether the pattern could take in this file.
    pub(super) fn admits(&self, file: &File, roots: &Roots) -> bool {
        file.is_given || roots.ways_to(file, &roots.inside_to(file)).iter().any(|path| self.regex.is_match(path))
    }

    fn name(&self, piece: &Piece, path: &str, roots: &Roots) -> Option<Name> {
        let Some(found) = self.regex.captures(path) else {
            // A table that names its own arms needs no pattern.
            let arm = piece.arm.clone().filter(|_| piece.file.is_given)?;
            return Some(Name { env: piece.env.clone().unwrap_or_default(), arm, run: String::new() });
        };
        let field = |wanted: Field| {
            let groups = found.iter().skip(1).zip(&self.fields).filter(|(_, field)| **field == wanted);
            let parts: Vec<_> = groups.filter_map(|(group, _)| Some(group?.as_str())).collect();
            (!parts.is_empty()).then(|| parts.join("/"))
        };
        // Without a seed, a folder's monitor files or event files are one run, and any other file is one by itself.
        let is_joined = matches!(piece.format, Format::Monitor | Format::Events);
        let own_place = || {
            let mut names = roots.below_shared(piece);
            names.pop_if(|_| is_joined);
            names.pop_if(|folder| piece.format == Format::Monitor && words::worker_of_folder(folder).is_some());
            names.join("/")
        };
        let own_folder = &roots.folders[piece.file.source];
        Some(Name {
            env: field(Field::Env).or(piece.env.clone()).unwrap_or_default(),
            arm: field(Field::Arm).or(piece.arm.clone()).unwrap_or_else(|| habits::name_of_folder(own_folder, &[])),
            run: field(Field::Seed).unwrap_or_else(own_place),
        })
    }
}

/// Refuses to join like logs from two of the given folders into one run.
fn check_apart(pieces: &[Piece], names: &[Result<Name, &str>], roots: &Roots) -> Result<(), Error> {
    let mut sources = HashMap::new();
    for (piece, name) in pieces.iter().zip(names).filter(|(piece, _)| !piece.file.is_given && piece.arm.is_none()) {
        let Ok(name) = name else { continue };
        let first = *sources.entry((name, piece.rank())).or_insert(piece.file.source);
        if first != piece.file.source {
            let cause = format!(
                "run `{}` of `{}` is also in {}; start the pattern with one more `{{arm}}/` to tell them apart",
                name.run,
                name.arm,
                roots.given[first].display()
            );
            return Err(Error::in_file(&piece.file.path, cause));
        }
    }
    Ok(())
}
