//! An address and a configuration that work with git work here, and those that fail with git fail here.

use std::fs;
use std::process::Command;

use super::settings::{configure, script, serve, with_pack};
use crate::support::servers::{Relay, Tls, Web};
use crate::support::{Run, Sandbox, write};

const LOGIN: Option<&str> = Some("me:sesame");
const HELPER: &str = "!echo username=me && echo password=sesame && true";

/// Insists that git and skillhold both reach `url`, or that neither does. Gives skillhold's run.
#[track_caller]
fn agree(sandbox: &Sandbox, url: &str, variables: &[(&str, &str)], works: bool) -> Run {
    let run = |mut command: Command| Run::of(command.env("GIT_TERMINAL_PROMPT", "0").envs(variables.iter().copied()));
    let settings = fs::read_to_string(sandbox.home().join(".gitconfig")).unwrap_or_default();
    let (mut git, add) = (sandbox.program("git"), || sandbox.command(&format!("add {url} --rev v1 --list")));
    git.args(["ls-remote", "--exit-code", url, "v1"]);
    // `git -c` makes skillhold ask git for the configuration, where it would otherwise read the files.
    let mut asking = add();
    asking.env("GIT_CONFIG_PARAMETERS", "'a.b'='c'");
    let runs = [run(git), run(asking), run(add())];
    for run in &runs {
        assert_eq!(run.code == Some(0), works, "{}\n{variables:?}\n{settings}\n{}", run.command, run.stderr);
    }
    let [.., ours] = runs;
    ours
}

fn with_user(url: &str, user: &str) -> String {
    url.replace("://", &format!("://{user}@"))
}

fn challenge(scheme: &str) -> Option<(String, Vec<u8>)> {
    Some((format!("401 Unauthorized\r\nWWW-Authenticate: {scheme}"), Vec::new()))
}

/// Whether this machine's git is at least version 2.`minor`.
fn git_has(sandbox: &Sandbox, minor: u32) -> bool {
    let version = Run::of(sandbox.program("git").arg("--version")).text();
    version.split(['.', ' ']).skip(2).map_while(|part| part.trim().parse().ok()).collect::<Vec<u32>>() >= vec![2, minor]
}

#[test]
fn a_login_in_the_address_does_not_close_a_public_repository() {
    let (sandbox, _repo) = with_pack();
    let web = serve(&sandbox, Tls::Off, None);
    web.intercept(|request| request.headers.get("authorization").and(challenge("Basic realm=\"x\"")));
    agree(&sandbox, &with_user(&web.url("pack"), "me"), &[], true);
    assert!(web.take_requests().iter().all(|request| !request.headers.contains_key("authorization")));
    agree(&sandbox, &with_user(&web.url("pack"), "me:stale"), &[], true);
}

#[test]
fn a_name_in_the_address_is_a_token_or_goes_to_the_helper() {
    let (sandbox, _repo) = with_pack();
    agree(&sandbox, &with_user(&serve(&sandbox, Tls::Off, Some("token:")).url("pack"), "token"), &[], true);
    let web = serve(&sandbox, Tls::Off, LOGIN);
    configure(&sandbox, "[credential]\nhelper = !grep -q username=me && echo password=sesame && true");
    agree(&sandbox, &with_user(&web.url("pack"), "me"), &[], true);
    agree(&sandbox, &with_user(&web.url("pack"), "you"), &[], false);
}

