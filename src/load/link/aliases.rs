//! Giving each record its typedefs, which users may call it by and rules may match it by.

use foldhash::HashMap;
use rayon::prelude::*;

use super::files::FileOrder;
use crate::load::graph::{Graph, TypedefScope};
use crate::model::{Keyword, Language, Naming, Place, Program, RecordId, Type, TypeId};

/// Fills in [`Record::typedefs`](crate::model::Record::typedefs).
pub(crate) fn attach(Graph { program, typedefs, .. }: &mut Graph, files: &FileOrder) {
    let mut found = attachments(program, typedefs);
    let order = |ty: TypeId| match &program[ty] {
        Type::Typedef { name, place, .. } => Some((files.rank(*place), &name.text)),
        _ => None,
    };
    found.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| order(a.1).cmp(&order(b.1))));
    found.into_iter().for_each(|(id, ty)| program.records[id.index()].typedefs.push(ty));
}

fn attachments(program: &Program, typedefs: &[(TypeId, TypedefScope)]) -> Vec<(RecordId, TypeId)> {
    // A pointer knows a struct only by its tag. In C, a pasted declaration repeats such typedefs.
    let pointee = |ty: TypeId| match &program[program.specifier(ty).0] {
        Type::Named { keyword: Some(keyword), name } if name.scope.is_none() => {
            Some((*keyword, &*name.text))
        }
        _ => None,
    };
    let mut by_tag: HashMap<(Keyword, &str), Vec<RecordId>> = HashMap::default();
    for id in program.record_ids().filter(|&id| program.language(id) == Language::C) {
        if let Naming::Tag(tag) = program[id].naming {
            pointee(tag).into_iter().for_each(|tag| by_tag.entry(tag).or_default().push(id));
        }
    }
    let of_typedef = |&(ty, scope): &(TypeId, TypedefScope)| {
        let Type::Typedef { target, place, .. } = program[ty] else { return None };
        let (direct, tagged) = match (program.peel(ty), &program[program.specifier(target).0]) {
            (&Type::Record(id), _) | (_, &Type::Record(id)) => (Some(id), None),
            _ => (None, pointee(target).and_then(|tag| by_tag.get(&tag))),
        };
        let records = direct.into_iter().chain(tagged.into_iter().flatten().copied());
        Some(
            records
                .filter(move |&id| is_alias(scope, place, program[id].place))
                .map(move |id| (id, ty)),
        )
    };
    typedefs.par_iter().with_min_len(1024).filter_map(of_typedef).flatten_iter().collect()
}

/// Whether a typedef is a name of a record. One inside a class or in a library's function is not:
/// `std::sort::_Value` must not bring a user's type under a rule about `std::*`.
fn is_alias(scope: TypedefScope, typedef: Option<Place>, record: Option<Place>) -> bool {
    match scope {
        TypedefScope::Global => true,
        TypedefScope::Function => typedef.map(|place| place.file) == record.map(|place| place.file),
        TypedefScope::Class => false,
    }
}
