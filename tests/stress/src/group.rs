//! Two users who share a folder through their group. They are bare numbers, with no accounts.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};

use anyhow::{Result, ensure};
use jitkit_cache::Settings;
use rustix::fs::{Gid, Mode, Uid};
use rustix::{process, thread};

use crate::compiler::{Compiler, Job};
use crate::sandbox::Sandbox;
use crate::{Options, Unavailable, audit};

pub(crate) const USERS: [u32; 2] = [61_001, 61_002];
pub(crate) const GROUP: u32 = 61_000;
const NEED: &str = "root, to act as two other users";

/// Sets the root up as `docs/security.md` says.
pub(crate) fn share(sandbox: &mut Sandbox) -> Result<()> {
    sandbox.is_shared = true;
    let root = sandbox.root();
    chown(root, None, Some(GROUP)).map_err(|it| Unavailable::because(NEED, it))?;
    fs::set_permissions(root, Permissions::from_mode(0o2775))?;
    fs::set_permissions(root.join(".."), Permissions::from_mode(0o755))?;
    sandbox.run(&format!("member {} enter", USERS[0]))
}

/// Makes this process, which must have one thread, that of a member with the strictest umask.
pub(crate) fn become_member(user: u32) -> Result<(), Unavailable> {
    process::umask(Mode::RWXG | Mode::RWXO);
    thread::set_thread_groups(&[Gid::from_raw(GROUP)])
        .and_then(|()| thread::set_thread_gid(Gid::from_raw(user)))
        .and_then(|()| thread::set_thread_uid(Uid::from_raw(user)))
        .map_err(|it| Unavailable::because(NEED, it))
}

pub(crate) fn run(options: Options) -> Result<()> {
    let mut sandbox = Sandbox::new(options)?;
    share(&mut sandbox)?;
    for [first, second] in [USERS, [USERS[1], USERS[0]]] {
        sandbox.run(&format!("member {first} compile"))?;
        sandbox.run(&format!("member {second} load"))?;
        sandbox.run(&format!("member {second} flush"))?;
        ensure!(!audit::files(sandbox.root()).iter().any(|it| audit::is_record(it)), "not flushed");
    }
    println!("Each user loaded and flushed what the other had compiled.");
    audit::no_leftovers(sandbox.root())
}

/// One user's turn.
#[derive(clap::Args)]
pub(crate) struct Member {
    user: u32,
    action: Action,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Action {
    Enter,
    Compile,
    Load,
    Flush,
}

impl Member {
    pub(crate) fn run(&self, options: Options) -> Result<()> {
        become_member(self.user)?;
        let settings = Settings::from_env()?.max_size(1 << 30);
        if self.action == Action::Enter {
            let root = settings.in_force()?.roots.remove(0);
            let closed = |it| Unavailable::because("a TMPDIR that other users can enter", it);
            return Ok(fs::read_dir(root.path()).map(drop).map_err(closed)?);
        }
        let compiler = Compiler::open(&settings, options.plant);
        for job in Job::all().step_by(5) {
            match self.action {
                Action::Compile => drop(compiler.get(job, || ())),
                Action::Load => ensure!(compiler.load(job), "the other user's {job:?} is a miss"),
                Action::Flush | Action::Enter => compiler.flush(job),
            }
        }
        Ok(())
    }
}
