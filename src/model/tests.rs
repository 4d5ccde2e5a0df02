//! Any change to a tree changes its digest.

use proptest::prelude::*;

use super::{Digest, Entry, Tree};
use crate::support::{Files, check, files};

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
