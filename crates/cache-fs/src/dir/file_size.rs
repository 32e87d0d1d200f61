//! The process's limit on the size of a file.

use std::io;

/// Refuses a file larger than `ulimit -f`, for which the kernel would kill the process.
pub(super) fn check_file_size_limit(len: u64) -> io::Result<()> {
    #[cfg(unix)]
    let limit = rustix::process::getrlimit(rustix::process::Resource::Fsize).current;
    #[cfg(not(unix))]
    let limit = None::<u64>;
    match limit {
        Some(limit) if len > limit => Err(io::ErrorKind::FileTooLarge.into()),
        _ => Ok(()),
    }
}
