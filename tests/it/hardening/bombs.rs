//! Git trees written by hand, so that a few objects can stand for a great many paths.

use crate::support::Repo;

/// A mode, a name and an object id.
pub type Item = (&'static str, String, String);

pub const FILE: &str = "100644";
pub const LINK: &str = "120000";
pub const FOLDER: &str = "040000";

pub fn item(mode: &'static str, name: impl ToString, id: &str) -> Item {
    (mode, name.to_string(), id.to_owned())
}

pub fn blob(repo: &Repo, content: impl AsRef<[u8]>) -> String {
    repo.git_with_input(&["hash-object", "-w", "--stdin"], content.as_ref())
}

pub fn tree(repo: &Repo, items: impl IntoIterator<Item = Item>) -> String {
    let line =
        |(mode, name, id): Item| format!("{mode} {} {id}\t{name}\0", if mode == FOLDER { "tree" } else { "blob" });
    repo.git_with_input(&["mktree", "-z"], items.into_iter().map(line).collect::<String>().as_bytes())
}

/// `levels` of folders above `bottom`. Each holds the one below `width` times, under names of `length` bytes.
pub fn tower(repo: &Repo, bottom: String, levels: usize, width: usize, length: usize) -> String {
    (0..levels).fold(bottom, |below, _| tree(repo, (0..width).map(|n| item(FOLDER, format!("{n:0length$}"), &below))))
}

/// A folder with a `SKILL.md` and `more`.
pub fn skill(repo: &Repo, more: impl IntoIterator<Item = Item>) -> String {
    let head = blob(repo, "---\nname: a\ndescription: d\n---\n");
    tree(repo, more.into_iter().chain([item(FILE, "SKILL.md", &head)]))
}

/// Tags a commit of `items` as `v1`.
pub fn release(repo: &Repo, items: impl IntoIterator<Item = Item>) {
    repo.git(&["tag", "-f", "v1", &repo.git(&["commit-tree", "-m", "v1", &tree(repo, items)])]);
}
