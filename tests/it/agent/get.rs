use serde_json::json;

use super::*;
use crate::support::skill_text;

#[test]
fn get_goes_from_categories_to_one_skill() {
    let manual = "---\nname: manual\ndescription: By hand.\nversion: 1.10\ndisable-model-invocation: true\n\
                  parameters:\n  depth: {type: integer}\n---\n";
    let (sandbox, _) = project("--agent none", |repo| {
        repo.file("skills/manual/SKILL.md", manual);
    });
    add_extra(&sandbox);
    sandbox.write(".agents/skills/own/SKILL.md", skill_text("own"));
    let categories = &sandbox.ok("get").json()["categories"];
    assert_eq!(each(categories, "category"), ["external", "other", "project"]);
    assert_has(&categories[0], json!({ "count": 3, "skills": ["alpha", "beta", "manual"] }));
    assert_has(&categories[2]["packs"][0], json!({ "source": "project", "pinned": false }));

    let category = sandbox.json("get --category ' External '");
    assert_eq!(category["category"], "external");
    assert_has(
        &category["skills"][2],
        json!({ "name": "manual", "description": "By hand.", "version": "1.10", "pack": "tools" }),
    );
    assert_has(
        &sandbox.json("get --category external --skill-name manual"),
        json!({
            "category": "external", "name": "manual", "version": "1.10", "description": "By hand.",
            "parameters": { "depth": { "type": "integer" } }, "source_code": manual, "label": "Tools", "pinned": true,
        }),
    );
    assert_has(&sandbox.json("get --skill-name alpha"), json!({ "parameters": {}, "version": null }));
}

#[test]
fn what_is_unknown_is_an_error_that_says_what_is_known() {
    let (sandbox, _) = plain_project();
    add_extra(&sandbox);
    sandbox.refuses("get --category none", 2).snapshot();
    sandbox.refuses("get --category other --skill-name alpha", 2).snapshot();
    sandbox.refuses("get --skill-name alpah", 2).snapshot();
    sandbox.refuses("get --skill-name alpha --version 9", 2).snapshot();
    sandbox.refuses("get --version 9", 2);
}

#[test]
fn damage_fails_closed() {
    let (sandbox, _) = plain_project();
    add_extra(&sandbox);
    tamper(&sandbox, skill_text("alpha"));
    sandbox.refuses("get --skill-name alpha", 3);
    sandbox.refuses("get --category external", 3);
    sandbox.ok("get --skill-name beta");
    make_stale(&sandbox);
    sandbox.refuses("get", 3);
    sandbox.refuses("get --category external", 3);
    sandbox.ok("get --category other");
    sandbox.ok("get --category other --skill-name gamma");
}

#[test]
fn a_refused_skill_is_listed_without_its_text() {
    let (sandbox, _) = project("--agent none", |repo| {
        repo.file("skills/risky/SKILL.md", SHELL_SKILL);
    });
    set_policy(&sandbox, DENY_SHELL);
    sandbox.refuses("get --skill-name risky", 4);
    let risky = &sandbox.json("get --category external")["skills"][2];
    assert_has(risky, json!({ "name": "risky", "description": "" }));
    assert!(risky["unavailable"].as_str().unwrap().contains("refused"));
}
