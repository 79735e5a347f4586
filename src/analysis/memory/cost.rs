//! What a type costs: its instances, and the bytes that its best order frees.
//!
//! Most instances are not variables themselves, but lie in arrays and in other records. So each
//! record is linked to the records that hold it, and counts are multiplied up those links. A
//! record's id is lower than that of any record that holds it, so going through ids in ascending
//! order goes from the inside out.
//!
//! The bytes freed are not simply the saving times the instances: an outer record may turn the
//! saving into padding, or shrink by more. So every outer record is laid out again.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use foldhash::HashMap;

use crate::abi::Shape;
use crate::analysis::{Footprint, Layouts, Live, Slot};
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
    /// How many of `instances` are in RAM.
    pub ram_instances: u64,
    /// Its instances in the heap objects that the user counted, directly or nested.
    pub heap_instances: u64,
    /// What its best order alone frees, with every enclosing type laid out again.
    pub freed: Freed,
    /// The records that hold this type and have [`Roots`], each with how many of this type it
    /// holds. The type itself is one of them if it has roots.
    holders: Vec<(RecordId, u64)>,
}

/// The instances of a record that lie in no other record: variables, elements of array variables,
/// and heap objects. `all` counts the static ones, in either memory.
#[derive(Clone, Copy, Default)]
struct Roots {
    all: u64,
    ram: u64,
    rom: u64,
    heap: u64,
}

/// A link from a record to one that holds `count` of it in one member.
#[derive(Clone)]
struct Edge {
    outer: RecordId,
    count: u64,
    role: Role,
    /// Which member of a union, or variant of an enum, this is; 0 in a struct. Alternatives overlay
    /// each other, so only the one with the most instances counts.
    alternative: u32,
}

/// Which records have instances, and how they nest.
pub(crate) struct Instances {
    /// The roots, indexed by record.
    roots: Vec<Option<Roots>>,
    /// For each record, the records with instances that hold it.
    outers: Vec<Vec<Edge>>,
    /// Each variable that is a record or an array of one, as that record and an index into the
    /// footprint's variables. Sorted by record.
    variables: OnceLock<Vec<(RecordId, usize)>>,
}

/// The record that a variable is or is an array of, and how many of it there are.
fn held_by(layouts: &Layouts<'_>, live: &Live<'_>) -> Option<(RecordId, u64)> {
    let (id, declared) = layouts.program.held(live.variable.ty)?;
    // For an array that is declared without a length, the symbol's size gives the length.
    let by_size = || live.size.checked_div(layouts[id].size?.bytes());
    Some((id, if declared > 0 { declared } else { by_size().unwrap_or(0) }))
}

impl Instances {
    pub(crate) fn new(
        layouts: &Layouts<'_>,
        footprint: &Footprint<'_>,
        counts: &[(RecordId, u64)],
    ) -> Instances {
        let program = layouts.program;
        let records = program.records.len();
        let mut instances = Instances {
            roots: vec![None; records],
            outers: vec![Vec::new(); records],
            variables: OnceLock::new(),
        };
        for live in &footprint.variables {
            let Some((id, count)) = held_by(layouts, live) else { continue };
            let Roots { all, ram, rom, .. } = instances.roots[id.index()].get_or_insert_default();
            for (sum, applies) in [(all, true), (ram, live.storage.ram), (rom, live.storage.rom)] {
                *sum = sum.saturating_add(count * u64::from(applies));
            }
        }
        for &(id, count) in counts {
            instances.roots[id.index()].get_or_insert_default().heap = count;
        }
        for outer in program.record_ids().rev() {
            if instances.has_any(outer) && program.body(outer).depth > 0 {
                instances.add_edges(layouts, outer);
            }
        }
        instances
    }

    /// Links each record that `outer` holds to `outer`.
    fn add_edges(&mut self, layouts: &Layouts<'_>, outer: RecordId) {
        let is_union = layouts.program.body(outer).keyword == Keyword::Union;
        for (index, Slot { member, .. }) in layouts[outer].slots.iter().enumerate() {
            let Some((inner, count @ 1..)) = layouts.program.held(member.ty) else { continue };
            let alternative = if is_union { index as u32 } else { member.variant.unwrap_or(0) };
            self.outers[inner.index()].push(Edge { outer, count, role: member.role, alternative });
        }
    }

    /// Whether a record has any instance, of its own or inside another record.
    pub(crate) fn has_any(&self, id: RecordId) -> bool {
        self.roots[id.index()].is_some() || !self.edges(id).is_empty()
    }

