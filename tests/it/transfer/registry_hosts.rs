//! Mocks of what hosted registries are reported to do, and a real one behind TLS with a token service.

use std::collections::HashMap;
use std::fs;
use std::sync::Mutex;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{assert_restored, lose, move_to, pinned};
use crate::support::servers::{Program, Request, Tls, Web, WebOptions};
use crate::support::{Run, Sandbox, noise, write};

type Reply = Option<(String, Vec<u8>)>;

fn reply(head: &str) -> Reply {
    Some((head.to_owned(), Vec::new()))
}

fn refusal(status: &str, code: &str, message: &str) -> Reply {
    Some((status.to_owned(), json!({ "errors": [{ "code": code, "message": message }] }).to_string().into()))
}

fn query(request: &Request, name: &str) -> Option<String> {
    let form = request.target.split_once('?').map_or(request.body.as_slice(), |(_, query)| query.as_bytes());
    url::form_urlencoded::parse(form).find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

/// A registry in memory. `quirk` may answer a request in its place. It answers a chunk with 201, as ECR does.
fn mock(sandbox: &Sandbox, quirk: impl Fn(&Request) -> Reply + Send + 'static) -> (Web, String) {
    let (web, stored) = (Web::start(&sandbox.home(), WebOptions::default()), Mutex::new(HashMap::<_, Vec<u8>>::new()));
    web.intercept(move |request| {
        let (stored, name) = (&mut *stored.lock().unwrap(), request.target.rsplit('/').next().unwrap().to_owned());
        quirk(request).or_else(|| match (&*request.method, query(request, "digest")) {
            ("POST", _) => {
                stored.insert(String::new(), Vec::new());
                reply("202 Accepted\r\nLocation: /upload?state=1")
            }
            ("PATCH", _) => {
                let upload = stored.get_mut("")?;
                let range = format!("{}-{}", upload.len(), upload.len() + request.body.len() - 1);
                upload.extend(&request.body);
                let is_next = request.headers["content-range"] == range;
                reply(if is_next { "201 Created\r\nLocation: /upload?state=2" } else { "416 Range Not Satisfiable" })
            }
            ("PUT", Some(digest)) => {
                let blob = [stored.remove("")?, request.body.clone()].concat();
                if digest != format!("sha256:{}", faster_hex::hex_string(&Sha256::digest(&blob))) {
                    return refusal("400 Bad Request", "DIGEST_INVALID", "the digest differs");
                }
                stored.insert(digest, blob);
                reply("201 Created")
            }
            ("PUT", None) => {
                stored.insert(name, request.body.clone());
                reply("201 Created")
            }
            _ => stored.get(&name).map(|content| ("200 OK".into(), content.clone())).or(reply("404 Not Found")),
        })
    });
    let place = format!("oci://127.0.0.1:{}/team/packs", web.port());
    (web, place)
}

/// A project whose bundle is larger than one chunk.
fn large() -> Sandbox {
    let (here, mut repo) = pinned();
    repo.file("skills/alpha/large.bin", noise(3, 5 << 20));
    move_to(&here, &mut repo, "v2");
    lose(&repo);
    here
}

#[track_caller]
fn round_trip(here: &Sandbox, place: &str, set_up: impl Fn(&Sandbox)) {
    let there = Sandbox::new();
    set_up(here);
    set_up(&there);
    here.ok(&format!("export {place}"));
    there.ok(&format!("sync --from {place}"));
    assert_restored(&there, here);
}

fn log_in(sandbox: &Sandbox, port: u16, entry: serde_json::Value) {
    let config = json!({ "auths": { format!("127.0.0.1:{port}"): entry } });
    write(&sandbox.home().join(".docker/config.json"), config.to_string());
}

#[test]
fn artifact_registry_takes_no_chunks() {
    let here = large();
    let (_web, place) = mock(&here, |request| {
        refusal("405 Method Not Allowed", "UNSUPPORTED", "use monolithic uploads").filter(|_| request.method == "PATCH")
    });
    round_trip(&here, &place, |_| {});
}

#[test]
fn a_registry_that_limits_a_request_gets_chunks_and_may_answer_as_ecr_does() {
    let here = large();
    let (web, place) = mock(&here, |request| reply("413 Content Too Large").filter(|_| request.body.len() > 4 << 20));
    round_trip(&here, &place, |_| {});
    assert_eq!(web.take_requests().iter().filter(|request| request.method == "PATCH").count(), 2);
}

#[test]
fn a_slow_upload_is_not_a_stall_but_a_silent_registry_is() {
    let export = |here: &Sandbox, place: &str, limit: &str| {
        Run::of(here.command(&format!("export {place}")).env("SKILLHOLD_STALL_TIMEOUT", limit))
    };
    let here = large();
    let (web, place) = mock(&here, |_| None);
    web.read_slowly(Duration::from_millis(50));
    assert!(!export(&here, &place, "2s").exits(0).stderr.contains("stalled"));

    let (here, _repo) = pinned();
    let (_web, place) = mock(&here, |request| {
        std::thread::sleep(Duration::from_secs(if request.method == "PUT" { 30 } else { 0 }));
        None
    });
    export(&here, &place, "500ms").exits(1).varies_but_says("stalled");
}

/// Asks for the token that `/token` gives.
fn bearer(request: &Request) -> Reply {
    let realm = format!("realm=\"http://{}/token\",service=\"a, b\"", request.headers["host"]);
    let has_token = request.headers.get("authorization").is_some_and(|value| value == "Bearer issued");
    reply(&format!("401 Unauthorized\r\nWWW-Authenticate: Bearer {realm}")).filter(|_| !has_token)
}

#[test]
fn quay_creates_a_repository_for_a_push_token_and_a_busy_token_service_is_asked_again() {
    let (here, _repo) = pinned();
    let (exists, is_busy) = (Mutex::new(false), Mutex::new(true));
    let (web, place) = mock(&here, move |request| {
        let exists = &mut *exists.lock().unwrap();
        if !request.target.starts_with("/token") {
            return bearer(request)
                .or(refusal("401 Unauthorized", "UNAUTHORIZED", "no such repository").filter(|_| !*exists));
        } else if std::mem::take(&mut *is_busy.lock().unwrap()) {
            return reply("503 Service Unavailable");
        }
        *exists |=
            query(request, "scope")? == "repository:team/packs:pull,push" && query(request, "service")? == "a, b";
        Some(("200 OK".into(), json!({ "token": "issued" }).to_string().into()))
    });
    round_trip(&here, &place, |sandbox| log_in(sandbox, web.port(), json!({ "auth": STANDARD.encode("me:sesame") })));
}

#[test]
fn an_identity_token_is_exchanged_and_no_other_host_gets_the_login() {
    let (here, _repo) = pinned();
    let storage = Web::start(&here.home(), WebOptions::default());
    storage.intercept(|_| reply("201 Created"));
    let elsewhere = format!("202 Accepted\r\nLocation: http://127.0.0.1:{}/upload", storage.port());
    let (web, place) = mock(&here, move |request| {
        if request.target != "/token" {
            return bearer(request).or(reply(&elsewhere).filter(|_| request.method == "POST"));
        }
        let is_known = query(request, "grant_type")? == "refresh_token" && query(request, "refresh_token")? == "kept";
        is_known.then(|| ("200 OK".into(), json!({ "access_token": "issued" }).to_string().into()))
    });
    log_in(&here, web.port(), json!({ "auth": STANDARD.encode("me:"), "identitytoken": "kept" }));
    here.ok(&format!("export {place}"));
    let uploads = storage.take_requests();
    assert!(!uploads.is_empty() && uploads.iter().all(|upload| !upload.headers.contains_key("authorization")));
}

#[test]
fn a_refusal_gives_the_registrys_own_reason() {
    let (here, _repo) = pinned();
    let quirks: [fn(&Request) -> Reply; 4] = [
        |request| {
            let is_tag = request.method == "PUT" && request.target.ends_with("/latest");
            refusal("400 Bad Request", "TAG_INVALID", "The tag 'latest' is immutable").filter(|_| is_tag)
        },
        |_| refusal("404 Not Found", "NAME_UNKNOWN", "The repository 'team/packs' does not exist"),
        |request| match request.headers.get("authorization") {
            Some(login) => refusal("403 Forbidden", "DENIED", &format!("\x1b[2JThe quota of {login} is used up")),
            None => reply("401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"x\""),
        },
        |request| {
            let is_tag = request.target.ends_with("/latest") && request.headers["accept"].contains("manifest.list");
            is_tag.then(|| ("200 OK".into(), json!({ "schemaVersion": 2, "manifests": [] }).to_string().into()))
        },
    ];
    for quirk in quirks {
        let (web, place) = mock(&here, quirk);
        log_in(&here, web.port(), json!({ "auth": STANDARD.encode("me:sesame") }));
        let run = here.run(&format!("export {place}")).snapshot();
        assert_ne!(run.code, Some(0));
    }
}

/// Signs tokens for `me:sesame` with the key in `sandbox`'s `signer.pem`. Anyone else is refused.
fn token_service(sandbox: &Sandbox) -> Web {
    let openssl = |args: &str| Run::of(sandbox.program("openssl").current_dir(sandbox.home()).args(args.split(' ')));
    openssl("req -x509 -newkey rsa:2048 -nodes -subj /CN=signer -keyout key.pem -out signer.pem").exits(0);
    let certificate = STANDARD.encode(openssl("x509 -in signer.pem -outform der").exits(0).stdout);
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let tokens = ["pull", "pull,push"].map(|actions| {
        let access = json!([{ "type": "repository", "name": "team/packs", "actions": Vec::from_iter(actions.split(',')) }]);
        let claims = json!({ "iss": "tests", "sub": "me", "aud": "registry", "nbf": now - 60, "exp": now + 3600, "access": access });
        let header = json!({ "typ": "JWT", "alg": "RS256", "x5c": [certificate] });
        let signed = [header, claims].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
        write(&sandbox.home().join("signed"), &signed);
        let signature = URL_SAFE_NO_PAD.encode(openssl("dgst -sha256 -sign key.pem signed").exits(0).stdout);
        (format!("repository:team/packs:{actions}"), json!({ "token": format!("{signed}.{signature}") }).to_string())
    });
    let web = Web::start(&sandbox.home(), WebOptions { tls: Tls::Signed, ..WebOptions::default() });
    web.intercept(move |request| {
        if request.headers.get("authorization") != Some(&format!("Basic {}", STANDARD.encode("me:sesame"))) {
            return Some((
                "401 Unauthorized".into(),
                json!({ "details": "wrong name or password" }).to_string().into(),
            ));
        }
        let (_, token) = tokens.iter().find(|(scope, _)| Some(scope) == query(request, "scope").as_ref())?;
        Some(("200 OK".into(), token.clone().into()))
    });
    web
}

#[test]
#[ignore = "needs a registry"]
fn a_real_registry_behind_tls_with_a_token_service() {
    let here = large();
    let tokens = token_service(&here);
    let registry = Program::start(|dir, port| {
        let (realm, identity) = (format!("https://127.0.0.1:{}/token", tokens.port()), tokens.identity_file());
        let token = json!({ "realm": realm, "service": "registry", "issuer": "tests", "rootcertbundle": here.home().join("signer.pem") });
        let rest = json!({
            "storage": { "filesystem": { "rootdirectory": dir.join("data") } },
            "http": { "addr": format!("127.0.0.1:{port}"), "tls": { "certificate": identity, "key": identity } },
            "auth": { "token": token },
        });
        let lines = rest.as_object().unwrap().iter().map(|(key, value)| format!("{key}: {value}\n"));
        write(&dir.join("config.yml"), format!("version: 0.1\n{}", lines.collect::<String>()));
        let mut command = here.program("docker-registry");
        command.arg("serve").arg(dir.join("config.yml")).env("OTEL_TRACES_EXPORTER", "none");
        command
    });
    let place = format!("oci://127.0.0.1:{}/team/packs", registry.port);
    let trust = |sandbox: &Sandbox| {
        let file = sandbox.home().join(format!(".docker/certs.d/127.0.0.1:{}/ca.crt", registry.port));
        write(&file, fs::read(tokens.ca_file()).unwrap());
    };
    here.refuses(&format!("export {place}"), 1).snapshot();
    trust(&here);
    here.refuses(&format!("export {place}"), 1).snapshot();
    round_trip(&here, &place, |sandbox| {
        trust(sandbox);
        log_in(sandbox, registry.port, json!({ "auth": STANDARD.encode("me:sesame") }));
    });
}
