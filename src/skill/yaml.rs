//! YAML in which every scalar stays text, and the repair of blocks that are not quite YAML.

use std::collections::HashMap;
use std::fmt;

use saphyr_parser::{Event, Parser, ScalarStyle};

use crate::base::error::{Error, Result};
use crate::base::limits::{self, Limit};

/// A YAML value. `1.10` and `yes` stay as they were written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Value {
    /// A scalar.
    Text {
        /// Its text, after quotes and folding.
        text: String,
        /// Whether it was written bare, so that a typed parser may read a number or a boolean.
        plain: bool,
    },
    /// A sequence.
    List(Vec<Value>),
    /// A mapping, in order, with any repeated keys. Merged keys come last, so that the first of a name is the one that wins.
    Map(Vec<Field>),
}

/// One key of a mapping.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Field {
    /// The key.
    pub key: String,
    /// The line of the file that it is on, from 1.
    pub line: usize,
    /// Its value.
    pub value: Value,
    /// Whether it came through the merge key `<<`.
    pub merged: bool,
}

impl Value {
    /// The text of a scalar, unless it is blank or null.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text { text, plain: true } if matches!(text.as_str(), "~" | "null") => None,
            Self::Text { text, .. } => Some(text.trim()).filter(|text| !text.is_empty()),
            _ => None,
        }
    }

    /// The texts of a list, or that of a scalar.
    pub fn texts(&self) -> Vec<&str> {
        match self {
            Self::List(items) => items.iter().filter_map(Self::text).collect(),
            _ => self.text().into_iter().collect(),
        }
    }

    /// The first value of `key` in a mapping.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Self::Map(fields) = self else { return None };
        fields.iter().find(|field| field.key == key).map(|field| &field.value)
    }

    /// Whether there is nothing in it.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Text { .. } => self.text().is_none(),
            Self::List(items) => items.is_empty(),
            Self::Map(fields) => fields.is_empty(),
        }
    }

    /// The value as JSON, with every scalar a string.
    pub fn to_json(&self) -> serde_json::Value {
        match self {
            Self::Text { text, .. } => text.as_str().into(),
            Self::List(items) => items.iter().map(Self::to_json).collect(),
            Self::Map(fields) => {
                let mut object = serde_json::Map::new();
                for field in fields {
                    object.entry(&field.key).or_insert_with(|| field.value.to_json());
                }
                object.into()
            }
        }
    }
}

impl serde::Serialize for Value {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Text { text, .. } => serializer.serialize_str(text),
            Self::List(items) => serializer.collect_seq(items),
            Self::Map(fields) => serializer.collect_map(fields.iter().map(|field| (&field.key, &field.value))),
        }
    }
}

/// JSON that keeps repeated and overridden keys, so that nothing in the value goes unseen.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

/// Why a block gave no fields.
enum YamlError {
    Syntax(String),
    Limit(Error),
}

/// How large a text may be once its aliases are expanded.
struct AliasBudget {
    limit: Limit,
    /// What each value costs at least, in bytes.
    least: usize,
    subject: &'static str,
}

const FRONTMATTER: AliasBudget = AliasBudget { limit: limits::FRONTMATTER_BYTES, least: 1, subject: "the frontmatter" };

/// A file may be large, so its values are charged what they take in memory.
const FILE: AliasBudget = AliasBudget { limit: limits::LISTING_BYTES, least: 128, subject: "the file" };

/// The mapping that a whole YAML file holds. Nothing is repaired.
pub fn parse_yaml(source: &str) -> Result<Value> {
    parse(source, 1, &FILE, &mut 0).map(Value::Map).map_err(|failure| match failure {
        YamlError::Syntax(why) => Error::input(why),
        YamlError::Limit(error) => error,
    })
}

/// The fields of a block, and the lines of those that had to be repaired.
pub(super) fn fields(block: &str, first_line: usize) -> Result<(Vec<Field>, Vec<usize>)> {
    let mut spent = 0;
    match parse(block, first_line, &FRONTMATTER, &mut spent) {
        Ok(fields) => return Ok((fields, Vec::new())),
        Err(YamlError::Limit(error)) => return Err(error),
        Err(YamlError::Syntax(_)) => spent = 0,
    }
    // Each top-level key is read alone, so that one bad line spoils no other.
    let (mut fields, mut repaired) = (Vec::new(), Vec::new());
    let block = block.replace("\r\n", "\n").replace('\r', "\n");
    for (line, chunk) in chunks(&block, first_line) {
        match parse(chunk, line, &FRONTMATTER, &mut spent) {
            Ok(found) => fields.extend(found),
            Err(YamlError::Limit(error)) => return Err(error),
            Err(YamlError::Syntax(_)) => {
                repaired.push(line);
                fields.extend(as_text(chunk, line));
            }
        }
    }
    if repaired.is_empty() {
        repaired.push(first_line);
    }
    fields.sort_by_key(|field| field.merged);
    Ok((fields, repaired))
}

