//! A scripted model that speaks the four APIs which the agents use, and keeps what it is sent.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::servers::Listener;

/// A tool's name, and its input.
pub type Call = (String, Value);

pub fn call(tool: &str, input: Value) -> Call {
    (tool.to_owned(), input)
}

#[derive(Default)]
struct Script {
    calls: VecDeque<Call>,
    heard: Vec<Value>,
}

/// Answers each request that offers tools with the next call. After the last, and to all else, it says "done".
pub struct Model {
    listener: Listener,
    script: Arc<Mutex<Script>>,
}

impl Model {
    pub fn start(calls: Vec<Call>) -> Self {
        let script = Arc::new(Mutex::new(Script { calls: calls.into(), heard: Vec::new() }));
        let shared = Arc::clone(&script);
        Self { listener: Listener::start(move |stream| drop(serve(&stream, &shared))), script }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.listener.port)
    }

    /// The requests that offered tools, and how many calls were never asked for.
    pub fn finish(self) -> (Vec<Value>, usize) {
        let script = std::mem::take(&mut *self.script.lock().unwrap());
        (script.heard, script.calls.len())
    }
}

fn serve(mut stream: &TcpStream, script: &Mutex<Script>) -> std::io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length:")?.trim().parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let target = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    let (status, kind, reply) = match serde_json::from_slice(&body) {
        Ok(request) => {
            let (kind, reply) = answer(target, request, &mut script.lock().unwrap());
            ("200 OK", kind, reply)
        }
        Err(_) => ("404 Not Found", JSON, "{}".to_owned()),
    };
    let length = reply.len();
    write!(
        stream,
        "HTTP/1.1 {status}\r\ncontent-type: {kind}\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n{reply}"
    )
}

const JSON: &str = "application/json";

fn answer(target: &str, request: Value, script: &mut Script) -> (&'static str, String) {
    if target.to_lowercase().contains("count") {
        return (JSON, json!({ "input_tokens": 1, "totalTokens": 1 }).to_string());
    }
    // Codex describes its tools in the prompt. Other requests without tools only ask for a title or the like.
    let is_turn = target.contains("/responses") || request["tools"].as_array().is_some_and(|tools| !tools.is_empty());
    let call = if is_turn { script.calls.pop_front() } else { None };
    let (id, model) = (format!("call_{}", script.heard.len()), request["model"].clone());
    script.heard.extend(is_turn.then_some(request));
    let (events, end) = match target {
        _ if target.contains(":generateContent") => return (JSON, gemini(call).to_string()),
        _ if target.contains("/messages") => (messages(call, &id, &model), ""),
        _ if target.contains("/responses") => (responses(call, &id), ""),
        _ if target.contains("/chat") => (chat(call, &id, &model), "data: [DONE]\n\n"),
        _ => (vec![gemini(call)], ""),
    };
    let frame = |event: &Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    ("text/event-stream", events.iter().map(frame).collect::<String>() + end)
}

fn messages(call: Option<Call>, id: &str, model: &Value) -> Vec<Value> {
    let (block, delta, reason) = match call {
        Some((name, input)) => (
            json!({ "type": "tool_use", "id": id, "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
        None => (json!({ "type": "text", "text": "" }), json!({ "type": "text_delta", "text": "done" }), "end_turn"),
    };
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    let message = json!({
        "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage,
    });
    vec![
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ]
}

/// Codex has one tool, whose input is a script.
fn responses(call: Option<Call>, id: &str) -> Vec<Value> {
    let item = match call {
        Some((name, script)) => json!({ "type": "custom_tool_call", "call_id": id, "name": name, "input": script }),
        None => json!({
            "type": "message", "id": id, "role": "assistant", "content": [{ "type": "output_text", "text": "done" }],
        }),
    };
    let usage = json!({ "input_tokens": 1, "output_tokens": 1, "total_tokens": 2 });
    vec![
        json!({ "type": "response.created", "response": { "id": id } }),
        json!({ "type": "response.output_item.done", "item": item }),
        json!({ "type": "response.completed", "response": { "id": id, "usage": usage } }),
    ]
}

fn chat(call: Option<Call>, id: &str, model: &Value) -> Vec<Value> {
    let (delta, reason) = match call {
        Some((name, input)) => {
            let function = json!({ "name": name, "arguments": input.to_string() });
            let calls = json!([{ "index": 0, "id": id, "type": "function", "function": function }]);
            (json!({ "role": "assistant", "tool_calls": calls }), "tool_calls")
        }
        None => (json!({ "role": "assistant", "content": "done" }), "stop"),
    };
    let chunk = |delta: Value, reason: Option<&str>| {
        json!({
            "id": id, "object": "chat.completion.chunk", "created": 1, "model": model,
            "choices": [{ "index": 0, "delta": delta, "finish_reason": reason }],
            "usage": { "prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2 },
        })
    };
    vec![chunk(delta, None), chunk(json!({}), Some(reason))]
}

fn gemini(call: Option<Call>) -> Value {
    let part = call
        .map_or(json!({ "text": "done" }), |(name, args)| json!({ "functionCall": { "name": name, "args": args } }));
    json!({
        "candidates": [{ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" }],
        "usageMetadata": { "promptTokenCount": 1, "totalTokenCount": 2 },
    })
}
