//! What can go wrong with a request, and what to do about it.

use std::error::Error as _;
use std::iter;

use jitkit_cache_core::{Error, ErrorKind};
use jitkit_cache_remote::tls;
use reqwest::{Method, StatusCode};

pub(crate) const CA_FILE: &str = "`ca_file`";

/// A request that got no whole answer.
pub(crate) fn unanswered(error: reqwest::Error) -> Error {
    let error = error.without_url();
    let cause = iter::successors(error.source(), |&cause| cause.source()).last().unwrap_or(&error);
    match tls::advice(&error, CA_FILE) {
        Some(advice) => Error::new(ErrorKind::Io, format_args!("{cause}: {advice}")),
        None if error.is_builder() => {
            Error::new(ErrorKind::Invalid, "its token has a line break or another stray character")
        }
        None => Error::new(ErrorKind::Io, format_args!("cannot reach the server: {cause}")),
    }
}

/// A request that got another status than it hoped for.
pub(crate) fn refused(method: &Method, status: StatusCode) -> Error {
    use ErrorKind::{Busy, Denied, Invalid, Io, TooLarge};
    const READ_ONLY: &str = "let it take PUT, or set JITKIT_CACHE_REMOTE_READ_ONLY=on";

    let (kind, remedy) = match status.as_u16() {
        300..=399 => (Invalid, "name the URL that it redirects to"),
        401 | 407 => (Denied, "the URL needs a password or a token that it accepts"),
        403 if method == Method::GET => {
            (Denied, "it must allow this user, and answer a miss with 404")
        }
        403 | 404 | 405 | 409 | 501 if method != Method::GET => (Denied, READ_ONLY),
        413 => (TooLarge, "raise its limit, which in nginx is `client_max_body_size`"),
        408 | 423 | 429 | 500 | 502..=504 => (Busy, "it is busy, down or failing"),
        507 => (Io, "make room on it"),
        _ => (Io, "see its log"),
    };
    Error::new(kind, format_args!("the server answers {method} with \"{status}\": {remedy}"))
}
