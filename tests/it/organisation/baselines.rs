//! `extend`, and `--policy SOURCE@REV`.

use super::{append, has_copy, kit, with_tools};
use crate::support::keys::signers;
use crate::support::{Repo, Sandbox, resealed, skill_text};

/// A baseline, the project in which its keepers work, and the pack `kit` that it pins.
pub struct Platform {
    pub keeper: Sandbox,
    pub repo: Repo,
    pub kit: Repo,
}

impl Platform {
    pub fn new() -> Self {
        let keeper = Sandbox::new();
        let (repo, mut kit) = (keeper.repo("base"), kit(&keeper, "kit", &["deploy", "lint"]));
        kit.file("skills/act/SKILL.md", with_tools("act", "Read")).tag("v1.1.0");
        keeper.ok(&format!("add {}@^1 --allow tools --agent claude", kit.url()));
        let mut platform = Self { keeper, repo, kit };
        platform.release("v1.0.0");
        platform
    }

    pub fn release(&mut self, tag: &str) {
        release(&self.keeper, &mut self.repo, tag);
    }

    pub fn project(&self) -> Sandbox {
        let project = Sandbox::new();
        project.ok(&format!("extend {}@^1", self.repo.url()));
        project
    }
}

/// Commits the files of `project`, but for its copies and local state.
fn release(project: &Sandbox, repo: &mut Repo, tag: &str) {
    let root = project.path("");
    for entry in
        walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file())
    {
        let path = entry.path().strip_prefix(&root).unwrap().to_str().unwrap();
        if !path.starts_with('.') {
            repo.file(path, project.read(path));
        }
    }
    repo.tag(tag);
}

#[test]
fn a_project_gets_the_baselines_commits_and_keeps_its_own_agents_and_consent() {
    let (mut platform, project) = (Platform::new(), Sandbox::new());
    platform.kit.file("skills/lint/new.md", "later").tag("v1.2.0");
    project.ok(&format!("extend {}@^1", platform.repo.url())).snapshot();
    assert_eq!(project.ids(), ["act", "deploy", "lint"]);
    assert!(!project.path(".agents/skills/lint/new.md").exists() && !project.path(".claude").exists());
    assert!(!project.read(".agents/skills/act/SKILL.md").contains("Read"));

    project.ok("allow kit tools");
    project.ok("remove deploy");
    let extends = format!("extends = {{ git = \"{}\", rev = \"^1\" }}\n", platform.repo.url());
    assert_eq!(
        project.read("packs.toml"),
        extends + "agents = [\"agents\"]\n\n[inherited.kit]\nallow = [\"tools\"]\nexclude = [\"skills/deploy\"]\n"
    );
    for change in ["remove kit", "update kit", &format!("add {}@v1.2.0", platform.kit.url())] {
        project.refuses(change, 2).snapshot();
    }

    let colleague = project.colleague();
    colleague.refuses("show lint", 3).snapshot();
    colleague.ok("sync --locked");
    std::fs::remove_dir_all(platform.keeper.root.join("repos")).unwrap();
    colleague.ok("store gc --keep-recent 0");
    colleague.ok("--offline sync --locked");
    colleague.ok("verify --deep");
    colleague.ok("show lint").prints(&skill_text("lint"));
    assert_eq!(colleague.read(".agents/skills/act/SKILL.md"), with_tools("act", "Read"));

    project.write("packs.toml", "");
    project.ok("sync").snapshot();
    assert!(!has_copy(&project, "lint") && !project.read("packs.lock").contains("baseline"));
}

