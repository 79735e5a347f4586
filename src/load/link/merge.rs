//! Keeping one copy of each declaration, and putting the records in their final order.

use std::cmp::Reverse;
use std::hash::Hash;

use foldhash::HashMap;
use rayon::prelude::*;

use super::files::FileOrder;
use super::identity::{self, Candidate, Identity, Idiom, anchor};
use crate::load::graph::{Graph, drop_aside};
use crate::model::{BodyId, Naming, Program, RecordId, Type, UnitId};

/// Merges the copies of each record, and drops those in `left_out`.
pub(crate) fn merge(
    graph: &mut Graph,
    name_keys: &[u64],
    left_out: &[RecordId],
    files: &FileOrder,
) {
    let program = &graph.program;
    // For each record, the copy that is kept in its place.
    let mut kept_as: Vec<Option<RecordId>> = program.record_ids().map(Some).collect();
    left_out.iter().for_each(|id| kept_as[id.index()] = None);
    let all = program.record_ids().filter(|id| kept_as[id.index()].is_some());
    let namesakes = groups(all, |id| name_keys[id.index()]).concat();
    let site = |id: RecordId| {
        let target = program[program[id].unit].abi.map(|abi| abi.title);
        (name_keys[id.index()], files.line(anchor(program, id)), target)
    };
    let mut sites = groups(namesakes.iter().copied(), site);

    // What orders two declarations that have the same name and place.
    let mut ties = vec![0; program.records.len()];
    let mut pods = Vec::new();
    for candidates in &mut candidates(program, &mut sites, files) {
        for copies in identity::declarations(candidates) {
            let shown = &copies[0];
            copies.iter().for_each(|copy| kept_as[copy.id.index()] = Some(shown.id));
            ties[shown.id.index()] = shown.keys.exact;
            pods.extend(
                copies.iter().map(|copy| program.body(copy.id).pod).max().zip(Some(shown.id)),
            );
        }
    }
    let is_kept = |id: &RecordId| kept_as[id.index()] == Some(*id);
    let placed = namesakes.into_iter().filter(|id| is_kept(id) && program[*id].place.is_some());
    let rivals = groups(placed, |id| (name_keys[id.index()], files.line(program[id].place)));
    let order = |id: RecordId| {
        let (record, depth) = (&program[id], program.body(id).depth);
        let unit = &program[record.unit];
        let tie = (name_keys[id.index()], unit.abi.map(|abi| abi.title));
        ((depth, files.rank(record.place), tie), id)
    };
    let mut kept: Vec<_> = program.par_record_ids().filter(is_kept).map(order).collect();
    kept.par_sort_by(|(a, first), (b, second)| {
        let last = |&id: &RecordId| (files.rank(anchor(program, id)), ties[id.index()]);
        a.cmp(b).then_with(|| last(first).cmp(&last(second)))
    });
    let kept = kept.into_iter().map(|(_, id)| id).collect();

    pods.into_iter().for_each(|(pod, id)| graph.program.body_mut(id).pod = pod);
    list_rival_units(graph, &rivals.concat(), &kept_as);
    renumber(graph, kept, &kept_as);
}

/// The groups of two or more records that have the same key.
pub(crate) fn groups<K: Hash + Eq>(
    ids: impl Iterator<Item = RecordId>,
    mut key: impl FnMut(RecordId) -> K,
) -> Vec<Vec<RecordId>> {
    let capacity = ids.size_hint().1.unwrap_or(0);
    // Most keys have one record, so a list is made only for the second.
    let mut firsts = HashMap::with_capacity_and_hasher(capacity, Default::default());
    let mut groups: Vec<Vec<RecordId>> = Vec::new();
    for id in ids {
        let (first, group) = firsts.entry(key(id)).or_insert((id, None::<u32>));
        if *first != id {
            let group = *group.get_or_insert(groups.len() as u32) as usize;
            groups.extend((group == groups.len()).then(|| vec![*first]));
            groups[group].push(id);
        }
    }
    groups
}

