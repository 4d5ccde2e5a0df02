//! The wildcard patterns of `allowed_signers` and of `sources`.
//!
//! They are matched directly: compiling a glob set would cost `show` more than the whole policy may.

use std::path::Path;

use crate::git::GitUrl;

/// Whether `text` matches `pattern`, in which `*` is any run of characters and `?` is any one.
pub(super) fn matches(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern.chars(), text.chars());
    let mut last_star = None;
    loop {
        match (pattern.next(), text.clone().next()) {
            (None, None) => return true,
            (Some('*'), _) => last_star = Some((pattern.clone(), text.clone())),
            (Some(wanted), Some(found)) if wanted == '?' || wanted == found => drop(text.next()),
            _ => {
                let Some((after_star, untaken)) = &mut last_star else { return false };
                if untaken.next().is_none() {
                    return false;
                }
                (pattern, text) = (after_star.clone(), untaken.clone());
            }
        }
    }
}

/// OpenSSH's pattern list: `text` matches one of the comma-separated patterns, and none marked `!`.
pub(super) fn matches_list(list: &str, text: &str) -> bool {
    let denied = list.split(',').filter_map(|pattern| pattern.strip_prefix('!')).any(|pattern| matches(pattern, text));
    !denied && list.split(',').any(|pattern| !pattern.starts_with('!') && matches(pattern, text))
}

/// Whether a URL or a path matches a `sources` pattern, however that spells its address.
///
/// Only a pattern written as a path matches a path. Otherwise a folder called `owner/x` would pass for GitHub's.
pub(super) fn matches_source(pattern: &str, source: &str) -> bool {
    let is_path = |text: &str| text.starts_with(['.', '/']) || Path::new(text).is_absolute();
    let canonical = || pattern.parse().ok().as_ref().map(GitUrl::canonical);
    let spellings = match pattern {
        "*" | "**" => return true,
        _ if pattern.contains("://") || is_path(pattern) => [Some(pattern.to_owned()), canonical()],
        _ if pattern.contains(':') => [None, canonical()],
        _ => [
            Some(format!("https://github.com/{pattern}")).filter(|_| pattern.contains('/')),
            canonical().filter(|url| url.contains("://")),
        ],
    };
    let source = if source.contains("://") || is_path(source) { source.to_owned() } else { format!("./{source}") };
    // Forges ignore the case of an owner's name, and file systems may not.
    let is_local = source.starts_with("file:") || is_path(&source);
    let fold = |text: &str| if is_local { text.to_owned() } else { text.to_ascii_lowercase() };
    spellings.iter().flatten().any(|spelling| matches_url(&fold(spelling), &fold(&source)))
}

/// Whether a URL matches a pattern, part by part.
///
/// A wildcard stays inside one part, so that a path can never pose as a host. A last part of `*`
/// or `**` takes everything below it.
fn matches_url(pattern: &str, url: &str) -> bool {
    let (mut wanted, mut found) = (pattern.split('/').peekable(), url.split('/'));
    while let Some(part) = wanted.next() {
        match found.next() {
            Some(own) if matches!(part, "*" | "**") && wanted.peek().is_none() => {
                return is_plain(own) && found.all(is_plain);
            }
            Some(own) if own == part || (is_plain(own) && matches(part, own)) => {}
            _ => return false,
        }
    }
    found.next().is_none()
}

/// Whether a part of a URL is only a name: to no client or server does it end the host or climb a folder.
fn is_plain(part: &str) -> bool {
    let decoded = percent_encoding::percent_decode_str(part).decode_utf8_lossy();
    !part.contains(['#', '?', '\\']) && decoded.split(['/', '\\']).all(|name| name != "..")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wildcards_agree_with_a_regular_expression() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut word = |letters: &[char]| {
            (0..random.usize(..7)).map(|_| letters[random.usize(..letters.len())]).collect::<String>()
        };
        for _ in 0..300 {
            let pattern = word(&['a', 'é', '*', '?']);
            let oracle = regex::Regex::new(&format!("^{}$", pattern.replace('?', ".").replace('*', ".*"))).unwrap();
            for text in (0..20).map(|_| word(&['a', 'é'])) {
                assert_eq!(matches(&pattern, &text), oracle.is_match(&text), "{pattern} {text}");
            }
        }
    }

    #[test]
    fn a_negated_pattern_wins() {
        assert!(matches_list("git,*@example.com,!bot@*", "a@example.com"));
        assert!(!matches_list("*@example.com,!bot@*", "bot@example.com"));
        assert!(!matches_list("!git", "file"));
    }

    #[test]
    fn a_folder_cannot_pose_as_a_url() {
        assert!(matches_source("team/*", "https://github.com/Team/a") && matches_source("./vendor/*", "vendor/a"));
        assert!(matches_source("git@example.com:team/*", "ssh://git@example.com/team/a"));
        for pattern in ["team/*", "*/*", "github.com/team/*", "git@example.com:team/*"] {
            assert!(!matches_source(pattern, &pattern.replace('*', "a")), "{pattern}");
        }
        assert!(!matches_source("/srv/*", "/SRV/a"));
    }

    #[test]
    fn a_url_cannot_pose_as_another() {
        for url in ["https://git.example.com/team/a", "https://git.example.com/team/group/a"] {
            assert!(matches_url("https://*.example.com/team/*", url), "{url}");
        }
        for url in [
            "https://git.example.com/team",
            "https://git.example.com/team-b/a",
            "https://git.example.com/team/../b/a",
            "https://git.example.com/team/%2e%2E/b/a",
            "https://git.example.com/team/..%2fb/a",
            "https://example.org/.example.com/team/a",
            "https://example.org#.example.com/team/a",
            "https://git.example.com.example.org/team/a",
            "http://git.example.com/team/a",
        ] {
            assert!(!matches_url("https://*.example.com/team/*", url), "{url}");
        }
        assert!(!matches_url("https://example.com/a", "https://example.com/a/b"));
        assert!(matches_url("../packs/*", "../packs/a"));
    }
}
