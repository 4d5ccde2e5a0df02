//! Public keys, and the strict check of a signature by one.

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use ed25519_dalek::VerifyingKey;
use sha2::{Digest, Sha256};

use super::Unverified;
use super::wire::Wire;

const ED25519: &str = "ssh-ed25519";
const HARDWARE_ED25519: &str = "sk-ssh-ed25519@openssh.com";

/// A public key of any type, in its wire encoding.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Key(Vec<u8>);

impl Key {
    pub(super) fn from_wire(bytes: &[u8]) -> Option<Self> {
        let mut wire = Wire(bytes);
        let kind = wire.text()?;
        if matches!(kind, ED25519 | HARDWARE_ED25519) {
            wire.string().filter(|point| point.len() == 32)?;
            if kind == HARDWARE_ED25519 {
                wire.string()?;
            }
            wire.end()?;
        }
        Some(Self(bytes.to_vec()))
    }

    /// Reads `TYPE BASE64 [COMMENT]`, as a `.pub` file has it.
    pub(super) fn from_line(line: &str) -> Option<Self> {
        let mut words = line.split_ascii_whitespace();
        let kind = words.next()?;
        Self::from_wire(&BASE64_STANDARD.decode(words.next()?).ok()?).filter(|key| key.kind() == kind)
    }

    pub(super) fn wire(&self) -> &[u8] {
        &self.0
    }

    /// The type, such as `ssh-ed25519`.
    pub fn kind(&self) -> &str {
        Wire(&self.0).text().unwrap_or_default()
    }

    /// The fingerprint, as `ssh-keygen -l` prints it.
    pub fn fingerprint(&self) -> String {
        format!("SHA256:{}", BASE64_STANDARD_NO_PAD.encode(Sha256::digest(&self.0)))
    }

    /// Whether signatures by this type of key can be verified.
    pub(super) fn is_checkable(&self) -> bool {
        matches!(self.kind(), ED25519 | HARDWARE_ED25519)
    }

    /// Checks `signature`, in its wire encoding, over `message`.
    pub(super) fn verify(&self, message: &[u8], signature: &[u8]) -> Result<(), Unverified> {
        if !self.is_checkable() {
            return Err(Unverified::KeyType(self.kind().to_owned()));
        }
        self.verify_ed25519(message, Wire(signature)).ok_or(Unverified::Wrong)
    }

    fn verify_ed25519(&self, message: &[u8], mut signature: Wire<'_>) -> Option<()> {
        let mut key = Wire(&self.0);
        let kind = key.text().filter(|kind| signature.text() == Some(kind))?;
        let point = VerifyingKey::try_from(key.string()?).ok()?;
        let proof = ed25519_dalek::Signature::from_slice(signature.string()?).ok()?;
        if kind == ED25519 {
            signature.end()?;
            return point.verify_strict(message, &proof).ok();
        }
        // An authenticator signs its application, a byte of flags and a counter with the message.
        let flags_and_counter = Some(signature.0).filter(|rest| rest.len() == 5)?;
        let signed = [&Sha256::digest(key.string()?)[..], flags_and_counter, &Sha256::digest(message)[..]].concat();
        point.verify_strict(&signed, &proof).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::super::wire::strings;
    use super::*;

    #[test]
    fn a_weak_key_signs_nothing() {
        // The neutral point as key and as R, with S = 0, satisfies the lax equation for any message.
        let neutral: Vec<u8> = [1].into_iter().chain([0; 31]).collect();
        let key = Key::from_wire(&strings(&[ED25519.as_bytes(), &neutral]).unwrap()).unwrap();
        let proof = [neutral.as_slice(), &[0; 32]].concat();
        let signature = strings(&[ED25519.as_bytes(), &proof]).unwrap();
        assert_eq!(key.verify(b"anything", &signature), Err(Unverified::Wrong));
    }
}
