//! One running backend program, which serves one request at a time.
//!
//! Pipes have no timeouts, so a thread does the reading and writing while the caller watches the
//! deadline. The thread ends when the program does.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{self, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use jitkit_cache_core::{Error, ErrorKind};

use super::Message;
use crate::Deadline;

/// Progress is noted after each piece of this size, which is what a pipe holds.
const PIECE_LEN: usize = 64 << 10;
const MAX_ERROR_LINE_LEN: u64 = 500;
/// A program that has closed its output gets a twentieth of the request's remaining time to close
/// its standard error, within these bounds. A user who raises the timeout for a slow machine then
/// still sees why the program ended.
const MIN_STDERR_GRACE: Duration = Duration::from_millis(100);
const MAX_STDERR_GRACE: Duration = Duration::from_secs(2);

#[derive(Debug)]
pub(super) struct Child {
    process: process::Child,
    requests: Sender<(Message, Deadline)>,
    replies: Receiver<io::Result<Message>>,
    /// The last line of its standard error, once that has ended.
    last_error_line: Receiver<String>,
}

/// Why a request got no reply. The program is of no more use.
pub(super) enum Failure {
    Ended(Error),
    Other(Error),
}

impl Child {
    pub(super) fn start(program: &Path) -> io::Result<Self> {
        let (input, theirs) = channel()?;
        let mut command = Command::new(program);
        // Do not inherit standard error: the program would hold it open, and keep our caller
        // waiting.
        command.stdin(theirs).stdout(Stdio::piped()).stderr(Stdio::piped());
        // Ctrl-C must leave it running, for the uploads that the host finishes at exit.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut process = command.spawn()?;
        let pipes = process.stdout.take().zip(process.stderr.take());
        let (output, errors) = pipes.expect("both are piped");

        let ((requests, asked), (answer, replies)) = (mpsc::channel(), mpsc::channel());
        let (send_error_line, last_error_line) = mpsc::channel();
        let child = Self { process, requests, replies, last_error_line };
        let thread = || thread::Builder::new().name("jitkit-backend".into());
        thread().spawn(move || relay(input, output, &asked, &answer))?;
        thread().spawn(move || send_error_line.send(last_line(errors)))?;
        Ok(child)
    }

    pub(super) fn ask(
        &mut self,
        request: Message,
        deadline: &Deadline,
    ) -> Result<Message, Failure> {
        let _ = self.requests.send((request, deadline.clone()));
        loop {
            match self.replies.recv_timeout(deadline.time_left().unwrap_or_default()) {
                Ok(Ok(reply)) => return Ok(reply),
                Ok(Err(cause)) if cause.kind() == io::ErrorKind::InvalidData => {
                    let why = format_args!("its reply is nonsense: {cause}");
                    return Err(Failure::Other(Error::new(ErrorKind::Io, why)));
                }
                Err(RecvTimeoutError::Timeout) => {
                    _ = deadline.time_left().map_err(Failure::Other)?
                }
                Ok(Err(_)) | Err(RecvTimeoutError::Disconnected) => {
                    return Err(self.ended(deadline));
                }
            }
        }
    }

    fn ended(&mut self, deadline: &Deadline) -> Failure {
        let grace = deadline.time_left().unwrap_or_default() / 20;
        let grace = grace.clamp(MIN_STDERR_GRACE, MAX_STDERR_GRACE);
        let last_error_line = self.last_error_line.recv_timeout(grace).unwrap_or_default();
        let status = self.process.try_wait().ok().flatten();
        let status = status.map(|status| format!(" ({status})")).unwrap_or_default();
        let colon = if last_error_line.is_empty() { "" } else { ": " };
        let why = format_args!("it has ended without a reply{status}{colon}{last_error_line}");
        Failure::Ended(Error::new(ErrorKind::Io, why))
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // With its group, since a script's own children would keep the pipes open.
        #[cfg(unix)]
        if let Ok(None) = self.process.try_wait() {
            use rustix::process::{Pid, Signal, kill_process_group};
            let _ = kill_process_group(Pid::from_child(&self.process), Signal::KILL);
        }
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// A write to a pipe whose reader has died raises `SIGPIPE`, which ends many hosts. One to a socket
/// only fails.
#[cfg(unix)]
fn channel() -> io::Result<(impl Write + Send + 'static, Stdio)> {
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    Ok((ours, std::os::fd::OwnedFd::from(theirs).into()))
}

#[cfg(not(unix))]
fn channel() -> io::Result<(impl Write + Send + 'static, Stdio)> {
    io::pipe().map(|(theirs, ours)| (ours, theirs.into()))
}

fn relay(
    mut input: impl Write,
    output: impl Read,
    requests: &Receiver<(Message, Deadline)>,
    replies: &Sender<io::Result<Message>>,
) {
    let mut output =
        BufReader::with_capacity(PIECE_LEN, Counted { stream: output, deadline: None });
    for (request, deadline) in requests {
        // A program that stops reading may still have said why.
        let _ =
            request.write(&mut Counted { stream: &mut input, deadline: Some(deadline.clone()) });
        output.get_mut().deadline = Some(deadline);
        let _ = replies.send(Message::read(&mut output));
    }
}

fn last_line(errors: impl Read) -> String {
    let (mut errors, mut line, mut last) = (BufReader::new(errors), Vec::new(), String::new());
    while let Ok(1..) = (&mut errors).take(MAX_ERROR_LINE_LEN).read_until(b'\n', &mut line) {
        if !line.trim_ascii().is_empty() {
            last = String::from_utf8_lossy(line.trim_ascii()).into();
        }
        line.clear();
    }
    last
}

/// A stream that tells a deadline of its progress.
struct Counted<S> {
    stream: S,
    deadline: Option<Deadline>,
}

impl<S: Read> Read for Counted<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.stream.read(buffer)?;
        self.deadline.iter().for_each(|deadline| deadline.received(len));
        Ok(len)
    }
}

impl<S: Write> Write for Counted<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let len = self.stream.write(&bytes[..bytes.len().min(PIECE_LEN)])?;
        self.deadline.iter().for_each(|deadline| deadline.sent(len));
        Ok(len)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stream.flush()
    }
}
