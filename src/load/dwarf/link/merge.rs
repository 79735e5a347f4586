//! Keeping one copy of each record. A record's identity is its name with its whole layout.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::OnceLock;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use rayon::prelude::*;

use super::Linker;
use crate::load::dwarf::object::Scanned;
use crate::load::dwarf::unit::ScannedUnit;
use crate::model::{
    BodyId, Encoding, Keyword, MAX_DEPTH, Naming, Program, RecordId, Role, Type, TypeId,
};
use crate::problem::Problem;
use crate::text::shortened;

impl Linker {
    /// `absorbed` marks the records that are only the variants of others.
    pub(super) fn merge(mut self, absorbed: &[bool], objects: &[Scanned]) -> Program {
        let mut namesakes =
            self.repeated(self.program.record_ids(), |id| Some(self.name_keys[id.index()]));
        find_depths(&mut self.program);
        let firsts = self.firsts(&namesakes, absorbed);
        let is_kept = |id: &RecordId| firsts[id.index()] == *id && !absorbed[id.index()];
        for &copy in namesakes.iter().filter(|id| firsts[id.index()] != **id) {
            let records = &mut self.program.records;
            let (typedefs, source) = (
                std::mem::take(&mut records[copy.index()].typedefs),
                records[copy.index()].place.take(),
            );
            let first = &mut records[firsts[copy.index()].index()];
            first.typedefs.extend(typedefs);
            first.place = first.place.take().or(source);
        }
        namesakes.retain(is_kept);
        let declaration = |id: RecordId| {
            Some((self.name_keys[id.index()], self.program.source(self.program[id].place)?.line))
        };
        let rivals = self.repeated(namesakes.into_iter(), declaration);
        self.list_units(&rivals, &firsts, objects);
        let kept = self.program.record_ids().filter(is_kept);
        let kept = kept.map(|id| (self.program.body(id).depth, id)).collect();
        self.renumber(kept, &firsts)
    }

    /// Those of some records that share their key with another, in order.
    fn repeated<K: Hash + Eq>(
        &self,
        ids: impl Iterator<Item = RecordId>,
        key: impl Fn(RecordId) -> Option<K>,
    ) -> Vec<RecordId> {
        let mut firsts = HashMap::with_capacity_and_hasher(ids.size_hint().0, Default::default());
        let mut is_repeated = vec![false; self.program.records.len()];
        for (id, key) in ids.filter_map(|id| Some((id, key(id)?))) {
            let first = *firsts.entry(key).or_insert(id);
            if first != id {
                (is_repeated[first.index()], is_repeated[id.index()]) = (true, true);
            }
        }
        self.program.record_ids().filter(|id| is_repeated[id.index()]).collect()
    }

    /// For each record, the first with its identity.
    fn firsts(&self, namesakes: &[RecordId], absorbed: &[bool]) -> Vec<RecordId> {
        let program = &self.program;
        let layouts = vec![OnceLock::new(); program.records.len()];
        let identity = |&id: &RecordId| {
            let target = program[program[id].unit].abi.map(|abi| abi.title);
            (
                self.name_keys[id.index()],
                layout_key(program, id, &layouts),
                target,
                absorbed[id.index()],
            )
        };
        let mut firsts: Vec<RecordId> = program.record_ids().collect();
        let mut known = HashMap::with_capacity_and_hasher(namesakes.len(), Default::default());
        for (&id, identity) in
            namesakes.iter().zip(namesakes.par_iter().map(identity).collect::<Vec<_>>())
        {
            firsts[id.index()] = *known.entry(identity).or_insert(id);
        }
        firsts
    }

    /// Where one declaration has several layouts, lists the units that have each.
    fn list_units(&mut self, rivals: &[RecordId], firsts: &[RecordId], objects: &[Scanned]) {
        if rivals.is_empty() {
            return;
        }
        let mut by_node = vec![None; self.program.types.len()];
        for (node, first) in
            self.nodes.iter().zip(firsts).filter(|(_, first)| rivals.binary_search(first).is_ok())
        {
            by_node[node.0 as usize] = Some(*first);
        }
        let in_unit = |unit: &ScannedUnit| -> Vec<_> {
            unit.records
                .iter()
                .filter_map(|node| Some((by_node[node.0 as usize]?, unit.id)))
                .collect()
        };
        let units = objects.par_iter().flat_map(|object| &object.units);
        for (id, unit) in units.flat_map_iter(in_unit).collect::<Vec<_>>() {
            let listed = &mut self.program.records[id.index()].rival_units;
            listed.extend((listed.last() != Some(&unit)).then_some(unit));
        }
    }

