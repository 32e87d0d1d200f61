//! Lua and SQLite as one module each. Their C comes from crates, which Cargo fetches.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::{Toolchain, succeed};

const MANIFEST: &str = r#"
[package]
name = "sources"
edition = "2024"
[lib]
path = "none.rs"
[dependencies]
lua-src = "=551.1.1"
libsqlite3-sys = { version = "=0.41.0", default-features = false }
[workspace]
"#;

/// A library, with a `main` from `programs/` that runs its first argument.
#[derive(Clone, Copy, Debug)]
pub enum RealProgram {
    /// Lua 5.4, which runs a script.
    Lua,
    /// SQLite, which runs SQL in memory.
    Sqlite,
}

impl RealProgram {
    /// Its name in files and figures.
    pub fn name(self) -> &'static str {
        match self {
            Self::Lua => "lua",
            Self::Sqlite => "sqlite",
        }
    }

    /// Makes its bitcode in `folder`.
    pub fn bitcode(self, toolchain: &Toolchain, folder: &Path) -> PathBuf {
        let sources = match self {
            Self::Lua => {
                let versions = files(&package("lua-src", folder));
                let is_5_4 = |it: &PathBuf| it.to_string_lossy().contains("/lua-5.4");
                versions.into_iter().find(is_5_4).expect("Lua 5.4 in lua-src")
            }
            Self::Sqlite => package("libsqlite3-sys", folder).join("sqlite3"),
        };
        let mut units = match self {
            Self::Lua => files(&sources),
            Self::Sqlite => vec![sources.join("sqlite3.c")],
        };
        units.retain(|it| it.extension().is_some_and(|extension| extension == "c"));
        units.push(format!("{}/programs/{}.c", env!("CARGO_MANIFEST_DIR"), self.name()).into());

        let (output, mut link) =
            (folder.join(format!("{}.bc", self.name())), toolchain.tool("llvm-link"));
        let flags = [&format!("-I{}", sources.display()), "-DLUA_USE_POSIX", "-DNDEBUG"];
        for (index, unit) in units.iter().enumerate() {
            let part = folder.join(format!("{}-{index}.bc", self.name()));
            toolchain.emit_bitcode(unit, &flags, &part);
            link.arg(part);
        }
        succeed(link.arg("-o").arg(&output));
        output
    }
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::from_iter(fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()));
    files.sort();
    files
}

/// Where Cargo has unpacked a package of the manifest above.
fn package(name: &str, scratch: &Path) -> PathBuf {
    let manifest = scratch.join("Cargo.toml");
    fs::write(&manifest, MANIFEST).unwrap();
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    let json =
        succeed(cargo.args(["metadata", "--format-version=1", "--manifest-path"]).arg(manifest));
    let metadata: serde_json::Value = serde_json::from_str(&json).unwrap();
    let package = metadata["packages"].as_array().unwrap().iter().find(|it| it["name"] == name);
    Path::new(package.unwrap()["manifest_path"].as_str().unwrap()).with_file_name("")
}
