//! Abbreviations, compiled (DWARF 5, section 7.5.3).
//!
//! An abbreviation lists the attributes of an entry and their forms. Most forms have a fixed size,
//! so the list can be compiled once into how far to skip, and where each part of a type lies.
//!
//! gimli's own table allocates for each abbreviation, which costs a tenth of the run on a kernel.
//! This one is a few flat vectors that a thread reuses from unit to unit.

use std::hash::BuildHasher;

use gimli::{
    AttributeSpecification, DwAt, DwForm, DwTag, Endianity, Reader as _, UnitHeader,
    constants as dw,
};

use super::abbreviations::Table;
use super::parts::{FixedParts, WINDOW};
use super::{EntryKind, Part, Reader};

/// More attributes than this in one abbreviation are taken for damage. Some forms take no room in
/// an entry, so without a limit a small file could make reading quadratic.
const MOST_ATTRIBUTES: usize = u8::MAX as usize;

/// How many compiled abbreviations are kept for later tables.
const MOST_COMPILED: usize = 8192;

/// How the length of an attribute is found.
#[derive(Clone, Copy)]
pub(crate) enum Length {
    /// It starts with the number of bytes that follow.
    Counted,
    /// It is a LEB128 number.
    Leb,
    Other,
}

/// An attribute whose length has to be read.
#[derive(Clone, Copy)]
pub(crate) struct Varying {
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

/// When the index may jump over an entry's children, by the 4-byte `DW_AT_sibling` that ends it.
///
/// An index is built with a least level, and takes every jump of that level or above. Three entries
/// in four can be jumped over in C. The children of a type are then read from the bytes by the
/// fingerprint, which must go through them anyway. If it meets any but a leaf, the unit is indexed
/// again with fewer jumps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd)]
pub(crate) enum Jump {
    #[default]
    Never,
    /// In C, where a type has nothing inside but its parts, and a function that is only declared
    /// has nothing but parameters.
    InC,
    /// An inlined call leaves its types and static variables to the function that it is a copy of
    /// (DWARF 5, section 3.3.8.2).
    OverCopy,
    Always,
}

impl Jump {
    fn over(tag: DwTag, specs: &[AttributeSpecification], version: u16) -> Jump {
        let form_of = |name| specs.iter().find(|spec| spec.name() == name).map(|spec| spec.form());
        match (tag, EntryKind::of(tag)) {
            (dw::DW_TAG_enumeration_type | dw::DW_TAG_call_site | dw::DW_TAG_GNU_call_site, _) => {
                Jump::Always
            }
            // Older compilers, and LTO with its references to other units, are not relied on for
            // this.
            (dw::DW_TAG_inlined_subroutine, _)
                if version >= 5 && form_of(dw::DW_AT_abstract_origin) == Some(dw::DW_FORM_ref4) =>
            {
                Jump::OverCopy
            }
            (_, EntryKind::Record | EntryKind::Function | EntryKind::Array) => Jump::InC,
            (_, EntryKind::Subprogram) if form_of(dw::DW_AT_declaration).is_some() => Jump::InC,
            _ => Jump::Never,
        }
    }
}

/// What [`Index::build`](super::Index::build) needs of an abbreviation, in 16 bytes.
#[derive(Clone, Copy, Default)]
#[repr(align(16))]
pub(crate) struct Stride {
    /// Its index in [`Plans::plans`].
    pub plan: u32,
    /// Where its attributes of varying length start in [`Plans::varying`], and how many there are.
    /// An inline name at the start is not among them.
    pub first_varying: u32,
    pub varying_count: u8,
    /// The bytes of fixed-size attributes after the last varying one.
    pub size: u16,
    /// Whether the first attribute is an inline name, as gcc writes short ones.
    pub starts_with_name: bool,
    pub kind: EntryKind,
    pub has_children: bool,
    pub jump: Jump,
    /// Whether the entry is read even if nothing refers to it.
    pub is_root: bool,
}

/// What it takes to step over a member, a parameter or the like without a branch.
#[derive(Clone, Copy)]
pub(crate) struct LeafPlan {
    /// Its size with a one-byte code and without an inline name.
    pub size: u32,
    /// All ones if it starts with an inline name.
    pub name_mask: u32,
    pub parts: FixedParts,
}

/// The rest of a compiled abbreviation.
#[derive(Clone, Copy)]
pub(crate) struct Plan {
    pub tag: DwTag,
    pub named: bool,
    /// Whether it has `DW_AT_declaration`.
    pub declares: bool,
    /// Set if every part of a type lies at a fixed offset.
    pub parts: Option<FixedParts>,
    /// Whether it is a part of its parent that has `parts`, a fixed size and no children.
    pub(super) is_leaf: bool,
    pub stride: Stride,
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
    pub(crate) fn may_have(&self, name: DwAt) -> bool {
        self.names & bit(name) != 0
    }

