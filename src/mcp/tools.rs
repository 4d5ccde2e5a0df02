//! The three read-only tools. They reach every skill, even those that the extension cannot carry.

use std::slice;

use rmcp::model::{CallToolResult, ContentBlock, JsonObject, Tool, ToolAnnotations};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::session::McpRequest;
use super::uri::{SCHEME, Uri};
use super::{entry, pages};
use crate::agent::get::{self, OnFault};
use crate::agent::receipt::Delivery;
use crate::base::error::{Error, Result};
use crate::base::remedy::Remedy;
use crate::base::{text, type_errors};
use crate::deliver::{FilePart, Locator, Skill, SkillInfo};
use crate::search::{self, Filter};
use crate::skill::Frontmatter;

/// More results than this would not fit one page.
const MOST_RESULTS: usize = 50;

/// What answers a call.
pub(super) type Handler = fn(&McpRequest<'_>, JsonObject) -> Result<CallToolResult>;

pub(super) fn handler(name: &str) -> Option<Handler> {
    match name {
        "get_skill" => Some(get_skill),
        "search_skills" => Some(search_skills),
        "read_resource" => Some(read_resource),
        _ => None,
    }
}

pub(super) fn all() -> Vec<Tool> {
    let text = |description: &str| json!({ "type": "string", "description": description });
    vec![
        tool(
            "get_skill",
            "Load a skill's instructions. With only a category, list its skills. With no arguments, list all skill \
             names.",
            json!({
                "skill_name": text("A name from search_skills."),
                "page": { "type": "integer", "minimum": 1 },
                "category": { "type": "string" },
                "version": text("Default: the pinned version."),
            }),
            &[],
        ),
        tool(
            "search_skills",
            "Find skills for a task, best match first. Returns names and descriptions only: load a skill with \
             get_skill.",
            json!({
                "query": text("A few words about the task."),
                "limit": { "type": "integer", "minimum": 1, "description": "Default: 10." },
                "pack": { "type": "string" },
                "category": { "type": "string" },
            }),
            &["query"],
        ),
        tool(
            "read_resource",
            "Read a file that a skill refers to, or one part of a long skill.",
            json!({
                "locator": text("skill:ID/PATH for a skill's file, repo:PATH for a file from its pack's root, or a skill:// URI."),
                "pack": text("The pack to read a repo: path from, if several have it."),
                "section": text("Only the section under this heading."),
                "lines": text("Only these lines, as A-B."),
                "outline": { "type": "boolean", "description": "Only the headings, with line numbers." },
            }),
            &["locator"],
        ),
    ]
}

fn tool(name: &'static str, description: &'static str, properties: Value, required: &[&str]) -> Tool {
    let schema = [
        ("type", json!("object")),
        ("properties", properties),
        ("required", json!(required)),
        ("additionalProperties", json!(false)),
    ];
    let schema: JsonObject = schema.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
    let annotations = ToolAnnotations::new().read_only(true).destructive(false).idempotent(true).open_world(false);
    Tool::new(name, description, schema).with_annotations(annotations)
}

/// Models often send null or "" for an argument that they mean to leave out.
fn parse<T: DeserializeOwned>(mut arguments: JsonObject) -> Result<T> {
    arguments.retain(|key, value| !value.is_null() && (value != "" || key == "query"));
    serde_json::from_value(arguments.into()).map_err(|error| {
        Error::input(format!("invalid arguments: {}", type_errors::of_json(&error)))
            .hint("follow the tool's input schema")
    })
}

fn markdown(text: String) -> CallToolResult {
    CallToolResult::success(vec![ContentBlock::text(text)])
}

#[derive(Deserialize)]
struct Paging {
    page: Option<usize>,
}

fn get_skill(request: &McpRequest<'_>, mut arguments: JsonObject) -> Result<CallToolResult> {
    let Paging { page } = parse(arguments.remove_entry("page").into_iter().collect())?;
    let answer = get::get(request.library, &parse(arguments)?, OnFault::Report)?;
    let (title, body) = match &answer.document {
        Some(document) => (pages::title_of_skill(&answer.value), text::decode(&document.bytes).into_owned()),
        None => pages::listing(&answer.value),
    };
    let reply = pages::page(&title, &body, page.unwrap_or(1))?;
    if let Some(document) = &answer.document {
        request.record(|| Delivery::of_block("mcp", [document], &reply))?;
    }
    Ok(markdown(reply))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SearchArguments {
    query: String,
    limit: Option<usize>,
    pack: Option<String>,
    category: Option<String>,
}

fn search_skills(request: &McpRequest<'_>, arguments: JsonObject) -> Result<CallToolResult> {
    let SearchArguments { query, limit, pack, category } = parse(arguments)?;
    let library = request.library;
    library.gate()?;
    let (mut packs, mut faults) = (Vec::from_iter(pack), Vec::new());
    if packs.is_empty() {
        let sound;
        (sound, faults) = library.sound_skills();
        packs.extend(sound.iter().filter(|_| !faults.is_empty()).map(|skill| skill.pack().to_owned()));
        packs.sort_unstable();
        packs.dedup();
    }
    let describe =
        |skill: Skill<'_>| Ok(library.info(&skill, &Frontmatter::parse(&library.open(skill)?.head()?.bytes)?));
    let ranked = search::ranked(library, &query, &Filter { packs, category }, request.observer)?;
    let described = ranked.into_iter().filter_map(|skill| describe(skill).map_err(|fault| faults.push(fault)).ok());
    let items = described.take(limit.unwrap_or(search::DEFAULT_LIMIT).clamp(1, MOST_RESULTS));
    let found: String = items.map(|skill: SkillInfo| pages::item(&skill.id, &skill.description)).collect();
    let faults: Vec<_> = faults.iter().take(5).map(ToString::to_string).collect();
    let found = if found.is_empty() { "No skill matches.\n".to_owned() } else { found };
    Ok(markdown(found + &pages::problems(faults.iter().map(String::as_str))))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReadArguments {
    #[serde(alias = "uri")]
    locator: String,
    pack: Option<String>,
    section: Option<String>,
    lines: Option<String>,
    #[serde(default)]
    outline: bool,
}

fn read_resource(request: &McpRequest<'_>, arguments: JsonObject) -> Result<CallToolResult> {
    let ReadArguments { locator, pack, section, lines, outline } = parse(arguments)?;
    let part = FilePart::chosen(section, lines, outline)?;
    let document = if locator.starts_with(SCHEME) {
        let uri: Uri = locator.parse()?;
        uri.open(request.library)?.read(&uri.path)?
    } else {
        match locator.parse()? {
            Locator::Project(_) if !request.options.project_files => {
                return Err(
                    Error::policy("this server does not read the project's files").hint(Remedy::AllowProjectFiles)
                );
            }
            locator => request.library.resource(&locator, pack.as_deref())?,
        }
    };
    let content = part.of(&document)?;
    entry::check_size(&content)?;
    request.record(|| Delivery::of_parts("mcp", slice::from_ref(&document), &part, &[&content]))?;
    Ok(CallToolResult::success(vec![match std::str::from_utf8(&content) {
        Ok(text) => ContentBlock::text(text),
        Err(_) => ContentBlock::resource(entry::contents(&locator, document.locator.path(), &content)),
    }]))
}
