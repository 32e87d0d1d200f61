//! The `layers` step: holds the crates' dependencies to the table in `docs/architecture.md`.
//!
//! It covers normal and build dependencies, on every platform and with every feature. Dev-dependencies
//! are free, since tests and examples are where crates are meant to meet.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context as _, Result, ensure};
use cargo_metadata::{DependencyKind, MetadataCommand};

use super::context::Context;

const PAGE: &str = "docs/architecture.md";

/// Others' crates that ours must not reach, however indirectly: who, why, and which. `pyo3` stands
/// for every `pyo3-*` too. No list of network crates is whole, but most use `mio` or `socket2`.
const BANS: [Ban; 4] = [
    (|name| name != "python", "must know nothing of Python", "pyo3"),
    (
        |name| ["cli", "python"].contains(&name),
        "must contain no compiler",
        "cranelift llvm-sys wasmtime",
    ),
    (
        |name| name == "cache-core",
        "must do no file I/O",
        "directories dirs fs2 fs4 memmap2 tempfile walkdir",
    ),
    (
        |name| name == "cache-core",
        "must do no network I/O",
        "curl hyper mio redis socket2 tokio ureq",
    ),
];

type Ban = (fn(&str) -> bool, &'static str, &'static str);
/// What each package depends on, by name.
type Graph<'a> = BTreeMap<&'a str, BTreeSet<&'a str>>;

pub(super) fn run(cx: &Context<'_>) -> Result<()> {
    let json =
        cx.workspace.cargo("metadata").args(["--all-features", "--format-version=1"]).read()?;
    let (metadata, mut graph) = (MetadataCommand::parse(json)?, Graph::new());
    for node in &metadata.resolve.as_ref().context("cargo has resolved nothing")?.nodes {
        let used = node
            .deps
            .iter()
            .filter(|it| it.dep_kinds.iter().any(|it| it.kind != DependencyKind::Development));
        let names = used.map(|it| metadata[&it.pkg].name.as_str());
        graph.entry(metadata[&node.id].name.as_str()).or_default().extend(names);
    }
    let page = cx.workspace.sh.read_file(PAGE)?;
    let mut found = Vec::new();
    for package in metadata.workspace_packages() {
        let folder = package
            .manifest_path
            .parent()
            .filter(|it| it.starts_with(metadata.workspace_root.join("crates")));
        match folder.and_then(|it| it.file_name()) {
            Some(name) if package.name.strip_prefix("jitkit-") == Some(name) => {
                found.extend(violations(&page, &graph, name));
            }
            Some(name) => found.push(format!("crates/{name} must be the package jitkit-{name}")),
            None if package.publish == Some(Vec::new()) => {}
            None => found.push(format!(
                "{} is outside crates/, so it needs `publish = false`",
                package.name
            )),
        }
    }
    ensure!(found.is_empty(), "the workspace breaks the table in {PAGE}\n  {}", found.join("\n  "));
    Ok(())
}

fn violations(page: &str, graph: &Graph<'_>, name: &str) -> Vec<String> {
    let Some(allowed) = uses(page, name) else { return vec![format!("{name} has no row")] };
    let package = format!("jitkit-{name}");
    let ours =
        graph.get(&*package).into_iter().flatten().filter_map(|it| it.strip_prefix("jitkit-"));
    let mut found: Vec<_> = ours
        .filter(|it| !allowed.contains(it))
        .map(|it| format!("{name} may not use {it}"))
        .collect();

    let (mut reached, mut pending) = (BTreeSet::new(), vec![&*package]);
    while let Some(user) = pending.pop() {
        pending.extend(graph.get(user).into_iter().flatten().filter(|&&it| reached.insert(it)));
    }
    for (_, rule, families) in BANS.iter().filter(|(applies, ..)| applies(name)) {
        let is_banned = |used: &&&str| {
            families.split(' ').any(|it| format!("{used}-").starts_with(&format!("{it}-")))
        };
        found.extend(
            reached.iter().find(is_banned).map(|it| format!("{name} {rule}, but reaches {it}")),
        );
    }
    found
}

/// The crates in the last cell of the row whose first cell has `name`.
fn uses<'a>(page: &'a str, name: &str) -> Option<Vec<&'a str>> {
    let names = |cell: &'a str| cell.split('`').skip(1).step_by(2);
    page.lines().find_map(|row| match *Vec::from_iter(row.split('|')) {
        ["", crates, _job, used, _] if names(crates).any(|it| it == name) => {
            Some(names(used).collect())
        }
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const TABLE: &str = "| `cache-core`, `stats` | no `io` | |\n| `cli` | printing | `stats` |";

    #[test]
    fn each_rule_can_fail() {
        for (name, edges, expected) in [
            ("cli", "jitkit-cli>jitkit-stats jitkit-stats>wasmtimes", ""),
            ("cli", "jitkit-cli>jitkit-memprof", "cli may not use memprof"),
            ("memprof", "", "memprof has no row"),
            (
                "cli",
                "jitkit-cli>a a>cranelift-jit",
                "cli must contain no compiler, but reaches cranelift-jit",
            ),
            ("stats", "jitkit-stats>pyo3", "stats must know nothing of Python, but reaches pyo3"),
            (
                "cache-core",
                "jitkit-cache-core>fs2",
                "cache-core must do no file I/O, but reaches fs2",
            ),
        ] {
            let edges = edges.split(' ').filter_map(|edge| edge.split_once('>'));
            let graph = edges.map(|(user, used)| (user, [used].into())).collect();
            assert_eq!(violations(TABLE, &graph, name).concat(), expected);
        }
    }
}
