//! Putting what the units built into one [`Graph`], with the references between units followed.

mod units;
mod variables;

use foldhash::HashMap;
use rayon::prelude::*;

pub(crate) use self::variables::Sightings;
use super::build::{Built, Node, ScannedUnit, ScannedUnits, Store, VariableDraft};
use super::decode::Remote;
use crate::abi::{Compiler, Pod};
use crate::load::graph::{Graph, drop_aside};
use crate::model::{Naming, RecordId, Type, TypeId, UnitId};

/// How long a chain of references to references may be.
const MOST_HOPS: usize = 64;

/// The units of an object file, and what the references between them lead to.
type Object = (ScannedUnits, HashMap<Remote, TypeId>);

#[derive(Default)]
struct Resolver {
    graph: Graph,
    /// What each placeholder stands for.
    targets: HashMap<TypeId, TypeId>,
    /// The declarations of the variables that other units complete.
    declarations: HashMap<TypeId, VariableDraft>,
}

/// The graph, and the variables of each object file.
pub(crate) fn graph(mut store: Store, mut objects: Vec<Object>) -> (Graph, Vec<Sightings>) {
    let mut resolver = Resolver::default();
    let unknown = rayon::iter::repeat_n(Type::Unknown, store.id_count());
    resolver.graph.program.types = unknown.with_min_len(2048).collect();
    resolver.graph.program.types[TypeId::VOID.0 as usize] = Type::Void;
    resolver.graph.files = std::mem::take(&mut store.files).into_files();
    drop_aside(store);
    resolver.reserve(&objects);
    let (mut non_pods, mut first_units) = (Vec::new(), Vec::new());
    for (units, exports) in &mut objects {
        first_units.push(resolver.graph.program.units.len());
        units::complete(units);
        for unit in units {
            non_pods.append(&mut unit.found.non_pods);
            resolver.add_unit(unit, exports);
        }
    }
    if !resolver.targets.is_empty() {
        resolver.redirect(&mut objects);
    }
    let Resolver { mut graph, declarations, .. } = resolver;
    let program = &mut graph.program;
    for id in non_pods {
        if let Type::Record(record) = program[id] {
            program.body_mut(record).pod = Pod::No;
        }
    }
    let of_object = |((units, _), first): (Object, usize)| {
        variables::sightings(program, &declarations, units, first)
    };
    let sightings = objects.into_par_iter().zip(first_units).map(of_object).collect();
    (graph, sightings)
}

impl Resolver {
    /// Growing the tables step by step would touch twice the memory, while only one thread works.
    fn reserve(&mut self, objects: &[Object]) {
        let units = || objects.iter().flat_map(|(units, _)| units);
        let (count, bodies) =
            (units().count(), units().map(|unit| unit.found.built.bodies.len()).sum());
        let Graph { program, record_types, definitions, .. } = &mut self.graph;
        program.units.reserve(count);
        definitions.reserve(count);
        program.bodies.reserve(bodies);
        program.records.reserve(2 * bodies);
        record_types.reserve(2 * bodies);
    }

    fn add_unit(&mut self, scanned: &mut ScannedUnit, exports: &HashMap<Remote, TypeId>) {
        let Graph { program, record_types, typedefs, declared, pooled, definitions, .. } =
            &mut self.graph;
        let Built { nodes, bodies } = std::mem::take(&mut scanned.found.built);
        let (unit, first_body) = (UnitId(program.units.len() as u32), program.bodies.len() as u32);
        // gcc's signature of a type unit is a hash of the type's members (DWARF 5, section 7.32),
        // so records without a tag that have the same members share one. clang's is of the name.
        let by_clang = scanned.unit.abi.is_some_and(|abi| abi.compiler == Compiler::Clang);
        let pools = scanned.is_type_unit && !by_clang;
        for (id, node) in nodes {
            program.types[id.0 as usize] = match node {
                Node::Type(ty) => ty,
                Node::Typedef(ty, scope) => {
                    typedefs.push((id, scope));
                    ty
                }
                Node::Declared(ty) => {
                    declared.push((id, scanned.unit.input));
                    ty
                }
                Node::Record(mut record) => {
                    let record_id = RecordId(program.records.len() as u32);
                    pooled
                        .extend((pools && record.naming == Naming::Nameless).then_some(record_id));
                    (record.unit, record.body.0) = (unit, first_body + record.body.0);
                    program.records.push(record);
                    record_types.push(id);
                    Type::Record(record_id)
                }
                Node::Variable(draft) => {
                    self.declarations.insert(id, *draft);
                    continue;
                }
                Node::Remote(remote) => {
                    self.targets.insert(id, *exports.get(&remote).unwrap_or(&TypeId::UNKNOWN));
                    continue;
                }
            };
        }
        program.bodies.extend(bodies);
        program.units.push(std::mem::take(&mut scanned.unit));
        definitions.push(std::mem::take(&mut scanned.found.records));
    }

    /// Replaces each reference to a placeholder with what the placeholder stands for.
    fn redirect(&mut self, objects: &mut [Object]) {
        let program = &mut self.graph.program;
        let mut ends: Vec<TypeId> = (0..program.types.len() as u32).map(TypeId).collect();
        for &placeholder in self.targets.keys() {
            let hops = std::iter::successors(Some(placeholder), |id| self.targets.get(id).copied());
            let end = hops.take(MOST_HOPS).find(|id| !self.targets.contains_key(id));
            ends[placeholder.0 as usize] = end.unwrap_or(TypeId::UNKNOWN);
        }
        let redirect = |id: &mut TypeId| *id = ends[id.0 as usize];
        program.types.par_iter_mut().for_each(|ty| ty.each_reference(&mut &redirect));
        let members = program.bodies.par_iter_mut().flat_map_iter(|body| &mut body.members);
        members.for_each(|member| redirect(&mut member.ty));
        for record in &mut program.records {
            record.scope.iter_mut().for_each(redirect);
            if let Naming::Tag(tag) = &mut record.naming {
                redirect(tag);
            }
        }
        let units = objects.iter_mut().flat_map(|(units, _)| units);
        let sighted = units.flat_map(|unit| &mut unit.found.variables).map(|(_, draft)| draft);
        for draft in self.declarations.values_mut().chain(sighted) {
            draft.name.each_reference(&mut &redirect);
            draft.ty.iter_mut().chain(&mut draft.origin).for_each(redirect);
        }
    }
}
