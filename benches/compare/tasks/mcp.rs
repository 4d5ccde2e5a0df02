//! The MCP server, as a host sees it over stdio.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::time::Instant;

use serde_json::{Value, json};

use super::Task;
use super::Who::Ours;
use crate::call::Ran;
use crate::job::Job;
use crate::subject::Subject;
use crate::{Result, ensure};

pub const TASKS: &[Task] = &[
    Task::new("mcp, first answer", &[(Ours, first_answer)]),
    Task::new("mcp, skill read", &[(Ours, read)]),
    Task::new("mcp, get_skill", &[(Ours, get_skill)]),
    Task::new("mcp, search_skills", &[(Ours, search_skills)]),
];

fn first_answer(subject: &Subject) -> Result<Job<'_>> {
    subject.pinned()?;
    Ok(Job::self_timed(|| Ok(Host::start(subject)?.1)).printing("\"capabilities\""))
}

fn read(subject: &Subject) -> Result<Job<'_>> {
    let pack = subject.pack()?;
    let uri = format!("skill://{}/{}/SKILL.md", pack.name, pack.probe.id);
    Ok(asking(subject, "resources/read", json!({ "uri": uri }))?.printing(pack.probe.text_as_json()))
}

fn get_skill(subject: &Subject) -> Result<Job<'_>> {
    let probe = subject.probe()?;
    let arguments = json!({ "category": subject.category()?, "skill_name": probe.id });
    Ok(asking(subject, "tools/call", json!({ "name": "get_skill", "arguments": arguments }))?.printing("pinned at"))
}

fn search_skills(subject: &Subject) -> Result<Job<'_>> {
    let probe = subject.probe()?;
    let call = json!({ "name": "search_skills", "arguments": { "query": probe.query } });
    Ok(asking(subject, "tools/call", call)?.printing(format!("- {}: ", probe.id)))
}

/// One request, again and again, to a server that is already running.
fn asking<'a>(subject: &Subject, method: &'static str, params: Value) -> Result<Job<'a>> {
    let (mut host, _) = Host::start(subject)?;
    host.ask(method, &params)?;
    Ok(Job::self_timed(move || host.ask(method, &params)))
}

struct Host {
    server: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
    sent: u64,
}

impl Host {
    /// Also gives the first answer, timed from before the server started.
    fn start(subject: &Subject) -> Result<(Self, Ran)> {
        let mut command = subject.pinned()?.skillhold("mcp").command();
        let started = Instant::now();
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let (requests, answers) = server.stdin.take().zip(server.stdout.take()).ok_or("the server has no pipes")?;
        let mut host = Self { server, requests, answers: BufReader::with_capacity(1 << 16, answers), sent: 0 };
        let client = json!({ "name": "benchmark", "version": "1" });
        let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client });
        let answer = host.ask("initialize", &hello)?;
        let first = Ran { time: started.elapsed(), ..answer };
        writeln!(host.requests, "{}", json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))?;
        Ok((host, first))
    }

    fn ask(&mut self, method: &str, params: &Value) -> Result<Ran> {
        self.sent += 1;
        let request = format!("{}\n", json!({ "jsonrpc": "2.0", "id": self.sent, "method": method, "params": params }));
        let (started, mut stdout) = (Instant::now(), Vec::new());
        self.requests.write_all(request.as_bytes())?;
        self.answers.read_until(b'\n', &mut stdout)?;
        let time = started.elapsed();
        let answer: Value = serde_json::from_slice(&stdout).map_err(|_| "the server stopped without an answer")?;
        let is_result =
            answer["id"] == self.sent && answer["result"].is_object() && answer["result"]["isError"] != true;
        ensure(is_result, format!("{method} gave {:.300}", answer.to_string()))?;
        Ok(Ran { time, stdout, memory: None })
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}
