//! One declaration that different units laid out differently.
//!
//! This happens when a header is compiled under different macros or flags. The linker does not
//! notice, and the units then read each other's objects at the wrong offsets.

use std::collections::BTreeMap;

use super::{Code, Finding, Level};
use crate::analysis::layout::{Layouts, Slot};
use crate::model::{Naming, Record, RecordId};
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
        if let Some(place) = record.place.filter(|_| is_shared_between_units(record)) {
            let target = layouts.abi(id).map(|abi| abi.title);
            let site = (&record.name, &program[place.file].path, place.line, target);
            groups.entry(site).or_default().push(id);
        }
    }
    groups.into_values().filter_map(|rivals| conflict(layouts, rivals)).collect()
}

/// Anonymous namespaces, lambdas and unnamed types are distinct types in each unit, so they may
/// differ.
fn is_shared_between_units(record: &Record) -> bool {
    let local_words = ["(anonymous", "<lambda", "(lambda", "<unnamed", "(unnamed"];
    matches!(record.naming, Naming::Tag(_) | Naming::Typedef(_))
        && !local_words.iter().any(|word| record.name.contains(word))
}

/// The finding for records of one name and line, if their members lie in different places.
fn conflict(layouts: &Layouts<'_>, mut rivals: Vec<RecordId>) -> Option<Finding> {
    let program = layouts.program;
    rivals.sort_by_key(|&id| (&program[program[id].rival_units[0]].name, id));
    // Rivals that differ only in how their members' types are spelled have one layout.
    let mut sides: Vec<(RecordId, Vec<&str>)> = Vec::new();
    for &id in &rivals {
        let units = program[id].rival_units.iter().map(|&unit| &*program[unit].name);
        match sides.iter_mut().find(|side| is_alike(layouts, side.0, id)) {
            Some(side) => side.1.extend(units),
            None => sides.push((id, units.collect())),
        }
    }
    let (first, other) = (sides[0].0, sides.get(1)?.0);
    let is_known = |id: RecordId| {
        !program.body(id).hides_members()
            && layouts[id].slots.iter().all(|slot| slot.size.is_some())
    };
    // Records that one unit defines side by side are distinct types, not rival layouts.
    let shares_a_unit =
        program[other].rival_units.iter().any(|unit| program[first].rival_units.contains(unit));
    if shares_a_unit || !is_known(first) || !is_known(other) {
        return None;
    }

    let describe = |(id, mut units): (RecordId, Vec<&str>)| {
        units.sort_unstable();
        let size = layouts[id].size.map(|size| counted(size.bytes(), "byte"));
        format!("{} in {}", size.as_deref().unwrap_or("an unknown size"), listed(units, 5))
    };
    let mut pairs = layouts[first].slots.iter().zip(&layouts[other].slots);
    let from = pairs.find(|(a, b)| extent(a) != extent(b)).map_or(String::new(), |(slot, _)| {
        format!(". They differ from {} on", layouts.label(slot.member))
    });
    let sides: Vec<_> = sides.into_iter().map(describe).collect();
    let message =
        format!("one declaration has {} layouts: {}{from}", sides.len(), sides.join("; "));
    let remedy = "Build these units alike: look for a #pragma pack left open, \
                  a stray -D, or -fshort-enums";
    Some(Finding::new(CONFLICT, Level::Warning, message, remedy).about(program, first))
}

/// A member's name, offset and size.
fn extent<'s>(slot: &'s Slot<'_>) -> impl PartialEq + use<'s> {
    (&slot.member.name, slot.offset, slot.size)
}

fn is_alike(layouts: &Layouts<'_>, a: RecordId, b: RecordId) -> bool {
    let extents = |id: RecordId| {
        let slots = layouts[id].slots.iter();
        slots.filter(|slot| !slot.member.role.is_base() || slot.covers > Bits::ZERO).map(extent)
    };
    layouts[a].size == layouts[b].size && extents(a).eq(extents(b))
}
