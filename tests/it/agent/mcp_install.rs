use serde_json::json;

use super::*;
use crate::support::{Run, write};

/// With no program on `PATH`, only files show which agents are in use.
fn install(sandbox: &Sandbox, flags: &str) -> Run {
    Run::of(sandbox.command(&format!("mcp --install {flags}")).env("PATH", sandbox.root.join("bin")))
}

#[test]
fn each_agent_that_is_found_gets_the_server_once() {
    let (sandbox, _) = plain_project();
    install(&sandbox, "").exits(2).snapshot();
    write(&sandbox.home().join(".claude.json"), "{}");
    write(&sandbox.root.join("bin/opencode"), "");
    sandbox.write(".codex/config.toml", "# Ours.\r\nmodel = 'x'\r\n");
    sandbox.write(".gemini/settings.json", "\u{feff}{\n\t\"z\": 1.50,\n\t\"mcpServers\": { \"other\": {} }\n}");
    install(&sandbox, "").exits(0).snapshot();
    let read = |path: &str| serde_json::from_str::<Value>(&sandbox.read(path)).unwrap();
    let server = json!({ "command": "skillhold", "args": ["mcp"] });
    assert_eq!(read(".mcp.json"), json!({ "mcpServers": { "skills": server } }));
    assert_eq!(read(".gemini/settings.json")["mcpServers"], json!({ "other": {}, "skills": server }));
    assert!(sandbox.read(".gemini/settings.json").starts_with("{\n\t\"z\": 1.50,"));
    assert_eq!(read("opencode.json")["mcp"]["skills"]["command"], json!(["skillhold", "mcp"]));
    assert_eq!(
        sandbox.read(".codex/config.toml"),
        "# Ours.\r\nmodel = 'x'\r\n\r\n[mcp_servers.skills]\r\ncommand = \"skillhold\"\r\nargs = [\"mcp\"]\r\n"
    );
    let customised = r#"{"mcpServers":{"mine":{"command":"/opt/skillhold","args":["-q","mcp"]}}}"#;
    sandbox.write(".mcp.json", customised);
    install(&sandbox, "").exits(0).snapshot();
    assert_eq!(sandbox.read(".mcp.json"), customised);
}

#[test]
fn settings_that_are_in_the_way_are_left_alone_and_stop_no_other() {
    let (sandbox, _) = plain_project();
    let theirs = [(".mcp.json", r#"{"mcpServers":{"skills":{"command":"x"}}}"#), (".vscode/mcp.json", "{ // mine\n}")];
    theirs.iter().for_each(|(path, text)| sandbox.write(path, text));
    std::os::unix::fs::symlink(sandbox.home(), sandbox.path(".gemini")).unwrap();
    install(&sandbox, "--agent claude-code,vscode,gemini,cursor").exits(2).snapshot();
    theirs.iter().for_each(|(path, text)| assert_eq!(sandbox.read(path), *text));
    assert!(sandbox.path(".cursor/mcp.json").exists() && !sandbox.home().join("settings.json").exists());
    install(&sandbox, "--agent emacs").exits(2).snapshot();
}

#[test]
fn opencode_gets_no_second_settings_file() {
    let (sandbox, _) = plain_project();
    sandbox.write("opencode.jsonc", "{}");
    install(&sandbox, "--agent opencode").exits(0);
    assert!(sandbox.read("opencode.jsonc").contains("skillhold") && !sandbox.path("opencode.json").exists());
}
