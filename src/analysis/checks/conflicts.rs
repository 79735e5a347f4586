//! One declaration that different units laid out differently.
//!
//! This happens when a header is compiled under different macros or flags. The linker does not
//! notice, and the units then read each other's objects at the wrong offsets.

use std::collections::BTreeMap;

use super::{Code, Finding, Level};
use crate::analysis::layout::{Layouts, Slot};
use crate::model::{Naming, RecordId};
use crate::text::{counted, listed};
use crate::units::Bits;

const CONFLICT: Code =
    Code { name: "conflict", summary: "One declaration has different layouts in different units" };

/// One finding for each name and source line that has several layouts on one target.
pub(super) fn conflicts(layouts: &Layouts<'_>, records: &[RecordId]) -> Vec<Finding> {
    let program = layouts.program;
    let mut groups: BTreeMap<_, Vec<RecordId>> = BTreeMap::new();
    for &id in records.iter().filter(|&&id| !program[id].rival_units.is_empty()) {
        let record = &program[id];
        // Anonymous namespaces, lambdas and unnamed types are distinct types in each unit, so they
        // may differ.
        let is_local = ["(anonymous", "<lambda", "(lambda", "<unnamed", "(unnamed"]
            .iter()
            .any(|word| record.name.contains(word));
        if let Some(place) = record
            .place
            .filter(|_| !is_local && matches!(record.naming, Naming::Tag(_) | Naming::Typedef(_)))
        {
            groups
                .entry((
                    &record.name,
                    &program[place.file].path,
                    place.line,
                    layouts.abi(id).map(|abi| abi.title),
                ))
                .or_default()
                .push(id);
        }
    }
    let conflict = |mut rivals: Vec<RecordId>| {
        rivals.sort_by_key(|&id| program[id].unit.0);
        let (first, other) = (rivals[0], *rivals.get(1)?);
        let place = |slot: &Slot<'_>| (slot.member.name.clone(), slot.offset, slot.size);
        let places = |id: RecordId| {
            layouts[id]
                .slots
                .iter()
                .filter(|slot| !slot.member.role.is_base() || slot.covers > Bits::ZERO)
                .map(place)
        };
        let is_alike =
            |id: RecordId| layouts[id].size == layouts[first].size && places(id).eq(places(first));
        let is_known = |id: RecordId| {
            !program.body(id).hides_members()
                && layouts[id].slots.iter().all(|slot| slot.size.is_some())
        };
        // Records that one unit defines side by side are distinct types, not rival layouts.
        let shares_a_unit =
            program[other].rival_units.iter().any(|unit| program[first].rival_units.contains(unit));
        let other = rivals
            .iter()
            .copied()
            .find(|&id| !is_alike(id))
            .filter(|&id| !shares_a_unit && is_known(id) && is_known(first))?;
        let describe = |&id: &RecordId| {
            let units = listed(program[id].rival_units.iter().map(|&unit| &program[unit].name), 5);
            format!(
                "{} in {units}",
                layouts[id]
                    .size
                    .map_or("an unknown size".into(), |size| counted(size.bytes(), "byte"))
            )
        };
        let differing = layouts[first]
            .slots
            .iter()
            .zip(&layouts[other].slots)
            .find(|(a, b)| place(a) != place(b));
        let from = differing.map_or(String::new(), |(slot, _)| {
            format!(". They differ from {} on", layouts.label(slot.member))
        });
        let message = format!(
            "one declaration has {} layouts: {}{from}",
            rivals.len(),
            rivals.iter().map(describe).collect::<Vec<_>>().join("; ")
        );
        let remedy = "Build these units alike: look for a #pragma pack left open, \
                      a stray -D, or -fshort-enums";
        Some(Finding::new(CONFLICT, Level::Warning, message, remedy).about(program, first))
    };
    groups.into_values().filter_map(conflict).collect()
}
