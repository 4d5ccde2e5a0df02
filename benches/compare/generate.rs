//! Large libraries of made-up skills, the same on every run.
//!
//! Words follow Zipf's law over an open vocabulary, and each skill has a topic of its own, so that the
//! index grows and the text compresses much as real ones do.

use std::fs::File;
use std::io::{BufWriter, Write};

use fastrand::Rng;
use serde_json::json;

use crate::lab::Lab;
use crate::{Result, pack};

const COMMITTER: &str = "committer Benchmark <benchmark@example.com> 1700000000 +0000";

const COMMON_WORDS: &str = "the to and a of for with in use when is or data file that from by it on this run \
    analysis check before each not as are be output user code test create project should if model table error \
    review report build format input result step value tool query config service version schema document \
    pipeline request deploy search image design sample workflow convert validate measure plot train cluster \
    release migrate debug monitor summarise extract compare database security browser network budget customer";
const SYLLABLES: &str = "ba con de fi gra hel in jo ka lum mer no or pli qua ri sta tur um ver wen xi yo zen \
    al bri cor dis ex for gen lex mod nav pro res sig tri";
const VOCABULARY: f64 = 200_000.0;
/// One skill in this many differs between the two commits.
const CHANGED: usize = 100;

/// Serves as `name` a repository of `count` skills, with the tag `v1.0.0` one commit back.
pub fn serve_library(lab: &Lab, name: &str, count: usize) -> Result<()> {
    let edition = |edition, step| (0..count).step_by(step).flat_map(|n| Author::new(n).skill(n, edition)).collect();
    import(lab, name, [edition(0, 1), edition(1, CHANGED)])?;
    pack::git(lab, name, "tag v1.0.0 main~").run().map(drop)
}

/// Serves as `name` a marketplace of 50 plugins, each with three skills, a command, a subagent and a hook.
pub fn serve_marketplace(lab: &Lab, name: &str) -> Result<()> {
    let (mut files, mut entries) = (Vec::new(), Vec::new());
    for number in 0..50 {
        let (plugin, mut author) = (format!("plugin-{number}"), Author::new(number));
        let mut prompt =
            || format!("---\nname: helper\ndescription: {}.\n---\n{}", author.words(8..25), author.document());
        let hooks = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}});
        let parts = [
            (".claude-plugin/plugin.json", json!({"name": plugin, "version": "1.0.0"}).to_string()),
            ("hooks/hooks.json", hooks.to_string()),
            ("commands/run.md", prompt()),
            ("agents/helper.md", prompt()),
        ];
        let skills = (3 * number..3 * number + 3).flat_map(|n| Author::new(n).skill(n, 0));
        let parts = parts.into_iter().map(|(path, text)| (path.to_owned(), text)).chain(skills);
        files.extend(parts.map(|(path, text)| (format!("plugins/{plugin}/{path}"), text)));
        entries.push(json!({"name": plugin, "source": format!("./plugins/{plugin}")}));
    }
    let marketplace = json!({"name": name, "owner": {"name": "Benchmark"}, "plugins": entries});
    files.push((".claude-plugin/marketplace.json".to_owned(), marketplace.to_string()));
    import(lab, name, [files])
}

/// Commits another name for the marketplace that is served as `name`.
///
/// Claude Code takes one with the official name from GitHub alone.
pub fn rename_marketplace(lab: &Lab, name: &str) -> Result<()> {
    const FILE: &str = ".claude-plugin/marketplace.json";
    let mut marketplace = pack::git(lab, name, &format!("show HEAD:{FILE}")).json()?;
    marketplace["name"] = "benchmark".into();
    let (branch, text) = (pack::git(lab, name, "symbolic-ref HEAD").text()?, format!("{marketplace:#}"));
    let change = format!("from {branch}^0\nM 100644 inline {FILE}\ndata {}\n{text}\n", text.len());
    let path = lab.scratch().join("import");
    std::fs::write(&path, format!("commit {branch}\n{COMMITTER}\ndata 0\n{change}"))?;
    pack::git(lab, name, "fast-import --quiet").stdin(path).run().map(drop)
}

