//! Turning what the units gave into one [`Program`].

mod declarations;
mod merge;
mod names;
mod rust;

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::object::Scanned;
use super::store::{Declaration, Node, Place, Rank, Store};
use super::unit::ScannedUnit;
use crate::input::Address;
use crate::model::{Language, Name, Naming, Program, Record, RecordId, Type, TypeId, Unit, UnitId, Variable};

/// How long a chain of references to references may be.
const MOST_HOPS: usize = 64;

/// The steps share this. Until they are merged, the records are in the order in which the input has them.
struct Linker {
    program: Program,
    /// The node of each record.
    nodes: Vec<TypeId>,
    /// The typedefs, in the order in which the input has them.
    typedefs: Vec<TypeId>,
}

pub fn link(store: Store, mut objects: Vec<Scanned>) -> Program {
    let (count, built) = store.into_built();
    let mut types = vec![Type::Unknown; count];
    types[TypeId::VOID.0 as usize] = Type::Void;
    let mut targets: Vec<TypeId> = (0..count as u32).map(TypeId).collect();
    let mut records: Vec<((Rank, u32), TypeId, Box<Record>)> = Vec::new();
    let mut typedefs = Vec::new();
    let mut declarations = HashMap::default();
    let mut taken = vec![false; count];
    let all = built.into_iter().flat_map(|built| built.nodes.into_iter().map(move |(id, offset, node)| (id, (built.rank, offset), node)));
    for (id, order, node) in all.filter(|(id, ..)| !std::mem::replace(&mut taken[id.0 as usize], true)) {
        match node {
            Node::Type(ty) => {
                typedefs.extend(matches!(ty, Type::Typedef { .. }).then_some((order, id)));
                types[id.0 as usize] = ty;
            }
            Node::Record(record) => records.push((order, id, record)),
            Node::Variable(declaration) => _ = declarations.insert(id, *declaration),
            Node::Foreign(object, place) => {
                targets[id.0 as usize] =
                    objects[object as usize].exports.get(&place).copied().unwrap_or(TypeId::UNKNOWN);
            }
        }
    }
    records.sort_by_key(|&(order, ..)| order);
    typedefs.sort();
    let nodes: Vec<TypeId> = records.iter().map(|&(_, id, _)| id).collect();
    for (index, node) in nodes.iter().enumerate() {
        types[node.0 as usize] = Type::Record(RecordId(index as u32));
    }
    let records = records.into_iter().map(|(.., record)| *record).collect();
    let mut program = Program { types, records, ..Program::default() };

    let mut redirect = |id: &mut TypeId| {
        let hops = std::iter::successors(Some(*id), |id| Some(targets[id.0 as usize]));
        *id = hops.take(MOST_HOPS).find(|id| targets[id.0 as usize] == *id).unwrap_or(TypeId::UNKNOWN);
    };
    if objects.iter().flat_map(|object| &object.units).any(|unit| !unit.references.is_empty()) {
        program.types.iter_mut().for_each(|ty| ty.each_reference(&mut redirect));
        for record in &mut program.records {
            let tag = if let Naming::Tag(tag) = &mut record.naming { Some(tag) } else { None };
            record
                .members
                .iter_mut()
                .map(|member| &mut member.ty)
                .chain(&mut record.scope)
                .chain(tag)
                .for_each(&mut redirect);
        }
        let sighted = objects.iter_mut().flat_map(|object| &mut object.units).flat_map(|unit| &mut unit.variables);
        for declaration in declarations.values_mut().chain(sighted.map(|(_, declaration)| declaration)) {
            declaration.name.each_reference(&mut redirect);
            declaration.ty.iter_mut().chain(&mut declaration.origin).for_each(&mut redirect);
        }
    }
    number_units(&mut program, &mut objects);
    add_variables(&mut program, &mut objects, &declarations);

    let mut linker = Linker { program, nodes, typedefs: typedefs.into_iter().map(|(_, id)| id).collect() };
    linker.name_tagged();
    linker.resolve_declarations();
    let absorbed = linker.complete_rust();
    linker.name_untagged();
    let program = linker.merge(&absorbed, objects.iter().flat_map(|object| &object.units));
    rayon::spawn(move || drop(objects));
    program
}

