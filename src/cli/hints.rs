//! Turns the library's remedies into words that name commands and flags.

use crate::base::remedy::Remedy;
use crate::base::text;

pub fn words(remedy: &Remedy) -> String {
    let fixed: &str = match remedy {
        Remedy::Advice(advice) => advice,
        Remedy::All(remedies) => &remedies.iter().map(words).collect::<Vec<_>>().join("\n      "),
        Remedy::Sync => "run `skillhold sync`",
        Remedy::Refetch => "run `skillhold sync` to fetch it again",
        Remedy::SyncUnlocked => "run `skillhold sync` without --locked, and commit packs.lock",
        Remedy::SyncEveryProject => "run `skillhold sync` in each project, and delete that file if it is still damaged",
        Remedy::ReplaceEdited => {
            "`skillhold patch ID` keeps your edits as a patch, and `skillhold sync --force` moves them to a backup"
        }
        Remedy::PatchEarlierPin => {
            "restore the earlier packs.toml and packs.lock from version control, run `skillhold patch`, then update again"
        }
        Remedy::UndoEdit => "undo that edit in the copy, and run `skillhold patch` again",
        Remedy::DropPatch(id) => &format!("`skillhold patch --drop {id}` removes the patch"),
        Remedy::RestorePatch(id) => &format!("restore it from version control, or run `skillhold patch --drop {id}`"),
        Remedy::MendPatch(id) => &format!(
            "a patch must fit exactly: correct it, move the pin with `skillhold update`, which merges it, or run `skillhold patch --drop {id}`"
        ),
        Remedy::ResolvePatch(id) => &format!(
            "nothing was changed. In the copy, make those lines read as upstream's do, run `skillhold patch {id}`, and update again; \
             or run `skillhold patch --drop {id}`"
        ),
        Remedy::RemoveAdded => {
            "delete what was added, or `skillhold sync --force` moves it to a backup and keeps your other files"
        }
        Remedy::DeclareWritable { paths, is_global } => &format!(
            "if the skill is meant to keep that, run `skillhold allow {global}--writable {}`; if not, `skillhold sync {global}--force` moves it to a backup",
            quoted(paths),
            global = if *is_global { "-g " } else { "" }
        ),
        Remedy::KeepLineEndings => {
            "git may be converting line endings: add `**/skills/** -text` to .gitattributes, then run `skillhold sync --force`"
        }
        Remedy::UpdateFromSource => {
            "it is the pack's own source: commit the change and run `skillhold update`, or name it in `overrides`"
        }
        Remedy::AllowOutside => "to agree, run `skillhold sync --allow-outside` once",
        Remedy::RetryWithForce => "move it away, or add --force, which moves it to a backup",
        Remedy::UndoLink(pack) => &format!("`skillhold link --undo {pack}` brings the pin back"),
        Remedy::AllowReading => "if you trust packs.toml, run `skillhold sync --allow-outside` once",
        Remedy::AddAgent { agent, pack, is_global } => &format!(
            "`skillhold add {}{}--agent {agent}` gives it copies",
            if *is_global { "-g " } else { "" },
            pack.as_ref().map(|pack| quoted([pack]) + " ").unwrap_or_default()
        ),
        Remedy::RemoveAgent => "name the pack, or take an agent away with `skillhold remove --agent AGENT`",
        Remedy::RenameReserved { pack, path, id } => {
            let rename = format!("{path}={}-skill", id.to_lowercase());
            &format!("`skillhold add {} --rename {}` gives it another", quoted([pack]), quoted([&rename]))
        }
        Remedy::CommitIgnored(paths) => &format!(
            "commit them with `git add --force {}`, or have git ignore all copies with `skillhold add --ignore-copies`",
            quoted(paths)
        ),
        Remedy::StartAtTop(top) => &format!(
            "agents that start at the top of the repository will not see its skills; for those, add packs with `-C {}`",
            quoted([top])
        ),
        Remedy::AllowIgnored => {
            "to read it anyway, use `resource --allow-ignored`, or set SKILLHOLD_ALLOW_IGNORED=true"
        }
        Remedy::ReplaceUnrecorded => {
            "skillhold has no record of writing it, so it may also be the copy of an earlier pin: \
                 `skillhold sync --force` moves it to a backup; to keep it, name it in `overrides` or rename it"
        }
        Remedy::MoveLeftover => {
            "nothing pins it here any more: move it away to keep it, or `skillhold sync --force` moves it to a backup"
        }
        Remedy::BackUpLeftover => "it was edited: `skillhold sync --force` moves it to a backup",
        Remedy::ConsentOrRemove => "consent with `skillhold allow`, or remove it with `skillhold sync --force`",
        Remedy::AddOrNameProject => "pin a pack with `skillhold add OWNER/REPO`, or name the project with -C DIR",
        Remedy::AddFirstPack => "there are no skills here yet; pin a pack with `skillhold add OWNER/REPO`",
        Remedy::AddUserPack => "pin one with `skillhold add -g OWNER/REPO`",
        Remedy::MendBaseline => "mend that in the baseline, run `skillhold sync` there, and commit the result",
        Remedy::ChangeBaseline { baseline, pack } => &format!(
            "change it there, then run `skillhold update {baseline}`; to do without a skill, name it in `exclude` under [inherited.{pack}]"
        ),
        Remedy::RemoveBanned => "a ban covers every version; if it is pinned, `skillhold remove NAME` takes it out",
        Remedy::ListPacks => "`skillhold packs` lists them",
        Remedy::ListSourceSkills => "`skillhold add SOURCE --list` shows what the pack has",
        Remedy::ListSourcePlugins => "`skillhold add SOURCE --list` shows the plugins that it has",
        Remedy::ReadPluginFile(plugin) => &format!(
            "`skillhold show {plugin}:SKILL` prints a skill, and `skillhold resource skill:{plugin}/PATH` any file"
        ),
        Remedy::ListReceipts => "`skillhold receipts list` lists them",
        Remedy::ChoosePack => "choose one with --pack",
        Remedy::ChooseLines => "choose one with --lines",
        Remedy::ReadLines => "read all of it, or a part with --lines",
        Remedy::ShowBuiltIn => "run `skillhold show skillhold`",
        Remedy::ExcludeSkill => "leave that skill out with --exclude",
        Remedy::ChooseOtherSkills => "leave that skill out with --exclude, or choose others with --skill or --path",
        Remedy::NameRepositoryRoot => {
            "a pack is pinned by commit: name the repository's top folder and use --path, or run `git init`"
        }
        Remedy::SplitAddress => "give the repository's address, with --rev and --path",
        Remedy::GoOnlineOrRestore => "run without --offline, or restore with `skillhold sync --from PLACE`",
        Remedy::GoOnlineOrUseFile => "use a file or a folder, or run without --offline",
        Remedy::RestoreOrUpdate => {
            "its history may have been rewritten: restore with `skillhold sync --from PLACE`, or move the pin with \
         `skillhold update`"
        }
        Remedy::RestoreOrTakeChanged => {
            "restore what was pinned with `skillhold sync --from PLACE`, or take what is there now with `skillhold update`"
        }
        Remedy::UseFullCopy => {
            "it may be damaged or a partial clone: use a full copy, or `skillhold sync --from PLACE`"
        }
        Remedy::ExportAgain => "copy it again, or make a new one with `skillhold export`",
        Remedy::NameLockToImport => "name one: `skillhold import FILE`",
        Remedy::UpgradeOrAdd => "upgrade skillhold, or add the packs with `skillhold add`",
        Remedy::GiveSigningKey => "give --key a private key, or the .pub file of a key that `ssh-add` has loaded",
        Remedy::ChooseSigningKey => "add `--key ~/.ssh/id_ed25519`, or set git's user.signingkey to your SSH key",
        Remedy::AuditFolder => "pin a pack, or audit a folder with `skillhold audit DIR`",
        Remedy::AuditPinnedPack => {
            "`skillhold packs` lists the packs; pin a repository with `skillhold add` before auditing it"
        }
        Remedy::GiveObjective => "give one with --objective",
        Remedy::BuildWorkerContext => "make one with `skillhold worker build`",
        Remedy::NameAsArtifact => {
            "a worker's context holds only text: save the file as UTF-8, or name it with --artifact"
        }
        Remedy::InstallHook => "Claude Code runs this command; set that up with `skillhold hook claude --install`",
        Remedy::AllowProjectFiles => "the user can start it with --allow-project-files",
        Remedy::ExcludePath(path) => &format!("leave it out with `--exclude '{path}'`, or pin another revision"),
        Remedy::ListSections(None) => "--outline lists every section",
        Remedy::ListSections(Some(near)) => {
            &format!("did you mean `{}`? --outline lists every section", text::summary(near, 80))
        }
        Remedy::WaitOrPinOlder(None) => "pin an older revision with --rev",
        Remedy::WaitOrPinOlder(Some(time)) => &format!("wait until {time}, or pin an older revision with --rev"),
        Remedy::Review { name, missing, reviewers } => &review(name, *missing, reviewers),
        Remedy::SearchSkills => "`skillhold search WORDS` finds skills, and `skillhold list` lists them",
        Remedy::StartProject => "there is no packs.toml here or above; pin a pack with `skillhold add OWNER/REPO`",
        Remedy::Relock => "run `skillhold sync --relock`",
        Remedy::RestoreLock => "restore packs.lock from version control, or run `skillhold sync --relock`",
        Remedy::MergeThenRelock => "merge packs.toml, then run `skillhold sync --relock`",
        Remedy::InvestigateLock => {
            "find out who changed packs.lock; `skillhold sync --relock` rebuilds it from its commits"
        }
        Remedy::ChooseOtherName => "choose another --name, or remove that pack",
        Remedy::NamePack => "add it with `skillhold add --name NAME`",
        Remedy::NameSkills => "choose skills with --skill",
        Remedy::CheckSelection => {
            "a skill is a folder with a SKILL.md; check --rev and --path, or choose one with --skill PATH"
        }
        Remedy::ClearLitter => "run `skillhold sync` to clear them",
        Remedy::GiveOtherLock => "give --since a copy of the packs.lock that the other side has",
        Remedy::GiveIntactLock => "give an intact packs.lock to --since",
        Remedy::BringLockOrUnlock => {
            "bring packs.lock; or leave out --locked and set SKILLHOLD_LOCKED=false, since CI implies --locked"
        }
        Remedy::Unlock => "leave out --locked, and unset SKILLHOLD_LOCKED",
        Remedy::AddRepository => "a pack is a git repository; pin one with `skillhold add OWNER/REPO`",
        Remedy::CheckSkillsAndVerify => "check its `skills` in packs.toml, then run `skillhold verify --deep`",
        Remedy::NamePackToUpdate => "name it: `skillhold update PACK --rev REV`",
        Remedy::DoNotKeep => "leave out --keep",
        Remedy::TakePinFrom(place) => &format!("`skillhold add PACK --from {place}` takes a pin from it"),
        Remedy::TakeSkill(path) => &format!("to take one, run this again with `--skill {path}`"),
        Remedy::TakeFile(path) => &format!("to take one, run this again with `--include {path}`"),
        Remedy::CompareDigest => "compare it with what `export` printed, or pass --expect",
        Remedy::LookElsewhereForSkills => {
            "a skill is a folder with a SKILL.md; check --rev and --path, or choose one with --skill PATH"
        }
        Remedy::ListHiddenCharacters => "`skillhold audit` lists every hidden character",
        Remedy::ImportTheRest => "`--exclude NAME` imports the rest without a skill",
        Remedy::SyncItsProject => "run `skillhold sync` in the project that pins it, or delete that file",
        Remedy::RetryAllowingOutside => "to write copies there, pass --allow-outside once",
        Remedy::NameProjectFolder => "name the project's folder with -C DIR",
        Remedy::NameExport => "name a place that `skillhold export` wrote",
        Remedy::NameReviewFolder(folder) => &format!("to write where it leads, pass --dir {folder}"),
        Remedy::NamePackToAllow(consent) => &format!("run `skillhold allow PACK {consent}`"),
        Remedy::Enable(id) => &format!("the user can turn it on again with `skillhold enable {}`", text::line(id)),
        Remedy::Update(pack) => &format!("run `skillhold update {pack}`"),
        Remedy::RemoveMissing { id, commit } => {
            &format!("commit {commit} has no `{id}`; `skillhold remove {id}` lets it go")
        }
        Remedy::Consent(consents) => {
            &format!("nothing was changed; to accept them, add --allow {}", consents.join(" --allow "))
        }
        Remedy::TakeMovedTag { pack, tag } => &format!(
            "nothing was changed; `skillhold diff {pack}` shows what it brings, and `skillhold update {pack} --rev {}` takes it",
            text::line(tag)
        ),
        Remedy::UpdateExisting { pack, is_partial } => &format!(
            "{pack} was already here and stays at its commit; `skillhold update {pack}` moves it{}",
            if *is_partial { ", and --skill '*' takes all its skills" } else { "" }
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
