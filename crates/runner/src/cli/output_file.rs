//! A file that an option names for writing.

use std::path::Path;

use crate::Error;
use crate::console::print;

/// A path that was checked before the work began.
pub(super) struct OutputFile<'a> {
    path: &'a Path,
    pub extension: &'static str,
}

impl<'a> OutputFile<'a> {
    pub fn check(option: &str, path: &'a Path, extensions: &[&'static str]) -> Result<Self, Error> {
        let refuse = |cause: String| Error::bad(format!("{option} {}", path.display()), cause);
        let has = |&&extension: &&&str| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension));
        let &extension = extensions
            .iter()
            .find(has)
            .ok_or_else(|| refuse(format!("the name must end in .{}", extensions.join(" or ."))))?;
        if path.is_dir() {
            return Err(refuse("this is a folder".into()));
        }
        if let Some(file) = path.ancestors().skip(1).find(|above| above.is_file()) {
            return Err(refuse(format!("{} is not a folder", file.display())));
        }
        Ok(Self { path, extension })
    }

    pub fn write(&self, bytes: &[u8]) -> Result<(), Error> {
        self.write_with(|path| qsweep_report::write_atomically(path, |file| file.write_all(bytes)))
    }

    pub fn write_with(&self, write: impl FnOnce(&Path) -> Result<(), qsweep_report::Error>) -> Result<(), Error> {
        self.path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(Error::at(self.path))?;
        write(self.path)?;
        print(format!("Wrote {}", self.path.display()))
    }
}
