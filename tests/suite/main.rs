//! The tests that need nothing but Rust.

mod analysis;
mod damage;
mod docs;
mod formats;
mod gate;
mod layers;
mod options;
mod reading;
#[path = "../support/mod.rs"]
mod support;
