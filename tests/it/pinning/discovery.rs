//! Which folders of a commit become skills.

use super::adding;
use crate::support::{Repo, Sandbox, skill_text};

pub fn paths(sandbox: &Sandbox) -> Vec<String> {
    let list = sandbox.json("list");
    list["skills"].as_array().unwrap().iter().map(|skill| skill["path"].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
pub fn finds(build: impl FnOnce(&mut Repo) -> &mut Repo, flags: &str, expected: &[&str]) -> String {
    let (sandbox, add) = adding(build);
    let run = sandbox.ok(&format!("{add} {flags}"));
    assert_eq!(paths(&sandbox), expected);
    run.stderr
}

#[test]
fn skills_are_found_at_any_depth_and_installed_flat() {
    let (sandbox, add) = adding(|repo| repo.skill("topic/a").skill("x/y/z/b"));
    sandbox.ok(&add);
    assert_eq!(sandbox.read(".agents/skills/a/SKILL.md"), skill_text("a"));
    assert_eq!(sandbox.read(".agents/skills/b/SKILL.md"), skill_text("b"));
}

#[test]
fn visible_folders_win_over_dot_folders_and_samples() {
    let build: fn(&mut Repo) -> &mut Repo =
        |repo| repo.skill("mine/a").skill(".agents/skills/b").skill("tests/x/c").skill("template").skill("skills/test");
    let said = finds(build, "", &["mine/a", "skills/test"]);
    assert!(said.contains("skipped 1 skill (in a hidden directory): .agents/skills/b"), "{said}");
    assert!(said.contains("skipped 2 skills (in a tests"), "{said}");
    finds(build, "--skill tests/x/c --skill b", &[".agents/skills/b", "tests/x/c"]);
    finds(build, "--path tests", &["tests/x/c"]);
}

#[test]
fn dot_folders_give_one_copy_a_name_when_nothing_else_is_there() {
    let build: fn(&mut Repo) -> &mut Repo =
        |repo| repo.skill(".a/skills/a").skill(".claude/skills/a").skill(".agents/skills/a").skill(".claude/skills/b");
    let said = finds(build, "", &[".agents/skills/a", ".claude/skills/b"]);
    assert!(said.contains(".claude/skills/a"), "{said}");
    finds(build, "--skill .claude/skills/a", &[".claude/skills/a"]);
}

#[test]
fn a_root_skill_is_the_whole_tree_unless_others_lie_below() {
    let (sandbox, add) = adding(|repo| repo.file("SKILL.md", "no frontmatter\n").file("docs/x.md", "x"));
    sandbox.ok(&add);
    assert_eq!(sandbox.read(".agents/skills/pack/docs/x.md"), "x");

    let build: fn(&mut Repo) -> &mut Repo = |repo| repo.file("SKILL.md", skill_text("top")).skill("skills/a");
    assert!(finds(build, "", &["skills/a"]).contains("contain other skills"));
    finds(build, "--path .", &["."]);
    finds(build, "--skill .", &["."]);
    finds(|repo| repo.file("SKILL.md", skill_text("top")).skill("references/style"), "", &["."]);
}

#[test]
fn a_nested_skill_stays_inside_its_parent_with_a_warning() {
    let said = finds(|repo| repo.skill("a").skill("a/x"), "", &["a"]);
    assert!(said.contains("a/x/SKILL.md"), "{said}");
    finds(|repo| repo.skill("a").skill("a/x"), "--skill a/x", &["a/x"]);
    finds(|repo| repo.skill("a").skill("a/x"), "--skill x", &["a/x"]);
}

#[test]
fn a_skill_above_the_others_hides_none() {
    let build: fn(&mut Repo) -> &mut Repo = |repo| repo.skill("skills").skill("skills/a").skill("skills/b");
    finds(build, "", &["skills/a", "skills/b"]);
    finds(build, "--skill skills", &["skills"]);
}

#[test]
fn an_internal_skill_is_taken_only_by_name() {
    let build: fn(&mut Repo) -> &mut Repo =
        |repo| repo.skill("a").file("b/SKILL.md", "---\nname: b\ndescription: d\nmetadata:\n  internal: true\n---\n");
    assert!(finds(build, "", &["a"]).contains("(marked internal): b"));
    finds(build, "--skill '*'", &["a"]);
    finds(build, "--skill b", &["b"]);
}

#[test]
fn the_marketplace_and_its_plugins_say_what_is_offered() {
    let offers = |files: &[(&str, &str)], expected: &[&str]| {
        let (sandbox, add) = adding(|repo| {
            repo.skill("skills/a").skill("skills/old/b").skill("extra/c").skill("p/x/skills/d").skill("p/x/more/e");
            files.iter().fold(repo, |repo, (path, text)| repo.file(path, text))
        });
        sandbox.ok(&add);
        assert_eq!(sandbox.ids(), expected, "{files:?}");
    };
    let (market, plugin) = (".claude-plugin/marketplace.json", ".claude-plugin/plugin.json");
    offers(&[(plugin, "\u{feff}{\"skills\": \"./extra/\"}")], &["a", "c"]);
    offers(&[(plugin, r#"{"name": "n"}"#)], &["a", "b", "c", "d", "e"]);
    offers(&[(market, "not JSON")], &["a", "b", "c", "d", "e"]);
    offers(
        &[(market, r#"{"plugins": [{"source": {"source": "github", "repo": "o/r"}}]}"#)],
        &["a", "b", "c", "d", "e"],
    );
    offers(&[(market, r#"{"plugins": [{"source": "./"}]}"#)], &["a", "b"]);
    offers(&[(market, r#"{"plugins": [{"source": "./", "skills": ["./extra/c", "../skills"]}]}"#)], &["c"]);
    let by_name = (market, r#"{"metadata": {"pluginRoot": "./p"}, "plugins": [{"source": "x"}]}"#);
    offers(&[by_name], &["a", "b", "d", "e"]);
    offers(&[by_name, ("p/x/.claude-plugin/plugin.json", r#"{"skills": "./skills"}"#)], &["a", "b", "d"]);
}

#[test]
fn plugin_json_gives_the_default_set() {
    let build: fn(&mut Repo) -> &mut Repo = |repo| {
        repo.skill("s/one/a")
            .skill("s/two/b")
            .skill("s/c")
            .file(".claude-plugin/plugin.json", r#"{"skills": ["./s/one/a", "./s/two/"]}"#)
    };
    assert!(finds(build, "", &["s/one/a", "s/two/b"]).contains("not listed in marketplace.json or plugin.json): s/c"));
    finds(build, "--skill c", &["s/c"]);
}

#[test]
fn near_misses_and_submodules_are_named_when_nothing_is_found() {
    let (sandbox, add) = adding(|repo| repo.file("a/skill.md", skill_text("a")).submodule("skills/b"));
    sandbox.refuses(&add, 2).snapshot();
    assert!(!sandbox.path("packs.toml").exists());
}

#[test]
fn skills_are_chosen_and_excluded_by_id_path_or_glob() {
    let build: fn(&mut Repo) -> &mut Repo =
        |repo| repo.skill("x/pdf").skill("x/pptx").skill("y/zip").file("y/folder/SKILL.md", skill_text("named"));
    finds(build, "--skill named", &["y/folder"]);
    finds(build, "--skill 'p*'", &["x/pdf", "x/pptx"]);
    finds(build, "--skill PDF,y/zip/", &["x/pdf", "y/zip"]);
    finds(build, "--skill 'y/*' --exclude named", &["y/zip"]);
    finds(build, "--exclude x", &["y/folder", "y/zip"]);
    let (sandbox, add) = adding(build);
    sandbox.refuses(&format!("{add} --skill pptz"), 2).snapshot();
    sandbox.ok(&format!("{add} --list")).snapshot();
    assert!(!sandbox.path("packs.toml").exists());
}

#[test]
fn adding_again_adds_to_the_choice_and_removing_takes_from_it() {
    let (sandbox, add) = adding(|repo| repo.skill("a").skill("b").skill("c").skill("examples/d"));
    sandbox.ok(&format!("{add} --skill a"));
    sandbox.ok(&format!("{add} --skill b"));
    assert_eq!(sandbox.ids(), ["a", "b"]);
    sandbox.ok("remove a");
    assert_eq!(sandbox.ids(), ["b"]);
    sandbox.ok("remove b");
    sandbox.ok(&add);
    sandbox.ok("remove b");
    sandbox.ok(&format!("{add} --skill d"));
    assert_eq!(sandbox.ids(), ["a", "c", "d"]);
    sandbox.ok(&format!("{add} --skill b"));
    assert_eq!(sandbox.ids(), ["a", "b", "c", "d"]);
}
