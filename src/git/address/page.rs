//! The addresses of web pages that show a repository, or a part of one.

use percent_encoding::percent_decode_str;

use super::split_rev;

/// What follows the repository in a forge's page address, before the revision.
const VIEWS: [&str; 12] = [
    "/-/tree/",
    "/-/blob/",
    "/-/raw/",
    "/src/branch/",
    "/src/tag/",
    "/src/commit/",
    "/raw/branch/",
    "/raw/tag/",
    "/raw/commit/",
    "/tree/",
    "/blob/",
    "/commit/",
];

/// What an HTTP address says.
#[derive(Default)]
pub(super) struct Page {
    /// The host and path of the repository.
    pub repository: String,
    /// Every revision that it names. Several are a mistake unless they agree.
    pub revs: Vec<String>,
    pub rev_and_path: Option<String>,
    pub path: Option<String>,
    pub skill: Option<String>,
    /// What it holds that means nothing for a pack. It quotes no value, since one may be a secret.
    pub unused: Vec<&'static str>,
}

pub(super) fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

impl Page {
    /// `rest` is all that follows the host.
    pub fn read(host: &str, rest: &str) -> Self {
        let (rest, fragment) = rest.split_once('#').map_or((rest, None), |(rest, fragment)| (rest, Some(fragment)));
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut page = Self::at(
            host.strip_prefix("www.").filter(|host| is_known(host)).unwrap_or(host),
            path.trim_end_matches('/'),
        );
        let (is_azure, mut has_tab, mut has_unused) = (path.contains("/_git/"), false, false);
        for (key, value) in
            query.split('&').filter(|pair| !pair.is_empty()).map(|pair| pair.split_once('=').unwrap_or((pair, "")))
        {
            match (key, decoded(value)) {
                ("version", version) if is_azure => {
                    let name = ["GB", "GT", "GC"].iter().find_map(|kind| version.strip_prefix(kind));
                    page.revs.push(name.unwrap_or(&version).to_owned());
                }
                ("path", path) if is_azure => {
                    let folder = path.trim_matches('/');
                    page.path = Some(if folder == "SKILL.md" { "." } else { folder }.to_owned())
                        .filter(|path| !path.is_empty());
                }
                ("ref" | "at", rev) if page.rev_and_path.is_none() => page.revs.push(rev),
                _ => (has_tab, has_unused) = (has_tab || key == "tab", true),
            }
        }
        page.unused.extend(has_unused.then_some("the query string"));
        // On the page of a file or of a README, it is a place in the text.
        let is_anchor = has_tab || page.rev_and_path.is_some() || page.path.is_some() || page.skill.is_some();
        match fragment.filter(|fragment| !fragment.is_empty()) {
            Some(fragment) if is_anchor || fragment == "readme" => page.unused.push("what follows `#`"),
            fragment => page.revs.extend(fragment.map(decoded)),
        }
        page
    }

    fn at(host: &str, path: &str) -> Self {
        let (owner_and_name, below) = path.split_at(path.match_indices('/').nth(2).map_or(path.len(), |(at, _)| at));
        let below = below.strip_prefix('/').map(decoded);
        let on_github = Self { repository: format!("github.com{owner_and_name}"), ..Self::default() };
        let pull =
            below.as_deref().and_then(|below| below.strip_prefix("pull/")?.split('/').next()?.parse::<u32>().ok());
        match (host, split_view(host, path), pull) {
            ("raw.githubusercontent.com", ..) => Self { rev_and_path: below, ..on_github },
            ("skills.sh", ..) if path.matches('/').count() > 1 && !path.contains("/.well-known/") => {
                Self { skill: below, ..on_github }
            }
            ("github.com", _, Some(number)) => Self { revs: vec![format!("refs/pull/{number}/head")], ..on_github },
            (_, Some((repository, tail)), _) => {
                Self { repository: format!("{host}{repository}"), rev_and_path: Some(decoded(tail)), ..Self::default() }
            }
            // On GitHub nothing below OWNER/NAME is a repository: it is the issues, the releases or the like.
            ("github.com", ..) if below.is_some() && split_rev(owner_and_name).1.is_none() => {
                Self { unused: vec!["what follows the repository's name"], ..on_github }
            }
            _ => {
                let (path, rev) = split_rev(path);
                Self {
                    repository: format!("{host}{path}"),
                    revs: Vec::from_iter(rev.map(str::to_owned)),
                    ..Self::default()
                }
            }
        }
    }
}

fn is_known(host: &str) -> bool {
    ["github.com", "skills.sh"].contains(&host)
}

/// Splits the path of a forge's page into the repository and what is shown of it.
fn split_view<'a>(host: &str, path: &'a str) -> Option<(&'a str, &'a str)> {
    // An owner or a repository may itself be called `tree`.
    let (after_repository, _) = path.match_indices('/').nth(2)?;
    let own: &[&str] = match host {
        "bitbucket.org" => &["/src/", "/raw/"],
        "github.com" => &["/releases/tag/", "/raw/", "/commits/"],
        _ => &[],
    };
    let rest = path.get(after_repository..)?;
    let found = VIEWS.iter().chain(own).filter_map(|view| Some((after_repository + rest.find(view)?, view.len())));
    let (at, len) = found.min()?;
    let repository = path.get(..at).filter(|repository| split_rev(repository).1.is_none())?;
    Some((repository, path.get(at + len..)?))
}