/// The keys of the records at each site.
fn candidates(
    program: &Program,
    sites: &mut [Vec<RecordId>],
    files: &FileOrder,
) -> Vec<Vec<Candidate>> {
    let share = sites.len().div_ceil(rayon::current_num_threads()).max(1);
    let of_sites = |sites: &mut [Vec<RecordId>]| {
        let mut identity = Identity::new(program, files);
        let of_site = |site: &mut Vec<RecordId>| {
            // Copies may differ in what identity leaves out. The first in this order is shown.
            site.sort_by_key(|&id| {
                (
                    program.body(id).keyword as u8,
                    Reverse(program[id].place.map(|place| files.rank(Some(place)))),
                )
            });
            let candidate = |&id: &RecordId| Candidate {
                id,
                keys: identity.record(id),
                idiom: Idiom::of(program, id),
            };
            site.iter().map(candidate).collect()
        };
        sites.iter_mut().map(of_site).collect::<Vec<_>>()
    };
    sites.par_chunks_mut(share).flat_map_iter(of_sites).collect()
}

/// Lists the units that define each of `rivals`, so that a conflict between them can be named.
fn list_rival_units(graph: &mut Graph, rivals: &[RecordId], kept_as: &[Option<RecordId>]) {
    if rivals.is_empty() {
        return;
    }
    let Graph { program, record_types, definitions, .. } = graph;
    let rivals: foldhash::HashSet<_> = rivals.iter().collect();
    let mut by_type = vec![None; program.types.len()];
    for (ty, kept) in record_types.iter().zip(kept_as) {
        by_type[ty.0 as usize] = kept.filter(|kept| rivals.contains(kept));
    }
    let mut units: Vec<UnitId> = (0..program.units.len() as u32).map(UnitId).collect();
    units.sort_by_key(|&unit| &program[unit].name);
    let in_unit = |&unit: &UnitId| {
        let (records, by_type) = (definitions[unit.0 as usize].iter(), &by_type);
        records.filter_map(move |ty| Some((by_type[ty.0 as usize]?, unit)))
    };
    for (id, unit) in units.par_iter().flat_map_iter(in_unit).collect::<Vec<_>>() {
        let listed = &mut program.records[id.index()].rival_units;
        listed.extend((listed.last() != Some(&unit)).then_some(unit));
    }
}

/// Keeps these records in this order, and points every type at the copy that is kept.
fn renumber(graph: &mut Graph, kept: Vec<RecordId>, kept_as: &[Option<RecordId>]) {
    let program = &mut graph.program;
    let mut numbers = vec![None; kept_as.len()];
    kept.iter().zip(0..).for_each(|(id, number)| numbers[id.index()] = Some(RecordId(number)));
    let renumbered = |id: RecordId| numbers[kept_as[id.index()]?.index()];
    // What still refers to a record that is left out knows it by name.
    let name = |id: RecordId| match program[id].naming {
        Naming::Tag(tag) if matches!(program[tag], Type::Named { .. }) => program[tag].clone(),
        _ => Type::Unknown,
    };
    let left_out = program.record_ids().filter(|id| kept_as[id.index()].is_none());
    let names: HashMap<RecordId, Type> = left_out.map(|id| (id, name(id))).collect();
    program.types.par_iter_mut().with_min_len(4096).for_each(|ty| {
        if let Type::Record(id) = *ty {
            *ty = renumbered(id).map_or_else(|| names[&id].clone(), Type::Record);
        }
    });

    let mut records: Vec<_> = std::mem::take(&mut program.records).into_iter().map(Some).collect();
    program.records = kept.iter().filter_map(|id| records[id.index()].take()).collect();
    let mut bodies = std::mem::replace(&mut program.bodies, Vec::with_capacity(kept.len()));
    let mut body_numbers = vec![None; bodies.len()];
    for record in &mut program.records {
        let old = record.body.index();
        record.body = *body_numbers[old].get_or_insert_with(|| {
            program.bodies.push(std::mem::take(&mut bodies[old]));
            BodyId(program.bodies.len() as u32 - 1)
        });
    }
    drop_aside((records, bodies));
}
