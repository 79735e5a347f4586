//! Turning an unlinked [`Graph`] into a [`Program`]. Nothing here knows a format.
//!
//! The graph has its types in an order that depends on link order and on thread scheduling, and may
//! have any number of copies of each. So no step takes "the first" of anything: each choice is made
//! by name, by place in the source, or by content. [`identity`] defines which records are the same.

mod aliases;
mod declarations;
mod files;
mod identity;
mod merge;
mod names;
mod nesting;
mod owners;
mod rust;
mod sets;
mod twins;
mod variables;

use std::cmp::Reverse;

use self::variables::Variables;
use super::graph::{Graph, drop_aside};
use crate::model::Program;

pub(crate) fn link(mut graph: Graph) -> Program {
    let files = &files::list(&mut graph);
    choose_input_abis(&mut graph);
    let mut name_keys = names::name_tagged(&mut graph.program);
    declarations::resolve(&mut graph, &name_keys, files);
    let mut left_out = twins::separate(&mut graph, files);
    name_keys.resize(graph.program.records.len(), 0);
    graph.program.index_elements();
    left_out.extend(rust::complete(&mut graph.program, &name_keys));
    let too_deep = nesting::find_depths(&mut graph.program, files);
    names::name_untagged(&mut graph, &mut name_keys, files);
    graph.program.problems.extend(nesting::problem(&graph.program, &too_deep));
    let variables = Variables::take_from(&mut graph);
    let settle_records = || {
        merge::merge(&mut graph, &name_keys, &left_out, files);
        aliases::attach(&mut graph, files);
    };
    let regions = rayon::join(settle_records, || variables.into_regions(files)).1;
    let mut program = std::mem::take(&mut graph.program);
    program.regions = regions;
    drop_aside(graph);
    program
}

/// Gives each input the rules that most of its records were compiled under.
fn choose_input_abis(Graph { program, definitions, .. }: &mut Graph) {
    let mut votes = foldhash::HashMap::<_, usize>::default();
    for (unit, records) in program.units.iter().zip(definitions) {
        *votes.entry((unit.input, unit.abi)).or_default() += records.len();
    }
    let mut votes: Vec<_> = votes.into_iter().collect();
    votes.sort_by_key(|&((_, abi), count)| (count, Reverse(identity::abi_order(abi))));
    votes.into_iter().for_each(|((input, abi), _)| program.inputs[input].abi = abi);
}
