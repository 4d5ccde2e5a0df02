//! One headless run of a real agent: no network but loopback, a scratch home, and a made-up key.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::model::{Call, Model, call};
use crate::support::{Run, Sandbox, write};

const KEY: &str = "made-up-key";
const INSIDE: &str = "SKILLHOLD_TEST_HAS_NO_NETWORK";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
    OpenCode,
    Copilot,
}

fn checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn module(path: &str) -> PathBuf {
    let platform = if env::consts::ARCH == "aarch64" { "linux-arm64" } else { "linux-x64" };
    checkout("target/tools/agents/node_modules")
        .join(path.replace("PLATFORM", platform).replace("ARCH", env::consts::ARCH))
}

const NODE: &str = "target/tools/mcp-client/node/bin";
const CODEX: &str = "@openai/codex-PLATFORM/vendor/ARCH-unknown-linux-musl";

/// Installs `agent`, then runs the calling test again in a network namespace of its own, where `test` is called.
pub fn offline(agent: Agent, test: impl FnOnce()) {
    if env::var_os(INSIDE).is_some() {
        let links = std::fs::read_to_string("/proc/net/route").unwrap();
        assert!(links.lines().count() <= 1, "there is a route out:\n{links}");
        return test();
    }
    Run::of(Command::new(checkout(".ci/tools/agents")).args((agent != Agent::Claude).then_some("all"))).exits(0);
    let mut inner = Command::new("unshare");
    inner.args([
        "--map-root-user",
        "--net",
        "sh",
        "-c",
        r#"PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@""#,
        "sh",
    ]);
    inner.arg(env::current_exe().unwrap()).args(["--exact", "--include-ignored", "--nocapture", "--test-threads=2"]);
    let run = Run::of(inner.arg(std::thread::current().name().unwrap()).env(INSIDE, "1")).exits(0).prints("1 passed");
    print!("{}", run.stderr);
}

