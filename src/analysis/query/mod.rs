//! Choosing records.

mod names;
mod origin;
mod ranking;
mod select;

pub use self::names::{NoSuchType, Patterns, find};
pub use self::origin::is_toolchain;
pub use self::ranking::{Ranking, RankingOptions};
pub use self::select::{Filter, Sort};
