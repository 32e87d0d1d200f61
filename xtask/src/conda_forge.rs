//! Installs a package from conda-forge, with micromamba.

use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

/// Makes `prefix` anew, with `package` and what it needs.
pub(crate) fn install(sh: &Shell, package: &str, prefix: &Path) -> Result<()> {
    // micromamba refuses a folder that an interrupted install left behind.
    sh.remove_path(prefix)?;
    cmd!(sh, "micromamba create --yes --quiet --prefix {prefix} {package}")
        .args(["--override-channels", "--channel", "conda-forge"])
        .run()?;
    Ok(())
}
