//! The requests and answers of protocol v2, and of v0 for older servers.

use std::collections::HashSet;
use std::io::{self, Read};
use std::ops::ControlFlow;

use gix::protocol::fetch::Arguments;
use gix::protocol::handshake::{Ref, refs};
use gix::protocol::transport::client::Capabilities;
use gix::protocol::transport::client::blocking_io::{Transport as _, TransportV2Ext};
use gix::protocol::transport::{Protocol, Service};
use gix::protocol::{Command, command::Feature};

use super::GitTransport;
use super::stream::{Stream, declined, failure, gix_client, not_git};
use crate::base::text;
use crate::git::BlobSink;
use crate::git::backend::sha256_refusal;
use crate::git::pack::{OnOversize, Pack};
use crate::model::GitId;
use crate::net::Failure;

/// A ref as the server lists it.
#[derive(Clone)]
pub(super) struct AdvertisedRef {
    pub name: String,
    /// The id to ask for, which is a tag object's if the tag is annotated.
    pub id: GitId,
    pub peeled: GitId,
}

/// What a server says first.
pub(super) struct Handshake {
    version: Protocol,
    capabilities: Capabilities,
    features: Vec<Feature>,
    /// Only v0 lists refs unasked.
    refs: Vec<AdvertisedRef>,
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
    /// The commits whose parents were left out.
    pub shallow: HashSet<GitId>,
}

impl Handshake {
    pub fn read(
        transport: &mut dyn GitTransport,
        version: Protocol,
        daemon: Option<&gix::Url>,
    ) -> Result<Self, Failure> {
        let stream = Stream::new(transport);
        let mut client = gix_client(&stream, version, daemon);
        let answer = client.handshake(Service::UploadPack, &[]).map_err(failure)?;
        let (version, capabilities) = (answer.actual_protocol, answer.capabilities);
        if capabilities.capability("object-format").is_some_and(|format| format.supports("sha1") == Some(false)) {
            return Err(sha256_refusal().into());
        }
        // gix panics on a symref to a ref that is not listed, so it is given none.
        let parse = refs::from_v1_refs_received_as_part_of_handshake_and_capabilities;
        let refs = answer.refs.map(|mut lines| parse(&mut lines, std::iter::empty())).transpose().map_err(failure)?;
        let mut features = Command::Fetch.default_features(version, &capabilities);
        // These change the answer. Under `deepen-relative`, a v0 server ignores the depth and sends all history.
        features.retain(|(name, _)| !matches!(*name, "sideband-all" | "deepen-relative" | "no-done"));
        if capabilities.contains("agent") {
            features.push(("agent", Some(concat!("git/skillhold-", env!("CARGO_PKG_VERSION")).to_owned())));
        }
        Ok(Self { version, capabilities, features, refs: listed(&refs.unwrap_or_default().0) })
    }

    pub fn is_v2(&self) -> bool {
        self.version == Protocol::V2
    }

    pub fn has(&self, feature: &str) -> bool {
        self.features.iter().any(|(name, _)| *name == feature)
    }

    /// Whether it is worth asking for an object that no ref points at.
    pub fn takes_any_id(&self) -> bool {
        self.is_v2() || self.has("allow-reachable-sha1-in-want")
    }

    /// At least the refs that start with one of `prefixes`.
    pub fn list_refs(
        &self,
        transport: &mut dyn GitTransport,
        prefixes: &[String],
    ) -> Result<Vec<AdvertisedRef>, Failure> {
        let is_wanted = |listed: &AdvertisedRef| prefixes.iter().any(|prefix| listed.name.starts_with(prefix));
        if !self.is_v2() {
            return Ok(self.refs.iter().filter(|listed| is_wanted(listed)).cloned().collect());
        }
        // No ref has a control character, and the protocol cannot carry some of them.
        let prefixes = prefixes.iter().map(|prefix| format!("ref-prefix {}", text::line(prefix)).into());
        let arguments = ["peel".into()].into_iter().chain(prefixes);
        let features = self.features.iter().filter(|(_, value)| value.is_some()).cloned();
        let stream = Stream::new(transport);
        gix_client(&stream, self.version, None).invoke("ls-refs", features, Some(arguments), false).map_err(failure)?;
        let refs = refs::from_v2_refs(&mut stream.packets().as_read()).map_err(failure)?;
        Ok(listed(&refs).into_iter().filter(is_wanted).collect())
    }

