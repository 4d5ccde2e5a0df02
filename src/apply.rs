//! Carries out a plan. It is the only code that changes a project's manifest, lock and copies.
//!
//! The order of writes makes any interruption safe. Objects are stored before the lock names
//! them; the manifest goes before the lock, so the worst state is a stale lock that `sync` mends;
//! and copies come last, each recorded before it is written.

use crate::agent::marketplace;
use crate::base::error::{IoContext, Result};
use crate::base::events::{Level, Observer};
use crate::base::remedy::Remedy;
use crate::base::{sys, text};
use crate::catalog::Catalog;
use crate::deliver::Library;
use crate::fetch::proved;
use crate::git::work_tree;
use crate::install::{self, Installed};
use crate::plan::{Outcome, Plan, Question};
use crate::project::{LockedPack, Project};

impl Plan {
    /// Makes the change. While a question is open that needs an answer, it refuses and writes nothing.
    ///
    /// Once the lock is saved it finishes all that it can: see [`Outcome::failure`].
    pub(crate) fn apply(mut self, observer: &dyn Observer) -> Result<Outcome> {
        if let Some(refusal) = self.questions.iter().find_map(Question::refusal) {
            return Err(refusal);
        }
        let mut shown = Vec::new();
        for question in &self.questions {
            if let Question::Agent { found, .. } = question {
                observer.note(Level::Status, found);
            }
            if let Question::FirstGrants(grants) = question {
                observer.note(Level::Warning, &question.to_string());
                shown.extend(grants.iter().map(|grant| grant.id.clone()));
            }
        }
        self.save(observer)?;
        self.warn_of_idle_tables(observer);
        let mut installed = if self.chores.no_install { Installed::default() } else { self.install(observer)? };
        installed.shown.extend(shown);
        // A run with nothing to do is the kind that is repeated. Any other leaves the index to the next reader.
        if installed.written == 0 && self.fetched.values().all(|files| *files == 0) && !self.saves_lock {
            self.guard.index_lock();
        }
        Ok(self.into_outcome(installed))
    }

    fn save(&mut self, observer: &dyn Observer) -> Result<()> {
        let (manifest, lock) = (self.manifest()?, self.lock());
        sys::remove_temp_files(&self.before.root);
        self.state.removing.append(&mut self.chores.removing);
        let entry = |project: &Project, name| project.lock.packs.get(name).map(LockedPack::digest);
        if self.fetched.keys().any(|name| entry(&self.before, name) != entry(&self.after, name)) {
            self.writer.flush()?;
        }
        if manifest.is_some() || lock.is_some() {
            self.guard.check_unchanged()?;
            self.state.claim_copies_of(&self.before);
        }
        // Before the lock, so that a rejection is never missing for bytes that are pinned.
        if let Some(files) = &self.chores.reviews
            && let filed @ 1.. = files.file_reviews(&self.after)?
        {
            observer.note(Level::Status, &format!("Copied {} to packs.reviews", text::count(filed, "review file")));
            self.gate = Catalog::new(&self.after).gate()?;
        }
        self.state.save(&self.after, &mut self.saved_state)?;
        self.write_patches(observer)?;
        self.chores.disabled.iter().try_for_each(|disabled| disabled.save(&self.after))?;
        self.guard.save(manifest.as_deref(), lock.as_deref())?;
        self.remove_patches(observer)?;
        // Only now are its edits safe elsewhere.
        if let Some(edited) = &self.chores.edited {
            edited.claim(&mut self.state);
            self.state.save(&self.after, &mut self.saved_state)?;
        }
        if !self.before.exists {
            observer.note(Level::Status, &format!("Created a project in {}", text::path(&self.after.root)));
            let root = &self.after.root;
            if let Some(top) = work_tree::top_of(root).filter(|top| top != root && self.after.is_in_git()) {
                observer.suggest(&Remedy::StartAtTop(text::path(top)));
            }
        }
        if let Err(error) = self.writer.keep_project(&self.after.root, self.after.lock.roots()) {
            observer.note(
                Level::Warning,
                &format!("cannot register this project with the store, so `store gc` may delete its files: {error}"),
            );
        }
        let whole = self.fetched.keys().filter_map(|name| self.after.lock.packs.get(name));
        whole.for_each(|pack| proved::note(&self.after, pack));
        Ok(())
    }

