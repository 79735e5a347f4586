//! The first pass over a unit: where its entries of interest lie and how they nest. No attribute is decoded.

use gimli::{Endianity, EntriesRaw, Reader as _, UnitHeader, UnitOffset, constants as dw};

use super::plan::{Keep, Plans};
use crate::dwarf::Reader;

/// The index of an entry in its unit's [`Index`]. The unit's own entry is 0.
pub type At = u32;

#[derive(Clone, Copy)]
pub struct Entry {
    /// Its offset in the unit.
    pub offset: u32,
    /// The offset of its attributes.
    pub attributes: u32,
    pub plan: u32,
    /// The nearest enclosing entry that is in the index.
    pub parent: At,
    /// The first entry that is not inside it.
    pub end: At,
}

#[derive(Default)]
pub struct Index {
    pub entries: Vec<Entry>,
    /// For each 8 bytes of the unit, the first entry that starts in them. Other slots hold stale values.
    buckets: Vec<At>,
    /// For each open level of nesting, the parent outside it.
    open: Vec<At>,
}

impl Index {
    pub fn build(&mut self, unit: Reader<'_>, header: &UnitHeader<Reader<'_>>, plans: &mut Plans) -> gimli::Result<()> {
        let (bytes, endian) = (unit.slice(), unit.endian());
        let Index { entries, open, .. } = self;
        entries.clear();
        open.clear();
        let (mut at, mut parent, mut in_function_type) = (header.header_size(), 0, false);
        while let Some(&first) = bytes.get(at) {
            let offset = at;
            let mut code = u64::from(first);
            at += 1;
            if first >= 0x80 {
                let mut reader = unit.range_from(offset..);
                code = reader.read_uleb128()?;
                at = bytes.len() - reader.len();
            }
            if code == 0 {
                let Some(outer) = open.pop() else { continue };
                if outer != parent {
                    entries[parent as usize].end = entries.len() as At;
                }
                (parent, in_function_type) = (outer, false);
                continue;
            }
            let index = plans.find(code, header)?;
            let plan = &plans.plans[index as usize];
            let attributes = at;
            at = match plan.size {
                Some(size) => at + size as usize,
                None => {
                    let mut raw =
                        EntriesRaw::new(unit.range_from(at..), header.encoding(), &plans.abbreviations, UnitOffset(at));
                    raw.skip_attributes(plans.attributes(plan))?;
                    raw.next_offset().0
                }
            };
            let this = entries.len() as At;
            let kept = plan.keep == Keep::Always || plan.keep == Keep::Parameter && in_function_type || this == 0;
            if kept {
                entries.push(Entry {
                    offset: offset as u32,
                    attributes: attributes as u32,
                    plan: index,
                    parent,
                    end: this + 1,
                });
            }
            if plan.has_children {
                let sibling = bytes
                    .get(at.wrapping_sub(4)..at)
                    .filter(|_| plan.jumps)
                    .map(|field| endian.read_u32(field) as usize);
                if let Some(sibling) = sibling.filter(|&sibling| sibling > at && sibling <= bytes.len()) {
                    at = sibling;
                    continue;
                }
                open.push(parent);
                parent = if kept { this } else { parent };
                in_function_type = plan.tag == dw::DW_TAG_subroutine_type;
            }
        }
        // Some compilers leave out the null entry that ends the unit, but none leaves a type open.
        if at > bytes.len() || parent != 0 || entries.is_empty() {
            return Err(gimli::Error::UnexpectedEof(unit.offset_id()));
        }
        entries[0].end = entries.len() as At;
        self.buckets.resize(self.buckets.len().max(bytes.len() / 8 + 1), 0);
        for (at, entry) in self.entries.iter().enumerate().rev() {
            self.buckets[entry.offset as usize / 8] = at as At;
        }
        Ok(())
    }

    /// The entry that starts at an offset.
    #[inline]
    pub fn find(&self, offset: usize) -> Option<At> {
        let first = *self.buckets.get(offset / 8)?;
        let near =
            self.entries.get(first as usize..)?.iter().take(8).position(|entry| entry.offset as usize == offset)?;
        Some(first + near as At)
    }

    pub fn children(&self, parent: At) -> impl Iterator<Item = At> + Clone {
        let end = self.entries[parent as usize].end;
        let inside = move |at: At| (at < end).then_some(at);
        std::iter::successors(inside(parent + 1), move |&at| inside(self.entries[at as usize].end))
    }
}
