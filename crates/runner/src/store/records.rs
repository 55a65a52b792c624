//! The files of records.
//!
//! A record is a header and a body in postcard's encoding. The header holds, little-endian: `QS`, a letter for its
//! kind and the format's version, a fingerprint, a number, the body's length, the body's CRC-32, and the CRC-32 of all
//! that. A reader that meets damage moves on byte by byte until a header checks out again.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use serde::Serialize;

use super::FORMAT;
use crate::Error;
use crate::plan::Fingerprint;

pub(super) const EXTENSION: &str = "runs";
const HEADER_BYTES: usize = 40;

/// What a record holds, and what the number in its header is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    /// A run, with its seed.
    Run = b'R' as isize,
    /// The moves of a run in a Python environment, with the bits of how well that run did.
    Trace = b'T' as isize,
    /// Nothing but a count of how often the runs under a fingerprint have been set aside.
    Generation = b'G' as isize,
}

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub kind: Kind,
    pub format: u8,
    pub fingerprint: Fingerprint,
    pub number: u64,
    pub length: u32,
    pub checksum: u32,
}

impl Header {
    fn encode(&self) -> Vec<u8> {
        let fields = [
            &[b'Q', b'S', self.kind as u8, self.format][..],
            &self.fingerprint,
            &self.number.to_le_bytes(),
            &self.length.to_le_bytes(),
            &self.checksum.to_le_bytes(),
        ]
        .concat();
        [&fields[..], &crc32fast::hash(&fields).to_le_bytes()].concat()
    }

    fn decode(bytes: &[u8; HEADER_BYTES]) -> Option<Self> {
        let (fields, own_checksum) = bytes.split_last_chunk()?;
        let (&[letter, format], rest) = fields.strip_prefix(b"QS")?.split_first_chunk()?;
        let kind = [Kind::Run, Kind::Trace, Kind::Generation].into_iter().find(|&kind| kind as u8 == letter)?;
        let (&fingerprint, rest) = rest.split_first_chunk()?;
        let (&number, rest) = rest.split_first_chunk()?;
        let (&length, checksum) = rest.split_first_chunk()?;
        let [length, checksum, own_checksum] =
            [length, *checksum.first_chunk()?, *own_checksum].map(u32::from_le_bytes);
        let header = Self { kind, format, fingerprint, number: u64::from_le_bytes(number), length, checksum };
        (crc32fast::hash(fields) == own_checksum).then_some(header)
    }
}

/// This process's file of records, which appears with the first one.
pub(crate) struct Appender {
    path: PathBuf,
    file: OnceLock<File>,
    writing: Mutex<()>,
}

impl Appender {
    pub(super) fn new(folder: &Path) -> Self {
        // Random, since process numbers repeat across the machines of a cluster.
        let name = format!("{:016x}.{EXTENSION}", RandomState::new().hash_one(std::process::id()));
        Self { path: folder.join(name), file: OnceLock::new(), writing: Mutex::new(()) }
    }

    /// Hands a record to the operating system at once, so that killing the process cannot lose it.
    pub fn append(
        &self,
        kind: Kind,
        fingerprint: Fingerprint,
        number: u64,
        body: &impl Serialize,
    ) -> Result<(), Error> {
        let mut bytes = vec![0; HEADER_BYTES];
        postcard::to_extend(body, &mut bytes).map_err(Error::at(&self.path))?;
        let (header, body) = bytes.split_at_mut(HEADER_BYTES);
        let length = body.len().try_into().map_err(Error::at(&self.path))?;
        let checksum = crc32fast::hash(body);
        header.copy_from_slice(&Header { kind, format: FORMAT, fingerprint, number, length, checksum }.encode());

        let _turn = self.writing.lock().unwrap_or_else(PoisonError::into_inner);
        let mut file = match self.file.get() {
            Some(file) => file,
            None => {
                let file = File::create_new(&self.path).map_err(Error::at(&self.path))?;
                self.file.get_or_init(|| file)
            }
        };
        file.write_all(&bytes).map_err(Error::at(&self.path))
    }

    /// Waits until the records so far would survive a loss of power, or of this node of a cluster.
    pub fn sync(&self) -> Result<(), Error> {
        self.file.get().map_or(Ok(()), crate::files::sync).map_err(Error::at(&self.path))
    }
}

/// Calls `found` with each sound header of a format that can be read, and the offset of its body.
pub(super) fn scan(path: &Path, mut found: impl FnMut(Header, u64)) -> io::Result<()> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    let mut reader = BufReader::with_capacity(1 << 12, file);
    let mut position = 0;
    let mut bytes = [0; HEADER_BYTES];
    while position + HEADER_BYTES as u64 <= size {
        reader.read_exact(&mut bytes)?;
        let start = position + HEADER_BYTES as u64;
        let header = Header::decode(&bytes).filter(|header| start + u64::from(header.length) <= size);
        let next = header.map_or(position + 1, |header| start + u64::from(header.length));
        reader.seek_relative(next as i64 - start as i64)?;
        position = next;
        header.into_iter().filter(|header| header.format <= FORMAT).for_each(|header| found(header, start));
    }
    Ok(())
}
