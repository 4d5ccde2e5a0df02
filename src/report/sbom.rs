//! What is pinned, as a CycloneDX 1.6 bill of materials. It holds no time and nothing of the machine.

use serde::Serialize;
use serde_json::{Value, json};

use super::lazy::LazyList;
use super::uri;
use crate::audit::{PackAudit, PackOrigin, UnitAudit};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::model::{Digest, Entry};
use crate::skill::licence::Licence;
use crate::source::{ArchiveUrl, Source};

/// The schema's limit on a version.
const LONGEST_VERSION: usize = 1024;

/// The bill or one of its components, with the components that it holds.
#[derive(Serialize)]
struct Component<C> {
    #[serde(flatten)]
    own: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    components: Option<C>,
}

/// A component for each pinned pack, holding one for each of its skills and, if asked, each of their files.
pub fn sbom(packs: &[PackAudit], with_files: bool) -> Result<impl Serialize> {
    let pinned = packs.iter().filter_map(move |pack| Some(of_pack(pack, pack.pin.as_ref()?, with_files)));
    let components = LazyList(pinned);
    let dependencies = packs.iter().map(|pack| {
        json!({"ref": pack.name, "dependsOn": pack.units.iter().map(|unit| reference(pack, unit)).collect::<Value>()})
    });
    let text = serde_json::to_vec(&components).map_err(|error| Error::io(format!("cannot write the bill: {error}")))?;
    let digest = Digest::in_domain("skillhold sbom v1", &text);
    let serial = uuid::Builder::from_custom_bytes(std::array::from_fn(|n| digest.as_bytes()[n])).into_uuid();
    let tool = json!({"type": "application", "name": "skillhold", "version": env!("CARGO_PKG_VERSION")});
    let own = json!({
        "$schema": "http://cyclonedx.org/schema/bom-1.6.schema.json",
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": serial.urn().to_string(),
        "version": 1,
        "metadata": {"tools": {"components": [tool]}},
        "dependencies": dependencies.collect::<Value>(),
    });
    Ok(Component { own, components: Some(components) })
}

fn of_pack(pack: &PackAudit, pin: &PackOrigin, with_files: bool) -> impl Serialize {
    let (is_git, download) = match &pin.url {
        Source::Archive(ArchiveUrl::Web(url)) => (false, Some(url)),
        source => (source.is_git(), None),
    };
    let source = uri::of_repository(&pin.url);
    let purl = match ["https://github.com/", "ssh://git@github.com/"].iter().find_map(|host| source.strip_prefix(host))
    {
        _ if !is_git => {
            let location = download.map(|url| format!("?download_url={}", uri::escape(url.as_str())));
            format!("pkg:generic/{}@{}{}", uri::escape(pin.url.name()), pin.commit, location.unwrap_or_default())
        }
        Some(repository) => format!("pkg:github/{}@{}", repository.to_lowercase(), pin.commit),
        None => {
            let location = uri::escape(&format!("git+{source}@{}", pin.commit));
            format!("pkg:generic/{}@{}?vcs_url={location}", uri::escape(pin.url.name()), pin.commit)
        }
    };
    let commit = pin.commit.to_string();
    let own = without_blanks(json!({
        "type": "library",
        "bom-ref": pack.name,
        "name": pack.name,
        "version": text::summary(pin.rev.as_ref().unwrap_or(&commit), LONGEST_VERSION),
        "description": pin.label,
        "licenses": pack.licence.as_ref().map(licences),
        "purl": purl,
        "hashes": pin.artifact.map(hashes),
        "externalReferences": match is_git {
            true => Some(json!([{"type": "vcs", "url": source}])),
            false => download.map(|url| json!([{"type": "distribution", "url": url.as_str()}])),
        },
        // No repository has a made-up commit.
        "pedigree": is_git.then(|| json!({"commits": [{"uid": commit}]})),
        "properties": [property("category", &pin.category), property("commit", &commit)],
    }));
    let parts = pack.units.iter().map(move |unit| of_part(pack, unit, &purl, with_files));
    Component { own, components: Some(LazyList(parts)) }
}

fn of_part<'a>(pack: &PackAudit, unit: &'a UnitAudit, purl: &str, with_files: bool) -> impl Serialize + use<'a> {
    let facts = unit.facts();
    let own = [property("path", &unit.root), property("tree", &unit.digest)];
    let properties = own.into_iter().chain(unit.grants().into_iter().map(|grant| property("grant", &grant)));
    let file = move |entry: &Entry| json!({"type": "file", "name": unit.root.join(&entry.path), "hashes": hashes(entry.digest)});
    let own = without_blanks(json!({
        "type": if facts.is_some() { "library" } else { "data" },
        "bom-ref": reference(pack, unit),
        "name": unit.id().unwrap_or("shared files"),
        "version": facts.and_then(|facts| facts.version.as_ref()).map(|version| text::summary(version, LONGEST_VERSION)),
        "description": facts.map(|facts| text::block(&facts.description).into_owned()),
        "hashes": hashes(unit.digest),
        "licenses": facts.map_or(&pack.licence, |facts| &facts.licence).as_ref().map(licences),
        "purl": (!unit.root.is_root()).then(|| format!("{purl}#{}", uri::escape(unit.root.as_str()))),
        "pedigree": unit.base.map(|base| {
            let upstream = json!({"type": "library", "name": unit.id(), "hashes": hashes(base)});
            json!({"ancestors": [upstream], "patches": [{"type": "unofficial"}]})
        }),
        "properties": properties.collect::<Value>(),
    }));
    Component { own, components: with_files.then(|| LazyList(unit.tree.entries().iter().map(file))) }
}

/// No id holds a `:`, so the shared files cannot clash with a skill.
fn reference(pack: &PackAudit, unit: &UnitAudit) -> String {
    format!("{}/{}", pack.name, unit.label().as_deref().unwrap_or(":shared"))
}

fn hashes(digest: Digest) -> Value {
    json!([{"alg": "BLAKE3", "content": *digest.hex()}])
}

fn licences(licence: &Licence) -> Value {
    match licence {
        Licence::Spdx(expression) => json!([{"expression": expression}]),
        Licence::Other(terms) => json!([{"license": {"name": text::line(terms)}}]),
    }
}

fn property(name: &str, value: &dyn std::fmt::Display) -> Value {
    json!({"name": format!("skillhold:{name}"), "value": value.to_string()})
}

/// The schema wants what is unknown left out, not null.
fn without_blanks(mut component: Value) -> Value {
    if let Some(fields) = component.as_object_mut() {
        fields.retain(|_, value| !value.is_null() && value != "");
    }
    component
}