#[test]
fn an_update_brings_the_baselines_packs_patches_and_bans() {
    let mut platform = Platform::new();
    let project = platform.project();
    project.ok("allow kit tools");
    platform.kit.file("skills/act/SKILL.md", with_tools("act", "Bash")).tag("v1.2.0");
    platform.keeper.ok("update --allow tools");
    append(&platform.keeper, ".claude/skills/lint/SKILL.md", "Our rule.\n");
    platform.keeper.ok("patch lint");
    platform.keeper.write("skills/ours/SKILL.md", skill_text("ours"));
    platform.keeper.ok("add ./skills --name ours");
    let rules = format!("min-age = '7d'\nsources = ['{}', './skills']\n", platform.kit.url());
    append(&platform.keeper, "packs.toml", "\n[policy]\nban = [{ name = 'deploy', reason = 'It leaks.' }]\n");
    append(&platform.keeper, "packs.toml", &rules);
    platform.repo.time = 4_000_000_000;
    platform.release("v1.1.0");

    project.ok("outdated").snapshot();
    project.ok("diff --stat").snapshot();
    let lock = project.read("packs.lock");
    project.refuses("update", 4).snapshot();
    assert_eq!(project.read("packs.lock"), lock);
    project.ok("update base --propose").prints("skillhold allow kit tools:act");
    for machine in [&project, &project.colleague()] {
        machine.refuses("sync --locked", 4).snapshot();
        assert!(!has_copy(machine, "deploy") && has_copy(machine, "ours") && !machine.path("packs.patches").exists());
        assert!(machine.read(".agents/skills/lint/SKILL.md").ends_with("Our rule.\n"));
        assert!(!machine.read(".agents/skills/act/SKILL.md").contains("Bash"));
    }

    append(&project, "packs.toml", "\n[policy]\nban = []\n");
    project.refuses("show deploy", 4);
    project.ok("remove deploy");
    project.ok("verify --deep");
}

#[test]
fn a_lock_that_strays_from_the_baseline_is_refused() {
    let mut platform = Platform::new();
    let project = platform.project();
    let (lock, pinned) = (project.read("packs.lock"), platform.kit.git(&["rev-parse", "v1.1.0"]));
    let (baselines, packs) = lock.split_at(lock.find("[packs.").unwrap());
    let packs = resealed(&format!("\n{}", packs.replace(&pinned, &platform.kit.commit())));
    project.write("packs.lock", format!("{baselines}{packs}"));
    project.refuses("sync --locked", 3).snapshot();
    project.refuses("verify", 3).snapshot();
    project.write("packs.lock", lock.replace(baselines, "version = 2\n"));
    project.refuses("show lint", 3).snapshot();
}

#[test]
fn extending_takes_over_a_pack_that_the_project_had() {
    let (platform, project) = (Platform::new(), Sandbox::new());
    project.ok(&format!("add {}@v1.1.0 --allow tools", platform.kit.url()));
    let twin = kit(&project, "twin", &["lint"]);
    project.ok(&format!("extend {}", platform.repo.url())).snapshot();
    assert!(project.read("packs.toml").ends_with("[inherited.kit]\nallow = [\"tools\"]\n"));
    project.ok(&format!("add {}", twin.url()));
    assert_eq!(project.ids(), ["act", "deploy", "lint", "twin-lint"]);
    project.ok("verify");
}

#[test]
fn baselines_form_a_short_chain_and_no_cycle() {
    let mut platform = Platform::new();
    append(&platform.keeper, "packs.toml", "\n[policy]\nban = ['deploy']\n");
    platform.release("v1.1.0");
    let (mut url, mut links) = (platform.repo.url(), Vec::new());
    for name in ["two", "three", "four", "five"] {
        let link = Sandbox::new();
        link.ok(&format!("extend {url}"));
        link.refuses("show deploy", 4);
        let mut repo = link.repo(name);
        release(&link, &mut repo, "v1");
        url = repo.url();
        links.push((link, repo));
    }
    links[3].0.ok("show lint");
    Sandbox::new().refuses(&format!("extend {url}"), 2).varies_but_says("longer than 4");

    let (second, repo) = &links[0];
    platform.repo.file("packs.toml", format!("extends.git = '{}'\n", repo.url()));
    platform.repo.file("packs.lock", links[1].0.read("packs.lock")).commit();
    second.refuses("update", 2).varies_but_says("in a cycle");
}

