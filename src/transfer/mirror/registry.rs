//! A mirror in an OCI registry: each index is a tagged manifest, and each bundle a blob.

use std::fs::File;
use std::io::{self, Read};
use std::sync::OnceLock;
use std::time::Duration;

use bytes::{Buf, Bytes};
use docker_credential::{CredentialRetrievalError, DockerCredential};
use futures_util::StreamExt;
use oci_client::client::{ClientConfig, ClientProtocol, SizedStream};
use oci_client::errors::{OciDistributionError, OciErrorCode};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use reqwest::header::HeaderValue;
use tokio::runtime::{self, Runtime};
use url::{Host, Url};

use super::index::{CONFIG, INDEX_TYPE};
use super::web::unanswered;
use super::{Bundle, LATEST, MirrorIndex, MirrorReader, MirrorWriter, Stream};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::net::{Failure, crypto_provider, stall_timeout};

/// Up to this size a blob is sent from memory, which also suits registries that take no chunks.
const WHOLE_BYTES: u64 = 32 << 20;
const CHUNK_BYTES: u64 = 4 << 20;

pub struct Registry {
    runtime: Runtime,
    client: Client,
    image: Reference,
    auth: RegistryAuth,
    stall: Duration,
    /// Set once the registry has said how it wants to be logged in to, for reading and for writing.
    greeted: [OnceLock<()>; 2],
    has_config: OnceLock<()>,
}

impl Registry {
    pub fn new(image: &Reference) -> Result<Self> {
        crypto_provider();
        let (host, stall) = (image.resolve_registry(), stall_timeout()?);
        let plain = is_loopback(host).then(|| host.to_owned());
        let config = ClientConfig {
            protocol: ClientProtocol::HttpsExcept(plain.into_iter().collect()),
            read_timeout: Some(stall),
            connect_timeout: Some(stall),
            user_agent: concat!("skillhold/", env!("CARGO_PKG_VERSION")),
            ..ClientConfig::default()
        };
        let client = Client::try_from(config).map_err(|error| {
            Error::io(format!("cannot set up HTTPS: {error}"))
                .hint("install the system's CA certificates, or name a file of them in SSL_CERT_FILE")
        })?;
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Error::io(format!("cannot start the registry's client: {error}")))?;
        let (auth, image) = (credential(image.registry())?, image.clone());
        Ok(Self { runtime, client, image, auth, stall, greeted: Default::default(), has_config: OnceLock::new() })
    }

    fn tagged(&self, index: &str) -> Reference {
        let tag = self.image.tag().filter(|_| index == LATEST).unwrap_or(index);
        Reference::with_tag(self.image.registry().into(), self.image.repository().into(), tag.into())
    }

    fn run<T>(
        &self,
        operation: RegistryOperation,
        request: impl Future<Output = Result<T, OciDistributionError>>,
    ) -> Result<T, Failure> {
        let greeted = &self.greeted[usize::from(operation == RegistryOperation::Push)];
        let steps = async {
            // The client would do this unasked, but would hide why it failed.
            if greeted.get().is_none() {
                self.client.auth(&self.image, &self.auth, operation).await?;
                let _ = greeted.set(());
            }
            request.await
        };
        self.runtime.block_on(steps).map_err(|error| self.failure(error))
    }

    fn failure(&self, error: OciDistributionError) -> Failure {
        use OciDistributionError as Oci;
        let status = match &error {
            Oci::AuthenticationFailure(_) | Oci::UnauthorizedError { .. } => Some(401),
            Oci::ServerError { code, .. } => Some(*code),
            Oci::RequestError(error) => error.status().map(|status| status.as_u16()),
            Oci::RegistryError { envelope, .. } => envelope.errors.first().map(|first| match first.code {
                OciErrorCode::Unauthorized | OciErrorCode::Denied => 403,
                OciErrorCode::Toomanyrequests => 429,
                _ if is_absent(&first.code) => 404,
                _ => 400,
            }),
            _ => None,
        };
        // The client's own messages quote addresses, which may be signed.
        let answered = |status| Error::io(format!("the registry answered {status}"));
        match (status, error) {
            (Some(status @ (401 | 403)), _) => {
                Failure::Final(answered(status).hint(format!("log in with `docker login {}`", self.image.registry())))
            }
            (Some(status @ (408 | 429 | 500 | 502..=504)), _) => {
                Failure::Passing(answered(status).hint("run the command again later"), Duration::ZERO)
            }
            (Some(404), _) => Failure::Declined(answered(404).hint("check the address")),
            (Some(status), Oci::RegistryError { envelope, .. }) => {
                Failure::Final(answered(status).also(text::summary(&envelope.to_string(), 200)))
            }
            (Some(status), _) => Failure::Final(answered(status).hint("check the address")),
            (None, Oci::RequestError(error)) => unanswered(error),
            (None, error) => Failure::Final(Error::io(text::summary(&error.to_string(), 200))),
        }
    }
}

