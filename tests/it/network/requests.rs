//! How many requests a command needs, since each costs a round trip.

use serde_json::json;

use crate::support::Sandbox;
use crate::support::servers::{Web, WebOptions};

#[test]
fn a_marketplace_file_costs_no_request_and_still_decides_what_is_added() {
    let add = |listed: Option<&[&str]>, flags: &str| {
        let sandbox = Sandbox::new();
        let mut repo = sandbox.repo("pack");
        repo.skill("skills/a").skill("skills/b").file("skills/a/notes.md", "notes");
        if let Some(skills) = listed {
            let marketplace = json!({ "name": "shop", "plugins": [{ "name": "p", "source": "./", "skills": skills }] });
            repo.file(".claude-plugin/marketplace.json", marketplace.to_string());
        }
        repo.commit();
        let web = Web::start(&sandbox.root.join("repos"), WebOptions::default());
        sandbox.ok(&format!("add {} {flags}", web.url("pack")));
        let requests = web.take_requests().len();
        sandbox.ok("verify --deep");
        (requests, sandbox.json("list")["skills"].as_array().unwrap().len())
    };
    for flags in ["", "--skill a"] {
        assert_eq!(add(Some(&["./skills"]), flags), add(None, flags), "{flags}");
    }
    assert_eq!(add(Some(&["./skills/a"]), ""), (add(None, "").0, 1));
}
