//! The report's list of skills: a line each, which opens to show its facts, reviews and findings.

use std::cmp::Reverse;

use super::html::Html;
use crate::audit::{Finding, Level, PackAudit, Part, Rule};
use crate::base::text;
use crate::trust::Status;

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
    let mut rows: Vec<_> = packs.iter().flat_map(|pack| pack.parts.iter().map(move |part| (pack, part))).collect();
    rows.sort_by_cached_key(|(_, part)| {
        let pressing = (part.status() == Status::Rejected, part.open(Level::High), part.open(Level::Medium));
        (Reverse(pressing), part.is_accepted(), part.id().is_none(), part.id())
    });
    for (pack, part) in rows {
        row(html, pack, part);
    }
    html.raw(r#"<p class="note" id="no-match" hidden>No skill matches.</p></div></section>"#);
}

/// A chip for each level that calls for attention.
pub(super) fn open_findings(html: &mut Html, open: impl Fn(Level) -> usize) {
    html.raw(r#"<span class="chips">"#);
    for level in [Level::High, Level::Medium, Level::Low].into_iter().filter(|level| open(*level) > 0) {
        html.chip(level, format_args!("{} {level}", open(level)));
    }
    html.raw("</span>");
}

fn row(html: &mut Html, pack: &PackAudit, part: &Part) {
    let (grants, high) = (part.grants(), part.open(Level::High) > 0);
    let traits = [
        ("skill", part.skill.is_some()),
        ("has-high", high),
        ("has-medium", high || part.open(Level::Medium) > 0),
        ("has-grants", !grants.is_empty()),
        ("unapproved", !part.is_accepted()),
    ];
    let traits: Vec<_> = traits.into_iter().filter(|(_, holds)| *holds).map(|(name, _)| name).collect();
    let description = match part.facts() {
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
            &part.id().unwrap_or("Shared files"),
            &pack.name,
            &text::summary(&description, 160),
        ],
    );
    for grant in grants {
        html.chip("grant", grant);
    }
    html.raw("</span>");
    open_findings(html, |level| part.open(level));
    html.raw(r#"<span class="chips">"#);
    html.chip(part.status(), part.status());
    html.put(r#"</span></summary><div class="body"><p>{}</p>"#, &[&description]);
    facts(html, part);
    for group in part.findings.chunk_by(|a, b| a.rule == b.rule) {
        findings(html, group, part.is_accepted());
    }
    html.raw("</div></details>\n");
}

fn facts(html: &mut Html, part: &Part) {
    html.raw("<dl>");
    let size = text::size(part.tree.entries().iter().map(|entry| entry.size).sum());
    let files = text::count(part.tree.entries().len(), "file");
    html.put("<dt>Folder</dt><dd><code>{}</code> <small>{}, {}</small></dd>", &[&part.root, &files, &size]);
    if let Some(version) = part.facts().and_then(|facts| facts.head.version()) {
        html.put("<dt>Version</dt><dd>{}</dd>", &[&version]);
    }
    if let Some(licence) = part.facts().and_then(|facts| facts.licence.as_ref()) {
        html.put("<dt>Licence</dt><dd>{}</dd>", &[licence]);
    }
    html.put("<dt>Digest</dt><dd><code>{}</code></dd>", &[&part.digest]);
    if let Some(state) = &part.review {
        for (verdict, reviews) in [("Rejected", &state.rejections), ("Approved", &state.approvals)] {
            for review in reviews {
                html.put("<dt>{} by</dt><dd>{} <small>{}</small></dd>", &[&verdict, &review.by, &review.note]);
            }
        }
        if state.status == Status::Pending {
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
