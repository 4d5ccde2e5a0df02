//! Getting a login for an HTTP server from git's credential helpers, an askpass program or the user.

use std::io;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use gix::credentials::Program;
use gix::credentials::helper::Action;
use gix::credentials::protocol::{Capability, Context};
use percent_encoding::percent_decode_str;
use reqwest::Url;

use crate::base::error::{Error, Result};
use crate::base::events::{Echo, Observer};
use crate::base::text;
use crate::git::address::Login;
use crate::net::{GitConfig, output_within, stall_timeout};

/// Packs are fetched in parallel, but a person answers one question at a time.
static ASKING: Mutex<()> = Mutex::new(());

/// What goes in the `Authorization` header.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Credential {
    Basic(Login),
    /// From a helper that chooses the scheme, such as `Bearer`.
    Other {
        scheme: String,
        value: String,
    },
}

/// The credential helpers for one address, and what they have said.
pub(super) struct Helpers<'a> {
    programs: Vec<Program>,
    context: Context,
    askpass: Option<String>,
    may_ask: bool,
    observer: &'a dyn Observer,
}

impl<'a> Helpers<'a> {
    /// `url` has the user's name, if that is known. `challenges` are the server's `WWW-Authenticate` headers.
    pub fn new(url: &Url, challenges: Vec<String>, config: &GitConfig, observer: &'a dyn Observer) -> Self {
        let last = |name| config.credential_values(url, name).pop();
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let user = Some(url.username()).filter(|user| !user.is_empty()).map(decoded);
        let uses_path = last("useHttpPath").is_some_and(|value| !GitConfig::is_off(value));
        let context = Context {
            capability: vec![Capability::Authtype],
            protocol: Some(url.scheme().to_owned()),
            host: Some(url[url::Position::BeforeHost..url::Position::AfterPort].to_owned()),
            path: uses_path.then(|| decoded(url.path().trim_matches('/')).into()),
            username: user.or_else(|| last("username").map(str::to_owned)),
            www_authenticate: challenges.into_iter().map(Into::into).collect(),
            ..Context::default()
        };
        // An empty value clears those before it.
        let helpers = config.credential_values(url, "helper");
        let helpers = helpers.rsplit(|helper| helper.is_empty()).next().unwrap_or_default();
        let programs = helpers.iter().filter_map(|helper| Program::from_custom_definition(*helper).ok()).collect();
        let askpass = std::env::var("GIT_ASKPASS").ok().or_else(|| config.value("core.askPass").map(str::to_owned));
        let askpass = askpass.or_else(|| std::env::var("SSH_ASKPASS").ok()).filter(|program| !program.is_empty());
        let may_ask = !config.value("credential.interactive").is_some_and(|v| v == "never" || GitConfig::is_off(v));
        Self { programs, context, askpass, may_ask, observer }
    }

    /// Asks the helpers in turn, then the askpass program, then the observer.
    pub fn fill(&mut self) -> Result<Option<Credential>> {
        let _turn = ASKING.lock().unwrap_or_else(PoisonError::into_inner);
        for program in &self.programs {
            let said = self.run_helper(program, &Action::Get(self.context.clone()))?;
            let Some(said) = said.and_then(|said| Context::from_bytes(&said, self.context.options).ok()) else {
                continue;
            };
            let known = &mut self.context;
            known.username = said.username.or(known.username.take());
            known.oauth_refresh_token = said.oauth_refresh_token.or(known.oauth_refresh_token.take());
            if said.password_expiry_utc.is_none_or(|expiry| expiry > gix::date::Time::now_utc().seconds) {
                known.password = said.password.or(known.password.take());
                known.password_expiry_utc = said.password_expiry_utc.or(known.password_expiry_utc);
                (known.authtype, known.credential, known.ephemeral) = (said.authtype, said.credential, said.ephemeral);
            }
            if let Some((scheme, value)) = known.authtype.clone().zip(known.credential.clone()) {
                return Ok(Some(Credential::Other { scheme, value }));
            } else if known.username.is_some() && known.password.is_some() {
                break;
            } else if said.quit == Some(true) {
                return Ok(None);
            }
        }
        if self.context.username.is_none() {
            self.context.username = self.ask("Username", Echo::Visible)?;
        }
        if self.context.username.is_some() && self.context.password.is_none() {
            self.context.password = self.ask("Password", Echo::Hidden)?;
        }
        let login = self.context.username.clone().zip(self.context.password.clone());
        Ok(login.map(|(user, password)| Credential::Basic(Login { user, password })))
    }

    /// Tells the helpers whether the login worked, so that they keep or forget it.
    pub fn report(mut self, accepted: bool) {
        self.context.www_authenticate.clear();
        let action = if accepted { Action::Store(Default::default()) } else { Action::Erase(Default::default()) };
        for program in &self.programs {
            let _ = self.run_helper(program, &action);
        }
    }

    fn run_helper(&self, program: &Program, action: &Action) -> Result<Option<Vec<u8>>> {
        let mut input = Vec::new();
        match (program.to_command(action), self.context.write_to(&mut input)) {
            (Ok(mut command), Ok(())) => self.run("a git credential helper", &mut command, input),
            _ => Ok(None),
        }
    }

    fn ask(&self, field: &str, echo: Echo) -> Result<Option<String>> {
        if !self.may_ask {
            return Ok(None);
        }
        // Askpass programs parse git's wording.
        let Context { protocol, username, host, path, .. } = &self.context;
        let (protocol, host) = (protocol.as_deref().unwrap_or_default(), host.as_deref().unwrap_or_default());
        let user = username.as_ref().map(|user| format!("{user}@")).unwrap_or_default();
        let path = path.as_ref().map(|path| format!("/{path}")).unwrap_or_default();
        let question = format!("{field} for '{protocol}://{}':", text::line(&format!("{user}{host}{path}")));
        if let Some(askpass) = &self.askpass
            && let Some(said) =
                self.run("the askpass program", Command::new(askpass).arg(format!("{question} ")), Vec::new())?
        {
            return Ok(Some(text::decode(&said).lines().next().unwrap_or_default().to_owned()));
        }
        let is_forbidden = std::env::var("GIT_TERMINAL_PROMPT").is_ok_and(|value| GitConfig::is_off(&value));
        Ok(if is_forbidden { None } else { self.observer.ask(&question, echo) })
    }

    /// A program that fails is skipped, as in git. There is no time limit while a person may be signing in.
    fn run(&self, name: &str, command: &mut Command, input: Vec<u8>) -> Result<Option<Vec<u8>>> {
        let limit = if self.observer.interactive() {
            Duration::MAX
        } else {
            command.env("GIT_TERMINAL_PROMPT", "0").env("GCM_INTERACTIVE", "never").stderr(Stdio::null());
            stall_timeout()?
        };
        match output_within(command, input, limit) {
            Err(error) if error.kind() == io::ErrorKind::TimedOut => Err(Error::io(format!("{name} did not answer"))
                .hint("sign in from a terminal first, or allow more time with SKILLHOLD_STALL_TIMEOUT=2m")),
            outcome => Ok(outcome.unwrap_or_default()),
        }
    }
}
