//! Static data.

mod cost;
mod footprint;

pub(super) use self::cost::Instances;
pub use self::cost::{Cost, Freed};
pub use self::footprint::{Footprint, Live, Memory};
