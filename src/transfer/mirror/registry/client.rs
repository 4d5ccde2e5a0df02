//! Requests to one repository of a registry, with the login that it asks for.

use std::io::Read;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use docker_credential::DockerCredential;
use reqwest::blocking::{RequestBuilder, Response};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, WWW_AUTHENTICATE};
use reqwest::{Method, StatusCode};
use serde_json::Value;
use url::{Host, Url, form_urlencoded};

use super::docker;
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::net::{self, Failure, Outage};
use crate::transfer::image::Image;
use crate::transfer::mirror::web::unanswered;

pub(super) struct Client {
    http: reqwest::blocking::Client,
    /// The name that `docker login` knows it by.
    registry: String,
    /// `/v2/REPOSITORY/`, over HTTPS.
    base: Url,
    /// Whether plain HTTP is used, once that is known.
    is_plain: OnceLock<bool>,
    scope: String,
    login: Mutex<RegistryLogin>,
}

#[derive(Default)]
struct RegistryLogin {
    authorization: Option<String>,
    /// What must not appear in a message, should the registry repeat it.
    secrets: Vec<String>,
}

/// A response, whose body may have been read already.
pub(super) struct RegistryAnswer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub url: Url,
    pub body: Box<dyn Read + Send>,
}

impl From<Response> for RegistryAnswer {
    fn from(response: Response) -> Self {
        let (status, headers, url) = (response.status(), response.headers().clone(), response.url().clone());
        Self { status, headers, url, body: Box::new(response) }
    }
}

impl RegistryAnswer {
    /// The start of the body. Reading a short one to its end frees the connection for the next request.
    pub fn short_body(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let _ = self.body.by_ref().take(1 << 20).read_to_end(&mut bytes);
        bytes
    }
}

impl Client {
    /// `actions` is what a token is asked for: `pull`, or `pull,push`.
    pub fn new(image: &Image, actions: &str) -> Result<Self> {
        let (registry, repository) = (image.registry.clone(), &image.repository);
        let base = Url::parse(&format!("https://{}/v2/{repository}/", image.host()))
            .map_err(|error| Error::input(format!("the address is malformed: {error}")).hint("check the address"))?;
        let http = net::finish(net::client_builder(&docker::certificates(&registry))?.redirect(net::no_downgrade()))?;
        // As with Docker, only this machine may be spoken to without TLS.
        let is_plain = if is_loopback(&base) { OnceLock::new() } else { OnceLock::from(false) };
        let scope = format!("repository:{repository}:{actions}");
        Ok(Self { http, registry, base, is_plain, scope, login: Mutex::default() })
    }

    fn login(&self) -> MutexGuard<'_, RegistryLogin> {
        self.login.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn url(&self, path: &str, is_plain: bool) -> Result<Url> {
        // Replacing the text keeps a port of 443, which `set_scheme` would not.
        let base =
            if is_plain { format!("http://{}{}", self.registry, self.base.path()) } else { self.base.to_string() };
        Url::parse(&(base + path)).map_err(|error| Error::input(format!("the address is malformed: {error}")))
    }

    fn is_own(&self, url: &Url) -> bool {
        self.url("", self.is_plain.get() != Some(&false)).is_ok_and(|own| own.origin() == url.origin())
    }

