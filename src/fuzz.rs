//! What must hold of each parser, for any input. The fuzzer and the quick tests both run these.
#![allow(clippy::unwrap_used, clippy::expect_used)]

use std::fs;
use std::path::Path;

use crate::base::events::Silent;
use crate::base::text;
use crate::deliver::Locator;
use crate::git::{Access, Address, GitUrl};
use crate::model::{Digest, Entry, RelPath, Tree};
use crate::project::{Lock, Manifest, PackSpec, PolicyTable, rewrite, salvage};
use crate::skill::{Frontmatter, grants, links, sections};
use crate::source::Source;
use crate::store::Store;
use crate::transfer::{Place, PlaceReader};
use crate::trust::{Gate, Statement, Subject};

/// Checks one input. The folder is scratch space of its own.
pub type FuzzTarget = fn(&[u8], &Path);

/// Every target, by name.
pub const TARGETS: [(&str, FuzzTarget); 8] = [
    ("tree", tree),
    ("frontmatter", frontmatter),
    ("source", source),
    ("locator", locator),
    ("lock", lock),
    ("signers", trust),
    ("statement", statement),
    ("archive", archive),
];

/// Separates the files in an input of [`trust`].
pub const SEPARATOR: &[u8] = b"\n%%\n";

fn assert_stays_below(path: &RelPath) {
    let path = Path::new(path.as_str());
    assert!(path.components().all(|part| matches!(part, std::path::Component::Normal(_))), "{path:?}");
}

fn tree(input: &[u8], _: &Path) {
    if let Ok(tree) = Tree::decode(input) {
        assert_eq!(tree.encode(), input, "a tree has a second spelling");
        tree.entries().iter().for_each(|entry| assert_stays_below(&entry.path));
    }
}

fn frontmatter(input: &[u8], _: &Path) {
    for heading in sections::outline(input).unwrap_or_default() {
        assert!(input.get(heading.range.clone()).is_some() && heading.last_line(input) >= heading.line);
    }
    let decoded = text::decode(input);
    assert!(links::relative(&decoded).all(|link| link.offset <= decoded.len()));
    let id = "renamed".parse().unwrap();
    if let Some(renamed) = crate::adapt::with_name(input, &id) {
        assert_eq!(crate::adapt::with_name(&renamed, &id), Some(renamed));
    }
    let Ok(head) = Frontmatter::parse(input) else { return };
    assert!(decoded.is_char_boundary(head.body_start()));
    assert!(head.problems("folder").iter().all(|problem| problem.line >= 1));
    assert!(!text::line(&head.description()).contains(char::is_control));
    assert!(head.tools().iter().all(|tool| !tool.is_empty()));
    let file = Entry { path: "SKILL.md".parse().unwrap(), executable: false, size: 0, digest: Digest::of_file(input) };
    grants::find(&Tree::new(vec![file]), |_| Ok(input)).unwrap();
}

fn source(input: &[u8], scratch: &Path) {
    let Ok(source) = Address::parse(&text::decode(input), scratch, scratch) else { return };
    let written = source.url.as_str();
    assert_eq!(
        written.parse::<GitUrl>().ok().as_ref(),
        Some(&source.url),
        "the manifest would not read {written:?} back"
    );
    assert!(!written.contains(char::is_control) && !source.url.canonical().is_empty());
    if let Some(url) =
        url::Url::parse(written).ok().filter(|url| url.scheme().starts_with("http") && written.contains("://"))
    {
        assert_eq!(url.password(), None, "{written:?} holds a credential");
    }
}

fn locator(input: &[u8], _: &Path) {
    let Ok(locator) = text::decode(input).parse::<Locator>() else { return };
    let (Locator::Skill(_, path) | Locator::Repo(path) | Locator::Project(path)) = &locator;
    assert_stays_below(path);
    assert_eq!(locator.to_string().parse::<Locator>().ok(), Some(locator));
}

fn lock(input: &[u8], _: &Path) {
    let source = text::decode(input);
    if let Ok(lock) = Lock::parse(&source) {
        let rendered = lock.render();
        assert!(rendered.is_ascii());
        assert_eq!(Lock::parse(&rendered).unwrap().render(), rendered);
    }
    drop(salvage(&source, &Manifest::default()));
    if let Ok(before) = Manifest::parse(&source) {
        let mut after = before.clone();
        after.packs.insert("added-by-the-fuzzer".parse().unwrap(), PackSpec::new(Source::Git("o/r".parse().unwrap())));
        let added = rewrite(&source, &before, &after).unwrap().unwrap_or_else(|| source.to_string());
        assert_eq!(Manifest::parse(&added).unwrap(), after);
        let removed = rewrite(&added, &after, &before).unwrap().unwrap_or(added);
        assert_eq!(Manifest::parse(&removed).unwrap(), before);
    }
}

/// The input is a list of signers, a list of revoked keys, a signature and a statement.
fn trust(input: &[u8], scratch: &Path) {
    fs::create_dir_all(scratch.join("packs.reviews")).unwrap();
    let mut rest = input;
    for name in ["signers", "revoked", "packs.reviews/a.approval.sig", "packs.reviews/a.approval"] {
        let end = memchr::memmem::find(rest, SEPARATOR).unwrap_or(rest.len());
        fs::write(scratch.join(name), &rest[..end]).unwrap();
        rest = rest.get(end + SEPARATOR.len()..).unwrap_or_default();
    }
    let policy =
        PolicyTable { signers: Some("signers".into()), revoked: Some("revoked".into()), ..PolicyTable::default() };
    let gate = Gate::load(Some(scratch), Some(&policy), None).unwrap();
    drop(gate.uncounted());
    if let Ok(state) = gate.review_state(Subject::Skill(Digest::of_file(b"never signed"))) {
        assert!(state.approvals.is_empty(), "bytes that nobody signed are approved");
    }
}

fn statement(input: &[u8], _: &Path) {
    if let Ok(statement) = Statement::parse(&text::decode(input)) {
        let encoded = statement.encode();
        assert_eq!(Statement::parse(&encoded).unwrap().encode(), encoded);
    }
}

/// The input is the tar stream, since a fuzzer gets nowhere through compression.
fn archive(input: &[u8], scratch: &Path) {
    let (file, store) = (scratch.join("packs.tar.zst"), scratch.join("store"));
    fs::write(&file, zstd::bulk::compress(input, -5).unwrap()).unwrap();
    let supplier = PlaceReader::new(Place::parse("packs.tar.zst", scratch).unwrap());
    let access = Access { project_root: scratch, offline: true, observer: &Silent };
    let Ok(lock) = supplier.project_files(access).and_then(|papers| papers.lock()) else { return };
    let commits = lock.packs.values().flat_map(|pack| pack.revisions()).map(|revision| revision.commit).collect();
    let opened = Store::open(&store).unwrap();
    drop(supplier.unpack(&commits, &opened.writer(&Silent), access));
    assert!(opened.check().unwrap().1.is_empty(), "an archive stored bytes under another name");
    assert_eq!(scratch.read_dir().unwrap().count(), 2, "an archive wrote outside the store");
    fs::remove_dir_all(store).unwrap();
}
