//! Finding a login for an HTTP server, in the places where git looks.
//!
//! gix decides which helpers apply. They are run here, where their environment can be controlled.

use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};

use gix::credentials::helper::{Action, Cascade};
use gix::credentials::protocol::Context;
use gix::prompt::{Mode, Options};
use reqwest::Url;

use crate::base::text;
use crate::git::address::Login;
use crate::net::{GitConfig, isolate};

/// Packs are fetched side by side, but a person answers one question at a time.
static ASKING: Mutex<()> = Mutex::new(());

/// The credential helpers for one address, and what they have said.
pub(super) struct Helpers {
    cascade: Cascade,
    context: Context,
    askpass: Option<String>,
    interactive: bool,
}

impl Helpers {
    /// `challenges` are the server's `WWW-Authenticate` headers.
    pub fn new(
        url: &Url,
        user: Option<&str>,
        challenges: Vec<String>,
        config: &GitConfig,
        interactive: bool,
    ) -> Option<Self> {
        let mut location = gix::url::parse(url.as_str()).ok()?;
        location.set_user(user.map(str::to_owned));
        let from = |config: &GitConfig| {
            let environment = gix::open::permissions::Environment::all();
            gix::config::credential_helpers(location.clone(), &config.file, true, |_| true, environment, false).ok()
        };
        let configured = from(config).filter(|(cascade, ..)| !cascade.programs.is_empty());
        let (cascade, action, _) = configured.or_else(|| from(&config.with_installation().ok()?))?;
        let mut context = action.context()?.clone();
        context.destructure_url_in_place(cascade.use_http_path).ok()?;
        context.url = None;
        context.www_authenticate = challenges.into_iter().map(Into::into).collect();
        Some(Self { cascade, context, askpass: config.setting("GIT_ASKPASS", "core.askPass"), interactive })
    }

    /// Asks the helpers in turn, then the askpass program, then the person if there is one.
    pub fn fill(&mut self) -> Option<Login> {
        let _turn = ASKING.lock().unwrap_or_else(PoisonError::into_inner);
        for index in 0..self.cascade.programs.len() {
            let said = self.run(index, &Action::Get(self.context.clone()));
            let Some(said) = said.and_then(|said| Context::from_bytes(&said, self.context.options).ok()) else {
                continue;
            };
            let now = gix::date::Time::now_utc().seconds;
            self.context.username = said.username.or(self.context.username.take());
            self.context.oauth_refresh_token = said.oauth_refresh_token.or(self.context.oauth_refresh_token.take());
            if said.password.is_some() && said.password_expiry_utc.is_none_or(|expiry| expiry > now) {
                (self.context.password, self.context.password_expiry_utc) = (said.password, said.password_expiry_utc);
            }
            if self.context.username.is_some() && self.context.password.is_some() {
                break;
            } else if said.quit == Some(true) {
                return None;
            }
        }
        let user = self.context.username.clone().or_else(|| self.ask("Username", Mode::Visible))?;
        self.context.username = Some(user.clone());
        let password = self.context.password.clone().or_else(|| self.ask("Password", Mode::Hidden))?;
        self.context.password = Some(password.clone());
        Some(Login { user, password })
    }

    /// Tells the helpers whether the login worked, so that they keep or forget it.
    pub fn report(mut self, accepted: bool) {
        self.context.www_authenticate.clear();
        let action = if accepted { Action::Store(Default::default()) } else { Action::Erase(Default::default()) };
        (0..self.cascade.programs.len()).for_each(|index| drop(self.run(index, &action)));
    }

    /// A helper that fails is passed over, as in git.
    fn run(&self, index: usize, action: &Action) -> Option<Vec<u8>> {
        let mut command = self.cascade.programs.get(index)?.to_command(action).ok()?;
        let mut child = self.restrain(&mut command).spawn().ok()?;
        let mut question = Vec::new();
        let written = self.context.write_to(&mut question).is_ok();
        let _ = child.stdin.take().filter(|_| written).map(|mut stdin| stdin.write_all(&question));
        child.wait_with_output().ok().filter(|output| output.status.success()).map(|output| output.stdout)
    }

    fn ask(&self, field: &str, mode: Mode) -> Option<String> {
        let (protocol, host) = (self.context.protocol.as_ref()?, self.context.host.as_ref()?);
        let question = format!("{field} for '{protocol}://{}': ", text::line(host));
        if let Some(askpass) = &self.askpass
            && let Ok(output) = self.restrain(Command::new(askpass).arg(&question).stdin(Stdio::null())).output()
            && output.status.success()
        {
            return Some(text::decode(&output.stdout).lines().next().unwrap_or_default().to_owned());
        }
        let forbidden =
            std::env::var("GIT_TERMINAL_PROMPT").is_ok_and(|value| matches!(&*value, "0" | "false" | "no" | "off"));
        (self.interactive && !forbidden).then(|| gix::prompt::ask(&question, &Options { mode, askpass: None }).ok())?
    }

    fn restrain<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        if !self.interactive {
            command.env("GIT_TERMINAL_PROMPT", "0").env("GCM_INTERACTIVE", "never").stderr(Stdio::null());
        }
        isolate(command)
    }
}

/// The login for `host` in `~/.netrc`.
pub(super) fn from_netrc(host: &str) -> Option<Login> {
    let home = gix::path::env::home_dir()?;
    let bytes = [".netrc", "_netrc"].iter().find_map(|name| std::fs::read(home.join(name)).ok())?;
    let text = text::decode(&bytes);
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let mut words = lines.flat_map(str::split_whitespace).map(|word| word.trim_matches('"'));
    let (mut applies, mut user, mut password) = (false, None, None);
    while let Some(key) = words.next() {
        match key {
            "machine" | "default" if applies => break,
            "machine" => applies = words.next()?.eq_ignore_ascii_case(host),
            "login" => user = words.next().filter(|_| applies),
            "password" => password = words.next().filter(|_| applies),
            _ => {}
        }
    }
    Some(Login { user: user.unwrap_or_default().to_owned(), password: password?.to_owned() })
}
