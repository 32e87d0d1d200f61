//! What must be true of a cache once its trouble is over.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use jitkit_cache::{Key, Settings, UnitId};

use crate::compiler::{Compiler, Job};
use crate::plant::Plant;

const FIXTURES: [&str; 4] = ["CACHEDIR.TAG", ".gitignore", "jitkit.tally", "jitkit.usage"];

/// The cache's own subfolder.
pub(crate) fn folder(root: &Path) -> PathBuf {
    root.join("jitkit-cache")
}

/// Every file below `path`, in order. What vanishes meanwhile is left out.
pub(crate) fn files(path: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(path).into_iter().flatten().flatten() {
        match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            true => found.extend(files(&entry.path())),
            false => found.push(entry.path()),
        }
    }
    found.sort();
    found
}

/// Whether it has a key's name, in a unit's folder.
pub(crate) fn is_record(file: &Path) -> bool {
    let mut names = file.iter().rev().map(|name| name.to_str().unwrap_or_default());
    names.next().and_then(Key::from_hex).is_some() && names.next().and_then(UnitId::parse).is_some()
}

/// After `gc`, there must be only records and the folder's fixtures.
pub(crate) fn no_leftovers(root: &Path) -> Result<()> {
    let folder = folder(root);
    let is_fixture = |file: &Path| FIXTURES.iter().any(|name| file == folder.join(name));
    let mut leftovers = files(root);
    leftovers.retain(|file| !is_record(file) && !is_fixture(file));
    ensure!(leftovers.is_empty(), "leftovers after gc: {leftovers:?}");
    Ok(())
}

/// Each of `jobs` must load once it has been asked for, from the cache that the environment names.
pub(crate) fn heals(jobs: impl IntoIterator<Item = Job>, plant: Option<Plant>) -> Result<()> {
    // With room for all, so that a manifest's write cannot evict its own entry.
    let compiler = Compiler::open(&Settings::from_env()?.max_size(1 << 30), plant);
    for job in jobs {
        ensure!(compiler.get(job, || ()) || compiler.load(job), "the cache does not heal: {job:?}");
    }
    Ok(())
}
