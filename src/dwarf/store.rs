//! The table of distinct types that every thread adds to.

use std::collections::hash_map::Entry;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;

use crate::model::{Name, Record, Source, Type, TypeId, UnitId};

const SHARDS: usize = 64;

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
    pub source: Option<Source>,
}

/// Something that a [`TypeId`] stands for until linking.
pub enum Node {
    Type(Type),
    Record(Box<Record>),
    Variable(Box<Declaration>),
    /// A reference to be resolved within an object.
    Foreign(u32, Place),
}

/// A node, and the first place where it was seen.
pub struct Slot {
    pub id: TypeId,
    pub rank: Rank,
    pub offset: u32,
    pub node: Node,
}

pub struct Store {
    shards: Vec<Mutex<HashMap<u64, Slot>>>,
    types: AtomicU32,
    units: AtomicU32,
}

/// Locks a mutex. A panic in another thread is passed on by rayon, so poisoning adds nothing.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Store {
    pub fn new() -> Store {
        let shards = (0..SHARDS).map(|_| Mutex::default()).collect();
        Store { shards, types: AtomicU32::new(TypeId::UNKNOWN.0 + 1), units: AtomicU32::new(0) }
    }

    fn shard(&self, key: u64) -> MutexGuard<'_, HashMap<u64, Slot>> {
        lock(&self.shards[key as usize % SHARDS])
    }

    pub fn new_unit(&self) -> UnitId {
        UnitId(self.units.fetch_add(1, Ordering::Relaxed))
    }

    /// The node with this fingerprint, if a unit no later than `rank` built it.
    pub fn find(&self, key: u64, rank: Rank) -> Option<TypeId> {
        self.shard(key).get(&key).filter(|slot| slot.rank <= rank).map(|slot| slot.id)
    }

    /// Adds a node, or replaces the copy from a later unit.
    pub fn insert(&self, key: u64, rank: Rank, offset: u32, node: Node) -> TypeId {
        match self.shard(key).entry(key) {
            Entry::Occupied(slot) => {
                let slot = slot.into_mut();
                if rank < slot.rank {
                    *slot = Slot { id: slot.id, rank, offset, node };
                }
                slot.id
            }
            Entry::Vacant(vacant) => {
                let id = TypeId(self.types.fetch_add(1, Ordering::Relaxed));
                vacant.insert(Slot { id, rank, offset, node }).id
            }
        }
    }

    /// The number of ids given out, and every node in no order.
    pub fn into_slots(self) -> (usize, impl Iterator<Item = Slot>) {
        let shards = self.shards.into_iter().map(|shard| shard.into_inner().unwrap_or_else(PoisonError::into_inner));
        (self.types.into_inner() as usize, shards.flat_map(HashMap::into_values))
    }
}
