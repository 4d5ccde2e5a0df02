use super::*;
use crate::base::error::ErrorKind;
use crate::base::events::Silent;
use crate::fetch::memory::MemorySource;
use crate::project::{Project, Settings};

const A: (&str, &str) = ("skills/a/SKILL.md", "---\nname: a\ndescription: d\n---\n");
const B: (&str, &str) = ("skills/b/SKILL.md", "---\nname: b\ndescription: d\n---\n");

/// A store, a source, and the last lock that was resolved.
struct ResolveFixture {
    dir: tempfile::TempDir,
    source: MemorySource,
    lock: Lock,
}

impl ResolveFixture {
    fn new(files: &[(&str, &str)]) -> Self {
        let mut source = MemorySource::default();
        source.commit(files);
        Self { dir: tempfile::tempdir().unwrap(), source, lock: Lock::default() }
    }

    fn resolve(&mut self, keys: &str, commit: Option<GitId>) -> Result<(Manifest, Resolution)> {
        let settings =
            Settings { start: self.dir.path().into(), store: self.dir.path().join("store"), ..Settings::default() };
        let manifest = Manifest::parse(&format!("[packs.kit]\ngit = '{}'\n{keys}", MemorySource::URL))?;
        let project = Project::open(settings, &Silent)?.with(manifest.clone(), self.lock.clone());
        let fetcher = Fetcher::new(&project, &Silent)?;
        fetcher.connect(&MemorySource::source(), self.source.clone());
        let targets = commit.map(|_| ("kit".parse().unwrap(), Target { commit, ..Target::default() }));
        let (earlier, targets) = (self.lock.clone(), targets.into_iter().collect());
        let mut request = Request { manifest, files: PatchFiles::new(), earlier, rebuilds: false, only: None, targets };
        let resolution = resolve(&fetcher, &mut request)?;
        self.lock.packs.clone_from(&resolution.packs);
        Ok((request.manifest, resolution))
    }

    fn ids(&self) -> Vec<&str> {
        self.lock.packs["kit"].pin.units.keys().map(|id| id.as_str()).collect()
    }
}

#[test]
fn a_fresh_entry_is_restored_and_never_moved() {
    let mut bench = ResolveFixture::new(&[A]);
    bench.resolve("", None).unwrap();
    let before = bench.lock.render();
    bench.source.commit(&[A, B]);
    let (_, resolution) = bench.resolve("", None).unwrap();
    assert!(resolution.pinned.is_empty());
    assert_eq!(bench.lock.render(), before);
}

#[test]
fn a_changed_choice_is_made_at_the_locked_commit() {
    let mut bench = ResolveFixture::new(&[A, B]);
    bench.resolve("skills = ['a']", None).unwrap();
    bench.source.commit(&[A]);
    bench.resolve("skills = ['a', 'b']", None).unwrap();
    assert_eq!(bench.ids(), ["a", "b"]);
}

#[test]
fn a_move_fetches_only_new_files_and_follows_a_moved_folder() {
    let mut bench = ResolveFixture::new(&[A, B]);
    bench.resolve("skills = ['skills/a']", None).unwrap();
    let commit = bench.source.commit(&[("all/a/SKILL.md", A.1), ("all/a/new.md", "new"), B]);
    let (manifest, _) = bench.resolve("skills = ['skills/a']", Some(commit)).unwrap();
    assert_eq!(manifest.packs["kit"].choice.skills, Some(["all/a".to_owned()].into()));
    assert_eq!(*bench.source.requests.lock().unwrap(), [1, 1]);
}

#[test]
fn a_refused_source_is_never_asked() {
    let mut bench = ResolveFixture::new(&[A]);
    let error = bench.resolve("[policy]\nsources = []", None).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Policy);
    assert!(bench.source.requests.lock().unwrap().is_empty());
}
