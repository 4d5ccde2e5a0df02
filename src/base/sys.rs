//! Every call that differs between operating systems, and the file idioms built on them.

use std::io;
use std::path::Path;

mod locks;
mod names;
mod paths;
mod permissions;
mod process;
mod read;
mod write;

pub use locks::{Sharing, lock_folder};
pub use names::{remove_any, rename, swap_into_place, symlink, symlink_folder};
pub use paths::{as_on_disk, path_from_text, path_to_text, with_slashes};
pub use permissions::{
    HAS_EXECUTABLE_BIT, SUPERUSER, is_closed, is_executable, is_writable_by_all, is_writable_by_group, make_writable,
    owner, share_like,
};
pub use process::{hand_over, user_command};
pub use read::{has_content, open_regular, read_capped, read_opened, read_regular};
pub use write::{
    Flush, Mode, NewFile, TEMP_PREFIX, create_new, create_private_dir, flush_all, remove_temp_files, replace_file,
    replace_file_quickly,
};

/// What tells a folder from an earlier or later one at its path: the time of its birth, or else its inode.
pub fn stamp(folder: &Path) -> Option<String> {
    let found = folder.metadata().ok()?;
    let born = found.created().ok().and_then(|born| born.duration_since(std::time::UNIX_EPOCH).ok());
    let stamp = born.map(|born| born.as_nanos());
    #[cfg(unix)]
    let stamp = stamp.or(Some(std::os::unix::fs::MetadataExt::ino(&found).into()));
    stamp.map(|stamp| stamp.to_string())
}

/// Whether `ulimit -v` leaves too little for threads. glibc sets 64 MiB of addresses aside for each.
pub fn is_address_space_tight() -> bool {
    #[cfg(target_os = "linux")]
    return rustix::process::getrlimit(rustix::process::Resource::As).current.is_some_and(|bytes| bytes < 2 << 30);
    #[cfg(not(target_os = "linux"))]
    return false;
}

/// Acknowledges what arrives next at once. Git's daemon holds back the end of an answer until then.
pub fn acknowledge_promptly(stream: &std::net::TcpStream) {
    #[cfg(target_os = "linux")]
    let _ = std::os::linux::net::TcpStreamExt::set_quickack(stream, true);
    #[cfg(not(target_os = "linux"))]
    let _ = stream;
}

/// Random bytes from the system.
///
/// The TLS provider asks the kernel directly. Other crates fall back to `/dev/urandom` in a static
/// binary, and a bare chroot has none.
pub fn random<const N: usize>() -> io::Result<[u8; N]> {
    #[expect(deprecated, reason = "only its source of randomness is used")]
    let source = rustls::crypto::ring::default_provider().secure_random;
    let mut bytes = [0; N];
    source.fill(&mut bytes).map_err(|_| io::Error::other("the system gives no random bytes"))?;
    Ok(bytes)
}
