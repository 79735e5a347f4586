//! Recovers the layout of every struct, union and bitfield from a binary's DWARF, checks it against
//! the ABI's rules, and works out what a better order would free.
//!
//! [`load()`] reads binaries into a [`model::Program`], and [`analysis::Audit`] answers questions
//! about it.
//!
//! ```
//! use holes::analysis::{Audit, Settings, find};
//!
//! let program = holes::load(&["testdata/firmware.elf"], &Default::default())?;
//! let audit = Audit::new(&program, Settings::default());
//! let sample = find(&program, "sample_t")?[0];
//! assert_eq!(audit.layouts()[sample].padding.bytes, 16);
//! assert_eq!(audit.best(sample).map(|best| best.size.bytes()), Some(16));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The reports and the CI gate belong to the `holes` command, and its JSON is their interface for
//! programs. `docs/architecture.md` describes the private modules.

#![warn(unnameable_types, unreachable_pub)]

mod abi;
pub mod analysis;
mod cli;
mod compare;
mod gate;
mod load;
pub mod model;
mod problem;
mod report;
mod text;
mod units;

pub use abi::Abi;
/// The `holes` command, which is public only so that `main.rs` can call it.
#[doc(hidden)]
pub use cli::main as run_command;
pub use load::{Options, Progress, load};
pub use problem::{Cause, LoadError, Problem};
pub use units::{Align, Bits};
