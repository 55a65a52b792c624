//! A file that an option names for writing.

use std::io::Read;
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
        if is_something_else(path, extension) {
            return Err(refuse(
                "a file of another kind is there already, and would be lost; move it, or choose another name".into(),
            ));
        }
        Ok(Self { path, extension })
    }

    /// The folder that it will lie in.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(self.path)
    }

    pub fn write(&self, bytes: &[u8]) -> Result<(), Error> {
        let written = std::fs::create_dir_all(self.folder())
            .and_then(|()| crate::files::replace(self.path, |file| file.write_all(bytes)));
        written.map_err(Error::at(self.path))?;
        print(format!("Wrote {}", self.path.display()))
    }
}

/// Whether there is a file that does not start as ours of that kind do.
fn is_something_else(path: &Path, extension: &str) -> bool {
    let mut start = Vec::new();
    let _ = std::fs::File::open(path).and_then(|file| file.take(1 << 20).read_to_end(&mut start));
    let holds = |within: usize, mark: &str| {
        start[..within.min(start.len())].windows(mark.len()).any(|window| window == mark.as_bytes())
    };
    let is_ours = match extension {
        "safetensors" => holds(usize::MAX, "\"qsweep_"),
        "onnx" => holds(16, "qsweep"),
        "csv" => ["bin_0", "action_0", "up", "right", "down", "left"]
            .iter()
            .any(|column| start.starts_with(format!("state,{column},").as_bytes())),
        "png" => start.starts_with(b"\x89PNG"),
        "svg" => holds(1000, "<svg"),
        _ => start.starts_with(b"GIF8"),
    };
    !start.is_empty() && !is_ours
}
