//! Reading binaries.

pub mod dwarf;
pub mod object;
