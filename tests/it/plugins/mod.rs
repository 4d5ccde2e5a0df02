//! Whole plugins: pinning, consent, each agent's share, and marketplaces.

mod agents;
mod grants;
mod marketplaces;
mod whole;

use serde_json::{Value, json};

use crate::support::{Repo, Sandbox};

/// The hooks of a plugin that runs `command` as a session starts.
pub fn hooks(command: &str) -> Value {
    json!({"hooks": {"SessionStart": [{"matcher": "startup", "hooks": [{"type": "command", "command": command}]}]}})
}

/// Puts the manifest of the plugin `name` in `folder`, which is empty or ends in `/`.
fn plugin<'r>(repo: &'r mut Repo, folder: &str, name: &str) -> &'r mut Repo {
    let manifest = json!({"name": name, "description": format!("The {name} plugin."), "version": "1.0.0"});
    repo.file(&format!("{folder}.claude-plugin/plugin.json"), manifest.to_string())
}

fn list(repo: &mut Repo, entries: Value) -> &mut Repo {
    repo.file(".claude-plugin/marketplace.json", json!({"name": "shop", "plugins": entries}).to_string())
}

/// A marketplace with `kit`, which has two skills, a hook and a subagent; and `notes`, which has only a command.
pub fn shop() -> (Sandbox, Repo) {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("shop");
    plugin(&mut repo, "plugins/kit/", "kit")
        .skill("plugins/kit/skills/plan")
        .file("plugins/kit/skills/plan/steps.md", "first, think\n")
        .skill("plugins/kit/skills/test")
        .file("plugins/kit/hooks/hooks.json", hooks("${CLAUDE_PLUGIN_ROOT}/hooks/start").to_string())
        .script("plugins/kit/hooks/start", "#!/bin/sh\necho hello\n")
        .file("plugins/kit/agents/helper.md", "---\nname: helper\ndescription: Helps.\n---\nHelp.\n");
    plugin(&mut repo, "plugins/notes/", "notes").file("plugins/notes/commands/note.md", "Take a note.\n");
    let entries = json!([
        {"name": "kit", "source": "./plugins/kit", "description": "Plans and tests."},
        {"name": "notes", "source": "./plugins/notes", "description": "Takes notes."},
    ]);
    list(&mut repo, entries).skill("skills/solo").tag("v1");
    (sandbox, repo)
}

/// The same, with `kit` pinned for Claude Code and its hook allowed.
fn with_kit() -> (Sandbox, Repo) {
    let (sandbox, repo) = shop();
    sandbox.ok(&format!("add {} --plugin kit --agent claude --allow hooks", repo.url()));
    (sandbox, repo)
}

/// The names in a folder of the project.
fn names(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let entries = sandbox.path(folder).read_dir().into_iter().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// A machine with no store and no way to the sources, which restores the project from its archive.
pub fn restored(sandbox: &Sandbox) -> Sandbox {
    assert!(!sandbox.ok("export ../all.tar.zst").stderr.contains("warning"));
    let other = sandbox.colleague();
    other.ok(&format!("sync --offline --from {}", sandbox.root.join("all.tar.zst").display()));
    other.ok("verify --deep");
    other
}
