//! Where pinned bytes are sent to or taken from.

use std::fmt;
use std::path::{Path, PathBuf};

use url::Url;

#[cfg(feature = "oci")]
use super::image::Image;
use crate::base::error::{Error, Result};
use crate::base::text;

const FORMS: &str =
    "give a .tar.zst file, a directory, or oci://REGISTRY/REPOSITORY; to read a mirror, an http(s) URL will also do";

/// An archive or a mirror. It is shown without credentials.
#[derive(Clone)]
pub enum Place {
    /// An archive on disk.
    File(PathBuf),
    /// An archive on a web server.
    Download(Url),
    /// A mirror on disk.
    Folder(PathBuf),
    /// A mirror on a web server.
    Web(Url),
    /// A mirror in an OCI registry. The tag names its manifest and lock.
    #[cfg(feature = "oci")]
    Registry(Image),
}

impl Place {
    /// Reads a place. A relative path starts at `base`.
    pub fn parse(typed: &str, base: &Path) -> Result<Self> {
        let typed = typed.trim();
        // What was typed is not repeated: it may hold a password.
        let malformed = || Error::input("the address is empty or malformed").hint(FORMS);
        let Some((scheme, rest)) = typed.split_once("://") else {
            let start = typed.split_once(':').map(|(start, _)| start.to_ascii_lowercase());
            return match start.as_deref() {
                Some(scheme @ ("oci" | "http" | "https" | "file")) => {
                    Err(Error::input(format!("the address starts with `{scheme}:`, but has no `//` after that"))
                        .hint(format!("start it with `{scheme}://`, or with `./` if it is a path")))
                }
                _ if typed.is_empty() => Err(malformed()),
                _ => Ok(Self::on_disk(base.join(typed))),
            };
        };
        let url = || Url::parse(typed).map_err(|_| malformed());
        match scheme.to_ascii_lowercase().as_str() {
            "file" => url()?.to_file_path().map(Self::on_disk).map_err(|()| malformed()),
            "http" | "https" => {
                url().map(|url| if is_archive_name(url.path()) { Self::Download(url) } else { Self::Web(url) })
            }
            "oci" if rest.contains("@sha256:") => Err(Error::input("an oci:// address cannot contain a digest")
                .hint("name a tag instead; to insist on one lock, give its digest to `--expect`")),
            "oci" if rest.contains('@') => Err(Error::input("an oci:// address cannot contain a credential")
                .hint("write oci://REGISTRY/REPOSITORY, and log in with `docker login`")),
            #[cfg(not(feature = "oci"))]
            "oci" => Err(Error::input("this program was built without the `oci` feature of skillhold")),
            #[cfg(feature = "oci")]
            "oci" => {
                let no_host = || Error::input("the registry's host or port is not valid").hint(FORMS);
                url().ok().filter(Url::has_host).ok_or_else(no_host)?;
                Image::parse(rest).map(Self::Registry)
            }
            _ => Err(malformed()),
        }
    }

    fn on_disk(path: PathBuf) -> Self {
        let is_archive = path.is_file() || (is_archive_name(&path.to_string_lossy()) && !path.is_dir());
        if is_archive { Self::File(path) } else { Self::Folder(path) }
    }

    /// Whether it is one archive, and not a mirror.
    pub fn is_archive(&self) -> bool {
        matches!(self, Self::File(_) | Self::Download(_))
    }

    /// Where it is on disk, unless it needs a network.
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::File(path) | Self::Folder(path) => Some(path),
            _ => None,
        }
    }

    /// Refuses a file name that promises another format, or a file that is not named as an archive.
    pub fn check_name_for_export(&self) -> Result<()> {
        let name = self.path().map(|path| path.to_string_lossy().to_ascii_lowercase()).unwrap_or_default();
        if name == "-" {
            return Err(Error::input("export does not write to standard output").hint(FORMS));
        }
        let is_wrong = match self {
            Self::File(_) => !is_archive_name(&name),
            Self::Folder(path) => {
                !path.is_dir() && [".tar", ".gz", ".tgz", ".xz", ".zip", ".zst"].iter().any(|end| name.ends_with(end))
            }
            _ => false,
        };
        if is_wrong {
            return Err(Error::input(format!("{self} is neither a .tar.zst file nor a directory")).hint(FORMS));
        }
        Ok(())
    }
}

fn is_archive_name(name: &str) -> bool {
    [".tar.zst", ".tzst"].iter().any(|end| name.to_ascii_lowercase().ends_with(end))
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) | Self::Folder(path) => f.write_str(&text::path(path)),
            Self::Download(url) | Self::Web(url) => write!(f, "{}{}", url.origin().ascii_serialization(), url.path()),
            #[cfg(feature = "oci")]
            Self::Registry(image) => image.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(typed: &str) -> Result<Place> {
        Place::parse(typed, Path::new("/base"))
    }

    #[test]
    fn each_form_is_told_apart() {
        assert!(matches!(parse(" a.TAR.ZST "), Ok(Place::File(_))));
        assert!(matches!(parse("file:///a/b"), Ok(Place::Folder(_))));
        assert!(matches!(parse("HTTPS://example.com/a.tar.zst?x"), Ok(Place::Download(_))));
        assert!(matches!(parse("oci://host/a:v1"), Ok(Place::Registry(image)) if image.tag == "v1"));
        for typed in
            ["", "ftp://example.com", "oci://host", "oci://host/A B", "oci:///a", "oci:/host/a", "OCI:a", "https:/a/b"]
        {
            assert!(parse(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn credentials_are_never_shown() {
        for typed in ["https://u:secret@example.com/m?key=secret", "https://u:secret/x@h", "oci://u:secret@h/r"] {
            let shown = parse(typed).map_or_else(|error| error.to_string(), |place| place.to_string());
            assert!(!shown.contains("secret"), "{shown}");
        }
    }
}