    /// It is no error, since a baseline may drop a pack.
    fn warn_of_idle_tables(&self, observer: &dyn Observer) {
        let manifest = &self.after.manifest;
        let is_brought = |name| manifest.packs.get(name).is_some_and(|spec| spec.inherited.is_some());
        for name in manifest.inherited.keys().filter(|name| !is_brought(*name)) {
            let warning = format!("[inherited.{name}] in packs.toml does nothing: no baseline has a pack of that name");
            observer.note(Level::Warning, &warning);
        }
    }

    fn write_patches(&self, observer: &dyn Observer) -> Result<()> {
        for (file, bytes) in self.patch_files.iter().filter_map(|(file, bytes)| Some((file, bytes.as_ref()?))) {
            let path = self.after.checkout().resolve(file.as_str())?;
            path.parent().map(std::fs::create_dir_all).transpose().at("create", &path)?;
            if self.chores.backs_up_patches && path.exists() {
                let backup = text::path(&install::back_up_file(&self.after, &path)?);
                observer.note(Level::Warning, &format!("the exported patch replaces {file}, which is now at {backup}"));
            }
            sys::replace_file(&path, bytes)?;
            // Git would take the carriage returns of a CRLF skill out of its patch.
            let attributes = path.with_file_name(".gitattributes");
            if bytes.contains(&b'\r') && attributes.symlink_metadata().is_err() {
                sys::replace_file(&attributes, b"*.patch -text\n")?;
            }
            observer.note(Level::Status, &format!("Wrote {file}"));
        }
        Ok(())
    }

    fn remove_patches(&self, observer: &dyn Observer) -> Result<()> {
        for (file, _) in self.patch_files.iter().filter(|(_, bytes)| bytes.is_none()) {
            let path = self.after.checkout().resolve(file.as_str())?;
            if path.exists() {
                let backup = install::back_up_file(&self.after, &path)?;
                std::fs::remove_file(&path).at("remove", &path)?;
                observer.note(Level::Status, &format!("Moved {file} to {}", text::path(&backup)));
            }
        }
        Ok(())
    }

    fn install(&mut self, observer: &dyn Observer) -> Result<Installed> {
        let (project, catalog) = (&self.after, Catalog::new(&self.after));
        if self.is_whole && self.failures.is_empty() {
            catalog.pins()?;
        }
        let pins = self.pins()?;
        let mut completed = Vec::new();
        for skill in pins.iter().filter(|_| !self.chores.take_over.is_empty()).flat_map(|pin| pin.skills()) {
            if self.chores.take_over.contains(&(skill.pin.name.clone(), skill.locked.path.clone())) {
                completed.extend(install::take_over(project, skill)?);
            }
        }
        install::follow_renames(project, &self.earlier, &pins)?;
        let mut installed = install::install(project, &pins, &self.gate, self.chores.install)?;
        completed.iter().for_each(|folder| installed.count_as_written(folder));
        install::keep_built_in(project, &self.before, self.chores.install.force, &mut installed)?;
        installed.granted.retain(|grant| !self.agreed.contains(&grant.id));
        install::warn_of_unreached(project, &pins, &installed, observer);
        install::warn_of_stranded_files(project, &self.before, &installed.fresh, observer);
        install::warn_of_exposed_keys(project, &installed.key_files, observer);
        self.failures.extend(install::keep_agents_md(project).err());
        self.failures.extend(marketplace::keep(project).err());
        self.state.links.warn(observer);
        self.gate.warn_of_missed_bans(&project.lock, observer);
        Library::new(project).warn_of_idle_overrides(observer);
        Ok(installed)
    }
}