/// Fills in what type units and dwz's units leave out, and numbers the units in the order of the input.
fn number_units(program: &mut Program, objects: &mut [Scanned]) {
    let mut numbers = HashMap::default();
    for object in objects {
        let inherited = importers(&object.units);
        let complete: Vec<&Unit> =
            object.units.iter().filter(|unit| unit.knows_producer).map(|unit| &unit.unit).collect();
        let mut by_language = HashMap::default();
        for &unit in &complete {
            by_language.entry(unit.language).or_insert(unit);
        }
        let first = program.units.len();
        for scanned in &object.units {
            let alike = by_language.get(&scanned.unit.language).copied();
            let model = inherited
                .get(&scanned.place)
                .copied()
                .filter(|_| !scanned.knows_language)
                .or(alike)
                .or(complete.first().copied());
            program.units.push(match model.filter(|_| !scanned.knows_producer) {
                Some(model) if scanned.knows_language => Unit { language: scanned.unit.language, ..model.clone() },
                Some(model) => model.clone(),
                None => scanned.unit.clone(),
            });
        }
        for (index, scanned) in object.units.iter_mut().enumerate() {
            let number = UnitId((first + index) as u32);
            numbers.insert(std::mem::replace(&mut scanned.id, number), number);
        }
    }
    // A unit that failed part of the way may have left records behind.
    let mut orphans = None;
    for record in &mut program.records {
        record.unit = numbers.get(&record.unit).copied().unwrap_or_else(|| {
            *orphans.get_or_insert_with(|| {
                program.units.push(Unit::default());
                UnitId(program.units.len() as u32 - 1)
            })
        });
    }
}

/// For each unit that others import or refer into, the first complete unit that does.
fn importers(units: &[ScannedUnit]) -> HashMap<Place, &Unit> {
    let mut inherited = HashMap::default();
    if units.iter().all(|unit| unit.knows_language) {
        return inherited;
    }
    let mut by_place: BTreeMap<Place, Vec<&ScannedUnit>> = BTreeMap::new();
    units.iter().for_each(|unit| by_place.entry(unit.place).or_default().push(unit));
    for importer in units.iter().filter(|unit| unit.knows_producer) {
        let mut pending = vec![importer];
        while let Some(unit) = pending.pop() {
            let places =
                unit.imports.iter().chain(&unit.references).filter(|place| !matches!(place, Place::Signature(_)));
            for (&start, scans) in places.filter_map(|place| by_place.range(..=place).next_back()) {
                inherited.entry(start).or_insert_with(|| {
                    pending.extend(scans.iter().filter(|scan| !scan.knows_producer));
                    &importer.unit
                });
            }
        }
    }
    inherited
}

fn add_variables(program: &mut Program, objects: &mut [Scanned], declarations: &HashMap<TypeId, Declaration>) {
    let mut shared = HashSet::default();
    for object in objects {
        let mut image = std::mem::take(&mut object.image);
        image.mark_repeats(&mut shared);
        let live = |(address, first): &(Address, Declaration), unit| {
            let chain = || std::iter::successors(Some(first), |last| declarations.get(&last.origin?)).take(MOST_HOPS);
            // clang describes string literals as variables without a name, and gcc does not.
            let name: &Name =
                chain().map(|declaration| &declaration.name).filter(|name| !name.text.is_empty()).last()?;
            let ty = chain().find_map(|declaration| declaration.ty)?;
            let (region, address) = image.place(*address, &name.text)?;
            let source = chain().find_map(|declaration| declaration.source.clone());
            Some((region, Variable { name: program.qualified(name, Language::Cpp).into(), ty, address, unit, source }))
        };
        let of_unit = |unit: &mut ScannedUnit| {
            let id = unit.id;
            std::mem::take(&mut unit.variables)
                .into_par_iter()
                .with_min_len(1024)
                .filter_map(move |sighting| live(&sighting, id))
        };
        let variables = object.units.par_iter_mut().with_min_len(16).flat_map(of_unit).collect();
        program.regions.extend(image.into_regions(variables));
    }
}
