//! A served repository, and the facts about it that tasks and checks need.

use std::collections::BTreeSet;
use std::fs;
use std::rc::Rc;

use crate::Result;
use crate::call::Call;
use crate::lab::{Lab, Transport};
use crate::place::Place;

/// The skill that the targets speak of, which is read wherever a pack has it.
const PREFERRED_SKILL: &str = "scanpy";

pub struct Pack {
    lab: Rc<Lab>,
    pub name: String,
    pub branch: String,
    /// The newest tag before the branch's tip, or failing that the commit before it.
    pub older: Option<String>,
    pub commit: String,
    /// Each skill's id and folder.
    pub skills: Vec<(String, String)>,
    /// The skill that is read, where a task needs one.
    pub probe: Probe,
}

pub struct Probe {
    pub id: String,
    pub folder: String,
    /// What someone who needs it might search for: its name, and the start of its description.
    pub query: String,
    /// Its `SKILL.md`, as git has it.
    pub text: Vec<u8>,
    /// Another of its files, if it has one, by its path in the skill.
    pub resource: String,
    pub resource_text: Vec<u8>,
}

impl Probe {
    pub fn text_as_json(&self) -> String {
        serde_json::Value::from(String::from_utf8_lossy(&self.text)).to_string()
    }
}

/// The path of a skill's file in its repository. A skill may be the root.
pub fn join(folder: &str, file: &str) -> String {
    if matches!(folder, "" | ".") { file.to_owned() } else { format!("{folder}/{file}") }
}

/// Git, in the repository that is served as `name`.
pub fn git(lab: &Lab, name: &str, args: &str) -> Call {
    Call::new("git", args, &lab.repository(name))
}

/// Serves a clone of `source` as `name`.
pub fn serve_clone(lab: &Lab, name: &str, source: &str) -> Result<()> {
    if !lab.repository(name).exists() {
        // The user's own git settings apply, since the source may be private.
        let mut clone = std::process::Command::new("git");
        let status = clone.args(["clone", "--quiet", "--bare", "--", source]).arg(lab.repository(name)).status()?;
        crate::ensure(status.success(), format!("cannot clone {source}"))?;
    }
    Ok(())
}

impl Pack {
    /// Looks into the repository that is served as `name`, and lets it filter as the big forges do.
    pub fn inspect(lab: &Rc<Lab>, name: &str) -> Result<Self> {
        let git = |args: &str| git(lab, name, args);
        git("config uploadpack.allowFilter true").run()?;
        git("config uploadpack.allowAnySHA1InWant true").run()?;
        let listing = Place::new(lab)?.skillhold("add --list --format json").arg(lab.repository(name)).json()?;
        let offers = listing["skills"].as_array().into_iter().flatten().filter(|offer| offer["passed_over"].is_null());
        let skills: Vec<(String, String)> =
            offers.filter_map(|offer| Some((offer["id"].as_str()?.into(), offer["path"].as_str()?.into()))).collect();

        let preferred = skills.iter().find(|(id, _)| id == PREFERRED_SKILL);
        let (id, folder) = preferred.or(skills.get(skills.len() / 2)).ok_or("the pack has no skills")?.clone();
        let files = git("ls-tree -r -z --name-only").arg(format!("HEAD:{}", join(&folder, ""))).text()?;
        let other = files.split('\0').find(|file| file.ends_with(".md") && *file != "SKILL.md");
        let resource = other.unwrap_or("SKILL.md").to_owned();
        let read = |file: &str| git("show").arg(format!("HEAD:{}", join(&folder, file))).run().map(|ran| ran.stdout);
        let offer = listing["skills"].as_array().into_iter().flatten().find(|offer| offer["path"] == folder.as_str());
        let description = offer.and_then(|offer| offer["description"].as_str()).unwrap_or_default();
        let query = id.split('-').chain(description.split(' ').take(4)).collect::<Vec<_>>().join(" ");
        let probe = Probe { query, text: read("SKILL.md")?, resource_text: read(&resource)?, id, folder, resource };

        let tags = git("tag --merged HEAD --no-contains HEAD --sort=-version:refname").text()?;
        Ok(Self {
            older: tags.lines().next().map(str::to_owned).or_else(|| git("rev-parse --verify HEAD~").text().ok()),
            branch: git("symbolic-ref --short HEAD").text()?,
            commit: git("rev-parse HEAD").text()?,
            name: name.to_owned(),
            lab: Rc::clone(lab),
            skills,
            probe,
        })
    }

    /// Serves as `name` one commit that holds only this pack's skills and its root files.
    pub fn serve_slim(&self, name: &str) -> Result<()> {
        let folders = self.skill_folders();
        let root = self.git("ls-tree HEAD").text()?;
        let is_kept = |line: &&str| {
            !line.starts_with("040000") || line.split_once('\t').is_some_and(|(_, name)| folders.contains(name))
        };
        let listing = self.lab.scratch().join("slim-tree");
        fs::write(&listing, root.lines().filter(is_kept).map(|line| format!("{line}\n")).collect::<String>())?;
        let tree = self.git("mktree").stdin(listing).text()?;
        let identity = "-c user.name=Benchmark -c user.email=benchmark@example.com";
        let commit = self.git(&format!("{identity} commit-tree -m Slim {tree}")).text()?;
        init(&self.lab, name)?;
        self.git("push --quiet").arg(self.lab.repository(name)).arg(format!("{commit}:refs/heads/main")).run()?;
        git(&self.lab, name, "repack -adq").run().map(drop)
    }

    pub fn git(&self, args: &str) -> Call {
        git(&self.lab, &self.name, args)
    }

    /// `git show` of one of the probe's files.
    pub fn show(&self, file: &str) -> Call {
        self.git("show").arg(format!("HEAD:{}", join(&self.probe.folder, file)))
    }

    pub fn older(&self) -> Result<&str> {
        Ok(self.older.as_deref().ok_or("the pack has only one revision")?)
    }

    pub fn url(&self, transport: Transport) -> String {
        self.lab.url(&self.name, transport)
    }

    /// The top-level folders that hold skills.
    pub fn skill_folders(&self) -> BTreeSet<&str> {
        self.skills.iter().filter_map(|(_, path)| path.split('/').next()).collect()
    }
}

/// Makes an empty repository, to be served as `name`.
pub fn init(lab: &Lab, name: &str) -> Result<()> {
    fs::create_dir(lab.repository(name))?;
    git(lab, name, "init --quiet --bare --initial-branch main").run().map(drop)
}
