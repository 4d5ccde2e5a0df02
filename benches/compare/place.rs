//! A scratch home, store and project, in which programs run.

use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use tempfile::TempDir;

use crate::Result;
use crate::call::Call;
use crate::lab::Lab;

/// The agent folder that every tool is told to fill.
pub const COPIES: &str = ".agents/skills";

#[derive(Clone)]
pub struct Place {
    pub lab: Rc<Lab>,
    root: Rc<TempDir>,
    pub store: PathBuf,
}

impl Place {
    pub fn new(lab: &Rc<Lab>) -> Result<Self> {
        let root = Rc::new(TempDir::new_in(lab.scratch())?);
        let place = Self { lab: Rc::clone(lab), store: root.path().join("store"), root };
        place.clear()?;
        Ok(place)
    }

    /// A new home and project, with this one's manifest and lock, that share its store.
    pub fn second_checkout(&self) -> Result<Self> {
        let place = Self { store: self.store.clone(), ..Self::new(&self.lab)? };
        place.check_out(self)?;
        Ok(place)
    }

    pub fn home(&self) -> PathBuf {
        self.root.path().join("home")
    }

    /// A path in the project.
    pub fn path(&self, path: &str) -> PathBuf {
        self.root.path().join("project").join(path)
    }

    /// Empties the home, the project and, unless it is another's, the store.
    pub fn clear(&self) -> Result<()> {
        for entry in fs::read_dir(self.root.path())? {
            fs::remove_dir_all(entry?.path())?;
        }
        fs::create_dir(self.home())?;
        Ok(fs::create_dir(self.path(""))?)
    }

    /// Starts again from what `other` would commit: its manifest and lock.
    pub fn check_out(&self, other: &Self) -> Result<()> {
        self.clear()?;
        for name in ["packs.toml", "packs.lock", "skills.toml", "skills.lock"] {
            if other.path(name).exists() {
                fs::copy(other.path(name), self.path(name))?;
            }
        }
        Ok(())
    }

    /// Starts again as a copy of everything in `other`.
    pub fn become_copy_of(&self, other: &Self) -> Result<()> {
        self.clear()?;
        self.call("cp", "-a").arg(other.root.path().join(".")).arg(self.root.path()).run().map(drop)
    }

    /// Any program, in the project folder.
    pub fn call(&self, program: impl AsRef<Path>, args: &str) -> Call {
        Call::new(program, args, &self.path(""))
            .keeping(Rc::clone(&self.root))
            .env("HOME", self.home())
            .env("GIT_SSL_CAINFO", self.lab.ca_file())
    }

    pub fn skillhold(&self, args: &str) -> Call {
        self.call(&self.lab.binary, args).env("SKILLHOLD_STORE", &self.store)
    }
}
