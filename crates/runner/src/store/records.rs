//! The files of run records.
//!
//! A record is a header and a body in postcard's encoding. The header holds, little-endian: `QSR` and the
//! format's version, the fingerprint, the seed, the body's length, the body's CRC-32, and the CRC-32 of all
//! that. A reader that meets damage moves on byte by byte until a header checks out again.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use qsweep_core::RunRecord;

use super::FORMAT;
use crate::Error;
use crate::plan::Fingerprint;

const EXTENSION: &str = "runs";
const MAGIC: [u8; 4] = [b'Q', b'S', b'R', FORMAT];
const HEADER_BYTES: usize = 40;

struct Header {
    fingerprint: Fingerprint,
    seed: u64,
    length: u32,
    checksum: u32,
}

impl Header {
    fn encode(&self) -> Vec<u8> {
        let fields = [
            &MAGIC[..],
            &self.fingerprint,
            &self.seed.to_le_bytes(),
            &self.length.to_le_bytes(),
            &self.checksum.to_le_bytes(),
        ]
        .concat();
        [&fields[..], &crc32fast::hash(&fields).to_le_bytes()].concat()
    }

    fn decode(bytes: &[u8; HEADER_BYTES]) -> Option<Self> {
        let (fields, own_checksum) = bytes.split_last_chunk()?;
        let (&fingerprint, rest) = fields.strip_prefix(&MAGIC)?.split_first_chunk()?;
        let (&seed, rest) = rest.split_first_chunk()?;
        let (&length, checksum) = rest.split_first_chunk()?;
        let [length, checksum, own_checksum] =
            [length, *checksum.first_chunk()?, *own_checksum].map(u32::from_le_bytes);
        (crc32fast::hash(fields) == own_checksum).then_some(Self {
            fingerprint,
            seed: u64::from_le_bytes(seed),
            length,
            checksum,
        })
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

    /// Hands a run to the operating system at once, so that killing the process cannot lose it.
    pub fn append(&self, fingerprint: Fingerprint, seed: u64, record: &RunRecord) -> Result<(), Error> {
        let mut bytes = Vec::with_capacity(HEADER_BYTES + 24 * record.episodes.len() + 64);
        bytes.resize(HEADER_BYTES, 0);
        let mut bytes = postcard::to_extend(record, bytes).map_err(Error::at(&self.path))?;
        let (header, body) = bytes.split_at_mut(HEADER_BYTES);
        let length = body.len().try_into().map_err(Error::at(&self.path))?;
        header.copy_from_slice(&Header { fingerprint, seed, length, checksum: crc32fast::hash(body) }.encode());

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
        self.file.get().map_or(Ok(()), File::sync_data).map_err(Error::at(&self.path))
    }
}

pub(super) fn files(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let paths = super::ownership::list(folder)?.into_iter().map(|name| folder.join(name));
    Ok(paths.filter(|path| path.extension().is_some_and(|extension| extension == EXTENSION)).collect())
}

/// Calls `found` with the fingerprint, seed, and the body's offset and length, of each whole wanted record.
pub(super) fn scan(
    path: &Path,
    mut is_wanted: impl FnMut(&Fingerprint, u64) -> bool,
    mut found: impl FnMut(Fingerprint, u64, u64, u32),
) -> io::Result<()> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    let mut reader = BufReader::with_capacity(1 << 16, file);
    let (mut position, mut bytes, mut body) = (0, [0; HEADER_BYTES], Vec::new());
    while position + HEADER_BYTES as u64 <= size {
        reader.read_exact(&mut bytes)?;
        let start = position + HEADER_BYTES as u64;
        let Some(header) = Header::decode(&bytes).filter(|header| start + u64::from(header.length) <= size) else {
            reader.seek_relative(1 - HEADER_BYTES as i64)?;
            position += 1;
            continue;
        };
        position = start + u64::from(header.length);
        if is_wanted(&header.fingerprint, header.seed) {
            body.resize(header.length as usize, 0);
            reader.read_exact(&mut body)?;
            if crc32fast::hash(&body) == header.checksum {
                found(header.fingerprint, header.seed, start, header.length);
            }
        } else {
            reader.seek_relative(header.length.into())?;
        }
    }
    Ok(())
}

pub(super) fn read(file: &mut File, offset: u64, length: u32) -> io::Result<RunRecord> {
    let mut body = vec![0; length as usize];
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut body)?;
    postcard::from_bytes(&body).map_err(|error| io::Error::new(ErrorKind::InvalidData, error))
}
