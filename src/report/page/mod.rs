//! The report: one HTML page that loads nothing, on which a reviewer reads skills and decides on them.
//!
//! `maud` escapes all text, and the scripts add pack text only as text nodes.

mod article;
mod changes;
mod files;
mod overview;
mod texts;

use std::borrow::Cow;
use std::collections::HashMap;

use base64::Engine;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest as _, Sha256};

pub use self::changes::Changes;
use self::texts::Texts;
use crate::audit::{self, FindingGroup, PackAudit, Severity, UnitAudit};
use crate::base::error::Result;
use crate::base::{limits, text};
use crate::catalog::Catalog;
use crate::diff::{self, Depth, FileDiff};
use crate::model::{Digest, GitId};
use crate::trust::{Gate, ReviewStatus};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str =
    concat!(include_str!("texts.js"), include_str!("saved.js"), include_str!("viewer.js"), include_str!("page.js"));

/// What the page shows.
pub struct PageInput<'a> {
    /// The packs, with their findings.
    pub packs: &'a [PackAudit],
    /// For a tree that has an approved earlier version: its commit, and what changed since.
    pub since_approval: HashMap<Digest, (GitId, &'a [FileDiff])>,
    /// What `--since` found.
    pub changes: Option<Changes<'a>>,
    /// Whether the user named the units. Then the text of approved ones is included too.
    pub is_narrowed: bool,
}

/// One unit on the page.
struct PageUnit<'a> {
    pack: &'a PackAudit,
    audit: &'a UnitAudit,
    findings: Vec<FindingGroup<'a>>,
    comparison: Option<Comparison<'a>>,
    /// Whether `--since` found that it was added.
    is_new: bool,
    /// Why the policy refuses it, whatever reviewers decide.
    refusal: Option<String>,
}

/// The earlier version that a unit is compared with.
struct Comparison<'a> {
    /// What the page calls it.
    name: String,
    /// Whether a review covers what did not change, so that only the changes need reading.
    covers_the_rest: bool,
    files: Cow<'a, [FileDiff]>,
}

impl<'a> PageUnit<'a> {
    fn new(
        pack: &'a PackAudit,
        audit: &'a UnitAudit,
        input: &PageInput<'a>,
        since: &changes::ByUnit<'a>,
        catalog: &Catalog<'_>,
        rules: &Gate,
    ) -> Result<Self> {
        let since = since.of(pack, audit).zip(input.changes);
        let earlier = |name: String, files| Comparison { name, covers_the_rest: audit.is_accepted(), files };
        let comparison = match (input.since_approval.get(&audit.digest), since, audit.base) {
            (Some(&(commit, files)), ..) => {
                let name = format!("the version that was approved at {}", commit.short());
                Some(Comparison { name, covers_the_rest: true, files: files.into() })
            }
            (_, Some((Some(files), changes)), _) => Some(earlier(changes.since.to_owned(), files.into())),
            (.., Some(base)) => {
                let name = audit.id().unwrap_or_default();
                let (old, new) = (catalog.tree(name, base)?, catalog.tree(name, audit.digest)?);
                Some(earlier(
                    "upstream's version".to_owned(),
                    diff::files(Some(&old), Some(&new), Depth::Lines)?.into(),
                ))
            }
            _ => None,
        };
        let is_new = comparison.is_none() && since.is_some();
        let refusal = refusal(catalog, pack, audit, rules);
        Ok(Self { pack, audit, findings: audit::fold([(pack, audit)]), comparison, is_new, refusal })
    }

    fn name(&self) -> String {
        self.audit.label().unwrap_or_else(|| "Shared files".to_owned())
    }

    /// Its name in the address.
    fn key(&self) -> String {
        unit_key(&self.pack.name, self.audit.label().as_deref())
    }

    fn is_undecided(&self) -> bool {
        matches!(self.audit.status(), ReviewStatus::Pending | ReviewStatus::Unreviewed)
    }

    fn is_changed(&self) -> bool {
        self.is_new || self.comparison.is_some()
    }

