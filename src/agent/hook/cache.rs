//! Claude Code keeps a skill's text, and notices a change only some seconds later.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use crate::base::error::{Error, IoContext, Result};
use crate::base::text;
use crate::install::Folder;
use crate::model::{Digest, SKILL_FILE};
use crate::project::Project;
use crate::skill::plugin::CLAUDE_MANIFEST;

/// It was seen to take about three seconds.
const NOTICED_WITHIN: Duration = Duration::from_secs(6);

/// The local directory with an empty file for each session that has just started.
const SESSIONS: &str = "sessions";
const KEPT_FOR: Duration = Duration::from_secs(600);

fn session_name(transcript: &Path) -> String {
    format!("{:.16}", &*Digest::of_file(transcript.as_os_str().as_encoded_bytes()).hex())
}

/// Notes that the session of `transcript` starts now. Call it before any copy is replaced.
///
/// Claude Code has read the copies by then, and expands a first prompt such as `/NAME` before it makes that file.
pub fn note_start(project: &Project, transcript: &Path) -> Result<()> {
    if !Folder::of_agent(project, "claude")?.path.exists() {
        return Ok(());
    }
    let directory = project.create_local_dir(SESSIONS)?;
    for old in directory.read_dir().at("list", &directory)?.flatten() {
        if old.metadata().and_then(|file| file.modified()).is_ok_and(|at| at.elapsed().is_ok_and(|age| age > KEPT_FOR))
        {
            let _ = fs::remove_file(old.path());
        }
    }
    let file = directory.join(session_name(transcript));
    let _ = fs::remove_file(&file);
    File::create_new(&file).map(drop).at("create", &file)
}

/// Refuses a sound copy that was written a moment ago, in the session of `transcript`: the old text could be sent.
///
/// It waits first, so that the next call passes. A time only ever adds this refusal, and never spares a hash.
pub(super) fn check_noticed(project: &Project, copy: &Path, transcript: Option<&Path>) -> Result<()> {
    let Some(transcript) = transcript else { return Ok(()) };
    let noted = || project.local_path(SESSIONS).ok()?.join(session_name(transcript)).symlink_metadata().ok();
    let Some(start) = transcript.metadata().map(|file| file.created()).ok().or_else(|| Some(noted()?.modified()))
    else {
        return Ok(());
    };
    let main = [SKILL_FILE, CLAUDE_MANIFEST].into_iter().find_map(|file| copy.join(file).metadata().ok());
    let Some(written) = main.and_then(|file| file.modified().ok()) else { return Ok(()) };
    let left = written.elapsed().ok().and_then(|age| NOTICED_WITHIN.checked_sub(age));
    match left.filter(|_| !start.is_ok_and(|start| written < start)) {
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
