//! One skill, as the Skills extension describes it, and its files and folders as resources.

use std::collections::BTreeMap;

use rmcp::model::{self as mcp, DIRECTORY_MIME_TYPE, Resource, ResourceContents, SkillResource, SkillResources};
use serde_json::json;

use super::frontmatter;
use super::session::McpRequest;
use super::uri::Uri;
use crate::agent::receipt::Delivery;
use crate::base::error::{Error, Result};
use crate::base::{limits, text};
use crate::deliver::{Library, Opened, SkillInfo, encode};
use crate::model::{RelPath, SKILL_FILE};
use crate::skill::Frontmatter;

/// The most files, and bytes, that a host must accept in one skill.
const MOST_FILES: usize = 512;
const MOST_BYTES: u64 = 16 << 20;

/// The entry of a skill. Each digest in it is of bytes that were just verified.
pub(super) fn entry(library: &Library<'_>, opened: &Opened<'_>) -> Result<mcp::Skill> {
    let skill = &opened.skill;
    let cannot_carry = |why: &str| {
        Error::input(format!("{} cannot be served through the MCP Skills extension: {why}", text::line(skill.id())))
            .hint("use the tools get_skill and read_resource")
    };
    let document = opened.head()?;
    let head = Frontmatter::parse(&document.bytes)?;
    let frontmatter = frontmatter::strict(skill.id(), &document.bytes, &head).map_err(cannot_carry)?;
    let files = opened.sizes();
    if files.len() > MOST_FILES || files.iter().fold(0_u64, |sum, (_, size)| sum.saturating_add(*size)) > MOST_BYTES {
        return Err(cannot_carry("it has more than 512 files or 16 MiB"));
    }
    let resource = |(path, _): (RelPath, u64)| {
        let other = (path.as_str() != SKILL_FILE).then(|| opened.read(&path)).transpose()?;
        let file = other.as_ref().unwrap_or(&document);
        let digest = format!("sha256:{}", file.sha256());
        Ok(SkillResource::new(Uri::of(skill, path).to_string(), digest, file.bytes.len() as u64))
    };
    let resources = SkillResources::Files(files.into_iter().map(resource).collect::<Result<_>>()?);
    let entry = mcp::Skill::new(Uri::of_head(skill), frontmatter, resources);
    // rmcp fails a whole page over one invalid entry.
    entry.validate().map_err(|error| cannot_carry(&error.to_string()))?;
    Ok(entry.with_meta(provenance(&library.info(skill, &head))))
}

/// The entry of a skill, for a list. The official client refuses a whole list over one departure from the specification.
pub(super) fn listed_entry(library: &Library<'_>, opened: &Opened<'_>) -> Result<mcp::Skill> {
    let entry = entry(library, opened)?;
    match frontmatter::departure(&entry.frontmatter) {
        Some(why) => Err(Error::input(format!("{} can be read, but is not listed: {why}", entry.uri))),
        None => Ok(entry),
    }
}

/// The `SKILL.md` of a skill, for a list of resources.
pub(super) fn head_resource(library: &Library<'_>, opened: &Opened<'_>) -> Result<Resource> {
    let bytes = opened.head()?.bytes;
    let info = library.info(&opened.skill, &Frontmatter::parse(&bytes)?);
    let resource = Resource::new(Uri::of_head(&opened.skill), &info.id).with_meta(provenance(&info));
    Ok(resource.with_description(info.description).with_mime_type("text/markdown").with_size(bytes.len() as u64))
}

fn provenance(info: &SkillInfo) -> mcp::MetaObject {
    let SkillInfo { pack, label, category, source, pinned, commit, digest, .. } = info;
    let facts = json!({
        "pack": pack, "label": label, "category": category, "source": source,
        "pinned": pinned, "commit": commit, "digest": digest,
    });
    mcp::JsonObject::from_iter([("skillhold/provenance".to_owned(), facts)]).into()
}

/// The content of the file at `typed`.
pub(super) fn read(request: &McpRequest<'_>, typed: &str) -> Result<ResourceContents> {
    let uri: Uri = typed.parse()?;
    let document = uri.open(request.library)?.read(&uri.path)?;
    check_size(&document.bytes)?;
    request.record(|| Delivery::of_files("mcp", std::slice::from_ref(&document)))?;
    Ok(contents(typed, &uri.path, &document.bytes))
}

/// Refuses content that is too large for one reply.
pub(super) fn check_size(content: &[u8]) -> Result<()> {
    let checked = limits::REPLY_BYTES.check(content.len(), "the content");
    checked.map_err(|error| error.hint("call read_resource with `lines` to read a part of it"))
}

/// Exact bytes: as text if they are UTF-8, and otherwise as a blob.
pub(super) fn contents(uri: &str, path: &RelPath, bytes: &[u8]) -> ResourceContents {
    match encode(bytes) {
        ("utf-8", text) if is_markdown(path.as_str()) => {
            ResourceContents::text(text.to_string(), uri).with_mime_type("text/markdown")
        }
        ("utf-8", text) => ResourceContents::text(text.to_string(), uri).with_mime_type("text/plain"),
        (_, blob) => ResourceContents::blob(blob.to_string(), uri).with_mime_type("application/octet-stream"),
    }
}

fn is_markdown(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case("md"))
}

/// The files and folders directly in the folder at `uri`.
pub(super) fn children(library: &Library<'_>, uri: &Uri) -> Result<Vec<Resource>> {
    let opened = uri.open(library)?;
    let mut sizes = BTreeMap::new();
    for (path, size) in opened.sizes() {
        let Some(inside) = path.below(&uri.path).filter(|inside| !inside.is_root()) else { continue };
        match inside.as_str().split_once('/') {
            Some((folder, _)) => sizes.insert(folder.to_owned(), None),
            None => sizes.insert(inside.to_string(), Some(size)),
        };
    }
    if sizes.is_empty() {
        return Err(Error::input(format!("{uri} is not a directory")).hint("read a file with resources/read"));
    }
    let child = |(name, size): (String, Option<u64>)| {
        let resource = Resource::new(Uri::of(&opened.skill, uri.path.child(&name)?).to_string(), &name);
        Ok(match size {
            None => resource.with_mime_type(DIRECTORY_MIME_TYPE),
            Some(size) if is_markdown(&name) => resource.with_size(size).with_mime_type("text/markdown"),
            Some(size) => resource.with_size(size),
        })
    };
    sizes.into_iter().map(child).collect()
}
