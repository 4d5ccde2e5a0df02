use std::fs;

use serde_json::json;

use super::client::{Client, ERAS};
use super::*;
use crate::support::{Run, skill_text};

const ALPHA: &str = "skill://tools/alpha/SKILL.md";

fn listed(client: &mut Client) -> Vec<String> {
    each(&client.ask("skills/list", json!({}))["skills"], "frontmatter/name").into_iter().map(str::to_owned).collect()
}

#[test]
#[ignore = "needs Node"]
fn tools_and_resources_work_in_both_eras() {
    let (sandbox, _) = project("--agent none", |repo| {
        repo.file("skills/alpha/logo 1.bin", b"\xff\x00");
    });
    sandbox.write("notes.txt", "PRIVATE");
    for era in ERAS {
        let mut client = Client::start(&sandbox, era, "");
        assert_eq!(client.ask("version", json!({})) == "2026-07-28", era == "modern");
        let tools = &client.ask("tools/list", json!({}))["tools"];
        assert_eq!(each(tools, "name"), ["get_skill", "search_skills", "read_resource"]);
        assert!(tools.as_array().unwrap().iter().all(|tool| tool["annotations"]["readOnlyHint"] == true));

        let all = client.tool("get_skill", json!({ "category": "", "version": null }));
        assert_eq!(all, "The skills, by category.\n\n## external\n\nalpha, beta\n\n");
        let alpha = client.tool("get_skill", json!({ "skill_name": "alpha" }));
        assert!(alpha.starts_with("Skill alpha (pack tools, pinned at ") && alpha.ends_with(&skill_text("alpha")));
        assert_eq!(client.tool("search_skills", json!({ "query": "beta" })), "- beta: The beta skill.\n");
        assert_eq!(client.tool("search_skills", json!({ "query": "zzzzqq" })), "No skill matches.\n");
        client.tool_fails("get_skill", json!({ "skill_name": "alpha", "page": 2 }), "the text has 1 page");
        for (arguments, text) in [
            (json!({ "locator": "skill:alpha/references/notes.md" }), "Notes.\n"),
            (json!({ "uri": ALPHA, "lines": "2-2" }), "name: alpha\n"),
            (json!({ "locator": "repo:LICENSE" }), "Terms.\n"),
        ] {
            assert_eq!(client.tool("read_resource", arguments), text);
        }
        client.tool_fails("get_skill", json!({ "skill_name": "alpha", "version": "9" }), "no pinned version");
        client.tool_fails("get_skill", json!({ "name": "alpha" }), "skill_name");
        client.tool_fails("read_resource", json!({ "locator": "project:notes.txt" }), "--allow-project-files");
        assert_eq!(client.ask("tools/call", json!({ "name": "write" }))["error"]["code"], -32602);

        assert_eq!(each(&client.ask("resources/list", json!({}))["resources"], "name"), ["alpha", "beta"]);
        assert_eq!(client.at("resources/read", ALPHA)["contents"][0]["text"], skill_text("alpha"));
        assert_eq!(client.at("resources/read", "skill://tools/alpha/logo%201.bin")["contents"][0]["blob"], "/wA=");
        for uri in ["skill://tools/alpha/none", "skill://other/alpha/SKILL.md", "skill://tools/alpha/../beta/SKILL.md"]
        {
            let code = if era == "modern" { -32602 } else { -32002 };
            assert_eq!(client.at("resources/read", uri)["error"]["code"], code, "{uri}");
        }
    }
    let mut client = Client::start(&sandbox, "modern", "--allow-project-files");
    assert_eq!(client.tool("read_resource", json!({ "locator": "project:notes.txt" })), "PRIVATE");
}

#[test]
#[ignore = "needs Node"]
fn the_extension_gives_entries_that_the_client_verifies() {
    let typed = "---\r\nname: typed\r\nsettings:\r\n  version: 1.10\r\n  flags: [true, yes, ~, '2', 2026-01-02]\r\n  none:\r\n\
                 description: >\r\n  Folded\r\n  text.\r\n---\r\nBody\r\n";
    let (sandbox, repo) = project("--agent none --rename beta=second", |repo| {
        repo.file("skills/typed/SKILL.md", typed).file("skills/alpha/é #1.md", "Odd.\n");
    });
    let mut client = Client::start(&sandbox, "modern", "");
    assert_eq!(listed(&mut client), ["alpha", "second", "typed"]);
    let entry = &client.at("skills/get", ALPHA)["skill"];
    let head = skill_text("alpha");
    assert_eq!(
        entry["resources"][0],
        json!({ "uri": ALPHA, "digest": format!("sha256:{}", sha256(&head)), "size": head.len() })
    );
    let commit = repo.git(&["rev-parse", "main"]);
    assert_has(&entry["_meta"]["skillhold/provenance"], json!({ "pack": "tools", "pinned": true, "commit": commit }));
    for (id, path, text) in [
        ("alpha", "SKILL.md", head.as_str()),
        ("alpha", "%C3%A9%20%231.md", "Odd.\n"),
        ("typed", "SKILL.md", typed),
        ("second", "SKILL.md", &skill_text("beta").replace("name: beta", "name: second")),
    ] {
        let file = client.ask("load", json!({ "uri": format!("skill://tools/{id}/SKILL.md"), "path": path }));
        assert_eq!(file["text"], text, "{file}");
    }
    let folder = &client.at("resources/directory/read", "skill://tools/alpha")["resources"];
    assert_eq!(each(folder, "name"), ["SKILL.md", "references", "é #1.md"]);
    assert_has(&folder[1], json!({ "uri": "skill://tools/alpha/references", "mimeType": "inode/directory" }));
    assert_eq!(client.at("resources/directory/read", ALPHA)["error"]["code"], -32602);
    assert_eq!(client.at("skills/get", "skill://tools/alpha/references/SKILL.md")["error"]["code"], -32602);
    assert_eq!(
        client.at("skills/get", "skill://skillhold/skillhold/SKILL.md")["skill"]["frontmatter"]["name"],
        "skillhold"
    );
}

