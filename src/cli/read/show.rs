//! `skillhold show` and `skillhold resource`. Everything is read and checked before anything is printed.

use std::collections::BTreeMap;
use std::io::IsTerminal;

use clap::Args;
use serde::Serialize;
use serde_json::{Value, json};

use crate::agent::receipt::Delivery;
use crate::base::error::Result;
use crate::base::{limits, text};
use crate::cli::Context;
use crate::cli::agent::ReceiptFlags;
use crate::deliver::{Document, Encoded, FilePart, Library, Locator, SkillInfo, SkillSource, encode};
use crate::project::Project;

#[derive(Args)]
pub struct Show {
    /// The skills
    #[arg(required = true, value_name = "ID[@VERSION]")]
    ids: Vec<String>,
    /// Show a patched skill without its patch
    #[arg(long, conflicts_with = "task_id")]
    upstream: bool,
    #[command(flatten)]
    output: Output,
}

#[derive(Args)]
pub struct Resource {
    /// skill:ID/PATH, repo:PATH or project:PATH
    #[arg(required = true, value_name = "LOCATOR")]
    locators: Vec<String>,
    /// The pack to read a repo: path from, if several have it
    #[arg(long)]
    pack: Option<String>,
    /// Also print files of the project that git ignores, such as .env
    #[arg(long)]
    allow_ignored: bool,
    #[command(flatten)]
    output: Output,
}

#[derive(Args)]
struct Output {
    #[command(flatten)]
    part: PartFlags,
    #[command(flatten)]
    receipt: ReceiptFlags,
}

#[derive(Args)]
#[group(multiple = false)]
struct PartFlags {
    /// Only the section under this heading
    #[arg(long, value_name = "HEADING")]
    section: Option<String>,
    /// Only these lines
    #[arg(long, value_name = "A-B")]
    lines: Option<String>,
    /// Only the headings, with line numbers
    #[arg(long)]
    outline: bool,
}

impl Show {
    pub fn run(self, context: &Context) -> Result<()> {
        let project = context.project_for(&Vec::from_iter(self.ids.iter().map(String::as_str)))?;
        let library = Library::new(&project);
        let (mut documents, mut facts) = (Vec::<Document>::new(), Vec::new());
        for id in &self.ids {
            let (info, document) = if self.upstream { library.show_upstream(id) } else { library.show(id) }?;
            if documents.iter().any(|earlier| earlier.locator == document.locator) {
                continue;
            }
            if context.wants_json()? {
                facts.push(skill_json(&info, &document));
            }
            keep(&mut documents, document)?;
        }
        self.output.deliver(("show", "skills"), &documents, facts, &project, context)
    }
}

impl Resource {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut locators = Vec::<Locator>::new();
        for locator in self.locators.iter().map(|typed| typed.parse()) {
            locators.extend(Some(locator?).filter(|locator| !locators.contains(locator)));
        }
        let names = locators.iter().map(|locator| match locator {
            Locator::Skill(name, _) => Some(name.as_str()),
            _ => None,
        });
        let mut project = context.project_for(&names.collect::<Option<Vec<_>>>().unwrap_or_default())?;
        project.settings.allow_ignored |= self.allow_ignored;
        let library = Library::new(&project);
        let mut documents = Vec::new();
        for locator in &locators {
            keep(&mut documents, library.resource(locator, self.pack.as_deref())?)?;
        }
        let facts = documents.iter().map(resource_json).collect();
        self.output.deliver(("resource", "resources"), &documents, facts, &project, context)
    }
}

/// What JSON says about a skill, before [`with_hashes`].
pub fn skill_json(info: &SkillInfo, document: &Document) -> Value {
    let mut info = json!(info);
    info["root"] = json!(document.locator.to_string().strip_suffix("SKILL.md"));
    info
}

/// What JSON says about any other file, before [`with_hashes`].
pub fn resource_json(document: &Document) -> Value {
    let Document { locator, source, pack, commit, .. } = document;
    let (path, pinned) = (locator.path(), document.is_pinned());
    json!({ "locator": locator.to_string(), "path": path, "pack": pack, "source": source, "pinned": pinned, "commit": commit, "patch": document.patch })
}

/// Adds the size and hashes of the whole file.
pub fn with_hashes(mut facts: Value, document: &Document) -> Value {
    facts["bytes"] = json!(document.bytes.len());
    facts["blake3"] = json!(document.digest.hex().to_string());
    facts["sha256"] = json!(document.sha256());
    facts
}

fn keep(documents: &mut Vec<Document>, document: Document) -> Result<()> {
    documents.push(document);
    let size: usize = documents.iter().map(|document| document.bytes.len()).sum();
    limits::DELIVERY_BYTES
        .check(size, "the requested output")
        .map_err(|error| error.hint("ask for fewer files at a time"))
}

/// One file in JSON.
#[derive(Serialize)]
struct ShownFile<'a> {
    #[serde(flatten)]
    facts: Value,
    encoding: &'static str,
    content: Encoded<'a>,
}

impl Output {
    fn deliver(
        self,
        (command, key): (&str, &str),
        documents: &[Document],
        facts: Vec<Value>,
        project: &Project,
        context: &Context,
    ) -> Result<()> {
        let is_json = context.wants_json()?;
        let part = FilePart::chosen(self.part.section, self.part.lines, self.part.outline)?;
        let parts = documents.iter().map(|document| part.of(document)).collect::<Result<Vec<_>>>()?;
        let delivery = || Delivery::of_parts(command, documents, &part, &parts);
        let recorded = self.receipt.record(project, delivery, context)?;
        project.lock.check_read()?;
        if is_json {
            let items = facts.into_iter().zip(documents).zip(&parts).map(|((facts, document), part)| {
                let (encoding, content) = encode(part);
                ShownFile { facts: with_hashes(facts, document), encoding, content }
            });
            return context.print_json(&recorded.beside(BTreeMap::from([(key, Vec::from_iter(items))])));
        }
        for (document, part) in documents.iter().zip(&parts) {
            if documents.len() == 1 {
                context.ui.status(&provenance(document));
            } else {
                context.print(format!("==> {} <==\n", provenance(document)))?;
            }
            print_content(part, context)?;
            if documents.len() > 1 && !part.ends_with(b"\n") {
                context.print("\n")?;
            }
        }
        Ok(())
    }
}

/// A pipe gets the exact bytes. A terminal would obey the escapes in them.
pub fn print_content(bytes: &[u8], context: &Context) -> Result<()> {
    match std::io::stdout().is_terminal() {
        true => text::decode_in_pieces(bytes)
            .try_for_each(|(_, piece)| context.print(text::block(&piece.replace("\r\n", "\n")).as_bytes())),
        false => context.print(bytes),
    }
}

fn provenance(document: &Document) -> String {
    let pack = document.pack.as_deref().unwrap_or("the project");
    let origin = match document.commit {
        Some(commit) if document.patch.is_some() => {
            format!("{pack}@{}, patched, verified {}", commit.short(), document.digest)
        }
        Some(commit) => format!("{pack}@{}, verified {}", commit.short(), document.digest),
        None if document.source == SkillSource::Project => "the project, unpinned".to_owned(),
        None => format!("{pack}, {}, unpinned", document.source.name()),
    };
    text::line(&format!("{} from {origin}", document.locator)).into_owned()
}
