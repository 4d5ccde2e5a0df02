//! Claude Code keeps a skill's text, and notices a change only some seconds later.

use std::path::Path;
use std::time::Duration;

use crate::base::error::{Error, Result};
use crate::base::text;
use crate::model::SKILL_FILE;

/// It was seen to take about three seconds.
const NOTICED_WITHIN: Duration = Duration::from_secs(6);

/// Refuses a sound copy that was written a moment ago, in the session of `transcript`: the old text could be sent.
///
/// It waits first, so that the next call passes. A time only ever adds this refusal, and never spares a hash.
pub(super) fn check_noticed(copy: &Path, transcript: Option<&Path>) -> Result<()> {
    let Some(session) = transcript.and_then(|file| file.metadata().ok()) else { return Ok(()) };
    let Ok(written) = copy.join(SKILL_FILE).metadata().and_then(|file| file.modified()) else { return Ok(()) };
    let left = written.elapsed().ok().and_then(|age| NOTICED_WITHIN.checked_sub(age));
    match left.filter(|_| !session.created().is_ok_and(|start| written < start)) {
        None => Ok(()),
        Some(left) => {
            std::thread::sleep(left);
            Err(Error::mismatch(format!(
                "{} was just replaced, and Claude Code may have cached its old text",
                text::path(copy)
            ))
            .hint("call the skill again"))
        }
    }
}
