//! A server's process, from its start to its end.

use std::ffi::OsString;
use std::fs::{self, File};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{io, thread};

use jitkit_tests::not_run;
use tempfile::TempDir;

const START_LIMIT: Duration = Duration::from_secs(60);
/// Another test may take a free port before the server has it.
const ATTEMPTS: usize = 5;

/// How to start one kind of server. It runs in its folder, so paths may be relative.
#[derive(Debug)]
pub(crate) struct Recipe {
    pub(crate) program: &'static str,
    /// `{port}` stands for the port.
    pub(crate) arguments: Vec<String>,
    /// The text of the file `config`, likewise.
    pub(crate) config: String,
    pub(crate) variables: &'static [(&'static str, &'static str)],
    /// What it prints once it serves.
    pub(crate) ready: &'static str,
}

#[derive(Debug)]
pub(crate) struct Process {
    recipe: Recipe,
    child: Child,
    pub(crate) port: u16,
    pub(crate) folder: TempDir,
}

impl Process {
    pub(crate) fn start(recipe: Recipe, folder: TempDir) -> Option<Self> {
        let port = free_port();
        let child = spawned(recipe.program, recipe.spawn(&folder, port))?;
        let mut process = Self { recipe, child, port, folder };
        for _ in 0..ATTEMPTS {
            if process.becomes_ready() {
                return Some(process);
            }
            process.port = free_port();
            process.respawn();
        }
        panic!("{} does not start:\n{}", process.recipe.program, process.log());
    }

    pub(crate) fn kill(&mut self) {
        // These fail only if it has ended already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    pub(crate) fn restart(&mut self) {
        self.respawn();
        assert!(self.becomes_ready(), "the server does not start again:\n{}", self.log());
    }

    fn respawn(&mut self) {
        self.kill();
        self.child = self.recipe.spawn(&self.folder, self.port).expect("it has run before");
    }

    /// Its log is asked rather than its port, on which somebody else might answer.
    fn becomes_ready(&mut self) -> bool {
        let started = Instant::now();
        while !self.log().contains(self.recipe.ready) {
            if self.child.try_wait().expect("the server's status").is_some() {
                return false;
            }
            assert!(started.elapsed() < START_LIMIT, "the server is not ready:\n{}", self.log());
            thread::sleep(Duration::from_millis(10));
        }
        true
    }

    fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.path().join("log")).expect("the log")).into()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Recipe {
    /// `arguments` are split at spaces.
    pub(crate) fn new(program: &'static str, arguments: &str, ready: &'static str) -> Self {
        let arguments = arguments.split_whitespace().map(String::from).collect();
        Self { program, arguments, config: String::new(), variables: &[("LC_ALL", "C")], ready }
    }

    fn spawn(&self, folder: &TempDir, port: u16) -> io::Result<Child> {
        let log = File::create(folder.path().join("log"))?;
        fs::write(folder.path().join("config"), self.config.replace("{port}", &port.to_string()))?;
        let is_setting = |name: &OsString| name.to_string_lossy().starts_with("MINIO_");
        let mut command = Command::new(self.program);
        for name in std::env::vars_os().map(|(name, _)| name).filter(is_setting) {
            command.env_remove(name);
        }
        command
            .args(self.arguments.iter().map(|it| it.replace("{port}", &port.to_string())))
            .envs(self.variables.iter().copied())
            .env("HOME", folder.path())
            .current_dir(folder)
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .spawn()
    }
}

/// The result of starting `program`, or `None` if this machine lacks it.
pub(crate) fn spawned<T>(program: &str, result: io::Result<T>) -> Option<T> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            not_run(&format!("{program} is not on the PATH: see `cargo xtask servers`"));
            None
        }
        result => Some(result.unwrap_or_else(|cause| panic!("cannot start {program}: {cause}"))),
    }
}

/// A port on 127.0.0.1 on which nothing listens just now.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").and_then(|it| it.local_addr()).expect("a free port").port()
}
