//! What to ask a server for: the least that it is able to give.
//!
//! At best that is the commit with its trees, and then single blobs. A server that declines part
//! of this is asked for the commit with all its files, and at worst for history that holds it.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

use gix::objs::Kind;

use super::Connection;
use super::session::{AdvertisedRef, Fetch, Fetched};
use crate::base::error::{Error, Result};
use crate::base::limits;
use crate::git::backend::{self, Backend};
use crate::git::pack::{OnOversize, Pack};
use crate::git::{Blob, BlobSink, Origin, Refs, Snapshot, Wanted};
use crate::model::GitId;
use crate::net::Failure;

const NO_BLOBS: Option<&str> = Some("blob:none");
const NO_TREES: Option<&str> = Some("tree:0");
/// Keeps a request under the megabyte that web servers accept by default.
const WANTS_A_REQUEST: usize = 16_000;
/// How far back from the refs a commit is looked for, in turn.
const SEARCH_DEPTHS: [Option<usize>; 3] = [Some(16), Some(256), None];

pub(in crate::git) struct Server<'a> {
    connection: Connection<'a>,
    /// The refs seen so far, by the commit that they lead to, as ids that any server accepts.
    tips: HashMap<GitId, GitId>,
    /// The last pack that came with all its blobs.
    whole: Option<Pack>,
    declines_blobs: bool,
}

impl<'a> Server<'a> {
    pub fn new(connection: Connection<'a>) -> Self {
        Self { connection, tips: HashMap::new(), whole: None, declines_blobs: false }
    }

    fn list(&mut self, prefixes: &[String]) -> Result<Vec<AdvertisedRef>, Failure> {
        let refs = self.connection.list_refs(prefixes)?;
        self.tips.extend(refs.iter().map(|listed| (listed.peeled, listed.id)));
        Ok(refs)
    }

    /// The ids of all branches and tags.
    fn all_tips(&mut self) -> Result<Vec<GitId>, Failure> {
        let ids: BTreeSet<_> = self.list(&backend::usual_refs())?.iter().map(|listed| listed.id).collect();
        Ok(ids.into_iter().collect())
    }

    fn fetch(
        &mut self,
        wants: &[GitId],
        depth: Option<usize>,
        filter: Option<&'static str>,
    ) -> Result<Fetched, Failure> {
        let fetch = Fetch { wants, depth, filter, on_oversize: OnOversize::Skip, sink: &|_| Ok(()) };
        let mut fetched = self.connection.fetch(fetch)?;
        // Asked for no trees, dulwich also leaves out all older commits.
        for &id in wants.iter().filter(|id| filter == NO_TREES && !fetched.shallow.contains(id)) {
            let is_commit = fetched.pack.kind(id) == Some(Kind::Commit);
            let Some(commit) = fetched.pack.listing(id)?.filter(|_| is_commit) else { continue };
            if backend::first_parent(&commit).is_some_and(|parent| !fetched.pack.has(parent)) {
                return Err(Failure::Declined(Error::io("the server left out history that was asked for")));
            }
        }
        Ok(fetched)
    }

    /// A pack that holds `commit` and at least `depth` generations, asked for by id or else through the refs.
    fn pack_with(&mut self, commit: GitId, depth: usize, filter: Option<&'static str>) -> Result<Pack, Failure> {
        if self.connection.inspect(|handshake| handshake.takes_any_id())?
            && let Some(Fetched { pack, .. }) = unless_declined(self.fetch(&[commit], Some(depth), filter))?
            && (pack.has(commit) || pack.oversize.is_some())
        {
            return Ok(pack);
        }
        let all = self.all_tips()?;
        if let Some(&tip) = self.tips.get(&commit)
            && let Some(fetched) = unless_declined(self.fetch(&[tip], Some(depth), filter))?
        {
            return Ok(fetched.pack);
        }
        for back in SEARCH_DEPTHS.into_iter().filter(|_| !all.is_empty()) {
            // History cut at a distance from the refs might end too soon after the commit.
            let fetched = self.fetch(&all, back.filter(|_| depth == 1), filter)?;
            if fetched.pack.has(commit) {
                return Ok(fetched.pack);
            } else if fetched.shallow.is_empty() {
                break;
            }
        }
        Err(backend::commit_gone(commit).into())
    }

