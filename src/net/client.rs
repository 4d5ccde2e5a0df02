//! HTTP clients, and what a status means.

use std::path::Path;
use std::time::Duration;

use reqwest::blocking::{Client, ClientBuilder};
use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::redirect::Policy;
use reqwest::{NoProxy, Proxy, StatusCode, Url};

use super::retry::PROXY_LOGIN;
use super::{Certificates, Failure, GitConfig, Outage, stall_timeout};
use crate::base::error::{Error, Result};
use crate::base::text::causes;

/// A client for `url` with the proxy and certificates that git would use in `project_root`.
pub fn http_client(url: &Url, project_root: &Path) -> Result<Client> {
    finish(git_client_builder(url, &GitConfig::load(project_root)?)?.redirect(no_downgrade()))
}

/// Follows redirects, except from HTTPS to HTTP.
pub fn no_downgrade() -> Policy {
    Policy::custom(|attempt| {
        if attempt.url().scheme() != "https" && attempt.previous().iter().any(|url| url.scheme() == "https") {
            attempt.error("a redirect leads from HTTPS to HTTP")
        } else {
            Policy::default().redirect(attempt)
        }
    })
}

/// A client that times out on a stall.
pub fn client_builder(certificates: &Certificates) -> Result<ClientBuilder> {
    // A blocking client applies its timeout to each read, not to the whole download.
    let builder = Client::builder().timeout(stall_timeout()?);
    let builder = builder.user_agent(concat!("skillhold/", env!("CARGO_PKG_VERSION")));
    Ok(builder.tls_backend_preconfigured(certificates.client_config()?))
}

/// The same, with git's proxy and certificates for `url`.
pub fn git_client_builder(url: &Url, config: &GitConfig) -> Result<ClientBuilder> {
    let first = |names: &[&str]| names.iter().find_map(|name| std::env::var(name).ok().filter(|v| !v.is_empty()));
    let proxy = |names: &[&str]| {
        let configured = config.http_value(url, "proxy").map(str::to_owned);
        configured.or_else(|| first(names)).or_else(|| first(&["all_proxy", "ALL_PROXY"])).filter(|v| !v.is_empty())
    };
    // Git ignores `HTTP_PROXY`, which a web server sets from a request's `Proxy` header.
    let proxies = [proxy(&["http_proxy"]).map(Proxy::http), proxy(&["https_proxy", "HTTPS_PROXY"]).map(Proxy::https)];
    let exempt = first(&["no_proxy", "NO_PROXY"]).and_then(|list| NoProxy::from_string(&list));
    let mut builder = client_builder(&Certificates::for_git(url, config))?.no_proxy();
    for proxy in proxies.into_iter().flatten() {
        let malformed = |_| Error::input("git's proxy is not a URL").hint("write it as http://HOST:PORT");
        builder = builder.proxy(proxy.map_err(malformed)?.no_proxy(exempt.clone()));
    }
    Ok(builder)
}

/// Builds the client.
pub fn finish(builder: ClientBuilder) -> Result<Client> {
    builder.build().map_err(|error| Error::io(format!("cannot set up HTTP: {}", causes(&error))))
}

/// Turns a status other than success into a failure. `reason` gives the server's own words, if any.
pub fn check_status(status: StatusCode, headers: &HeaderMap, reason: &str) -> Result<(), Failure> {
    let separator = if reason.is_empty() { "" } else { ": " };
    let error = || Error::io(format!("the server answered {status}{separator}{reason}"));
    match status.as_u16() {
        200..300 => Ok(()),
        408 | 429 | 500 | 502..=504 | 520..=524 => {
            let seconds = headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
            let pause = Duration::from_secs(seconds.unwrap_or(0));
            Err(Failure::Transient(error().hint("run the command again later"), Outage::Busy(pause)))
        }
        407 => Err(Failure::Final(error().hint(PROXY_LOGIN))),
        _ => Err(Failure::Declined(error().hint("check the address, and that you have access to it"))),
    }
}
