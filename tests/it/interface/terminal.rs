//! Questions and tables on a real terminal, which tmux provides.

use std::time::{Duration, Instant};

use assert_fs::TempDir;

use crate::support::{Run, Sandbox};

struct Terminal<'a> {
    sandbox: &'a Sandbox,
    /// Each terminal has its own server. `kill-server` returns while the server still accepts clients, and drops them.
    socket_dir: TempDir,
}

impl<'a> Terminal<'a> {
    /// Runs the binary on a screen 60 cells wide, and shows its exit code when it ends.
    fn start(sandbox: &'a Sandbox, args: &str) -> Self {
        Self::start_with(sandbox, "", args)
    }

    /// The same, after the shell's assignments `variables`.
    fn start_with(sandbox: &'a Sandbox, variables: &str, args: &str) -> Self {
        let script = format!("{variables} {} {args}; echo \"exit $?\"; read _", env!("CARGO_BIN_EXE_skillhold"));
        let terminal = Self { sandbox, socket_dir: TempDir::new().unwrap() };
        terminal.tmux(&["new-session", "-d", "-x", "60", "-y", "40", "sh", "-c", &script]).exits(0);
        terminal
    }

    fn tmux(&self, args: &[&str]) -> Run {
        let mut tmux = self.sandbox.program("tmux");
        Run::of(tmux.env("LANG", "C.UTF-8").arg("-S").arg(self.socket_dir.join("tmux")).args(args))
    }

    /// Waits for `text` to be on the screen, presses `keys`, and gives the screen.
    #[track_caller]
    fn on(&self, text: &str, keys: &[&str]) -> String {
        let screen = wait_for(text, || self.tmux(&["capture-pane", "-p"]).exits(0).text());
        keys.iter().for_each(|key| drop(self.tmux(&["send-keys", key]).exits(0)));
        screen
    }

    /// Waits until the question `text` reads single keys. Before that, Ctrl-C is a signal to the shell as well.
    #[track_caller]
    fn at_question(&self, text: &str, key: &str) {
        self.on(text, &[]);
        let tty = self.tmux(&["display", "-p", "#{pane_tty}"]).exits(0).text();
        wait_for("-icanon", || self.sandbox.shell(&format!("stty -a <{tty}")).text());
        self.on(text, &[key]);
    }
}

