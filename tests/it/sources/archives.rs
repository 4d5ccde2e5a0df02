//! `add` of a zip, a tar.gz or one `SKILL.md`, and what later commands make of it.

use serde_json::json;
use tar::EntryType;

use super::{Site, is_executable, tar_entry, tar_file, tar_gz, zip};
use crate::support::servers::{Tls, WebOptions};
use crate::support::{Run, Sandbox, resealed, skill_text};

fn pdf(note: &str) -> Vec<u8> {
    zip(&[("pdf/SKILL.md", &*skill_text("pdf")), ("pdf/note.md", note)])
}

fn pinned() -> (Sandbox, Site, String) {
    let sandbox = Sandbox::new();
    let site = Site::start(&sandbox);
    let url = site.put("/pdf.zip", pdf("one\n"));
    sandbox.ok(&format!("add {url}"));
    (sandbox, site, url)
}

#[test]
fn the_lock_has_the_address_and_the_digest_and_a_colleague_gets_the_same() {
    let (sandbox, site, url) = pinned();
    assert_eq!(site.web.take_requests().len(), 1);
    assert!(sandbox.read("packs.toml").ends_with(&format!("[packs.pdf]\nurl = \"{url}\"\n")));
    let artifact = format!("artifact = \"blake3:{}\"\n", blake3::hash(&pdf("one\n")).to_hex());
    assert!(sandbox.read("packs.lock").contains(&format!("url = \"{url}\"\n{artifact}commit = ")));
    sandbox.ok("sync --locked");
    sandbox.ok("verify --deep");
    assert!(site.web.take_requests().is_empty());

    let colleague = sandbox.colleague();
    colleague.refuses("sync --offline", 3).snapshot();
    colleague.ok("sync --locked");
    assert_eq!(colleague.read(".agents/skills/pdf/note.md"), "one\n");
    colleague.write("packs.lock", resealed(&colleague.read("packs.lock").replace(&artifact, "")));
    colleague.refuses("sync --locked", 3).snapshot();
}

#[test]
fn changed_bytes_are_refused_until_an_update() {
    let (sandbox, site, _) = pinned();
    sandbox.ok("outdated --exit-code");
    site.put("/pdf.zip", pdf("two\n"));
    let (colleague, lock) = (sandbox.colleague(), sandbox.read("packs.lock"));
    colleague.refuses("sync", 3).snapshot();
    assert!(!colleague.path(".agents/skills/pdf").exists());
    sandbox.ok("sync");
    assert_eq!(sandbox.read("packs.lock"), lock);
    sandbox.run("outdated --exit-code").exits(3).snapshot();
    sandbox.ok("diff").prints("-one\n+two\n");
    sandbox.refuses("update --rev v2", 2).snapshot();
    sandbox.ok("update --keep").snapshot();
    sandbox.ok("verify --deep");
    colleague.ok("update");
    assert_eq!(colleague.read(".agents/skills/pdf/note.md"), "two\n");
}

#[test]
fn an_export_and_a_mirror_outlive_the_site() {
    let (sandbox, site, url) = pinned();
    let [archive, mirror] = ["out.tar.zst", "mirror"].map(|name| sandbox.root.join(name).display().to_string());
    for place in [&archive, &mirror] {
        sandbox.ok(&format!("export {place}"));
    }
    site.answer("/pdf.zip", "404 Not Found", "");
    sandbox.colleague().refuses("sync", 3).snapshot();
    let (adopting, mirrored, adding) = (Sandbox::new(), sandbox.colleague(), Sandbox::new());
    adopting.ok(&format!("sync --from {archive}"));
    Run::of(mirrored.command("sync --locked").env("SKILLHOLD_MIRRORS", &mirror)).exits(0);
    adding.ok(&format!("add {url} --from {archive}"));
    for other in [adopting, mirrored, adding] {
        assert_eq!(other.read("packs.lock"), sandbox.read("packs.lock"));
        other.ok("verify --deep");
    }
}

