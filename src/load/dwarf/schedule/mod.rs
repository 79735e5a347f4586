//! Handing the units of an object file to threads.
//!
//! Units are independent but for their references to each other, so the first round scans them all
//! in any order, and leaves a placeholder for each such reference. Later [`rounds`] scan again only
//! the units that are referred into. Ordinary builds have none; LTO and dwz have many.
//!
//! On a compressed file, inflating takes longer than all else and only one thread can do it. So
//! [`batches`] of units are scanned while the rest of the section still inflates.

mod batches;
mod feed;
mod reader;
mod rounds;
mod sections;
mod split;

use std::sync::Mutex;

use foldhash::HashMap;

#[cfg(test)]
pub(crate) use self::batches::units;
use self::reader::ObjectReader;
#[cfg(test)]
pub(crate) use self::sections::{Sections, endian, unit_sections};
use super::build::{ScannedUnits, Scratch, Store};
use super::decode::Remote;
use crate::abi::Machine;
use crate::load::object::{Binary, DebugSearch};
use crate::load::options::{Options, Repeats};
use crate::model::TypeId;
use crate::problem::Cause;

/// What every thread shares.
pub(crate) struct Context<'a> {
    pub store: Store,
    options: &'a Options,
    repeats: Repeats,
    /// One for each thread of the pool.
    pub scratch: Vec<Mutex<Scratch>>,
    /// Whether there is only one object file.
    alone: bool,
}

impl<'a> Context<'a> {
    pub(crate) fn new(options: &'a Options, repeats: Repeats, alone: bool) -> Self {
        let scratch = (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect();
        Context { store: Store::new(), options, repeats, scratch, alone }
    }

    fn search(&self) -> DebugSearch<'_> {
        DebugSearch { folders: &self.options.debug_dirs }
    }
}

/// What one object file gave.
#[derive(Default)]
pub(crate) struct Scanned {
    /// Its units, by rank.
    pub units: ScannedUnits,
    /// What the references between its units lead to.
    pub exports: HashMap<Remote, TypeId>,
    pub errors: Vec<Cause>,
}

/// Scans every unit of `debug`, and of the files that it refers to.
pub(crate) fn read(
    context: &Context<'_>,
    object: u32,
    input: usize,
    binary: &Binary<'_>,
    debug: &Binary<'_>,
) -> Result<Scanned, Cause> {
    let forced = context.options.abi.map(|abi| Machine { abi: Some(abi), forced: true });
    let reader = ObjectReader {
        context,
        object,
        input,
        binary,
        mapped: debug.mapped,
        machine: forced.unwrap_or_else(|| binary.machine()),
        package: None,
        results: &Mutex::default(),
    };
    let mut scanned = reader.all(debug)?;
    let Scanned { units, errors, .. } = &mut scanned;
    // One object file among many may have nothing to describe, which is no fault unless its
    // producer says -g1.
    let should_have_types =
        context.alone || !binary.is_relocatable() || units.iter().any(|unit| unit.minimal);
    if should_have_types && errors.is_empty() && !units.iter().any(|unit| unit.found.has_types) {
        errors.push(if units.is_empty() { binary.why_no_units() } else { Cause::NoTypes });
    }
    Ok(scanned)
}
