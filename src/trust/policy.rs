//! One policy: its table, where it came from, and each of its rules.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::files::{self, StatementFile};
use super::reviewers::Reviewers;
use super::{GateRequest, ban, pattern};
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::model::GitId;
use crate::project::{Ban, Baseline, PolicyTable, parse_toml, path_in_baseline};
use crate::source::Source;

/// A policy in force. Its signers and statements are read when they are first needed.
#[derive(Debug)]
pub(super) struct Policy {
    pub table: PolicyTable,
    file: PathBuf,
    /// Whether its file is a manifest with a baseline, whose rules belong to it too.
    pub extends: bool,
    /// The baseline that holds its files, unless they are on disk.
    home: Option<Arc<Baseline>>,
    now: i64,
    reviewers: OnceLock<Result<Option<Reviewers>>>,
}

/// A manifest's other keys are let through, so that one from a trusted branch can serve as the file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PolicyFile {
    policy: Option<PolicyTable>,
    extends: Option<IgnoredAny>,
    #[serde(default, rename = "inherited")]
    _inherited: IgnoredAny,
    #[serde(default, rename = "agents")]
    _agents: IgnoredAny,
    #[serde(default, rename = "agents-md")]
    _agents_md: IgnoredAny,
    #[serde(default, rename = "ignore-copies")]
    _ignore_copies: IgnoredAny,
    #[serde(default, rename = "mirrors")]
    _mirrors: IgnoredAny,
    #[serde(default, rename = "packs")]
    _packs: IgnoredAny,
}

impl Policy {
    /// The policy that `file` holds as `table`.
    pub fn new(table: PolicyTable, file: PathBuf, now: i64) -> Result<Self> {
        let about_reviews = table.approvals_needed() > 0 || table.revoked.is_some() || !table.review_folders.is_empty();
        if about_reviews && table.signers.is_none() {
            return Err(Error::policy(format!(
                "the policy in {} has review settings, but no `signers`",
                text::path(&file)
            ))
            .hint("add `signers = \"allowed_signers\"` to its [policy] table"));
        }
        Ok(Self { table, file, extends: false, home: None, now, reviewers: OnceLock::new() })
    }

    /// The policy of `baseline`, if it has one.
    pub fn of(baseline: &Arc<Baseline>, now: i64) -> Option<Result<Self>> {
        let policy = Self::new(baseline.manifest.policy.clone()?, format!("baseline {}", baseline.name).into(), now);
        Some(policy.map(|policy| Self { home: Some(Arc::clone(baseline)), ..policy }))
    }

    pub fn read(file: &Path, now: i64) -> Result<Self> {
        let bytes = files::read(file).map_err(|error| match file.is_file() || file.extension().is_some() {
            true => error.about("the policy"),
            false => error.about("the policy").hint("name a file, or a repository with its revision: SOURCE@REV"),
        })?;
        let parsed: PolicyFile = parse_toml(&text::decode(&bytes), &text::path(file)).map_err(|error| {
            error.about("the policy").as_kind(ErrorKind::Policy).hint("a policy file is TOML with a [policy] table")
        })?;
        let extends = parsed.extends.is_some();
        let table = parsed.policy.or(extends.then(PolicyTable::default)).ok_or_else(|| {
            Error::policy(format!("the policy: {} has no [policy] table", text::path(file)))
                .hint("put its rules under a line that says [policy]")
        })?;
        Ok(Self { extends, ..Self::new(table, file.to_owned(), now)? })
    }

    /// "the policy in FILE".
    pub fn name(&self) -> String {
        format!("the policy in {}", text::path(&self.file))
    }

    /// The reviewers, if it names any. `own` gives the project's statements.
    pub fn reviewers(&self, own: impl FnOnce() -> Result<Vec<Arc<StatementFile>>>) -> Result<Option<&Reviewers>> {
        let beside = |path: &PathBuf| self.file.parent().unwrap_or(Path::new("")).join(path);
        let load = |signers: &PathBuf| {
            let mut statements = own()?;
            if let Some(home) = &self.home {
                for folder in &self.table.review_folders {
                    statements.extend(files::scan_baseline(home, &path_in_baseline(folder)?)?);
                }
                let read = |path: &Path| files::read_in(home, path_in_baseline(path)?.as_str());
                return Reviewers::load(signers, self.table.revoked.as_deref(), read, statements, self.now);
            }
            for shared in self.table.review_folders.iter().map(beside) {
                let explain = |error: Error| match shared.try_exists() {
                    Ok(false) => error.hint("create that directory, or remove it from `review-folders`"),
                    _ => error,
                };
                statements.extend(files::scan(&shared).map_err(explain)?);
            }
            Reviewers::load(
                &beside(signers),
                self.table.revoked.as_ref().map(beside).as_deref(),
                files::read,
                statements,
                self.now,
            )
        };
        let loaded = self.reviewers.get_or_init(|| self.table.signers.as_ref().map(load).transpose());
        loaded.as_ref().map(Option::as_ref).map_err(|error| error.clone().about(self.name()))
    }

    /// `sources`, for the pack from `source`, which lies at `place`. A baseline needs no entry for its own repository.
    pub fn check_pack_source(&self, source: &Source, place: &str) -> Result<()> {
        let Some(home) = self.home.as_ref().map(|home| &home.source) else { return self.check_source(place) };
        match place.strip_prefix(&format!("{home}/")).filter(|_| !home.is_git()) {
            _ if home.is_same(source) => Ok(()),
            Some(inside) => self.check_source(&format!("./{inside}")),
            None => self.check_source(place),
        }
    }

