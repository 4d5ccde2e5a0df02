//! OpenSSH's signatures, signer lists and revocation lists. Nothing here knows what is signed.

mod certificate;
mod key;
mod keygen;
mod revoked;
mod signature;
mod signers;
mod wire;

use key::Key;
pub(super) use keygen::sign;
pub(super) use revoked::Revoked;
pub(super) use signature::{Signature, Unverified};
pub(super) use signers::{Person, Signers, Standing};

/// The SSHSIG namespace of reviews. A signature made for git or anything else never counts as one.
pub const NAMESPACE: &str = "skillhold-review";