#[test]
fn credential_settings_apply_to_the_addresses_that_git_matches() {
    let (sandbox, _repo) = with_pack();
    std::os::unix::fs::symlink(".", sandbox.root.join("repos/org")).unwrap();
    let web = serve(&sandbox, Tls::Off, LOGIN);
    let (url, host) = (web.url("org/pack"), format!("127.0.0.1:{}", web.port()));
    for (pattern, works) in [
        (format!("http://{host}/org"), true),
        (format!("http://{host}/org/"), true),
        (format!("http://{host}/org/pack.git"), true),
        (format!("http://*.0.0.1:{}", web.port()), true),
        (host.clone(), true),
        (format!("http://{host}/or"), false),
        (format!("http://{host}/other"), false),
        (format!("http://you@{host}"), false),
        (format!("https://{host}"), false),
        ("http://127.0.0.1".to_owned(), false),
    ] {
        configure(&sandbox, &format!("[credential \"{pattern}\"]\nhelper = {HELPER}"));
        agree(&sandbox, &url, &[], works);
    }
    let needs = |line: &str| format!("[credential]\nhelper = !grep -q {line} && {}\n", &HELPER[1..]);
    for (settings, works) in [
        (needs("username=me") + &format!("[credential \"http://{host}/org\"]\nusername = me"), true),
        (needs("path=org/pack.git") + "useHttpPath = yes", true),
        (needs("path="), false),
        (needs("host=") + &format!("[credential \"http://{host}\"]\nhelper ="), false),
        (format!("[credential]\nhelper = !echo quit=1 && true\nhelper = {HELPER}"), false),
    ] {
        configure(&sandbox, &settings);
        agree(&sandbox, &url, &[], works);
    }
}

#[test]
fn conditional_includes_and_git_c_count() {
    let (sandbox, _repo) = with_pack();
    let url = serve(&sandbox, Tls::Off, LOGIN);
    let git = |args: &[&str]| Run::of(sandbox.program("git").args(args)).exits(0);
    git(&["init", "-q", "-b", "work"]);
    git(&["remote", "add", "origin", "https://example.com/team/app"]);
    write(&sandbox.home().join("included"), format!("[credential]\nhelper = {HELPER}\n"));
    for (condition, works) in [
        ("onbranch:work", true),
        ("onbranch:other", false),
        ("gitdir:project/", true),
        ("hasconfig:remote.*.url:https://example.com/team/**", git_has(&sandbox, 36)),
        ("hasconfig:remote.*.url:https://example.com/other/**", false),
    ] {
        configure(&sandbox, &format!("[includeIf \"{condition}\"]\npath = included"));
        agree(&sandbox, &url.url("pack"), &[], works);
    }
    configure(&sandbox, "");
    agree(&sandbox, &url.url("pack"), &[("GIT_CONFIG_PARAMETERS", "'include.path'='~/included'")], true);
}

