//! A Wine prefix of our own, under the target folder.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result};
use xshell::{Cmd, cmd};

use super::deadline;
use crate::tool;
use crate::workspace::Workspace;

pub(crate) const GCC: &str = "x86_64-w64-mingw32-gcc";

/// Rust's standard library takes its random numbers from a DLL that Wine 8 lacks.
const BCRYPTPRIMITIVES: &str = "
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(void *, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(void *bytes, SIZE_T len) {
    return SystemFunction036(bytes, len);
}";

/// A running prefix. Dropping it ends its processes, and those of no other.
pub(super) struct Wine<'a> {
    workspace: &'a Workspace,
    prefix: PathBuf,
}

impl<'a> Wine<'a> {
    pub(super) fn start(workspace: &'a Workspace) -> Result<Self> {
        let sh = &workspace.sh;
        tool::require(sh.cmd("wine"), "install wine and wine64")?;
        tool::require(sh.cmd(GCC), "install gcc-mingw-w64-x86-64-win32")?;

        let wine = Self { workspace, prefix: sh.create_dir(workspace.target.join("matrix/wine"))? };

        let boot = wine.command("wine").arg("wineboot");
        deadline::run(&mut boot.into(), deadline::PROGRAM).context("Wine does not start")?;

        let dll = wine.prefix.join("drive_c/windows/system32/bcryptprimitives.dll");
        if !dll.exists() {
            cmd!(sh, "{GCC} -shared -o {dll} -x c - -ladvapi32").stdin(BCRYPTPRIMITIVES).run()?;
        }
        Ok(wine)
    }

    pub(super) fn variables(&self) -> [(&'static str, OsString); 4] {
        [
            ("WINEPREFIX", self.prefix.clone().into()),
            ("WINEDEBUG", "-all".into()),
            // No offer to download .NET and a browser, and no entries in the user's menus. A program
            // that brings Microsoft's C library uses it, since NumPy needs more than Wine 8's has.
            ("WINEDLLOVERRIDES", "mscoree,mshtml,winemenubuilder.exe=;ucrtbase=n,b".into()),
            // Wine encodes file names and arguments by the locale.
            ("LC_ALL", "C.UTF-8".into()),
        ]
    }

    fn command(&self, program: &str) -> Cmd<'a> {
        self.workspace.command(program).envs(self.variables())
    }
}

impl Drop for Wine<'_> {
    fn drop(&mut self) {
        // It fails if the server has ended by itself.
        let _ = self.command("wineserver").arg("--kill").quiet().run();
    }
}
