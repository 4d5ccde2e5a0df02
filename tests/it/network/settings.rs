//! The command honours git's settings for addresses, certificates, proxies and ssh.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use crate::support::servers::{Daemon, Relay, Sshd, Tls, Web, WebOptions};
use crate::support::{Repo, Run, Sandbox, skill_text, write};

/// A sandbox with the repository `pack`, whose tag `v1` holds the skill `lint`.
pub fn with_pack() -> (Sandbox, Repo) {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.skill("skills/lint").tag("v1");
    (sandbox, repo)
}

pub fn serve(sandbox: &Sandbox, tls: Tls, login: Option<&'static str>) -> Web {
    Web::start(&sandbox.root.join("repos"), WebOptions { tls, login, v0: false })
}

pub fn configure(sandbox: &Sandbox, text: &str) {
    write(&sandbox.home().join(".gitconfig"), format!("{text}\n"));
}

/// An executable shell script in the sandbox's home.
pub fn script(sandbox: &Sandbox, name: &str, body: &str) -> PathBuf {
    let path = sandbox.home().join(name);
    write(&path, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

#[test]
fn shorthand_and_page_addresses_follow_instead_of_but_are_recorded_as_typed() {
    let (sandbox, mut repo) = with_pack();
    let commit = repo.skill("more/pdf").commit();
    repo.git(&["branch", "fix/x", &commit]);
    let daemon = Daemon::start(&sandbox.root.join("repos"));
    let rewrite = format!("[url \"git://127.0.0.1:{}/\"]\ninsteadOf = https://github.com/owner/", daemon.port());
    configure(&sandbox, &rewrite);
    sandbox.ok("add owner/pack@v1");
    sandbox.ok("add https://github.com/owner/pack/tree/fix/x/more --name more");
    assert_eq!(sandbox.ids(), ["lint", "pdf"]);
    let (manifest, lock) = (sandbox.read("packs.toml"), sandbox.read("packs.lock"));
    assert!(manifest.contains("rev = \"fix/x\"") && manifest.contains("path = \"more\""), "{manifest}");
    assert!(lock.contains("https://github.com/owner/pack") && !lock.contains("127.0.0.1"), "{lock}");

    let colleague = sandbox.colleague();
    configure(&colleague, &rewrite);
    colleague.refuses("sync --locked --offline", 3).snapshot();
    colleague.ok("sync --locked");
    assert_eq!(colleague.ok("show pdf").text(), skill_text("pdf"));
}

#[test]
fn no_git_program_is_needed() {
    let (sandbox, repo) = with_pack();
    let (daemon, web) = (Daemon::start(&sandbox.root.join("repos")), serve(&sandbox, Tls::Off, None));
    for source in [repo.url(), daemon.url("pack"), web.url("pack")] {
        let other = Sandbox::new();
        Run::of(other.command(&format!("add {source}@v1")).env("PATH", "")).exits(0);
        assert_eq!(other.ids(), ["lint"]);
    }
}

#[test]
fn a_relative_path_means_the_same_from_any_folder_and_works_offline() {
    let (sandbox, _repo) = with_pack();
    sandbox.write("packs.toml", "");
    fs::create_dir(sandbox.path("sub")).unwrap();
    Run::of(sandbox.command("add ../../repos/pack.git@v1 --offline").current_dir(sandbox.path("sub"))).exits(0);
    assert!(sandbox.read("packs.toml").contains("\"../repos/pack.git\""));
    fs::remove_dir_all(sandbox.store()).unwrap();
    sandbox.ok("sync --locked --offline");
    assert_eq!(sandbox.ok("show lint").text(), skill_text("lint"));
}

#[test]
fn only_a_valid_certificate_of_a_trusted_ca_is_accepted() {
    let (sandbox, _repo) = with_pack();
    let [signed, own, expired] = [Tls::Signed, Tls::SelfSigned, Tls::Expired].map(|tls| serve(&sandbox, tls, None));
    for (url, trusted, code) in [
        (signed.url("pack"), &signed, 0),
        (own.url("pack"), &own, 0),
        (signed.url("pack"), &own, 1),
        (own.url("pack"), &signed, 1),
        (own.url("pack").replace("127.0.0.1", "localhost"), &own, 1),
        (expired.url("pack"), &expired, 1),
    ] {
        configure(
            &sandbox,
            &format!("[http \"{url}\"]\nsslVerify = false\nsslCAInfo = {}", trusted.ca_file().display()),
        );
        let run = sandbox.run(&format!("add {url} --list")).exits(code);
        assert_eq!(run.stderr.contains("certificate was not accepted"), code == 1, "{}", run.stderr);
    }
    let list = format!("add {} --list", signed.url("pack"));
    Run::of(sandbox.command(&list).env("GIT_SSL_NO_VERIFY", "1")).exits(1).snapshot();
    for variable in ["GIT_SSL_CAINFO", "SSL_CERT_FILE"] {
        Run::of(sandbox.command(&list).env(variable, signed.ca_file())).exits(0).prints("lint");
    }
}

#[test]
fn a_proxy_is_taken_from_the_configuration_or_the_environment() {
    let (sandbox, _repo) = with_pack();
    let web = serve(&sandbox, Tls::Signed, None);
    let proxy = Relay::http_proxy(web.port());
    let address = format!("127.0.0.1:{}", proxy.port());
    for (setting, variables, connections) in [
        (format!("proxy = {address}"), vec![], 1),
        (String::new(), vec![("https_proxy", format!("http://{address}"))], 1),
        ("proxy =".to_owned(), vec![("https_proxy", format!("http://{address}"))], 0),
        (format!("proxy = {address}"), vec![("no_proxy", "127.0.0.1".to_owned())], 0),
    ] {
        configure(&sandbox, &format!("[http]\nsslCAInfo = {}\n{setting}", web.ca_file().display()));
        Run::of(sandbox.command(&format!("add {} --list", web.url("pack"))).envs(variables)).exits(0);
        assert_eq!(proxy.take_traffic().connections, connections, "{setting}");
    }
}

#[test]
fn a_transport_that_git_may_not_use_is_refused() {
    let (sandbox, _repo) = with_pack();
    let daemon = Daemon::start(&sandbox.root.join("repos"));
    configure(&sandbox, "[protocol \"git\"]\nallow = never");
    sandbox.refuses(&format!("add {}", daemon.url("pack")), 4).snapshot();
}

#[test]
#[ignore = "needs OpenSSH"]
fn an_ssh_address_keeps_its_user_and_port() {
    let (sandbox, repo) = with_pack();
    let sshd = Sshd::start(true);
    let url = sshd.url(&repo.dir);
    Run::of(sandbox.command(&format!("add {url}@v1")).env("GIT_SSH_COMMAND", sshd.ssh_command())).exits(0);
    assert!(sandbox.read("packs.toml").contains(&url) && sandbox.read("packs.lock").contains(&url));
    let colleague = sandbox.colleague();
    configure(&colleague, &format!("[core]\nsshCommand = {}", sshd.ssh_command()));
    colleague.ok("sync --locked");
    assert_eq!(colleague.ok("show lint").text(), skill_text("lint"));

    let scp = format!("{} -p {}", sshd.ssh_command(), sshd.port());
    Run::of(sandbox.command(&format!("add 127.0.0.1:{} --list", repo.dir.display())).env("GIT_SSH_COMMAND", scp))
        .exits(0);
}

#[test]
#[ignore = "needs OpenSSH"]
fn ssh_says_why_it_failed_and_is_not_tried_again() {
    let (sandbox, repo) = with_pack();
    let sshd = Sshd::start(true);
    let relay = Relay::start(sshd.port());
    configure(&sandbox, &format!("[core]\nsshCommand = {}", sshd.ssh_command()));
    let add = format!("add {}", relay.reroute(&sshd.url(&repo.dir)));
    sandbox.refuses(&format!("{add}/absent"), 1).varies_but_says("does not appear to be a git repository");
    fs::write(sshd.file("user.pub"), "").unwrap();
    sandbox.refuses(&add, 1).varies_but_says("Permission denied");
    fs::write(sshd.file("known_hosts"), "").unwrap();
    sandbox.refuses(&add, 1).varies_but_says("Host key verification failed");
    assert_eq!(relay.take_traffic().connections, 3);
}

#[test]
#[ignore = "needs OpenSSH"]
fn the_variables_of_a_git_hook_are_ignored_here_and_in_children() {
    let (sandbox, repo) = with_pack();
    let mut own = sandbox.repo("own");
    own.skill("mine").commit();
    own.git(&["config", "url./nowhere.insteadOf", "file://"]);
    let before = own.git(&["count-objects", "-v"]);
    let (web, sshd) = (serve(&sandbox, Tls::Off, Some("me:sesame")), Sshd::start(true));
    let unset = "test -z $GIT_DIR$GIT_WORK_TREE$GIT_INDEX_FILE$GIT_OBJECT_DIRECTORY$GIT_NAMESPACE &&";
    let helper = format!("[credential]\nhelper = !{unset} echo username=me && echo password=sesame && true");
    configure(
        &sandbox,
        &format!("{helper}\n[core]\nsshCommand = {unset} {}\n[ssh]\nvariant = ssh", sshd.ssh_command()),
    );
    for source in [repo.url(), web.url("pack"), sshd.url(&repo.dir)] {
        let mut add = sandbox.command(&format!("add {source}@v1 --list"));
        for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE"] {
            add.env(variable, &own.dir);
        }
        Run::of(&mut add).exits(0).prints("lint");
    }
    assert_eq!(own.git(&["count-objects", "-v"]), before);
}

#[test]
fn a_client_certificate_is_presented_with_either_kind_of_roots() {
    let (sandbox, _repo) = with_pack();
    let web = serve(&sandbox, Tls::Mutual, None);
    write(&sandbox.home().join("cas/ca.pem"), fs::read(web.ca_file()).unwrap());
    let list = format!("add {} --list", web.url("pack"));
    configure(&sandbox, "[http]\nsslCAPath = ~/cas");
    sandbox.refuses(&list, 1);
    Run::of(sandbox.command(&list).env("GIT_SSL_CERT", web.identity_file())).exits(0);
    configure(&sandbox, &format!("[http]\nsslCert = {}", web.identity_file().display()));
    Run::of(sandbox.command(&list).env("SSL_CERT_FILE", web.ca_file())).exits(0);
}

#[test]
fn a_program_may_stand_in_for_ssh_or_for_the_git_port() {
    let (sandbox, repo) = with_pack();
    let ssh = script(&sandbox, "my tunnel", "test \"$1\" = me@localhost && exec sh -c \"$2\"");
    let mut add = sandbox.command(&format!("add me@localhost:{} --list", repo.dir.display()));
    Run::of(add.env("GIT_SSH", ssh)).exits(0).prints("lint");

    let closed = Daemon::start(&sandbox.home());
    let proxy =
        script(&sandbox, "proxy", "exec git daemon --inetd --export-all --log-destination=none --base-path=../repos");
    configure(&sandbox, &format!("[core]\ngitProxy = none for example.com\ngitProxy = {}", proxy.display()));
    sandbox.ok(&format!("add {} --list", closed.url("pack"))).prints("lint");
}

#[test]
fn a_file_url_may_escape_its_spaces_or_not() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("my pack é");
    repo.skill("lint").tag("v1");
    for url in [repo.url(), repo.url().replace(' ', "%20").replace('é', "%C3%A9")] {
        sandbox.ok(&format!("add '{url}@v1' --list --name pack")).prints("lint");
    }
}

#[test]
fn a_program_is_run_again_only_once_its_server_has_answered_whatever_it_says() {
    let (sandbox, repo) = with_pack();
    let runs = sandbox.root.join("runs");
    let add = |body: &str| {
        fs::write(&runs, "").unwrap();
        let ssh = script(&sandbox, "tunnel", &format!("echo >> {}\n{body}", runs.display()));
        let mut add = sandbox.command(&format!("add me@localhost:{} --list", repo.dir.display()));
        Run::of(add.env("GIT_SSH", ssh).env("GIT_SSH_VARIANT", "simple")).exits(1);
        fs::read_to_string(&runs).unwrap().len()
    };
    assert_eq!(add("echo 'Zugriff verweigert' >&2; exit 255"), 1);
    assert_eq!(add("printf 00; echo 'Permission denied' >&2; exit 255"), 4);
}
