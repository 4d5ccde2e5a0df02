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
            "`skillhold sync --force` moves each to a backup and puts things right; to keep one, name it in `overrides` or rename it"
        }
        Remedy::KeepLineEndings => {
            "git may be converting line endings: add `**/skills/** -text` to .gitattributes, then run `skillhold sync --force`"
        }
        Remedy::UpdateFromSource => {
            "it is the pack's own source: commit the change and run `skillhold update`, or name it in `overrides`"
        }
        Remedy::AllowOutside => "to agree, run `skillhold sync --allow-outside` once",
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
        Remedy::ListPacks => "`skillhold packs` lists them",
        Remedy::ListSourceSkills => "`skillhold add SOURCE --list` shows what the pack has",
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
        Remedy::UseFullCopy => {
            "it may be damaged or a partial clone: use a full copy, or `skillhold sync --from PLACE`"
        }
        Remedy::ExportAgain => "copy it again, or make a new one with `skillhold export`",
        Remedy::NameLockToImport => "name one: `skillhold import FILE`",
        Remedy::UpgradeOrAdd => "upgrade skillhold, or add the packs with `skillhold add`",
        Remedy::GiveSigningKey => "give --key a private key, or the .pub file of a key that `ssh-add` has loaded",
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
    };
    fixed.to_owned()
}

fn review(name: &str, missing: usize, reviewers: &[String]) -> String {
    let command = format!("`skillhold review {} --key KEY`", text::line(name));
    match reviewers {
        [] => format!("add a reviewer's SSH key to the signers file, and have them run {command}"),
        [only] => format!("ask {} to read it and run {command}", text::line(only)),
        _ => format!("ask {missing} of {} to read it and run {command}", text::some_of(reviewers, 8)),
    }
}
