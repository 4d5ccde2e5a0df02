//! The first screen: counts that are links, the filters, the list of units, and the packs.

use maud::{Markup, html};

use super::texts::Texts;
use super::{PageInput, PageUnit, address, changes, chip};
use crate::audit::{PackAudit, PackOrigin, Severity, UnitCount};
use crate::base::text;
use crate::model::Grant;
use crate::trust::ReviewStatus;

const LEVELS: [Severity; 3] = [Severity::High, Severity::Medium, Severity::Low];

pub(super) fn overview(input: &PageInput<'_>, units: &[PageUnit<'_>], texts: &Texts) -> Markup {
    let count = UnitCount::of(units.iter().map(|unit| unit.audit));
    html! {
        div .in-list {
            noscript { p .banner { "JavaScript is off. You can read the findings below, but not the files." } }
            p #gone .banner hidden { "The link points to a skill that is not on this page." }
            @if units.iter().any(|unit| unit.audit.status() == ReviewStatus::Unreviewed) {
                p .banner {
                    "No policy lists signers, so reviews have no effect yet. You can still read and sign. Then set "
                    code { "signers" } " in the " code { "[policy]" } " table of packs.toml."
                }
            }
            p .soft {
                (count) " from " (text::count(input.packs.len(), "pack"))
                @if units.iter().any(|unit| unit.audit.id().is_none()) { ", and their shared files" } ", checked against packs.lock"
            }
            (tiles(units))
            (filters(input.packs))
            div .card .skills {
                div .line .head {
                    span { "Skills " output #count {} } span { "Grants" } span { "Open findings" } span { "Review" }
                }
                ul #rows { @for unit in units { (row(unit, input.packs.len() > 1, texts.is_complete(unit))) } }
                p #no-match .remark hidden { "No skill matches. " a href="#" { "Clear the filters" } }
                @if units.is_empty() { p .remark { "Nothing is pinned." } }
            }
            @if let Some(since) = input.changes { (changes::section(since, units, input.is_narrowed)) }
            (packs(input.packs, units))
        }
    }
}

/// Each count is the length of the list that its link opens.
fn tiles(units: &[PageUnit<'_>]) -> Markup {
    let count = |test: &dyn Fn(&PageUnit<'_>) -> bool| units.iter().filter(|unit| test(unit)).count();
    let with_level = |level| count(&|unit| unit.open(level).next().is_some());
    let with_status = |status| count(&|unit| unit.audit.status() == status);
    let tiles = [
        (("level", "high"), with_level(Severity::High), "with high findings"),
        (("level", "medium"), with_level(Severity::Medium), "with medium findings"),
        (("grant", "any"), count(&|unit| !unit.audit.grants().is_empty()), "with grants"),
        (("changed", "yes"), count(&|unit| unit.is_changed()), "changed"),
        (("status", "rejected"), with_status(ReviewStatus::Rejected), "rejected"),
        (("status", "approved"), with_status(ReviewStatus::Approved), "approved"),
    ];
    html! {
        ul .tiles {
            li {
                a .card href="#status=undecided" { b #undecided { (count(&|unit| unit.is_undecided())) } "to review" }
            }
            @for (filter, count, label) in tiles {
                li class=[(count > 0).then_some(filter.1)] {
                    a .card href=(address(&[filter])) { b { (count) } (label) }
                }
            }
        }
    }
}

fn filters(packs: &[PackAudit]) -> Markup {
    html! {
        form #filters role="search" autocomplete="off" {
            button #start .primary type="button" { "Start reading" }
            input name="q" type="search" aria-label="Search" placeholder="Search ids, file names and text";
            select name="status" aria-label="Status" {
                option value="" { "Any status" }
                option value="undecided" { "To review" }
                option value="marked" { "Marked by me" }
                option value="approved" { "Approved" }
                option value="rejected" { "Rejected" }
            }
            select name="level" aria-label="Finding level" {
                option value="" { "Any findings" }
                @for level in LEVELS { option value=(level) { "With " (level) } }
                option value="none" { "None above low" }
            }
            select name="grant" aria-label="Grant" {
                option value="" { "Any grants" }
                option value="any" { "With a grant" }
                @for grant in Grant::ALL { option value=(grant) { "With " (grant) } }
                option value="none" { "Without grants" }
            }
            select name="pack" aria-label="Pack" {
                option value="" { "Any pack" }
                @for pack in packs { option value=(pack.name) { (pack.name) } }
            }
            label { input name="changed" type="checkbox" value="yes"; " Changed" }
        }
    }
}

fn row(unit: &PageUnit<'_>, names_pack: bool, is_complete: bool) -> Markup {
    let (audit, grants) = (unit.audit, unit.audit.grants());
    let mut levels: Vec<_> =
        LEVELS.into_iter().filter(|level| unit.open(*level).next().is_some()).map(Severity::name).collect();
    if levels.iter().all(|level| *level == Severity::Low.name()) {
        levels.push("none");
    }
    let kinds: Vec<_> =
        grants.iter().map(|grant| grant.name()).chain([if grants.is_empty() { "none" } else { "any" }]).collect();
    let pack = unit.pack.pin.as_ref().map_or(unit.pack.name.as_str(), |pin| pin.pack.as_str());
    let target = format!("{}@{}", audit.id().unwrap_or(pack), audit.digest);
    html! {
        li .line data-key=(unit.key()) data-id=(unit.name()) data-target=(target) data-pack=(unit.pack.name)
            data-status=(audit.status()) data-levels=(levels.join(" ")) data-grants=(kinds.join(" "))
            data-changed=[unit.is_changed().then_some("yes")]
            data-shared[audit.id().is_none()] data-incomplete[!is_complete]
        {
            div {
                a .name .go href=(address(&[("unit", &unit.key())])) { (unit.name()) } " "
                small { @if names_pack { (unit.pack.name) " · " } (text::count(audit.tree.entries().len(), "file")) }
                small .clip { (text::summary(&audit.description(), 160)) }
            }
            span .chips { @for grant in &grants { (chip("grant", grant)) } }
            span .chips {
                @for level in LEVELS {
                    @let mentions = unit.open(level).filter(|group| group.is_mention).count();
                    @let others = unit.open(level).count() - mentions;
                    @if others > 0 { (chip(level.name(), format_args!("{others} {level}"))) }
                    @if mentions > 0 {
                        (chip(&format!("{level} mention"), format_args!("{mentions} {level}, mentioned")))
                    }
                }
            }
            span .chips { (status(unit)) span .chip .mark {} }
            div .hits {}
        }
    }
}

/// The outcome of its reviews, and whether it changed, is patched or is a plugin.
pub(super) fn status(unit: &PageUnit<'_>) -> Markup {
    let status = unit.audit.status().to_string();
    let halfway =
        unit.audit.review.as_ref().filter(|state| state.status == ReviewStatus::Pending && !state.approvals.is_empty());
    html! {
        @match halfway {
            Some(state) => (chip(&status, format_args!("needs {} more", state.missing))),
            None => (chip(&status, &status)),
        }
        @if unit.refusal.is_some() { (chip("rejected", "refused by policy")) }
        @if unit.is_changed() { (chip("changed", if unit.is_new { "new" } else { "changed" })) }
        @if unit.audit.base.is_some() { (chip("changed", "patched")) }
        @if unit.audit.is_plugin() { (chip("grant", "plugin")) }
    }
}

fn packs(packs: &[PackAudit], units: &[PageUnit<'_>]) -> Markup {
    html! {
        h2 id="at=packs" { "Packs" }
        div .card .packs {
            div .line .head { span { "Pack" } span { "Source" } span { "Skills with open findings" } span { "Review" } }
            @for pack in packs { @if let Some(pin) = &pack.pin { (pack_row(pack, pin, units)) } }
        }
    }
}

fn pack_row(pack: &PackAudit, pin: &PackOrigin, units: &[PageUnit<'_>]) -> Markup {
    let own: Vec<_> = units.iter().filter(|unit| std::ptr::eq(unit.pack, pack)).collect();
    let link = |filter: (&str, &str), tone: &str, label: &str, test: &dyn Fn(&PageUnit<'_>) -> bool| {
        let count = own.iter().filter(|unit| test(unit)).count();
        html! {
            @if count > 0 {
                a class={ "chip " (tone) } href=(address(&[filter, ("pack", &pack.name)])) { (count) " " (label) }
            }
        }
    };
    let url = pin.url.canonical();
    html! {
        div .line {
            div {
                h3 { a href=(address(&[("pack", &pack.name)])) { (pin.label) } " " (chip("", &pin.category)) }
                small {
                    (pack.name) " · " (UnitCount::of(&pack.units))
                    @if let Some(licence) = &pack.licence { " · " (licence) }
                }
            }
            div {
                @match url.strip_prefix("https://") {
                    Some(rest) => a href=(url) { (rest) },
                    None => (pin.url),
                }
                br;
                small {
                    @if let Some(rev) = pin.rev.as_ref().filter(|rev| **rev != pin.commit.to_string()) { (rev) " · " }
                    code { (pin.commit) }
                }
            }
            span .chips {
                @for level in LEVELS {
                    @let name = level.name();
                    (link(("level", name), name, name, &|unit| unit.open(level).next().is_some()))
                }
            }
            span .chips {
                @for status in [ReviewStatus::Rejected, ReviewStatus::Approved] {
                    @let name = status.to_string();
                    (link(("status", &name), &name, &name, &|unit| unit.audit.status() == status))
                }
                (link(("status", "undecided"), "pending", "undecided", &|unit| unit.is_undecided()))
            }
        }
    }
}
