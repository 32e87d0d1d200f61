//! Running the toy compiler in processes of its own, with a home and a cache of their own.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use tempfile::TempDir;

use crate::runnable;

/// The right "machine code" for a function of the toy compiler.
pub fn code(name: &str, len: usize) -> Vec<u8> {
    let mut code = format!("<{name}>").repeat(len / (name.len() + 2) + 1).into_bytes();
    code.truncate(len);
    code
}

/// A temporary folder that holds `home` and `cache`.
#[derive(Debug)]
pub struct Sandbox {
    folder: TempDir,
    program: PathBuf,
}

impl Sandbox {
    /// A sandbox for the toy compiler at `program`.
    pub fn new(program: impl Into<PathBuf>) -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        fs::create_dir(folder.path().join("home")).expect("a home");
        Self { folder, program: program.into() }
    }

    /// A path in the sandbox.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The toy compiler with the space-separated `steps`, and `JITKIT_CACHE_DIR` set to `cache`.
    pub fn command(&self, steps: &str) -> Command {
        let mut command = runnable(&self.program);
        command.args(steps.split(' '));
        self.confine(command)
    }

    /// Gives any command the sandbox's environment.
    pub fn confine(&self, mut command: Command) -> Command {
        for (name, _) in env::vars_os() {
            if name.to_string_lossy().starts_with("JITKIT_") {
                command.env_remove(name);
            }
        }
        command.env("HOME", self.path("home")).env_remove("XDG_CACHE_HOME");
        command.env("TMPDIR", self.path("tmp"));
        command.env("JITKIT_CACHE_DIR", self.path("cache")).current_dir(&self.folder);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs the toy compiler to its end.
    pub fn run(&self, steps: &str) -> Report {
        Report::of(&mut self.command(steps))
    }

    /// The files in the sandbox below `name`, in order.
    pub fn files(&self, name: &str) -> Vec<PathBuf> {
        fn walk(path: &Path) -> Vec<PathBuf> {
            match fs::read_dir(path) {
                Ok(entries) => entries.flatten().flat_map(|entry| walk(&entry.path())).collect(),
                Err(_) => Vec::from_iter(path.exists().then(|| path.into())),
            }
        }
        let mut files = walk(&self.path(name));
        files.sort();
        files
    }

    /// The entries among [`files`](Self::files).
    pub fn entries(&self, name: &str) -> Vec<PathBuf> {
        let is_entry = |path: &PathBuf| {
            path.file_name().is_some_and(|name| name.len() == 64)
                && !path.parent().is_some_and(|folder| folder.ends_with("locks"))
        };
        self.files(name).into_iter().filter(is_entry).collect()
    }
}

/// What a toy compiler printed. It checks all code that it gets, so its success means right code.
#[derive(Debug)]
pub struct Report {
    /// A line for each function: `loaded`, `compiled: REASON` or `uncachable: REASON`.
    pub lines: Vec<String>,
    /// The lines of its standard error.
    pub log: Vec<String>,
}

impl Report {
    /// Runs `command` to a successful end.
    pub fn of(command: &mut Command) -> Self {
        Self::wait(command.spawn().expect("the toy compiler starts"))
    }

    /// Waits for a successful end of `child`.
    pub fn wait(child: Child) -> Self {
        let output = child.wait_with_output().expect("the toy compiler ends");
        let lines = |bytes| String::from_utf8_lossy(bytes).lines().map(String::from).collect();
        let report = Self { lines: lines(&output.stdout), log: lines(&output.stderr) };
        assert!(output.status.success(), "{}: {report:?}", output.status);
        report
    }

    /// How many functions were compiled, and how many loaded.
    pub fn counts(&self) -> (usize, usize) {
        let count = |word| self.lines.iter().filter(|line| line.starts_with(word)).count();
        (count("compiled"), count("loaded"))
    }
}
