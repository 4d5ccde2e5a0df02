//! `git http-backend` behind a small web server, with TLS and a password if wanted.

use std::collections::{HashMap, VecDeque};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use base64::Engine;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivateKeyDer;
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};
use tempfile::NamedTempFile;

use super::listener::{Listener, git};

/// The certificate that the server presents.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Tls {
    /// None: plain HTTP.
    #[default]
    Off,
    /// One signed by the CA in [`Web::ca_file`].
    Signed,
    /// That CA's own, as `openssl req -x509` makes it.
    SelfSigned,
    /// The same, but out of date.
    Expired,
    /// A self-signed one that has only a common name, `localhost`.
    CommonName,
    /// As `Signed`, and the client must present one too. [`Web::identity_file`] holds one.
    Mutual,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct WebOptions {
    pub tls: Tls,
    /// The `user:password` that every request must bring.
    pub login: Option<&'static str>,
    /// Whether to keep the protocol header from git, which then speaks v0.
    pub v0: bool,
}

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    pub target: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

type Script = dyn Fn(&Request) -> Option<(String, Vec<u8>)> + Send;

struct Site {
    repositories: PathBuf,
    options: WebOptions,
    requests: Mutex<Vec<Request>>,
    script: Mutex<Box<Script>>,
    read_pause: Mutex<Duration>,
}

/// Serves every repository in a folder over smart HTTP.
pub struct Web {
    listener: Listener,
    site: Arc<Site>,
    ca: NamedTempFile,
    identity: NamedTempFile,
}

impl Web {
    pub fn start(repositories: &Path, options: WebOptions) -> Self {
        let (repositories, script) = (repositories.to_owned(), Mutex::new(Box::new(|_: &Request| None) as Box<Script>));
        let site =
            Arc::new(Site { repositories, options, requests: Mutex::default(), script, read_pause: Mutex::default() });
        let (ca, identity) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        let tls = (options.tls != Tls::Off).then(|| tls_config(options.tls, ca.path(), identity.path()));
        let served = Arc::clone(&site);
        let listener = Listener::start(move |stream| {
            let _ = match tls.clone() {
                Some(tls) => served.serve(StreamOwned::new(ServerConnection::new(tls).unwrap(), stream)),
                None => served.serve(stream),
            };
        });
        Self { listener, site, ca, identity }
    }

    pub fn port(&self) -> u16 {
        self.listener.port
    }

    /// The address of `NAME.git`.
    pub fn url(&self, name: &str) -> String {
        let scheme = if self.site.options.tls == Tls::Off { "http" } else { "https" };
        format!("{scheme}://127.0.0.1:{}/{name}.git", self.port())
    }

    pub fn ca_file(&self) -> &Path {
        self.ca.path()
    }

    /// A client certificate from the CA, with its key.
    pub fn identity_file(&self) -> &Path {
        self.identity.path()
    }

    /// Lets `script` answer requests in git's place, with a status and any headers, and a body.
    pub fn intercept(&self, script: impl Fn(&Request) -> Option<(String, Vec<u8>)> + Send + 'static) {
        *self.site.script.lock().unwrap() = Box::new(script);
    }

    /// Answers the next requests with these statuses and headers, and no body.
    pub fn answer_next(&self, heads: &[&str]) {
        let heads = Mutex::new(heads.iter().map(|head| head.to_string()).collect::<VecDeque<_>>());
        self.intercept(move |_| Some((heads.lock().unwrap().pop_front()?, Vec::new())));
    }

    /// Pauses this long after each 64 KiB of a request's body.
    pub fn read_slowly(&self, pause: Duration) {
        *self.site.read_pause.lock().unwrap() = pause;
    }

    /// The requests since the last call.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.site.requests.lock().unwrap())
    }
}

impl Site {
    fn serve(&self, stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        loop {
            let pause = *self.read_pause.lock().unwrap();
            let request = read_request(&mut stream, pause)?;
            self.requests.lock().unwrap().push(request.clone());
            let basic =
                self.options.login.map(|login| format!("Basic {}", base64::prelude::BASE64_STANDARD.encode(login)));
            let refusal = (basic.is_some() && basic.as_ref() != request.headers.get("authorization"))
                .then(|| ("401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"test\"".to_owned(), Vec::new()));
            let scripted = self.script.lock().unwrap()(&request);
            match scripted.or(refusal) {
                Some((head, _)) if request.method == "HEAD" => write!(stream.get_mut(), "HTTP/1.1 {head}\r\n\r\n")?,
                Some((head, body)) => respond(stream.get_mut(), &head, body.as_slice())?,
                None => self.run_git(&request, stream.get_mut())?,
            }
        }
    }