    /// The findings of `level` that no review covers.
    fn open(&self, level: Severity) -> impl Iterator<Item = &FindingGroup<'a>> {
        self.findings.iter().filter(move |group| !group.is_accepted && group.rule.level() == level)
    }
}

fn refusal(catalog: &Catalog<'_>, pack: &PackAudit, audit: &UnitAudit, rules: &Gate) -> Option<String> {
    let origin = pack.pin.as_ref()?;
    let pin = catalog.pin(&origin.pack).ok()?.revisions().find(|pin| pin.revision.commit == origin.commit)?;
    let verdict = match audit.id() {
        Some(id) => pin.skill(id)?.with_builds().find(|build| build.locked.tree == audit.digest)?.admit(rules),
        None => pin.admit_shared(rules),
    };
    verdict.err().map(|error| error.to_string())
}

fn unit_key(pack: &str, id: Option<&str>) -> String {
    text::line(&format!("{pack}/{}", id.unwrap_or_default())).into_owned()
}

/// An address inside the page.
fn address(keys: &[(&str, &str)]) -> String {
    format!("#{}", url::form_urlencoded::Serializer::new(String::new()).extend_pairs(keys).finish().replace("%2F", "/"))
}

/// A small coloured label. `tone` is a class of the style sheet.
fn chip(tone: &str, label: impl std::fmt::Display) -> Markup {
    html! { span class={ "chip " (tone) } { (label) } " " }
}

/// The page. The same input gives the same bytes.
pub fn page(catalog: &Catalog<'_>, input: &PageInput<'_>) -> Result<String> {
    let since = changes::ByUnit::new(input.changes);
    let audits = input.packs.iter().flat_map(|pack| pack.units.iter().map(move |audit| (pack, audit)));
    let files = audits.clone().map(|(_, audit)| audit.tree.entries().len()).sum::<usize>();
    let fits = limits::REPORT_SKILLS.check(audits.clone().count(), "the report");
    fits.and(limits::REPORT_FILES.check(files, "the report"))
        .map_err(|error| error.hint("name the packs or skills to show"))?;
    let rules = catalog.gate()?.without_reviews();
    let units = audits.map(|(pack, audit)| PageUnit::new(pack, audit, input, &since, catalog, &rules));
    let mut units = units.collect::<Result<Vec<_>>>()?;
    units.sort_by_cached_key(|unit| {
        let first = (unit.is_undecided(), !unit.audit.is_accepted(), audit::risk(&unit.findings));
        (std::cmp::Reverse(first), unit.audit.id().is_none(), unit.audit.id())
    });
    let texts = Texts::collect(catalog, &units, input.is_narrowed)?;
    let files = files::describe(&units, &texts);
    let body = html! {
        (top_bar(input))
        main {
            p #unsaved .banner hidden { "This browser does not let the page save your marks, so a reload loses them." }
            (overview::overview(input, &units, &texts))
            @for (unit, files) in units.iter().zip(&files) { (article::article(unit, files, texts.is_complete(unit))) }
            div #viewer .while-reading { nav #file-links aria-label="Files" {} div #files {} }
        }
        footer .soft .in-list {
            "Made by skillhold " (env!("CARGO_PKG_VERSION")) ". "
            "Findings show where to look. A skill without findings can still be unsafe."
        }
        (decision_bar())
        (dialogs())
    };
    // Even if some text were to become markup, this policy lets it neither run nor load anything.
    let policy = format!(
        "default-src 'none'; style-src '{}'; script-src '{}'; base-uri 'none'; form-action 'none'; \
         require-trusted-types-for 'script'",
        source_hash(STYLE),
        source_hash(SCRIPT)
    );
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta http-equiv="x-dns-prefetch-control" content="off";
                meta name="referrer" content="no-referrer";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Skill review" }
                style { (PreEscaped(STYLE)) }
            }
            body {
                // One pass over the finished markup, so that no field can keep a hidden character.
                (Rest { body: &text::block(&body.0), chunks: &texts.chunks })
            }
        }
        "\n"
    };
    Ok(page.into_string())
}

