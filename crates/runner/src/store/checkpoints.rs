//! A run under way, in a file of its own: the state as the run writes it, and then the CRC-32 of that.
//!
//! A checkpoint only saves time, so whatever goes wrong with one merely makes its run start again.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::path::PathBuf;

use qsweep_core::Archive;

use super::{FORMAT, Store};
use crate::plan::Fingerprint;

/// The state's layout is that of the code, so another release must not read it.
const LAYOUT: (u8, &str, u32) = (FORMAT, env!("CARGO_PKG_VERSION"), 2);
const CHECKSUM_BYTES: u64 = 4;

pub(crate) struct Checkpoint {
    path: PathBuf,
    /// Starts the checksum, which so fits no other run and no other layout.
    salt: u32,
}

/// Passes bytes on, and sums them.
struct Summing<W> {
    inner: W,
    hasher: crc32fast::Hasher,
}

impl<W: Write> Write for Summing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner.write(bytes).inspect(|&written| self.hasher.update(&bytes[..written]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

impl Store {
    pub fn checkpoint(&self, fingerprint: Fingerprint, seed: u64) -> Checkpoint {
        let name = format!("{:032x}-{seed}.checkpoint", u128::from_be_bytes(fingerprint));
        Checkpoint { salt: crc32fast::hash(format!("{LAYOUT:?} {name}").as_bytes()), path: self.folder.join(name) }
    }
}

impl Checkpoint {
    fn partial_path(&self) -> PathBuf {
        self.path.with_extension("partial")
    }

    fn summing<W>(&self, inner: W) -> Summing<W> {
        Summing { inner, hasher: crc32fast::Hasher::new_with_initial(self.salt) }
    }

    /// Replaces the checkpoint with what `show` shows the archive.
    pub fn save(&self, show: impl FnOnce(&mut Archive)) -> io::Result<()> {
        let partial = self.partial_path();
        let write = || {
            let mut writer = self.summing(BufWriter::new(File::create(&partial)?));
            let mut archive = Archive::saving(&mut writer);
            show(&mut archive);
            archive.finish()?;
            writer.inner.write_all(&writer.hasher.finalize().to_le_bytes())?;
            writer.inner.flush()
        };
        write()
            .and_then(|()| std::fs::rename(&partial, &self.path))
            .inspect_err(|_| drop(std::fs::remove_file(&partial)))
    }

    /// Overwrites what `show` shows the archive, if there is a sound checkpoint. After an error, some of it may have
    /// been overwritten.
    pub fn restore(&self, show: impl FnOnce(&mut Archive)) -> io::Result<bool> {
        let Ok(file) = File::open(&self.path) else { return Ok(false) };
        let length = file.metadata()?.len().saturating_sub(CHECKSUM_BYTES);
        let mut reader = BufReader::with_capacity(1 << 16, file);
        let mut sink = self.summing(io::sink());
        let mut checksum = [0; CHECKSUM_BYTES as usize];
        io::copy(&mut reader.by_ref().take(length), &mut sink)?;
        if reader.read_exact(&mut checksum).is_err() || checksum != sink.hasher.finalize().to_le_bytes() {
            return Ok(false);
        }
        reader.rewind()?;
        let mut state = reader.take(length);
        let mut archive = Archive::restoring(&mut state);
        show(&mut archive);
        archive.finish()?;
        if state.limit() == 0 { Ok(true) } else { Err(io::ErrorKind::InvalidData.into()) }
    }

    pub fn remove(&self) {
        [&self.path, &self.partial_path()].into_iter().for_each(|path| drop(std::fs::remove_file(path)));
    }
}
