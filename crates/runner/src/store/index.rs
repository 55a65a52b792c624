//! Finds records.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::RangeInclusive;
use std::path::PathBuf;

use qsweep_core::RunRecord;
use qsweep_gym::Trace;
use serde::de::DeserializeOwned;

use super::records::{self, EXTENSION, Header};
use super::{Kind, Store, format_1};
use crate::Error;
use crate::plan::Fingerprint;

struct Entry {
    header: Header,
    file: u32,
    offset: u64,
}

impl Entry {
    fn key(&self) -> (Kind, Fingerprint, u64) {
        (self.header.kind, self.header.fingerprint, self.header.number)
    }
}

/// The records that a store held at one moment. Their bodies are checked when they are read.
pub(crate) struct Index {
    files: Vec<PathBuf>,
    /// Sorted by key.
    entries: Vec<Entry>,
}

impl Store {
    pub fn index(&self) -> Result<Index, Error> {
        let paths = crate::files::list(&self.folder)?.into_iter().map(|name| self.folder.join(name));
        let files: Vec<_> =
            paths.filter(|path| path.extension().is_some_and(|extension| extension == EXTENSION)).collect();
        let mut entries = Vec::new();
        for (path, file) in files.iter().zip(0..) {
            records::scan(path, |header, offset| entries.push(Entry { header, file, offset }))
                .map_err(Error::at(path))?;
        }
        entries.sort_by_key(Entry::key);
        Ok(Index { files, entries })
    }
}

impl Index {
    fn find(&self, kind: Kind, fingerprint: Fingerprint, numbers: RangeInclusive<u64>) -> &[Entry] {
        let first = self.entries.partition_point(|entry| entry.key() < (kind, fingerprint, *numbers.start()));
        let end = self.entries.partition_point(|entry| entry.key() <= (kind, fingerprint, *numbers.end()));
        &self.entries[first..end]
    }

    /// `None` if the body is damaged.
    fn read<T: DeserializeOwned>(&self, entry: &Entry) -> io::Result<Option<T>> {
        let mut file = File::open(&self.files[entry.file as usize])?;
        let mut body = vec![0; entry.header.length as usize];
        file.seek(SeekFrom::Start(entry.offset))?;
        file.read_exact(&mut body)?;
        Ok((crc32fast::hash(&body) == entry.header.checksum).then(|| postcard::from_bytes(&body).ok()).flatten())
    }

    pub fn run(&self, fingerprint: Fingerprint, seed: u64) -> io::Result<Option<RunRecord>> {
        let read = |entry: &Entry| match entry.header.format {
            1 => Ok(self.read::<format_1::Record>(entry)?.map(RunRecord::from)),
            _ => self.read(entry),
        };
        self.find(Kind::Run, fingerprint, seed..=seed).iter().map(read).find_map(Result::transpose).transpose()
    }

    /// The seeds of the runs under a fingerprint, ascending.
    pub fn seeds(&self, fingerprint: Fingerprint) -> impl DoubleEndedIterator<Item = u64> + ExactSizeIterator {
        self.find(Kind::Run, fingerprint, 0..=u64::MAX).iter().map(|entry| entry.header.number)
    }

    /// How often the runs under a fingerprint have been set aside.
    pub fn generation(&self, fingerprint: Fingerprint) -> u64 {
        self.find(Kind::Generation, fingerprint, 0..=u64::MAX).last().map_or(0, |entry| entry.header.number)
    }

    /// The traces of the runs that did best, which have seen most of the environment.
    pub fn best_traces(&self, fingerprint: Fingerprint, most: usize) -> io::Result<Vec<Trace>> {
        let mut entries: Vec<_> = self.find(Kind::Trace, fingerprint, 0..=u64::MAX).iter().collect();
        entries.sort_by(|a, b| f64::from_bits(b.header.number).total_cmp(&f64::from_bits(a.header.number)));
        entries.into_iter().filter_map(|entry| self.read(entry).transpose()).take(most).collect()
    }
}