    /// Asks for a pack and receives it. `progress` is told the size of each piece.
    pub fn fetch(
        &self,
        transport: &mut dyn GitTransport,
        fetch: Fetch<'_>,
        progress: &mut dyn FnMut(usize),
    ) -> Result<Fetched, Failure> {
        let (stream, server_error) = (Stream::new(transport), std::cell::Cell::new(None));
        self.arguments(fetch).send(&mut gix_client(&stream, self.version, None), true).map_err(failure)?;
        let (mut packets, mut shallow, mut sections) = (stream.packets(), HashSet::new(), 0);
        // gix's own parser of these lines needs a side band, which not every server has.
        loop {
            let packet = packets.read_line().transpose().map_err(failure)?.transpose().map_err(failure)?;
            match packet.and_then(|packet| packet.as_text()) {
                Some(line) if line.as_bstr() == if self.is_v2() { "packfile" } else { "NAK" } => break,
                Some(line) => {
                    let id = line.0.strip_prefix(b"shallow ").and_then(|id| gix::ObjectId::from_hex(id).ok());
                    shallow.extend(id.map(GitId::from));
                }
                None if sections == 4 => return Err(not_git("it sent no packfile")),
                None => {
                    sections += 1;
                    packets.reset();
                }
            }
        }
        stream.allowance.set(u64::MAX);
        let mut side_band = packets.as_read_with_sidebands(|is_error, text: &[u8]| {
            if is_error {
                server_error.set(Some(declined(text)));
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        });
        let has_side_band = self.is_v2() || self.has("side-band") || self.has("side-band-64k");
        let mut bytes = PackBytes { source: if has_side_band { &mut side_band } else { &mut &stream }, progress };
        let received = Pack::receive(&mut bytes, fetch.on_oversize, fetch.sink).and_then(|pack| {
            let is_whole = pack.oversize.is_none() || fetch.on_oversize == OnOversize::Skip;
            if is_whole && has_side_band && bytes.read(&mut [0])? > 0 {
                return Err(not_git("it sent data after the packfile"));
            }
            Ok(Fetched { pack, shallow })
        });
        received.map_err(|failure| server_error.take().unwrap_or(failure))
    }

    fn arguments(&self, fetch: Fetch<'_>) -> Arguments {
        let mut arguments = Arguments::new(self.version, self.features.clone(), false);
        if self.is_v2() || self.capabilities.contains("no-progress") {
            arguments.add_feature("no-progress");
        }
        fetch.wants.iter().for_each(|id| arguments.want(gix::ObjectId::from(*id)));
        if let Some(depth) = fetch.depth.filter(|_| arguments.can_use_deepen()) {
            arguments.deepen(depth.clamp(1, i32::MAX as usize));
        }
        if let Some(filter) = fetch.filter.filter(|_| arguments.can_use_filter()) {
            arguments.filter(filter);
        }
        arguments
    }
}

struct PackBytes<'a> {
    source: &'a mut dyn Read,
    progress: &'a mut dyn FnMut(usize),
}

impl Read for PackBytes<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let amount = self.source.read(buffer).map_err(failure)?;
        (self.progress)(amount);
        Ok(amount)
    }
}

fn listed(refs: &[Ref]) -> Vec<AdvertisedRef> {
    let convert = |(name, id, peeled): (&gix::bstr::BStr, Option<&gix::oid>, Option<&gix::oid>)| {
        Some(AdvertisedRef {
            name: name.to_string(),
            id: id?.to_owned().into(),
            peeled: peeled.or(id)?.to_owned().into(),
        })
    };
    refs.iter().map(Ref::unpack).filter(|(name, ..)| *name != ".have").filter_map(convert).collect()
}
