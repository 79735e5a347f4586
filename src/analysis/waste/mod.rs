//! Suggestions.

mod reorder;

pub(super) use self::reorder::is_volatile_typedef;
pub use self::reorder::{Best, Packed, moved};
