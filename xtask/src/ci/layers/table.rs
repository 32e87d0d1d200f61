//! Which crate may depend on what.
//!
//! The rules cover normal and build dependencies, on every platform and with every feature.
//! Dev-dependencies are free, since tests and examples are where crates are meant to meet.

pub(super) const TABLE: &[Row] = &[
    Row { name: "cache-core", uses: &[], bans: &[PYTHON, FILES, NETWORK] },
    Row { name: "cache-fs", uses: &[CORE], bans: &[PYTHON] },
    Row { name: "cache-remote", uses: &[CORE], bans: &[PYTHON] },
    Row { name: "cache-http", uses: &[CORE, REMOTE], bans: &[PYTHON] },
    Row { name: "cache-redis", uses: &[CORE, REMOTE], bans: &[PYTHON] },
    Row { name: "cache-s3", uses: &[CORE, REMOTE], bans: &[PYTHON] },
    Row { name: "cache", uses: &[CORE, BACKENDS], bans: &[PYTHON] },
    Row { name: "cache-admin", uses: &[CORE, BACKENDS, &["cache"]], bans: &[PYTHON] },
    Row { name: "cache-codelib", uses: &[CORE], bans: &[PYTHON] },
    Row { name: "cache-cranelift", uses: &[CORE, CODELIB], bans: &[PYTHON] },
    Row { name: "cache-wasmtime", uses: &[CORE, CODELIB], bans: &[PYTHON] },
    Row { name: "cache-llvm", uses: &[CORE, CODELIB], bans: &[PYTHON, COMPILERS] },
    Row {
        name: "cache-c",
        uses: &[CORE, BACKENDS, CODELIB, &["cache", "cache-llvm"]],
        bans: &[PYTHON, COMPILERS],
    },
    Row { name: "refnanny", uses: &[], bans: &[PYTHON] },
    Row { name: "stats", uses: &[], bans: &[PYTHON] },
    Row { name: "memprof", uses: &[], bans: &[PYTHON] },
    Row { name: "cli", uses: &[CORE, BACKENDS, CODELIB, TOOLS], bans: &[COMPILERS] },
    Row { name: "python", uses: &[CORE, BACKENDS, CODELIB, TOOLS, CLI], bans: &[COMPILERS] },
];

const CORE: &[&str] = &["cache-core"];
const REMOTE: &[&str] = &["cache-remote"];
const BACKENDS: &[&str] = &["cache-fs", "cache-remote", "cache-http", "cache-redis", "cache-s3"];
const CODELIB: &[&str] = &["cache-codelib"];
const TOOLS: &[&str] = &["cache", "cache-admin", "refnanny", "stats", "memprof"];
const CLI: &[&str] = &["cli"];

const PYTHON: Ban = Ban { rule: "must know nothing of Python", families: &["pyo3"] };
const COMPILERS: Ban =
    Ban { rule: "must contain no compiler", families: &["cranelift", "llvm-sys", "wasmtime"] };
const FILES: Ban = Ban {
    rule: "must do no file I/O",
    families: &["directories", "dirs", "fs2", "fs4", "memmap2", "tempfile", "walkdir"],
};
// No list of network crates is complete, but most others are built on `mio` or `socket2`.
const NETWORK: Ban = Ban {
    rule: "must do no network I/O",
    families: &[
        "curl",
        "hyper",
        "mio",
        "object_store",
        "redis",
        "reqwest",
        "socket2",
        "tokio",
        "ureq",
    ],
};

pub(super) struct Row {
    /// The crate's folder in `crates/`.
    pub(super) name: &'static str,
    /// The groups of our crates that it may depend on.
    uses: &'static [&'static [&'static str]],
    pub(super) bans: &'static [Ban],
}

impl Row {
    pub(super) fn may_use(&self, name: &str) -> bool {
        self.uses.iter().any(|group| group.contains(&name))
    }
}

/// Third-party crates that must not be reached, however indirectly.
pub(super) struct Ban {
    pub(super) rule: &'static str,
    /// `pyo3` stands for itself and for every `pyo3-*`.
    families: &'static [&'static str],
}

impl Ban {
    pub(super) fn covers(&self, package: &str) -> bool {
        let mut rests = self.families.iter().filter_map(|family| package.strip_prefix(family));
        rests.any(|rest| rest.is_empty() || rest.starts_with('-'))
    }
}
