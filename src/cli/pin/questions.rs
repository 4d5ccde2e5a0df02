//! Puts a plan's questions to the user, and then applies it.

use crate::base::error::{Error, Result};
use crate::base::events::Observer;
use crate::base::text;
use crate::cli::Context;
use crate::install::CopyChanges;
use crate::plan::{Outcome, Plan, Question};

/// Applies `plan`. Without a terminal, a question that needs an answer refuses it.
pub fn apply(mut plan: Plan, context: &Context) -> Result<Outcome> {
    let ui = &context.ui;
    for question in plan.questions().to_vec().iter().filter(|_| ui.interactive()) {
        let prompt = match question {
            Question::Grants { .. } | Question::FirstGrants(_) => "Install them?".to_owned(),
            Question::Offer { grant, .. } => format!("Allow `{grant}`?"),
            Question::Agent { .. } => "Install skills for it too?".to_owned(),
            Question::IgnoreCopies => "Have git ignore the copies?".to_owned(),
            Question::MovedTag(moved) => format!("Follow the moved tag {} of {}?", moved.tag, moved.pack),
            Question::Folder(_) => "Write copies there?".to_owned(),
            Question::Siblings { .. } => continue,
        };
        ui.explain(&question.to_string());
        if ui.confirm_or(&prompt, matches!(question, Question::Agent { .. })) {
            plan.agree(question);
        } else if let Some(refusal) = question.refusal() {
            let declined = Error::policy("you declined");
            return Err(refusal.next_step().into_iter().fold(declined, Error::hint));
        } else if matches!(question, Question::FirstGrants(_)) {
            return Err(Error::policy("you declined")
                .hint("nothing was changed; remove the grants that you do not want from `allow` in packs.toml"));
        } else {
            plan.decline(question);
        }
    }
    plan.apply(ui)
}

/// The choice of skills to plan again with, if the user wants those that the chosen ones refer to.
pub fn with_siblings(plan: &Plan, context: &Context) -> Option<Vec<String>> {
    plan.questions().iter().find_map(|question| {
        let Question::Siblings { missing, skills, .. } = question else { return None };
        context.ui.explain(&question.to_string());
        let prompt = if missing.len() == 1 { "Add it too?" } else { "Add them too?" };
        context.ui.confirm(prompt).then(|| skills.clone())
    })
}

/// Like [`apply`], but a dry run only warns of what would be asked.
pub fn apply_unless(dry_run: bool, plan: Plan, context: &Context) -> Result<Outcome> {
    if !dry_run {
        return apply(plan, context);
    }
    for question in plan
        .questions()
        .iter()
        .filter(|question| matches!(question, Question::Grants { .. } | Question::FirstGrants(_)))
    {
        context.ui.warn(&question.to_string());
    }
    if let Ok(CopyChanges { write, remove }) = plan.copies()
        && write.len() + remove.len() > 0
    {
        context.ui.status(&format!("Would write {}, and remove {}", text::count(write.len(), "copy"), remove.len()));
    }
    Ok(plan.dry_run())
}
