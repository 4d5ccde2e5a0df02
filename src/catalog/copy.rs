//! The copy of a pinned skill that its project gets, and the grants of the skill and of that copy.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Files, Pin, PinnedSkill};
use crate::adapt::carry::{Surroundings, Trace};
use crate::adapt::{Disarm, Steps};
use crate::base::error::Result;
use crate::model::{Digest, Entry, Grant, Tree};
use crate::skill::grants::{self, GrantUse};

impl<'a> PinnedSkill<'a> {
    /// Whether the pack's `allow` covers this grant of it.
    pub fn is_allowed(&self, grant: Grant) -> bool {
        self.pin.allow.covers(grant, self.unit().id)
    }

    /// Those of `grants` that `allow` does not cover, or that the lock says nobody has seen.
    pub fn lacks_consent(&self, grants: &[Grant]) -> Vec<Grant> {
        let lacks = |grant: &Grant| self.locked.unseen.contains(grant) || !self.is_allowed(*grant);
        grants.iter().copied().filter(lacks).collect()
    }

    /// What its copy does without, for want of consent.
    ///
    /// The lock's list of grants only picks the copy. Whether that may be installed is judged on its bytes.
    pub fn disarm(&self) -> Option<Disarm> {
        Disarm::of(&self.lacks_consent(&self.locked.grants)).filter(|disarm| self.locked.disarmed.contains_key(disarm))
    }

    /// Whether the lock has a copy of it that needs no more consent.
    pub fn has_allowed_copy(&self) -> bool {
        self.disarm().is_some() || self.lacks_consent(&self.locked.grants).is_empty()
    }

    /// The digest that its copy must have.
    pub fn installed(&self) -> Digest {
        self.locked.copy_digest(self.disarm())
    }

    /// The files of its copy.
    pub fn installed_files(&self) -> Result<Files<'a>> {
        self.traced_copy(self.disarm())
    }

    /// The files of the copy that keeps every grant.
    pub fn armed_files(&self) -> Result<Files<'a>> {
        self.traced_copy(None)
    }

    /// The shared files and folders that its copy holds, by their paths in the pack.
    pub(crate) fn carried(&self) -> Result<Vec<String>> {
        let copy = self.armed_files()?;
        Ok(copy.trace().into_iter().flat_map(Trace::carried).cloned().collect())
    }

    /// A digest is derived and never believed, because reviews cover only the pinned tree.
    fn traced_copy(&self, disarm: Option<Disarm>) -> Result<Files<'a>> {
        let (expected, Pin { store, revision, .. }) = (self.locked.copy_digest(disarm), self.pin);
        if expected == self.locked.tree {
            return self.files();
        }
        let tree = |digest| Ok(Arc::new(Files::open(store, format!("pack {}", self.pin.name), digest)?.into_tree()));
        let (folder, shared) = (&self.locked.path, revision.shared);
        let around = || Surroundings { folder, skills: revision.folders(), shared, tree: &tree };
        let (files, recipe) = (self.files()?, self.locked.recipe(self.id, shared, disarm));
        let make = || files.adapted(Steps { disarm, ..self.locked.steps(self.id, around) }, expected);
        let copy = revision.units.recent_copies().get_or_make(recipe, make)?;
        Ok(files.with_copy(copy))
    }

    /// The grants of its copy, from that copy's bytes.
    pub fn installed_grants(&self) -> Result<Vec<GrantUse>> {
        grants_in(&self.installed_files()?)
    }

    /// The kinds of those that have no consent.
    pub fn unconsented(&self) -> Result<Vec<Grant>> {
        let files = self.installed_files()?;
        self.unconsented_in(files.tree(), |entry| files.content(entry))
    }

    /// The same for any copy of it. `read` gives the verified content of its files.
    pub(crate) fn unconsented_in<B: AsRef<[u8]>>(
        &self,
        copy: &Tree,
        read: impl FnMut(&Entry) -> Result<B>,
    ) -> Result<Vec<Grant>> {
        let found = grants::find_at_least(&self.lacks_consent(&Grant::ALL), copy, read)?;
        Ok(self.lacks_consent(&grants::kinds(&found)))
    }

    /// The grants in `copy`, which has none without consent.
    pub(crate) fn consented_in(&self, copy: &Files<'_>) -> Result<Vec<GrantUse>> {
        let allowed = Vec::from_iter(Grant::ALL.into_iter().filter(|grant| self.is_allowed(*grant)));
        grants::find_at_least(&allowed, copy.tree(), |entry| copy.content(entry))
    }

    /// Its grants, from its pinned bytes and from its finished copies, since a step could make one.
    pub fn grants(&self) -> Result<Vec<GrantUse>> {
        let (mut uses, mut judged) = (grants_in(&self.files()?)?, vec![self.locked.tree]);
        for disarm in [None, self.disarm()] {
            if !judged.contains(&self.locked.copy_digest(disarm)) {
                judged.push(self.locked.copy_digest(disarm));
                let known: HashSet<_> = uses.iter().map(|found| (found.grant, found.detail.clone())).collect();
                let of_copy = grants_in(&self.traced_copy(disarm)?)?.into_iter();
                uses.extend(of_copy.filter(|found| !known.contains(&(found.grant, found.detail.clone()))));
            }
        }
        Ok(uses)
    }
}

fn grants_in(files: &Files<'_>) -> Result<Vec<GrantUse>> {
    grants::find(files.tree(), |entry| files.content(entry))
}
