//! A folder of dumps, and the binary run inside it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) struct Sandbox(TempDir);

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub(crate) fn command(&self, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_jitkit"));
        command.args(args.split_whitespace()).current_dir(&self.0);
        command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE");
        command
    }

    pub(crate) fn run(&self, args: &str) -> Ran {
        let output = self.command(args).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|it| it.try_into().unwrap());
        Ran { status: output.status.code().unwrap(), stdout, stderr }
    }

    #[track_caller]
    pub(crate) fn stdout(&self, args: &str) -> String {
        let ran = self.run(args);
        assert_eq!((ran.status, &*ran.stderr), (0, ""));
        ran.stdout
    }

    #[track_caller]
    pub(crate) fn json(&self, args: &str) -> Value {
        serde_json::from_str(&self.stdout(&format!("{args} --json"))).unwrap()
    }

    #[track_caller]
    pub(crate) fn assert_fails(&self, args: &str, status: i32, message: &str) {
        let ran = self.run(args);
        assert!(ran.status == status && ran.stderr.contains(message), "{message}: {ran:?}");
    }
}

pub(crate) fn jitkit_dump(families: Value) -> String {
    format!("{:#}\n", json!({"format": "jitkit-stats", "version": 1, "families": families}))
}

/// The figures, between the first and last lines that CPython 3.`minor` writes.
pub(crate) fn cpython_dump(minor: u8, figures: &str) -> String {
    let values = "Object materialize dict (str subclass): 0\n";
    let cache = "Object method cache dunder misses: 2\n";
    let rare = "Rare event (watched_globals_modification): 0\n";
    let (marks, totals) = match minor {
        11 => (["93", "160"], values.to_owned()),
        12 => (["26", "123"], [values, cache].concat()),
        13 => (["BINARY_SLICE", "BINARY_SUBSCR"], [values, cache, rare].concat()),
        _ => (["BINARY_SLICE", "CALL_KW"], [values, cache, rare].concat()),
    };
    let marks = marks.map(|id| format!("opcode[{id}].specializable : 1\n")).concat();
    format!("{marks}{figures}Frames pushed: 3\n{totals}")
}
