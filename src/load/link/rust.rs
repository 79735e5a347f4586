//! What rustc says only indirectly.
//!
//! It describes each variant of an enum as a struct of its own, which is no type that a user can
//! name. And it describes the unsized tail of a struct as one element, which is only told from a
//! real one by the wide pointers to that struct.

use foldhash::HashMap;

use super::names::name_key;
use crate::model::{Keyword, Language, MAX_DEPTH, Member, Program, RecordId, Type};

/// Moves each variant's fields into its enum, and marks the unsized tails. Returns the records that
/// were only variants.
pub(crate) fn complete(program: &mut Program, name_keys: &[u64]) -> Vec<RecordId> {
    let is_rust = |&id: &RecordId| program.language(id) == Language::Rust;
    let records: Vec<RecordId> = program.record_ids().filter(is_rust).collect();
    let (mut variants, mut by_name) = (Vec::new(), HashMap::<u64, Vec<_>>::default());
    for &id in &records {
        by_name.entry(name_keys[id.index()]).or_default().push(id);
        if program.body(id).keyword == Keyword::Enum {
            absorb_variants(program, id, &mut variants);
        }
    }
    // A tail that is marked is evidence about the records that end in it, and those have the longer
    // names.
    let mut pointees: Vec<String> =
        records.iter().filter_map(|&id| unsized_pointee(program, id)).collect();
    pointees.sort_unstable_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    pointees.dedup();
    for &pointee in pointees.iter().filter_map(|name| by_name.get(&name_key(name))).flatten() {
        let Some(holder) = tail_holder(program, pointee) else { continue };
        for &copy in by_name.get(&name_keys[holder.index()]).into_iter().flatten() {
            program
                .body_mut(copy)
                .members
                .last_mut()
                .into_iter()
                .for_each(|last| last.unsized_tail = true);
        }
    }
    variants
}

fn absorb_variants(program: &mut Program, id: RecordId, absorbed: &mut Vec<RecordId>) {
    let (mut members, mut places) = (Vec::new(), Vec::new());
    let own = std::mem::take(&mut program.body_mut(id).members);
    for (member, place) in own.into_iter().zip(program[id].member_places.clone()) {
        match (member.variant, &program[member.ty]) {
            (Some(variant), &Type::Record(fields))
                if program.body(fields).keyword != Keyword::Enum =>
            {
                absorbed.push(fields);
                let placed = |field: &Member| Member {
                    variant: Some(variant),
                    offset: field.offset.zip(member.offset).map(|(within, start)| start + within),
                    ..field.clone()
                };
                members.extend(program.body(fields).members.iter().map(placed));
                places.extend(&program[fields].member_places);
                program.body_mut(id).variants[variant as usize].name = member.name;
            }
            _ => {
                members.push(member);
                places.push(place);
            }
        }
    }
    program.body_mut(id).members = members.into();
    program.records[id.index()].member_places = places.into();
}

/// The name of what a wide pointer points to, unless that is a slice, whose elements are sized.
fn unsized_pointee(program: &Program, id: RecordId) -> Option<String> {
    let [data, length] = &program.body(id).members[..] else { return None };
    if (&*data.name, &*length.name) != ("data_ptr", "length") {
        return None;
    }
    let Type::Pointer { target, .. } = *program.peel(data.ty) else { return None };
    let (name, pointee) = (&program[id].name, program.spell(target, Language::Rust));
    (name.contains(&pointee) && !name.contains(&format!("[{pointee}]"))).then_some(pointee)
}

/// The record whose last member is the unsized tail of `id`: itself, or one that it ends in.
fn tail_holder(program: &Program, mut id: RecordId) -> Option<RecordId> {
    for _ in 0..MAX_DEPTH {
        let Type::Record(inner) = *program.peel(program.body(id).members.last()?.ty) else {
            return Some(id);
        };
        let is_slice = program[id].name.contains(&format!("[{}]", program[inner].name));
        if is_slice || !has_tail(program, inner) {
            return Some(id);
        }
        id = inner;
    }
    None
}

/// Whether a record's last member is marked or lies at its end, or its name has a slice or a `str`.
fn has_tail(program: &Program, id: RecordId) -> bool {
    let (name, body) = (&program[id].name, program.body(id));
    let runs_out = |last: &Member| last.unsized_tail || last.offset >= body.size;
    body.members.last().is_some_and(runs_out) || name.contains("<[") || name.contains("<str")
}
