//! Changes a TOML list so that each comment stays with its item.
//!
//! A comment at the end of an item's line is held as the start of whatever comes next.

use toml_edit::{Array, RawString, Value};

/// Lists longer than this get a line for each item.
const LINE_WIDTH: usize = 88;

fn written(raw: Option<&RawString>) -> String {
    raw.and_then(RawString::as_str).unwrap_or_default().to_owned()
}

/// The end of the line before, and the lines after it from their first break on.
fn split(gap: &str) -> (&str, &str) {
    gap.split_at(gap.find('\n').unwrap_or(0))
}

/// Takes everything between the item at `last` and the closing bracket.
fn take_ending(list: &mut Array, last: Option<usize>) -> String {
    let suffix = last.and_then(|last| list.get_mut(last)).map(|item| {
        let suffix = written(item.decor().suffix());
        item.decor_mut().set_suffix("");
        suffix
    });
    suffix.unwrap_or_default() + &written(Some(list.trailing()))
}

/// Drops the items that `keep` refuses, with their comments.
pub(super) fn retain(list: &mut Array, mut keep: impl FnMut(&Value) -> bool) {
    let kept: Vec<_> = list.iter().map(&mut keep).collect();
    if !kept.contains(&false) {
        return;
    }
    let ending = take_ending(list, kept.len().checked_sub(1));
    // What stood before the first of the items just dropped.
    let mut dropped: Option<String> = None;
    for (item, is_kept) in list.iter_mut().zip(&kept) {
        let gap = written(item.decor().prefix());
        if !is_kept {
            dropped = dropped.filter(|first| first.contains('\n') || !gap.contains('\n')).or(Some(gap));
        } else if let Some(first) = dropped.take() {
            item.decor_mut().set_prefix(if gap.contains('\n') { joined(&first, &gap) } else { first });
        }
    }
    list.set_trailing(
        dropped.filter(|_| ending.contains('\n')).map_or(ending.clone(), |first| joined(&first, &ending)),
    );
    let mut kept = kept.into_iter();
    list.retain(|_| kept.next().unwrap_or(true));
}

/// The gap that is left where items stood between `first` and `next`. A shared line keeps its comment.
fn joined(first: &str, next: &str) -> String {
    if first.contains('\n') { [split(first).0, split(next).1].concat() } else { next.to_owned() }
}

/// Lays out the items from `first_new` on like the others, or gives each a line once the list is long.
pub(super) fn lay_out(list: &mut Array, first_new: usize) {
    let ending = take_ending(list, first_new.checked_sub(1));
    let gaps: Vec<_> = list.iter().map(|item| written(item.decor().prefix())).collect();
    let indent = gaps.iter().rev().find_map(|gap| gap.rfind('\n').map(|at| &gap[at..]));
    if indent.is_none() && !ending.contains('\n') && list.to_string().len() <= LINE_WIDTH {
        return list.set_trailing(ending);
    }
    let (comment, closing) = split(&ending);
    for (place, item) in list.iter_mut().enumerate().filter(|(place, _)| indent.is_none() || *place >= first_new) {
        let comment = if place == first_new { comment } else { "" };
        item.decor_mut().set_prefix([comment, indent.unwrap_or("\n    ")].concat());
    }
    list.set_trailing(if closing.contains('\n') { closing } else { "\n" });
    list.set_trailing_comma(true);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(before: &str, edit: impl FnOnce(&mut Array)) -> String {
        let mut value: Value = before.parse().unwrap();
        edit(value.as_array_mut().unwrap());
        value.to_string()
    }

    #[test]
    fn a_dropped_item_takes_its_own_comments() {
        for (before, after) in [
            ("['x', 'b']", "['b']"),
            ("[ 'a', 'x' ]", "[ 'a' ]"),
            ("[\n  'x', # need x\n  'b', # need b\n]", "[\n  'b', # need b\n]"),
            ("[ # all\n  'a', # a\n  # x\n  'x', # x\n  # b\n  'b',\n]", "[ # all\n  'a', # a\n  # b\n  'b',\n]"),
            ("[\n  'a', # a\n  'x', # x\n  'x' # x\n]", "[\n  'a' # a\n]"),
            ("[\n  'a', 'x', # both\n  'b',\n]", "[\n  'a', # both\n  'b',\n]"),
        ] {
            assert_eq!(edited(before, |list| retain(list, |item| item.as_str() != Some("x"))), after);
        }
    }

    #[test]
    fn a_new_item_is_laid_out_like_the_others() {
        for (before, after) in [
            ("['a']", "['a', \"n\"]"),
            ("[\n  'a', # need a\n]", "[\n  'a', # need a\n  \"n\",\n]"),
            ("[\n\t'a' # need a\n]", "[\n\t'a', # need a\n\t\"n\",\n]"),
        ] {
            let add = |list: &mut Array| {
                list.extend(["n"]);
                lay_out(list, 1);
            };
            assert_eq!(edited(before, add), after);
        }
    }
}
