//! What a type costs: its instances, and the bytes that its best order frees.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::{Footprint, Layouts};
use crate::abi::Shape;
use crate::model::{Keyword, RecordId, Role};
use crate::units::total;

/// Bytes freed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Freed {
    /// In writable static data.
    pub ram: u64,
    /// In static data that is stored in the image.
    pub rom: u64,
    /// In the instances that the user counted.
    pub heap: u64,
}

impl Freed {
    /// What types are ranked by.
    pub fn sum(&self) -> u64 {
        total([self.ram, self.rom, self.heap])
    }
}

impl std::iter::Sum for Freed {
    fn sum<I: Iterator<Item = Freed>>(all: I) -> Freed {
        all.fold(Freed::default(), |a, b| Freed {
            ram: total([a.ram, b.ram]),
            rom: total([a.rom, b.rom]),
            heap: total([a.heap, b.heap]),
        })
    }
}

/// The cost of one type.
#[derive(Debug, Default)]
pub struct Cost {
    /// Its instances in static variables, through arrays, nesting and bases.
    pub instances: u64,
    /// Those of them in RAM.
    pub ram_instances: u64,
    /// Its instances within those that the user counted.
    pub heap_instances: u64,
    /// What its best order alone frees, with every enclosing type laid out again.
    pub freed: Freed,
    /// The records that hold it and have instances of their own, with how many of it each holds.
    holders: Vec<(RecordId, u64)>,
}

/// The instances of a record that lie in no other record.
#[derive(Default)]
struct Roots {
    all: u64,
    ram: u64,
    rom: u64,
    heap: u64,
    /// Indices into the footprint's variables, with the number of elements.
    variables: Vec<(usize, u64)>,
}

/// One record within another.
struct Edge {
    outer: RecordId,
    count: u64,
    role: Role,
    /// Members of different alternatives overlay each other, so only the fullest counts.
    alternative: u32,
}

/// Which records have instances, and how they nest.
pub(super) struct Instances {
    roots: HashMap<RecordId, Roots>,
    /// For each record that has instances, the records with instances that hold it.
    outers: HashMap<RecordId, Vec<Edge>>,
}

impl Instances {
    pub fn new(layouts: &Layouts<'_>, footprint: &Footprint<'_>, counts: &[(RecordId, u64)]) -> Instances {
        let program = layouts.program;
        let mut roots: HashMap<RecordId, Roots> = HashMap::default();
        roots.reserve(footprint.variables.len().min(program.records.len()));
        for (index, live) in footprint.variables.iter().enumerate() {
            let Some((id, count)) = program.held(live.variable.ty) else { continue };
            // An array that is declared without its length has it in its symbol.
            let count = if count > 0 {
                count
            } else {
                layouts[id].size.and_then(|size| live.size.checked_div(size.bytes())).unwrap_or(0)
            };
            let root = roots.entry(id).or_default();
            for (sum, applies) in
                [(&mut root.all, true), (&mut root.ram, live.storage.ram), (&mut root.rom, live.storage.rom)]
            {
                *sum = sum.saturating_add(count * u64::from(applies));
            }
            root.variables.push((index, count));
        }
        for &(id, count) in counts {
            roots.entry(id).or_default().heap = count;
        }
        let mut outers: HashMap<RecordId, Vec<Edge>> = roots.keys().map(|&id| (id, Vec::new())).collect();
        for outer in program.record_ids().rev() {
            for (index, slot) in
                layouts[outer].slots.iter().enumerate().take(if outers.contains_key(&outer) { usize::MAX } else { 0 })
            {
                let Some((inner, count)) = program.held(slot.member.ty).filter(|&(_, count)| count > 0) else {
                    continue;
                };
                let alternative = if program[outer].keyword == Keyword::Union {
                    index as u32
                } else {
                    slot.member.variant.unwrap_or(0)
                };
                outers.entry(inner).or_default().push(Edge { outer, count, role: slot.member.role, alternative });
            }
        }
        Instances { roots, outers }
    }

    pub fn has_any(&self, id: RecordId) -> bool {
        self.outers.contains_key(&id)
    }

    fn edges(&self, id: RecordId) -> &[Edge] {
        self.outers.get(&id).map_or(&[], Vec::as_slice)
    }

    /// Counts a type's instances, from the inside out. `order` is its best order.
    pub fn cost(&self, layouts: &Layouts<'_>, id: RecordId, order: Option<&[usize]>) -> Cost {
        let mut cost = Cost { freed: self.freed(layouts, order.map(|order| (id, order))), ..Cost::default() };
        // For each record and alternative: how many it holds as a base, and as a complete object.
        let mut pending: BTreeMap<RecordId, BTreeMap<u32, [u64; 2]>> =
            BTreeMap::from([(id, BTreeMap::from([(0, [1, 1])]))]);
        while let Some((holder, alternatives)) = pending.pop_first() {
            let [as_base, complete] = alternatives.into_values().max_by_key(|counts| counts[1]).unwrap_or_default();
            if let Some(root) = self.roots.get(&holder) {
                cost.instances = cost.instances.saturating_add(complete.saturating_mul(root.all));
                cost.ram_instances = cost.ram_instances.saturating_add(complete.saturating_mul(root.ram));
                cost.heap_instances = cost.heap_instances.saturating_add(complete.saturating_mul(root.heap));
                cost.holders.push((holder, complete));
            }
            for edge in self.edges(holder) {
                let held = if edge.role.is_base() { as_base } else { complete }.saturating_mul(edge.count);
                let counts = pending.entry(edge.outer).or_default().entry(edge.alternative).or_default();
                *counts = [
                    total([counts[0], if edge.role == Role::VirtualBase { 0 } else { held }]),
                    total([counts[1], held]),
                ];
            }
        }
        cost
    }

    /// The variables that hold a type, as indices into the footprint's, with the instances in each.
    pub fn variables(&self, cost: &Cost) -> Vec<(usize, u64)> {
        let within = |&(holder, each): &(RecordId, u64)| {
            self.roots[&holder].variables.iter().map(move |&(index, count)| (index, count.saturating_mul(each)))
        };
        cost.holders.iter().flat_map(within).collect()
    }

    /// What is freed when some records take new orders, all at once.
    pub fn freed<'o>(&self, layouts: &Layouts<'_>, orders: impl IntoIterator<Item = (RecordId, &'o [usize])>) -> Freed {
        let mut pending: BTreeMap<RecordId, Option<&[usize]>> =
            orders.into_iter().map(|(id, order)| (id, Some(order))).collect();
        let mut changed: HashMap<RecordId, Shape> = HashMap::default();
        let mut savings = Vec::new();
        while let Some((id, order)) = pending.pop_first() {
            // A record that the rules do not explain is taken to keep its size.
            let Some((old, placed)) = layouts[id].shape.as_ref().zip(layouts.laid_out_again(id, order, Some(&changed)))
            else {
                continue;
            };
            if placed.shape == *old {
                continue;
            }
            if let Some(root) = self.roots.get(&id) {
                let saved = |count: u64| (old.size - placed.shape.size).bytes().saturating_mul(count);
                savings.push(Freed { ram: saved(root.ram), rom: saved(root.rom), heap: saved(root.heap) });
            }
            changed.insert(id, placed.shape);
            self.edges(id).iter().for_each(|edge| _ = pending.entry(edge.outer).or_default());
        }
        savings.into_iter().sum()
    }
}
