//! Git's smart HTTP transport.

use std::io::{self, BufReader, Cursor, Read};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use gix::protocol::transport::packetline::{PacketLineRef, blocking_io::StreamingPeekableIter};
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::header::{
    ACCEPT, AUTHORIZATION, CONTENT_TYPE, COOKIE, HeaderMap, HeaderName, HeaderValue, LOCATION, USER_AGENT,
    WWW_AUTHENTICATE,
};
use reqwest::redirect::Policy;
use reqwest::{StatusCode, Url};

use super::credentials::{Credential, Helpers};
use super::{GitTransport, curl_files, stream};
use crate::base::error::{Error, Result};
use crate::base::events::Observer;
use crate::git::address::Login;
use crate::net::{self, Failure, GitConfig, server_text};

/// Some hosts offer the smart protocol only to an agent whose name starts with `git/`.
const AGENT: &str = concat!("git/2.0 (skillhold/", env!("CARGO_PKG_VERSION"), ")");
const MOST_REDIRECTS: usize = 10;

pub(super) struct Http<'a> {
    config: GitConfig,
    observer: &'a dyn Observer,
    /// The repository, without credentials.
    base: Url,
    /// Extra headers may be credentials, so those set for every server go only to the one first named.
    first_origin: url::Origin,
    client: Option<Client>,
    /// The login in the address, which may be a user name alone.
    typed: Option<Login>,
    credential: Option<Credential>,
    ask_for_v2: bool,
    secrets: Vec<String>,
    answer: Option<Box<dyn Read + Send>>,
}

impl<'a> Http<'a> {
    pub fn new(
        location: &gix::Url,
        typed: Option<Login>,
        config: GitConfig,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let mut bare = location.clone();
        (bare.user, bare.password) = (None, None);
        let base = Url::parse(&bare.to_bstring().to_string())
            .map_err(|error| Error::input(format!("the address is malformed: {error}")).hint("check the address"))?;
        let typed = typed.or_else(|| Login::of(location));
        Ok(Self {
            config,
            observer,
            first_origin: base.origin(),
            base,
            client: None,
            // Sending a password at once saves a round trip.
            credential: typed.clone().filter(|login| !login.password.is_empty()).map(Credential::Basic),
            typed,
            ask_for_v2: true,
            secrets: Vec::new(),
            answer: None,
        })
    }

    /// The address that git's settings are matched against, which has the user's name.
    fn url_with_user(&self) -> Url {
        let mut url = self.base.clone();
        let _ = url.set_username(self.typed.as_ref().map_or("", |login| &login.user));
        url
    }

    fn client(&mut self) -> Result<Client> {
        if let Some(client) = &self.client {
            return Ok(client.clone());
        }
        let builder = net::git_client_builder(&self.url_with_user(), &self.config)?;
        Ok(self.client.insert(net::finish(builder.redirect(Policy::none()))?).clone())
    }

    fn endpoint(&self, tail: &str) -> String {
        format!("{}/{tail}", self.base.as_str().trim_end_matches('/'))
    }

    fn headers(&mut self) -> Result<HeaderMap> {
        let malformed = || {
            Error::input("a header, cookie or credential that git is configured to send is malformed")
                .hint("write http.extraHeader as `Name: value`, and check http.userAgent and http.cookieFile")
        };
        let (url, mut headers, mut secrets) = (self.url_with_user(), HeaderMap::new(), Vec::new());
        let agent = std::env::var("GIT_HTTP_USER_AGENT").ok();
        let agent = agent.as_deref().or_else(|| self.config.http_value(&url, "userAgent"));
        headers.insert(USER_AGENT, agent.unwrap_or(AGENT).parse().map_err(|_| malformed())?);
        if self.ask_for_v2 {
            headers.insert("git-protocol", HeaderValue::from_static("version=2"));
        }
        let extra = self.config.http_values(&url, "extraHeader");
        let is_general = |line: &str| self.config.values("http.extraHeader").any(|general| general == line);
        // An empty value clears those before it.
        let extra = extra.rsplit(|line| line.is_empty()).next().unwrap_or_default();
        for line in extra.iter().filter(|line| self.base.origin() == self.first_origin || !is_general(line)) {
            let (name, value) = line.split_once(':').ok_or_else(malformed)?;
            let name: HeaderName = name.trim().parse().map_err(|_| malformed())?;
            headers.append(name, value.trim().parse().map_err(|_| malformed())?);
            secrets.extend(value.split_whitespace().last().map(str::to_owned));
        }
        let cookies = self.config.http_path(&url, "cookieFile").map(|file| curl_files::cookies(&file, &url));
        if let Some(cookies) = cookies.filter(|cookies| !cookies.is_empty()) {
            headers.append(COOKIE, cookies.join("; ").parse().map_err(|_| malformed())?);
            secrets.extend(cookies.iter().filter_map(|cookie| Some(cookie.split_once('=')?.1.to_owned())));
        }
        if let Some(credential) = self.credential.clone() {
            let (scheme, value) = match credential {
                Credential::Other { scheme, value } => (scheme, value),
                Credential::Basic(Login { user, password }) => {
                    let encoded = STANDARD.encode(format!("{user}:{password}"));
                    // A token is often given as the user name, with no password or a fixed one.
                    secrets.push(if matches!(&*password, "" | "x-oauth-basic") { user } else { password });
                    ("Basic".to_owned(), encoded)
                }
            };
            headers.insert(AUTHORIZATION, format!("{scheme} {value}").parse().map_err(|_| malformed())?);
            secrets.push(value);
        }
        secrets.retain(|secret| secret.len() > 3 && !self.secrets.contains(secret));
        self.secrets.extend(secrets);
        Ok(headers)
    }

