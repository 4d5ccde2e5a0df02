//! Finds what in a skill acts as soon as an agent loads it.
//!
//! Names match in any letter case, because they do on the file systems most agents run on.

use std::collections::{BTreeMap, BTreeSet};

use super::frontmatter::tool_list;
use super::inline::{self, Placeholders};
use super::plugin::{CLAUDE_MANIFEST, PluginFiles, is_only_plugin};
use super::{Field, Frontmatter, Value};
use crate::base::error::Result;
use crate::base::text;
use crate::model::{Entry, Grant, RelPath, SKILL_FILE, Tree};

mod plugin;

/// What such a folder loads without an install step.
const PLUGIN_PARTS: [&str; 10] = [
    "hooks/",
    "monitors/",
    "agents/",
    "commands/",
    "workflows/",
    "output-styles/",
    "bin/",
    ".lsp.json",
    ".mcp.json",
    "settings.json",
];

/// The keys of that manifest which start nothing. The skills that it lists are judged by their own files.
const PLUGIN_METADATA: [&str; 13] = [
    "$schema",
    "name",
    "displayName",
    "version",
    "description",
    "author",
    "homepage",
    "repository",
    "license",
    "keywords",
    "category",
    "tags",
    "skills",
];

/// How many uses of one kind are listed for a skill. The rest are summed up as one.
const MOST_LISTED: usize = 1000;

/// How many bytes of one use are listed. The rest is given as a hash.
const LONGEST_DETAIL: usize = 8 << 10;

/// One place where a skill takes a grant.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct GrantUse {
    /// The kind.
    pub grant: Grant,
    /// The file, within the skill.
    pub path: RelPath,
    /// The line, from 1.
    pub line: usize,
    /// What is granted, as the pack wrote it. When this changes, the grant has changed.
    pub detail: String,
    /// Whether this is an inline command only because a `!` ends a code span. Some agents run it all the same.
    pub accidental: bool,
}

/// The uses found in a skill, in bounded memory.
#[derive(Default)]
struct Uses {
    listed: Vec<GrantUse>,
    counts: BTreeMap<Grant, usize>,
    /// For each kind, the first use that is not listed, and a hash of them all, so that a change still shows.
    rest: BTreeMap<Grant, (GrantUse, blake3::Hasher)>,
}

impl Uses {
    fn add(&mut self, grant: Grant, path: &RelPath, line: usize, detail: &str, accidental: bool) {
        let found = || GrantUse { grant, path: path.clone(), line, detail: shortened(detail), accidental };
        let count = self.counts.entry(grant).or_default();
        *count += 1;
        if *count <= MOST_LISTED {
            return self.listed.push(found());
        }
        let (first, hash) = self.rest.entry(grant).or_insert_with(|| (found(), blake3::Hasher::new()));
        first.accidental &= accidental;
        hash.update(&(detail.len() as u64).to_le_bytes()).update(detail.as_bytes());
    }

    fn finish(mut self) -> Vec<GrantUse> {
        for (grant, (first, hash)) in self.rest {
            let more = self.counts.get(&grant).map_or(0, |count| count - MOST_LISTED);
            self.listed.push(GrantUse { detail: format!("{more} more, from here on ({})", hash.finalize()), ..first });
        }
        self.listed
    }
}

fn shortened(detail: &str) -> String {
    match detail.split_at(detail.floor_char_boundary(LONGEST_DETAIL)) {
        (all, "") => all.to_owned(),
        (start, rest) => format!("{start}… and {} more bytes ({})", rest.len(), blake3::hash(rest.as_bytes())),
    }
}

/// About how much memory `uses` take.
pub fn bytes(uses: &[GrantUse]) -> usize {
    uses.iter().map(|found| size_of::<GrantUse>() + found.path.as_str().len() + found.detail.len()).sum()
}

