//! Standard output and error, without the panic of `println!` when a reader goes away.

use std::fmt::Display;
use std::io::{ErrorKind, Write};

use crate::Error;

/// Prints a result. A closed pipe, as in `qsweep list | head -1`, is no failure.
pub(crate) fn print(text: impl Display) -> Result<(), Error> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Error::Failed(format!("standard output: {error}"))),
        _ => Ok(()),
    }
}

/// Prints progress or a warning, if anyone is listening.
pub(crate) fn remark(text: impl Display) {
    let _ = writeln!(std::io::stderr(), "{text}");
}
