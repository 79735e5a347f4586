//! The first pass over a unit: where its entries of interest lie, and how they nest (DWARF 5,
//! sections 2.3 and 7.5.2).
//!
//! Entries have no length field, so the only way to the next is over this one's attributes. That
//! walk touches every byte of the debug information and is the hottest loop of a run, so it decodes
//! nothing and avoids branches that depend on the data.

use gimli::{AttributeSpecification, DwForm, Endianity, Reader as _, constants as dw};

use super::plan::{Jump, Length, Stride, Varying};
use super::{Decoder, EntryKind};

/// How much of a unit is brought into the cache before it is indexed. More would not stay there.
const WARMED: usize = 256 << 10;

/// The index of an entry in its unit's [`Index`]. The unit's own entry is 0.
pub(crate) type At = u32;

#[derive(Clone, Copy, Default)]
pub(crate) struct Entry {
    /// Its offset in the unit.
    pub offset: u32,
    /// The index of its compiled abbreviation.
    pub plan: u32,
    /// The nearest enclosing entry that is in the index.
    pub parent: At,
    /// The first later entry that is not inside it.
    pub end: At,
    pub kind: EntryKind,
    pub(super) is_root: bool,
    pub(super) code_length: u8,
    /// The length of an inline name at its start, with the null. It is 0 without one, and stops at
    /// 255.
    pub(super) name_length: u8,
}

impl Entry {
    #[inline(always)]
    fn new(at: usize, stride: &Stride, code_length: usize, name_length: usize) -> Self {
        Entry {
            offset: at as u32,
            plan: stride.plan,
            parent: 0,
            end: 0,
            kind: stride.kind,
            is_root: stride.is_root,
            code_length: code_length as u8,
            name_length: name_length.min(255) as u8,
        }
    }

    /// The offset of its attributes.
    pub(crate) fn attributes(&self) -> usize {
        self.offset as usize + usize::from(self.code_length)
    }

    /// The offset of the attributes after an inline name at the start, unless the name is very
    /// long.
    pub(crate) fn after_name(&self) -> Option<usize> {
        (self.name_length < u8::MAX).then(|| self.attributes() + usize::from(self.name_length))
    }
}

/// The entries of one unit. A thread reuses its index, so what lies past the counts is left over
/// from earlier units.
#[derive(Default)]
pub(crate) struct Index {
    entries: Vec<Entry>,
    least_jump: Jump,
    /// The entries that [`Index::roots`] gives, last first.
    roots: Vec<At>,
    root_count: usize,
    /// For each 8 bytes of the unit, the first entry that starts in them, if one does: its index
    /// times 8, plus its offset within them.
    buckets: Vec<u32>,
    /// For each open level of nesting, the parent outside it.
    open: Vec<At>,
}

/// Gives a vector room for `count` items, and may drop those that it holds. Growing it would copy
/// them for nothing. Room that is never written costs no memory, so it is generous.
pub(crate) fn make_room<T>(items: &mut Vec<T>, count: usize) {
    if items.capacity() < count {
        *items = Vec::with_capacity(count.saturating_mul(2).max(1 << 16));
    }
}

/// Skips the attributes at `at`. Returns where they end, and the length of an inline name.
#[inline(always)]
fn skip(
    decoder: &Decoder<'_, '_>,
    stride: &Stride,
    mut at: usize,
) -> gimli::Result<(usize, usize)> {
    let bytes = decoder.bytes.slice();
    let name_end = || bytes[at..].iter().position(|&byte| byte == 0).unwrap_or(bytes.len());
    let name = if stride.starts_with_name { 1 + name_end() } else { 0 };
    at += name;
    for index in 0..usize::from(stride.varying_count) {
        let Varying { after, form, length } =
            decoder.plans.varying[stride.first_varying as usize + index];
        at += usize::from(after);
        at += match (length, bytes.get(at..).unwrap_or_default()) {
            (Length::Counted, &[count @ ..0x80, ..]) => 1 + usize::from(count),
            (Length::Leb, rest) => {
                1 + rest.iter().position(|&byte| byte < 0x80).unwrap_or(rest.len())
            }
            _ => length_of(decoder, form, at)?,
        };
    }
    Ok((at + usize::from(stride.size), name))
}

