//! The commands of a guide.

use std::collections::BTreeMap;

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

/// The scripts of a page by heading. Dropping it fails the test if one was never taken.
pub struct Page {
    scripts: BTreeMap<String, String>,
    untaken: Vec<String>,
}

impl Page {
    pub fn read(path: &str) -> Self {
        let (mut scripts, mut heading, mut text) = (BTreeMap::<String, String>::new(), String::new(), String::new());
        for event in Parser::new(&super::read(path)) {
            match event {
                Event::Start(Tag::Heading { .. } | Tag::CodeBlock(_)) => text.clear(),
                Event::Text(more) => text.push_str(&more),
                Event::End(TagEnd::Heading(_)) => heading.clone_from(&text),
                Event::End(TagEnd::CodeBlock) => {
                    scripts.entry(heading.clone()).or_default().extend(text.lines().map(checked));
                }
                _ => {}
            }
        }
        Self { untaken: scripts.keys().cloned().collect(), scripts }
    }

    /// The commands under these headings, as one script.
    pub fn take(&mut self, headings: &[&str]) -> String {
        self.untaken.retain(|heading| !headings.contains(&heading.as_str()));
        headings.iter().map(|heading| self.scripts[*heading].as_str()).collect()
    }

    /// Leaves the rest to the page's own test.
    pub fn skip_the_rest(&mut self) {
        self.untaken.clear();
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        assert!(std::thread::panicking() || self.untaken.is_empty(), "no test runs {:?}", self.untaken);
    }
}

/// A line that ends in `# exits N` must do so.
fn checked(line: &str) -> String {
    match line.split_once("# exits ") {
        Some((command, code)) => format!("code=0; {command} || code=$?; test $code = {code}\n"),
        None => format!("{line}\n"),
    }
}
