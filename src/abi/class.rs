//! How a record starts and ends, which for a C++ class is more than placing members in order.
//!
//! This follows the Itanium C++ ABI, 2.4 (Non-POD Class Types). A class shares its vtable pointer
//! with one base, the *primary base*, which goes first. The other bases and the fields follow, and
//! the virtual bases come last.
//!
//! DWARF gives a virtual base's offset only as an expression that reads the vtable at run time. So
//! the offsets are computed here: otherwise those bytes would look like padding.

use std::sync::Arc;

use super::{Class, Compiler, Field, FieldKind, Placer, Pod, Scalar, Shape, VirtualBase};
use crate::units::Bits;

impl Placer<'_> {
    /// Starts a record. Returns the indices of `fields` in the order to place them, and the virtual
    /// bases, which [`Placer::finish`] places.
    ///
    /// If a class needs a vtable pointer and none of `fields` supplies one, this places it, either
    /// bare or as a virtual primary base.
    pub(crate) fn begin(&mut self, fields: &[Field]) -> (Vec<usize>, Vec<VirtualBase>) {
        let mut order: Vec<usize> = (0..fields.len()).collect();
        order.retain(|&i| fields[i].kind != FieldKind::VirtualBase);
        if self.attributes.class.is_none() {
            return (order, Vec::new());
        }
        let leads = |field: &Field| match field.kind {
            FieldKind::Base => field.class().is_some_and(|class| class.dynamic),
            kind => kind == FieldKind::VtablePointer,
        };
        let primary = fields.iter().position(leads);
        order.sort_by_key(|&i| (Some(i) != primary, fields[i].kind != FieldKind::Base));
        let mut bases = virtual_bases(fields);
        if primary.is_none() && !bases.is_empty() {
            let pointer = self.abi.pointer_size();
            // A nearly empty class holds only a vtable pointer. The ABI prefers one that is not
            // already the primary base of another class.
            let nearly_empty = |base: &VirtualBase| {
                base.shape.class.as_ref().is_some_and(|c| c.dynamic && c.base_size == pointer)
            };
            let unshared =
                bases.iter().position(|base| nearly_empty(base) && base.shares.is_none());
            match unshared.or_else(|| bases.iter().position(nearly_empty)) {
                Some(index) => {
                    self.place(&Field {
                        kind: FieldKind::Base,
                        ..Field::new(bases[index].shape.clone())
                    });
                    bases[index].shares = Some((None, Bits::ZERO));
                }
                None => {
                    _ = self.place(&Field::new(Shape::new(
                        pointer,
                        self.abi.align_of(Scalar::Pointer, pointer),
                    )))
                }
            }
        }
        (order, bases)
    }

    /// Ends the record and returns its shape. `offsets` has one entry for each of `fields`, and
    /// this fills in those of the virtual bases.
    pub(crate) fn finish(
        mut self,
        fields: &[Field],
        offsets: &mut [Bits],
        mut bases: Vec<VirtualBase>,
    ) -> Shape {
        let Some((id, declared)) = self.attributes.class else {
            // Go pads a trailing field of no size, so that its address stays inside the object.
            let ends_empty = fields.last().is_some_and(|field| field.shape.size == Bits::ZERO);
            if self.abi.compiler == Compiler::Go && ends_empty && self.next > Bits::ZERO {
                self.next += Bits::BYTE;
            }
            return Shape {
                size: self.size(),
                align: self.align(),
                required: self.required,
                class: None,
            };
        };
        self.close_unit();
        let (base_size, base_align) = (self.next.max(self.reach).byte_up(), self.align());
        let mut empties = self.empties.clone();
        if !bases.is_empty() {
            self.next = self.next.byte_up();
            self.place_virtual_bases(fields, offsets, &mut bases);
        }
        let empty = bases.is_empty() && !self.has_data;
        if empty {
            self.reach = self.reach.max(Bits::BYTE);
            empties.push((id, Bits::ZERO));
        }
        let has_vtable = |f: &Field| {
            f.kind == FieldKind::VtablePointer
                || f.kind == FieldKind::Base && f.class().is_some_and(|c| c.dynamic)
        };
        let pod_of = |field: &Field| match field.kind {
            FieldKind::Plain | FieldKind::Bitfield { .. } => {
                field.class().map_or(Pod::Likely, |class| class.pod)
            }
            _ => Pod::No,
        };
        let class = Class {
            id,
            base_size,
            base_align,
            data_size: if self.attributes.union { base_size } else { self.next.byte_up() },
            empty,
            dynamic: !bases.is_empty() || fields.iter().any(has_vtable),
            pod: fields.iter().map(pod_of).fold(declared, Pod::max),
            empties,
            virtual_bases: bases,
        };
        Shape {
            size: self.size(),
            align: self.align(),
            required: self.required,
            class: Some(Arc::new(class)),
        }
    }

    /// Gives each virtual base its offset in the complete object.
    fn place_virtual_bases(
        &mut self,
        fields: &[Field],
        offsets: &mut [Bits],
        bases: &mut [VirtualBase],
    ) {
        // A primary base of a non-virtual base was recorded relative to that base, whose offset is
        // now known.
        for base in bases.iter_mut() {
            let Some((Some(owner), at)) = base.shares else { continue };
            let is_owner = |field: &Field| {
                field.kind == FieldKind::Base
                    && field.class().is_some_and(|class| class.id == owner)
            };
            if let Some(index) = fields.iter().position(is_owner) {
                base.shares = Some((None, at + offsets[index]));
            }
        }
        for base in bases.iter_mut().filter(|base| base.shares.is_none()) {
            base.offset = self
                .place(&Field { kind: FieldKind::VirtualBase, ..Field::new(base.shape.clone()) });
        }
        // A primary base lies inside another base, which may be a primary base too. Follow the
        // chain to one that has a place of its own.
        for index in 0..bases.len() {
            let (mut holder, mut within) = (Some(index), Bits::ZERO);
            for _ in 0..bases.len() {
                let Some((owner, at)) = holder.and_then(|holder| bases[holder].shares) else {
                    break;
                };
                within += at;
                holder =
                    owner.and_then(|owner| bases.iter().position(|base| base.id() == Some(owner)));
            }
            bases[index].offset = holder.map_or(Bits::ZERO, |holder| bases[holder].offset) + within;
        }
        for (field, offset) in
            fields.iter().zip(offsets).filter(|(field, _)| field.kind == FieldKind::VirtualBase)
        {
            let id = field.class().map(|class| class.id);
            *offset =
                bases.iter().find(|base| base.id() == id).map_or(Bits::ZERO, |base| base.offset);
        }
    }
}

/// Every virtual base of a class with these members, once each, in inheritance order. If several
/// classes have one as their primary base, it shares the address of the first.
fn virtual_bases(fields: &[Field]) -> Vec<VirtualBase> {
    let mut bases: Vec<VirtualBase> = Vec::new();
    for field in
        fields.iter().filter(|field| matches!(field.kind, FieldKind::Base | FieldKind::VirtualBase))
    {
        let Some(class) = field.class() else { continue };
        let itself = VirtualBase { shape: field.shape.clone(), offset: Bits::ZERO, shares: None };
        let inherited = class.virtual_bases.iter().map(|base| VirtualBase {
            shares: base.shares.map(|(owner, at)| (owner.or(Some(class.id)), at)),
            ..base.clone()
        });
        for base in
            (field.kind == FieldKind::VirtualBase).then_some(itself).into_iter().chain(inherited)
        {
            match bases.iter_mut().find(|known| known.id() == base.id()) {
                Some(known) => known.shares = known.shares.or(base.shares),
                None => bases.push(base),
            }
        }
    }
    bases
}
