//! Revoked keys, in either form that `ssh-keygen -Y verify -r` takes: a list of keys, or a KRL.

use std::ops::RangeInclusive;

use sha2::{Digest, Sha256};

use super::certificate::Certificate;
use super::wire::Wire;
use super::{Key, Signature};
use crate::base::error::{Error, Result};
use crate::base::text;

/// The keys and certificates that are no longer believed.
#[derive(Debug, Default)]
pub struct Revoked {
    keys: Vec<Vec<u8>>,
    sha1: Vec<Vec<u8>>,
    sha256: Vec<Vec<u8>>,
    /// Each with the authority it is about; an empty one means any.
    certificates: Vec<(Vec<u8>, Vec<Certificates>)>,
}

#[derive(Debug)]
enum Certificates {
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
                Error::policy("this KRL is damaged, or uses a section that is not supported")
                    .hint("make it again with `ssh-keygen -k`, or list one public key on each line")
            });
        }
        let mut revoked = Self::default();
        for (number, line) in super::signers::entries(&text::decode(bytes)) {
            let key = Key::from_line(line).ok_or_else(|| {
                Error::policy(format!("line {number} is not a public key"))
                    .hint("list one key on each line, as its .pub file has it")
            })?;
            revoked.keys.push(Certificate::parse(&key).map_or(key, |certificate| certificate.key).wire().to_vec());
        }
        Ok(revoked)
    }

    fn from_krl(bytes: &[u8]) -> Option<Self> {
        let mut wire = Wire(bytes.strip_prefix(b"\n\0")?);
        wire.u32().filter(|format| *format == 1)?;
        let (_version, _date, _flags) = (wire.u64()?, wire.u64()?, wire.u64()?);
        let (_reserved, _comment) = (wire.string()?, wire.string()?);
        let mut revoked = Self::default();
        for (kind, mut body) in sections(wire)? {
            match kind {
                1 => {
                    let (authority, _reserved) = (body.string()?.to_vec(), body.string()?);
                    let parts = sections(body)?.into_iter().map(|(kind, body)| Certificates::parse(kind, body));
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
            || signature.certificate.as_ref().is_some_and(|certificate| {
                let about_it = |authority: &[u8]| authority.is_empty() || authority == certificate.authority.wire();
                let mut parts = self.certificates.iter().filter(|(authority, _)| about_it(authority));
                self.covers_key(&certificate.authority)
                    || parts.any(|(_, parts)| parts.iter().any(|part| part.covers(certificate)))
            })
    }

    pub(super) fn covers_key(&self, key: &Key) -> bool {
        let listed = |list: &[Vec<u8>], bytes: &[u8]| list.iter().any(|own| own == bytes);
        let by_sha1 = || {
            let mut sha1 = gix::hash::hasher(gix::hash::Kind::Sha1);
            sha1.update(key.wire());
            sha1.try_finalize().ok().is_none_or(|hash| listed(&self.sha1, hash.as_bytes()))
        };
        // The first use of a hash probes the processor, which a virtual machine makes slow.
        listed(&self.keys, key.wire())
            || (!self.sha256.is_empty() && listed(&self.sha256, &Sha256::digest(key.wire())))
            || (!self.sha1.is_empty() && by_sha1())
    }
}

impl Certificates {
    fn parse(kind: u8, mut body: Wire<'_>) -> Option<Self> {
        Some(match kind {
            0x20 => Self::Serials(body.all(Wire::u64)?),
            0x21 => Self::Range(body.u64()?..=body.u64()?),
            0x22 => Self::Bitmap { first: body.u64()?, bits: body.string()?.to_vec() },
            0x23 => Self::Ids(blobs(body)?),
            0x39 => optional_extension(body).map(|()| Self::Ids(Vec::new()))?,
            _ => return None,
        })
    }

    fn covers(&self, certificate: &Certificate) -> bool {
        match self {
            Self::Serials(serials) => serials.contains(&certificate.serial),
            Self::Range(serials) => serials.contains(&certificate.serial),
            Self::Bitmap { first, bits } => {
                let index = certificate.serial.checked_sub(*first).and_then(|index| usize::try_from(index).ok());
                index.is_some_and(|index| {
                    bits.iter().nth_back(index / 8).is_some_and(|byte| byte >> (index % 8) & 1 == 1)
                })
            }
            Self::Ids(ids) => ids.contains(&certificate.id),
        }
    }
}

fn sections(wire: Wire<'_>) -> Option<Vec<(u8, Wire<'_>)>> {
    wire.all(|wire| Some((wire.byte()?, Wire(wire.string()?))))
}

fn blobs(wire: Wire<'_>) -> Option<Vec<Vec<u8>>> {
    wire.all(|wire| wire.string().map(<[u8]>::to_vec))
}

fn optional_extension(mut body: Wire<'_>) -> Option<()> {
    let (_name, critical) = (body.string()?, body.byte()?);
    (critical == 0).then_some(())
}
