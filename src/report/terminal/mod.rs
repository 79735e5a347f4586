//! Text for people, in a terminal or as Markdown.
//!
//! There are two kinds of report. A short one (`summary`, `findings`, `changes`, and the table in
//! `targets`) is built as a [`Page`], which can then be written either way. A listing (`layout`,
//! `pahole`, and the layouts in `targets`) may cover every type in a program, so each type is
//! appended straight to a string, and Markdown only puts a code fence around it.

mod byte_map;
pub(crate) mod changes;
pub(crate) mod findings;
pub(crate) mod layout;
mod page;
pub(crate) mod pahole;
pub(crate) mod summary;
pub(crate) mod targets;

use super::{FAINT, GAIN, Look, STRONG, WASTE, pad};
pub(crate) use page::{Page, fenced};
