//! Audits, signed reviews, the report and the SBOM.

use std::fs;

use super::Who::{B3sum, BlankPage, NoPolicy, Ours, Skillcask};
use super::{Scope, Task, baselines, query, reading, rivals};
use crate::job::{Job, contains};
use crate::place::Place;
use crate::subject::Subject;
use crate::{Result, ensure};

const STATEMENTS: usize = 50;
/// The page loads nothing, and no name resolves, so the browser reaches no host either.
const CHROMIUM: &str = "--headless --disable-gpu --no-first-run --disable-background-networking \
                        --disable-component-update --user-data-dir=profile --dump-dom";

pub const TASKS: &[Task] = &[
    Task::new("audit", &[(Ours, audit), (B3sum, baselines::b3sum), (Skillcask, rivals::skillcask_audit)]),
    Task::new("review", &[(Ours, review)]),
    Task::new("review --pending", &[(Ours, pending)]),
    Task::new("show, 50 reviews", &[(Ours, show_reviewed), (NoPolicy, reading::show)]).on(Scope::Compared),
    Task::new("report", &[(Ours, report)]),
    Task::new("report, opened in Chromium", &[(Ours, open_report), (BlankPage, open_blank_page)]).on(Scope::Nowhere),
    Task::new("sbom", &[(Ours, |s| Ok(query(s, "sbom")?.printing("CycloneDX").printing(&s.probe()?.id)))]),
];

fn audit(subject: &Subject) -> Result<Job<'_>> {
    Ok(query(subject, "audit")?.printing(format!("{} skill", subject.skill_count()?)))
}

/// A second checkout, whose policy asks for a review by the holder of the file `key`.
fn under_policy(subject: &Subject) -> Result<Place> {
    let place = subject.pinned()?.second_checkout()?;
    place.call("ssh-keygen", "-q -t ed25519 -f key -N").arg("").run()?;
    let key = fs::read_to_string(place.path("key.pub"))?;
    fs::write(place.path("allowed_signers"), format!("reviewer@example.com {key}"))?;
    let manifest = fs::read_to_string(place.path("packs.toml"))?;
    fs::write(place.path("packs.toml"), manifest + "\n[policy]\nsigners = \"allowed_signers\"\n")?;
    Ok(place)
}

fn review(subject: &Subject) -> Result<Job<'_>> {
    let (place, pack) = (under_policy(subject)?, subject.pack()?);
    let (statements, refused) = (place.path("packs.reviews"), place.skillhold("show").arg(&pack.probe.id));
    Ok(Job::of(place.skillhold("review --key key").arg(&pack.name))
        .after(move || {
            let _ = fs::remove_dir_all(&statements);
            ensure(refused.run().is_err(), "the skill needs no review")
        })
        .checked(move |_| contains(&place.skillhold("show").arg(&pack.probe.id).run()?.stdout, &pack.probe.text)))
}

fn pending(subject: &Subject) -> Result<Job<'_>> {
    Ok(Job::of(under_policy(subject)?.skillhold("review --pending")).printing(&subject.probe()?.id))
}

/// Each statement approves one skill, and the last is for the one that is shown.
fn show_reviewed(subject: &Subject) -> Result<Job<'_>> {
    let (place, pack) = (under_policy(subject)?, subject.pack()?);
    let others = pack.skills.iter().map(|(id, _)| id).cycle().take(STATEMENTS - 1);
    for (number, id) in others.chain([&pack.probe.id]).enumerate() {
        place.skillhold(&format!("review {id} --key key --note {number}")).run()?;
    }
    Ok(Job::of(place.skillhold("show").arg(&pack.probe.id)).printing(&pack.probe.text))
}

fn report(subject: &Subject) -> Result<Job<'_>> {
    let (page, probe) = (subject.pinned()?.path("report.html"), subject.probe()?);
    Ok(query(subject, "report report.html")?.checked(move |_| contains(&fs::read(&page)?, probe.id.as_bytes())))
}

fn open_report(subject: &Subject) -> Result<Job<'_>> {
    subject.pinned()?.skillhold("report report.html").run()?;
    Ok(open(subject, "report.html")?.printing(&subject.probe()?.id))
}

fn open_blank_page(subject: &Subject) -> Result<Job<'_>> {
    fs::write(subject.pinned()?.path("blank.html"), "<p>Nothing</p>")?;
    Ok(open(subject, "blank.html")?.printing("<p>Nothing</p>"))
}

/// Starts the browser, loads the page, runs its script and prints the result.
fn open<'a>(subject: &Subject, page: &str) -> Result<Job<'a>> {
    let place = subject.pinned()?;
    // Chromium will not start as root with its sandbox on.
    let as_root = rustix::process::geteuid().is_root().then_some("--no-sandbox");
    let browser = place.call("chromium", CHROMIUM).arg("--host-resolver-rules=MAP * ~NOTFOUND").args(as_root);
    Ok(Job::of(browser.arg(format!("file://{}", place.path(page).display()))))
}
