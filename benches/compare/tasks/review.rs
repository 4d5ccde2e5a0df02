//! Audits, signed reviews, the report and the SBOM.

use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::Who::{B3sum, BlankPage, NoPolicy, Ours, Skillcask};
use super::{Scope, Task, baselines, query, reading, rivals};
use crate::browser::Browser;
use crate::call::Ran;
use crate::job::{Job, contains};
use crate::place::Place;
use crate::subject::Subject;
use crate::{Result, ensure};

const STATEMENTS: usize = 50;
/// Opens the last file of the skill at a position, and gives the milliseconds until it is drawn, and its row count.
const OPEN_FILE: &str = "async position => {
    const rows = document.querySelectorAll('#rows > li'), unit = rows[position % rows.length].dataset.key;
    const article = [...document.querySelectorAll('article')].find(own => new URLSearchParams(own.id).get('unit') == unit);
    const file = JSON.parse(article.dataset.files).findLast(file => file.text && file.bytes).path;
    const frame = () => new Promise(done => requestAnimationFrame(() => setTimeout(done)));
    const started = performance.now();
    location.hash = new URLSearchParams({unit, file});
    await new Promise(done => addEventListener('hashchange', done, {once: true}));
    do await frame(); while (document.body.ariaBusy == 'true');
    return [performance.now() - started, document.querySelectorAll('.file.current .row').length];
}";

pub const TASKS: &[Task] = &[
    Task::new("audit", &[(Ours, audit), (B3sum, baselines::b3sum), (Skillcask, rivals::skillcask_audit)]),
    Task::new("review", &[(Ours, review)]),
    Task::new("review --pending", &[(Ours, pending)]),
    Task::new("show, 50 reviews", &[(Ours, show_reviewed), (NoPolicy, reading::show)]).on(Scope::Compared),
    Task::new("report", &[(Ours, report)]),
    Task::new("report, opened in Chromium", &[(Ours, open_report), (BlankPage, open_blank_page)]).on(Scope::Nowhere),
    Task::new("report, size", &[(Ours, |s| Ok(query(s, "report -")?.printing(&s.probe()?.id)))]).on(Scope::Nowhere),
    Task::new("report, a file opens", &[(Ours, open_file)]).on(Scope::Nowhere),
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

fn written_report(subject: &Subject) -> Result<PathBuf> {
    subject.pinned()?.skillhold("report report.html").run()?;
    Ok(subject.pinned()?.path("report.html"))
}

fn open_report(subject: &Subject) -> Result<Job<'_>> {
    Ok(open(written_report(subject)?).printing(&subject.probe()?.id))
}

fn open_blank_page(subject: &Subject) -> Result<Job<'_>> {
    let page = subject.pinned()?.path("blank.html");
    fs::write(&page, "<body aria-busy=false><p id=rows>Nothing</p>")?;
    Ok(open(page).printing("Nothing"))
}

/// In a browser that has just started: from asking for the page until its list is drawn and takes keys.
fn open<'a>(page: PathBuf) -> Job<'a> {
    Job::self_timed(move || {
        let (mut browser, started) = (Browser::start(), Instant::now());
        browser.open(&page, 1280, "light");
        browser.until("document.body.ariaBusy == 'false'");
        browser.eval("new Promise(done => requestAnimationFrame(() => setTimeout(done)))");
        let time = started.elapsed();
        Ok(Ran {
            time,
            stdout: browser.eval("document.querySelector('#rows').textContent").to_string().into(),
            memory: None,
        })
    })
}

/// Each run opens a skill that was not open before.
fn open_file(subject: &Subject) -> Result<Job<'_>> {
    let (mut browser, mut position) = (Browser::start(), 0);
    browser.open(&written_report(subject)?, 1280, "light");
    browser.until("document.body.ariaBusy == 'false'");
    let job = Job::self_timed(move || {
        position += 1;
        let answer = browser.eval(&format!("({OPEN_FILE})({position})"));
        let time = Duration::from_secs_f64(answer[0].as_f64().ok_or("the page gave no time")? / 1e3);
        Ok(Ran { time, stdout: answer[1].to_string().into(), memory: None })
    });
    Ok(job.at_most(100).checked(|rows| ensure(rows != b"0", "the file shows no lines")))
}
