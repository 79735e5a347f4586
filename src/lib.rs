//! Recovers the layout of every struct, union and bitfield from a binary's DWARF, checks it against the ABI's rules,
//! and works out what a better order would free.
//!
//! [`dwarf::load`] reads binaries into a [`model::Program`], and [`analysis::Audit`] answers questions about it.
//!
//! ```
//! use holes::analysis::{Audit, Settings, find};
//!
//! let program = holes::load::load(&["testdata/firmware.elf"], &Default::default())?;
//! let audit = Audit::new(&program, Settings::default());
//! let sample = find(&program, "sample_t")?[0];
//! assert_eq!(audit.layouts()[sample].padding.bytes, 16);
//! assert_eq!(audit.best(sample).map(|best| best.size.bytes()), Some(16));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Data flows one way: each module uses only those before it in `units`, `text`, `abi`, `model`, `input`, `dwarf`,
//! `analysis`, `gate`, `report`, `cli`.

pub mod abi;
pub mod analysis;
pub mod cli;
pub mod compare;
pub mod gate;
pub mod load;
pub mod model;
pub mod problem;
pub mod report;
pub mod text;
pub mod units;
