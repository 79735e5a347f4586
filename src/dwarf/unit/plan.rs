//! Abbreviations, compiled: how to skip an entry, and where the attributes that identify a type lie in it.
//!
//! gimli's own table allocates for each abbreviation, which costs a tenth of the run on a kernel. This one is flat.

use gimli::{AttributeSpecification, DwAt, DwForm, DwTag, Endianity, Reader as _, UnitHeader, constants as dw};

use super::fingerprint::weight;
use crate::dwarf::Reader;
use crate::dwarf::split::Piece;

/// An abbreviation with more attributes than this is damage: those that take no room would make reading quadratic.
const MOST_ATTRIBUTES: usize = 256;
/// The bytes at the start of an entry in which [`Fields`] can lie.
pub const WINDOW: usize = 64;

/// The tags that holes reads, in groups that it treats alike.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd)]
pub enum Kind {
    #[default]
    Other,
    /// Read only as the child of a function type.
    Parameter,
    /// A member or a base.
    Member,
    Subrange,
    /// A variant, or the part that holds them.
    Variant,
    // Only the kinds up to here are part of the type that they lie in.
    TemplateArgument,
    Namespace,
    Subprogram,
    Variable,
    Import,
    // Every kind from here on is a type.
    Scalar,
    Pointer,
    MemberPointer,
    Function,
    Qualifier,
    Array,
    // Every kind from here on has an identity of its own.
    Typedef,
    Enum,
    Record,
}

impl Kind {
    fn of(tag: DwTag) -> Kind {
        match tag {
            dw::DW_TAG_formal_parameter | dw::DW_TAG_unspecified_parameters => Kind::Parameter,
            dw::DW_TAG_member | dw::DW_TAG_inheritance => Kind::Member,
            dw::DW_TAG_subrange_type => Kind::Subrange,
            dw::DW_TAG_variant_part | dw::DW_TAG_variant => Kind::Variant,
            dw::DW_TAG_template_type_parameter
            | dw::DW_TAG_template_value_parameter
            | dw::DW_TAG_GNU_template_parameter_pack
            | dw::DW_TAG_GNU_template_template_param => Kind::TemplateArgument,
            dw::DW_TAG_namespace => Kind::Namespace,
            dw::DW_TAG_subprogram => Kind::Subprogram,
            dw::DW_TAG_variable => Kind::Variable,
            dw::DW_TAG_imported_unit => Kind::Import,
            dw::DW_TAG_base_type | dw::DW_TAG_unspecified_type => Kind::Scalar,
            dw::DW_TAG_pointer_type | dw::DW_TAG_reference_type | dw::DW_TAG_rvalue_reference_type => Kind::Pointer,
            dw::DW_TAG_ptr_to_member_type => Kind::MemberPointer,
            dw::DW_TAG_subroutine_type => Kind::Function,
            dw::DW_TAG_const_type
            | dw::DW_TAG_volatile_type
            | dw::DW_TAG_restrict_type
            | dw::DW_TAG_atomic_type
            | dw::DW_TAG_packed_type
            | dw::DW_TAG_immutable_type => Kind::Qualifier,
            dw::DW_TAG_array_type => Kind::Array,
            dw::DW_TAG_typedef | dw::DW_TAG_template_alias => Kind::Typedef,
            dw::DW_TAG_enumeration_type => Kind::Enum,
            dw::DW_TAG_structure_type | dw::DW_TAG_class_type | dw::DW_TAG_union_type => Kind::Record,
            _ => Kind::Other,
        }
    }

    pub fn is_type(self) -> bool {
        self >= Kind::Scalar
    }

    pub fn has_identity(self) -> bool {
        self >= Kind::Typedef
    }
}

/// What an attribute is to a fingerprint.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Nothing,
    Number,
    Name,
    Type,
    Declaration,
    /// The declaration that the entry completes.
    Origin,
    /// The type unit that it stands for, or the class of a member pointer.
    Other,
}

impl Part {
    pub fn of(name: DwAt, kind: Kind) -> Part {
        match name {
            dw::DW_AT_name => Part::Name,
            dw::DW_AT_type => Part::Type,
            dw::DW_AT_declaration => Part::Declaration,
            dw::DW_AT_specification | dw::DW_AT_abstract_origin => Part::Origin,
            dw::DW_AT_signature => Part::Other,
            dw::DW_AT_containing_type if kind == Kind::MemberPointer => Part::Other,
            // An enum's values are not read, so its line stands in for them.
            dw::DW_AT_decl_line if kind == Kind::Enum => Part::Number,
            dw::DW_AT_byte_size
            | dw::DW_AT_bit_size
            | dw::DW_AT_bit_offset
            | dw::DW_AT_data_bit_offset
            | dw::DW_AT_data_member_location
            | dw::DW_AT_alignment
            | dw::DW_AT_encoding
            | dw::DW_AT_count
            | dw::DW_AT_lower_bound
            | dw::DW_AT_upper_bound
            | dw::DW_AT_const_value
            | dw::DW_AT_discr_value
            | dw::DW_AT_virtuality
            | dw::DW_AT_artificial
            | dw::DW_AT_prototyped
            | dw::DW_AT_GNU_vector
            | dw::DW_AT_GNU_template_name
            | dw::DW_AT_enum_class => Part::Number,
            _ => Part::Nothing,
        }
    }
}