#[test]
#[ignore = "needs Node"]
fn skills_that_the_extension_cannot_carry_are_reached_by_tools() {
    let repaired = "---\nname: repaired\ndescription: Use when: tests fail\n---\n";
    let native = "---\nid: native\ndescription: The other dialect.\n---\n";
    let (sandbox, _) = project("--agent none", |repo| {
        repo.file("skills/repaired/SKILL.md", repaired).file("skills/native/SKILL.md", native);
        repo.skill("skills/heavy")
            .file("skills/heavy/data", vec![b'x'; 16 << 20])
            .skill("skills/many")
            .skill("skills/most");
        for number in 0..511 {
            repo.file(&format!("skills/many/{number}"), "x").file(&format!("skills/most/{number}"), "x");
        }
        repo.file("skills/many/extra", "x");
        repo.file("skills/numeric/SKILL.md", "---\nname: numeric\ndescription: b\nmetadata:\n  version: 1.0\n---\n");
        repo.file("skills/blank/SKILL.md", "---\nname: blank\ndescription: b\ncompatibility:\n---\n");
    });
    let mut client = Client::start(&sandbox, "modern", "");
    assert_eq!(listed(&mut client), ["alpha", "beta", "most"]);
    let numeric = client.at("skills/get", "skill://tools/numeric/SKILL.md");
    assert_eq!(numeric["error"]["code"], "INVALID_RESULT", "the server gives it, and this client is strict");
    for (id, text) in
        [("repaired", repaired), ("native", native), ("many", &skill_text("many")), ("heavy", &skill_text("heavy"))]
    {
        let error = client.at("skills/get", &format!("skill://tools/{id}/SKILL.md"));
        assert!(error["error"]["message"].as_str().unwrap().contains("get_skill"), "{error}");
        assert!(client.tool("get_skill", json!({ "skill_name": id })).ends_with(text));
    }
}

#[test]
#[ignore = "needs Node"]
fn a_running_server_follows_the_lock_and_the_policy() {
    let sandbox = Sandbox::new();
    let mut client = Client::start(&sandbox, "modern", "");
    assert!(listed(&mut client).is_empty());
    let mut repo = sandbox.repo("tools");
    repo.skill("alpha").file("risky/SKILL.md", SHELL_SKILL).commit();
    sandbox.ok(&format!("add {} --agent none", repo.url()));
    assert_eq!(listed(&mut client), ["alpha", "risky"]);

    // The new lock has the length and the time of the old one.
    let before = fs::metadata(sandbox.path("packs.lock")).unwrap();
    let changed = skill_text("alpha").replace("How", "Why");
    repo.file("alpha/SKILL.md", &changed).commit();
    sandbox.ok("update");
    let lock = fs::File::options().write(true).open(sandbox.path("packs.lock")).unwrap();
    lock.set_modified(before.modified().unwrap()).unwrap();
    assert_eq!(lock.metadata().unwrap().len(), before.len());
    assert_eq!(client.at("resources/read", ALPHA)["contents"][0]["text"], changed);

    let lock = sandbox.read("packs.lock");
    sandbox.write("packs.lock", "<<<<<<< ours\n");
    assert_eq!(client.at("resources/read", ALPHA)["error"]["code"], -32603);
    sandbox.write("packs.lock", lock);

    set_policy(&sandbox, DENY_SHELL);
    assert_eq!(listed(&mut client), ["alpha"]);
    assert!(
        client.tool("search_skills", json!({ "query": "risky" })).starts_with("No skill matches.\n\nLeft out: risky")
    );
    client.tool_fails("get_skill", json!({ "skill_name": "risky" }), "refused");
    client.tool_fails("read_resource", json!({ "locator": "repo:risky/SKILL.md" }), "refused");
    assert_eq!(client.at("resources/read", "skill://tools/risky/SKILL.md")["error"]["code"], -32602);
}

