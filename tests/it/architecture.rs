//! The order of modules that `docs/architecture.md` gives is the order that the code keeps.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

/// The modules in the first column of the page's table, from the top.
fn documented(page: &str) -> Vec<&str> {
    let cells = page.lines().filter(|line| line.starts_with("| `")).filter_map(|line| line.split('|').nth(1));
    cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect()
}

#[test]
fn a_module_uses_only_those_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let (order, source) = (documented(&page), root.join("src"));
    let rank = |module: &str| order.iter().position(|own| *own == module);
    for entry in WalkDir::new(&source).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file()) {
        let file = entry.path().strip_prefix(&source).unwrap();
        let module = file.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        if file.extension().is_none_or(|extension| extension != "rs") || ["lib", "main", "fuzz"].contains(&module) {
            continue;
        }
        let own = rank(module).unwrap_or_else(|| panic!("the page does not list `{module}`"));
        for path in fs::read_to_string(entry.path()).unwrap().split("crate::").skip(1) {
            let group = path.strip_prefix('{').map(|rest| rest.split('}').next().unwrap().split(',').collect());
            for used in group.unwrap_or_else(|| vec![path]) {
                let used = used.trim().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
                let is_above = used == "support" || rank(used).is_some_and(|rank| rank <= own);
                assert!(is_above, "{} uses `crate::{used}`, which is not above `{module}`", file.display());
            }
        }
    }
}
