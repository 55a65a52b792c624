//! A process that cannot outlive us, and whose last words are kept.

use std::io::{self, Read, Write};
use std::process::{self, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

/// How long a process whose input has ended may take to leave by itself.
const GRACE: Duration = Duration::from_millis(400);
const KEPT_BYTES: usize = 4096;
const KEPT_LINES: usize = 12;

pub struct Process {
    child: process::Child,
    guard: Option<process::Child>,
    last_words: Receiver<Vec<u8>>,
}

impl Process {
    /// Starts `command`, and returns the pipes to and from it as well. Drop the first before the process.
    pub fn spawn(command: &mut Command) -> io::Result<(Self, ChildStdin, ChildStdout)> {
        let mut guard = guard(command)?;
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned.inspect_err(|_| release(&mut guard))?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let (sender, last_words) = channel();
        let process = Self { child, guard, last_words };
        let ((input, output), errors) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        std::thread::Builder::new().spawn(move || sender.send(drain(errors)))?;
        Ok((process, input, output))
    }

    pub fn has_ended(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    /// Has Python write where it is to standard error.
    pub fn ask_for_its_stack(&mut self) {
        let input = self.guard.as_mut().and_then(|shell| shell.stdin.as_mut());
        if input.is_some_and(|input| input.write_all(b"USR1\n").is_ok()) {
            std::thread::sleep(GRACE / 2);
        }
    }

    pub fn kill(&mut self) {
        release(&mut self.guard);
        let _ = self.child.kill();
    }

    /// Ends the process, and says how it ended and which lines it last wrote to standard error.
    pub fn obituary(&mut self) -> (String, String) {
        let status = self.end().map_or_else(|error| error.to_string(), |status| status.to_string());
        let words = self.last_words.recv_timeout(GRACE).unwrap_or_default();
        let words = String::from_utf8_lossy(&words);
        // Python's crash report ends in our own frames and a long list of modules.
        let is_useful = |line: &&str| !(line.is_empty() || line.contains("File \"<") || line.starts_with("Extension"));
        let lines: Vec<&str> = words.lines().filter(is_useful).collect();
        let last = lines[lines.len().saturating_sub(KEPT_LINES)..].iter();
        (status, last.fold(String::new(), |text, line| text + "\n" + line))
    }

    fn end(&mut self) -> io::Result<ExitStatus> {
        let deadline = Instant::now() + GRACE;
        while !self.has_ended() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.kill();
        self.child.wait()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.end();
    }
}

/// Reads to the end, so that the writer never blocks, and returns the last bytes.
fn drain(mut errors: ChildStderr) -> Vec<u8> {
    let mut kept = Vec::new();
    while errors.by_ref().take(KEPT_BYTES as u64).read_to_end(&mut kept).is_ok_and(|count| count > 0) {
        kept.drain(..kept.len().saturating_sub(KEPT_BYTES));
    }
    kept
}

/// Puts `command` in a new process group, led by a shell that sends the group each signal that it reads, and kills it
/// when its input ends.
///
/// The system ends that input however we die, so this works after SIGKILL, on a child that is stuck
/// in C code, and on the programs that it started. A terminal's Ctrl-C does not reach the group.
#[cfg(unix)]
fn guard(command: &mut Command) -> io::Result<Option<process::Child>> {
    use std::os::unix::process::CommandExt;

    let shell = Command::new("/bin/sh")
        .args(["-c", "trap '' HUP INT TERM USR1; while read name; do kill -s $name 0; done; kill -s KILL 0"])
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .map_err(|error| io::Error::other(format!("/bin/sh: {error}")))?;
    command.process_group(shell.id() as i32);
    Ok(Some(shell))
}

/// Elsewhere the child leaves when it next finds its input at an end.
#[cfg(not(unix))]
fn guard(_: &mut Command) -> io::Result<Option<process::Child>> {
    Ok(None)
}

fn release(guard: &mut Option<process::Child>) {
    // Waiting closes its input first.
    let _ = guard.take().map(|mut shell| shell.wait());
}
