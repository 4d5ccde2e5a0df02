//! Says what the skills that were just pinned need and do not have, with the command that mends each.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::text;
use crate::cli::Context;
use crate::model::PackName;
use crate::plan::Outcome;
use crate::project::LockedPack;
use crate::resolve::{Gap, GapKind};

/// Up to this many plugins are named in a command.
const MOST_NAMED: usize = 5;

pub fn report(outcome: &Outcome, context: &Context) {
    let (ui, project) = (&context.ui, &outcome.project);
    let is_global = project.settings.global.is_some();
    let mut groups: BTreeMap<_, Vec<&Gap>> = BTreeMap::new();
    for gap in outcome.gaps.iter().filter(|gap| !(is_global && gap.site.kind == GapKind::HomePath)) {
        groups.entry((&gap.pack, gap.site.kind)).or_default().push(gap);
    }
    for ((pack, kind), gaps) in &groups {
        ui.warn(&format!("{pack}: {}", sentence(*kind, gaps)));
        for site in gaps.iter().map(|gap| &gap.site).filter(|_| *kind != GapKind::PluginPart) {
            ui.detail(&format!("{}:{}: {}", text::line(&site.file), site.line, text::line(&site.target)));
        }
        let Some(spec) = project.manifest.packs.get(*pack) else { continue };
        let is_last = groups.keys().rfind(|(own, _)| own == pack) == Some(&(*pack, *kind));
        if let Some(baseline) = spec.baseline() {
            if is_last {
                ui.hint(&format!("baseline {baseline} decides what {pack} takes, so make the change there"));
            }
            continue;
        }
        let add = format!("skillhold add{} {}", if is_global { " -g" } else { "" }, quoted(&spec.source.to_string()));
        let names_skill = |path: &str| {
            let id = path.rsplit('/').next().unwrap_or_default();
            project.lock.packs.get(*pack).is_some_and(|entry| entry.pin.units.contains_key(id))
        };
        match kind {
            GapKind::Outside | GapKind::PluginRoot | GapKind::PluginName | GapKind::PluginPart => {
                if let Some(gap) = gaps.iter().find(|gap| *kind == GapKind::Outside && gap.whole.is_none()) {
                    let (file, id) = (text::line(&gap.site.file), quoted(gap.skill.as_str()));
                    ui.hint(&format!(
                        "see {file}:{}; put what it needs in the copy, correct the path there, and run `skillhold patch {id}`",
                        gap.site.line
                    ));
                }
                if !is_last {
                    continue;
                }
                let plugins = outcome.gaps.iter().filter(|gap| gap.pack == **pack).filter_map(Gap::mending_plugin);
                let (plugins, name) = (plugins.collect::<BTreeSet<_>>(), quoted(pack.as_str()));
                match plugins.len() {
                    0 => {}
                    1..=MOST_NAMED => {
                        let plugins = quoted(&Vec::from_iter(plugins).join(","));
                        ui.hint(&format!("to get these too, run `{add} --name {name} --plugin {plugins}`"));
                    }
                    _ => ui.hint(&format!(
                        "to get these too, run `{add} --name {name} --plugin NAME`; --list shows the names"
                    )),
                }
            }
            GapKind::HomePath if !gaps.iter().any(|gap| names_skill(&gap.site.target)) => {
                ui.hint(
                    "these skills expect their whole repository in your home directory: follow the pack's own \
                     install steps",
                );
            }
            GapKind::HomePath => {
                let flags = project.lock.packs.get(*pack).and_then(|entry| home_flags(gaps, entry));
                let name = quoted(pack.as_str());
                flags
                    .iter()
                    .for_each(|flags| ui.hint(&format!("run `{add} -g --name {name} {flags}` to install them there")));
            }
            _ => remedy(*kind, gaps, &add, pack).iter().for_each(|hint| ui.hint(hint)),
        }
    }
}

fn quoted(word: &str) -> String {
    let word = text::line(word);
    shlex::try_quote(&word).map_or_else(|_| word.to_string(), Into::into)
}

