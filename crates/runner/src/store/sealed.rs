//! Small JSON files with a checksum: a line with the CRC-32 of the rest, a line with the format, the JSON.

use std::io::ErrorKind;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::FORMAT;
use crate::Error;
use crate::files::replace;

pub(super) enum Sealed<T> {
    /// With the format that it was written in.
    Whole(T, u8),
    Missing,
    Damaged,
}

fn seal(rest: &[u8]) -> String {
    format!("{:08x}\n", crc32fast::hash(rest))
}

pub(super) fn write(path: &Path, value: &impl Serialize) -> Result<(), Error> {
    let rest = format!("format {FORMAT}\n{}\n", serde_json::to_string(value).map_err(Error::at(path))?);
    replace(path, |file| write!(file, "{}{rest}", seal(rest.as_bytes()))).map_err(Error::at(path))
}

/// Fails on a whole file of a later format, which must be neither misread nor overwritten.
pub(super) fn read<T: DeserializeOwned>(path: &Path) -> Result<Sealed<T>, Error> {
    let bytes = match std::fs::read(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Sealed::Missing);
        }
        result => result.map_err(Error::at(path))?,
    };
    let Some((_, rest)) =
        bytes.split_at_checked(seal(&[]).len()).filter(|(first, rest)| *first == seal(rest).as_bytes())
    else {
        return Ok(Sealed::Damaged);
    };
    let in_format = |format| Some((format, rest.strip_prefix(format!("format {format}\n").as_bytes())?));
    let Some((format, json)) = (1..=FORMAT).find_map(in_format) else {
        return Err(Error::bad(path.display(), "written in a newer format than this qsweep reads; update qsweep"));
    };
    Ok(serde_json::from_slice(json).map_or(Sealed::Damaged, |value| Sealed::Whole(value, format)))
}
