//! Mirrors in a folder and on a static web server.

use super::servers::{PASSWORD, Server, free_port};
use super::{assert_restored, export, files_in, lose, move_to, pinned, shell, sync_with_mirrors};
use crate::support::servers::{Fault, Relay};
use crate::support::{Run, Sandbox, skill_text};

#[test]
fn a_committed_mirror_outlives_upstream_and_heals_the_store() {
    let (here, repo) = pinned();
    here.write("packs.toml", format!("mirrors = [\"vendor\"]\n{}", here.read("packs.toml")));
    here.ok("export vendor");
    lose(&repo);
    let there = here.colleague();
    shell(&there, &format!("cp -r {} .", here.path("vendor").display()));
    there.ok("sync --locked --offline").snapshot();
    assert_restored(&there, &here);
    std::fs::remove_file(there.object("true\n")).unwrap();
    there.ok("sync --locked --offline");
    assert_restored(&there, &here);
    // Choosing again needs no git either.
    std::fs::remove_dir_all(there.store()).unwrap();
    there.edit("packs.toml", "rev = \"v1\"", "rev = \"v1\"\nskills = [\"beta\"]");
    there.ok("sync").snapshot();
}

#[test]
fn exporting_again_writes_only_what_is_new_and_mends_damage() {
    let (here, mut repo) = pinned();
    let (old, mirror) = (here.colleague(), export(&here, "mirror"));
    let first = files_in(mirror.as_ref());
    assert!(first == files_in(export(&here, "twin").as_ref()));
    here.ok(&format!("export {mirror}")).snapshot();
    shell(&here, "for file in ../mirror/*/*; do echo x >> $file; done; touch ../mirror/bundles/.skillhold-tmp-x");
    export(&here, "mirror");
    assert!(first == files_in(mirror.as_ref()));
    for tag in ["v2", "v3"] {
        move_to(&here, &mut repo, tag);
        let sent = here.json(&format!("export {mirror}"));
        assert!(sent["files"] == 1 && sent["bytes"].as_u64().unwrap() < 5000, "{sent}");
    }
    lose(&repo);
    sync_with_mirrors(&old, &mirror).exits(0);
    assert_eq!(old.ok("show beta").text(), skill_text("beta"));
    let there = Sandbox::new();
    there.ok(&format!("sync --from {mirror}"));
    assert_restored(&there, &here);
}

#[test]
fn two_projects_with_other_choices_share_a_mirror() {
    let (here, repo) = pinned();
    let mirror = here.root.join("mirror").display().to_string();
    let projects = ["beta", "alpha"].map(|skill| {
        let project = Sandbox::new();
        project.ok(&format!("add {}@v1 --skill {skill}", repo.url()));
        project.ok(&format!("export {mirror}"));
        project
    });
    lose(&repo);
    for project in projects.iter().chain([&here]) {
        let there = project.colleague();
        sync_with_mirrors(&there, &mirror).exits(0);
        assert_restored(&there, project);
    }
}

#[test]
#[ignore = "needs nginx"]
fn a_static_server_is_asked_at_most_three_times_a_pack() {
    let (here, mut repo) = pinned();
    export(&here, "mirror");
    let mut nginx = Server::nginx(&here.root);
    let (url, warm) = (format!("http://127.0.0.1:{}/mirror/", nginx.port), here.colleague());
    sync_with_mirrors(&warm, &url).exits(0);
    assert_eq!(nginx.take_log().len(), 2);
    sync_with_mirrors(&warm, &url).exits(0);
    assert_eq!(nginx.take_log().len(), 0);

    move_to(&here, &mut repo, "v2");
    move_to(&here, &mut repo, "v3");
    here.edit("packs.toml", "rev = \"v3\"", "rev = \"v3\"\nkeep = [\"v1\", \"v2\"]");
    here.ok("sync");
    export(&here, "mirror");
    lose(&repo);
    let cold = here.colleague();
    sync_with_mirrors(&cold, &url).exits(0);
    assert_eq!(nginx.take_log().len(), 3);
    assert_restored(&cold, &here);
    shell(&warm, &format!("cp {}/packs.* .", here.path("").display()));
    sync_with_mirrors(&warm, &url).exits(0);
    assert!(nginx.take_log().iter().map(|served| served.bytes).sum::<u64>() < 10_000);

    let offline = here.colleague();
    offline.refuses(&format!("sync --offline --from {url}"), 2).snapshot();
    assert_eq!(nginx.take_log().len(), 0);
}

