//! The built-in skill, the block in AGENTS.md, and parts of files.

use super::*;
use crate::support::skill_text;

#[test]
fn the_built_in_skill_is_short_unlisted_and_true() {
    let text = Sandbox::new().ok("show skillhold").text();
    assert!(text.lines().count() < 50 && text.len() < 3000);
    let (sandbox, _) = project("--agent none", |repo| {
        repo.skill("skills/skillhold");
    });
    assert_eq!(sandbox.ok("show skillhold").text(), text);
    assert!(!sandbox.ids().contains(&"skillhold".to_owned()));
    assert_eq!(each(&sandbox.json("packs")["packs"], "name"), ["tools"]);
    let commands: Vec<_> = text.split("`skillhold ").skip(1).filter_map(|rest| rest.split([' ', '`']).next()).collect();
    assert!(commands.len() > 5);
    for command in commands {
        sandbox.ok(&format!("{command} --help"));
    }
}

#[test]
fn sync_keeps_a_block_in_agents_md_only_when_asked() {
    let (sandbox, _) = plain_project();
    sandbox.ok("sync");
    assert!(!sandbox.path("AGENTS.md").exists());
    sandbox.write("AGENTS.md", "# Ours\r\n");
    sandbox.write("packs.toml", format!("agents-md = true\n{}", sandbox.read("packs.toml")));
    sandbox.ok("sync");
    let kept = sandbox.read("AGENTS.md") + "After.\r\n";
    assert!(kept.starts_with("# Ours\r\n") && kept.contains("skillhold show skillhold"));
    assert_eq!(kept.matches('\n').count(), kept.matches("\r\n").count());
    sandbox.write("AGENTS.md", &kept);
    sandbox.ok("sync");
    assert_eq!(sandbox.read("AGENTS.md"), kept);
    sandbox.edit("packs.toml", "agents-md = true", "");
    sandbox.ok("sync");
    assert_eq!(sandbox.read("AGENTS.md").split_whitespace().collect::<Vec<_>>(), ["#", "Ours", "After."]);
}

#[test]
fn a_section_lines_or_the_outline_can_be_read_alone() {
    let body = "# Guide\n## Set up\n```sh\n# no heading\n```\n### Detail\nMore.\n## Run\nGo.";
    let text = format!("---\nname: guide\ndescription: A guide.\n---\n{body}");
    let (sandbox, _) = project("--agent none", |repo| {
        repo.file("skills/guide/SKILL.md", &text);
    });
    sandbox.write("guide.md", &text);
    for command in ["show guide", "resource skill:guide/SKILL.md", "resource project:guide.md"] {
        let part = |flags: &str| sandbox.ok(&format!("{command} {flags}")).text();
        assert_eq!(part("--section 'set UP'"), "## Set up\n```sh\n# no heading\n```\n### Detail\nMore.\n");
        assert_eq!(part("--lines 12-13"), "## Run\nGo.");
        assert_eq!(part("--outline"), "5-13\t# Guide\n6-11\t## Set up\n10-11\t### Detail\n12-13\t## Run\n");
        for flags in ["--section 'no heading'", "--lines 99-100", "--lines 3-2", "--lines x", "--outline --lines 1-2"] {
            sandbox.refuses(&format!("{command} {flags}"), 2);
        }
    }
    sandbox.refuses("show guide alpha --section Run", 2);
    tamper(&sandbox, &text);
    sandbox.refuses("show guide --outline", 3);
}

#[test]
fn several_are_all_or_nothing_and_a_mention_loads_nothing() {
    let (sandbox, _) = project("--agent none", |repo| {
        repo.file(
            "skills/pointer/SKILL.md",
            skill_text("pointer") + "Load [beta](../beta/SKILL.md), skill:beta/SKILL.md.\n",
        );
    });
    assert_eq!(each(&sandbox.json("show beta alpha beta")["skills"], "id"), ["beta", "alpha"]);
    sandbox.ok("show beta alpha").prints("==> skill:beta/SKILL.md").prints("==> skill:alpha/SKILL.md");
    sandbox.refuses("show alpha missing", 2);
    sandbox.refuses("resource repo:LICENSE skill:alpha/missing", 2);
    tamper(&sandbox, skill_text("beta"));
    sandbox.refuses("show alpha beta", 3);
    sandbox.refuses("resource repo:LICENSE skill:beta/SKILL.md", 3);
    assert_eq!(each(&sandbox.json("show pointer")["skills"], "id"), ["pointer"]);
}
