//! The C interface, installed in a scratch folder as a user would install it.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use jitkit_test_llvm::{isolated, succeed};
use jitkit_tests::not_run;
use tempfile::TempDir;

pub(crate) struct Installation(TempDir);

pub(crate) fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// Whether a program is installed. If not, the present test is listed as "not run".
pub(crate) fn has(program: &str) -> bool {
    let found = Command::new(program).arg("--version").output().is_ok();
    if !found {
        not_run(&format!("install {program}"));
    }
    found
}

impl Installation {
    pub(crate) fn new() -> Option<Self> {
        let installed =
            ["pkg-config", "c++"].into_iter().all(has).then(|| Self(TempDir::new().unwrap()))?;
        // Cargo builds the libraries beside this test.
        let built = env::current_exe().unwrap().with_file_name("");
        let mut install = Command::new(in_repository("crates/cache-c/install"));
        succeed(install.arg(installed.prefix()).arg(built));
        Some(installed)
    }

    pub(crate) fn prefix(&self) -> PathBuf {
        self.0.path().join("prefix")
    }

    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = isolated(program, self.0.path());
        command.env("PKG_CONFIG_PATH", self.prefix().join("lib/pkgconfig"));
        command.env("LD_LIBRARY_PATH", self.prefix().join("lib"));
        command.env("ASAN_OPTIONS", "detect_leaks=1");
        command
    }

    /// Builds a program under the sanitizers, with the flags that pkg-config gives for `package`.
    pub(crate) fn build(
        &self,
        compiler: &str,
        source: &str,
        package: &str,
        flags: &[String],
    ) -> PathBuf {
        let ours = succeed(self.command("pkg-config").args(["--cflags", "--libs", package]));
        let (program, mut build) = (self.0.path().join("program"), self.command(compiler));
        build
            .args(["-fsanitize=address,leak", "-Wall", "-Wextra", "-Werror"])
            .arg(in_repository(source));
        succeed(build.args(ours.split_whitespace()).args(flags).arg("-o").arg(&program));
        program
    }
}
