//! Which certificates to trust and to present. Verification is never turned off.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use reqwest::Url;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{AlertDescription, CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use x509_cert::der::Decode;
use x509_cert::ext::pkix::SubjectAltName;

use super::GitConfig;
use crate::base::error::{Error, IoContext, Result};
use crate::base::text;

/// The PEM files that the user has named for one server.
#[derive(Default)]
pub struct Certificates {
    /// Trusted besides the system's CAs.
    pub ca_files: Vec<PathBuf>,
    /// A folder of more such files.
    pub ca_folder: Option<PathBuf>,
    /// Together these hold the client's certificate and its key.
    pub identity_files: Vec<PathBuf>,
}

impl Certificates {
    /// From `http.sslCAInfo`, `sslCAPath`, `sslCert` and `sslKey`, or their `GIT_SSL_*` variables.
    pub(super) fn for_git(url: &Url, config: &GitConfig) -> Self {
        let setting = |variable: &str, name: &str| {
            let from_environment = std::env::var_os(variable).filter(|value| !value.is_empty());
            from_environment.map(PathBuf::from).or_else(|| config.http_path(url, name))
        };
        let identity = [setting("GIT_SSL_CERT", "sslCert"), setting("GIT_SSL_KEY", "sslKey")];
        let named = Self {
            ca_files: setting("GIT_SSL_CAINFO", "sslCAInfo").into_iter().collect(),
            ca_folder: setting("GIT_SSL_CAPATH", "sslCAPath"),
            identity_files: identity.into_iter().flatten().collect(),
        };
        // As in git, a faulty TLS setting does not stop plain HTTP.
        if url.scheme() == "http" && named.client_config().is_err() { Self::default() } else { named }
    }

    /// The provider is passed to rustls each time, since the process's default belongs to our caller.
    pub(super) fn client_config(&self) -> Result<ClientConfig> {
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds with a plain C compiler")]
        let provider = Arc::new(crypto::ring::default_provider());
        let verifier = Verifier::new(self.trusted()?, Arc::clone(&provider));
        let builder = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|error| Error::io(format!("cannot set up HTTPS: {error}")))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let Some(first) = self.identity_files.first() else { return Ok(builder.with_no_client_auth()) };
        let read = |path: &PathBuf| fs::read(path).at("read the client certificate", path);
        let pem = self.identity_files.iter().map(read).collect::<Result<Vec<_>>>()?.join(&b'\n');
        let key = PrivateKeyDer::from_pem_slice(&pem).ok();
        key.and_then(|key| builder.with_client_auth_cert(certificates(&pem), key).ok()).ok_or_else(|| {
            Error::input(format!("the client certificate {} or its key cannot be used", text::path(first)))
                .hint("both must be PEM, and the key must have no passphrase")
        })
    }

    fn trusted(&self) -> Result<Vec<CertificateDer<'static>>> {
        let mut trusted = Vec::new();
        for file in &self.ca_files {
            let found = certificates(&fs::read(file).at("read the CA file", file)?);
            if found.is_empty() {
                return Err(Error::input(format!("the CA file {} contains no certificate", text::path(file)))
                    .hint("it must be PEM: convert it with `openssl x509 -inform der`"));
            }
            trusted.extend(found);
        }
        if let Some(folder) = &self.ca_folder {
            let entries = fs::read_dir(folder).at("read the CA directory", folder)?.flatten();
            trusted.extend(entries.flat_map(|entry| certificates(&fs::read(entry.path()).unwrap_or_default())));
        }
        Ok(trusted)
    }
}

fn certificates(pem: &[u8]) -> Vec<CertificateDer<'static>> {
    CertificateDer::pem_slice_iter(text::decode(pem).as_bytes()).flatten().collect()
}

