//! Completing and naming the static variables.
//!
//! Under LTO, the entry with a variable's address has only a reference to another unit, which has
//! its name and type, through `DW_AT_abstract_origin`.

use foldhash::HashMap;
use rayon::prelude::*;

use super::MOST_HOPS;
use crate::load::dwarf::build::{ScannedUnit, ScannedUnits, VariableDraft};
use crate::load::object::Address;
use crate::model::{Language, Program, TypeId, UnitId, Variable};

/// A variable, and the address that the debug information gives it. The linker may have dropped it.
pub(crate) type Sighting = (Address, Variable);

/// The sightings in one object file, by unit.
pub(crate) type Sightings = Vec<Vec<Sighting>>;

/// The variables of each of an object file's units, the first of which has the index `first`.
pub(crate) fn sightings(
    program: &Program,
    declarations: &HashMap<TypeId, VariableDraft>,
    units: ScannedUnits,
    first: usize,
) -> Sightings {
    let of_unit = |(index, scanned): (usize, Box<ScannedUnit>)| {
        let unit = UnitId((first + index) as u32);
        scanned
            .found
            .variables
            .into_iter()
            .filter_map(move |(address, draft)| {
                let VariableDraft { name, ty, place, .. } = completed(draft, declarations);
                let name = match (name.scope, &name.arguments) {
                    // clang describes string literals as variables without a name, and gcc does
                    // not.
                    _ if name.text.is_empty() => return None,
                    (None, None) => name.text,
                    _ => program.qualified(&name, Language::Cpp).into(),
                };
                Some((address, Variable { name, ty: ty?, address: address.value, unit, place }))
            })
            .collect()
    };
    units.into_par_iter().enumerate().map(of_unit).collect()
}

fn completed(
    mut draft: VariableDraft,
    declarations: &HashMap<TypeId, VariableDraft>,
) -> VariableDraft {
    let origin = |draft: &VariableDraft| declarations.get(&draft.origin?);
    for earlier in std::iter::successors(origin(&draft), |last| origin(last)).take(MOST_HOPS) {
        if !earlier.name.text.is_empty() {
            draft.name = earlier.name.clone();
        }
        draft.ty = draft.ty.or(earlier.ty);
        draft.place = draft.place.or(earlier.place);
    }
    draft
}
