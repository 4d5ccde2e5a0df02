//! `add --plugin`: plugins that are pinned whole.

use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::project::Choice;
use crate::resolve::PluginOffer;

/// What stands for every plugin that a source has now. One that it gains later never comes unasked.
const ALL: [&str; 2] = ["all", "*"];

/// Whether `typed` asks for every plugin.
pub(super) fn wants_all(typed: &[String]) -> bool {
    typed.iter().any(|name| ALL.contains(&name.trim()))
}

/// The names of those of `offers` that can be pinned.
pub(super) fn all(offers: Vec<PluginOffer>, observer: &dyn Observer) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for PluginOffer { name, refused, .. } in offers {
        match refused {
            Some(why) => observer.note(Level::Warning, &format!("skipped plugin `{}`: {why}", text::line(&name))),
            None => names.push(name),
        }
    }
    if names.is_empty() {
        Err(Error::input("there are no plugins to pin").hint(Remedy::ListSourcePlugins))
    } else {
        Ok(names)
    }
}

/// Makes `choice` take `plugins` too, and go on taking the skills that it took.
pub(super) fn take(choice: &mut Choice, plugins: &[String], adds_skills: bool, is_new: bool) {
    if !choice.plugins.is_empty() && adds_skills {
        choice.skills.get_or_insert_default();
    } else if choice.plugins.is_empty() && !plugins.is_empty() && !is_new {
        choice.skills.get_or_insert_with(|| ["*".to_owned()].into());
    }
    choice.plugins.extend(plugins.iter().map(|name| name.trim().to_owned()));
}
