//! `skillhold rpc`: what the Python and TypeScript clients talk to. They ship with the binary, so it may change freely.
//!
//! A request is one line of JSON, `{METHOD: PARAMETERS}`. Each gets one reply, in order: either the line
//! `{"error": …}`, or the line `{"result": …, "length": N}` and then N bytes of content, as they are.
//! The process ends with its input, so it does not outlive its client.

use std::io::{self, BufRead, BufWriter, Read, Write};

use clap::Args;
use serde::{Deserialize, Serialize};

use super::path::path_json;
use super::show::{resource_json, skill_json, with_hashes};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::cli::Context;
use crate::deliver::{Document, FilePart, Locator};
use crate::handle::Skillhold;
use crate::search::{self, Filter};

#[derive(Args)]
pub struct Rpc {
    /// Also read files of the project, as project:PATH
    #[arg(long)]
    allow_project_files: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
enum Request {
    List { packs: Option<Vec<String>> },
    Search { query: String, limit: Option<usize>, packs: Option<Vec<String>>, category: Option<String> },
    Context { task: Option<String>, budget: Option<usize>, packs: Option<Vec<String>>, category: Option<String> },
    Show { id: String, part: Part },
    Resource { locator: String, pack: Option<String>, part: Part },
    Path { id: String },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Part {
    section: Option<String>,
    lines: Option<String>,
    outline: Option<bool>,
}

impl Part {
    fn of(self, document: Document) -> Result<Vec<u8>> {
        match FilePart::chosen(self.section, self.lines, self.outline.unwrap_or(false))? {
            FilePart::Whole => Ok(document.bytes),
            part => Ok(part.of(&document)?.into_owned()),
        }
    }
}

struct Reply {
    line: Vec<u8>,
    content: Vec<u8>,
}

impl Reply {
    fn new(result: impl Serialize, content: Vec<u8>) -> Result<Self> {
        #[derive(Serialize)]
        struct Line<T> {
            result: T,
            length: usize,
        }
        let line = serde_json::to_vec(&Line { result, length: content.len() });
        Ok(Self { line: line.map_err(|error| Error::io(format!("cannot write the result: {error}")))?, content })
    }
}

impl Rpc {
    pub fn run(self, context: &Context) -> Result<()> {
        match self.serve(io::stdin().lock(), BufWriter::with_capacity(1 << 16, io::stdout().lock()), context) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::io(format!("the connection to the client failed: {error}")))
            }
            _ => Ok(()),
        }
    }

    fn serve(&self, mut input: impl BufRead, mut output: impl Write, context: &Context) -> io::Result<()> {
        let mut handle = None;
        while let Some(line) = read_line(&mut input)? {
            let reply = parse(&line).and_then(|request| {
                // Made here, so that bad settings are the call's own error, and a policy's server is tried again.
                let handle = match &mut handle {
                    Some(handle) => handle,
                    none => none.insert(Skillhold::new(context.load_settings()?)?),
                };
                self.answer(request, handle)
            });
            let Reply { line, content } = reply.unwrap_or_else(|error| Reply {
                line: context.ui.error_json(&error).to_string().into_bytes(),
                content: Vec::new(),
            });
            [&line[..], b"\n", &content[..]].into_iter().try_for_each(|bytes| output.write_all(bytes))?;
            output.flush()?;
        }
        Ok(())
    }

    fn answer(&self, request: Request, handle: &Skillhold) -> Result<Reply> {
        let filter = |packs: Option<Vec<String>>, category| Filter { packs: packs.unwrap_or_default(), category };
        match request {
            Request::List { packs } => {
                Reply::new(handle.read(|library| library.list(&packs.unwrap_or_default()))?, Vec::new())
            }
            Request::Search { query, limit, packs, category } => {
                let limit = limit.unwrap_or(search::DEFAULT_LIMIT);
                Reply::new(handle.search(&query, &filter(packs, category), limit)?, Vec::new())
            }
            Request::Context { task, budget, packs, category } => {
                Reply::new(handle.context(task.as_deref(), &filter(packs, category), budget)?, Vec::new())
            }
            Request::Show { id, part } => {
                let (info, document) = handle.show(&id)?;
                Reply::new(with_hashes(skill_json(&info, &document), &document), part.of(document)?)
            }
            Request::Resource { locator, pack, part } => {
                // A service passes on the locators that a model chose.
                if matches!(locator.parse::<Locator>()?, Locator::Project(_)) && !self.allow_project_files {
                    return Err(Error::policy("this client does not read the project's files").hint(
                        "create it with allow_project_files=True (Python) or allowProjectFiles: true (TypeScript)",
                    ));
                }
                let document = handle.resource(&locator, pack.as_deref())?;
                Reply::new(with_hashes(resource_json(&document), &document), part.of(document)?)
            }
            Request::Path { id } => handle.read(|library| {
                let skill = library.find(&id)?;
                Reply::new(path_json(skill, &library.folder(skill, handle.observer())?), Vec::new())
            }),
        }
    }
}

/// The next line, or enough of one that is too long to refuse it.
fn read_line(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    input.by_ref().take(limits::REQUEST_BYTES.max + 1).read_until(b'\n', &mut line)?;
    if !line.is_empty() && !line.ends_with(b"\n") {
        input.skip_until(b'\n')?;
    }
    Ok(Some(line).filter(|line| !line.is_empty()))
}

fn parse(line: &[u8]) -> Result<Request> {
    limits::REQUEST_BYTES.check(line.len(), "the request").map_err(|error| error.hint("pass a shorter text"))?;
    serde_json::from_slice(line).map_err(|error| {
        Error::input(format!("the request is not valid: {error}")).hint("check the names and types of the arguments")
    })
}
