//! Giving each declaration its own record, where one record stands for several.
//!
//! With `-fdebug-types-section`, gcc describes `typedef struct { int x; } rx_t` and `typedef struct
//! { int x; } tx_t` once, as one *pooled* record. They are two types: either may grow alone, and a
//! fix to one frees nothing in the other. What is left of the two declarations is their owners, on
//! different lines. So the owners on each line get a copy of the record.

use foldhash::{HashMap, HashSet};

use super::files::FileOrder;
use super::identity::Identity;
use super::owners::{Owner, Standing, claims};
use crate::load::graph::Graph;
use crate::model::{BodyId, Language, MAX_DEPTH, Program, RecordId, Type, TypeId};

/// How many times over the pooled records may be copied. Only a crafted file gets near it.
const MOST_COPIES_EACH: usize = 1000;

/// Copies the pooled records for their owners. Returns the originals, which are to be left out.
pub(crate) fn separate(graph: &mut Graph, files: &FileOrder) -> Vec<RecordId> {
    if graph.pooled.is_empty() {
        return Vec::new();
    }
    let pooled: HashSet<RecordId> = graph.pooled.iter().copied().collect();
    let claims = claims(graph, &mut Identity::new(&graph.program, files));
    // The members of a pooled record get their copies when that record is copied.
    let mut owners: Vec<Owner> = claims
        .into_iter()
        .filter(|claim| pooled.contains(&claim.record) && claim.standing < Standing::NearTypedef)
        .map(|claim| claim.owner)
        .filter(|owner| !matches!(owner, Owner::Member(parent, _) if pooled.contains(parent)))
        .collect();
    owners.sort_by_key(|owner| files.rank(owner.place(graph)));

    let mut by_line = HashMap::default();
    // Each copy, with its original and its first owner. A copy comes before those inside it.
    let mut copies: Vec<(RecordId, RecordId, Owner)> = Vec::new();
    let mut pending = std::collections::VecDeque::from(owners);
    while let Some(owner) = pending.pop_front() {
        let Some((original, _)) = owner.declares(graph).filter(|(id, _)| pooled.contains(id))
        else {
            continue;
        };
        let parent = if let Owner::Member(parent, _) = owner { Some(parent) } else { None };
        // In C++, a record that a member declares has the member's class as its scope.
        let program = &graph.program;
        if parent.is_some()
            && program.language(original) == Language::Cpp
            && program[original].scope.is_none()
        {
            continue;
        }
        if copies.len() > MOST_COPIES_EACH * pooled.len() {
            break;
        }
        let line = files.line(owner.place(graph));
        let copy = *by_line.entry((original, parent, line)).or_insert_with(|| {
            let copy = copy_of(graph, original);
            copies.push((copy, original, owner));
            pending.extend(
                (0..graph.program.body(copy).members.len()).map(|at| Owner::Member(copy, at)),
            );
            copy
        });
        repoint(graph, owner, graph.record_types[copy.index()]);
    }
    replace_originals(graph, &copies)
}

fn add_type(program: &mut Program, ty: Type) -> TypeId {
    program.types.push(ty);
    TypeId(program.types.len() as u32 - 1)
}

fn copy_of(graph: &mut Graph, original: RecordId) -> RecordId {
    let program = &mut graph.program;
    let (mut record, id) =
        (program.records[original.index()].clone(), RecordId(program.records.len() as u32));
    program.bodies.push(program[record.body].clone());
    record.body = BodyId(program.bodies.len() as u32 - 1);
    program.records.push(record);
    graph.record_types.push(add_type(program, Type::Record(id)));
    id
}

/// Makes an owner's declaration start with `record`. The qualifiers, arrays and pointers on the way
/// are copied, since other owners may share them.
fn repoint(graph: &mut Graph, owner: Owner, record: TypeId) {
    let (mut layers, mut next) = (Vec::new(), owner.ty(graph));
    let program = &mut graph.program;
    while layers.len() < MAX_DEPTH {
        let mut layer = program[next].clone();
        let Some(&mut inner) = layer.declarator_target() else { break };
        layers.push(layer);
        next = inner;
    }
    let ty = layers.into_iter().rev().fold(record, |inner, mut layer| {
        layer.declarator_target().into_iter().for_each(|target| *target = inner);
        add_type(program, layer)
    });
    match owner {
        Owner::Typedef(typedef) => {
            if let Type::Typedef { target, .. } = &mut program.types[typedef.0 as usize] {
                *target = ty;
            }
        }
        Owner::Member(parent, index) => {
            // Other records may share the parent's body.
            let mut body = program.body(parent).clone();
            body.members[index].ty = ty;
            program.records[parent.index()].body = BodyId(program.bodies.len() as u32);
            program.bodies.push(body);
        }
        Owner::Variable(index) => graph.variables[index].1.ty = ty,
    }
}

/// Settles the places of the copies, and turns what else refers to an original to its first copy.
fn replace_originals(graph: &mut Graph, copies: &[(RecordId, RecordId, Owner)]) -> Vec<RecordId> {
    let mut counts: HashMap<RecordId, (RecordId, usize)> = HashMap::default();
    copies
        .iter()
        .for_each(|&(copy, original, _)| counts.entry(original).or_insert((copy, 0)).1 += 1);
    // A pooled record has the places of whichever declaration the linker met first. With several
    // declarations, only the owners' places are sure.
    for &(copy, _, owner) in copies.iter().filter(|(_, original, _)| counts[original].1 > 1) {
        let outer =
            if let Owner::Member(parent, _) = owner { graph.program[parent].place } else { None };
        let place = owner.place(graph).or(outer);
        let record = &mut graph.program.records[copy.index()];
        record.place = place;
        record.member_places.fill(None);
    }
    for (&original, &(first, _)) in &counts {
        let program = &mut graph.program;
        program.types[graph.record_types[original.index()].0 as usize] = Type::Record(first);
        // So that its members claim no record.
        program.records[original.index()].body = BodyId(program.bodies.len() as u32);
        program.bodies.push(Default::default());
    }
    counts.into_keys().collect()
}
