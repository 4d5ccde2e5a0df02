//! Findings as SARIF 2.1.0, for code-scanning services and editors.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::lazy::LazyList;
use super::uri;
use crate::audit::{FindingGroup, LocatedFinding, PackAudit, Rule, Severity};
use crate::base::text;

/// A SARIF log of `findings`, which were made in `packs`.
pub fn sarif(packs: &[PackAudit], findings: &[FindingGroup<'_>]) -> impl Serialize {
    let pinned = || packs.iter().filter_map(|pack| Some((&pack.name, pack.pin.as_ref()?)));
    let bases = pinned().map(|(name, _)| (name.clone(), json!({"description": {"text": "The root of this pack"}})));
    let provenance = pinned().filter(|(_, pin)| pin.url.is_git()).map(|(name, pin)| {
        json!({"repositoryUri": uri::of_repository(&pin.url), "revisionId": pin.commit, "mappedTo": {"uriBaseId": name}})
    });
    let run = json!({
        "tool": {"driver": {
            "name": "skillhold",
            "version": env!("CARGO_PKG_VERSION"),
            "rules": Rule::ALL.iter().map(|rule| describe(*rule)).collect::<Value>(),
        }},
        "originalUriBaseIds": bases.collect::<Map<_, _>>(),
        "versionControlProvenance": provenance.collect::<Value>(),
    });
    log_of(run, findings.iter().flat_map(|group| &group.places).map(result))
}

/// A finding in a file on this machine, with its own words.
#[derive(Debug, Clone, Serialize)]
pub struct Remark {
    /// How much it matters.
    pub level: Severity,
    /// Its kind.
    pub rule: &'static str,
    /// The file.
    pub path: String,
    /// The line, from 1.
    pub line: usize,
    /// What is wrong, on one line and with hidden characters escaped.
    pub message: String,
}

/// A SARIF log of `remarks`.
pub fn sarif_of_remarks(remarks: &[Remark]) -> impl Serialize {
    let rules: BTreeMap<_, _> = remarks.iter().map(|remark| (remark.rule, json!({"id": remark.rule}))).collect();
    let result = |remark: &Remark| {
        let place =
            json!({"artifactLocation": {"uri": uri::of_path(&remark.path)}, "region": {"startLine": remark.line}});
        json!({
            "ruleId": remark.rule,
            "level": severity(remark.level),
            "message": {"text": plain(&remark.message)},
            "locations": [{"physicalLocation": place}],
        })
    };
    let driver = json!({"name": "skillhold", "version": env!("CARGO_PKG_VERSION"), "rules": Value::from_iter(rules.into_values())});
    log_of(json!({"tool": {"driver": driver}}), remarks.iter().map(result))
}

fn log_of(about: Value, results: impl Iterator<Item = Value> + Clone) -> impl Serialize {
    #[derive(Serialize)]
    struct Log<R> {
        #[serde(rename = "$schema")]
        schema: &'static str,
        version: &'static str,
        runs: [Run<R>; 1],
    }
    #[derive(Serialize)]
    struct Run<R> {
        #[serde(flatten)]
        about: Value,
        results: R,
    }
    let runs = [Run { about, results: LazyList(results) }];
    Log { schema: "https://json.schemastore.org/sarif-2.1.0.json", version: "2.1.0", runs }
}

fn severity(level: Severity) -> &'static str {
    match level {
        Severity::High => "error",
        Severity::Medium => "warning",
        Severity::Low | Severity::Info => "note",
    }
}

fn describe(rule: Rule) -> Value {
    json!({
        "id": rule,
        "shortDescription": {"text": rule.title()},
        "defaultConfiguration": {"level": severity(rule.level())},
        "properties": {"level": rule.level()},
    })
}

fn result(found: &LocatedFinding<'_>) -> Value {
    let (rule, path) = (found.finding.rule, found.path());
    let artifact = match &found.pack.pin {
        Some(_) => json!({"uri": uri::escape(&path), "uriBaseId": found.pack.name}),
        None => json!({"uri": uri::of_path(&path)}),
    };
    let approvals = found.unit.review.iter().flat_map(|review| &review.approvals);
    let suppression = found.unit.is_accepted().then(|| {
        let justification = format!("Approved by {}", text::some_of(approvals.map(|review| &review.by), 10));
        json!({"kind": "external", "justification": justification})
    });
    json!({
        "ruleId": rule,
        "ruleIndex": rule as usize,
        "level": severity(rule.level()),
        "message": {"text": format!("{}: {}", rule.title(), plain(&found.finding.detail))},
        "locations": [{"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": found.finding.line}}}],
        "suppressions": suppression.into_iter().collect::<Value>(),
        "properties": {"pack": found.pack.name, "skill": found.unit.id(), "placement": found.finding.placement},
    })
}

/// In a SARIF message, brackets make a link and braces a placeholder.
fn plain(detail: &str) -> String {
    detail.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]").replace('{', "{{").replace('}', "}}")
}
