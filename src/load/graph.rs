//! What a reader of any format yields: types that are not yet named, resolved or merged.
//!
//! A reader translates, and decides nothing about identity. It may yield a type once or a thousand
//! times, in any order. [`link`](super::link) gives the same program either way.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::model::{Program, RecordId, SourceFile, TypeId, Variable};

/// The kind of scope that a typedef is declared in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TypedefScope {
    /// A file or a namespace.
    Global,
    Function,
    Class,
}

/// The unlinked types and variables of all inputs.
#[derive(Default)]
pub(crate) struct Graph {
    /// The units, types, records, bodies and regions. A record has no `name`, `typedefs` or
    /// `rival_units` yet, and its `naming` is `Tag` or `Nameless`. A region has no variables yet.
    pub program: Program,
    /// For each record, the one [`Type::Record`](crate::model::Type::Record) that refers to it.
    pub record_types: Vec<TypeId>,
    /// Every typedef that the source declares.
    pub typedefs: Vec<(TypeId, TypedefScope)>,
    /// The records and enums that are held by value where they are only declared, each with the
    /// index of that input. Linking puts the definition in their place.
    pub declared: Vec<(TypeId, usize)>,
    /// The records without a tag that may each stand for several declarations of the same text.
    pub pooled: Vec<RecordId>,
    /// For each unit, the records that it defines.
    pub definitions: Vec<Vec<TypeId>>,
    /// The static variables, each with the index of its region unless the linker dropped it.
    pub variables: Vec<(Option<usize>, Variable)>,
    /// For each [`FileId`](crate::model::FileId), the paths that units know the file by: one or
    /// more.
    pub files: Vec<Vec<SourceFile>>,
}

/// Locks a mutex. rayon passes on a panic in another thread, so poisoning adds nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Frees a large value on a thread that is idle, since most steps between reading and analysing
/// have work for only one.
pub(crate) fn drop_aside(value: impl Send + 'static) {
    rayon::spawn(move || drop(value));
}
