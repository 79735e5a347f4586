//! Structs, classes and unions as the compiler recorded them.
//!
//! A record has two halves. The [`Record`] is the *declaration*: a name and a place in the source.
//! Instances are counted against it, because one edit there changes them all. The [`Body`] is the
//! recorded *layout*: the members with their offsets. Declarations may share a body, so that a
//! generated file with thousands of like tables is analysed once.

use super::{Place, TypeId, UnitId};
use crate::abi::Pod;
use crate::units::{Align, Bits};

/// The index of a [`Record`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RecordId(pub u32);

impl RecordId {
    /// The row of this record in a table that has one row for each.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The index of a [`Body`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BodyId(pub(crate) u32);

impl BodyId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// The word that introduces a type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Keyword {
    #[default]
    Struct,
    Class,
    Union,
    /// An enumeration. A record with this keyword is an enum with data, as in Rust.
    Enum,
}

impl Keyword {
    /// The word.
    pub fn as_str(self) -> &'static str {
        match self {
            Keyword::Struct => "struct",
            Keyword::Class => "class",
            Keyword::Union => "union",
            Keyword::Enum => "enum",
        }
    }
}

/// What a member is to its record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Role {
    Field,
    Base,
    VirtualBase,
    VtablePointer,
    /// The value that says which variant of a Rust enum is in use.
    Tag,
}

impl Role {
    /// Its name in reports.
    pub fn as_str(self) -> &'static str {
        match self {
            Role::Field => "field",
            Role::Base => "base",
            Role::VirtualBase => "virtual_base",
            Role::VtablePointer => "vptr",
            Role::Tag => "tag",
        }
    }

    /// Whether it is a base of either kind.
    pub fn is_base(self) -> bool {
        matches!(self, Role::Base | Role::VirtualBase)
    }
}

/// Which code may use a member.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Access {
    Public,
    Protected,
    Private,
}

/// A member that takes room: static members are left out.
#[derive(Clone, Debug)]
pub struct Member {
    /// Its name; empty for a base or an anonymous member.
    pub name: Box<str>,
    /// Its type.
    pub ty: TypeId,
    /// Whether it is a field, a base, or something that the compiler added.
    pub role: Role,
    /// Its access. Every member is public in a language that records none.
    pub access: Access,
    /// Its offset in memory order, unless that is known only at run time.
    pub offset: Option<Bits>,
    /// Its width, if it is a bitfield.
    pub width: Option<Bits>,
    /// The alignment that the compiler recorded for it, which most do only if the source gives one.
    pub align: Option<Align>,
    /// In a Rust enum, the index of the variant that it belongs to.
    pub variant: Option<u32>,
    /// Whether it is the tail of an unsized Rust type, which is recorded as one element.
    pub unsized_tail: bool,
}

/// One case of a Rust enum.
#[derive(Clone, Debug)]
pub struct Variant {
    /// Its name.
    pub name: Box<str>,
    /// The tag's value. The variant whose data holds a niche tag has none.
    pub discriminant: Option<u128>,
}

/// Where a record's name comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Naming {
    /// Its tag. The type is a [`Type::Named`](super::Type::Named).
    Tag(TypeId),
    /// The typedef that declares it, as in `typedef struct {...} name`.
    Typedef(TypeId),
    /// The member of another record that it is declared in.
    Member,
    /// None of the above. It is described by its variable, a typedef of a pointer to it, or its
    /// scope.
    #[default]
    Nameless,
}

/// One declaration of a struct, class, union or Rust enum.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// Its qualified tag, else its typedef, else a description such as `packet.header`.
    pub name: Box<str>,
    /// Where `name` comes from.
    pub naming: Naming,
    /// For a record without a tag, the namespace, class or function that it is declared in.
    pub scope: Option<TypeId>,
    /// Its members and size. [`Program::body`](super::Program::body) looks them up.
    pub body: BodyId,
    /// Where it is declared.
    pub place: Option<Place>,
    /// Where each of the body's members is declared, in the same order.
    pub member_places: Box<[Option<Place>]>,
    /// A unit with the language and rules that it was compiled under. Which of several such units
    /// it is means nothing.
    pub unit: UnitId,
    /// Every unit that defines it, by name, if another record has the same name and line. Otherwise
    /// it is empty.
    pub rival_units: Vec<UnitId>,
    /// The typedefs of it, and of pointers to it and arrays of it, in order of declaration.
    pub typedefs: Vec<TypeId>,
}

/// The members and size of a record, as the compiler recorded them.
#[derive(Clone, Debug, Default)]
pub struct Body {
    /// `struct`, `class`, `union` or `enum`.
    pub keyword: Keyword,
    /// The size, unless that is known only at run time.
    pub size: Option<Bits>,
    /// The alignment, if the compiler recorded one.
    pub align: Option<Align>,
    /// The members, in order of declaration.
    pub members: Box<[Member]>,
    /// The variants of a Rust enum.
    pub variants: Box<[Variant]>,
    /// Whether any unit shows that a C++ class is no POD.
    pub(crate) pod: Pod,
    /// How many levels of records it holds by value.
    pub(crate) depth: u32,
}

impl Body {
    /// The index of `member`, if it is a reference into this body's own list.
    pub(crate) fn index_of(&self, member: &Member) -> Option<usize> {
        let distance =
            std::ptr::from_ref(member).addr().checked_sub(self.members.as_ptr().addr())?;
        Some(distance / size_of::<Member>()).filter(|&index| index < self.members.len())
    }

    /// Whether it is a union whose members the compiler left out.
    pub(crate) fn hides_members(&self) -> bool {
        self.keyword == Keyword::Union && self.members.is_empty() && self.size > Some(Bits::BYTE)
    }

    /// Whether its members overlay each other.
    pub(crate) fn overlays(&self) -> bool {
        matches!(self.keyword, Keyword::Union | Keyword::Enum)
    }
}
