//! Which certificates to trust and to present. Verification is never turned off.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use reqwest::blocking::ClientBuilder;
use reqwest::{Identity, Url};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use crate::base::error::{Error, IoContext, Result};
use crate::net::GitConfig;

/// The process's cryptography for TLS, which is installed on first use. Every HTTPS client needs it.
pub fn crypto_provider() -> Arc<CryptoProvider> {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds with a plain C compiler")]
    let ring = rustls::crypto::ring::default_provider();
    // This fails only if a provider is installed already, which serves as well.
    let _ = ring.clone().install_default();
    CryptoProvider::get_default().cloned().unwrap_or_else(|| ring.into())
}

/// Applies `http.sslCAInfo`, `sslCAPath`, `sslCert` and `sslKey`, or their `GIT_SSL_*` variables.
pub(super) fn configure(builder: ClientBuilder, url: &Url, config: &GitConfig) -> Result<ClientBuilder> {
    let setting = |variable: &str, key: &str| -> Option<PathBuf> {
        let from_environment = std::env::var_os(variable).filter(|value| !value.is_empty());
        from_environment.map(PathBuf::from).or_else(|| config.http_path(url, key))
    };
    let mut identity = Vec::new();
    for path in setting("GIT_SSL_CERT", "sslCert").iter().chain(&setting("GIT_SSL_KEY", "sslKey")) {
        identity.extend(fs::read(path).at("read the client certificate", path)?);
        identity.push(b'\n');
    }
    let (file, folder) = (setting("GIT_SSL_CAINFO", "sslCAInfo"), setting("GIT_SSL_CAPATH", "sslCAPath"));
    if file.is_none() && folder.is_none() {
        return Ok(match identity.as_slice() {
            [] => builder,
            pem => builder.identity(Identity::from_pem(pem).map_err(|_| bad_identity())?),
        });
    }
    let mut named = Vec::new();
    if let Some(file) = file {
        named.extend(certificates(&fs::read(&file).at("read the CA file", &file)?));
    }
    if let Some(folder) = folder {
        let entries = fs::read_dir(&folder).at("read the CA folder", &folder)?.flatten();
        named.extend(entries.flat_map(|entry| certificates(&fs::read(entry.path()).unwrap_or_default())));
    }
    let verifier = Arc::new(NamedRoots::new(named)?);
    let versions = ClientConfig::builder_with_provider(crypto_provider()).with_safe_default_protocol_versions();
    let tls = versions
        .map_err(|error| Error::io(format!("cannot set up HTTPS: {error}")))?
        .dangerous()
        .with_custom_certificate_verifier(verifier);
    Ok(builder.tls_backend_preconfigured(match identity.as_slice() {
        [] => tls.with_no_client_auth(),
        pem => {
            let key = PrivateKeyDer::from_pem_slice(pem).map_err(|_| bad_identity())?;
            tls.with_client_auth_cert(certificates(pem), key).map_err(|_| bad_identity())?
        }
    }))
}

fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(crate::base::text::decode(pem).as_bytes()).flatten().collect()
}

fn bad_identity() -> Error {
    Error::input("git's http.sslCert and http.sslKey do not hold a certificate and its key")
        .hint("both must be PEM, and the key must have no passphrase")
}

/// The usual checks against the user's own roots.
///
/// Like git, and unlike rustls, it lets a server present one of those very roots. That is the
/// self-signed certificate that `openssl req -x509` makes.
#[derive(Debug)]
struct NamedRoots {
    roots: Vec<CertificateDer<'static>>,
    usual: Arc<WebPkiServerVerifier>,
}

impl NamedRoots {
    fn new(roots: Vec<CertificateDer<'static>>) -> Result<Self> {
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        let usual =
            WebPkiServerVerifier::builder_with_provider(store.into(), crypto_provider()).build().map_err(|_| {
                Error::input("the CA file or folder named for git holds no PEM certificate")
                    .hint("check http.sslCAInfo, http.sslCAPath, GIT_SSL_CAINFO and GIT_SSL_CAPATH")
            })?;
        Ok(Self { roots, usual })
    }
}

impl ServerCertVerifier for NamedRoots {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self.usual.verify_server_cert(presented, intermediates, name, ocsp, now) {
            // The dates are checked before this objection is raised, which leaves the name.
            Err(error) if format!("{error:?}").contains("CaUsedAsEndEntity") && self.roots.contains(presented) => {
                verify_server_name(&ParsedCertificate::try_from(presented)?, name)?;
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
