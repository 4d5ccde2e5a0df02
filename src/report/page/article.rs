//! What the page says about one unit above its files: reviews, facts, grants and findings.

use maud::{Markup, html};

use super::files::FileInfo;
use super::{PageUnit, address, chip, overview};
use crate::audit::{Finding, FindingGroup, Severity};
use crate::base::text;
use crate::model::{Grant, RelPath};
use crate::trust::{ReviewStatus, SignedReview};

/// How many uses of one grant are listed. The findings have them all.
const MOST_USES: usize = 20;

pub(super) fn article(unit: &PageUnit<'_>, files: &[FileInfo], is_complete: bool) -> Markup {
    let (audit, key) = (unit.audit, unit.key());
    let (pressing, minor): (Vec<_>, Vec<_>) =
        unit.findings.iter().partition(|group| group.rule.level() >= Severity::Medium);
    let size = text::size(audit.tree.entries().iter().map(|entry| entry.size).sum());
    html! {
        // Without scripts, a link to the unit is a plain jump to this id.
        article id=(address(&[("unit", &key)]).trim_start_matches('#')) tabindex="-1"
            data-files=(serde_json::to_string(files).unwrap_or_default())
        {
            h2 { (unit.name()) " " small { (unit.pack.name) } " " (overview::status(unit)) }
            (banners(unit, is_complete))
            div .card {
                div .about {
                    // It is in the file in full, and must not push the findings out of sight.
                    p .description { (audit.description()) }
                    p .soft {
                        code { (audit.root) } " · " (text::count(audit.tree.entries().len(), "file")) ", " (size)
                        @if let Some(facts) = audit.facts() {
                            @if let Some(version) = &facts.version { " · version " (version) }
                            @if let Some(licence) = &facts.licence { " · " (text::summary(&licence.to_string(), 120)) }
                        }
                        " · " code title=(audit.digest) { (format!("{:.19}…", audit.digest.to_string())) }
                    }
                }
                (grants(unit, &key))
                @if !unit.findings.is_empty() {
                    div .about {
                        @for group in pressing { (finding(group, &key)) }
                        @if !minor.is_empty() {
                            details {
                                summary .soft { (text::count(minor.len(), "low or info finding")) }
                                @for group in minor { (finding(group, &key)) }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn banners(unit: &PageUnit<'_>, is_complete: bool) -> Markup {
    let said = |tone: &str, verb: &str, review: &SignedReview| {
        html! {
            p class={ "banner " (tone) } {
                b { (verb) " by " (review.by) } " at " (review.commit.short())
                @if review.note.is_empty() { ", with no note" } @else { ": " (review.note) }
            }
        }
    };
    html! {
        @if let Some(refusal) = &unit.refusal {
            p .banner .rejected { b { "No agent gets this, even with approvals." } " " (refusal) }
        }
        @if let Some(state) = &unit.audit.review {
            @for review in &state.rejections { (said("rejected", "Rejected", review)) }
            @for review in &state.approvals { (said("approved", "Approved", review)) }
            @if state.status == ReviewStatus::Rejected && !state.approvals.is_empty() {
                p .banner { "One rejection overrides any number of approvals." }
            } @else if state.status == ReviewStatus::Pending && !state.approvals.is_empty() {
                p .banner { "It needs " (text::count(state.missing, "more approval")) ", from someone else." }
            }
        }
        @if unit.audit.base.is_some() {
            p .banner .changed { "This project patches the skill. You read and decide on the patched files, not upstream's." }
        }
        @if unit.audit.is_plugin() {
            p .banner .changed { "This is a plugin. One decision covers all of its skills, commands, hooks and servers." }
        }
        @if !is_complete {
            p .banner {
                "This skill's text is left out, because the page reached its limit of 64 MiB. "
                "To review it, pass its id to " code { "skillhold report" } "."
            }
        } @else if let Some(comparison) = &unit.comparison {
            p .banner .changed {
                (text::count(comparison.files.len(), "file")) " changed since " (comparison.name) "."
                @if !comparison.covers_the_rest { " That version has no approval, so read the whole skill." }
            }
        }
    }
}

fn explanation(grant: Grant) -> &'static str {
    match grant {
        Grant::Tools => "While this skill is in use, the agent may use these tools without asking you first.",
        Grant::Hooks => "The agent runs these commands automatically on certain events, such as before each tool call.",
        Grant::Shell => "The agent runs these commands on your machine, without asking, as it loads the skill.",
        Grant::Plugins => "Loading the skill can start these programs or MCP servers, which run with your permissions.",
    }
}

fn grants(unit: &PageUnit<'_>, key: &str) -> Markup {
    let uses = unit.audit.facts().map_or(&[][..], |facts| &facts.grants);
    html! {
        @for grant in unit.audit.grants() {
            @let own: Vec<_> = uses.iter().filter(|found| found.grant == grant).collect();
            @let by_line: Vec<_> = own.chunk_by(|a, b| (&a.path, a.line) == (&b.path, b.line)).collect();
            div .about .grant {
                p { (chip("grant", grant)) (explanation(grant)) }
                ul .places {
                    @for together in by_line.iter().take(MOST_USES) {
                        @let details: Vec<_> = together.iter().map(|found| found.detail.as_str()).collect();
                        li {
                            (place(key, &together[0].path, Some(together[0].line))) code {
                                (text::summary(&details.join(", "), 400))
                            }
                        }
                    }
                    @if by_line.len() > MOST_USES { li .soft { "and " (by_line.len() - MOST_USES) " more" } }
                }
            }
        }
    }
}

/// The script copies the heading to each place in the files.
fn finding(group: &FindingGroup<'_>, key: &str) -> Markup {
    let (rule, level) = (group.rule, group.rule.level());
    html! {
        div .finding data-tone=(level) {
            p {
                @if group.is_accepted { (chip("approved", format_args!("{level}, accepted"))) }
                @else if group.is_mention {
                    (chip(&format!("{level} mention"), format_args!("{level}, probably only mentioned")))
                }
                @else { (chip(level.name(), level)) }
                (rule.title()) " " small { "(" (rule) ")" }
            }
            ul .places {
                @for Finding { path, line, detail, placement, .. } in group.places.iter().map(|place| place.finding) {
                    @let line = (!rule.is_about_file()).then_some(*line);
                    li data-file=(text::line(path.as_str())) data-line=[line]
                        data-detail=[(!rule.quotes_line()).then_some(detail)]
                    {
                        span {
                            (place(key, path, line)) @if let Some(kind) = placement.mention() {
                                " " small { "in " (kind) }
                            }
                        }
                        code { (detail) }
                    }
                }
            }
        }
    }
}

fn place(key: &str, path: &RelPath, line: Option<usize>) -> Markup {
    let (path, number) = (text::line(path.as_str()), line.map(|line| line.to_string()).unwrap_or_default());
    html! {
        a .go href=(address(&[("unit", key), ("file", &path), ("line", &number)])) {
            code { (path) @if line.is_some() { ":" (number) } }
        }
    }
}
