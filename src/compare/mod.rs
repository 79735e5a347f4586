//! What differs between two builds.

mod diff;
mod pairing;
mod snapshot;

pub use diff::{Change, ChangeKind, Diff, Incomparable, VariableChange};
pub use snapshot::{MemberEntry, Snapshot, Totals, TypeEntry, VariableEntry};
