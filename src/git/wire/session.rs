//! The requests and answers of protocol v2, and of v0 for servers that know no better.

use std::collections::HashSet;

use super::Transport;
use super::packet::{self, DELIMITER, FLUSH, Packets, unexpected};
use crate::base::text;
use crate::git::BlobSink;
use crate::git::backend::sha256_refusal;
use crate::git::pack::{OnOversize, Pack};
use crate::model::GitId;
use crate::net::Failure;

const AGENT: &str = concat!("agent=git/skillhold-", env!("CARGO_PKG_VERSION"));

/// A ref as the server lists it.
#[derive(Clone)]
pub(super) struct Listed {
    pub name: String,
    /// The id to ask for, which is a tag object's if the tag is annotated.
    pub id: GitId,
    pub peeled: GitId,
}

/// What a server said on being greeted.
pub(super) struct Greeting {
    pub is_v2: bool,
    /// Capabilities and, in v2, the features of `fetch`.
    features: HashSet<String>,
    /// Only v0 lists refs unasked.
    pub refs: Vec<Listed>,
}

/// A request for objects. A depth or filter is left out if the server cannot honour it.
#[derive(Clone, Copy)]
pub(super) struct Fetch<'a> {
    pub wants: &'a [GitId],
    pub depth: Option<usize>,
    pub filter: Option<&'static str>,
    pub on_oversize: OnOversize,
    pub sink: &'a BlobSink<'a>,
}

pub(super) struct Fetched {
    pub pack: Pack,
    /// Whether older history was left out.
    pub is_shallow: bool,
}

impl Greeting {
    pub fn read(transport: &mut dyn Transport) -> Result<Self, Failure> {
        let mut packets = Packets::new(transport);
        let mut line = packets.line()?;
        if line.as_ref().is_some_and(|line| line.starts_with("# service=")) {
            while packets.line()?.is_some() {}
            line = packets.line()?;
        }
        let mut greeting =
            Self { is_v2: line.as_deref() == Some("version 2"), features: HashSet::new(), refs: Vec::new() };
        while let Some(text) = line {
            let (listed, features) =
                if greeting.is_v2 { ("", &*text) } else { text.split_once('\0').unwrap_or((&text, "")) };
            for feature in features.strip_prefix("fetch=").unwrap_or(features).split_whitespace().take(256) {
                match feature.split_once('=') {
                    Some(("object-format", format)) if format != "sha1" && listed.find(' ') != Some(40) => {
                        return Err(sha256_refusal().into());
                    }
                    _ if greeting.features.len() > 1024 => return Err(unexpected("too many capabilities")),
                    pair => greeting.features.insert(pair.map_or(feature, |(key, _)| key).to_owned()),
                };
            }
            greeting.note_ref(listed)?;
            line = packets.line()?;
        }
        Ok(greeting)
    }

    fn note_ref(&mut self, line: &str) -> Result<(), Failure> {
        match line.split_once(' ') {
            None | Some(("version" | "shallow", _) | (_, "capabilities^{}" | ".have")) => {}
            Some((id, name)) => match (name.strip_suffix("^{}"), self.refs.last_mut()) {
                (Some(tag), Some(last)) if last.name == tag => last.peeled = parse_id(id)?,
                _ => self.refs.push(Listed { name: name.to_owned(), id: parse_id(id)?, peeled: parse_id(id)? }),
            },
        }
        Ok(())
    }

    pub fn has(&self, feature: &str) -> bool {
        self.features.contains(feature)
    }

    /// Whether it is worth asking for an object that no ref points at.
    pub fn takes_any_id(&self) -> bool {
        self.is_v2 || self.has("allow-reachable-sha1-in-want")
    }

