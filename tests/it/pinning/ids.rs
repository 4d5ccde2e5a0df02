//! How skills get their ids.

use super::adding;
use crate::support::{Sandbox, skill_text};

#[test]
fn a_name_that_is_missing_or_breaks_the_rules_gives_way_to_the_folder() {
    let (sandbox, add) = adding(|repo| {
        repo.file("no-name/SKILL.md", "---\ndescription: d\n---\n").file("dots/SKILL.md", "---\nname: ..\n---\n");
        repo.file("My Skill é/SKILL.md", "---\nname: x:y\ndescription: d\n---\n")
            .file("folder/SKILL.md", "---\nid: native\nlabel: N\ndescription: d\n---\n")
    });
    sandbox.ok(&add).snapshot();
    assert_eq!(sandbox.ids(), ["My Skill é", "dots", "native", "no-name"]);
    sandbox.ok("show 'my skill É'");
    sandbox.colleague().ok("sync --locked");
}

#[test]
fn a_newcomer_whose_id_is_taken_gets_a_qualified_one() {
    let sandbox = Sandbox::new();
    let (mut first, mut second) = (sandbox.repo("zeta"), sandbox.repo("My_Pack"));
    first.skill("a").commit();
    let text = skill_text("a") + "second\n";
    second.file("a/SKILL.md", &text).skill("skillhold").commit();
    sandbox.ok(&format!("add {}", first.url()));
    sandbox.ok(&format!("add {}", second.url())).snapshot();
    assert_eq!(sandbox.ids(), ["a", "my-pack-a", "my-pack-skillhold"]);
    assert!(sandbox.read("packs.toml").contains(r#"a = "my-pack-a""#));
    assert_eq!(sandbox.ok("show my-pack-a").text(), text);
    assert_eq!(sandbox.read(".agents/skills/my-pack-a/SKILL.md"), text.replace("name: a", "name: my-pack-a"));
    assert_eq!(sandbox.read(".agents/skills/a/SKILL.md"), skill_text("a"));
    sandbox.ok("verify --deep");

    let before = sandbox.read("packs.lock");
    sandbox.ok("sync --relock");
    assert_eq!(sandbox.read("packs.lock"), before);
}

#[test]
fn twins_in_one_pack_are_told_apart_by_path() {
    let (sandbox, add) = adding(|repo| {
        repo.skill("plugins/db/skills/a")
            .file("plugins/web/skills/a/SKILL.md", skill_text("a") + "Web.")
            .file("A/SKILL.md", "x")
    });
    sandbox.ok(&add);
    assert_eq!(sandbox.ids(), ["A", "db-a", "web-a"]);
    assert!(sandbox.read("packs.toml").contains(r#""plugins/web/skills/a" = "web-a""#));
    sandbox.colleague().ok("sync --locked");
}

#[test]
fn a_rename_must_be_a_free_and_valid_id() {
    let (sandbox, add) = adding(|repo| repo.skill("a").skill("b"));
    sandbox.refuses(&format!("{add} --rename a=../x"), 2);
    sandbox.refuses(&format!("{add} --rename a=skillhold"), 2).snapshot();
    sandbox.ok(&format!("{add} --rename a=c"));
    assert_eq!(sandbox.ids(), ["b", "c"]);
    sandbox.refuses(&format!("{add} --rename a=b"), 2).snapshot();
}

#[test]
fn two_repositories_with_one_name_get_two_pack_names() {
    let sandbox = Sandbox::new();
    for (repo, skill) in [("one/skills", "a"), ("two/skills", "b")] {
        let mut repo = sandbox.repo(repo);
        repo.skill(skill).commit();
        sandbox.ok(&format!("add {}", repo.url()));
    }
    let packs = sandbox.json("packs");
    assert_eq!((&packs["packs"][0]["name"], &packs["packs"][1]["name"]), (&"one-skills".into(), &"two-skills".into()));
}
