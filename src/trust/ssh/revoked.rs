//! Revoked keys, in either form that `ssh-keygen -Y verify -r` takes: a list of keys, or a KRL.

use std::ops::RangeInclusive;

use sha2::{Digest, Sha256};
use ssh_key::Certificate;
use ssh_key::encoding::Encode;
use ssh_key::public::KeyData;

use super::{Signature, key};
use crate::base::error::{Error, Result};
use crate::base::text;

/// The keys and certificates that are no longer trusted.
#[derive(Debug, Default)]
pub struct Revoked {
    keys: Vec<Vec<u8>>,
    sha1: Vec<Vec<u8>>,
    sha256: Vec<Vec<u8>>,
    /// Each with the authority it is about; an empty one means any.
    certificates: Vec<(Vec<u8>, Vec<RevokedCertificates>)>,
}

#[derive(Debug)]
enum RevokedCertificates {
    Serials(Vec<u64>),
    Range(RangeInclusive<u64>),
    Bitmap { first: u64, bits: Vec<u8> },
    Ids(Vec<Vec<u8>>),
}

impl Revoked {
    /// Reads either form. Anything not understood is an error, since it might have revoked a key.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        if let Some(krl) = bytes.strip_prefix(b"SSHKRL") {
            return Self::from_krl(krl).ok_or_else(|| {
                Error::policy("this key revocation list (KRL) is damaged, or uses a section that is not supported")
                    .hint("make it again with `ssh-keygen -k`, or list one public key on each line")
            });
        }
        let mut revoked = Self::default();
        for (number, line) in super::signers::entries(&text::decode(bytes)) {
            let key = key::from_line(line).and_then(|key| key::plain(&key).encode_vec().ok()).ok_or_else(|| {
                Error::policy(format!("line {number} is not a public key"))
                    .hint("list one key on each line, as its .pub file has it")
            })?;
            revoked.keys.push(key);
        }
        Ok(revoked)
    }

    fn from_krl(bytes: &[u8]) -> Option<Self> {
        let mut reader = KrlReader(bytes.strip_prefix(b"\n\0")?);
        reader.u32().filter(|format| *format == 1)?;
        let (_version, _date, _flags) = (reader.u64()?, reader.u64()?, reader.u64()?);
        let (_reserved, _comment) = (reader.string()?, reader.string()?);
        let mut revoked = Self::default();
        for (kind, mut body) in sections(reader)? {
            match kind {
                1 => {
                    let (authority, _reserved) = (body.string()?.to_vec(), body.string()?);
                    let parts = sections(body)?.into_iter().map(|(kind, body)| RevokedCertificates::parse(kind, body));
                    revoked.certificates.push((authority, parts.collect::<Option<_>>()?));
                }
                2 => revoked.keys.extend(blobs(body)?),
                3 => revoked.sha1.extend(blobs(body)?),
                5 => revoked.sha256.extend(blobs(body)?),
                255 => optional_extension(body)?,
                _ => return None,
            }
        }
        Some(revoked)
    }

    /// Whether the key that made `signature`, its certificate or that one's authority is revoked.
    pub(super) fn covers(&self, signature: &Signature) -> bool {
        self.covers_key(signature.key())
            || signature.certificate().is_some_and(|certificate| {
                let own = certificate.signature_key().encode_vec().unwrap_or_default();
                let mut parts =
                    self.certificates.iter().filter(|(authority, _)| authority.is_empty() || *authority == own);
                self.covers_key(certificate.signature_key())
                    || parts.any(|(_, parts)| parts.iter().any(|part| part.covers(certificate)))
            })
    }

    pub(super) fn covers_key(&self, key: &KeyData) -> bool {
        let Ok(key) = key.encode_vec() else { return true };
        let listed = |list: &[Vec<u8>], bytes: &[u8]| list.iter().any(|own| own == bytes);
        let by_sha1 = || {
            let mut sha1 = gix::hash::hasher(gix::hash::Kind::Sha1);
            sha1.update(&key);
            sha1.try_finalize().ok().is_none_or(|hash| listed(&self.sha1, hash.as_bytes()))
        };
        // The first use of a hash probes the processor, which a virtual machine makes slow.
        listed(&self.keys, &key)
            || (!self.sha256.is_empty() && listed(&self.sha256, &Sha256::digest(&key)))
            || (!self.sha1.is_empty() && by_sha1())
    }
}

impl RevokedCertificates {
    fn parse(kind: u8, mut body: KrlReader<'_>) -> Option<Self> {
        Some(match kind {
            0x20 => Self::Serials(body.all(KrlReader::u64)?),
            0x21 => Self::Range(body.u64()?..=body.u64()?),
            0x22 => Self::Bitmap { first: body.u64()?, bits: body.string()?.to_vec() },
            0x23 => Self::Ids(blobs(body)?),
            0x39 => optional_extension(body).map(|()| Self::Ids(Vec::new()))?,
            _ => return None,
        })
    }

    fn covers(&self, certificate: &Certificate) -> bool {
        match self {
            Self::Serials(serials) => serials.contains(&certificate.serial()),
            Self::Range(serials) => serials.contains(&certificate.serial()),
            Self::Bitmap { first, bits } => {
                let index = certificate.serial().checked_sub(*first).and_then(|index| usize::try_from(index).ok());
                index.is_some_and(|index| {
                    bits.iter().nth_back(index / 8).is_some_and(|byte| byte >> (index % 8) & 1 == 1)
                })
            }
            Self::Ids(ids) => ids.iter().any(|id| id == certificate.key_id().as_bytes()),
        }
    }
}

fn sections(reader: KrlReader<'_>) -> Option<Vec<(u8, KrlReader<'_>)>> {
    reader.all(|reader| Some((reader.byte()?, KrlReader(reader.string()?))))
}

fn blobs(reader: KrlReader<'_>) -> Option<Vec<Vec<u8>>> {
    reader.all(|reader| reader.string().map(<[u8]>::to_vec))
}

fn optional_extension(mut body: KrlReader<'_>) -> Option<()> {
    let (_name, critical) = (body.string()?, body.byte()?);
    (critical == 0).then_some(())
}

/// The unread part of a KRL, in the SSH wire encoding. Running out of bytes gives `None`.
#[derive(Debug, Clone, Copy)]
struct KrlReader<'a>(&'a [u8]);

impl<'a> KrlReader<'a> {
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    fn byte(&mut self) -> Option<u8> {
        self.array().map(u8::from_be_bytes)
    }

    fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_be_bytes)
    }

    fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_be_bytes)
    }

    fn string(&mut self) -> Option<&'a [u8]> {
        let len = usize::try_from(self.u32()?).ok()?;
        self.0.split_off(..len)
    }

    /// Reads items until nothing is left.
    fn all<T>(mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        std::iter::from_fn(|| (!self.0.is_empty()).then(|| item(&mut self))).collect()
    }
}
