//! Finding the definition of a type that a unit holds by value but only declares.
//!
//! To save room, gcc and clang describe a class only in the unit that has its vtable or its
//! constructor, and an opaque enum only where its constants are. The definition is found by
//! qualified name. If the candidates disagree, the type stays unknown: it is never guessed.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::files::FileOrder;
use super::identity::{Identity, Idiom, anchor};
use super::names::name_key;
use crate::load::graph::Graph;
use crate::model::{Language, Naming, Program, RecordId, Type, TypeId};

/// Replaces each declared type with its definition.
pub(crate) fn resolve(graph: &mut Graph, name_keys: &[u64], files: &FileOrder) {
    let program = &graph.program;
    let (enums, records): (Vec<_>, Vec<_>) =
        graph.declared.iter().partition(|&&(ty, _)| matches!(program[ty], Type::Enum(_)));
    let mut identity = Identity::new(program, files);
    let mut found = record_definitions(graph, &records, name_keys, files, &mut identity);
    found.extend(enum_definitions(program, &enums, &mut identity));
    found.into_iter().for_each(|(ty, definition)| graph.program.types[ty.0 as usize] = definition);
}

fn record_definitions(
    graph: &Graph,
    declared: &[(TypeId, usize)],
    name_keys: &[u64],
    files: &FileOrder,
    identity: &mut Identity<'_>,
) -> Vec<(TypeId, Type)> {
    let program = &graph.program;
    let key_of = |&(ty, _): &(TypeId, usize)| name_key(&program.spell(ty, Language::Cpp));
    let keys: Vec<u64> = declared.par_iter().with_min_len(256).map(key_of).collect();
    let mut by_name: HashMap<u64, Vec<RecordId>> =
        keys.iter().map(|&key| (key, Vec::new())).collect();
    for (id, key) in program.record_ids().zip(name_keys) {
        if let Some(found) =
            by_name.get_mut(key).filter(|_| matches!(program[id].naming, Naming::Tag(_)))
        {
            found.push(id);
        }
    }
    let mut ambiguous = HashSet::default();
    for candidates in by_name.values_mut().filter(|candidates| candidates.len() > 1) {
        ambiguous.extend(candidates.iter().map(|id| graph.record_types[id.index()]));
        candidates.sort_by_cached_key(|&id| {
            (files.rank(anchor(program, id)), Idiom::of(program, id), identity.record(id))
        });
    }
    // Two programs may each have their own type of one name.
    let mut defined_in = HashSet::default();
    if program.inputs.len() > 1 && !ambiguous.is_empty() {
        for (unit, records) in program.units.iter().zip(&graph.definitions) {
            let wanted = records.iter().filter(|ty| ambiguous.contains(ty));
            defined_in.extend(wanted.map(|&ty| (ty, unit.input)));
        }
    }
    let definition = |(&(ty, input), key): (&(TypeId, usize), &u64)| {
        let all = by_name[key].iter().copied();
        let own =
            all.clone().filter(|id| defined_in.contains(&(graph.record_types[id.index()], input)));
        Some((ty, Type::Record(agreed(program, own).or_else(|| agreed(program, all))?)))
    };
    declared.iter().zip(&keys).filter_map(definition).collect()
}

/// The first of some records, if they all have one size.
fn agreed(program: &Program, mut records: impl Iterator<Item = RecordId>) -> Option<RecordId> {
    let first = records.next()?;
    records.all(|other| program.body(other).size == program.body(first).size).then_some(first)
}

fn enum_definitions(
    program: &Program,
    declared: &[(TypeId, usize)],
    identity: &mut Identity<'_>,
) -> Vec<(TypeId, Type)> {
    let as_enum =
        |ty: TypeId| if let Type::Enum(found) = &program[ty] { Some(found) } else { None };
    let tags: HashSet<&str> =
        declared.iter().filter_map(|&(ty, _)| Some(&*as_enum(ty)?.name.text)).collect();
    let is_wanted = |&ty: &TypeId| {
        as_enum(ty)
            .is_some_and(|found| !found.values.is_empty() && tags.contains(&*found.name.text))
    };
    let mut by_name: HashMap<u64, Vec<_>> = HashMap::default();
    let all = (0..program.types.len() as u32).map(TypeId).take_while(|_| !tags.is_empty());
    for ty in all.filter(is_wanted) {
        by_name.entry(identity.spelling(ty)).or_default().push((identity.held(ty), ty));
    }
    let definition = |&(ty, _): &(TypeId, usize)| {
        let candidates = by_name.get(&identity.spelling(ty))?;
        let &(keys, first) = candidates.iter().min_by_key(|&&(keys, _)| keys)?;
        let size = as_enum(ty)?.size;
        let fits = size.is_none() || size == as_enum(first)?.size;
        let agree = candidates.iter().all(|(other, _)| other.layout == keys.layout);
        (fits && agree).then(|| (ty, program[first].clone()))
    };
    declared.iter().filter_map(definition).collect()
}
