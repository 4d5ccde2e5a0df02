//! The Markdown tables.

use crate::measure::{DELAY, Measurement, Outcome};
use crate::suite::{CLONE, SCIENTIFIC, SLIM, TEN_THOUSAND, THOUSAND};
use crate::targets::Metric::{self, Memory, Received, Time};
use crate::targets::{self, Target};
use crate::tasks::{self, Who};
use crate::units;

const FAILED: &str = "**failed**";

/// One task on one subject.
pub struct Row {
    pub subject: String,
    pub task: &'static str,
    pub results: Vec<(Who, Outcome)>,
}

impl Row {
    fn outcome(&self, who: Who) -> Option<&Outcome> {
        self.results.iter().find(|(own, _)| *own == who).map(|(_, outcome)| outcome)
    }

    fn value(&self, who: Who, metric: Metric) -> Option<f64> {
        metric.of(self.outcome(who)?.as_ref().ok()?)
    }

    fn cell(&self, who: Who, metric: Metric) -> String {
        match self.outcome(who) {
            Some(Err(_)) => FAILED.to_owned(),
            _ => self.value(who, metric).map(|value| metric.show(value)).unwrap_or_default(),
        }
    }

    /// Our time, with our memory where that is known.
    fn cost(&self) -> String {
        let memory = self.value(Who::Ours, Memory).map(|bytes| format!(", {}", units::bytes(bytes)));
        self.cell(Who::Ours, Time) + &memory.unwrap_or_default()
    }

    fn measured(&self) -> impl Iterator<Item = (Who, &Measurement)> {
        self.results.iter().filter_map(|(who, outcome)| Some((*who, outcome.as_ref().ok()?)))
    }

    pub fn failures(&self) -> impl Iterator<Item = (Who, String)> {
        self.results
            .iter()
            .filter_map(|(who, outcome)| Some((*who, skillhold::escaped(outcome.as_ref().err()?).replace('\n', " "))))
    }

    /// One line, to show progress.
    pub fn summary(&self) -> String {
        let times = self.measured().map(|(who, one)| format!("{} {} ×{}", who.name(), self.cell(who, Time), one.runs));
        let failures = self.failures().map(|(who, why)| format!("{} FAILED: {why}", who.name()));
        format!("{}/{}: {}", self.subject, self.task, times.chain(failures).collect::<Vec<_>>().join("; "))
    }
}

pub fn render(rows: &[Row]) -> String {
    let head = ["Task", "On", "Ours", "Baseline", "Ratio", "Target", "Result"];
    let everyday = targets::EVERYDAY.into_iter().flat_map(targets::everyday);
    let everyday = table("Real packs, against skillcask", &head, everyday.filter_map(|target| judge(&target, rows)));
    let judged = targets::SECTIONS
        .iter()
        .map(|(title, targets)| table(title, &head, targets.iter().filter_map(|target| judge(target, rows))));
    let networks = rows.chunk_by(|one, next| one.subject == next.subject).map(network);
    let others = [scaling(rows), survey(rows), comparisons(rows)].into_iter().chain(networks).chain([failures(rows)]);
    [everyday].into_iter().chain(judged).chain(others).collect()
}

fn find<'a>(rows: &'a [Row], subject: &str, task: &str) -> Option<&'a Row> {
    rows.iter().find(|row| row.subject == subject && row.task == task)
}

fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "**missed**" }
}

fn judge(target: &Target, rows: &[Row]) -> Option<Vec<String>> {
    let &Target(subject, task, metric, goal) = target;
    let row = find(rows, subject, task)?;
    let other = target.beside().and_then(|who| row.value(who, metric));
    let (ratio, result) = match row.value(Who::Ours, metric).and_then(|ours| goal.judge(metric, ours, other)) {
        Some((ratio, is_met)) => (ratio, verdict(is_met)),
        None if target.beside().is_some_and(|who| row.outcome(who).is_none()) => (String::new(), "not run"),
        None => (String::new(), FAILED),
    };
    let label = if metric == Time { task.to_owned() } else { format!("{task}: {}", metric.name()) };
    let baseline = target.beside().map(|who| format!("{} {}", who.name(), row.cell(who, metric))).unwrap_or_default();
    Some(vec![
        label,
        subject.into(),
        row.cell(Who::Ours, metric),
        baseline,
        ratio,
        goal.describe(metric),
        result.into(),
    ])
}

