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

use std::cmp::Reverse;

use rayon::prelude::*;

use self::files::FileOrder;
use super::graph::Graph;
use crate::model::{Program, Variable};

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
    merge::merge(&mut graph, &name_keys, &left_out, files);
    aliases::attach(&mut graph, files);
    fill_regions(&mut graph.program, graph.variables, files);
    graph.program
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

/// Puts the variables that the linker kept in their regions, by address.
fn fill_regions(
    program: &mut Program,
    variables: Vec<(Option<usize>, Variable)>,
    files: &FileOrder,
) {
    let mut counts = vec![0; program.regions.len()];
    variables.iter().filter_map(|&(region, _)| region).for_each(|region| counts[region] += 1);
    let mut lists: Vec<Vec<Variable>> = counts.into_iter().map(Vec::with_capacity).collect();
    for (region, variable) in variables {
        region
            .into_iter()
            .zip([variable])
            .for_each(|(region, variable)| lists[region].push(variable));
    }
    // Several units may describe one variable, and several variables may share an address.
    let tie = |variable: &Variable| {
        let unit = &program[variable.unit];
        (files.rank(variable.place), unit.language, &unit.name)
    };
    lists.par_iter_mut().for_each(|list| {
        list.sort_by_cached_key(|variable| variable.address);
        for aliases in list.chunk_by_mut(|a, b| a.address == b.address) {
            aliases.sort_by(|a, b| a.name.cmp(&b.name).then_with(|| tie(a).cmp(&tie(b))));
        }
        list.dedup_by(|later, first| later.address == first.address && later.name == first.name);
    });
    program.regions.iter_mut().zip(lists).for_each(|(region, list)| region.variables = list);
}