    /// Keeps these records, each given with its depth, and points every node at its first copy.
    fn renumber(self, mut kept: Vec<(u32, RecordId)>, firsts: &[RecordId]) -> Program {
        let Linker { mut program, nodes, .. } = self;
        kept.sort_by_key(|&(depth, _)| depth);
        let mut numbers = vec![None; firsts.len()];
        for (number, (_, id)) in kept.iter().enumerate() {
            numbers[id.index()] = Some(RecordId(number as u32));
        }
        for ((id, node), first) in program.record_ids().zip(nodes).zip(firsts) {
            let name = || match program[id].naming {
                Naming::Tag(tag) if matches!(program[tag], Type::Named { .. }) => {
                    program[tag].clone()
                }
                _ => Type::Unknown,
            };
            program.types[node.0 as usize] = numbers[first.index()].map_or_else(name, Type::Record);
        }
        let mut records: Vec<_> =
            std::mem::take(&mut program.records).into_iter().map(Some).collect();
        program.records = kept.iter().filter_map(|(_, id)| records[id.index()].take()).collect();
        let mut bodies = std::mem::take(&mut program.bodies);
        for record in &mut program.records {
            program.bodies.push(std::mem::take(&mut bodies[record.body.index()]));
            record.body = BodyId(program.bodies.len() as u32 - 1);
        }
        program
    }
}

/// Finds each record's depth, inner records first. A member that makes a record hold itself, or nest too deeply, loses
/// its type.
fn find_depths(program: &mut Program) {
    #[derive(Clone, Copy, PartialEq)]
    enum Visit {
        New,
        Open,
        Done(u32),
    }
    let mut visits = vec![Visit::New; program.records.len()];
    let (mut damaged, mut stack) = (None, Vec::new());
    for start in program.record_ids() {
        stack.extend((visits[start.index()] == Visit::New).then_some((start, 0, 0)));
        'record: while let Some((id, from, mut depth)) = stack.pop() {
            visits[id.index()] = Visit::Open;
            for index in from..program.body(id).members.len() {
                let Some((inner, _)) = program.held(program.body(id).members[index].ty) else {
                    continue;
                };
                match visits[inner.index()] {
                    Visit::New => {
                        stack.extend([(id, index, depth), (inner, 0, 0)]);
                        continue 'record;
                    }
                    Visit::Done(within) if within as usize + 1 < MAX_DEPTH => {
                        depth = depth.max(within + 1)
                    }
                    _ => {
                        program.bodies[id.index()].members[index].ty = TypeId::UNKNOWN;
                        damaged.get_or_insert(id);
                    }
                }
            }
            (program.bodies[id.index()].depth, visits[id.index()]) = (depth, Visit::Done(depth));
        }
    }
    if let Some(id) = damaged {
        let name = shortened(&program[id].name, 200);
        program.problems.push(Problem::Nesting { record: name.into(), limit: MAX_DEPTH });
    }
}

/// Leaves out how members' types are spelled, which differs from compiler to compiler and between C and C++.
fn layout_key(program: &Program, id: RecordId, known: &[OnceLock<u64>]) -> u64 {
    if let Some(&key) = known[id.index()].get() {
        return key;
    }
    let body = program.body(id);
    let mut hasher = FixedState::default().build_hasher();
    // gcc repeats a member's alignment on its record, and clang does not.
    let align = body.members.iter().map(|member| member.align).fold(body.align, Option::max);
    (body.keyword == Keyword::Union, body.size, align, body.depth).hash(&mut hasher);
    body.variants
        .iter()
        .for_each(|variant| (&variant.name, variant.discriminant).hash(&mut hasher));
    for member in body.members.iter() {
        let name = if member.role == Role::Field { &*member.name } else { "" };
        (name, member.role, member.offset, member.width, member.variant).hash(&mut hasher);
        for layer in program.layers(member.ty) {
            match layer {
                Type::Array { extent, vector, .. } => (0u8, extent, vector).hash(&mut hasher),
                Type::Scalar { size, encoding, .. } => {
                    (1u8, size, matches!(encoding, Encoding::Float | Encoding::Complex))
                        .hash(&mut hasher)
                }
                Type::Enum(enumeration) => (2u8, enumeration.size).hash(&mut hasher),
                Type::Pointer { size, .. } => (3u8, size).hash(&mut hasher),
                _ => {}
            }
        }
        program
            .held(member.ty)
            .map(|(inner, _)| layout_key(program, inner, known))
            .hash(&mut hasher);
    }
    *known[id.index()].get_or_init(|| hasher.finish())
}
