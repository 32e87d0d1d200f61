//! Whom a remote's TLS client trusts, and with what cryptography.

use std::path::Path;
use std::sync::Arc;
use std::{io, iter};

use jitkit_cache_core::{Error, ErrorKind};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};

/// The certificates that a client trusts.
#[derive(Debug)]
pub struct Trust(Vec<CertificateDer<'static>>);

impl Trust {
    /// Reads the certificates in `pem_file`, or else the system's. That takes milliseconds, so
    /// leave it to the first request.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or there is no certificate. The error names `setting`, the
    /// option or variable by which users choose the file.
    pub fn load(pem_file: Option<&Path>, setting: &str) -> Result<Self, Error> {
        let invalid = |why: String| Error::new(ErrorKind::Invalid, why);
        let certificates: Vec<_> = match pem_file {
            Some(path) => CertificateDer::pem_file_iter(path).and_then(Iterator::collect).map_err(
                |cause| invalid(format!("cannot read {setting}, {}: {cause}", path.display())),
            )?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        if certificates.is_empty() {
            let why = format!("there is no certificate to trust: name a PEM file in {setting}");
            return Err(invalid(why));
        }
        Ok(Self(certificates))
    }

    /// For a client that will use no TLS.
    pub fn nobody() -> Self {
        Self(Vec::new())
    }
}

/// The configuration of a client. It uses *ring*, and neither reads nor sets the process's default
/// provider of cryptography, which is the host program's to choose.
///
/// # Errors
///
/// If no certificate can be parsed, or rustls supports no safe version of TLS with *ring*.
pub fn client_config(Trust(trusted): Trust) -> Result<ClientConfig, Error> {
    let unusable = |cause: &dyn std::error::Error| {
        Error::new(ErrorKind::Invalid, format_args!("cannot use TLS: {cause}"))
    };
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but it cross-compiles")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .map_err(|cause| unusable(&cause))?;
    let mut roots = RootCertStore::empty();
    if trusted.is_empty() {
        return Ok(builder.with_root_certificates(roots).with_no_client_auth());
    }
    roots.add_parsable_certificates(trusted.iter().cloned());
    let usual = WebPkiServerVerifier::builder_with_provider(roots.into(), provider).build();
    let verifier = Verifier { usual: usual.map_err(|cause| unusable(&cause))?, trusted };
    Ok(builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth())
}

/// What to do about `error`, if TLS caused it. `setting` is as for [`Trust::load`].
pub fn advice(error: &(dyn std::error::Error + 'static), setting: &str) -> Option<String> {
    use CertificateError::{ExpiredContext, NotValidForNameContext, NotValidYetContext};
    // An `io::Error` leaves what it wraps out of its sources.
    let mut causes =
        iter::successors(Some(error), |&cause| match cause.downcast_ref::<io::Error>() {
            Some(wrapper) => wrapper.get_ref().map(|inner| inner as _),
            None => cause.source(),
        });
    Some(match causes.find_map(|cause| cause.downcast_ref::<rustls::Error>())? {
        rustls::Error::InvalidCertificate(NotValidForNameContext { .. }) => {
            "call the host by a name that its certificate has".into()
        }
        rustls::Error::InvalidCertificate(ExpiredContext { .. } | NotValidYetContext { .. }) => {
            "renew the server's certificate, or set this machine's clock".into()
        }
        rustls::Error::InvalidCertificate(_) => {
            format!("{setting} must hold that certificate, or the one that issued it")
        }
        _ => "check that the server speaks TLS on this port".into(),
    })
}

/// The usual checks, except that a server may present a trusted certificate itself even if that is
/// marked as an authority's. `openssl req -x509` makes such certificates, and OpenSSL accepts them.
#[derive(Debug)]
struct Verifier {
    usual: Arc<WebPkiServerVerifier>,
    trusted: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self.usual.verify_server_cert(presented, intermediates, name, ocsp, now) {
            // The dates are checked before the mark, and have errors of their own.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(_)))
                if self.trusted.contains(presented) =>
            {
                verify_server_name(&presented.try_into()?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
