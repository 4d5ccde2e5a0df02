//! Files as editors, Windows and `core.autocrlf` save them.

use super::{ADD, with_pack, with_pinned};
use crate::support::{Run, Sandbox, skill_text, write};

type Saving = (&'static str, fn(&str) -> Vec<u8>);

const SAVINGS: [Saving; 6] = [
    ("with a BOM", |text| format!("\u{feff}{text}").into()),
    ("with CRLF", |text| text.replace('\n', "\r\n").into()),
    ("with trailing blanks", |text| text.replace('\n', " \t\n").into()),
    ("with no final newline", |text| text.trim_end().into()),
    ("with all of those", |text| format!("\u{feff}{}", text.replace('\n', " \r\n").trim_end()).into()),
    ("as UTF-16", |text| {
        format!("\u{feff}{text}").replace('\n', "\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect()
    }),
];

#[test]
fn a_skill_file_means_the_same_and_keeps_its_bytes() {
    let text = |n: usize| {
        format!(
            "---\nname: named-{n}\ndescription: >\n  Résumé of\n  two lines.\nallowed-tools:\n  - Bash(git diff *)\n\
             metadata:\n  version: 1.10\n---\n"
        )
    };
    let saved: Vec<_> = SAVINGS.iter().enumerate().map(|(n, (_, save))| save(&text(n))).collect();
    let (sandbox, _) = with_pack(|repo| {
        saved.iter().enumerate().fold(repo, |repo, (n, bytes)| repo.file(&format!("{n}/SKILL.md"), bytes))
    });
    sandbox.ok(&format!("{ADD} --allow tools"));
    let (listed, grants) = (sandbox.json("list"), sandbox.ok("allow").text());
    assert_eq!(grants.matches("Bash(git diff *)").count(), SAVINGS.len(), "{grants}");
    for (n, (how, _)) in SAVINGS.iter().enumerate() {
        let skill = &listed["skills"][n];
        let description = skill["description"].as_str().unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
        assert_eq!((description.as_str(), skill["version"].as_str()), ("Résumé of two lines.", Some("1.10")), "{how}");
        assert_eq!(sandbox.ok(&format!("show named-{n}")).stdout, saved[n], "{how}");
        assert_eq!(
            std::fs::read(sandbox.path(&format!(".agents/skills/named-{n}/SKILL.md"))).unwrap(),
            saved[n],
            "{how}"
        );
    }
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_manifest_lock_policy_signers_and_statement_mean_the_same() {
    let (sandbox, _) = with_pinned(|repo| repo.skill("a"));
    Run::of(sandbox.program("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", "../key"])).exits(0);
    sandbox.write("../signers", format!("# Reviewers\nann {}", sandbox.read("../key.pub")));
    sandbox.write("../policy.toml", "[policy]\nsigners = 'signers'\nreviews = 1\n");
    let show = "show a --policy ../policy.toml";
    sandbox.refuses(show, 4);
    let review = sandbox.json("review pack --key ../key --policy ../policy.toml");
    let statement = review["reviews"][0]["file"].as_str().unwrap();
    for path in ["packs.toml", "packs.lock", "../policy.toml", "../signers", statement, &format!("{statement}.sig")] {
        let clean = sandbox.read(path);
        for (how, save) in SAVINGS {
            sandbox.write(path, save(&clean));
            let run = sandbox.run(show);
            assert_eq!(run.text(), skill_text("a"), "{path} {how}: {}", run.stderr);
        }
        sandbox.write(path, clean);
    }
}

#[test]
fn a_manifest_can_be_edited_however_it_was_saved() {
    let (sandbox, _) = with_pinned(|repo| repo.skill("a").skill("b"));
    let (manifest, lock) = (format!("# Café\n{}# The end\n", sandbox.read("packs.toml")), sandbox.read("packs.lock"));
    for (how, save) in SAVINGS {
        sandbox.write("packs.toml", save(&manifest));
        sandbox.write("packs.lock", save(&lock));
        sandbox.ok("sync --relock");
        assert_eq!(sandbox.read("packs.lock"), lock, "{how}");
        sandbox.ok("remove b");
        let edited = sandbox.read("packs.toml");
        assert!(edited.contains("# Café") && edited.contains("# The end") && sandbox.ids() == ["a"], "{how}: {edited}");
    }
}

#[test]
fn a_manifest_in_a_legacy_encoding_is_named_and_left_alone() {
    let (sandbox, _) = with_pack(|repo| repo.skill("a"));
    sandbox.write("packs.toml", b"agents = []\n# Caf\xe9\n");
    sandbox.refuses(ADD, 2).snapshot();
    assert_eq!(std::fs::read(sandbox.path("packs.toml")).unwrap(), b"agents = []\n# Caf\xe9\n");
}

#[test]
fn names_and_folders_may_hold_spaces_and_any_script() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("мои навыки");
    repo.file("技能 集/مهارة أولى/SKILL.md", "text").file("技能 集/مهارة أولى/it's 🙂 #1 [a].md", "note").commit();
    let project = sandbox.root.join("Ünï code & co");
    std::fs::create_dir(&project).unwrap();
    let ok = |args: &str| {
        Run::of(sandbox.command(args).current_dir(&project).env("SKILLHOLD_STORE", "../κατάστημα 1")).exits(0)
    };
    ok("add '../repos/мои навыки.git' --path '技能 集' --agent './मेरे कौशल'");
    assert_eq!(ok("resource \"skill:مهارة أولى/it's 🙂 #1 [a].md\"").text(), "note");
    assert!(project.join("मेरे कौशल/مهارة أولى/it's 🙂 #1 [a].md").exists());
    ok("verify --deep --locked");
    ok("remove 'мои навыки'");
    assert!(!project.join("मेरे कौशल/مهارة أولى").exists());
}

#[test]
fn linked_project_files_stay_links() {
    let (sandbox, _) = with_pack(|repo| repo.skill("a"));
    std::os::unix::fs::symlink("config/packs.toml", sandbox.path("packs.toml")).unwrap();
    sandbox.refuses(ADD, 1).snapshot();
    write(&sandbox.path("config/packs.toml"), "# Mine.\n");
    sandbox.ok(ADD);
    assert!(sandbox.path("packs.toml").is_symlink() && sandbox.read("packs.toml").contains("[packs.pack]"));
}

#[test]
fn only_an_unchanged_block_is_taken_out_of_agents_md() {
    let (sandbox, _) = with_pinned(|repo| repo.skill("a"));
    let manifest = sandbox.read("packs.toml");
    let want = |wanted: bool| sandbox.write("packs.toml", format!("agents-md = {wanted}\n{manifest}"));
    let prose = "Between `<!-- skillhold:start -->` and `<!-- skillhold:end -->` is a block.\n";
    sandbox.write("AGENTS.md", prose);
    want(true);
    sandbox.ok("sync");
    let with_block = sandbox.read("AGENTS.md");
    assert!(with_block.starts_with(prose) && with_block.contains("skillhold search"));
    want(false);
    let reworded = with_block.replace("## Skills", "## Our skills");
    for (before, after) in [(&with_block.replace('\n', " \r\n"), prose.trim_end()), (&reworded, reworded.trim_end())] {
        sandbox.write("AGENTS.md", before);
        sandbox.ok("sync");
        assert_eq!(sandbox.read("AGENTS.md").trim_end(), after);
    }
    want(true);
    sandbox.write("AGENTS.md", SAVINGS[5].1(prose));
    sandbox.refuses("sync", 2).snapshot();
}
