//! No link in a checkout leads out of it or into `.git`.

use super::checkout;
use crate::support::{Sandbox, write};

/// Every file and its content outside the project and in `.git`.
fn beyond(sandbox: &Sandbox) -> String {
    sandbox.shell("find .git ../outside -type f -exec cksum {} + | sort").text()
}

#[test]
fn no_path_that_skillhold_opens_leads_out_or_into_git() {
    let cases = [
        ("AGENTS.md", "file", "sed -i '1i agents-md = true' packs.toml", "sync --locked"),
        ("packs.toml", "file", "", "list"),
        ("packs.toml", "file", "", "export ../a.tar.zst"),
        ("packs.lock", "file", "", "sync --relock"),
        ("packs.lock", "absent", "", "sync"),
        ("packs.reviews", "", "", "export ../a.tar.zst"),
        ("packs.reviews", "", "touch signers; printf '[policy]\nsigners = \"signers\"' >> packs.toml", "show a"),
        ("packs.reviews/x.rejection", "file", "printf '[policy]\ndeny = []' >> packs.toml", "show a"),
        ("signers", "file", "printf '[policy]\nsigners = \"signers\"' >> packs.toml", "show a"),
        (".skillhold", "", "", "receipts list"),
        (".skillhold/state", "", "", "remove pack"),
        (".claude", "", "", "hook claude --install"),
        (".claude/settings.json", "absent", "", "hook claude --install"),
        (".agents/skills", "", "", "sync"),
        (".agents/skills", "", "", "verify"),
        (".agents/skills", "", "", "diff --installed"),
        ("vendor", "", "", "export vendor/packs"),
        ("out", "", "", "export out/a.tar.zst"),
        ("out", "", "", "report out/page.html"),
        ("skills-lock.json", "file", "", "import"),
    ];
    let (sandbox, _repo) = checkout();
    for folder in ["../outside", ".git/inside"] {
        for file in ["file", "x.approval", "a/SKILL.md"] {
            sandbox.write(&format!("{folder}/{file}"), "SECRET\n");
        }
    }
    sandbox.shell("cp -a . ../as-cloned");
    for (link, target, setup, command) in cases {
        for folder in ["../outside", ".git/inside"] {
            sandbox.shell(&format!(
                "find . -mindepth 1 -delete; cp -a ../as-cloned/. .\n{setup}
                 rm -rf {link}; mkdir -p $(dirname {link}); ln -s $PWD/{folder}/{target} {link}"
            ));
            let (before, run) = (beyond(&sandbox), sandbox.run(command));
            let said = run.text() + &run.stderr;
            let is_explained = ["of the project", "outside the project", "into .git", "is a link"];
            assert!(is_explained.iter().any(|why| said.contains(why)), "{link}, {command}: {said}");
            assert!(run.code != Some(0) && !said.contains("SECRET"), "{link}, {command}: {said}");
            assert_eq!(beyond(&sandbox), before, "{link}, {command}");
        }
    }
}

#[test]
fn links_within_the_project_are_followed_and_stay() {
    let (sandbox, _repo) = checkout();
    sandbox.shell(
        "sed -i '1i agents-md = true' packs.toml; echo Ours. > CLAUDE.md; ln -s CLAUDE.md AGENTS.md
         mkdir config; mv packs.* config; ln -s config/packs.toml config/packs.lock .",
    );
    sandbox.ok("remove a");
    assert!(
        sandbox.read("CLAUDE.md").contains("skillhold:start") && sandbox.read("config/packs.toml").contains("exclude")
    );
    assert!(["AGENTS.md", "packs.toml", "packs.lock"].iter().all(|link| sandbox.path(link).is_symlink()));
}

#[test]
fn the_users_own_set_may_be_linked_to_their_dotfiles() {
    let (sandbox, repo) = checkout();
    write(&sandbox.root.join("dotfiles/packs.toml"), "# Mine.\n");
    sandbox.shell("mkdir -p ~/.config/skillhold; ln -s $PWD/../dotfiles/packs.toml ~/.config/skillhold/");
    sandbox.ok(&format!("add -g {}", repo.url()));
    assert!(sandbox.read("../dotfiles/packs.toml").contains("[packs.pack]"));
    sandbox.ok("verify -g");
}

#[test]
fn a_link_does_not_lead_to_a_repository_outside() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("private");
    repo.skill("a").commit();
    std::os::unix::fs::symlink(&repo.dir, sandbox.path("vendor")).unwrap();
    sandbox.write("packs.toml", "[packs.kit]\ngit = \"./vendor\"\n");
    sandbox.refuses("sync", 2).snapshot();
}
