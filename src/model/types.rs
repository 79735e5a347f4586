//! The types that members and variables have.
//!
//! A pointer usually leads to a [`Type::Named`] and not to a record. So the graph has no cycles,
//! and a struct is the same whether or not its unit defines the types that it points to.

use super::{Keyword, Place, RecordId};
use crate::abi::Scalar;
use crate::units::{Align, Bits};

/// The index of a [`Type`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypeId(pub u32);

impl TypeId {
    /// [`Type::Void`].
    pub const VOID: TypeId = TypeId(0);
    /// [`Type::Unknown`].
    pub const UNKNOWN: TypeId = TypeId(1);
}

/// A name within a scope.
#[derive(Clone, Debug, Default)]
pub struct Name {
    /// The namespace, class or function that it is declared in.
    pub scope: Option<TypeId>,
    /// The name itself, which is empty for an anonymous type.
    pub text: Box<str>,
    /// Its template arguments, where the compiler left them out of the text.
    pub arguments: Option<Box<[Argument]>>,
}

/// A template argument.
#[derive(Clone, Debug)]
pub enum Argument {
    /// A type.
    Type(TypeId),
    /// A constant of a type.
    Value(TypeId, i128),
    /// A template, by name.
    Text(Box<str>),
}

/// How a scalar's bits are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Encoding {
    Signed,
    Unsigned,
    Bool,
    Float,
    /// Two floats, aligned as one.
    Complex,
}

/// The kinds of pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum PointerKind {
    Plain,
    Reference,
    RvalueReference,
    /// A pointer to a member of that class.
    Member(TypeId),
}

/// A type qualifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Qualifier {
    Const,
    Volatile,
    Restrict,
    Atomic,
}

/// The length of an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    /// A constant.
    Fixed(u64),
    /// Left out: the array runs past the end of its record.
    Flexible,
    /// Known only at run time.
    Variable,
}

impl Extent {
    /// The number of elements that `sizeof` counts.
    pub fn count(self) -> Option<u64> {
        match self {
            Extent::Fixed(count) => Some(count),
            Extent::Flexible => Some(0),
            Extent::Variable => None,
        }
    }
}

/// An enumeration.
#[derive(Clone, Debug)]
pub struct Enum {
    /// Its tag.
    pub name: Name,
    /// Its size.
    pub size: Option<Bits>,
    /// The integer type that the compiler gave it.
    pub underlying: Option<TypeId>,
    /// Whether it is an `enum class`.
    pub scoped: bool,
    /// Its constants, with their values as its type reads them. They are missing only if no unit
    /// defines the enum.
    pub values: Vec<(Box<str>, i128)>,
    /// Where it is declared.
    pub place: Option<Place>,
}

/// A function type.
#[derive(Clone, Debug)]
pub struct Function {
    /// What it returns.
    pub result: TypeId,
    /// Its parameters, without `this`.
    pub parameters: Vec<TypeId>,
    /// Whether they end in `...`.
    pub variadic: bool,
    /// Whether it has a C prototype.
    pub prototyped: bool,
}

/// A type.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Type {
    Void,
    /// A type that the debug information does not describe.
    Unknown,
    Scalar {
        name: Box<str>,
        size: Bits,
        encoding: Encoding,
        class: Scalar,
        /// Whether the most significant byte comes first. An attribute can set this against the
        /// target.
        big_endian: bool,
    },
    /// A pointer. The size of a member function pointer is twice `size`.
    Pointer {
        kind: PointerKind,
        target: TypeId,
        size: Bits,
    },
    Qualified {
        qualifier: Qualifier,
        target: TypeId,
    },
    Typedef {
        name: Box<Name>,
        target: TypeId,
        align: Option<Align>,
        /// Where it is declared.
        place: Option<Place>,
    },
    /// An array, or a vector of the size in `vector`.
    Array {
        element: TypeId,
        extent: Extent,
        vector: Option<Bits>,
    },
    Enum(Box<Enum>),
    Function(Box<Function>),
    Record(RecordId),
    /// A type known by its name alone: what a pointer points to, a scope, or a record that no unit
    /// defines.
    Named {
        keyword: Option<Keyword>,
        name: Box<Name>,
    },
}

impl Type {
    /// The type that this one holds by value.
    pub(crate) fn inner(&self) -> Option<TypeId> {
        match *self {
            Type::Qualified { target, .. } | Type::Typedef { target, .. } => Some(target),
            Type::Array { element, .. } => Some(element),
            _ => None,
        }
    }

    /// The type that a qualifier, an array or a pointer is of.
    pub(crate) fn declarator_target(&mut self) -> Option<&mut TypeId> {
        match self {
            Type::Qualified { target, .. }
            | Type::Pointer { target, .. }
            | Type::Array { element: target, .. } => Some(target),
            _ => None,
        }
    }

    /// Visits every type that this one refers to.
    pub(crate) fn each_reference(&mut self, visit: &mut impl FnMut(&mut TypeId)) {
        match self {
            Type::Void | Type::Unknown | Type::Scalar { .. } | Type::Record(_) => {}
            Type::Pointer { kind, target, .. } => {
                visit(target);
                if let PointerKind::Member(class) = kind {
                    visit(class);
                }
            }
            Type::Qualified { target, .. } | Type::Array { element: target, .. } => visit(target),
            Type::Typedef { name, target, .. } => {
                name.each_reference(visit);
                visit(target);
            }
            Type::Enum(enumeration) => {
                enumeration.name.each_reference(visit);
                enumeration.underlying.iter_mut().for_each(visit);
            }
            Type::Function(function) => {
                visit(&mut function.result);
                function.parameters.iter_mut().for_each(visit);
            }
            Type::Named { name, .. } => name.each_reference(visit),
        }
    }
}

impl Name {
    pub(crate) fn each_reference(&mut self, visit: &mut impl FnMut(&mut TypeId)) {
        self.scope.iter_mut().for_each(&mut *visit);
        for argument in self.arguments.iter_mut().flatten() {
            if let Argument::Type(id) | Argument::Value(id, _) = argument {
                visit(id);
            }
        }
    }
}
