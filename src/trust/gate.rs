//! The gate: every policy in force must pass.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::files::{self, StatementFile};
use super::policy::Policy;
use super::reviewers::Reviewers;
use super::{REVIEWS_DIR, ReviewState, ReviewStatus, SignedReview, Statement, Subject};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::events::{Level, Observer};
use crate::base::text;
use crate::model::{GitId, Grant, PackName};
use crate::project::{Baseline, Lock, MANIFEST_FILE, PolicyTable};
use crate::skill::licence::Licence;
use crate::source::{ArchiveUrl, Source};

/// Bytes that are about to be delivered. A closure is called only if some policy needs its answer,
/// which must come from verified bytes and never from what the lock says about them.
pub struct GateRequest<'a> {
    /// How `review` would name it: a skill's id, or the pack's name for its shared files.
    pub name: &'a str,
    /// Where the pack comes from.
    pub url: &'a Source,
    /// The commit that holds it.
    pub commit: GitId,
    /// The bytes.
    pub subject: Subject,
    /// The commit's date, in seconds since 1970.
    pub commit_time: &'a dyn Fn() -> Result<i64>,
    /// Every name that the unit has here or upstream, and those of the skills inside it.
    pub names: &'a dyn Fn() -> Result<Vec<String>>,
    /// The skill's grants.
    pub grants: &'a dyn Fn() -> Result<Vec<Grant>>,
    /// The skill's licence.
    pub licence: &'a dyn Fn() -> Result<Option<Licence>>,
}

/// The policies in force: the manifest's, its baselines', and those from outside the project.
///
/// Each is judged alone, so neither can loosen the other. A gate reads each file at most once:
/// a process that outlives one request loads a new gate for the next.
#[derive(Debug, Default)]
pub struct Gate {
    outside: Vec<Policy>,
    inherited: Vec<Policy>,
    /// Their reviews count beside the project's own.
    baselines: Vec<Arc<Baseline>>,
    manifest: Option<Policy>,
    root: Option<PathBuf>,
    statements: OnceLock<Result<Vec<Arc<StatementFile>>>>,
}

impl Gate {
    /// The gate of the project at `root`, whose manifest has the table `manifest`, under the policy file `outside`.
    pub fn load(root: Option<&Path>, manifest: Option<&PolicyTable>, outside: Option<&Path>) -> Result<Self> {
        let now = jiff::Timestamp::now().as_second();
        let own = |(root, table): (&Path, &PolicyTable)| Policy::new(table.clone(), root.join(MANIFEST_FILE), now);
        Ok(Self {
            outside: outside.iter().map(|file| Policy::read(file, now)).collect::<Result<_>>()?,
            inherited: Vec::new(),
            baselines: Vec::new(),
            manifest: root.zip(manifest).map(own).transpose()?,
            root: root.map(Path::to_owned),
            statements: OnceLock::new(),
        })
    }

    /// Adds the policies and reviews of the project's baselines, and of those that were fetched as an outside policy.
    pub fn with_baselines(mut self, inherited: &[Arc<Baseline>], outside: &[Arc<Baseline>]) -> Result<Self> {
        let now = jiff::Timestamp::now().as_second();
        for (policies, chain) in [(&mut self.inherited, inherited), (&mut self.outside, outside)] {
            policies.extend(chain.iter().filter_map(|own| Policy::of(own, now)).collect::<Result<Vec<_>>>()?);
            self.baselines.extend_from_slice(chain);
        }
        if let Some(policy) = self.outside.iter().find(|policy| policy.extends && self.baselines.is_empty()) {
            return Err(Error::policy(format!("{} extends a baseline that skillhold could not load", policy.name()))
                .hint("name the packs.toml of a project that has its packs.lock beside it"));
        }
        Ok(self)
    }

    /// The same rules, but for those that a review can meet.
    pub(crate) fn without_reviews(mut self) -> Self {
        let policies = self.outside.iter_mut().chain(&mut self.inherited).chain(&mut self.manifest);
        policies.for_each(|policy| policy.table.signers = None);
        self
    }

    /// Whether any policy is in force.
    pub fn is_active(&self) -> bool {
        self.policies().next().is_some()
    }

    /// Whether any policy names signers.
    pub fn has_signers(&self) -> bool {
        self.policies().any(|policy| policy.table.signers.is_some())
    }

