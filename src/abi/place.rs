//! The one placement loop. Verification, reordering, prediction and cost all go through [`Placer`].
//!
//! That is why a promised size can be trusted: it comes from the code that has just reproduced the
//! record's recorded layout. [`Placer`] takes one member at a time and is cheap to clone, so a
//! search can branch from a half-placed record. [`lay_out`] places a whole record.
//!
//! Ordinary members and System V bitfields follow the System V AMD64 psABI, 3.1.2 (Data
//! Representation), and bases the Itanium C++ ABI, 2.4 (Non-POD Class Types). No ABI covers
//! `packed`, `#pragma pack` or `ms_struct`, so those rules were measured with gcc and clang.
//! `docs/rules.md` lists them.

use super::{Abi, Class, ClassId, Compiler, Dialect, Pod, Scalar, Shape};
use crate::units::{Align, Bits};

/// Empty objects further into a class than this are not tracked. Empty bases lie at the start of a
/// class, so they do not clash with these.
const EMPTY_REACH: Bits = Bits::from_bytes(128);
/// The most empty objects tracked for one class.
const MOST_EMPTIES: usize = 4096;

/// A limit on the alignment of every member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Packing {
    /// The ABI's own rules.
    #[default]
    None,
    /// `__attribute__((packed))`.
    Packed,
    /// `#pragma pack(n)`.
    Pack(Align),
}

/// What the source says about a record as a whole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct RecordAttributes {
    /// Whether it is a union.
    pub union: bool,
    /// Its packing.
    pub packing: Packing,
    /// `aligned(n)` on the record.
    pub aligned: Option<Align>,
    /// `ms_struct`.
    pub ms_struct: bool,
    /// For a C++ class, its identity and whether it is a POD, not counting its members' types.
    pub class: Option<(ClassId, Pod)>,
}

/// The kinds of member that are placed by different rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum FieldKind {
    /// An ordinary member.
    #[default]
    Plain,
    /// A bitfield.
    Bitfield {
        /// Its width.
        width: Bits,
        /// Whether it has a name.
        named: bool,
    },
    /// The vtable pointer.
    VtablePointer,
    /// A base class.
    Base,
    /// A virtual base class.
    VirtualBase,
    /// A `[[no_unique_address]]` member.
    Overlapping,
}

/// One member to place.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Field {
    /// Its type.
    pub shape: Shape,
    /// Which rules place it.
    pub kind: FieldKind,
    /// `aligned(n)` on the member.
    pub aligned: Option<Align>,
    /// `packed` on the member.
    pub packed: bool,
    /// Whether its class lends its tail padding although it looks like a POD.
    pub lends_tail: bool,
}

impl Field {
    /// An ordinary member without attributes.
    pub(crate) fn new(shape: Shape) -> Field {
        Field { shape, ..Field::default() }
    }

    pub(super) fn class(&self) -> Option<&Class> {
        self.shape.class.as_deref()
    }

    /// Whether it takes no room: it is an empty base, or an empty `[[no_unique_address]]` member.
    pub(crate) fn vanishes(&self) -> bool {
        matches!(self.kind, FieldKind::Base | FieldKind::VirtualBase | FieldKind::Overlapping)
            && self.class().is_some_and(|c| c.empty)
    }

    /// How many bits from its offset no later member may use. For a base that lends its tail
    /// padding, this is less than its size.
    pub(crate) fn extent(&self) -> Bits {
        match (self.kind, self.class()) {
            (FieldKind::Bitfield { width, .. }, _) => width,
            _ if self.vanishes() => Bits::ZERO,
            (_, Some(class)) if class.pod == Pod::Likely && !self.lends_tail => self.shape.size,
            (FieldKind::Base | FieldKind::VirtualBase, Some(class)) => class.base_size,
            (FieldKind::Overlapping, Some(class)) => class.data_size.max(class.base_size),
            _ => self.shape.size,
        }
    }
}

/// A record in the course of being laid out.
#[derive(Clone, Debug)]
pub(crate) struct Placer<'a> {
    pub(super) abi: &'a Abi,
    pub(super) attributes: RecordAttributes,
    /// The first free bit.
    pub(super) next: Bits,
    /// The record is at least this large. An empty base, an overlapping member, an open bitfield
    /// unit or an earlier member of a union may put it past `next`.
    pub(super) reach: Bits,
    /// The largest alignment of a member so far.
    align: Align,
    /// The largest `aligned` attribute so far, on the record or inside it.
    pub(super) required: Option<Align>,
    /// In the Microsoft dialect, the size of the bitfield unit that is being filled, or zero if
    /// there is none. The unit ends at `reach`.
    unit: Bits,
    /// The empty objects so far, sorted for binary search.
    pub(super) empties: Vec<(ClassId, Bits)>,
    /// Whether it has a member that keeps it from being an empty class.
    pub(super) has_data: bool,
}

