//! SSHSIG, the detached signature of `ssh-keygen -Y sign`.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use ssh_key::encoding::{Decode, Decoder, Encode};
use ssh_key::public::KeyData;
use ssh_key::{Certificate, HashAlg, SshSig};

use super::{NAMESPACE, key};
use crate::base::text;

/// Why a signature did not verify.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SignatureError {
    /// It is not a review signature of this message.
    Mismatch,
    /// Its key, or its certificate's authority, has this type and cannot be checked.
    UnsupportedKey(String),
}

impl fmt::Display for SignatureError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mismatch => f.write_str("its signature does not match its text"),
            Self::UnsupportedKey(kind) => {
                write!(f, "this {} key is not Ed25519, ECDSA, or RSA of 1024 to 8192 bits", text::line(kind))
            }
        }
    }
}

/// A well-formed signature. Who made it is only a claim until [`Signature::verify`] has passed.
#[derive(Debug, Clone)]
pub struct Signature(SshSig);

impl Signature {
    /// Reads the armoured form, however its lines are broken.
    pub fn parse(armoured: &[u8]) -> Option<Self> {
        let armoured = text::decode(armoured);
        let body = armoured.trim().strip_prefix("-----BEGIN SSH SIGNATURE-----")?;
        let body: String = body.strip_suffix("-----END SSH SIGNATURE-----")?.split_ascii_whitespace().collect();
        let bytes = BASE64_STANDARD.decode(body).ok()?;
        let mut decoder = Decoder::from_bytes(&bytes).ok()?;
        let signature = SshSig::decode(&mut decoder).ok()?;
        decoder.finish(Self(signature)).ok()
    }

    /// The key that signed, without its certificate.
    pub(super) fn key(&self) -> &KeyData {
        key::plain(self.0.public_key())
    }

    pub(super) fn certificate(&self) -> Option<&Certificate> {
        self.0.public_key().certificate()
    }

    /// The fingerprint of the key, as `ssh-keygen -l` prints it.
    pub fn fingerprint(&self) -> String {
        self.key().fingerprint(HashAlg::Sha256).to_string()
    }

    /// Checks that this is a review signature over `message`, and that its authority signed its certificate.
    pub fn verify(&self, message: &[u8]) -> Result<(), SignatureError> {
        let signed = SshSig::signed_data(NAMESPACE, self.0.hash_alg(), message).ok();
        let signed = signed.filter(|_| self.0.namespace() == NAMESPACE).ok_or(SignatureError::Mismatch)?;
        key::verify(self.key(), &signed, self.0.signature())?;
        self.certificate().map_or(Ok(()), |certificate| {
            let signed = signed_part(certificate).ok_or(SignatureError::Mismatch)?;
            key::verify(certificate.signature_key(), &signed, certificate.signature())
        })
    }
}

/// All of a certificate but its last field, which is the authority's signature.
fn signed_part(certificate: &Certificate) -> Option<Vec<u8>> {
    let mut bytes = certificate.to_bytes().ok()?;
    bytes.truncate(bytes.len().checked_sub(certificate.signature().encoded_len_prefixed().ok()?)?);
    Some(bytes)
}
