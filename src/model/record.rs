//! Structs, classes and unions as the compiler recorded them.

use std::fmt;
use std::sync::Arc;

use super::{TypeId, UnitId};
use crate::abi::Pod;
use crate::units::{Align, Bits};

/// The index of a [`Record`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RecordId(pub u32);

impl RecordId {
    /// Its place in a table with one row to a record.
    pub fn index(self) -> usize {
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
    /// As a record: one with variants, such as a Rust enum.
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

/// A source file.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct SourceFile {
    /// Its whole path, as far as it was recorded.
    pub path: String,
    /// Where the part below the compilation's directory starts in `path`; 0 if it lies elsewhere.
    pub relative_from: usize,
}

/// Where something is declared.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    /// The file.
    pub file: Arc<SourceFile>,
    /// The line, from 1.
    pub line: u32,
    /// The column, or 0.
    pub column: u32,
}

impl Source {
    /// The path, relative to the compilation's directory if it lies below that.
    pub fn path(&self) -> &str {
        &self.file.path[self.file.relative_from..]
    }

    /// Whether it comes later in the same file.
    pub fn follows(&self, other: &Source) -> bool {
        self.file.path == other.file.path && (self.line, self.column) > (other.line, other.column)
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path(), self.line)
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
    /// What tells the variants apart.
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

/// A member that takes room: static members are left out.
#[derive(Clone, Debug)]
pub struct Member {
    /// Its name; empty for a base or an anonymous member.
    pub name: Box<str>,
    /// Its type.
    pub ty: TypeId,
    /// What it is.
    pub role: Role,
    /// Its offset in memory order, unless that is known only at run time.
    pub offset: Option<Bits>,
    /// Its width, if it is a bitfield.
    pub width: Option<Bits>,
    /// Its recorded alignment.
    pub align: Option<Align>,
    /// The index of the variant that it belongs to.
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
    /// Its tag, a [`Type::Named`](super::Type::Named).
    Tag(TypeId),
    /// The typedef that it is declared in.
    Typedef(TypeId),
    /// The member of another record that it is declared in.
    Member,
    /// A variable, a pointer typedef or its scope.
    #[default]
    Nameless,
}

/// A struct, class, union or Rust enum.
#[derive(Clone, Debug, Default)]
pub struct Record {
    /// Its qualified tag, else its typedef, else a description such as `packet.header`.
    pub name: Box<str>,
    /// Which of those it is.
    pub naming: Naming,
    /// The scope of a record without a tag.
    pub scope: Option<TypeId>,
    /// Its kind.
    pub keyword: Keyword,
    /// Its size, unless that is known only at run time.
    pub size: Option<Bits>,
    /// Its recorded alignment.
    pub align: Option<Align>,
    /// Its members in order of declaration. Records that are declared alike may share them.
    pub members: Arc<[Member]>,
    /// Its variants.
    pub variants: Vec<Variant>,
    /// What its declaration says about being a POD.
    pub pod: Pod,
    /// Where it is declared.
    pub source: Option<Source>,
    /// The first unit that defines it.
    pub unit: UnitId,
    /// Every unit that defines it, if another layout has the same name and source; otherwise empty.
    pub rival_units: Vec<UnitId>,
    /// The typedefs of it, and of pointers to it and arrays of it.
    pub typedefs: Vec<TypeId>,
    /// How many levels of records it holds by value.
    pub depth: u32,
}

impl Record {
    /// Its members, to change for this record alone.
    pub(crate) fn members_mut(&mut self) -> &mut [Member] {
        Arc::make_mut(&mut self.members)
    }

    /// The index of one of its own members.
    pub fn index_of(&self, member: &Member) -> Option<usize> {
        let distance =
            std::ptr::from_ref(member).addr().checked_sub(self.members.as_ptr().addr())?;
        Some(distance / size_of::<Member>()).filter(|&index| index < self.members.len())
    }

    /// Whether it is a union whose members the compiler left out.
    pub fn hides_members(&self) -> bool {
        self.keyword == Keyword::Union && self.members.is_empty() && self.size > Some(Bits::BYTE)
    }

    /// Whether its members overlay each other.
    pub fn overlays(&self) -> bool {
        matches!(self.keyword, Keyword::Union | Keyword::Enum)
    }
}
