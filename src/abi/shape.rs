//! What placement needs to know about a type.

use std::sync::Arc;

use crate::units::{Align, Bits};

/// Tells one C++ class from another.
pub type ClassId = u32;

/// A type's size and alignment, and for a C++ class what derived classes need.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shape {
    /// `sizeof`.
    pub size: Bits,
    /// Its alignment as a member.
    pub align: Align,
    /// The largest `aligned` attribute on it or inside it.
    pub required: Option<Align>,
    /// Present for a C++ class and for an array of them.
    pub class: Option<Arc<Class>>,
}

impl Shape {
    /// The shape of a scalar.
    pub fn new(size: Bits, align: Align) -> Shape {
        Shape { size, align, required: None, class: None }
    }
}

/// Whether a class is a POD for the purpose of layout. Only one that is not lends its tail padding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pod {
    /// Nothing on record says otherwise, but default member initialisers leave no trace.
    #[default]
    Likely,
    /// It has a base, a vtable, a constructor, a private member or the like.
    No,
}

/// The Itanium ABI's figures for a class.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Class {
    /// Its identity.
    pub id: ClassId,
    /// Its size as a base: without virtual bases and tail padding.
    pub base_size: Bits,
    /// Its alignment as a base.
    pub base_align: Align,
    /// Its size without tail padding.
    pub data_size: Bits,
    /// Whether it takes no room as a base.
    pub empty: bool,
    /// Whether it has a vtable pointer.
    pub dynamic: bool,
    /// Whether it keeps its tail padding to itself.
    pub pod: Pod,
    /// The empty objects near its start, itself included, which no other of their type may share an address with.
    pub empties: Vec<(ClassId, Bits)>,
    /// Its virtual bases, direct or not, in inheritance order.
    pub virtual_bases: Vec<VirtualBase>,
}

/// A virtual base within a complete object.
#[derive(Clone, Debug, PartialEq)]
pub struct VirtualBase {
    /// The base class.
    pub shape: Shape,
    /// Where it lies.
    pub offset: Bits,
    /// Set for a primary base, which shares the place of a class derived from it: the virtual base within which that
    /// class lies (or `None` for the non-virtual part), and the offset within that.
    pub shares: Option<(Option<ClassId>, Bits)>,
}

impl VirtualBase {
    /// The base class's identity.
    pub fn id(&self) -> Option<ClassId> {
        self.shape.class.as_ref().map(|class| class.id)
    }
}
