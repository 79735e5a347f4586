//! Ways to make a record smaller: another order of its members, or `packed`.
//!
//! Every size that is promised here comes from laying the edited record out with the engine that
//! reproduced its recorded layout.

mod packed;
mod reorder;

pub(crate) use self::packed::Packed;
pub use self::reorder::Best;
pub(crate) use self::reorder::moved;
pub(super) use self::reorder::{is_volatile_typedef, why_not_reordered};
use super::layout::{Layout, Layouts};
use crate::model::{RecordId, Role};

impl Layouts<'_> {
    /// A record's smallest order that leaves the first `keep_first` fields in place. `None` if no
    /// smaller order was found, or if the record must keep its order.
    pub(crate) fn best(&self, id: RecordId, keep_first: usize) -> Option<Best> {
        reorder::best(self, id, keep_first)
    }

    /// The indices of all of a record's members, in an order of `best.size` that moves few of them.
    pub(crate) fn order<'b>(&self, id: RecordId, best: &'b Best) -> &'b [usize] {
        reorder::order(self, id, best)
    }

    /// The fields to move to reach the best order. Each comes with the field that it then follows,
    /// or `None` if it goes first.
    pub(crate) fn moves(&self, id: RecordId, best: &Best) -> Vec<(usize, Option<usize>)> {
        let order = self.order(id, best);
        let fields: Vec<usize> = order
            .iter()
            .copied()
            .filter(|&index| self.program.body(id).members[index].role == Role::Field)
            .collect();
        moved(&fields)
            .into_iter()
            .map(|place| (fields[place], place.checked_sub(1).map(|before| fields[before])))
            .collect()
    }

    /// The names of the fields in `order`, which lists member indices. Bases and the vtable pointer
    /// are left out.
    pub fn field_names(&self, id: RecordId, order: &[usize]) -> Vec<String> {
        let members = order.iter().map(|&index| &self.program.body(id).members[index]);
        members
            .filter(|member| member.role == Role::Field)
            .map(|member| self.label(member))
            .collect()
    }

    /// A record's layout in its best order, with the slots in that order.
    pub(crate) fn reordered(&self, id: RecordId, best: &Best) -> Option<Layout<'_>> {
        self.in_order(id, self.order(id, best))
    }

    /// What `packed` would do to a record, if it would make the record smaller.
    pub(crate) fn packed(&self, id: RecordId) -> Option<Packed> {
        packed::packed(self, id)
    }
}
