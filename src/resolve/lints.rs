//! Sums up what is odd about a pack in a few lines, with every place as detail.

use std::collections::{BTreeMap, BTreeSet};

use super::Draft;
use crate::base::error::Result;
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::fetch::Ingest;
use crate::model::{PackName, SKILL_FILE};
use crate::project::Choice;
use crate::skill::grants::is_skill_file;

impl Draft {
    /// Warns about departures from the specification, nested skills and hidden characters.
    pub(super) fn warn(&self, pack: &PackName, observer: &dyn Observer) {
        let mut places: BTreeMap<(&str, &str), Vec<String>> = BTreeMap::new();
        for skill in self.skills() {
            let head =
                if skill.path.is_root() { SKILL_FILE.to_owned() } else { format!("{}/{SKILL_FILE}", skill.path) };
            for problem in &skill.problems {
                places.entry(("skill", problem.message)).or_default().push(format!("{head}:{}", problem.line));
            }
            let mut paths = skill.tree.entries().iter().map(|entry| &entry.path);
            if let Some(inner) = paths
                .find(|path| path.as_str().contains('/') && is_skill_file(path))
                .filter(|_| !skill.line.is_plugin())
            {
                let message = "a nested SKILL.md, which some agents load as a separate skill";
                places.entry(("skill", message)).or_default().push(skill.path.join(inner).to_string());
            }
        }
        for (path, line, c) in &self.hidden {
            let place = format!("{path}:{line} (U+{:04X})", u32::from(*c));
            places.entry(("file", "hidden characters that an agent reads but you cannot see")).or_default().push(place);
        }
        for ((noun, message), places) in places {
            let files = places.iter().filter_map(|place| place.split(':').next()).collect::<BTreeSet<_>>();
            let (count, verb) = (text::count(files.len(), noun), if files.len() == 1 { "has" } else { "have" });
            observer.note(Level::Warning, &format!("{pack}: {count} {verb} {message}: {}", text::some_of(&places, 2)));
            for place in places.iter().filter(|_| places.len() > 2) {
                observer.note(Level::Detail, &format!("{place}: {message}"));
            }
        }
        if !self.hidden.is_empty() {
            observer.suggest(&Remedy::ListHiddenCharacters);
        }
    }
}

/// An entry of `rename` or `include` that matches nothing is probably a slip.
pub(super) fn warn_of_idle_entries(
    ingest: &mut Ingest<'_>,
    name: &PackName,
    choice: &Choice,
    draft: &Draft,
    observer: &dyn Observer,
) -> Result<()> {
    let warn = |key: &str, entry: &str, what: &str| {
        observer
            .note(Level::Warning, &format!("{name}: `{key}` lists `{}`, which matches no {what}", text::line(entry)));
    };
    let known: BTreeSet<_> = draft.units.iter().flat_map(|unit| [unit.path.as_str(), unit.upstream.as_str()]).collect();
    // A skill that was removed keeps its entry, so that it can come back under the same id.
    let excluded: BTreeSet<_> =
        choice.exclude.iter().flat_map(|path| [Some(path.as_str()), path.rsplit('/').next()]).flatten().collect();
    for from in choice.rename.keys().filter(|from| !known.contains(from.as_str()) && !excluded.contains(from.as_str()))
    {
        warn("rename", from, "chosen skill");
    }
    let plugins = draft.units.iter().filter(|unit| unit.line.is_plugin()).map(|unit| unit.upstream.as_str());
    for plugin in plugins.filter(|plugin| choice.exclude.contains(*plugin)) {
        let warning = format!("{name}: `exclude` lists the plugin `{plugin}`, but it can leave out only skills");
        observer.note(Level::Warning, &warning);
    }
    let snapshot = ingest.snapshot();
    for entry in choice.include.iter().filter(|entry| snapshot.at(entry).is_none()) {
        let mut count = |include| ingest.list(|lister| Ok(lister.shared(&include, &BTreeSet::new())?.len()));
        if count(BTreeSet::from([entry.clone()]))? == count(BTreeSet::new())? {
            warn("include", entry, "file");
        }
    }
    Ok(())
}
