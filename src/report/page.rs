//! The report: one HTML page that loads nothing, and that can be read without its script.

use base64::Engine;
use sha2::{Digest, Sha256};

use super::changes::{self, Changes};
use super::html::Html;
use super::skills;
use crate::audit::{PackAudit, PackOrigin, Severity, UnitAudit};
use crate::base::text;
use crate::trust::ReviewStatus;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");

/// The page for `packs`. The same input gives the same bytes.
pub fn page(packs: &[PackAudit], changes: Option<Changes<'_>>) -> String {
    let skills: Vec<_> = packs.iter().flat_map(PackAudit::skills).collect();
    let mut html = Html::default();
    // Even if some text were to become markup, this policy lets it neither run nor load anything.
    html.put(
        concat!(
            r#"<!doctype html><html lang="en"><head><meta charset="utf-8">"#,
            r#"<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src '{}'; "#,
            r#"script-src '{}'; base-uri 'none'; form-action 'none'">"#,
            r#"<meta http-equiv="x-dns-prefetch-control" content="off"><meta name="referrer" content="no-referrer">"#,
            r#"<meta name="viewport" content="width=device-width, initial-scale=1"><title>Skill report</title><style>"#,
        ),
        &[&source_hash(STYLE), &source_hash(SCRIPT)],
    );
    html.raw(STYLE);
    html.put(
        r#"</style></head><body><header><h1>Skill report</h1><p class="soft">{} from {}, checked against packs.lock</p></header><main>"#,
        &[&text::count(skills.len(), "skill"), &text::count(packs.len(), "pack")],
    );
    tiles(&mut html, packs, &skills);
    pack_list(&mut html, packs);
    if let Some(changes) = changes {
        changes::section(&mut html, changes);
    }
    skills::section(&mut html, packs);
    html.put(
        concat!(
            r#"</main><footer class="soft">Made by skillhold {}. Findings say where to look. "#,
            "Their absence does not make a skill safe.</footer><script>",
        ),
        &[&env!("CARGO_PKG_VERSION")],
    );
    html.raw(SCRIPT);
    html.raw("</script></body></html>\n");
    html.finish()
}

/// A browser hashes the source with its line endings made LF.
fn source_hash(source: &str) -> String {
    format!("sha256-{}", base64::prelude::BASE64_STANDARD.encode(Sha256::digest(source.replace("\r\n", "\n"))))
}

fn tiles(html: &mut Html, packs: &[PackAudit], skills: &[&UnitAudit]) {
    html.raw(r#"<ul class="tiles">"#);
    let mut tile = |tone: &str, figure: usize, label: &str, remark: &str| {
        let tone = if figure == 0 { "" } else { tone };
        html.put(r#"<li class="{}"><b>{}</b>{}<small>{}</small></li>"#, &[&tone, &figure, &label, &remark]);
    };
    let units = || packs.iter().flat_map(|pack| &pack.units);
    for (level, label) in [(Severity::High, "Open high findings"), (Severity::Medium, "Open medium findings")] {
        let accepted = units().filter(|unit| unit.is_accepted()).flat_map(|unit| &unit.findings);
        let accepted = accepted.filter(|found| found.rule.level() == level).count();
        let within = text::count(skills.iter().filter(|skill| skill.open(level) > 0).count(), "skill");
        let remark =
            if accepted == 0 { format!("in {within}") } else { format!("in {within}; {accepted} more accepted") };
        tile(level.name(), packs.iter().map(|pack| pack.open(level)).sum(), label, &remark);
    }
    let granted = skills.iter().filter(|skill| !skill.grants().is_empty()).count();
    tile("", granted, "Skills with grants", "they act when loaded");
    let with = |status| skills.iter().filter(|skill| skill.status() == status).count();
    let remark = match with(ReviewStatus::Unreviewed) {
        0 => format!("{} pending, {} rejected", with(ReviewStatus::Pending), with(ReviewStatus::Rejected)),
        _ => "no policy names signers".to_owned(),
    };
    tile("approved", with(ReviewStatus::Approved), "Skills approved", &remark);
    html.raw("</ul>");
}

fn pack_list(html: &mut Html, packs: &[PackAudit]) {
    html.raw(r#"<section id="packs"><h2>Packs</h2><div class="card"><div class="line head">"#);
    html.raw("<span>Pack</span><span>Source</span><span>Open findings</span><span>Review</span></div>");
    for (pack, pin) in packs.iter().filter_map(|pack| Some((pack, pack.pin.as_ref()?))) {
        html.put(r#"<div class="line"><div><h3>{} "#, &[&pin.label]);
        html.chip("", &pin.category);
        html.put("</h3><small>{} · {}", &[&pack.name, &text::count(pack.skills().count(), "skill")]);
        if let Some(licence) = &pack.licence {
            html.put(" · {}", &[licence]);
        }
        html.raw("</small></div>");
        source(html, pin);
        skills::open_findings(html, |level| pack.open(level));
        html.raw(r#"<span class="chips">"#);
        for status in [ReviewStatus::Rejected, ReviewStatus::Pending, ReviewStatus::Approved, ReviewStatus::Unreviewed]
        {
            match pack.skills().filter(|skill| skill.status() == status).count() {
                0 => {}
                count => html.chip(status, format_args!("{count} {status}")),
            }
        }
        html.raw("</span></div>");
    }
    if packs.is_empty() {
        html.raw(r#"<p class="note">Nothing is pinned.</p>"#);
    }
    html.raw("</div></section>");
}

fn source(html: &mut Html, pin: &PackOrigin) {
    match pin.url.canonical().strip_prefix("https://") {
        Some(address) => html.put(r#"<div><a href="https://{}">{}</a>"#, &[&address, &address]),
        None => html.put("<div>{}", &[&pin.url.as_str()]),
    }
    html.raw("<br><small>");
    if let Some(rev) = pin.rev.as_ref().filter(|rev| **rev != pin.commit.to_string()) {
        html.put("{} · ", &[rev]);
    }
    html.put(r#"<code class="commit" title="{}">{}</code></small></div>"#, &[&pin.commit, &pin.commit]);
}
