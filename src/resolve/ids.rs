//! Gives each skill an id that is unique in its project. Whoever has an id keeps it.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};

use super::draft::{Draft, DraftUnit};
use crate::base::error::{Error, Result};
use crate::model::{PackName, SkillId};
use crate::project::Revision;

/// A pack whose skills need ids.
#[derive(Debug, Clone, Copy)]
pub struct Naming<'a> {
    /// Its name.
    pub pack: &'a PackName,
    /// Its skills.
    pub draft: &'a Draft,
    /// The manifest's `rename`.
    pub rename: &'a BTreeMap<String, SkillId>,
    /// What it pinned before.
    pub previous: Option<&'a Revision>,
}

/// The ids of one pack.
#[derive(Debug, Default)]
pub struct Named {
    /// For each skill of the draft.
    pub ids: Vec<SkillId>,
    /// New entries for `rename`, each with who has the id that was wanted.
    pub qualified: Vec<(String, SkillId, String)>,
}

struct Claim<'a> {
    pack: usize,
    place: usize,
    skill: &'a DraftUnit,
    wanted: &'a SkillId,
    is_renamed: bool,
}

/// Names the skills of `packs`. `others` are the ids of the packs that stay as they are.
pub fn assign_ids<'a>(
    packs: &[Naming<'a>],
    others: impl Iterator<Item = (&'a SkillId, &'a PackName)>,
) -> Result<Vec<Named>> {
    let mut owners: HashMap<String, String> =
        others.map(|(id, pack)| (id.key().into_owned(), format!("pack {pack}"))).collect();
    owners.insert(SkillId::RESERVED.to_owned(), "the built-in skill".to_owned());
    let mut claims = Vec::new();
    for (pack, naming) in packs.iter().enumerate() {
        for (place, skill) in naming.draft.units.iter().enumerate().filter(|(_, unit)| unit.build.is_none()) {
            let renamed = naming.rename.get(skill.path.as_str()).or_else(|| naming.rename.get(skill.upstream.as_str()));
            let wanted = renamed.unwrap_or(&skill.upstream);
            let before = naming.previous.and_then(|revision| revision.units.get(wanted));
            let rank = (
                before.is_none_or(|before| before.path != skill.path),
                before.is_none(),
                renamed.is_none(),
                skill.path.name() != wanted.as_str(),
            );
            claims.push((rank, Claim { pack, place, skill, wanted, is_renamed: renamed.is_some() }));
        }
    }
    claims.sort_by_key(|(rank, _)| *rank);
    let unnamed = |naming: &Naming<'_>| naming.draft.units.iter().map(|skill| skill.upstream.clone()).collect();
    let mut named: Vec<_> = packs.iter().map(|naming| Named { ids: unnamed(naming), qualified: Vec::new() }).collect();
    let mut losers = Vec::new();
    for (_, claim) in &claims {
        match owners.get(&*claim.wanted.key()) {
            Some(owner) => losers.push((claim, owner.clone())),
            None => {
                owners.insert(claim.wanted.key().into_owned(), format!("pack {}", packs[claim.pack].pack));
                named[claim.pack].ids[claim.place] = claim.wanted.clone();
            }
        }
    }
    let mut sharing: HashMap<_, usize> = HashMap::new();
    for (_, claim) in claims.iter().filter(|_| !losers.is_empty()) {
        *sharing.entry((claim.pack, claim.skill.upstream.key())).or_default() += 1;
    }
    let mut next_number = HashMap::new();
    for (Claim { pack, place, skill, wanted, is_renamed }, owner) in losers {
        let name = packs[*pack].pack;
        let is_twin = sharing.get(&(*pack, skill.upstream.key())).is_some_and(|count| *count > 1);
        if *is_renamed && !is_twin {
            return Err(Error::input(format!(
                "pack {name}: cannot rename `{}` to `{wanted}`, because {owner} already uses that id",
                skill.upstream
            ))
            .hint("choose another id under `rename`"));
        }
        let parent = skill.path.components().rev().skip(1).find(|folder| *folder != "skills");
        let prefix = parent.filter(|_| is_twin).unwrap_or(name.as_str());
        let number = next_number.entry(qualified(prefix, wanted.as_str(), 1)?).or_insert(0);
        let id = loop {
            *number += 1;
            let id = qualified(prefix, wanted.as_str(), *number)?;
            if let Entry::Vacant(free) = owners.entry(id.key().into_owned()) {
                free.insert(format!("pack {name}"));
                break id;
            }
        };
        let from = if is_twin { skill.path.to_string() } else { skill.upstream.to_string() };
        named[*pack].qualified.push((from, id.clone(), owner));
        named[*pack].ids[*place] = id;
    }
    for (naming, Named { ids, .. }) in packs.iter().zip(&mut named) {
        let units = &naming.draft.units;
        for (place, build) in units.iter().enumerate().filter_map(|(place, unit)| Some((place, unit.build.as_ref()?))) {
            if let Ok(skill) = units.binary_search_by(|unit| unit.path.as_str().cmp(&build.of)) {
                ids[place] = ids[skill].clone();
            }
        }
    }
    Ok(named)
}

/// `prefix-id`, numbered from the second on, in the form that the specification asks of a name.
fn qualified(prefix: &str, id: &str, number: usize) -> Result<SkillId> {
    let words = |text: &str, most: usize| {
        let lower = text.to_ascii_lowercase();
        let joined = lower
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join("-");
        joined.get(..most).unwrap_or(&joined).trim_end_matches('-').to_owned()
    };
    let id = words(id, 48);
    let suffix = if number > 1 { number.to_string() } else { String::new() };
    let prefix =
        Some(words(prefix, 56 - id.len())).filter(|prefix| !prefix.is_empty()).unwrap_or_else(|| "pack".to_owned());
    words(&format!("{prefix}-{id}-{suffix}"), 64).parse()
}