    /// Makes a request for `path` in the repository.
    pub fn call(
        &self,
        method: Method,
        path: &str,
        build: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<RegistryAnswer, Failure> {
        let send = |request| Ok(RegistryAnswer::from(build(request).send().map_err(unanswered)?));
        if self.is_plain.get().is_none() {
            // A TLS port answers plain HTTP with 400 or by closing. No login has been sent yet.
            let plain = self.request(&method, &self.url(path, true)?, send);
            let may_be_tls = match &plain {
                Ok(answer) => answer.status == StatusCode::BAD_REQUEST,
                Err(failure) => matches!(failure, Failure::Transient(_, Outage::Closed)),
            };
            let greet = |url: Url| self.http.head(url).send().map_err(Failure::from);
            if !may_be_tls || matches!(greet(self.base.clone()), Err(Failure::Transient(..))) {
                let _ = plain.as_ref().map(|_| self.is_plain.set(true));
                return plain;
            }
            let _ = self.is_plain.set(false);
        }
        self.request(&method, &self.url(path, self.is_plain.get() == Some(&true))?, send)
    }

    /// Makes a request through `send`, and again with a fresh login if the registry asks for one.
    ///
    /// Uploads and redirects may lead to other hosts, which get no login.
    pub fn request(
        &self,
        method: &Method,
        url: &Url,
        send: impl Fn(RequestBuilder) -> Result<RegistryAnswer, Failure>,
    ) -> Result<RegistryAnswer, Failure> {
        let attempt = || {
            let authorization = self.login().authorization.clone().filter(|_| self.is_own(url));
            let request = self.http.request(method.clone(), url.clone());
            send(authorization.into_iter().fold(request, |request, value| request.header(AUTHORIZATION, value)))
        };
        let mut answer = attempt()?;
        if answer.status != StatusCode::UNAUTHORIZED || !self.is_own(&answer.url) {
            return Ok(answer);
        }
        let Some(authorization) = self.answer_challenge(&answer)? else { return Ok(answer) };
        answer.short_body();
        self.login().authorization = Some(authorization);
        attempt()
    }

    /// The `Authorization` header that a 401 asks for, if one can be had.
    fn answer_challenge(&self, refusal: &RegistryAnswer) -> Result<Option<String>, Failure> {
        let credential = docker::credential(&self.registry)?;
        let basic = match &credential {
            Some(DockerCredential::UsernamePassword(user, password)) => {
                let encoded = STANDARD.encode(format!("{user}:{password}"));
                self.login().secrets.extend([password.clone(), encoded.clone()]);
                Some(format!("Basic {encoded}"))
            }
            _ => None,
        };
        let headers = refusal.headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|value| value.to_str().ok());
        let mut challenges = headers.flat_map(|value| http_auth::ChallengeParser::new(value).map_while(Result::ok));
        let Some(bearer) = challenges.find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer")) else {
            return Ok(basic);
        };
        let parameter = |wanted: &str| {
            let found = bearer.params.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
            found.map(|(_, value)| value.to_unescaped())
        };
        let mut realm = secure_url(&refusal.url, &parameter("realm").unwrap_or_default(), "its token service")?;
        let service = parameter("service");
        let query = service.iter().map(|service| ("service", service)).chain([("scope", &self.scope)]);
        let request = if let Some(DockerCredential::IdentityToken(token)) = credential {
            let grant = [("grant_type", "refresh_token"), ("client_id", "skillhold"), ("refresh_token", &token)];
            let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(grant).extend_pairs(query).finish();
            self.login().secrets.push(token);
            self.http.post(realm).header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form)
        } else {
            realm.query_pairs_mut().extend_pairs(query);
            basic.into_iter().fold(self.http.get(realm), |request, basic| request.header(AUTHORIZATION, basic))
        };
        let answer = self.check(request.send().map_err(unanswered)?.into());
        let mut answer = answer.map_err(|failure| failure.map(|error| error.about("its token service")))?;
        let issued: Value = serde_json::from_slice(&answer.short_body()).unwrap_or_default();
        let token = ["token", "access_token"].iter().find_map(|key| issued[key].as_str().filter(|t| !t.is_empty()));
        let token = token.ok_or_else(|| Error::io("its token service gave no token").hint(self.login_hint()))?;
        self.login().secrets.push(token.to_owned());
        Ok(Some(format!("Bearer {token}")))
    }

    fn login_hint(&self) -> String {
        format!("log in with `docker login {}`", self.registry)
    }

    /// Turns a status other than success into a failure that has the registry's own reason.
    pub fn check(&self, mut answer: RegistryAnswer) -> Result<RegistryAnswer, Failure> {
        let reason = if answer.status.is_success() { String::new() } else { self.reason(&mut answer) };
        match net::check_status(answer.status, &answer.headers, &reason) {
            Err(Failure::Declined(error)) if matches!(answer.status.as_u16(), 401 | 403) => {
                Err(Failure::Final(error.hint(self.login_hint())))
            }
            Err(Failure::Declined(error)) => {
                Err(Failure::Final(error.hint("check the address, and the repository's settings in the registry")))
            }
            outcome => outcome.map(|()| answer),
        }
    }

    fn reason(&self, answer: &mut RegistryAnswer) -> String {
        let body = answer.short_body();
        let is_text = answer.headers.get(CONTENT_TYPE).is_some_and(|value| value.as_bytes().starts_with(b"text/plain"));
        let said = match serde_json::from_slice::<Value>(&body) {
            Ok(json) => {
                let errors = json["errors"].as_array().into_iter().flatten();
                let parts = errors.flat_map(|error| [&error["code"], &error["message"], &error["detail"]]);
                // Token services answer in OAuth's form, or in Docker Hub's.
                let parts = parts.chain([&json["error"], &json["error_description"], &json["details"]]);
                parts.filter_map(Value::as_str).collect::<Vec<_>>().join(": ")
            }
            Err(_) if is_text => text::decode(&body).into_owned(),
            Err(_) => String::new(),
        };
        net::server_text(net::mask(&said, &self.login().secrets).as_bytes())
    }
}

/// An address that the registry named in its answer from `base`. It may lack TLS only on this machine.
pub(super) fn secure_url(base: &Url, named: &str, what: &str) -> Result<Url> {
    let is_secure =
        |url: &Url| url.scheme() == "https" || (url.scheme() == "http" && is_loopback(base) && is_loopback(url));
    base.join(named).ok().filter(|url| !named.is_empty() && is_secure(url)).ok_or_else(|| {
        Error::io(format!("the registry names no HTTPS address for {what}")).hint(
            "ask its owner to set its external address to https://, because the login would otherwise be sent \
             unencrypted",
        )
    })
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}
