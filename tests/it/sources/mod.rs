//! Packs that no git repository holds: folders, archives and sites.

mod archives;
mod folders;
mod import;
mod limits;
mod links;
mod sites;

use std::collections::HashMap;
use std::io::{Cursor, Write};
use std::sync::{Arc, Mutex};

use sha2::{Digest, Sha256};

use crate::support::servers::{Web, WebOptions};
use crate::support::{Run, Sandbox, skill_text};

/// A status with any headers, and a body.
type Answer = (String, Vec<u8>);

/// A web server with static files.
pub struct Site {
    web: Web,
    files: Arc<Mutex<HashMap<String, Answer>>>,
}

impl Site {
    pub fn start(sandbox: &Sandbox) -> Self {
        Self::with(sandbox, WebOptions::default())
    }

    fn with(sandbox: &Sandbox, options: WebOptions) -> Self {
        let (web, files) =
            (Web::start(&sandbox.root.join("repos"), options), Arc::<Mutex<HashMap<_, Answer>>>::default());
        let served = Arc::clone(&files);
        // What is not a file goes to git, which answers 404 unless it is a repository.
        web.intercept(move |request| served.lock().unwrap().get(&request.target).cloned());
        Self { web, files }
    }

    fn url(&self, path: &str) -> String {
        self.web.url("").replace("/.git", path)
    }

    /// Serves `body` at `path`, and gives its address.
    pub fn put(&self, path: &str, body: impl Into<Vec<u8>>) -> String {
        self.answer(path, "200 OK", body)
    }

    fn answer(&self, path: &str, head: &str, body: impl Into<Vec<u8>>) -> String {
        self.files.lock().unwrap().insert(path.to_owned(), (head.to_owned(), body.into()));
        self.url(path)
    }
}

pub fn zip<B: AsRef<[u8]>>(files: &[(&str, B)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Deflated);
    for (path, content) in files {
        zip.start_file(path, options).unwrap();
        zip.write_all(content.as_ref()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// One entry of a tar, under any name. For a link, `content` is its target.
fn tar_entry(path: &str, kind: tar::EntryType, mode: u32, content: &str) -> Vec<u8> {
    let (mut header, is_link) = (tar::Header::new_gnu(), kind.is_symlink() || kind.is_hard_link());
    header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(if is_link { 0 } else { content.len() as u64 });
    if is_link {
        header.set_link_name_literal(content).unwrap();
    }
    header.set_cksum();
    let mut bytes = [&header.as_bytes()[..], if is_link { &[][..] } else { content.as_bytes() }].concat();
    bytes.resize(bytes.len().next_multiple_of(512), 0);
    bytes
}

fn tar_file(path: &str, content: &str) -> Vec<u8> {
    tar_entry(path, tar::EntryType::Regular, 0o644, content)
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn tar_gz(entries: &[Vec<u8>]) -> Vec<u8> {
    gzip(&[entries.concat(), vec![0; 1024]].concat())
}

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    faster_hex::hex_string(&Sha256::digest(bytes))
}

/// A project with the skills `a` and `b` in `skills/`.
fn with_folder() -> Sandbox {
    let sandbox = Sandbox::new();
    for id in ["a", "b"] {
        sandbox.write(&format!("skills/{id}/SKILL.md"), skill_text(id));
    }
    sandbox
}

#[track_caller]
fn git(sandbox: &Sandbox, args: &str) -> String {
    let mut command = sandbox.program("git");
    command.args(["-c", "user.name=T", "-c", "user.email=t@example.com"]).args(shlex::split(args).unwrap());
    Run::of(&mut command).exits(0).text()
}

fn is_executable(sandbox: &Sandbox, path: &str) -> bool {
    std::os::unix::fs::PermissionsExt::mode(&sandbox.path(path).metadata().unwrap().permissions()) & 0o100 != 0
}
