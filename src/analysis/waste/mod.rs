//! Suggestions.

mod reorder;

pub use self::reorder::{Best, Packed, moved};
