//! Builds a standard library from conda-forge's copy of its source. This takes a minute or two.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::cmd;

use super::Wanted;
use crate::conda_forge;
use crate::matrix::platform::Way;

/// Cargo builds the standard library only for the sake of some package.
const MANIFEST: &str = "package = { name = 'empty', edition = '2024' }\nworkspace = {}\n";

pub(super) fn build(wanted: &Wanted<'_>, scratch: &Path) -> Result<PathBuf> {
    let Wanted { sh, toolchain, platform, .. } = wanted;
    let triple = &platform.triple;
    let prefix = scratch.join("rust-src");
    conda_forge::install(sh, &format!("rust-src={}", toolchain.release), &prefix)?;
    let source = prefix.join("lib/rustlib/src/rust/library");

    let _folder = sh.push_dir(scratch);
    let _unstable = sh.push_env("RUSTC_BOOTSTRAP", "1");
    sh.write_file("Cargo.toml", MANIFEST)?;
    sh.write_file("src/lib.rs", "")?;
    let links = platform.way != Way::Check || platform.is_wasm();
    let subcommand = if links { "build" } else { "check" };
    cmd!(sh, "cargo {subcommand} --release --target {triple} --target-dir target")
        .arg("-Zbuild-std=std,panic_abort,test")
        // Otherwise cargo looks for the source inside the toolchain.
        .env("__CARGO_TESTS_ONLY_SRC_ROOT", &source)
        .run()?;

    let library = sh.create_dir(format!("lib/rustlib/{triple}/lib"))?;
    for file in sh.read_dir(format!("target/{triple}/release/deps"))? {
        sh.copy_file(file, &library)?;
    }
    if platform.way == Way::Wine {
        // MinGW programs are linked between these two objects, which cargo does not build.
        for name in ["rsbegin", "rsend"] {
            cmd!(sh, "rustc --target {triple} --emit=obj -o {library}/{name}.o")
                .arg(source.join(format!("rtstartup/{name}.rs")))
                .run()?;
        }
    }
    Ok(scratch.into())
}
