//! `skillhold review` with no names, on a terminal: each pending unit in a pager, then one signing.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anstyle::{AnsiColor, Style};
use console::Term;

use super::pending::{self, PrintedFiles};
use crate::audit::{self, Finding, FindingGroup, Severity, UnitAudit};
use crate::base::error::{Error, IoContext, Result};
use crate::base::text;
use crate::catalog::Catalog;
use crate::cli::Context;
use crate::cli::update::patch::{self, Paint};
use crate::diff::{self, Depth, FileDiff};
use crate::ops::review::{Pending, Signing, SigningKey};
use crate::project::Project;
use crate::trust::{Decision, ReviewStatus};

/// The units to sign, as `ID@DIGEST`, by whether they are rejected and by note.
type Decided = BTreeMap<(bool, String), Vec<String>>;

pub fn run(project: &Project, key: &SigningKey, note: &str, folder: Option<PathBuf>, context: &Context) -> Result<()> {
    // Signing comes last, which is too late to learn of a mistyped path.
    key.path().metadata().at("read the key", key.path())?;
    let mut pending = pending::list(project, &[], Depth::Names, context)?;
    pending.retain(|unit| unit.state.status != ReviewStatus::Rejected);
    if pending.is_empty() {
        context.ui.status("Nothing needs review");
        return Ok(());
    }
    let packs = audit::selected(project, &pending.iter().map(|unit| (unit.pack, unit.digest)).collect())?;
    let audits = packs
        .iter()
        .flat_map(|pack| pack.units.iter().map(move |unit| (unit.digest, (unit, audit::fold([(pack, unit)])))));
    let audits: HashMap<_, _> = audits.collect();
    let mut units: Vec<_> = pending.iter().filter_map(|unit| Some((unit, audits.get(&unit.digest)?))).collect();
    units.sort_by_cached_key(|(_, (_, findings))| std::cmp::Reverse(audit::risk(findings)));

    // Ctrl-C reaches this process as well as the pager or ssh-keygen, and must not take the decisions with it.
    let (interrupted, unusable) = (Arc::default(), |error| Error::io(format!("cannot use the terminal: {error}")));
    signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::clone(&interrupted)).map_err(unusable)?;
    let key_file = matches!(key, SigningKey::File(_)).then(|| key.path());
    let options = [("key", key_file), ("dir", folder.as_deref())].into_iter();
    let options: Vec<_> = options.filter_map(|(name, path)| Some(format!("--{name}={}", path?.display()))).collect();
    let (mut decided, mut read) = (Decided::new(), PrintedFiles::default());
    for (number, (unit, (audit, findings))) in (1..).zip(&units) {
        let title = format!("[{number}/{}] {} of {}", units.len(), pending::name(unit), unit.pack);
        let whole = || diff::files(None, Some(&Catalog::new(project).tree(&title, unit.digest)?), Depth::Lines);
        let files = if unit.since.is_some() {
            unit.files.clone()
        } else {
            whole().inspect_err(|_| show_commands(&decided, &options, context))?
        };
        let mut printed = read.clone();
        let page = render(&title, unit, audit, findings, &files, &mut printed);
        let reply = ask(&title, &page, &interrupted).map_err(unusable);
        let decision = match reply.inspect_err(|_| show_commands(&decided, &options, context))? {
            ReviewerReply::Skip => continue,
            ReviewerReply::Finish => break,
            ReviewerReply::Cancel => {
                context.ui.status("Nothing was signed");
                context.exit_with(130);
                show_commands(&decided, &options, context);
                return Ok(());
            }
            ReviewerReply::Approve => (false, note.to_owned()),
            ReviewerReply::Reject(why) => (true, why),
        };
        // A file of a skipped unit may not have been read, so it is shown again.
        read = printed;
        decided.entry(decision).or_default().push(unit.exact_name());
    }
    if decided.is_empty() {
        context.ui.status("Nothing was decided, so nothing was signed");
    }
    while let Some(((is_rejection, note), names)) = decided.first_key_value() {
        let verdict = if *is_rejection { Decision::Reject } else { Decision::Approve };
        let signing = Signing {
            names: names.clone(),
            verdict,
            note: note.clone(),
            key: key.path().into(),
            folder: folder.clone(),
        };
        super::sign(project, &signing, decided.len() == 1, context)
            .inspect_err(|_| show_commands(&decided, &options, context))?;
        decided.pop_first();
    }
    Ok(())
}

/// A mistyped passphrase must not cost a morning's decisions.
fn show_commands(decided: &Decided, options: &[String], context: &Context) {
    for ((is_rejection, note), names) in decided {
        let note = Some(format!("--note={note}")).filter(|_| !note.is_empty());
        let options = options.iter().map(String::as_str).chain(is_rejection.then_some("--reject"));
        let options = options.chain(note.as_deref()).chain(["--"]);
        let words = shlex::try_join(options.chain(names.iter().map(String::as_str))).unwrap_or_default();
        context.ui.hint(&format!("to sign what you decided, run: skillhold review {words}"));
    }
}

enum ReviewerReply {
    Approve,
    Reject(String),
    Skip,
    Finish,
    Cancel,
}

