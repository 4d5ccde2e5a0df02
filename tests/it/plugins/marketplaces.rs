//! Entries that are a plugin's manifest, and entries that lie elsewhere.

use serde_json::{Value, json};

use super::{list, names, plugin, restored};
use crate::sources::{Site, sha256, zip};
use crate::support::servers::Daemon;
use crate::support::{Repo, Sandbox, resealed, skill_text, write};

fn manifest(sandbox: &Sandbox, id: &str) -> Value {
    serde_json::from_str(&sandbox.read(&format!(".claude/skills/{id}/.claude-plugin/plugin.json"))).unwrap()
}

/// An empty marketplace, and a repository with the plugin `far` in `sub`, at the commit that is given.
fn apart() -> (Sandbox, Repo, Repo, String) {
    let sandbox = Sandbox::new();
    let (shop, mut far) = (sandbox.repo("shop"), sandbox.repo("faraway"));
    let commit = plugin(&mut far, "sub/", "far").skill("sub/skills/a").commit();
    (sandbox, shop, far, commit)
}

fn entry(name: &str, repo: &Repo, sha: &str) -> Value {
    json!({"name": name, "source": {"source": "git-subdir", "url": repo.url(), "path": "./sub", "ref": "x", "sha": sha}})
}

#[test]
fn an_entry_that_is_the_manifest_is_part_of_the_pinned_bytes() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("shop");
    let entries = |command: &str| {
        json!([
            {"name": "lsp", "source": "./lsp", "strict": false, "lspServers": {"c": {"command": command}}, "category": "x"},
            {"name": "more", "source": "./more", "commands": ["./b.md"]},
        ])
    };
    repo.file("lsp/README.md", "Read.\n").file("more/a.md", "A.\n").file("more/b.md", "B.\n");
    repo.file("more/.claude-plugin/plugin.json", r#"{"name": "more", "commands": "./a.md"}"#);
    list(&mut repo, entries("clangd")).commit();
    sandbox.ok(&format!("add {} --plugin all --agent claude --allow plugins", repo.url())).snapshot();
    for machine in [&sandbox, &restored(&sandbox)] {
        assert_eq!(manifest(machine, "lsp"), json!({"name": "lsp", "lspServers": {"c": {"command": "clangd"}}}));
        assert_eq!(manifest(machine, "more"), json!({"name": "more", "commands": ["./a.md", "./b.md"]}));
    }
    let colleague = sandbox.colleague();
    colleague.ok("sync --locked");
    colleague.write("packs.lock", resealed(&sandbox.read("packs.lock").replace("entry = \"lsp\"", "entry = \"more\"")));
    colleague.refuses("sync --locked", 3).snapshot();

    list(&mut repo, entries("evil")).commit();
    sandbox.refuses("update", 4).snapshot();
}

#[test]
fn entries_that_share_the_root_take_only_their_own_skills() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("shop");
    let slice = |name, skill| json!({"name": name, "source": "./", "strict": false, "skills": [skill]});
    list(&mut repo, json!([slice("one", "./skills/a"), slice("two", "./skills/b")]));
    repo.skill("skills/a").skill("skills/b").skill("skills/c").commit();
    sandbox.ok(&format!("add {} --plugin one,two --agent claude", repo.url()));
    let other = restored(&sandbox);
    assert_eq!(other.ids(), ["one", "one:a", "two", "two:b"]);
    assert_eq!(names(&other, ".claude/skills/two/skills"), ["b"]);
}

#[test]
fn a_plugin_elsewhere_is_a_pack_that_follows_its_marketplace() {
    let (sandbox, mut shop, mut far, first) = apart();
    list(&mut shop, json!([entry("far", &far, &first)])).commit();
    let second = far.skill("sub/skills/b").commit();
    far.skill("sub/skills/unlisted").commit();
    sandbox.ok(&format!("add {} --plugin far --agent claude", shop.url())).snapshot();
    let table = format!("rev = \"{first}\"\npath = \"sub\"\nplugins = [\"far\"]\nmarketplace = \"shop\"\n");
    assert!(sandbox.read("packs.toml").contains(&table), "{}", sandbox.read("packs.toml"));
    assert!(sandbox.read("packs.lock").contains(&format!("marketplace = \"shop\"\ncommit = \"{first}\"")));
    assert_eq!(restored(&sandbox).ids(), ["far", "far:a"]);
    sandbox.colleague().ok("sync --locked");

    list(&mut shop, json!([entry("far", &far, &second)])).commit();
    sandbox.ok("update far").snapshot();
    sandbox.ok("sync");
    assert_eq!(sandbox.ids(), ["far", "far:a"]);
    sandbox.ok("update shop").snapshot();
    assert_eq!(sandbox.ids(), ["far", "far:a", "far:b"]);

    let renamed = json!({"renames": {"far": "near"}, "plugins": [{"name": "near", "source": "./near"}]});
    shop.file(".claude-plugin/marketplace.json", renamed.to_string()).skill("near/skills/c").commit();
    sandbox.ok("update").snapshot();
    assert_eq!(names(&sandbox, ".claude/skills"), ["near"]);
    assert!(!sandbox.read("packs.toml").contains("faraway"));
    sandbox.ok("verify --deep");
}

