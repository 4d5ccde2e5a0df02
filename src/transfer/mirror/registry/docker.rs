//! What Docker's configuration says about a registry: its login and its certificates.

use std::fs;
use std::path::PathBuf;

use docker_credential::{CredentialRetrievalError, DockerCredential};

use crate::base::error::{Error, Result};
use crate::net::Certificates;

/// What `docker login` stored for `registry`.
pub(super) fn credential(registry: &str) -> Result<Option<DockerCredential>> {
    let server = if registry == "docker.io" { "https://index.docker.io/v1/" } else { registry };
    match docker_credential::get_credential(server) {
        Err(CredentialRetrievalError::CredentialDecodingError) => {
            Err(Error::input("Docker's credential for it is malformed").hint(format!("run `docker login {registry}`")))
        }
        // A helper also fails when it merely has no entry, and a public registry needs none.
        found => Ok(found.ok()),
    }
}

/// The files in `certs.d/REGISTRY`: each `.crt` is a CA, and a `.cert` with its `.key` is the client's.
pub(super) fn certificates(registry: &str) -> Certificates {
    let in_home = [".docker", ".config/docker"].map(|folder| Some(gix::path::env::home_dir()?.join(folder)));
    let folders = in_home.into_iter().flatten().chain([PathBuf::from("/etc/docker")]);
    let entries = folders.filter_map(|folder| fs::read_dir(folder.join("certs.d").join(registry)).ok()).flatten();
    // The system's folder belongs to Docker's daemon, and may hold files that only root can read.
    let mut files: Vec<_> = entries.flatten().map(|entry| entry.path()).filter(|p| fs::File::open(p).is_ok()).collect();
    files.sort();
    let ending =
        |extension: &'static str| files.iter().filter(move |path| path.extension() == Some(extension.as_ref()));
    let mut pairs = ending("cert").map(|certificate| vec![certificate.clone(), certificate.with_extension("key")]);
    Certificates {
        ca_files: ending("crt").cloned().collect(),
        ca_folder: None,
        identity_files: pairs.find(|pair| pair.iter().all(|path| files.contains(path))).unwrap_or_default(),
    }
}
