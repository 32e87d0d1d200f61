//! The stamp of a source: the SHA-256 of its content.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;
use std::sync::LazyLock;

use jitkit_cache_core::{Error, ErrorKind, Fingerprint, Source};
use sha2::{Digest, Sha256};

pub(super) fn stamp(source: &Source) -> Result<Fingerprint, Error> {
    static EXECUTABLE: LazyLock<Result<Fingerprint, Error>> = LazyLock::new(stamp_executable);
    match source {
        Source::File { path, .. } => stamp_file(path),
        Source::Frozen { .. } => EXECUTABLE.clone(),
        Source::Text(text) => Ok(Fingerprint::from_bytes(Sha256::digest(text).into())),
        _ => Err(Error::new(ErrorKind::Io, "there is no source to stamp")),
    }
}

fn stamp_executable() -> Result<Fingerprint, Error> {
    // This is the running program even after an upgrade has replaced the file.
    let running = Path::new("/proc/self/exe");
    if cfg!(target_os = "linux") && running.exists() {
        return stamp_file(running);
    }
    let path = std::env::current_exe();
    stamp_file(&path.map_err(|cause| Error::io("find", "the executable".as_ref(), &cause))?)
}

fn stamp_file(path: &Path) -> Result<Fingerprint, Error> {
    let digest = || {
        // Reading a pipe would take the source from the compiler, or never end.
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let mut reader = BufReader::with_capacity(64 << 10, File::open(path)?);
        let mut hasher = Sha256::new();
        while let chunk @ [_, ..] = reader.fill_buf()? {
            let len = chunk.len();
            hasher.update(chunk);
            reader.consume(len);
        }
        Ok(Fingerprint::from_bytes(hasher.finalize().into()))
    };
    digest().map_err(|cause| Error::io("read the source", path, &cause))
}
