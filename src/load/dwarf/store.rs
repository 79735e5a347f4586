//! The table of distinct types that every thread adds to.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use crate::model::{Body, FileId, Name, Record, SourceFile, Type, TypeId, UnitId};

const SHARDS: usize = 256;
/// How many ids a thread takes at a time, so that the types which it builds lie together.
const IDS: u32 = 256;

/// A unit's place in the input. The lowest wins every choice, so that no output depends on scheduling.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub object: u32,
    /// Its offset, counted through all the sections of the object.
    pub position: u64,
    /// Which unit of a skeleton's `.dwo` file it is.
    pub inner: u32,
}

/// An entry in another unit of the same object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    /// An offset in `.debug_info`.
    Main(u64),
    /// An offset in the `.debug_info` of the dwz supplement.
    Shared(u64),
    /// The type of a type unit.
    Signature(u64),
}

impl Default for Place {
    fn default() -> Place {
        Place::Main(0)
    }
}

/// What is known of a variable, but for its address.
#[derive(Clone, Debug, Default)]
pub struct Declaration {
    pub name: Name,
    pub ty: Option<TypeId>,
    /// The declaration in another unit that says the rest.
    pub origin: Option<TypeId>,
    pub source: Option<crate::model::Place>,
}

/// Something that a [`TypeId`] stands for until linking.
pub enum Node {
    Type(Type),
    Record(Box<Record>, Box<Body>),
    Variable(Box<Declaration>),
    /// A reference to be resolved within an object.
    Foreign(u32, Place),
}

/// The nodes that one scan built, by their entries' offsets. A unit of lower rank may have built some of them too.
#[derive(Default)]
pub struct Built {
    pub rank: Rank,
    pub nodes: Vec<(TypeId, u32, Node)>,
}

/// For each fingerprint, its id and the lowest unit that has built it. No two shards share a cache line.
#[derive(Default)]
#[repr(align(64))]
struct Shard(Mutex<HashMap<u64, (TypeId, Rank)>>);

pub struct Store {
    shards: Vec<Shard>,
    built: Mutex<Vec<Built>>,
    pub files: Mutex<HashMap<SourceFile, FileId>>,
    types: AtomicU32,
    units: AtomicU32,
}

/// Locks a mutex. A panic in another thread is passed on by rayon, so poisoning adds nothing.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Store {
    pub fn new() -> Store {
        let shards = (0..SHARDS).map(|_| Shard::default()).collect();
        Store {
            shards,
            built: Mutex::default(),
            files: Mutex::default(),
            types: AtomicU32::new(TypeId::UNKNOWN.0 + 1),
            units: AtomicU32::new(0),
        }
    }

    fn shard(&self, key: u64) -> MutexGuard<'_, HashMap<u64, (TypeId, Rank)>> {
        lock(&self.shards[key as usize % SHARDS].0)
    }

    pub fn new_unit(&self) -> UnitId {
        UnitId(self.units.fetch_add(1, Ordering::Relaxed))
    }

    /// Makes room for many nodes at once, which spares the shards from growing step by step.
    pub fn reserve(&self, count: usize) {
        if count >= 8 * SHARDS {
            self.shards.iter().for_each(|shard| lock(&shard.0).reserve(count / SHARDS));
        }
    }

    /// The node with this fingerprint, if a unit no later than `rank` built it.
    pub fn find(&self, key: u64, rank: Rank) -> Option<TypeId> {
        self.shard(key).get(&key).filter(|&&(_, lowest)| lowest <= rank).map(|&(id, _)| id)
    }

    /// Notes that a unit has built a node, and returns its id. A new one comes from the thread's `spare` ones.
    pub fn insert(&self, key: u64, rank: Rank, spare: &mut Range<u32>) -> TypeId {
        let new = || {
            let id = spare.next().unwrap_or_else(|| {
                let first = self.types.fetch_add(IDS, Ordering::Relaxed);
                *spare = first + 1..first + IDS;
                first
            });
            (TypeId(id), rank)
        };
        let mut shard = self.shard(key);
        let (id, lowest) = shard.entry(key).or_insert_with(new);
        *lowest = rank.min(*lowest);
        *id
    }

    /// Keeps what a scan built, even one that failed: other units may already refer to it.
    pub fn keep(&self, mut built: Built) {
        built.nodes.sort_by_cached_key(|&(_, offset, _)| offset);
        if !built.nodes.is_empty() {
            lock(&self.built).push(built);
        }
    }

    /// The number of ids given out, and what was built, the lowest rank first.
    pub fn into_built(self) -> (usize, Vec<Built>) {
        let mut built = std::mem::take(&mut *lock(&self.built));
        built.sort_by_key(|built| built.rank);
        (self.types.into_inner() as usize, built)
    }
}
