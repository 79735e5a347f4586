//! What declares a record that has no tag: a typedef, a member or a variable.
//!
//! Debug information does not say so. It says only that these have the record as their type, and
//! so may a template's `value_type` or a `typeof`. Each is therefore a [`Claim`], and its
//! [`Standing`] says how good the evidence is.

use super::identity::Identity;
use crate::load::graph::{Graph, TypedefScope};
use crate::model::{Naming, Place, RecordId, Type, TypeId};

/// Something whose declaration starts with a record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    Typedef(TypeId),
    /// A record, and the index of one of its members.
    Member(RecordId, usize),
    /// An index into [`Graph::variables`].
    Variable(usize),
}

/// How well an owner names a record, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Standing {
    /// A typedef in the record's own scope, where one that declares it must be.
    Typedef,
    Member,
    /// A typedef in that scope of a pointer to the record, or of an array of it.
    PointerTypedef,
    Variable,
    /// A typedef in another scope of the same file.
    NearTypedef,
    /// Any other typedef, such as `std::array<T, 8>::value_type`. It never gives the name.
    Stranger,
}

#[derive(Clone, Copy)]
pub(crate) struct Claim {
    pub record: RecordId,
    pub standing: Standing,
    pub owner: Owner,
}

impl Owner {
    /// The type that it has, or that it stands for.
    pub(crate) fn ty(self, graph: &Graph) -> TypeId {
        match self {
            Owner::Typedef(ty) => graph.program[ty].inner().unwrap_or(TypeId::UNKNOWN),
            Owner::Member(parent, index) => graph.program.body(parent).members[index].ty,
            Owner::Variable(index) => graph.variables[index].1.ty,
        }
    }

    pub(crate) fn place(self, graph: &Graph) -> Option<Place> {
        match self {
            Owner::Typedef(ty) => match graph.program[ty] {
                Type::Typedef { place, .. } => place,
                _ => None,
            },
            Owner::Member(parent, index) => graph.program[parent].member_places[index],
            Owner::Variable(index) => graph.variables[index].1.place,
        }
    }

    /// The record without a tag that its declaration starts with. The flag says whether it has that
    /// very type, and is no array or pointer.
    pub(crate) fn declares(self, graph: &Graph) -> Option<(RecordId, bool)> {
        declared_by(graph, self.ty(graph))
    }
}

fn declared_by(Graph { program, .. }: &Graph, ty: TypeId) -> Option<(RecordId, bool)> {
    let (specifier, itself) = program.specifier(ty);
    let Type::Record(id) = program[specifier] else { return None };
    (!matches!(program[id].naming, Naming::Tag(_))).then_some((id, itself))
}

/// Every claim on a record without a tag, by record and then by standing.
pub(crate) fn claims(graph: &Graph, identity: &mut Identity<'_>) -> Vec<Claim> {
    let program = &graph.program;
    let by_members = || {
        let mut claims = Vec::new();
        for parent in program.record_ids() {
            for (index, member) in program.body(parent).members.iter().enumerate() {
                let Some((record, _)) = declared_by(graph, member.ty) else { continue };
                let owner = Owner::Member(parent, index);
                claims.push(Claim { record, standing: Standing::Member, owner });
            }
        }
        claims
    };
    let by_others = || {
        let by_variable = |owner: Owner| {
            Some(Claim { record: owner.declares(graph)?.0, standing: Standing::Variable, owner })
        };
        let variables = (0..graph.variables.len()).map(Owner::Variable).filter_map(by_variable);
        let typedefs =
            graph.typedefs.iter().filter_map(|&(ty, scope)| by_typedef(graph, ty, scope, identity));
        variables.chain(typedefs).collect::<Vec<_>>()
    };
    let (mut claims, others) = rayon::join(by_members, by_others);
    claims.extend(others);
    claims.sort_by_key(|claim| (claim.record, claim.standing));
    claims
}

fn by_typedef(
    graph: &Graph,
    ty: TypeId,
    kind: TypedefScope,
    identity: &mut Identity<'_>,
) -> Option<Claim> {
    let (program, owner) = (&graph.program, Owner::Typedef(ty));
    let (record, itself) = owner.declares(graph)?;
    let Type::Typedef { name, place, .. } = &program[ty] else { return None };
    let [own_scope, its_scope] = [name.scope, program[record].scope]
        .map(|scope| scope.map(|scope| identity.spelling(scope)));
    let is_near = place.zip(program[record].place).is_some_and(|(a, b)| a.file == b.file);
    let standing = match itself {
        true if own_scope == its_scope => Standing::Typedef,
        false if own_scope == its_scope => Standing::PointerTypedef,
        true if is_near && kind != TypedefScope::Class => Standing::NearTypedef,
        _ => Standing::Stranger,
    };
    Some(Claim { record, standing, owner })
}
