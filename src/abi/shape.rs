//! What placement needs to know about a type: in C, little more than its size and alignment.
//!
//! A C++ class needs more, because a derived class may reuse its tail padding and an empty class
//! may take no room. [`Class`] holds the figures of the Itanium C++ ABI, 2.1 (General) and 2.4
//! (Non-POD Class Types).

use std::sync::Arc;

use crate::units::{Align, Bits};

/// Tells one C++ class from another.
pub(crate) type ClassId = u32;

/// A type's size and alignment, and for a C++ class what derived classes need.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Shape {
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
    pub(crate) fn new(size: Bits, align: Align) -> Shape {
        Shape { size, align, required: None, class: None }
    }
}

/// Whether a class is a POD for the purpose of layout (Itanium C++ ABI 2.2). A class that is not
/// *lends its tail*: a derived class may put members in its tail padding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Pod {
    /// Nothing in the debug information says otherwise. That is no proof, since a default member
    /// initialiser also makes a class a non-POD and leaves no trace.
    #[default]
    Likely,
    /// It has a base, a vtable, a constructor, a private member or the like.
    No,
}

/// The Itanium ABI's figures for a class.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Class {
    /// Its identity.
    pub id: ClassId,
    /// Its size as a base, without virtual bases and tail padding: the ABI's `nvsize`.
    pub base_size: Bits,
    /// Its alignment as a base: the ABI's `nvalign`.
    pub base_align: Align,
    /// Its size without tail padding: the ABI's `dsize`.
    pub data_size: Bits,
    /// Whether it takes no room as a base.
    pub empty: bool,
    /// Whether it has a vtable pointer.
    pub dynamic: bool,
    /// Whether it keeps its tail padding to itself.
    pub pod: Pod,
    /// The class and offset of each empty object near its start, itself included. Two objects of
    /// one class may not share an address, so these can push a later member along.
    pub empties: Vec<(ClassId, Bits)>,
    /// Its virtual bases, direct or not, in inheritance order.
    pub virtual_bases: Vec<VirtualBase>,
}

/// A virtual base within a complete object.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct VirtualBase {
    /// The base class.
    pub shape: Shape,
    /// Its offset in the complete object.
    pub offset: Bits,
    /// Set if it is the primary base of some class: it then has that class's address and takes no
    /// room of its own. The pair says where that class lies: in which base (`None` for the object's
    /// non-virtual part), and at what offset in that base.
    pub shares: Option<(Option<ClassId>, Bits)>,
}

impl VirtualBase {
    /// The base class's identity.
    pub(crate) fn id(&self) -> Option<ClassId> {
        self.shape.class.as_ref().map(|class| class.id)
    }
}
