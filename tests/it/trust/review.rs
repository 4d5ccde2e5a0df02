//! Signing, and what a statement does.

use std::fs;
use std::process::{Child, Stdio};

use super::keys::{key, keygen, openssh_accepts};
use super::team::Team;
use crate::support::{Run, skill_text};

#[test]
#[ignore = "needs OpenSSH"]
fn a_statement_names_the_bytes_and_openssh_accepts_it() {
    let team = Team::new();
    let file = team.require_review().review("ann", "pack --note 'Read it.\nverdict reject'");
    let digest = |id: &str| team.json(&format!("show {id}"))["skills"][0]["digest"].as_str().unwrap().to_owned();
    let lock = team.read("packs.lock").parse::<toml_edit::DocumentMut>().unwrap();
    let expected = format!(
        "skillhold review 1\nverdict approve\nsource {}\ncommit {}\ncommitted 2023-11-14T22:13:20Z\n\
         note Read it.\nnote verdict reject\nshared {}\nskill {} alpha\nskill {} beta\n",
        team.repo.url().strip_suffix(".git").unwrap(),
        team.repo.git(&["rev-parse", "v1"]),
        lock["packs"]["pack"]["shared"].as_str().unwrap(),
        digest("alpha"),
        digest("beta"),
    );
    assert_eq!(team.read(&file), expected);
    assert!(openssh_accepts(&team, &file, "ann", &[]) && !openssh_accepts(&team, &file, "bob", &[]));
    assert_eq!(team.review("ann", "beta pack alpha --note 'Read it.\nverdict reject'"), file);
    assert_ne!(team.review("bob", "pack --note 'Read it.\nverdict reject'"), file);
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_refusal_says_what_is_needed_and_from_whom() {
    let team = Team::new();
    team.policy("signers = 'allowed_signers'\nreviews = 2");
    team.refuses("show alpha", 4).snapshot();
    team.review("ann", "alpha");
    team.review("ann", "alpha --note again");
    key(&team, "eve");
    team.ok("review alpha --key ../home/eve").snapshot();
    team.refuses("show alpha", 4).snapshot();
    team.review("bob", "alpha");
    assert_eq!(team.ok("show alpha").text(), skill_text("alpha"));
    team.refuses("show beta", 4);
}

#[test]
#[ignore = "needs OpenSSH"]
fn approval_follows_bytes() {
    let mut team = Team::with(|repo| {
        repo.skill("gamma").file("gamma/run.sh", "true\n");
    });
    team.require_review().review("ann", "pack");
    team.repo.remove("beta").skill("moved/beta").file("alpha/notes.md", "one\n2\n").script("gamma/run.sh", "true\n");
    team.move_pin("v1", "v2");
    team.ok("show beta");
    team.ok("resource repo:LICENSE");
    team.refuses("show alpha", 4);
    team.refuses("show gamma", 4);
    team.repo.file("LICENSE", "Theirs.\n");
    team.move_pin("v2", "v3");
    team.ok("show beta");
    team.refuses("resource repo:LICENSE", 4).snapshot();
    team.edit("packs.toml", "rev =", "rename = { beta = \"b\" }\nrev =");
    team.run("sync");
    assert!(team.has_copy("b") && !team.has_copy("alpha"));
}

#[test]
#[ignore = "needs OpenSSH"]
fn projects_share_a_folder_of_reviews() {
    let (first, second) = (Team::new(), Team::new());
    first.review("ann", "alpha --dir ../org/packs");
    assert!(!first.path("packs.reviews").exists());
    let (signers, folder) = (first.path("allowed_signers"), first.root.join("org"));
    second.policy(&format!("signers = {signers:?}\nreview-folders = [{folder:?}]"));
    second.ok("show alpha");
    second.refuses("show beta", 4);
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_trusted_rejection_beats_approvals_until_it_is_withdrawn() {
    let team = Team::new();
    team.require_review().review("ann", "pack");
    team.review("eve", "pack --reject");
    team.ok("show alpha");
    let file = team.review("bob", "alpha --reject --note 'Sends \x1b[2Jdata out.'");
    team.review("bob", "alpha");
    let refusal = team.refuses("show alpha", 4).snapshot().names(&file);
    assert!(!refusal.stderr.contains('\x1b'));
    team.ok("resource skill:beta/SKILL.md repo:LICENSE");
    team.policy("signers = 'allowed_signers'\nreviews = 0").refuses("show alpha", 4);
    fs::remove_file(format!("{file}.sig")).unwrap();
    team.refuses("show alpha", 4).snapshot();
    team.ok("show beta");
    fs::remove_file(file).unwrap();
    team.ok("show alpha");
}

#[test]
#[ignore = "needs OpenSSH"]
fn files_as_editors_and_autocrlf_leave_them_mean_the_same() {
    let team = Team::new();
    let flag = team.outside("signers = 'signers'\nrevoked = 'revoked'");
    team.write("../ci/revoked", format!("{}\n", key(&team, "eve")));
    let statements = [team.review("ann", "pack --note 'a\n\nb'"), team.review("bob", "beta --reject")];
    let signatures = statements.clone().map(|file| file + ".sig");
    let others = ["../ci/policy.toml", "../ci/signers", "../ci/revoked"].map(String::from);
    for file in statements.iter().chain(&signatures).chain(&others) {
        team.write(file, format!("\u{feff}{}", team.read(file).replace('\n', " \t\r\n").trim_end()));
    }
    team.write("packs.reviews/README.md", "Our reviews.\n");
    team.ok(&format!("{flag} show alpha"));
    team.refuses(&format!("{flag} show beta"), 4).snapshot();
}

#[test]
#[ignore = "needs OpenSSH"]
fn an_edited_statement_approves_nothing_and_lifts_no_rejection() {
    let team = Team::new();
    team.require_review();
    // Statements are named after random keys, so only a folder gives them a fixed order.
    let (alpha, beta) = (team.review("ann", "alpha"), team.review("eve", "beta --dir packs.reviews/z"));
    team.write(&alpha, team.read(&beta));
    team.refuses("show beta", 4).snapshot();
    team.review("ann", "pack");
    team.ok("show alpha beta");

    let rejection = team.review("bob", "beta --reject");
    let whole = team.read(&rejection);
    for (from, to) in [("verdict reject", "verdict approve"), ("skill blake3:", "note "), ("review 1", "review 2")] {
        team.write(&rejection, whole.replace(from, to));
        team.refuses("show beta", 4).snapshot().names(&rejection);
    }
    team.write(&rejection, whole);
    for name in ["packs.reviews/renamed.approval", "packs.reviews/old/renamed.txt"] {
        for ending in ["", ".sig"] {
            team.write(&format!("{name}{ending}"), team.read(&format!("{rejection}{ending}")));
        }
        team.refuses("show beta", 4).snapshot();
        team.ok("show alpha");
    }
}

#[test]
#[ignore = "needs OpenSSH"]
fn nothing_is_written_when_signing_cannot_be_done() {
    let team = Team::new();
    keygen(&team, "-q -t ed25519 -a 1 -N sesame -f ~/guarded").exits(0);
    team.refuses("review alpha --key ../home/guarded", 2).snapshot();
    team.refuses("review alpha --key ../home/absent", 2).snapshot();
    team.refuses("review alpha", 2).snapshot();
    team.refuses("review --key ../home/ann", 2);
    team.refuses("review alpha betta --key ../home/ann", 2).snapshot();
    team.refuses("review pack@v9 --key ../home/ann", 2).snapshot();
    Run::of(team.command("review alpha --key ../home/ann").env("PATH", team.home())).exits(1).snapshot();
    fs::remove_file(team.object("one\ntwo\n")).unwrap();
    team.refuses("review alpha --key ../home/ann", 3);
    assert!(!team.path("packs.reviews").exists());
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_name_that_is_both_a_pack_and_a_skill_is_not_guessed() {
    let team = Team::with(|repo| {
        repo.skill("pack");
    });
    team.require_review().refuses("review pack --key ../home/ann", 2).snapshot();
    team.review("ann", "skill:pack");
    team.ok("show pack");
    team.refuses("show alpha", 4);
    team.review("ann", "pack:pack");
    team.ok("show alpha");
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_key_in_an_agent_signs_and_verifying_runs_nothing() {
    struct Agent(Child);
    impl Drop for Agent {
        fn drop(&mut self) {
            let _ = (self.0.kill(), self.0.wait());
        }
    }
    let team = Team::new();
    let socket = team.root.join("agent");
    let mut agent =
        Agent(team.program("ssh-agent").args(["-D", "-a"]).arg(&socket).stdout(Stdio::piped()).spawn().unwrap());
    // It names its socket once it is listening.
    std::io::Read::read_exact(agent.0.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    Run::of(team.program("ssh-add").arg("../home/ann").env("SSH_AUTH_SOCK", &socket)).exits(0);
    fs::remove_file(team.home().join("ann")).unwrap();
    let mut review = team.require_review().command("review alpha");
    Run::of(review.env("SSH_AUTH_SOCK", &socket).env("SKILLHOLD_KEY", "../home/ann.pub")).exits(0);
    Run::of(team.command("show alpha").env("PATH", team.home())).exits(0);
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_digest_signs_those_bytes_or_nothing() {
    let mut team = Team::new();
    let read = team.json("review --pending")["pending"].as_array().unwrap().clone();
    let exact = |name: &str, id: serde_json::Value| {
        format!("{name}@{}", read.iter().find(|unit| unit["id"] == id).unwrap()["digest"].as_str().unwrap())
    };
    let [alpha, beta] = ["alpha", "beta"].map(|id| exact(id, id.into()));
    // The new `alpha` claims the digest that was read as its version.
    let version = alpha.strip_prefix("alpha@").unwrap();
    team.repo.file("alpha/SKILL.md", skill_text("alpha").replacen('\n', &format!("\nversion: \"{version}\"\n"), 1));
    team.move_pin("v1", "v2");
    team.require_review().refuses(&format!("review {beta} {alpha} --key ../home/ann"), 3).snapshot();
    assert!(!team.path("packs.reviews").exists());

    team.ok(&format!("review {beta} --key ../home/ann")).snapshot();
    team.ok("show beta");
    team.refuses("resource repo:LICENSE", 4);
    team.ok(&format!("review {} --key ../home/ann", exact("pack", serde_json::Value::Null))).snapshot();
    team.ok("resource repo:LICENSE");
    team.refuses("show alpha", 4);
}

#[test]
#[ignore = "needs OpenSSH"]
fn the_key_is_gits_unless_one_is_given() {
    let team = Team::new();
    let set =
        |key: &str| crate::support::write(&team.home().join(".gitconfig"), format!("[user]\nsigningKey = {key}\n"));
    set("3AA5C34371567BD2");
    team.require_review().refuses("review alpha", 2).snapshot();
    set("~/ann");
    team.ok("review alpha").snapshot();
    team.ok("review beta --key ../home/bob");
    team.policy("signers = 'allowed_signers'\nreviews = 2").ok("review --pending").snapshot();

    set(&format!("key::{}", key(&team, "bob")));
    let in_agent = format!("ssh-add -q ~/bob && '{}' review alpha", env!("CARGO_BIN_EXE_skillhold"));
    Run::of(team.program("ssh-agent").args(["sh", "-c", &in_agent])).exits(0);
    team.ok("show alpha");
}

#[test]
#[ignore = "needs OpenSSH"]
fn approving_a_rejected_skill_says_that_it_stays_refused() {
    let team = Team::new();
    team.require_review().review("ann", "alpha --reject");
    let approved = team.ok("review alpha beta --key ../home/ann");
    assert_eq!(approved.stderr.matches("stays refused").count(), 1);
    assert!(approved.stderr.contains("alpha stays refused until ann withdraws the rejection in"));
}
