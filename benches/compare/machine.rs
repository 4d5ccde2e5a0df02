//! What the figures were measured on, and how.

use std::fs;
use std::rc::Rc;
use std::time::Duration;

use crate::Result;
use crate::call::Call;
use crate::lab::Lab;
use crate::place::Place;

pub fn describe(lab: &Rc<Lab>, took: Duration) -> String {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let processor = field("/proc/cpuinfo", "model name").unwrap_or_else(|| std::env::consts::ARCH.to_owned());
    let kibibytes = field("/proc/meminfo", "MemTotal").and_then(|total| total.trim_end_matches(" kB").parse().ok());
    let memory = kibibytes.map_or_else(String::new, |total: u64| format!(", {} GiB", total >> 20));
    let system = last_line(&Call::new("uname", "-sr", lab.scratch()));
    let disk = last_line(&Call::new("df", "--output=fstype .", lab.scratch()));
    let versions = versions(lab).unwrap_or_else(|error| error.to_string());
    format!(
        "- **Machine:** {cores} cores of {processor}{memory}; {system}; {disk}.\n\
         - **Versions:** {versions}.\n\
         - **Method:** medians of runs taken in turns, after a warm-up, with the disk flushed between those that \
         write. The servers, and a relay that counts their traffic, run on the same machine. Memory is the peak of \
         a command's largest process. The whole run took {} s.\n",
        took.as_secs()
    )
}

fn versions(lab: &Rc<Lab>) -> Result<String> {
    let place = Place::new(lab)?;
    let mut found = vec![last_line(&place.skillhold("--version"))];
    found.extend(["git", "b3sum"].map(|tool| last_line(&place.call(tool, "--version")).replace(" version", "")));
    found.push(format!("zstd {}", last_line(&place.call("zstd", "--quiet --version"))));
    if lab.peers.is_some() {
        found.push(last_line(&place.skillcask("--version")?));
        found.push(format!("skills {}", last_line(&place.skills("--version")?)));
    }
    Ok(found.join(", "))
}

fn last_line(call: &Call) -> String {
    call.text().unwrap_or_default().lines().last().unwrap_or("unknown").to_owned()
}

fn field(file: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    Some(text.lines().find(|line| line.starts_with(name))?.split_once(':')?.1.trim().to_owned())
}
