//! The other hypotheses that fit a record, beside the one that is reported.
//!
//! `struct { int a, b; }` has the same offsets packed or not, and only a record that holds it at an
//! odd offset shows which it is. So a record's alignment is a set of possibilities, from which each
//! outer record chooses. Most records are never asked for that set, so it is searched for on first
//! use.

use super::hypothesis::Fit;
use super::search::Inference;
use crate::abi::Shape;
use crate::analysis::layout::{Layouts, Scenario, Verdict};
use crate::model::RecordId;
use crate::units::Align;

/// Every hypothesis that gives a record's recorded layout. Empty for a predicted layout, and for
/// one that no hypothesis explains.
pub(crate) fn fits<'a>(layouts: &'a Layouts<'_>, id: RecordId) -> &'a [Fit] {
    let layout = &layouts[id];
    let can_search =
        layout.assessment.hypothesis.is_some() && layouts.scenario == Scenario::default();
    layout.fits.get_or_init(|| {
        can_search
            .then(|| Inference::new(layouts, id))
            .flatten()
            .map_or(Vec::new(), |inference| inference.all())
    })
}

/// The shapes that a record may have beside the reported one, each once.
pub(crate) fn other_shapes(layouts: &Layouts<'_>, id: RecordId) -> Vec<Shape> {
    let layout = &layouts[id];
    let Some(usual) = &layout.shape else { return Vec::new() };
    let mut shapes: Vec<Shape> = match layout.assessment.verdict {
        Verdict::Unexplained if layout.align.is_none() => {
            // An unnamed bitfield or a lost attribute may align it as far as its size allows.
            let most = Align::dividing(usual.size.bytes()).min(Align::dividing(64));
            most.and_below().rev().map(|align| Shape { align, ..usual.clone() }).collect()
        }
        _ => fits(layouts, id).iter().map(|fit| fit.shape.clone()).collect(),
    };
    let figures = |shape: &Shape| {
        (
            shape.align,
            shape.class.as_ref().map(|class| (class.empty, class.base_size, class.data_size)),
        )
    };
    let mut seen = vec![figures(usual)];
    shapes.retain(|shape| {
        !seen.contains(&figures(shape)) && {
            seen.push(figures(shape));
            true
        }
    });
    shapes
}
