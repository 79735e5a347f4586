//! A unit's abbreviation table: from a code to its compiled plan (DWARF 5, section 7.5.3).

use gimli::UnitHeader;

use super::plan::{LeafPlan, Plan, Plans, Stride};
use super::{Piece, Reader};

/// How many tables a thread keeps.
const MOST_RECENT: usize = 64;

#[derive(Default)]
pub(crate) struct Table {
    /// The abbreviations, in the order of the table.
    pub strides: Vec<Stride>,
    /// How many of them have the codes 1, 2, 3 and so on, as compilers usually number them.
    pub in_order: usize,
    /// The leaves among those with one-byte codes, from that of code 1.
    pub leaves: Vec<Option<LeafPlan>>,
    /// The index in `strides` of each abbreviation that is out of order, by its code.
    by_code: foldhash::HashMap<u64, usize>,
}

impl Table {
    pub(super) fn clear(&mut self) {
        self.strides.clear();
        self.leaves.clear();
        self.by_code.clear();
        self.in_order = 0;
    }

    #[inline]
    pub(super) fn push(&mut self, code: u64, plan: &Plan) {
        match code == self.strides.len() as u64 + 1 && self.by_code.is_empty() {
            true => self.in_order += 1,
            false => _ = self.by_code.insert(code, self.strides.len()),
        }
        self.strides.push(plan.stride);
        if plan.is_leaf && code < 0x80 && self.by_code.is_empty() {
            self.leaves.resize_with(code as usize - 1, || None);
            self.leaves.push(plan.leaf());
        }
    }

    /// The abbreviation that has a code.
    #[inline]
    pub(crate) fn find(&self, code: u64) -> gimli::Result<&Stride> {
        let usual = (1..=self.in_order as u64).contains(&code).then(|| code as usize - 1);
        let index = usual.or_else(|| self.by_code.get(&code).copied());
        index.map(|index| &self.strides[index]).ok_or(gimli::Error::InvalidAbbreviationCode(code))
    }
}

/// Where a table is from: the file, the table's address, and the encoding of its unit.
type TableKey = (u64, usize, gimli::Encoding);

/// A thread's plans, and the tables that it has read. Those are kept because many type units, or
/// many of dwz's units, share one large table.
pub(crate) struct RecentPlans {
    plans: Plans,
    /// The key of the table in `plans`, and whether it has been wanted more than once. Most tables
    /// are not, and their vectors are better reused than kept.
    present: Option<(TableKey, bool)>,
    /// The most recent last.
    kept: Vec<(TableKey, Table)>,
    wanted: foldhash::HashSet<TableKey>,
}

impl Default for RecentPlans {
    fn default() -> Self {
        RecentPlans {
            plans: Plans::new(),
            present: None,
            kept: Vec::new(),
            wanted: Default::default(),
        }
    }
}

impl RecentPlans {
    /// The plans, with the table of a unit.
    pub(crate) fn get(
        &mut self,
        piece: Piece<'_>,
        header: &UnitHeader<Reader<'_>>,
    ) -> gimli::Result<&Plans> {
        let tables = piece.tables;
        let address =
            tables.abbreviations.as_ptr().addr().wrapping_add(header.debug_abbrev_offset().0);
        let key = (tables.id, address, header.encoding());
        if self.present.is_some_and(|(present, _)| present == key) {
            return Ok(&self.plans);
        }
        if let Some((old, true)) = self.present.take().filter(|(old, _)| old.0 == key.0) {
            self.kept.push((old, std::mem::take(&mut self.plans.table)));
        }
        if let Some(found) = self.kept.iter().rposition(|(kept, _)| *kept == key) {
            self.plans.table = self.kept.remove(found).1;
        } else {
            if self.plans.is_full() {
                *self = RecentPlans::default();
            } else if self.kept.len() > MOST_RECENT {
                self.plans.table = self.kept.remove(0).1;
            }
            self.plans.read(tables.reader(tables.abbreviations), header)?;
        }
        self.present = Some((key, !self.wanted.insert(key)));
        Ok(&self.plans)
    }
}
