//! The smallest order of a record's members.
//!
//! Choosing an order has three steps. `eligible` decides whether the record may be reordered, and
//! which members may move. `search` finds the smallest size. `moves` then looks for an order of
//! that size that moves few members, since someone has to review the edit. That last step runs only
//! for the records whose order is shown.
//!
//! Several hypotheses may fit one recorded layout, and they may give a new order different sizes.
//! The search uses the likeliest, and the size that is promised is the largest under any of them.

mod eligible;
mod moves;
mod search;
#[cfg(test)]
mod tests;

use std::sync::OnceLock;

pub(crate) use self::eligible::{is_volatile_typedef, why_not_reordered};
pub(crate) use self::moves::moved;
use self::search::Reordering;
use crate::analysis::layout::{Layouts, Verdict};
use crate::model::{Member, RecordId};
use crate::units::Bits;

/// A smaller order of one record.
#[derive(Debug)]
pub struct Best {
    /// The largest size that the order has under any hypothesis that fits the recorded layout.
    pub size: Bits,
    /// Whether a lower bound or a finished search shows that no order is smaller.
    pub proven: bool,
    /// How many leading fields the search left in place.
    keep_first: usize,
    /// The movable members in the order that the search found.
    found: Vec<usize>,
    /// All members, in an order of the same size that moves few. It is worked out on first use.
    gentle: OnceLock<Vec<usize>>,
}

/// Searches for an order smaller than the present one that leaves the first `keep_first` fields in
/// place.
pub(super) fn best(layouts: &Layouts<'_>, id: RecordId, keep_first: usize) -> Option<Best> {
    let layout = &layouts[id];
    let size = layout.size?;
    // A record shrinks in steps of its alignment, so with less padding than that it needs no
    // search. There are two exceptions. A base may lend its tail, which is not counted as this
    // record's padding. And on m68k, moving a bitfield can lower the alignment from 2 to 1.
    let has_slack = layout.padding.unused_bits >= layout.align?.bits().get()
        || layouts.program.body(id).members.iter().any(|member| member.role.is_base())
        || layout.padding.unused_bits >= 8 && layout.align?.bytes() <= 2;
    if !has_slack
        || layouts.program.body(id).members.len() < 2
        || why_not_reordered(layouts, id).is_some()
    {
        return None;
    }
    let reordering = reordering(layouts, id, keep_first)?;
    let (found, smallest, proven) = reordering.smallest(size)?;
    let promised = reordering.worst_size(&found);
    (promised < size).then(|| Best {
        size: promised,
        proven: proven && promised == smallest,
        keep_first,
        found,
        gentle: OnceLock::new(),
    })
}

/// All members in the order to suggest. The result is kept in `best`.
pub(super) fn order<'b>(layouts: &Layouts<'_>, id: RecordId, best: &'b Best) -> &'b [usize] {
    best.gentle.get_or_init(|| match reordering(layouts, id, best.keep_first) {
        Some(reordering) => reordering.whole(&moves::gentlest(&reordering, &best.found, best.size)),
        None => (0..layouts.program.body(id).members.len()).collect(),
    })
}

/// A record as the search takes it. `None` if fewer than two members may move.
fn reordering(layouts: &Layouts<'_>, id: RecordId, keep_first: usize) -> Option<Reordering> {
    let (record, layout) = (&layouts.program[id], &layouts[id]);
    let (body, shaper) = (layouts.program.body(id), layouts.shaper(record.unit));
    let hypothesis = layout.assessment.hypothesis.as_ref()?;
    let movable = eligible::movable(layouts, id, keep_first);
    // Packing never makes a record larger. So if the record and all that it holds look natural, the
    // natural hypothesis is the worst case, and the others need not be searched for.
    let is_sure = |member: &Member| {
        layouts.held(member.ty).is_none_or(|inner| inner.assessment.verdict == Verdict::Natural)
    };
    let others =
        if layout.assessment.verdict == Verdict::Natural && body.members.iter().all(is_sure) {
            &[]
        } else {
            layouts.fits(id)
        };
    let hypotheses = [hypothesis]
        .into_iter()
        .chain(others.iter().map(|fit| &fit.hypothesis).filter(|other| *other != hypothesis));
    let hypotheses = hypotheses
        .map(|hypothesis| Some((hypothesis.attributes, shaper.fields(id, hypothesis)?)))
        .collect::<Option<_>>()?;
    (movable.len() > 1).then_some(Reordering { abi: *shaper.abi, hypotheses, movable })
}
