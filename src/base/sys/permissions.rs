//! Owners and permission bits. Windows has neither.

#[cfg(unix)]
use std::fs;
use std::fs::Metadata;
use std::path::Path;

/// Whether files here have an executable bit.
pub const HAS_EXECUTABLE_BIT: bool = cfg!(unix);

/// Whether the owner may execute the file.
pub fn is_executable(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o100 != 0;
    #[cfg(not(unix))]
    return {
        let _ = metadata;
        false
    };
}

/// Lets the owner of a read-only folder move it and remove its files. Where this fails, so will that.
pub fn make_writable(folder: &Path) {
    #[cfg(unix)]
    if let Some(found) =
        fs::symlink_metadata(folder).ok().filter(|found| found.is_dir() && mode(found) & 0o700 != 0o700)
    {
        let _ = fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(mode(&found) | 0o700));
    }
    #[cfg(not(unix))]
    let _ = folder;
}

/// Gives others the access to `path` that they have to the folder `model`, if `path` is this user's.
pub fn share_like(path: &Path, model: &Metadata) {
    #[cfg(unix)]
    if let Some(found) = fs::symlink_metadata(path).ok().filter(|found| !found.is_symlink()) {
        let shared = mode(&found) | (mode(model) & if found.is_dir() { 0o3077 } else { 0o044 });
        if shared != mode(&found) {
            let _ = fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(shared));
        }
    }
    #[cfg(not(unix))]
    let _ = (path, model);
}

/// Whether this user may not make files in `folder`.
pub fn is_closed(folder: &Path) -> bool {
    #[cfg(unix)]
    return rustix::fs::access(folder, rustix::fs::Access::WRITE_OK | rustix::fs::Access::EXEC_OK).is_err();
    #[cfg(not(unix))]
    return super::write::temp_file(folder, super::Mode::Plain).is_err();
}

fn mode(metadata: &Metadata) -> u32 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(metadata);
    #[cfg(not(unix))]
    return {
        let _ = metadata;
        0
    };
}

/// Whether the members of its group may write to it.
pub fn is_writable_by_group(metadata: &Metadata) -> bool {
    mode(metadata) & 0o020 != 0
}

/// Whether every user may write to it.
pub fn is_writable_by_all(metadata: &Metadata) -> bool {
    mode(metadata) & 0o002 != 0
}

/// The user who can write any file.
pub const SUPERUSER: u32 = 0;

/// Who owns it, on systems that number their users.
pub fn owner(metadata: &Metadata) -> Option<u32> {
    #[cfg(unix)]
    return Some(std::os::unix::fs::MetadataExt::uid(metadata));
    #[cfg(not(unix))]
    return {
        let _ = metadata;
        None
    };
}
