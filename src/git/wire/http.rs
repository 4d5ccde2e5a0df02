//! Git's smart HTTP transport.

use std::io::{self, BufReader, Read};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::blocking::{Client, RequestBuilder, Response};
use reqwest::header::{
    ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue, LOCATION, USER_AGENT, WWW_AUTHENTICATE,
};
use reqwest::redirect::Policy;
use reqwest::{StatusCode, Url};

use super::credentials::{self, Helpers};
use super::{Transport, relayed};
use crate::base::error::{Error, Result};
use crate::git::address::Login;
use crate::net::GitConfig;
use crate::net::{self, Failure};

/// Some hosts offer the smart protocol only to an agent whose name starts with `git/`.
const AGENT: &str = concat!("git/2.0 (skillhold/", env!("CARGO_PKG_VERSION"), ")");
const MOST_REDIRECTS: usize = 10;

pub(super) struct Http {
    config: GitConfig,
    interactive: bool,
    /// The repository, without credentials.
    base: Url,
    /// Extra headers may be credentials, so those set for every server go only to the one first named.
    first_origin: url::Origin,
    client: Option<Client>,
    login: Option<Login>,
    has_asked_helpers: bool,
    ask_for_v2: bool,
    secrets: Vec<String>,
    answer: Option<BufReader<Response>>,
}

impl Http {
    pub fn new(location: &gix::Url, typed: Option<Login>, config: GitConfig, interactive: bool) -> Result<Self> {
        let mut bare = location.clone();
        (bare.user, bare.password) = (None, None);
        let base = Url::parse(&bare.to_bstring().to_string())
            .map_err(|error| Error::input(format!("the address is malformed: {error}")).hint("check the address"))?;
        Ok(Self {
            config,
            interactive,
            first_origin: base.origin(),
            base,
            client: None,
            login: typed.or_else(|| Login::of(location)),
            has_asked_helpers: false,
            ask_for_v2: true,
            secrets: Vec::new(),
            answer: None,
        })
    }

    fn client(&mut self) -> Result<Client> {
        if let Some(client) = &self.client {
            return Ok(client.clone());
        }
        let builder = net::client_builder(&self.base, &self.config, self.base.scheme() == "https")?;
        Ok(self.client.insert(net::finish(builder.redirect(Policy::none()))?).clone())
    }

    fn endpoint(&self, tail: &str) -> String {
        format!("{}/{tail}", self.base.as_str().trim_end_matches('/'))
    }

    fn headers(&mut self) -> Result<HeaderMap> {
        let malformed =
            || Error::input("git's http.extraHeader or user agent is malformed").hint("write it as `Name: value`");
        let mut headers = HeaderMap::new();
        let agent =
            std::env::var("GIT_HTTP_USER_AGENT").ok().or_else(|| self.config.http_value(&self.base, "userAgent"));
        headers.insert(USER_AGENT, agent.as_deref().unwrap_or(AGENT).parse().map_err(|_| malformed())?);
        if self.ask_for_v2 {
            headers.insert("git-protocol", HeaderValue::from_static("version=2"));
        }
        let extra = self.config.http_values(&self.base, "extraHeader");
        let general = self.config.file.strings("http.extraHeader").unwrap_or_default();
        let is_first = self.base.origin() == self.first_origin;
        // An empty value clears those before it.
        let extra = extra.rsplit(String::is_empty).next().unwrap_or_default();
        for line in extra.iter().filter(|line| is_first || !general.iter().any(|general| general == line.as_str())) {
            let (name, value) = line.split_once(':').ok_or_else(malformed)?;
            let name: HeaderName = name.trim().parse().map_err(|_| malformed())?;
            headers.append(name, value.trim().parse().map_err(|_| malformed())?);
            self.keep_secret(value.split_whitespace().last().unwrap_or_default());
        }
        if let Some(Login { user, password }) = self.login.clone() {
            let encoded = STANDARD.encode(format!("{user}:{password}"));
            headers.insert(AUTHORIZATION, format!("Basic {encoded}").parse().map_err(|_| malformed())?);
            // A token is often given as the user name, with no password or a fixed one.
            let token = Some(&user).filter(|_| password.is_empty() || password == "x-oauth-basic");
            [&encoded, token.unwrap_or(&password)].into_iter().for_each(|secret| self.keep_secret(secret));
        }
        Ok(headers)
    }

    fn keep_secret(&mut self, secret: &str) {
        if secret.len() > 3 && !self.secrets.iter().any(|known| known == secret) {
            self.secrets.push(secret.to_owned());
        }
    }

