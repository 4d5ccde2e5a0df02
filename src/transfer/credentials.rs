//! Takes out of a manifest whatever could hold a credential, before it leaves the machine.

use toml_edit::visit_mut::{self, VisitMut};
use toml_edit::{Array, DocumentMut, InlineTable, Item, KeyMut, Table, Value};

use crate::base::error::{Error, Result};
use crate::project::MANIFEST_FILE;

/// `manifest` with no comments, no mirrors that have an address, and no password in any URL.
///
/// A secret can be anywhere in a comment or in a mirror's address, so those go whole. No reader adopts either.
pub(super) fn without_credentials(manifest: &str) -> Result<String> {
    let mut document: DocumentMut = manifest.parse().map_err(|_| {
        Error::io(format!("{MANIFEST_FILE} was changed while skillhold was working")).hint("run the command again")
    })?;
    let is_path = |mirror: &Value| mirror.as_str().is_some_and(|mirror| !mirror.contains([':', '@', '?']));
    if let Some(mirrors) = document.get_mut("mirrors").and_then(Item::as_array_mut) {
        mirrors.retain(is_path);
    }
    document.set_trailing("");
    Scrub.visit_document_mut(&mut document);
    Ok(document.to_string())
}

struct Scrub;

impl VisitMut for Scrub {
    fn visit_table_mut(&mut self, table: &mut Table) {
        table.decor_mut().clear();
        visit_mut::visit_table_mut(self, table);
    }

    fn visit_inline_table_mut(&mut self, table: &mut InlineTable) {
        table.set_trailing("");
        table.set_trailing_comma(false);
        visit_mut::visit_inline_table_mut(self, table);
    }

    fn visit_array_mut(&mut self, array: &mut Array) {
        array.set_trailing("");
        array.set_trailing_comma(false);
        visit_mut::visit_array_mut(self, array);
    }

    fn visit_table_like_kv_mut(&mut self, mut key: KeyMut<'_>, item: &mut Item) {
        key.leaf_decor_mut().clear();
        key.dotted_decor_mut().clear();
        self.visit_item_mut(item);
    }

    fn visit_value_mut(&mut self, value: &mut Value) {
        if let Some(text) = value.as_str().filter(|text| text.contains("://")) {
            *value = text.split(' ').map(without_login).collect::<Vec<_>>().join(" ").into();
        }
        value.decor_mut().clear();
        visit_mut::visit_value_mut(self, value);
    }
}

/// The name of an SSH user is no secret, and is part of a source's address.
fn without_login(word: &str) -> String {
    let Some((scheme, rest)) = word.split_once("://") else { return word.to_owned() };
    let (authority, _) = rest.split_once('/').unwrap_or((rest, ""));
    let rest = match authority.rsplit_once('@') {
        Some((login, _)) if login.contains(':') || !scheme.to_ascii_lowercase().contains("ssh") => {
            &rest[login.len() + 1..]
        }
        _ => rest,
    };
    // A `?` with no `=` after it is a pattern's wildcard.
    let rest = rest.split_once('?').filter(|(_, query)| query.contains('=')).map_or(rest, |(address, _)| address);
    format!("{scheme}://{rest}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_spelling_of_a_secret_is_left_and_the_rest_means_the_same() {
        let manifest = r#"# SECRET
mirrors = [ # SECRET
  "https://u:\u0053ECRET@example.com/m", 'HTTP://SECRET@example.com', # SECRET
  """https://example.com/SECRET/m""", "oci://u:SECRET@example.com/m", "u:SECRET@example.com/m", "vendor/packs", # SECRET
] # SECRET
# SECRET
[packs.kit] # SECRET
# SECRET
git = "ssh://git@example.com/kit" # SECRET
# SECRET
rename.a = "b" # SECRET
label = "See https://example.com/?key=SECRET # here"
# SECRET
[packs.other]
rename = { # SECRET
  a = "c", # SECRET
}
[policy]
sources = ["https://u:SECRET@example.com/?it/*"]
# SECRET"#;
        let expected = r#"mirrors = ["vendor/packs"]

[packs.kit]
git = "ssh://git@example.com/kit"
rename.a = "b"
label = "See https://example.com/ # here"

[packs.other]
rename = { a = "c" }

[policy]
sources = ["https://example.com/?it/*"]
"#;
        assert_eq!(without_credentials(manifest).unwrap(), expected);
    }
}
