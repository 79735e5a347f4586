//! Abbreviations, compiled (DWARF 5, section 7.5.3).
//!
//! An abbreviation lists the attributes of an entry and their forms. Most forms have a fixed size,
//! so the list can be compiled once into how far to skip, and where each part of a type lies.
//!
//! gimli's own table allocates for each abbreviation, which costs a tenth of the run on a kernel.
//! This one is a few flat vectors that a thread reuses from unit to unit.

use gimli::{
    AttributeSpecification, DwAt, DwForm, DwTag, Endianity, Reader as _, UnitHeader,
    constants as dw,
};

use super::parts::{FixedParts, WINDOW};
use super::{EntryKind, Part, Piece, Reader};

/// More attributes than this in one abbreviation are taken for damage. Some forms take no room in
/// an entry, so without a limit a small file could make reading quadratic.
const MOST_ATTRIBUTES: usize = 256;

/// How many compiled abbreviations are kept for later tables.
const MOST_COMPILED: usize = 8192;

/// How the length of an attribute is found.
#[derive(Clone, Copy)]
pub enum Length {
    /// It starts with the number of bytes that follow.
    Counted,
    /// It is a LEB128 number.
    Leb,
    Other,
}

/// An attribute whose length has to be read.
#[derive(Clone, Copy)]
pub struct Varying {
    /// The bytes of fixed-size attributes between the previous varying one and this.
    pub after: u16,
    pub form: DwForm,
    pub length: Length,
}

impl Varying {
    fn new(after: u16, form: DwForm) -> Varying {
        let length = match form {
            dw::DW_FORM_exprloc | dw::DW_FORM_block | dw::DW_FORM_block1 => Length::Counted,
            dw::DW_FORM_udata
            | dw::DW_FORM_sdata
            | dw::DW_FORM_ref_udata
            | dw::DW_FORM_strx
            | dw::DW_FORM_addrx
            | dw::DW_FORM_loclistx
            | dw::DW_FORM_rnglistx
            | dw::DW_FORM_GNU_str_index
            | dw::DW_FORM_GNU_addr_index => Length::Leb,
            _ => Length::Other,
        };
        Varying { after, form, length }
    }
}

/// What [`Index::build`](super::Index::build) needs of an abbreviation, in 16 bytes.
#[derive(Clone, Copy, Default)]
#[repr(align(16))]
pub struct Stride {
    /// Where its attributes of varying length are in [`Plans::varying`]. An inline name at the start
    /// is not among them.
    pub varying: (u32, u32),
    /// The bytes of fixed-size attributes after the last varying one.
    pub size: u16,
    /// Whether the first attribute is an inline name, as gcc writes short ones.
    pub starts_with_name: bool,
    pub kind: EntryKind,
    pub has_children: bool,
    /// Whether it ends in a 4-byte `DW_AT_sibling`, and the index may do without its children.
    pub jumps: bool,
    /// Whether the entry is read even if nothing refers to it.
    pub is_root: bool,
}

/// The rest of a compiled abbreviation.
#[derive(Clone, Copy)]
pub struct Plan {
    pub tag: DwTag,
    pub named: bool,
    /// Whether it has `DW_AT_declaration`.
    pub declares: bool,
    /// Set if every part of a type lies at a fixed offset.
    pub parts: Option<FixedParts>,
    /// For a member or an enumerator of fixed size and without children, that size less any inline
    /// name. It is 0 for all else.
    pub leaf_size: u16,
    /// A filter with a bit for each attribute that it has. Several attributes share a bit.
    names: u128,
    /// Where its attributes are in [`Plans::specs`].
    specs: (u32, u32),
}

fn bit(name: DwAt) -> u128 {
    1 << (name.0 % 128)
}

impl Plan {
    #[inline(always)]
    pub fn may_have(&self, name: DwAt) -> bool {
        self.names & bit(name) != 0
    }
}

/// An abbreviation table.
#[derive(Default)]
pub struct Plans {
    pub strides: Vec<Stride>,
    pub plans: Vec<Plan>,
    pub varying: Vec<Varying>,
    specs: Vec<AttributeSpecification>,
    /// For each of `specs`, its offset after any inline name at the start, or `u16::MAX` if it varies.
    offsets: Vec<u16>,
    /// How many abbreviations have the codes 1, 2, 3 and so on, as compilers usually number them.
    pub in_order: usize,
    /// The index of each other abbreviation, by its code.
    by_code: foldhash::HashMap<u64, usize>,
    /// Every abbreviation compiled so far, by a hash of its bytes. Units use much the same ones, in
    /// another order. `specs`, `offsets` and `varying` are kept for these from table to table.
    compiled: foldhash::HashMap<u64, u32>,
    compiled_plans: Vec<(Stride, Plan)>,
    /// The encoding that those were compiled for, and whether it is little-endian.
    compiled_for: Option<(gimli::Encoding, bool)>,
    /// The bytes that the table takes in its section.
    length: usize,
}

