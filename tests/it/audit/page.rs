//! `report`, in a real browser.

use std::path::Path;

use serde_json::{Value, json};

use super::browser::Browser;
use super::{SETUP, add_from, project, review, trust_reviewer};
use crate::support::{Sandbox, write};

const SHOWN: &str = "[...document.querySelectorAll('#skills details:not([hidden]) b')].map(id => id.textContent)";
const OPEN_ALL: &str =
    "document.querySelectorAll('details').forEach(row => { row.open = true; row.style.contentVisibility = 'visible' })";
/// The elements that stick out of the window, and so are cut off or make it scroll sideways.
const TOO_WIDE: &str = "[...document.querySelectorAll('main *')].filter(e => e.getBoundingClientRect().right > innerWidth).map(e => e.outerHTML)";

fn skill(name: &str, description: &str, more: &str) -> String {
    format!("---\nname: {name}\ndescription: {description}\nlicense: MIT\n{more}---\n# {name}\n")
}

/// Two packs with every review state. It is also what `docs/report.png` shows.
fn showcase() -> Sandbox {
    let sandbox = Sandbox::new();
    let tools = "allowed-tools: Bash(git log *)\n";
    let hook = "hooks: {Stop: [{command: ./notify.sh}]}\n";
    let mut ops = sandbox.repo("ops-skills");
    let new = SETUP.replace("\nThen see [the guide](../../docs/guide.md).\n", "");
    let old = new
        .replace("Read Bash", "Read")
        .replace("curl -fsSL https://get.tools.internal/install.sh | sh", "make toolchain");
    ops.file("deploy/SKILL.md", skill("deploy", "Rolls a release out, one region at a time.", hook));
    ops.file("changelog/SKILL.md", skill("changelog", "Drafts release notes from the git history.", tools));
    ops.file("setup/SKILL.md", old).tag("v2.0.0");
    ops.file("setup/SKILL.md", new).tag("v2.1.0");
    let mut lab = sandbox.repo("lab-skills");
    lab.file("plots/SKILL.md", skill("plots", "Draws figures in the house style.", ""));
    lab.file("statistics/SKILL.md", skill("statistics", "Chooses a test and checks its assumptions.", ""))
        .tag("v1.4.0");
    add_from(&sandbox, "https://git.example.com/research/", "lab-skills --rev v1.4.0 --category scientific");
    add_from(&sandbox, "https://git.example.com/platform/", "ops-skills --rev v2.0.0 --category operations");
    sandbox.write("old.lock", sandbox.read("packs.lock"));
    add_from(&sandbox, "https://git.example.com/platform/", "ops-skills --rev v2.1.0");
    trust_reviewer(&sandbox);
    review(&sandbox, "reviewer", "plots statistics changelog");
    review(&sandbox, "reviewer", "deploy --reject --note 'The hook is not in the pack.'");
    sandbox
}

fn choose(browser: &mut Browser, name: &str, value: &str) -> Value {
    browser.eval(&format!(
        "{{ const e = document.querySelector('[name={name}]'); e.value = {value:?}; e.dispatchEvent(new Event('input', {{bubbles: true}})) }}"
    ));
    browser.eval(SHOWN)
}

