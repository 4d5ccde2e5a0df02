//! Lists the plugins of a source, and says what the agents will not get of those that a change added.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::events::Observer;
use crate::base::text;
use crate::cli::{Context, Table};
use crate::install::{self, Placement, Share, Unloaded};
use crate::ops::add::Add;
use crate::plan::{Outcome, Plan};
use crate::resolve::{GapKind, PluginOffer};

pub fn table(offers: &[PluginOffer]) -> Option<String> {
    let mut table = Table::new(["PLUGIN", "FROM", "DESCRIPTION"]);
    for offer in offers {
        let remark = offer.refused.as_ref().map(|why| format!("(cannot be pinned: {why}) ")).unwrap_or_default();
        table.row([&offer.name, offer.source.as_deref().unwrap_or("-"), &(remark + &offer.description)]);
    }
    (!offers.is_empty()).then(|| table.render())
}

/// Asks whether to take whole the plugins of which `plan` takes only skills, and changes `add` if so.
pub fn take_whole(plan: &Plan, add: &mut Add, context: &Context) -> bool {
    let gaps: Vec<_> = plan.gaps.iter().filter(|gap| gap.mending_plugin().is_some()).collect();
    let may_ask = context.ui.interactive() && !add.yes && add.plugins.is_empty() && add.from.is_none();
    let Some(pack) = gaps.first().map(|gap| &gap.pack).filter(|_| may_ask) else { return false };
    let plugins: BTreeSet<_> = gaps.iter().filter_map(|gap| gap.mending_plugin()).collect();
    let parts = gaps.iter().filter(|gap| gap.site.kind == GapKind::PluginPart).map(|gap| &gap.site.target);
    let parts = Some(text::some_of(parts.collect::<BTreeSet<_>>(), 6)).filter(|parts| !parts.is_empty());
    let (count, names) = (text::count(plugins.len(), "plugin"), text::some_of(&plugins, 5));
    let lost = parts.unwrap_or_else(|| "the names and paths that exist only in a whole plugin".to_owned());
    context.ui.explain(&format!("This adds only the skills of {count} ({names}), and leaves out: {lost}"));
    if !context.ui.confirm(if plugins.len() == 1 { "Add the whole plugin?" } else { "Add the whole plugins?" }) {
        return false;
    }
    let Ok((spec, entry)) = plan.after.entry(pack) else { return false };
    let covered: BTreeSet<_> = gaps.iter().map(|gap| &gap.skill).collect();
    if entry.pin.skills().any(|(id, _)| !covered.contains(id)) {
        add.skills = spec.choice.skills.clone().map_or_else(|| vec!["*".to_owned()], Vec::from_iter);
    }
    add.plugins = plugins.into_iter().map(str::to_owned).collect();
    true
}

pub fn report(outcome: &Outcome, context: &Context) {
    let (project, ui) = (&outcome.project, &context.ui);
    let packs: Vec<_> = outcome.packs.iter().filter(|pack| pack.plugins > 0 && !pack.added.is_empty()).collect();
    if packs.is_empty() {
        return;
    }
    let placement = Placement::of(project);
    let of_packs = packs.iter().filter_map(|pack| install::unloaded(project, &placement, &pack.name, &pack.added).ok());
    let all: Vec<Unloaded> = of_packs.flatten().collect();
    let mut alike: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for found in all.iter().filter(|found| !found.parts.is_empty() || found.share == Share::Nothing) {
        alike.entry((&found.folder, found.share == Share::Nothing)).or_default().push(found);
    }
    for ((folder, gets_nothing), plugins) in alike {
        let mut parts: Vec<_> = plugins.iter().flat_map(|found| &found.parts).collect();
        parts.sort_unstable();
        parts.dedup();
        let (ids, parts) = (text::some_of(plugins.iter().map(|found| &found.id), 3), text::some_of(parts, 7));
        ui.status(&match gets_nothing {
            true => format!(
                "{}: did not install {ids}, because the agents that read this directory load only skills",
                text::line(folder)
            ),
            false => format!("Agents that read {} load the skills of {ids}, but not the {parts}", text::line(folder)),
        });
    }
    for Unloaded { id, folder, skipped, .. } in all.iter().filter(|found| !found.skipped.is_empty()) {
        let (folder, skipped) = (text::line(folder), text::some_of(skipped, 5));
        ui.warn(&format!(
            "{folder}: skipped these skills of {id}, because other skills there have the same names: {skipped}"
        ));
    }
    if all.iter().any(|found| found.lacks_claude && !found.parts.is_empty()) {
        ui.hint(
            "Claude Code can load the whole plugin: add \"claude\" to `agents` in packs.toml, and run `skillhold sync`",
        );
    }
    let uses_gemini = [".gemini", "GEMINI.md"].iter().any(|name| project.root.join(name).exists());
    let gets = |share| all.iter().any(|found| found.share == share);
    if uses_gemini && gets(Share::SkillsInside) && !gets(Share::Skills) {
        ui.hint(
            "Gemini CLI does not look inside a plugin: add \"gemini\" to `agents` in packs.toml to install the \
             plugin's skills for it",
        );
    }
}
