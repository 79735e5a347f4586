//! Finding the definition of a record that a unit holds by value but only declares.

use foldhash::HashMap;

use super::Linker;
use crate::model::{Keyword, Language, Naming, Program, RecordId, Type, TypeId};

/// The definitions of each tag, in the order of the input.
struct Definitions<'p> {
    program: &'p Program,
    by_name: HashMap<&'p str, Vec<RecordId>>,
    /// The same lists by the declaration's node, which saves spelling its name again.
    by_node: HashMap<TypeId, Vec<RecordId>>,
}

impl Definitions<'_> {
    /// The definition of a declared type. If there are several of different sizes, only the referring input's count;
    /// if that does not settle it, the size is unknown.
    fn find(&mut self, id: TypeId, input: Option<usize>) -> Option<RecordId> {
        let program = self.program;
        let Type::Named { keyword: Some(Keyword::Struct | Keyword::Class | Keyword::Union), name } = &program[id]
        else {
            return None;
        };
        let spelled = || self.by_name.get(&*program.qualified(name, Language::Cpp)).cloned().unwrap_or_default();
        let candidates = self.by_node.entry(id).or_insert_with(spelled);
        let agreed = |wanted: &dyn Fn(RecordId) -> bool| {
            let mut candidates = candidates.iter().copied().filter(|&record| wanted(record));
            let first = candidates.next()?;
            candidates.all(|other| program[other].size == program[first].size).then_some(first)
        };
        agreed(&|record| Some(program[program[record].unit].input) == input).or_else(|| agreed(&|_| true))
    }
}

impl Linker {
    pub(super) fn resolve_declarations(&mut self) {
        let program = &self.program;
        let mut definitions = Definitions { program, by_name: HashMap::default(), by_node: HashMap::default() };
        for id in program.record_ids().filter(|&id| matches!(program[id].naming, Naming::Tag(_))) {
            definitions.by_name.entry(&program[id].name).or_default().push(id);
        }
        let mut visited = vec![false; program.types.len()];
        // The typedefs, qualifiers and arrays whose inner type is to be replaced.
        let mut inner_changes = Vec::new();
        let mut resolve = |start: TypeId, input: Option<usize>| {
            let (mut holder, mut id) = (None, start);
            while let Some(inner) = program[id].inner() {
                if std::mem::replace(&mut visited[id.0 as usize], true) {
                    return start;
                }
                (holder, id) = (Some(id), inner);
            }
            match (holder, definitions.find(id, input).map(|record| self.nodes[record.index()])) {
                (None, Some(definition)) => return definition,
                (Some(holder), Some(definition)) => inner_changes.push((holder, definition)),
                _ => {}
            }
            start
        };
        let members =
            program.records.iter().flat_map(|record| record.members.iter().map(|member| (member.ty, record.unit)));
        let variables =
            program.regions.iter().flat_map(|region| &region.variables).map(|variable| (variable.ty, variable.unit));
        let resolved: Vec<TypeId> =
            members.chain(variables).map(|(ty, unit)| resolve(ty, Some(program[unit].input))).collect();
        for &typedef in &self.typedefs {
            resolve(typedef, None);
        }

        let Program { records, regions, types, .. } = &mut self.program;
        let members = records.iter_mut().flat_map(|record| &mut record.members).map(|member| &mut member.ty);
        let variables = regions.iter_mut().flat_map(|region| &mut region.variables).map(|variable| &mut variable.ty);
        members.chain(variables).zip(resolved).for_each(|(ty, resolved)| *ty = resolved);
        for (holder, definition) in inner_changes {
            if let Type::Typedef { target, .. } | Type::Qualified { target, .. } | Type::Array { element: target, .. } =
                &mut types[holder.0 as usize]
            {
                *target = definition;
            }
        }
    }
}