/// The error to show, if `error` is one side refusing the other's certificate.
pub(super) fn refusal(error: &rustls::Error) -> Option<Error> {
    use AlertDescription::{BadCertificate, CertificateExpired, CertificateRequired, CertificateUnknown, UnknownCA};
    use CertificateError::{Expired, ExpiredContext, NotValidForName, NotValidForNameContext};
    use CertificateError::{NotValidYet, NotValidYetContext};
    let hint = match error {
        rustls::Error::InvalidCertificate(
            Expired | ExpiredContext { .. } | NotValidYet | NotValidYetContext { .. },
        ) => "check this machine's clock, or ask the server's owner to renew the certificate",
        rustls::Error::InvalidCertificate(NotValidForName | NotValidForNameContext { .. }) => {
            "use a host name from the certificate's subjectAltName; if it has none, name the server's own \
             certificate in git's http.sslCAInfo"
        }
        rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer) => {
            "name the server's CA in git's http.sslCAInfo or GIT_SSL_CAINFO, or for a registry in \
             ~/.docker/certs.d/HOST/ca.crt; verification cannot be turned off"
        }
        rustls::Error::InvalidCertificate(_) => {
            "the certificate must be X.509 version 3; if it is self-signed, name it in git's http.sslCAInfo or \
             GIT_SSL_CAINFO; verification cannot be turned off"
        }
        rustls::Error::AlertReceived(
            BadCertificate | CertificateExpired | CertificateRequired | CertificateUnknown | UnknownCA,
        ) => "the server wants a client certificate: name yours in git's http.sslCert and http.sslKey",
        _ => return None,
    };
    Some(Error::io(format!("a certificate was not accepted: {}", text::causes(error))).hint(hint))
}

/// Trusts what git trusts: a certificate that the user named, one issued by such, or one that the system trusts.
#[derive(Debug)]
struct Verifier {
    provider: Arc<CryptoProvider>,
    named: Vec<CertificateDer<'static>>,
    /// Loading the system's CAs takes milliseconds, and plain HTTP never needs them.
    system: OnceLock<Option<rustls_platform_verifier::Verifier>>,
}

impl Verifier {
    fn new(named: Vec<CertificateDer<'static>>, provider: Arc<CryptoProvider>) -> Self {
        Self { provider, named, system: OnceLock::new() }
    }

    fn named_issuers(&self) -> Option<Arc<WebPkiServerVerifier>> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(self.named.iter().cloned());
        WebPkiServerVerifier::builder_with_provider(roots.into(), Arc::clone(&self.provider)).build().ok()
    }

    fn system(&self) -> Option<&rustls_platform_verifier::Verifier> {
        self.system.get_or_init(|| rustls_platform_verifier::Verifier::new(Arc::clone(&self.provider)).ok()).as_ref()
    }
}

/// Checks the dates and the host of a certificate that the user named, whoever issued it.
///
/// Only here may the common name stand for the host, since a CA's name constraints do not cover it.
fn verify_named(der: &CertificateDer<'_>, host: &ServerName<'_>, now: UnixTime) -> Result<(), rustls::Error> {
    let certificate = x509_cert::Certificate::from_der(der).map_err(|_| CertificateError::BadEncoding)?;
    let fields = certificate.tbs_certificate();
    if now.as_secs() < fields.validity().not_before.to_unix_duration().as_secs() {
        return Err(CertificateError::NotValidYet.into());
    }
    if now.as_secs() > fields.validity().not_after.to_unix_duration().as_secs() {
        return Err(CertificateError::Expired.into());
    }
    if matches!(fields.get_extension::<SubjectAltName>(), Ok(None))
        && let Ok(Some(name)) = fields.subject().common_name()
        && name.value().eq_ignore_ascii_case(&host.to_str())
    {
        return Ok(());
    }
    verify_server_name(&ParsedCertificate::try_from(der)?, host)
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        if self.named.contains(presented) {
            return verify_named(presented, host, now).map(|()| ServerCertVerified::assertion());
        }
        let unknown = Err(CertificateError::UnknownIssuer.into());
        let verify = |by: &dyn ServerCertVerifier| by.verify_server_cert(presented, intermediates, host, ocsp, now);
        match self.named_issuers().map(|named| verify(named.as_ref())) {
            None
            | Some(Err(rustls::Error::InvalidCertificate(
                // A named CA may have the same name as the real issuer.
                CertificateError::UnknownIssuer | CertificateError::BadSignature,
            ))) => self.system().map_or(unknown, |system| verify(system)),
            Some(verdict) => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(
            message,
            certificate,
            signature,
            &self.provider.signature_verification_algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}