/// The bulk of the page. It takes its room at once, since a string that grows can need twice its size.
struct Rest<'a> {
    body: &'a str,
    chunks: &'a [String],
}

impl maud::Render for Rest<'_> {
    fn render_to(&self, page: &mut String) {
        const TAGS: usize = 100;
        let chunks: usize = self.chunks.iter().map(|chunk| chunk.len() + TAGS).sum();
        page.reserve_exact(self.body.len() + chunks + SCRIPT.len() + TAGS);
        page.push_str(self.body);
        for chunk in self.chunks {
            html! { script .chunk type="application/octet-stream" { (chunk) } }.render_to(page);
        }
        html! { script { (PreEscaped(SCRIPT)) } }.render_to(page);
    }
}

/// A browser hashes the source with its line endings made LF.
fn source_hash(source: &str) -> String {
    format!("sha256-{}", base64::prelude::BASE64_STANDARD.encode(Sha256::digest(source.replace("\r\n", "\n"))))
}

fn top_bar(input: &PageInput<'_>) -> Markup {
    html! {
        header #top .bar {
            nav .in-list {
                h1 { "Skill review" }
                @if input.changes.is_some() { a .go href="#at=changes" { "Changes" } }
                a .go href="#at=packs" { "Packs" }
            }
            nav .while-reading {
                a .go href="#unit=" { "← List" }
                b #open-name {}
                span #position .soft .wide-only {}
            }
            button #previous .while-reading aria-label="Previous skill" title="Previous skill (k)" { "‹" }
            button #next .while-reading aria-label="Next skill" title="Next skill (j)" { "›" }
            button #show-keys .needs-script .wide-only title="Keys (?)" { "Keys" }
            button #show-commands .needs-script title="The commands that sign your decisions (s)" {
                "Sign (" span #marked { "0" } ")"
            }
        }
    }
}

fn decision_bar() -> Markup {
    html! {
        section #decision .bar .while-reading aria-label="Your decision" {
            span #read-count .soft .wide-only {}
            input #note aria-label="Note" placeholder="Note" autocomplete="off";
            button #reject title="Mark to reject (r)" { "Reject" }
            button #approve title="Mark to approve (a)" { "Approve" }
            span #said .spoken role="status" {}
        }
    }
}

fn dialogs() -> Markup {
    const KEYS: [(&[&str], &str); 10] = [
        (&["j", "k"], "Next and previous skill"),
        (&["Enter"], "Open the skill"),
        (&["n", "p"], "Next and previous file"),
        (&["f", "F"], "Next and previous finding"),
        (&["v"], "Mark the file as read, and go to the next"),
        (&["a", "r"], "Mark the skill to approve or to reject; press again to undo"),
        (&["c"], "Write a note"),
        (&["u"], "Back to the list"),
        (&["/"], "Search"),
        (&["s"], "Show the commands that sign"),
    ];
    html! {
        dialog #sign aria-labelledby="sign-title" {
            h2 #sign-title { "Sign your decisions" }
            p #tally {}
            p .without-marks { "Open a skill, read it, and mark it to approve or to reject." }
            p #shared-waiting .banner hidden {
                "A pack's shared files need an approval of their own. Still undecided:" span {}
            }
            p .with-marks {
                "Your decisions count only after you run this in the project, in a POSIX shell. "
                "Each command fails if the pinned files differ from those on this page. "
                "Add " code { "--key KEY" } " unless git's " code { "user.signingkey" } " is your SSH key."
            }
            pre #commands .with-marks tabindex="0" {}
            form method="dialog" {
                button #copy .primary .with-marks type="button" { "Copy" }
                button #clear .with-marks type="button" { "Remove my marks" }
                button { "Close" }
            }
        }
        dialog #keys aria-labelledby="keys-title" {
            h2 #keys-title { "Keys" }
            dl { @for (keys, effect) in KEYS { dt { @for key in keys { kbd { (key) } " " } } dd { (effect) } } }
            form method="dialog" { button { "Close" } }
        }
    }
}
