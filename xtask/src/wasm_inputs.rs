//! Real WebAssembly modules from npm, for checks and benchmarks.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::tool::{self, Unavailable};
use crate::workspace::Workspace;

struct Module {
    /// Our name for the file.
    file: &'static str,
    /// The npm package, with its version.
    package: &'static str,
    /// Where the file is in the package.
    member: &'static str,
}

/// It has 14 MB, and the others have less than one.
pub(crate) const LARGE: &str = "esbuild.wasm";

const MODULES: [Module; 3] = [
    Module { file: LARGE, package: "esbuild-wasm@0.28.2", member: "esbuild.wasm" },
    Module { file: "sql.wasm", package: "sql.js@1.17.0", member: "dist/sql-wasm.wasm" },
    Module {
        file: "tree-sitter.wasm",
        package: "web-tree-sitter@0.27.2",
        member: "web-tree-sitter.wasm",
    },
];

const NPM: &str = if cfg!(windows) { "npm.cmd" } else { "npm" };

/// The modules' paths, after fetching those that are missing or of another version.
pub(crate) fn provision(workspace: &Workspace) -> Result<Vec<PathBuf>> {
    let folder = workspace.sh.create_dir(workspace.target.join("inputs/wasm"))?;
    MODULES.iter().map(|module| module.provision(&workspace.sh, &folder)).collect()
}

impl Module {
    fn provision(&self, sh: &Shell, folder: &Path) -> Result<PathBuf> {
        let path = folder.join(self.file);
        let origin = path.with_extension("origin");
        if !path.exists() || !sh.read_file(&origin).is_ok_and(|package| package == self.package) {
            self.fetch(sh, folder)?;
            sh.write_file(origin, self.package)?;
        }
        Ok(path)
    }

    fn fetch(&self, sh: &Shell, folder: &Path) -> Result<()> {
        let Self { file, package, member } = *self;
        tool::require(sh.cmd(NPM), "install Node.js")?;
        tool::require(sh.cmd("tar"), "install it")?;

        // Unpacked beside its place and then renamed, so that no reader sees half a module.
        let scratch = tempfile::tempdir_in(folder)
            .with_context(|| format!("cannot write to {}", folder.display()))?;
        let _inside = sh.push_dir(scratch.path());
        eprintln!("Fetching {package}");
        let tarball = cmd!(sh, "{NPM} pack --ignore-scripts --loglevel=error {package}")
            .read()
            .with_context(|| Unavailable(format!("npm cannot fetch {package}")))?;
        cmd!(sh, "tar -xzf {tarball} package/{member}").quiet().run()?;
        fs::rename(scratch.path().join("package").join(member), folder.join(file))
            .with_context(|| format!("cannot move {file} into {}", folder.display()))
    }
}
