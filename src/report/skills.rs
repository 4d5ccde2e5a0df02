//! The report's list of skills: a line each, which opens to show its facts, reviews and findings.

use std::cmp::Reverse;

use super::html::Html;
use crate::audit::{Finding, PackAudit, Rule, Severity, UnitAudit};
use crate::base::text;
use crate::trust::ReviewStatus;

const FILTERS: &str = concat!(
    r#"<select name="trait" aria-label="Which skills"><option value="">All skills</option>"#,
    r#"<option value="has-high">With high findings</option><option value="has-medium">With medium or high</option>"#,
    r#"<option value="has-grants">With grants</option><option value="unapproved">Not approved</option></select>"#,
);

pub(super) fn section(html: &mut Html, packs: &[PackAudit]) {
    html.raw(r#"<section id="skills"><h2>Skills <small>most pressing first</small></h2><form class="filters" role="search" hidden>"#);
    html.raw(r#"<input name="words" type="search" aria-label="Search" placeholder="Search skills and findings">"#);
    html.raw(r#"<select name="pack" aria-label="Which pack"><option value="">All packs</option>"#);
    for pack in packs {
        html.put("<option>{}</option>", &[&pack.name]);
    }
    html.raw("</select>");
    html.raw(FILTERS);
    html.raw(r#"<output class="soft"></output></form><div class="card"><div class="line head">"#);
    html.raw("<span>Skill</span><span>Grants</span><span>Open findings</span><span>Review</span></div>");
    let mut rows: Vec<_> = packs.iter().flat_map(|pack| pack.units.iter().map(move |unit| (pack, unit))).collect();
    rows.sort_by_cached_key(|(_, unit)| {
        let pressing =
            (unit.status() == ReviewStatus::Rejected, unit.open(Severity::High), unit.open(Severity::Medium));
        (Reverse(pressing), unit.is_accepted(), unit.id().is_none(), unit.id())
    });
    for (pack, unit) in rows {
        row(html, pack, unit);
    }
    html.raw(r#"<p class="note" id="no-match" hidden>No skill matches.</p></div></section>"#);
}

/// A chip for each level that calls for attention.
pub(super) fn open_findings(html: &mut Html, open: impl Fn(Severity) -> usize) {
    html.raw(r#"<span class="chips">"#);
    for level in [Severity::High, Severity::Medium, Severity::Low].into_iter().filter(|level| open(*level) > 0) {
        html.chip(level, format_args!("{} {level}", open(level)));
    }
    html.raw("</span>");
}

fn row(html: &mut Html, pack: &PackAudit, unit: &UnitAudit) {
    let (grants, high) = (unit.grants(), unit.open(Severity::High) > 0);
    let traits = [
        ("skill", unit.skill.is_some()),
        ("has-high", high),
        ("has-medium", high || unit.open(Severity::Medium) > 0),
        ("has-grants", !grants.is_empty()),
        ("unapproved", !unit.is_accepted()),
    ];
    let traits: Vec<_> = traits.into_iter().filter(|(_, holds)| *holds).map(|(name, _)| name).collect();
    let description = match unit.facts() {
        Some(facts) => facts.head.description(),
        None => "Files of the pack that lie outside any skill.".to_owned(),
    };
    html.put(
        concat!(
            r#"<details class="{}" data-pack="{}"><summary class="line"><span><b>{}</b> <small>{}</small> "#,
            r#"<small class="clip">{}</small></span><span class="chips">"#,
        ),
        &[
            &traits.join(" "),
            &pack.name,
            &unit.id().unwrap_or("Shared files"),
            &pack.name,
            &text::summary(&description, 160),
        ],
    );
    for grant in grants {
        html.chip("grant", grant);
    }
    html.raw("</span>");
    open_findings(html, |level| unit.open(level));
    html.raw(r#"<span class="chips">"#);
    html.chip(unit.status(), unit.status());
    html.put(r#"</span></summary><div class="body"><p>{}</p>"#, &[&description]);
    facts(html, unit);
    for group in unit.findings.chunk_by(|a, b| a.rule == b.rule) {
        findings(html, group, unit.is_accepted());
    }
    html.raw("</div></details>\n");
}

fn facts(html: &mut Html, unit: &UnitAudit) {
    html.raw("<dl>");
    let size = text::size(unit.tree.entries().iter().map(|entry| entry.size).sum());
    let files = text::count(unit.tree.entries().len(), "file");
    html.put("<dt>Folder</dt><dd><code>{}</code> <small>{}, {}</small></dd>", &[&unit.root, &files, &size]);
    if let Some(version) = unit.facts().and_then(|facts| facts.head.version()) {
        html.put("<dt>Version</dt><dd>{}</dd>", &[&version]);
    }
    if let Some(licence) = unit.facts().and_then(|facts| facts.licence.as_ref()) {
        html.put("<dt>Licence</dt><dd>{}</dd>", &[licence]);
    }
    html.put("<dt>Digest</dt><dd><code>{}</code></dd>", &[&unit.digest]);
    if let Some(state) = &unit.review {
        for (verdict, reviews) in [("Rejected", &state.rejections), ("Approved", &state.approvals)] {
            for review in reviews {
                html.put("<dt>{} by</dt><dd>{} <small>{}</small></dd>", &[&verdict, &review.by, &review.note]);
            }
        }
        if state.status == ReviewStatus::Pending {
            html.put("<dt>Needs</dt><dd>{}</dd>", &[&text::count(state.missing, "more approval")]);
        }
    }
    html.raw("</dl>");
}

/// The findings of one rule.
fn findings(html: &mut Html, group: &[Finding], accepted: bool) {
    let Some(rule) = group.first().map(|found| found.rule) else { return };
    html.raw("<div><h3>");
    match rule.level() {
        level if accepted => html.chip("approved", format_args!("{level}, accepted")),
        level => html.chip(level, level),
    }
    html.put(r#"{} <small>{}</small></h3><ul class="places">"#, &[&rule.title(), &rule]);
    for Finding { path, line, detail, .. } in group {
        match rule {
            Rule::Script | Rule::Media | Rule::Binary | Rule::CompiledCode => html.put("<li><code>{}</code> ", &[path]),
            _ => html.put("<li><code>{}:{}</code> ", &[path, line]),
        }
        html.put("<code>{}</code></li>", &[detail]);
    }
    html.raw("</ul></div>");
}
