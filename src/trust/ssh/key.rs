//! Public keys, and the check of a signature by one.

use base64::prelude::{BASE64_STANDARD, Engine};
use ed25519_dalek::{Verifier, VerifyingKey};
use ssh_key::public::KeyData;
use ssh_key::{Algorithm, PublicKey};

use super::SignatureError;

/// The sizes of RSA key, in bits, that the `rsa` crate takes.
const RSA_BITS: std::ops::RangeInclusive<u32> = 1024..=8192;

/// Reads `TYPE BASE64 [COMMENT]`, as a `.pub` file has it, with any blanks between the words.
pub(super) fn from_line(line: &str) -> Option<KeyData> {
    let mut words = line.split_ascii_whitespace();
    let kind = words.next()?;
    let key = KeyData::from(PublicKey::from_bytes(&BASE64_STANDARD.decode(words.next()?).ok()?).ok()?);
    let algorithm = key.algorithm();
    let is_named =
        if key.is_certificate() { algorithm.to_certificate_type() == kind } else { algorithm.as_str() == kind };
    is_named.then_some(key)
}

/// The key itself, without its certificate.
pub(super) fn plain(key: &KeyData) -> &KeyData {
    key.certificate().map_or(key, |certificate| certificate.public_key())
}

/// Whether signatures by this key can be verified.
pub(super) fn is_supported(key: &KeyData) -> bool {
    match key {
        KeyData::Ed25519(_) | KeyData::SkEd25519(_) | KeyData::Ecdsa(_) | KeyData::SkEcdsaSha2NistP256(_) => true,
        KeyData::Rsa(rsa) => RSA_BITS.contains(&rsa.key_size()),
        _ => false,
    }
}

/// Checks `signature` over `message`.
pub(super) fn verify(key: &KeyData, message: &[u8], signature: &ssh_key::Signature) -> Result<(), SignatureError> {
    if !is_supported(key) {
        return Err(SignatureError::UnsupportedKey(key.algorithm().as_str().to_owned()));
    }
    let is_same_kind = match signature.algorithm() {
        Algorithm::Rsa { .. } => key.is_rsa(),
        algorithm => algorithm == key.algorithm(),
    };
    let is_good = is_same_kind && !has_weak_point(key, signature) && key.verify(message, signature).is_ok();
    if is_good { Ok(()) } else { Err(SignatureError::Mismatch) }
}

/// `ssh-key` checks Ed25519 with `verify`. This is what `verify_strict` adds: neither the key nor
/// the signature's `R` may have small order, since then one signature matches many messages.
fn has_weak_point(key: &KeyData, signature: &ssh_key::Signature) -> bool {
    let Some(point) = key.ed25519().or(key.sk_ed25519().map(|hardware| hardware.public_key())) else { return false };
    let is_weak = |bytes: &[u8; 32]| VerifyingKey::from_bytes(bytes).ok().is_none_or(|point| point.is_weak());
    is_weak(&point.0) || signature.as_bytes().first_chunk().is_none_or(is_weak)
}

#[cfg(test)]
mod tests {
    use ssh_key::public::{Ed25519PublicKey, SkEd25519};

    use super::*;

    #[test]
    fn a_weak_key_signs_nothing() {
        // The neutral point as key and as R, with S = 0, satisfies the lax equation for any message.
        let neutral = Ed25519PublicKey(std::array::from_fn(|index| u8::from(index == 0)));
        for (key, counter) in [(KeyData::Ed25519(neutral), 0), (KeyData::SkEd25519(SkEd25519::new(neutral, "ssh:")), 5)]
        {
            let signature = ssh_key::Signature::new(key.algorithm(), [&neutral.0[..], &vec![0; 32 + counter]].concat());
            let signature = signature.unwrap();
            assert!(key.verify(b"anything", &signature).is_ok(), "the lax check no longer takes it");
            assert_eq!(verify(&key, b"anything", &signature), Err(SignatureError::Mismatch));
        }
    }
}
