//! Retrying the errors that Windows gives while a virus scanner, or a rename, holds a file.

use std::time::Duration;
use std::{io, thread};

/// Pauses double from 1 ms, so the last attempt comes after 127 ms.
const RETRIES: u32 = 7;

/// Runs a file operation, and retries it after a transient error.
pub(super) fn with_retries<T>(operation: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    retry(|cause| cfg!(windows) && is_transient_on_windows(cause), operation)
}

fn is_transient_on_windows(cause: &io::Error) -> bool {
    const ACCESS_DENIED: i32 = 5;
    const SHARING_VIOLATION: i32 = 32;
    const LOCK_VIOLATION: i32 = 33;
    matches!(cause.raw_os_error(), Some(ACCESS_DENIED | SHARING_VIOLATION | LOCK_VIOLATION))
}

fn retry<T>(
    is_transient: impl Fn(&io::Error) -> bool,
    mut operation: impl FnMut() -> io::Result<T>,
) -> io::Result<T> {
    for attempt in 0..RETRIES {
        match operation() {
            Err(cause) if is_transient(&cause) => {
                thread::sleep(Duration::from_millis(1 << attempt))
            }
            result => return result,
        }
    }
    operation()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether an operation that fails `failures` times with `code` succeeds, and in how many calls.
    fn outcome(code: i32, failures: u32) -> (bool, u32) {
        let mut calls = 0;
        let result = retry(is_transient_on_windows, || {
            calls += 1;
            if calls <= failures { Err(io::Error::from_raw_os_error(code)) } else { Ok(()) }
        });
        (result.is_ok(), calls)
    }

    #[test]
    fn a_passing_error_is_outlasted() {
        assert_eq!([5, 32, 33].map(|code| outcome(code, 2)), [(true, 3); 3]);
    }

    #[test]
    fn a_lasting_error_is_given_up_on() {
        assert_eq!(outcome(5, u32::MAX), (false, RETRIES + 1));
    }

    #[test]
    fn other_errors_are_not_retried() {
        assert_eq!(outcome(2, u32::MAX), (false, 1));
    }
}
