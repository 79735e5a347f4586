//! Naming records: by tag, by typedef, or by what they are the type of.

use rayon::prelude::*;

use super::Linker;
use crate::model::{Language, Naming, Program, RecordId, Type, TypeId};
use crate::text::shortened;

/// The longest that the description of a nested record grows.
const MOST_LABEL: usize = 1000;

/// What a record without a tag is declared as part of, the best kind first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owner<'p> {
    Typedef(usize, TypeId),
    Member(RecordId, usize),
    PointerTypedef(usize, TypeId),
    Variable(&'p str),
    Nothing,
}

impl Linker {
    pub(super) fn name_tagged(&mut self) {
        let program = &self.program;
        let name = |id: usize| match (program.records[id].naming, program[program.records[id].unit].language) {
            (Naming::Tag(tag), language) => match &program[tag] {
                Type::Named { name, .. } => program.qualified(name, language).into(),
                _ => program.spell(tag, Language::Cpp).into(),
            },
            _ => Box::default(),
        };
        let names: Vec<Box<str>> = (0..program.records.len()).into_par_iter().map(name).collect();
        self.program.records.iter_mut().zip(names).for_each(|(record, name)| record.name = name);
    }

    pub(super) fn name_untagged(&mut self) {
        self.attach_typedefs();
        let program = &self.program;
        let mut owners = vec![Owner::Nothing; program.records.len()];
        let mut offer = |ty: TypeId, owner: &dyn Fn(bool) -> Owner<'static>| {
            let (base, itself) = program.specifier(ty);
            if let Type::Record(id) = program[base] {
                owners[id.index()] = owners[id.index()].min(owner(itself));
            }
        };
        for (order, &typedef) in self.typedefs.iter().enumerate() {
            let owner =
                |itself| if itself { Owner::Typedef(order, typedef) } else { Owner::PointerTypedef(order, typedef) };
            program[typedef].inner().into_iter().for_each(|target| offer(target, &owner));
        }
        for id in program.record_ids() {
            program[id]
                .members
                .iter()
                .enumerate()
                .for_each(|(index, member)| offer(member.ty, &|_| Owner::Member(id, index)));
        }
        for variable in program.regions.iter().flat_map(|region| &region.variables) {
            if let Type::Record(id) = program[program.specifier(variable.ty).0] {
                owners[id.index()] = owners[id.index()].min(Owner::Variable(&variable.name));
            }
        }
        let untagged = (0..program.records.len() as u32)
            .into_par_iter()
            .map(RecordId)
            .filter(|&id| !matches!(program[id].naming, Naming::Tag(_)));
        let named = |id: RecordId| match owners[id.index()] {
            Owner::Typedef(_, typedef) => (id, Naming::Typedef(typedef), label(program, &owners, id)),
            Owner::Member(..) => (id, Naming::Member, label(program, &owners, id)),
            _ => (id, Naming::Nameless, label(program, &owners, id)),
        };
        for (id, naming, name) in untagged.map(named).collect::<Vec<_>>() {
            let record = &mut self.program.records[id.index()];
            (record.naming, record.name) = (naming, name.into());
        }
    }

    /// Lists with each record the typedefs of it that are not members of a class.
    fn attach_typedefs(&mut self) {
        let program = &self.program;
        let tag_of = |id: RecordId| if let Naming::Tag(tag) = program[id].naming { Some((tag, id)) } else { None };
        let in_c = program.record_ids().rev().filter(|&id| program[program[id].unit].language == Language::C);
        let by_tag: foldhash::HashMap<TypeId, RecordId> = in_c.filter_map(tag_of).collect();
        let attachment = |&typedef: &TypeId| {
            let Type::Typedef { name, target, .. } = &program[typedef] else { return None };
            let in_class = name.scope.is_some_and(|scope| !matches!(program[scope], Type::Named { keyword: None, .. }));
            let base = program.specifier(*target).0;
            let record = match (program.peel(typedef), &program[base]) {
                _ if in_class => None,
                (&Type::Record(record), _) | (_, &Type::Record(record)) => Some(record),
                _ => by_tag.get(&base).copied(),
            };
            Some((record?, typedef))
        };
        for (record, typedef) in self.typedefs.par_iter().with_min_len(1024).filter_map(attachment).collect::<Vec<_>>()
        {
            self.program.records[record.index()].typedefs.push(typedef);
        }
    }
}

/// `sample_t`, `packet.header`, `packet.(union)`, `*handle_t`, `typeof(config)` or `main::(anonymous struct)`.
fn label(program: &Program, owners: &[Owner<'_>], mut id: RecordId) -> String {
    let mut path = String::new();
    let stem = loop {
        let record = &program[id];
        let language = program[record.unit].language;
        match owners[id.index()] {
            _ if matches!(record.naming, Naming::Tag(_)) => break record.name.to_string(),
            Owner::Typedef(_, typedef) => break program.spell(typedef, language),
            Owner::PointerTypedef(_, typedef) => break format!("*{}", program.spell(typedef, language)),
            Owner::Variable(name) => break format!("typeof({name})"),
            Owner::Member(parent, index) if path.len() < MOST_LABEL => {
                path = match &*program[parent].members[index].name {
                    "" => format!(".({}){path}", record.keyword.as_str()),
                    name => format!(".{}{path}", shortened(name, MOST_LABEL)),
                };
                id = parent;
            }
            _ => {
                let scope = record.scope.map_or(String::new(), |scope| program.spell(scope, Language::Cpp) + "::");
                break format!("{scope}(anonymous {})", record.keyword.as_str());
            }
        }
    };
    stem + &path
}