#[inline(never)]
fn length_of(decoder: &Decoder<'_, '_>, form: DwForm, at: usize) -> gimli::Result<usize> {
    let start = at.min(decoder.bytes.len());
    let mut raw = decoder.raw(start);
    raw.skip_attributes(&[AttributeSpecification::new(dw::DW_AT_name, form, None)])?;
    Ok(raw.next_offset().0 - start)
}

/// Reads the code at `at`. Returns its plan, or `None` for a null entry, and its length.
#[inline(never)]
fn read_code<'p>(
    decoder: &'p Decoder<'_, '_>,
    at: usize,
) -> gimli::Result<(Option<&'p Stride>, usize)> {
    let mut reader = decoder.bytes.range_from(at..);
    let plan = Some(reader.read_uleb128()?)
        .filter(|&code| code > 0)
        .map(|code| decoder.plans.table.find(code));
    Ok((plan.transpose()?, decoder.bytes.len() - reader.len() - at))
}

impl Decoder<'_, '_> {
    /// The offset of an entry's first child, if it has children.
    #[inline(always)]
    pub(crate) fn inside(&self, parent: &Entry) -> gimli::Result<Option<usize>> {
        let stride = &self.plan(parent).stride;
        if !stride.has_children {
            return Ok(None);
        }
        Ok(Some(skip(self, stride, parent.attributes())?.0))
    }

    /// The entry at an offset and where its attributes end, or `None` for a null entry. This is how
    /// the entries that the index leaves out are read.
    #[inline]
    pub(crate) fn entry_at(&self, at: usize) -> gimli::Result<Option<(Entry, usize)>> {
        let cut_short = || gimli::Error::UnexpectedEof(self.bytes.offset_id());
        let (stride, code_length) = match *self.bytes.get(at).ok_or_else(cut_short)? {
            0 => return Ok(None),
            code @ ..0x80 => (Some(self.plans.table.find(code.into())?), 1),
            _ => read_code(self, at)?,
        };
        let Some(stride) = stride else { return Ok(None) };
        let (end, name_length) = skip(self, stride, at + code_length)?;
        if end > self.bytes.len() {
            return Err(cut_short());
        }
        Ok(Some((Entry::new(at, stride, code_length, name_length), end)))
    }
}

impl Index {
    /// Indexes a unit, whose first entry is at the offset `at`.
    #[inline(never)]
    pub(crate) fn build(
        &mut self,
        decoder: &Decoder<'_, '_>,
        mut at: usize,
        least_jump: Jump,
    ) -> gimli::Result<()> {
        self.least_jump = least_jump;
        let (bytes, strides) = (decoder.bytes.slice(), &decoder.plans.table.strides[..]);

        // The many jumps in C defeat the processor's prefetching. In a loop of their own, the loads of the unit's
        // cache lines wait for memory side by side.
        let warmed = if least_jump == Jump::InC { WARMED } else { 0 };
        let lines = bytes[..bytes.len().min(warmed)].chunks_exact(64);
        std::hint::black_box(lines.fold(0, |sum, line| sum ^ line[0]));
        let usual_codes = &strides[..decoder.plans.table.in_order.min(0x7f)];
        make_room(&mut self.entries, bytes.len() / 8);
        let mut entries = &mut self.entries[..];
        self.open.clear();
        let (mut count, mut parent, mut least_kept) = (0, 0, EntryKind::Other);
        while let Some(&first) = bytes.get(at) {
            let usual = usize::from(first).wrapping_sub(1);
            let (stride, code_length) = match usual_codes.get(usual) {
                Some(stride) => (stride, 1),
                None => match if first == 0 { (None, 1) } else { read_code(decoder, at)? } {
                    (Some(stride), length) => (stride, length),
                    (None, length) => {
                        if let Some(outer) = self.open.pop() {
                            entries[parent as usize].end = count as At;
                            (parent, least_kept) = (outer, EntryKind::Member);
                        }
                        at += length;
                        continue;
                    }
                },
            };
            if count >= entries.len() {
                self.entries.resize(count + 1024, Entry::default());
                entries = &mut self.entries[..];
            }
            let (end, name_length) = skip(decoder, stride, at + code_length)?;
            // Every entry is written, and overwritten unless it is kept. That is faster than a
            // branch which cannot be predicted.
            let (this, kept) = (count as At, stride.kind >= least_kept);
            entries[count] =
                Entry { parent, end: this + 1, ..Entry::new(at, stride, code_length, name_length) };
            (count, at) = (count + usize::from(kept), end);
            if stride.has_children {
                let field = bytes.get(at.wrapping_sub(4)..at).filter(|_| stride.jump >= least_jump);
                let sibling = field.map(|field| decoder.bytes.endian().read_u32(field) as usize);
                if let Some(sibling) =
                    sibling.filter(|&sibling| sibling > at && sibling <= bytes.len())
                {
                    at = sibling;
                    continue;
                }
                self.open.push(parent);
                parent = if kept { this } else { parent };
                least_kept = if stride.kind == EntryKind::Function {
                    EntryKind::Parameter
                } else {
                    EntryKind::Member
                };
            }
        }
        // Some compilers leave out the null entry that ends the unit, but none leaves a type open.
        if at > bytes.len() || parent != 0 || count == 0 {
            return Err(gimli::Error::UnexpectedEof(decoder.bytes.offset_id()));
        }
        entries[0] =
            Entry { end: count as At, kind: EntryKind::Other, is_root: false, ..entries[0] };
        self.list(bytes.len());
        Ok(())
    }

