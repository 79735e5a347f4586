//! The immutable type graph: what the debug information says, and nothing computed from it.
//!
//! Types, records, units and files lie in flat tables of a [`Program`] and refer to each other by
//! index. Nothing here depends on the format that they were read from. A figure that the input does
//! not give is `None` or [`Type::Unknown`], never 0.

mod data;
mod record;
mod source;
mod spell;
mod types;

use std::ops::Index;
use std::sync::Arc;

use rayon::prelude::*;

pub use data::{Region, Storage, Symbol, Variable};
pub use record::{Access, Body, BodyId, Keyword, Member, Naming, Record, RecordId, Role, Variant};
pub use source::{FileId, Place, Source, SourceFile};

pub use types::{
    Argument, Encoding, Enum, Extent, Function, Name, PointerKind, Qualifier, Type, TypeId,
};

use crate::abi::Abi;
pub use crate::abi::Scalar;
use crate::problem::Problem;

/// How deeply types may nest by value. Anything deeper is refused.
pub const MAX_DEPTH: usize = 4096;

/// The source languages whose layouts follow different rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Language {
    #[default]
    C,
    Cpp,
    Rust,
    Go,
    Other,
}

/// The index of a [`Unit`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct UnitId(pub u32);

/// One compilation.
#[derive(Clone, Debug, Default)]
pub struct Unit {
    /// Its main source file.
    pub name: String,
    /// The index of the input that holds it.
    pub input: usize,
    /// Its language.
    pub language: Language,
    /// Its layout rules, unless the machine is unknown.
    pub abi: Option<Abi>,
    /// Whether it records `_Atomic`, which DWARF does from version 5.
    pub records_atomics: bool,
}

/// A file that the user named.
#[derive(Clone, Debug)]
pub struct Input {
    /// Its path as given.
    pub path: String,
    /// The rules that most of its units were compiled under.
    pub abi: Option<Abi>,
}

/// Everything read from one or more binaries.
#[derive(Debug, Default)]
pub struct Program {
    /// The files read.
    pub inputs: Vec<Input>,
    /// The compilations, by [`UnitId`].
    pub units: Vec<Unit>,
    /// The types, by [`TypeId`]. Their order means nothing.
    pub types: Vec<Type>,
    /// Each declaration once, by [`RecordId`]. A record comes after those that it holds by value.
    pub records: Vec<Box<Record>>,
    /// The bodies, by [`BodyId`], in the order in which `records` first uses them.
    pub(crate) bodies: Vec<Body>,
    /// The source files, by [`FileId`].
    pub(crate) files: Vec<Arc<SourceFile>>,
    /// The sections that hold static data, with their variables.
    pub regions: Vec<Region>,
    /// What could not be read, each with its cause and remedy. With any of these, the rest is not
    /// the whole truth.
    pub problems: Vec<Problem>,
    /// For each type, the answer of [`Program::elements`], which every analysis asks for again and
    /// again.
    elements: Vec<(TypeId, u64)>,
}

impl Program {
    /// The id of every record.
    pub fn record_ids(&self) -> impl DoubleEndedIterator<Item = RecordId> + use<> {
        (0..self.records.len() as u32).map(RecordId)
    }

    /// The id of every record, as a parallel iterator.
    pub(crate) fn par_record_ids(&self) -> impl IndexedParallelIterator<Item = RecordId> + use<> {
        (0..self.records.len() as u32).into_par_iter().with_min_len(64).map(RecordId)
    }

    /// The type under any typedefs and qualifiers.
    pub fn peel(&self, id: TypeId) -> &Type {
        self.layers(id)
            .find(|ty| !matches!(ty, Type::Typedef { .. } | Type::Qualified { .. }))
            .unwrap_or(&Type::Unknown)
    }

    /// The innermost element type under typedefs, qualifiers and arrays, and how many of it there
    /// are.
    pub fn elements(&self, id: TypeId) -> (&Type, u64) {
        let (element, count) = self.elements[id.0 as usize];
        (&self[element], count)
    }

    /// Fills the table behind [`Program::elements`]. Call it again after changing what a type
    /// holds.
    pub(crate) fn index_elements(&mut self) {
        let elements = |mut id: TypeId| {
            let mut count = 1u64;
            for _ in 0..MAX_DEPTH {
                match self[id] {
                    Type::Typedef { target, .. } | Type::Qualified { target, .. } => id = target,
                    Type::Array { element, extent, vector: None } => {
                        (id, count) = (element, count.saturating_mul(extent.count().unwrap_or(0)));
                    }
                    _ => return (id, count),
                }
            }
            (TypeId::UNKNOWN, 0)
        };
        self.elements = (0..self.types.len() as u32)
            .into_par_iter()
            .with_min_len(4096)
            .map(TypeId)
            .map(elements)
            .collect();
    }

