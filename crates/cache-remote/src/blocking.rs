//! A time limit for a call that has none of its own.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use jitkit_cache_core::{Error, ErrorKind};

/// Runs `call` on a new thread, which is left behind if it takes longer than `limit`.
///
/// This is for calls that can hang and cannot be cancelled, such as a read from a lost file server.
///
/// # Errors
///
/// Those of `call`; or if it takes too long or panics, or no thread can be started.
pub fn run_within<T: Send + 'static>(
    limit: Duration,
    call: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    let (sender, result) = mpsc::sync_channel(1);
    let thread = thread::Builder::new().name("jitkit-remote".into());
    thread.spawn(move || sender.send(call()).is_ok()).map_err(|cause| {
        Error::new(ErrorKind::Io, format_args!("cannot start a thread for a request: {cause}"))
    })?;
    result.recv_timeout(limit).map_err(|cause| match cause {
        RecvTimeoutError::Timeout => {
            Error::new(ErrorKind::Io, format_args!("no answer within {limit:.1?}"))
        }
        RecvTimeoutError::Disconnected => Error::new(ErrorKind::Io, "the request panicked"),
    })?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_that_hangs_is_left_behind() {
        let (_release, released) = mpsc::channel::<()>();
        let error = run_within(Duration::from_millis(10), move || Ok(released.recv())).unwrap_err();
        assert!(error.to_string().contains("within 10"), "{error}");
        assert_eq!(run_within(Duration::from_secs(60), || Ok(7)), Ok(7));
    }
}
