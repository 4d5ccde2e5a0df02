//! The summary of `update --propose`, for the body of a pull request.

use std::fmt::Write;

use serde_json::json;

use super::markdown::{self, code};
use crate::base::error::{Error, Result};
use crate::base::text;
use crate::cli::{Context, Format};
use crate::ops::propose::{Proposal, propose};
use crate::ops::update::Update;

/// The most bytes of one list, so that the changes themselves still fit in a comment.
const LIST_ROOM: usize = 6_000;

pub fn run(update: &Update, context: &Context) -> Result<()> {
    let format = context.format(&[Format::Markdown])?;
    let proposal = propose(context.settings()?, update, &context.ui)?;
    if format == Format::Json {
        let skipped: Vec<_> = proposal.failures.iter().map(ToString::to_string).collect();
        let mut result = json!(proposal);
        result["skipped"] = skipped.into();
        context.print_json(&result)?;
    } else {
        context.print(render(&proposal))?;
    }
    Error::first_of(&proposal.failures, "pack").map_or(Ok(()), Err)
}

/// What needs a person comes before the changes.
fn render(Proposal { diff, grants, findings, refused, failures }: &Proposal) -> String {
    let short = |long: &str| code(&text::summary(long, 400));
    let mut out = String::new();
    let grants = grants.iter().map(|own| {
        let words = ["skillhold", "allow", own.pack.as_str(), &format!("{}:{}", own.grant, own.id)].map(str::to_owned);
        let command = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
        format!(
            "{} asks for the grant `{}` ({}): {}. To allow it: {}",
            code(own.id.as_str()),
            own.grant,
            own.grant.effect(),
            short(&own.details.join(", ")),
            code(&command)
        )
    });
    section(&mut out, "Grants that stay off until a person allows them", grants);
    section(&mut out, "Waiting for a review, or refused by policy", refused.values().map(|why| short(why)));
    let findings = findings.iter().map(|found| {
        let place = code(&format!("{}/{}:{}", found.id, found.path, found.line));
        format!("**{}** in {place}: {}", found.rule, short(&found.detail))
    });
    section(&mut out, "New audit findings", findings);
    section(&mut out, "Not updated", failures.iter().map(|error| short(&error.to_string())));
    let changes = markdown::render_after(out.len(), diff, false);
    out + &changes
}

fn section(out: &mut String, title: &str, items: impl ExactSizeIterator<Item = String>) {
    let (start, mut left) = (out.len(), items.len());
    if left == 0 {
        return;
    }
    let _ = write!(out, "### {title}\n\n");
    for item in items {
        if out.len() - start + item.len() > LIST_ROOM {
            let _ = writeln!(out, "- and {left} more");
            break;
        }
        let _ = writeln!(out, "- {item}");
        left -= 1;
    }
    out.push('\n');
}
