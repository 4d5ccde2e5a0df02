//! The official MCP client, talking to the real server.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::{Run, Sandbox};

/// The protocol with a handshake, and the one without.
pub const ERAS: [&str; 2] = ["legacy", "modern"];

static TOOLS: LazyLock<PathBuf> = LazyLock::new(|| {
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR"));
    Run::of(&mut Command::new(checkout.join(".ci/tools/mcp-client"))).exits(0);
    let tools = checkout.join("target/tools/mcp-client");
    // The script finds its imports only beside node_modules.
    let script = tempfile::NamedTempFile::new_in(&tools).unwrap();
    std::fs::write(&script, include_bytes!("client.mts")).unwrap();
    script.persist(tools.join("client.mts")).unwrap();
    tools
});

/// Node, about to run a script from the tools' folder.
pub fn node(sandbox: &Sandbox, script: &str) -> Command {
    let mut command = sandbox.program(TOOLS.join("node/bin/node"));
    command.arg(TOOLS.join(script));
    command
}

pub struct Client {
    child: Child,
    replies: BufReader<ChildStdout>,
}

impl Client {
    pub fn start(sandbox: &Sandbox, era: &str, flags: &str) -> Self {
        let mut command = node(sandbox, "client.mts");
        command.args([era, env!("CARGO_BIN_EXE_skillhold"), "-q", "mcp"]).args(flags.split_whitespace());
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        Self { replies: BufReader::new(child.stdout.take().unwrap()), child }
    }

    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        writeln!(self.child.stdin.as_mut().unwrap(), "{}", json!([method, params])).unwrap();
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        serde_json::from_str(&line).expect("the client ended")
    }

    #[track_caller]
    pub fn at(&mut self, method: &str, uri: &str) -> Value {
        self.ask(method, json!({ "uri": uri }))
    }

    /// The text of a tool that must succeed, and send nothing else.
    #[track_caller]
    pub fn tool(&mut self, name: &str, arguments: Value) -> String {
        let result = self.ask("tools/call", json!({ "name": name, "arguments": arguments }));
        assert_eq!(result["isError"], false, "{result}");
        assert!(result.get("structuredContent").is_none() && result["content"].get(1).is_none(), "{result}");
        result["content"][0]["text"].as_str().unwrap().to_owned()
    }

    /// Insists that a tool fails, saying `reason`.
    #[track_caller]
    pub fn tool_fails(&mut self, name: &str, arguments: Value, reason: &str) {
        let result = self.ask("tools/call", json!({ "name": name, "arguments": arguments }));
        assert_eq!(result["isError"], true, "{result}");
        assert!(result["content"][0]["text"].as_str().unwrap().contains(reason), "{result}");
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        let _ = self.child.wait();
    }
}
