//! Laying a record out again after an edit: its members in another order, or a nested record
//! shrunk.
//!
//! The record keeps its hypothesis, so a packed record stays packed. A record that no hypothesis
//! explains cannot be laid out again.

use foldhash::HashMap;

use super::padding::measure;
use super::shapes::Shaper;
use super::{Layout, Layouts, Slot};
use crate::abi::{Placement, Shape, lay_out};
use crate::model::RecordId;

/// Runs the engine on the edited record. The offsets are returned in order of declaration.
pub(super) fn laid_out_again(
    layouts: &Layouts<'_>,
    id: RecordId,
    order: Option<&[usize]>,
    changed: Option<&HashMap<RecordId, Shape>>,
) -> Option<Placement> {
    let hypothesis = layouts[id].assessment.hypothesis.as_ref()?;
    let shaper = Shaper { changed, ..layouts.shaper(layouts.program[id].unit) };
    let fields = shaper.fields(id, hypothesis)?;
    let Some(order) = order else {
        return Some(lay_out(shaper.abi, hypothesis.attributes, &fields));
    };
    let mut placed = lay_out(
        shaper.abi,
        hypothesis.attributes,
        &order.iter().map(|&index| fields[index].clone()).collect::<Vec<_>>(),
    );
    for (&index, offset) in order.iter().zip(placed.offsets.clone()) {
        placed.offsets[index] = offset;
    }
    Some(placed)
}

/// A whole layout, padding included, with the slots in `order`.
pub(super) fn in_order<'p>(
    layouts: &Layouts<'p>,
    id: RecordId,
    order: &[usize],
) -> Option<Layout<'p>> {
    let placed = laid_out_again(layouts, id, Some(order), None)?;
    let slots = order
        .iter()
        .map(|&index| &layouts[id].slots[index])
        .map(|slot| Slot::new(slot.member, None, slot.size));
    let mut layout = Layout {
        slots: slots.collect(),
        assessment: layouts[id].assessment.clone(),
        ..Default::default()
    };
    layout.adopt(
        layouts,
        &order.iter().map(|&index| placed.offsets[index]).collect::<Vec<_>>(),
        placed.shape,
    );
    measure(layouts, id, &mut layout);
    Some(layout)
}
