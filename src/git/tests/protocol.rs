//! Every transport and kind of server gives the same bytes, and no more than is needed.

use super::client::{TestClient, blobs, restrict};
use crate::base::error::ErrorKind;
use crate::git::{Origin, RevKind, Wanted};
use crate::support::servers::{Daemon, Relay, Sshd, Tls, Web, WebOptions};
use crate::support::{Repo, noise};

/// Twenty commits in which `a` holds the commit's number. `v1` is an annotated tag of the second.
fn history(client: &TestClient) -> (Repo, Vec<String>) {
    let mut repo = client.sandbox.repo("it's a pack");
    let commits: Vec<_> = (0..20).map(|number| repo.file("a", number.to_string()).commit()).collect();
    repo.git(&["tag", "-a", "-m", "one", "v1", &commits[1]]);
    repo.git(&["branch", "fix/x", &commits[18]]);
    (repo, commits)
}

fn serves_every_revision(client: &TestClient, url: &str, commits: &[String]) {
    for (rev, expected) in [
        ("HEAD", "19"),
        ("v1", "1"),
        ("fix/x", "18"),
        (&commits[1], "1"),
        (&commits[17], "17"),
        (&commits[2][..8], "2"),
    ] {
        assert_eq!(client.text(url, rev, "a"), expected, "{url} at {rev}");
    }
    let mut remote = client.remote(url);
    assert_eq!(remote.resolve(Some("v1")).unwrap().kind, RevKind::Tag);
    assert_eq!(remote.refs().unwrap().tags["v1"].to_string(), commits[1]);
    let line = remote.history(commits[10].parse().unwrap(), 3).unwrap();
    assert_eq!(line.iter().map(ToString::to_string).collect::<Vec<_>>(), [10, 9, 8].map(|at| commits[at].clone()));
    let unknown = remote.resolve(Some("fix/y")).unwrap_err();
    assert_eq!((unknown.kind(), unknown.next_step()), (ErrorKind::Input, Some(&"did you mean `fix/x`?".into())));
    let gone = remote.snapshot("1".repeat(40).parse().unwrap()).unwrap_err();
    assert_eq!(gone.kind(), ErrorKind::Mismatch, "{url}: {gone}");
}

#[test]
fn a_local_repository_is_read_in_place() {
    let client = TestClient::new();
    let (repo, commits) = history(&client);
    repo.git(&["replace", &commits[17], &commits[3]]);
    for url in [repo.url().as_str(), "./repos/it's a pack"] {
        serves_every_revision(&client, url, &commits);
    }
}

#[test]
fn git_daemon_serves_with_or_without_filters_in_either_version() {
    let client = TestClient::new();
    let (repo, commits) = history(&client);
    let daemon = Daemon::start(&client.repos());
    for restricted in [false, true] {
        restricted.then(|| restrict(&repo));
        for version in [2, 0] {
            client.configure(&format!("[protocol]\nversion = {version}"));
            serves_every_revision(&client, &daemon.url("it's a pack"), &commits);
        }
    }
}

#[test]
fn http_serves_with_or_without_filters_in_either_version() {
    let client = TestClient::new();
    let (repo, commits) = history(&client);
    std::os::unix::fs::symlink(&repo.dir, client.repos().join("pack.git")).unwrap();
    for restricted in [false, true] {
        restricted.then(|| restrict(&repo));
        for v0 in [false, true] {
            let web = Web::start(&client.repos(), WebOptions { tls: Tls::Off, login: Some("me:sesame"), v0 });
            let helper = "!echo username=me && echo password=sesame && true";
            client.configure(&format!("[credential]\nhelper = {helper}"));
            serves_every_revision(&client, &web.url("pack"), &commits);
        }
    }
}

#[test]
#[ignore = "needs OpenSSH"]
fn ssh_serves_in_either_version() {
    let client = TestClient::new();
    let (repo, commits) = history(&client);
    for passes_protocol in [true, false] {
        let sshd = Sshd::start(passes_protocol);
        client.configure(&format!("[core]\nsshCommand = {}", sshd.ssh_command()));
        assert_eq!(client.text(&sshd.url(&repo.dir), "v1", "a"), "1");
        assert_eq!(client.text(&sshd.url(&repo.dir), &commits[7], "a"), "7");
    }
}

#[test]
fn a_fetch_leaves_the_choice_of_a_tls_provider_to_the_program() {
    let client = TestClient::new();
    client.sandbox.repo("pack").file("a", "one").commit();
    let web = Web::start(&client.repos(), WebOptions::default());
    assert_eq!(client.text(&web.url("pack"), "main", "a"), "one");
    assert!(rustls::crypto::CryptoProvider::get_default().is_none());
}

