//! holes
pub mod abi;
pub mod dwarf;
pub mod input;
pub mod model;
pub mod text;
pub mod units;
