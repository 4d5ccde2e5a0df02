//! A site's well-known index of skills, in version 0.2.0 or 0.1.0. Each skill becomes a folder of its name.

use std::io::Read;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;
use url::Url;

use super::download::{Downloaded, Downloader, may_lead, spooled};
use super::unpack::{Unpacker, Wrapper};
use crate::base::error::{Error, Result};
use crate::base::events::Level;
use crate::base::{json, limits, parallel, text};
use crate::fetch::made_up::{File, MadeUp};
use crate::fetch::unversioned::Content;
use crate::model::{SKILL_FILE, SkillId};
use crate::net::Failure;
use crate::source::archive::public_part;

const SCHEMA: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";

/// Below a site's address, the newer first.
const PLACES: [&str; 2] = [".well-known/agent-skills/index.json", ".well-known/skills/index.json"];

const TELL_THE_SITE: &str = "tell the site's owner; until it is fixed, add each skill that you need by its own address";

/// One download that an index calls for.
struct IndexedDownload {
    skill: SkillId,
    url: Url,
    /// The file that it is, unless it is an archive.
    file: Option<String>,
    sha256: Option<String>,
}

/// The address of the index below `site`, if it has one. Only the addresses that `is_allowed` are tried.
pub(in crate::fetch) fn find_index(
    downloader: &Downloader<'_>,
    site: &Url,
    is_allowed: impl Fn(&Url) -> bool,
) -> Result<Option<Url>> {
    for place in PLACES {
        let mut url = public_part(site);
        url.set_query(None);
        url.set_path(&format!("{}/{place}", site.path().trim_end_matches('/')));
        match is_allowed(&url).then(|| downloader.attempt(&url)) {
            Some(Ok(Some(mut found))) if found.is_json() => {
                if parse(&mut found).is_ok() {
                    return Ok(Some(url));
                }
            }
            None | Some(Ok(_) | Err(Failure::Declined(_))) => {}
            Some(Err(failure)) => return Err(failure.into_error()),
        }
    }
    Ok(None)
}

fn parse(index: &mut Downloaded) -> Result<Value> {
    let refusal = |why: String| Error::input(format!("it is not an index of skills: {why}")).hint("check the address");
    limits::LISTING_BYTES.check(index.size, "the index").map_err(|error| error.hint(TELL_THE_SITE))?;
    let mut bytes = Vec::new();
    spooled(index.bytes.read_to_end(&mut bytes))?;
    let index: Value = json::parse(&bytes).map_err(|error| refusal(error.to_string()))?;
    if index["skills"].is_array() { Ok(index) } else { Err(refusal("it has no list called `skills`".to_owned())) }
}

/// Every skill that `index` lists.
pub(super) fn load(downloader: &Downloader<'_>, mut index: Downloaded) -> Result<Content> {
    let (parts, has_failed) = (parts(downloader, &mut index)?, AtomicBool::new(false));
    let downloads = parallel::map_io(parts.iter().collect(), |part| {
        let download = (!has_failed.load(Ordering::Relaxed)).then(|| part.download(downloader))?;
        Some(download.inspect_err(|_| has_failed.store(true, Ordering::Relaxed)).map(|download| (part, download)))
    });
    let downloads = downloads.into_iter().flatten().collect::<Result<Vec<_>>>()?;
    let (mut unpacker, mut files) = (Unpacker::new(downloads.iter().map(|(_, own)| own.size).sum()), Vec::new());
    for (part, download) in downloads {
        let own = part.unpack(&mut unpacker, download).map_err(|error| error.about(&part.skill))?;
        let folder = part.skill.as_str().as_bytes();
        files.extend(own.into_iter().map(|file| File { path: [folder, b"/", &file.path].concat(), ..file }));
    }
    Ok((MadeUp::of(files, Some(&index.artifact))?, unpacker.finish()))
}

