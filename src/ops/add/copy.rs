//! `--copy` and `--on-demand`: which of a pack's skills get copies.

use super::Add;
use crate::base::error::Result;
use crate::catalog::Catalog;
use crate::install::Copied;
use crate::model::PackName;
use crate::plan::Plan;
use crate::project::{PackSpec, tidy_paths};

/// `on_demand` empties the list, and `copy` adds to it. With `*` there is no list.
pub(super) fn set(spec: &mut PackSpec, add: &Add) {
    if add.on_demand {
        spec.copy = Some([].into());
    }
    match tidy_paths(&add.copy) {
        named if named.contains("*") => spec.copy = None,
        named if named.is_empty() => {}
        named => spec.copy.get_or_insert_default().extend(named),
    }
}

/// Only a plan knows which skills the pack has.
pub(super) fn check(plan: Plan, pack: Option<PackName>, typed: &[String]) -> Result<Plan> {
    if let Some(pack) = pack.filter(|_| !typed.is_empty()) {
        Copied::check(Catalog::new(&plan.after).pin(&pack)?, &tidy_paths(typed))?;
    }
    Ok(plan)
}
