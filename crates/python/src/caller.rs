//! The Python thread that has asked for some work, and that serves it until it is done.

use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use qsweep::{Cancel, Error, Listener, Progress};

pyo3::import_exception!(qsweep._errors, BadInput);
pyo3::import_exception!(qsweep._errors, Failure);

/// How long an interrupt can go unnoticed.
const TICK: Duration = Duration::from_millis(25);
/// As much as the command's main thread has.
const STACK_BYTES: usize = 8 << 20;

type Errand = Box<dyn FnOnce(Python) -> PyResult<()> + Send>;

enum Message {
    Errand(Errand),
    Done,
}

/// The working threads' way to the waiting one. Only that hears of interrupts, and prints into the right notebook cell.
#[derive(Clone, Debug)]
pub struct Caller {
    messages: Sender<Message>,
    /// Set by an interrupt, or by any other exception in the waiting thread.
    pub cancel: Cancel,
}

/// Ends the wait even if the work panics.
struct Farewell(Sender<Message>);

impl Drop for Farewell {
    fn drop(&mut self) {
        let _ = self.0.send(Message::Done);
    }
}

/// Does `work` on a new thread. An exception meanwhile cancels it, and is raised once it has stored what it has.
pub fn wait_for<T: Send + 'static>(
    py: Python,
    work: impl FnOnce(&Caller) -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    let (messages, mut inbox) = channel();
    let cancel = Cancel::default();
    let caller = Caller { messages, cancel: cancel.clone() };
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
        let _farewell = Farewell(caller.messages.clone());
        work(&caller)
    })?;

    let mut raised = None;
    loop {
        let inbox = &mut inbox;
        let served = match py.detach(move || inbox.recv_timeout(TICK)) {
            Ok(Message::Errand(errand)) if raised.is_none() => errand(py),
            Ok(Message::Errand(_)) | Err(RecvTimeoutError::Timeout) => Ok(()),
            Ok(Message::Done) | Err(RecvTimeoutError::Disconnected) => break,
        };
        if let Err(exception) = served.and_then(|()| py.check_signals()) {
            cancel.cancel();
            raised.get_or_insert(exception);
        }
    }
    let result = py.detach(|| worker.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    raised.map_or_else(|| result.map_err(exception), Err)
}

fn exception(error: Error) -> PyErr {
    match error {
        Error::BadInput(words) => BadInput::new_err(words),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        other => Failure::new_err(other.to_string()),
    }
}

impl Caller {
    /// Has the waiting thread do this soon.
    fn tell(&self, errand: impl FnOnce(Python) -> PyResult<()> + Send + 'static) {
        let _ = self.messages.send(Message::Errand(Box::new(errand)));
    }

    /// Waits for its answer. There is none if the work has been cancelled.
    pub fn ask<T: Send + 'static>(&self, question: impl FnOnce(Python) -> PyResult<T> + Send + 'static) -> Option<T> {
        let (sender, answer) = channel();
        self.tell(move |py| question(py).map(|answer| drop(sender.send(answer))));
        answer.recv().ok()
    }

    /// Passes warnings about an experiment to Python's `warnings`.
    pub fn warn(&self, notes: &[String]) {
        for note in notes.iter().cloned() {
            self.tell(move |py| py.import("qsweep._errors")?.call_method1("warn", (note,)).map(drop));
        }
    }

    /// A listener that calls the methods of a `qsweep._progress.Display`.
    pub fn relay(&self, display: Py<PyAny>) -> Relay {
        Relay { caller: self.clone(), display: display.into() }
    }
}

#[derive(Debug)]
pub struct Relay {
    caller: Caller,
    display: Arc<Py<PyAny>>,
}

impl Relay {
    /// Shows the share of the work that is done, with a line about it.
    pub fn show(&self, share: f64, text: String) {
        let display = self.display.clone();
        self.caller.tell(move |py| display.call_method1(py, "progress", (share, text)).map(drop));
    }
}

impl Listener for Relay {
    fn remark(&self, text: &str) {
        let display = self.display.clone();
        let text = text.to_owned();
        self.caller.tell(move |py| display.call_method1(py, "remark", (text,)).map(drop));
    }

    fn progress(&self, progress: &Progress) {
        self.show(progress.share, progress.to_string());
    }
}