    /// At least the refs that start with one of `prefixes`.
    pub fn list_refs(&self, transport: &mut dyn Transport, prefixes: &[String]) -> Result<Vec<Listed>, Failure> {
        let is_wanted = |listed: &Listed| prefixes.iter().any(|prefix| listed.name.starts_with(prefix));
        if !self.is_v2 {
            return Ok(self.refs.iter().filter(|listed| is_wanted(listed)).cloned().collect());
        }
        // No ref has a control character, and the protocol cannot carry some of them.
        let prefixes = prefixes.iter().map(|prefix| format!("ref-prefix {}", text::line(prefix)));
        transport.send(self.command("ls-refs", ["peel".to_owned()].into_iter().chain(prefixes))?)?;
        let (mut packets, mut refs) = (Packets::new(transport), Vec::new());
        while let Some(line) = packets.line()? {
            let mut fields = line.split(' ');
            let id = parse_id(fields.next().unwrap_or_default())?;
            let name = fields.next().unwrap_or_default().to_owned();
            let peeled = fields.find_map(|field| field.strip_prefix("peeled:")).map_or(Ok(id), parse_id)?;
            refs.extend(Some(Listed { name, id, peeled }).filter(is_wanted));
        }
        Ok(refs)
    }

    /// Asks for a pack and receives it. `progress` hears of each piece.
    pub fn fetch(
        &self,
        transport: &mut dyn Transport,
        fetch: Fetch<'_>,
        progress: &mut dyn FnMut(usize),
    ) -> Result<Fetched, Failure> {
        transport.send(self.fetch_request(fetch)?)?;
        let (mut packets, mut is_shallow) = (Packets::new(transport), false);
        let mut empty_sections = 0;
        loop {
            match packets.line()? {
                Some(line) if line == if self.is_v2 { "packfile" } else { "NAK" } => break,
                Some(line) => is_shallow |= line.starts_with("shallow "),
                None if empty_sections < 4 => empty_sections += 1,
                None => return Err(unexpected("no pack")),
            }
        }
        let mut bytes = packets.into_pack(self.is_v2 || self.side_band().is_some(), progress);
        let pack = Pack::receive(&mut bytes, fetch.on_oversize, fetch.sink)?;
        if pack.oversize.is_none() || fetch.on_oversize == OnOversize::Skip {
            bytes.finish()?;
        }
        Ok(Fetched { pack, is_shallow })
    }

    fn fetch_request(&self, fetch: Fetch<'_>) -> Result<Vec<u8>, Failure> {
        let depth = fetch.depth.filter(|_| self.has("shallow")).map(|depth| depth.clamp(1, i32::MAX as usize));
        let filter = fetch.filter.filter(|_| self.has("filter"));
        let limits =
            depth.map(|depth| format!("deepen {depth}")).into_iter().chain(filter.map(|f| format!("filter {f}")));
        let mut wants = fetch.wants.iter().map(|id| format!("want {id}"));
        if self.is_v2 {
            let [options @ .., done] = ["ofs-delta", "no-progress", "done"].map(str::to_owned);
            return self.command("fetch", options.into_iter().chain(limits).chain(wants).chain([done]));
        }
        let optional = ["ofs-delta", "no-progress"]
            .into_iter()
            .chain(depth.and(Some("shallow")))
            .chain(filter.and(Some("filter")));
        let chosen = optional.filter(|name| self.has(name)).chain(self.side_band()).chain(self.agent());
        let first = wants.next().map(|want| chosen.fold(want, |line, name| format!("{line} {name}")));
        let mut request = lines(Vec::new(), first.into_iter().chain(wants).chain(limits), FLUSH)?;
        packet::push(&mut request, "done\n").map(|()| request)
    }

    fn command(&self, name: &str, arguments: impl Iterator<Item = String>) -> Result<Vec<u8>, Failure> {
        let format = self.has("object-format").then_some("object-format=sha1");
        let head =
            [format!("command={name}")].into_iter().chain(self.agent().into_iter().chain(format).map(Into::into));
        lines(lines(Vec::new(), head, DELIMITER)?, arguments, FLUSH)
    }

    fn side_band(&self) -> Option<&'static str> {
        ["side-band-64k", "side-band"].into_iter().find(|name| self.has(name))
    }

    fn agent(&self) -> Option<&'static str> {
        self.has("agent").then_some(AGENT)
    }
}

/// Appends a section: its lines, and the packet that ends it.
fn lines(mut request: Vec<u8>, mut lines: impl Iterator<Item = String>, end: &[u8]) -> Result<Vec<u8>, Failure> {
    lines.try_for_each(|line| packet::push(&mut request, &(line + "\n")))?;
    request.extend_from_slice(end);
    Ok(request)
}

fn parse_id(digits: &str) -> Result<GitId, Failure> {
    digits.parse().map_err(|_| unexpected(&format!("`{}` for an id", text::summary(digits, 70))))
}
