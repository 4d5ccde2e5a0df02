//! Gives each command that a message suggests the `-g` or `-C` of this run, so that it acts on the same packs.

use std::path::Path;

use crate::base::text;

const PROGRAM: &str = "`skillhold ";

/// The flag that chose the packs, if one did.
#[derive(Default)]
pub struct Scope(Option<String>);

impl Scope {
    pub fn new(is_global: bool, project: Option<&Path>) -> Self {
        let folder = |project| Some(format!("-C {} ", shlex::try_quote(&text::path(project)).ok()?));
        Self(if is_global { Some("-g ".to_owned()) } else { project.and_then(folder) })
    }

    /// `message`, with the flag in each command in backticks that has no such flag.
    pub fn apply(&self, message: &str) -> String {
        let Some(flag) = &self.0 else { return message.to_owned() };
        let (mut scoped, mut rest) = (String::new(), message);
        while let Some((before, after)) = rest.split_once(PROGRAM) {
            let (command, after) = after.split_at(end_of_command(after).unwrap_or(0));
            let is_unscoped = |words: Vec<String>| !words.iter().any(|word| word == "-g" || word == "-C");
            let starts_word = before.chars().next_back().is_none_or(char::is_whitespace);
            let needs_flag = starts_word && !command.is_empty() && shlex::split(command).is_some_and(is_unscoped);
            scoped.extend([before, PROGRAM, if needs_flag { flag.as_str() } else { "" }, command]);
            rest = after;
        }
        scoped + rest
    }

    /// The same for a note. Its further lines list what a pack says, which has to be shown as it is.
    pub fn apply_to_note(&self, note: &str) -> String {
        let (first, others) = note.split_at(note.find('\n').unwrap_or(note.len()));
        self.apply(first) + others
    }
}

/// The place of the closing backtick. One in a quoted argument is part of that argument.
fn end_of_command(command: &str) -> Option<usize> {
    command.match_indices('`').map(|(at, _)| at).find(|at| shlex::split(&command[..*at]).is_some())
}
