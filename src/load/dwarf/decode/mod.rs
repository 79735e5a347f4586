//! Turning the bytes of one unit into entries and attributes (DWARF 5, section 7.5).
//!
//! gimli's cursors decode every attribute of every entry, and nearly all of them are of no use
//! here: a kernel has over a million records, and ten thousand distinct ones. So a unit is read in
//! two steps. [`Index`] first notes where the entries of interest lie, skipping over attributes by
//! a [`Plan`](plan::Plan) compiled for each abbreviation. [`EntryAttributes`] then has gimli decode
//! a single attribute when it is asked for.
//!
//! The tests hold both steps to gimli's own cursor, on every fixture.

mod abbreviations;
mod attributes;
mod entries;
mod index;
mod kind;
mod parts;
mod plan;
mod root;
mod tables;
#[cfg(test)]
pub(crate) mod tests;

pub(crate) use self::abbreviations::RecentPlans;
pub(crate) use self::attributes::{Decoder, EntryAttributes, Value, integer, unsigned};
pub(crate) use self::entries::{Entries, Home, Reference, Remote};
pub(crate) use self::index::{At, Entry, Index, Lookup, make_room};
pub(crate) use self::kind::EntryKind;
pub(crate) use self::parts::{Part, Raw, Window, mix, tag_key, weight};
pub(crate) use self::plan::Jump;
pub(crate) use self::root::{Root, header, split_id};
pub(crate) use self::tables::{Failure, Piece, Reader, Strings, Tables};
