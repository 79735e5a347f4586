//! A record's layout: the one recorded, or the one predicted for another target.
//!
//! The model holds only what the compiler wrote down, which leaves out most alignments, all packing
//! and the offsets of virtual bases. `infer` recovers those by finding a *hypothesis*: the
//! attributes under which the ABI's rules give the recorded offsets. With a hypothesis, a record
//! can be laid out again for another target (`predict`) or in another order (`rearrange`). Without
//! one it is still measured (`padding`, `holes`), but nothing is promised about it.
//!
//! [`Layouts`] holds the results. The rest of the analysis builds on this module, which uses none
//! of it.

mod changes;
mod flat;
mod holes;
mod infer;
mod offset;
mod padding;
mod predict;
mod rearrange;
mod reasons;
mod shapes;
mod table;
mod variants;

use std::sync::OnceLock;

pub(crate) use self::flat::Flat;
pub(crate) use self::holes::{Hole, HoleKind};
use self::infer::Fit;
pub(crate) use self::infer::Hypothesis;
pub(crate) use self::infer::position;
pub(crate) use self::offset::Hit;
pub use self::padding::Padding;
pub use self::predict::Scenario;
pub use self::table::Layouts;
pub(crate) use self::variants::VariantUse;
use crate::abi::{Class, Shape};
use crate::model::{Member, Role};
use crate::units::{Align, Bits};

/// How a recorded layout compares with the ABI's rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Verdict {
    /// The rules, with any recorded alignment, give exactly this layout.
    Natural,
    /// The rules give this layout under one named assumption, such as `packed`.
    Inferred,
    /// The layout is possible, but no single assumption gives it.
    Unexplained,
    /// The layout is impossible: members overlap, leave the record or break a recorded alignment.
    Mismatch,
    /// The compiler is free to pick the order, as rustc is without `repr(C)`.
    Unspecified,
    /// A size that the layout depends on is not in the debug information.
    #[default]
    Incomplete,
    /// The rules of its target or language are not known.
    Unchecked,
}

impl Verdict {
    /// Every verdict.
    pub const ALL: [Verdict; 7] = {
        use Verdict::*;
        [Natural, Inferred, Unexplained, Mismatch, Unspecified, Incomplete, Unchecked]
    };

    /// Its name in reports.
    pub fn as_str(self) -> &'static str {
        match self {
            Verdict::Natural => "natural",
            Verdict::Inferred => "inferred",
            Verdict::Unexplained => "unexplained",
            Verdict::Mismatch => "mismatch",
            Verdict::Unspecified => "unspecified",
            Verdict::Incomplete => "incomplete",
            Verdict::Unchecked => "unchecked",
        }
    }
}

/// What the rule engine made of a record.
#[derive(Clone, Debug, Default)]
pub struct Assessment {
    /// The verdict.
    pub verdict: Verdict,
    /// The assumptions behind an `inferred` verdict.
    pub assumes: Vec<String>,
    /// For any verdict but `natural` and `inferred`: what is wrong or missing, and the likeliest
    /// cause.
    pub note: Option<String>,
    /// The likeliest hypothesis that gives this layout, if one was found.
    pub(crate) hypothesis: Option<Hypothesis>,
}

/// Where a member lies.
#[derive(Clone, Copy, Debug)]
pub struct Slot<'p> {
    /// The member. For an indirect virtual base, this belongs to the class that derives from it
    /// directly.
    pub member: &'p Member,
    /// Its offset.
    pub offset: Option<Bits>,
    /// Its size or width.
    pub size: Option<Bits>,
    /// How many bits from its offset are this member's, and so are not padding. Usually that is its
    /// size. An empty base covers none, a base whose tail padding is reused covers only its data,
    /// and a member of unknown size covers everything up to the next.
    pub covers: Bits,
}

impl<'p> Slot<'p> {
    pub(crate) fn new(member: &'p Member, offset: Option<Bits>, size: Option<Bits>) -> Self {
        Slot { member, offset, size, covers: size.unwrap_or_default() }
    }

    /// Its offset in an outer record, in which its own record lies at `base`.
    pub(crate) fn offset_from(&self, base: Option<Bits>) -> Option<Bits> {
        Some(base? + self.offset?)
    }

    /// The first bit after what it covers.
    pub fn end(&self) -> Option<Bits> {
        Some(self.offset? + self.covers)
    }
}

/// The layout of one record.
#[derive(Debug, Default)]
pub struct Layout<'p> {
    /// Its size.
    pub size: Option<Bits>,
    /// Its alignment.
    pub align: Option<Align>,
    /// Its members in order of declaration, then its indirect virtual bases.
    pub slots: Vec<Slot<'p>>,
    /// How it compares with the ABI's rules.
    pub assessment: Assessment,
    /// Its padding.
    pub padding: Padding,
    /// Its shape as a member of another record. The alignment in it is a guess if `align` is
    /// `None`.
    pub(crate) shape: Option<Shape>,
    /// Whether it is a C++ class with no data at all, such as an empty base.
    pub(crate) hollow: bool,
    /// Whether it has a virtual base, directly or through another base.
    pub(crate) has_virtual_bases: bool,
    /// Whether its tail may hold data that is not recorded, such as the virtual bases of an unknown
    /// base. That tail is not counted as padding.
    pub(crate) open_ended: bool,
    /// Where its data ends, not counting virtual bases.
    pub(crate) data_end: Bits,
    /// Every hypothesis that gives this layout. [`Layouts::fits`] fills it on first use.
    pub(crate) fits: OnceLock<Vec<Fit>>,
}

impl<'p> Layout<'p> {
    /// Copies in the engine's result: the size, the alignment and each slot's offset. Indirect
    /// virtual bases are not members, so each gets a slot here.
    fn adopt(&mut self, layouts: &Layouts<'p>, offsets: &[Bits], shape: Shape) {
        self.slots.iter_mut().zip(offsets).for_each(|(slot, &offset)| slot.offset = Some(offset));
        for base in shape.class.iter().flat_map(|class| &class.virtual_bases) {
            let is_this_base = |slot: &&Slot<'p>| {
                slot.member.role == Role::VirtualBase
                    && layouts.program.held(slot.member.ty).map(|(id, _)| id.0) == base.id()
            };
            if !self.slots.iter().any(|slot| is_this_base(&slot)) {
                let bases = self
                    .slots
                    .iter()
                    .filter(|slot| slot.member.role.is_base())
                    .filter_map(|slot| layouts.held(slot.member.ty));
                let member =
                    bases.flat_map(|base| &base.slots).find(is_this_base).map(|slot| slot.member);
                self.slots.extend(
                    member
                        .map(|member| Slot::new(member, Some(base.offset), Some(base.shape.size))),
                );
            }
        }
        (self.size, self.align, self.shape) = (Some(shape.size), Some(shape.align), Some(shape));
    }

    /// Its figures as a C++ class.
    pub(crate) fn class(&self) -> Option<&Class> {
        self.shape.as_ref()?.class.as_deref()
    }
}
