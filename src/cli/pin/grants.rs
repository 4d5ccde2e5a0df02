//! Says which grants a change installed and which it withheld, with the command that allows those.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::text;
use crate::cli::Context;
use crate::install::{Installed, SkillGrant, Withheld};
use crate::model::{Grant, PackName};

/// Up to this many skills are named in a command, so that it allows nothing for the others.
const MOST_NAMED: usize = 3;

pub fn report(installed: &Installed, context: &Context) {
    let ui = &context.ui;
    if !installed.granted.is_empty() {
        let grants = SkillGrant::list(&installed.granted);
        ui.warn(&format!("installed with these grants, which `allow` in packs.toml permits:{grants}"));
    }
    // A sync that wrote nothing has nothing new to say about copies that work.
    for (pack, skills) in by_pack(&installed.disarmed, |skill| installed.written > 0 || skill.unseen) {
        let what = kinds(&skills, |skill| &skill.grants).into_iter().map(|grant| match grant {
            Grant::Shell => "text that an agent could mistake for a command",
            _ => "`allowed-tools`, so the agent asks before it uses a tool",
        });
        let (count, what) = (count(&skills), Vec::from_iter(what).join(", or "));
        ui.status(&format!("{pack}: copied {count} without {what}; `{}` keeps it", command(pack, &skills)));
    }
    for (pack, skills) in by_pack(&installed.held_back, |_| true) {
        for grant in kinds(&skills, |skill| &skill.needed) {
            let needing: Vec<_> = skills.iter().copied().filter(|skill| skill.needed.contains(&grant)).collect();
            let (ids, count, effect) = (needing.iter().map(|skill| &skill.id), count(&needing), grant.effect());
            ui.warn(&format!("{pack}: held back {count} for `{grant}`, which {effect}: {}", text::some_of(ids, 3)));
        }
        skills
            .iter()
            .for_each(|skill| ui.detail(&format!("{} is held back for {}", skill.id, text::some_of(&skill.grants, 4))));
        ui.hint(&format!(
            "`skillhold allow {pack}` lists what they ask for, and `{}` installs them",
            command(pack, &skills)
        ));
    }
    let unseen = installed.disarmed.iter().chain(&installed.held_back).filter(|skill| skill.unseen);
    if let ids @ [_, ..] = &unseen.map(|skill| &skill.id).collect::<Vec<_>>()[..] {
        let ids = text::some_of(ids, 5);
        ui.warn(&format!(
            "`allow` does not cover {ids} yet: their grants changed, and nobody has agreed to them since"
        ));
    }
    if !installed.unconsented.is_empty() {
        let paths = text::some_of(&installed.unconsented, 3);
        ui.warn(&format!("already installed without consent, and left because skillhold did not write them: {paths}"));
    }
}

fn count(units: &[&Withheld]) -> String {
    let plugins = units.iter().filter(|unit| unit.plugin).count();
    text::units(units.len() - plugins, plugins)
}

fn by_pack(skills: &[Withheld], is_wanted: impl Fn(&Withheld) -> bool) -> BTreeMap<&PackName, Vec<&Withheld>> {
    let mut packs: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for skill in skills.iter().filter(|skill| is_wanted(skill)) {
        packs.entry(&skill.pack).or_default().push(skill);
    }
    packs
}

fn kinds(skills: &[&Withheld], grants: impl Fn(&Withheld) -> &Vec<Grant>) -> BTreeSet<Grant> {
    skills.iter().flat_map(|skill| grants(skill)).copied().collect()
}

fn command(pack: &PackName, skills: &[&Withheld]) -> String {
    let named = skills.iter().flat_map(|skill| skill.needed.iter().map(|grant| format!("{grant}:{}", skill.id)));
    let consents: Vec<_> = match skills.len() <= MOST_NAMED {
        true => named.collect(),
        false => kinds(skills, |skill| &skill.needed).iter().map(Grant::to_string).collect(),
    };
    let words = [pack.as_str()].into_iter().chain(consents.iter().map(String::as_str));
    format!("skillhold allow {}", shlex::try_join(words).unwrap_or_default())
}
