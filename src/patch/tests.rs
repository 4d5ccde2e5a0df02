use proptest::collection::btree_map;
use proptest::prelude::*;

use super::*;
use crate::support::check;

/// The tree of `files`, and a way to read them.
fn stored(files: &Edits) -> (Tree, impl Fn(&Entry) -> Result<Vec<u8>> + use<>) {
    let contents: Vec<_> = files.values().flatten().map(|file| file.bytes.clone()).collect();
    let read =
        move |entry: &Entry| Ok(contents.iter().find(|bytes| Digest::of_file(bytes) == entry.digest).unwrap().clone());
    (result(&Tree::default(), files).unwrap(), read)
}

fn one(text: &str) -> Edits {
    [("f".parse().unwrap(), Some(PatchedFile { executable: false, bytes: text.into() }))].into()
}

#[test]
fn a_written_patch_applies_to_the_same_result_even_when_saved_with_crlf() {
    let file = (any::<bool>(), "(a\n|b\n|\n|--- a/x\n|\\\\|c\r\n|\u{0}|@@ -1\n){0,12}")
        .prop_map(|(executable, text)| PatchedFile { executable, bytes: text.into_bytes() });
    let files =
        || btree_map("[a-c]|d e|f/é".prop_map(|path| path.parse().unwrap()), proptest::option::of(file.clone()), 0..4);
    check(500, (files(), files()), |(before, edits)| {
        let ((base, read), folder) = (stored(&before), "skills/a b".parse().unwrap());
        let (patch, expected) = (write(&edits, &folder, &base, &read).unwrap(), result(&base, &edits).unwrap());
        assert_eq!(patch.is_empty(), expected == base);
        let saved = format!("\u{feff}Why.\n{}", String::from_utf8(patch.clone()).unwrap()).replace('\n', "\r\n");
        for patch in [patch.clone(), normalised(saved.as_bytes())].iter().filter(|_| !patch.is_empty()) {
            assert_eq!(result(&base, &apply(patch, &folder, &base, &read).unwrap()).unwrap(), expected);
        }
    });
}

#[test]
fn a_patch_that_does_not_fit_exactly_is_refused() {
    let (base, read) = stored(&one("a\nb\n"));
    for patch in [
        "--- a/s/f\n+++ b/s/f\n@@ -1 +1 @@\n-b\n+c\n",
        "--- a/s/f\n+++ b/s/f\n@@ -1,2 +1 @@\n-a\n",
        "--- a/s/f\n+++ b/s/f\n@@ -1 +1 @@\n-a\n+c\n+lost\n",
        "--- a/s/f\n+++ /dev/null\n@@ -1 +0,0 @@\n-a\n",
        "--- /dev/null\n+++ b/s/../x\n@@ -0,0 +1 @@\n+a\n",
        "--- /dev/null\n+++ b/other/x\n@@ -0,0 +1 @@\n+a\n",
        "--- /dev/null\n+++ b/s/F\n@@ -0,0 +1 @@\n+a\n",
        "--- /dev/null\n+++ b/s/f/x\n@@ -0,0 +1 @@\n+a\n",
        "diff --git a/s/l b/s/l\nnew file mode 120000\n",
        "--- a/s/f\n+++ b/s/f\n@@ -18446744073709551615,9 +1 @@\n",
        "no diff",
    ] {
        let applied = apply(patch.as_bytes(), &"s".parse().unwrap(), &base, &read);
        assert!(applied.and_then(|edits| result(&base, &edits)).is_err(), "{patch}");
    }
}

#[test]
fn edits_beside_and_within_a_rewritten_line_go_back_to_the_pinned_text() {
    let pinned = b"name: a\ndescription: old\nallowed-tools: Bash\n---\nSee [it](../x.md) now.\n";
    let copied = b"name: b\ndescription: old\n---\nSee [it](_x/x.md) now.\n";
    let edited = b"name: b\ndescription: new\n---\nRead [it](_x/x.md) now.\n";
    let expected = b"name: a\ndescription: new\nallowed-tools: Bash\n---\nRead [it](../x.md) now.\n";
    assert_eq!(carry_over(pinned, copied, edited).as_deref(), Some(&expected[..]));
    assert_eq!(carry_over(pinned, copied, &[b"name: c", &copied[7..]].concat()), None);
}
