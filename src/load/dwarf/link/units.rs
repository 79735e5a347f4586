//! Completing and numbering the units.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::load::dwarf::object::Scanned;
use crate::load::dwarf::store::Place;
use crate::load::dwarf::unit::ScannedUnit;
use crate::model::{Program, Unit, UnitId};

/// Fills in what type units and dwz's units leave out, and numbers the units in the order of the input.
pub fn number_units(program: &mut Program, objects: &mut [Scanned]) {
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
                Some(model) if scanned.knows_language => {
                    Unit { language: scanned.unit.language, ..model.clone() }
                }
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
            let places = unit
                .imports
                .iter()
                .chain(&unit.references)
                .filter(|place| !matches!(place, Place::Signature(_)));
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
