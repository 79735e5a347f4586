//! Reading DWARF into an unlinked [`Graph`]. This is the only user of gimli.
//!
//! | Module | Job | Its state |
//! |---|---|---|
//! | [`schedule`] | Hands the units of an object file to threads | A queue of batches |
//! | [`decode`] | Finds a unit's entries and attributes | An index, per unit |
//! | [`identity`] | Fingerprints an entry | The keys so far, per unit |
//! | [`build`] | Builds the types whose fingerprints are new | A store that all threads share |
//! | [`resolve`] | Follows references between units | None: it consumes the rest |

mod build;
mod decode;
mod identity;
mod resolve;
mod schedule;

pub(crate) use self::resolve::Sightings;
use self::schedule::Context;
pub(crate) use self::schedule::Scanned;
use super::graph::{Graph, drop_aside};
use super::object::Binary;
use super::options::{Options, Repeats};
use crate::problem::Cause;

/// Reads the DWARF of any number of object files, from any number of threads.
pub(crate) struct DwarfReader<'a> {
    pub options: &'a Options,
    context: Context<'a>,
}

impl<'a> DwarfReader<'a> {
    /// `alone` says that only one object file will be read.
    pub(crate) fn new(options: &'a Options, repeats: Repeats, alone: bool) -> Self {
        DwarfReader { options, context: Context::new(options, repeats, alone) }
    }

    /// Scans the object file numbered `object`. `debug` is `binary` itself, or its debug file.
    pub(crate) fn read(
        &self,
        object: u32,
        input: usize,
        binary: &Binary<'_>,
        debug: &Binary<'_>,
    ) -> Result<Scanned, Cause> {
        schedule::read(&self.context, object, input, binary, debug)
    }

    /// Joins what the object files gave. Also returns each one's variables, which are yet to be
    /// placed.
    pub(crate) fn into_graph(self, objects: Vec<Scanned>) -> (Graph, Vec<Sightings>) {
        let objects = objects.into_iter().map(|object| (object.units, object.exports));
        drop_aside(self.context.scratch);
        resolve::graph(self.context.store, objects.collect())
    }
}