fn is_absent(code: &OciErrorCode) -> bool {
    use OciErrorCode::{BlobUnknown, ManifestUnknown, NameUnknown, NotFound};
    matches!(code, BlobUnknown | ManifestUnknown | NameUnknown | NotFound)
}

/// As with Docker, only this machine is spoken to without TLS.
fn is_loopback(host: &str) -> bool {
    Url::parse(&format!("http://{host}")).is_ok_and(|url| match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    })
}

fn credential(registry: &str) -> Result<RegistryAuth> {
    let server = if registry == "docker.io" { "https://index.docker.io/v1/" } else { registry };
    match docker_credential::get_credential(server) {
        Ok(DockerCredential::UsernamePassword(user, password)) => Ok(RegistryAuth::Basic(user, password)),
        // The registries that issue these take them as the password of this user.
        Ok(DockerCredential::IdentityToken(token)) => Ok(RegistryAuth::Basic(uuid::Uuid::nil().to_string(), token)),
        Err(CredentialRetrievalError::CredentialDecodingError) => {
            Err(Error::input("Docker's credential for it is malformed").hint(format!("run `docker login {registry}`")))
        }
        // A helper also fails when it merely has no entry, and a public registry needs none.
        Err(_) => Ok(RegistryAuth::Anonymous),
    }
}

/// A blob as it arrives.
struct BlobStream<'a> {
    runtime: &'a Runtime,
    stream: SizedStream,
    piece: Bytes,
}

impl Read for BlobStream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.piece.is_empty() {
            let Some(piece) = self.runtime.block_on(self.stream.next()) else { break };
            self.piece = piece?;
        }
        (&mut self.piece).reader().read(buffer)
    }
}

impl MirrorReader for Registry {
    fn index(&self, name: &str) -> Result<Option<MirrorIndex>, Failure> {
        let image = self.tagged(name);
        let request = async {
            // The client reads a manifest whole, so a deadline is what bounds it.
            let pull = self.client.pull_manifest_raw(&image, &self.auth, &[INDEX_TYPE]);
            let late = |_| OciDistributionError::IoError(io::ErrorKind::TimedOut.into());
            tokio::time::timeout(self.stall, pull).await.map_err(late)?
        };
        match self.run(RegistryOperation::Pull, request) {
            Err(Failure::Declined(_)) => Ok(None),
            pulled => Ok(Some(MirrorIndex::parse(&pulled?.0)?)),
        }
    }

    fn open(&self, bundle: &Bundle) -> Result<Stream<'_>, Failure> {
        let stream = self.run(RegistryOperation::Pull, self.client.pull_blob_stream(&self.image, &*bundle.digest))?;
        let download = BlobStream { runtime: &self.runtime, stream, piece: Bytes::new() };
        Ok(Stream { reader: Box::new(download), size: bundle.size })
    }
}

impl MirrorWriter for Registry {
    fn has(&self, bundle: &Bundle) -> Result<bool, Failure> {
        self.run(RegistryOperation::Pull, self.client.blob_exists(&self.image, &bundle.digest))
    }

    fn put(&self, bundle: &Bundle, content: &File) -> Result<(), Failure> {
        let Self { client, image, .. } = self;
        let read = |content: &File, most| {
            let mut piece = Vec::new();
            content.take(most).read_to_end(&mut piece).map(|_| Bytes::from(piece)).map_err(OciDistributionError::from)
        };
        let request = async {
            if bundle.size <= WHOLE_BYTES {
                return client.push_blob(image, read(content, WHOLE_BYTES)?, &bundle.digest).await;
            }
            let content = content.try_clone()?;
            let pieces = (0..bundle.size.div_ceil(CHUNK_BYTES)).map(move |_| read(&content, CHUNK_BYTES));
            client.push_blob_stream(image, futures_util::stream::iter(pieces), &bundle.digest, Some(bundle.size)).await
        };
        self.run(RegistryOperation::Push, request).map(drop)
    }

    fn put_index(&self, name: &str, index: &MirrorIndex) -> Result<(), Failure> {
        let config = Bundle::config();
        if self.has_config.get().is_none() && !self.has(&config)? {
            self.run(RegistryOperation::Push, self.client.push_blob(&self.image, CONFIG, &config.digest))?;
        }
        let _ = self.has_config.set(());
        let (image, kind) = (self.tagged(name), HeaderValue::from_static(INDEX_TYPE));
        self.run(RegistryOperation::Push, self.client.push_manifest_raw(&image, index.encode(), kind)).map(drop)
    }
}