    /// A record's members and size.
    pub fn body(&self, id: RecordId) -> &Body {
        &self[self[id].body]
    }

    pub(crate) fn body_mut(&mut self, id: RecordId) -> &mut Body {
        &mut self.bodies[self.records[id.index()].body.index()]
    }

    /// For each body in turn, the first record that has it.
    pub(crate) fn first_users(&self) -> Vec<RecordId> {
        let mut firsts = Vec::with_capacity(self.bodies.len());
        for id in self.record_ids() {
            if self[id].body.index() == firsts.len() {
                firsts.push(id);
            }
        }
        debug_assert_eq!(firsts.len(), self.bodies.len());
        firsts
    }

    /// A place with the path of its file.
    pub fn source(&self, place: Option<Place>) -> Option<Source> {
        let Place { file, line, column } = place?;
        Some(Source { file: Arc::clone(&self.files[file.index()]), line, column })
    }

    /// The record that a type is or is an array of, and how many of it there are.
    pub fn held(&self, id: TypeId) -> Option<(RecordId, u64)> {
        match self.elements(id) {
            (&Type::Record(record), count) => Some((record, count)),
            _ => None,
        }
    }

    /// The typedefs, qualifiers and arrays between a type and its innermost element, and that
    /// element.
    pub(crate) fn layers(&self, id: TypeId) -> impl Iterator<Item = &Type> {
        std::iter::successors(Some(&self[id]), |ty| ty.inner().map(|inner| &self[inner]))
            .take(MAX_DEPTH)
    }

    /// The type that a declaration starts with, such as `struct s` in `const struct s *p[4]`. The
    /// flag says whether `id` is that very type, and not an array of it or a pointer to it.
    pub(crate) fn specifier(&self, mut id: TypeId) -> (TypeId, bool) {
        let mut itself = true;
        for _ in 0..MAX_DEPTH {
            match self[id] {
                Type::Qualified { target, .. } => id = target,
                Type::Array { element: target, .. } | Type::Pointer { target, .. } => {
                    (id, itself) = (target, false)
                }
                _ => break,
            }
        }
        (id, itself)
    }

    /// A record, and then each record that it holds by value, however deep.
    pub(crate) fn within(&self, id: RecordId) -> impl Iterator<Item = RecordId> {
        let (mut pending, mut seen) = (vec![id], foldhash::HashSet::default());
        std::iter::from_fn(move || {
            let next = pending.pop()?;
            let inner = self.body(next).members.iter().filter_map(|member| self.held(member.ty));
            pending.extend(inner.map(|(inner, _)| inner).filter(|&inner| seen.insert(inner)));
            Some(next)
        })
    }

    /// Whether a type or its elements carry a qualifier.
    pub(crate) fn is_qualified(&self, id: TypeId, wanted: Qualifier) -> bool {
        self.layers(id)
            .any(|ty| matches!(ty, Type::Qualified { qualifier, .. } if *qualifier == wanted))
    }

    /// The language of a record.
    pub fn language(&self, id: RecordId) -> Language {
        self[self[id].unit].language
    }

    /// A record's aliases, then its name.
    pub(crate) fn names(&self, id: RecordId) -> impl Iterator<Item = String> + use<> {
        self.aliases(id).into_iter().chain([self[id].name.to_string()])
    }

    /// The other names of a record: the typedefs that stand for it.
    pub fn aliases(&self, id: RecordId) -> Vec<String> {
        let record = &self[id];
        let is_alias = |&&ty: &&TypeId| matches!(*self.peel(ty), Type::Record(it) if it == id);
        let mut names: Vec<_> = record
            .typedefs
            .iter()
            .filter(is_alias)
            .map(|&t| self.spell(t, Language::Cpp))
            .collect();
        names.retain(|name| *name != *record.name);
        names.sort();
        names.dedup();
        names
    }
}

impl Index<TypeId> for Program {
    type Output = Type;
    fn index(&self, id: TypeId) -> &Type {
        &self.types[id.0 as usize]
    }
}

impl Index<RecordId> for Program {
    type Output = Record;
    fn index(&self, id: RecordId) -> &Record {
        &self.records[id.index()]
    }
}

impl Index<BodyId> for Program {
    type Output = Body;
    fn index(&self, id: BodyId) -> &Body {
        &self.bodies[id.index()]
    }
}

impl Index<FileId> for Program {
    type Output = SourceFile;
    fn index(&self, id: FileId) -> &SourceFile {
        &self.files[id.index()]
    }
}

impl Index<UnitId> for Program {
    type Output = Unit;
    fn index(&self, id: UnitId) -> &Unit {
        &self.units[id.0 as usize]
    }
}
