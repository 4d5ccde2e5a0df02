//! `add --plugin`: plugins that are pinned whole.

use std::collections::HashSet;

use crate::base::error::{Error, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::text;
use crate::model::fold;
use crate::project::Choice;
use crate::resolve::PluginOffer;

/// What stands for every plugin that a source has now. One that it gains later never comes unasked.
const ALL: [&str; 2] = ["all", "*"];

/// Whether `name` asks for every plugin.
pub(super) fn is_all(name: &str) -> bool {
    ALL.contains(&name.trim())
}

/// The names of those of `offers` that lie in the source itself and can be pinned, and the others that were `typed`.
///
/// A public marketplace lists hundreds of other people's repositories, so each of those has to be named.
pub(super) fn all(offers: Vec<PluginOffer>, typed: &[String], observer: &dyn Observer) -> Result<Vec<String>> {
    let mut names: Vec<_> = typed.iter().filter(|name| !is_all(name)).cloned().collect();
    let (named, mut elsewhere): (HashSet<_>, _) =
        (names.iter().map(|name| fold(name.trim()).into_owned()).collect(), Vec::new());
    for offer in offers.into_iter().filter(|offer| !named.contains(&*fold(&offer.name))) {
        let name = text::line(&offer.name).into_owned();
        match &offer.refused {
            Some(why) => observer.note(Level::Warning, &format!("skipped plugin `{name}`: {why}")),
            None if offer.is_here() => names.push(offer.name),
            None => elsewhere.push(name),
        }
    }
    if !elsewhere.is_empty() {
        let (count, some) = (text::count(elsewhere.len(), "plugin"), text::some_of(&elsewhere, 5));
        observer
            .note(Level::Warning, &format!("skipped {count} from other repositories, which you have to name: {some}"));
    }
    if names.is_empty() {
        Err(Error::input("the source has no plugins of its own to pin").hint(Remedy::ListSourcePlugins))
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
