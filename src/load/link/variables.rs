//! Putting the variables that the linker kept in their regions, by address.

use rayon::prelude::*;

use super::files::FileOrder;
use super::names::name_key;
use crate::load::graph::Graph;
use crate::model::{Language, Region, Variable};

/// The part of a graph that this step needs, so that it can run beside the merging of records.
pub(super) struct Variables {
    all: Vec<(Option<usize>, Variable)>,
    regions: Vec<Region>,
    /// For each unit, something to sort it by that does not depend on link order.
    unit_keys: Vec<(Language, u64)>,
}

impl Variables {
    pub(super) fn take_from(Graph { program, variables, .. }: &mut Graph) -> Variables {
        Variables {
            all: std::mem::take(variables),
            regions: std::mem::take(&mut program.regions),
            unit_keys: program.units.iter().map(|it| (it.language, name_key(&it.name))).collect(),
        }
    }

    pub(super) fn into_regions(self, files: &FileOrder) -> Vec<Region> {
        let Variables { all, mut regions, unit_keys } = self;
        let mut counts = vec![0; regions.len()];
        all.iter().filter_map(|&(region, _)| region).for_each(|region| counts[region] += 1);
        regions.iter_mut().zip(counts).for_each(|(region, count)| region.variables.reserve(count));
        for (region, variable) in all {
            if let Some(region) = region {
                regions[region].variables.push(variable);
            }
        }
        // Several units may describe one variable, and several variables may share an address.
        let tie = |it: &Variable| (files.rank(it.place), unit_keys[it.unit.0 as usize]);
        regions.par_iter_mut().for_each(|Region { variables, .. }| {
            variables.sort_by_cached_key(|variable| variable.address);
            for aliases in variables.chunk_by_mut(|a, b| a.address == b.address) {
                aliases.sort_by(|a, b| a.name.cmp(&b.name).then_with(|| tie(a).cmp(&tie(b))));
            }
            variables.dedup_by(|a, b| a.address == b.address && a.name == b.name);
        });
        regions
    }
}
