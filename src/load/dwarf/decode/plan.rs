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
    /// In C, where a type has nothing inside but its parts, and a function that is only declared has
    /// nothing but parameters.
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
            // Older compilers, and LTO with its references to other units, are not relied on for this.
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
    /// Where its attributes of varying length are in [`Plans::varying`]. An inline name at the start
    /// is not among them.
    pub varying: (u32, u32),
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
pub(crate) struct Leaf {
    /// Its size with a one-byte code and without an inline name.
    pub size: u32,
    /// All ones if it starts with an inline name.
    pub name_mask: u32,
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
    /// Set for a part of its parent that has `parts`, a fixed size and no children.
    pub leaf: Option<Leaf>,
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
}

/// An abbreviation table.
#[derive(Default)]
pub(crate) struct Plans {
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
    pub(crate) fn read(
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
            leaf: None,
            parts: little_endian.then(|| FixedParts::new(tag)),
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
        let is_leaf = (EntryKind::Enumerator..=EntryKind::Subrange).contains(&stride.kind)
            && !has_children
            && !plan.declares
            && stride.varying.0 == stride.varying.1
            && plan.parts.is_some_and(|parts| !parts.name_is_index);
        plan.leaf = is_leaf.then(|| Leaf {
            size: 1 + u32::from(stride.size),
            name_mask: if starts_with_name { u32::MAX } else { 0 },
        });
        (stride, plan)
    }

    /// The plans whose codes are one byte, from that of code 1.
    #[inline]
    pub(crate) fn with_short_codes(&self) -> &[Plan] {
        &self.plans[..self.in_order.min(0x7f)]
    }

    /// The index of a code in `strides` and `plans`.
    #[inline]
    pub(crate) fn find(&self, code: u64) -> gimli::Result<usize> {
        let usual = (1..=self.in_order as u64).contains(&code).then(|| code as usize - 1);
        usual
            .or_else(|| self.by_code.get(&code).copied())
            .ok_or(gimli::Error::InvalidAbbreviationCode(code))
    }

    #[inline]
    pub(crate) fn attributes(&self, plan: &Plan) -> &[AttributeSpecification] {
        &self.specs[plan.specs.0 as usize..plan.specs.1 as usize]
    }

    /// The offset of the attribute at `position`, after any inline name at the start, if it is fixed.
    #[inline]
    pub(crate) fn fixed_offset(&self, plan: &Plan, position: usize) -> Option<usize> {
        Some(self.offsets[plan.specs.0 as usize + position])
            .filter(|&offset| offset < u16::MAX)
            .map(usize::from)
    }
}

/// The abbreviation tables that a thread has read, the most recent last. They are kept because many
/// type units, or many of dwz's units, share one large table.
#[derive(Default)]
pub(crate) struct RecentPlans(Vec<Recent>);

struct Recent {
    /// The file, the address of the table, and the encoding.
    key: (u64, usize, gimli::Encoding),
    plans: Plans,
    /// Whether the table is small beside its unit, so that its vectors may be reused for the next.
    is_cheap: bool,
}

impl RecentPlans {
    /// The table of a unit.
    pub(crate) fn get(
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
            [0..0x80, form @ 0..0x80] if form != implicit => at + 2,
            _ => {
                let form = after_number(at)?;
                let end = after_number(form)?;
                if bytes[form] == implicit { after_number(end)? } else { end }
            }
        };
    }
}
