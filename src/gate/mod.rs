//! The CI gate: snapshots, what changed between two, and the rules of `holes.toml`.

mod config;

mod lockfile;

mod policy;

pub use config::{Config, Limits, Rule};

pub use policy::check;

/// A question that cannot be answered, with the cause and the remedy.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);
