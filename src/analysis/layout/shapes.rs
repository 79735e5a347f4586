//! The size and alignment of any type, on the target that it was built for or on another.
//!
//! DWARF records sizes but hardly any alignments, so those come from the ABI. For another target
//! the sizes change too, and following a typedef would then mislead: `uint32_t` is `unsigned long`
//! on arm-none-eabi, and must stay 4 bytes on x86-64. So the standard typedefs are known by name.

use std::sync::Arc;

use foldhash::HashMap;

use super::Layouts;
use crate::abi::{Abi, Class, Scalar, Shape, standard_typedef};
use crate::model::{
    Encoding, Enum, Language, MAX_DEPTH, PointerKind, Qualifier, RecordId, Type, TypeId,
};
use crate::units::Bits;

/// How many elements of an array are checked for empty objects.
const EMPTY_ELEMENTS: u64 = 16;

/// Works out the shapes of types under one unit's language and rules.
#[derive(Clone, Copy)]
pub(crate) struct Shaper<'a, 'p> {
    pub layouts: &'a Layouts<'p>,
    /// The rules to lay types out under.
    pub abi: &'a Abi,
    pub language: Language,
    /// The rules that the unit was built under, if `abi` is another target's.
    pub origin: Option<&'a Abi>,
    /// New shapes for some records, such as reordered ones. They take the place of those in
    /// `layouts`.
    pub changed: Option<&'a HashMap<RecordId, Shape>>,
}

impl Shaper<'_, '_> {
    /// The shape of a type, or `None` if its size is not known.
    #[inline(always)]
    pub(crate) fn shape(&self, ty: TypeId) -> Option<Shape> {
        self.shape_within(ty, MAX_DEPTH)
    }

    /// A scalar keeps its recorded size, unless this is a prediction and the target decides the
    /// size.
    #[inline(always)]
    fn scalar(&self, class: Scalar, recorded: Bits) -> Shape {
        let size = self.origin.and_then(|_| self.abi.size_of(class)).unwrap_or(recorded);
        Shape::new(size, self.abi.align_of(class, size))
    }

    /// The shape of a type that nests at most `depth` deep. This is a hot path: nearly every member
    /// is a scalar, a pointer or a record behind plain typedefs, and those are handled inline.
    #[inline(always)]
    fn shape_within(&self, mut ty: TypeId, depth: usize) -> Option<Shape> {
        let program = self.layouts.program;
        for depth in (0..depth).rev() {
            match program[ty] {
                Type::Typedef { target, align: None, .. } if self.origin.is_none() => ty = target,
                Type::Qualified { qualifier, target } if qualifier != Qualifier::Atomic => {
                    ty = target
                }
                Type::Scalar { size, encoding, class, .. } if encoding != Encoding::Complex => {
                    return Some(self.scalar(class, size));
                }
                Type::Pointer { kind, size, .. } if !matches!(kind, PointerKind::Member(_)) => {
                    return Some(self.scalar(Scalar::Pointer, size));
                }
                Type::Record(id) => {
                    let changed = self.changed.and_then(|changed| changed.get(&id));
                    return changed.or(self.layouts[id].shape.as_ref()).cloned();
                }
                ref other => return self.derived(other, depth),
            }
        }
        None
    }