fn sentence(kind: GapKind, gaps: &[&Gap]) -> String {
    let skills: BTreeSet<_> = gaps.iter().map(|gap| &gap.skill).collect();
    let targets: BTreeSet<_> = gaps.iter().map(|gap| text::line(&gap.site.target)).collect();
    let (who, s) = match skills.first() {
        Some(only) if skills.len() == 1 => (text::line(only.as_str()).into_owned(), "s"),
        _ => (format!("{} skills ({})", skills.len(), text::some_of(&skills, 2)), ""),
    };
    let (what, some) = (text::some_of(&targets, 3), if targets.len() == 1 { "a skill" } else { "skills" });
    match kind {
        GapKind::Unchosen => format!("{who} refer{s} to {some} that you did not choose: {what}"),
        GapKind::OddId => format!("{who} refer{s} to {some} whose id cannot be used in a path: {what}"),
        GapKind::TooLarge => {
            format!("{who} refer{s} to too many outside files to copy (the limit is 4 MiB and 1,000 files): {what}")
        }
        GapKind::NotCarried => {
            format!("{who} refer{s} to files that cannot be copied (in Git LFS, over 100 MiB, or not exported): {what}")
        }
        GapKind::HomePath => format!("{who} look{s} for files in your home directory, not in the project: {what}"),
        GapKind::Outside => {
            let targets = targets.iter().map(|target| if target == "." { "the top of the pack" } else { &**target });
            format!(
                "{who} look{s} outside the skill's directory for files that are not installed: {}",
                text::some_of(targets, 3)
            )
        }
        GapKind::PluginRoot => format!("{who} use{s} {what}, which is set only when the whole plugin is installed"),
        GapKind::PluginName => format!("{who} use{s} names that exist only when the whole plugin is installed: {what}"),
        GapKind::PluginPart => {
            let plugins: BTreeSet<_> = gaps.iter().filter_map(|gap| gap.plugin.as_deref()).map(text::line).collect();
            let (noun, names) = (if plugins.len() == 1 { "plugin" } else { "plugins" }, text::some_of(&plugins, 3));
            format!("added only the skills of the {noun} {names}; left out: {}", text::some_of(&targets, 6))
        }
    }
}

/// `add` is the start of the command that changes the pack.
fn remedy(kind: GapKind, gaps: &[&Gap], add: &str, pack: &PackName) -> Option<String> {
    let targets: BTreeSet<_> = gaps.iter().map(|gap| gap.site.target.as_str()).collect();
    let (first, name) = (targets.first()?, quoted(pack.as_str()));
    Some(match kind {
        GapKind::Unchosen => {
            let flags: Vec<_> = targets.iter().map(|folder| format!("--skill {}", quoted(folder))).collect();
            format!("run `{add} --name {name} {}`", flags.join(" "))
        }
        GapKind::OddId => format!("run `{add} --name {name} --rename {}=NEW-ID`", quoted(first)),
        GapKind::TooLarge => {
            let files = quoted(first);
            format!(
                "run `{add} --name {name} --include {files}` to pin it, then read it with `skillhold resource \
                 repo:PATH`"
            )
        }
        _ => return None,
    })
}

/// The flags that take the skills which `gaps` look for in the home folder, as `entry` pins them, and no others.
fn home_flags(gaps: &[&Gap], entry: &LockedPack) -> Option<String> {
    let (mut agents, mut choices) = (BTreeSet::new(), BTreeSet::new());
    for target in gaps.iter().map(|gap| &gap.site.target) {
        let (agent, id) = target.strip_prefix("~/.")?.split_once("/skills/")?;
        let Some(unit) = entry.pin.units.get(id) else { continue };
        agents.insert(format!("--agent {agent}"));
        choices.insert(match unit.is_plugin() {
            true => format!("--plugin {}", quoted(id)),
            false => format!("--skill {}", quoted(if unit.path.is_root() { id } else { unit.path.as_str() })),
        });
    }
    let rev = entry.source.is_git().then(|| format!("--rev {}", entry.pin.commit));
    let path =
        entry.choice.path.iter().filter(|path| !path.is_root()).map(|path| format!("--path {}", quoted(path.as_str())));
    Some(agents.into_iter().chain(rev).chain(path).chain(choices).collect::<Vec<_>>().join(" "))
}