/// A little-endian number at a fixed place. Its mask is 0 if the entry has no such number.
#[derive(Clone, Copy, Default)]
pub struct Field {
    pub mask: u32,
    pub at: u8,
}

impl Field {
    #[inline(always)]
    pub fn read(self, window: &[u8; WINDOW + 4]) -> u32 {
        let at = usize::from(self.at) % WINDOW;
        u32::from_le_bytes([window[at], window[at + 1], window[at + 2], window[at + 3]]) & self.mask
    }
}

/// Where the parts of a fingerprint lie, for the usual entry in which all are at fixed places.
#[derive(Clone, Copy, Default)]
pub struct Fields {
    /// The share of the attributes whose values are in the abbreviation.
    pub constant: u64,
    pub weights: [u64; 3],
    pub numbers: [Field; 3],
    pub name: Field,
    pub ty: Field,
    /// Whether `name` is an index into the string offsets.
    pub name_is_index: bool,
}

/// How the length of an entry's attributes is found.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Length {
    /// It is always the same.
    #[default]
    Fixed,
    /// It starts with its name, and the rest is fixed.
    Named,
    /// As one of those, but for one expression.
    Expression,
    /// Each attribute has to be skipped.
    Varying,
}

/// What the first pass needs of an abbreviation.
#[derive(Clone, Copy, Default)]
#[repr(align(16))]
pub struct Stride {
    /// The length of those of its attributes that have a fixed one.
    pub size: u16,
    /// Where its expression lies, after any name.
    pub expression_at: u16,
    pub length: Length,
    pub starts_with_name: bool,
    pub kind: Kind,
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
    pub fields: Option<Fields>,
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
    pub fn read(&mut self, mut table: Reader<'_>, header: &UnitHeader<Reader<'_>>) -> gimli::Result<()> {
        self.strides.clear();
        self.plans.clear();
        self.specs.clear();
        self.places.clear();
        self.by_code.clear();
        self.in_order = 0;
        table.skip(header.debug_abbrev_offset().0)?;
        let size_of = |form: DwForm| {
            let constant = (form == dw::DW_FORM_implicit_const).then_some(0);
            AttributeSpecification::new(dw::DW_AT_name, form, constant).size(header)
        };
        let sizes: [Option<u8>; 0x30] = std::array::from_fn(|form| size_of(DwForm(form as u16)).map(|size| size as u8));
        let size_of =
            |form: DwForm| sizes.get(usize::from(form.0)).map_or_else(|| size_of(form), |size| size.map(usize::from));
        while let code @ 1.. = if table.is_empty() { 0 } else { table.read_uleb128()? } {
            match code == self.plans.len() as u64 + 1 && self.by_code.is_empty() {
                true => self.in_order += 1,
                false => _ = self.by_code.insert(code, self.plans.len()),
            }
            let (tag, has_children) = (DwTag(table.read_uleb128_u16()?), table.read_u8()? != 0);
            let first = self.specs.len();
            while let (name @ 1.., form) = (table.read_uleb128_u16()?, DwForm(table.read_uleb128_u16()?)) {
                let constant = (form == dw::DW_FORM_implicit_const).then(|| table.read_sleb128()).transpose()?;
                self.specs.push(AttributeSpecification::new(DwAt(name), form, constant));
            }
            if self.specs.len() - first > MOST_ATTRIBUTES {
                return Err(gimli::Error::InvalidAbbreviationCode(code));
            }
            self.compile(tag, has_children, first, table.endian().is_little_endian(), size_of);
        }
        Ok(())
    }

