//! The packs that a column of rows is measured on, and the projects that its tasks share.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::fs;
use std::rc::Rc;

use crate::call::Call;
use crate::lab::{Lab, Transport};
use crate::pack::{Pack, Probe};
use crate::place::{COPIES, Place};
use crate::tasks::{Scope, Task, Who};
use crate::{Result, ensure, suite, targets};

const AGENTS: &str = "agents = [\"agents\"]";

/// How much is measured, beside whatever a target names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Every task, with every baseline and peer.
    Compared,
    /// Every command, ours alone.
    Survey,
    TargetsOnly,
}

type Serve = Box<dyn Fn(&Rc<Lab>) -> Result<Vec<Pack>>>;

/// Everything is made on first use, so that a run of one row sets up only what that needs.
pub struct Subject {
    pub lab: Rc<Lab>,
    pub name: String,
    pub depth: Depth,
    serve: Serve,
    packs: OnceCell<Result<Vec<Pack>, String>>,
    hundred: OnceCell<Box<Subject>>,
    shared: RefCell<HashMap<String, Result<Place, String>>>,
}

impl Subject {
    pub fn new(
        lab: &Rc<Lab>,
        name: &str,
        depth: Depth,
        serve: impl Fn(&Rc<Lab>) -> Result<Vec<Pack>> + 'static,
    ) -> Self {
        let (lab, name, serve) = (Rc::clone(lab), name.to_owned(), Box::new(serve));
        Self { lab, name, depth, serve, packs: OnceCell::new(), hundred: OnceCell::new(), shared: RefCell::default() }
    }

    pub fn runs(&self, task: &Task) -> bool {
        let only = self.lab.options.only.as_ref();
        let is_in_scope = match (self.depth, task.scope) {
            (Depth::Compared, Scope::Compared) | (Depth::Compared | Depth::Survey, Scope::Everywhere) => true,
            (_, Scope::Fleet) => self.name == suite::TWO_HUNDRED,
            _ => targets::of(&self.name, task.name).next().is_some(),
        };
        is_in_scope
            && only.is_none_or(|only| only.is_match(&format!("{}/{}", self.name, task.name)))
            && (task.is_possible)(self)
    }

    pub fn admits(&self, task: &Task, who: Who) -> bool {
        let is_wanted = match self.depth {
            Depth::Compared => who != Who::HundredSkills,
            Depth::TargetsOnly if !matches!(who, Who::HundredSkills | Who::Skills) => true,
            _ => who == Who::Ours || targets::of(&self.name, task.name).any(|t| t.beside() == Some(who)),
        };
        is_wanted && (self.lab.peers.is_some() || !who.is_peer())
    }

    /// A small generated library, to compare a large one with.
    pub fn hundred(&self) -> &Self {
        self.hundred.get_or_init(|| Box::new(suite::generated(&self.lab, "generated-100", 100)))
    }

    pub fn packs(&self) -> Result<&[Pack]> {
        let packs = self.packs.get_or_init(|| (self.serve)(&self.lab).map_err(|error| error.to_string()));
        Ok(packs.as_deref().map_err(String::as_str)?)
    }

    /// The pack that tasks on one pack work on.
    pub fn pack(&self) -> Result<&Pack> {
        Ok(self.packs()?.first().ok_or("there is no pack")?)
    }

    pub fn probe(&self) -> Result<&Probe> {
        Ok(&self.pack()?.probe)
    }

    pub fn skill_count(&self) -> Result<usize> {
        Ok(self.packs()?.iter().map(|pack| pack.skills.len()).sum())
    }

    pub fn place(&self) -> Result<Place> {
        Place::new(&self.lab)
    }

    /// The place called `name`, which `fill` sets up the first time. Tasks must leave it as it is.
    pub fn shared(&self, name: &str, fill: impl FnOnce(&Place) -> Result<()>) -> Result<Place> {
        let known = self.shared.borrow().get(name).cloned();
        let place = known.unwrap_or_else(|| {
            self.place().and_then(|place| fill(&place).map(|()| place)).map_err(|error| format!("setting up: {error}"))
        });
        self.shared.borrow_mut().insert(name.to_owned(), place.clone());
        Ok(place?)
    }

    /// A project with every pack pinned, and copies in one agent folder.
    pub fn pinned(&self) -> Result<Place> {
        self.shared("pinned", |place| {
            self.adds(place, Transport::Git, "agents")?.iter().try_for_each(|add| add.run().map(drop))?;
            // The first read indexes the lock.
            place.skillhold("packs").run().map(drop)
        })
    }

    /// The manifest and lock of that project, had it asked for no copies.
    pub fn without_copies(&self) -> Result<Place> {
        self.shared("without copies", |place| {
            place.check_out(&self.pinned()?)?;
            let manifest = fs::read_to_string(place.path("packs.toml"))?;
            ensure(manifest.contains(AGENTS), "the manifest names its agents in another way")?;
            Ok(fs::write(place.path("packs.toml"), manifest.replace(AGENTS, "agents = []"))?)
        })
    }

    /// The category that the probe is listed under.
    pub fn category(&self) -> Result<String> {
        let shown = self.pinned()?.skillhold("show --format json").arg(&self.probe()?.id).json()?;
        Ok(shown["skills"][0]["category"].as_str().ok_or("the skill has no category")?.to_owned())
    }

    /// An `add` for each pack.
    pub fn adds(&self, place: &Place, transport: Transport, agent: &str) -> Result<Vec<Call>> {
        let add = |pack: &Pack| place.skillhold(&format!("add {} --agent {agent} --allow all", pack.url(transport)));
        Ok(self.packs()?.iter().map(add).collect())
    }

    /// Checks that the project gives `count` skills, and the probe as git has it.
    pub fn check_pins(&self, place: &Place, count: usize) -> Result<()> {
        let packs = place.skillhold("packs --format json").json()?;
        let found: u64 = packs["packs"].as_array().into_iter().flatten().flat_map(|pack| pack["skills"].as_u64()).sum();
        ensure(found == count as u64, format!("{found} skills are pinned, not {count}"))?;
        place.skillhold("verify").run()?;
        let probe = self.probe()?;
        ensure(place.skillhold("show").arg(&probe.id).run()?.stdout == probe.text, "other bytes were pinned")
    }

    /// Checks that the agent folder has `count` skills, and the probe as git has it.
    pub fn check_copies(&self, place: &Place, count: usize) -> Result<()> {
        let (folder, probe) = (place.path(COPIES), self.probe()?);
        let found = fs::read_dir(&folder)?.flatten().filter(|entry| entry.path().join("SKILL.md").is_file()).count();
        // Other tools also take the skills that ours passes over.
        ensure(found >= count, format!("{found} skills were copied, not {count}"))?;
        ensure(fs::read(folder.join(&probe.id).join("SKILL.md"))? == probe.text, "other bytes were copied")
    }
}
