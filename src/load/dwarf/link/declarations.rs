//! Finding the definition of a record that a unit holds by value but only declares.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::Linker;
use super::names::name_key;
use crate::model::{Keyword, Language, MAX_DEPTH, Naming, Program, RecordId, Type, TypeId};

/// What holds a declared type.
#[derive(Clone, Copy)]
enum Holder {
    Member(RecordId, usize),
    /// A region, and a variable in it.
    Variable(usize, usize),
    /// A typedef, a qualifier or an array.
    Type(TypeId),
}

struct Use {
    holder: Holder,
    declared: TypeId,
    input: Option<usize>,
}

/// The use of a declared record that `holder` makes by having the type `id`, if it makes one.
fn use_by(
    program: &Program,
    mut holder: Holder,
    mut id: TypeId,
    input: Option<usize>,
) -> Option<Use> {
    for _ in 0..MAX_DEPTH {
        let Some(inner) = program[id].inner() else { break };
        (holder, id) = (Holder::Type(id), inner);
    }
    matches!(
        program[id],
        Type::Named { keyword: Some(Keyword::Struct | Keyword::Class | Keyword::Union), .. }
    )
    .then_some(Use { holder, declared: id, input })
}

/// If the candidates differ in size, only the referring input's count. If that does not settle it, the size is unknown.
fn choose(program: &Program, candidates: &[RecordId], input: Option<usize>) -> Option<RecordId> {
    let agreed = |wanted: &dyn Fn(RecordId) -> bool| {
        let mut candidates = candidates.iter().copied().filter(|&record| wanted(record));
        let first = candidates.next()?;
        candidates
            .all(|other| program.body(other).size == program.body(first).size)
            .then_some(first)
    };
    agreed(&|record| Some(program[program[record].unit].input) == input)
        .or_else(|| agreed(&|_| true))
}

impl Linker {
    pub(super) fn resolve_declarations(&mut self) {
        let uses = self.uses();
        let declared: HashSet<TypeId> = uses.iter().map(|used| used.declared).collect();
        let key_of = |&id: &TypeId| (id, name_key(&self.program.spell(id, Language::Cpp)));
        let keys: HashMap<TypeId, u64> = declared.par_iter().map(key_of).collect();
        let mut definitions: HashMap<u64, Vec<RecordId>> =
            keys.values().map(|&key| (key, Vec::new())).collect();
        for (id, key) in self.program.record_ids().zip(&self.name_keys) {
            if let Some(found) = definitions
                .get_mut(key)
                .filter(|_| matches!(self.program[id].naming, Naming::Tag(_)))
            {
                found.push(id);
            }
        }
        let mut settled = HashSet::default();
        for Use { holder, declared, input } in uses {
            // A type that several hold goes by the first.
            if matches!(holder, Holder::Type(id) if !settled.insert(id)) {
                continue;
            }
            let Some(definition) = choose(&self.program, &definitions[&keys[&declared]], input)
            else {
                continue;
            };
            let Program { bodies, regions, types, .. } = &mut self.program;
            let held = match holder {
                Holder::Member(record, index) => {
                    Some(&mut bodies[record.index()].members[index].ty)
                }
                Holder::Variable(region, index) => Some(&mut regions[region].variables[index].ty),
                Holder::Type(id) => types[id.0 as usize].inner_mut(),
            };
            held.into_iter().for_each(|held| *held = self.nodes[definition.index()]);
        }
    }

    /// Those by members, then by variables, then by typedefs.
    fn uses(&self) -> Vec<Use> {
        let program = &self.program;
        let by_members = program.par_record_ids().flat_map_iter(|id| {
            let (members, input) =
                (program.body(id).members.iter(), Some(program[program[id].unit].input));
            members.enumerate().filter_map(move |(at, member)| {
                use_by(program, Holder::Member(id, at), member.ty, input)
            })
        });
        let by_variables =
            program.regions.par_iter().enumerate().flat_map_iter(|(index, region)| {
                region.variables.iter().enumerate().filter_map(move |(at, variable)| {
                    use_by(
                        program,
                        Holder::Variable(index, at),
                        variable.ty,
                        Some(program[variable.unit].input),
                    )
                })
            });
        let by_typedefs =
            self.typedefs.par_iter().filter_map(|&id| use_by(program, Holder::Type(id), id, None));
        by_members.chain(by_variables).chain(by_typedefs).collect()
    }
}
