//! The in-process checks, held against `ssh-keygen -Y verify`.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use ed25519_dalek::{Signer, SigningKey};
use sha2::{Digest, Sha256, Sha512};

use crate::base::error::Result;
use crate::project::PolicyTable;
use crate::support::Sandbox;
use crate::support::keys::{key, keygen, openssh_accepts, signers};
use crate::trust::{Decision, Gate, ReviewState, ReviewStatus, Statement, Subject};

const TREE: [u8; 32] = [7; 32];

fn text(verdict: Decision) -> String {
    let statement = Statement {
        verdict,
        source: "https://example.com/pack".into(),
        commit: "1".repeat(40).parse().unwrap(),
        committed: jiff::Timestamp::UNIX_EPOCH,
        note: String::new(),
        shared: None,
        skills: vec![("alpha".parse().unwrap(), TREE.into())],
    };
    statement.encode()
}

/// Signs a statement with `ssh-keygen` alone, and gives its path.
fn sign_with(sandbox: &Sandbox, key: &str, verdict: Decision, options: &str) -> String {
    let path = format!("packs.reviews/{key}.{}", verdict.noun());
    sandbox.write(&path, text(verdict));
    let _ = fs::remove_file(sandbox.path(&format!("{path}.sig")));
    keygen(sandbox, &format!("-Y sign -f ~/{key} {options} {path}")).exits(0);
    path
}

fn sign(sandbox: &Sandbox, key: &str, verdict: Decision) -> String {
    sign_with(sandbox, key, verdict, "-n skillhold-review")
}

fn state(sandbox: &Sandbox) -> Result<ReviewState> {
    let revoked = sandbox.path("revoked").exists().then(|| "revoked".into());
    let table = PolicyTable { signers: Some("allowed_signers".into()), revoked, ..PolicyTable::default() };
    Gate::load(Some(&sandbox.path("")), Some(&table), None)?.review_state(Subject::Skill(TREE.into()))
}

/// Insists that both judges give `expected` for an approval by `ann`.
#[track_caller]
fn both(sandbox: &Sandbox, path: &str, expected: bool, case: &str) {
    let revoked: &[_] = if sandbox.path("revoked").exists() { &["-r", "revoked"] } else { &[] };
    assert_eq!(openssh_accepts(sandbox, path, "ann", revoked), expected, "ssh-keygen: {case}");
    assert_eq!(state(sandbox).unwrap().status == ReviewStatus::Approved, expected, "skillhold: {case}");
}

#[test]
#[ignore = "needs OpenSSH"]
fn every_option_of_a_signer_means_what_it_does_to_openssh() {
    let sandbox = Sandbox::new();
    let ann = key(&sandbox, "ann");
    let path = sign(&sandbox, "ann", Decision::Approve);
    for (start, expected) in [
        ("ann", true),
        ("  \"x y,a?n,!bob\"\t", true),
        ("!ann", false),
        ("#ann", false),
        ("ann namespaces=\"git\"", false),
        ("ann NAMESPACES=\"git,skillhold-*\"", true),
        ("ann namespaces=\"*,!skillhold-review\"", false),
        ("ann valid-after=\"20200101\",valid-before=\"209901011200Z\"", true),
        ("ann valid-before=\"20200101120000\"", false),
        ("ann valid-after=\"20990101Z\"", false),
        ("ann cert-authority", false),
        (&format!("ann valid-before=\"20200101\" {ann}\nann"), true),
    ] {
        sandbox.write("allowed_signers", format!("{start} {ann} a comment\r\n"));
        both(&sandbox, &path, expected, start);
    }
}

#[test]
#[ignore = "needs OpenSSH"]
fn either_hash_counts_and_another_namespace_does_not() {
    let sandbox = Sandbox::new();
    sandbox.write("allowed_signers", signers(&sandbox, &["ann"]));
    for (options, expected) in [("-n skillhold-review -O hashalg=sha256", true), ("-n git", false)] {
        both(&sandbox, &sign_with(&sandbox, "ann", Decision::Approve, options), expected, options);
    }
}

fn wire(parts: &[&[u8]]) -> Vec<u8> {
    parts.iter().flat_map(|part| [&u32::try_from(part.len()).unwrap().to_be_bytes(), *part].concat()).collect()
}