    /// Tries `fetch` with each of `filters` that the server may allow, and last with none.
    fn filtered<T>(
        &mut self,
        filters: &[Option<&'static str>],
        mut fetch: impl FnMut(&mut Self, Option<&'static str>) -> Result<T, Failure>,
    ) -> Result<(T, bool), Failure> {
        let can_filter = self.connection.inspect(|handshake| handshake.has("filter"))?;
        for filter in filters.iter().filter(|_| can_filter) {
            if let Some(found) = unless_declined(fetch(self, *filter))? {
                return Ok((found, true));
            }
        }
        Ok((fetch(self, None)?, false))
    }

    fn may_ask_for_blobs(&mut self) -> Result<bool, Failure> {
        Ok(!self.declines_blobs && self.connection.inspect(|handshake| handshake.takes_any_id())?)
    }

    fn gather(&mut self, commit: GitId) -> Result<Snapshot, Failure> {
        let (mut pack, is_filtered) = match self.whole.take_if(|pack| pack.has(commit)) {
            Some(pack) => (pack, false),
            None => {
                let filters: &[_] = if self.may_ask_for_blobs()? { &[NO_BLOBS] } else { &[] };
                self.filtered(filters, |this, filter| this.pack_with(commit, 1, filter))?
            }
        };
        if let Some(kind) = pack.kind(commit).filter(|kind| *kind != Kind::Commit) {
            return Err(backend::not_a_commit(commit, kind).into());
        }
        let snapshot = Snapshot::gather(commit, |id| match (pack.listing(id)?, pack.oversize) {
            (None, Some(size)) => limits::LISTING_BYTES.check(size, format_args!("git object {id}")).map(|()| None),
            (found, _) => Ok(found),
        })?;
        if !is_filtered {
            self.whole = Some(pack);
        }
        Ok(snapshot)
    }

    /// Asks for blobs by id. A broken download goes on with those that have not arrived.
    ///
    /// Gives the size of a blob that is past the limit, if the download stopped at one.
    fn fetch_blobs(&mut self, ids: &[GitId], missing: &Missing<'_>) -> Result<Option<u64>, Failure> {
        loop {
            let outcome = self.connection.retrying(|connection| {
                let wants = missing.among(ids);
                if wants.is_empty() {
                    return Ok(Some(None));
                }
                let sink = |blob: Blob<'_>| missing.deliver(blob);
                let fetch =
                    Fetch { wants: &wants, depth: None, filter: NO_BLOBS, on_oversize: OnOversize::Stop, sink: &sink };
                match connection.fetch_once(fetch) {
                    // An attempt that brought some blobs does not count against the retries.
                    Err(Failure::Transient(error, _)) if missing.among(ids).len() < wants.len() => {
                        connection.announce_retry(&error);
                        Ok(None)
                    }
                    outcome => Ok(Some(outcome?.pack.oversize)),
                }
            })?;
            if let Some(oversize) = outcome {
                return Ok(oversize);
            }
        }
    }

    /// A pack gives an object's size before its id. Halving the request finds which blob is past the
    /// limit without downloading it.
    fn name_oversize(&mut self, ids: &[GitId], mut size: u64, missing: &Missing<'_>) -> Result<(), Failure> {
        let mut suspects = missing.among(ids);
        while suspects.len() > 1 {
            let (first, second) = suspects.split_at(suspects.len() / 2);
            let found = self.fetch_blobs(first, missing)?;
            size = found.unwrap_or(size);
            suspects = missing.among(if found.is_some() { first } else { second });
        }
        Ok(suspects.first().map_or(Ok(()), |id| missing.check_size(*id, size))?)
    }

    fn deliver(&mut self, commit: GitId, missing: &Missing<'_>) -> Result<(), Failure> {
        let ids: Vec<GitId> =
            missing.wanted.iter().map(|wanted| wanted.id).collect::<BTreeSet<_>>().into_iter().collect();
        let is_held = self.whole.as_ref().is_some_and(|pack| pack.has(commit));
        if !is_held && self.may_ask_for_blobs()? {
            for batch in ids.chunks(WANTS_A_REQUEST) {
                match unless_declined(self.fetch_blobs(batch, missing))? {
                    Some(None) => {}
                    Some(Some(size)) => self.name_oversize(batch, size, missing)?,
                    None => break,
                }
            }
            if missing.first().is_none() {
                return Ok(());
            }
            self.declines_blobs = true;
        }
        let pack = self.whole.take().filter(|_| is_held).map_or_else(|| self.pack_with(commit, 1, None), Ok)?;
        let pack = self.whole.insert(pack);
        if let Some((id, size)) = missing.among(&ids).into_iter().find(|id| !pack.has(*id)).zip(pack.oversize) {
            missing.check_size(id, size)?;
        }
        pack.deliver(&missing.among(&ids), &|blob| missing.deliver(blob))?;
        missing.first().map_or(Ok(()), |wanted| Err(backend::blob_gone(commit, wanted).into()))
    }
}

impl Backend for Server<'_> {
    fn refs(&mut self, prefixes: &[String]) -> Result<Refs> {
        let mut refs = Refs::default();
        self.list(prefixes)
            .map_err(Failure::into_error)?
            .iter()
            .for_each(|listed| refs.insert(&listed.name, listed.peeled));
        Ok(refs)
    }

    fn commits_starting(&mut self, prefix: gix::hash::Prefix) -> Result<Vec<GitId>> {
        let search = |this: &mut Self, filter: Option<&'static str>| {
            let all = this.all_tips()?;
            // Commits alone are cheap enough to see them all, which shows an ambiguous prefix.
            for depth in SEARCH_DEPTHS.into_iter().filter(|_| !all.is_empty()) {
                let Fetched { pack, shallow } = this.fetch(&all, depth.filter(|_| filter.is_none()), filter)?;
                let found: Vec<_> =
                    pack.commits().filter(|id| prefix.cmp_oid(&gix::ObjectId::from(*id)).is_eq()).collect();
                if !found.is_empty() || shallow.is_empty() {
                    this.whole = filter.is_none().then_some(pack);
                    return Ok(found);
                }
            }
            Ok(Vec::new())
        };
        self.filtered(&[NO_TREES, NO_BLOBS], search).map(|(found, _)| found).map_err(Failure::into_error)
    }

