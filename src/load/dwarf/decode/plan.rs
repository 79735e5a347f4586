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
    /// Whether it ends in a 4-byte `DW_AT_sibling` that jumps over children of no interest.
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
        self.specs.clear();
        self.varying.clear();
        self.offsets.clear();
        self.by_code.clear();
        self.in_order = 0;
        table.skip(header.debug_abbrev_offset().0)?;
        let size_of = |form: DwForm| {
            let constant = (form == dw::DW_FORM_implicit_const).then_some(0);
            AttributeSpecification::new(dw::DW_AT_name, form, constant).size(header)
        };
        let sizes: [Option<u8>; 0x30] =
            std::array::from_fn(|form| size_of(DwForm(form as u16)).map(|size| size as u8));
        let size_of = |form: DwForm| {
            sizes
                .get(usize::from(form.0))
                .map_or_else(|| size_of(form), |size| size.map(usize::from))
        };
        while let code @ 1.. = if table.is_empty() { 0 } else { table.read_uleb128()? } {
            match code == self.plans.len() as u64 + 1 && self.by_code.is_empty() {
                true => self.in_order += 1,
                false => _ = self.by_code.insert(code, self.plans.len()),
            }
            let (tag, has_children) = (DwTag(table.read_uleb128_u16()?), table.read_u8()? != 0);
            let first = self.specs.len();
            while let (name @ 1.., form) =
                (table.read_uleb128_u16()?, DwForm(table.read_uleb128_u16()?))
            {
                let constant = (form == dw::DW_FORM_implicit_const)
                    .then(|| table.read_sleb128())
                    .transpose()?;
                self.specs.push(AttributeSpecification::new(DwAt(name), form, constant));
            }
            if self.specs.len() - first > MOST_ATTRIBUTES {
                return Err(gimli::Error::InvalidAbbreviationCode(code));
            }
            self.compile(tag, has_children, first, table.endian().is_little_endian(), size_of);
        }
        Ok(())
    }

    fn compile(
        &mut self,
        tag: DwTag,
        has_children: bool,
        first: usize,
        little_endian: bool,
        size_of: impl Fn(DwForm) -> Option<usize>,
    ) {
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
                && is_of_no_interest_inside(tag),
            ..Stride::default()
        };
        let mut plan = Plan {
            tag,
            named: starts_with_name,
            declares: false,
            parts: little_endian.then(|| FixedParts::new(tag)),
            names: specs.iter().fold(0, |names, spec| names | bit(spec.name())),
            specs: (first as u32, self.specs.len() as u32),
        };
        self.offsets.extend(starts_with_name.then_some(u16::MAX));
        for spec in &specs[usize::from(starts_with_name)..] {
            let (size, is_fixed) = (size_of(spec.form()), stride.varying.0 == stride.varying.1);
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
        self.strides.push(stride);
        self.plans.push(plan);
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
        self.0.push(Recent {
            key,
            is_cheap: plans.specs.len() < 256 + piece.bytes.len() / 8,
            plans,
        });
        Ok(&self.0[self.0.len() - 1].plans)
    }
}

fn is_of_no_interest_inside(tag: DwTag) -> bool {
    matches!(tag, dw::DW_TAG_enumeration_type | dw::DW_TAG_call_site | dw::DW_TAG_GNU_call_site)
}