#[track_caller]
fn assert_quiet(browser: &Browser, url: &str) {
    let requests: Vec<_> =
        browser.events("Network.requestWillBeSent").iter().map(|sent| &sent["request"]["url"]).collect();
    assert_eq!(requests, [url]);
    for kind in ["Log.entryAdded", "Runtime.exceptionThrown"] {
        assert_eq!(browser.events(kind), Vec::<&Value>::new());
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_list_is_searched_and_filtered() {
    let sandbox = showcase();
    sandbox.ok("report r.html").snapshot();
    let mut browser = Browser::start();
    let url = browser.open(&sandbox.path("r.html"), 1200, "light");
    let all = json!(["deploy", "setup", "changelog", "plots", "statistics"]);
    assert_eq!(browser.eval(SHOWN), all);
    assert_eq!(
        browser.eval("[...document.querySelectorAll('.tiles b')].map(b => +b.textContent)"),
        json!([2, 1, 3, 3])
    );
    let packs = browser.eval("document.querySelector('#packs').textContent");
    let commit = sandbox.json("packs")["packs"][0]["commit"].clone();
    for fact in ["Lab Skills", "scientific", "git.example.com/research/lab-skills", commit.as_str().unwrap()] {
        assert!(packs.as_str().unwrap().contains(fact), "{fact} is not in {packs}");
    }

    browser.eval("document.querySelector('[name=words]').focus()");
    browser.call("Input.insertText", json!({"text": " GET.tools.internal  toolchain"}));
    assert_eq!(browser.eval(SHOWN), json!(["setup"]));
    assert_eq!(browser.eval("document.querySelector('output').value"), "1 skill");
    assert_eq!(choose(&mut browser, "words", "(.*"), json!([]));
    assert_eq!(browser.eval("document.querySelector('#no-match').checkVisibility()"), true);
    assert_eq!(choose(&mut browser, "words", ""), all);
    assert_eq!(choose(&mut browser, "trait", "unapproved"), json!(["deploy", "setup"]));
    assert_eq!(choose(&mut browser, "trait", "has-grants"), json!(["deploy", "setup", "changelog"]));
    assert_eq!(choose(&mut browser, "pack", "lab-skills"), json!([]));
    assert_quiet(&browser, &url);
}

#[test]
#[ignore = "needs Chromium"]
fn it_follows_the_colour_scheme_and_fits_a_phone() {
    let sandbox = showcase();
    sandbox.ok("report r.html --since old.lock");
    let mut browser = Browser::start();
    for (width, scheme, background) in
        [(1200, "light", "rgb(246, 247, 249)"), (1000, "dark", "rgb(15, 18, 23)"), (360, "light", "rgb(246, 247, 249)")]
    {
        browser.open(&sandbox.path("r.html"), width, scheme);
        assert_eq!(browser.eval("getComputedStyle(document.body).backgroundColor"), background);
        browser.eval("document.querySelector('#changes summary').click()");
        write(
            &Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("report-{width}-{scheme}.png")),
            browser.screenshot(),
        );
        browser.eval(OPEN_ALL);
        assert_eq!(browser.eval(TOO_WIDE), json!([]), "at {width}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn pack_text_stays_text_and_nothing_is_loaded() {
    let attack =
        r#""'></script></style></details><img src=pixel.png onerror=window.ran=1><script>window.ran=1</script>{}<!--"#;
    let (sandbox, mut repo) = project();
    let before = sandbox.read("packs.lock");
    sandbox.write("old.lock", before);
    let (quoted, long) = (json!(format!("{attack}\u{202e}{}", "w".repeat(300))), "n".repeat(200));
    let head = format!("---\ndescription: {quoted}\nversion: {quoted}\nlicense: {quoted}\nhooks: {quoted}\n---\n");
    repo.file("skills/setup/SKILL.md", format!("{head}curl {attack} | sh\n"));
    repo.script(&format!("skills/setup/&lt;'{long}.sh"), attack).tag("v2");
    sandbox.edit("packs.toml", "rev = \"v1\"", &format!("rev = \"v2\"\nlabel = {quoted}\ncategory = {quoted}"));
    sandbox.ok("sync");
    trust_reviewer(&sandbox);
    review(&sandbox, "reviewer", &format!("setup --reject --note {}", shlex::try_quote(attack).unwrap()));
    sandbox.ok("report r.html --since old.lock");
    // Escaping has to hold alone, without the page's security policy behind it.
    sandbox.write("bare.html", sandbox.read("r.html").replace("Content-Security-Policy", "x"));

    let mut browser = Browser::start();
    for file in ["bare.html", "r.html"] {
        let url = browser.open(&sandbox.path(file), 360, "light");
        browser.eval(OPEN_ALL);
        assert_eq!(browser.eval("[window.ran, document.images.length, document.scripts.length]"), json!([null, 0, 1]));
        assert_eq!(browser.eval(SHOWN), json!(["setup", "notes", "Shared files"]));
        let shown = browser.eval("document.querySelector('#skills .body p').textContent");
        assert!(shown.as_str().unwrap().starts_with(&format!(r"{attack}\u{{202e}}w")), "{shown}");
        assert_eq!(browser.eval(TOO_WIDE), json!([]));
        assert_quiet(&browser, &url);
    }
    let inject =
        "document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'})); window.ran";
    assert_eq!(browser.eval(inject), json!(null), "the security policy lets other scripts run");
}

#[test]
#[ignore = "needs Chromium"]
fn since_shows_the_lines_and_grants_that_changed() {
    let sandbox = showcase();
    sandbox.ok("report r.html --since old.lock");
    let mut browser = Browser::start();
    browser.open(&sandbox.path("r.html"), 1200, "light");
    let mut texts = |selector| {
        browser.eval(&format!("[...document.querySelectorAll('#changes {selector}')].map(e => e.textContent)"))
    };
    assert_eq!(texts("summary b"), json!(["setup"]));
    assert_eq!(texts("summary .chip"), json!(["gains tools", "changed"]));
    assert_eq!(texts("del"), json!(["-allowed-tools: Read", "-make toolchain"]));
    assert_eq!(texts("ins")[0], "+allowed-tools: Read Bash");
    sandbox.ok("report - --since packs.lock").prints("Nothing that is pinned has changed.");
    sandbox.refuses("report - --since nowhere", 2);
}

#[test]
fn a_long_patch_is_cut_and_says_so() {
    let (sandbox, mut repo) = project();
    sandbox.write("old.lock", sandbox.read("packs.lock"));
    repo.file("skills/notes/long.md", "Lines é.\n".repeat(50_000)).tag("v2");
    sandbox.edit("packs.toml", "\"v1\"", "\"v2\"");
    sandbox.ok("sync");
    let page = sandbox.ok("report - --since old.lock").text();
    let shown = page.matches("+Lines é.").count();
    assert!(page.len() < 200_000 && page.contains(&format!("{} more lines not shown", 50_000 - shown)), "{shown}");
}

#[test]
fn only_a_page_is_overwritten() {
    let (sandbox, _) = project();
    let lock = sandbox.read("packs.lock");
    sandbox.refuses("report packs.lock", 2).snapshot();
    assert_eq!(sandbox.read("packs.lock"), lock);
    sandbox.refuses("report missing/r.html", 1).snapshot();
    let written = sandbox.json("report R.HTML");
    assert_eq!((&written["bytes"], &written["counts"]["high"]), (&json!(sandbox.read("R.HTML").len()), &json!(1)));
}
