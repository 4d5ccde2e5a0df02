//! What `search` finds, and in which order.

use super::{damage_scanpy, ids, project, skill};
use crate::support::{Run, Sandbox};

#[test]
fn a_description_outranks_a_body_and_only_metadata_is_returned() {
    let sandbox = project();
    let found = ids(&sandbox, "search clusters");
    assert_eq!((found[0].as_str(), found.len()), ("scanpy", 3));
    assert_eq!(ids(&sandbox, "search clusters --limit 1"), ["scanpy"]);
    assert_eq!(sandbox.json("search leiden")["skills"][0], sandbox.json("list lab")["skills"][0]);
    assert!(!sandbox.ok("search leiden").prints("scanpy\tlab\tscience\t").text().contains("Leiden"));
}

#[test]
fn spelling_spacing_and_script_are_forgiven() {
    let sandbox = project();
    for (query, meant) in [
        ("scnapy", "scanpy"),
        ("scan-py", "scanpy"),
        ("singlecell", "scanpy"),
        ("normalize", "scanpy"),
        ("SCIKIT_LEARN", "scikit-learn"),
        ("scikitlearn", "scikit-learn"),
        ("scikitlern", "scikit-learn"),
        ("presentatoins", "slides"),
        ("pitch deck", "slides"),
        ("帮我做幻灯片", "slides"),
        ("CAFE", "invoices"),
    ] {
        assert_eq!(ids(&sandbox, &format!("search {query}")), [meant], "{query}");
    }
}

#[test]
fn an_exact_id_comes_first_even_if_it_is_a_function_word() {
    let sandbox = Sandbox::new();
    for (id, description) in [("pdf", "Documents"), ("pdf-forms", "PDF forms, PDF fields, any PDF"), ("how", "Ask")] {
        sandbox.write(&format!(".agents/skills/{id}/SKILL.md"), skill(id, &format!("description: {description}"), ""));
    }
    assert_eq!(ids(&sandbox, "search PDF"), ["pdf", "pdf-forms"]);
    assert_eq!(ids(&sandbox, "search how"), ["how"]);
}

#[test]
fn any_string_is_a_query_and_no_match_is_an_empty_list() {
    let sandbox = project();
    let huge = "zq ".repeat(40_000);
    for query in ["", " ", "\"", "*", "-zq", "--zq", "t:zq NEAR(", "'; DROP TABLE terms; --", "\x1b[2J", "🦀", &huge]
    {
        let run = Run::of(sandbox.command("--format json search").arg(query)).exits(0);
        assert_eq!(run.json(), serde_json::json!({ "skills": [] }), "{query:.20}");
        assert_eq!(Run::of(sandbox.command("context").arg(query)).exits(0).text(), "");
    }
    assert_eq!(ids(&sandbox, "search '\"leiden* AND NOT (' --limit 5"), ["scanpy"]);
    assert_eq!(ids(&Sandbox::new(), "search anything"), [""; 0]);
}

#[test]
fn filters_narrow_the_results_and_unknown_ones_are_named() {
    let sandbox = project();
    assert_eq!(ids(&sandbox, "search clustering --pack office --limit 1"), ["invoices"]);
    assert_eq!(ids(&sandbox, "search clustering --category Science"), ["scanpy", "scikit-learn"]);
    sandbox.refuses("search clustering --pack nowhere", 2).snapshot();
    sandbox.refuses("search clustering --category art", 2).snapshot();
}

#[test]
fn a_damaged_skill_fails_its_own_searches_and_no_others() {
    for is_indexed in [true, false] {
        let sandbox = project();
        sandbox.ok("search warm");
        damage_scanpy(&sandbox);
        if !is_indexed {
            std::fs::remove_dir_all(super::index::folder(&sandbox)).unwrap();
            sandbox.ok("search slides").snapshot();
        }
        for args in ["search scanpy", "search marker", "context 'find marker genes'", "context"] {
            sandbox.refuses(args, 3).snapshot();
        }
        assert_eq!(ids(&sandbox, "search slides"), ["slides"]);
        assert_eq!(ids(&sandbox, "context slides --pack office"), ["slides"]);
        sandbox.ok("sync");
        assert_eq!(ids(&sandbox, "search marker"), ["scanpy"]);
    }
}

#[test]
fn a_stale_pack_stops_only_searches_that_include_it() {
    let sandbox = project();
    sandbox.edit("packs.toml", "[packs.lab]", "[packs.lab]\nexclude = [\"scanpy\"]");
    sandbox.refuses("search slides", 3);
    assert_eq!(ids(&sandbox, "search slides --pack office"), ["slides"]);
}
