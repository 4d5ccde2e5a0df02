//! Servers other than git's own: Gitea and dulwich themselves, and mocks of what others are reported to do.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::settings::configure;
use crate::support::servers::{Program, Relay, Request, Web, WebOptions};
use crate::support::{Repo, Run, Sandbox, noise, restrict, skill_text, write};

/// Twenty commits of the skill `lint`, each with its number. `v1` is an annotated tag, and `fix/x` a branch.
fn history(sandbox: &Sandbox) -> (Repo, Vec<String>) {
    let mut repo = sandbox.repo("pack");
    let commits: Vec<_> = (0..20).map(|number| repo.file("lint/SKILL.md", text(number)).commit()).collect();
    repo.git(&["tag", "-a", "-m", "one", "v1", &commits[1]]);
    repo.git(&["branch", "fix/x", &commits[18]]);
    (repo, commits)
}

fn text(number: usize) -> String {
    format!("{}{number}\n", skill_text("lint"))
}

/// Insists that git clones `url`, and that every kind of revision is pinned, and restored on another machine.
#[track_caller]
fn serves(url: &str, settings: &str, commits: &[String]) {
    for (rev, number) in [("HEAD", 19), ("v1", 1), ("fix/x", 18), (&commits[2], 2), (&commits[3][..8], 3)] {
        let sandbox = Sandbox::new();
        configure(&sandbox, settings);
        if rev == "HEAD" {
            Run::of(sandbox.program("git").args(["clone", "-q", url, "../clone"])).exits(0);
        }
        sandbox.ok(&format!("add {url} --rev {rev}"));
        let colleague = sandbox.colleague();
        configure(&colleague, settings);
        colleague.ok("sync --locked");
        assert_eq!(colleague.ok("show lint").text(), text(number), "{url} at {rev}");
    }
}

fn v0_server(sandbox: &Sandbox) -> Web {
    Web::start(&sandbox.root.join("repos"), WebOptions { v0: true, ..WebOptions::default() })
}

fn first_line(request: &Request) -> String {
    String::from_utf8_lossy(&request.body).lines().next().unwrap_or_default().to_owned()
}

#[test]
fn azure_devops_wants_multi_ack() {
    let sandbox = Sandbox::new();
    let (repo, commits) = history(&sandbox);
    restrict(&repo);
    std::fs::create_dir_all(sandbox.root.join("repos/org/project/_git")).unwrap();
    std::os::unix::fs::symlink(&repo.dir, sandbox.root.join("repos/org/project/_git/pack")).unwrap();
    let web = v0_server(&sandbox);
    web.intercept(|request| {
        let refusal =
            ("400 Bad Request\r\nContent-Type: text/plain".into(), "TF401041: Clients must support multi-ack".into());
        (request.method == "POST" && !first_line(request).contains("multi_ack")).then_some(refusal)
    });
    serves(&format!("http://org@127.0.0.1:{}/org/project/_git/pack", web.port()), "", &commits);
}

#[test]
fn a_small_server_may_name_its_version_and_offer_no_side_band() {
    let sandbox = Sandbox::new();
    let (repo, commits) = history(&sandbox);
    let packet = |line: String| format!("{:04x}{line}\n", line.len() + 5);
    let refs = repo.git(&["show-ref", "--dereference"]).lines().map(|line| packet(line.into())).collect::<String>();
    // The second symref is to a ref that is not listed.
    let head = packet(format!("{} HEAD\0ofs-delta symref=HEAD:refs/heads/main symref=A:refs/heads/a", commits[19]));
    let advertisement = format!("001e# service=git-upload-pack\n0000000eversion 1\n{head}{refs}0000");
    let web = v0_server(&sandbox);
    web.intercept(move |request| {
        let head = "200 OK\r\nContent-Type: application/x-git-upload-pack-advertisement";
        (request.method == "GET").then(|| (head.into(), advertisement.clone().into()))
    });
    for (rev, number) in [("v1", 1), (&commits[3][..8], 3)] {
        sandbox.ok(&format!("add {} --rev {rev}", web.url("pack")));
        assert_eq!(sandbox.ok("show lint").text(), text(number));
    }
    assert!(web.take_requests().iter().all(|request| !first_line(request).contains("side-band")));
}

