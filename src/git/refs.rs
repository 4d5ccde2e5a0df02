//! The names that a repository gives its commits, and how a typed revision picks one.

use std::collections::BTreeMap;

use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::model::{GitId, SKILL_FILE};

/// What a revision turned out to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RevKind {
    /// The default branch.
    Head,
    /// A branch, or another ref that is expected to move.
    Branch,
    /// A tag.
    Tag,
    /// A commit id.
    Commit,
}

/// The commit that a revision names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Resolved {
    /// The commit.
    pub commit: GitId,
    /// How it was named.
    pub kind: RevKind,
}

/// The refs of a repository. Annotated tags stand for what they point at.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Refs {
    /// The tip of the default branch.
    pub head: Option<GitId>,
    /// Branches, without `refs/heads/`.
    pub branches: BTreeMap<String, GitId>,
    /// Tags, without `refs/tags/`.
    pub tags: BTreeMap<String, GitId>,
    /// Such other refs as were listed, by their full names.
    pub others: BTreeMap<String, GitId>,
}

impl Refs {
    /// The commit that `rev` names. `None` is the default branch.
    pub fn resolve(&self, rev: Option<&str>) -> Result<Resolved> {
        self.find(rev)?.ok_or_else(|| self.unknown(rev))
    }

    /// Splits the tail of a forge's page address into a revision and a folder.
    pub fn split(&self, rev_and_path: &str) -> Result<(String, Option<String>)> {
        let tail = rev_and_path.trim_matches('/');
        let ends = tail.match_indices('/').map(|(at, _)| at).chain([tail.len()]);
        let splits: Vec<_> = ends.map(|at| tail.split_at(at)).collect();
        let named: Vec<_> = splits.iter().filter(|(rev, _)| !matches!(self.find(Some(rev)), Ok(None))).collect();
        let (rev, path) = match (named.as_slice(), splits.first()) {
            ([only], _) => **only,
            ([], Some(first)) if abbreviation(first.0).is_some() => *first,
            ([], first) => return Err(self.unknown(first.map(|first| first.0))),
            (several, _) => {
                let revs = text::some_of(several.iter().map(|(rev, _)| rev), 5);
                return Err(Error::input(format!(
                    "`{}` is ambiguous, because it starts with several tag or branch names: {revs}",
                    text::line(tail)
                ))
                .hint(Remedy::SplitAddress));
            }
        };
        // A README is about the folder that it is in.
        let path = path
            .rsplit_once('/')
            .filter(|(_, file)| file.eq_ignore_ascii_case("README.md"))
            .map_or(path, |(folder, _)| folder);
        let folder = match path.strip_suffix(SKILL_FILE).and_then(|folder| folder.strip_suffix('/')) {
            Some("") => Some("."),
            folder => folder.unwrap_or(path).strip_prefix('/'),
        };
        Ok((rev.to_owned(), folder.map(str::to_owned)))
    }

    /// Records a ref by its full name, replacing an earlier one.
    pub(super) fn insert(&mut self, name: &str, id: GitId) {
        match (name.strip_prefix("refs/heads/"), name.strip_prefix("refs/tags/")) {
            (Some(branch), _) => self.branches.insert(branch.to_owned(), id),
            (_, Some(tag)) => self.tags.insert(tag.to_owned(), id),
            _ if name == "HEAD" => self.head.replace(id),
            _ => self.others.insert(name.to_owned(), id),
        };
    }

    /// Every commit that a ref points at.
    pub(super) fn tips(&self) -> impl Iterator<Item = GitId> {
        self.head.iter().chain(self.branches.values()).chain(self.tags.values()).chain(self.others.values()).copied()
    }

