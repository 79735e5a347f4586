//! Keeping one copy of each record. A record's identity is its name with its whole layout.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::Linker;
use crate::dwarf::unit::ScannedUnit;
use crate::model::{Encoding, Keyword, MAX_DEPTH, Naming, Program, RecordId, Type, TypeId};

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    New,
    Open,
    /// With a hash of its layout.
    Done(u64),
}

impl Linker {
    /// `absorbed` marks the records that are only the variants of others.
    pub(super) fn merge<'a>(mut self, absorbed: &[bool], units: impl Iterator<Item = &'a ScannedUnit>) -> Program {
        let layouts = self.hash_layouts();
        let program = &self.program;
        let mut firsts = HashMap::with_capacity_and_hasher(layouts.len(), Default::default());
        let first_of = |id: RecordId| {
            let record = &program[id];
            let target = program[record.unit].abi.map(|abi| abi.title);
            *firsts.entry((&*record.name, layouts[id.index()], target, absorbed[id.index()])).or_insert(id)
        };
        let firsts: Vec<RecordId> = program.record_ids().map(first_of).collect();
        let mut kept: Vec<RecordId> =
            program.record_ids().filter(|id| firsts[id.index()] == *id && !absorbed[id.index()]).collect();
        kept.sort_by_key(|&id| program[id].depth);
        let mut numbers = vec![None; firsts.len()];
        for (number, id) in kept.iter().enumerate() {
            numbers[id.index()] = Some(RecordId(number as u32));
        }

        let Linker { mut program, nodes, .. } = self;
        let mut records = std::mem::take(&mut program.records);
        for (index, first) in firsts.iter().enumerate() {
            let node = nodes[index].0 as usize;
            program.types[node] = match (numbers[first.index()], records[index].naming) {
                (Some(number), _) => Type::Record(number),
                (None, Naming::Tag(tag)) if matches!(program[tag], Type::Named { .. }) => program[tag].clone(),
                (None, _) => Type::Unknown,
            };
            if first.index() != index {
                let (typedefs, source) = (std::mem::take(&mut records[index].typedefs), records[index].source.take());
                let first = &mut records[first.index()];
                first.typedefs.extend(typedefs);
                first.source = first.source.take().or(source);
            }
        }
        program.records = kept.iter().map(|id| std::mem::take(&mut records[id.index()])).collect();
        list_rivals(&mut program, units);
        program
    }

    /// Hashes each record's layout and finds its depth, inner records first. A member that makes a record hold itself,
    /// or nest too deeply, loses its type.
    fn hash_layouts(&mut self) -> Vec<u64> {
        let program = &mut self.program;
        let mut visits = vec![Visit::New; program.records.len()];
        let mut damaged = None;
        let mut stack = Vec::new();
        for start in program.record_ids() {
            stack.extend((visits[start.index()] == Visit::New).then_some((start, 0)));
            while let Some((id, index)) = stack.pop() {
                visits[id.index()] = Visit::Open;
                let Some(member) = program[id].members.get(index) else {
                    visits[id.index()] = Visit::Done(hash_layout(program, id, &visits));
                    continue;
                };
                let inner = program
                    .layers(member.ty)
                    .last()
                    .and_then(|ty| if let Type::Record(inner) = ty { Some(*inner) } else { None });
                match inner.map(|inner| (inner, visits[inner.index()], program[inner].depth + 1)) {
                    Some((inner, Visit::New, _)) => {
                        stack.extend([(id, index), (inner, 0)]);
                        continue;
                    }
                    Some((_, Visit::Done(_), depth)) if (depth as usize) < MAX_DEPTH => {
                        program.records[id.index()].depth = program[id].depth.max(depth);
                    }
                    Some(_) => {
                        program.records[id.index()].members[index].ty = TypeId::UNKNOWN;
                        damaged.get_or_insert(id);
                    }
                    None => {}
                }
                stack.push((id, index + 1));
            }
        }
        if let Some(id) = damaged {
            let name = crate::text::shortened(&program[id].name, 200);
            program.problems.push(format!(
                "{name} holds itself, or types nested more than {MAX_DEPTH} deep. Rebuild the file or fetch it again"
            ));
        }
        visits.into_iter().map(|visit| if let Visit::Done(hash) = visit { hash } else { 0 }).collect()
    }
}

/// Leaves out how members' types are spelled, which differs from compiler to compiler and between C and C++.
fn hash_layout(program: &Program, id: RecordId, visits: &[Visit]) -> u64 {
    let record = &program[id];
    let mut hasher = FixedState::default().build_hasher();
    // gcc repeats a member's alignment on its record, and clang does not.
    let align = record.members.iter().map(|member| member.align).fold(record.align, Option::max);
    (record.keyword == Keyword::Union, record.size, align, record.depth).hash(&mut hasher);
    record.variants.iter().for_each(|variant| (&variant.name, variant.discriminant).hash(&mut hasher));
    for member in &record.members {
        let name = if member.role == crate::model::Role::Field { &*member.name } else { "" };
        (name, member.role, member.offset, member.width, member.variant).hash(&mut hasher);
        for layer in program.layers(member.ty) {
            match layer {
                Type::Array { extent, vector, .. } => (0u8, extent, vector).hash(&mut hasher),
                Type::Scalar { size, encoding, .. } => {
                    (1u8, size, matches!(encoding, Encoding::Float | Encoding::Complex)).hash(&mut hasher)
                }
                Type::Enum(enumeration) => (2u8, enumeration.size).hash(&mut hasher),
                Type::Pointer { size, .. } => (3u8, size).hash(&mut hasher),
                Type::Record(inner) => {
                    (4u8, if let Visit::Done(hash) = visits[inner.index()] { hash } else { 0 }).hash(&mut hasher)
                }
                _ => {}
            }
        }
    }
    hasher.finish()
}

/// Where one declaration has several layouts, lists the units that have each.
fn list_rivals<'a>(program: &mut Program, units: impl Iterator<Item = &'a ScannedUnit>) {
    let mut firsts = HashMap::with_capacity_and_hasher(program.records.len(), Default::default());
    let mut has_rival = vec![false; program.records.len()];
    for id in program.record_ids() {
        let Some(source) = &program[id].source else { continue };
        let first = *firsts.entry((&*program[id].name, source.line)).or_insert(id);
        if first != id {
            (has_rival[first.index()], has_rival[id.index()]) = (true, true);
        }
    }
    if !has_rival.contains(&true) {
        return;
    }
    let rival_of =
        |ty: &Type| if let &Type::Record(id) = ty { Some(id).filter(|id| has_rival[id.index()]) } else { None };
    let rivals: Vec<Option<RecordId>> = program.types.iter().map(rival_of).collect();
    for unit in units {
        for id in unit.records.iter().filter_map(|node| rivals[node.0 as usize]) {
            let listed = &mut program.records[id.index()].rival_units;
            listed.extend((listed.last() != Some(&unit.id)).then_some(unit.id));
        }
    }
}
