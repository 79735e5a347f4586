//! What a unit's `DW_AT_producer` says.
//!
//! gcc records its flags there, which can run to a kilobyte. A build has few distinct ones, so each
//! thread works them out once.

use foldhash::HashMap;

use crate::abi::{Abi, Compiler, Machine};
use crate::text::clean;

#[derive(Clone, Copy)]
pub(crate) struct Producer {
    pub compiler: Compiler,
    pub abi: Option<Abi>,
    /// Whether it was told to describe no types, as by `-g1`.
    pub minimal: bool,
}

#[derive(Default)]
pub(crate) struct Producers(HashMap<(Machine, u64), Producer>);

impl Producers {
    pub(crate) fn get(&mut self, machine: Machine, text: &[u8]) -> Producer {
        *self.0.entry((machine, xxhash_rust::xxh3::xxh3_64(text))).or_insert_with(|| {
            let text = clean(text);
            Producer {
                compiler: Compiler::of(&text),
                abi: machine.abi_for(&text),
                minimal: ["-g1", "-gline-tables-only"]
                    .iter()
                    .any(|flag| text.contains(flag) && text.split(' ').any(|word| word == *flag)),
            }
        })
    }
}
