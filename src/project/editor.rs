//! Edits `packs.toml` with its comments, order and line endings kept.

use toml_edit::{DocumentMut, InlineTable, Item, Table, TableLike, Value};

use super::{MANIFEST_FILE, Manifest, tidy_path};
use crate::base::error::{Error, Result};
use crate::model::PackName;

mod lists;

/// A `packs.toml` being changed in memory.
#[derive(Debug, Clone)]
pub struct Editor {
    document: DocumentMut,
    crlf: bool,
    /// How the document was written before any edit.
    original: String,
}

impl Editor {
    /// Starts from the text of a valid manifest, which may be empty.
    pub fn new(source: &str) -> Result<Self> {
        Manifest::parse(source)?;
        let document: DocumentMut =
            source.parse().map_err(|error: toml_edit::TomlError| Error::input(error.message()).about(MANIFEST_FILE))?;
        Ok(Self { original: document.to_string(), document, crlf: source.contains("\r\n") })
    }

    /// The manifest as it now stands.
    pub fn manifest(&self) -> Result<Manifest> {
        Manifest::parse(&self.document.to_string())
    }

    /// The text to save, if anything was changed.
    pub fn changed_text(&self) -> Option<String> {
        let text = Some(self.document.to_string()).filter(|text| *text != self.original)?;
        Some(if self.crlf { text.replace("\r\n", "\n").replace('\n', "\r\n") } else { text })
    }

    /// Sets the project's `agents`.
    pub fn set_agents(&mut self, agents: &[String]) {
        put(self.document.as_table_mut(), "agents", agents.iter().collect());
    }

    /// The table of a pack, which is made if it is new.
    pub fn pack(&mut self, name: &PackName) -> Result<PackEditor<'_>> {
        let mut packs = Table::new();
        packs.set_implicit(true);
        let packs = self.document.entry("packs").or_insert(Item::Table(packs));
        let new = if packs.is_inline_table() { Item::Value(InlineTable::new().into()) } else { toml_edit::table() };
        let table =
            packs.as_table_like_mut().and_then(|packs| packs.entry(name.as_str()).or_insert(new).as_table_like_mut());
        table
            .map(|table| PackEditor { table, has_renamed: false })
            .ok_or_else(|| Error::input(format!("{MANIFEST_FILE}: `packs.{name}` is not a table")))
    }

    /// Removes a pack. Comments above it stay, unless they touch its header.
    pub fn remove_pack(&mut self, name: &PackName) {
        let removed = self
            .document
            .get_mut("packs")
            .and_then(Item::as_table_like_mut)
            .and_then(|packs| packs.remove(name.as_str()));
        let Some(Item::Table(removed)) = removed else { return };
        let above = prefix_of(&removed).replace("\r\n", "\n");
        let Some((apart, _)) = above.rsplit_once("\n\n").filter(|(apart, _)| apart.contains('#')) else { return };
        let mut tables = Vec::new();
        for (key, item) in self.document.iter_mut() {
            match item.as_table_mut() {
                Some(packs) if key == "packs" => {
                    tables.extend(packs.iter_mut().filter_map(|(_, pack)| pack.as_table_mut()))
                }
                other => tables.extend(other),
            }
        }
        match tables
            .into_iter()
            .filter(|table| table.position() > removed.position())
            .min_by_key(|table| table.position())
        {
            Some(next) => {
                let prefix = format!("{apart}\n{}", prefix_of(next));
                next.decor_mut().set_prefix(prefix);
            }
            None => {
                let trailing = format!("{apart}\n{}", self.document.trailing().as_str().unwrap_or_default());
                self.document.set_trailing(trailing);
            }
        }
    }
}

/// One pack's table.
pub struct PackEditor<'a> {
    table: &'a mut dyn TableLike,
    has_renamed: bool,
}

impl PackEditor<'_> {
    /// Sets a key to text.
    pub fn set(&mut self, key: &str, text: &str) {
        put(self.table, key, text.into());
    }

    /// Removes a key.
    pub fn unset(&mut self, key: &str) {
        self.table.remove(key);
    }

    /// Sets a key to a list, which may be empty.
    pub fn set_list(&mut self, key: &str, items: &[String]) {
        put(self.table, key, items.iter().collect());
    }

    /// Adds to a list those of `items` that it lacks.
    pub fn extend<T: ToString>(&mut self, key: &str, items: impl IntoIterator<Item = T>) {
        let mut list = self.table.get(key).and_then(Item::as_array).cloned().unwrap_or_default();
        let before = list.len();
        let mut known: std::collections::HashSet<_> =
            list.iter().filter_map(Value::as_str).map(str::to_owned).collect();
        list.extend(items.into_iter().map(|item| item.to_string()).filter(|item| known.insert(item.clone())));
        if list.len() > before {
            lists::lay_out(&mut list, before);
            put(self.table, key, list.into());
        }
    }

    /// Drops the items of a list that `keep` refuses, and the key once none is left.
    pub fn retain(&mut self, key: &str, mut keep: impl FnMut(&str) -> bool) {
        let Some(list) = self.table.get_mut(key).and_then(Item::as_array_mut) else { return };
        lists::retain(list, |item| item.as_str().is_none_or(&mut keep));
        if list.is_empty() {
            self.unset(key);
        }
    }

    /// Gives the skill at the id or path `from` a new id.
    pub fn rename(&mut self, from: &str, to: &str) {
        let renames = self.table.entry("rename").or_insert(Item::Value(InlineTable::new().into()));
        // The blank before a closing brace belongs to the last value, and would end up before a comma.
        if renames.get(from).is_none()
            && !std::mem::replace(&mut self.has_renamed, true)
            && let Some((_, last)) = renames.as_inline_table_mut().and_then(|table| table.iter_mut().last())
            && last.decor().suffix().and_then(|suffix| suffix.as_str()) == Some(" ")
        {
            last.decor_mut().set_suffix("");
        }
        if let Some(table) = renames.as_table_like_mut() {
            put(table, from, to.into());
        }
    }

    /// Replaces a path wherever `skills`, `exclude` or `rename` names it.
    pub fn replace_path(&mut self, old: &str, new: &str) {
        for key in ["skills", "exclude"] {
            let Some(list) = self.table.get_mut(key).and_then(Item::as_array_mut) else { continue };
            let found = list.iter().position(|item| item.as_str().map(tidy_path) == Some(old));
            if let Some(index) = found {
                list.replace(index, new);
            }
        }
        if let Some(table) = self.table.get_mut("rename").and_then(Item::as_table_like_mut) {
            let key = table.iter().map(|(key, _)| key.to_owned()).find(|key| tidy_path(key) == old);
            if let Some(id) = key.and_then(|key| table.remove(&key)) {
                table.insert(new, id);
            }
        }
    }
}

/// Sets a value, keeping the comments around the one it replaces.
fn put(table: &mut dyn TableLike, key: &str, mut value: Value) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(key, Item::Value(value))),
    }
}

fn prefix_of(table: &Table) -> &str {
    table.decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default()
}