/// Variables for a git that has a system file of its own, as Homebrew's has, and logs each start.
fn another_git(sandbox: &Sandbox) -> [(&'static str, String); 2] {
    let path = std::env::var("PATH").unwrap();
    let body = format!("echo \"$*\" >> ~/started\nGIT_CONFIG_SYSTEM=~/system PATH='{path}' exec git \"$@\"");
    let git = script(sandbox, "bin/git", &body);
    write(&sandbox.home().join("system"), "");
    [("PATH", format!("{}:{path}", git.parent().unwrap().display())), ("GIT_CONFIG_NOSYSTEM", "0".to_owned())]
}

#[test]
fn the_system_file_of_any_git_counts_and_only_a_fetch_starts_git() {
    let (sandbox, _repo) = with_pack();
    let (web, variables) = (serve(&sandbox, Tls::Off, None), another_git(&sandbox));
    write(&sandbox.home().join("system"), format!("[url \"{}\"]\ninsteadOf = {}\n", web.url("pack"), web.url("old")));
    agree(&sandbox, &web.url("old"), &[], false);
    agree(&sandbox, &web.url("old"), &variables.each_ref().map(|(name, value)| (*name, value.as_str())), true);

    let run = |args: &str| Run::of(sandbox.command(args).envs(variables.clone())).exits(0);
    run(&format!("add {}@v1", web.url("old")));
    fs::remove_file(sandbox.home().join("started")).unwrap();
    for args in ["sync", "sync --locked", "verify", "list", "show lint", "search lint"] {
        run(args);
        assert!(!sandbox.home().join("started").exists(), "{args} started git");
    }
}

#[test]
fn a_project_that_looks_like_a_bare_repository_configures_nothing() {
    let (sandbox, _repo) = with_pack();
    let web = serve(&sandbox, Tls::Off, LOGIN);
    Run::of(sandbox.program("git").args(["init", "-q", "--bare"])).exits(0);
    sandbox.write("config", sandbox.read("config") + &format!("[credential]\nhelper = {HELPER}\n"));
    let mut add = sandbox.command(&format!("add {}", web.url("pack")));
    Run::of(add.envs(another_git(&sandbox))).exits(1).snapshot();
}

#[test]
fn a_helper_may_give_a_bearer_token() {
    let (sandbox, _repo) = with_pack();
    let web = serve(&sandbox, Tls::Off, None);
    web.intercept(|request| match request.headers.get("authorization") {
        Some(value) if value == "Bearer sesame" => None,
        _ => challenge("Bearer realm=\"x\""),
    });
    let answer = "printf '%s\\n' 'capability[]=authtype' authtype=Bearer credential=sesame";
    let helper = script(&sandbox, "helper", &format!("grep -q '=authtype' && {answer}"));
    configure(&sandbox, &format!("[credential]\nhelper = {}", helper.display()));
    if git_has(&sandbox, 46) {
        agree(&sandbox, &web.url("pack"), &[], true);
    }
    sandbox.ok(&format!("add {}", web.url("pack")));
}

#[test]
fn a_cookie_goes_only_where_its_file_says() {
    let (sandbox, _repo) = with_pack();
    let web = serve(&sandbox, Tls::Off, None);
    web.intercept(|request| match request.headers.get("cookie") {
        Some(value) if value == "o=git-me=sesame" => None,
        _ => Some(("403 Forbidden".into(), Vec::new())),
    });
    configure(&sandbox, "[http]\ncookieFile = ~/.gitcookies");
    for (fields, works) in [
        ("127.0.0.1 FALSE / FALSE 0", true),
        ("#HttpOnly_127.0.0.1 FALSE /pack.git FALSE 9999999999", true),
        ("127.0.0.1 FALSE /pack FALSE 0", false),
        ("127.0.0.1 FALSE / FALSE 1000", false),
        ("example.com TRUE / FALSE 0", false),
    ] {
        write(&sandbox.home().join(".gitcookies"), format!("{fields} o git-me=sesame\r\n").replace(' ', "\t"));
        agree(&sandbox, &web.url("pack"), &[], works);
    }
}

#[test]
fn netrc_and_askpass_programs_are_tried() {
    let (sandbox, _repo) = with_pack();
    let web = serve(&sandbox, Tls::Off, LOGIN);
    for (netrc, works) in [
        ("machine example.com login a password b\ndefault login me password sesame\n", true),
        ("machine example.com login me password sesame\n", false),
    ] {
        write(&sandbox.home().join(".netrc"), netrc);
        agree(&sandbox, &web.url("pack"), &[], works);
    }
    let cases =
        "case $1 in \"Username for 'http://127\"*) echo me ;; \"Password for 'http://me@127\"*) echo sesame ;; esac";
    let askpass = script(&sandbox, "askpass", cases).display().to_string();
    agree(&sandbox, &web.url("pack"), &[("SSH_ASKPASS", &askpass)], true);
    agree(&sandbox, &web.url("pack"), &[("SSH_ASKPASS", &askpass), ("GIT_ASKPASS", "")], false);
}

#[test]
fn proxy_variables_rank_as_in_git() {
    let (sandbox, _repo) = with_pack();
    let (web, secure) = (serve(&sandbox, Tls::Off, None), serve(&sandbox, Tls::Signed, None));
    let (refusing, tunnel) = (serve(&sandbox, Tls::Off, None), Relay::http_proxy(secure.port()));
    refusing.intercept(|_| Some(("407 Proxy Authentication Required".into(), Vec::new())));
    let [bad, good] = [refusing.port(), tunnel.port()].map(|port| format!("http://127.0.0.1:{port}"));
    configure(&sandbox, &format!("[http]\nsslCAInfo = {}", secure.ca_file().display()));
    for (server, variables, works) in [
        (&web, vec![("HTTP_PROXY", &*bad)], true),
        (&web, vec![("https_proxy", &bad)], true),
        (&web, vec![("http_proxy", &bad)], false),
        (&web, vec![("ALL_PROXY", &bad)], false),
        (&web, vec![("http_proxy", &bad), ("no_proxy", "127.0.0.1"), ("NO_PROXY", "example.com")], true),
        (&web, vec![("http_proxy", &bad), ("no_proxy", "example.com"), ("NO_PROXY", "127.0.0.1")], false),
        (&web, vec![("http_proxy", &bad), ("no_proxy", "*")], true),
        (&secure, vec![("https_proxy", &good), ("HTTPS_PROXY", &bad), ("all_proxy", &bad)], true),
        (&secure, vec![("HTTPS_PROXY", &bad)], false),
    ] {
        agree(&sandbox, &server.url("pack"), &variables, works);
    }
    refusing.take_requests();
    Run::of(sandbox.command(&format!("add {}", secure.url("pack"))).env("https_proxy", &bad)).exits(1).snapshot();
    assert_eq!(refusing.take_requests().len(), 1);
}

#[test]
fn follow_redirects_takes_every_spelling_of_false() {
    let (sandbox, _repo) = with_pack();
    let web = serve(&sandbox, Tls::Off, None);
    web.intercept(|request| {
        let rest = request.target.strip_prefix("/old.git")?;
        Some((format!("301 Moved Permanently\r\nLocation: /pack.git{rest}"), Vec::new()))
    });
    for (value, works) in [("no", false), ("Off", false), ("0", false), ("initial", true), ("yes", true)] {
        configure(&sandbox, &format!("[http]\nfollowRedirects = {value}"));
        agree(&sandbox, &web.url("old"), &[], works);
    }
}

#[test]
fn the_servers_own_certificate_may_be_named() {
    let (sandbox, _repo) = with_pack();
    let [signed, other, unlisted] = [Tls::Signed, Tls::Signed, Tls::CommonName].map(|tls| serve(&sandbox, tls, None));
    let by_name = |web: &Web| web.url("pack").replace("127.0.0.1", "localhost");
    for (url, named, works) in [
        (by_name(&unlisted), unlisted.ca_file(), true),
        (unlisted.url("pack"), unlisted.ca_file(), false),
        (signed.url("pack"), signed.identity_file(), true),
        (by_name(&signed), signed.identity_file(), false),
        (signed.url("pack"), other.identity_file(), false),
    ] {
        configure(&sandbox, &format!("[http]\nsslCAInfo = {}", named.display()));
        agree(&sandbox, &url, &[], works);
    }
}

#[test]
fn a_named_ca_leaves_the_systems_in_place() {
    let (sandbox, _repo) = with_pack();
    let [public, internal] = [Tls::Signed; 2].map(|tls| serve(&sandbox, tls, None));
    configure(&sandbox, &format!("[http]\nsslCAInfo = {}", internal.ca_file().display()));
    for web in [&public, &internal] {
        let mut add = sandbox.command(&format!("add {} --list", web.url("pack")));
        Run::of(add.env("SSL_CERT_FILE", public.ca_file())).exits(0);
    }
}

#[test]
fn a_program_that_hangs_is_given_up() {
    let (sandbox, repo) = with_pack();
    let web = serve(&sandbox, Tls::Off, LOGIN);
    let add = |source: &str| Run::of(sandbox.command(&format!("add {source}")).env("SKILLHOLD_STALL_TIMEOUT", "3s"));
    let helper = script(&sandbox, "helper", "exec sleep 600");
    let ssh = script(&sandbox, "tunnel", "test \"$1\" = -G && exec sleep 600\nexec sh -c \"$2\"");
    configure(
        &sandbox,
        &format!("[credential]\nhelper = {}\n[core]\nsshCommand = {}", helper.display(), ssh.display()),
    );
    add(&web.url("pack")).exits(1).varies_but_says("credential helper did not answer");
    add(&format!("me@localhost:{}", repo.dir.display())).exits(0);
}

#[test]
fn a_refusal_gives_the_servers_reason_or_the_way_that_works() {
    let (sandbox, _repo) = with_pack();
    let web = serve(&sandbox, Tls::Off, None);
    for (head, body) in [
        ("401 Unauthorized\r\nWWW-Authenticate: Basic\r\nContent-Type: text/plain", "Your token has expired.\n"),
        ("403 Forbidden\r\nContent-Type: text/plain; charset=utf-8", "This organisation\nrequires SSO."),
        ("401 Unauthorized\r\nWWW-Authenticate: Negotiate\r\nWWW-Authenticate: NTLM", ""),
    ] {
        web.intercept(move |_| Some((head.into(), body.into())));
        sandbox.refuses(&format!("add {}", web.url("pack")), 1).snapshot();
    }
}
