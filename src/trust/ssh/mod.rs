//! OpenSSH's signatures, signer lists and revocation lists. Nothing here knows what is signed.

mod key;
mod keygen;
mod revoked;
mod signature;
mod signers;

pub(super) use keygen::sign;
pub(super) use revoked::Revoked;
pub(super) use signature::{Signature, SignatureError};
pub(super) use signers::{Person, SignerStatus, Signers};

/// The SSHSIG namespace of reviews. A signature made for git or anything else never counts as one.
pub const NAMESPACE: &str = "skillhold-review";