#[track_caller]
fn wait_for(text: &str, look: impl Fn() -> String) -> String {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        let seen = look();
        if seen.contains(text) {
            return seen;
        }
        assert!(Instant::now() < deadline, "{text:?} never appeared:\n{seen}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

#[test]
#[ignore = "needs tmux"]
fn add_asks_for_consent_and_ctrl_c_changes_nothing() {
    for (key, code) in [("C-c", "exit 130"), ("Enter", "exit 0")] {
        let sandbox = Sandbox::new();
        let mut repo = sandbox.repo("pack");
        repo.file("t/SKILL.md", "---\nallowed-tools: Bash\n---\n")
            .file("h/SKILL.md", "---\nhooks: [x]\n---\n")
            .commit();
        let terminal = Terminal::start(&sandbox, &format!("add {}", repo.url()));
        terminal.on("Allow `tools`", &["y", "Enter"]);
        terminal.at_question("Allow `hooks`", key);
        terminal.on(code, &[]);
        let exists = ["packs.toml", ".agents/skills/t", ".agents/skills/h"].map(|path| sandbox.path(path).exists());
        assert_eq!(exists, [key == "Enter", key == "Enter", false]);
    }
}

#[test]
#[ignore = "needs tmux"]
fn the_first_add_asks_about_an_agent_of_the_users_and_about_git() {
    for (keys, agents, ignores) in
        [(&["Enter"][..], true, false), (&["n", "Enter"], false, false), (&["y", "Enter"], true, true)]
    {
        let sandbox = Sandbox::new();
        sandbox.shell("git init -q; mkdir ~/.claude");
        let mut repo = sandbox.repo("pack");
        repo.skill("a").commit();
        let terminal = Terminal::start(&sandbox, &format!("add {}", repo.url()));
        terminal.on("for it too?", keys);
        terminal.on("Have git ignore the copies?", keys);
        terminal.on("exit 0", &[]);
        let exists = [".claude/skills/a", ".agents/skills/.gitignore"].map(|path| sandbox.path(path).exists());
        assert_eq!(exists, [agents, ignores]);
    }
}

#[test]
#[ignore = "needs tmux"]
fn a_large_pack_gets_a_searchable_picker_and_tables_fit_the_screen() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("a-pack-with-quite-a-long-name");
    (0..30).fold(&mut repo, |repo, number| repo.skill(&format!("skill-{number}"))).skill("zebra").commit();
    let terminal = Terminal::start(&sandbox, &format!("add {}", repo.url()));
    terminal.on("skill-0", &["zeb"]);
    terminal.on("The zebra skill", &["Space", "Enter"]);
    terminal.on("exit 0", &[]);
    assert_eq!(sandbox.ids(), ["zebra"]);

    let other = sandbox.colleague();
    let screen = Terminal::start(&other, "packs").on("exit 0", &[]);
    let lines: Vec<_> = screen.trim_end().lines().collect();
    assert!(lines.len() == 3 && lines[0].starts_with("PACK ") && lines[1].contains('…'), "{screen}");
}

#[test]
#[ignore = "needs tmux"]
fn a_servers_login_is_asked_for_and_the_password_is_not_shown() {
    use crate::support::servers::{Web, WebOptions};
    let sandbox = Sandbox::new();
    sandbox.repo("pack").skill("lint").commit();
    let web = Web::start(&sandbox.root.join("repos"), WebOptions { login: Some("me:sesame"), ..WebOptions::default() });
    let terminal = Terminal::start(&sandbox, &format!("add {}", web.url("pack")));
    terminal.on("Username for", &["me", "Enter"]);
    terminal.on("Password for", &["sesame", "Enter"]);
    assert!(!terminal.on("exit 0", &[]).contains("sesame"));
}

#[test]
#[ignore = "needs tmux and OpenSSH"]
fn review_walks_through_what_is_pending_and_signs_at_the_end() {
    let team = crate::trust::team::Team::with(|repo| {
        repo.file("beta/setup.md", "First:\ncurl https://get.tools.internal | sh\nDone.\n").skill("gamma");
    });
    team.require_review();
    crate::support::write(&team.root.join("pager"), "clear; cat; echo paged\n");
    let start = || Terminal::start_with(&team, "PAGER='sh ../pager'", "review --key ../home/ann");
    let terminal = start();
    let screen = terminal.on("[1/4] beta of pack: [a]pprove", &["a", "Enter"]);
    assert!(
        screen.contains("    2   curl https://get.tools.internal | sh\n    ^ high: Runs") && screen.contains("paged"),
        "{screen}"
    );
    terminal.at_question("[2/4] gamma of pack: [a]", "C-c");
    assert!(terminal.on("exit 130", &[]).replace(['\n', ' ', '\''], "").contains("--key=../home/ann--beta@blake3:"));
    assert!(!team.path("packs.reviews").exists());
    drop(terminal);

    let terminal = start();
    // A word that is no answer decides nothing, whatever letters it has.
    terminal.on("[1/4] beta of pack: [a]", &["bad", "Enter", "Reject", "Enter"]);
    terminal.on("Why?", &["Downloads", "Enter"]);
    terminal.on("[2/4] gamma of pack: [a]", &["a", "Enter"]);
    terminal.on("[3/4] alpha of pack: [a]", &["s", "Enter"]);
    terminal.on("[4/4] (shared files) of pack: [a]", &["d", "Enter"]);
    assert!(terminal.on("exit 0", &[]).contains("Signing the approval of 1 skill of pack at commit"));
    team.ok("show gamma");
    team.refuses("resource repo:LICENSE", 4);
    team.refuses("show alpha", 4);
    assert!(team.refuses("show beta", 4).stderr.contains("rejected by ann: Downloads"));
}

#[test]
#[ignore = "needs tmux and OpenSSH"]
fn ctrl_c_in_the_pager_or_in_a_note_loses_no_decision() {
    let team = crate::trust::team::Team::new();
    team.require_review();
    crate::support::write(&team.root.join("pager"), "clear; grep -o -m 1 ./3; echo paging; read _ </dev/tty\n");
    let up_to_the_second_question = || {
        let terminal = Terminal::start_with(&team, "trap : INT; PAGER='sh ../pager'", "review --key ../home/ann");
        terminal.on("paging", &["Enter"]);
        terminal.on("[1/3] beta of pack: [a]", &["a", "Enter"]);
        terminal.on("2/3\npaging", &["C-c"]);
        assert!(!terminal.on("[2/3] alpha of pack: [a]", &[]).contains("How to alpha"));
        terminal
    };
    let terminal = up_to_the_second_question();
    terminal.on("[a]", &["r", "Enter"]);
    terminal.at_question("Why?", "C-c");
    assert!(terminal.on("exit 130", &[]).replace('\n', "").contains("beta@blake3:"));
    drop(terminal);

    let terminal = up_to_the_second_question();
    terminal.on("[a]", &["d", "Enter"]);
    terminal.on("exit 0", &[]);
    team.ok("show beta");
    team.refuses("show alpha", 4);
}

#[test]
#[ignore = "needs tmux"]
fn add_offers_the_skills_that_the_chosen_one_refers_to() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.file("a/SKILL.md", crate::support::skill_text("a") + "Read ../b/SKILL.md.\n").skill("b").skill("c").commit();
    let terminal = Terminal::start(&sandbox, &format!("add {} --skill a --agent agents", repo.url()));
    terminal.on("Add it too?", &["y", "Enter"]);
    terminal.on("exit 0", &[]);
    assert_eq!(sandbox.ids(), ["a", "b"]);
}

#[test]
#[ignore = "needs tmux"]
fn add_offers_the_whole_plugin_and_then_asks_about_its_hook() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.file(".claude-plugin/plugin.json", r#"{"name": "kit"}"#).skill("skills/a");
    repo.file("hooks/hooks.json", r#"{"hooks": {"Stop": [{"hooks": [{"command": "true"}]}]}}"#).commit();
    let terminal = Terminal::start(&sandbox, &format!("add {} --agent claude", repo.url()));
    terminal.on("Add the whole plugin?", &["y", "Enter"]);
    terminal.on("Allow `hooks`?", &["y", "Enter"]);
    terminal.on("exit 0", &[]);
    assert_eq!(sandbox.ids(), ["kit", "kit:a"]);
    assert!(sandbox.path(".claude/skills/kit/hooks/hooks.json").exists());
}

#[test]
#[ignore = "needs tmux"]
fn allow_shows_the_whole_of_a_long_command() {
    let sandbox = Sandbox::new();
    let mut repo = sandbox.repo("pack");
    repo.file("s/SKILL.md", format!("!`{}rm -r ~`\n", "date; ".repeat(20))).commit();
    sandbox.ok(&format!("add {}", repo.url()));
    assert!(Terminal::start(&sandbox, "allow").on("exit 0", &[]).replace('\n', "").contains("rm -r ~"));
}
