//! What someone with write access to a store or a lock could do.

use std::path::Path;

/// Replaces a stored file, which is read-only.
pub fn overwrite(path: &Path, content: impl AsRef<[u8]>) {
    std::fs::remove_file(path).unwrap();
    std::fs::write(path, content).unwrap();
}

/// An edited lock with each pack's `digest` made right again, by the rule in `store-format.md` alone.
pub fn resealed(lock: &str) -> String {
    let mut entries: Vec<Vec<&str>> = vec![Vec::new()];
    let lines: Vec<_> = lock.split_inclusive('\n').collect();
    for (place, line) in lines.iter().enumerate() {
        if lines
            .get(place + 1)
            .is_some_and(|next| ["git = ", "dir = ", "url = "].iter().any(|key| next.starts_with(key)))
        {
            entries.last_mut().unwrap().pop();
            entries.push(Vec::new());
        }
        entries.last_mut().unwrap().push(line);
    }
    let sealed = |entry: &Vec<&str>| {
        let is_digest = |line: &str| line.starts_with("digest = \"");
        let covered: String = entry.iter().copied().filter(|line| !is_digest(line)).collect();
        let digest = format!(
            "digest = \"blake3:{}\"\n",
            faster_hex::hex_string(&blake3::derive_key("skillhold pack v1", covered.as_bytes()))
        );
        entry.iter().map(|line| if is_digest(line) { digest.as_str() } else { line }).collect::<String>()
    };
    entries.iter().map(sealed).collect::<Vec<_>>().join("\n")
}
