//! Whatever a server sends, reading it ends in an answer or an error.

use std::io::{self, Cursor, Read};

use gix::protocol::transport::Protocol;

use super::GitTransport;
use super::session::{Fetch, Handshake};
use crate::git::pack::OnOversize;
use crate::net::Failure;

struct RecordedAnswer<R>(R);

impl<R: Read> Read for RecordedAnswer<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl<R: Read + Send> GitTransport for RecordedAnswer<R> {
    fn connect(&mut self, _: bool) -> Result<(), Failure> {
        Ok(())
    }

    fn send(&mut self, _: Vec<u8>) -> Result<(), Failure> {
        Ok(())
    }

    fn close(&mut self, _: bool) {}
}

const ID: &str = "1111111111111111111111111111111111111111";
const EMPTY_PACK: &str = "\x01PACK\0\0\0\x02\0\0\0\0....................";

/// Frames each line as a packet, except those of four digits, which are packets already.
fn packets(lines: &[String]) -> Vec<u8> {
    let is_packet = |line: &str| line.len() == 4 && line.starts_with("000");
    let framed = |line: &String| if is_packet(line) { line.clone() } else { format!("{:04x}{line}", line.len() + 4) };
    lines.iter().map(framed).collect::<String>().into_bytes()
}

/// Gives the number of refs.
fn converse(answers: impl Read + Send) -> Result<usize, Failure> {
    let transport = &mut RecordedAnswer(answers);
    let handshake = Handshake::read(transport, Protocol::V2, None)?;
    let refs = handshake.list_refs(transport, &[String::new()])?;
    let (wants, filter) = (&[ID.parse()?], Some("blob:none"));
    let fetch = Fetch { wants, depth: Some(1), filter, on_oversize: OnOversize::Skip, sink: &|_| Ok(()) };
    handshake.fetch(transport, fetch, &mut |_| {}).map(|_| refs.len())
}

fn conversations() -> [Vec<String>; 2] {
    let v2 = format!(
        "version 2|fetch=shallow filter|object-format=sha1|0000|{ID} HEAD|{ID} refs/tags/v1 peeled:{ID}|0000|\
         shallow-info|shallow {ID}|0001|packfile|\x02counting|{EMPTY_PACK}|0000"
    );
    let v0 = format!(
        "{ID} HEAD\0side-band-64k shallow symref=HEAD:refs/heads/main|{ID} refs/tags/v1|{ID} refs/tags/v1^{{}}|0000|\
         shallow {ID}|0000|NAK|{EMPTY_PACK}|0000"
    );
    [v2, v0].map(|text| text.split('|').map(str::to_owned).collect())
}

#[test]
fn damaged_answers_never_panic() {
    let (mut random, whole) = (fastrand::Rng::with_seed(1), conversations());
    let odd = ["0002", "0003", "0004", "\0", "\0x", "\x01", "\x03", "\x09x", "ERR ", "\n", "unborn HEAD", "version 1"];
    let spare: Vec<_> = whole.concat().into_iter().chain(odd.map(str::to_owned)).collect();
    for lines in &whole {
        assert_eq!(converse(Cursor::new(packets(lines))).unwrap(), 2);
        for _ in 0..2000 {
            let (mut lines, at) = (lines.clone(), random.usize(..lines.len()));
            lines.splice(at..at + random.usize(..2), random.choose_multiple(spare.iter().cloned(), 2).split_off(1));
            let mut bytes = packets(&lines);
            let at = random.usize(..bytes.len() * 2);
            bytes.get_mut(at).into_iter().for_each(|byte| *byte = random.u8(..));
            let _ = converse(Cursor::new(bytes));
        }
    }
}

#[test]
fn the_servers_error_is_found_at_every_stage_and_a_cut_is_worth_a_retry() {
    for lines in conversations() {
        for at in 0..lines.len() {
            let cut = converse(Cursor::new(packets(&lines[..at])));
            assert!(matches!(cut, Err(Failure::Transient(..))), "{at}: {cut:?}");
            let said = converse(Cursor::new(packets(&[&lines[..at], &["ERR no".to_owned()]].concat())));
            assert!(
                matches!(&said, Err(Failure::Declined(error)) if error.to_string().ends_with("says: no")),
                "{said:?}"
            );
        }
        let in_band = [&lines[..lines.len() - 2], &["\x03no".to_owned()]].concat();
        assert!(matches!(converse(Cursor::new(packets(&in_band))), Err(Failure::Declined(_))));
    }
}

#[test]
fn a_list_of_refs_without_end_is_refused() {
    let line = packets(&[format!("{ID} refs/heads/{}", "a".repeat(60_000))]);
    let start = packets(&["version 2".to_owned(), "0000".to_owned()]);
    let error = converse(Cursor::new([start, line.repeat(1200)].concat())).unwrap_err();
    assert!(matches!(&error, Failure::Final(error) if error.to_string().contains("64 MiB")), "{error}");
}
