//! Knows that a large file is unchanged without reading it again, where the system reports every write.

use std::fs::Metadata;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

/// Reading a smaller file costs no more than watching it.
const WORTH_WATCHING: u64 = 32 << 10;

/// A watch on one file, which starts when it is first asked about.
#[derive(Debug, Default)]
pub struct Watch(Mutex<Option<Watched>>);

impl Watch {
    /// What `is_same` says of the file at `path`. After a yes, it is not asked again until the file is touched.
    pub fn is_unchanged(&self, path: &Path, found: &Metadata, is_same: impl FnOnce() -> bool) -> bool {
        if found.len() < WORTH_WATCHING {
            return is_same();
        }
        let mut watched = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if watched.as_ref().is_some_and(|watched| watched.is_untouched(found)) {
            return true;
        }
        // The watch starts first, so that a write during the comparison is reported.
        let (new, is_same) = (Watched::start(path, found), is_same());
        *watched = new.filter(|_| is_same);
        is_same
    }
}

#[cfg(target_os = "linux")]
#[derive(Debug)]
struct Watched {
    events: std::os::fd::OwnedFd,
    stamp: [i128; 5],
}

#[cfg(target_os = "linux")]
impl Watched {
    fn start(path: &Path, found: &Metadata) -> Option<Self> {
        use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
        let events = inotify::init(CreateFlags::CLOEXEC).ok()?;
        inotify::add_watch(&events, path, WatchFlags::MODIFY | WatchFlags::ATTRIB | WatchFlags::CLOSE_WRITE).ok()?;
        Some(Self { events, stamp: Self::stamp(found) })
    }

    /// An equal stamp is never enough. An unequal one shows another file at the path, or a write from another machine.
    fn is_untouched(&self, found: &Metadata) -> bool {
        self.stamp == Self::stamp(found) && rustix::io::ioctl_fionread(&self.events) == Ok(0)
    }

    fn stamp(found: &Metadata) -> [i128; 5] {
        use std::os::unix::fs::MetadataExt;
        [found.dev().into(), found.ino().into(), found.len().into(), found.ctime().into(), found.ctime_nsec().into()]
    }
}

/// Elsewhere the file is read each time.
#[cfg(not(target_os = "linux"))]
#[derive(Debug)]
enum Watched {}

#[cfg(not(target_os = "linux"))]
impl Watched {
    fn start(_: &Path, _: &Metadata) -> Option<Self> {
        None
    }

    fn is_untouched(&self, _: &Metadata) -> bool {
        match *self {}
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_write_is_noticed_even_if_size_and_time_hide_it() {
        let folder = tempfile::tempdir().unwrap();
        let (path, watch) = (folder.path().join("file"), Watch::default());
        std::fs::write(&path, [0; WORTH_WATCHING as usize]).unwrap();
        let found = path.metadata().unwrap();
        assert!(watch.is_unchanged(&path, &found, || true));
        assert!(watch.is_unchanged(&path, &found, || panic!("it was read again")));
        std::fs::write(&path, [1; WORTH_WATCHING as usize]).unwrap();
        assert!(!watch.is_unchanged(&path, &found, || false));
        assert!(!watch.is_unchanged(&path, &found, || false));
    }
}
