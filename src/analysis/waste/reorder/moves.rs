//! Among the orders of one size, finding one that moves few members.
//!
//! The search's own order is roughly sorted by alignment, which would scatter members that belong
//! together and make a large diff. Usually moving one or two members gives the same size. So this
//! walks through the members as declared and departs from that order only where it may close a gap,
//! allowing one move, then two, and so on. The walk is a heuristic: if it fails, the search's order
//! is kept.

use super::search::{MOST_MEMBERS, Partial, Reordering};
use crate::units::Bits;

/// How many placements each attempt may try.
const MOST_STEPS: u32 = 4000;
/// Up to this many moves are tried exhaustively before any number is allowed.
const FEW: usize = 3;

/// The fewest members that must move to turn ascending order into `order`, as positions in `order`.
/// For `[1, 2, 0]` that is `[2]`: only member 0 moves, to the end.
pub(crate) fn moved(order: &[usize]) -> Vec<usize> {
    // The longest ascending subsequence stays. `ends[n]` is the position of the least value that
    // ends an ascending run of n + 1, and `before` links each position to the one before it in its
    // run.
    let mut ends: Vec<usize> = Vec::new();
    let mut before = vec![None; order.len()];
    for place in 0..order.len() {
        let length = ends.partition_point(|&end| order[end] < order[place]);
        before[place] = length.checked_sub(1).map(|shorter| ends[shorter]);
        ends.resize(ends.len().max(length + 1), place);
        ends[length] = place;
    }
    let mut stays = vec![false; order.len()];
    std::iter::successors(ends.last().copied(), |&place| before[place])
        .for_each(|place| stays[place] = true);
    (0..order.len()).filter(|&place| !stays[place]).collect()
}

/// An order of `size` that moves no more members than `found` does.
pub(crate) fn gentlest(reordering: &Reordering, found: &[usize], size: Bits) -> Vec<usize> {
    let count = reordering.movable.len();
    let mut walk = Walk {
        reordering,
        size,
        placed: vec![false; count],
        deferred: Vec::new(),
        order: Vec::new(),
        steps: 0,
        allowed: 0,
        best: None,
    };
    let known = moved(found).len();
    for allowed in (1..known.min(FEW + 1))
        .chain((known > FEW + 1).then(|| known - 1))
        .filter(|_| count <= MOST_MEMBERS)
    {
        (walk.allowed, walk.steps) = (allowed, MOST_STEPS + 8 * count as u32);
        walk.go(&reordering.start(), 0, 0);
        if let Some(order) = walk.best {
            return order;
        }
    }
    found.to_vec()
}

/// Goes through the members as declared. At a gap it may pull a later member forward, or put back
/// one that it set aside. Here a member is named by its position in `reordering.movable`.
struct Walk<'a> {
    reordering: &'a Reordering,
    /// The size to reach.
    size: Bits,
    placed: Vec<bool>,
    /// The members that were set aside, to be put back at a later gap or at the end.
    deferred: Vec<usize>,
    order: Vec<usize>,
    /// How many more placements may be tried.
    steps: u32,
    /// The most moves that would still be an improvement.
    allowed: usize,
    best: Option<Vec<usize>>,
}

impl Walk<'_> {
    /// `partial` with `member` placed next, and the gap before it. This costs one step.
    fn try_member<'a>(&mut self, partial: &Partial<'a>, member: usize) -> (Partial<'a>, Bits) {
        self.steps = self.steps.saturating_sub(1);
        partial.with(&self.reordering.fields()[self.reordering.movable[member]])
    }

    /// Goes on from `next`, which ends in `member`, unless it can no longer reach the size.
    fn take(&mut self, next: &Partial<'_>, member: usize, from: usize, moves: usize) {
        if next.bound() <= self.size {
            self.placed[member] = true;
            self.order.push(self.reordering.movable[member]);
            self.go(next, from, moves);
            self.order.pop();
            self.placed[member] = false;
        }
    }

    /// Extends `partial`. `from` is the next member in declared order, and `moves` counts those
    /// moved.
    fn go(&mut self, partial: &Partial<'_>, from: usize, moves: usize) {
        let count = self.placed.len();
        if self.steps == 0 || moves > self.allowed {
            return;
        }
        if self.order.len() == count {
            self.steps = self.steps.saturating_sub(count as u32);
            if self.reordering.worst_size(&self.order) == self.size {
                (self.best, self.allowed) = (Some(self.order.clone()), moves.saturating_sub(1));
            }
            return;
        }
        let next = (from..count)
            .find(|&member| !self.placed[member])
            .map(|member| (member, self.try_member(partial, member)));
        let gap = next.as_ref().map(|(_, (_, gap))| *gap);
        if gap != Some(Bits::ZERO) {
            for index in 0..self.deferred.len() {
                let member = self.deferred[index];
                if !self.placed[member] {
                    let (after, _) = self.try_member(partial, member);
                    self.take(&after, member, from, moves);
                }
            }
        }
        let Some((member, (after, gap))) = next else { return };
        if gap > Bits::ZERO {
            // From the end, since a small member there is the likeliest to be wasting room itself.
            for later in (member + 1..count).rev() {
                if !self.placed[later]
                    && moves < self.allowed
                    && self.steps > 0
                    && self.is_odd(partial, later)
                {
                    let (filled, own_gap) = self.try_member(partial, later);
                    if own_gap < gap {
                        self.take(&filled, later, member, moves + 1);
                    }
                }
            }
        }
        self.take(&after, member, member + 1, moves);
        if moves < self.allowed && (gap > Bits::ZERO || self.is_odd(partial, member)) {
            self.deferred.push(member);
            self.go(partial, member + 1, moves + 1);
            self.deferred.pop();
        }
    }

    /// Whether a member's size is no multiple of the record's alignment. Only such a member changes
    /// the gaps after it, so only such a member is worth moving to close one.
    fn is_odd(&self, partial: &Partial<'_>, member: usize) -> bool {
        !self.reordering.fields()[self.reordering.movable[member]]
            .extent()
            .is_aligned(partial.align)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_members_out_of_sequence_move() {
        assert_eq!(moved(&[]), [0; 0]);
        assert_eq!(moved(&[0, 2, 5]), [0; 0]);
        assert_eq!(moved(&[1, 2, 0]), [2]);
        assert_eq!(moved(&[3, 0, 1, 2]), [0]);
        assert_eq!(moved(&[0, 5, 2, 3, 4, 1, 6]), [1, 5]);
    }

    #[test]
    fn no_fewer_moves_would_do() {
        let mut rng = fastrand::Rng::with_seed(0);
        for _ in 0..200 {
            let mut order: Vec<usize> = (0..7).collect();
            rng.shuffle(&mut order);
            // Each bit of `set` is a position that moves.
            let suffices = |set: &u32| {
                (0..7).filter(|place| set >> place & 1 == 0).map(|place| order[place]).is_sorted()
            };
            let set: u32 = moved(&order).iter().map(|place| 1 << place).sum();
            let fewest = (0..1 << 7).filter(suffices).map(u32::count_ones).min();
            assert!(suffices(&set), "{order:?}");
            assert_eq!(Some(set.count_ones()), fewest, "{order:?}");
        }
    }
}
