//! A record's layout: the one recorded, or the one predicted for another target.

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

pub use self::flat::Flat;
pub use self::holes::{Hole, HoleKind};
use self::infer::Fit;
pub use self::infer::{Hypothesis, position};
pub use self::offset::Hit;
pub use self::padding::Padding;
pub use self::predict::Scenario;
pub use self::table::Layouts;
pub use self::variants::VariantUse;
use crate::abi::{Class, Shape};
use crate::model::{Member, Role};
use crate::units::{Align, Bits};

/// How a recorded layout compares with the ABI's rules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Verdict {
    /// The rules, with any recorded alignment, give exactly this layout.
    Natural,
    /// They do with one named assumption.
    Inferred,
    /// It is possible, but no single assumption gives it.
    Unexplained,
    /// It is impossible.
    Mismatch,
    /// The language picks the order.
    Unspecified,
    /// A size that it depends on is not in the debug information.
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
    /// For the other verdicts but `natural`, what is wrong or missing, and its likeliest cause.
    pub note: Option<String>,
    /// The declaration that gives this layout, if one was found.
    pub hypothesis: Option<Hypothesis>,
}

/// Where a member lies.
#[derive(Clone, Copy, Debug)]
pub struct Slot<'p> {
    /// The member. For an indirect virtual base, it is that of the class that names it.
    pub member: &'p Member,
    /// Its offset.
    pub offset: Option<Bits>,
    /// Its size or width.
    pub size: Option<Bits>,
    /// The bits from its offset that it keeps others out of. An empty base covers none, a base that lends its tail
    /// padding only its data, and a member of unknown size everything up to the next.
    pub covers: Bits,
}

impl<'p> Slot<'p> {
    pub(crate) fn new(member: &'p Member, offset: Option<Bits>, size: Option<Bits>) -> Self {
        Slot { member, offset, size, covers: size.unwrap_or_default() }
    }

    /// Its offset in an outer record, in which its own record lies at `base`.
    pub fn offset_from(&self, base: Option<Bits>) -> Option<Bits> {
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
    /// The verdict on it.
    pub assessment: Assessment,
    /// Its padding.
    pub padding: Padding,
    /// How the records that hold it see it. The alignment is a guess unless `align` is known.
    pub(crate) shape: Option<Shape>,
    /// Whether it has no data at all, as an empty base.
    pub(crate) hollow: bool,
    pub(crate) has_virtual_bases: bool,
    /// Whether its tail may hold what is not recorded, such as the virtual bases of an unknown base.
    pub(crate) open_ended: bool,
    /// Where its data ends, virtual bases apart.
    pub(crate) data_end: Bits,
    /// Every declaration that gives this layout, for the records that hold it to choose from.
    pub(crate) fits: OnceLock<Vec<Fit>>,
}

impl<'p> Layout<'p> {
    /// Takes over what the engine found: the alignment, and the places of the virtual bases.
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