    /// The rarer cases, in order: a complex number, a pointer to a member, an atomic, a typedef
    /// that is aligned or may be a standard one, a vector, an array and an enum.
    fn derived(&self, ty: &Type, depth: usize) -> Option<Shape> {
        let program = self.layouts.program;
        let inner = |ty| self.shape_within(ty, depth);
        // Only a damaged file makes an enum or a vector of records. The linker does not count that
        // as holding the record, which therefore may have no layout yet.
        let is_scalar = |&ty: &TypeId| program.held(ty).is_none();
        Some(match *ty {
            Type::Scalar { size, class, .. } => {
                let half = self.scalar(class, Bits::new(size.get() / 2));
                Shape::new(half.size.times(2), half.align)
            }
            Type::Pointer { target, size, .. } => {
                // A pointer to a member function is two words (Itanium C++ ABI 2.3).
                let (pointer, is_wide) = (
                    self.scalar(Scalar::Pointer, size),
                    matches!(program.peel(target), Type::Function(_)),
                );
                Shape::new(pointer.size.times(1 + u64::from(is_wide)), pointer.align)
            }
            Type::Qualified { target, .. } => {
                let shape = inner(target)?;
                let (size, align) = self.abi.atomic(shape.size, shape.align);
                Shape { size, align, ..shape }
            }
            Type::Typedef { ref name, target, align, .. } => {
                let known = self
                    .origin
                    .and_then(|_| standard_typedef(&name.text))
                    .filter(|_| matches!(program.peel(target), Type::Scalar { .. }));
                let shape = known.map_or_else(
                    || inner(target),
                    |(class, size)| Some(self.scalar(class, size)),
                )?;
                Shape {
                    align: align.unwrap_or(shape.align),
                    required: align.or(shape.required),
                    ..shape
                }
            }
            Type::Array { element, extent, vector: Some(size) } => {
                let size = if size > Bits::ZERO {
                    size
                } else {
                    inner(Some(element).filter(is_scalar)?)?.size.times(extent.count()?)
                };
                let of_integers = !matches!(
                    program.peel(element),
                    Type::Scalar { encoding: Encoding::Float, .. }
                );
                Shape::new(size, self.abi.align_of_vector(size, of_integers))
            }
            Type::Array { element, extent, vector: None } => {
                array(inner(element)?, extent.count()?)?
            }
            Type::Enum(ref enumeration) => {
                match (self.resized(enumeration), enumeration.underlying.filter(is_scalar)) {
                    (Some(size), _) => self.scalar(Scalar::Fixed, size),
                    (_, Some(underlying)) => inner(underlying)
                        .filter(|shape| {
                            self.origin.is_some()
                                || enumeration.size.is_none_or(|size| size == shape.size)
                        })
                        .or_else(|| Some(self.scalar(Scalar::Fixed, enumeration.size?)))?,
                    (_, None) => self.scalar(Scalar::Fixed, enumeration.size?),
                }
            }
            _ => return None,
        })
    }

    /// The size on another target of an enum that leaves its type to the compiler. An enum whose
    /// size is not the default for its values is taken to have a fixed type, and gives `None`.
    fn resized(&self, enumeration: &Enum) -> Option<Bits> {
        let origin = self.origin.filter(|_| {
            matches!(self.language, Language::C | Language::Cpp) && !enumeration.scoped
        })?;
        let values = || enumeration.values.iter().map(|&(_, value)| value);
        let sign = u32::from(values().any(|value| value < 0));
        let bits = values()
            .map(|value| 128 - (if value < 0 { !value } else { value }).leading_zeros() + sign)
            .max()? as u8;
        let is_fixed = enumeration
            .underlying
            .is_some_and(|ty| matches!(self.layouts.program[ty], Type::Typedef { .. }));
        (!is_fixed && enumeration.size == Some(origin.size_of_enum(bits)))
            .then(|| self.abi.size_of_enum(bits))
    }
}

/// The shape of an array, or `None` if it is too large. Its elements' empty objects are carried
/// over, since they can clash with an empty base.
fn array(element: Shape, count: u64) -> Option<Shape> {
    let size = Some(element.size.times(count)).filter(|&size| size <= Bits::LIMIT)?;
    let class = element.class.as_ref().map(|class| {
        let each =
            |index| class.empties.iter().map(move |&(id, at)| (id, at + element.size.times(index)));
        let empties = (0..count.min(EMPTY_ELEMENTS)).flat_map(each).collect();
        Arc::new(Class {
            id: class.id,
            base_size: size,
            data_size: size,
            base_align: element.align,
            pod: class.pod,
            empties,
            ..Class::default()
        })
    });
    Some(Shape { size, class, ..element })
}
