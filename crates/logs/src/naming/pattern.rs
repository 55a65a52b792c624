//! Naming by one explicit pattern, such as `{arm}/seed{seed}/**`.

use qsweep_core::text::{distinct, printable};
use regex_lite::Regex;

use super::{Name, Roots, habits};
use crate::Error;
use crate::piece::{Format, Piece};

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
            ("{arm}", "([^/]+)", Some(Field::Arm)),
            ("{seed}", "([^/]+)", Some(Field::Seed)),
            ("{env}", "([^/]+)", Some(Field::Env)),
            ("**/", "(?:.*/)?", None),
            ("**", ".*", None),
            ("*", "[^/]*", None),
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

    /// Each piece's name, or why it has none. The pattern may start inside the given paths, at their own names, or
    /// at the folder that holds them all.
    pub(super) fn names(&self, pieces: &[Piece], roots: &Roots) -> Result<Vec<Result<Name, &'static str>>, Error> {
        let with_own_name = |piece: &Piece| {
            let own = roots.folders[piece.file.source].last().cloned();
            own.into_iter().chain(roots.inside(piece)).collect::<Vec<_>>()
        };
        type Start<'a> = &'a dyn Fn(&Piece) -> Vec<String>;
        let starts: [Start; 3] = [&|piece| roots.inside(piece), &with_own_name, &|piece| roots.below_shared(piece)];
        let matches =
            |start: &Start| pieces.iter().filter(|piece| self.regex.is_match(&start(piece).join("/"))).count();
        let start = starts.into_iter().rev().max_by_key(matches).unwrap_or(starts[0]);
        let name = |piece: &Piece| self.name(piece, &start(piece), roots).ok_or("not matched by the pattern");
        let names: Vec<_> = pieces.iter().map(name).collect();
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

    fn name(&self, piece: &Piece, path: &[String], roots: &Roots) -> Option<Name> {
        let joined = path.join("/");
        let Some(found) = self.regex.captures(&joined) else {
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
            roots
                .below_shared(piece)
                .split_last()
                .map(|(file, folders)| folders.join("/") + "/" + if is_joined { "" } else { file })
        };
        let own_folder = &roots.folders[piece.file.source];
        Some(Name {
            env: field(Field::Env).or(piece.env.clone()).unwrap_or_default(),
            arm: field(Field::Arm).or(piece.arm.clone()).unwrap_or_else(|| habits::name_of_folder(own_folder, &[])),
            run: field(Field::Seed).or_else(own_place).unwrap_or_default(),
        })
    }
}
