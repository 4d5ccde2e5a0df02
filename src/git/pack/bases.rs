//! Recently decoded objects, kept in case a delta builds on them.

use std::collections::{HashMap, VecDeque};
use std::io::{self, BufRead, Cursor, Write};
use std::sync::Arc;

use super::delta;
use super::spool::Spool;

/// Git writes a delta soon after its base, so little has to be remembered.
const KEPT_BYTES: usize = 12 << 20;
/// What an object costs to keep, besides its content.
const OVERHEAD: usize = 128;
/// A base past this size is kept on disk.
pub(super) const LARGE: u64 = 4 << 20;

#[derive(Default)]
pub(super) struct Bases {
    small: HashMap<usize, Arc<Vec<u8>>>,
    oldest_first: VecDeque<usize>,
    bytes: usize,
    large: Option<(usize, Spool)>,
}

impl Bases {
    pub fn has(&self, index: usize) -> bool {
        self.small.contains_key(&index) || self.large.as_ref().is_some_and(|(own, _)| *own == index)
    }

    pub fn get(&self, index: usize) -> Option<Arc<Vec<u8>>> {
        self.small.get(&index).cloned()
    }

    /// Remembers an object, unless it is large.
    pub fn keep(&mut self, index: usize, content: &Arc<Vec<u8>>) {
        if content.len() as u64 > LARGE || self.small.insert(index, Arc::clone(content)).is_some() {
            return;
        }
        self.oldest_first.push_back(index);
        self.bytes += content.len() + OVERHEAD;
        while self.bytes > KEPT_BYTES {
            let Some(oldest) = self.oldest_first.pop_front().and_then(|index| self.small.remove(&index)) else { break };
            self.bytes -= oldest.len() + OVERHEAD;
        }
    }

    /// Remembers one large object, in place of the last.
    pub fn keep_large(&mut self, index: usize, content: Spool) {
        self.large = Some((index, content));
    }

    /// Applies `delta` to the remembered object `base`.
    pub fn apply(&mut self, base: usize, delta: &mut impl BufRead, size: u64, out: &mut impl Write) -> io::Result<()> {
        match (self.small.get(&base), &mut self.large) {
            (Some(bytes), _) => delta::apply(Cursor::new(bytes.as_slice()), delta, size, out),
            (_, Some((index, spool))) if *index == base => delta::apply(spool, delta, size, out),
            _ => Err(super::corrupt("a delta has no base")),
        }
    }
}
