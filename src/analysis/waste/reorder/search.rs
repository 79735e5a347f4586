//! Branch and bound over orders. Every candidate is placed by the engine itself.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::abi::{Abi, Dialect, Field, FieldKind, Placer, RecordAttributes, lay_out};
use crate::units::{Align, Bits};

/// How many placements the search for one record may try. A count, unlike a clock, gives the same answer every time.
const MOST_STEPS: u32 = 300_000;
/// A record with more movable members is only sorted.
pub const MOST_MEMBERS: usize = 2000;

/// A record to reorder. An order lists the indices of its movable members.
pub struct Reordering {
    pub abi: Abi,
    /// Every declaration that fits, the likeliest first. The search uses that one.
    pub hypotheses: Vec<(RecordAttributes, Vec<Field>)>,
    /// The members that may move. They are contiguous but for bases and the vtable pointer, which are placed first.
    pub movable: Vec<usize>,
}

/// A partial order: what has been placed, and what room the rest needs at least.
#[derive(Clone)]
pub struct Partial<'a> {
    pub placer: Placer<'a>,
    /// The bits of the members still to come.
    rest: Bits,
    /// The same for the most aligned of them, each rounded up to that alignment.
    blocks: Bits,
    /// That alignment, which is the record's.
    pub align: Align,
}

impl Partial<'_> {
    fn block(&self, field: &Field) -> Bits {
        let is_block = !matches!(field.kind, FieldKind::Bitfield { .. })
            && self.placer.alignment(field) == self.align;
        if is_block { field.extent().align_up(self.align) } else { Bits::ZERO }
    }

    /// The order with one more member, and the gap that this leaves before it.
    pub fn with(&self, field: &Field) -> (Self, Bits) {
        let mut next = Partial {
            rest: self.rest - field.extent(),
            blocks: self.blocks - self.block(field),
            ..self.clone()
        };
        let gap = next.placer.place(field) - self.placer.position();
        (next, gap)
    }

    /// No way to go on is smaller than this.
    pub fn bound(&self) -> Bits {
        let position = self.placer.position();
        (position + self.rest).max(position.align_up(self.align) + self.blocks).align_up(self.align)
    }
}

impl Reordering {
    pub fn fields(&self) -> &[Field] {
        &self.hypotheses[0].1
    }

    /// The order of all members, with `order` in the places of the movable ones.
    pub fn whole(&self, order: &[usize]) -> Vec<usize> {
        let mut whole: Vec<usize> = (0..self.fields().len()).collect();
        self.movable.iter().zip(order).for_each(|(&place, &index)| whole[place] = index);
        whole
    }

    fn size_under(
        &self,
        (attributes, fields): &(RecordAttributes, Vec<Field>),
        order: &[usize],
    ) -> Bits {
        let fields: Vec<Field> =
            self.whole(order).into_iter().map(|index| fields[index].clone()).collect();
        lay_out(&self.abi, *attributes, &fields).shape.size
    }

    fn size(&self, order: &[usize]) -> Bits {
        self.size_under(&self.hypotheses[0], order)
    }

    pub fn worst_size(&self, order: &[usize]) -> Bits {
        self.hypotheses
            .iter()
            .map(|hypothesis| self.size_under(hypothesis, order))
            .max()
            .unwrap_or_default()
    }

