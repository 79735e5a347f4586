//! What differs between two builds, and why.
//!
//! Each build is first reduced to a [`Snapshot`], so that one comparison serves whether the old
//! side is a binary or a committed `holes.lock`. `pairing` then decides which type of one snapshot
//! is which of the other, and `diff` describes each pair and traces it to its root causes.
//!
//! Nothing here judges a change: whether one is allowed is for the gate to say.

mod diff;
mod pairing;
mod snapshot;

pub(crate) use diff::{Change, ChangeKind, Diff, VariableChange};
pub(crate) use snapshot::{MemberEntry, Snapshot, Totals, TypeEntry, VariableEntry};
