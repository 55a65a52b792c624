//! Small JSON files with a checksum: a line with the CRC-32 of the rest, a line with the format, the JSON.

use std::io::ErrorKind;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::FORMAT;
use crate::Error;

pub(super) enum Sealed<T> {
    Whole(T),
    Missing,
    Damaged,
}

fn seal(rest: &[u8]) -> String {
    format!("{:08x}\n", crc32fast::hash(rest))
}

pub(super) fn write(path: &Path, value: &impl Serialize) -> Result<(), Error> {
    let rest = format!("format {FORMAT}\n{}\n", serde_json::to_string(value).map_err(Error::at(path))?);
    Ok(qsweep_report::write_atomically(path, |file| write!(file, "{}{rest}", seal(rest.as_bytes())))?)
}

/// Fails on a whole file of another format, which must be neither misread nor overwritten.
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
    let Some(json) = rest.strip_prefix(format!("format {FORMAT}\n").as_bytes()) else {
        return Err(Error::bad(path.display(), "written in a newer format than this qsweep reads; update qsweep"));
    };
    Ok(serde_json::from_slice(json).map_or(Sealed::Damaged, Sealed::Whole))
}
