//! `review`: signs a verdict on pinned bytes, and lists what still lacks one.

use std::collections::HashSet;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;

use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::catalog::{Catalog, Pin};
use crate::fetch;
use crate::model::{Digest, GitId, PackName, SkillId};
use crate::project::Project;
use crate::trust::{Decision, REVIEWS_DIR, Statement, Subject};

mod baseline;
mod key;
mod pending;
mod scope;

pub use key::SigningKey;
pub use pending::{Pending, PendingList, pending};
use scope::{ReviewScope, SharedFiles};

/// What to sign, and with what.
#[derive(Debug, Clone)]
pub struct Signing {
    /// Packs and skills, as the user typed them.
    pub names: Vec<String>,
    /// The decision.
    pub verdict: Decision,
    /// What the reviewer has to say.
    pub note: String,
    /// The key file, as `ssh-keygen` takes it.
    pub key: PathBuf,
    /// Where statements go, if not in the project's own folder.
    pub folder: Option<PathBuf>,
}

/// A statement that was signed and filed.
#[derive(Debug, Clone, Serialize)]
pub struct Reviewed<'a> {
    /// The pack.
    pub pack: &'a PackName,
    /// The commit.
    pub commit: GitId,
    /// The decision.
    pub verdict: Decision,
    /// The skills it covers.
    pub skills: Vec<&'a SkillId>,
    /// How many shared files it covers.
    pub shared_files: usize,
    /// Where the statement is. Its signature is beside it.
    pub file: String,
    /// The fingerprint of the key.
    pub key: String,
    /// Whether there are signers, and every policy that names some counts this key.
    pub counts: bool,
}

/// What [`sign`] did.
#[derive(Debug, Clone)]
pub struct Signed<'a> {
    /// One for each revision.
    pub reviews: Vec<Reviewed<'a>>,
    /// Whether any policy names signers.
    pub has_signers: bool,
}

/// Signs one statement for each revision that `signing` names something in.
pub fn sign<'a>(project: &'a Project, signing: &Signing, observer: &dyn Observer) -> Result<Signed<'a>> {
    project.require()?;
    let gate = Catalog::new(project).gate()?;
    let scopes = ReviewScope::named(project, &signing.names)?;
    let drafts = scopes.iter().map(|scope| draft(project, scope, signing)).collect::<Result<Vec<_>>>()?;
    let folder = match &signing.folder {
        Some(folder) => folder.clone(),
        None => own_folder(project)?,
    };
    let sign = |(scope, (statement, shared_files)): (&ReviewScope<'a>, (Statement, usize))| {
        let units = [(statement.skills.len(), "skill"), (shared_files, "shared file")];
        let units: Vec<_> =
            units.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| text::count(*count, noun)).collect();
        let (noun, pack, commit) = (statement.verdict.noun(), scope.pin.name, statement.commit);
        observer.note(
            Level::Status,
            &format!("Signing the {noun} of {} of {pack} at commit {commit}", units.join(" and ")),
        );
        let signed = gate.sign(&folder, scope.pin.name, &statement, &signing.key, observer.interactive())?;
        signed.objections.iter().for_each(|objection| observer.note(Level::Warning, objection));
        for skill in scope.skills.iter().filter(|_| statement.verdict == Decision::Approve) {
            if let Some(rejection) = gate.rejection(Subject::Skill(skill.locked.tree)) {
                let (id, by, file) = (skill.id, text::line(&rejection.by), text::path(&rejection.file));
                let warning = format!("{id} stays refused until {by} withdraws the rejection in {file}");
                observer.note(Level::Warning, &warning);
            }
        }
        Ok(Reviewed {
            pack: scope.pin.name,
            commit: statement.commit,
            verdict: statement.verdict,
            skills: scope.skills.chunk_by(|a, b| a.id == b.id).filter_map(|builds| Some(builds.first()?.id)).collect(),
            shared_files,
            file: signed.file.to_string_lossy().into_owned(),
            key: signed.fingerprint,
            counts: gate.has_signers() && signed.objections.is_empty(),
        })
    };
    let reviews = scopes.iter().zip(drafts).map(sign).collect::<Result<_>>()?;
    Ok(Signed { reviews, has_signers: gate.has_signers() })
}

/// The pack and tree of each unit that `names` stand for. A skill brings its pack's shared files.
pub fn named_units<'a>(project: &'a Project, names: &[String]) -> Result<HashSet<(&'a PackName, Digest)>> {
    let units = |ReviewScope { pin, skills, .. }: ReviewScope<'a>| {
        skills.into_iter().map(|skill| skill.locked.tree).chain([pin.revision.shared]).map(move |tree| (pin.name, tree))
    };
    Ok(ReviewScope::named(project, names)?.into_iter().flat_map(units).collect())
}

/// A cloned repository could ship the folder as a link to anywhere.
fn own_folder(project: &Project) -> Result<PathBuf> {
    let folder = project.root.join(REVIEWS_DIR);
    if folder.is_symlink() {
        return Err(
            Error::input(format!("{REVIEWS_DIR} is a link")).hint(Remedy::NameReviewFolder(REVIEWS_DIR.to_owned()))
        );
    }
    Ok(folder)
}

/// The statement for `scope`, and the number of shared files that it covers.
fn draft(project: &Project, scope: &ReviewScope<'_>, signing: &Signing) -> Result<(Statement, usize)> {
    let Pin { name, pack, revision, .. } = scope.pin;
    // A reviewer may have read the commit upstream, so the digests must be that commit's.
    // Bytes that fail this can still be rejected.
    if signing.verdict == Decision::Approve {
        fetch::prove(&project.store, pack).map_err(|error| error.about(name))?;
    }
    // A skill may load any shared file, but one bad skill does not condemn them.
    let covers_shared = match scope.shared {
        SharedFiles::Named => true,
        SharedFiles::Implied => signing.verdict == Decision::Approve,
        SharedFiles::LeftOut => false,
    };
    let shared_files = if covers_shared { scope.pin.shared()?.tree().entries().len() } else { 0 };
    let mut skills: Vec<_> = scope.skills.iter().map(|skill| (skill.locked.path.clone(), skill.locked.tree)).collect();
    skills.sort();
    let statement = Statement {
        verdict: signing.verdict,
        source: pack.source.canonical(),
        commit: revision.commit,
        // A made-up commit has no date, and reviewed versions must still be put in order.
        committed: Timestamp::from_second(match pack.source.is_git() {
            true => scope.pin.commit_time()?.max(0),
            false => Timestamp::now().as_second(),
        })
        .unwrap_or_default(),
        note: signing.note.clone(),
        shared: (shared_files > 0).then_some(revision.shared),
        skills,
    };
    Ok((statement, shared_files))
}
