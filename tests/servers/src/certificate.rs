//! A server's certificate, made afresh so that no key is committed and none expires.

use std::path::Path;
use std::process::Command;

use crate::process::spawned;

/// The name that MinIO looks for.
pub(crate) const CERTIFICATE: &str = "public.crt";

/// Writes `private.key`, and a [`CERTIFICATE`] for 127.0.0.1 alone that vouches for itself.
pub(crate) fn make(folder: &Path) -> Option<()> {
    let made = Command::new("openssl")
        .args(["req", "-x509", "-nodes", "-days", "2", "-subj", "/CN=jitkit tests"])
        .args(["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"])
        .args(["-addext", "subjectAltName=IP:127.0.0.1"])
        .args(["-addext", "basicConstraints=critical,CA:FALSE"])
        .args(["-keyout", "private.key", "-out", CERTIFICATE])
        .current_dir(folder)
        .output();
    let output = spawned("openssl", made)?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Some(())
}