impl<'a> Placer<'a> {
    /// Starts an empty record.
    pub(crate) fn new(abi: &'a Abi, mut attributes: RecordAttributes) -> Self {
        if attributes.packing == Packing::None {
            attributes.packing = abi.default_packing;
        }
        let align = match attributes.packing {
            Packing::None => abi.record_floor,
            Packing::Packed => Align::BYTE,
            Packing::Pack(limit) => abi.record_floor.min(limit),
        };
        let zero = Bits::ZERO;
        let required = attributes.aligned;
        Placer {
            abi,
            attributes,
            next: zero,
            reach: zero,
            align,
            required,
            unit: zero,
            empties: Vec::new(),
            has_data: false,
        }
    }

    /// The first free bit.
    pub(crate) fn position(&self) -> Bits {
        self.next
    }

    /// The class and offset of the empty objects placed so far, which later members must avoid.
    pub(crate) fn empties(&self) -> &[(ClassId, Bits)] {
        &self.empties
    }

    /// What decides where later members go, apart from [`Placer::empties`]: the first free bit, the
    /// least size, the open unit's size, the alignment, and whether there is data. Searches use it
    /// to merge partial layouts that would go on alike.
    pub(crate) fn state(&self) -> (Bits, Bits, Bits, Align, bool) {
        (self.next, self.reach.max(self.next), self.unit, self.align, self.has_data)
    }

    /// The bitfield rules in force.
    pub(crate) fn dialect(&self) -> Dialect {
        if self.attributes.ms_struct { Dialect::Microsoft } else { self.abi.dialect }
    }

    /// The alignment that a member ends up with, after attributes and packing.
    pub(crate) fn alignment(&self, field: &Field) -> Align {
        let is_base = matches!(field.kind, FieldKind::Base | FieldKind::VirtualBase);
        let natural =
            field.class().filter(|_| is_base).map_or(field.shape.align, |class| class.base_align);
        // `packed` on a record skips its bases and its non-POD members.
        let packed = match self.attributes.packing {
            Packing::Packed => {
                !is_base && field.class().is_none_or(|class| class.pod == Pod::Likely)
                    || field.packed
            }
            _ => field.packed,
        };
        let align =
            if packed { Align::BYTE } else { natural }.max(field.aligned.unwrap_or_default());
        let capped = match self.attributes.packing {
            Packing::Pack(limit) => align.min(limit),
            _ => align,
        };
        // Under MSVC, a declared alignment wins over `#pragma pack`.
        if self.abi.msvc {
            capped.max(field.aligned.max(field.shape.required).unwrap_or_default())
        } else {
            capped
        }
    }

    /// Places the next member and returns its offset.
    pub(crate) fn place(&mut self, field: &Field) -> Bits {
        if self.attributes.union {
            (self.reach, self.next, self.unit) =
                (self.reach.max(self.next), Bits::ZERO, Bits::ZERO);
            self.empties.clear();
        }
        self.has_data |= !field.vanishes()
            && !matches!(field.kind, FieldKind::Bitfield { width: Bits::ZERO, .. });
        self.required = self.required.max(field.aligned).max(field.shape.required);
        match (field.kind, self.dialect()) {
            (FieldKind::Bitfield { width, .. }, Dialect::Microsoft) => {
                self.place_in_unit(field, width)
            }
            (FieldKind::Bitfield { width, named }, dialect) => {
                self.place_bits(field, width, named, dialect)
            }
            _ => self.place_object(field),
        }
    }

    /// Places any member but a bitfield.
    fn place_object(&mut self, field: &Field) -> Bits {
        self.close_unit();
        let align = self.alignment(field);
        self.align = self.align.max(align);
        let mut offset = self.next.align_up(align);
        if let Some(class) = field.class().filter(|class| !class.empties.is_empty()) {
            // An empty object goes to offset 0, unless another of its class is already there.
            if field.vanishes() && !self.clashes(class, Bits::ZERO) {
                offset = Bits::ZERO;
            }
            while self.clashes(class, offset) {
                offset += align.bits();
            }
            self.note_empties(class, offset);
        }
        if !field.vanishes() {
            self.next = offset + field.extent();
        }
        if field.vanishes() || field.kind == FieldKind::Overlapping {
            self.reach = self.reach.max(offset + field.shape.size);
        }
        offset
    }

    /// Whether `class` at `offset` would put two empty objects of one class at one address.
    fn clashes(&self, class: &Class, offset: Bits) -> bool {
        let is_taken =
            |&(id, at): &(ClassId, Bits)| self.empties.binary_search(&(id, at + offset)).is_ok();
        !self.empties.is_empty() && offset < Bits::LIMIT && class.empties.iter().any(is_taken)
    }

    /// Remembers the empty objects of a class that was placed at `offset`.
    fn note_empties(&mut self, class: &Class, offset: Bits) {
        let near = class
            .empties
            .iter()
            .map(|&(id, at)| (id, at + offset))
            .filter(|&(_, at)| at < EMPTY_REACH || class.empty);
        self.empties.extend(near.take(MOST_EMPTIES.saturating_sub(self.empties.len())));
        self.empties.sort();
    }