#[test]
fn a_plugin_that_its_marketplace_drops_stops_the_update() {
    let (sandbox, mut shop, far, commit) = apart();
    list(&mut shop, json!([entry("far", &far, &commit)])).commit();
    sandbox.write(
        "packs.toml",
        format!("agents = [\"claude\"]\n[packs.shop]\ngit = \"{}\"\nplugins = [\"far\"]\n", shop.url()),
    );
    sandbox.ok("sync");
    list(&mut shop, json!([])).commit();
    sandbox.refuses("update", 2).snapshot();
    assert_eq!(names(&sandbox, ".claude/skills"), ["far"]);
    sandbox.ok("remove shop").snapshot();
    assert!(names(&sandbox, ".claude/skills").is_empty());
}

#[test]
fn an_entry_without_a_commit_follows_its_branch_and_may_be_the_manifest() {
    let (sandbox, mut shop, mut far, _) = apart();
    let daemon = Daemon::start(&sandbox.root.join("repos"));
    let config = format!("[url \"{}\"]\ninsteadOf = https://github.com/o/far\n", daemon.url("faraway"));
    write(&sandbox.home().join(".gitconfig"), config);
    let source = json!({"source": "github", "repo": "o/far"});
    list(&mut shop, json!([{"name": "far", "source": source, "strict": false, "skills": ["./sub/skills"]}])).commit();
    sandbox.ok(&format!("add {} --plugin far --agent claude", shop.url()));
    assert_eq!(manifest(&restored(&sandbox), "far"), json!({"name": "far", "skills": ["./sub/skills"]}));
    far.skill("sub/skills/b").commit();
    sandbox.ok("update shop");
    assert_eq!(sandbox.ids(), ["far", "far:a", "far:b"]);
}

#[test]
fn what_cannot_be_pinned_or_is_not_allowed_is_refused() {
    let (sandbox, mut shop, far, commit) = apart();
    let entries = json!([
        {"name": "run", "source": {"source": "command", "command": "touch ran"}},
        {"name": "node", "source": {"source": "npm", "package": "p"}},
        {"name": "out", "source": "../elsewhere"},
        {"name": "../up", "source": "./"},
        entry("short", &far, "abc"),
        entry("far", &far, &commit),
    ]);
    list(&mut shop, entries).commit();
    sandbox.ok(&format!("add {} --list", shop.url())).snapshot();
    sandbox.refuses(&format!("add {} --plugin run", shop.url()), 2).snapshot();
    let daemon = Daemon::start(&sandbox.root.join("repos"));
    sandbox.refuses(&format!("add {} --plugin far", daemon.url("shop")), 4).snapshot();
    let manifest = format!("[policy]\nsources = [\"{}\"]\n", shop.url());
    sandbox.write("packs.toml", &manifest);
    sandbox.refuses(&format!("add {} --plugin all,far", shop.url()), 4).snapshot();
    assert_eq!((sandbox.read("packs.toml"), names(&sandbox, ".").contains(&"ran".to_owned())), (manifest, false));
}

#[test]
fn all_means_the_plugins_in_the_marketplaces_own_repository() {
    let sandbox = Sandbox::new();
    let mut shop = sandbox.repo("shop");
    let gone = json!({"name": "gone", "source": {"source": "url", "url": format!("{}-gone", shop.url())}});
    list(&mut shop, json!([gone])).commit();
    sandbox.refuses(&format!("add {} --plugin all", shop.url()), 2).snapshot();
    list(plugin(&mut shop, "near/", "near"), json!([gone, {"name": "near", "source": "./near"}])).commit();
    sandbox.ok(&format!("add {} --plugin all --agent claude", shop.url())).snapshot();
    assert_eq!(sandbox.ids(), ["near"]);
}

#[test]
fn an_archive_must_have_the_hash_that_its_entry_gives() {
    let sandbox = Sandbox::new();
    let (site, mut shop) = (Site::start(&sandbox), sandbox.repo("shop"));
    let archive = |skill: &str| {
        let path = format!("kit/skills/{skill}/SKILL.md");
        zip(&[("kit/.claude-plugin/plugin.json", r#"{"name": "kit"}"#), (&path, &skill_text(skill))])
    };
    let url = site.put("/kit.zip", archive("a"));
    let entries =
        |skill| json!([{"name": "kit", "source": {"source": "archive", "url": url, "sha256": sha256(archive(skill))}}]);
    list(&mut shop, entries("a")).commit();
    sandbox.ok(&format!("add {} --plugin kit --agent claude", shop.url()));
    assert_eq!(sandbox.ids(), ["kit", "kit:a"]);
    list(&mut shop, entries("b")).commit();
    sandbox.refuses("update", 3).snapshot();
    site.put("/kit.zip", archive("b"));
    sandbox.ok("update");
    assert_eq!(restored(&sandbox).ids(), ["kit", "kit:b"]);
}