    fn history(&mut self, tip: GitId, most: usize) -> Result<Vec<GitId>> {
        let fetched = self.filtered(&[NO_TREES, NO_BLOBS], |this, filter| this.pack_with(tip, most.max(1), filter));
        let (mut pack, is_filtered) = fetched.map_err(Failure::into_error)?;
        let line = backend::first_parents(tip, most, |id| pack.listing(id));
        self.whole = (!is_filtered).then_some(pack);
        line
    }
}

impl Origin for Server<'_> {
    fn snapshot(&mut self, commit: GitId) -> Result<Snapshot> {
        self.gather(commit).map_err(Failure::into_error)
    }

    fn blobs(&mut self, commit: GitId, wanted: &[Wanted<'_>], sink: &BlobSink<'_>) -> Result<()> {
        let ids = Mutex::new(wanted.iter().map(|wanted| wanted.id).collect());
        self.deliver(commit, &Missing { wanted, ids, sink }).map_err(Failure::into_error)
    }
}

/// The wanted blobs that have not reached the sink yet.
struct Missing<'a> {
    wanted: &'a [Wanted<'a>],
    ids: Mutex<BTreeSet<GitId>>,
    sink: &'a BlobSink<'a>,
}

impl Missing<'_> {
    fn ids(&self) -> MutexGuard<'_, BTreeSet<GitId>> {
        self.ids.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn among(&self, ids: &[GitId]) -> Vec<GitId> {
        let missing = self.ids();
        ids.iter().copied().filter(|id| missing.contains(id)).collect()
    }

    fn first(&self) -> Option<&Wanted<'_>> {
        let missing = self.ids();
        self.wanted.iter().find(|wanted| missing.contains(&wanted.id))
    }

    fn deliver(&self, blob: Blob<'_>) -> Result<()> {
        let is_wanted = self.ids().remove(&blob.id());
        if is_wanted { (self.sink)(blob) } else { Ok(()) }
    }

    fn check_size(&self, id: GitId, size: u64) -> Result<(), Error> {
        let path = self.wanted.iter().find(|wanted| wanted.id == id).map_or("a file", |wanted| wanted.path);
        Wanted { id, path }.check_size(size)
    }
}

/// Reads a declined request as an answer, so that another can be tried.
fn unless_declined<T>(outcome: Result<T, Failure>) -> Result<Option<T>, Failure> {
    match outcome {
        Err(Failure::Declined(_)) => Ok(None),
        outcome => outcome.map(Some),
    }
}