    /// The record up to its first movable member.
    pub fn start(&self) -> Partial<'_> {
        let (attributes, fields) = &self.hypotheses[0];
        let mut placer = Placer::new(&self.abi, *attributes);
        let (order, bases) = placer.begin(fields);
        let (fixed, later) =
            order.split_at(order.iter().position(|&index| index == self.movable[0]).unwrap_or(0));
        fixed.iter().for_each(|&index| _ = placer.place(&fields[index]));
        let unshared = bases.iter().filter(|base| base.shares.is_none());
        let virtual_bases: Bits = unshared
            .map(|base| {
                Field {
                    kind: FieldKind::VirtualBase,
                    lends_tail: true,
                    ..Field::new(base.shape.clone())
                }
                .extent()
            })
            .sum();
        // In the untyped dialect, where a bitfield lands can change the record's alignment.
        let counts = |field: &&Field| {
            !(matches!(placer.dialect(), Dialect::Untyped(_))
                && matches!(field.kind, FieldKind::Bitfield { .. }))
        };
        let mut end = placer.clone();
        later
            .iter()
            .map(|&index| &fields[index])
            .filter(counts)
            .for_each(|field| _ = end.place(field));
        let mut start =
            Partial { placer, rest: virtual_bases, blocks: Bits::ZERO, align: end.align() };
        for &index in later {
            start.rest += fields[index].extent();
            start.blocks += start.block(&fields[index]);
        }
        start
    }

    /// The movable members in groups whose members leave the same gaps wherever they go.
    fn groups(&self, start: &Partial<'_>) -> Vec<Vec<usize>> {
        let mut groups: Vec<Vec<usize>> = Vec::new();
        let mut known = HashMap::default();
        for &index in &self.movable {
            let field = &self.fields()[index];
            let empties = field
                .shape
                .class
                .as_ref()
                .filter(|class| !class.empties.is_empty())
                .map(|class| class.id);
            let is_bitfield = matches!(field.kind, FieldKind::Bitfield { .. });
            let size = if is_bitfield || empties.is_some() {
                field.shape.size
            } else {
                field.extent().past(start.align)
            };
            let likeness = (
                field.kind,
                size,
                field.extent() == Bits::ZERO,
                start.placer.alignment(field),
                field.packed,
                empties,
            );
            let group = *known.entry(likeness).or_insert(groups.len());
            groups.resize(groups.len().max(group + 1), Vec::new());
            groups[group].push(index);
        }
        groups
    }

    /// The smallest order below `present` that was found, its size, and whether none is smaller.
    pub fn smallest(&self, present: Bits) -> Option<(Vec<usize>, Bits, bool)> {
        let start = self.start();
        let bound = start.bound();
        if bound >= present {
            return None;
        }
        let mut sorted = self.movable.clone();
        // A member of no size goes first: Go pads one that comes last.
        sorted.sort_by_key(|&index| {
            let field = &self.fields()[index];
            let align = start.placer.alignment(field);
            (
                field.extent() > Bits::ZERO,
                matches!(field.kind, FieldKind::Bitfield { .. }),
                Reverse(align),
                !field.extent().is_aligned(align),
            )
        });
        let size = self.size(&sorted);
        let mut best = (size < present).then_some((sorted, size));
        let mut proven = size <= bound;
        if !proven && self.movable.len() <= MOST_MEMBERS {
            let groups = self.groups(&start);
            let mut search = Search {
                reordering: self,
                taken: vec![0; groups.len()],
                groups,
                order: Vec::new(),
                reached: HashMap::default(),
                steps: 0,
                to_beat: size.min(present),
                best,
            };
            search.extend(&start, bound);
            (proven, best) = (search.steps < MOST_STEPS || search.to_beat <= bound, search.best);
        }
        best.map(|(order, size)| (order, size, proven))
    }
}

struct Search<'a> {
    reordering: &'a Reordering,
    groups: Vec<Vec<usize>>,
    /// How many of each group are in `order`.
    taken: Vec<usize>,
    order: Vec<usize>,
    /// For each set of members, the earliest that they have ended. A later end cannot lead to a smaller record.
    reached: HashMap<u64, Bits>,
    steps: u32,
    to_beat: Bits,
    best: Option<(Vec<usize>, Bits)>,
}

impl Search<'_> {
    fn extend(&mut self, partial: &Partial<'_>, floor: Bits) {
        let fields = self.reordering.fields();
        let (position, reach, unit, align, _) = partial.placer.state();
        if self.order.len() == self.reordering.movable.len() {
            self.steps += self.order.len() as u32;
            let size = self.reordering.size(&self.order);
            if size < self.to_beat {
                (self.to_beat, self.best) = (size, Some((self.order.clone(), size)));
            }
            return;
        }
        let state = FixedState::default().hash_one((&self.taken, reach - position, unit, align));
        if self.reached.get(&state).is_some_and(|&earliest| earliest <= position) {
            return;
        }
        self.reached.insert(state, position);
        let mut options = Vec::new();
        for (group, members) in self.groups.iter().enumerate() {
            let Some(&index) = members.get(self.taken[group]) else { continue };
            let (next, gap) = partial.with(&fields[index]);
            self.steps += 1;
            // While over-aligned members wait, stepping over a boundary loses a place for one.
            let end = next.placer.position();
            let overshoots = next.blocks > Bits::ZERO
                && end > position.align_up(partial.align)
                && !end.is_aligned(partial.align)
                && next.blocks == partial.blocks;
            let merit = (
                gap,
                overshoots,
                Reverse(partial.placer.alignment(&fields[index])),
                Reverse(fields[index].extent()),
            );
            options.extend((next.bound() < self.to_beat).then_some((merit, group, index, next)));
        }
        options.sort_by_key(|&(merit, ..)| merit);
        for (_, group, index, next) in options {
            if self.steps < MOST_STEPS && self.to_beat > floor && next.bound() < self.to_beat {
                self.taken[group] += 1;
                self.order.push(index);
                self.extend(&next, floor);
                self.order.pop();
                self.taken[group] -= 1;
            }
        }
    }
}
