//! A root for a cache, and child processes that know of no other.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use tempfile::TempDir;

use crate::group::GROUP;
use crate::{Options, Unavailable};

/// Less than the toy compiler's overloads take, so that writers keep evicting.
pub(crate) const MAX_SIZE: u64 = 1 << 20;

pub(crate) struct Sandbox {
    /// Keeps a private mount alive, until its input is closed.
    mounter: Option<Child>,
    folder: TempDir,
    root: PathBuf,
    options: Options,
    pub(crate) is_shared: bool,
}

impl Sandbox {
    pub(crate) fn new(options: Options) -> Result<Self> {
        let folder = TempDir::new()?;
        let root = folder.path().join("root");
        fs::create_dir(&root)?;
        Ok(Self { mounter: None, folder, root, options, is_shared: false })
    }

    /// Moves the root to a disk of its own, with twice the room that the cache is allowed.
    pub(crate) fn mount_small_disk(&mut self) -> Result<()> {
        const NEED: &str = "`unshare` and user namespaces, to mount a small disk";
        let script = format!(r#"mount -t tmpfs -o size={} none "$0"; echo; cat"#, 2 * MAX_SIZE);
        let mut unshare = Command::new("unshare");
        unshare.args(["--map-root-user", "--mount", "sh", "-ec", &script]).arg(&self.root);
        unshare.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mounter =
            self.mounter.insert(unshare.spawn().map_err(|it| Unavailable::because(NEED, it))?);
        let mut output = BufReader::new(mounter.stdout.as_mut().expect("a pipe"));
        ensure!(output.read_line(&mut String::new())? > 0, Unavailable(format!("it needs {NEED}")));
        // The mount is seen only through that process, and goes with it.
        let seen_from_there = Path::new("/proc").join(mounter.id().to_string()).join("root");
        self.root = seen_from_there.join(self.root.strip_prefix("/")?);
        fs::metadata(&self.root).map_err(|it| Unavailable::because(NEED, it))?;
        Ok(())
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// This program, playing `part`.
    pub(crate) fn child(&self, part: &str) -> Result<Command> {
        let mut command = Command::new(env::current_exe()?);
        command.arg(format!("--patience={}", self.options.patience.as_secs()));
        let plant = self.options.plant.and_then(|plant| plant.to_possible_value());
        command.args(plant.map(|it| format!("--plant={}", it.get_name()))).args(part.split(' '));
        command.env_clear().env("TMPDIR", self.folder.path()).stdin(Stdio::null());
        // A root that cannot be opened is passed over for the user's own.
        command.env("HOME", self.folder.path().join("home"));
        command.env("JITKIT_CACHE_DIR", &self.root).env("JITKIT_LOG", "off");
        command.env("JITKIT_CACHE_MAX_SIZE", MAX_SIZE.to_string());
        command.env("JITKIT_CACHE_SHARING", if self.is_shared { "group" } else { "user" });
        if self.is_shared {
            command.gid(GROUP);
        }
        Ok(command)
    }

    /// Has a child play `part` to a successful end.
    pub(crate) fn run(&self, part: &str) -> Result<()> {
        let output = self.child(part)?.output()?;
        let complaint = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        ensure!(output.status.code() != Some(Unavailable::STATUS.into()), Unavailable(complaint));
        ensure!(output.status.success(), "`{part}` ended with {}: {complaint}", output.status);
        Ok(())
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        // Waiting closes its input first.
        let _ = self.mounter.as_mut().map(Child::wait);
    }
}