fn ask(title: &str, page: &str, interrupted: &AtomicBool) -> std::io::Result<ReviewerReply> {
    let terminal = Term::stderr();
    show(page, interrupted)?;
    // Each answer ends with Enter. Acting on single keys would take the letters of a note for the next decisions.
    let answer = |question: &str| {
        terminal.write_str(question)?;
        // Unlike `read_line`, this returns at Ctrl-C.
        match terminal.read_line_initial_text("") {
            Err(error) if error.kind() == std::io::ErrorKind::Interrupted => Ok(None),
            line => line.map(|line| Some(line.trim().to_owned())),
        }
    };
    let question = format!("{}: [a]pprove, [r]eject, [s]kip, [v]iew again, or [d]one and sign? ", text::line(title));
    loop {
        let Some(typed) = answer(&question)? else { return Ok(ReviewerReply::Cancel) };
        match typed.to_lowercase().as_str() {
            "a" | "approve" => return Ok(ReviewerReply::Approve),
            "r" | "reject" => return Ok(answer("Why? ")?.map_or(ReviewerReply::Cancel, ReviewerReply::Reject)),
            "s" | "skip" => return Ok(ReviewerReply::Skip),
            "d" | "done" => return Ok(ReviewerReply::Finish),
            "v" | "view" => show(page, interrupted)?,
            _ => {}
        }
    }
}

/// Shows `page` in `PAGER`, or in `less`. With neither, it is printed. Ctrl-C only leaves the pager.
fn show(page: &str, interrupted: &AtomicBool) -> std::io::Result<()> {
    interrupted.store(false, Ordering::Relaxed);
    let pager =
        std::env::var("PAGER").ok().and_then(|pager| shlex::split(&pager)).unwrap_or_else(|| vec!["less".into()]);
    let child = pager.split_first().and_then(|(program, args)| {
        // As git does: colours pass, and a short text needs no key to leave it.
        let options = std::env::var_os("LESS").unwrap_or_else(|| "FRX".into());
        Command::new(program).args(args).env("LESS", options).stdin(Stdio::piped()).spawn().ok()
    });
    if let Some(mut child) = child {
        // The reader may leave the pager before it has taken all of the text.
        let _ = child.stdin.take().map(|mut input| input.write_all(page.as_bytes()));
        if child.wait()?.success() || interrupted.load(Ordering::Relaxed) {
            return Ok(());
        }
    }
    std::io::stdout().write_all(page.as_bytes())
}

fn render(
    title: &str,
    unit: &Pending<'_>,
    audit: &UnitAudit,
    findings: &[FindingGroup<'_>],
    files: &[FileDiff],
    printed: &mut PrintedFiles,
) -> String {
    let (paint, mut out, plain) = (Paint::for_stdout(), String::new(), Style::new());
    paint.line(&mut out, plain.bold(), &format!("{title}: {}; {}", pending::amount(unit), pending::reviews(unit)));
    paint.line(&mut out, plain, &text::summary(&audit.description(), 400));
    if audit.base.is_some() {
        paint.line(&mut out, plain, "This project patches this skill. These are the patched files.");
    }
    for grant in audit.grants() {
        paint.line(&mut out, plain, &format!("It {} (grant `{grant}`).", grant.effect()));
    }
    for group in findings.iter().filter(|group| group.rule.level() >= Severity::Medium) {
        let places = group.places.iter().map(|place| format!("{}:{}", place.finding.path, place.finding.line));
        let Some(first) = group.places.first() else { continue };
        paint.line(
            &mut out,
            colour(first.finding),
            &format!("{}, at {}", describe(first.finding), text::some_of(places, 5)),
        );
    }
    let mut by_line: HashMap<_, Vec<_>> = HashMap::new();
    for found in
        audit.findings.iter().filter(|found| found.rule.level() > Severity::Info && !found.rule.is_about_file())
    {
        by_line.entry((&found.path, found.line)).or_default().push(found);
    }
    let mut seen = HashSet::new();
    let first = files.iter().filter(|file| file.path.as_str() == crate::model::SKILL_FILE);
    for file in first.chain(files).filter(|file| seen.insert(&file.path)) {
        let mode =
            file.new_mode().map_or("", |executable| if executable { ", executable" } else { ", no longer executable" });
        out.push('\n');
        paint.line(
            &mut out,
            plain.bold().underline(),
            &format!("{} ({}, {}{mode})", file.path, file.status.name(), patch::amount(file)),
        );
        if let Some(why) = printed.why_not_print(&format!("{} of {}", file.path, pending::name(unit)), file) {
            paint.line(&mut out, plain.dimmed(), &why);
            continue;
        }
        let mut number = 0;
        for line in file.patch.split_terminator('\n') {
            let (sign, rest) = line.split_at_checked(1).unwrap_or_default();
            match sign {
                "@" => {
                    let start =
                        rest.split('+').nth(1).and_then(|new| new.split([',', ' ']).next()?.parse::<usize>().ok());
                    number = start.unwrap_or(1).saturating_sub(1);
                    if number > 0 {
                        paint.line(&mut out, plain.dimmed(), "    ⋮");
                    }
                }
                "-" => paint.line(&mut out, AnsiColor::Red.on_default(), &format!("      - {rest}")),
                "\\" => {}
                _ => {
                    number += 1;
                    let is_added = sign == "+" && file.from.is_some();
                    let (style, sign) = if is_added { (AnsiColor::Green.on_default(), '+') } else { (plain, ' ') };
                    paint.line(&mut out, style, &format!("{number:>5} {sign} {rest}"));
                    for found in by_line.get(&(&file.path, number)).into_iter().flatten() {
                        paint.line(&mut out, colour(found), &format!("    ^ {}", describe(found)));
                    }
                }
            }
        }
    }
    out
}

fn describe(found: &Finding) -> String {
    let mention = if found.placement.is_mention() { ", probably only mentioned" } else { "" };
    format!("{}{mention}: {}", found.rule.level(), found.rule.title())
}

fn colour(found: &Finding) -> Style {
    crate::cli::audit::colour(found.rule.level())
}