#[test]
fn only_the_wanted_blobs_travel_on_one_connection() {
    let client = TestClient::new();
    client.sandbox.repo("pack").file("small", "wanted").file("large", noise(0, 1 << 20)).tag("v1");
    let (daemon, web) = (Daemon::start(&client.repos()), Web::start(&client.repos(), WebOptions::default()));
    for (port, url) in [(daemon.port(), daemon.url("pack")), (web.port(), web.url("pack"))] {
        let relay = Relay::start(port);
        assert_eq!(client.text(&relay.reroute(&url), "v1", "small"), "wanted");
        let traffic = relay.take_traffic();
        assert!(traffic.connections == 1 && traffic.received < 4096, "{url}: {traffic:?}");
    }
    assert_eq!(web.take_requests().len(), 4);
}

#[test]
fn a_server_without_filters_is_asked_only_once() {
    let client = TestClient::new();
    let mut repo = client.sandbox.repo("pack");
    let commit = repo.file("a", "one").file("b", noise(0, 6 << 20)).commit().parse().unwrap();
    restrict(&repo);
    let web = Web::start(&client.repos(), WebOptions::default());
    let mut remote = client.remote(&web.url("pack"));
    let snapshot = remote.snapshot(commit).unwrap();
    for (path, expected) in [("b", noise(0, 6 << 20)), ("a", b"one".to_vec())] {
        assert!(
            blobs(&mut remote, commit, &[Wanted { id: snapshot.at(path).unwrap().1, path }]).unwrap() == [expected]
        );
    }
    assert_eq!(web.take_requests().len(), 2);
}

#[test]
fn a_server_that_declines_blobs_or_filters_still_serves() {
    let client = TestClient::new();
    let mut repo = client.sandbox.repo("pack");
    repo.file("a", "one").commit();
    let blob = repo.git(&["rev-parse", "main:a"]);
    let web = Web::start(&client.repos(), WebOptions::default());
    let result = "200 OK\r\nContent-Type: application/x-git-upload-pack-result";
    for (head, body) in [(result, "000aERR no"), (result, ""), ("400 Bad Request", "")] {
        let blob = blob.clone();
        web.intercept(move |request| {
            String::from_utf8_lossy(&request.body).contains(&blob).then(|| (head.into(), body.into()))
        });
        assert_eq!(client.text(&web.url("pack"), "main", "a"), "one");
    }
    web.answer_next(&[]);
    repo.git(&["config", "uploadpackfilter.allow", "false"]);
    assert_eq!(client.text(&web.url("pack"), "main", "a"), "one");
}

#[test]
fn deltas_are_resolved_whether_their_bases_are_near_or_large() {
    let client = TestClient::new();
    let mut repo = client.sandbox.repo("pack");
    let variant = |number: usize| {
        let mut bytes =
            noise(number as u64 % 4, if number < 3 * 4 && number.is_multiple_of(4) { 5 << 20 } else { 20_000 });
        bytes[number * 100] ^= 1;
        bytes
    };
    let paths: Vec<_> = (0..100).map(|number| format!("{number}/file")).collect();
    paths.iter().enumerate().for_each(|(number, path)| _ = repo.file(path, variant(number)));
    repo.commit();
    repo.git(&["repack", "-adfq"]);
    let daemon = Daemon::start(&client.repos());
    let relay = Relay::start(daemon.port());
    for restricted in [false, true] {
        restricted.then(|| restrict(&repo));
        let files = client.read(
            &relay.reroute(&daemon.url("pack")),
            "main",
            &paths.iter().map(String::as_str).collect::<Vec<_>>(),
        );
        assert!(files.unwrap() == (0..100).map(variant).collect::<Vec<_>>());
        assert!(relay.take_traffic().received < 6 << 20, "no deltas were sent");
    }
}

#[test]
fn empty_and_sha256_repositories_are_refused_by_name() {
    let client = TestClient::new();
    let empty = client.sandbox.repo("empty");
    let sha256 = client.repos().join("sha256.git");
    assert!(
        client
            .sandbox
            .program("git")
            .args(["init", "-q", "--bare", "--object-format=sha256"])
            .arg(&sha256)
            .status()
            .unwrap()
            .success()
    );
    let daemon = Daemon::start(&client.repos());
    for version in [2, 0] {
        client.configure(&format!("[protocol]\nversion = {version}"));
        for (url, expected) in [
            (empty.url(), "no commits"),
            (daemon.url("empty"), "no commits"),
            (sha256.display().to_string(), "SHA-256"),
            (daemon.url("sha256"), "SHA-256"),
        ] {
            let error = client.remote(&url).resolve(None).unwrap_err();
            assert!(error.kind() == ErrorKind::Input && error.to_string().contains(expected), "{url}: {error}");
        }
    }
}
