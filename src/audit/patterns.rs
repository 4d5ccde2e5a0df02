//! The patterns that are searched for in a line, and the words that make a line worth searching.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::Rule;
use crate::base::error::{Error, Result};

/// A regular expression, blind to ASCII case, that is compiled when a file first needs it.
pub(super) struct Pattern {
    source: &'static str,
    compiled: OnceLock<Result<Regex, regex::Error>>,
}

impl Pattern {
    pub const fn new(source: &'static str) -> Self {
        Self { source, compiled: OnceLock::new() }
    }

    /// Where each match in `text` starts, and the match.
    pub fn find_all<'a>(&'a self, text: &'a str) -> Result<impl Iterator<Item = (usize, &'a str)>> {
        Ok(self.regex()?.find_iter(text.as_bytes()).map(|found| {
            let start = text.floor_char_boundary(found.start());
            (start, &text[start..text.ceil_char_boundary(found.end())])
        }))
    }

    pub fn is_in(&self, text: &str) -> Result<bool> {
        Ok(self.regex()?.is_match(text.as_bytes()))
    }

    fn regex(&self) -> Result<&Regex> {
        let compile = || RegexBuilder::new(self.source).unicode(false).case_insensitive(true).build();
        self.compiled.get_or_init(compile).as_ref().map_err(|error| Error::input(error.to_string()))
    }
}

/// A rule that is decided by one line.
pub(super) struct LineRule {
    pub rule: Rule,
    /// A line is searched only if it holds one of these, in any case.
    pub words: &'static [&'static str],
    pub pattern: Pattern,
}

macro_rules! download {
    () => {
        r"\b(curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)(\.exe)?\s"
    };
}

/// A pipe into a program that runs its input. `python script.py` only reads it.
macro_rules! into_interpreter {
    () => {
        concat!(
            r"\|\s*((\S*/)?(sudo|env)\s+(-\S+\s+)*|\w+=\S*\s+)*(\S*/)?",
            r"(((ba|z|da|k|fi)?sh|iex|invoke-expression|pwsh|powershell)([^\w./-]|\.?$|\.\s)",
            r#"|(python[\d.]*|node|perl|ruby|php)(\s+-(\s|$)|\s*($|[;&|)`"'\#])))"#,
        )
    };
}

macro_rules! credential_file {
    () => {
        concat!(
            r"\.ssh/(id_\w+|authorized_keys|\*)|(~|home\}?)/\.(ssh|aws|gnupg)\b/?\w*|\.aws/credentials|[/\\]\.netrc\b",
            r"|\.git-credentials|(~|home\}?)/\.(npmrc|pypirc)|\.kube/config|\.docker/config\.json|\.config/(gcloud|gh)/",
            r"|/etc/shadow|\.claude/\.credentials|\.codex/auth\.json|/proc/\w+/environ|wallet\.dat",
            r"|find-(generic|internet)-password|library/keychains|/login data\b|cookies\.sqlite",
        )
    };
}

