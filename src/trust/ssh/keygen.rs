//! Signing through `ssh-keygen`, so that passphrases, agents and hardware work as they do for git.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use super::{NAMESPACE, Signature, SignatureError};
use crate::base::error::{Error, IoContext, Result};
use crate::base::remedy::Remedy;
use crate::base::text;

/// Signs `message` with the key file `key`. Gives the verified signature, armoured, and the key's fingerprint.
///
/// Only when `interactive` may `ssh-keygen` use the terminal.
pub fn sign(message: &[u8], key: &Path, interactive: bool) -> Result<(Vec<u8>, String)> {
    let armoured = run(message, key, interactive)?;
    let signature = Signature::parse(&armoured).ok_or_else(|| Error::io("ssh-keygen wrote no readable signature"))?;
    match signature.verify(message) {
        Ok(()) => Ok((armoured, signature.fingerprint())),
        Err(why @ SignatureError::UnsupportedKey(_)) => {
            Err(Error::input(format!("cannot sign with {}: {why}", text::path(key)))
                .hint("make a key with `ssh-keygen -t ed25519`, or `-t ed25519-sk` for a hardware key"))
        }
        Err(SignatureError::Mismatch) => Err(Error::io("ssh-keygen made a signature that does not verify")),
    }
}

fn run(message: &[u8], key: &Path, interactive: bool) -> Result<Vec<u8>> {
    // The message goes in a file, because standard input is where a passphrase is asked for.
    let dir = tempfile::tempdir().at("create a directory in", &std::env::temp_dir())?;
    let (statement, signature) = (dir.path().join("review"), dir.path().join("review.sig"));
    fs::write(&statement, message).at("write", &statement)?;

    let mut command = Command::new("ssh-keygen");
    command.args(["-q", "-Y", "sign", "-n", NAMESPACE, "-f"]).arg(key).arg(&statement);
    if interactive {
        command.stdin(Stdio::inherit()).stderr(Stdio::inherit());
    } else {
        // Otherwise it would open the terminal by itself.
        let askpass = std::env::var_os("SSH_ASKPASS").unwrap_or_else(|| "false".into());
        command.stdin(Stdio::null()).env("SSH_ASKPASS_REQUIRE", "force").env("SSH_ASKPASS", askpass);
    }
    let output = command.output().map_err(|error| {
        Error::io(format!("cannot run ssh-keygen: {error}"))
            .hint("install OpenSSH 8.2 or later; only signing needs it")
            .caused_by(error)
    })?;
    if !output.status.success() {
        let said = text::summary(&text::decode(&output.stderr), 400);
        let failure = format!("ssh-keygen could not sign with {}: {said}", text::path(key));
        return Err(Error::input(failure.trim_end_matches([':', ' '])).hint(Remedy::GiveSigningKey));
    }
    fs::read(&signature).at("read", &signature)
}
