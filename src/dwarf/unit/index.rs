//! The first pass over a unit: where its entries of interest lie and how they nest. No attribute is decoded.

use gimli::{Endianity, Reader as _, UnitHeader};

use super::entries::raw;
use super::plan::{Kind, Plans};
use crate::dwarf::Reader;

/// The index of an entry in its unit's [`Index`]. The unit's own entry is 0.
pub type At = u32;

#[derive(Clone, Copy, Default)]
pub struct Entry {
    /// Its offset in the unit.
    pub offset: u32,
    pub plan: u32,
    /// The nearest enclosing entry that is in the index.
    pub parent: At,
    /// The first entry that is not inside it.
    pub end: At,
    pub kind: Kind,
    code_length: u8,
    /// The length of the name that it starts with, with its null; 0 if it has none, and 255 if it is as long or longer.
    pub name_length: u8,
}

impl Entry {
    /// The offset of its attributes.
    pub fn attributes(&self) -> usize {
        self.offset as usize + usize::from(self.code_length)
    }
}

/// The vectors only grow, from unit to unit; what lies past the counts is stale.
#[derive(Default)]
pub struct Index {
    pub entries: Vec<Entry>,
    roots: Vec<At>,
    root_count: usize,
    /// For each 8 bytes of the unit, the first entry that starts in them, if one does.
    buckets: Vec<At>,
    /// For each open level of nesting, the parent outside it.
    open: Vec<At>,
}

impl Index {
    pub fn build(&mut self, unit: Reader<'_>, header: &UnitHeader<Reader<'_>>, plans: &Plans) -> gimli::Result<()> {
        let (bytes, cut_short) = (unit.slice(), || gimli::Error::UnexpectedEof(unit.offset_id()));
        let Index { entries, roots, open, .. } = self;
        open.clear();
        let (mut count, mut root_count) = (0, 0);
        let (mut at, mut parent, mut least_kept) = (header.header_size(), 0, Kind::Other);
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
                entries[parent as usize].end = count as At;
                (parent, least_kept) = (outer, Kind::Member);
                continue;
            }
            let (plan, stride) = plans.find(code)?;
            let (code_length, mut name_length) = ((at - offset) as u8, 0);
            if stride.starts_with_name {
                name_length = 1 + bytes[at..].iter().position(|&byte| byte == 0).ok_or_else(cut_short)?;
            }
            let short_expression =
                || bytes.get(at + name_length + usize::from(stride.expression_at?)).filter(|&&length| length < 0x80);
            if !stride.varies {
                at += name_length + usize::from(stride.size);
            } else if let Some(&length) = short_expression() {
                at += name_length + usize::from(stride.size) + 1 + usize::from(length);
            } else {
                let mut raw = raw(unit, header, at);
                raw.skip_attributes(plans.attributes(plan))?;
                at = raw.next_offset().0;
            }
            if count >= entries.len().min(roots.len()) {
                entries.resize(count + count / 4 + 1024, Entry::default());
                roots.resize(entries.len(), 0);
            }
            // Writing every entry and counting only those kept is faster than a branch that cannot be predicted.
            let (this, kept, name_length) = (count as At, stride.kind >= least_kept, name_length.min(255) as u8);
            entries[count] = Entry {
                offset: offset as u32,
                plan: plan as u32,
                parent,
                end: this + 1,
                kind: stride.kind,
                code_length,
                name_length,
            };
            roots[root_count] = this;
            count += usize::from(kept);
            root_count += usize::from(stride.is_root & (this > 0));
            if stride.has_children {
                let sibling = bytes
                    .get(at.wrapping_sub(4)..at)
                    .filter(|_| stride.jumps)
                    .map(|field| unit.endian().read_u32(field) as usize);
                if let Some(sibling) = sibling.filter(|&sibling| sibling > at && sibling <= bytes.len()) {
                    at = sibling;
                    continue;
                }
                open.push(parent);
                parent = if kept { this } else { parent };
                least_kept = if stride.kind == Kind::Function { Kind::Parameter } else { Kind::Member };
            }
        }
        // Some compilers leave out the null entry that ends the unit, but none leaves a type open.
        if at > bytes.len() || parent != 0 || count == 0 {
            return Err(cut_short());
        }
        (entries[0].end, entries[0].kind, self.root_count) = (count as At, Kind::Other, root_count);
        self.buckets.resize(self.buckets.len().max(bytes.len() / 8 + 1), 0);
        for (at, entry) in self.entries[..count].iter().enumerate().rev() {
            self.buckets[entry.offset as usize / 8] = at as At;
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.entries[0].end as usize
    }

    /// The definitions of records, the typedefs, the variables with an expression for a location, and the imports.
    pub fn roots(&self) -> &[At] {
        &self.roots[..self.root_count]
    }

    /// The entry that starts at an offset.
    #[inline(always)]
    pub fn find(&self, offset: usize) -> Option<At> {
        let first = *self.buckets.get(offset / 8)?;
        // Most entries are the first of their bucket, and nearly all others the second.
        let start = first + At::from((self.entries.get(first as usize)?.offset as usize) < offset);
        let near = self.entries[..self.len()]
            .get(start as usize..)?
            .iter()
            .take(8)
            .position(|entry| entry.offset as usize == offset)?;
        Some(start + near as At)
    }

    #[inline(always)]
    pub fn children(&self, parent: At) -> impl Iterator<Item = At> + Clone {
        let (mut next, end) = (parent + 1, self.entries[parent as usize].end);
        std::iter::from_fn(move || {
            let child = (next < end).then_some(next)?;
            next = self.entries[child as usize].end;
            Some(child)
        })
    }
}