    /// Makes a request. If the server asks for a login, tries each one that git would, in git's order.
    fn exchange(&mut self, request: impl Fn(&Client) -> RequestBuilder) -> Result<Response, Failure> {
        let send = |this: &mut Self| Ok::<_, Failure>(request(&this.client()?).headers(this.headers()?).send()?);
        let is_refused = |response: &Response| response.status() == StatusCode::UNAUTHORIZED;
        let mut response = send(self)?;
        if !is_refused(&response) {
            return Ok(response);
        }
        let challenges = response.headers().get_all(WWW_AUTHENTICATE).iter();
        let challenges: Vec<_> = challenges.filter_map(|value| value.to_str().ok().map(str::to_owned)).collect();
        let (mut reason, mut tried) = (reason(&mut response), vec![self.credential.clone()]);
        let user = self.typed.as_ref().map(|login| login.user.as_str());
        let from_netrc = self.base.host_str().and_then(|host| curl_files::netrc_login(host, user));
        let logins = from_netrc.into_iter().chain(self.typed.clone()).map(|login| Some(Credential::Basic(login)));
        // A public repository needs no login, and may still refuse a wrong one.
        for credential in std::iter::once(None).chain(logins) {
            if !tried.contains(&credential) {
                tried.push(credential.clone());
                self.credential = credential;
                response = send(self)?;
                if !is_refused(&response) {
                    return Ok(response);
                }
                reason = self::reason(&mut response);
            }
        }
        let mut helpers = Helpers::new(&self.url_with_user(), challenges.clone(), &self.config, self.observer);
        if let Some(credential) = helpers.fill()? {
            self.credential = Some(credential);
            tried.push(self.credential.clone());
            response = send(self)?;
            if response.status().is_success() || is_refused(&response) {
                helpers.report(!is_refused(&response));
            }
            if !is_refused(&response) {
                return Ok(response);
            }
            reason = self::reason(&mut response);
        }
        Err(login_refused(tried.iter().any(Option::is_some), &challenges, &reason).into())
    }

    /// Moves to where a redirect of the first request points.
    fn follow(&mut self, response: &Response) -> Result<()> {
        let refuse =
            |why: &str| Error::io(format!("the server redirects {why}")).hint("use the repository's own address");
        let location =
            response.headers().get(LOCATION).and_then(|value| response.url().join(value.to_str().ok()?).ok());
        let mut target = location.ok_or_else(|| refuse("to no valid address"))?;
        if self.config.http_value(&self.base, "followRedirects").is_some_and(GitConfig::is_off) {
            return Err(refuse("elsewhere, and git's http.followRedirects is off"));
        }
        if target.scheme() != "https" && target.scheme() != self.base.scheme() {
            return Err(refuse("to a less secure transport"));
        }
        self.config.check_allowed(target.scheme())?;
        let path = target.path().strip_suffix("/info/refs").map(str::to_owned);
        target.set_path(&path.ok_or_else(|| refuse("to a page that is not a repository, such as one for signing in"))?);
        target.set_query(None);
        target.set_fragment(None);
        let _ = (target.set_username(""), target.set_password(None));
        if target.origin() != self.base.origin() {
            (self.client, self.typed, self.credential) = (None, None, None);
        }
        self.base = target;
        Ok(())
    }
}

fn has_type(response: &Response, content_type: &str) -> bool {
    response.headers().get(CONTENT_TYPE).is_some_and(|value| value.as_bytes().starts_with(content_type.as_bytes()))
}

