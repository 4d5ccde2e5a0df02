//! Any valid tree survives every journey, and any change to one changes its digest.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use skillhold::model::{Digest, Entry, Tree};

use super::check;
use crate::support::{Sandbox, skill_text};

/// Files by path, each with its executable bit and content.
type Files = BTreeMap<String, (bool, Vec<u8>)>;

/// Folders and files have different first letters, so that no path is both.
fn files() -> impl Strategy<Value = Files> {
    let path = "(d[a-b 日é.-]{0,2}x/){0,3}f[a-z0-9 _#$%&'()+,;=@日é😀.-]{0,60}x";
    let content = prop_oneof![vec(any::<u8>(), 0..40), vec(any::<u8>(), 1000..3000), Just(b"line\r\nline\n".to_vec())];
    btree_map(path, (any::<bool>(), content), 1..12)
}

fn copy_in(sandbox: &Sandbox) -> Files {
    let root = sandbox.path(".agents/skills/a");
    let entries =
        walkdir::WalkDir::new(&root).into_iter().map(Result::unwrap).filter(|entry| !entry.file_type().is_dir());
    let file = |path: &std::path::Path| {
        let executable = path.metadata().unwrap().permissions().mode() & 0o100 != 0;
        (path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned(), (executable, fs::read(path).unwrap()))
    };
    entries.map(|entry| file(entry.path())).collect()
}

#[test]
fn any_valid_tree_survives_store_install_export_and_restore() {
    check(12, files(), |mut files| {
        files.insert("SKILL.md".to_owned(), (false, skill_text("a").into()));
        let sandbox = Sandbox::new();
        let mut repo = sandbox.repo("pack");
        for (path, (executable, content)) in &files {
            if *executable {
                repo.script(&format!("a/{path}"), content)
            } else {
                repo.file(&format!("a/{path}"), content)
            };
        }
        repo.commit();
        sandbox.ok(&format!("add {}", repo.url()));
        assert_eq!(copy_in(&sandbox), files);
        fs::remove_dir_all(&repo.dir).unwrap();
        for place in ["packs.tar.zst", "mirror"].map(|name| sandbox.root.join(name)) {
            sandbox.ok(&format!("export {}", place.display()));
            let far_side = sandbox.colleague();
            far_side.ok(&format!("sync --locked --offline --from {}", place.display()));
            far_side.ok("verify --deep");
            assert_eq!(copy_in(&far_side), files);
        }
    });
}

fn tree(files: &Files) -> Tree {
    let entry = |(path, (executable, content)): (&String, &(bool, Vec<u8>))| Entry {
        path: path.parse().unwrap(),
        executable: *executable,
        size: content.len() as u64,
        digest: Digest::of_file(content),
    };
    Tree::new(files.iter().map(entry).collect())
}

#[test]
fn any_change_to_a_tree_changes_its_digest() {
    check(200, (files(), any::<prop::sample::Index>(), any::<u8>()), |(files, which, byte)| {
        let (before, path) = (tree(&files), files.keys().nth(which.index(files.len())).unwrap());
        assert_eq!(Tree::decode(&before.encode()).unwrap(), before);
        assert_ne!(before.digest(), Digest::of_file(&before.encode()));
        let (executable, content) = files[path].clone();
        for instead in [
            None,
            Some((path.clone(), (!executable, content.clone()))),
            Some((path.clone(), (executable, [&content[..], &[byte]].concat()))),
            Some((format!("{path}y"), (executable, content.clone()))),
            Some((format!("moved/{path}"), (executable, content.clone()))),
        ] {
            let mut changed = files.clone();
            changed.remove(path);
            changed.extend(instead);
            assert_ne!(tree(&changed).digest(), before.digest());
        }
    });
}