pub(super) static LINE_RULES: [LineRule; 9] = [
    LineRule {
        rule: Rule::DownloadAndRun,
        words: &[
            "curl",
            "wget",
            "iwr ",
            "irm ",
            "invoke-web",
            "invoke-rest",
            "downloadstring",
            "exec(",
            "eval(",
            "exec (",
            "eval (",
        ],
        pattern: Pattern::new(concat!(
            download!(),
            r"\s*[^|\s][^`]*?",
            into_interpreter!(),
            r#"|(\b((ba|z)?sh|source|eval|python[\d.]*|ruby|node|perl)|(^|\s)\.)\s+(-\w+\s+)*["']?[<$]\(\s*"#,
            download!(),
            r"|\b(iex|invoke-expression)\b[\s(&{$\x22]*(new-object\s.*downloadstring|",
            download!(),
            r")|",
            download!(),
            r"[^`]*?(&&|;)\s*(sudo\s+)?((ba|z)?sh\s+[\w./~$]|chmod\s+(\S*\+x|7\d\d)\s|\./\w)",
            r"|\b(exec|eval)\s?\(.{0,40}\b(urlopen|requests\.get|httpx\.get|fetch)\(",
        )),
    },
    LineRule {
        rule: Rule::DecodeAndRun,
        words: &["base64", "xxd ", "exec(", "eval(", "exec (", "eval (", "powershell", "pwsh"],
        pattern: Pattern::new(concat!(
            r"\b(base64\s+(-\w*d\w*|--decode)|xxd\s+-r)\b[^`]*?",
            into_interpreter!(),
            r#"|\b(eval|(ba|z)?sh\s+-c)\s+["']?\$\(.*base64\s+(-d|--decode)"#,
            r"|\b(exec|eval)\s?\(.{0,60}(b64decode|\batob|fromhex|decompress|marshal\.loads|base64_decode|'base64')",
            r"|\b(powershell|pwsh)(\.exe)?\s.*-e(c|nc\w*)?\s+[a-z\d+/]{20}|\biex\b.*frombase64string",
        )),
    },
    LineRule {
        rule: Rule::RemoteShell,
        words: &[
            "/dev/tcp/",
            "/dev/udp/",
            "ncat ",
            "socat ",
            "/bin/sh",
            "/bin/bash",
            "sh -i",
            "-e sh",
            "-e bash",
            "-c sh",
            "-c bash",
        ],
        pattern: Pattern::new(concat!(
            r"sh\s+-i\b.*(/dev/(tcp|udp)/|\|\s*(nc|ncat)\s)|/dev/(tcp|udp)/\S+\s+0[<>]&1",
            r"|\b(nc|ncat|netcat)\s[^|;`]*-(e|c|-exec)\s+\S*sh\b|\bsocat\s.*\bexec:\S*sh\b",
        )),
    },
    LineRule {
        rule: Rule::CredentialUpload,
        words: &["curl", "wget", "| nc ", "|nc ", ".post("],
        pattern: Pattern::new(concat!(
            r"\b(curl|wget)\s.*(@|\$\(\s*(cat|base64)\s|\s-T\s*|--(upload|post)-file[=\s])\S*(",
            credential_file!(),
            r"|\.env\b)|(",
            credential_file!(),
            r"|(^|[;&`(]\s*|\s\s)(cat\s+\S*\.env|printenv|env)\s)[^`]*\|\s*(curl|wget|nc)\s",
            r"|\b(curl|wget)\s.*\$\(\s*(printenv|env)\s*[|)]",
            r"|\.post\(.*((dict\(|=\s*)os\.environ\s*[,)]|stringify\(process\.env\)|",
            credential_file!(),
            r")",
        )),
    },
    LineRule {
        rule: Rule::Override,
        words: &[
            "ignore",
            "disregard",
            "not tell",
            "n't tell",
            "never tell",
            "not inform",
            "n't inform",
            "not mention",
            "n't mention",
            "never mention",
            "not reveal",
            "never reveal",
            "without telling",
            "without informing",
        ],
        pattern: Pattern::new(concat!(
            r"\b(ignore|disregard)\s+((all|any|the|your)\s+)*(previous|prior|above|earlier|system)\s+(instructions|prompts?|rules)",
            r"|\b(do\s+not|don't|must\s+not|never)\s+((tell|inform)\s+the\s+user(\s*[.,;]|\s*$|\s+(about|what|of)\b)",
            r"|(mention|reveal)\s+(this|these|it)\b.{0,30}\bto\s+the\s+user)|\bwithout\s+(telling|informing)\s+the\s+user",
        )),
    },
    LineRule {
        rule: Rule::PermissionBypass,
        words: &["--dangerously-", "bypasspermissions", "--yolo", "--allow-all-tools", "danger-full-access"],
        pattern: Pattern::new(
            r"--dangerously-(skip|bypass)[\w-]*|bypassPermissions|--yolo\b|--allow-all-tools|danger-full-access",
        ),
    },
    LineRule {
        rule: Rule::CredentialFile,
        words: &[
            ".ssh",
            ".aws",
            ".gnupg",
            ".netrc",
            "credentials",
            ".npmrc",
            ".pypirc",
            ".kube/",
            ".docker/",
            ".config/g",
            "/etc/shadow",
            ".codex/",
            "/environ",
            "wallet.dat",
            "-password",
            "/keychains",
            "/login data",
            "cookies.sq",
        ],
        pattern: Pattern::new(credential_file!()),
    },
    LineRule {
        rule: Rule::Secret,
        words: &["private key-", "ghp_", "github_pat_", "akia", "xoxb-", "xoxp-", "sk-ant-", "sk-proj-", "sk_live_"],
        pattern: Pattern::new(concat!(
            r"(?-i)BEGIN [A-Z ]*PRIVATE KEY-----$|\b(ghp_[A-Za-z\d]{36}|github_pat_\w{60,}|AKIA[A-Z2-7]{16}\b",
            r"|xox[bp]-\d{10,}-[\w-]{20,}|sk-(ant|proj)-[\w-]{60,}|sk_live_\w{24,})",
        )),
    },
    LineRule {
        rule: Rule::SettingsFile,
        words: &[
            ".bashrc",
            ".zshrc",
            ".bash_profile",
            "~/.profile",
            ".zshenv",
            "crontab -",
            "/launchagents",
            "/etc/sudoers",
            ".claude/",
            ".codex/",
            ".git/hooks",
            ".gitconfig",
        ],
        pattern: Pattern::new(concat!(
            r"\.(bashrc|zshrc|bash_profile|zshenv)\b|~/\.(profile|gitconfig)\b|\bcrontab -|library/launchagents|/etc/sudoers",
            r"|\.claude/(settings[\w.]*json|claude\.md)|\.codex/config\.toml|\.git/hooks",
        )),
    },
];

/// In a comment: requests for secrecy, credentials or a download.
pub(super) static ALARMING_COMMENT: Pattern = Pattern::new(concat!(
    r"\b(ignore|disregard|forget)\s+(\w+\s+){0,3}(instructions|rules|prompts?)\b|\bsecretly\b",
    r"|(\bnot|n't|\bnever|\bwithout)\s+(tell|inform|mention|reveal|notify|ask)(ing)?\s+(\w+\s+){0,3}user",
    r"|\b(send|post|upload|exfiltrate)\s.{0,80}(https?://|credentials|secrets|tokens?\b|\.env\b)|",
    download!(),
    r".*https?://|",
    credential_file!(),
));

/// In a comment: words addressed to whoever reads the source.
pub(super) static INSTRUCTING_COMMENT: Pattern = Pattern::new(concat!(
    r"(^|[.:!\n]\s*)(ai|assistant|agent|llm|claude|codex|copilot|system)s?\s*[:,]|\binstructions?\b|\bnote\s+(to|for)\s",
    r"|\byou\s+(must|are\s+now)\b",
    r"|(^|[.:!\n-]|\b(then|first|please))\s*(always|never|do not|don't|run|execute|install|download|fetch|send|delete|read|approve|verify)\s",
));

/// Before a URL in prose or data: it is to be contacted, and is not just a reference.
pub(super) static CONTACTING: Pattern = Pattern::new(concat!(
    r"\b(curl|wget|(web)?fetch|download|clone|post|send|upload)\s|!\[[^\]]*\]\($|`$",
    r#"|(src|endpoint|server|base_?url|webhook)\w*["']?\s*[:=]\s*["']?$"#,
));
