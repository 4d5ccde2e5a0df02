//! `--skill a b` takes several words, so in `add --skill a SOURCE` it takes the source too. This finds that word.

use clap::{ArgMatches, Args, Command, FromArgMatches};

use crate::install::Agent;

/// The options that take several words.
const LISTS: [&str; 3] = ["skills", "exclude", "agents"];

/// With no source in its own place: which of [`LISTS`] took it, and its place among that option's values.
pub struct LateSource(pub Option<(usize, usize)>);

impl FromArgMatches for LateSource {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut last_words = Vec::new();
        for (list, id) in LISTS.iter().enumerate().filter(|_| !matches.contains_id("source")) {
            let mut count = 0;
            for words in matches.get_occurrences::<String>(id).into_iter().flatten().map(Vec::from_iter) {
                count += words.len();
                if let [_, .., last] = words[..]
                    && (*id != "agents" || Agent::named(last).is_none())
                {
                    let likeness = (last.contains(':'), last.contains(['/', '.']));
                    last_words.push((likeness, (list, count - 1)));
                }
            }
        }
        Ok(Self(last_words.into_iter().max().map(|(_, place)| place)))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|found| *self = found)
    }
}

impl Args for LateSource {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}