    /// Whether any policy has a `min-age`.
    pub fn has_min_age(&self) -> bool {
        self.policies().any(|policy| policy.table.min_age.is_some_and(|age| !age.0.is_zero()))
    }

    fn policies(&self) -> impl Iterator<Item = &Policy> {
        self.outside.iter().chain(&self.inherited).chain(&self.manifest)
    }

    fn own_statements(&self) -> Result<Vec<Arc<StatementFile>>> {
        let load = || match self.root.as_ref().map(|root| root.join(REVIEWS_DIR)) {
            Some(folder) if folder.is_symlink() || folder.try_exists().unwrap_or(true) => files::scan(&folder),
            _ => Ok(Vec::new()),
        };
        let with_inherited = || {
            let mut statements = load()?;
            for baseline in &self.baselines {
                statements.extend(files::scan_baseline(baseline, &REVIEWS_DIR.parse()?)?);
            }
            Ok(statements)
        };
        self.statements.get_or_init(with_inherited).clone()
    }

    /// Each policy that names signers, with its reviewers.
    fn reviewers(&self) -> Result<Vec<(&Policy, &Reviewers)>> {
        let loaded = self.policies().map(|policy| Ok(Some(policy).zip(policy.reviewers(|| self.own_statements())?)));
        loaded.filter_map(Result::transpose).collect()
    }

    /// Whether a pack may come from `url`.
    pub fn admit_source(&self, url: &Source) -> Result<()> {
        self.policies().try_for_each(|policy| policy.check_source_bans(url))?;
        let mut limiting = self.policies().filter(|policy| policy.table.sources.is_some());
        limiting.try_for_each(|policy| {
            let whole = url.canonical();
            // A query is no part of where an archive lies.
            let has_query = matches!(url, Source::Archive(ArchiveUrl::Web(_)));
            policy
                .check_pack_source(url, whole.split_once('?').filter(|_| has_query).map_or(&whole, |(place, _)| place))
        })
    }

    /// Warns of each ban that looks as if it were about something in `lock`, and is not.
    pub(crate) fn warn_of_missed_bans(&self, lock: &Lock, observer: &dyn Observer) {
        for policy in self.policies() {
            for correction in policy.table.ban.iter().filter_map(|own| super::ban::correction(own, lock)) {
                observer.note(Level::Warning, &format!("{} bans {}", policy.name(), text::line(&correction)));
            }
        }
    }

    /// Whether a commit dated `time`, in seconds since 1970, is old enough.
    pub fn admit_age(&self, source: &Source, commit: GitId, time: i64) -> Result<()> {
        self.check_age(source, commit, &|| Ok(time))
    }

    /// The wait is for what strangers publish. For skills in a baseline's own repository it would delay its bans.
    fn check_age(&self, source: &Source, commit: GitId, time: &dyn Fn() -> Result<i64>) -> Result<()> {
        if self.has_min_age() && self.baselines.iter().any(|baseline| baseline.source.is_same(source)) {
            return Ok(());
        }
        self.policies().try_for_each(|policy| policy.check_age(source, commit, time))
    }

    /// Whether the manifest may name `place` as a mirror.
    ///
    /// A mirror proves that a commit holds some bytes, but not that the commit is from the pack's
    /// URL. So when `sources` is all that an outside policy knows of the bytes, it covers mirrors.
    pub fn admit_mirror(&self, place: &str) -> Result<()> {
        let mut relying = self.outside.iter().filter(|policy| policy.table.approvals_needed() == 0);
        relying.try_for_each(|policy| policy.check_source(place).map_err(|error| error.about("the mirror")))
    }

    /// Whether `request` may be delivered. A refusal says what is needed, and from whom.
    pub fn admit(&self, request: &GateRequest<'_>) -> Result<()> {
        let check = || {
            let reviewers = self.reviewers()?;
            self.admit_source(request.url)?;
            self.policies().try_for_each(|policy| policy.check_unit_bans(request))?;
            self.check_age(request.url, request.commit, request.commit_time)?;
            self.policies().try_for_each(|policy| policy.check_content(request))?;
            reviewers.iter().try_for_each(|(policy, reviewers)| policy.check_reviews(reviewers, request))
        };
        check().map_err(|error: Error| match (error.kind(), request.subject, text::line(request.name)) {
            (ErrorKind::Policy, Subject::Skill(_), id) => error.about(format_args!("{id} is refused")),
            (ErrorKind::Policy, Subject::Shared(_), pack) => {
                error.about(format_args!("the shared files of {pack} are refused"))
            }
            _ => error,
        })
    }

