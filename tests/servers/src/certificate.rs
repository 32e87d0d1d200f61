//! A server's certificate, made afresh so that no key is committed and none expires.

use std::path::Path;
use std::process::Command;

use crate::process::spawned;

/// The name that MinIO looks for.
pub(crate) const CERTIFICATE: &str = "public.crt";

/// Writes `private.key`, and a [`CERTIFICATE`] for 127.0.0.1 alone that vouches for itself.
/// Left to itself, OpenSSL marks such a certificate as an authority's.
pub(crate) fn make(folder: &Path, is_authority: bool) -> Option<()> {
    let made = Command::new("openssl")
        .args(["req", "-x509", "-nodes", "-days", "2", "-subj", "/CN=jitkit tests"])
        .args(["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"])
        .args(["-addext", "subjectAltName=IP:127.0.0.1"])
        .args(["-addext", &format!("basicConstraints=critical,CA:{is_authority}")])
        .args(["-keyout", "private.key", "-out", CERTIFICATE])
        .current_dir(folder)
        .output();
    let output = spawned("openssl", made)?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Some(())
}
