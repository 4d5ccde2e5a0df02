//! Saves a changed manifest with the comments, order and line endings of `packs.toml` kept.
//!
//! Commands change a [`Manifest`]. Only the keys that differ from what was read are touched here.

use std::collections::{BTreeMap, BTreeSet};

use toml_edit::{DocumentMut, InlineTable, Item, Table, TableLike, Value};

use super::{Choice, Extends, MANIFEST_FILE, Manifest, OwnKeys, PackSpec, tidy_path, writable_entry};
use crate::base::error::{Error, Result};
use crate::model::{Consent, PackName, RelPath};
use crate::source::Source;

mod lists;

/// The text of `new`, given the `text` that `old` was read from. `None` if nothing differs.
pub fn rewrite(text: &str, old: &Manifest, new: &Manifest) -> Result<Option<String>> {
    let (old, new) = (&old.as_written(), &new.as_written());
    if old == new {
        return Ok(None);
    }
    let mut document: DocumentMut =
        text.parse().map_err(|error: toml_edit::TomlError| Error::input(error.message()).about(MANIFEST_FILE))?;
    Keys(document.as_table_mut()).extends(old.extends.as_ref(), new.extends.as_ref());
    Keys(document.as_table_mut()).sequence("agents", old.agents.as_ref(), new.agents.as_ref());
    if old.ignore_copies != new.ignore_copies {
        Keys(document.as_table_mut()).put("ignore-copies", Some(new.ignore_copies.into()));
    }
    for name in old.packs.keys().filter(|name| !new.packs.contains_key(*name)) {
        remove_pack(&mut document, name);
    }
    for (name, spec) in new.packs.iter().filter(|(name, spec)| old.packs.get(*name) != Some(spec)) {
        pack_table(&mut document, "packs", name)?.pack(old.packs.get(name), spec);
    }
    for name in old.inherited.keys().filter(|name| !new.inherited.contains_key(*name)) {
        document.get_mut("inherited").and_then(Item::as_table_like_mut).map(|tables| tables.remove(name.as_str()));
    }
    for (name, keys) in new.inherited.iter().filter(|(name, keys)| old.inherited.get(*name) != Some(keys)) {
        pack_table(&mut document, "inherited", name)?
            .own_keys(old.inherited.get(name).unwrap_or(&OwnKeys::default()), keys);
    }
    let saved = document.to_string();
    Ok(Some(if text.contains("\r\n") { saved.replace("\r\n", "\n").replace('\n', "\r\n") } else { saved }))
}

/// The table of a pack, which is made if it is new.
fn pack_table<'a>(document: &'a mut DocumentMut, group: &str, name: &PackName) -> Result<Keys<'a>> {
    let mut packs = Table::new();
    packs.set_implicit(true);
    let packs = document.entry(group).or_insert(Item::Table(packs));
    let new = if packs.is_inline_table() { Item::Value(InlineTable::new().into()) } else { toml_edit::table() };
    let table =
        packs.as_table_like_mut().and_then(|packs| packs.entry(name.as_str()).or_insert(new).as_table_like_mut());
    table.map(Keys).ok_or_else(|| Error::input(format!("{MANIFEST_FILE}: `{group}.{name}` is not a table")))
}

/// Comments above the pack stay, unless they touch its header.
fn remove_pack(document: &mut DocumentMut, name: &PackName) {
    let packs = document.get_mut("packs").and_then(Item::as_table_like_mut);
    let Some(Item::Table(removed)) = packs.and_then(|packs| packs.remove(name.as_str())) else { return };
    let above = prefix_of(&removed).replace("\r\n", "\n");
    let Some((apart, _)) = above.rsplit_once("\n\n").filter(|(apart, _)| apart.contains('#')) else { return };
    let mut tables = Vec::new();
    for (key, item) in document.iter_mut() {
        match item.as_table_mut() {
            Some(packs) if key == "packs" => {
                tables.extend(packs.iter_mut().filter_map(|(_, pack)| pack.as_table_mut()))
            }
            other => tables.extend(other),
        }
    }
    tables.retain(|table| table.position() > removed.position());
    match tables.into_iter().min_by_key(|table| table.position()) {
        Some(next) => {
            let prefix = format!("{apart}\n{}", prefix_of(next));
            next.decor_mut().set_prefix(prefix);
        }
        None => {
            let trailing = format!("{apart}\n{}", document.trailing().as_str().unwrap_or_default());
            document.set_trailing(trailing);
        }
    }
}

