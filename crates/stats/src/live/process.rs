//! The counts of the whole process, and what happens to them when it forks or exits.

#![expect(unsafe_code, reason = "only the C library has handlers for `fork` and `exit`")]

use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};
use std::sync::{LazyLock, MutexGuard, Once};
use std::time::SystemTime;
use std::{env, fs, process};

#[cfg(unix)]
use super::fork;
use super::registry::{self, Registry};
use crate::Snapshot;

/// Made absolute early, since the program may change its working directory.
static FOLDER: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| path::absolute(env::var_os("JITKIT_STATS_DIR")?).ok());

/// Locks the registry. The first call, which comes before the first count, installs the handlers.
pub(super) fn registry() -> MutexGuard<'static, Registry> {
    static HANDLERS: Once = Once::new();
    HANDLERS.call_once(install_handlers);
    registry::lock()
}

/// What all threads have counted so far, those that have ended included.
pub fn snapshot() -> Snapshot {
    registry().snapshot()
}

fn install_handlers() {
    if FOLDER.is_some() {
        // SAFETY: The handler lives as long as the process, and does not unwind.
        unsafe { libc::atexit(dump_at_exit) };
    }
    #[cfg(unix)]
    // SAFETY: Likewise. The child's handler allocates, which every C library allows after `fork`.
    unsafe {
        libc::pthread_atfork(Some(fork::prepare), Some(fork::in_parent), Some(fork::in_child));
    }
}

extern "C" fn dump_at_exit() {
    if let Err(error) = dump() {
        let _ = writeln!(io::stderr(), "jitkit: warning: {error}");
    }
}

/// Writes this process's dump now, if `JITKIT_STATS_DIR` is set and anything has been counted, and
/// returns its path.
///
/// It happens by itself at exit. Call it before `_exit` or `exec`, where the process may be killed,
/// and on Windows before [`process::exit`], which skips the C library's handlers there. A later dump
/// replaces an earlier one, so nothing is counted twice.
pub fn dump() -> io::Result<Option<PathBuf>> {
    let Some(folder) = &*FOLDER else { return Ok(None) };
    // Held to the end, so that an older dump cannot replace a newer one.
    let mut registry = registry();
    let snapshot = registry.snapshot() - &Default::default();
    if snapshot.families.is_empty() {
        return Ok(None);
    }
    let name = registry.dump_name.get_or_insert_with(|| {
        // Containers that share a folder also share process ids.
        let unique = RandomState::new().hash_one((SystemTime::now(), process::id()));
        format!("stats-{}-{unique:016x}.json", process::id())
    });
    let path = folder.join(name);
    write(folder, &path, &snapshot.to_dump()).map_err(|cause| {
        io::Error::new(cause.kind(), format!("cannot write {}: {cause}", path.display()))
    })?;
    Ok(Some(path))
}

/// The temporary name starts with a dot, and readers pass over such files.
fn write(folder: &Path, path: &Path, text: &str) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    file.write_all(text.as_bytes())?;
    // Not `persist`, which on Windows stops at paths of 260 characters.
    fs::rename(&file, path)?;
    file.disable_cleanup(true);
    Ok(())
}
