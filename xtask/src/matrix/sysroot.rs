//! Finds a target's standard library, or gets one under the target folder.
//!
//! The machine's toolchain is never changed.

mod source;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::TempDir;
use xshell::{Shell, cmd};

use super::deadline;
use super::platform::{Platform, Toolchain};
use crate::conda_forge;
use crate::tool::Unavailable;
use crate::workspace::Workspace;

/// A standard library to get.
struct Wanted<'a> {
    sh: &'a Shell,
    toolchain: &'a Toolchain,
    platform: &'a Platform,
    /// The toolchain's own sysroot.
    installed: &'a Path,
}

/// Given an empty folder, returns a sysroot within it.
type Source = fn(&Wanted<'_>, &Path) -> Result<PathBuf>;

/// The cheapest first.
const SOURCES: [(&str, Source); 3] =
    [("rustup", from_rustup), ("conda-forge", from_conda_forge), ("its source", source::build)];

/// The sysroot to compile for `platform` with, or `None` if the toolchain's own will do.
pub(crate) fn provision(
    workspace: &Workspace,
    toolchain: &Toolchain,
    platform: &Platform,
) -> Result<Option<PathBuf>> {
    let (sh, triple) = (&workspace.sh, &platform.triple);
    let library = Path::new("lib/rustlib").join(triple);
    let installed = PathBuf::from(cmd!(sh, "rustc --print sysroot").read()?);
    if installed.join(&library).exists() {
        return Ok(None);
    }
    let sysroots = workspace.target.join("matrix").join(format!("std-{}", toolchain.release));
    let sysroot = sysroots.join(triple);
    if sysroot.join(&library).exists() {
        return Ok(Some(sysroot));
    }

    sh.create_dir(sysroot.join("lib/rustlib"))?;
    let wanted = Wanted { sh, toolchain, platform, installed: &installed };
    for (name, source) in SOURCES {
        eprintln!("Getting the standard library for {triple} from {name}.");
        let scratch = TempDir::new_in(&sysroots).context("cannot make a temporary folder")?;
        // One rename, so that an interrupted run leaves no half of a library.
        let keep = |got: PathBuf| Ok(fs::rename(got.join(&library), sysroot.join(&library))?);
        match source(&wanted, scratch.path()).and_then(keep) {
            Ok(()) => return Ok(Some(sysroot)),
            Err(error) => eprintln!("warning: {error:#}"),
        }
    }
    bail!(Unavailable(format!("no standard library: run `rustup target add {triple}`")))
}

/// Runs `rustup target add` on a stand-in for the toolchain, which has only rustup's records of it.
fn from_rustup(wanted: &Wanted<'_>, home: &Path) -> Result<PathBuf> {
    let Wanted { sh, toolchain, platform, installed } = wanted;
    let (name, triple) = (format!("{}-{}", toolchain.release, toolchain.host), &platform.triple);
    let stand_in = home.join("toolchains").join(&name);
    let records = sh.create_dir(stand_in.join("lib/rustlib"))?;
    for file in sh.read_dir(installed.join("lib/rustlib"))?.iter().filter(|it| it.is_file()) {
        sh.copy_file(file, &records)?;
    }
    let rustup = cmd!(sh, "rustup target add --toolchain {name} {triple}");
    let rustup = rustup.env("RUSTUP_HOME", home).env_remove("RUSTUP_TOOLCHAIN");
    deadline::run(&mut rustup.into(), deadline::DOWNLOAD).context("rustup cannot add it")?;
    Ok(stand_in)
}

fn from_conda_forge(wanted: &Wanted<'_>, scratch: &Path) -> Result<PathBuf> {
    let package = format!("rust-std-{}={}", wanted.platform.triple, wanted.toolchain.release);
    conda_forge::install(wanted.sh, &package, scratch)?;
    Ok(scratch.into())
}