    fn compile(&mut self, tag: DwTag, has_children: bool, first: usize, little_endian: bool, size_of: impl Fn(DwForm) -> Option<usize>) {
        let specs = &self.specs[first..];
        let is = |spec: Option<&AttributeSpecification>, name, form| {
            spec.is_some_and(|spec| spec.name() == name && spec.form() == form)
        };
        let starts_with_name = is(specs.first(), dw::DW_AT_name, dw::DW_FORM_string);
        let mut stride = Stride {
            length: if starts_with_name { Length::Named } else { Length::Fixed },
            starts_with_name,
            kind: Kind::of(tag),
            has_children,
            jumps: is(specs.last(), dw::DW_AT_sibling, dw::DW_FORM_ref4) && is_of_no_interest_inside(tag),
            ..Stride::default()
        };
        let mut plan = Plan {
            tag,
            has_children,
            named: starts_with_name,
            declares: false,
            fields: little_endian.then(Fields::default),
            names: specs.iter().fold(0, |names, spec| names | bit(spec.name())),
            specs: (first as u32, self.specs.len() as u32),
        };
        self.places.extend(starts_with_name.then_some(u16::MAX));
        for spec in &specs[usize::from(starts_with_name)..] {
            let (size, is_fixed) = (size_of(spec.form()), matches!(stride.length, Length::Fixed | Length::Named));
            let place = if is_fixed { stride.size } else { u16::MAX };
            self.places.push(place);
            match Part::of(spec.name(), stride.kind) {
                _ if stride.kind == Kind::Other => {}
                // Only an expression can give a static address. A list of them is for something on the stack.
                Part::Nothing if spec.name() == dw::DW_AT_location && stride.kind == Kind::Variable => {
                    stride.is_root = size.is_none() && spec.form() != dw::DW_FORM_loclistx;
                    stride.kind = if stride.is_root { Kind::Variable } else { Kind::Other };
                }
                Part::Nothing => {}
                Part::Declaration if spec.form() == dw::DW_FORM_flag_present => plan.declares = true,
                part => {
                    plan.named |= part == Part::Name;
                    let place = (usize::from(place) < WINDOW).then_some(place as u8);
                    plan.fields.take_if(|fields| fields.add(part, spec, place, size).is_none());
                }
            }
            match (size, spec.form()) {
                (Some(size), _) => stride.size += size as u16,
                (_, dw::DW_FORM_exprloc) if is_fixed => (stride.length, stride.expression_at) = (Length::Expression, place),
                _ => stride.length = Length::Varying,
            }
        }
        stride.is_root |=
            matches!(stride.kind, Kind::Import | Kind::Typedef) || stride.kind == Kind::Record && !plan.declares;
        self.strides.push(stride);
        self.plans.push(plan);
    }

    /// The index of a code in `strides` and `plans`.
    #[inline]
    pub fn find(&self, code: u64) -> gimli::Result<usize> {
        let usual = (1..=self.in_order as u64).contains(&code).then(|| code as usize - 1);
        usual.or_else(|| self.by_code.get(&code).copied()).ok_or(gimli::Error::InvalidAbbreviationCode(code))
    }

    #[inline]
    pub fn attributes(&self, plan: &Plan) -> &[AttributeSpecification] {
        &self.specs[plan.specs.0 as usize..plan.specs.1 as usize]
    }

    /// Where one of an entry's attributes lies after any name at its start, if that is always the same.
    #[inline]
    pub fn place(&self, plan: &Plan, position: usize) -> Option<usize> {
        Some(self.places[plan.specs.0 as usize + position]).filter(|&place| place < u16::MAX).map(usize::from)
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
    pub fn get(&mut self, piece: Piece<'_>, header: &UnitHeader<Reader<'_>>) -> gimli::Result<&Plans> {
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
                let spare = self.0.iter().rposition(|recent| recent.is_cheap || recent.key.0 != key.0).or((self
                    .0
                    .len()
                    == KEPT)
                    .then_some(0));
                let mut plans = spare.map_or_else(Plans::default, |spare| self.0.remove(spare).plans);
                plans.read(tables.reader(tables.abbreviations), header)?;
                plans
            }
        };
        self.0.push(Recent { key, is_cheap: plans.specs.len() < 256 + piece.bytes.len() / 8, plans });
        Ok(&self.0[self.0.len() - 1].plans)
    }
}

fn is_of_no_interest_inside(tag: DwTag) -> bool {
    matches!(tag, dw::DW_TAG_enumeration_type | dw::DW_TAG_call_site | dw::DW_TAG_GNU_call_site)
}

impl Fields {
    /// Notes where a part lies, unless it has to be decoded.
    fn add(&mut self, part: Part, spec: &AttributeSpecification, at: Option<u8>, size: Option<usize>) -> Option<()> {
        let field = || Some(Field { at: at?, mask: u32::MAX >> (32 - 8 * size?) });
        match (part, spec.form()) {
            (Part::Number, dw::DW_FORM_implicit_const | dw::DW_FORM_flag_present) => {
                let value = (spec.implicit_const_value().unwrap_or(1) as u64).wrapping_add(1);
                self.constant = self.constant.wrapping_add(weight(spec.name()).wrapping_mul(value));
            }
            (Part::Number, dw::DW_FORM_data1 | dw::DW_FORM_data2 | dw::DW_FORM_data4) => {
                let free = self.numbers.iter().position(|number| number.mask == 0)?;
                (self.numbers[free], self.weights[free]) = (field()?, weight(spec.name()));
            }
            (Part::Name, dw::DW_FORM_strp) if size == Some(4) => self.name = field()?,
            (Part::Name, dw::DW_FORM_strx1 | dw::DW_FORM_strx2 | dw::DW_FORM_strx3 | dw::DW_FORM_strx4) => {
                (self.name, self.name_is_index) = (field()?, true);
            }
            (Part::Type, dw::DW_FORM_ref1 | dw::DW_FORM_ref2 | dw::DW_FORM_ref4) => self.ty = field()?,
            _ => return None,
        }
        Some(())
    }
}