    /// Who approved or rejected `subject`, and whether that is enough.
    pub fn review_state(&self, subject: Subject) -> Result<ReviewState> {
        let (mut missing, mut approvals, mut rejections) = (0, Vec::<SignedReview>::new(), Vec::<SignedReview>::new());
        for (policy, reviewers) in self.reviewers()? {
            let (given, refused) = (reviewers.approvals(subject, usize::MAX), reviewers.rejections(subject)?);
            missing = missing.max(policy.table.approvals_needed().max(1).saturating_sub(given.len()));
            for (list, found) in [(&mut approvals, given), (&mut rejections, refused)] {
                for review in found.iter().map(|own| own.review()) {
                    if !list.iter().any(|earlier| earlier.file.file_name() == review.file.file_name()) {
                        list.push(review);
                    }
                }
            }
        }
        let status = match missing {
            _ if !self.has_signers() => ReviewStatus::Unreviewed,
            _ if !rejections.is_empty() => ReviewStatus::Rejected,
            0 => ReviewStatus::Approved,
            _ => ReviewStatus::Pending,
        };
        Ok(ReviewState { status, missing, approvals, rejections })
    }

    /// A rejection of `subject` that some policy trusts.
    pub(crate) fn rejection(&self, subject: Subject) -> Option<SignedReview> {
        self.reviewers().ok()?.iter().find_map(|(_, own)| Some(own.rejections(subject).ok()?.first()?.review()))
    }

    /// By path, the text and the signature of each rejection of `subjects` that some policy trusts.
    pub(crate) fn rejection_files(&self, subjects: &[Subject]) -> Result<BTreeMap<&Path, [Vec<u8>; 2]>> {
        let mut files = BTreeMap::new();
        for (_, reviewers) in self.reviewers()? {
            for subject in subjects {
                files.extend(reviewers.rejections(*subject)?.into_iter().map(|found| (&*found.file.path, found.file)));
            }
        }
        files.into_iter().map(|(path, file)| Ok((path, file.bytes()?))).collect()
    }

    /// The approvals that some policy trusts, of any bytes, from the newest commit to the oldest.
    pub fn approvals(&self) -> Result<Vec<&Statement>> {
        let mut all: Vec<_> = self.reviewers()?.into_iter().flat_map(|(_, own)| own.all_approvals()).collect();
        all.sort_by_key(|statement| std::cmp::Reverse(statement.committed));
        Ok(all)
    }

    /// A line for each statement that some policy does not count. This verifies them all.
    pub fn uncounted(&self) -> Result<Vec<String>> {
        let lines = self.reviewers()?.into_iter().flat_map(|(_, reviewers)| reviewers.ignored(None));
        Ok(lines.collect::<std::collections::BTreeSet<_>>().into_iter().collect())
    }

    /// Signs `statement` with the key file `key`, and writes it to `folder`.
    ///
    /// Only when `interactive` may `ssh-keygen` ask for a passphrase, a PIN or a touch.
    pub fn sign(
        &self,
        folder: &Path,
        pack: &PackName,
        statement: &Statement,
        key: &Path,
        interactive: bool,
    ) -> Result<NewStatement> {
        let on_disk = files::write(folder, pack, statement, key, interactive)?;
        let fingerprint = on_disk.signature()?.fingerprint();
        let objection = |policy: &Policy| match policy.reviewers(|| self.own_statements()) {
            Ok(reviewers) => {
                Some(format!("{} does not count {}", policy.name(), reviewers?.why_not_counted(&on_disk).ok()??))
            }
            Err(error) => Some(error.to_string()),
        };
        Ok(NewStatement {
            objections: self.policies().filter_map(objection).collect(),
            file: on_disk.path,
            fingerprint,
        })
    }
}

/// A statement that was just signed.
#[derive(Debug, Clone)]
pub struct NewStatement {
    /// Where it is. Its signature is beside it.
    pub file: PathBuf,
    /// The fingerprint of the key.
    pub fingerprint: String,
    /// Why a policy in force will not count it.
    pub objections: Vec<String>,
}