/// The server's own words for a refusal. Reading them also frees the connection for the next request.
fn reason(response: &mut Response) -> String {
    let mut body = Vec::new();
    let _ = response.by_ref().take(64 << 10).read_to_end(&mut body);
    if has_type(response, "text/plain") { server_text(&body) } else { String::new() }
}

fn login_refused(had_login: bool, challenges: &[String], reason: &str) -> Error {
    let what = if had_login { "did not accept the credentials" } else { "asks for credentials" };
    let error = Error::io(format!("the server {what}: the repository is private or does not exist"));
    let error = if reason.is_empty() { error } else { error.also(format_args!("the server says: {reason}")) };
    let is_integrated = |challenge: &String| {
        let scheme = challenge.split([' ', ',']).next().unwrap_or_default();
        ["negotiate", "ntlm", "digest"].iter().any(|name| scheme.eq_ignore_ascii_case(name))
    };
    error.hint(if !challenges.is_empty() && challenges.iter().all(is_integrated) {
        "skillhold does not support Kerberos, NTLM or Digest: use an access token or SSH, or clone with git and add \
         the clone"
    } else {
        "check the address; then sign in with a git credential helper (such as `gh auth setup-git`), or use SSH"
    })
}

/// The body of a successful answer of the given type.
fn body(mut response: Response, content_type: &str) -> Result<BufReader<Response>, Failure> {
    let reason = if response.status().is_success() { String::new() } else { reason(&mut response) };
    net::check_status(response.status(), response.headers(), &reason)?;
    if !has_type(&response, content_type) {
        return Err(Error::io("the server does not offer git's smart HTTP protocol at this address")
            .hint("check the address; for a plain file server, clone with git and add the clone")
            .into());
    }
    Ok(BufReader::with_capacity(32 << 10, response))
}

/// Skips the lines that may come before the capabilities, and that gix's parser would refuse.
fn skip_preamble(mut body: BufReader<Response>) -> Result<impl Read + Send, Failure> {
    const VERSION_1: &[u8] = b"000eversion 1\n";
    let read_start = |body: &mut BufReader<Response>| {
        let mut start = Vec::new();
        body.take(VERSION_1.len() as u64).read_to_end(&mut start).map(|_| start)
    };
    let mut start = read_start(&mut body)?;
    if start.ends_with(b"# service=") {
        let section = start.chain(body.by_ref().take(64 << 10));
        let mut lines = StreamingPeekableIter::new(section, &[PacketLineRef::Flush], false);
        while let Some(line) = lines.read_line() {
            line?.map_err(stream::failure)?;
        }
        start = read_start(&mut body)?;
    }
    Ok(Cursor::new(if start == VERSION_1 { Vec::new() } else { start }).chain(body))
}

impl GitTransport for Http<'_> {
    fn connect(&mut self, ask_for_v2: bool) -> Result<(), Failure> {
        (self.ask_for_v2, self.answer) = (ask_for_v2, None);
        for _ in 0..=MOST_REDIRECTS {
            let endpoint = self.endpoint("info/refs?service=git-upload-pack");
            let response = self.exchange(|client| client.get(&endpoint).header("pragma", "no-cache"))?;
            if !response.status().is_redirection() {
                let advertisement = body(response, "application/x-git-upload-pack-advertisement")?;
                self.answer = Some(Box::new(skip_preamble(advertisement)?));
                return Ok(());
            }
            self.follow(&response)?;
        }
        Err(Error::io("the server redirects too many times").hint("use the repository's own address").into())
    }

    fn send(&mut self, request: Vec<u8>) -> Result<(), Failure> {
        const RESULT: &str = "application/x-git-upload-pack-result";
        // The connection is reused only once the last answer has been read to its end.
        let _ = self.answer.take().map(|answer| io::copy(&mut answer.take(4096), &mut io::sink()));
        let (endpoint, request) = (self.endpoint("git-upload-pack"), bytes::Bytes::from(request));
        let response = self.exchange(|client| {
            let post = client.post(&endpoint).header(CONTENT_TYPE, "application/x-git-upload-pack-request");
            post.header(ACCEPT, RESULT).body(request.clone())
        })?;
        self.answer = Some(Box::new(body(response, RESULT)?));
        Ok(())
    }

    fn close(&mut self, _: bool) {
        self.answer = None;
    }

    fn is_stateless(&self) -> bool {
        true
    }

    fn secrets(&self) -> &[String] {
        &self.secrets
    }
}

impl Read for Http<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.answer.as_mut().map_or(Ok(0), |answer| answer.read(buffer))
    }
}
