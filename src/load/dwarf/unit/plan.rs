//! Abbreviations, compiled: how to skip an entry, and where the attributes that identify a type lie in it.
//!
//! gimli's own table allocates for each abbreviation, which costs a tenth of the run on a kernel. This one is flat.

use gimli::{
    AttributeSpecification, DwAt, DwForm, DwTag, Endianity, Reader as _, UnitHeader,
    constants as dw,
};

use super::fields::{FixedParts, Part, WINDOW};
use super::kind::EntryKind;
use crate::load::dwarf::Reader;
use crate::load::dwarf::split::Piece;

/// An abbreviation with more attributes than this is damage: those that take no room would make reading quadratic.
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
    /// The fixed bytes between it and the one before.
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

/// What the first pass needs of an abbreviation.
#[derive(Clone, Copy, Default)]
#[repr(align(16))]
pub struct Stride {
    /// The range of its varying attributes in [`Plans::varying`]. A name at its start is not among them.
    pub varying: (u32, u32),
    /// The fixed bytes after those.
    pub size: u16,
    pub starts_with_name: bool,
    pub kind: EntryKind,
    pub has_children: bool,
    /// Whether it ends in a 4-byte `DW_AT_sibling` that jumps over children of no interest.
    pub jumps: bool,
    /// Whether it is looked at for its own sake, and not only when something refers to it.
    pub is_root: bool,
}

/// The rest of a compiled abbreviation.
#[derive(Clone, Copy)]
pub struct Plan {
    pub tag: DwTag,
    pub has_children: bool,
    pub named: bool,
    pub declares: bool,
    pub fields: Option<FixedParts>,
    /// A bit for the name of each attribute. Several names share one.
    names: u128,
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
    /// For each of `specs`, its distance from the name at the entry's start, or `u16::MAX` if that varies.
    places: Vec<u16>,
    /// How many are numbered in order from 1, as compilers do it.
    pub in_order: usize,
    /// The indices of the others.
    by_code: foldhash::HashMap<u64, usize>,
}

impl Plans {
    /// Reads the table of a unit, in place of what this one held.
    pub fn read(
        &mut self,
        mut table: Reader<'_>,
        header: &UnitHeader<Reader<'_>>,
    ) -> gimli::Result<()> {
        self.strides.clear();
        self.plans.clear();
        self.specs.clear();
        self.varying.clear();
        self.places.clear();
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
            has_children,
            named: starts_with_name,
            declares: false,
            fields: little_endian.then(FixedParts::default),
            names: specs.iter().fold(0, |names, spec| names | bit(spec.name())),
            specs: (first as u32, self.specs.len() as u32),
        };
        self.places.extend(starts_with_name.then_some(u16::MAX));
        for spec in &specs[usize::from(starts_with_name)..] {
            let (size, is_fixed) = (size_of(spec.form()), stride.varying.0 == stride.varying.1);
            let place = if is_fixed { stride.size } else { u16::MAX };
            self.places.push(place);
            match Part::of(spec.name(), stride.kind) {
                _ if stride.kind == EntryKind::Other => {}
                // Only an expression can give a static address. A list of them is for something on the stack.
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
                    let place = (usize::from(place) < WINDOW).then_some(place as u8);
                    plan.fields.take_if(|fields| fields.add(part, spec, place, size).is_none());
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

    /// Where one of an entry's attributes lies after any name at its start, if that is always the same.
    #[inline]
    pub fn place(&self, plan: &Plan, position: usize) -> Option<usize> {
        Some(self.places[plan.specs.0 as usize + position])
            .filter(|&place| place < u16::MAX)
            .map(usize::from)
    }
}

/// The tables that a thread has read, the most recent last. Type units and dwz's units share theirs.
#[derive(Default)]
pub struct RecentPlans(Vec<Recent>);

struct Recent {
    /// The file, the place in it, and the encoding.
    key: (u64, usize, gimli::Encoding),
    plans: Plans,
    /// Whether reading it again would cost little beside reading its unit.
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
