//! What can go wrong with a request, and what to do about it.

use std::error::Error as _;
use std::iter;

use jitkit_cache_core::{Error, ErrorKind, MAX_RECORD_LEN};
use jitkit_cache_remote::tls;

use crate::temporary;

const MAX_QUOTE_LEN: usize = 300;

pub(crate) enum Failure {
    Client(object_store::Error),
    TimedOut(Error),
    /// An object has so many bytes.
    TooLarge(u64),
}

impl Failure {
    /// Whether there is no such object. A missing bucket has the same status, and so has a server
    /// that is not S3, with a page for people.
    pub(crate) fn is_absence(&self) -> bool {
        matches!(self, Self::Client(error @ object_store::Error::NotFound { .. })
            if element(&root_cause(error), "Code") != Some("NoSuchBucket") && !is_page(&root_cause(error)))
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Client(error) => explain(&error),
            Failure::TimedOut(error) => error,
            Failure::TooLarge(len) => {
                let limit = MAX_RECORD_LEN >> 30;
                let why =
                    format!("{len} bytes exceed the limit of {limit} GiB, or the free memory");
                Self::new(ErrorKind::TooLarge, why)
            }
        }
    }
}

fn explain(error: &object_store::Error) -> Error {
    use ErrorKind::{Busy, Damaged, Denied, Invalid, Io, TooLarge};
    use object_store::Error::{Generic, NotFound, PermissionDenied, Unauthenticated};
    const KEYS: &str = "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the profile's keys";
    const REGION: &str = "set AWS_REGION to the bucket's region";
    const RIGHTS: &str = "a reader needs s3:GetObject and s3:ListBucket, a writer s3:PutObject too";

    let cause = root_cause(error);
    if matches!(error, Generic { store: temporary::STORE, .. }) {
        return Error::new(Denied, cause);
    }
    if let Some(advice) = tls::advice(error, "AWS_CA_BUNDLE") {
        return Error::new(Io, format_args!("{cause}: {advice}"));
    }
    let code = element(&cause, "Code");
    let has_status = |status: &&str| cause.contains(&format!("status code: {status}"));
    // The rest of the document may repeat the request, session token and all.
    let summary = match (code, element(&cause, "Message")) {
        (Some(code), message) => format!("the server says \"{code}: {}\"", message.unwrap_or("")),
        (None, _) => cause.lines().next().unwrap_or_default().chars().take(MAX_QUOTE_LEN).collect(),
    };
    let (kind, remedy) = match code {
        Some("NoSuchBucket") => (Invalid, "create the bucket, or check its name and the endpoint"),
        Some("InvalidAccessKeyId" | "SignatureDoesNotMatch") => (Denied, KEYS),
        Some("ExpiredToken" | "InvalidToken") => (Denied, "renew AWS_SESSION_TOKEN"),
        Some("RequestTimeTooSkewed") => (Denied, "set this machine's clock"),
        Some("AuthorizationHeaderMalformed") => (Invalid, REGION),
        Some("EntityTooLarge") => (TooLarge, "raise the service's limit"),
        Some("InvalidObjectState") => (Damaged, "let the lifecycle rule expire, and not archive"),
        _ if ["429", "500", "502", "503", "504"].iter().any(has_status) => {
            (Busy, "it is busy or down")
        }
        None if matches!(error, NotFound { .. }) => (Invalid, "check that the endpoint is S3's"),
        _ if matches!(error, PermissionDenied { .. } | Unauthenticated { .. }) => (Denied, RIGHTS),
        None if cause.contains("redirect without LOCATION") => (Invalid, REGION),
        None => (Io, "check the endpoint, and that credentials are set"),
        Some(_) => return Error::new(Io, summary),
    };
    Error::new(kind, format_args!("{summary}: {remedy}"))
}

/// object_store shows a response's body only as the text of its innermost error.
fn root_cause(error: &object_store::Error) -> String {
    let innermost = iter::successors(error.source(), |&cause| cause.source()).last();
    innermost.unwrap_or(error).to_string()
}

fn is_page(body: &str) -> bool {
    body.to_ascii_lowercase().contains("<html")
}

fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    Some(xml.split_once(&format!("<{name}>"))?.1.split_once('<')?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_that_the_server_repeats_is_left_out() {
        let body = "<Error><Code>SignatureDoesNotMatch</Code><Message>No match</Message>\
            <CanonicalRequest>x-amz-security-token:secret</CanonicalRequest></Error>";
        let error = object_store::Error::PermissionDenied { path: "a".into(), source: body.into() };
        let message = explain(&error).to_string();
        assert!(message.contains("No match") && !message.contains("secret"), "{message}");
    }
}
