//! Worker contexts in Agentit's schema 3: all that a delegated agent is given, as JSON and as a prompt.

mod build;
mod context;
mod instructions;
mod prompt;
mod secrets;
mod spec;
mod validate;

pub use build::{Built, build};
pub use context::{Body, Payload, WorkerContext};
pub use instructions::Instruction;
pub use prompt::render;
pub use spec::{Risk, Role, Spec, preferences_of};
pub use validate::validate;
