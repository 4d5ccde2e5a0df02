use std::io::Write;
use std::sync::Mutex;

use gix::odb::pack::data::entry::Header;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// Builds a pack by hand, so that it can hold what git would never send.
#[derive(Default)]
struct Builder {
    entries: Vec<u8>,
    starts: Vec<u64>,
}

impl Builder {
    fn entry(&mut self, header: Header, declared: u64, data: &[u8]) -> &mut Self {
        self.starts.push(self.entries.len() as u64);
        header.write_to(declared, &mut self.entries).unwrap();
        let mut deflate = gix::zlib::stream::deflate::Write::new(&mut self.entries, gix::zlib::Compression::BEST_SPEED);
        deflate.write_all(data).unwrap();
        deflate.flush().unwrap();
        drop(deflate);
        self
    }

    fn blob(&mut self, content: &[u8]) -> &mut Self {
        self.entry(Header::Blob, content.len() as u64, content)
    }

    fn on_entry(&mut self, base: usize, delta: &[u8]) -> &mut Self {
        let base_distance = self.entries.len() as u64 - self.starts[base];
        self.entry(Header::OfsDelta { base_distance }, delta.len() as u64, delta)
    }

    fn on_blob(&mut self, base: &[u8], delta: &[u8]) -> &mut Self {
        self.entry(Header::RefDelta { base_id: GitId::of(Kind::Blob, base).unwrap().into() }, delta.len() as u64, delta)
    }

    fn bytes(&self) -> Vec<u8> {
        [&b"PACK\0\0\0\x02"[..], &(self.starts.len() as u32).to_be_bytes(), &self.entries, &[0; 20]].concat()
    }
}

/// A delta that declares `size`, copies the base's first `copied` bytes `times` over, and adds `tail`.
fn delta(mut size: u64, copied: u32, times: usize, tail: &[u8]) -> Vec<u8> {
    let mut delta = vec![0];
    while size >= 0x80 {
        delta.push(size as u8 | 0x80);
        size >>= 7;
    }
    delta.push(size as u8);
    delta.extend([&[0xf0], &copied.to_le_bytes()[..3]].concat().repeat(times));
    delta.extend((!tail.is_empty()).then_some(tail.len() as u8).iter().chain(tail));
    delta
}

fn receive(mut bytes: &[u8], on_oversize: OnOversize) -> Result<(Pack, Vec<Vec<u8>>), Failure> {
    let blobs = Mutex::new(Vec::new());
    let pack = Pack::receive(&mut bytes, on_oversize, &|blob| {
        blobs.lock().unwrap().push(blob.bytes().to_vec());
        Ok(())
    })?;
    let mut blobs = blobs.into_inner().unwrap();
    blobs.sort();
    Ok((pack, blobs))
}

fn mixed() -> Vec<u8> {
    let mut builder = Builder::default();
    builder.on_blob(b"ab", &delta(3, 2, 1, b"c")).on_entry(0, &delta(4, 3, 1, b"d"));
    builder.blob(b"a").on_entry(2, &delta(2, 1, 1, b"b")).on_blob(b"abcd", &delta(5, 4, 1, b"e")).blob(b"").bytes()
}

#[test]
fn deltas_may_come_before_their_bases() {
    let (_, blobs) = receive(&mixed(), OnOversize::Stop).unwrap();
    assert_eq!(blobs, ["", "a", "ab", "abc", "abcd", "abcde"].map(str::as_bytes));
}

#[test]
fn a_pack_that_is_cut_short_is_worth_another_try() {
    let bytes = mixed();
    for len in 0..bytes.len() {
        assert!(matches!(receive(&bytes[..len], OnOversize::Stop), Err(Failure::Transient(..))), "cut at {len}");
    }
}

