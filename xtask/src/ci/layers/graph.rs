//! The graph of normal and build dependencies, read from `cargo metadata`.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

pub(super) struct Graph {
    packages: BTreeMap<PackageId, Package>,
}

pub(super) struct Package {
    pub(super) name: String,
    /// For a member of the workspace, its folder from the root, with `/` on every platform.
    pub(super) folder: Option<String>,
    pub(super) publishable: bool,
    dependencies: Vec<PackageId>,
}

/// Names are not enough, since one crate may be there in two versions.
#[derive(Deserialize, PartialEq, Eq, PartialOrd, Ord)]
struct PackageId(String);

impl Graph {
    pub(super) fn from_metadata(json: &str) -> Result<Self> {
        let Metadata { packages, resolve, workspace_members, workspace_root } =
            serde_json::from_str(json).context("cannot parse the output of `cargo metadata`")?;
        let mut edges: BTreeMap<_, _> =
            resolve.nodes.into_iter().map(|node| (node.id, node.deps)).collect();

        let packages = packages.into_iter().map(|manifest| {
            let edges = edges.remove(&manifest.id).unwrap_or_default().into_iter();
            let is_member = workspace_members.contains(&manifest.id);
            let package = Package {
                name: manifest.name,
                folder: is_member.then(|| folder(&workspace_root, &manifest.manifest_path)),
                publishable: manifest.publish.is_none_or(|registries| !registries.is_empty()),
                dependencies: edges.filter(|edge| !edge.is_dev_only()).map(|it| it.pkg).collect(),
            };
            (manifest.id, package)
        });
        Ok(Self { packages: packages.collect() })
    }

    /// The workspace's members, each with its folder.
    pub(super) fn members(&self) -> impl Iterator<Item = (&str, &Package)> {
        self.packages.values().filter_map(|package| Some((package.folder.as_deref()?, package)))
    }

    pub(super) fn dependencies(&self, package: &Package) -> impl Iterator<Item = &Package> {
        package.dependencies.iter().map(|id| &self.packages[id])
    }

    /// The names along the shortest way from `start` to a dependency for which `is_goal` holds.
    pub(super) fn shortest_chain<'a>(
        &'a self,
        start: &'a Package,
        is_goal: impl Fn(&Package) -> bool,
    ) -> Option<Vec<&'a str>> {
        let mut seen = BTreeSet::new();
        let mut queue = VecDeque::from([(start, vec![start.name.as_str()])]);
        while let Some((package, chain)) = queue.pop_front() {
            for id in package.dependencies.iter().filter(|&id| seen.insert(id)) {
                let next = &self.packages[id];
                let chain = [&chain[..], &[&next.name]].concat();
                if is_goal(next) {
                    return Some(chain);
                }
                queue.push_back((next, chain));
            }
        }
        None
    }
}

fn folder(root: &Path, manifest: &Path) -> String {
    let folder = manifest.parent().unwrap_or(manifest);
    folder.strip_prefix(root).unwrap_or(folder).to_string_lossy().replace('\\', "/")
}

// The rest mirrors the fields of `cargo metadata` that are read above.

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Manifest>,
    resolve: Resolve,
    workspace_members: BTreeSet<PackageId>,
    workspace_root: PathBuf,
}

#[derive(Deserialize)]
struct Manifest {
    id: PackageId,
    name: String,
    manifest_path: PathBuf,
    /// The registries that it may go to, where `None` means any.
    publish: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Resolve {
    nodes: Vec<Node>,
}

#[derive(Deserialize)]
struct Node {
    id: PackageId,
    deps: Vec<Edge>,
}

#[derive(Deserialize)]
struct Edge {
    pkg: PackageId,
    dep_kinds: Vec<EdgeKind>,
}

#[derive(Deserialize)]
struct EdgeKind {
    kind: Option<String>,
}

impl Edge {
    fn is_dev_only(&self) -> bool {
        self.dep_kinds.iter().all(|it| it.kind.as_deref() == Some("dev"))
    }
}