impl Agent {
    /// What `--agent` calls it.
    pub fn name(self) -> &'static str {
        ["claude", "codex", "gemini", "opencode", "copilot"][self as usize]
    }

    /// The call that loads a skill from the agent's own list. Codex reads the file.
    pub fn load(self, id: &str) -> Call {
        match self {
            Self::Claude => call("Skill", json!({ "skill": id })),
            Self::Codex => self.shell(&format!("cat .agents/skills/{id}/SKILL.md")),
            Self::Gemini => call("activate_skill", json!({ "name": id })),
            Self::OpenCode => call("skill", json!({ "name": id })),
            Self::Copilot => call("skill", json!({ "skill": id })),
        }
    }

    /// The call that runs a command.
    pub fn shell(self, command: &str) -> Call {
        let input = json!({ "command": command, "description": "A step" });
        match self {
            Self::Claude => call("Bash", input),
            Self::Codex => script("exec_command", &json!({ "cmd": command, "login": false })),
            Self::Gemini => call("run_shell_command", input),
            Self::OpenCode | Self::Copilot => call("bash", input),
        }
    }

    /// The call of a tool of the MCP server `skills`.
    pub fn mcp(self, tool: &str, input: Value) -> Call {
        match self {
            Self::Claude => call(&format!("mcp__skills__{tool}"), input),
            Self::Codex => script(&format!("mcp__skills__{tool}"), &input),
            Self::Gemini => call(&format!("mcp_skills_{tool}"), input),
            Self::OpenCode => call(&format!("skills_{tool}"), input),
            Self::Copilot => call(&format!("skills-{tool}"), input),
        }
    }

    /// Its program, and the arguments that come before a prompt. They allow the tools that the tests call.
    fn words(self) -> (PathBuf, &'static str) {
        match self {
            Self::Claude => (
                module("@anthropic-ai/claude-code-PLATFORM/claude"),
                "--allowedTools mcp__skills,Bash(skillhold:*),Bash(sh:*) -p",
            ),
            Self::Codex => (module(CODEX).join("bin/codex"), "exec --skip-git-repo-check"),
            Self::Gemini => (
                module(".bin/gemini"),
                "--allowed-tools activate_skill,run_shell_command --allowed-mcp-server-names skills -p",
            ),
            Self::OpenCode => (module("opencode-PLATFORM/bin/opencode"), "run"),
            Self::Copilot => (module("@github/copilot-PLATFORM/copilot"), "--allow-all-tools -p"),
        }
    }

    /// Points it at the model, and switches off what would call home. All but Claude Code trust the project.
    fn configure(self, sandbox: &Sandbox, url: &str, command: &mut Command) {
        let (home, v1, project) = (sandbox.home(), format!("{url}/v1"), sandbox.root.join("project"));
        let switched_on = match self {
            Self::Claude => {
                command.env("ANTHROPIC_BASE_URL", url).env("ANTHROPIC_AUTH_TOKEN", KEY);
                // On a busy machine, the first request would go before an MCP server has started.
                command.env("MCP_CONNECTION_NONBLOCKING", "false").env("CLAUDE_CODE_MCP_STARTUP_WAIT_MS", "60000");
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"
            }
            Self::Codex => {
                let config = format!(
                    "model_provider = 'mock'\ncheck_for_update_on_startup = false\nanalytics.enabled = false\n\
                     model_providers.mock = {{ name = 'mock', base_url = '{v1}', env_key = 'MOCK_KEY' }}\n\
                     projects.{project:?}.trust_level = 'trusted'\n"
                );
                write(&home.join(".codex/config.toml"), config);
                command.env("MOCK_KEY", KEY);
                ""
            }
            Self::Gemini => {
                let settings = json!({
                    "security": { "auth": { "selectedType": "gemini-api-key" } },
                    "model": { "name": "gemini-2.5-pro" },
                    "privacy": { "usageStatisticsEnabled": false },
                    "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
                });
                write(&home.join(".gemini/settings.json"), settings.to_string());
                command.env("GOOGLE_GEMINI_BASE_URL", url).env("GEMINI_API_KEY", KEY);
                "GEMINI_CLI_NO_RELAUNCH GEMINI_CLI_TRUST_WORKSPACE"
            }
            Self::OpenCode => {
                let provider = json!({
                    "npm": "@ai-sdk/openai-compatible",
                    "options": { "baseURL": v1, "apiKey": KEY },
                    "models": { "m": { "limit": { "context": 200_000, "output": 8_000 } } },
                });
                let config = json!({ "model": "mock/m", "share": "disabled", "provider": { "mock": provider } });
                command.env("OPENCODE_CONFIG_CONTENT", config.to_string());
                "OPENCODE_DISABLE_AUTOUPDATE OPENCODE_DISABLE_MODELS_FETCH OPENCODE_DISABLE_DEFAULT_PLUGINS npm_config_offline"
            }
            Self::Copilot => {
                command.env("COPILOT_PROVIDER_BASE_URL", v1).env("COPILOT_PROVIDER_API_KEY", KEY);
                command.env("COPILOT_MODEL", "gpt-4.1").env("COPILOT_AUTO_UPDATE", "false");
                "COPILOT_OFFLINE COPILOT_ALLOW_ALL"
            }
        };
        command.envs(switched_on.split_whitespace().map(|name| (name, "true"))).env("DO_NOT_TRACK", "1");
    }
}

fn script(tool: &str, input: &Value) -> Call {
    call("exec", format!("text(JSON.stringify(await tools.{tool}({input})))").into())
}

/// Answers Claude Code's question about the project, as a user would have.
pub fn trust(sandbox: &Sandbox) {
    let projects = json!({ sandbox.root.join("project").to_str().unwrap(): { "hasTrustDialogAccepted": true } });
    write(&sandbox.home().join(".claude.json"), json!({ "projects": projects }).to_string());
}

/// A run that is being set up.
pub struct Session<'a> {
    pub agent: Agent,
    pub sandbox: &'a Sandbox,
    /// What the model is to call, in order.
    pub calls: Vec<Call>,
    /// The words before the agent's own, such as `skillhold run --`.
    pub launcher: &'a str,
    /// Whether `skillhold` is on the agent's `PATH`.
    pub has_skillhold: bool,
}

impl<'a> Session<'a> {
    pub fn new(agent: Agent, sandbox: &'a Sandbox, calls: impl Into<Vec<Call>>) -> Self {
        Self { agent, sandbox, calls: calls.into(), launcher: "", has_skillhold: true }
    }

