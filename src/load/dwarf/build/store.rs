//! The distinct types of a run, which every thread adds to.
//!
//! A type is built by whichever thread meets its fingerprint first. Which one that is differs from
//! run to run, and so do the ids. Neither shows in the output: entries with one fingerprint build
//! the same type, and linking puts everything in an order of its own.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard};

use foldhash::HashMap;

use crate::load::dwarf::decode::Remote;
use crate::load::dwarf::identity::FileTable;
use crate::load::graph::{TypedefScope, lock};
use crate::model::{Body, Name, Place, Record, Type, TypeId};

const SHARDS: usize = 256;
/// How many ids a thread takes at a time, so that the types which it builds lie together in memory.
const IDS: u32 = 256;

/// What a unit knows of a variable, apart from its address.
#[derive(Clone, Debug, Default)]
pub(crate) struct VariableDraft {
    pub name: Name,
    pub ty: Option<TypeId>,
    /// The [`Node::Variable`] of another unit that says the rest, as under LTO.
    pub origin: Option<TypeId>,
    pub place: Option<Place>,
}

/// What a [`TypeId`] stands for until the references between units are resolved.
pub(crate) enum Node {
    Type(Type),
    Typedef(Type, TypedefScope),
    /// A record or an enum that is held by value in a unit which only declares it.
    Declared(Type),
    /// Its `body` is an index into the [`Built::bodies`] of its unit.
    Record(Box<Record>),
    Variable(Box<VariableDraft>),
    /// A placeholder for an entry in another unit of the same object file.
    Remote(Remote),
}

/// What one unit built.
#[derive(Default)]
pub(crate) struct Built {
    pub nodes: Vec<(TypeId, Node)>,
    pub bodies: Vec<Body>,
}

/// The ids of some fingerprints. No two shards share a cache line.
#[derive(Default)]
#[repr(align(64))]
struct Shard(Mutex<HashMap<u64, TypeId>>);

pub(crate) struct Store {
    pub files: FileTable,
    shards: Vec<Shard>,
    next_id: AtomicU32,
}

impl Store {
    pub(crate) fn new() -> Store {
        Store {
            files: FileTable::default(),
            shards: (0..SHARDS).map(|_| Shard::default()).collect(),
            next_id: AtomicU32::new(TypeId::UNKNOWN.0 + 1),
        }
    }

    /// One more than the highest id that may have been given out.
    pub(crate) fn id_count(&self) -> usize {
        self.next_id.load(Ordering::Relaxed) as usize
    }

    fn shard(&self, key: u64) -> MutexGuard<'_, HashMap<u64, TypeId>> {
        lock(&self.shards[key as usize % SHARDS].0)
    }
}

/// One thread's way to the store. It remembers what it has looked up, so repeats take no lock.
#[derive(Default)]
pub(crate) struct Seen {
    ids: HashMap<u64, TypeId>,
    spare_ids: Range<u32>,
}

impl Seen {
    /// The id of a fingerprint that this thread has met.
    #[inline]
    pub(crate) fn get(&self, key: u64) -> Option<TypeId> {
        self.ids.get(&key).copied()
    }

    /// The id of a fingerprint that any thread has built.
    #[inline]
    pub(crate) fn find(&mut self, store: &Store, key: u64) -> Option<TypeId> {
        self.get(key).or_else(|| {
            let id = store.shard(key).get(&key).copied()?;
            self.ids.insert(key, id);
            Some(id)
        })
    }

    /// Gives a fingerprint an id. The flag is false if another thread has just done so.
    pub(crate) fn insert(&mut self, store: &Store, key: u64) -> (TypeId, bool) {
        if self.spare_ids.is_empty() {
            let first = store.next_id.fetch_add(IDS, Ordering::Relaxed);
            self.spare_ids = first..first + IDS;
        }
        let new = TypeId(self.spare_ids.start);
        let id = *store.shard(key).entry(key).or_insert(new);
        self.spare_ids.start += u32::from(id == new);
        self.ids.insert(key, id);
        (id, id == new)
    }

    /// Makes room for many new types at once, which spares the tables from growing step by step.
    pub(crate) fn reserve(&mut self, store: &Store, count: usize) {
        self.ids.reserve(count);
        if count >= 8 * SHARDS {
            store.shards.iter().for_each(|shard| lock(&shard.0).reserve(count / SHARDS));
        }
    }
}
