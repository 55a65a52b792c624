//! The conversation with one Python interpreter. `python/qsweep_worker.py` is the other end.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::fmt::{self, Display};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{ChildStdin, ChildStdout, Command};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use qsweep_core::Cancel;
use serde::de::DeserializeOwned;

use crate::process::Process;
use crate::spare::Ticket;
use crate::watchdog::Watchdog;
use crate::{Python, json};

macro_rules! modules {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../python/", $name, ".py")))),*] };
}

const BOOT: &str = include_str!("../python/boot.py");
/// Each after those that it imports.
const MODULES: &[(&str, &str)] = modules![
    "qsweep_faults",
    "qsweep_names",
    "qsweep_reach",
    "qsweep_files",
    "qsweep_chance",
    "qsweep_fingerprint",
    "qsweep_state",
    "qsweep_leaks",
    "qsweep_spaces",
    "qsweep_actions",
    "qsweep_making",
    "qsweep_wrappers",
    "qsweep_instance",
    "qsweep_agent",
    "qsweep_worker"
];
const GREETING: &[u8] = b"qsweep is listening";
const THREAD_COUNTS: [&str; 6] = [
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "NUMBA_NUM_THREADS",
];
/// Starting and importing may always take this long, however little a step may.
pub const TIME_TO_IMPORT: Duration = Duration::from_secs(60);

/// What a message holds.
#[derive(Clone, Copy)]
pub enum Kind {
    Moves,
    Call,
    Agent,
}

/// Why there is no answer.
#[derive(Clone, Debug)]
pub struct Fault {
    pub words: String,
    /// Whether another seed would fare no better.
    pub is_refusal: bool,
}

impl<T: Into<String>> From<T> for Fault {
    fn from(words: T) -> Self {
        Self { words: words.into(), is_refusal: false }
    }
}

impl Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.words)
    }
}

/// What must be equal for a process to serve two environments.
#[derive(Clone, Debug, PartialEq)]
pub struct Identity {
    pub interpreter: PathBuf,
    pub folders: Vec<PathBuf>,
    pub modules: Vec<String>,
}

pub type Shared = Rc<RefCell<Child>>;

/// Where one instance's answer waits.
#[derive(Default)]
pub struct Mailbox {
    pub answer: Vec<u8>,
    pub fault: Option<Fault>,
    /// Whether its move has yet to be sent.
    is_waiting: bool,
}

pub struct Child {
    // Fields drop in order, and the end of its input is what tells the process to leave.
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    pub watchdog: Arc<Watchdog>,
    pub identity: Identity,
    pub ticket: Ticket,
    /// How long one answer may take.
    pub patience: Duration,
    /// Whether no further run may start in it.
    pub is_retired: bool,
    /// Whether a run has ended in it.
    pub is_used: bool,
    /// The environments and agents whose modules it has imported.
    pub loaded: HashSet<String>,
    /// By instance; `None` where one has been closed.
    mailboxes: Vec<Option<Mailbox>>,
    /// The instances and their moves that the next trip will carry.
    outbox: Vec<[u32; 2]>,
    buffer: Vec<u8>,
    /// How the process ended, once it has.
    end: Option<Fault>,
}

impl Child {
    pub fn start(python: &Python, identity: Identity, cancel: Cancel) -> Result<Self, Fault> {
        let interpreter = python.interpreter.display();
        let cannot_start = |error| format!("cannot start the Python interpreter `{interpreter}`: {error}");
        let mut command = Command::new(&python.interpreter);
        command.args(["-c", BOOT]).envs(THREAD_COUNTS.map(|name| (name, "1")));
        command.env("PYTHONHASHSEED", "0").env("PYTHONIOENCODING", "utf-8:backslashreplace");
        let (process, requests, replies) = Process::spawn(&mut command).map_err(cannot_start)?;
        let mut child = Self {
            requests,
            replies: BufReader::with_capacity(1 << 16, replies),
            watchdog: Watchdog::start(process, cancel).map_err(cannot_start)?,
            identity,
            ticket: python.spare.ticket(),
            patience: TIME_TO_IMPORT,
            is_retired: false,
            is_used: false,
            loaded: HashSet::new(),
            mailboxes: Vec::new(),
            outbox: Vec::new(),
            buffer: Vec::new(),
            end: None,
        };
        match child.watchdog.clone().guard(TIME_TO_IMPORT, || child.greet(python)) {
            Ok(()) => Ok(child),
            Err(_) => {
                let (status, words) = child.watchdog.process().obituary();
                let words = format!("the Python interpreter `{interpreter}` did not start ({status}){words}");
                Err(Fault { words, is_refusal: true })
            }
        }
    }

