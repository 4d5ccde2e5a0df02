//! Says which grants a change installed and which it withheld, with the command that allows those.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::events::{Level, Observer};
use crate::base::text;
use crate::cli::Context;
use crate::install::{Installed, SkillGrant, Withheld};
use crate::model::{Grant, PackName};

/// Up to this many skills are named in a command, so that it allows nothing for the others.
const MOST_NAMED: usize = 3;

/// Where a whole kind would allow too much, a command names up to this many skills. Past that, the user names them.
const LONGEST_COMMAND: usize = 20;

/// Lists the grants that were installed, but for those that the user has just been shown.
pub fn report_granted(installed: &Installed, observer: &dyn Observer) {
    let granted: Vec<_> =
        installed.granted.iter().filter(|grant| !installed.shown.contains(&grant.id)).cloned().collect();
    if !granted.is_empty() {
        let grants = SkillGrant::list(&granted);
        observer.note(
            Level::Warning,
            &format!("installed skills with these grants, as `allow` in packs.toml permits:{grants}"),
        );
    }
}

pub fn report(installed: &Installed, context: &Context) {
    let ui = &context.ui;
    report_granted(installed, ui);
    // A sync that wrote nothing has nothing new to say about copies that work.
    for (pack, skills) in by_pack(&installed.disarmed, |skill| installed.written > 0 || skill.unseen) {
        for grant in kinds(&skills, |skill| &skill.grants) {
            let lacking: Vec<_> = skills.iter().copied().filter(|skill| skill.grants.contains(&grant)).collect();
            let what = match grant {
                Grant::Shell => "text that an agent could mistake for a command",
                _ => "`allowed-tools`, so the agent asks before it uses a tool",
            };
            let (count, command) = (count(&lacking), command(pack, [grant].into(), &lacking, installed));
            ui.status(&format!("{pack}: installed {count} without {what}; to allow it, run `{command}`"));
        }
    }
    for (pack, skills) in by_pack(&installed.held_back, |_| true) {
        for grant in kinds(&skills, |skill| &skill.needed) {
            let needing: Vec<_> = skills.iter().copied().filter(|skill| skill.needed.contains(&grant)).collect();
            let (ids, count, effect) = (needing.iter().map(|skill| &skill.id), count(&needing), grant.effect());
            ui.warn(&format!(
                "{pack}: did not install {count} with the grant `{grant}` ({effect}): {}",
                text::some_of(ids, 3)
            ));
        }
        skills.iter().for_each(|skill| {
            ui.detail(&format!("{} is not installed until you allow {}", skill.id, text::some_of(&skill.grants, 4)))
        });
        ui.hint(&format!(
            "run `skillhold allow {pack}` to see what they ask for, and `{}` to install them",
            command(pack, kinds(&skills, |skill| &skill.needed), &skills, installed)
        ));
    }
    let unseen = installed.disarmed.iter().chain(&installed.held_back).filter(|skill| skill.unseen);
    if let ids @ [_, ..] = &unseen.map(|skill| &skill.id).collect::<Vec<_>>()[..] {
        let ids = text::some_of(ids, 5);
        ui.warn(&format!(
            "the grants of {ids} have changed, so `allow` does not cover them until someone allows them again"
        ));
    }
    if !installed.unconsented.is_empty() {
        let paths = text::some_of(&installed.unconsented, 3);
        ui.warn(&format!(
            "these copies have grants that you have not allowed; skillhold kept them, because it did not write \
             them: {paths}"
        ));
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

/// The command that gives `skills` what they need of `grants`, and gives no other skill anything.
fn command(pack: &PackName, grants: BTreeSet<Grant>, skills: &[&Withheld], installed: &Installed) -> String {
    let mut words = vec![pack.to_string()];
    for grant in grants {
        let needing: BTreeSet<_> =
            skills.iter().filter(|skill| skill.needed.contains(&grant)).map(|skill| &skill.id).collect();
        let lacks = |skill: &&Withheld| skill.pack == *pack && skill.grants.contains(&grant);
        let mut lacking = installed.disarmed.iter().chain(&installed.held_back).filter(lacks);
        // Consent to text that only looks like a command must not cover real commands.
        let is_accident = grant == Grant::Shell && installed.disarmed.iter().any(|skill| lacks(&skill));
        if skills.len() > MOST_NAMED && !is_accident && lacking.all(|skill| needing.contains(&skill.id)) {
            words.push(grant.to_string());
        } else if needing.len() > LONGEST_COMMAND {
            words.push(format!("{grant}:SKILL"));
        } else {
            words.extend(needing.iter().map(|id| format!("{grant}:{id}")));
        }
    }
    format!("skillhold allow {}", shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default())
}
