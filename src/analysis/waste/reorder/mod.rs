//! The smallest order of a record's members.

mod moves;
mod search;

use std::sync::OnceLock;

pub use self::moves::moved;
use self::search::Reordering;
use crate::abi::{Packing, RecordAttributes, lay_out};
use crate::analysis::layout::{Layout, Layouts, Verdict};
use crate::model::{Keyword, Language, Member, Naming, Program, Qualifier, RecordId, Role};
use crate::units::Bits;

/// A smaller order.
#[derive(Debug)]
pub struct Best {
    /// The size that it compiles to, at worst, under any declaration that fits the recorded layout.
    pub size: Bits,
    /// Whether a lower bound or a finished search shows that no order is smaller.
    pub proven: bool,
    keep_first: usize,
    /// The first order of that size that was found.
    found: Vec<usize>,
    /// One that moves few members.
    gentle: OnceLock<Vec<usize>>,
}

/// What `packed` would do to a record.
#[derive(Debug)]
pub struct Packed {
    /// Its size then.
    pub size: Bits,
    /// The members that would be misaligned.
    pub misaligned: Vec<usize>,
}

/// Whether a record is declared as in `typedef volatile struct {...} name`.
pub fn is_volatile_typedef(program: &Program, id: RecordId) -> bool {
    matches!(program[id].naming, Naming::Typedef(typedef) if program.is_qualified(typedef, Qualifier::Volatile))
}

