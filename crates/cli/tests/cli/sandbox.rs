//! A folder of files, and the binary run inside it.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) struct Sandbox {
    folder: TempDir,
    vars: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Sandbox {
    pub(crate) fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), vars: Vec::new() }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub(crate) fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub(crate) fn with_var(mut self, name: &'static str, value: &str) -> Self {
        self.vars.push((name, value.into()));
        self
    }

    pub(crate) fn command(&self, args: &str) -> Command {
        let mut words = jitkit();
        let mut command = Command::new(words.next().unwrap());
        command.args(words).args(args.split_whitespace()).current_dir(&self.folder);
        command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE");
        // The developer's own cache and remote are none of the tests' business.
        for (name, _) in env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"JITKIT_") {
                command.env_remove(name);
            }
        }
        command
            .env_remove("NUMBA_CACHE_DIR")
            .env("HOME", self.path("home"))
            .env_remove("XDG_CACHE_HOME");
        command.envs(self.vars.iter().cloned());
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

/// The words that start the binary. `cargo xtask matrix` may name an emulator to go first.
pub(crate) fn jitkit() -> impl Iterator<Item = String> {
    env::var("JITKIT_TEST_RUNNER").into_iter().chain([env!("CARGO_BIN_EXE_jitkit").into()])
}

/// `text` in the encodings and with the line ends that editors and shells give it.
pub(crate) fn as_people_save(text: &str) -> [Vec<u8>; 5] {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    [
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        marked.into(),
        text.replace('\n', "\n \n").into(),
        text.trim_end().into(),
    ]
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}
