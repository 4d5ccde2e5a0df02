//! Drives the library's `Remote` with a git configuration of the test's own.

use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::base::error::Result;
use crate::base::events::Silent;
use crate::git::{Access, Origin, Remote, Wanted};
use crate::model::GitId;
use crate::support::Sandbox;
pub use crate::support::restrict;

pub struct TestClient {
    pub sandbox: Sandbox,
}

impl TestClient {
    pub fn new() -> Self {
        let client = Self { sandbox: Sandbox::new() };
        client.configure("");
        client
    }

    /// Sets the project's git configuration, which outranks this machine's.
    pub fn configure(&self, text: &str) {
        let base = "[http]\nproxy =\n[credential]\nhelper =\n[protocol]\nversion = 2\n";
        // Git reads the configuration only of a folder that looks like a repository.
        for (file, content) in [("HEAD", "ref: refs/heads/main\n"), ("objects/keep", ""), ("refs/keep", "")] {
            crate::support::write(&self.sandbox.root.join(".git").join(file), content);
        }
        crate::support::write(&self.sandbox.root.join(".git/config"), format!("{base}{text}\n"));
    }

    pub fn repos(&self) -> std::path::PathBuf {
        self.sandbox.root.join("repos")
    }

    pub fn remote(&self, url: &str) -> Remote<'_> {
        Remote::new(
            &url.parse().unwrap(),
            Access { project_root: &self.sandbox.root, offline: false, observer: &Silent },
        )
    }

    /// Resolves `rev`, and fetches the files at `paths` as `add` would.
    pub fn read(&self, url: &str, rev: &str, paths: &[&str]) -> Result<Vec<Vec<u8>>> {
        let mut remote = self.remote(url);
        let commit = remote.resolve(Some(rev))?.commit;
        let snapshot = remote.snapshot(commit)?;
        let wanted: Vec<_> = paths.iter().map(|path| Wanted { id: snapshot.at(path).unwrap().1, path }).collect();
        blobs(&mut remote, commit, &wanted)
    }

    #[track_caller]
    pub fn text(&self, url: &str, rev: &str, path: &str) -> String {
        String::from_utf8(self.read(url, rev, &[path]).unwrap().remove(0)).unwrap()
    }
}

/// The wanted blobs, in order. Insists that no other reaches the sink.
pub fn blobs(remote: &mut Remote<'_>, commit: GitId, wanted: &[Wanted<'_>]) -> Result<Vec<Vec<u8>>> {
    let found = Mutex::new(wanted.iter().map(|wanted| (wanted.id, None)).collect::<BTreeMap<_, _>>());
    remote.blobs(commit, wanted, &|blob| {
        *found.lock().unwrap().get_mut(&blob.id()).expect("a blob was not wanted") = Some(blob.bytes().to_vec());
        Ok(())
    })?;
    let found = found.into_inner().unwrap();
    Ok(wanted.iter().map(|wanted| found[&wanted.id].clone().expect("a blob did not arrive")).collect())
}