    /// Like [`Refs::resolve`], but an unknown name is an answer.
    pub(super) fn find(&self, rev: Option<&str>) -> Result<Option<Resolved>> {
        let found = |commit: Option<&GitId>, kind| commit.map(|&commit| Resolved { commit, kind });
        let Some(rev) = rev.filter(|rev| *rev != "HEAD") else { return Ok(found(self.head.as_ref(), RevKind::Head)) };
        if let Ok(commit) = rev.parse() {
            return Ok(Some(Resolved { commit, kind: RevKind::Commit }));
        }
        let under = |prefix| if rev.starts_with("refs/") { rev.strip_prefix(prefix) } else { Some(rev) };
        let tag = found(under("refs/tags/").and_then(|name| self.tags.get(name)), RevKind::Tag);
        let branch = found(under("refs/heads/").and_then(|name| self.branches.get(name)), RevKind::Branch);
        if tag.zip(branch).is_some_and(|(tag, branch)| tag.commit != branch.commit) {
            let rev = text::line(rev);
            return Err(Error::input(format!("`{rev}` is both a tag and a branch, at different commits"))
                .hint(format!("write refs/tags/{rev} or refs/heads/{rev}")));
        }
        Ok(tag.or(branch).or(found(self.others.get(rev), RevKind::Branch)))
    }

    /// The error for a revision that is not here.
    pub(super) fn unknown(&self, rev: Option<&str>) -> Error {
        let names = || self.branches.keys().chain(self.tags.keys().rev()).map(String::as_str);
        let message = match rev {
            _ if self.tips().next().is_none() => {
                return Error::input("the repository has no commits").hint("commit the skills, then try again");
            }
            Some(rev) => format!("there is no tag, branch or commit `{}`", text::line(rev)),
            None => "the repository has no default branch".to_owned(),
        };
        let respelled = |rev: &str| names().find(|name| name.trim_start_matches('v') == rev.trim_start_matches('v'));
        Error::input(message).hint(match rev.and_then(|rev| respelled(rev).or_else(|| text::nearest(rev, names()))) {
            Some(name) => format!("did you mean `{}`?", text::line(name)),
            None => format!("use one of its branches or tags: {}", text::some_of(names(), 8)),
        })
    }
}

/// `rev` as the start of a commit id, if it could be one.
pub(super) fn abbreviation(rev: &str) -> Option<gix::hash::Prefix> {
    gix::hash::Prefix::from_hex(rev).ok().filter(|_| (4..40).contains(&rev.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refs() -> Refs {
        let mut refs = Refs::default();
        let names = ["heads/fix/x", "heads/both", "tags/both", "tags/v1.0", "heads/a", "tags/a/b"];
        for (digit, name) in names.iter().enumerate() {
            refs.insert(&format!("refs/{name}"), digit.to_string().repeat(40).parse().unwrap());
        }
        refs
    }

    #[test]
    fn a_page_address_is_split_by_the_refs() {
        let split = |tail| refs().split(tail).map(|(rev, path)| format!("{rev}|{}", path.unwrap_or_default()));
        assert_eq!(split("fix/x/skills").unwrap(), "fix/x|skills");
        assert_eq!(split("fix/x").unwrap(), "fix/x|");
        assert_eq!(split("v1.0/s/pdf/SKILL.md").unwrap(), "v1.0|s/pdf");
        assert_eq!(split("v1.0/SKILL.md").unwrap(), "v1.0|.");
        assert_eq!(split("abc1234/s").unwrap(), "abc1234|s");
        assert!(split("a/b/c").unwrap_err().to_string().contains("several tag or branch names: a, a/b"));
        assert!(split("fix/y").is_err());
    }

    #[test]
    fn a_name_with_two_meanings_must_be_spelled_out() {
        assert!(refs().resolve(Some("both")).is_err());
        assert_eq!(refs().resolve(Some("refs/tags/both")).unwrap().kind, RevKind::Tag);
        assert_eq!(refs().resolve(Some("refs/heads/both")).unwrap().kind, RevKind::Branch);
        assert_eq!(refs().resolve(Some("1.0")).unwrap_err().next_step(), Some(&"did you mean `v1.0`?".into()));
    }
}
