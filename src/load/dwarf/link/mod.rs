//! Turning what the units gave into one [`Program`].

mod declarations;
mod gather;
mod merge;
mod names;
mod rust;
mod units;
mod variables;

use foldhash::HashMap;

use super::object::Scanned;
use super::store::{Declaration, Store};
use crate::model::{Program, TypeId};

/// How long a chain of references to references may be.
const MOST_HOPS: usize = 64;

/// The steps share this. Until they are merged, the records are in the order in which the input has them.
#[derive(Default)]
struct Linker {
    program: Program,
    /// The node of each record.
    nodes: Vec<TypeId>,
    /// A hash of each record's name, which in C++ may run to kilobytes.
    name_keys: Vec<u64>,
    /// The typedefs, in the order in which the input has them.
    typedefs: Vec<TypeId>,
    /// The declarations of variables that other units complete.
    declarations: HashMap<TypeId, Declaration>,
}

pub fn link(store: Store, mut objects: Vec<Scanned>) -> Program {
    let mut linker = Linker::gather(store, &mut objects);
    units::number_units(&mut linker.program, &mut objects);
    linker.add_variables(&mut objects);
    linker.name_tagged();
    linker.resolve_declarations();
    linker.program.index_elements();
    let absorbed = linker.complete_rust();
    linker.name_untagged();
    linker.merge(&absorbed, &objects)
}
