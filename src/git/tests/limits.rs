//! Files at and past the size limit.

use super::client::{TestClient, restrict};
use crate::base::error::ErrorKind;
use crate::support::servers::Daemon;

#[test]
fn a_file_past_the_limit_is_refused_by_path_and_only_if_wanted() {
    let client = TestClient::new();
    let mut repo = client.sandbox.repo("pack");
    let paths = ["a", "b", "c", "data/huge.bin", "e", "f"];
    paths.iter().for_each(|path| _ = repo.file(path, path));
    repo.file("data/huge.bin", vec![0; (100 << 20) + 1]).commit();
    let daemon = Daemon::start(&client.repos());
    for (url, restricted) in [(repo.url(), false), (daemon.url("pack"), false), (daemon.url("pack"), true)] {
        restricted.then(|| restrict(&repo));
        let error = client.read(&url, "main", &paths).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Input);
        assert!(error.to_string().contains("data/huge.bin exceeds the limit of 100 MiB"), "{error}");
        assert_eq!(client.text(&url, "main", "e"), "e");
    }
}

#[test]
fn a_file_at_the_limit_arrives_even_as_a_delta() {
    let client = TestClient::new();
    let mut repo = client.sandbox.repo("pack");
    let ending_in = |last: u8| [vec![0; (100 << 20) - 1], vec![last]].concat();
    repo.git(&["config", "fastimport.unpackLimit", "0"]);
    repo.file("a", ending_in(1)).file("b", ending_in(2)).commit();
    let bases = repo.git(&["cat-file", "--batch-all-objects", "--batch-check=%(deltabase)"]);
    assert!(bases.contains(&repo.git(&["rev-parse", "main:a"])), "git stored no delta");
    let daemon = Daemon::start(&client.repos());
    for url in [repo.url(), daemon.url("pack")] {
        assert!(client.read(&url, "main", &["a", "b"]).unwrap() == [ending_in(1), ending_in(2)], "{url}");
    }
}
