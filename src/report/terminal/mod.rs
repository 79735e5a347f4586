//! Text for people.

mod byte_map;
pub mod changes;
pub mod findings;
pub mod layout;
mod page;
pub mod pahole;
pub mod summary;
pub mod targets;

use super::{FAINT, GAIN, Look, STRONG, WASTE, pad};
pub use page::{Page, fenced};