    /// Makes a request, logging in if the server asks for that.
    fn exchange(&mut self, request: impl Fn(&Client) -> RequestBuilder) -> Result<Response, Failure> {
        let send = |this: &mut Self| Ok::<_, Failure>(request(&this.client()?).headers(this.headers()?).send()?);
        let mut response = send(self)?;
        let is_refused = |response: &Response| response.status() == StatusCode::UNAUTHORIZED;
        if is_refused(&response) && self.login.is_none() {
            self.login = self.base.host_str().and_then(credentials::from_netrc);
            if self.login.is_some() {
                response = send(self)?;
            }
        }
        if is_refused(&response) && !std::mem::replace(&mut self.has_asked_helpers, true) {
            let challenges = response.headers().get_all(WWW_AUTHENTICATE).iter();
            let challenges = challenges.filter_map(|value| value.to_str().ok().map(str::to_owned)).collect();
            let user = self.login.as_ref().filter(|login| login.password.is_empty()).map(|login| login.user.as_str());
            // Read to its end, the refusal leaves the connection free for the next request.
            let _ = io::copy(&mut response.by_ref().take(64 << 10), &mut io::sink());
            if let Some(mut helpers) = Helpers::new(&self.base, user, challenges, &self.config, self.interactive)
                && let Some(login) = helpers.fill()
            {
                self.login = Some(login);
                response = send(self)?;
                if response.status().is_success() || is_refused(&response) {
                    helpers.report(response.status().is_success());
                }
            }
        }
        if is_refused(&response) {
            let why = if self.login.is_some() { "did not accept the credentials" } else { "asks for credentials" };
            return Err(Failure::Final(Error::io(format!("the server {why}: the repository is private or does not exist")).hint(
                "check the address; then sign in with a git credential helper (such as `gh auth setup-git`), or use SSH",
            )));
        }
        Ok(response)
    }

    /// Moves to where a redirect of the first request points.
    fn follow(&mut self, response: &Response) -> Result<()> {
        let refuse =
            |why: &str| Error::io(format!("the server redirects {why}")).hint("use the repository's own address");
        let location =
            response.headers().get(LOCATION).and_then(|value| response.url().join(value.to_str().ok()?).ok());
        let mut target = location.ok_or_else(|| refuse("to no valid address"))?;
        if self.config.http_value(&self.base, "followRedirects").is_some_and(|value| value == "false") {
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
            (self.client, self.login, self.has_asked_helpers) = (None, None, false);
        }
        self.base = target;
        Ok(())
    }

    fn accept(&mut self, mut response: Response, content_type: &str) -> Result<(), Failure> {
        let is_of = |response: &Response, wanted: &str| {
            response.headers().get(CONTENT_TYPE).is_some_and(|value| value.as_bytes().starts_with(wanted.as_bytes()))
        };
        if let Err(failure) = net::check_status(&response) {
            let mut said = Vec::new();
            if is_of(&response, "text/plain") {
                let _ = response.by_ref().take(4096).read_to_end(&mut said);
            }
            return Err(failure.map(|error| match relayed(&said).as_str() {
                "" => error,
                words => error.next_step().into_iter().fold(Error::io(format!("{error}: {words}")), Error::hint),
            }));
        }
        if !is_of(&response, content_type) {
            return Err(Error::io("the server does not offer git's smart HTTP protocol at this address")
                .hint("check the address; for a plain file server, clone with git and add the clone")
                .into());
        }
        self.answer = Some(BufReader::with_capacity(32 << 10, response));
        Ok(())
    }
}

impl Transport for Http {
    fn connect(&mut self, ask_for_v2: bool) -> Result<(), Failure> {
        (self.ask_for_v2, self.answer) = (ask_for_v2, None);
        for _ in 0..=MOST_REDIRECTS {
            let endpoint = self.endpoint("info/refs?service=git-upload-pack");
            let response = self.exchange(|client| client.get(&endpoint).header("pragma", "no-cache"))?;
            if !response.status().is_redirection() {
                return self.accept(response, "application/x-git-upload-pack-advertisement");
            }
            self.follow(&response)?;
        }
        Err(Error::io("the server redirects without end").hint("use the repository's own address").into())
    }

    fn send(&mut self, request: Vec<u8>) -> Result<(), Failure> {
        const RESULT: &str = "application/x-git-upload-pack-result";
        // The connection is reused only once the last answer has been read to its end.
        let _ = self.answer.take().map(|answer| io::copy(&mut answer.take(4096), &mut io::sink()));
        let (endpoint, body) = (self.endpoint("git-upload-pack"), bytes::Bytes::from(request));
        let response = self.exchange(|client| {
            let post = client.post(&endpoint).header(CONTENT_TYPE, "application/x-git-upload-pack-request");
            post.header(ACCEPT, RESULT).body(body.clone())
        })?;
        self.accept(response, RESULT)
    }

    fn hang_up(&mut self, _: bool) {
        self.answer = None;
    }

    fn is_stateless(&self) -> bool {
        true
    }

    fn secrets(&self) -> &[String] {
        &self.secrets
    }
}

impl Read for Http {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.answer.as_mut().map_or(Ok(0), |answer| answer.read(buffer))
    }
}
