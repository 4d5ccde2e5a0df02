//! `skillhold show` and `skillhold resource`. Everything is read and checked before anything is printed.

use std::borrow::Cow;
use std::io::IsTerminal;

use base64::Engine;
use clap::Args;
use serde_json::{Value, json};
use skillhold::base::error::Result;
use skillhold::base::text;
use skillhold::deliver::{Document, Library, Locator};
use skillhold::skill::{Frontmatter, sections};

use crate::cli::Context;

#[derive(Args)]
pub struct Show {
    /// The skills
    #[arg(required = true, value_name = "ID[@VERSION]")]
    ids: Vec<String>,
    #[command(flatten)]
    part: Part,
}

#[derive(Args)]
pub struct Resource {
    /// skill:ID/PATH, repo:PATH or project:PATH
    #[arg(required = true, value_name = "LOCATOR")]
    locators: Vec<String>,
    /// The pack, where several have a repo: path
    #[arg(long)]
    pack: Option<String>,
    #[command(flatten)]
    part: Part,
}

#[derive(Args)]
#[group(multiple = false)]
struct Part {
    /// Only the section under this heading
    #[arg(long, value_name = "HEADING")]
    section: Option<String>,
    /// Only these lines
    #[arg(long, value_name = "A-B")]
    lines: Option<String>,
    /// Only the headings, with their lines
    #[arg(long)]
    outline: bool,
}

impl Show {
    pub fn run(self, context: &Context) -> Result<()> {
        let project = context.project()?;
        let library = Library::new(&project);
        let (mut documents, mut facts) = (Vec::<Document>::new(), Vec::new());
        for id in &self.ids {
            let skill = library.find(id)?;
            let document = library.open(skill)?.head()?;
            if documents.iter().any(|earlier| earlier.locator == document.locator) {
                continue;
            }
            if context.wants_json()? {
                let mut info = json!(library.info(&skill, &Frontmatter::parse(&document.bytes)?));
                info["root"] = json!(document.locator.to_string().strip_suffix("SKILL.md"));
                facts.push(info);
            }
            documents.push(document);
        }
        self.part.deliver("skills", &documents, facts, context)
    }
}

impl Resource {
    pub fn run(self, context: &Context) -> Result<()> {
        let mut locators = Vec::<Locator>::new();
        for locator in self.locators.iter().map(|typed| typed.parse()) {
            locators.extend(Some(locator?).filter(|locator| !locators.contains(locator)));
        }
        let project = context.project()?;
        let library = Library::new(&project);
        let documents = locators
            .iter()
            .map(|locator| library.resource(locator, self.pack.as_deref()))
            .collect::<Result<Vec<_>>>()?;
        let facts = documents.iter().map(|document| {
            let Document { locator, source, pack, commit, .. } = document;
            let (Locator::Skill(_, path) | Locator::Repo(path) | Locator::Project(path)) = locator;
            let pinned = document.is_pinned();
            json!({ "locator": locator.to_string(), "path": path, "pack": pack, "source": source, "pinned": pinned, "commit": commit })
        });
        self.part.deliver("resources", &documents, facts.collect(), context)
    }
}

impl Part {
    fn of<'a>(&self, document: &'a Document) -> Result<Cow<'a, [u8]>> {
        let bytes = &document.bytes;
        let range = match (&self.section, &self.lines) {
            (Some(heading), _) => sections::section(bytes, heading),
            (_, Some(lines)) => sections::lines(bytes, lines),
            _ if self.outline => {
                let line = |heading: sections::Heading| {
                    let (marks, title) = ("#".repeat(heading.level.into()), text::line(&heading.title));
                    format!("{}-{}\t{marks} {title}\n", heading.line, heading.last_line(bytes))
                };
                return Ok(sections::outline(bytes).into_iter().map(line).collect::<String>().into_bytes().into());
            }
            _ => Ok(0..bytes.len()),
        };
        Ok(bytes.get(range.map_err(|error| error.about(&document.locator))?).unwrap_or_default().into())
    }

    fn deliver(&self, key: &str, documents: &[Document], mut facts: Vec<Value>, context: &Context) -> Result<()> {
        let parts = documents.iter().map(|document| self.of(document)).collect::<Result<Vec<_>>>()?;
        if context.wants_json()? {
            for ((facts, document), part) in facts.iter_mut().zip(documents).zip(&parts) {
                facts["bytes"] = json!(document.bytes.len());
                facts["blake3"] = json!(&*document.digest.hex());
                facts["sha256"] = json!(document.sha256());
                (facts["encoding"], facts["content"]) = match std::str::from_utf8(part) {
                    Ok(text) => (json!("utf-8"), json!(text)),
                    Err(_) => (json!("base64"), json!(base64::engine::general_purpose::STANDARD.encode(part))),
                };
            }
            return context.print_json(&json!({ key: facts }));
        }
        for (document, part) in documents.iter().zip(&parts) {
            if documents.len() == 1 {
                context.ui.status(&provenance(document));
            } else {
                context.print(format!("==> {} <==\n", provenance(document)))?;
            }
            // A pipe gets the exact bytes. A terminal would obey the escapes in them.
            match std::io::stdout().is_terminal() {
                true => context.print(text::block(&text::decode(part).replace("\r\n", "\n")).as_bytes())?,
                false => context.print(part)?,
            }
            if documents.len() > 1 && !part.ends_with(b"\n") {
                context.print("\n")?;
            }
        }
        Ok(())
    }
}

fn provenance(document: &Document) -> String {
    let pack = document.pack.as_deref().unwrap_or("the project");
    let origin = match document.commit {
        Some(commit) => format!("{pack}@{}, verified {}", commit.short(), document.digest),
        None => format!("{pack}, {}, unpinned", document.source.name()),
    };
    text::line(&format!("{} from {origin}", document.locator)).into_owned()
}
