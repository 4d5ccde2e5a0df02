//! How the library's enums are spelled as the values of flags.

use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::agent::receipt::ContextOrigin;
use crate::agent::worker::{Risk, Role};

macro_rules! values {
    ($type:ty { $($variant:ident => $name:literal),+ }) => {
        impl ValueEnum for $type {
            fn value_variants<'a>() -> &'a [Self] {
                &[$(Self::$variant),+]
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(PossibleValue::new(match self { $(Self::$variant => $name),+ }))
            }
        }
    };
}

values!(Role { Implementer => "implementer", Reviewer => "reviewer", Probe => "probe" });
values!(Risk { One => "RISK_1", Two => "RISK_2", Three => "RISK_3", Four => "RISK_4" });
values!(ContextOrigin {
    SameSession => "same-session",
    NewHostSession => "new-host-session",
    IsolatedWorker => "isolated-worker",
    Unspecified => "unspecified"
});
