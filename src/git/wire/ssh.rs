//! The SSH transport: the user's own ssh program, chosen and called as git would.

use std::path::Path;
use std::process::{Command, Stdio};

use gix::bstr::ByteSlice;

use super::program::Program;
use crate::base::error::{Error, Result};
use crate::base::text::causes;
use crate::net::stall_timeout;
use crate::net::{GitConfig, output_within};

/// The families of ssh programs, which differ in their options.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Variant {
    OpenSsh,
    Putty,
    Simple,
}

/// The ssh program: a path, or a line for the shell.
struct Ssh {
    command: String,
    is_shell_line: bool,
}

pub(super) fn transport(location: &gix::Url, config: &GitConfig, interactive: bool) -> Result<Program> {
    let line = config.setting("GIT_SSH_COMMAND", "core.sshCommand");
    let program = || std::env::var("GIT_SSH").ok().filter(|path| !path.is_empty()).unwrap_or_else(|| "ssh".into());
    let ssh = Ssh { is_shell_line: line.is_some(), command: line.unwrap_or_else(program) };
    let host = location.host_unbracketed().unwrap_or_default();
    let destination = location.user().map_or_else(|| host.to_owned(), |user| format!("{user}@{host}"));
    let variant = ssh.variant(config.setting("GIT_SSH_VARIANT", "ssh.variant"), &destination)?;
    let stall = stall_timeout()?;
    let has_askpass = std::env::var("SSH_ASKPASS_REQUIRE").is_ok_and(|value| value == "force");
    let mut options: Vec<String> = Vec::new();
    match variant {
        Variant::OpenSsh => {
            let batch = (!interactive && !has_askpass).then(|| "BatchMode=yes".to_owned());
            let connect = format!("ConnectTimeout={}", stall.as_secs().max(1));
            // Only ssh can tell a server that is out of reach from a failed login, so it does those retries.
            let fixed = ["SendEnv=GIT_PROTOCOL", "ConnectionAttempts=4"].map(str::to_owned);
            for option in fixed.into_iter().chain([connect]).chain(batch) {
                options.extend(["-o".to_owned(), option]);
            }
            options.extend(location.port.into_iter().flat_map(|port| ["-p".to_owned(), port.to_string()]));
        }
        Variant::Putty => {
            options.push("-batch".to_owned());
            options.extend(location.port.into_iter().flat_map(|port| ["-P".to_owned(), port.to_string()]));
        }
        Variant::Simple if location.port.is_some() => {
            return Err(Error::input("the configured ssh command cannot be given a port")
                .hint("if it takes OpenSSH's options, set git's ssh.variant to `ssh`"));
        }
        Variant::Simple => {}
    }
    let path = gix::url::expand_path::for_shell(location.path.clone());
    options.extend([destination, format!("git-upload-pack {}", gix::quote::single(path.as_bstr()))]);
    Ok(Program::new("ssh", stall, interactive && variant == Variant::OpenSsh, move |ask_for_v2| {
        let mut command = ssh.with(&options)?;
        command.env("GIT_PROTOCOL", if ask_for_v2 { "version=2" } else { "version=0" });
        Ok(command)
    }))
}

impl Ssh {
    fn with(&self, arguments: &[String]) -> Result<Command> {
        let prepared = gix::command::prepare(&self.command).args(arguments);
        let prepared = if self.is_shell_line { prepared.command_may_be_shell_script() } else { prepared };
        Command::try_from(prepared).map_err(|error| {
            Error::input(format!("the ssh command cannot be run: {}", causes(&error)))
                .hint("check GIT_SSH_COMMAND and git's core.sshCommand")
        })
    }

    fn variant(&self, configured: Option<String>, destination: &str) -> Result<Variant> {
        let first_word = shlex::Shlex::new(&self.command).next().filter(|_| self.is_shell_line);
        let name = Path::new(first_word.as_ref().unwrap_or(&self.command)).file_stem().unwrap_or_default();
        let named = configured.filter(|variant| variant != "auto");
        Ok(match named.clone().unwrap_or_else(|| name.to_string_lossy().to_lowercase()).as_str() {
            "plink" | "putty" | "tortoiseplink" => Variant::Putty,
            "simple" => Variant::Simple,
            name if name == "ssh" || named.is_some() => Variant::OpenSsh,
            _ => {
                // With -G, OpenSSH prints its settings and connects to nothing.
                let mut probe = self.with(&["-G".to_owned(), destination.to_owned()])?;
                match output_within(probe.stderr(Stdio::null()), Vec::new(), stall_timeout()?) {
                    Ok(Some(_)) => Variant::OpenSsh,
                    _ => Variant::Simple,
                }
            }
        })
    }
}
