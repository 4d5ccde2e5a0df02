//! Connections that break, and servers that are busy or say odd things.

use super::client::TestClient;
use crate::base::error::ErrorKind;
use crate::support::noise;
use crate::support::servers::{Daemon, Fault, Relay, Sshd, Web, WebOptions};

const FILES: [&str; 10] = ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"];

fn pack(client: &TestClient) -> (std::path::PathBuf, Vec<Vec<u8>>) {
    let mut repo = client.sandbox.repo("pack");
    let contents: Vec<_> = (0..10).map(|seed| noise(seed, 100_000)).collect();
    FILES.iter().zip(&contents).for_each(|(path, content)| _ = repo.file(path, content));
    repo.commit();
    (repo.dir, contents)
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_cut_download_goes_on_with_the_blobs_that_are_missing() {
    let client = TestClient::new();
    let (dir, contents) = pack(&client);
    let (daemon, sshd) = (Daemon::start(&client.repos()), Sshd::start(true));
    let web = Web::start(&client.repos(), WebOptions::default());
    client.configure(&format!("[core]\nsshCommand = {}", sshd.ssh_command()));
    for (port, url) in
        [(daemon.port(), daemon.url("pack")), (web.port(), web.url("pack")), (sshd.port(), sshd.url(&dir))]
    {
        let relay = Relay::start(port);
        // More cuts than there are attempts, but each connection gets a little further.
        relay.spoil([Fault::Cut(250_000); 8]);
        assert!(client.read(&relay.reroute(&url), "main", &FILES).unwrap() == contents, "{url}");
        let traffic = relay.take_traffic();
        assert!(traffic.connections >= 5 && traffic.received < 2_000_000, "{url}: {traffic:?}");
    }
}

#[test]
fn a_cut_at_any_stage_is_survived() {
    let client = TestClient::new();
    client.sandbox.repo("pack").file("a", "one").commit();
    let daemon = Daemon::start(&client.repos());
    let relay = Relay::start(daemon.port());
    let url = relay.reroute(&daemon.url("pack"));
    client.text(&url, "main", "a");
    // The total varies a little with how the server divides its packets.
    for at in (0..relay.take_traffic().received - 30).step_by(37) {
        relay.spoil([Fault::Cut(at)]);
        assert_eq!(client.text(&url, "main", "a"), "one");
        assert_eq!(relay.take_traffic().connections, 2, "cut at {at}");
    }
}

#[test]
fn a_connection_that_always_breaks_is_a_network_failure() {
    let client = TestClient::new();
    pack(&client);
    let daemon = Daemon::start(&client.repos());
    let relay = Relay::start(daemon.port());
    relay.spoil([Fault::Cut(10); 9]);
    let error = client.read(&relay.reroute(&daemon.url("pack")), "main", &FILES).unwrap_err();
    assert_eq!((error.kind(), relay.take_traffic().connections), (ErrorKind::Io, 4), "{error}");
}

#[test]
fn a_busy_server_is_asked_again_and_a_refusing_one_is_not() {
    let client = TestClient::new();
    client.sandbox.repo("pack").file("a", "one").commit();
    let web = Web::start(&client.repos(), WebOptions::default());
    web.answer_next(&["503 Service Unavailable", "429 Too Many Requests\r\nRetry-After: 0"]);
    assert_eq!(client.text(&web.url("pack"), "main", "a"), "one");
    web.take_requests();
    for (head, expected) in [
        ("404 Not Found", "404"),
        ("429 Too Many Requests\r\nRetry-After: 3600", "429"),
        ("200 OK\r\nContent-Type: text/html", "smart HTTP"),
        ("302 Found\r\nLocation: /sign-in", "signing in"),
    ] {
        web.answer_next(&[head]);
        let error = client.remote(&web.url("pack")).resolve(None).unwrap_err();
        assert!(error.kind() == ErrorKind::Io && error.to_string().contains(expected), "{error}");
        assert_eq!(web.take_requests().len(), 1, "{head}");
    }
}
