//! An index: a list of bundles, written as an OCI image manifest so that a registry takes it as it is.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::io::{self, Read};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::model::{Digest, GitId, sha256_hex};
use crate::project::LockedPack;
use crate::source::Source;

/// The index of the bundle that holds the manifest, the lock and the reviews.
pub const LATEST: &str = "latest";
pub const INDEX_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
/// What registries accept, too.
pub const INDEX_BYTES: u64 = 4 << 20;
/// The blob that a registry wants as each manifest's configuration.
pub const CONFIG: &[u8] = b"{}";
const CONFIG_TYPE: &str = "application/vnd.skillhold.mirror.v1+json";
const BUNDLE_TYPE: &str = "application/vnd.skillhold.bundle.v1.tar+zstd";
const SELECTIONS: &str = "skillhold.selections";

/// The index of the bundles that hold a commit.
pub fn commit_index(commit: GitId) -> String {
    format!("commit-{commit}")
}

/// The index of the last whole bundle of a repository.
pub fn base_index(source: &Source) -> String {
    format!("base-{:.32}", &*Digest::of_file(source.canonical().as_bytes()).hex())
}

/// Names the content of a pack, whatever a project calls it and its skills.
pub fn selection(pack: &LockedPack) -> String {
    let mut lines = BTreeSet::new();
    for revision in pack.revisions() {
        lines.extend(revision.trees().map(|tree| (revision.commit, tree)));
    }
    let mut text = String::new();
    for (commit, tree) in lines {
        let _ = writeln!(text, "{commit} {}", tree.hex());
    }
    format!("{:.32}", &*Digest::of_file(text.as_bytes()).hex())
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MirrorIndex {
    schema_version: u8,
    media_type: String,
    config: Bundle,
    /// Newest first.
    pub layers: Vec<Bundle>,
}

/// An OCI descriptor.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Bundle {
    media_type: String,
    pub digest: String,
    pub size: u64,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    annotations: BTreeMap<String, String>,
}

impl Bundle {
    /// Describes what `content` gives.
    pub fn of(mut content: impl Read) -> io::Result<Self> {
        let (mut hasher, mut size, mut buffer) = (Sha256::new(), 0, vec![0; 1 << 16]);
        while let count @ 1.. = content.read(&mut buffer)? {
            hasher.update(&buffer[..count]);
            size += count as u64;
        }
        let digest = format!("sha256:{}", faster_hex::hex_string(&hasher.finalize()));
        Ok(Self { media_type: BUNDLE_TYPE.to_owned(), digest, size, annotations: BTreeMap::new() })
    }

    pub fn config() -> Self {
        let digest = format!("sha256:{}", sha256_hex(CONFIG));
        Self { media_type: CONFIG_TYPE.to_owned(), digest, size: CONFIG.len() as u64, annotations: BTreeMap::new() }
    }

    /// Its path in a folder or on a web server.
    pub fn path(&self) -> String {
        format!("bundles/{}.tar.zst", self.digest.trim_start_matches("sha256:"))
    }

    fn selections(&self) -> impl Iterator<Item = &str> {
        self.annotations.get(SELECTIONS).into_iter().flat_map(|list| list.split_whitespace())
    }

    /// Whether it is one of the bundles that together hold `selection`.
    pub fn serves(&self, selection: &str) -> bool {
        self.selections().any(|own| own == selection)
    }

    fn set_serves(&mut self, selection: &str, serves: bool) {
        let others = self.selections().filter(|own| *own != selection);
        let all: BTreeSet<_> = others.chain(serves.then_some(selection)).collect();
        self.annotations = BTreeMap::from([(SELECTIONS.to_owned(), Vec::from_iter(all).join(" "))]);
    }
}

impl MirrorIndex {
    pub fn new(layers: Vec<Bundle>) -> Self {
        Self { schema_version: 2, media_type: INDEX_TYPE.to_owned(), config: Bundle::config(), layers }
    }

    /// Its path in a folder or on a web server.
    pub fn path(name: &str) -> String {
        format!("index/{name}.json")
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let malformed = || Error::mismatch("its index was not written by skillhold").hint("export to it again");
        let json: serde_json::Value = serde_json::from_str(&text::decode(bytes)).map_err(|_| malformed())?;
        let kind = json.pointer("/config/mediaType").and_then(|kind| kind.as_str()).unwrap_or_default();
        let version = kind.strip_prefix("application/vnd.skillhold.mirror.v").and_then(|v| v.strip_suffix("+json"));
        if let version @ 2.. = version.and_then(|version| version.parse::<u64>().ok()).ok_or_else(malformed)? {
            return Err(Error::other_format("it", version, 1));
        }
        // A digest becomes part of a path.
        let is_plain = |bundle: &Bundle| bundle.digest.strip_prefix("sha256:").and_then(Digest::from_hex).is_some();
        serde_json::from_value(json).ok().filter(|index: &Self| index.layers.iter().all(is_plain)).ok_or_else(malformed)
    }

    /// Whether `bytes` are an index of skillhold's, even one that is damaged or cut short.
    pub fn was_ours(bytes: &[u8]) -> bool {
        text::decode(bytes).contains("application/vnd.skillhold.") || Self::new(Vec::new()).encode().starts_with(bytes)
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = serde_json::to_vec_pretty(self).unwrap_or_default();
        bytes.push(b'\n');
        bytes
    }

    /// Says that `bundles`, and no others, hold `selection`. What other selections need stays.
    pub fn assign(&mut self, selection: &str, bundles: &[Bundle]) {
        for bundle in bundles.iter().rev() {
            if self.layers.iter().all(|own| own.digest != bundle.digest) {
                self.layers.insert(0, Bundle { annotations: BTreeMap::new(), ..bundle.clone() });
            }
        }
        for own in &mut self.layers {
            own.set_serves(selection, bundles.iter().any(|bundle| bundle.digest == own.digest));
        }
        self.layers.retain(|own| own.selections().next().is_some());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_round_trips_and_keeps_other_selections() -> io::Result<()> {
        let [base, change, other] = [Bundle::of(&b"a"[..])?, Bundle::of(&b"b"[..])?, Bundle::of(&b"c"[..])?];
        let mut index = MirrorIndex::new(Vec::new());
        index.assign("one", std::slice::from_ref(&base));
        index.assign("two", &[other, base.clone()]);
        index.assign("two", &[change.clone(), base.clone()]);
        let found: Vec<_> =
            index.layers.iter().map(|own| (&own.digest, own.serves("one"), own.serves("two"))).collect();
        assert_eq!(found, [(&change.digest, false, true), (&base.digest, true, true)]);
        assert_eq!(MirrorIndex::parse(&index.encode()).ok(), Some(index));
        Ok(())
    }

    #[test]
    fn a_newer_index_and_a_digest_that_is_a_path_are_refused() -> io::Result<()> {
        let bundle = Bundle::of(&b"a"[..])?;
        let text = String::from_utf8_lossy(&MirrorIndex::new(vec![bundle.clone()]).encode()).into_owned();
        let newer = MirrorIndex::parse(text.replace("mirror.v1", "mirror.v2").as_bytes());
        assert!(newer.is_err_and(|error| error.to_string().contains("format version 2")));
        assert!(MirrorIndex::parse(text.replace(&bundle.digest, "sha256:../../x").as_bytes()).is_err());
        Ok(())
    }
}
