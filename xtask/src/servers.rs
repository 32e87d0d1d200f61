//! Finds the servers that tests start, or installs them under the target folder.

use std::env;
use std::ffi::OsString;
use std::fs::File;

use anyhow::{Context, Result};

use crate::conda_forge;
use crate::workspace::Workspace;

/// Each program, with its package on conda-forge.
const SERVERS: [(&str, &str); 3] =
    [("redis-server", "redis-server"), ("minio", "minio-server"), ("rclone", "rclone")];

pub(crate) fn run(workspace: &Workspace) -> Result<()> {
    println!("{}", provision(workspace)?.display());
    Ok(())
}

/// The `PATH`, with our own copies of the servers that it lacks at its end.
///
/// One that cannot be had is no error: the tests that need it say that they were not run.
pub(crate) fn provision(workspace: &Workspace) -> Result<OsString> {
    let sh = &workspace.sh;
    // Two of `ci`'s steps may ask at once.
    let lock = File::create(sh.create_dir(workspace.target.join("tools"))?.join("servers.lock"))?;
    lock.lock().context("cannot lock the folder of the servers")?;
    let mut path = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    for (program, package) in SERVERS {
        match conda_forge::program(workspace, program, package) {
            Ok(found) => path.extend(found.parent().filter(|it| it.is_absolute()).map(Into::into)),
            Err(error) => eprintln!("warning: {error:#}"),
        }
    }
    // conda-forge's nginx takes no PUT, so it must be the system's, which a user's PATH may lack.
    path.extend(cfg!(unix).then(|| "/usr/sbin".into()));
    env::join_paths(path).context("the target folder's name cannot be part of the PATH")
}
