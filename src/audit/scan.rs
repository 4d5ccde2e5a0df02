//! Scans the files of one tree, in parallel, and adds what only a whole skill shows.

use std::collections::BTreeSet;

use super::kind::FileKind;
use super::placement::place_by_file;
use super::sweep::sweep;
use super::{Finding, FindingPlace, Rule};
use crate::base::error::Result;
use crate::base::limits::Tally;
use crate::base::{parallel, text};
use crate::model::{Digest, Entry, Grant, RelPath, SKILL_FILE, SkillId, Tree};
use crate::skill::grants::{self, GrantUse};
use crate::skill::licence::{self, Licence};
use crate::skill::{links, plugin};

/// Programs that run whatever they are given, so that allowing one allows anything.
const RUNS_ANYTHING: [&str; 14] =
    ["", "sh", "bash", "zsh", "python", "python3", "node", "npx", "uv", "uvx", "uv run", "sudo", "env", "eval"];

/// How many bytes of one piece of a large file are searched again with the next.
const OVERLAP: usize = 4096;

/// Where a tree lies in its pack.
pub struct PackContext<'a> {
    /// Its folder in the pack.
    pub root: &'a str,
    /// Whether the pack has a file or folder at a path. Links that leave the tree are judged by it.
    pub pack_has: &'a (dyn Fn(&str) -> bool + Sync),
    /// All that the audit holds so far.
    pub tally: &'a Tally,
}

/// What a skill says about itself.
#[derive(Debug, Clone)]
pub struct SkillFacts {
    /// The name that it declares, if that can be an id.
    pub id: Option<SkillId>,
    /// Its description.
    pub description: String,
    /// The version that it declares.
    pub version: Option<String>,
    /// Its licence, if it or its pack states one.
    pub licence: Option<Licence>,
    /// Where it takes grants.
    pub grants: Vec<GrantUse>,
}

impl SkillFacts {
    /// Reads only the files that state them. `pack_licence` is that of the pack's own licence files.
    pub fn read<B: AsRef<[u8]>>(
        tree: &Tree,
        pack_licence: Option<&Licence>,
        tally: &Tally,
        read: impl Fn(&Entry) -> Result<B>,
    ) -> Result<Self> {
        let head = plugin::head(tree, &read)?;
        let licence = licence::of_skill(&head, tree, &read, pack_licence)?;
        let (description, grants) = (head.description(), grants::find(tree, &read)?);
        let terms = licence.as_ref().map_or(0, |licence| licence.to_string().len());
        tally.add(description.len() + terms + grants::bytes(&grants))?;
        Ok(Self { id: head.id(), description, version: head.version().map(str::to_owned), licence, grants })
    }
}

/// Scans a skill in a folder called `folder`. The findings are by rule, path and line.
pub fn scan_skill<B: AsRef<[u8]>>(
    tree: &Tree,
    folder: &str,
    SkillFacts { licence, grants, .. }: &SkillFacts,
    context: &PackContext<'_>,
    read: impl Fn(&Entry) -> Result<B> + Sync,
) -> Result<Vec<Finding>> {
    let mut findings = scan_each(tree, context, &read)?;
    let (scanned, head) = (findings.len(), plugin::head(tree, &read)?);
    findings.extend(grant_findings(grants));
    let manifest = plugin::manifest_in(tree).filter(|_| plugin::is_only_plugin(tree));
    let main: RelPath = manifest.map_or_else(|| SKILL_FILE.parse(), |manifest| Ok(manifest.path.clone()))?;
    for problem in head.problems(folder).into_iter().filter(|_| manifest.is_none()) {
        findings.push(Finding::new(Rule::Specification, &main, problem.line, problem.message));
    }
    for nested in tree
        .entries()
        .iter()
        .filter(|entry| manifest.is_none() && entry.path != main && grants::is_skill_file(&entry.path))
    {
        let detail = "a nested SKILL.md, which some agents load as a separate skill";
        findings.push(Finding::new(Rule::Specification, &nested.path, 1, detail));
    }
    let concern = match licence {
        None => Some("no licence in the frontmatter, the skill or the pack".to_owned()),
        Some(Licence::Other(terms)) => Some(format!("not recognised: {terms}")),
        Some(known) => known.is_restrictive().then(|| format!("copyleft or restricted: {known}")),
    };
    let line = head.field("license").filter(|_| manifest.is_none()).map_or(1, |field| field.line);
    findings.extend(concern.map(|detail| Finding::new(Rule::Licence, &main, line, &detail)));
    context.tally.add(bytes(&findings[scanned..]))?;
    let skill_file = tree.get(SKILL_FILE).map(&read).transpose()?;
    place_by_file(&mut findings, folder, &text::decode(skill_file.as_ref().map_or(&[], AsRef::as_ref)))?;
    findings.sort();
    Ok(findings)
}

/// Scans files that need not be a skill. The findings are by rule, path and line.
pub fn scan_files<B: AsRef<[u8]>>(
    tree: &Tree,
    context: &PackContext<'_>,
    read: impl Fn(&Entry) -> Result<B> + Sync,
) -> Result<Vec<Finding>> {
    let mut findings = scan_each(tree, context, read)?;
    place_by_file(&mut findings, "", "")?;
    Ok(findings)
}

