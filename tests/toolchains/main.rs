//! The tests that need compilers and other tools. `.ci/tools` installs them, and `.ci/run` runs
//! these.

mod browser;
mod builds;
mod c_records;
mod classes;
mod fixes;
mod identity;
mod library;
mod projects;
#[path = "../support/mod.rs"]
mod support;

/// The random source of a differential test. `HOLES_SEED` gives another.
fn random() -> fastrand::Rng {
    fastrand::Rng::with_seed(std::env::var("HOLES_SEED").map_or(1, |seed| seed.parse().unwrap()))
}
