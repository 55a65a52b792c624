//! Ctrl-C and SIGTERM.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use qsweep_core::Cancel;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::console::remark;

/// What shells give for a command that Ctrl-C has ended.
pub(super) const STATUS: u8 = 130;
/// Slurm waits 30 s between asking a job to end and killing it.
const TIME_TO_WIND_DOWN: Duration = Duration::from_secs(25);

/// Gives a switch that either signal sets. A command that `winds_down` then has some time to save its work, unless the
/// signal comes again. Any other ends at once, which is safe, since files are replaced whole.
pub(super) fn watch(winds_down: bool) -> std::io::Result<Cancel> {
    let was_signalled = Arc::new(AtomicBool::new(false));
    // Some programs send the signal to a process and to its group, so only a later one counts as a second.
    let was_noticed = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_shutdown(signal, STATUS.into(), was_noticed.clone())?;
        flag::register(signal, was_signalled.clone())?;
    }
    let cancel = Cancel::from(was_signalled);
    let watched = cancel.clone();
    std::thread::Builder::new().spawn(move || {
        while !watched.is_cancelled() {
            std::thread::sleep(Duration::from_millis(20));
        }
        if winds_down {
            std::thread::sleep(Duration::from_millis(200));
            was_noticed.store(true, std::sync::atomic::Ordering::Relaxed);
            std::thread::sleep(TIME_TO_WIND_DOWN);
        }
        remark("\nInterrupted.");
        std::process::exit(STATUS.into());
    })?;
    Ok(cancel)
}
