//! How many threads the machine's memory allows.

use indicatif::HumanBytes;
use qsweep_core::Budget;
use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, System};

use crate::plan::Cell;
use crate::{Error, Plan};

/// Roughly: the process with its report, each run's digest, and an episode of a run in progress.
const BASE_BYTES: u64 = 40 << 20;
const BYTES_PER_RUN: u64 = 2000;
const BYTES_PER_EPISODE: u64 = 70;
/// Under a budget of steps, episodes are taken to be this long.
const USUAL_LENGTH: u64 = 20;

/// Roughly what one run holds while it trains.
pub(crate) fn of_run(cell: &Cell) -> u64 {
    let episodes = match cell.protocol.budget {
        Budget::Episodes(episodes) => episodes,
        Budget::Steps(steps) => (steps / USUAL_LENGTH).min(qsweep_core::MAX_EPISODES),
    };
    let instances = cell.env.python().map_or(0, |python| python.bytes[0] * (cell.protocol.environments as u64 + 1));
    cell.learner.bytes + BYTES_PER_EPISODE * episodes + instances
}

/// The same for a thread, which may have a Python process besides.
pub(crate) fn of_thread(cell: &Cell) -> u64 {
    of_run(cell) + cell.env.python().map_or(0, |python| python.bytes[1])
}

/// What a sweep needs besides its threads.
pub(crate) fn of_study(plan: &Plan) -> u64 {
    BASE_BYTES + BYTES_PER_RUN * plan.runs() as u64
}

/// What this process may still take, as the machine, a container, a cluster's job and `ulimit` allow.
fn available() -> Option<u64> {
    let mut system = System::new().ok()?;
    system.refresh_memory_specifics(MemoryRefreshKind::nothing().with_ram());
    let pid = sysinfo::get_current_pid().ok()?;
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[pid]),
        false,
        ProcessRefreshKind::nothing().with_memory(),
    );
    let own = system.process(pid);
    let groups = [system.cgroup_limits(), own.and_then(sysinfo::Process::cgroup_limits)];
    let of_groups = groups.into_iter().flatten().map(|limits| limits.total_memory.saturating_sub(limits.rss));
    #[cfg(unix)]
    let addresses = rustix::process::getrlimit(rustix::process::Resource::As).current;
    #[cfg(not(unix))]
    let addresses: Option<u64> = None;
    // Each thread also reserves addresses that it never uses.
    let addresses =
        addresses.map(|limit| limit.saturating_sub(own.map_or(0, sysinfo::Process::virtual_memory)) / 5 * 4);
    Some(system.available_memory()).filter(|&bytes| bytes > 0).into_iter().chain(of_groups).chain(addresses).min()
}

/// The threads to use, and the memory that each may take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Allowance {
    pub threads: usize,
    pub bytes: u64,
}

/// At most `threads` threads. It refuses a plan of which not even one run fits.
pub(crate) fn allowance(plan: &Plan, threads: usize) -> Result<Allowance, Error> {
    let Some(available) = available() else { return Ok(Allowance { threads, bytes: u64::MAX }) };
    let largest = plan.examples().max_by_key(|cell| of_thread(cell)).unwrap_or(&plan.cells[0]);
    let needed = of_thread(largest);
    let room = available.saturating_sub(of_study(plan));
    match threads.min((room / needed.max(1)) as usize) {
        0 => Err(Error::BadInput(format!(
            "one run of {} needs about {:.1} of memory, and {:.1} is free; lower `replay_capacity` or `hidden`",
            largest.in_words(),
            HumanBytes(needed + of_study(plan)),
            HumanBytes(available),
        ))),
        threads => Ok(Allowance { threads, bytes: room / threads as u64 }),
    }
}
