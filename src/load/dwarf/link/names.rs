//! Naming records: by tag, by typedef, or by what they are the type of.

use rayon::prelude::*;

use super::Linker;
use crate::model::{Language, Naming, Program, Record, RecordId, Type, TypeId};
use crate::text::shortened;

/// The longest that the description of a nested record grows.
const MOST_LABEL: usize = 1000;

/// What a record without a tag is declared as part of, the best kind first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Owner {
    Typedef(usize, TypeId),
    Member(RecordId, usize),
    PointerTypedef(usize, TypeId),
    /// A region, and the variable in it that is first by name.
    Variable(usize, usize),
    Nothing,
}

pub fn name_key(name: &str) -> u64 {
    xxhash_rust::xxh3::xxh3_64(name.as_bytes())
}

impl Linker {
    pub(super) fn name_tagged(&mut self) {
        self.name_keys = vec![0; self.program.records.len()];
        self.rename(|program, id| {
            let Naming::Tag(tag) = program[id].naming else { return None };
            Some(match &program[tag] {
                Type::Named { name, .. } => program.qualified(name, program.language(id)),
                _ => program.spell(tag, Language::Cpp),
            })
        });
    }

    fn rename(&mut self, name: impl Fn(&Program, RecordId) -> Option<String> + Sync) {
        let named =
            |id| name(&self.program, id).map(|name| (name_key(&name), name.into_boxed_str()));
        let names: Vec<_> = self.program.par_record_ids().map(named).collect();
        let records = self.program.records.par_iter_mut().zip(&mut self.name_keys);
        records.zip(names).for_each(|((record, key), name)| {
            if let Some(name) = name {
                (*key, record.name) = name;
            }
        });
    }

    pub(super) fn name_untagged(&mut self) {
        let (attached, owners) = rayon::join(|| self.attachments(), || self.owners());
        attached
            .into_iter()
            .for_each(|(id, typedef)| self.program.records[id.index()].typedefs.push(typedef));
        let is_untagged = |record: &Record| !matches!(record.naming, Naming::Tag(_));
        self.rename(|program, id| is_untagged(&program[id]).then(|| label(program, &owners, id)));
        for (record, owner) in self.program.records.iter_mut().zip(owners) {
            match owner {
                Owner::Typedef(_, typedef) if is_untagged(record) => {
                    record.naming = Naming::Typedef(typedef)
                }
                Owner::Member(..) if is_untagged(record) => record.naming = Naming::Member,
                _ => {}
            }
        }
    }

    fn owners(&self) -> Vec<Owner> {
        let program = &self.program;
        let mut owners = vec![Owner::Nothing; program.records.len()];
        let declared = |ty: TypeId| {
            let (base, itself) = program.specifier(ty);
            if let Type::Record(id) = program[base] { Some((id.index(), itself)) } else { None }
        };
        for (order, &typedef) in self.typedefs.iter().enumerate() {
            let Some((id, itself)) = program[typedef].inner().and_then(declared) else { continue };
            owners[id] =
                owners[id].min(if itself { Owner::Typedef } else { Owner::PointerTypedef }(
                    order, typedef,
                ));
        }
        for outer in program.record_ids() {
            for (index, member) in program.body(outer).members.iter().enumerate() {
                let Some((id, _)) = declared(member.ty) else { continue };
                owners[id] = owners[id].min(Owner::Member(outer, index));
            }
        }
        for (at, region) in program.regions.iter().enumerate() {
            for (index, variable) in region.variables.iter().enumerate() {
                let Some((id, _)) = declared(variable.ty) else { continue };
                let is_first = match owners[id] {
                    Owner::Variable(at, index) => {
                        variable.name < program.regions[at].variables[index].name
                    }
                    other => other == Owner::Nothing,
                };
                owners[id] = if is_first { Owner::Variable(at, index) } else { owners[id] };
            }
        }
        owners
    }

    /// The typedefs that are not members of a class, each with the record that it is of.
    fn attachments(&self) -> Vec<(RecordId, TypeId)> {
        let program = &self.program;
        let tag_of = |id: RecordId| {
            if let Naming::Tag(tag) = program[id].naming { Some((tag, id)) } else { None }
        };
        let in_c = program.record_ids().rev().filter(|&id| program.language(id) == Language::C);
        let by_tag: foldhash::HashMap<TypeId, RecordId> = in_c.filter_map(tag_of).collect();
        let attachment = |&typedef: &TypeId| {
            let Type::Typedef { name, target, .. } = &program[typedef] else { return None };
            let in_class = name
                .scope
                .is_some_and(|scope| !matches!(program[scope], Type::Named { keyword: None, .. }));
            let base = program.specifier(*target).0;
            let record = match (program.peel(typedef), &program[base]) {
                _ if in_class => None,
                (&Type::Record(record), _) | (_, &Type::Record(record)) => Some(record),
                _ => by_tag.get(&base).copied(),
            };
            Some((record?, typedef))
        };
        self.typedefs.par_iter().with_min_len(1024).filter_map(attachment).collect()
    }
}

/// `sample_t`, `packet.header`, `packet.(union)`, `*handle_t`, `typeof(config)` or `main::(anonymous struct)`.
fn label(program: &Program, owners: &[Owner], mut id: RecordId) -> String {
    let mut path = String::new();
    loop {
        let (record, keyword) = (&program[id], program.body(id).keyword.as_str());
        let spelled = |ty| program.spell(ty, program[record.unit].language);
        return match owners[id.index()] {
            _ if matches!(record.naming, Naming::Tag(_)) => [&*record.name, &path].concat(),
            Owner::Typedef(_, typedef) => spelled(typedef) + &path,
            Owner::PointerTypedef(_, typedef) => ["*", &spelled(typedef), &path].concat(),
            Owner::Variable(at, index) => {
                ["typeof(", &program.regions[at].variables[index].name, ")", &path].concat()
            }
            Owner::Member(parent, index) if path.len() < MOST_LABEL => {
                path = match &*program.body(parent).members[index].name {
                    "" => [".(", keyword, ")", &path].concat(),
                    name => [".", &shortened(name, MOST_LABEL), &path].concat(),
                };
                id = parent;
                continue;
            }
            _ => {
                let scope = record
                    .scope
                    .map_or(String::new(), |scope| program.spell(scope, Language::Cpp) + "::");
                format!("{scope}(anonymous {keyword}){path}")
            }
        };
    }
}
