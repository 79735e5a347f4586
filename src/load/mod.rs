//! Reading binaries.

pub mod dwarf;
pub mod object;

pub use self::dwarf::{Options, Progress, STACK_SIZE, load};
pub(crate) use self::dwarf::{load_opened, open};