    fn run_git(&self, request: &Request, out: &mut impl Write) -> io::Result<()> {
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        let mut backend = git();
        backend.arg("http-backend").env("GIT_PROJECT_ROOT", &self.repositories).env("GIT_HTTP_EXPORT_ALL", "1");
        backend.env("REQUEST_METHOD", &request.method).env("PATH_INFO", path).env("QUERY_STRING", query);
        let passed = [
            ("content-type", "CONTENT_TYPE"),
            ("content-encoding", "HTTP_CONTENT_ENCODING"),
            ("git-protocol", "GIT_PROTOCOL"),
        ];
        for (header, variable) in passed.into_iter().take(if self.options.v0 { 2 } else { 3 }) {
            backend.envs(request.headers.get(header).map(|value| (variable, value)));
        }
        let mut child = backend.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let _ = child.stdin.take().unwrap().write_all(&request.body);
        let mut answer = BufReader::new(child.stdout.take().unwrap());
        let mut head = read_head(&mut answer)?;
        let status = head.iter().position(|line| line.starts_with("Status: ")).map(|at| head.remove(at));
        head.insert(0, status.map_or("200 OK".to_owned(), |line| line.replace("Status: ", "")));
        let outcome = respond(out, &head.join("\r\n"), answer);
        child.wait().and(outcome)
    }
}

fn read_head(input: &mut impl BufRead) -> io::Result<Vec<String>> {
    input.lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty)).collect()
}

fn read_request(input: &mut impl BufRead, pause: Duration) -> io::Result<Request> {
    let head = read_head(input)?;
    let mut words = head.first().ok_or(io::ErrorKind::UnexpectedEof)?.split(' ').map(str::to_owned);
    let fields = head.iter().filter_map(|line| line.split_once(": "));
    let headers: HashMap<_, _> = fields.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    for piece in body.chunks_mut(64 << 10) {
        input.read_exact(piece)?;
        std::thread::sleep(pause);
    }
    Ok(Request { method: words.next().unwrap_or_default(), target: words.next().unwrap_or_default(), headers, body })
}

fn respond(out: &mut impl Write, head: &str, mut body: impl Read) -> io::Result<()> {
    out.write_all(format!("HTTP/1.1 {head}\r\nTransfer-Encoding: chunked\r\n\r\n").as_bytes())?;
    let mut buffer = vec![0; 64 << 10];
    loop {
        let amount = body.read(&mut buffer)?;
        out.write_all(&[format!("{amount:x}\r\n").as_bytes(), &buffer[..amount], b"\r\n"].concat())?;
        if amount == 0 {
            return out.flush();
        }
    }
}

/// Makes a CA, writes its certificate to `ca_file`, and sets up a server for 127.0.0.1 alone.
fn tls_config(tls: Tls, ca_file: &Path, identity_file: &Path) -> Arc<ServerConfig> {
    let named = || CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    let mut params = named();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "Test CA");
    if tls == Tls::CommonName {
        params.subject_alt_names.clear();
        params.distinguished_name.push(DnType::CommonName, "localhost");
    }
    if tls == Tls::Expired {
        params.not_after = rcgen::date_time_ymd(2001, 1, 1);
    }
    let ca = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    std::fs::write(ca_file, ca.pem()).unwrap();
    let own_key = KeyPair::generate().unwrap();
    let signed = named().signed_by(&own_key, &ca).unwrap();
    std::fs::write(identity_file, signed.pem() + &own_key.serialize_pem()).unwrap();
    let (certificate, key) = match tls {
        Tls::Signed | Tls::Mutual => (signed.der().clone(), &own_key),
        _ => (ca.der().clone(), ca.key()),
    };
    let builder = ServerConfig::builder_with_provider(crypto_provider());
    let builder = builder.with_safe_default_protocol_versions().unwrap();
    let builder = if tls == Tls::Mutual {
        let mut roots = RootCertStore::empty();
        roots.add(ca.der().clone()).unwrap();
        let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), crypto_provider());
        builder.with_client_cert_verifier(clients.build().unwrap())
    } else {
        builder.with_no_client_auth()
    };
    Arc::new(builder.with_single_cert(vec![certificate], PrivateKeyDer::Pkcs8(key.serialize_der().into())).unwrap())
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, which a server on loopback does not need")]
fn crypto_provider() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}
