//! Finding the smallest order of a record's members, by branch and bound.
//!
//! The usual advice is to sort by descending alignment. That is tried first, and for plain scalars
//! it reaches the lower bound. It is not enough with bitfields, which are a bin-packing problem,
//! nor with over-aligned members or a base's tail padding, which leave gaps for small members to
//! fill. `testdata/src/reorder.cc` has an example of each.
//!
//! So the rest is a depth-first search, in which the engine itself places every candidate. A
//! partial order is dropped if its lower bound cannot beat the best size so far. Two shortcuts
//! prune further: members that leave the same gaps are tried in one order only, and a partial order
//! is dropped if another with the same members ended no later.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;

use crate::abi::{Abi, Dialect, Field, FieldKind, Placer, RecordAttributes, VirtualBase, lay_out};
use crate::units::{Align, Bits};

/// How many placements the search for one record may try. A count, unlike a clock, gives the same
/// answer every time.
const MOST_STEPS: u32 = 300_000;
/// A record with more movable members is only sorted.
pub(crate) const MOST_MEMBERS: usize = 2000;

/// A record to reorder. An order lists the indices of its movable members.
pub(crate) struct Reordering {
    pub abi: Abi,
    /// The attributes and members under each hypothesis that fits. The search uses the first, which
    /// is the likeliest.
    pub hypotheses: Vec<(RecordAttributes, Vec<Field>)>,
    /// The indices of the members that may move, ascending. Only bases and the vtable pointer may
    /// lie between them, and the engine places those first anyway.
    pub movable: Vec<usize>,
}

/// A partial order: the members placed so far, and the least room that the rest need.
#[derive(Clone)]
pub(crate) struct Partial<'a> {
    pub placer: Placer<'a>,
    /// The bits of the members still to come.
    rest: Bits,
    /// The bits of the *blocks* still to come. A block is a member as aligned as the record. No two
    /// can start in one stretch of `align` bytes, so each counts as its size rounded up to that.
    blocks: Bits,
    /// The record's alignment, as far as it does not depend on the order.
    pub align: Align,
}

impl Partial<'_> {
    /// What `field` adds to `blocks`.
    fn block(&self, field: &Field) -> Bits {
        let is_block = !matches!(field.kind, FieldKind::Bitfield { .. })
            && self.placer.alignment(field) == self.align;
        if is_block { field.extent().align_up(self.align) } else { Bits::ZERO }
    }

    /// The order with one more member, and the gap that this leaves before it.
    pub(crate) fn with(&self, field: &Field) -> (Self, Bits) {
        let mut next = Partial {
            rest: self.rest - field.extent(),
            blocks: self.blocks - self.block(field),
            ..self.clone()
        };
        let gap = next.placer.place(field) - self.placer.position();
        (next, gap)
    }

    /// A lower bound on the size of any record that starts with this partial order.
    pub(crate) fn bound(&self) -> Bits {
        let position = self.placer.position();
        (position + self.rest).max(position.align_up(self.align) + self.blocks).align_up(self.align)
    }
}

impl Reordering {
    /// The members under the likeliest hypothesis.
    pub(crate) fn fields(&self) -> &[Field] {
        &self.hypotheses[0].1
    }