/// Serves as `name` a commit for each list of paths and texts.
fn import(lab: &Lab, name: &str, commits: impl IntoIterator<Item = Vec<(String, String)>>) -> Result<()> {
    pack::init(lab, name)?;
    let path = lab.scratch().join("import");
    let mut stream = BufWriter::new(File::create(&path)?);
    let commit = format!("commit refs/heads/main\n{COMMITTER}\ndata 0");
    for files in commits {
        writeln!(stream, "{commit}")?;
        for (path, text) in files {
            writeln!(stream, "M 100644 inline {path}\ndata {}\n{text}", text.len())?;
        }
    }
    stream.flush()?;
    pack::git(lab, name, "fast-import --quiet").stdin(path).run()?;
    pack::git(lab, name, "repack -adq --window=0").run().map(drop)
}

struct Author {
    random: Rng,
    common: Vec<&'static str>,
    syllables: Vec<&'static str>,
    topic: Vec<usize>,
}

impl Author {
    fn new(number: usize) -> Self {
        let mut random = Rng::with_seed(number as u64);
        let topic = (0..12).map(|_| random.usize(1_500..30_000)).collect();
        let (common, syllables) = (COMMON_WORDS.split(' ').collect(), SYLLABLES.split(' ').collect());
        Self { random, common, syllables, topic }
    }

    /// A skill's files, by path. One in four has a reference, and one in ten a script and a grant.
    fn skill(&mut self, number: usize, edition: u8) -> Vec<(String, String)> {
        let id = format!("{}-{}-{number}", self.spell(self.topic[0]), self.spell(self.topic[1]));
        let (has_reference, has_script) = (number.is_multiple_of(4), number.is_multiple_of(10));
        let description = format!("{}. Use when {}.", self.words(8..25), self.words(6..20));
        let grant = if has_script { "allowed-tools: Read Bash\n" } else { "" };
        let metadata = format!("license: MIT\nmetadata:\n  version: \"1.{edition}\"");
        let head = format!("---\nname: {id}\ndescription: {description}\n{grant}{metadata}\n---\n");
        let mut files = vec![("SKILL.md", head + &self.document())];
        files.extend(has_reference.then(|| ("references/guide.md", self.document())));
        files.extend(
            has_script.then(|| ("scripts/run.py", format!("import sys\n\nprint({description:?}, sys.argv)\n"))),
        );
        files.into_iter().map(|(path, text)| (format!("skills/{id}/{path}"), text)).collect()
    }

    fn document(&mut self) -> String {
        let mut text = format!("# {}\n", self.words(2..5));
        // Most skills are short, and a few are several times as long.
        for _ in 0..3 + (self.random.f64().powi(3) * 20.0) as usize {
            text += &format!("\n## {}\n\n{}. {}.\n\n", self.words(1..5), self.words(8..30), self.words(8..30));
            text += &match self.random.u8(..3) {
                0 => format!("```sh\n{} --{} {}\n```\n", self.words(1..3), self.word(), self.words(1..4)),
                1 => (0..4).map(|_| format!("- **{}**: {}\n", self.word(), self.words(4..12))).collect(),
                _ => format!("{}, `{}`.\n", self.words(10..40), self.word()),
            };
        }
        text
    }

    fn words(&mut self, count: std::ops::Range<usize>) -> String {
        (0..self.random.usize(count)).map(|_| self.word()).collect::<Vec<_>>().join(" ")
    }

    fn word(&mut self) -> String {
        let rank = match self.random.u8(..10) {
            0 => self.topic[self.random.usize(..self.topic.len())],
            1..=6 => 2_000_f64.powf(self.random.f64()) as usize - 1,
            _ => VOCABULARY.powf(self.random.f64()) as usize - 1,
        };
        self.spell(rank)
    }

    /// The word of this rank: rarer ones are longer.
    fn spell(&self, rank: usize) -> String {
        let base = self.syllables.len();
        let digits = std::iter::successors(Some(rank), |rest| Some(rest / base).filter(|rest| *rest > 0));
        self.common.get(rank).map_or_else(|| digits.map(|rest| self.syllables[rest % base]).collect(), |w| (*w).into())
    }
}
