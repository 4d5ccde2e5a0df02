//! The two files that git reads through curl: `~/.netrc` and `http.cookieFile`.

use std::path::Path;

use reqwest::Url;

use crate::base::text;
use crate::git::address::Login;

/// The login for `host` in `~/.netrc`, for `user` if one is named.
pub(super) fn netrc_login(host: &str, user: Option<&str>) -> Option<Login> {
    let home = gix::path::env::home_dir()?;
    let bytes = [".netrc", "_netrc"].iter().find_map(|name| std::fs::read(home.join(name)).ok())?;
    find_login(&text::decode(&bytes), host, user)
}

fn find_login(netrc: &str, host: &str, user: Option<&str>) -> Option<Login> {
    let lines = netrc.lines().filter(|line| !line.trim_start().starts_with('#'));
    let mut words = lines.flat_map(|line| std::iter::successors(next_word(line), |(_, rest)| next_word(rest)));
    let mut next = || words.next().map(|(word, _)| word);
    // Whether each entry applies, with its login and password.
    let mut entries: Vec<(bool, Option<String>, Option<String>)> = Vec::new();
    while let Some(key) = next() {
        match (key.as_str(), entries.last_mut()) {
            ("machine", _) => entries.push((next().is_some_and(|name| name.eq_ignore_ascii_case(host)), None, None)),
            ("default", _) => entries.push((true, None, None)),
            ("login", Some((_, login, _))) => *login = next(),
            ("password", Some((_, _, password))) => *password = next(),
            _ => {}
        }
    }
    entries.into_iter().filter(|(applies, ..)| *applies).find_map(|(_, login, password)| {
        let login = login.or(user.map(str::to_owned)).unwrap_or_default();
        user.is_none_or(|user| user == login).then_some(Login { user: login, password: password? })
    })
}

/// The first word of `text`, and the rest. Double quotes hold blanks, and `\` escapes within them.
fn next_word(text: &str) -> Option<(String, &str)> {
    let text = Some(text.trim_start()).filter(|text| !text.is_empty())?;
    let Some(quoted) = text.strip_prefix('"') else {
        let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
        return Some((word.to_owned(), rest));
    };
    let (mut word, mut rest) = (String::new(), quoted.chars());
    while let Some(character) = rest.next().filter(|character| *character != '"') {
        word.extend(if character == '\\' { rest.next() } else { Some(character) });
    }
    Some((word, rest.as_str()))
}

/// The `name=value` of each cookie for `url` in a file in Netscape's format. As in git, it may be missing.
pub(super) fn cookies(file: &Path, url: &Url) -> Vec<String> {
    let (host, now) = (url.host_str().unwrap_or_default(), gix::date::Time::now_utc().seconds);
    let cookie = |line: &str| {
        let fields: Vec<_> = line.strip_prefix("#HttpOnly_").unwrap_or(line).trim_end().split('\t').collect();
        let [domain, subdomains, path, secure, expiry, name, value] = fields.as_slice() else { return None };
        let (domain, is_on) = (domain.trim_start_matches('.').to_lowercase(), |v: &str| v.eq_ignore_ascii_case("true"));
        let below = url.path().strip_prefix(path.trim_end_matches('/'));
        let applies = (host == domain || (is_on(subdomains) && host.ends_with(&format!(".{domain}"))))
            && below.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            && (url.scheme() == "https" || !is_on(secure))
            && expiry.parse().is_ok_and(|expiry: i64| expiry == 0 || expiry > now);
        applies.then(|| format!("{name}={value}"))
    };
    text::decode(&std::fs::read(file).unwrap_or_default()).lines().filter_map(cookie).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_netrc_entry_is_chosen_by_host_and_user() {
        let netrc = "# machine a login no password no\r\nmachine A login one password \"x \\\"y\"\r\n\
                     machine a login two password default\ndefault login any password z\\";
        let find = |host, user| find_login(netrc, host, user).map(|login| format!("{}:{}", login.user, login.password));
        assert_eq!(find("a", None).unwrap(), "one:x \"y");
        assert_eq!(find("a", Some("two")).unwrap(), "two:default");
        assert_eq!(find("b", None).unwrap(), "any:z\\");
        assert_eq!(find("a", Some("three")), None);
    }
}
