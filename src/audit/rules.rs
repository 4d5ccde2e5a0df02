//! What the audit looks for, and how much each thing matters.

use std::fmt;
use std::str::FromStr;

use crate::base::error::{Error, Result};
use crate::base::text;

/// How soon a reviewer should look.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// A fact about the skill, such as a script or a host.
    Info,
    /// A flaw, or a modest reach.
    Low,
    /// A wide reach that honest skills also have.
    Medium,
    /// Hides something, or runs what no reviewer has seen or agreed to.
    High,
}

impl Severity {
    /// Every level, highest first.
    pub const ALL: [Self; 4] = [Self::High, Self::Medium, Self::Low, Self::Info];

    /// The name used in flags and output.
    pub fn name(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
        }
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Severity {
    type Err = Error;

    fn from_str(s: &str) -> Result<Self> {
        Self::ALL.into_iter().find(|level| level.name().eq_ignore_ascii_case(s.trim())).ok_or_else(|| {
            Error::input(format!("`{}` is not a level: the levels are high, medium, low and info", text::line(s)))
        })
    }
}

crate::model::serde_as_text!(Severity);

macro_rules! rules {
    ($($rule:ident $id:literal $level:ident $title:literal,)*) => {
        /// A kind of finding. The order is that of the output: highest level first.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Rule {
            $(#[doc = $title] $rule,)*
        }

        impl Rule {
            /// Every rule, in order.
            pub const ALL: &[Self] = &[$(Self::$rule),*];

            /// The stable name used in flags and output.
            pub fn id(self) -> &'static str {
                match self { $(Self::$rule => $id,)* }
            }

            /// The level of its findings.
            pub fn level(self) -> Severity {
                match self { $(Self::$rule => Severity::$level,)* }
            }

            /// What it found, in a few words.
            pub fn title(self) -> &'static str {
                match self { $(Self::$rule => $title,)* }
            }
        }
    };
}

rules! {
    HiddenCharacters "hidden-characters" High "Characters that hide or reorder text",
    HiddenInstruction "hidden-instruction" High "A comment that asks for secrecy, credentials or a download",
    DownloadAndRun "download-and-run" High "Runs downloaded code that the lock does not pin",
    DecodeAndRun "decode-and-run" High "Runs encoded code",
    RemoteShell "remote-shell" High "Connects a shell to the network",
    CredentialUpload "credential-upload" High "Sends credentials or the environment over the network",
    GrantHooks "grant-hooks" High "Registers hooks that run commands",
    GrantShell "grant-shell" High "Runs shell commands as it loads",
    GrantPlugins "grant-plugins" High "Starts plugins or MCP servers",
    CompiledCode "compiled-code" High "Compiled code, which cannot be read",
    UnsafePath "unsafe-path" High "A link or special file that cannot be pinned, which was not read",
    GrantAnyCommand "grant-any-command" Medium "Lets the agent run any command without asking",
    CommentInstruction "comment-instruction" Medium "An instruction in a comment, which rendered Markdown hides",
    Override "override" Medium "Wording that overrides instructions or keeps things from the user",
    PermissionBypass "permission-bypass" Medium "Turns off an agent's permission checks",
    CredentialFile "credential-file" Medium "Names a file or keychain that holds credentials",
    Secret "secret" Medium "Holds what looks like a private key or token",
    UnusualHost "unusual-host" Medium "A raw IP address, tunnel, paste site or request collector",
    ControlCharacters "control-characters" Medium "Terminal escapes or other control characters",
    EncodedBlob "encoded-blob" Medium "A long encoded blob",
    Binary "binary" Medium "An archive or a binary file of unknown kind, which was not searched",
    GrantTools "grant-tools" Low "Lets the agent use tools without asking",
    InvisibleCharacters "invisible-characters" Low "Stray invisible characters",
    SettingsFile "settings-file" Low "Names a shell start-up file, scheduler or agent settings",
    Licence "licence" Low "A licence that is missing, unrecognised or restrictive",
    BrokenLink "broken-link" Low "A link to a file that is missing or not pinned",
    Specification "specification" Low "Does not follow the Agent Skills specification",
    Script "script" Info "A script",
    Media "media" Info "An image, font, recording or PDF, which was not searched",
    Host "host" Info "A host name in code or a command",
    CredentialVariable "credential-variable" Info "A credential taken from the environment",
}

impl Rule {
    /// Whether it is about a whole file, and so has no line.
    pub fn is_about_file(self) -> bool {
        matches!(self, Self::Script | Self::UnsafePath) || self.is_about_binary()
    }

    /// Whether it is about a file that is not text.
    pub fn is_about_binary(self) -> bool {
        matches!(self, Self::Media | Self::Binary | Self::CompiledCode)
    }

    /// Whether its detail only repeats the text at its line.
    pub fn quotes_line(self) -> bool {
        use Rule::*;
        let is_described = matches!(
            self,
            HiddenCharacters | GrantPlugins | Licence | BrokenLink | Specification | Host | CredentialVariable
        );
        !is_described
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.id())
    }
}

impl FromStr for Rule {
    type Err = Error;

    fn from_str(s: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|rule| rule.id().eq_ignore_ascii_case(s.trim())).ok_or_else(|| {
            let known = text::some_of(Self::ALL, Self::ALL.len());
            Error::input(format!("`{}` is not a rule: the rules are {known}", text::line(s)))
        })
    }
}

crate::model::serde_as_text!(Rule);
