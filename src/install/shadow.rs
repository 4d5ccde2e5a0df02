//! Finds the files that would be opened, or imported, in place of a pinned one.

use std::collections::HashSet;

use super::leaf::{folders, split};
use crate::model::{RelPath, fold};

/// What a program asks for when it imports a file.
#[derive(Debug, PartialEq, Eq, Hash)]
enum ImportRequest {
    Python(String),
    Script(String),
    Package(String),
}

impl ImportRequest {
    /// Each import that could find the file at the folded `path`.
    fn of(path: &str) -> Vec<Self> {
        if let Some((_, inside)) = path.rsplit_once("node_modules/") {
            let names = if inside.starts_with('@') { 2 } else { 1 };
            let package = folders(inside).nth(names - 1).unwrap_or_else(|| inside.trim_end_matches(".js"));
            return vec![Self::Package(package.to_owned())];
        }
        let (folder, file) = split(path);
        let (stem, extension) = file.rsplit_once('.').unwrap_or((file, ""));
        let (stem, kind, whole_folder): (_, fn(String) -> Self, _) = match extension {
            "py" | "pyc" | "pyw" => (stem, Self::Python, "__init__"),
            "so" | "pyd" => (stem.split('.').next().unwrap_or(stem), Self::Python, "__init__"),
            "" | "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" | "json" | "node" => {
                (stem, Self::Script, "index")
            }
            _ => return Vec::new(),
        };
        let own = path[..path.len() - file.len() + stem.len()].to_owned();
        [own].into_iter().chain((stem == whole_folder).then(|| folder.to_owned())).map(kind).collect()
    }
}

/// The names that pinned files answer to. No file of the user's may answer to one.
#[derive(Debug, Default)]
pub(super) struct Taken {
    files: HashSet<String>,
    folders: HashSet<String>,
    imports: HashSet<ImportRequest>,
}

impl Taken {
    pub fn by<'p>(pinned: impl Iterator<Item = &'p RelPath>) -> Self {
        let mut taken = Self::default();
        for path in pinned.map(|path| fold(path.as_str())) {
            taken.folders.extend(folders(&path).map(str::to_owned));
            taken.imports.extend(ImportRequest::of(&path));
            if path.ends_with(".py") {
                taken.imports.extend(folders(&path).map(|package| ImportRequest::Python(package.to_owned())));
            }
            taken.files.insert(path.into_owned());
        }
        taken
    }

    /// Whether pinned files lie in or below `folder`.
    pub fn has_folder(&self, folder: &str) -> bool {
        folder.is_empty() || self.folders.contains(&*fold(folder))
    }

    /// Whether a file called `name` would be opened, or imported, in place of a pinned one.
    pub fn is_shadowed_by(&self, name: &str) -> bool {
        let name = fold(name);
        // Node tries JSON last, and settings are often named after the script that reads them.
        let is_code = !name.ends_with(".json") || name.contains("node_modules/");
        self.folders.contains(&*name)
            || folders(&name).chain([&*name]).any(|step| self.files.contains(step))
            || (is_code && ImportRequest::of(&name).iter().any(|import| self.imports.contains(import)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_file_that_would_be_found_first_shadows() {
        let pinned = "lib/helper.py lib/space/deep.py util/index.js data.json config.js config.example.ts notes.md \
                      node_modules/dep/index.js node_modules/@org/dep/a.js";
        let pinned: Vec<RelPath> = pinned.split(' ').map(|path| path.parse().unwrap()).collect();
        let taken = Taken::by(pinned.iter());
        let shadows = "lib/helper.so lib/helper.cpython-312-darwin.so lib/helper/__init__.py lib/space.py lib.py \
                       util.js util data.js config NOTES.md notes.md/x lib/node_modules/dep/package.json \
                       node_modules/dep.js x/node_modules/@org/dep/b.js";
        for name in shadows.split(' ') {
            assert!(taken.is_shadowed_by(name), "{name}");
        }
        let others = "lib/helper.log lib/helper/cache.db lib/other.py config.json config.py notes.txt .env \
                      node_modules/other/index.js node_modules/@org/other/a.js node_modules/.bin/dep";
        for name in others.split(' ') {
            assert!(!taken.is_shadowed_by(name), "{name}");
        }
    }
}
