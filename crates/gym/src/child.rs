//! The conversation with one Python interpreter. `python/qsweep_worker.py` is the other end.

use std::cell::RefCell;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, ChildStdout, Command};
use std::rc::Rc;

use crate::process::Process;

const BOOT: &str = include_str!("../python/boot.py");
/// Each after those that it imports.
const MODULES: [(&str, &str); 3] = [
    ("qsweep_spaces", include_str!("../python/qsweep_spaces.py")),
    ("qsweep_fingerprint", include_str!("../python/qsweep_fingerprint.py")),
    ("qsweep_worker", include_str!("../python/qsweep_worker.py")),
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

/// What the worker can be asked to do.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    Step,
    Reset,
    Make,
    Inspect,
    Close,
}

pub type Shared = Rc<RefCell<Child>>;

thread_local! {
    static OF_THIS_THREAD: RefCell<Option<Shared>> = const { RefCell::new(None) };
}

pub struct Child {
    // Fields drop in order, and the end of its input is what tells the process to leave.
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
    process: Process,
    python: PathBuf,
    folders: Vec<PathBuf>,
    buffer: Vec<u8>,
    instances_made: u32,
    /// How the process ended, once it has.
    crash: Option<String>,
}

impl Child {
    pub fn of_this_thread(python: &Path, folders: &[PathBuf]) -> Result<Shared, String> {
        let suits = |child: &Shared| {
            let mut child = child.borrow_mut();
            child.python == python && child.folders == folders && !child.process.has_ended()
        };
        let child = OF_THIS_THREAD.take().filter(suits).map_or_else(|| Self::start(python, folders), Ok)?;
        OF_THIS_THREAD.set(Some(child.clone()));
        Ok(child)
    }

    pub fn start(python: &Path, folders: &[PathBuf]) -> Result<Shared, String> {
        let mut command = Command::new(python);
        command.args(["-c", BOOT]).args(folders).envs(THREAD_COUNTS.map(|name| (name, "1")));
        command.env("PYTHONHASHSEED", "0").env("PYTHONIOENCODING", "utf-8:backslashreplace");
        let (process, requests, replies) = Process::spawn(&mut command)
            .map_err(|error| format!("cannot start the Python interpreter `{}`: {error}", python.display()))?;
        let (replies, python, folders) = (BufReader::new(replies), python.to_owned(), folders.to_owned());
        let mut child =
            Self { requests, replies, process, python, folders, buffer: Vec::new(), instances_made: 0, crash: None };
        match child.greet() {
            Ok(()) => Ok(Rc::new(RefCell::new(child))),
            Err(_) => Err(format!(
                "the Python interpreter `{}` did not start {}",
                child.python.display(),
                child.process.obituary()
            )),
        }
    }

    /// Sends the sources, and skips whatever a launcher or a start-up script prints before the greeting.
    fn greet(&mut self) -> io::Result<()> {
        self.requests.write_all((serde_json::to_string(&MODULES)? + "\n").as_bytes())?;
        let mut lines = self.replies.by_ref().take(1 << 20).split(b'\n').map_while(Result::ok);
        if lines.any(|line| line == GREETING) { Ok(()) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }

    /// A number that no instance in this child has had.
    pub fn next_instance(&mut self) -> u32 {
        self.instances_made += 1;
        self.instances_made
    }

    /// Gives an order about an instance, and returns the answer or the reason why there is none.
    pub fn ask(&mut self, order: Order, instance: u32, argument: u32, text: &str) -> Result<&[u8], String> {
        if let Some(crash) = &self.crash {
            return Err(crash.clone());
        }
        self.buffer.clear();
        self.buffer.extend([order as u32, instance, argument].map(u32::to_ne_bytes).as_flattened());
        self.buffer.extend(text.as_bytes());
        match self.exchange() {
            Ok(true) => Ok(&self.buffer),
            Ok(false) => Err(String::from_utf8_lossy(&self.buffer).into_owned()),
            Err(_) => Err(self.crash.insert(format!("Python crashed {}", self.process.obituary())).clone()),
        }
    }

    /// Sends the buffer, fills it with the answer, and says whether the order succeeded.
    fn exchange(&mut self) -> io::Result<bool> {
        self.requests.write_all(&self.buffer)?;
        let mut header = [0; 5];
        self.replies.read_exact(&mut header)?;
        let [failed, length @ ..] = header;
        self.buffer.resize(u32::from_ne_bytes(length) as usize, 0);
        self.replies.read_exact(&mut self.buffer)?;
        Ok(failed == 0)
    }
}
