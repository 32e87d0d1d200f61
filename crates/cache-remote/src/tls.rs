//! Whom a remote's TLS client trusts, and with what cryptography.

use std::path::Path;

use jitkit_cache_core::{Error, ErrorKind};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};

/// Reads the certificates in `pem_file`, or else the system's. That takes milliseconds, so leave
/// it to the first request.
///
/// # Errors
///
/// If the file cannot be read, or there is no certificate. The error names `setting`, the option or
/// variable by which users choose the file.
pub fn roots(pem_file: Option<&Path>, setting: &str) -> Result<RootCertStore, Error> {
    let invalid = |why: String| Error::new(ErrorKind::Invalid, why);
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match pem_file {
        Some(path) => {
            CertificateDer::pem_file_iter(path).and_then(Iterator::collect).map_err(|cause| {
                invalid(format!("cannot read {setting}, {}: {cause}", path.display()))
            })?
        }
        None => rustls_native_certs::load_native_certs().certs,
    });
    if roots.is_empty() {
        return Err(invalid(format!(
            "there is no certificate to trust: name a PEM file in {setting}"
        )));
    }
    Ok(roots)
}

/// The configuration of a client that trusts `roots`. It uses *ring*, and neither reads nor sets
/// the process's default provider of cryptography, which is the host program's to choose.
///
/// # Errors
///
/// If rustls supports no safe version of TLS with *ring*.
pub fn client_config(roots: RootCertStore) -> Result<ClientConfig, Error> {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it cross-compiles")]
    let provider = rustls::crypto::ring::default_provider();
    let builder = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()
        .map_err(|cause| Error::new(ErrorKind::Invalid, format_args!("cannot use TLS: {cause}")))?;
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}