#[test]
fn a_tar_keeps_modes_and_links_and_loses_its_wrapper() {
    let sandbox = Sandbox::new();
    let site = Site::start(&sandbox);
    let archive = tar_gz(&[
        tar_entry("pax_global_header", EntryType::XGlobalHeader, 0o666, "15 comment=abc\n"),
        tar_entry("./kit-1.0/", EntryType::Directory, 0o755, ""),
        tar_file("./kit-1.0/LICENSE", "terms\n"),
        tar_file("./kit-1.0/skills/a/SKILL.md", &skill_text("a")),
        tar_file("./kit-1.0/skills/a/._SKILL.md", "resource fork"),
        tar_entry("./kit-1.0/skills/a/run", EntryType::Regular, 0o755, "true\n"),
        tar_entry("./kit-1.0/skills/a/again", EntryType::Link, 0o755, "./kit-1.0/skills/a/run"),
        tar_entry("./kit-1.0/skills/a/terms", EntryType::Symlink, 0o777, "../../LICENSE"),
    ]);
    sandbox.ok(&format!("add {}", site.put("/kit-1.0.tar.gz", archive))).snapshot();
    assert_eq!(sandbox.json("list")["skills"][0]["path"], "skills/a");
    assert_eq!(sandbox.read(".agents/skills/a/terms"), "terms\n");
    assert!(is_executable(&sandbox, ".agents/skills/a/again") && !is_executable(&sandbox, ".agents/skills/a/terms"));
    assert_eq!(sandbox.path(".agents/skills/a").read_dir().unwrap().count(), 4);
    sandbox.colleague().ok("sync --locked");
}

#[test]
fn a_skill_file_as_windows_and_macos_pack_it_is_added_from_disk() {
    let sandbox = Sandbox::new();
    let files = [(r"a\SKILL.md", &*skill_text("a")), (r"a\bin\é.py", "#!/usr/bin/python3\n"), ("__MACOSX/a/._x", "")];
    sandbox.write("vendor/a.skill", zip(&files));
    sandbox.ok("add ./vendor/a.skill");
    assert!(sandbox.read("packs.toml").ends_with("[packs.a]\nurl = \"vendor/a.skill\"\n"));
    assert!(is_executable(&sandbox, ".agents/skills/a/bin/é.py"));
}

#[test]
fn one_skill_file_is_a_pack_and_a_web_page_is_not() {
    let sandbox = Sandbox::new();
    let site = Site::start(&sandbox);
    sandbox.ok(&format!("add {}", site.put("/docs/pdf/SKILL.md", skill_text("pdf")))).snapshot();
    assert_eq!(sandbox.read(".agents/skills/pdf/SKILL.md"), skill_text("pdf"));
    sandbox.refuses(&format!("add {}", site.put("/in/SKILL.md", "\n<!DOCTYPE html><p>Log in")), 2).snapshot();
    sandbox.refuses(&format!("add {}", site.put("/text.zip", "words")), 2).snapshot();
    sandbox.refuses(&format!("add {}", site.url("/absent.zip")), 2).snapshot();
}

#[test]
fn https_is_checked_and_never_leads_to_plain_http() {
    let sandbox = Sandbox::new();
    let (plain, site) =
        (Site::start(&sandbox), Site::with(&sandbox, WebOptions { tls: Tls::Signed, ..Default::default() }));
    let add = |url: &str| Run::of(sandbox.command(&format!("add {url}")).env("GIT_SSL_CAINFO", site.web.ca_file()));
    let redirect = |from, to: String| site.answer(from, &format!("302 Found\r\nLocation: {to}"), "");
    add(&redirect("/down.zip", plain.put("/pdf.zip", pdf("")))).exits(1).varies_but_says("leads to plain HTTP");
    assert!(plain.web.take_requests().is_empty());
    let url = redirect("/latest.zip", site.put("/pdf.zip", pdf("")));
    sandbox.refuses(&format!("add {url}"), 1);
    add(&url).exits(0);
    assert!(sandbox.read("packs.toml").contains(&url));
    sandbox.refuses("add --offline http://example.invalid/pdf.zip", 2).snapshot();
}

