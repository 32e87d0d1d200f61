//! One version of LLVM and clang, where Debian installs it.

use std::path::{Path, PathBuf};
use std::process::Command;

use jitkit_tests::not_run;

use crate::succeed;

/// The oldest version that is supported.
pub const OLDEST: u32 = 14;
/// The version of the tests that always run.
pub const USUAL: u32 = 19;
/// The newest version that is tested.
pub const NEWEST: u32 = 22;

/// The packages `clang-N` and `llvm-N-dev`.
#[derive(Debug)]
pub struct Toolchain {
    root: PathBuf,
}

impl Toolchain {
    /// The toolchain, or else `None`, with the present test listed as "not run".
    pub fn find(version: u32) -> Option<Self> {
        let found = Self { root: format!("/usr/lib/llvm-{version}").into() };
        if found.library().exists() && found.root.join("bin/clang").exists() {
            return Some(found);
        }
        not_run(&format!("install clang-{version} and llvm-{version}-dev"));
        None
    }

    /// LLVM's shared library.
    pub fn library(&self) -> PathBuf {
        self.root.join("lib/libLLVM.so")
    }

    /// One of its programs, such as `clang`.
    pub fn tool(&self, name: &str) -> Command {
        Command::new(self.root.join("bin").join(name))
    }

    /// Compiles C or C++ to bitcode that is ready for the optimizer, and has not been through it.
    pub fn emit_bitcode(&self, source: &Path, flags: &[&str], output: &Path) {
        let mut clang = self.tool("clang");
        clang.args(["-c", "-emit-llvm", "-w", "-O2", "-Xclang", "-disable-llvm-passes"]);
        succeed(clang.args(flags).arg(source).arg("-o").arg(output));
    }
}
