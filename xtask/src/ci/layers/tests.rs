//! Shows that each rule can fail, on made-up output of `cargo metadata`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::*;

/// Checks a workspace given as lines of `package -> dependency ...`.
///
/// A dependency may start with its kinds, as in `dev:tempfile` or `dev+build:cc`. A package
/// `jitkit-X` is a member in `crates/X`, unless its line says `package in FOLDER [unpublished]`.
#[track_caller]
fn check(lines: &[&str], expected: &[&str]) {
    let graph = Graph::from_metadata(&metadata(lines).to_string()).unwrap();
    assert_eq!(violations(&graph), expected);
}

fn metadata(lines: &[&str]) -> Value {
    let mut packages = BTreeMap::new();
    for line in lines {
        let (head, dependencies) = line.split_once(" -> ").unwrap_or((line, ""));
        let mut edges = Vec::new();
        for dependency in dependencies.split_whitespace() {
            let (kinds, name) = dependency.split_once(':').unwrap_or(("normal", dependency));
            let kinds = kinds.split('+').map(|it| json!({"kind": (it != "normal").then_some(it)}));
            edges.push(json!({"pkg": name, "dep_kinds": kinds.collect::<Vec<_>>()}));
            packages.entry(name).or_default();
        }
        let words: Vec<_> = head.split(' ').collect();
        packages.insert(words[0], (words, edges));
    }

    let (mut manifests, mut nodes, mut members) = (Vec::new(), Vec::new(), Vec::new());
    for (name, (words, edges)) in packages {
        let folder = match words[..] {
            [_, "in", folder, ..] => Some(folder.to_owned()),
            _ => name.strip_prefix(PREFIX).map(|name| format!("crates/{name}")),
        };
        members.extend(folder.is_some().then_some(name));
        manifests.push(json!({
            "id": name,
            "name": name,
            "manifest_path": format!("/jitkit/{}/Cargo.toml", folder.as_deref().unwrap_or("vendor")),
            "publish": words.contains(&"unpublished").then(|| json!([])),
        }));
        nodes.push(json!({"id": name, "deps": edges}));
    }
    json!({
        "packages": manifests,
        "resolve": {"nodes": nodes},
        "workspace_members": members,
        "workspace_root": "/jitkit",
    })
}

#[test]
fn a_workspace_that_follows_the_table_passes() {
    check(
        &[
            "jitkit-cache-core -> blake3 hyperloglog",
            "jitkit-cache-fs -> jitkit-cache-core fs2 tempfile",
            "jitkit-cache -> jitkit-cache-core jitkit-cache-fs jitkit-cache-redis",
            "jitkit-cache-cranelift -> jitkit-cache-codelib cranelift-codegen",
            "jitkit-cli -> jitkit-cache jitkit-stats",
            "jitkit-python -> jitkit-cli jitkit-memprof pyo3",
            "jitkit-tests in tests unpublished -> jitkit-cache-cranelift jitkit-stats",
        ],
        &[],
    );
}

#[test]
fn a_crate_uses_only_what_its_row_lists() {
    for (user, used) in [
        ("cache-core", "jitkit-cache-fs"),
        ("cache-wasmtime", "jitkit-cache"),
        ("stats", "jitkit-memprof"),
        ("cli", "jitkit-cache-cranelift"),
        ("cache", "xtask"),
    ] {
        check(
            &[&format!("jitkit-{user} -> {used}"), "xtask in xtask unpublished"],
            &[&format!("{user} may not use {used}, except as a dev-dependency")],
        );
    }
}

#[test]
fn only_dev_dependencies_are_free() {
    check(&["jitkit-cache-core -> dev:jitkit-cache-fs dev:tempfile"], &[]);
    check(&["jitkit-cli -> jitkit-cache", "jitkit-cache -> dev:wasmtime"], &[]);
    for kinds in ["build", "dev+normal"] {
        check(
            &[&format!("jitkit-stats -> {kinds}:jitkit-cache")],
            &["stats may not use jitkit-cache, except as a dev-dependency"],
        );
    }
}

#[test]
fn the_command_and_the_wheel_reach_no_compiler() {
    check(
        &["jitkit-cli -> jitkit-cache", "jitkit-cache -> a", "a -> cranelift-codegen"],
        &["cli must contain no compiler, but jitkit-cli -> jitkit-cache -> a -> cranelift-codegen"],
    );
    check(
        &["jitkit-python -> wasmtime"],
        &["python must contain no compiler, but jitkit-python -> wasmtime"],
    );
}

#[test]
fn no_library_reaches_python() {
    for name in TABLE.iter().map(|row| row.name).filter(|name| !["cli", "python"].contains(name)) {
        check(
            &[&format!("jitkit-{name} -> numpy"), "numpy -> pyo3-ffi"],
            &[&format!(
                "{name} must know nothing of Python, but jitkit-{name} -> numpy -> pyo3-ffi"
            )],
        );
    }
}

#[test]
fn the_core_reaches_neither_files_nor_the_network() {
    for name in ["fs2", "tempfile", "memmap2", "directories"] {
        check(
            &[&format!("jitkit-cache-core -> {name}")],
            &[&format!("cache-core must do no file I/O, but jitkit-cache-core -> {name}")],
        );
    }
    check(
        &["jitkit-cache-core -> client", "client -> socket2"],
        &["cache-core must do no network I/O, but jitkit-cache-core -> client -> socket2"],
    );
}

#[test]
fn every_crate_has_a_row() {
    check(&["jitkit-extra"], &["crates/extra has no row: add one that says what it may use"]);
}

#[test]
fn a_package_is_named_after_its_folder() {
    check(
        &["stats in crates/stats"],
        &["crates/stats must be the package jitkit-stats, not stats"],
    );
}

#[test]
fn members_outside_crates_are_unpublished() {
    check(&["xtask in xtask"], &["xtask is outside crates/, so it needs `publish = false`"]);
}

/// This is what lets the check look at direct uses only.
#[test]
fn a_row_lists_all_that_its_crates_may_use() {
    for row in TABLE {
        for direct in TABLE.iter().filter(|it| row.may_use(it.name)) {
            for indirect in TABLE.iter().filter(|it| direct.may_use(it.name)) {
                assert!(row.may_use(indirect.name), "{} reaches {}", row.name, indirect.name);
            }
        }
    }
}