fn prefix_of(table: &Table) -> &str {
    table.decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default()
}

/// The keys of one table.
struct Keys<'a>(&'a mut dyn TableLike);

impl Keys<'_> {
    fn pack(&mut self, old: Option<&PackSpec>, new: &PackSpec) {
        self.source(old.map(|old| &old.source), &new.source);
        let blank = PackSpec::new(new.source.clone());
        let old = old.unwrap_or(&blank);
        let Choice { path, skills, plugins, marketplace, entry, exclude, rename, include, keep, overrides, patches } =
            &new.choice;
        self.text("rev", old.rev.as_deref(), new.rev.as_deref());
        self.text("path", old.choice.path.as_ref().map(RelPath::as_str), path.as_ref().map(RelPath::as_str));
        self.text("label", old.label.as_deref(), new.label.as_deref());
        self.text("category", old.category.as_deref(), new.category.as_deref());
        self.optional_set("skills", old.choice.skills.as_ref(), skills.as_ref());
        self.set("plugins", &old.choice.plugins, plugins, |typed| typed.trim().to_owned());
        let listed_by = [&old.choice.marketplace, marketplace].map(|name| name.as_ref().map(PackName::as_str));
        self.text("marketplace", listed_by[0], listed_by[1]);
        self.text("entry", old.choice.entry.as_deref(), entry.as_deref());
        self.set("exclude", &old.choice.exclude, exclude, as_path);
        self.set("include", &old.choice.include, include, as_path);
        self.optional_set("copy", old.copy.as_ref(), new.copy.as_ref());
        self.map("rename", &old.choice.rename, rename);
        self.sequence("agents", old.agents.as_ref(), new.agents.as_ref());
        self.set("keep", &old.choice.keep, keep, |typed| typed.trim().to_owned());
        self.set("overrides", &old.choice.overrides, overrides, str::to_owned);
        self.map("patches", &old.choice.patches, patches);
        self.set("writable", &old.writable, &new.writable, |typed| writable_entry(typed).unwrap_or_default());
        self.set("allow", old.allow.iter(), new.allow.iter(), as_consent);
    }

    fn own_keys(&mut self, old: &OwnKeys, new: &OwnKeys) {
        self.set("exclude", &old.exclude, &new.exclude, as_path);
        self.sequence("agents", old.agents.as_ref(), new.agents.as_ref());
        self.set("overrides", &old.overrides, &new.overrides, str::to_owned);
        self.set("allow", old.allow.iter(), new.allow.iter(), as_consent);
    }

    fn extends(&mut self, old: Option<&Extends>, new: Option<&Extends>) {
        let Some(new) = new.filter(|new| old != Some(*new)) else { return };
        let item = self.0.entry("extends").or_insert(Item::Value(InlineTable::new().into()));
        if let Some(mut table) = item.as_table_like_mut().map(Keys) {
            table.source(old.map(|old| &old.source), &new.source);
            table.text("rev", old.and_then(|old| old.rev.as_deref()), new.rev.as_deref());
        }
        item.as_inline_table_mut().into_iter().for_each(InlineTable::fmt);
    }

    fn source(&mut self, old: Option<&Source>, new: &Source) {
        if let Some(old) = old.filter(|old| old.key() != new.key()) {
            self.put(old.key(), None);
        }
        if old != Some(new) {
            self.put(new.key(), Some(new.as_str().into()));
        }
    }

    fn text(&mut self, key: &str, old: Option<&str>, new: Option<&str>) {
        if old != new {
            self.put(key, new.map(Value::from));
        }
    }

    /// A list whose order is the user's.
    fn sequence(&mut self, key: &str, old: Option<&Vec<String>>, new: Option<&Vec<String>>) {
        if old != new {
            self.put(key, new.map(Value::from_iter));
        }
    }

    /// A set for which no key and an empty list mean different things.
    fn optional_set(&mut self, key: &str, old: Option<&BTreeSet<String>>, new: Option<&BTreeSet<String>>) {
        self.set(key, old.into_iter().flatten(), new.into_iter().flatten(), as_path);
        if old != new && new.is_none_or(BTreeSet::is_empty) {
            self.put(key, new.map(Value::from_iter));
        }
    }

    /// A list whose order means nothing. `meaning` gives the entry that an item, as typed, stands for.
    fn set<T: ToString>(
        &mut self,
        key: &str,
        old: impl IntoIterator<Item = T>,
        new: impl IntoIterator<Item = T>,
        meaning: impl Fn(&str) -> String,
    ) {
        let old: BTreeSet<_> = old.into_iter().map(|entry| entry.to_string()).collect();
        let new: BTreeSet<_> = new.into_iter().map(|entry| entry.to_string()).collect();
        if old == new {
            return;
        }
        let mut list = self.0.get(key).and_then(Item::as_array).cloned().unwrap_or_default();
        let mut added: BTreeSet<_> = new.difference(&old).collect();
        // A folder that moved keeps its place in the list, and its comment.
        let mut by_name: BTreeMap<_, _> =
            added.iter().filter_map(|new| Some((new.rsplit_once('/')?.1, *new))).collect();
        for item in list.iter_mut() {
            let gone = item.as_str().map(&meaning).filter(|entry| !new.contains(entry));
            if let Some(moved) = gone.and_then(|gone| by_name.remove(gone.rsplit('/').next()?)) {
                added.remove(moved);
                replace(item, moved.into());
            }
        }
        lists::retain(&mut list, |item| item.as_str().is_some_and(|typed| new.contains(&meaning(typed))));
        if !added.is_empty() {
            let first_new = list.len();
            list.extend(added);
            lists::lay_out(&mut list, first_new);
        }
        self.put(key, (!list.is_empty()).then(|| list.into()));
    }

    fn map<K: ToString, V: ToString>(&mut self, key: &str, old: &BTreeMap<K, V>, new: &BTreeMap<K, V>) {
        let as_text = |(from, to): (&K, &V)| (from.to_string(), to.to_string());
        let [old, new] = [old, new].map(|map| map.iter().map(as_text).collect::<BTreeMap<_, _>>());
        if old == new {
            return;
        }
        let item = self.0.entry(key).or_insert(Item::Value(InlineTable::new().into()));
        // The blank before a closing brace belongs to the last value, and would end up before a comma.
        if let Some((_, last)) = item.as_inline_table_mut().and_then(|table| table.iter_mut().last())
            && last.decor().suffix().and_then(|suffix| suffix.as_str()) == Some(" ")
        {
            let prefix = last.decor().prefix().cloned();
            last.decor_mut().clear();
            if let Some(prefix) = prefix {
                last.decor_mut().set_prefix(prefix);
            }
        }
        let Some(mut table) = item.as_table_like_mut().map(Keys) else { return };
        let typed: BTreeMap<_, _> = table.0.iter().map(|(key, _)| (as_path(key), key.to_owned())).collect();
        for from in old.keys().chain(new.keys()).filter(|from| old.get(*from) != new.get(*from)) {
            table.put(typed.get(from).unwrap_or(from), new.get(from).map(|to| to.as_str().into()));
        }
        if new.is_empty() {
            self.put(key, None);
        }
    }

    /// Sets a key, keeping the comments around its old value, or removes it.
    fn put(&mut self, key: &str, value: Option<Value>) {
        match (value, self.0.get_mut(key).and_then(Item::as_value_mut)) {
            (Some(value), Some(old)) => replace(old, value),
            (Some(value), None) => drop(self.0.insert(key, Item::Value(value))),
            (None, _) => drop(self.0.remove(key)),
        }
    }
}

fn replace(old: &mut Value, mut new: Value) {
    *new.decor_mut() = old.decor().clone();
    *old = new;
}

fn as_consent(typed: &str) -> String {
    typed.parse::<Consent>().map(|read| read.to_string()).unwrap_or_default()
}

fn as_path(typed: &str) -> String {
    tidy_path(typed).to_owned()
}