    #[inline]
    pub(super) fn leaf(&self) -> Option<LeafPlan> {
        let name_mask = if self.stride.starts_with_name { u32::MAX } else { 0 };
        Some(LeafPlan { size: 1 + u32::from(self.stride.size), name_mask, parts: self.parts? })
    }
}

/// Every abbreviation that a thread has compiled, and the table of its present unit. Units use much
/// the same abbreviations in another order, so few need compiling.
#[derive(Default)]
pub(crate) struct Plans {
    pub table: Table,
    pub plans: Vec<Plan>,
    pub varying: Vec<Varying>,
    specs: Vec<AttributeSpecification>,
    /// For each of `specs`, its offset after any inline name at the start, or `u16::MAX`.
    offsets: Vec<u16>,
    /// The index of each of `plans`, by a hash of its bytes and of the encoding it is for.
    compiled: foldhash::HashMap<u64, u32>,
}

impl Plans {
    /// Makes room for the plans of most programs. Room that is never written costs no memory.
    pub(super) fn new() -> Plans {
        Plans {
            plans: Vec::with_capacity(MOST_COMPILED),
            specs: Vec::with_capacity(8 * MOST_COMPILED),
            offsets: Vec::with_capacity(8 * MOST_COMPILED),
            ..Plans::default()
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.plans.len() > MOST_COMPILED
    }

    /// Reads the table of a unit, in place of the present one.
    pub(crate) fn read(
        &mut self,
        mut section: Reader<'_>,
        header: &UnitHeader<Reader<'_>>,
    ) -> gimli::Result<()> {
        self.table.clear();
        let hasher = foldhash::quality::FixedState::default();
        let encoding = hasher.hash_one((header.encoding(), section.endian()));
        section.skip(header.debug_abbrev_offset().0)?;

        while let code @ 1.. = if section.is_empty() { 0 } else { section.read_uleb128()? } {
            let length = abbreviation_length(section.slice());
            let bytes =
                section.split(length.ok_or(gimli::Error::UnexpectedEof(section.offset_id()))?)?;
            let key = xxhash_rust::xxh3::xxh3_64(bytes.slice()) ^ encoding;
            let index = match self.compiled.get(&key) {
                Some(&index) => index as usize,
                None => {
                    let plan = self.parse(bytes, header)?;
                    self.plans.push(plan.ok_or(gimli::Error::InvalidAbbreviationCode(code))?);
                    self.compiled.insert(key, self.plans.len() as u32 - 1);
                    self.plans.len() - 1
                }
            };
            self.table.push(code, &self.plans[index]);
        }

        Ok(())
    }

    /// Compiles one abbreviation, from after its code. Gives `None` if it has too many attributes.
    fn parse(
        &mut self,
        mut bytes: Reader<'_>,
        header: &UnitHeader<Reader<'_>>,
    ) -> gimli::Result<Option<Plan>> {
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
    ) -> Plan {
        // An abbreviation that failed may have left attributes behind.
        self.offsets.resize(first, u16::MAX);
        let specs = &self.specs[first..];
        let is = |spec: Option<&AttributeSpecification>, name, form| {
            spec.is_some_and(|spec| spec.name() == name && spec.form() == form)
        };
        let starts_with_name = is(specs.first(), dw::DW_AT_name, dw::DW_FORM_string);
        let mut stride = Stride {
            plan: self.plans.len() as u32,
            first_varying: self.varying.len() as u32,
            starts_with_name,
            kind: EntryKind::of(tag),
            has_children,
            jump: if is(specs.last(), dw::DW_AT_sibling, dw::DW_FORM_ref4) {
                Jump::over(tag, specs, header.version())
            } else {
                Jump::Never
            },
            ..Stride::default()
        };
        let mut plan = Plan {
            tag,
            named: starts_with_name,
            declares: false,
            is_leaf: false,
            stride,
            parts: little_endian.then(|| FixedParts::new(tag)),
            names: specs.iter().fold(0, |names, spec| names | bit(spec.name())),
            specs: (first as u32, self.specs.len() as u32),
        };
        self.offsets.extend(starts_with_name.then_some(u16::MAX));
        for spec in &specs[usize::from(starts_with_name)..] {
            let (size, is_fixed) = (spec.size(header), stride.varying_count == 0);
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
                    stride.varying_count += 1;
                }
            }
        }
        stride.is_root |= matches!(stride.kind, EntryKind::Import | EntryKind::Typedef)
            || stride.kind == EntryKind::Record && !plan.declares;
        plan.is_leaf = (EntryKind::Enumerator..=EntryKind::Subrange).contains(&stride.kind)
            && !has_children
            && !plan.declares
            && stride.varying_count == 0
            && plan.parts.is_some_and(|parts| !parts.name_is_index);
        Plan { stride, ..plan }
    }

    #[inline]
    pub(crate) fn attributes(&self, plan: &Plan) -> &[AttributeSpecification] {
        &self.specs[plan.specs.0 as usize..plan.specs.1 as usize]
    }

    /// The offset of the attribute at `position`, after any inline name at the start, if it is
    /// fixed.
    #[inline]
    pub(crate) fn fixed_offset(&self, plan: &Plan, position: usize) -> Option<usize> {
        Some(self.offsets[plan.specs.0 as usize + position])
            .filter(|&offset| offset < u16::MAX)
            .map(usize::from)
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
            [0..0x80, form @ 0..0x80] if form != implicit => at + 2,
            _ => {
                let form = after_number(at)?;
                let end = after_number(form)?;
                if bytes[form] == implicit { after_number(end)? } else { end }
            }
        };
    }
}
