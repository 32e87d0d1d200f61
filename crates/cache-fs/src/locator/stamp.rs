//! The stamp of a source: the SHA-256 of its content.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::LazyLock;

use jitkit_cache_core::{Error, ErrorKind, Fingerprint, Source};
use sha2::{Digest, Sha256};

pub(super) fn stamp(source: &Source) -> Result<Fingerprint, Error> {
    static EXECUTABLE: LazyLock<Result<Fingerprint, Error>> = LazyLock::new(stamp_executable);
    match source {
        Source::File { content, .. } => Ok(sha256(content)),
        Source::Frozen { .. } => EXECUTABLE.clone(),
        Source::Text { text, .. } => Ok(sha256(text.as_bytes())),
        _ => Err(Error::new(ErrorKind::Io, "there is no source to stamp")),
    }
}

fn sha256(content: &[u8]) -> Fingerprint {
    Fingerprint::from_bytes(Sha256::digest(content).into())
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
        let mut reader = BufReader::with_capacity(64 << 10, File::open(path)?);
        let mut hasher = Sha256::new();
        while let chunk @ [_, ..] = reader.fill_buf()? {
            let len = chunk.len();
            hasher.update(chunk);
            reader.consume(len);
        }
        Ok(Fingerprint::from_bytes(hasher.finalize().into()))
    };
    digest().map_err(|cause| Error::io("stamp", path, &cause))
}