#[test]
fn a_nested_project_extends_the_root_by_its_path() {
    let root = Sandbox::new();
    let repo = kit(&root, "kit", &["deploy", "lint"]);
    root.shell("git init -q; mkdir -p apps/web");
    root.write("skills/ours/SKILL.md", skill_text("ours"));
    root.ok(&format!("add {}@v1.0.0", repo.url()));
    root.ok("add ./skills --name ours");
    append(&root, "packs.toml", &format!("\n[policy]\nsources = ['{}', './skills']\n", repo.url()));
    root.shell(&format!("cd apps/web; {} extend ../..", env!("CARGO_BIN_EXE_skillhold")));
    assert!(root.read("apps/web/packs.toml").starts_with("extends = { dir = \"../..\" }\n"));
    root.ok("verify --recursive").snapshot();

    append(&root, "skills/ours/SKILL.md", "More.\n");
    root.ok("remove deploy");
    root.refuses("-C apps/web sync --locked", 3).snapshot();
    root.ok("sync --recursive").snapshot();
    assert!(root.read("apps/web/.agents/skills/ours/SKILL.md").ends_with("More.\n"));
    assert!(!root.path("apps/web/.agents/skills/deploy").exists());

    let clone = Sandbox::new();
    clone.shell(&format!(
        "git init -q; cd '{}'; cp --parents -r packs.* skills apps/web/packs.* \"$OLDPWD\"",
        root.path("").display()
    ));
    clone.ok("-C apps/web sync --locked");
    clone.shell("git init -q apps/web");
    clone.edit("apps/web/packs.toml", "../..", "..");
    clone.refuses("-C apps/web sync", 2).snapshot();
}

#[test]
#[ignore = "needs OpenSSH"]
fn reviews_and_signers_come_with_a_baseline_or_with_a_fetched_policy() {
    let mut platform = Platform::new();
    let key = platform.keeper.home().join("ann").display().to_string();
    platform.keeper.write("allowed_signers", signers(&platform.keeper, &["ann"]));
    append(&platform.keeper, "packs.toml", "\n[policy]\nsigners = 'allowed_signers'\n");
    platform.keeper.ok(&format!("review kit --key {key}"));
    platform.release("v1.1.0");
    let project = platform.project();
    project.ok("verify --deep");
    project.ok(&format!("add {}", kit(&project, "extra", &["new"]).url()));
    project.refuses("show new", 4).varies_but_says("the policy in baseline base needs 1 approval");

    platform.keeper.ok(&format!("review deploy --reject --note Leaks. --key {key}"));
    platform.release("v1.2.0");
    project.ok("show deploy");
    let policy = format!("--policy {}@main", platform.repo.url());
    project.refuses(&format!("{policy} show deploy"), 4).varies_but_says("rejected by ann: Leaks.");
    project.ok(&format!("{policy} show lint"));
}

#[test]
fn a_fetched_policy_applies_todays_bans_and_fails_closed() {
    let mut platform = Platform::new();
    let (project, policy) = (platform.project(), format!("--policy {}@main", platform.repo.url()));
    project.refuses(&format!("{policy} show lint"), 4).snapshot();
    append(&platform.keeper, "packs.toml", "\n[policy]\nban = ['deploy']\n");
    platform.release("v1.1.0");
    project.refuses(&format!("{policy} verify --deep"), 4).snapshot();
    project.ok(&format!("{policy} show lint"));
    project.ok("show deploy");

    let (agent, inner) = (platform.project(), format!("{} show lint", env!("CARGO_BIN_EXE_skillhold")));
    agent.ok("remove deploy");
    let script = format!("echo $SKILLHOLD_POLICY; {inner}");
    agent.ok(&format!("{policy} run -- sh -ec '{script}'")).prints(&platform.repo.git(&["rev-parse", "main"]));

    let (trusted, proposed) = (platform.project(), Sandbox::new());
    proposed.ok(&format!("add {}", platform.kit.url()));
    proposed.refuses(&format!("--policy {} show deploy", trusted.path("packs.toml").display()), 4).snapshot();

    project.write("acme/base@main", "[policy]\n");
    project.refuses("--offline --policy acme/base@main show deploy", 3).snapshot();
    project.refuses(&format!("{policy}x show lint"), 2).snapshot();
}

