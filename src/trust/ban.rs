//! What an entry of `ban` matches.
//!
//! An entry of `sources` lets something in, so it matches narrowly. A ban keeps something out, so it
//! matches a repository under every scheme, user and port.

use super::pattern;
use crate::git::GitUrl;
use crate::model::fold;
use crate::project::{Ban, Lock};
use crate::source::Source;

/// Whether `ban` is about `source`, or about every source.
pub(super) fn covers_source(ban: &Ban, source: &Source) -> bool {
    let Some(wanted) = ban.source.as_deref() else { return true };
    let address = source.canonical();
    let first = wanted.split('/').next().unwrap_or_default();
    let spellings = [
        Some(wanted.to_owned()),
        wanted.parse().ok().as_ref().map(GitUrl::canonical),
        (!first.is_empty() && !first.contains(['.', ':'])).then(|| format!("github.com/{wanted}")),
    ];
    pattern::matches_source(wanted, &address)
        || spellings.iter().flatten().any(|spelling| pattern::matches(&place(spelling), &place(&address)))
}

/// Whether `ban` names a unit that has one of `names`.
pub(super) fn covers_unit(ban: &Ban, names: &[String]) -> bool {
    ban.unit.as_deref().is_some_and(|wanted| names.iter().any(|name| pattern::matches(&fold(wanted), &fold(name))))
}

/// What was probably meant by a ban that names something in `lock` in a way that does not ban it.
pub(super) fn correction(ban: &Ban, lock: &Lock) -> Option<String> {
    let mut packs = lock.packs.iter();
    match (&ban.source, &ban.unit) {
        (None, Some(name)) if packs.clone().all(|(_, pack)| !pack.pin.units.contains_key(name)) => {
            let (name, pack) = packs.find(|(own, _)| own.key() == fold(name))?;
            Some(format!("`{name}`, which matches only a skill of that name; to ban the pack, write `{}`", pack.source))
        }
        (Some(path), _)
            if path.starts_with(['.', '/']) && !packs.clone().any(|(_, pack)| covers_source(ban, &pack.source)) =>
        {
            let name = path.trim_end_matches('/').rsplit('/').next()?.trim_end_matches(".git");
            let (_, pack) = packs.find(|(_, pack)| pack.source.name() == name)?;
            Some(format!(
                "`{path}`, which matches only a pack that was added by that path; did you mean `{}`?",
                pack.source
            ))
        }
        (Some(path), None) => packs.find_map(|(name, pack)| {
            let (start, last) = path.rsplit_once('/')?;
            let (id, unit) = pack.pin.units.get_key_value(last)?;
            let names_it = start == name.as_str() || unit.path.as_str() == path;
            (names_it && !covers_source(ban, &pack.source)).then(|| {
                format!("`{path}`, which matches only a repository of that name; to ban the skill, write `{id}`")
            })
        }),
        _ => None,
    }
}

/// The host and the path of an address.
fn place(address: &str) -> String {
    let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let host = authority.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or_default();
    let path = path.split('?').next().unwrap_or_default().trim_end_matches('/');
    let (host, path) = (host.to_ascii_lowercase(), path.to_ascii_lowercase());
    format!("{}/{}", host.trim_start_matches("www.").trim_end_matches('.'), path.trim_end_matches(".git"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_is_banned_under_every_spelling() {
        let covers = |ban: &str, url: &str| covers_source(&ban.parse().unwrap(), &Source::Git(url.parse().unwrap()));
        for ban in ["acme/kit", "acme/*", "github.com/acme/*", "https://github.com/Acme/kit", "git@github.com:acme/kit"]
        {
            for url in
                ["acme/kit", "https://github.com/ACME/kit.git", "git@github.com:acme/kit", "git://github.com/acme/kit"]
            {
                assert!(covers(ban, url), "{ban} {url}");
            }
            assert!(!covers(ban, "acme-labs/kit") && !covers(ban, "https://example.com/acme/kit"), "{ban}");
        }
    }
}