    /// Starts the agent with `skillhold run`.
    pub fn gated(self) -> Self {
        Self { launcher: "skillhold run --", ..self }
    }

    /// Runs the agent, which must end well and ask for every call.
    #[track_caller]
    pub fn ask(self, prompt: &str) -> Heard {
        let heard = self.try_ask(prompt);
        assert!(heard.run.code == Some(0) && heard.unasked == 0, "{}", heard.report());
        heard
    }

    pub fn try_ask(self, prompt: &str) -> Heard {
        assert!(env::var_os(INSIDE).is_some(), "an agent runs only inside `offline`");
        let (model, (program, words)) = (Model::start(self.calls), self.agent.words());
        let ours = Path::new(env!("CARGO_BIN_EXE_skillhold")).parent().filter(|_| self.has_skillhold);
        // OpenCode needs the ripgrep that comes with Codex.
        let others = [checkout(NODE), module(CODEX).join("codex-path"), "/usr/bin".into(), "/bin".into()];
        let scratch = self.sandbox.root.join("tmp");
        std::fs::create_dir_all(&scratch).unwrap();
        let mut command = self.sandbox.program("timeout");
        command.env("PATH", env::join_paths(ours.map(Path::to_owned).into_iter().chain(others)).unwrap());
        command.env("TMPDIR", scratch).env("SHELL", "/bin/bash").env("TERM", "dumb").env("LANG", "C.UTF-8");
        // Agents pass few variables on to an MCP server, so the store has to be in its usual place too.
        let usual = self.sandbox.home().join(".local/share/skillhold/store");
        std::fs::create_dir_all(usual.parent().unwrap()).unwrap();
        let _ = std::os::unix::fs::symlink(self.sandbox.store(), usual);
        self.agent.configure(self.sandbox, &model.url(), &mut command);
        command.args(["-k", "2", "240"]).args(self.launcher.split_whitespace()).arg(program);
        let run = Run::of(command.args(words.split(' ')).arg(prompt));
        let (requests, unasked) = model.finish();
        Heard { run, requests, unasked }
    }
}

/// What reached the model in one run.
pub struct Heard {
    pub run: Run,
    pub requests: Vec<Value>,
    unasked: usize,
}

/// Every key and string of a request.
fn words_of(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(words_of).collect(),
        Value::Object(fields) => fields.iter().map(|(key, value)| format!("{key}: {}", words_of(value))).collect(),
        other => format!("{other}\n"),
    }
}

impl Heard {
    /// The most times that one request holds `text`.
    pub fn count(&self, text: &str) -> usize {
        self.requests.iter().map(|request| words_of(request).matches(text).count()).max().unwrap_or(0)
    }

    #[track_caller]
    pub fn has(&self, text: &str) -> &Self {
        assert!(self.count(text) > 0, "{text:?} did not reach the model\n{}", self.report());
        self
    }

    #[track_caller]
    pub fn lacks(&self, text: &str) -> &Self {
        assert!(self.count(text) == 0, "{text:?} reached the model\n{}", self.report());
        self
    }

    /// The o200k tokens of the first request, without its UUIDs: Codex's alone make the count vary by 50 from run to run.
    pub fn tokens(&self, sandbox: &Sandbox) -> usize {
        let file = sandbox.root.join("request");
        let uuid = regex::Regex::new("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}").unwrap();
        write(&file, uuid.replace_all(&words_of(&self.requests[0]), "").as_bytes());
        let count = "require(process.argv[1]).encode(fs.readFileSync(process.argv[2], 'utf8')).length.toString()";
        let mut node = sandbox.program(checkout(NODE).join("node"));
        Run::of(node.args(["-p", count]).arg(module("gpt-tokenizer")).arg(file)).exits(0).text().trim().parse().unwrap()
    }

    fn report(&self) -> String {
        let talk = ["messages", "input", "contents"].into_iter().find_map(|key| self.requests.last()?.get(key));
        let last = talk.map(words_of).unwrap_or_default();
        let end = &last[last.floor_char_boundary(last.len().saturating_sub(3000))..];
        let Run { code, stderr, .. } = &self.run;
        format!(
            "exit {code:?}, {} calls left\n{}\n{stderr}\nthe last request ends:\n{end}",
            self.unasked,
            self.run.text()
        )
    }
}
