//! The CI gate: snapshots, what changed between two, and the rules of `holes.toml`.

mod config;
mod diff;
mod lockfile;
mod pairing;
mod policy;
mod snapshot;

pub use config::{Config, Limits, Rule};
pub use diff::{Change, ChangeKind, Diff, VariableChange};
pub use policy::check;
pub use snapshot::{MemberEntry, Snapshot, Totals, TypeEntry, VariableEntry};

/// A question that cannot be answered, with the cause and the remedy.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);
