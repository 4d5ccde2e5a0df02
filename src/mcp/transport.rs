//! One JSON-RPC message a line, and one request at a time.
//!
//! rmcp's own transport starts every request as it arrives, holds all their replies, and drops a line that it
//! cannot parse. Here a reply is written before the next request is parsed, and every request gets one.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::sync::Arc;

use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::{ErrorData, RoleServer};
use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use crate::base::limits;

/// How many bytes of requests are read ahead, so that a host may write many before it reads a reply.
const READ_AHEAD: u32 = 16 << 20;

/// What a waiting line costs besides its bytes.
const LINE_COST: usize = 64;

/// A connection to a host.
pub struct Transport<W: Write> {
    lines: mpsc::UnboundedReceiver<(Vec<u8>, OwnedSemaphorePermit)>,
    output: BufWriter<W>,
    owes_reply: bool,
    is_broken: bool,
}

impl<W: Write> Transport<W> {
    /// Starts a thread that reads `input`. Call it inside a tokio runtime.
    pub fn new(input: impl Read + Send + 'static, output: W) -> io::Result<Self> {
        let runtime = tokio::runtime::Handle::try_current().map_err(io::Error::other)?;
        let (sender, lines) = mpsc::unbounded_channel();
        std::thread::Builder::new().spawn(move || {
            let (mut input, room) = (BufReader::new(input), Arc::new(Semaphore::new(READ_AHEAD as usize)));
            while let Some(line) = read_line(&mut input) {
                let cost = u32::try_from(line.capacity() + LINE_COST).map_or(READ_AHEAD, |cost| cost.min(READ_AHEAD));
                let permit = runtime.block_on(Arc::clone(&room).acquire_many_owned(cost));
                if !permit.is_ok_and(|permit| sender.send((line, permit)).is_ok()) {
                    return;
                }
            }
        })?;
        Ok(Self { lines, output: BufWriter::with_capacity(1 << 16, output), owes_reply: false, is_broken: false })
    }

    fn write(&mut self, message: &impl Serialize) -> io::Result<()> {
        let written = serde_json::to_writer(&mut self.output, message).map_err(io::Error::from);
        let written = written.and_then(|()| self.output.write_all(b"\n")).and_then(|()| self.output.flush());
        self.is_broken |= written.is_err();
        written
    }
}

/// The next line, or the start of one that is too long to keep.
fn read_line(input: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    let length = input.take(READ_AHEAD.into()).read_until(b'\n', &mut line).ok()?;
    if length == READ_AHEAD as usize && !line.ends_with(b"\n") {
        input.skip_until(b'\n').ok()?;
    }
    (length > 0).then_some(line)
}

impl<W: Write + Send> rmcp::transport::Transport<RoleServer> for Transport<W> {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        self.owes_reply &= !matches!(message, JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_));
        std::future::ready(self.write(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        if self.owes_reply {
            // To call `send`, the caller has to drop this future.
            std::future::pending::<()>().await;
        }
        while !self.is_broken {
            match parse(&self.lines.recv().await?.0) {
                Ok(Some(message)) => {
                    self.owes_reply = matches!(message, JsonRpcMessage::Request(_));
                    return Some(message);
                }
                Ok(None) => {}
                Err(reply) => self.write(&reply).ok()?,
            }
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// What kind of message a line holds. The rest is skipped, so even half a surrogate pair there does no harm.
#[derive(Deserialize)]
struct Envelope {
    #[serde(default, deserialize_with = "present")]
    id: bool,
    #[serde(default, deserialize_with = "present")]
    method: bool,
    #[serde(default, alias = "error", deserialize_with = "present")]
    result: bool,
}

#[derive(Deserialize)]
struct Identified {
    id: RequestId,
}

fn present<'de, D: Deserializer<'de>>(value: D) -> Result<bool, D::Error> {
    IgnoredAny::deserialize(value).map(|_| true)
}

/// The message of a line, if there is one to act on, or else the error that answers it.
fn parse(line: &[u8]) -> Result<Option<ClientJsonRpcMessage>, Value> {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    if line.is_empty() {
        return Ok(None);
    }
    let id = || serde_json::from_slice(line).ok().filter(|_| line.starts_with(b"{")).map(|Identified { id }| id);
    let reply = |error: ErrorData| json!({ "jsonrpc": "2.0", "id": id(), "error": error });
    let invalid = |why: String| reply(ErrorData::invalid_request(why, None));
    let unreadable = |error: serde_json::Error| match error.is_data() {
        true => invalid("this is not one JSON-RPC 2.0 request".to_owned()),
        false => reply(ErrorData::parse_error(format!("this is not valid JSON: {error}"), None)),
    };
    if line.starts_with(b"[") {
        return Err(invalid("batches are not supported; send one request per line".to_owned()));
    }
    let envelope: Envelope = serde_json::from_slice(line).map_err(unreadable)?;
    let message = limits::REQUEST_BYTES
        .check(line.len(), "the request")
        .map_err(|error| invalid(error.to_string()))
        .and_then(|()| serde_json::from_slice(line).map_err(unreadable));
    match (envelope, message) {
        // The server asks nothing, so it awaits no result. A notification is never answered.
        (Envelope { method: false, result: true, .. }, _) => Ok(None),
        (Envelope { method: true, id: false, .. }, message) => {
            Ok(message.ok().filter(|message| matches!(message, JsonRpcMessage::Notification(_))))
        }
        (_, Ok(request @ JsonRpcMessage::Request(_))) => Ok(Some(request)),
        (_, Ok(_)) => Err(invalid("a request needs a method, and an id that is a string or an integer".to_owned())),
        (_, Err(refusal)) => Err(refusal),
    }
}
