//! Any valid tree survives every journey.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Files, Sandbox, check, files, skill_text};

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
