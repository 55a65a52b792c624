//! Files that must never be seen half written.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use crate::Error;

/// Waits until the file's bytes would survive a loss of power, where the file system can promise that.
///
/// Network file systems often cannot, and say so with all kinds of codes. Only the failures that mean lost bytes count.
pub(crate) fn sync(file: &File) -> io::Result<()> {
    const INPUT_OUTPUT_ERROR: i32 = 5;
    let is_loss = |error: &io::Error| {
        matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
            || (cfg!(unix) && error.raw_os_error() == Some(INPUT_OUTPUT_ERROR))
    };
    file.sync_data().or_else(|error| if is_loss(&error) { Err(error) } else { Ok(()) })
}

/// Replaces the file at `path` with what `fill` writes, or leaves it as it was.
pub(crate) fn replace(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    // Made as any other file is, and so with the usual permissions.
    let temporary =
        tempfile::Builder::new().make_in(path.parent().unwrap_or(path).join("."), |name| File::create_new(name))?;
    let mut writer = BufWriter::with_capacity(1 << 16, temporary.as_file());
    fill(&mut writer)?;
    sync(writer.into_inner()?)?;
    temporary.persist(path).map(drop).map_err(|failure| failure.error)
}

/// The sorted names in a folder that need not exist.
pub(crate) fn list(folder: &Path) -> Result<Vec<String>, Error> {
    let entries = match std::fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        result => result.map_err(|error| Error::bad(folder.display(), error))?,
    };
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    Ok(names.collect::<io::Result<BTreeSet<_>>>().map_err(Error::at(folder))?.into_iter().collect())
}
