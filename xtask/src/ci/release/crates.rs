//! Packaging the crates, and using them from new projects.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::Cmd;

use super::outside::{build_in, git_url, named};
use crate::ci::context::Context;

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// What no project that takes crates à la carte may be made to build.
const HEAVY: [&str; 4] = ["cranelift", "pyo3", "tokio", "wasmtime"];

/// A new project whose `main.rs` is one of our examples.
struct Project {
    crates: &'static [&'static str],
    main: &'static str,
    /// A part of what its second run prints.
    says: &'static str,
}

const PROJECTS: [Project; 2] = [
    Project {
        crates: &["cache-core", "cache-fs"],
        main: "crates/cache-fs/examples/on_disk.rs",
        says: "Loaded",
    },
    Project { crates: &["stats"], main: "crates/stats/examples/counting.rs", says: "90 hits" },
];

pub(in crate::ci) fn from_packages(cx: &Context<'_>) -> Result<()> {
    let (scratch, mut names) = (tempfile::tempdir()?, cx.workspace.libraries()?);
    names.push("cli".into());
    let target = cx.workspace.alone_target();
    forget_unpacked(cx)?;
    // This builds each crate from its package, too.
    let package = cx.workspace.cargo("package").arg("--allow-dirty");
    let package = package.args(names.iter().map(|name| format!("--package=jitkit-{name}")));
    package.envs(build_in(cx, target.clone())?).run()?;

    let unpacked = |name: &str| scratch.path().join(format!("jitkit-{name}-{VERSION}"));
    let mut patches = String::from("[patch.crates-io]\n");
    for name in &names {
        let file = target.join(format!("package/jitkit-{name}-{VERSION}.crate"));
        cx.workspace.command("tar").arg("-xzf").arg(file).arg("-C").arg(scratch.path()).run()?;
        let has = |file| unpacked(name).join(file).exists();
        for file in ["README.md", "LICENSE-MIT", "LICENSE-APACHE", "examples"] {
            ensure!(has(file) || (name == "cli" && file == "examples"), "{name} lacks {file}");
        }
        patches += &format!("jitkit-{name} = {{ path = {:?} }}\n", unpacked(name));
    }
    // The packages name each other by version, and the registry has none of them.
    cx.workspace.sh.write_file(scratch.path().join(".cargo/config.toml"), patches)?;
    let install = ["--path".into(), unpacked("cli")];
    use_all(cx, scratch.path(), &format!("{VERSION:?}"), &install)
}

/// To build a package, cargo unpacks those that it depends on into its home, once for each version.
/// Their registry is a folder, so its name there has no host before the `-`.
fn forget_unpacked(cx: &Context<'_>) -> Result<()> {
    let usual = || env::home_dir().map(|home| home.join(".cargo"));
    let Some(home) = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(usual) else {
        return Ok(());
    };
    for registry in named(cx, &home.join("registry/src"), "-") {
        named(cx, &registry, "jitkit-").try_for_each(|it| cx.workspace.sh.remove_path(it))?;
    }
    Ok(())
}

pub(in crate::ci) fn from_git(cx: &Context<'_>) -> Result<()> {
    let (scratch, url) = (tempfile::tempdir()?, git_url(cx)?);
    let install = ["--locked", "--git", &url, "jitkit-cli"].map(PathBuf::from);
    use_all(cx, scratch.path(), &format!("{{ git = {url:?} }}"), &install)
}

/// `source` is what follows a dependency's name in a manifest.
fn use_all(cx: &Context<'_>, scratch: &Path, source: &str, install: &[PathBuf]) -> Result<()> {
    let (sh, variables) = (&cx.workspace.sh, build_in(cx, cx.workspace.alone_target())?);
    let cargo = || -> Cmd<'_> { cx.workspace.command("cargo").envs(variables.clone()) };
    for Project { crates, main, says } in PROJECTS {
        let folder = scratch.join(crates.join("-"));
        sh.write_file(folder.join("src/main.rs"), sh.read_file(main)?)?;
        let _inside = sh.push_dir(folder);
        let head = "[package]\nname = \"jitkit-user\"\nedition = \"2024\"\n[dependencies]\n";
        let dependencies: String =
            crates.iter().map(|it| format!("jitkit-{it} = {source}\n")).collect();
        sh.write_file("Cargo.toml", format!("{head}{dependencies}"))?;

        let run = || cargo().args(["run", "--quiet", "--", "cache"]).read();
        let said = run().and_then(|_| run())?;
        ensure!(said.contains(says), "{main} printed `{said}`");
        let tree = cargo().args(["tree", "--quiet", "--prefix=none"]).read()?;
        let heavy = tree.lines().find(|line| HEAVY.iter().any(|it| line.starts_with(it)));
        ensure!(heavy.is_none(), "{crates:?} bring {heavy:?}");
    }

    let _outside = sh.push_dir(scratch);
    cargo().args(["install", "--debug", "--root=installed"]).args(install).run()?;
    let command = cx.workspace.command(scratch.join("installed/bin/jitkit"));
    let said = command.args(["cache", "list", "--dir=cache-core-cache-fs/cache"]).read()?;
    ensure!(said.contains("geometry.area"), "the installed command listed `{said}`");
    Ok(())
}
