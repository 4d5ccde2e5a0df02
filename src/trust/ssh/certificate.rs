//! OpenSSH certificates, by which a `cert-authority` line vouches for keys it does not list.

use std::ops::Range;

use super::wire::{self, Wire};
use super::{Key, Unverified};

const USER: u32 = 1;

/// What an authority says about a key.
#[derive(Debug, Clone)]
pub(super) struct Certificate {
    pub key: Key,
    pub authority: Key,
    pub serial: u64,
    pub id: Vec<u8>,
    /// Whom the key belongs to. A host's certificate names nobody.
    pub principals: Vec<String>,
    valid: Range<u64>,
    restricted: bool,
    signed: Vec<u8>,
    signature: Vec<u8>,
}

impl Certificate {
    /// The type of the certified key and how many fields it has, if `key` is a certificate.
    pub fn layout(key: &Key) -> Option<(String, usize)> {
        let kind = key.kind().strip_suffix("-cert-v01@openssh.com")?;
        let fields = match kind.strip_prefix("sk-").unwrap_or(kind) {
            "ssh-ed25519" => 1,
            "ssh-dss" => 4,
            _ => 2,
        };
        Some(if kind.starts_with("sk-") {
            (format!("{kind}@openssh.com"), fields + 1)
        } else {
            (kind.to_owned(), fields)
        })
    }

    pub fn parse(certificate: &Key) -> Option<Self> {
        let (kind, fields) = Self::layout(certificate)?;
        let mut wire = Wire(certificate.wire());
        let (_kind, _nonce) = (wire.string()?, wire.string()?);
        let mut parts = vec![kind.as_bytes()];
        for _ in 0..fields {
            parts.push(wire.string()?);
        }
        let key = Key::from_wire(&wire::strings(&parts)?)?;
        let (serial, role, id) = (wire.u64()?, wire.u32()?, wire.string()?.to_vec());
        let principals = Wire(wire.string()?).all(|names| names.text().map(str::to_owned))?;
        let valid = wire.u64()?..wire.u64()?;
        let (critical, _extensions, _reserved) = (wire.string()?, wire.string()?, wire.string()?);
        let authority = Key::from_wire(wire.string()?)?;
        let signed = certificate.wire().strip_suffix(wire.0)?.to_vec();
        let signature = wire.string()?.to_vec();
        wire.end()?;
        let principals = if role == USER { principals } else { Vec::new() };
        Some(Self {
            key,
            authority,
            serial,
            id,
            principals,
            valid,
            restricted: !critical.is_empty(),
            signed,
            signature,
        })
    }

    /// Checks that the authority signed this.
    pub fn verify(&self) -> Result<(), Unverified> {
        self.authority.verify(&self.signed, &self.signature)
    }

    /// Whether it may approve at `now`. Critical options limit a key in ways a review cannot honour.
    pub fn holds_at(&self, now: i64) -> bool {
        !self.restricted && u64::try_from(now).is_ok_and(|now| self.valid.contains(&now))
    }
}