    /// Sends the sources, and skips whatever a launcher or a start-up script prints before the greeting.
    fn greet(&mut self, python: &Python) -> io::Result<()> {
        let pickled = HashMap::<_, _>::from_iter(python.pickled.iter().map(|(name, pickled)| (name, &pickled.bytes)));
        let start = (MODULES, &self.identity.folders, &python.search_path, pickled);
        self.requests.write_all((serde_json::to_string(&start)? + "\n").as_bytes())?;
        let mut lines = self.replies.by_ref().take(1 << 20).split(b'\n').map_while(Result::ok);
        if lines.any(|line| line == GREETING) { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    pub fn has_ended(&mut self) -> bool {
        self.end.is_some() || self.watchdog.process().has_ended()
    }

    /// Calls a method of the worker. The arguments' values are JSON.
    pub fn call<T: DeserializeOwned>(&mut self, name: &str, arguments: &[(&str, String)]) -> Result<T, Fault> {
        let reply = self.trip(Kind::Call, format!("[{},{}]", json::of(name), json::object(arguments)).as_bytes())?;
        let (answer, _) = split_answer(reply, reply.len());
        serde_json::from_slice(&answer?[1..]).map_err(|error| error.to_string().into())
    }

    /// A call that may import modules.
    pub fn import<T: DeserializeOwned>(&mut self, name: &str, arguments: &[(&str, String)]) -> Result<T, Fault> {
        let usual = self.patience;
        self.patience = usual.max(TIME_TO_IMPORT);
        let result = self.call(name, arguments);
        self.patience = usual;
        result
    }

    /// Sends one message, and returns the reply.
    pub fn trip(&mut self, kind: Kind, message: &[u8]) -> Result<&[u8], Fault> {
        if let Some(end) = &self.end {
            return Err(end.clone());
        }
        let Self { requests, replies, buffer, .. } = self;
        buffer.clear();
        buffer.extend([kind as u32, message.len() as u32].map(u32::to_ne_bytes).as_flattened());
        buffer.extend(message);
        let exchange = || {
            requests.write_all(buffer)?;
            let mut length = [0; 4];
            replies.read_exact(&mut length)?;
            buffer.resize(u32::from_ne_bytes(length) as usize, 0);
            replies.read_exact(buffer)
        };
        if self.watchdog.guard(self.patience, exchange).is_ok() {
            return Ok(&self.buffer);
        }
        let (status, words) = self.watchdog.process().obituary();
        let words = if self.watchdog.has_timed_out() {
            let seconds = self.patience.as_secs_f64();
            format!("it gave no answer for {seconds} s; if it is only slow, raise `env.timeout_seconds`{words}")
        } else {
            format!("Python crashed ({status}){words}")
        };
        Err(self.end.insert(words.into()).clone())
    }

    /// A number for a new instance.
    pub fn open_mailbox(&mut self) -> u32 {
        let number = self.mailboxes.iter().position(Option::is_none).unwrap_or(self.mailboxes.len());
        self.mailboxes.resize_with(self.mailboxes.len().max(number + 1), || None);
        self.mailboxes[number] = Some(Mailbox::default());
        number as u32
    }

    pub fn close_mailbox(&mut self, instance: u32) {
        self.mailboxes[instance as usize] = None;
        self.outbox.retain(|[other, _]| *other != instance);
    }

    /// Adds a move to the next trip. Its answer will have `size` bytes.
    #[inline]
    pub fn post(&mut self, instance: u32, action: u32, size: usize) {
        let mailbox = self.mailboxes[instance as usize].get_or_insert_default();
        mailbox.answer.resize(size, 0);
        mailbox.is_waiting = true;
        self.outbox.push([instance, action]);
    }

    /// The answer to the instance's last move. If that has not been sent, all waiting moves are sent now.
    #[inline]
    pub fn collect(&mut self, instance: u32) -> Result<&[u8], Fault> {
        if self.mailboxes[instance as usize].as_ref().is_some_and(|mailbox| mailbox.is_waiting) {
            self.send_moves();
        }
        let mailbox = self.mailboxes[instance as usize].get_or_insert_default();
        mailbox.fault.take().map_or(Ok(&mailbox.answer), Err)
    }

    fn send_moves(&mut self) {
        let mut outbox = std::mem::take(&mut self.outbox);
        let trip = self.trip(Kind::Moves, bytemuck::cast_slice(&outbox)).map(drop);
        let mut rest = &self.buffer[..];
        for [instance, _] in outbox.drain(..) {
            let mailbox = self.mailboxes[instance as usize].get_or_insert_default();
            let answer;
            (answer, rest) = split_answer(rest, mailbox.answer.len());
            mailbox.is_waiting = false;
            mailbox.fault = trip.clone().and(answer).map(|answer| mailbox.answer.copy_from_slice(answer)).err();
        }
        self.outbox = outbox;
    }
}

/// The first answer in `reply`, which has `size` bytes unless it is a failure, and the rest of the reply.
pub fn split_answer(reply: &[u8], size: usize) -> (Result<&[u8], Fault>, &[u8]) {
    let split = match reply {
        [0, ..] => reply.split_at_checked(size).map(|(answer, rest)| (Ok(answer), rest)),
        &[status, a, b, c, d, ref rest @ ..] => {
            rest.split_at_checked(u32::from_ne_bytes([a, b, c, d]) as usize).map(|(words, rest)| {
                (Err(Fault { words: String::from_utf8_lossy(words).into(), is_refusal: status == 2 }), rest)
            })
        }
        _ => None,
    };
    split.unwrap_or_else(|| (Err("Python's answer has the wrong length".into()), &[]))
}
