//! The Get Skill tool: categories, then the skills of one, then one skill. No skill is hidden.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::base::error::{Error, ErrorKind, Result};
use crate::base::limits::Tally;
use crate::base::remedy::Remedy;
use crate::base::{parallel, text};
use crate::deliver::{Document, Library, Skill, SkillSource, encode};
use crate::model::fold;
use crate::skill::Frontmatter;

/// What is asked for. A blank value counts as none.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Query {
    /// A category, in any letter case.
    pub category: Option<String>,
    /// A skill's id.
    pub skill_name: Option<String>,
    /// A version of that skill, instead of the current pin.
    pub version: Option<String>,
}

/// What a listing does about a broken pack or skill.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnFault {
    /// It fails.
    Fail,
    /// It says what is broken, and lists the rest.
    Report,
}

/// The reply to a query.
#[derive(Debug)]
pub struct Answer {
    /// The JSON object.
    pub value: Value,
    /// The `SKILL.md` that it holds, if one skill was asked for.
    pub document: Option<Document>,
}

/// Answers `query`.
pub fn get(library: &Library<'_>, query: &Query, on_fault: OnFault) -> Result<Answer> {
    let [category, name, version] = [&query.category, &query.skill_name, &query.version]
        .map(|value| value.as_deref().map(str::trim).filter(|value| !value.is_empty()));
    match (name, version) {
        (Some(name), _) => one_skill(library, category, name, version),
        (None, Some(_)) => Err(Error::input("a version was given without a skill name").hint("name the skill too")),
        (None, None) => Ok(Answer { value: listing(library, category, on_fault)?, document: None }),
    }
}

fn one_skill(library: &Library<'_>, category: Option<&str>, name: &str, version: Option<&str>) -> Result<Answer> {
    let skill = version.map_or_else(|| library.find(name), |version| library.find_version(name, version))?;
    let own = library.label_and_category(&skill).1;
    if let Some(category) = category.filter(|category| fold(category) != fold(&own)) {
        let (id, category, own) = (text::line(skill.id()), text::line(category), text::line(&own));
        return Err(Error::input(format!("the category `{category}` has no skill `{id}`"))
            .hint(format!("it is in the category `{own}`")));
    }
    let document = library.open(skill)?.head()?;
    let head = Frontmatter::parse(&document.bytes)?;
    let info = library.info(&skill, &head);
    let declared = head.field("parameters").map(|field| &field.value);
    let parameters = declared.or_else(|| head.field("metadata")?.value.get("parameters"));
    let (encoding, source_code) = encode(&document.bytes);
    let value = json!({
        "category": info.category,
        "name": info.id,
        "version": info.version,
        "description": info.description,
        "parameters": parameters.filter(|value| !value.is_empty()).map_or_else(|| json!({}), |value| value.to_json()),
        "source_code": source_code,
        "encoding": encoding,
        "pack": info.pack,
        "label": info.label,
        "source": info.source,
        "pinned": info.pinned,
        "commit": info.commit,
        "digest": info.digest,
        "patch": info.patch,
    });
    Ok(Answer { value, document: Some(document) })
}

/// The skills whose categories differ at most in letter case.
struct Category<'a> {
    name: String,
    skills: Vec<Skill<'a>>,
    packs: Vec<Value>,
}

fn listing(library: &Library<'_>, wanted: Option<&str>, on_fault: OnFault) -> Result<Value> {
    let (skills, faults) = library.sound_skills();
    // The manifest says which category a broken pack is in, and it spoils no other.
    let is_spoilt = |wanted: &str| library.broken_categories().any(|broken| fold(&broken) == fold(wanted));
    if let Some(fault) = faults.first().filter(|_| on_fault == OnFault::Fail && wanted.is_none_or(is_spoilt)) {
        return Err(fault.clone());
    }
    let categories = categories(library, skills);
    let mut value = match wanted {
        None => {
            let summary = |Category { name, skills, packs }: &Category<'_>| {
                let ids: Vec<_> = skills.iter().map(Skill::id).collect();
                json!({ "category": name, "count": ids.len(), "skills": ids, "packs": packs })
            };
            json!({ "categories": categories.values().map(summary).collect::<Vec<_>>() })
        }
        Some(wanted) => {
            // The category may be that of a broken pack.
            let unknown = || faults.first().cloned().unwrap_or_else(|| unknown_category(wanted, &categories));
            let category = categories.get(fold(wanted).as_ref()).ok_or_else(unknown)?;
            let tally = Tally::of_results();
            let skills = parallel::try_map(&category.skills, |skill| entry(library, *skill, on_fault, &tally))?;
            // `json!` would copy them.
            let mut value = json!({ "category": category.name });
            value["skills"] = skills.into();
            value
        }
    };
    if !faults.is_empty() {
        value["problems"] = faults.iter().map(ToString::to_string).collect();
    }
    Ok(value)
}

fn categories<'a>(library: &Library<'_>, skills: Vec<Skill<'a>>) -> BTreeMap<String, Category<'a>> {
    let (mut categories, mut keys) = (BTreeMap::new(), BTreeMap::new());
    for skill in skills {
        let key = keys.entry((skill.source().name(), skill.pack())).or_insert_with(|| {
            let (label, name) = library.label_and_category(&skill);
            let key = fold(&name).into_owned();
            let (source, empty) = (skill.source(), Category { name, skills: Vec::new(), packs: Vec::new() });
            let pack =
                json!({ "name": skill.pack(), "label": label, "source": source, "pinned": source == SkillSource::Lock });
            categories.entry(key.clone()).or_insert(empty).packs.push(pack);
            key
        });
        if let Some(category) = categories.get_mut(key) {
            category.skills.push(skill);
        }
    }
    categories
}

/// One skill of a category. One that cannot be delivered keeps its place, but none of its text.
fn entry(library: &Library<'_>, skill: Skill<'_>, on_fault: OnFault, tally: &Tally) -> Result<Value> {
    let (head, unavailable) = match library.open(skill).and_then(|opened| Frontmatter::parse(&opened.head()?.bytes)) {
        Ok(head) => (head, None),
        Err(error) if error.kind() == ErrorKind::Policy || on_fault == OnFault::Report => {
            (Frontmatter::default(), Some(error))
        }
        Err(error) => return Err(error),
    };
    let info = library.info(&skill, &head);
    tally.add(info.bytes())?;
    let mut entry = json!({
        "name": info.id,
        "description": info.description,
        "version": info.version,
        "pack": info.pack,
        "label": info.label,
        "source": info.source,
        "pinned": info.pinned,
    });
    if let Some(error) = unavailable {
        entry["unavailable"] = error.to_string().into();
    }
    Ok(entry)
}

fn unknown_category(wanted: &str, categories: &BTreeMap<String, Category<'_>>) -> Error {
    let hint = match text::some_of(categories.values().map(|category| &category.name), 20) {
        known if known.is_empty() => Remedy::AddFirstPack,
        known => format!("the categories are {known}").into(),
    };
    Error::input(format!("there is no category `{}`", text::line(wanted))).hint(hint)
}