    /// Places a bitfield in any dialect but Microsoft's.
    fn place_bits(&mut self, field: &Field, width: Bits, named: bool, dialect: Dialect) -> Bits {
        let (unit, unit_align) = (field.shape.size, field.shape.align);
        let natural = self.attributes.packing == Packing::None && !field.packed;
        // The alignment that this field gives the record, if any.
        let mut raises = (named || dialect == Dialect::Aapcs).then(|| self.alignment(field));
        if width == Bits::ZERO {
            let boundary =
                if let Dialect::Untyped(boundary) = dialect { boundary } else { unit_align };
            self.next = self.next.align_up(boundary);
            raises = (dialect != Dialect::SystemV).then_some(boundary);
        } else if width > unit && natural {
            // C++ allows a field to be wider than its type, and aligns it as the widest integer
            // that fits in it.
            let widest = Bits::new(1 << width.get().min(64).ilog2());
            let align = self.abi.align_of(Scalar::Fixed, widest).max(unit_align);
            self.next = self.next.align_up(align);
            raises = Some(align);
        } else {
            let declared =
                field.aligned.map(|_| self.alignment(&Field { packed: true, ..field.clone() }));
            self.next = declared.map_or(self.next, |align| self.next.align_up(align));
            if let Dialect::Untyped(_) = dialect {
                // gcc treats a field with the width and alignment of an integer as that integer, so
                // the field aligns the record.
                let align = self.abi.align_of(Scalar::Fixed, width);
                let is_whole = width.get().is_power_of_two()
                    && width >= Bits::BYTE
                    && self.next.is_aligned(align);
                let as_integer = || {
                    self.alignment(&Field {
                        packed: field.packed,
                        ..Field::new(Shape::new(width, align))
                    })
                };
                raises =
                    declared.max((is_whole && self.abi.compiler == Compiler::Gcc).then(as_integer));
            } else if natural && self.next.past(unit_align) + width > unit {
                self.next = self.next.align_up(unit_align);
            }
        }
        self.align = self.align.max(raises.unwrap_or_default());
        let offset = self.next;
        self.next += width;
        offset
    }

    /// Places a bitfield by Microsoft's rules: it joins the open unit if its type has the unit's
    /// size and it fits, and otherwise opens a new unit.
    fn place_in_unit(&mut self, field: &Field, width: Bits) -> Bits {
        let unit = field.shape.size;
        let by_clang = self.abi.compiler == Compiler::Clang;
        let unpacked = width == Bits::ZERO || self.attributes.packing == Packing::Packed;
        // Outside MSVC, clang ignores `packed` on bitfields, and any packing on zero-width ones.
        let align = if by_clang && !self.abi.msvc && unpacked {
            field.shape.align
        } else {
            self.alignment(field)
        };
        // A zero-width field has an effect only after another bitfield.
        if width == Bits::ZERO && self.unit == Bits::ZERO {
            return self.next;
        }
        if width == Bits::ZERO || self.unit != unit || self.next + width > self.reach {
            self.close_unit();
            self.next = self.next.align_up(align);
            // In a union, gcc gives a field only the bytes that it needs.
            if width > Bits::ZERO && (by_clang || !self.attributes.union) {
                (self.unit, self.reach) = (unit, self.reach.max(self.next + unit));
            }
        }
        if !(by_clang && self.attributes.union) {
            self.align = self.align.max(align);
        }
        let offset = self.next;
        self.next += width;
        offset
    }

    /// Skips the rest of the open Microsoft unit, which no other kind of member may use.
    pub(super) fn close_unit(&mut self) {
        if self.unit > Bits::ZERO {
            (self.next, self.unit) = (self.reach, Bits::ZERO);
        }
    }

    /// The record's alignment so far.
    pub(crate) fn align(&self) -> Align {
        self.align.max(self.attributes.aligned.unwrap_or_default())
    }

    /// The record's size, if nothing follows.
    pub(crate) fn size(&self) -> Bits {
        let used = self.next.max(self.reach);
        match self.attributes.class {
            _ if used > Bits::ZERO => used,
            // An empty C struct takes 4 bytes under MSVC.
            None if self.abi.msvc => Bits::from_bytes(4),
            _ => used,
        }
        .align_up(self.align())
    }
}

/// Where the rules put each member, and the record that results.
#[derive(Clone, Debug)]
pub(crate) struct Placement {
    /// The offset of each field.
    pub offsets: Vec<Bits>,
    /// The record.
    pub shape: Shape,
}

/// Lays out a whole record.
pub(crate) fn lay_out(abi: &Abi, attributes: RecordAttributes, fields: &[Field]) -> Placement {
    let mut placer = Placer::new(abi, attributes);
    let mut offsets = vec![Bits::ZERO; fields.len()];
    let (order, bases) = placer.begin(fields);
    for index in order {
        offsets[index] = placer.place(&fields[index]);
    }
    let shape = placer.finish(fields, &mut offsets, bases);
    Placement { offsets, shape }
}