#[test]
fn a_typed_credential_is_sent_and_never_saved_or_shown() {
    let sandbox = Sandbox::new();
    let site = Site::start(&sandbox);
    let url = site.put("/pdf.zip?sig=SECRET", pdf("")).replace("://", "://me:SECRET@");
    let run = sandbox.ok(&format!("add -v {url}"));
    assert!(site.web.take_requests()[0].headers.contains_key("authorization"));
    for command in ["diff", "remove"] {
        assert!(!sandbox.refuses(&format!("{command} {url}"), 2).stderr.contains("SECRET"));
    }
    let all = [run.text(), run.stderr, sandbox.read("packs.toml"), sandbox.read("packs.lock")].concat();
    assert!(!all.contains("SECRET") && all.contains("does not save"), "{all}");
}

#[test]
fn a_policy_judges_the_address_before_any_request_and_finds_no_date() {
    let sandbox = Sandbox::new();
    let site = Site::start(&sandbox);
    let url = site.put("/team/pdf.zip?dl=1", pdf(""));
    sandbox.write("packs.toml", format!("[policy]\nsources = ['{}']\n", site.url("/team/*")));
    for refused in ["/other/pdf.zip", "/team/../other/pdf.zip", "/"] {
        sandbox.refuses(&format!("add {}", site.url(refused)), 4);
    }
    assert!(site.web.take_requests().is_empty());
    sandbox.ok(&format!("add {url}"));
    sandbox.edit("packs.toml", "[policy]", "[policy]\nmin-age = '1d'");
    sandbox.refuses("show pdf", 4).snapshot();
}

#[test]
fn reports_name_a_download_and_no_repository() {
    let (sandbox, _site, url) = pinned();
    let pack = &sandbox.ok("sbom").json()["components"][0];
    assert_eq!(pack["externalReferences"], json!([{"type": "distribution", "url": url}]));
    assert_eq!(pack["hashes"][0]["content"], blake3::hash(&pdf("one\n")).to_hex().as_str());
    assert!(pack.get("pedigree").is_none() && pack["purl"].as_str().unwrap().contains("?download_url=http%3A//"));
    assert_eq!(sandbox.ok("audit --format sarif").json()["runs"][0]["versionControlProvenance"], json!([]));
}

#[test]
fn downloads_that_differ_only_in_an_unsaved_query_are_told_apart() {
    let sandbox = Sandbox::new();
    let site = Site::start(&sandbox);
    let first = site.put("/my%20kit%20(1).zip?id=1&token=T", pdf("one"));
    let second = site.put("/my%20kit%20(1).zip?id=2&token=T", zip(&[("doc/SKILL.md", skill_text("doc"))]));
    for _ in 0..2 {
        sandbox.ok(&format!("add '{first}'"));
    }
    sandbox.refuses(&format!("add '{second}'"), 2).snapshot();
    site.put("/my%20kit%20(1).zip?id=1&token=T", pdf("two"));
    sandbox.ok(&format!("update '{first}'")).prints("Moved my-kit-1 ");
    sandbox.ok(&format!("add '{second}' --name doc"));
    assert_eq!(sandbox.ids(), ["doc", "pdf"]);
    sandbox.refuses(&format!("update '{first}'"), 2).snapshot();
}

#[test]
fn a_patch_that_cannot_be_merged_without_the_old_download_says_so() {
    let sandbox = Sandbox::new();
    let site = Site::start(&sandbox);
    let put = |last: &str| site.put("/pdf.zip", zip(&[("pdf/SKILL.md", skill_text("pdf") + last)]));
    sandbox.ok(&format!("add {}", put("one\n")));
    sandbox.edit(".agents/skills/pdf/SKILL.md", "# pdf", "# Our pdf skill");
    sandbox.ok("patch pdf");
    put("two\n");
    sandbox.ok("export old.tar.zst");
    std::fs::remove_dir_all(sandbox.store()).unwrap();
    sandbox.refuses("update", 3).snapshot();
    sandbox.ok("sync --from old.tar.zst");
    sandbox.ok("update");
    assert!(sandbox.ok("show pdf").prints("Our pdf skill").text().ends_with("two\n"));
}
