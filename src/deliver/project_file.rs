//! Files of the project itself, which `project:PATH` names.

use std::path::Path;

use super::{Document, Library, Locator, SkillSource, loose};
use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::catalog::{Catalog, PinnedSkill};
use crate::git::work_tree::Ignored;
use crate::install::{Folder, Room, Scan, build_at, check_scan};
use crate::model::{Digest, RelPath, fold};
use crate::skill::keys::is_key_file;

/// Whose a file in a copy is.
#[derive(PartialEq, Eq)]
enum Owner {
    Pack,
    User,
}

impl Library<'_> {
    /// A file of the project. One in a copy of a pinned skill is held to the lock and to policy.
    pub(crate) fn project_file(&self, path: &RelPath, allows_ignored: bool) -> Result<Document> {
        let root = &self.project.root;
        let bytes = loose::read_within(root, path)?;
        if let Some((skill, copy, inside)) = self.copy_with(path)? {
            if self.check_file(&skill, &copy.under(root), inside, &bytes)? == Owner::User && !allows_ignored {
                let refusal = format!("`{path}` is a file of your own in a copy, so it may contain secrets");
                return Err(Error::policy(refusal).hint(Remedy::AllowIgnored));
            }
        } else if !allows_ignored && (holds_keys(path) || Ignored::new(root)?.has(&path.under(root))?) {
            return Err(private(path));
        }
        Ok(Document::unpinned(Locator::Project(path.clone()), SkillSource::Project, None, bytes))
    }

    /// The skill whose copy holds `path`, that copy, and the rest of the path.
    fn copy_with<'p>(&self, path: &'p RelPath) -> Result<Option<(PinnedSkill<'_>, RelPath, &'p str)>> {
        let (project, whole) = (self.project, path.as_str());
        for (name, spec) in &project.manifest.packs {
            let Some(pack) = project.lock.packs.get(name) else { continue };
            for folder in Folder::of_pack(project, spec).unwrap_or_default() {
                let depth = if folder.name == "." { 0 } else { folder.name.split('/').count() };
                let Some((end, _)) = whole.match_indices('/').nth(depth) else { continue };
                let (copy, inside) = (&whole[..end], &whole[end + 1..]);
                let (above, id) = copy.rsplit_once('/').unwrap_or((".", copy));
                // Where case is ignored, another spelling opens the same file.
                let id = pack.pin.units.keys().find(|own| fold(above) == fold(&folder.name) && own.key() == fold(id));
                if let Some(id) = id.filter(|id| !pack.choice.overrides.contains(*id)) {
                    return Ok(Some((Catalog::new(project).skill(id.as_str())?, copy.parse()?, inside)));
                }
            }
        }
        Ok(None)
    }

    /// The whole copy is hashed, so that committed copies need no store.
    fn check_file(&self, skill: &PinnedSkill<'_>, copy: &Path, inside: &str, bytes: &[u8]) -> Result<Owner> {
        let skill = &build_at(self.project, *skill, copy);
        skill.admit(self.gate()?)?;
        let unpinned = || {
            Error::mismatch(format!("`{}` is not a pinned file of {}", text::line(inside), skill.id)).hint(Remedy::Sync)
        };
        let scan = Scan::of(copy, &Room::of(self.project, skill))?.ok_or_else(unpinned)?;
        check_scan(self.project, skill, &scan)?;
        match scan.tree.get(inside) {
            Some(entry) if entry.digest == Digest::of_file(bytes) => Ok(Owner::Pack),
            None if scan.keeps(inside) => Ok(Owner::User),
            _ => Err(unpinned()),
        }
    }
}

/// Such a file is private even where nobody has told git to ignore it.
pub(super) fn holds_keys(path: &RelPath) -> bool {
    is_key_file(&fold(path.name()))
}

/// The refusal of a file that holds keys, or that git ignores.
pub(super) fn private(path: &RelPath) -> Error {
    let why = match holds_keys(path) {
        true => format!("`{path}` usually contains secrets"),
        false => format!("git ignores `{path}`, so it may contain secrets"),
    };
    Error::policy(why).hint(Remedy::AllowIgnored)
}
