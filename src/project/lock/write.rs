//! The canonical text of a lock.
//!
//! Digests are taken over these bytes, so they are written here and not by a TOML library, whose
//! choice of quotes could change.

use std::fmt::Write;

use super::{Choice, Digest, Lock, LockedPack, LockedUnit, PackName, Revision, SkillId};

const HEADER: &str = "# Written by skillhold. To change it, edit packs.toml and run `skillhold sync`.\n";

pub(super) fn lock(lock: &Lock) -> String {
    let mut out = format!("{HEADER}version = {}\n", lock.version);
    for (name, entry) in &lock.baselines {
        out.push('\n');
        out += &head("baselines", name, entry, Some(entry.digest)).0.0;
    }
    for (name, entry) in &lock.packs {
        out.push('\n');
        out += &pack(name, entry, Some(entry.digest));
    }
    out
}

/// An entry up to its units, and the name of its table.
fn head(group: &str, name: &PackName, pack: &LockedPack, digest: Option<Digest>) -> (Text, String) {
    let mut table = Text(format!("{group}."));
    table.key(name.as_str());
    let table = table.0;
    let mut out = Text(String::with_capacity(512 + 160 * pack.pin.units.len()));
    out.raw("[")
        .raw(&table)
        .raw("]\n")
        .raw(pack.source.key())
        .raw(" = ")
        .string(pack.source.as_str())
        .raw("\n")
        .source(&pack.pin, Some(pack));
    if let Some(digest) = digest {
        out.raw("digest = ").digest(digest).raw("\n");
    }
    if pack.choice != Choice::default() {
        out.raw("\n[").raw(&table).raw(".choice]\n").choice(&pack.choice);
    }
    (out, table)
}

pub(super) fn pack(name: &PackName, pack: &LockedPack, digest: Option<Digest>) -> String {
    let (mut out, table) = head("packs", name, pack, digest);
    out.units(&table, &pack.pin);
    for kept in &pack.kept {
        out.raw("\n[[").raw(&table).raw(".kept]]\n").source(kept, None);
        out.units(&format!("{table}.kept"), kept);
    }
    out.0
}

/// Whether a key may hold this byte without quotes.
fn is_bare(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_')
}

struct Text(String);

impl Text {
    fn raw(&mut self, text: &str) -> &mut Self {
        self.0.push_str(text);
        self
    }

    fn string(&mut self, text: &str) -> &mut Self {
        self.0.push('"');
        for c in text.chars() {
            match c {
                '"' | '\\' => self.0.extend(['\\', c]),
                ' '..='~' => self.0.push(c),
                // Only ASCII is written, so nothing in a lock is invisible to its reviewer.
                '\0'..='\u{ffff}' => drop(write!(self.0, "\\u{:04X}", u32::from(c))),
                _ => drop(write!(self.0, "\\U{:08X}", u32::from(c))),
            }
        }
        self.raw("\"")
    }

    fn key(&mut self, key: &str) -> &mut Self {
        if !key.is_empty() && key.bytes().all(is_bare) { self.raw(key) } else { self.string(key) }
    }

    fn digest(&mut self, digest: Digest) -> &mut Self {
        self.raw("\"blake3:").raw(&digest.hex()).raw("\"")
    }