fn scaling(rows: &[Row]) -> String {
    let lines = tasks::all().filter_map(|task| {
        let (small, large) = (find(rows, THOUSAND, task.name)?, find(rows, TEN_THOUSAND, task.name)?);
        let growth = |metric| Some(large.value(Who::Ours, metric)? / small.value(Who::Ours, metric)?);
        let (time, memory, most) = (growth(Time), growth(Memory), targets::most_growth(task.name));
        let result = time.map_or(FAILED, |time| verdict(time.max(memory.unwrap_or(0.0)) <= most));
        let [time, memory] = [time, memory].map(|growth| growth.map(units::times).unwrap_or_default());
        Some(vec![
            task.name.into(),
            small.cost(),
            large.cost(),
            time,
            memory,
            format!("at most {most}x"),
            result.into(),
        ])
    });
    table("From 1,000 to 10,000 skills", &["Task", "1,000", "10,000", "Time", "Memory", "Target", "Result"], lines)
}

/// Ours on the real packs; the generated ones are in the table of scaling.
fn survey(rows: &[Row]) -> String {
    let mut subjects: Vec<_> = rows.iter().map(|row| row.subject.as_str()).collect();
    subjects.dedup();
    subjects.retain(|subject| ![THOUSAND, TEN_THOUSAND, SLIM, CLONE].contains(subject));
    subjects.retain(|subject| *subject == SCIENTIFIC || targets::EVERYDAY.iter().all(|(pack, _)| pack != subject));
    let lines = tasks::all().filter_map(|task| {
        let found: Vec<_> = subjects.iter().map(|subject| find(rows, subject, task.name)).collect();
        let cells = found.iter().map(|row| row.map(Row::cost).unwrap_or_default());
        found.iter().any(Option::is_some).then(|| [task.name.to_owned()].into_iter().chain(cells).collect())
    });
    table("Every command", &[&["Task"], subjects.as_slice()].concat(), lines)
}

fn comparisons(rows: &[Row]) -> String {
    let lines = rows.iter().flat_map(|row| {
        let has_target = |who| targets::of(&row.subject, row.task).any(|target| target.beside() == Some(who));
        row.measured().filter(move |(who, _)| *who != Who::Ours && !has_target(*who)).map(|(who, other)| {
            let ratio = row.value(Who::Ours, Time).map(|ours| units::times(ours / other.time.as_secs_f64()));
            let baseline = format!("{} {}", who.name(), row.cell(who, Time));
            vec![row.task.into(), row.subject.clone(), row.cell(Who::Ours, Time), baseline, ratio.unwrap_or_default()]
        })
    });
    table("Comparisons that have no target", &["Task", "On", "Ours", "Baseline", "Ratio"], lines)
}

/// The rows of one subject, if they were also run with the delay.
fn network(rows: &[Row]) -> String {
    let is_delayed = |row: &&Row| row.measured().any(|(_, one)| one.delayed.is_some());
    let Some(Row { subject, .. }) = rows.iter().find(is_delayed) else { return String::new() };
    let lines = rows.iter().flat_map(|row| {
        row.measured().filter(|(_, one)| one.traffic.connections > 0).map(|(who, one)| {
            let counts = [one.traffic.connections, one.traffic.round_trips].map(|count| count.to_string());
            let costs = [Received, Memory, Time].map(|metric| row.cell(who, metric));
            let delayed = one.delayed.map(|time| units::seconds(time.as_secs_f64())).unwrap_or_default();
            [&[row.task.to_owned(), who.name().to_owned()][..], &counts, &costs, &[delayed]].concat()
        })
    });
    let delayed = format!("With {} ms a round trip", DELAY.as_millis());
    let head = ["Task", "By", "Connections", "Round trips", "Download", "Memory", "Time", &delayed];
    table(&format!("The network, on {subject}"), &head, lines)
}

fn failures(rows: &[Row]) -> String {
    let lines = rows.iter().flat_map(|row| {
        row.failures().map(|(who, why)| vec![row.task.into(), row.subject.clone(), who.name().into(), why])
    });
    table("Failures", &["Task", "On", "By", "Cause"], lines)
}

/// A section with one table, or nothing if that would be empty.
fn table(title: &str, head: &[&str], lines: impl Iterator<Item = Vec<String>>) -> String {
    let escaped = |cells: Vec<String>| cells.iter().map(|cell| cell.replace('|', "\\|")).collect::<Vec<_>>();
    let body: String = lines.map(|cells| format!("| {} |\n", escaped(cells).join(" | "))).collect();
    if body.is_empty() {
        return body;
    }
    format!("\n## {title}\n\n| {} |\n|{}\n{body}", head.join(" | "), "---|".repeat(head.len()))
}
