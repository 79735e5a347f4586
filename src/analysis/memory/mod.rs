//! The memory that a program's data takes, and how much of it smaller records would free.
//!
//! Padding matters in proportion to the number of instances. `footprint` finds the static
//! variables, and `cost` follows them into the records that they hold.

mod cost;
mod footprint;

pub(super) use self::cost::Instances;
pub use self::cost::{Cost, Freed};
pub(crate) use self::footprint::{Footprint, Live, Memory};