fn scan_each<B: AsRef<[u8]>>(
    tree: &Tree,
    context: &PackContext<'_>,
    read: impl Fn(&Entry) -> Result<B> + Sync,
) -> Result<Vec<Finding>> {
    let scan = |entry: &Entry| {
        context.tally.add(0)?;
        let _memory = parallel::memory_for(entry.size);
        let found = scan_file(tree, context, entry, read(entry)?.as_ref())?;
        context.tally.add(bytes(&found)).map(|()| found)
    };
    let mut findings: Vec<_> = parallel::try_map(tree.entries(), scan)?.into_iter().flatten().collect();
    findings.sort();
    // A reviewer needs each of these names once a skill.
    let mut named = BTreeSet::new();
    findings.retain(|found| {
        !matches!(found.rule, Rule::Host | Rule::CredentialVariable) || named.insert((found.rule, found.detail.clone()))
    });
    Ok(findings)
}

/// About how much memory `findings` take.
fn bytes(findings: &[Finding]) -> usize {
    findings.iter().map(|found| size_of::<Finding>() + found.path.as_str().len() + found.detail.len()).sum()
}

fn scan_file(tree: &Tree, context: &PackContext<'_>, entry: &Entry, bytes: &[u8]) -> Result<Vec<Finding>> {
    let about_file = |rule| {
        let mode = if entry.executable { ", executable" } else { "" };
        let detail = format!("{}{mode}", text::size(entry.size));
        Finding { repeat_key: entry.digest, ..Finding::new(rule, &entry.path, 1, &detail) }
    };
    let kind = FileKind::of(entry, bytes);
    if let FileKind::Opaque(rule) = kind {
        return Ok(vec![about_file(rule)]);
    }
    // The specification reads links from the skill's folder; editors read them from the file.
    let link_exists = |target: &str| {
        [entry.path.as_str(), SKILL_FILE].iter().any(|from| match links::resolve(from, target) {
            Some(path) => holds(tree, &path),
            None => links::resolve(&format!("{}/{from}", context.root), target)
                .is_some_and(|path| (context.pack_has)(&path)),
        })
    };
    let (mut findings, mut overlap) = (Vec::new(), String::new());
    for (lines_before, mut text) in text::decode_in_pieces(bytes) {
        let lines_before = lines_before - overlap.matches('\n').count();
        if !overlap.is_empty() {
            // Nothing may hide across a cut, or behind a fence that only seems to open after one.
            text = (overlap + &text).replace("```", "   ").replace("~~~", "   ").into();
        }
        let found = sweep(&text, kind, &link_exists)?.into_findings(&entry.path);
        findings.extend(found.into_iter().map(|found| Finding { line: lines_before + found.line, ..found }));
        overlap = text[text.ceil_char_boundary(text.len().saturating_sub(OVERLAP))..].to_owned();
    }
    findings.extend((kind == FileKind::Script).then(|| about_file(Rule::Script)));
    if text::line(entry.path.as_str()) != entry.path.as_str() {
        findings.push(Finding::new(Rule::HiddenCharacters, &entry.path, 1, "in the name of the file"));
    }
    Ok(findings)
}

/// Whether `tree` has a file or a folder at `path`. The empty path is its root.
pub(super) fn holds(tree: &Tree, path: &str) -> bool {
    path.is_empty() || tree.get(path).is_some() || !tree.below(path).is_empty()
}

/// One finding for each place, with all the tools of one `allowed-tools` together.
fn grant_findings(uses: &[GrantUse]) -> impl Iterator<Item = Finding> {
    uses.chunk_by(|a, b| (a.grant, &a.path, a.line) == (b.grant, &b.path, b.line)).filter_map(|together| {
        let first = together.first()?;
        let mut details: Vec<_> = together.iter().map(|found| found.detail.as_str()).collect();
        details.sort_by_key(|detail| !allows_any_command(detail));
        let rule = match first.grant {
            Grant::Tools if details.iter().any(|tool| allows_any_command(tool)) => Rule::GrantAnyCommand,
            Grant::Tools => Rule::GrantTools,
            Grant::Hooks => Rule::GrantHooks,
            Grant::Shell => Rule::GrantShell,
            Grant::Plugins => Rule::GrantPlugins,
        };
        let found = Finding::new(rule, &first.path, first.line, &details.join(", "));
        if together.iter().all(|found| found.accidental) {
            return Some(Finding { placement: FindingPlace::StrayMark, repeat_key: Digest::of_file(b"!"), ..found });
        }
        // Every skill that allows all of Bash is one finding, whatever other tools it lists.
        let widest = details.first().filter(|_| rule == Rule::GrantAnyCommand);
        Some(Finding { repeat_key: widest.map_or(found.repeat_key, |tool| Digest::of_file(tool.as_bytes())), ..found })
    })
}

fn allows_any_command(tool: &str) -> bool {
    let (name, scope) = tool.split_once('(').unwrap_or((tool, ""));
    ["bash", "shell", "powershell", "*"].iter().any(|shell| name.eq_ignore_ascii_case(shell))
        && RUNS_ANYTHING.contains(&scope.trim_matches([')', '*', ':', ' ']))
}