/// Cuts a block before each line that starts a top-level key.
fn chunks(block: &str, first_line: usize) -> Vec<(usize, &str)> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let is_key = |line: &&str| line.contains(':') && !line.trim_start().starts_with(['#', '-']);
    let top = block.lines().find(is_key).map_or(0, indent);
    let mut chunks = Vec::new();
    let (mut start, mut start_line, mut offset) = (0, first_line, 0);
    for (number, line) in (first_line..).zip(block.split_inclusive('\n')) {
        if offset > start && is_key(&line) && indent(line) <= top {
            chunks.push((start_line, &block[start..offset]));
            (start, start_line) = (offset, number);
        }
        offset += line.len();
    }
    chunks.push((start_line, &block[start..]));
    chunks
}

/// Takes everything after the key as its text; indented `key: value` lines become a mapping.
fn as_text(chunk: &str, line: usize) -> Option<Field> {
    let pair = |text: &str, line| {
        let (key, rest) = text.split_once(':')?;
        let rest = rest.split_whitespace().collect::<Vec<_>>().join(" ");
        let unquoted = ['"', '\''].iter().find_map(|&quote| rest.strip_prefix(quote)?.strip_suffix(quote));
        let text = unquoted.unwrap_or(&rest).to_owned();
        Some(Field {
            key: key.trim().trim_matches(['"', '\'']).to_owned(),
            line,
            value: Value::Text { text, plain: false },
            merged: false,
        })
    };
    let mut field = pair(chunk, line)?;
    if field.key == "metadata" {
        field.value =
            Value::Map(chunk.lines().zip(line..).skip(1).filter_map(|(text, line)| pair(text, line)).collect());
    }
    Some(field)
}

/// A collection whose end has not been read yet.
struct Open {
    value: Value,
    key: Option<(String, usize)>,
    anchor: usize,
    spent_before: usize,
    depth: usize,
}

/// An anchored value with what it costs to repeat it.
struct Anchored {
    value: Value,
    cost: usize,
    depth: usize,
}

fn parse(block: &str, first_line: usize, budget: &AliasBudget, spent: &mut usize) -> Result<Vec<Field>, YamlError> {
    let mut anchors: HashMap<usize, Anchored> = HashMap::new();
    let mut stack: Vec<Open> = Vec::new();
    let (mut root, subject) = (None, budget.subject);
    let syntax = |why: &str| YamlError::Syntax(why.to_owned());
    let spend = |spent: &mut usize, cost: usize| {
        *spent += cost;
        budget.limit.check(*spent, format_args!("{subject}, with its aliases expanded,")).map_err(YamlError::Limit)
    };
    let nest =
        |depth: usize| limits::DEPTH.check(depth, format_args!("the nesting of {subject}")).map_err(YamlError::Limit);
    for event in Parser::new_from_str(block) {
        let (event, span) = event.map_err(|error| YamlError::Syntax(error.to_string()))?;
        let (value, anchor, cost, depth) = match event {
            Event::Scalar(text, style, anchor, _) => {
                let cost = text.len().max(budget.least);
                spend(spent, cost)?;
                (Value::Text { text: text.into_owned(), plain: style == ScalarStyle::Plain }, anchor, cost, 0)
            }
            Event::Alias(anchor) => {
                let found = anchors.get(&anchor).ok_or_else(|| syntax("an alias has no anchor"))?;
                spend(spent, found.cost)?;
                nest(stack.len() + found.depth)?;
                (found.value.clone(), 0, 0, found.depth)
            }
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                let is_list = matches!(event, Event::SequenceStart(..));
                let value = if is_list { Value::List(Vec::new()) } else { Value::Map(Vec::new()) };
                stack.push(Open { value, key: None, anchor, spent_before: *spent, depth: 1 });
                spend(spent, budget.least)?;
                nest(stack.len())?;
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let mut open = stack.pop().ok_or_else(|| syntax("a collection ends twice"))?;
                if let Value::Map(fields) = &mut open.value {
                    fields.sort_by_key(|field| field.merged);
                }
                (open.value, open.anchor, *spent - open.spent_before, open.depth)
            }
            _ => continue,
        };
        if anchor != 0 {
            spend(spent, cost)?;
            anchors.insert(anchor, Anchored { value: value.clone(), cost, depth });
        }
        match stack.last_mut() {
            Some(parent) => {
                parent.depth = parent.depth.max(depth + 1);
                parent.push(value, first_line + span.start.line().saturating_sub(1));
            }
            None if root.is_none() => root = Some(value),
            None => return Err(syntax("there is more than one document")),
        }
    }
    match root {
        Some(Value::Map(fields)) => Ok(fields),
        Some(other) if !other.is_empty() => Err(syntax("it is not a set of `key: value` lines")),
        _ => Ok(Vec::new()),
    }
}

impl Open {
    fn push(&mut self, value: Value, line: usize) {
        match (&mut self.value, self.key.take()) {
            (Value::List(items), _) => items.push(value),
            (Value::Map(fields), Some((key, _))) if key == "<<" => merge(fields, value),
            (Value::Map(fields), Some((key, line))) => fields.push(Field { key, line, value, merged: false }),
            _ => self.key = Some((value.text().unwrap_or_default().to_owned(), line)),
        }
    }
}

/// Agents' parsers apply merge keys, so a grant could hide behind one.
fn merge(fields: &mut Vec<Field>, value: Value) {
    match value {
        Value::Map(more) => fields.extend(more.into_iter().map(|field| Field { merged: true, ..field })),
        Value::List(items) => items.into_iter().for_each(|item| merge(fields, item)),
        Value::Text { .. } => {}
    }
}
