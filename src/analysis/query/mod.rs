//! Choosing the records to report on: by name, by what they are like, and by how much they waste.
//!
//! This lives in the analysis and not in the command line, so that every command and output format
//! picks the same records.

mod names;
mod origin;
mod ranking;
mod select;

pub use self::names::{NoSuchType, Patterns, find};
pub(crate) use self::origin::is_toolchain;
pub(crate) use self::ranking::{Ranking, RankingOptions};
pub(crate) use self::select::Filter;
pub use self::select::Sort;