    fn list<'a>(&mut self, items: impl Iterator<Item = &'a str>) -> &mut Self {
        self.raw("[");
        for (index, item) in items.enumerate() {
            self.raw(if index == 0 { "" } else { ", " }).string(item);
        }
        self.raw("]")
    }

    fn source(&mut self, revision: &Revision, pack: Option<&LockedPack>) {
        if let Some(rev) = &revision.rev {
            self.raw("rev = ").string(rev).raw("\n");
        }
        if let Some(tag) = &revision.tag {
            self.raw("tag = ").string(tag).raw("\n");
        }
        if let Some(artifact) = revision.artifact {
            self.raw("artifact = ").digest(artifact).raw("\n");
        }
        if let Some(marketplace) = pack.and_then(|pack| pack.choice.marketplace.as_ref()) {
            self.raw("marketplace = ").string(marketplace.as_str()).raw("\n");
        }
        if let Some(baseline) = pack.and_then(|pack| pack.baseline.as_ref()) {
            self.raw("baseline = ").string(baseline.as_str()).raw("\n");
        }
        self.raw("commit = ").string(&revision.commit.to_string()).raw("\nshared = ").digest(revision.shared).raw("\n");
        if !revision.linked.is_empty() {
            self.raw("linked = ").list(revision.linked.iter().map(String::as_str)).raw("\n");
        }
    }

    fn choice(&mut self, choice: &Choice) {
        if let Some(path) = &choice.path {
            self.raw("path = ").string(path.as_str()).raw("\n");
        }
        if let Some(skills) = &choice.skills {
            self.raw("skills = ").list(skills.iter().map(String::as_str)).raw("\n");
        }
        if !choice.plugins.is_empty() {
            self.raw("plugins = ").list(choice.plugins.iter().map(String::as_str)).raw("\n");
        }
        if let Some(entry) = &choice.entry {
            self.raw("entry = ").string(entry).raw("\n");
        }
        for (key, items) in [("exclude", &choice.exclude), ("include", &choice.include), ("keep", &choice.keep)] {
            if !items.is_empty() {
                self.raw(key).raw(" = ").list(items.iter().map(String::as_str)).raw("\n");
            }
        }
        if !choice.overrides.is_empty() {
            self.raw("overrides = ").list(choice.overrides.iter().map(|id| id.as_str())).raw("\n");
        }
        for (id, file) in &choice.patches {
            self.raw("patches.").key(id.as_str()).raw(" = ").string(file.as_str()).raw("\n");
        }
        for (from, to) in &choice.rename {
            self.raw("rename.").key(from).raw(" = ").string(to.as_str()).raw("\n");
        }
    }

    fn units(&mut self, table: &str, revision: &Revision) {
        self.raw("\n[").raw(table).raw(".skills]\n").lines(revision.skills());
        if revision.plugins() > 0 {
            self.raw("\n[")
                .raw(table)
                .raw(".plugins]\n")
                .lines(revision.units.iter().filter(|(_, unit)| unit.is_plugin()));
        }
        for (agent, units) in &revision.builds {
            self.raw("\n[").raw(table).raw(".builds.").key(agent).raw("]\n").lines(units.iter());
        }
    }

    fn lines<'a>(&mut self, units: impl Iterator<Item = (&'a SkillId, &'a LockedUnit)>) {
        for (id, skill) in units {
            self.key(id.as_str()).raw(" = { path = ").string(skill.path.as_str());
            if let Some(version) = &skill.version {
                self.raw(", version = ").string(version);
            }
            if let Some(entry) = &skill.entry {
                self.raw(", entry = ").string(entry);
            }
            self.raw(if skill.standard { ", standard = true" } else { "" });
            if !skill.parts.is_empty() {
                self.raw(", parts = ").list(skill.parts.iter().map(|part| part.name()));
            }
            self.raw(", tree = ").digest(skill.tree);
            for (key, digest) in [(", base = ", skill.base), (", patch = ", skill.patch)] {
                if let Some(digest) = digest {
                    self.raw(key).digest(digest);
                }
            }
            if !skill.steps.is_empty() {
                self.raw(", steps = ").list(skill.steps.iter().map(|step| step.name()));
            }
            if let Some(copy) = skill.copy {
                self.raw(", copy = ").digest(copy);
            }
            for (place, (disarm, digest)) in skill.disarmed.iter().enumerate() {
                self.raw(if place == 0 { ", disarmed = { " } else { ", " })
                    .raw(disarm.name())
                    .raw(" = ")
                    .digest(*digest);
            }
            self.raw(if skill.disarmed.is_empty() { "" } else { " }" });
            for (key, grants) in [(", grants = ", &skill.grants), (", unseen = ", &skill.unseen)] {
                if !grants.is_empty() {
                    self.raw(key).list(grants.iter().map(|grant| grant.name()));
                }
            }
            self.raw(" }\n");
        }
    }
}
