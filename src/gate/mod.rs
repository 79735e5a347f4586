//! The CI gate: whether a build keeps to its baseline and to the project's rules.
//!
//! [`Config`] is `holes.toml`, [`lockfile`] stores the baseline, and [`check`] judges a build by
//! both. What changed since the baseline is worked out in [`compare`](crate::compare).
//!
//! A gate that passes by accident is worse than none. So a broken rule is a *finding* (exit status
//! 1), and anything that keeps a rule from being checked, such as a misspelt key or a glob that
//! matches no type, is an *error* (exit status 2) and never a pass.

mod config;
pub(crate) mod lockfile;
mod policy;

pub(crate) use config::{Config, Limits, Rule};
pub(crate) use policy::check;