    /// The order of all members, with `order` in the places of the movable ones.
    pub(crate) fn whole(&self, order: &[usize]) -> Vec<usize> {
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

    /// The largest size that `order` has under any hypothesis.
    pub(crate) fn worst_size(&self, order: &[usize]) -> Bits {
        self.hypotheses
            .iter()
            .map(|hypothesis| self.size_under(hypothesis, order))
            .max()
            .unwrap_or_default()
    }

    /// The partial order in which only the members before the first movable one are placed.
    pub(crate) fn start(&self) -> Partial<'_> {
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
        // In the untyped dialect a bitfield may raise the record's alignment in one order and not
        // in another, so a lower bound cannot count on it.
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

    /// Whether the search must track exact offsets, and so do without its two shortcuts.
    ///
    /// Usually it is never worse for a member to start earlier, and only its offset modulo the
    /// record's alignment matters. That fails where an untyped bitfield may raise the alignment,
    /// where an empty object may be in the way of another of its type, and where the tail of a
    /// `[[no_unique_address]]` member may reach past the members after it.
    fn needs_exact_offsets(&self, start: &Partial<'_>) -> bool {
        let placer = &start.placer;
        let may_raise_alignment = |field: &Field| {
            matches!(placer.dialect(), Dialect::Untyped(_))
                && matches!(field.kind, FieldKind::Bitfield { .. })
                && placer.alignment(field).max(field.shape.align) > start.align
        };
        let is_empty = |base: &VirtualBase| base.shape.class.as_ref().is_some_and(|c| c.empty);
        let may_overlap = |field: &Field| {
            field.kind == FieldKind::Overlapping
                || field.kind == FieldKind::VirtualBase && field.vanishes()
                || field.shape.class.as_ref().is_some_and(|c| c.virtual_bases.iter().any(is_empty))
        };
        // An empty base in the first free byte is harmless: any member with data steps over it.
        placer.empties().iter().any(|&(_, offset)| offset > placer.position())
            || self.fields().iter().any(|f| may_raise_alignment(f) || may_overlap(f))
    }

    /// The movable members, in groups within which they can swap places without changing any gap.
    fn groups(&self, start: &Partial<'_>, exact: bool) -> Vec<Vec<usize>> {
        let mut groups: Vec<Vec<usize>> = Vec::new();
        let mut known = HashMap::default();
        for &index in &self.movable {
            let field = &self.fields()[index];
            let with_empties = field.shape.class.as_ref().filter(|class| !class.empties.is_empty());
            let is_bitfield = matches!(field.kind, FieldKind::Bitfield { .. });
            let likeness = (
                field.kind,
                // In a record aligned to 4, `char[1]` and `char[5]` leave the same gaps.
                if exact { field.extent() } else { field.extent().past(start.align) },
                field.extent() == Bits::ZERO,
                start.placer.alignment(field),
                field.packed,
                // Even `aligned(1)` moves a bitfield, to the start of a byte.
                is_bitfield.then_some((field.shape.size, field.aligned)),
                exact.then_some(field.shape.size),
                with_empties.map(|class| (class.id, field.shape.size)),
            );
            let group = *known.entry(likeness).or_insert(groups.len());
            groups.resize(groups.len().max(group + 1), Vec::new());
            groups[group].push(index);
        }
        groups
    }

    /// The smallest order found, its size, and whether that is proven to be the least. `None` if no
    /// order smaller than `present` was found.
    pub(crate) fn smallest(&self, present: Bits) -> Option<(Vec<usize>, Bits, bool)> {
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
            let exact = self.needs_exact_offsets(&start);
            let groups = self.groups(&start, exact);
            let mut search = Search {
                reordering: self,
                exact,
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

/// The state of one depth-first search.
struct Search<'a> {
    reordering: &'a Reordering,
    /// See [`Reordering::needs_exact_offsets`].
    exact: bool,
    groups: Vec<Vec<usize>>,
    /// How many of each group are in `order`.
    taken: Vec<usize>,
    /// The partial order that is being extended.
    order: Vec<usize>,
    /// For each set of placed members, by hash, the earliest bit at which an order of them has
    /// ended. An order that ends later cannot lead to a smaller record.
    reached: HashMap<u64, Bits>,
    steps: u32,
    /// The smallest size so far.
    to_beat: Bits,
    best: Option<(Vec<usize>, Bits)>,
}

impl Search<'_> {
    /// Tries each group's next member after `partial`, the most promising first. The search stops
    /// early if it reaches `floor`, the lower bound for the whole record.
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
        let offsets = self.exact.then(|| (position, partial.placer.empties()));
        let state =
            FixedState::default().hash_one((&self.taken, reach - position, unit, align, offsets));
        if self.reached.get(&state).is_some_and(|&earliest| earliest <= position) {
            return;
        }
        self.reached.insert(state, position);
        let mut options = Vec::new();
        for (group, members) in self.groups.iter().enumerate() {
            let Some(&index) = members.get(self.taken[group]) else { continue };
            let (next, gap) = partial.with(&fields[index]);
            self.steps += 1;
            // While blocks remain, a small member that crosses an aligned offset takes a place
            // where a block could have started. Such a member is tried later.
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
