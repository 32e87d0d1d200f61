//! The `layers` step: holds the workspace's dependency [`graph`] to the [`table`].

mod graph;
mod table;
#[cfg(test)]
mod tests;

use anyhow::{Result, ensure};

use self::graph::{Graph, Package};
use self::table::TABLE;
use super::Context;

const PREFIX: &str = "jitkit-";

pub(super) fn run(cx: &Context<'_>) -> Result<()> {
    // With every feature on, so that an optional dependency cannot hide.
    let metadata = cx.workspace.cargo("metadata").args(["--all-features", "--format-version=1"]);
    let violations = violations(&Graph::from_metadata(&metadata.read()?)?);
    ensure!(
        violations.is_empty(),
        "the workspace breaks the table in xtask/src/ci/layers/table.rs\n  {}",
        violations.join("\n  ")
    );
    Ok(())
}

fn violations(graph: &Graph) -> Vec<String> {
    let mut found = Vec::new();
    for (folder, package) in graph.members() {
        match folder.strip_prefix("crates/") {
            Some(name) => found.extend(crate_violations(graph, name, package)),
            None if package.publishable => {
                found.push(format!("{folder} is outside crates/, so it needs `publish = false`"));
            }
            None => {}
        }
    }
    found
}

fn crate_violations(graph: &Graph, name: &str, package: &Package) -> Vec<String> {
    let mut found = Vec::new();
    if package.name.strip_prefix(PREFIX) != Some(name) {
        found.push(format!(
            "crates/{name} must be the package {PREFIX}{name}, not {}",
            package.name
        ));
    }
    let Some(row) = TABLE.iter().find(|row| row.name == name) else {
        found.push(format!("crates/{name} has no row: add one that says what it may use"));
        return found;
    };

    // Direct uses are enough here: a row that lists a crate lists all that the crate may use.
    for used in graph.dependencies(package) {
        let is_ours = used.folder.is_some() || used.name.starts_with(PREFIX);
        let is_listed = used.name.strip_prefix(PREFIX).is_some_and(|used| row.may_use(used));
        if is_ours && !is_listed {
            found.push(format!("{name} may not use {}, except as a dev-dependency", used.name));
        }
    }
    for ban in row.bans {
        if let Some(chain) = graph.shortest_chain(package, |reached| ban.covers(&reached.name)) {
            found.push(format!("{name} {}, but {}", ban.rule, chain.join(" -> ")));
        }
    }
    found
}
