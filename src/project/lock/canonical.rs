//! Reads a lock that is exactly as it was written, several times faster than a TOML parser does.
//!
//! Every command parses the lock, and nearly all of it is skill lines. Only those are read here.
//! Anything unexpected gives `None`, and the whole text goes to the TOML parser instead.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use memchr::memmem;

use super::{Digest, LOCK_FILE, Lock, LockTable, LockedPack, LockedSkill, PackName, SkillId, VERSION, parse_toml};
use super::{PACK_CONTEXT, write};

pub(super) fn parse(source: &str) -> Option<Lock> {
    let mut rest = source.strip_prefix(&write::lock(&Lock::default(), VERSION))?;
    let mut lock = Lock::default();
    while !rest.is_empty() {
        rest = rest.strip_prefix('\n')?;
        // An entry ends at the blank line above the next header that has a `git` under it.
        let next = memmem::find_iter(rest.as_bytes(), b"]\ngit = ").nth(1);
        let (text, after) = rest.split_at(next.map_or(Some(rest.len()), |next| rest[..next].rfind('\n'))?);
        let (name, pack) = entry(text)?;
        lock.packs.insert(name, pack).is_none().then_some(())?;
        rest = after;
    }
    Some(lock)
}

fn entry(text: &str) -> Option<(PackName, LockedPack)> {
    // The first header is set apart, because a pack may be called `skills`.
    let (header, mut rest) = text.split_once('\n')?;
    let (mut toml, mut tables) = (format!("version = {VERSION}\n{header}\n"), Vec::new());
    while let Some(header) = memmem::find(rest.as_bytes(), b".skills]\n") {
        let (head, lines) = rest.split_at(header + ".skills]\n".len());
        toml += head;
        let mut cursor = Cursor(lines);
        tables.push(cursor.skills()?);
        rest = cursor.0;
    }
    // A string over several lines could make a header of what TOML takes for text.
    (rest.is_empty() && !toml.contains(['\'', '#']) && !toml.contains("\"\"\"")).then_some(())?;
    let mut packs = parse_toml::<LockTable>(&toml, LOCK_FILE).ok()?.packs;
    let (name, mut pack) =
        packs.pop_first().filter(|(_, pack)| packs.is_empty() && tables.len() == 1 + pack.kept.len())?;
    let (before, after) = text.split_once(&format!("digest = \"{}\"\n", pack.digest))?;
    let mut hasher = blake3::Hasher::new_derive_key(PACK_CONTEXT);
    (Digest::from(hasher.update(before.as_bytes()).update(after.as_bytes()).finalize()) == pack.digest).then_some(())?;
    for (revision, skills) in [&mut pack.pin].into_iter().chain(&mut pack.kept).zip(tables) {
        revision.skills = skills;
    }
    pack.intact = OnceLock::from(true);
    Some((name, pack))
}

struct Cursor<'a>(&'a str);

impl<'a> Cursor<'a> {
    fn eat(&mut self, literal: &str) -> Option<()> {
        self.0 = self.0.strip_prefix(literal)?;
        Some(())
    }

    /// The rest of a string that has no escapes.
    fn string(&mut self) -> Option<&'a str> {
        let (text, rest) = self.0.split_at(memchr::memchr3(b'"', b'\\', b'\n', self.0.as_bytes())?);
        self.0 = rest.strip_prefix('"')?;
        Some(text)
    }

    /// The string after `key`, or `Some(None)` if the key is absent.
    fn optional(&mut self, key: &str) -> Option<Option<&'a str>> {
        self.eat(key).map_or(Some(None), |()| self.string().map(Some))
    }

    fn skills(&mut self) -> Option<BTreeMap<SkillId, LockedSkill>> {
        let mut skills = Vec::new();
        while !self.0.is_empty() && !self.0.starts_with('\n') {
            skills.push(self.skill()?);
        }
        skills.is_sorted_by(|a, b| a.0 < b.0).then(|| skills.into_iter().collect())
    }

    fn skill(&mut self) -> Option<(SkillId, LockedSkill)> {
        let id = match self.optional("\"")? {
            Some(quoted) => quoted,
            None => {
                let (bare, rest) = self.0.split_at(self.0.bytes().position(|byte| !write::is_bare(byte))?);
                self.0 = rest;
                bare
            }
        };
        let path = self.optional(" = { path = \"")??.parse().ok()?;
        let version = self.optional(", version = \"")?.map(str::to_owned);
        let tree = self.optional(", tree = \"")??.parse().ok()?;
        let copy = self.optional(", copy = \"")?.map(str::parse).transpose().ok()?;
        let mut grants = Vec::new();
        while let Some(grant) = self.optional(if grants.is_empty() { ", grants = [\"" } else { ", \"" })? {
            grants.push(grant.parse().ok()?);
        }
        self.eat(if grants.is_empty() { " }\n" } else { "] }\n" })?;
        Some((id.parse().ok()?, LockedSkill { path, version, tree, copy, grants }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_reads_what_the_toml_parser_reads_or_declines() {
        let example = include_str!("../../../packs.lock.example");
        let entry = example.split_once("\n\n").unwrap().1;
        let mut lock = Lock::parse(example).unwrap();
        let (name, first) = ("skills".parse().unwrap(), lock.packs.values().next().unwrap().clone());
        let second = LockedPack::new(&name, first.git, Default::default(), first.pin, Vec::new());
        lock.packs.insert(name, second);
        let text = lock.render();
        assert_eq!(parse(&text).unwrap().render(), text);
        assert_eq!(Lock::parse(&text.replace('\n', "\r\n")).unwrap().render(), text);
        assert!(parse(&format!("{example}\n{entry}")).is_none());
        for place in 0..text.len() {
            assert!(parse(&format!("{}{}", &text[..place], &text[place + 1..])).is_none(), "byte {place}");
        }
    }
}
