//! Finds the packs that a user means: by name, by the id of a skill, or by the source that `add` took.

use std::collections::BTreeSet;

use url::Url;

use super::Goal;
use crate::base::error::{Error, Result};
use crate::base::events::Level;
use crate::base::text;
use crate::fetch::Fetcher;
use crate::git::Address;
use crate::model::{PackName, fold};
use crate::ops::add::address::{Parts, only_one};
use crate::pack::is_within;
use crate::project::{Project, tidy_path};
use crate::source::archive::public_part;
use crate::source::{ArchiveUrl, Source};

/// The packs that `words` name. A revision in one of them becomes the `goal`.
pub(super) fn packs(fetcher: &Fetcher<'_>, words: &[String], goal: &mut Goal) -> Result<BTreeSet<PackName>> {
    let mut named = BTreeSet::new();
    for word in words {
        let (packs, rev) = meaning(fetcher, word.trim())?;
        named.extend(packs.into_iter().cloned());
        if let Some(rev) = rev {
            let other = match &*goal {
                Goal::Same => None,
                Goal::Rev(other) => Some(other.trim()),
                Goal::Latest => Some("--latest"),
            };
            only_one("revisions", Some(&rev), other)?;
            *goal = Goal::Rev(rev);
        }
    }
    Ok(named)
}

fn meaning<'a>(fetcher: &Fetcher<'a>, word: &str) -> Result<(Vec<&'a PackName>, Option<String>)> {
    let project = fetcher.project;
    let unknown = match project.pack_name(word) {
        Ok(name) => return Ok((vec![name], None)),
        Err(unknown) => unknown,
    };
    let from = |is_it: &dyn Fn(&Source) -> bool| {
        Vec::from_iter(project.manifest.packs.iter().filter(|(_, spec)| is_it(&spec.source)).map(|(name, _)| name))
    };
    let as_written = from(&|source| tidy_path(source.as_str()) == tidy_path(word));
    if !as_written.is_empty() {
        return Ok((as_written, None));
    }
    if let Ok(url) = Url::parse(word)
        && let packs @ [_, ..] = &from(&|source| *source == Source::Archive(ArchiveUrl::Web(public_part(&url))))[..]
    {
        if packs.len() > 1 {
            return Err(Error::input(format!("several packs come from that address: {}", text::some_of(packs, 4)))
                .hint("remove the one that you mean, and add it again with its --name"));
        }
        // The token in it serves this run.
        return fetcher.web_source(&url).map(|_| (packs.to_vec(), None));
    }
    let (name, rev) = word.split_once('@').map_or((word, None), |(name, rev)| (name, Some(rev.to_owned())));
    if let Ok(pack) = project.pack_name(name) {
        return Ok((vec![pack], rev));
    }
    if let Some(pack) = project.lock.packs.keys().find(|pack| has_skill(project, pack, name)) {
        let note = format!("`{}` is a skill of {pack}, so that whole pack is updated", text::line(name));
        fetcher.observer.note(Level::Status, &note);
        return Ok((vec![pack], rev));
    }
    let Ok(address) = Address::parse(word, &project.settings.base, &project.root) else { return Err(unknown) };
    let source = Source::Git(address.url.clone());
    let mut packs = from(&|own| own.is_same(&source));
    if packs.is_empty() {
        // Not the word itself, which may hold a password.
        return Err(unknown
            .next_step()
            .into_iter()
            .fold(Error::input(format!("no pack comes from {source}")), Error::hint));
    }
    let Parts { rev, path, skill, .. } = Parts::of(fetcher, &fetcher.source_at(&address)?, address)?;
    let has_path = |pack: &PackName, path: &str| {
        project
            .lock
            .packs
            .get(pack)
            .is_none_or(|entry| entry.pin.units.values().any(|unit| is_within(unit.path.as_str(), path)))
    };
    packs.retain(|pack| {
        path.as_deref().is_none_or(|path| has_path(pack, tidy_path(path)))
            && skill.as_deref().is_none_or(|id| has_skill(project, pack, id))
    });
    if packs.is_empty() {
        return Err(Error::input(format!("no pack from {source} has that skill or directory"))
            .hint("give only the repository's address"));
    }
    Ok((packs, rev))
}

fn has_skill(project: &Project, pack: &PackName, id: &str) -> bool {
    project.lock.packs.get(pack).is_some_and(|entry| entry.pin.units.keys().any(|own| own.key() == fold(id)))
}