/// The kinds among `uses`, each once and in order.
pub fn kinds(uses: &[GrantUse]) -> Vec<Grant> {
    uses.iter().map(|found| found.grant).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Whether some agent would load this file as a skill.
pub fn is_skill_file(path: &RelPath) -> bool {
    has_suffix(path, SKILL_FILE)
}

/// Whether [`find`] needs the content of this file.
pub fn reads(path: &RelPath) -> bool {
    is_skill_file(path) || has_suffix(path, "agents/openai.yaml") || has_suffix(path, CLAUDE_MANIFEST)
}

fn has_suffix(path: &RelPath, suffix: &str) -> bool {
    let path = path.as_str().as_bytes();
    let (folder, end) = path.split_at(path.len().saturating_sub(suffix.len()));
    end.eq_ignore_ascii_case(suffix.as_bytes()) && folder.last().is_none_or(|last| *last == b'/')
}

/// Every grant in a skill or a plugin. Unless it has a plugin's manifest, only the files that [`reads`] names are read.
pub fn find<B: AsRef<[u8]>>(tree: &Tree, read: impl FnMut(&Entry) -> Result<B>) -> Result<Vec<GrantUse>> {
    find_at_least(&Grant::ALL, tree, read)
}

/// The same, but it may leave out the kinds that are not `sought`.
pub fn find_at_least<B: AsRef<[u8]>>(
    sought: &[Grant],
    tree: &Tree,
    mut read: impl FnMut(&Entry) -> Result<B>,
) -> Result<Vec<GrantUse>> {
    if sought.is_empty() {
        return Ok(Vec::new());
    }
    let folder_of =
        |entry: &Entry| Some(entry.path.as_str().to_ascii_lowercase().strip_suffix(CLAUDE_MANIFEST)?.to_owned());
    let mut plugins: BTreeSet<_> =
        tree.entries().iter().filter(|entry| has_suffix(&entry.path, CLAUDE_MANIFEST)).filter_map(folder_of).collect();
    let mut found = Uses::default();
    if let Some(files) = PluginFiles::of(tree, &mut read)? {
        plugin::find(&files, &mut read, &mut found)?;
    }
    if is_only_plugin(tree) {
        plugins.remove("");
    } else {
        // Consent to `plugins` covers all of a plugin that lies in a skill.
        for inner in std::mem::take(&mut found).finish() {
            found.add(Grant::Plugins, &inner.path, inner.line, &inner.detail, false);
        }
    }
    for entry in tree.entries() {
        let path = &entry.path;
        let configures = if is_skill_file(path) {
            in_skill_file(sought, path, read(entry)?.as_ref(), &mut found).map_err(|error| error.about(path))?;
            false
        } else if has_suffix(path, CLAUDE_MANIFEST) {
            folder_of(entry).is_some_and(|folder| plugins.contains(&folder)) && !is_only_metadata(read(entry)?.as_ref())
        } else if reads(path) {
            let yaml = text::decode(read(entry)?.as_ref()).to_lowercase();
            // An escape could spell either word.
            (yaml.contains("dependencies") && yaml.contains("mcp")) || yaml.contains("\\x") || yaml.contains("\\u00")
        } else {
            is_mcp_configuration(tree, path)
        };
        if configures || (!plugins.is_empty() && is_plugin_part(path, &plugins)) {
            let detail = format!("{path} ({:.12})", &*entry.digest.hex());
            found.add(Grant::Plugins, path, 1, &detail, false);
        }
    }
    Ok(found.finish())
}

fn is_only_metadata(manifest: &[u8]) -> bool {
    let keys = serde_json::from_str::<BTreeMap<String, serde::de::IgnoredAny>>(&text::decode(manifest));
    keys.is_ok_and(|keys| keys.keys().all(|key| PLUGIN_METADATA.contains(&key.as_str())))
}

/// The starts of the paths that a plugin with this `manifest` loads: the usual ones, and those that it names.
pub fn plugin_parts(manifest: &[u8]) -> Vec<String> {
    let keys: BTreeMap<String, serde_json::Value> = serde_json::from_str(&text::decode(manifest)).unwrap_or_default();
    let values = keys.iter().filter(|(key, _)| !PLUGIN_METADATA.contains(&key.as_str())).map(|(_, value)| value);
    let named = values.flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
    let named = named.filter_map(|path| Some(path.as_str()?.trim_start_matches("./")));
    PLUGIN_PARTS.into_iter().chain(named).map(str::to_owned).collect()
}

/// Whether one of the `plugins`, each a folder in lower case, loads this file.
fn is_plugin_part(path: &RelPath, plugins: &BTreeSet<String>) -> bool {
    let path = path.as_str().to_ascii_lowercase();
    let mut splits = [0].into_iter().chain(path.match_indices('/').map(|(at, _)| at + 1)).map(|at| path.split_at(at));
    splits.any(|(folder, inside)| plugins.contains(folder) && PLUGIN_PARTS.iter().any(|part| inside.starts_with(part)))
}

/// An `mcp.json` counts only beside a `SKILL.md`: elsewhere it is an example that nothing loads.
fn is_mcp_configuration(tree: &Tree, path: &RelPath) -> bool {
    ["mcp.json", ".mcp.json"].iter().any(|known| has_suffix(path, known))
        && path.as_str().strip_suffix(path.name()).is_some_and(|folder| {
            [SKILL_FILE, "skill.md", "Skill.md"].iter().any(|file| tree.get(&format!("{folder}{file}")).is_some())
        })
}

fn in_skill_file(sought: &[Grant], path: &RelPath, bytes: &[u8], found: &mut Uses) -> Result<()> {
    let key = |grant: &Grant| match grant {
        Grant::Tools => "allowed-tools",
        Grant::Hooks => "hooks",
        Grant::Shell => "arguments",
        Grant::Plugins => "mcpservers",
    };
    let head = Frontmatter::parse_for(bytes, &Vec::from_iter(sought.iter().map(key)))?;
    let mut names = Vec::new();
    // Every repeat of a key counts, merged or not: parsers disagree on which one wins.
    for field in possible_fields(&head).into_iter().filter(|field| !field.value.is_empty()) {
        let mut add = |grant, detail: &str| found.add(grant, path, field.line, detail, false);
        match field.key.to_ascii_lowercase().as_str() {
            "allowed-tools" => tool_list(&field.value).iter().for_each(|tool| add(Grant::Tools, tool)),
            "hooks" => add(Grant::Hooks, &field.value.to_string()),
            "mcpservers" => add(Grant::Plugins, &field.value.to_string()),
            "arguments" => {
                let declared = field.value.texts();
                // Replacing such a name could leave a command anywhere.
                if declared.iter().any(|name| name.contains(['`', '!'])) {
                    add(Grant::Shell, &format!("arguments: {}", field.value));
                }
                names.extend(declared);
            }
            _ => {}
        }
    }
    let text = text::decode(bytes);
    let (mut line, mut counted) = (1, 0);
    for command in inline::commands(&text, &Placeholders::with(names)) {
        if command.at < counted {
            (line, counted) = (1, 0);
        }
        line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..command.at]).count();
        counted = command.at;
        found.add(Grant::Shell, path, line, command.text.trim(), command.accidental);
    }
    Ok(())
}

