//! Turns the library's remedies into words that name commands and flags.

use crate::base::remedy::Remedy;
use crate::base::text;

pub fn words(remedy: &Remedy) -> String {
    let fixed: &str = match remedy {
        Remedy::Advice(advice) => advice,
        Remedy::All(remedies) => &remedies.iter().map(words).collect::<Vec<_>>().join("\n      "),
        Remedy::Sync => "run `skillhold sync`",
        Remedy::Refetch => "run `skillhold sync` to fetch it again",
        Remedy::SyncUnlocked => {
            "run `skillhold sync`, and commit packs.lock; with --locked or in CI, sync never changes the lock"
        }
        Remedy::SyncEveryProject => "run `skillhold sync` in each project; if that file is still damaged, delete it",
        Remedy::ReplaceEdited => {
            "to keep your edits, run `skillhold patch ID`; to move them to a backup, run `skillhold sync --force`"
        }
        Remedy::PatchEarlierPin => {
            "restore the earlier packs.toml and packs.lock from version control, run `skillhold patch`, then update again"
        }
        Remedy::UndoEdit => "undo that edit in the copy, and run `skillhold patch` again",
        Remedy::DropPatch(id) => &format!("run `skillhold patch --drop {id}` to remove the patch"),
        Remedy::RestorePatch(id) => &format!("restore it from version control, or run `skillhold patch --drop {id}`"),
        Remedy::MendPatch(id) => &format!(
            "the patch must apply exactly: fix the patch file, run `skillhold update` to merge it, or run \
             `skillhold patch --drop {id}` to remove it"
        ),
        Remedy::ResolvePatch(id) => &format!(
            "nothing was changed. Edit those lines in the copy to match upstream, run `skillhold patch {id}`, and \
             update again; or run `skillhold patch --drop {id}` to remove the patch"
        ),
        Remedy::RemoveAdded => {
            "delete the added files, or run `skillhold sync --force` to move them to a backup (your other files stay)"
        }
        Remedy::DeclareWritable { paths, is_global } => &format!(
            "if the skill needs to keep that, run `skillhold allow {global}--writable {}`; if not, run `skillhold \
             sync {global}--force` to move it to a backup",
            quoted(paths),
            global = if *is_global { "-g " } else { "" }
        ),
        Remedy::KeepLineEndings => {
            "git may be converting line endings: add `**/skills/** -text` to .gitattributes, then run `skillhold sync --force`"
        }
        Remedy::UpdateFromSource => {
            "that directory is the pack's source: commit the change and run `skillhold update`, or list the skill \
             under `overrides` in packs.toml"
        }
        Remedy::AllowOutside => "to allow that, run `skillhold sync --allow-outside` once",
        Remedy::RetryWithForce => "move it away, or add --force to move it to a backup",
        Remedy::UndoLink(pack) => &format!("run `skillhold link --undo {pack}` to go back to the pinned version"),
        Remedy::AllowReading => "if you trust packs.toml, run `skillhold sync --allow-outside` once",
        Remedy::AddAgent { agent, pack, is_global } => &format!(
            "run `skillhold add {}{}--agent {agent}` to install for that agent too",
            if *is_global { "-g " } else { "" },
            pack.as_ref().map(|pack| quoted([pack]) + " ").unwrap_or_default()
        ),
        Remedy::RemoveAgent => "name the pack, or remove an agent with `skillhold remove --agent AGENT`",
        Remedy::RenameReserved { pack, path, id } => {
            let rename = format!("{path}={}-skill", id.to_lowercase());
            &format!("run `skillhold add {} --rename {}` to give it another id", quoted([pack]), quoted([&rename]))
        }
        Remedy::CommitIgnored(paths) => &format!(
            "commit them with `git add --force {}`, or have git ignore all copies with `skillhold add --ignore-copies`",
            quoted(paths)
        ),
        Remedy::CommitExecutable(paths) => &format!("add them with `git add --chmod=+x {}`", quoted(paths)),
        Remedy::StartAtTop(top) => &format!(
            "agents started at the repository's root will not see this project's skills; to install for them, add \
             packs with `-C {}`",
            quoted([top])
        ),
        Remedy::AllowIgnored => {
            "to read it anyway, use `resource --allow-ignored`, or set SKILLHOLD_ALLOW_IGNORED=true"
        }
        Remedy::ReplaceUnrecorded => {
            "skillhold has no record of writing that directory, so it is either yours or from an earlier pin. To \
             replace it and keep a backup, run `skillhold sync --force`; to keep it, rename it or list it under \
             `overrides` in packs.toml"
        }
        Remedy::ReplaceUnpatchable => "run `skillhold sync --force` to move the edited copy to a backup",
        Remedy::EditSource(path) => &format!(
            "make the edit in {} instead, then run `skillhold sync --force` to move the edited copy to a backup",
            text::line(path)
        ),
        Remedy::OverrideInherited(pack) => &format!(
            "to keep your edits, list the skill in `overrides` under [inherited.{pack}] in packs.toml, or patch it in \
             the baseline; to move them to a backup, run `skillhold sync --force`"
        ),
        Remedy::MoveLeftover => {
            "skillhold no longer installs that skill there: move your copy away to keep it, or run `skillhold sync \
             --force` to move it to a backup"
        }
        Remedy::BackUpLeftover => "it was edited: run `skillhold sync --force` to move it to a backup",
        Remedy::ConsentOrRemove => {
            "allow them with `skillhold allow`, or remove the copy with `skillhold sync --force`"
        }
        Remedy::AddOrNameProject => {
            "add a pack with `skillhold add OWNER/REPO`, or name the project's directory with -C DIR"
        }
        Remedy::AddFirstPack => "there are no skills here yet; add a pack with `skillhold add OWNER/REPO`",
        Remedy::AddUserPack => "add one with `skillhold add -g OWNER/REPO`",
        Remedy::MendBaseline => "fix that in the baseline, run `skillhold sync` there, and commit the result",
        Remedy::StopExtending => "to stop extending it, delete `extends` from packs.toml and run `skillhold sync`",
        Remedy::ChangeBaseline { baseline, pack } => &format!(
            "change it in the baseline, then run `skillhold update {baseline}`; to drop one skill of {pack} here, \
             run `skillhold remove ID`"
        ),
        Remedy::RemoveBanned => {
            "a ban covers every version; if it is pinned, run `skillhold remove NAME` with the skill's id, or with the \
             pack's name if its source is banned. A baseline's pack or plugin has to be removed in the baseline"
        }
        Remedy::ListPacks => "run `skillhold packs` to list the packs",
        Remedy::ListSourceSkills => "run `skillhold add SOURCE --list` to see the pack's skills",
        Remedy::ListSourcePlugins => "run `skillhold add SOURCE --list` to see the pack's plugins",
        Remedy::ReadPluginFile(plugin) => &format!(
            "run `skillhold show {plugin}:SKILL` to print one of its skills, or `skillhold resource \
             skill:{plugin}/PATH` to print any file"
        ),
        Remedy::ListReceipts => "run `skillhold receipts list` to list the receipts",
        Remedy::ChoosePack => "choose one with --pack",
        Remedy::ChooseLines => "choose one with --lines",
        Remedy::ReadLines => "read all of it, or a part with --lines",
        Remedy::ShowBuiltIn => "run `skillhold show skillhold`",
        Remedy::ExcludeSkill => "leave that skill out with --exclude",
        Remedy::ChooseOtherSkills => "leave that skill out with --exclude, or choose others with --skill or --path",
        Remedy::NameRepositoryRoot => {
            "a pack is pinned by commit: name the repository's root and add --path, or run `git init`"
        }
        Remedy::SplitAddress => "give only the repository's address, and pass the rest with --rev and --path",
        Remedy::GoOnlineOrRestore => {
            "run without --offline, or restore from an archive or mirror with `skillhold sync --from PLACE`"
        }
        Remedy::GoOnlineOrUseFile => "use a file or a directory, or run without --offline",
        Remedy::RestoreOrUpdate => {
            "the repository's history may have been rewritten: restore from an archive or mirror with `skillhold \
             sync --from PLACE`, or pin a new commit with `skillhold update`"
        }
        Remedy::RestoreOrTakeChanged => {
            "restore the pinned version from an archive or mirror with `skillhold sync --from PLACE`, or pin the \
             current one with `skillhold update` (if an old version is missing, take it out of `keep` in packs.toml)"
        }
        Remedy::UseFullCopy => {
            "the repository may be damaged or a partial clone: use a full clone, or restore from an archive or \
             mirror with `skillhold sync --from PLACE`"
        }
        Remedy::ExportAgain => "copy it again, or make a new one with `skillhold export`",
        Remedy::StartFrom(place) => &format!("to start one here, run `skillhold sync --from {}`", quoted([place])),
        Remedy::NameLockToImport => "name the lock file: `skillhold import FILE`",
        Remedy::UpgradeOrAdd => "upgrade skillhold, or add the packs with `skillhold add`",
        Remedy::GiveSigningKey => "give --key a private key, or the .pub file of a key that `ssh-add` has loaded",
        Remedy::ChooseSigningKey => "add `--key ~/.ssh/id_ed25519`, or set git's user.signingkey to your SSH key",
        Remedy::AuditFolder => "add a pack, or audit a directory with `skillhold audit DIR`",
        Remedy::AuditPinnedPack => {
            "run `skillhold packs` to list the packs; to audit a repository, first pin it with `skillhold add`"
        }
        Remedy::GiveObjective => "give one with --objective",
        Remedy::BuildWorkerContext => "make one with `skillhold worker build`",
        Remedy::NameAsArtifact => {
            "a worker's context can contain only text: save the file as UTF-8, or pass it with --artifact"
        }
        Remedy::InstallHook => {
            "this command is for Claude Code to run; set that up with `skillhold hook claude --install`"
        }
        Remedy::AllowProjectFiles => "the user can allow that by starting the server with --allow-project-files",
        Remedy::ExcludePath(path) => &format!("leave it out with `--exclude '{path}'`, or pin another revision"),
        Remedy::ListSections(None) => "--outline lists every section",
        Remedy::ListSections(Some(near)) => {
            &format!("did you mean `{}`? --outline lists every section", text::summary(near, 80))
        }
        Remedy::WaitOrPinOlder(None) => "pin an older revision with --rev",
        Remedy::WaitOrPinOlder(Some(time)) => &format!("wait until {time}, or pin an older revision with --rev"),
        Remedy::Review { name, missing, reviewers } => &review(name, *missing, reviewers),
        Remedy::SearchSkills => "run `skillhold search WORDS` to find a skill, or `skillhold list` to see them all",
        Remedy::StartProject => {
            "there is no packs.toml here or in a parent directory; add a pack with `skillhold add OWNER/REPO`"
        }
        Remedy::Relock => "run `skillhold sync --relock`",
        Remedy::RestoreLock => "restore packs.lock from version control, or run `skillhold sync --relock`",
        Remedy::MergeThenRelock => "resolve any conflict in packs.toml, then run `skillhold sync --relock`",
        Remedy::InvestigateLock => {
            "find out who changed packs.lock, then run `skillhold sync --relock` to rebuild it from the pinned commits"
        }
        Remedy::ChooseOtherName => "choose another --name, or remove that pack",
        Remedy::NamePack => "add it with `skillhold add --name NAME`",
        Remedy::NameSkills => "choose skills with --skill",
        Remedy::ClearLitter => "run `skillhold sync` to remove them",
        Remedy::GiveOtherLock => "give --since a copy of the packs.lock that the receiving project has",
        Remedy::GiveIntactLock => "give an intact packs.lock to --since",
        Remedy::NameLocksToKeep => "name the packs.lock of each project that still uses the mirror",
        Remedy::ExportWithoutSince => "leave out --since: a mirror always gets only what it is missing",
        Remedy::BringLockOrUnlock => {
            "copy packs.lock here; or leave out --locked and set SKILLHOLD_LOCKED=false, since --locked is the \
             default in CI"
        }
        Remedy::Unlock => "leave out --locked, and unset SKILLHOLD_LOCKED",
        Remedy::AddRepository => "a pack is a git repository; add one with `skillhold add OWNER/REPO`",
        Remedy::CheckSkillsAndVerify => "check the pack's `skills` in packs.toml, then run `skillhold verify --deep`",
        Remedy::NamePackToUpdate => "name the pack: `skillhold update PACK --rev REV`",
        Remedy::DoNotKeep => "leave out --keep",
        Remedy::TakePinFrom(place) => &format!("to use its version of a pack, run `skillhold add PACK --from {place}`"),
        Remedy::TakeSkill(path) => &format!("to add one, run this again with `--skill {path}`"),
        Remedy::TakeSkipped { pack, path } => &format!(
            "run `skillhold add {pack} --skill {}` to add a skipped skill, or `skillhold add {pack} --list` to see them all",
            quoted([path]),
            pack = quoted([pack])
        ),
        Remedy::TakeFile(path) => &format!("to add one, run this again with `--include {path}`"),
        Remedy::CompareDigest => "compare that digest with the one that `export` printed, or pass --expect DIGEST",
        Remedy::LookElsewhereForSkills => {
            "a skill is a directory with a SKILL.md; check --rev and --path, or choose one with --skill PATH"
        }
        Remedy::ListHiddenCharacters => "run `skillhold audit` to list every hidden character",
        Remedy::ImportTheRest => "to skip a skill and import the rest, add `--exclude NAME`",
        Remedy::SyncItsProject => "run `skillhold sync` in the project that pins it, or delete that file",
        Remedy::RetryAllowingOutside => "to write copies there, pass --allow-outside once",
        Remedy::NameProjectFolder => "name the project's directory with -C DIR",
        Remedy::NameExport => "name an archive or mirror that `skillhold export` wrote",
        Remedy::NameReviewFolder(folder) => &format!("to write to the link's target, pass --dir {folder}"),
        Remedy::NamePackToAllow(consent) => &format!("run `skillhold allow PACK {consent}`"),
        Remedy::Enable(id) => &format!("the user can turn it on again with `skillhold enable {}`", text::line(id)),
        Remedy::Unshadow(id) => &format!(
            "the agent may load that skill instead of the pinned one; the user can remove or rename it or, if no \
             policy is in force, choose it with `skillhold disable {}`",
            quoted([id])
        ),
        Remedy::InstallToPatch { pack, id } => &format!(
            "edit a copy in an agent's directory, such as .claude/skills; to get one, run `skillhold add {} \
             --copy {}`, with --agent if the pack has no agent",
            quoted([pack]),
            quoted([id])
        ),
        Remedy::ResolveCopy => {
            "resolve the conflict in the copy, or run `skillhold sync --force` to install the pinned version; if \
             the markers are meant, add --force"
        }
        Remedy::TakePatchedSide => {
            "keep the side of packs.lock that has the patch, with `git checkout --ours packs.lock` or --theirs; \
             run this again; then run `skillhold update` if the other side had a newer version"
        }
        Remedy::PatchedVersionGone => {
            "run `skillhold update` on a machine that still has the pinned version, or first restore that here with \
             `skillhold sync --from PLACE`"
        }
        Remedy::NameOrUpdateDownload(pack) => &format!(
            "to add it as another pack, give it a --name of its own; if it is a new version of {pack}, pass the \
             same URL to `skillhold update`"
        ),
        Remedy::Update(pack) => &format!("run `skillhold update {pack}`"),
        Remedy::RemoveMissing { id, commit } => {
            &format!("commit {commit} no longer has `{id}`; run `skillhold remove {id}`, then try again")
        }
        Remedy::Consent(consents) => {
            &format!("nothing was changed; to accept them, add --allow {}", consents.join(" --allow "))
        }
        Remedy::TakeMovedTag { pack, rev } => &format!(
            "nothing was changed; run `skillhold diff {pack}` to see the changes, and `skillhold update {pack} \
             --rev {}` to accept them",
            quoted([rev])
        ),
        Remedy::UpdateExisting { pack, is_partial } => &format!(
            "{pack} was already pinned and stays at its commit; run `skillhold update {pack}` to update it{}",
            if *is_partial { ", or add --skill '*' to get all its skills" } else { "" }
        ),
    };
    fixed.to_owned()
}

/// Words as a shell has to be given them.
fn quoted<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    let quoted = words.into_iter().map(|word| shlex::try_quote(&text::line(word)).unwrap_or_default().into_owned());
    quoted.collect::<Vec<_>>().join(" ")
}

fn review(name: &str, missing: usize, reviewers: &[String]) -> String {
    let command = format!("`skillhold review {} --key KEY`", text::line(name));
    match reviewers {
        [] => format!("add a reviewer's SSH key to the signers file, and have them run {command}"),
        [only] => format!("ask {} to read it and run {command}", text::line(only)),
        _ => format!("ask {missing} of {} to read it and run {command}", text::some_of(reviewers, 8)),
    }
}
