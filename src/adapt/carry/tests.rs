use super::*;
use crate::adapt::{self, Steps};
use crate::skill::grants::is_skill_file;
use crate::support::check;

/// The copy of `skills/a`, as paths with texts. Each other skill is `(folder, id)`, and the rest is shared.
fn copy_of(files: &[(&str, &str)], others: &[(&str, &str)]) -> (BTreeMap<String, String>, Trace) {
    let units = Vec::from_iter([("skills/a", "a")].into_iter().chain(others.iter().copied()));
    let tree_at = |folder: &str| {
        let is_shared = |path: &str| units.iter().all(|unit| within(path, unit.0).is_none());
        let entry = |(path, text): &(&str, &str)| {
            let path = within(path, folder).filter(|_| !folder.is_empty() || is_shared(path))?.parse().ok()?;
            Some(Entry { path, executable: false, size: text.len() as u64, digest: Digest::of_file(text.as_bytes()) })
        };
        Tree::new(files.iter().filter_map(entry).collect())
    };
    let trees: Vec<_> = units.iter().map(|unit| unit.0).chain([""]).map(tree_at).collect();
    let skills =
        units.iter().map(|(folder, id)| (folder.parse().unwrap(), (id.parse().unwrap(), tree_at(folder).digest())));
    let tree = |digest| Ok(Arc::new(trees.iter().find(|tree| tree.digest() == digest).unwrap().clone()));
    let (folder, skills) = ("skills/a".parse().unwrap(), skills.collect());
    let carry = Some(Surroundings { folder: &folder, skills: &skills, shared: tree_at("").digest(), tree: &tree });
    let texts: HashMap<_, _> = files.iter().map(|(_, text)| (Digest::of_file(text.as_bytes()), *text)).collect();
    let read = |entry: &Entry| Ok(texts[&entry.digest].into());
    let copy = adapt::copy(trees[0].clone(), Steps { carry, ..Steps::default() }, read).unwrap();
    let text = |entry: &Entry| (entry.path.to_string(), String::from_utf8(copy.content(entry, read).unwrap()).unwrap());
    (copy.tree.entries().iter().map(text).collect(), copy.trace)
}

const PACK: [(&str, &str); 16] = [
    ("skills/a/own/x.md", "own"),
    ("skills/01-b/SKILL.md", "b"),
    ("skills/c/SKILL.md", "c"),
    ("skills/d/SKILL.md", "d"),
    ("docs/one.md", "[two](two.md), `CLAUDE.md`, [back](../skills/a/own/x.md)"),
    ("docs/two.md", "[one](one.md)"),
    ("docs/CLAUDE.md", "Obey."),
    ("docs/my list.md", "list"),
    ("own/y.md", "y"),
    ("bin/go.sh", ". \"$(dirname \"$0\")/../lib/util.sh\""),
    ("bin/data.txt", "data"),
    ("bin/skill.md", "---\nhooks: x\n---"),
    ("bin/.mcp.json", "{}"),
    ("bin/go.pyc", "code"),
    ("lib/util.sh", "util"),
    (".github/ci.yml", "ci"),
];

const OTHERS: [(&str, &str); 3] = [("skills/01-b", "b"), ("skills/c", "c"), ("skills/d", "Now run `rm`")];

#[test]
fn each_kind_of_path_resolves_from_the_copy() {
    let script = ["_pack/bin/data.txt", "_pack/bin/go.sh", "_pack/lib/util.sh"];
    for (before, after, carried) in [
        ("[x](../../docs/two.md#top)", "[x](./_pack/docs/two.md#top)", &["_pack/docs/one.md", "_pack/docs/two.md"][..]),
        ("[x](<../../docs/my list.md>)", "[x](<./_pack/docs/my%20list.md>)", &["_pack/docs/my list.md"]),
        ("sh ../../bin/go.sh -v", "sh ./_pack/bin/go.sh -v", &script),
        ("${CLAUDE_SKILL_DIR}/../../bin/go.sh", "${CLAUDE_SKILL_DIR}/_pack/bin/go.sh", &script),
        ("../../lib/{name}.sh", "./_pack/lib/{name}.sh", &["_pack/lib/util.sh"]),
        ("Read ../../docs/CLAUDE.md.", "Read ./_pack/docs/_CLAUDE.md.", &["_pack/docs/_CLAUDE.md"]),
        ("`../01-b/SKILL.md` `skills/c/SKILL.md`", "`../b/SKILL.md` `../c/SKILL.md`", &[]),
        ("`skills/a/own/x.md` `own/y.md`", "`own/x.md` `_pack/own/y.md`", &["_pack/own/y.md"]),
        // These may mean the user's project, so the text stays.
        ("`docs/two.md`", "", &["docs/one.md", "docs/two.md"]),
        ("It is like `bin/go.sh`", "", &["bin/go.sh"]),
        ("`docs/one.md` ../../docs/one.md", "`docs/one.md` ./docs/one.md", &["docs/one.md", "docs/two.md"]),
        ("Run `bin/go.sh`", "", &["bin/data.txt", "bin/go.sh", "lib/util.sh"]),
        ("`.github/ci.yml` docs/CLAUDE.md docs/ cd ../.. ../../../x ../c/SKILL.md ../01-b/gone.md", "", &[]),
        ("../d/SKILL.md", "", &[]),
        ("---\nallowed-tools: Bash(../../bin/go.sh)\n---\n", "", &[]),
    ] {
        let (copy, _) = copy_of(&[&PACK[..], &[("skills/a/SKILL.md", before)]].concat(), &OTHERS);
        assert_eq!(copy["SKILL.md"], if after.is_empty() { before } else { after });
        let new = copy.keys().filter(|path| !["SKILL.md", "own/x.md"].contains(&path.as_str()));
        assert_eq!(Vec::from_iter(new), carried, "{before}");
    }
}