    /// `sources`, for a URL in its canonical form or a path.
    pub fn check_source(&self, url: &str) -> Result<()> {
        let Some(patterns) = &self.table.sources else { return Ok(()) };
        if patterns.iter().any(|pattern| pattern::matches_source(pattern.trim(), url)) {
            return Ok(());
        }
        Err(Error::policy(format!("{} is not among the `sources` of {}", text::line(url), self.name()))
            .hint(format!("the allowed sources are: {}; ask the policy's owner to add this one", listed(patterns))))
    }

    /// The entries of `ban` that name a whole source.
    pub fn check_source_bans(&self, source: &Source) -> Result<()> {
        let found = self.table.ban.iter().find(|own| own.unit.is_none() && ban::covers_source(own, source));
        found.map_or(Ok(()), |found| Err(self.banned(&source.to_string(), found)))
    }

    /// The entries of `ban` that name skills and plugins.
    pub fn check_unit_bans(&self, request: &GateRequest<'_>) -> Result<()> {
        let bans = self.table.ban.iter().filter(|own| own.unit.is_some() && ban::covers_source(own, request.url));
        let bans: Vec<_> = bans.collect();
        let names = if bans.is_empty() { Vec::new() } else { (request.names)()? };
        let found = bans.into_iter().find(|own| ban::covers_unit(own, &names));
        found.map_or(Ok(()), |found| {
            Err(self.banned(&format!("`{}`", text::line(found.unit.as_deref().unwrap_or_default())), found))
        })
    }

    fn banned(&self, what: &str, ban: &Ban) -> Error {
        let reason = ban.reason.as_ref().map(|reason| format!(": {}", text::summary(reason, 300))).unwrap_or_default();
        Error::policy(format!("{} bans {what}{reason}", self.name())).hint(Remedy::RemoveBanned)
    }

    /// `min-age`. `time` gives the commit's date, in seconds since 1970.
    pub fn check_age(&self, source: &Source, commit: GitId, time: impl FnOnce() -> Result<i64>) -> Result<()> {
        let Some(age) = self.table.min_age.filter(|age| !age.0.is_zero()) else { return Ok(()) };
        match source {
            Source::Git(_) => {}
            // The wait is for what strangers publish, not for what is written here.
            Source::Folder(_) => return Ok(()),
            Source::Archive(_) => {
                return Err(Error::policy(format!("{source} has no commit date, but {} sets `min-age`", self.name()))
                    .hint(
                        "pin its git repository instead, or unpack it into a directory of the project and add that",
                    ));
            }
        }
        let from = time()?.saturating_add_unsigned(age.0.as_secs());
        if from <= self.now {
            return Ok(());
        }
        let wait = jiff::Timestamp::from_second(from).ok().map(|from| from.to_string());
        Err(Error::policy(format!(
            "commit {} is too new for the `min-age` of {age} in {}",
            commit.short(),
            self.name()
        ))
        .hint(Remedy::WaitOrPinOlder(wait)))
    }

    /// `deny` and `licences`.
    pub fn check_content(&self, request: &GateRequest<'_>) -> Result<()> {
        const NEXT: &str = "remove the skill (see `exclude` in packs.toml), or ask the policy's owner to allow it";
        let deny = &self.table.deny;
        if !deny.is_empty()
            && let Some(grant) = (request.grants)()?.into_iter().find(|grant| deny.contains(grant))
        {
            let message = format!("it {}, and {} denies `{grant}`", grant.effect(), self.name());
            return Err(Error::policy(message).hint(NEXT));
        }
        let Some(allowed) = &self.table.licences else { return Ok(()) };
        let found = match (request.licence)()? {
            Some(licence) if licence.is_within(allowed) => return Ok(()),
            Some(licence) => format!("its licence is `{}`", text::summary(&licence.to_string(), 120)),
            None => "it states no licence".to_owned(),
        };
        Err(Error::policy(format!("{found}, but {} allows only these `licences`: {}", self.name(), listed(allowed)))
            .hint(NEXT))
    }

    /// `reviews`, and rejections.
    pub fn check_reviews(&self, reviewers: &Reviewers, request: &GateRequest<'_>) -> Result<()> {
        if let Some(rejection) = reviewers.rejections(request.subject)?.first().map(|found| found.review()) {
            let (by, file) = (text::line(&rejection.by), text::path(&rejection.file));
            let note = text::summary(&rejection.note, 300);
            return Err(Error::policy(format!("rejected by {by}{}{note}", if note.is_empty() { "" } else { ": " }))
                .hint(format!("pin another version, or ask {by} to withdraw {file} and its .sig")));
        }
        let needed = self.table.approvals_needed();
        let given = reviewers.approvals(request.subject, needed);
        if given.len() >= needed {
            return Ok(());
        }
        let has = match given.as_slice() {
            [] => "none".to_owned(),
            _ => format!("{} ({})", given.len(), text::some_of(given.iter().map(|own| &own.person.name), 8)),
        };
        let mut message =
            format!("{} needs {} of this version, and has {has}", self.name(), text::count(needed, "approval"));
        message.extend(reviewers.ignored(Some(request.subject)).take(3).map(|why| format!("\n  {why}")));
        let reviewers = reviewers.others(&given).iter().map(ToString::to_string).collect();
        let hint = Remedy::Review { name: request.name.to_owned(), missing: needed - given.len(), reviewers };
        Err(Error::policy(message).hint(hint))
    }
}

fn listed(items: &[String]) -> String {
    if items.is_empty() { "none".to_owned() } else { text::some_of(items.iter().map(|item| format!("`{item}`")), 8) }
}
