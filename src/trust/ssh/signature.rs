//! SSHSIG, the detached signature of `ssh-keygen -Y sign`.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256, Sha512};

use super::certificate::Certificate;
use super::wire::{self, Wire};
use super::{Key, NAMESPACE};
use crate::base::text;

const MAGIC: &[u8] = b"SSHSIG";

/// Why a signature is not known to be good.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Unverified {
    /// It is not a signature of this message for this purpose.
    Wrong,
    /// It takes a key of this type to tell.
    KeyType(String),
}

impl fmt::Display for Unverified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Wrong => f.write_str("its signature does not match its text"),
            Self::KeyType(kind) => write!(f, "only Ed25519 signatures can be checked, not {}", text::line(kind)),
        }
    }
}

/// A well-formed signature. Who made it is a claim until [`Signature::verify`] has passed.
#[derive(Debug, Clone)]
pub struct Signature {
    key: Key,
    pub(super) certificate: Option<Certificate>,
    namespace: String,
    hash: String,
    proof: Vec<u8>,
}

impl Signature {
    /// Reads the armoured form, however its lines are broken.
    pub fn parse(armoured: &[u8]) -> Option<Self> {
        let armoured = text::decode(armoured);
        let body = armoured.trim().strip_prefix("-----BEGIN SSH SIGNATURE-----")?;
        let body: String = body.strip_suffix("-----END SSH SIGNATURE-----")?.split_ascii_whitespace().collect();
        let bytes = BASE64_STANDARD.decode(body).ok()?;
        let mut wire = Wire(bytes.strip_prefix(MAGIC)?);
        wire.u32().filter(|version| *version == 1)?;
        let key = Key::from_wire(wire.string()?)?;
        let (namespace, _reserved) = (wire.text()?.to_owned(), wire.string()?);
        let (hash, proof) = (wire.text()?.to_owned(), wire.string()?.to_vec());
        wire.end()?;
        let certificate = if Certificate::layout(&key).is_some() { Some(Certificate::parse(&key)?) } else { None };
        let key = certificate.as_ref().map_or(key, |certificate| certificate.key.clone());
        // A key whose type was damaged must not pass for a stranger's key of a type we cannot check.
        let method = Wire(&proof).text()?;
        let suits = method == key.kind() || (key.kind() == "ssh-rsa" && method.starts_with("rsa-sha2-"));
        suits.then_some(Self { key, certificate, namespace, hash, proof })
    }

    /// The key that signed, without its certificate.
    pub fn key(&self) -> &Key {
        &self.key
    }

    /// Checks that this is a review signature over `message`, and that its certificate is genuine.
    pub fn verify(&self, message: &[u8]) -> Result<(), Unverified> {
        let hash = match self.hash.as_str() {
            _ if self.namespace != NAMESPACE => return Err(Unverified::Wrong),
            "sha512" => Sha512::digest(message).to_vec(),
            "sha256" => Sha256::digest(message).to_vec(),
            _ => return Err(Unverified::Wrong),
        };
        let fields =
            wire::strings(&[NAMESPACE.as_bytes(), b"", self.hash.as_bytes(), &hash]).ok_or(Unverified::Wrong)?;
        self.key.verify(&[MAGIC, &fields].concat(), &self.proof)?;
        self.certificate.as_ref().map_or(Ok(()), Certificate::verify)
    }
}