    /// Fills the buckets and lists the roots, from the last entry back.
    fn list(&mut self, unit_length: usize) {
        let count = self.len();
        make_room(&mut self.buckets, unit_length / 8 + 1);
        make_room(&mut self.roots, count);
        self.buckets.resize(self.buckets.len().max(unit_length / 8 + 1), 0);
        self.roots.resize(self.roots.len().max(count), 0);
        let (buckets, roots, mut root_count) = (&mut self.buckets[..], &mut self.roots[..], 0);
        for (at, entry) in self.entries[..count].iter().enumerate().rev() {
            buckets[entry.offset as usize / 8] = (at as u32) << 3 | entry.offset & 7;
            roots[root_count] = at as At;
            root_count += usize::from(entry.is_root);
        }
        self.root_count = root_count;
    }

    pub(crate) fn len(&self) -> usize {
        self.entries[0].end as usize
    }

    /// The entries to read even if nothing refers to them: the definitions of records, the
    /// typedefs, the variables that may be static, and the imports.
    pub(crate) fn roots(&self) -> impl ExactSizeIterator<Item = At> {
        self.roots[..self.root_count].iter().rev().copied()
    }

    /// The index as slices, for the loops that look things up in it.
    pub(crate) fn lookup(&self) -> Lookup<'_> {
        Lookup {
            entries: &self.entries[..self.len()],
            buckets: &self.buckets,
            least_jump: self.least_jump,
        }
    }
}

/// A finished [`Index`].
#[derive(Clone, Copy)]
pub(crate) struct Lookup<'a> {
    pub entries: &'a [Entry],
    buckets: &'a [u32],
    pub least_jump: Jump,
}

impl<'a> Lookup<'a> {
    /// The entry that starts at an offset.
    #[inline(always)]
    pub(crate) fn find(&self, offset: usize) -> Option<At> {
        let bucket = *self.buckets.get(offset / 8)? as usize;
        // Most entries are the first of their bucket, and nearly all others the second.
        let start = bucket / 8 + usize::from(bucket % 8 < offset % 8);
        if self.entries.get(start)?.offset as usize == offset {
            Some(start as At)
        } else {
            self.search(start, offset)
        }
    }

    #[cold]
    fn search(&self, start: usize, offset: usize) -> Option<At> {
        let position =
            self.entries[start..].iter().take(8).position(|entry| entry.offset as usize == offset);
        position.map(|position| (start + position) as At)
    }

    #[inline(always)]
    pub(crate) fn children(&self, parent: At) -> impl Iterator<Item = At> + Clone + use<'a> {
        let entries = self.entries;
        let (mut next, end) = (parent + 1, entries[parent as usize].end);
        std::iter::from_fn(move || {
            let child = (next < end).then_some(next)?;
            next = entries[child as usize].end;
            Some(child)
        })
    }
}