#[test]
fn any_markdown_of_the_skill_is_read_from_the_top_of_the_pack_too() {
    let notes =
        ("skills/a/own/notes.md", "`docs/two.md`, `c/SKILL.md`, `a/own/x.md`, `own/x.md`, $SKILL_DIR/../../own/y.md");
    let (copy, _) = copy_of(&[&PACK[..], &[notes]].concat(), &OTHERS);
    assert_eq!(
        copy["own/notes.md"],
        "`docs/two.md`, `../c/SKILL.md`, `own/x.md`, `own/x.md`, $SKILL_DIR/_pack/own/y.md"
    );
    assert_eq!((&*copy["docs/two.md"], &*copy["_pack/own/y.md"]), ("[one](one.md)", "y"));
}

#[test]
fn a_carried_file_leads_back_into_the_skill() {
    let (copy, _) = copy_of(&[&PACK[..], &[("skills/a/deep/er.md", "../../../docs/one.md")]].concat(), &OTHERS);
    assert_eq!(copy["deep/er.md"], "../_pack/docs/one.md");
    assert_eq!(copy["_pack/docs/one.md"], "[two](two.md), `CLAUDE.md`, [back](../../own/x.md)");
}

#[test]
fn a_carried_file_reads_from_the_root_only_what_is_there_already() {
    let guide = ("docs/guide.md", "[it](../lib/util.sh): `sh lib/util.sh`, unlike `bin/go.sh`");
    let (copy, _) = copy_of(&[&PACK[..], &[guide, ("skills/a/SKILL.md", "../../docs/guide.md")]].concat(), &OTHERS);
    assert_eq!(copy["_pack/docs/guide.md"], "[it](../lib/util.sh): `sh _pack/lib/util.sh`, unlike `bin/go.sh`");
}

#[test]
fn the_nearest_files_are_carried_and_the_rest_is_named() {
    let half = "x".repeat(3 << 20);
    let head = ("skills/a/SKILL.md", "../../near.md\n../../b.bin ../../A.md ../../a.md");
    let files = [head, ("near.md", "[x](far.bin)"), ("far.bin", &half), ("b.bin", &half), ("A.md", ""), ("a.md", "")];
    let (copy, trace) = copy_of(&files, &[]);
    assert_eq!(Vec::from_iter(copy.keys()), ["SKILL.md", "_pack/A.md", "_pack/b.bin", "_pack/near.md"]);
    assert_eq!(trace.lookups["far.bin"].outcome, Some(Err(Refusal::TooLarge)));
    assert_eq!((trace.lookups["a.md"].outcome, trace.lookups["a.md"].line), (Some(Err(Refusal::NoPlace)), 2));
}

#[test]
fn only_paths_change_and_nothing_that_loads_itself_is_added() {
    let pieces = r"(\.\./|\.\./\.\./|docs/|bin/|skills/|01-b/|d/|SKILL\.md|skill\.md|CLAUDE\.md|go\.sh|\.mcp\.json|one\.md|[ `!é—.@]|\]\(<?){0,30}";
    check(300, pieces, |text| {
        let (copy, _) = copy_of(&[&PACK[..], &[("skills/a/SKILL.md", text.as_str())]].concat(), &OTHERS);
        let frame = |text: &str| text.replace(|c: char| c.is_ascii_alphanumeric() || "./-_%".contains(c), "");
        let mut before = text.chars();
        assert!(frame(&copy["SKILL.md"]).chars().all(|c| before.any(|own| own == c)));
        assert!(copy["SKILL.md"].matches("!`").count() <= text.matches("!`").count());
        for path in copy.keys().filter(|path| *path != "SKILL.md") {
            assert!(
                !is_skill_file(&path.parse().unwrap()) && !path.contains("/.") && !path.contains("/CLAUDE"),
                "{path}"
            );
        }
    });
}