impl Layouts<'_> {
    /// Why a record's members should stay in their order.
    pub fn why_not_reordered(&self, id: RecordId) -> Option<&'static str> {
        let (program, record) = (self.program, &self.program[id]);
        let body = program.body(id);
        let untagged = !matches!(record.naming, Naming::Tag(_) | Naming::Typedef(_));
        let generated = match program[record.unit].language {
            Language::Cpp if untagged => {
                body.keyword == Keyword::Class
                    || body.members.iter().all(|member| member.name.starts_with("__"))
            }
            Language::Cpp => record.name.rsplit("::").next().is_some_and(|last| {
                last.starts_with("<lambda")
                    || last.ends_with(".Frame")
                    || last.ends_with("coro_frame_ty")
            }),
            Language::Rust => {
                record.name.starts_with(['(', '&', '*'])
                    || record.name.contains("_env#")
                    || body.members.iter().any(|member| &*member.name == "__0")
            }
            _ => false,
        };
        match self[id].assessment.verdict {
            _ if body.overlays() => {
                Some("its members overlay each other, so their order does not matter")
            }
            Verdict::Unspecified => Some("the compiler picks its order"),
            _ if self[id].assessment.hypothesis.is_none() => {
                Some("the rules do not explain its layout, so no size can be promised")
            }
            _ if generated => Some("the compiler declares it"),
            _ if self.is_register_block(id) => {
                Some("its members are volatile, as hardware registers are")
            }
            _ => None,
        }
    }

    fn is_register_block(&self, id: RecordId) -> bool {
        let (program, body) = (self.program, self.program.body(id));
        let is_filler = |member: &Member| {
            ["res", "rsv", "rfu", "pad", "unused", "dummy"]
                .iter()
                .any(|word| member.name.trim_start_matches('_').to_lowercase().starts_with(word))
        };
        let is_volatile = |member: &Member| {
            let inner = program.held(member.ty).map(|(inner, _)| &program.body(inner).members);
            program.is_qualified(member.ty, Qualifier::Volatile)
                || inner.is_some_and(|members| {
                    !members.is_empty()
                        && members
                            .iter()
                            .all(|member| program.is_qualified(member.ty, Qualifier::Volatile))
                })
        };
        is_volatile_typedef(program, id)
            || body.members.iter().any(is_volatile)
                && body.members.iter().all(|member| is_volatile(member) || is_filler(member))
    }

    fn reordering(&self, id: RecordId, keep_first: usize) -> Option<Reordering> {
        let (record, layout) = (&self.program[id], &self[id]);
        let (body, shaper) = (self.program.body(id), self.shaper(record.unit));
        let hypothesis = layout.assessment.hypothesis.as_ref()?;
        let mut movable: Vec<usize> = (0..body.members.len())
            .filter(|&index| body.members[index].role == Role::Field)
            .skip(keep_first)
            .collect();
        // rustc keeps last a field of a generic type that may be unsized.
        if self.ends_open(id) || shaper.language == Language::Rust && record.name.contains('<') {
            movable.pop();
        }
        // Packing only ever helps, so a natural record of natural parts is its own worst case.
        let is_sure = |member: &Member| {
            self.held(member.ty).is_none_or(|inner| inner.assessment.verdict == Verdict::Natural)
        };
        let others =
            if layout.assessment.verdict == Verdict::Natural && body.members.iter().all(is_sure) {
                &[]
            } else {
                self.fits(id)
            };
        let hypotheses = [hypothesis]
            .into_iter()
            .chain(others.iter().map(|fit| &fit.hypothesis).filter(|other| *other != hypothesis));
        let declarations = hypotheses
            .map(|hypothesis| Some((hypothesis.attributes, shaper.fields(id, hypothesis)?)))
            .collect::<Option<_>>()?;
        (movable.len() > 1).then_some(Reordering { abi: *shaper.abi, declarations, movable })
    }

    /// The smallest order that leaves the first `keep_first` fields in place, if it is smaller than the present one.
    pub fn best(&self, id: RecordId, keep_first: usize) -> Option<Best> {
        let layout = &self[id];
        let size = layout.size?;
        let has_slack = layout.padding.unused_bits >= layout.align?.bits().get()
            || self.program.body(id).members.iter().any(|member| member.role.is_base())
            || layout.padding.unused_bits >= 8 && layout.align?.bytes() <= 2;
        if !has_slack
            || self.program.body(id).members.len() < 2
            || self.why_not_reordered(id).is_some()
        {
            return None;
        }
        let reordering = self.reordering(id, keep_first)?;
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

    /// The indices of all of a record's members in their best order. Of the orders of that size, it moves few.
    pub fn order<'b>(&self, id: RecordId, best: &'b Best) -> &'b [usize] {
        best.gentle.get_or_init(|| match self.reordering(id, best.keep_first) {
            Some(reordering) => {
                reordering.whole(&moves::gentlest(&reordering, &best.found, best.size))
            }
            None => (0..self.program.body(id).members.len()).collect(),
        })
    }

    /// The members to move to reach the best order, each with the member that it then follows.
    pub fn moves(&self, id: RecordId, best: &Best) -> Vec<(usize, Option<usize>)> {
        let order = self.order(id, best);
        let fields: Vec<usize> = order
            .iter()
            .copied()
            .filter(|&index| self.program.body(id).members[index].role == Role::Field)
            .collect();
        moves::moved(&fields)
            .into_iter()
            .map(|place| (fields[place], place.checked_sub(1).map(|before| fields[before])))
            .collect()
    }

    /// The names of a record's fields in an order of its members.
    pub fn field_names(&self, id: RecordId, order: &[usize]) -> Vec<String> {
        let members = order.iter().map(|&index| &self.program.body(id).members[index]);
        members
            .filter(|member| member.role == Role::Field)
            .map(|member| self.label(member))
            .collect()
    }

    /// A record's layout in its best order, with the slots in that order.
    pub fn reordered(&self, id: RecordId, best: &Best) -> Option<Layout<'_>> {
        self.in_order(id, self.order(id, best))
    }

    /// What `packed` would save, if anything.
    pub fn packed(&self, id: RecordId) -> Option<Packed> {
        let (attributes, fields) =
            self.declaration(id).filter(|_| self.program.language(id) != Language::Go)?;
        let placed = lay_out(
            self.abi(id)?,
            RecordAttributes { packing: Packing::Packed, ..attributes },
            &fields,
        );
        // In an array, every other element is out of line too.
        let is_off = |index: &usize| {
            let align = fields[*index].shape.align;
            self.program.body(id).members[*index].width.is_none()
                && !(placed.offsets[*index].is_aligned(align)
                    && placed.shape.size.is_aligned(align))
        };
        (Some(placed.shape.size) < self[id].size).then(|| Packed {
            size: placed.shape.size,
            misaligned: (0..fields.len()).filter(is_off).collect(),
        })
    }
}