#[test]
fn an_object_that_is_not_as_declared_is_refused() {
    for (bytes, expected) in [
        (Builder::default().entry(Header::Blob, 10, &[0; 1 << 20]).bytes(), "not have the size"),
        (Builder::default().entry(Header::Blob, 10, b"short").bytes(), "not have the size"),
        (Builder::default().blob(b"base").on_entry(0, &delta(5, 4, 1000, b"")).bytes(), "more than it declares"),
        (Builder::default().blob(b"base").on_entry(0, &delta(9, 9, 1, b"")).bytes(), "past its data"),
        (Builder::default().entry(Header::OfsDelta { base_distance: 0 }, 2, &[0, 0]).bytes(), "no base"),
        (Builder::default().entry(Header::Blob, 1 << 50, b"").bytes(), "limit of 2 GiB"),
        (b"PACK\0\0\0\x02\xff\xff\xff\xff".to_vec(), "2,000,000 objects"),
    ] {
        let Err(Failure::Final(error)) = receive(&bytes, OnOversize::Skip) else { panic!("accepted: {expected}") };
        assert!(error.to_string().contains(expected), "{error}");
    }
}

#[test]
fn a_delta_bomb_is_never_expanded() {
    let mut builder = Builder::default();
    builder.blob(&[0; 1 << 20]).on_entry(0, &delta(1 << 36, 1 << 20, 1 << 16, b"")).blob(b"after");
    let (pack, blobs) = receive(&builder.bytes(), OnOversize::Stop).unwrap();
    assert_eq!((pack.oversize, blobs.len()), (Some(1 << 36), 1));
    assert_eq!(receive(&builder.bytes(), OnOversize::Skip).unwrap().1.len(), 2);
    let as_base = receive(&builder.on_entry(1, &delta(1, 1, 1, b"")).bytes(), OnOversize::Skip);
    assert!(as_base.is_err_and(|failure| failure.to_string().contains("limit of 2 GiB")));
}

#[test]
fn a_base_that_was_forgotten_is_decoded_again() {
    let mut builder = Builder::default();
    builder.blob(b"a").on_entry(0, &delta(2, 1, 1, b"b"));
    (1..=5).for_each(|filler| _ = builder.blob(&vec![filler; 3 << 20]));
    let (mut pack, blobs) = receive(&builder.on_entry(1, &delta(3, 2, 1, b"c")).bytes(), OnOversize::Stop).unwrap();
    assert_eq!(blobs.last().unwrap(), b"abc");
    let id = GitId::of(Kind::Blob, &vec![1; 3 << 20]).unwrap();
    let delivered = Mutex::new(Vec::new());
    let sink = |blob: crate::git::Blob<'_>| {
        delivered.lock().unwrap().push(blob.id());
        Ok(())
    };
    pack.deliver(&[id], &sink).unwrap();
    assert_eq!(delivered.into_inner().unwrap(), [id]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_chain_of_deltas_gives_back_every_version(steps in prop::collection::vec((any::<prop::sample::Index>(), "[a-z]{1,9}", any::<bool>()), 0..40)) {
        let (mut builder, mut versions) = (Builder::default(), vec![b"first".to_vec()]);
        builder.blob(b"first");
        for (base, tail, by_id) in steps {
            let base = base.index(versions.len());
            let version = [&versions[base], tail.as_bytes()].concat();
            let delta = delta(version.len() as u64, versions[base].len() as u32, 1, tail.as_bytes());
            if by_id { builder.on_blob(&versions[base], &delta) } else { builder.on_entry(base, &delta) };
            versions.push(version);
        }
        versions.sort();
        prop_assert_eq!(receive(&builder.bytes(), OnOversize::Stop).unwrap().1, versions);
    }

    #[test]
    fn a_damaged_pack_never_panics(at: prop::sample::Index, byte: u8) {
        let mut bytes = mixed();
        *at.get_mut(&mut bytes) = byte;
        let delivered = receive(&bytes, OnOversize::Skip).map_or(0, |(_, blobs)| blobs.len());
        prop_assert!(delivered <= 6);
    }
}
