//! Sums up what is odd about a pack in a few lines, with every place as detail.

use std::collections::BTreeMap;

use super::Draft;
use crate::base::events::{Level, Observer};
use crate::base::text;
use crate::model::{PackName, SKILL_FILE};
use crate::skill::grants::is_skill_file;

impl Draft {
    /// Warns about departures from the specification, nested skills and hidden characters.
    pub fn remark(&self, pack: &PackName, observer: &dyn Observer) {
        let mut places: BTreeMap<(&str, &str), Vec<String>> = BTreeMap::new();
        for skill in &self.skills {
            let head =
                if skill.path.is_root() { SKILL_FILE.to_owned() } else { format!("{}/{SKILL_FILE}", skill.path) };
            for problem in &skill.problems {
                places.entry(("skill", problem.message)).or_default().push(format!("{head}:{}", problem.line));
            }
            let mut paths = skill.tree.entries().iter().map(|entry| &entry.path);
            if let Some(inner) = paths.find(|path| path.as_str().contains('/') && is_skill_file(path)) {
                let message = "another SKILL.md inside, which some agents load as a skill too";
                places.entry(("skill", message)).or_default().push(skill.path.join(inner).to_string());
            }
        }
        for (path, line, c) in &self.hidden {
            let place = format!("{path}:{line} (U+{:04X})", u32::from(*c));
            places
                .entry((
                    "file",
                    "hidden characters that an agent reads and you do not see (`skillhold audit` lists them all)",
                ))
                .or_default()
                .push(place);
        }
        for ((noun, message), places) in places {
            let files =
                places.iter().filter_map(|place| place.split(':').next()).collect::<std::collections::BTreeSet<_>>();
            let (count, verb) = (text::count(files.len(), noun), if files.len() == 1 { "has" } else { "have" });
            observer.note(Level::Warning, &format!("{pack}: {count} {verb} {message}: {}", text::some_of(&places, 2)));
            for place in places.iter().filter(|_| places.len() > 2) {
                observer.note(Level::Detail, &format!("{place}: {message}"));
            }
        }
    }
}