impl Plans {
    /// Reads the table of a unit, in offset of what this one held.
    pub fn read(
        &mut self,
        mut table: Reader<'_>,
        header: &UnitHeader<Reader<'_>>,
    ) -> gimli::Result<()> {
        self.strides.clear();
        self.plans.clear();
        let target = Some((header.encoding(), table.endian().is_little_endian()));
        if std::mem::replace(&mut self.compiled_for, target) != target
            || self.compiled.len() > MOST_COMPILED
        {
            self.compiled.clear();
            self.compiled_plans.clear();
            self.specs.clear();
            self.varying.clear();
            self.offsets.clear();
        }
        self.by_code.clear();
        self.in_order = 0;
        table.skip(header.debug_abbrev_offset().0)?;
        let start = table.len();
        while let code @ 1.. = if table.is_empty() { 0 } else { table.read_uleb128()? } {
            match code == self.plans.len() as u64 + 1 && self.by_code.is_empty() {
                true => self.in_order += 1,
                false => _ = self.by_code.insert(code, self.plans.len()),
            }
            let bytes = table.split(
                abbreviation_length(table.slice())
                    .ok_or(gimli::Error::UnexpectedEof(table.offset_id()))?,
            )?;
            let key = xxhash_rust::xxh3::xxh3_64(bytes.slice());
            let index = match self.compiled.get(&key) {
                Some(&index) => index as usize,
                None => {
                    let compiled = self
                        .parse(bytes, header)?
                        .ok_or(gimli::Error::InvalidAbbreviationCode(code))?;
                    self.compiled.insert(key, self.compiled_plans.len() as u32);
                    self.compiled_plans.push(compiled);
                    self.compiled_plans.len() - 1
                }
            };
            self.strides.push(self.compiled_plans[index].0);
            self.plans.push(self.compiled_plans[index].1);
        }
        self.length = start - table.len();
        Ok(())
    }

    /// Compiles one abbreviation, from after its code. Gives `None` if it has too many attributes.
    fn parse(
        &mut self,
        mut bytes: Reader<'_>,
        header: &UnitHeader<Reader<'_>>,
    ) -> gimli::Result<Option<(Stride, Plan)>> {
        let (tag, has_children) = (DwTag(bytes.read_uleb128_u16()?), bytes.read_u8()? != 0);
        let first = self.specs.len();
        while let (name @ 1.., form) =
            (bytes.read_uleb128_u16()?, DwForm(bytes.read_uleb128_u16()?))
        {
            let constant =
                (form == dw::DW_FORM_implicit_const).then(|| bytes.read_sleb128()).transpose()?;
            self.specs.push(AttributeSpecification::new(DwAt(name), form, constant));
        }
        let little_endian = bytes.endian().is_little_endian();
        Ok((self.specs.len() - first <= MOST_ATTRIBUTES)
            .then(|| self.compile(tag, has_children, first, little_endian, header)))
    }

    fn compile(
        &mut self,
        tag: DwTag,
        has_children: bool,
        first: usize,
        little_endian: bool,
        header: &UnitHeader<Reader<'_>>,
    ) -> (Stride, Plan) {
        // An abbreviation that failed may have left attributes behind.
        self.offsets.resize(first, u16::MAX);
        let specs = &self.specs[first..];
        let is = |spec: Option<&AttributeSpecification>, name, form| {
            spec.is_some_and(|spec| spec.name() == name && spec.form() == form)
        };
        let starts_with_name = is(specs.first(), dw::DW_AT_name, dw::DW_FORM_string);
        let mut stride = Stride {
            varying: (self.varying.len() as u32, self.varying.len() as u32),
            starts_with_name,
            kind: EntryKind::of(tag),
            has_children,
            jumps: is(specs.last(), dw::DW_AT_sibling, dw::DW_FORM_ref4)
                && (is_of_no_interest_inside(tag) || EntryKind::of(tag) == EntryKind::Record),
            ..Stride::default()
        };
        let mut plan = Plan {
            tag,
            named: starts_with_name,
            declares: false,
            leaf_size: 0,
            parts: little_endian.then(|| FixedParts::new(tag, starts_with_name)),
            names: specs.iter().fold(0, |names, spec| names | bit(spec.name())),
            specs: (first as u32, self.specs.len() as u32),
        };
        self.offsets.extend(starts_with_name.then_some(u16::MAX));
        for spec in &specs[usize::from(starts_with_name)..] {
            let (size, is_fixed) = (spec.size(header), stride.varying.0 == stride.varying.1);
            let offset = if is_fixed { stride.size } else { u16::MAX };
            self.offsets.push(offset);
            match Part::of(spec.name(), stride.kind) {
                _ if stride.kind == EntryKind::Other => {}
                // Only a single expression can give a static address. A location list is for a
                // variable in registers or on the stack.
                Part::Nothing
                    if spec.name() == dw::DW_AT_location && stride.kind == EntryKind::Variable =>
                {
                    stride.is_root = size.is_none() && spec.form() != dw::DW_FORM_loclistx;
                    stride.kind =
                        if stride.is_root { EntryKind::Variable } else { EntryKind::Other };
                }
                Part::Nothing => {}
                Part::Declaration if spec.form() == dw::DW_FORM_flag_present => {
                    plan.declares = true
                }
                part => {
                    plan.named |= part == Part::Name;
                    let offset = (usize::from(offset) < WINDOW).then_some(offset as u8);
                    plan.parts.take_if(|parts| parts.add(part, spec, offset, size).is_none());
                }
            }
            match size {
                Some(size) => stride.size += size as u16,
                None => {
                    self.varying.push(Varying::new(std::mem::take(&mut stride.size), spec.form()));
                    stride.varying.1 += 1;
                }
            }
        }
        stride.is_root |= matches!(stride.kind, EntryKind::Import | EntryKind::Typedef)
            || stride.kind == EntryKind::Record && !plan.declares;
        let is_leaf = matches!(stride.kind, EntryKind::Member | EntryKind::Enumerator)
            && !has_children
            && !plan.declares;
        plan.leaf_size =
            if is_leaf && stride.varying.0 == stride.varying.1 { stride.size } else { 0 };
        (stride, plan)
    }