#[test]
#[ignore = "needs nginx"]
fn mirrors_that_are_down_empty_or_lying_are_reported_and_passed_over() {
    let (here, repo) = pinned();
    let (good, _) = (export(&here, "good"), export(&here, "lying"));
    let alter = "mkdir ../x; cd ../x; bundle=$(ls -S ../lying/bundles/* | head -1); tar -xf $bundle
        sed -i s/How/Now/ packs/kit/*/skills/alpha/SKILL.md; tar --sort=name --zstd -cf $bundle .";
    shell(&here, alter);
    let nginx = Server::nginx(&here.root);
    let (dead, web) = (format!("http://127.0.0.1:{}", free_port()), format!("http://127.0.0.1:{}", nginx.port));
    let bad = format!("{dead}, {web}/empty, {}/lying, {web}/lying, absent", here.root.display());
    let there = here.colleague();
    let run = sync_with_mirrors(&there, &bad)
        .exits(0)
        .varies_but_says("connection failed")
        .varies_but_says("differs from the file in its commit");
    assert_eq!(run.stderr.matches("skipped a mirror").count(), 5, "{}", run.stderr);
    assert_restored(&there, &here);
    lose(&repo);
    let there = here.colleague();
    assert_ne!(sync_with_mirrors(&there, &bad).code, Some(0));
    there.refuses("show alpha", 3);
    sync_with_mirrors(&there, &format!("{bad},{good}")).exits(0);
    assert_restored(&there, &here);
}

#[test]
#[ignore = "needs nginx"]
fn a_password_in_the_address_is_used_and_never_shown() {
    let (here, repo) = pinned();
    let _ = (export(&here, "mirror"), export(&here, "a.tar.zst"));
    lose(&repo);
    let nginx = Server::nginx(&here.root);
    for place in ["mirror", "a.tar.zst"] {
        let there = Sandbox::new();
        let sync = |password| format!("-v sync --from http://team:{password}@127.0.0.1:{}/private/{place}", nginx.port);
        assert!(!there.refuses(&sync("wrong-secret"), 1).snapshot().stderr.contains("wrong-secret"));
        assert!(!there.ok(&sync(PASSWORD)).stderr.contains(PASSWORD));
        assert_restored(&there, &here);
    }
}

#[test]
#[ignore = "needs nginx"]
fn a_download_that_is_cut_is_tried_again() {
    let (here, repo) = pinned();
    export(&here, "mirror");
    lose(&repo);
    let nginx = Server::nginx(&here.root);
    let (relay, there) = (Relay::start(nginx.port), here.colleague());
    relay.spoil([Fault::Cut(50_000)]);
    sync_with_mirrors(&there, &format!("http://127.0.0.1:{}/mirror", relay.port()))
        .exits(0)
        .varies_but_says("trying again");
    assert_restored(&there, &here);
}

#[test]
fn an_outside_policy_on_sources_covers_the_manifests_mirrors() {
    let (here, repo) = pinned();
    let (mirror, there) = (export(&here, "mirror"), here.colleague());
    lose(&repo);
    there.write("packs.toml", format!("mirrors = [\"{mirror}\"]\n{}", here.read("packs.toml")));
    there.write("../policy.toml", format!("[policy]\nsources = [\"{}\"]\n", repo.url().trim_end_matches(".git")));
    assert_ne!(there.run("sync --policy ../policy.toml").snapshot().code, Some(0));
    there.refuses("show alpha", 3);
    there.ok(&format!("sync --policy ../policy.toml --from {mirror}"));
}

#[test]
fn diff_finds_the_earlier_side_in_a_mirror() {
    let (here, mut repo) = pinned();
    let (old, mirror) = (here.colleague(), export(&here, "mirror"));
    move_to(&here, &mut repo, "v2");
    export(&here, "mirror");
    lose(&repo);
    let there = here.colleague();
    let mut diff = there.command(&format!("diff --since {}", old.path("packs.lock").display()));
    Run::of(diff.env("SKILLHOLD_MIRRORS", mirror)).exits(0).prints("+v2");
}

#[test]
#[ignore = "needs nginx"]
fn a_malformed_mirror_and_one_that_offline_skips_are_named() {
    let (here, repo) = pinned();
    lose(&repo);
    let (there, nginx) = (here.colleague(), Server::nginx(&here.root));
    let host = format!("127.0.0.1:{}", nginx.port);
    let mirrors = format!("http://u:secret@{host}/m,ftp://u:secret@{host}/m");
    let run = Run::of(there.command("sync --offline").env("SKILLHOLD_MIRRORS", mirrors));
    let run = run.snapshot().names(&host);
    assert!(run.code != Some(0) && !run.stderr.contains("secret"));
}
