//! What a build outside the checkout needs.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::cmd;

use crate::ci::context::Context;
use crate::tool::{self, Unavailable};

/// The checkout as a remote, which has only what is committed.
pub(super) fn git_url(cx: &Context<'_>) -> Result<String> {
    let sh = &cx.workspace.sh;
    tool::require(cmd!(sh, "git"), "install it")?;
    ensure!(sh.path_exists(".git"), Unavailable("this is not a git checkout".into()));
    let root = cmd!(sh, "git rev-parse --show-toplevel").read()?;
    Ok(format!("file:///{}", root.trim_start_matches('/')))
}

/// Cargo's variables for a build in `target`, which keeps others' crates and forgets ours. The
/// files of a package have old mtimes, so cargo would take any earlier build of them as fresh.
pub(super) fn build_in(cx: &Context<'_>, target: PathBuf) -> Result<[(&'static str, OsString); 2]> {
    named(cx, &target.join("debug/.fingerprint"), "jitkit")
        .try_for_each(|record| cx.workspace.sh.remove_path(record))?;
    // As the workspace builds others' crates, so that they are reused; and as it never builds ours,
    // so that these are not.
    Ok([("CARGO_TARGET_DIR", target.into()), ("CARGO_PROFILE_DEV_DEBUG", "false".into())])
}

/// What `folder` holds, if it exists, under a name that starts with `prefix`.
pub(super) fn named(cx: &Context<'_>, folder: &Path, prefix: &str) -> std::vec::IntoIter<PathBuf> {
    let mut paths = cx.workspace.sh.read_dir(folder).unwrap_or_default();
    paths.retain(|it| it.file_name().is_some_and(|it| it.to_string_lossy().starts_with(prefix)));
    paths.into_iter()
}
