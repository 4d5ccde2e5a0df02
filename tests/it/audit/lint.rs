//! `lint` on an author's folder.

use serde_json::json;

use crate::support::{Sandbox, skill_text};

fn flawed() -> Sandbox {
    let sandbox = Sandbox::new();
    for (path, text) in [
        ("skills/a/SKILL.md", skill_text("a") + "See [it](../../docs/list.md).\nAnd [this](gone.md).\n"),
        ("skills/b/SKILL.md", skill_text("b") + "Read ../../tests/c/SKILL.md.\nRun ~/.claude/skills/b/go.sh.\n"),
        ("skills/hooked/SKILL.md", "---\nname: hooked\ndescription: d\nhooks: [x]\n---\n".into()),
        ("skills/tools/SKILL.md", "---\nname: tools\nallowed-tools: Read\n---\n".into()),
        ("skills/linked/SKILL.md", skill_text("linked")),
        ("tests/c/SKILL.md", skill_text("c")),
        ("docs/list.md", "One.\n".into()),
    ] {
        sandbox.write(&format!("kit/{path}"), text);
    }
    std::os::unix::fs::symlink("nowhere", sandbox.path("kit/skills/linked/dangles")).unwrap();
    sandbox
}

#[test]
fn it_names_file_and_line_and_writes_nothing() {
    let sandbox = flawed();
    sandbox.run("lint kit").exits(4).snapshot();
    assert!(!sandbox.path("packs.toml").exists() && !sandbox.store().exists());
    sandbox.ok("lint kit --ignore broken-link,missing-skill,cannot-pin,specification");
    sandbox.refuses("lint nowhere", 2).snapshot();
    sandbox.refuses("lint kit/docs", 2).snapshot();
}

#[test]
fn it_foretells_what_add_does() {
    let sandbox = flawed();
    std::fs::remove_dir_all(sandbox.path("kit/skills/linked")).unwrap();
    let lint = sandbox.run("lint kit --format json").exits(4).json();
    sandbox.ok("add ./kit --agent agents");
    let skills = lint["skills"].as_array().unwrap();
    assert_eq!(Vec::from_iter(skills.iter().map(|skill| skill["id"].as_str().unwrap())), sandbox.ids());
    for skill in skills {
        let copy = sandbox.path(".agents/skills").join(skill["id"].as_str().unwrap());
        assert_eq!((&skill["copied"], skill["carried"] == 1), (&json!(copy.exists()), copy.join("_pack").exists()));
    }
}

#[test]
fn sarif_has_each_place_from_where_the_folder_was_named() {
    let sarif = flawed().run("lint ./kit/ --format sarif").exits(4).json();
    let run = &sarif["runs"][0];
    let found = run["results"].as_array().unwrap().iter().find(|result| result["ruleId"] == "broken-link").unwrap();
    let place = &found["locations"][0]["physicalLocation"];
    assert_eq!(
        (&place["artifactLocation"]["uri"], &found["level"]),
        (&json!("kit/skills/a/SKILL.md"), &json!("error"))
    );
    assert_eq!(place["region"]["startLine"], skill_text("a").lines().count() + 2);
}

#[test]
fn a_pack_that_overfills_a_prompt_fails_only_on_request() {
    let sandbox = Sandbox::new();
    for number in 0..16 {
        sandbox.write(
            &format!("s{number}/SKILL.md"),
            format!("---\nname: s{number}\ndescription: {}\n---\n", "x".repeat(1000)),
        );
    }
    sandbox.ok("lint").snapshot();
    sandbox.run("lint --fail-on medium").exits(4);
}