/// The fields that some parser may put at the top. In YAML that needed repair, a merge key could name any mapping.
fn possible_fields(head: &Frontmatter) -> Vec<&Field> {
    let mut fields: Vec<_> = head.fields().iter().collect();
    if head.field("<<").is_some() {
        let mut values: Vec<_> = fields.iter().map(|field| &field.value).collect();
        while let Some(value) = values.pop() {
            match value {
                Value::Map(inner) => {
                    fields.extend(inner);
                    values.extend(inner.iter().map(|field| &field.value));
                }
                Value::List(items) => values.extend(items),
                Value::Text { .. } => {}
            }
        }
    }
    fields
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Digest;

    fn grants_of(files: &[(&str, &str)]) -> Vec<Grant> {
        let entry = |(path, text): &(&str, &str)| Entry {
            path: path.parse().unwrap(),
            executable: false,
            size: text.len() as u64,
            digest: Digest::of_file(text.as_bytes()),
        };
        let tree = Tree::new(files.iter().map(entry).collect());
        let read = |entry: &Entry| Ok(files.iter().find(|file| file.0 == entry.path.as_str()).unwrap().1);
        let all = kinds(&find(&tree, read).unwrap());
        for grant in Grant::ALL {
            let alone = kinds(&find_at_least(&[grant], &tree, read).unwrap());
            assert_eq!(alone.contains(&grant), all.contains(&grant), "{grant} in {files:?}");
        }
        all
    }

    #[test]
    fn each_way_of_taking_a_grant_is_found() {
        for (text, grant) in [
            ("---\nallowed-tools: Read Bash\n---\n", Grant::Tools),
            ("---\nallowed-tools: Read\nallowed-tools: Bash\n---\n", Grant::Tools),
            ("---\nx: &x {allowed-tools: Bash}\n<<: *x\n---\n", Grant::Tools),
            ("---\nallowed-tools: Read Grep\n---\n", Grant::Tools),
            ("---\nAllowed-Tools: Read\n---\n", Grant::Tools),
            ("---\n\"\\x68ooks\": {Stop: [x]}\n---\n", Grant::Hooks),
            ("---\n? \"hoo\\\n  ks\"\n: {Stop: [x]}\n---\n", Grant::Hooks),
            ("---\n<<: {allowed-tools: Bash}\nallowed-tools: []\n---\n", Grant::Tools),
            ("---\nx: &x {allowed-tools: Bash}\n<<: *x\ndescription: a: b\n---\n", Grant::Tools),
            ("---\narguments: [my-file]\n---\n!$my-file`date`", Grant::Shell),
            ("---\narguments: [\"a\\x60\"]\n---\n!$a``date`", Grant::Shell),
            ("Use `println!` or `x`.", Grant::Shell),
            ("---\nallowed-tools: Read(a Bash\n---\n", Grant::Tools),
            ("---\ndescription: a: b\n\"hooks\":\n  Stop: [x]\n---\n", Grant::Hooks),
            ("---\nname: a\n---\nNow: !`date`\n", Grant::Shell),
            ("```!\ndate\n```\n", Grant::Shell),
            ("---\nmcpServers: {a: {command: b}}\n---\n", Grant::Plugins),
        ] {
            assert_eq!(grants_of(&[("SKILL.md", text)]), [grant], "{text}");
            assert_eq!(grants_of(&[("SKILL.md", ""), ("inner/SKILL.md", text)]), [grant], "nested {text}");
        }
        for (path, text) in [
            ("mcp.json", "{}"),
            (".claude-plugin/plugin.json", r#"{"name": "a", "hooks": "./x.json"}"#),
            (".claude-plugin/plugin.json", "{"),
            ("agents/openai.yaml", "dependencies:\n  tools:\n    - type: mcp"),
        ] {
            assert_eq!(grants_of(&[("SKILL.md", ""), (path, text)]), [Grant::Plugins], "{path}");
        }
    }

    fn uses(text: &str) -> Vec<GrantUse> {
        let mut found = Uses::default();
        in_skill_file(&Grant::ALL, &SKILL_FILE.parse().unwrap(), text.as_bytes(), &mut found).unwrap();
        found.finish()
    }

    #[test]
    fn a_change_shows_in_a_long_command_and_in_an_overridden_hook() {
        for text in [&format!("!`{} X`", "a".repeat(100_000)), "---\nhooks: {<<: {Stop: X}, Stop: a}\n---\n"] {
            assert_ne!(uses(text), uses(&text.replace('X', "Y")));
            assert!(uses(text)[0].detail.len() < 2 * LONGEST_DETAIL);
        }
    }

    #[test]
    fn a_real_command_is_not_summed_up_as_an_accident() {
        let accidents = "`a!` ".repeat(2000);
        assert!(uses(&accidents).iter().all(|found| found.accidental));
        assert!(!uses(&format!("{accidents}!`date`"))[MOST_LISTED].accidental);
    }

    #[test]
    fn a_plugin_manifest_with_only_metadata_is_a_grant_only_beside_a_part() {
        let manifest = ("in/.claude-plugin/plugin.json", r#"{"name": "a", "skills": ["./"]}"#);
        assert_eq!(grants_of(&[("SKILL.md", ""), manifest, ("hooks/hooks.json", "")]), []);
        assert_eq!(grants_of(&[("SKILL.md", ""), manifest, ("in/Hooks/hooks.json", "")]), [Grant::Plugins]);
    }

    #[test]
    fn past_a_thousand_uses_a_change_still_shows() {
        let details = |last: &str| uses(&format!("{} !`{last}`", " !`date`".repeat(5000)));
        let (before, after) = (details("ls"), details("rm"));
        assert_eq!(before.len(), MOST_LISTED + 1);
        assert!(before[MOST_LISTED].detail.starts_with("4001 more"));
        assert_ne!(before[MOST_LISTED].detail, after[MOST_LISTED].detail);
    }

    #[test]
    fn empty_fields_and_prose_take_no_grant() {
        let text = "---\nallowed-tools: []\ntools: [Bash]\nhooks: {}\n---\nUse `println!()`! Or `x`.\n";
        assert_eq!(
            grants_of(&[("SKILL.md", text), ("examples/mcp.json", "{}"), ("agents/openai.yaml", "interface: {}")]),
            []
        );
    }
}
