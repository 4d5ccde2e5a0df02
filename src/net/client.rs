//! An HTTP client with git's proxy and certificate settings.

use std::path::Path;
use std::time::Duration;

use reqwest::blocking::{Client, ClientBuilder, Response};
use reqwest::header::RETRY_AFTER;
use reqwest::redirect::Policy;
use reqwest::{NoProxy, Proxy, Url};

use super::{Failure, stall_timeout, tls};
use crate::base::error::{Error, Result};
use crate::base::text::causes;
use crate::net::GitConfig;

/// A client for `url` with the proxy and certificates that git would use in `project_root`.
///
/// It times out on a stall, and follows redirects except from HTTPS to HTTP.
pub fn http_client(url: &Url, project_root: &Path) -> Result<Client> {
    let config = GitConfig::load(project_root)?;
    let build = |with_tls| {
        let policy = Policy::custom(|attempt| {
            if attempt.url().scheme() != "https" && attempt.previous().iter().any(|url| url.scheme() == "https") {
                attempt.error("a redirect leads from HTTPS to HTTP")
            } else {
                Policy::default().redirect(attempt)
            }
        });
        finish(client_builder(url, &config, with_tls)?.redirect(policy))
    };
    // Plain HTTP may redirect to HTTPS, but must also work on a machine that has no certificates.
    build(true).or_else(|error| if url.scheme() == "http" { build(false) } else { Err(error) })
}

/// Turns a status other than success into a failure, which is passing if the server is only busy.
pub fn check_status(response: &Response) -> Result<(), Failure> {
    let status = response.status();
    let error = || Error::io(format!("the server answered {status}"));
    match status.as_u16() {
        200..300 => Ok(()),
        408 | 429 | 500 | 502..=504 | 520..=524 => {
            let seconds = response.headers().get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            let pause = Duration::from_secs(seconds.unwrap_or(0));
            Err(Failure::Passing(error().hint("run the command again later"), pause))
        }
        407 => Err(Failure::Final(error().hint("put the proxy's user name and password in http.proxy or https_proxy"))),
        _ => Err(Failure::Declined(error().hint("check the address, and that you may read it"))),
    }
}

/// Loading certificates takes milliseconds, so it is left out unless `with_tls` or the proxy needs it.
pub(crate) fn client_builder(url: &Url, config: &GitConfig, with_tls: bool) -> Result<ClientBuilder> {
    tls::crypto_provider();
    let stall = stall_timeout()?;
    // A blocking client applies its timeout to each read, not to the whole transfer.
    let builder = Client::builder().timeout(stall).user_agent(concat!("skillhold/", env!("CARGO_PKG_VERSION")));
    let proxy = config.http_value(url, "proxy");
    let from_environment = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"].map(|name| std::env::var(name).ok());
    let tls_proxy = proxy.iter().chain(from_environment.iter().flatten()).any(|proxy| proxy.starts_with("https:"));
    let builder = match proxy.as_deref() {
        None => builder,
        Some("") => builder.no_proxy(),
        Some(proxy) => {
            let malformed = |_| Error::input("git's http.proxy is not a URL").hint("write it as http://HOST:PORT");
            builder.proxy(Proxy::all(proxy).map_err(malformed)?.no_proxy(NoProxy::from_env()))
        }
    };
    if with_tls || tls_proxy { tls::configure(builder, url, config) } else { Ok(builder.tls_certs_only([])) }
}

pub(crate) fn finish(builder: ClientBuilder) -> Result<Client> {
    builder.build().map_err(|error| {
        Error::io(format!("cannot set up HTTPS: {}", causes(&error)))
            .hint("install the system's CA certificates, or name a file of them in GIT_SSL_CAINFO")
    })
}
