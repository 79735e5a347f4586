//! Naming the static variables, and placing those that the linker kept.

use foldhash::HashSet;
use rayon::prelude::*;

use super::{Linker, MOST_HOPS};
use crate::load::dwarf::object::Scanned;
use crate::load::dwarf::store::Declaration;
use crate::load::dwarf::unit::ScannedUnit;
use crate::load::object::{Address, Image};
use crate::model::{Language, UnitId, Variable};

impl Linker {
    pub(super) fn add_variables(&mut self, objects: &mut [Scanned]) {
        let mut shared = HashSet::default();
        objects.iter_mut().for_each(|object| object.image.mark_repeats(&mut shared));
        let regions = |object: &mut Scanned| {
            let (linker, image) = (&*self, &object.image);
            let of_unit = |unit: &mut ScannedUnit| {
                let sightings = std::mem::take(&mut unit.variables).into_iter();
                sightings.filter_map(|sighting| linker.variable(image, unit.id, sighting)).collect()
            };
            let variables = object.units.par_iter_mut().map(of_unit).collect();
            std::mem::take(&mut object.image).into_regions(variables)
        };
        self.program.regions = objects.par_iter_mut().flat_map_iter(regions).collect();
    }

    /// A live variable and its region.
    fn variable(
        &self,
        image: &Image,
        unit: UnitId,
        sighting: (Address, Declaration),
    ) -> Option<(usize, Variable)> {
        let (address, mut whole) = sighting;
        let origin = |declaration: &Declaration| self.declarations.get(&declaration.origin?);
        for earlier in std::iter::successors(origin(&whole), |last| origin(last)).take(MOST_HOPS) {
            if !earlier.name.text.is_empty() {
                whole.name = earlier.name.clone();
            }
            whole.ty = whole.ty.or(earlier.ty);
            whole.source = whole.source.or(earlier.source);
        }
        let Declaration { name, ty, source, .. } = whole;
        // clang describes string literals as variables without a name, and gcc does not.
        let (region, address) =
            image.place(address, &name.text).filter(|_| !name.text.is_empty())?;
        let is_plain = name.scope.is_none() && name.arguments.is_none();
        let name =
            if is_plain { name.text } else { self.program.qualified(&name, Language::Cpp).into() };
        Some((region, Variable { name, ty: ty?, address, unit, place: source }))
    }
}