#[test]
fn plugins_are_inherited_and_a_ban_finds_a_skill_inside_one() {
    let mut platform = Platform::new();
    let (mut shop, mut far) = (platform.keeper.repo("shop"), platform.keeper.repo("far"));
    far.file(".claude-plugin/plugin.json", r#"{"name": "remote"}"#).skill("skills/plan").commit();
    let entries = serde_json::json!([
        {"name": "near", "source": "./near"},
        {"name": "remote", "source": {"source": "url", "url": far.url()}},
    ]);
    shop.file("near/.claude-plugin/plugin.json", r#"{"name": "near"}"#).skill("near/skills/test");
    shop.file(".claude-plugin/marketplace.json", serde_json::json!({"name": "shop", "plugins": entries}).to_string());
    shop.commit();
    platform.keeper.ok(&format!("add {} --plugin all,remote", shop.url()));
    platform.release("v1.1.0");
    far.file("skills/plan/later.md", "later").commit();

    let project = platform.project();
    project.ok("verify --deep");
    project.ok("show remote:plan");
    assert!(has_copy(&project, "remote") && !project.path(".agents/skills/remote/skills/plan/later.md").exists());
    append(&project, "packs.toml", "\n[policy]\nban = ['test', 'remote']\n");
    project.refuses("show near:test", 4);
    project.refuses("sync", 4);
    assert!(!has_copy(&project, "remote") && !has_copy(&project, "near"));
}

#[test]
fn a_slip_around_a_baseline_gets_a_next_step_that_works() {
    let sandbox = Sandbox::new();
    let mut pack = sandbox.repo("kit");
    pack.file("skills/a/SKILL.md", crate::support::skill_text("a") + "Run ${CLAUDE_PLUGIN_ROOT}/x.").skill("skills/b");
    pack.file(".claude-plugin/plugin.json", r#"{"name": "kit"}"#).commit();
    sandbox.ok(&format!("add {} --agent agents", pack.url()));
    let mut base = sandbox.repo("base");
    base.file("packs.toml", sandbox.read("packs.toml")).file("packs.lock", sandbox.read("packs.lock")).commit();
    let extend = format!("extend {}", base.url());
    let fresh = Sandbox::new();
    fresh.ok(&extend).varies_but_says("hint: baseline base decides what kit takes");

    sandbox.edit("packs.toml", "[packs.kit]", "[packs.mine]");
    sandbox.ok("sync");
    sandbox.refuses(&extend, 2).snapshot();
    sandbox.edit("packs.toml", "[packs.mine]", "[packs.kit]");
    sandbox.ok(&extend);
    sandbox.refuses("remove base", 2).snapshot();
    sandbox.refuses("verify --policy acme/base", 4).snapshot();

    super::append(&sandbox, "packs.toml", "\n[inherited.Kit]\nexclude = ['b']\n");
    sandbox.refuses("sync", 2).snapshot();
    sandbox.edit("packs.toml", "inherited.Kit", "inherited.kits");
    sandbox.ok("sync").snapshot();
    sandbox.edit("packs.toml", "inherited.kits", "inherited.kit");
    sandbox.ok("sync");
    assert_eq!(sandbox.ids(), ["a"]);
}

#[test]
fn inherited_skills_can_be_removed_however_the_baseline_chose_them() {
    for choice in ["", "--skill deploy,check"] {
        let keeper = Sandbox::new();
        keeper.ok(&format!("add {} --rename check=lint {choice}", kit(&keeper, "kit", &["deploy", "check"]).url()));
        keeper.write(".agents/skills/deploy/ours.md", "Ours");
        keeper.ok("patch deploy");
        let (mut repo, project) = (keeper.repo("base"), Sandbox::new());
        release(&keeper, &mut repo, "v1.0.0");
        project.ok(&format!("extend {}", repo.url()));
        for (id, left) in [("deploy", &["lint"][..]), ("lint", &[])] {
            project.ok(&format!("remove {id}"));
            assert!(project.ids() == left && !has_copy(&project, id), "{choice} {id}");
            project.ok("sync --locked");
            project.ok("verify --deep");
            project.colleague().ok("update");
            project.ok("export packs.tar.zst");
            Sandbox::new().ok(&format!("sync --from {}", project.path("packs.tar.zst").display()));
        }
        project.ok("add kit --skill deploy,lint");
        assert!(has_copy(&project, "deploy/ours.md") && has_copy(&project, "lint"), "{choice}");
    }
}

#[test]
fn an_inherited_plugin_can_be_removed_only_in_the_baseline() {
    let (keeper, shop) = crate::plugins::shop();
    keeper.ok(&format!("add {} --plugin kit --allow all", shop.url()));
    let (mut repo, project) = (keeper.repo("base"), Sandbox::new());
    release(&keeper, &mut repo, "v1.0.0");
    project.ok(&format!("extend {}", repo.url()));
    project.refuses("remove kit", 2).snapshot();
    append(&project, "packs.toml", "[inherited.shop]\nexclude = ['kit']\n");
    assert!(project.ok("sync").stderr.contains("it can leave out only skills"));
}

#[test]
fn a_removed_skill_stays_out_when_upstream_moves_it() {
    let mut platform = Platform::new();
    let project = platform.project();
    project.ok("remove deploy");
    platform.kit.remove("skills/deploy").skill("lib/deploy").tag("v1.2.0");
    platform.keeper.ok("update");
    platform.release("v1.1.0");
    project.ok("update");
    assert_eq!(project.ids(), ["act", "lint"]);
    project.ok("verify --deep");
}

#[test]
fn a_patch_that_a_baseline_rules_out_is_explained() {
    let mut platform = Platform::new();
    let (project, own) = (platform.project(), Sandbox::new());
    own.ok(&format!("add {}", platform.kit.url()));
    for sandbox in [&project, &own] {
        sandbox.write(".agents/skills/lint/SKILL.md", skill_text("lint") + "Ours");
    }
    project.refuses("verify", 3).snapshot();
    project.refuses("patch lint", 2).snapshot();
    own.ok("patch lint");
    own.refuses(&format!("extend {}", platform.repo.url()), 2).snapshot();

    platform.keeper.write("ours/x/SKILL.md", skill_text("x"));
    platform.keeper.ok("add ./ours");
    platform.keeper.write(".claude/skills/x/more.md", "More");
    platform.keeper.ok("patch x");
    platform.release("v1.1.0");
    Sandbox::new().refuses(&format!("extend {}", platform.repo.url()), 2).snapshot();
}

#[test]
fn the_projects_keys_follow_a_pack_that_the_baseline_renames() {
    let mut platform = Platform::new();
    let project = platform.project();
    project.ok("remove deploy");
    platform.keeper.edit("packs.toml", "packs.kit", "packs.tools");
    platform.keeper.ok("sync");
    platform.release("v1.1.0");
    project.ok("update");
    assert_eq!(project.ids(), ["act", "lint"]);
    assert!(project.read("packs.toml").contains("[inherited.tools]"));
}

#[test]
fn a_projects_own_exclusion_outlasts_the_baselines_when_the_skill_moves() {
    let mut platform = Platform::new();
    let project = platform.project();
    project.ok("remove deploy");
    platform.keeper.ok("remove deploy");
    platform.kit.remove("skills/deploy").skill("ops/deploy").tag("v1.2.0");
    for (command, tag) in [("update", "v1.1.0"), ("add kit --skill deploy", "v1.2.0")] {
        platform.keeper.ok(command);
        platform.release(tag);
        project.ok("update");
        assert_eq!(project.ids(), ["act", "lint"], "{command}");
    }
}

#[test]
fn a_project_without_its_lock_does_not_pass_for_an_empty_one() {
    let project = Platform::new().project();
    std::fs::remove_file(project.path("packs.lock")).unwrap();
    for command in ["list", "packs", "sbom", "export all.tar.zst", "search deploy", "list --recursive"] {
        project.refuses(command, 3);
    }
    crate::support::Run::of(project.command("list -r").current_dir(&project.root)).names("`skillhold -C project sync`");
}

#[test]
fn a_proposal_names_the_skill_that_a_new_ban_refuses() {
    let mut platform = Platform::new();
    let project = platform.project();
    append(&platform.keeper, "packs.toml", "\n[policy]\nban = ['deploy', '../repos/kit.git#lint']\n");
    platform.keeper.run("sync").names("did you mean `file://");
    platform.release("v1.1.0");
    let refused = &project.json("update --propose")["refused"];
    assert_eq!(Vec::from_iter(refused.as_object().unwrap().keys()), ["deploy"]);
}
