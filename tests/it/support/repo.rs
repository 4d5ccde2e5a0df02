//! Git repositories built without a work tree, so that they can hold any path and mode.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

/// The `SKILL.md` that [`Repo::skill`] writes.
pub fn skill_text(name: &str) -> String {
    format!("---\nname: {name}\ndescription: The {name} skill.\n---\n# {name}\n\nHow to {name}.\n")
}

/// Bytes that do not compress, the same for each `seed`.
pub fn noise(seed: u64, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof().fill(&mut bytes);
    bytes
}

/// A bare repository, and the files of its next commit.
pub struct Repo {
    pub dir: PathBuf,
    files: BTreeMap<String, (&'static str, Vec<u8>)>,
    head: Option<String>,
    /// The date of the next commit.
    pub time: i64,
}

impl Repo {
    pub fn init(dir: PathBuf) -> Self {
        std::fs::create_dir_all(&dir).unwrap();
        let repo = Self { dir, files: BTreeMap::new(), head: None, time: 1_700_000_000 };
        repo.git(&["init", "-q", "--bare", "--template=", "-b", "main"]);
        let config = repo.dir.join("config");
        let serving = "[uploadpack]\nallowFilter = true\nallowAnySHA1InWant = true\n";
        std::fs::write(&config, std::fs::read_to_string(&config).unwrap() + serving).unwrap();
        repo
    }

    pub fn url(&self) -> String {
        format!("file://{}", self.dir.display())
    }

    fn put(&mut self, path: &str, mode: &'static str, content: &[u8]) -> &mut Self {
        self.files.insert(path.to_owned(), (mode, content.to_vec()));
        self
    }

    pub fn file(&mut self, path: &str, content: impl AsRef<[u8]>) -> &mut Self {
        self.put(path, "100644", content.as_ref())
    }

    pub fn script(&mut self, path: &str, content: impl AsRef<[u8]>) -> &mut Self {
        self.put(path, "100755", content.as_ref())
    }

    pub fn link(&mut self, path: &str, target: &str) -> &mut Self {
        self.put(path, "120000", target.as_bytes())
    }

    pub fn submodule(&mut self, path: &str) -> &mut Self {
        self.put(path, "160000", b"")
    }

    /// A plain skill in `folder`, named after it.
    pub fn skill(&mut self, folder: &str) -> &mut Self {
        self.file(&format!("{folder}/SKILL.md"), skill_text(folder.rsplit('/').next().unwrap()))
    }

    /// Removes a file or a folder.
    pub fn remove(&mut self, path: &str) -> &mut Self {
        self.files.retain(|own, _| own != path && !own.starts_with(&format!("{path}/")));
        self
    }

    /// Commits the files to `main`, and gives the commit's id.
    pub fn commit(&mut self) -> String {
        let mut script =
            format!("commit refs/heads/main\ncommitter T <t@example.com> {} +0000\ndata 0\n", self.time).into_bytes();
        script.extend(self.head.iter().flat_map(|head| format!("from {head}\n").into_bytes()));
        script.extend(b"deleteall\n");
        for (path, (mode, content)) in &self.files {
            let quoted: String = path.bytes().map(|byte| format!("\\{byte:03o}")).collect();
            if *mode == "160000" {
                writeln!(script, "M {mode} {} \"{quoted}\"", "1".repeat(40)).unwrap();
            } else {
                writeln!(script, "M {mode} inline \"{quoted}\"\ndata {}", content.len()).unwrap();
                script.extend(content.iter().chain(b"\n"));
            }
        }
        self.git_with_input(&["-c", "core.protectNTFS=false", "fast-import", "--quiet", "--force"], &script);
        self.head.insert(self.git(&["rev-parse", "main"])).clone()
    }

    /// Commits, and puts or moves a tag there.
    pub fn tag(&mut self, name: &str) -> String {
        let commit = self.commit();
        self.git(&["tag", "-f", name, &commit]);
        commit
    }

    pub fn git(&self, args: &[&str]) -> String {
        self.git_with_input(args, b"")
    }

    pub fn git_with_input(&self, args: &[&str], input: &[u8]) -> String {
        let mut child = Command::new("git")
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .args(["-c", "user.name=T", "-c", "user.email=t@example.com", "-c", "core.fsync=none", "--git-dir"])
            .arg(&self.dir)
            .args(args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }
}

/// Makes the server as git is by default: no filters, and in v0 no objects by id.
pub fn restrict(repo: &Repo) {
    repo.git(&["config", "--remove-section", "uploadpack"]);
}
