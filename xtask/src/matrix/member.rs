//! The workspace's packages, and which of them leave the host.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cargo_metadata::Package;

use super::platform::{Platform, Way};
use crate::workspace::Workspace;

/// The package that has the toy compiler.
pub(super) const TESTS: &str = "jitkit-tests";
/// The one package that does no I/O, and the one that depends on blake3 for all the others.
pub(super) const CORE: &str = "jitkit-cache-core";
/// The program that uses the core on wasm32.
pub(super) const WASM_PROGRAM: &str = "jitkit-test-wasm";

/// Products that take too long to build for each target.
const HEAVY: [&str; 2] = ["jitkit-cache-cranelift", "jitkit-cache-wasmtime"];
/// It is tested from Python. `cargo xtask release` does so under qemu.
const WHEEL: &str = "jitkit-python";
/// The packages outside `crates/` that go wherever the products go.
const PORTABLE_TESTS: [&str; 2] = [TESTS, "jitkit-test-servers"];

pub(super) struct Member {
    pub(super) name: String,
    pub(super) manifest_path: PathBuf,
    /// Each feature, with those that it turns on.
    pub(super) features: BTreeMap<String, Vec<String>>,
}

impl Member {
    /// The products, and then the other packages.
    pub(super) fn all(workspace: &Workspace) -> Vec<Self> {
        let member = |package: &Package| Self {
            name: package.name.to_string(),
            manifest_path: package.manifest_path.clone().into(),
            features: package.features.clone(),
        };
        let mut packages: Vec<_> = workspace.members.iter().map(member).collect();
        packages.sort_by_key(|member| (!member.is_product(), member.name.clone()));
        packages
    }

    /// Its name in the table and on the command line.
    pub(super) fn row(&self) -> &str {
        self.name.strip_prefix("jitkit-").unwrap_or(&self.name)
    }

    pub(super) fn folder(&self) -> &Path {
        self.manifest_path.parent().unwrap_or(&self.manifest_path)
    }

    pub(super) fn is_product(&self) -> bool {
        self.folder().parent().is_some_and(|parent| parent.ends_with("crates"))
    }

    /// Why it is never built for `platform`, if it is not.
    pub(super) fn left_out_of(&self, platform: &Platform) -> Option<&'static str> {
        let name = self.name.as_str();
        let is_portable =
            (self.is_product() && !HEAVY.contains(&name)) || PORTABLE_TESTS.contains(&name);
        if platform.is_wasm() {
            (name != CORE && name != WASM_PROGRAM).then_some("only cache-core is meant for wasm32")
        } else if name == WHEEL && matches!(platform.way, Way::Qemu | Way::Wine) {
            Some("it has no Rust tests")
        } else {
            (platform.way != Way::Native && !is_portable).then_some("left to native runs")
        }
    }
}