fn parts(downloader: &Downloader<'_>, index: &mut Downloaded) -> Result<Vec<IndexedDownload>> {
    let (listed, mut parts) = (parse(index)?, Vec::new());
    let base = index.url.as_ref().ok_or_else(|| Error::input("an index can be read only from a web address"))?;
    let parts_of = match &listed["$schema"] {
        Value::Null => files_of,
        schema if schema == SCHEMA => artifact_of,
        schema => {
            return Err(Error::other_format("the index", text::summary(&schema.to_string(), 200), "0.2.0"));
        }
    };
    for entry in listed["skills"].as_array().into_iter().flatten() {
        let name = entry["name"].as_str().unwrap_or_default();
        match name
            .parse()
            .map_err(|_| "its name is not a valid directory name")
            .and_then(|skill| parts_of(skill, entry, base))
        {
            Ok(own) => parts.extend(own),
            Err(why) => {
                let warning = format!("skipped `{}` in {}: {why}", text::summary(name, 80), public_part(base));
                downloader.access.observer.note(Level::Warning, &warning);
            }
        }
        limits::INDEX_DOWNLOADS.check(parts.len(), "the index").map_err(|error| error.hint(TELL_THE_SITE))?;
    }
    Ok(parts)
}

/// Version 0.2.0: one artifact, with its digest.
fn artifact_of(skill: SkillId, entry: &Value, index: &Url) -> Result<Vec<IndexedDownload>, &'static str> {
    let file = match entry["type"].as_str() {
        Some("skill-md") => Some(SKILL_FILE.to_owned()),
        Some("archive") => None,
        _ => return Err("its type is neither skill-md nor archive"),
    };
    let sha256 = entry["digest"].as_str().and_then(|digest| digest.strip_prefix("sha256:"));
    let sha256 = sha256.ok_or("it has no SHA-256 digest")?.to_ascii_lowercase();
    let url = entry["url"].as_str().and_then(|url| index.join(url).ok()).filter(|url| may_lead(index, url));
    Ok(vec![IndexedDownload { skill, url: url.ok_or("it has no https address")?, file, sha256: Some(sha256) }])
}

/// Version 0.1.0: each file by itself, below the skill's name.
fn files_of(skill: SkillId, entry: &Value, index: &Url) -> Result<Vec<IndexedDownload>, &'static str> {
    let part = |file: &Value| {
        let file = file.as_str().filter(|file| !file.starts_with('/') && file.split('/').all(|name| name != ".."))?;
        let mut url = index.join(".").ok()?;
        url.path_segments_mut().ok()?.pop_if_empty().push(skill.as_str()).extend(file.split('/'));
        Some(IndexedDownload { skill: skill.clone(), url, file: Some(file.to_owned()), sha256: None })
    };
    let files = entry["files"].as_array().ok_or("it lists no files")?;
    files.iter().map(part).collect::<Option<_>>().ok_or("one of its file paths points outside the skill")
}

impl IndexedDownload {
    fn download(&self, downloader: &Downloader<'_>) -> Result<Downloaded> {
        let url = public_part(&self.url);
        let download = downloader.get(&self.url).map_err(|error| error.about(&url))?;
        match (&self.sha256, &download.artifact.sha256) {
            (Some(listed), found) if listed != found => Err(Error::mismatch(format!(
                "{url} does not match its hash in the index\n  expected sha256:{}\n  found    sha256:{found}",
                text::summary(listed, 64)
            ))
            .hint(TELL_THE_SITE)),
            (None, _) if download.is_page() && self.url.path().ends_with(".md") => {
                Err(Error::input(format!("{url} is a web page, not the file that the index lists")).hint(TELL_THE_SITE))
            }
            _ => Ok(download),
        }
    }

    fn unpack(&self, unpacker: &mut Unpacker, mut download: Downloaded) -> Result<Vec<File>> {
        match &self.file {
            None => unpacker.archive(&mut download, Wrapper::Removed),
            Some(file) => {
                unpacker.path(file.as_bytes())?.iter().map(|path| unpacker.file(path, &mut download)).collect()
            }
        }
    }
}