#[test]
#[ignore = "needs Node"]
fn a_broken_skill_or_pack_spoils_no_other() {
    let (sandbox, _) = plain_project();
    add_extra(&sandbox);
    let mut client = Client::start(&sandbox, "modern", "");
    assert_eq!(client.at("resources/read", ALPHA)["contents"][0]["text"], skill_text("alpha"));
    tamper(&sandbox, skill_text("alpha"));
    assert_eq!(client.at("resources/read", ALPHA)["error"]["code"], -32603);
    client.tool_fails("get_skill", json!({ "skill_name": "alpha" }), "differs from the lock");
    assert_eq!(listed(&mut client), ["beta", "gamma"]);
    let found = client.tool("search_skills", json!({ "query": "alpha beta" }));
    assert!(found.starts_with("- beta: The beta skill.\n\nLeft out: skill alpha"), "{found}");
    let category = client.tool("get_skill", json!({ "category": "external" }));
    assert!(
        category.contains("- alpha: unavailable: ") && category.ends_with("- beta: The beta skill.\n"),
        "{category}"
    );

    make_stale(&sandbox);
    assert_eq!(listed(&mut client), ["gamma"]);
    assert!(
        client.tool("search_skills", json!({ "query": "beta gamma" })).starts_with("- gamma: The gamma skill.\n\nLeft")
    );
    assert!(client.tool("get_skill", json!({})).starts_with("The skills, by category.\n\n## other\n\ngamma\n\n\nLeft"));
    client.tool_fails("get_skill", json!({ "skill_name": "beta" }), "out of date");
}

#[test]
#[ignore = "needs Node"]
fn each_file_gets_a_receipt_or_is_not_sent() {
    let (sandbox, _) = project("--agent none --rename beta=second", |_| {});
    let mut client = Client::start(&sandbox, "modern", "--receipt --task-id T --stage S");
    listed(&mut client);
    client.at("resources/read", "skill://tools/second/SKILL.md");
    client.tool("get_skill", json!({ "skill_name": "alpha" }));
    client.tool("read_resource", json!({ "locator": "repo:LICENSE" }));
    assert_eq!(
        each(&sandbox.json("receipts check")["receipts"], "resources/0/id"),
        ["second", "alpha", "repo:LICENSE"]
    );
    fs::remove_dir_all(sandbox.path(".skillhold/context")).unwrap();
    sandbox.write(".skillhold/context", "");
    assert_eq!(client.at("resources/read", ALPHA)["error"]["code"], -32603);
    client.tool_fails("get_skill", json!({ "skill_name": "alpha" }), "receipt could not be saved");
}

#[test]
#[ignore = "needs Node"]
fn a_long_list_comes_in_pages() {
    let (sandbox, _) = project("--agent none", |repo| {
        for number in 0..399 {
            repo.skill(&format!("skills/s{number}"));
        }
    });
    let mut client = Client::start(&sandbox, "modern", "");
    assert_eq!(listed(&mut client), sandbox.ids());
    assert_eq!(each(&client.ask("resources/list", json!({}))["resources"], "name"), sandbox.ids());
}

#[test]
fn the_server_answers_what_it_was_sent_and_ends_with_its_input() {
    let (sandbox, _) = plain_project();
    assert_eq!(sandbox.ok("mcp").text(), "");
    let hello =
        json!({ "protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } });
    let lines = [
        json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello }).to_string(),
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }).to_string(),
        "not JSON".to_owned(),
        json!({ "jsonrpc": "2.0", "id": 2, "method": "skills/list", "params": { "cursor": "x" } }).to_string(),
        json!({ "jsonrpc": "2.0", "id": 3, "method": "resources/read", "params": { "uri": ALPHA } }).to_string(),
    ];
    sandbox.write("requests", lines.join("\n") + "\n");
    let run = Run::of(sandbox.command("mcp").stdin(fs::File::open(sandbox.path("requests")).unwrap())).exits(0);
    let replies: Vec<Value> = run.text().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let reply = |id: i32| replies.iter().find(|reply| reply["id"] == id).unwrap();
    assert_eq!(reply(2)["error"]["code"], -32602);
    assert_eq!(reply(3)["result"]["contents"][0]["text"], skill_text("alpha"));
}

#[test]
#[ignore = "needs Node"]
fn a_long_skill_comes_in_pages_with_an_outline() {
    let parts = (0..9).map(|part| format!("## Part {part}\n\n{}\n", "A line of text.\n".repeat(300)));
    let text = skill_text("long") + &parts.collect::<String>();
    let (sandbox, _) = project("--agent none", |repo| {
        repo.file("skills/long/SKILL.md", &text);
    });
    let mut client = Client::start(&sandbox, "modern", "");
    let pages = [1, 2, 3, 4].map(|page| client.tool("get_skill", json!({ "skill_name": "long", "page": page })));
    assert!(pages[0].contains("Page 1 of 4.\n\nOn later pages:\n- Part 2 (page 2)\n"), "{:.400}", pages[0]);
    assert!(pages[0].ends_with("with the same arguments and page=2.]\n") && pages[3].ends_with("the last page.]\n"));
    let content = |page: &String| {
        let start = page.find("---\nname").or_else(|| page.find("## Part")).unwrap();
        assert!(page.len() < 18_000);
        page[start..page.rfind("\n[End of page").unwrap()].to_owned()
    };
    assert_eq!(pages.iter().map(content).collect::<String>(), text);
}
