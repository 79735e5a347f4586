//! Findings.

mod finding;
mod hazards;

pub use self::finding::{Code, Finding, Level};
