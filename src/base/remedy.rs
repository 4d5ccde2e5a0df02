//! What to do about a failure. Only the caller knows its own commands, so it chooses the words.

/// A next step.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Remedy {
    /// Plain words, which name no command of skillhold's.
    Advice(String),
    /// Each of these, for different parts of one failure.
    All(Vec<Remedy>),
    /// Sync the project.
    Sync,
    /// Sync the project, which fetches what the store is missing.
    Refetch,
    /// Sync in a mode that may change the lock, and commit the lock.
    SyncUnlocked,
    /// Sync each project that uses the store, and delete the file if that does not mend it.
    SyncEveryProject,
    /// Force a sync, which backs up edited copies; or keep one as an override.
    ReplaceEdited,
    /// Commit or restore the lock that the copy was made from, make the patch, then update.
    PatchEarlierPin,
    /// Undo that edit in the copy, and make the patch again.
    UndoEdit,
    /// Drop the patch of this skill.
    DropPatch(String),
    /// Restore the patch file of this skill, or drop the patch.
    RestorePatch(String),
    /// Correct the patch file of this skill, let an update merge it, or drop it.
    MendPatch(String),
    /// Take the clashing edits out of this skill's patch, and update again.
    ResolvePatch(String),
    /// Delete the added files that can never be the user's, or force a sync, which backs them up.
    RemoveAdded,
    /// Declare these paths, each `ID/PATH`, as writable; or force a sync, which backs them up.
    DeclareWritable {
        /// The entries for `writable`.
        paths: Vec<String>,
        /// Whether this is the user's own set.
        is_global: bool,
    },
    /// Stop git from converting line endings, then force a sync.
    KeepLineEndings,
    /// Force a sync over a folder that skillhold has no record of; or keep it as an override.
    ReplaceUnrecorded,
    /// Force a sync, which backs up an edited copy that no patch can be made from.
    ReplaceUnpatchable,
    /// Make the edit in this directory, which the skill comes from, and force a sync.
    EditSource(String),
    /// List an edited skill under `overrides` for this inherited pack, or force a sync.
    OverrideInherited(String),
    /// Move away a copy that nothing pins, or force a sync.
    MoveLeftover,
    /// Force a sync, which backs up an edited copy that nothing pins.
    BackUpLeftover,
    /// Commit the change to a pack's own source and move the pin; or keep it as an override.
    UpdateFromSource,
    /// Agree to copies outside the project.
    AllowOutside,
    /// Ask again with force, which backs up what is in the way.
    RetryWithForce,
    /// Agree to a pack being read from outside the project.
    AllowReading,
    /// Give an agent copies too.
    AddAgent {
        /// The agent.
        agent: String,
        /// The pack, unless all are meant.
        pack: Option<String>,
        /// Whether this is the user's own set.
        is_global: bool,
    },
    /// Take an agent away by its name.
    RemoveAgent,
    /// Give a skill an id that no agent reserves.
    RenameReserved {
        /// The pack.
        pack: String,
        /// The skill's folder in it.
        path: String,
        /// The reserved id.
        id: String,
    },
    /// Commit these files although git ignores them, or have it ignore the copies whole.
    CommitIgnored(Vec<String>),
    /// Commit these files with the executable bit.
    CommitExecutable(Vec<String>),
    /// Start the project in this folder, the top of the repository, if agents start there.
    StartAtTop(String),
    /// Ask for the files that git ignores.
    AllowIgnored,
    /// Consent to what an installed skill asks for, or force a sync to remove it.
    ConsentOrRemove,
    /// Pin a pack here, or open another folder.
    AddOrNameProject,
    /// Pin a pack, since there are no skills yet.
    AddFirstPack,
    /// Pin a pack in the user's own set.
    AddUserPack,
    /// Have the baseline's keepers sync and commit it.
    MendBaseline,
    /// Take `extends` out of the manifest, then sync.
    StopExtending,
    /// Change an inherited pack in its baseline, or use the keys that are the project's.
    ChangeBaseline {
        /// The baseline.
        baseline: String,
        /// The pack.
        pack: String,
    },
    /// Take what is banned out of the project.
    RemoveBanned,
    /// List the packs.
    ListPacks,
    /// List the skills that the source has.
    ListSourceSkills,
    /// List the plugins that the source has.
    ListSourcePlugins,
    /// List the receipts.
    ListReceipts,
    /// Say which pack is meant.
    ChoosePack,
    /// Choose one of the sections by its lines.
    ChooseLines,
    /// Read the whole file, or some of its lines.
    ReadLines,
    /// Read the built-in skill by its id.
    ShowBuiltIn,
    /// Leave that skill out of the pack.
    ExcludeSkill,
    /// Leave that skill out of the pack, or choose other skills.
    ChooseOtherSkills,
    /// Give a repository's top folder, with a path inside it.
    NameRepositoryRoot,
    /// Give the address, the revision and the path separately.
    SplitAddress,
    /// Allow the network, or restore from an archive or a mirror.
    GoOnlineOrRestore,
    /// Allow the network, or use an archive or a mirror on disk.
    GoOnlineOrUseFile,
    /// The commit is gone: restore from an archive or a mirror, or move the pin.
    RestoreOrUpdate,
    /// A folder or an archive has changed: restore from an export or a mirror, or move the pin.
    RestoreOrTakeChanged,
    /// Use a complete repository, or restore from an archive or a mirror.
    UseFullCopy,
    /// Copy the archive again, or export a new one.
    ExportAgain,
    /// Start the project by syncing from this archive or mirror.
    StartFrom(String),
    /// Say which lock to import.
    NameLockToImport,
    /// Upgrade skillhold, or add the packs one by one.
    UpgradeOrAdd,
    /// Sign with a private key, or with a public key that the SSH agent holds.
    GiveSigningKey,
    /// Name a key to sign with, or set one in git.
    ChooseSigningKey,
    /// Pin a pack, or audit a folder.
    AuditFolder,
    /// Name a pack that is pinned.
    AuditPinnedPack,
    /// Give the worker an objective.
    GiveObjective,
    /// Build a worker context.
    BuildWorkerContext,
    /// Save the file as UTF-8, or name it as an artifact.
    NameAsArtifact,
    /// Install the hook, so that Claude Code runs it.
    InstallHook,
    /// Let the MCP server read the project's files.
    AllowProjectFiles,
    /// Read a skill of this plugin, or one of its files.
    ReadPluginFile(String),
    /// Leave out the skill at this path, or pin another revision.
    ExcludePath(String),
    /// List the sections. This heading, if any, is close to the one asked for.
    ListSections(Option<String>),
    /// Wait until this time, if it is known, or pin an older revision.
    WaitOrPinOlder(Option<String>),
    /// Get a signed review.
    Review {
        /// The skill or pack.
        name: String,
        /// How many more approvals it needs.
        missing: usize,
        /// Who could still give one.
        reviewers: Vec<String>,
    },
    /// Search the skills, or list them.
    SearchSkills,
    /// Pin a pack, since there is no project yet.
    StartProject,
    /// Rebuild the lock from its commits.
    Relock,
    /// Restore the lock from version control, or rebuild it.
    RestoreLock,
    /// Merge the manifest, then rebuild the lock.
    MergeThenRelock,
    /// Find out who changed the lock, then rebuild it.
    InvestigateLock,
    /// Give the pack another name, or remove the one that has it.
    ChooseOtherName,
    /// Add the pack with a name of your choosing.
    NamePack,
    /// Say which skills to pin.
    NameSkills,
    /// Sync the project, which removes files that are not pinned.
    ClearLitter,
    /// Give the lock that the other side has.
    GiveOtherLock,
    /// Compare with an intact lock.
    GiveIntactLock,
    /// Export to the mirror without naming what it already has.
    ExportWithoutSince,
    /// Name the lock of each project that uses the mirror.
    NameLocksToKeep,
    /// Bring the lock, or allow it to change.
    BringLockOrUnlock,
    /// Allow the manifest and the lock to change.
    Unlock,
    /// Pin a repository, since there is nothing to import.
    AddRepository,
    /// Check the pack's `skills`, then verify deeply.
    CheckSkillsAndVerify,
    /// Say which pack the revision is for.
    NamePackToUpdate,
    /// Update without keeping the old revision.
    DoNotKeep,
    /// Add a pack from this archive or mirror, to take its pin.
    TakePinFrom(String),
    /// Add the pack again, and choose this skill.
    TakeSkill(String),
    /// Add a skill that was skipped to its pack.
    TakeSkipped {
        /// The pack.
        pack: String,
        /// The directory of one such skill.
        path: String,
    },
    /// Add the pack again, and include this file.
    TakeFile(String),
    /// Compare the adopted lock's digest with the one that was exported.
    CompareDigest,
    /// Check the revision and the folder, or name a skill by its path.
    LookElsewhereForSkills,
    /// Audit the pack, to see every hidden character.
    ListHiddenCharacters,
    /// Import again, without the skill that failed.
    ImportTheRest,
    /// Sync the project that pins it, or delete the file.
    SyncItsProject,
    /// Agree to copies outside the project, and ask again.
    RetryAllowingOutside,
    /// Open a folder that exists.
    NameProjectFolder,
    /// Name an archive or a mirror that an export wrote.
    NameExport,
    /// Name this folder, to write a review through the link.
    NameReviewFolder(String),
    /// Say which pack this consent is for.
    NamePackToAllow(String),
    /// Undo the link of this pack.
    UndoLink(String),
    /// Enable this skill, which the user disabled.
    Enable(String),
    /// Remove the user's skill that has this pinned id, or disable the pinned one.
    Unshadow(String),
    /// Install a copy of a skill, so that it can be edited.
    InstallToPatch {
        /// Its pack.
        pack: String,
        /// Its id.
        id: String,
    },
    /// Finish a merge in a copy, or replace the copy.
    ResolveCopy,
    /// Keep the side of a merged lock that has the patch.
    TakePatchedSide,
    /// Get the version that a patch was made for, which merging it needs.
    PatchedVersionGone,
    /// Add a download under another name, or update this pack to it.
    NameOrUpdateDownload(String),
    /// Update this pack.
    Update(String),
    /// Remove a skill that the new commit does not have.
    RemoveMissing {
        /// The skill.
        id: String,
        /// The commit, shortened.
        commit: String,
    },
    /// Ask again, with each of these consents.
    Consent(Vec<String>),
    /// Read what a moved tag brings, then update to it by name.
    TakeMovedTag {
        /// The pack.
        pack: String,
        /// Its tag or range.
        rev: String,
    },
    /// Adding a pack again does not move it: update it.
    UpdateExisting {
        /// The pack.
        pack: String,
        /// Whether only some of its skills are pinned.
        is_partial: bool,
    },
}

impl From<String> for Remedy {
    fn from(advice: String) -> Self {
        Self::Advice(advice)
    }
}

impl From<&str> for Remedy {
    fn from(advice: &str) -> Self {
        Self::Advice(advice.to_owned())
    }
}

impl From<&Remedy> for Remedy {
    fn from(remedy: &Remedy) -> Self {
        remedy.clone()
    }
}
