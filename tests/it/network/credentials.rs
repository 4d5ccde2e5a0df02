//! Credentials come from where git keeps them, and go nowhere but to their server.

use std::fs;

use super::settings::{configure, script, serve, with_pack};
use crate::support::servers::Tls;
use crate::support::{Run, Sandbox, skill_text, write};

const LOGIN: &str = "me:s3cr3t/pw";
const IN_URL: &str = "me:s3cr3t%2Fpw";
const BASIC: &str = "Basic bWU6czNjcjN0L3B3";

#[track_caller]
fn nothing_leaked(sandbox: &Sandbox, run: &Run) {
    let files = [sandbox.path(""), sandbox.store()].into_iter().flat_map(walkdir::WalkDir::new).flatten();
    let written = files.filter_map(|file| fs::read(file.path()).ok());
    for bytes in written.chain([run.stdout.clone(), run.stderr.clone().into_bytes()]) {
        let text = String::from_utf8_lossy(&bytes);
        assert!(!text.contains("s3cr3t") && !text.contains(&BASIC[6..]), "{text}");
    }
}

#[test]
fn a_helper_is_asked_and_told_when_its_password_is_wrong() {
    let (sandbox, _repo) = with_pack();
    let web = serve(&sandbox, Tls::Signed, Some(LOGIN));
    configure(&sandbox, &format!("[http]\nsslCAInfo = {}\n[credential]\nhelper = store", web.ca_file().display()));
    let (add, kept) = (format!("-v add {}@v1", web.url("pack")), sandbox.home().join(".git-credentials"));
    sandbox.refuses(&add, 1).snapshot();
    write(&kept, format!("https://me:wrong@127.0.0.1:{}\n", web.port()));
    sandbox.refuses(&add, 1).snapshot();
    assert_eq!(fs::read_to_string(&kept).unwrap(), "");
    write(&kept, format!("https://{IN_URL}@127.0.0.1:{}\n", web.port()));
    nothing_leaked(&sandbox, &sandbox.ok(&add));
    assert_eq!(sandbox.ok("show lint").text(), skill_text("lint"));
}

#[test]
fn a_typed_password_serves_one_run_and_is_kept_nowhere() {
    let (sandbox, _repo) = with_pack();
    let web = serve(&sandbox, Tls::Off, Some(LOGIN));
    let typed = web.url("pack").replace("://", &format!("://{IN_URL}@"));
    nothing_leaked(&sandbox, &sandbox.ok(&format!("-v add {typed}@v1")));
    sandbox.colleague().refuses("sync --locked", 1).snapshot();

    web.intercept(|request| {
        let echo = format!("\x1b[2J{LOGIN} {}", request.headers["authorization"]);
        Some(("403 Forbidden\r\nContent-Type: text/plain".into(), echo.into()))
    });
    let run = sandbox.refuses(&format!("-v add {typed} --name other"), 1).snapshot();
    assert!(!run.stderr.contains('\x1b'));
    nothing_leaked(&sandbox, &run);
}

#[test]
fn a_password_in_the_manifest_is_refused_without_being_shown() {
    let (sandbox, _repo) = with_pack();
    let url = serve(&sandbox, Tls::Off, None).url("pack").replace("://", &format!("://{IN_URL}@"));
    for line in [format!("git = \"{url}\""), format!("git = \"{url}"), format!("gti = \"{url}\"")] {
        sandbox.write("packs.toml", format!("[packs.pack]\n{line}\n"));
        let run = sandbox.refuses("sync", 2);
        assert!(!run.stderr.contains("s3cr3t"), "{}", run.stderr);
    }
}

#[test]
fn the_ways_in_which_ci_hands_over_a_token_all_work() {
    let (sandbox, _repo) = with_pack();
    let web = serve(&sandbox, Tls::Off, Some(LOGIN));
    let (list, host) = (format!("-v add {} --list", web.url("pack")), format!("127.0.0.1:{}/", web.port()));
    for (file, text) in [
        (
            "home/.netrc",
            "machine other login a password b\nmachine 127.0.0.1\n login me\n password s3cr3t/pw\n".to_owned(),
        ),
        ("home/.gitconfig", format!("[url \"http://{IN_URL}@{host}\"]\ninsteadOf = http://{host}\n")),
        ("project/.git/config", format!("[http \"http://{host}\"]\nextraheader = AUTHORIZATION: {BASIC}\n")),
    ] {
        write(&sandbox.root.join(file), text);
        let run = sandbox.ok(&list).prints("lint");
        fs::remove_file(sandbox.root.join(file)).unwrap();
        nothing_leaked(&sandbox, &run);
    }
    let header = format!("Authorization: {BASIC}");
    let variables =
        [("GIT_CONFIG_COUNT", "1"), ("GIT_CONFIG_KEY_0", "http.extraHeader"), ("GIT_CONFIG_VALUE_0", &header)];
    Run::of(sandbox.command(&list).envs(variables)).exits(0);
    let askpass = script(&sandbox, "askpass", "case $1 in User*) echo me ;; *) echo s3cr3t/pw ;; esac");
    Run::of(sandbox.command(&list).env("GIT_ASKPASS", askpass)).exits(0);
    sandbox.refuses(&list, 1);
}

#[test]
fn a_redirect_is_followed_without_credentials_and_never_to_plain_http() {
    let (sandbox, _repo) = with_pack();
    let [old, new, secure] = [Tls::Off, Tls::Off, Tls::Signed].map(|tls| serve(&sandbox, tls, None));
    let moved = format!("301 Moved Permanently\r\nLocation: {}/info/refs?service=git-upload-pack", new.url("pack"));
    configure(&sandbox, &format!("[http]\nextraHeader = X-Token: s3cr3t\nsslCAInfo = {}", secure.ca_file().display()));
    old.answer_next(&[&moved]);
    sandbox.ok(&format!("add {}@v1", old.url("former").replace("://", &format!("://{IN_URL}@"))));
    let (first, later) = (old.take_requests(), new.take_requests());
    assert!(first.len() == 1 && first[0].headers["authorization"] == BASIC && first[0].headers.contains_key("x-token"));
    assert!(
        later
            .iter()
            .all(|later| !later.headers.contains_key("authorization") && !later.headers.contains_key("x-token"))
    );

    secure.answer_next(&[&moved]);
    sandbox.refuses(&format!("add {} --name other", secure.url("pack")), 1).snapshot();
    assert!(new.take_requests().is_empty());
}