/// The test plays the authenticator. That ssh-keygen accepts the result shows that it does so rightly.
fn check_hardware_key(kind: &str, key_fields: &[&[u8]], device: impl Fn(&[u8]) -> Vec<u8>) {
    let public = [wire(&[kind.as_bytes()]), wire(key_fields), wire(&[b"ssh:"])].concat();
    let fields = wire(&[b"skillhold-review", b"", b"sha512"]);
    let message = [b"SSHSIG", &fields[..], &wire(&[&Sha512::digest(text(Decision::Approve))])].concat();
    let proof = device(&[&Sha256::digest("ssh:")[..], &[1, 0, 0, 0, 9], &Sha256::digest(message)].concat());

    let (sandbox, path) = (Sandbox::new(), "packs.reviews/a.approval");
    sandbox.write("allowed_signers", format!("ann {kind} {}\n", BASE64_STANDARD.encode(&public)));
    sandbox.write(path, text(Decision::Approve));
    for (counter, expected) in [(9, true), (8, false)] {
        let signature = [wire(&[kind.as_bytes(), &proof]), vec![1, 0, 0, 0, counter]].concat();
        let blob = BASE64_STANDARD
            .encode([b"SSHSIG\0\0\0\x01", &wire(&[&public])[..], &fields, &wire(&[&signature])].concat());
        sandbox.write(
            &format!("{path}.sig"),
            format!("-----BEGIN SSH SIGNATURE-----\n{blob}\n-----END SSH SIGNATURE-----\n"),
        );
        both(&sandbox, path, expected, kind);
    }
}

#[test]
#[ignore = "needs OpenSSH"]
fn hardware_keys_are_verified() {
    let device = SigningKey::from_bytes(&[3; 32]);
    let public = device.verifying_key();
    check_hardware_key("sk-ssh-ed25519@openssh.com", &[public.as_bytes()], |data| {
        device.sign(data).to_bytes().to_vec()
    });

    let sandbox = Sandbox::new();
    keygen(&sandbox, "-q -t ecdsa -b 256 -N '' -f ~/device").exits(0);
    let device = ssh_key::PrivateKey::from_openssh(fs::read(sandbox.home().join("device")).unwrap()).unwrap();
    let point = device.public_key().key_data().ecdsa().unwrap().as_sec1_bytes();
    let sign = |data: &[u8]| device.key_data().try_sign(data).unwrap().as_bytes().to_vec();
    check_hardware_key("sk-ecdsa-sha2-nistp256@openssh.com", &[b"nistp256", point], sign);
}

fn certified(sandbox: &Sandbox, authority: &str, options: &str) -> String {
    let _made = (key(sandbox, "ann"), key(sandbox, authority));
    keygen(sandbox, &format!("-q -s ~/{authority} -I laptop -z 12 {options} ~/ann.pub")).exits(0);
    sign(sandbox, "ann-cert.pub", Decision::Approve)
}

#[test]
#[ignore = "needs OpenSSH"]
fn an_authority_vouches_for_the_names_and_times_it_certified() {
    let sandbox = Sandbox::new();
    sandbox.write("allowed_signers", format!("a*,!admin cert-authority {}\n", key(&sandbox, "ca")));
    for (authority, options, expected) in [
        ("ca", "-n ann", true),
        ("ca", "-n bob,ann -V -1d:+1d", true),
        ("ca", "-n bob,admin", false),
        ("ca", "", false),
        ("ca", "-n ann -V -2d:-1d", false),
        ("ca", "-n ann -h", false),
        ("other", "-n ann", false),
    ] {
        both(&sandbox, &certified(&sandbox, authority, options), expected, options);
    }
}

