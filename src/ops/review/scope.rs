//! What the names on a `review` command line stand for.

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::catalog::{Catalog, Pin, PinnedSkill};
use crate::model::Digest;
use crate::project::Project;

/// Some skills of one pinned revision, with their builds.
pub(super) struct ReviewScope<'a> {
    pub pin: Pin<'a>,
    pub skills: Vec<PinnedSkill<'a>>,
    /// Whether a decision is also about the revision's shared files.
    pub shared: SharedFiles,
}

/// How the names relate to a pack's shared files. A later variant covers more.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SharedFiles {
    /// Only exact trees were named, and this one was not.
    LeftOut,
    /// A skill was named, and it may load any shared file.
    Implied,
    /// They were named, or the whole pack was.
    Named,
}

impl<'a> ReviewScope<'a> {
    pub fn whole(pin: Pin<'a>) -> Self {
        Self { pin, skills: pin.skills().flat_map(PinnedSkill::with_builds).collect(), shared: SharedFiles::Named }
    }

    /// One scope for each revision that `names` touches.
    pub fn named(project: &'a Project, names: &[String]) -> Result<Vec<Self>> {
        let mut scopes: Vec<Self> = Vec::new();
        for name in names {
            let found = Self::of(project, name.trim())?;
            match scopes.iter_mut().find(|scope| std::ptr::eq(scope.pin.revision, found.pin.revision)) {
                Some(scope) => {
                    scope.shared = scope.shared.max(found.shared);
                    scope.skills.extend(found.skills);
                }
                None => scopes.push(found),
            }
        }
        for scope in &mut scopes {
            scope.skills.sort_by_key(|skill| (skill.id, &skill.locked.path));
            scope.skills.dedup_by_key(|skill| (skill.id, &skill.locked.path));
        }
        Ok(scopes)
    }

    /// A name that is both a pack and a skill is never guessed at: that could sign for unread skills.
    fn of(project: &'a Project, typed: &str) -> Result<Self> {
        // This comes first, so that no skill can declare a version that passes for a digest.
        if let Some((name, digest)) = typed.rsplit_once('@').filter(|(_, digest)| digest.starts_with("blake3:"))
            && let Ok(digest) = digest.parse()
        {
            return Self::exact(project, name, digest);
        }
        let single = |skill: PinnedSkill<'a>| Self {
            pin: skill.pin,
            skills: skill.with_builds().collect(),
            shared: SharedFiles::Implied,
        };
        if let Some(name) = typed.strip_prefix("pack:") {
            return pack(project, name).map(Self::whole);
        }
        if let Some(id) = typed.strip_prefix("skill:") {
            return skill(project, id).map(single);
        }
        match (pack(project, typed), skill(project, typed)) {
            (Ok(pin), Ok(skill)) if pin.skills().any(|own| own.id != skill.id) => {
                let typed = text::line(typed);
                Err(Error::input(format!("`{typed}` is both a pack and a skill"))
                    .hint(format!("write pack:{typed} or skill:{typed}")))
            }
            (Ok(pin), _) => Ok(Self::whole(pin)),
            (_, Ok(skill)) => Ok(single(skill)),
            (Err(error), _) if project.pack_name(split(typed).0).is_ok() => Err(error),
            (_, Err(error)) => Err(error),
        }
    }

    /// The skill, or the pack's shared files, with exactly this tree.
    fn exact(project: &'a Project, name: &str, digest: Digest) -> Result<Self> {
        for pin in Catalog::new(project).pins()?.into_iter().flat_map(Pin::revisions) {
            if let Some(skill) =
                pin.skill(name).and_then(|skill| skill.with_builds().find(|build| build.locked.tree == digest))
            {
                return Ok(Self { pin, skills: vec![skill], shared: SharedFiles::LeftOut });
            }
            if pin.name.as_str() == name && pin.revision.shared == digest {
                return Ok(Self { pin, skills: Vec::new(), shared: SharedFiles::Named });
            }
        }
        Err(Error::mismatch(format!("the lock does not pin {} with the digest {digest}", text::line(name))).hint(
            "the pinned files are not the ones that you read: review them again, or restore the lock that you reviewed",
        ))
    }
}

fn split(typed: &str) -> (&str, Option<&str>) {
    typed.split_once('@').map_or((typed, None), |(name, version)| (name, Some(version)))
}

/// `PACK` or `PACK@REV`.
fn pack<'a>(project: &'a Project, typed: &str) -> Result<Pin<'a>> {
    let (name, rev) = if project.pack_name(typed).is_ok() { (typed, None) } else { split(typed) };
    let current = Catalog::new(project).pin(project.pack_name(name)?)?;
    let Some(rev) = rev else { return Ok(current) };
    current.revisions().find(|pin| pin.revision.is_called(rev)).ok_or_else(|| {
        let known = current.revisions().map(|pin| pin.revision.name());
        Error::input(format!("pack {} has no pinned revision `{}`", current.name, text::line(rev)))
            .hint(format!("its pinned revisions are {}", text::some_of(known, 8)))
    })
}

/// `ID` or `ID@VERSION`.
fn skill<'a>(project: &'a Project, typed: &str) -> Result<PinnedSkill<'a>> {
    let catalog = Catalog::new(project);
    let found = match (catalog.find(typed)?, split(typed)) {
        (None, (id, Some(version))) => catalog.find_version(id, version)?,
        (found, _) => found,
    };
    found.ok_or_else(|| catalog.unknown(split(typed).0, project.pack_names().into_iter().map(|name| name.as_str())))
}