    /// The plans whose codes are one byte, from that of code 1.
    #[inline]
    pub fn with_short_codes(&self) -> &[Plan] {
        &self.plans[..self.in_order.min(0x7f)]
    }

    /// The index of a code in `strides` and `plans`.
    #[inline]
    pub fn find(&self, code: u64) -> gimli::Result<usize> {
        let usual = (1..=self.in_order as u64).contains(&code).then(|| code as usize - 1);
        usual
            .or_else(|| self.by_code.get(&code).copied())
            .ok_or(gimli::Error::InvalidAbbreviationCode(code))
    }

    #[inline]
    pub fn attributes(&self, plan: &Plan) -> &[AttributeSpecification] {
        &self.specs[plan.specs.0 as usize..plan.specs.1 as usize]
    }

    /// The offset of the attribute at `position`, after any inline name at the start, if it is fixed.
    #[inline]
    pub fn fixed_offset(&self, plan: &Plan, position: usize) -> Option<usize> {
        Some(self.offsets[plan.specs.0 as usize + position])
            .filter(|&offset| offset < u16::MAX)
            .map(usize::from)
    }
}

/// The abbreviation tables that a thread has read, the most recent last. They are kept because many
/// type units, or many of dwz's units, share one large table.
#[derive(Default)]
pub struct RecentPlans(Vec<Recent>);

struct Recent {
    /// The file, the address of the table, and the encoding.
    key: (u64, usize, gimli::Encoding),
    plans: Plans,
    /// Whether the table is small beside its unit, so that its vectors may be reused for the next.
    is_cheap: bool,
}

impl RecentPlans {
    /// The table of a unit.
    pub fn get(
        &mut self,
        piece: Piece<'_>,
        header: &UnitHeader<Reader<'_>>,
    ) -> gimli::Result<&Plans> {
        const KEPT: usize = 64;
        let tables = piece.tables;
        let key = (
            tables.id,
            tables.abbreviations.as_ptr().addr().wrapping_add(header.debug_abbrev_offset().0),
            header.encoding(),
        );
        let plans = match self.0.iter().rposition(|recent| recent.key == key) {
            Some(found) => self.0.remove(found).plans,
            None => {
                let spare =
                    self.0.iter().rposition(|recent| recent.is_cheap || recent.key.0 != key.0);
                let spare = spare.or((self.0.len() == KEPT).then_some(0));
                let mut plans =
                    spare.map_or_else(Plans::default, |spare| self.0.remove(spare).plans);
                plans.read(tables.reader(tables.abbreviations), header)?;
                plans
            }
        };
        self.0.push(Recent { key, is_cheap: plans.length < 768 + piece.bytes.len() / 3, plans });
        Ok(&self.0[self.0.len() - 1].plans)
    }
}

/// The length of the abbreviation that `bytes` start with, after its code.
#[inline]
fn abbreviation_length(bytes: &[u8]) -> Option<usize> {
    let after_number =
        |at: usize| Some(at + 1 + bytes.get(at..)?.iter().position(|&byte| byte < 0x80)?);
    let mut at = after_number(0)? + 1;
    loop {
        let implicit = dw::DW_FORM_implicit_const.0 as u8;
        at = match *bytes.get(at..)?.first_chunk()? {
            [0, _] => return after_number(at + 1),
            [..0x80, form @ ..0x80] if form != implicit => at + 2,
            _ => {
                let form = after_number(at)?;
                let end = after_number(form)?;
                if bytes[form] == implicit { after_number(end)? } else { end }
            }
        };
    }
}

fn is_of_no_interest_inside(tag: DwTag) -> bool {
    matches!(tag, dw::DW_TAG_enumeration_type | dw::DW_TAG_call_site | dw::DW_TAG_GNU_call_site)
}
