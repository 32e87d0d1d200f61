//! A folder, a cache and an LLVM in which to run the example.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use jitkit_test_llvm::{Toolchain, isolated};
use tempfile::TempDir;

pub(crate) const COMPILED: &str = "1 compiled, 0 loaded, 0 uncachable";
pub(crate) const LOADED: &str = "0 compiled, 1 loaded, 0 uncachable";
pub(crate) const UNCACHABLE: &str = "0 compiled, 0 loaded, 1 uncachable";

pub(crate) struct Session {
    pub(crate) version: u32,
    pub(crate) toolchain: Toolchain,
    pub(crate) folder: TempDir,
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Self { status: output.status.code(), stdout, stderr }
    }
}

impl Ran {
    pub(crate) fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    /// The exit status, and the last line of standard error.
    pub(crate) fn end(&self) -> (Option<i32>, &str) {
        (self.status, self.stderr.lines().last().unwrap_or_default())
    }
}

impl Session {
    pub(crate) fn new(version: u32) -> Option<Self> {
        Some(Self {
            version,
            toolchain: Toolchain::find(version)?,
            folder: TempDir::new().unwrap(),
        })
    }

    pub(crate) fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    /// Writes a source file, and makes its bitcode beside it.
    pub(crate) fn bitcode(&self, name: &str, source: &str, flags: &[&str]) -> PathBuf {
        let source = self.write(name, source);
        let output = source.with_extension("bc");
        self.toolchain.emit_bitcode(&source, flags, &output);
        output
    }

    pub(crate) fn example(&self, module: &Path) -> Command {
        let mut command = isolated(env!("CARGO_BIN_EXE_llvm-example"), self.folder.path());
        command.env("LIBLLVM", self.toolchain.library()).arg(module);
        command
    }

    pub(crate) fn run(&self, module: &Path) -> Ran {
        Ran::of(&mut self.example(module))
    }

    /// Runs a module cold, warm and verifying. Each run must print `stdout`, and nothing else.
    #[track_caller]
    pub(crate) fn check(&self, module: &Path, arguments: &[&str], status: i32, stdout: &str) {
        for (mode, tally) in [("on", COMPILED), ("on", LOADED), ("verify", COMPILED)] {
            let ran = Ran::of(self.example(module).args(arguments).env("JITKIT_CACHE", mode));
            let found = (ran.status, &*ran.stdout, ran.stderr.trim_end());
            assert_eq!(found, (Some(status), stdout, tally), "with JITKIT_CACHE={mode}");
        }
    }
}