    fn edges(&self, id: RecordId) -> &[Edge] {
        &self.outers[id.index()]
    }

    /// Counts a type's instances, from the inside out. `order` is its best order.
    pub(crate) fn cost(
        &self,
        layouts: &Layouts<'_>,
        id: RecordId,
        order: Option<&[usize]>,
    ) -> Cost {
        let mut cost =
            Cost { freed: self.freed(layouts, order.map(|order| (id, order))), ..Cost::default() };
        // For each outer record and alternative: how many instances it holds when it is a base, and
        // when it is a complete object. The first leaves out those in its virtual bases, which
        // belong to the most derived class.
        let mut pending: BTreeMap<RecordId, BTreeMap<u32, [u64; 2]>> =
            BTreeMap::from([(id, BTreeMap::from([(0, [1, 1])]))]);
        while let Some((holder, alternatives)) = pending.pop_first() {
            let [as_base, complete] =
                alternatives.into_values().max_by_key(|counts| counts[1]).unwrap_or_default();
            if let Some(root) = &self.roots[holder.index()] {
                cost.instances = cost.instances.saturating_add(complete.saturating_mul(root.all));
                cost.ram_instances =
                    cost.ram_instances.saturating_add(complete.saturating_mul(root.ram));
                cost.heap_instances =
                    cost.heap_instances.saturating_add(complete.saturating_mul(root.heap));
                cost.holders.push((holder, complete));
            }
            for edge in self.edges(holder) {
                let held =
                    if edge.role.is_base() { as_base } else { complete }.saturating_mul(edge.count);
                let counts =
                    pending.entry(edge.outer).or_default().entry(edge.alternative).or_default();
                *counts = [
                    total([counts[0], if edge.role == Role::VirtualBase { 0 } else { held }]),
                    total([counts[1], held]),
                ];
            }
        }
        cost
    }

    /// The variables among `all` that hold the type whose cost is `cost`, each with its number of
    /// instances, the largest number first.
    pub(crate) fn variables<'a, 'p>(
        &self,
        layouts: &Layouts<'_>,
        all: &'a [Live<'p>],
        cost: &Cost,
    ) -> Vec<(&'a Live<'p>, u64)> {
        let by_record = self.variables.get_or_init(|| {
            let held = |(index, live)| Some((held_by(layouts, live)?.0, index));
            let mut variables: Vec<_> = all.iter().enumerate().filter_map(held).collect();
            variables.sort_unstable();
            variables
        });
        let within = |&(holder, each): &(RecordId, u64)| {
            let rest = &by_record[by_record.partition_point(|&(id, _)| id < holder)..];
            let indices =
                rest.iter().take_while(move |&&(id, _)| id == holder).map(|&(_, index)| index);
            indices.filter_map(move |index| {
                Some((Reverse(held_by(layouts, &all[index])?.1.saturating_mul(each)), index))
            })
        };
        let mut found: Vec<_> = cost.holders.iter().flat_map(within).collect();
        // Addresses, and so indices, depend on link order. They break only the last tie.
        found.sort_unstable_by_key(|&(count, index)| (count, &all[index].variable.name, index));
        found.into_iter().map(|(Reverse(count), index)| (&all[index], count)).collect()
    }

    /// What is freed when some records take new orders, all at once.
    pub(crate) fn freed<'o>(
        &self,
        layouts: &Layouts<'_>,
        orders: impl IntoIterator<Item = (RecordId, &'o [usize])>,
    ) -> Freed {
        let mut pending: BTreeMap<RecordId, Option<&[usize]>> =
            orders.into_iter().map(|(id, order)| (id, Some(order))).collect();
        let mut changed: HashMap<RecordId, Shape> = HashMap::default();
        let mut savings = Vec::new();
        while let Some((id, order)) = pending.pop_first() {
            // A record that the rules do not explain is taken to keep its size.
            let Some((old, placed)) =
                layouts[id].shape.as_ref().zip(layouts.laid_out_again(id, order, Some(&changed)))
            else {
                continue;
            };
            if placed.shape == *old {
                continue;
            }
            if let Some(root) = &self.roots[id.index()] {
                let saved =
                    |count: u64| (old.size - placed.shape.size).bytes().saturating_mul(count);
                savings.push(Freed {
                    ram: saved(root.ram),
                    rom: saved(root.rom),
                    heap: saved(root.heap),
                });
            }
            changed.insert(id, placed.shape);
            self.edges(id).iter().for_each(|edge| _ = pending.entry(edge.outer).or_default());
        }
        savings.into_iter().sum()
    }
}