#[test]
#[ignore = "needs OpenSSH"]
fn every_kind_of_revocation_is_honoured() {
    let sandbox = Sandbox::new();
    let (ann, bob, ca) = (key(&sandbox, "ann"), key(&sandbox, "bob"), key(&sandbox, "ca"));
    sandbox.write("allowed_signers", format!("ann cert-authority {ca}\n"));
    let path = certified(&sandbox, "ca", "-n ann");
    for (list, counts) in [(String::new(), true), (format!("# lost\n{bob}\n"), true), (format!("{bob}\n{ann}"), false)]
    {
        sandbox.write("revoked", &list);
        both(&sandbox, &path, counts, &list);
    }
    let serials = |list: &[u32]| list.iter().map(|serial| format!("serial: {serial}\n")).collect::<String>();
    for (spec, counts) in [
        (format!("key: {bob}\nsha1: {bob}\nsha256: {bob}\nid: desktop\nserial: 13-900"), true),
        (format!("key: {ann}"), false),
        (format!("key: {ca}"), false),
        (format!("sha1: {ann}"), false),
        (format!("sha256: {ann}"), false),
        ("id: laptop".to_owned(), false),
        ("serial: 12".to_owned(), false),
        ("serial: 2-900".to_owned(), false),
        (serials(&[1, 3, 5, 7, 9, 12, 15, 17, 20]), false),
        (serials(&[1, 3, 5, 7, 9, 11, 13, 17, 20]), true),
    ] {
        sandbox.write("spec", &spec);
        keygen(&sandbox, "-q -k -f revoked -s ~/ca.pub spec").exits(0);
        both(&sandbox, &path, counts, &spec);
    }
    let krl = fs::read(sandbox.path("revoked")).unwrap();
    for unreadable in [&krl[..krl.len() - 1], b"ann's old key\n"] {
        sandbox.write("revoked", unreadable);
        assert!(state(&sandbox).unwrap_err().to_string().contains("revoked: "));
    }
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_person_counts_once_whatever_their_keys_and_names() {
    let sandbox = Sandbox::new();
    let [one, two, three] = ["one", "two", "three"].map(|name| key(&sandbox, name));
    let first = sign(&sandbox, "one", Decision::Approve);
    sign(&sandbox, "two", Decision::Approve);
    for ending in ["", ".sig"] {
        sandbox.write(&format!("packs.reviews/copy/a.approval{ending}"), sandbox.read(&format!("{first}{ending}")));
    }
    for (lines, people) in [
        (format!("ann {one}\nbob {two}"), 2),
        (format!("ann {one}\nbob {one}"), 1),
        (format!("ann,bob {one}"), 1),
        (format!("ann {one}\nAnn {two}"), 1),
        (format!("al {two}\nal,ann {three}\nann {one}"), 1),
        (format!("*@example.com {one}\nann@example.com {two}"), 1),
        (format!("*@example.com {one}\nann@example.org {two}"), 2),
        (format!("* {three}\nann {one}\nbob {two}"), 2),
    ] {
        sandbox.write("allowed_signers", &lines);
        assert_eq!(state(&sandbox).unwrap().approvals.len(), people, "{lines}");
    }
}

#[test]
#[ignore = "needs OpenSSH"]
fn a_rejection_outlasts_its_key_until_that_is_revoked() {
    let sandbox = Sandbox::new();
    let ann = key(&sandbox, "ann");
    sign(&sandbox, "ann", Decision::Reject);
    sandbox.write("allowed_signers", signers(&sandbox, &["bob"]));
    assert_eq!(state(&sandbox).unwrap().status, ReviewStatus::Pending);
    sandbox.write("allowed_signers", format!("ann valid-before=\"20200101\" {ann}"));
    assert_eq!(state(&sandbox).unwrap().status, ReviewStatus::Rejected);
    sandbox.write("revoked", ann);
    assert_eq!(state(&sandbox).unwrap().status, ReviewStatus::Pending);
}

#[test]
#[ignore = "needs OpenSSH"]
fn ecdsa_and_rsa_keys_approve_reject_certify_and_are_revoked() {
    for kind in ["ecdsa -b 256", "ecdsa -b 384", "ecdsa -b 521", "rsa -b 2048"] {
        let sandbox = Sandbox::new();
        for name in ["ann", "ca"] {
            keygen(&sandbox, &format!("-q -t {kind} -N '' -f ~/{name}")).exits(0);
        }
        sandbox.write("allowed_signers", format!("ann cert-authority {}\n", key(&sandbox, "ca")));
        both(&sandbox, &certified(&sandbox, "ca", "-n ann"), true, kind);
        fs::remove_dir_all(sandbox.path("packs.reviews")).unwrap();

        sandbox.write("allowed_signers", signers(&sandbox, &["ann"]));
        let path = sign(&sandbox, "ann", Decision::Approve);
        both(&sandbox, &path, true, kind);
        sandbox.write("revoked", key(&sandbox, "ann"));
        both(&sandbox, &path, false, kind);
        sandbox.write("revoked", "");
        sandbox.edit(&path, "example.com", "example.org");
        both(&sandbox, &path, false, kind);
        sign(&sandbox, "ann", Decision::Reject);
        assert_eq!(state(&sandbox).unwrap().status, ReviewStatus::Rejected, "{kind}");
    }
}

#[test]
#[ignore = "needs OpenSSH"]
fn no_damage_to_a_rejection_lifts_it() {
    let sandbox = Sandbox::new();
    sandbox.write("allowed_signers", signers(&sandbox, &["ann"]));
    let signed = sign(&sandbox, "ann", Decision::Reject);
    // Named as `review` names it, so that the checksum is what notices.
    let path = format!("packs.reviews/a_{}.rejection", &blake3::hash(text(Decision::Reject).as_bytes()).to_hex()[..16]);
    for ending in ["", ".sig"] {
        fs::rename(sandbox.path(&format!("{signed}{ending}")), sandbox.path(&format!("{path}{ending}"))).unwrap();
    }
    let holds = || state(&sandbox).ok().is_none_or(|state| state.status == ReviewStatus::Rejected);
    let mut random = fastrand::Rng::with_seed(5);
    for file in [path.clone(), format!("{path}.sig")] {
        let whole = sandbox.read(&file).into_bytes();
        for at in (0..whole.len()).step_by(3) {
            let mut flipped = whole.clone();
            flipped[at] ^= 1 << random.u8(..7);
            for damaged in [&flipped, &whole[..at]] {
                sandbox.write(&file, damaged);
                assert!(holds(), "{}", String::from_utf8_lossy(damaged));
            }
        }
        fs::remove_file(sandbox.path(&file)).unwrap();
        assert!(holds(), "without {file}");
        sandbox.write(&file, whole);
        assert_eq!(state(&sandbox).unwrap().status, ReviewStatus::Rejected);
    }
}