#[test]
fn a_v0_server_sends_no_history() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.skill("lint").file("old", noise(0, 1 << 20)).commit();
    repo.remove("old").commit();
    restrict(&repo);
    let web = v0_server(&sandbox);
    let relay = Relay::start(web.port());
    sandbox.ok(&format!("add {}", relay.reroute(&web.url("pack"))));
    assert!(relay.take_traffic().received < 10_000);
    assert_eq!(web.take_requests().len(), 2);
}

fn tool(path: &str) -> PathBuf {
    let tool = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/tools/hosts").join(path);
    assert!(tool.exists(), "{} is missing: run .ci/tools/hosts", tool.display());
    tool
}

#[test]
#[ignore = "needs dulwich"]
fn dulwich_serves_over_http_and_its_own_daemon() {
    let sandbox = Sandbox::new();
    let (repo, commits) = history(&sandbox);
    for (scheme, command) in [("http", "web-daemon"), ("git", "daemon")] {
        let server = Program::start(|_, port| {
            let mut dulwich = sandbox.program(tool("dulwich/bin/dulwich"));
            dulwich.args([command, "-l", "127.0.0.1", "-p", &port.to_string()]).arg(&repo.dir);
            dulwich
        });
        serves(&format!("{scheme}://127.0.0.1:{}{}", server.port, repo.dir.display()), "", &commits);
    }
}

/// Gitea with the user `me`, whose password is `open-sesame`. A push makes a repository.
fn gitea(sandbox: &Sandbox) -> Program {
    let command = |dir: &Path, args: &str| -> Command {
        let mut gitea = sandbox.program(tool("gitea/bin/gitea"));
        gitea.env("HOME", dir).env("USER", "git").arg("--work-path").arg(dir).arg("--config").arg(dir.join("app.ini"));
        gitea.args(args.split(' '));
        gitea
    };
    Program::start(|dir, port| {
        let settings = format!(
            "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\n[database]\nDB_TYPE = sqlite3\n\
             [server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = http://127.0.0.1:{port}/\n\
             DISABLE_SSH = true\nOFFLINE_MODE = true\n[cron.update_checker]\nENABLED = false\n\
             [security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2$1000$50\n[oauth2]\nJWT_SIGNING_ALGORITHM = HS256\n\
             [repository]\nENABLE_PUSH_CREATE_USER = true\nDEFAULT_PUSH_CREATE_PRIVATE = true\n"
        );
        write(&dir.join("app.ini"), settings);
        Run::of(&mut command(dir, "migrate")).exits(0);
        let user = "--username me --password open-sesame --email me@example.com --must-change-password=false";
        Run::of(&mut command(dir, &format!("admin user create {user}"))).exits(0);
        command(dir, "web")
    })
}

#[test]
#[ignore = "needs Gitea"]
fn gitea_serves_public_and_private_repositories_and_takes_an_export() {
    let sandbox = Sandbox::new();
    let ((repo, commits), server) = (history(&sandbox), gitea(&sandbox));
    let url = |login: &str, name: &str| format!("http://{login}127.0.0.1:{}/me/{name}.git", server.port);
    for (name, is_private) in [("public", false), ("private", true)] {
        let visibility = format!("--push-option=repo.private={is_private}");
        repo.git(&["push", "-q", "--mirror", &visibility, &url("me:open-sesame@", name)]);
    }
    serves(&url("me@", "public"), "", &commits);
    let helper = "helper = !echo username=me && echo password=open-sesame && true";
    serves(&url("", "private"), &format!("[credential \"http://127.0.0.1:{}/me\"]\n{helper}", server.port), &commits);
    sandbox.refuses(&format!("add {}", url("", "private")), 1).varies_but_says("asks for credentials");

    sandbox.ok(&format!("add {}@v1", url("", "public")));
    let registry = format!("127.0.0.1:{}", server.port);
    sandbox.refuses(&format!("export oci://{registry}/me/packs"), 1).varies_but_says("docker login");
    let login = serde_json::json!({ "auths": { &registry: { "auth": "bWU6b3Blbi1zZXNhbWU=" } } });
    write(&sandbox.home().join(".docker/config.json"), login.to_string());
    sandbox.ok(&format!("export oci://{registry}/me/packs"));
    let there = Sandbox::new();
    there.ok(&format!("sync --from oci://{registry}/me/packs"));
    assert_eq!(there.ok("show lint").text(), text(1));
}
