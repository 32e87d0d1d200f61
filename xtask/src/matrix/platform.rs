//! The platforms, and how this machine reaches each.

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

/// Each column's name, with its target.
const PLATFORMS: [(&str, &str); 6] = [
    ("linux-x64", "x86_64-unknown-linux-gnu"),
    ("linux-arm64", "aarch64-unknown-linux-gnu"),
    ("windows-gnu", "x86_64-pc-windows-gnu"),
    ("windows-msvc", "x86_64-pc-windows-msvc"),
    ("macos", "aarch64-apple-darwin"),
    ("wasm32", "wasm32-unknown-unknown"),
];

/// Another name for the host's column, and its only one if it is none of [`PLATFORMS`].
pub(crate) const NATIVE: &str = "native";

/// The Rust compiler in use.
pub(crate) struct Toolchain {
    pub(crate) host: String,
    pub(crate) release: String,
}

impl Toolchain {
    pub(crate) fn find(sh: &Shell) -> Result<Self> {
        let text = cmd!(sh, "rustc --version --verbose").read()?;
        let field = |name| {
            let value = text.lines().find_map(|line| line.strip_prefix(name));
            value.map(String::from).with_context(|| format!("rustc's version has no {name:?}"))
        };
        Ok(Self { host: field("host: ")?, release: field("release: ")? })
    }
}

pub(crate) struct Platform {
    pub(crate) name: &'static str,
    pub(crate) triple: String,
    pub(crate) way: Way,
}

/// How a platform's tests are run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Way {
    Native,
    Qemu,
    Wine,
    /// They are not: the code is only checked. On wasm32, one program runs besides.
    Check,
}

impl Platform {
    /// Every platform, as `host` reaches it.
    pub(crate) fn all(host: &str) -> Vec<Self> {
        let is_listed = PLATFORMS.iter().any(|&(_, triple)| triple == host);
        let platforms = (!is_listed).then_some((NATIVE, host)).into_iter().chain(PLATFORMS);
        let platform =
            |(name, triple)| Self { name, way: way(host, triple), triple: triple.into() };
        platforms.map(platform).collect()
    }

    pub(crate) fn arch(&self) -> &str {
        self.triple.split('-').next().unwrap_or_default()
    }

    pub(crate) fn is_windows(&self) -> bool {
        self.triple.contains("-windows-")
    }

    pub(crate) fn is_wasm(&self) -> bool {
        self.arch() == "wasm32"
    }
}

fn way(host: &str, triple: &str) -> Way {
    let is_linux = |triple: &str| triple.ends_with("-linux-gnu");
    match (host, triple) {
        _ if host == triple => Way::Native,
        _ if is_linux(host) && is_linux(triple) => Way::Qemu,
        ("x86_64-unknown-linux-gnu", "x86_64-pc-windows-gnu") => Way::Wine,
        _ => Way::Check,
    }
}

#[cfg(test)]
mod tests {
    use super::Way::*;
    use super::*;

    fn ways(host: &str) -> Vec<Way> {
        Platform::all(host).iter().map(|platform| platform.way).collect()
    }

    #[test]
    fn only_linux_emulates_and_every_host_has_a_native_column() {
        assert_eq!(ways("x86_64-unknown-linux-gnu"), [Native, Qemu, Wine, Check, Check, Check]);
        assert_eq!(ways("aarch64-unknown-linux-gnu"), [Qemu, Native, Check, Check, Check, Check]);
        assert_eq!(ways("x86_64-pc-windows-msvc"), [Check, Check, Check, Native, Check, Check]);
        assert_eq!(ways("aarch64-apple-darwin"), [Check, Check, Check, Check, Native, Check]);
        assert_eq!(ways("x86_64-apple-darwin"), [Native, Check, Check, Check, Check, Check, Check]);
    }
}
