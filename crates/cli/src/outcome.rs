//! What a subcommand has to say, and the one place that prints it.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use anstyle::{AnsiColor, Style};

use crate::report::printable;

/// The exit status.
#[derive(Clone, Copy)]
pub(crate) enum Status {
    Fine = 0,
    Problem = 1,
    WrongUse = 2,
}

impl From<&io::Error> for Status {
    /// To name a path that does not exist is wrong use.
    fn from(error: &io::Error) -> Self {
        if error.kind() == ErrorKind::NotFound { Self::WrongUse } else { Self::Problem }
    }
}

/// Both texts may hold colours, which are dropped where they are not wanted.
#[must_use]
pub(crate) struct Outcome {
    stdout: String,
    stderr: String,
    status: u8,
}

impl Outcome {
    pub(crate) fn fine(stdout: String) -> Self {
        Self { stdout, stderr: String::new(), status: Status::Fine as u8 }
    }

    /// For a subcommand whose standard output belongs to another program.
    pub(crate) fn aside(stderr: String) -> Self {
        Self { stderr, ..Self::fine(String::new()) }
    }

    /// Passes on another program's status.
    pub(crate) fn with_exit_status(self, status: u8) -> Self {
        Self { status, ..self }
    }

    pub(crate) fn error(status: Status, message: impl Display) -> Self {
        Self::fine(String::new()).with_error(status, message)
    }

    pub(crate) fn with_error(mut self, status: Status, message: impl Display) -> Self {
        const RED: Style = AnsiColor::Red.on_default().bold();
        self.stderr += &format!("{RED}error:{RED:#} {}\n", printable(&message.to_string()));
        self.with_exit_status(status as u8)
    }

    /// Returns the exit status.
    pub(crate) fn print(mut self) -> u8 {
        // A reader that has seen enough, as `head` does, changes nothing about the verdict.
        if let Err(error) = write(anstream::stdout(), &self.stdout)
            && error.kind() != ErrorKind::BrokenPipe
        {
            self = self.with_error(Status::Problem, format!("cannot write the output: {error}"));
        }
        // There is nowhere left to report this one's failure.
        let _ = write(anstream::stderr(), &self.stderr);
        self.status
    }
}

impl From<clap::Error> for Outcome {
    fn from(error: clap::Error) -> Self {
        let text = error.render().ansi().to_string();
        match error.use_stderr() {
            true => Self::aside(text).with_exit_status(Status::WrongUse as u8),
            false => Self::fine(text),
        }
    }
}

fn write(mut stream: impl Write, text: &str) -> io::Result<()> {
    stream.write_all(text.as_bytes())?;
    // Inside Python, no Rust runtime flushes at exit.
    stream.flush()
}
