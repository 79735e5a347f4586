//! Abbreviations, compiled: how to skip an entry, and where the attributes that identify a type lie in it.

use gimli::{Abbreviation, Abbreviations, AttributeSpecification, DwTag, Format, UnitHeader, constants as dw};

use super::fingerprint::weigh;
use crate::dwarf::Reader;

/// Codes up to this are looked up in a table. Compilers number them from 1.
const DENSE_CODES: u64 = 1 << 14;

/// Whether an entry goes into the index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    Never,
    Always,
    /// Only as the child of a function type.
    Parameter,
}

/// How one attribute is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Read {
    /// A constant of `width` bytes.
    Number,
    /// `DW_AT_name` as a 4-byte offset into the strings.
    Name,
    /// `DW_AT_type` as a 4-byte offset into the unit.
    Type,
    /// Anything else, which gimli decodes.
    General,
    /// An attribute of no interest whose length varies.
    Pass,
}

/// One attribute to read, after skipping those before it.
#[derive(Clone, Copy)]
pub struct Step {
    pub skip: u32,
    pub width: u8,
    pub read: Read,
    pub spec: AttributeSpecification,
}

/// A compiled abbreviation.
#[derive(Clone, Copy)]
pub struct Plan {
    pub code: u64,
    pub tag: DwTag,
    pub keep: Keep,
    pub has_children: bool,
    /// The length of its attributes, unless that varies.
    pub size: Option<u32>,
    /// Whether it ends in a 4-byte `DW_AT_sibling` that jumps over children of no interest.
    pub jumps: bool,
    /// Whether it has a location that is an expression, as a static variable does.
    pub located: bool,
    pub named: bool,
    /// Whether it is surely a declaration.
    pub declares: bool,
    /// The share in the fingerprint of the attributes whose values are in the abbreviation.
    pub constant: u64,
    steps: (u32, u32),
}

/// An abbreviation table, compiled as its codes are met.
pub struct Plans {
    pub abbreviations: Abbreviations,
    pub plans: Vec<Plan>,
    steps: Vec<Step>,
    /// For each small code, one more than the index of its plan.
    dense: Vec<u32>,
    sparse: foldhash::HashMap<u64, u32>,
}

impl Plans {
    pub fn new(abbreviations: Abbreviations) -> Plans {
        Plans {
            abbreviations,
            plans: Vec::with_capacity(128),
            steps: Vec::with_capacity(256),
            dense: vec![0; 256],
            sparse: Default::default(),
        }
    }

    /// The index of the plan for a code.
    #[inline(always)]
    pub fn find(&mut self, code: u64, header: &UnitHeader<Reader<'_>>) -> gimli::Result<u32> {
        match self.dense.get(code as usize) {
            Some(&known) if known > 0 => Ok(known - 1),
            _ => self.compile(code, header),
        }
    }

    pub fn steps(&self, plan: &Plan) -> &[Step] {
        &self.steps[plan.steps.0 as usize..plan.steps.1 as usize]
    }

    pub fn attributes(&self, plan: &Plan) -> &[AttributeSpecification] {
        self.abbreviations.get(plan.code).map_or(&[], Abbreviation::attributes)
    }

    #[cold]
    fn compile(&mut self, code: u64, header: &UnitHeader<Reader<'_>>) -> gimli::Result<u32> {
        if let Some(&known) = self.sparse.get(&code) {
            return Ok(known);
        }
        let abbreviation = self.abbreviations.get(code).ok_or(gimli::Error::InvalidAbbreviationCode(code))?;
        let (tag, specs) = (abbreviation.tag(), abbreviation.attributes());
        if specs.len() > MOST_ATTRIBUTES {
            return Err(gimli::Error::InvalidAbbreviationCode(code));
        }
        let form_of = |name| specs.iter().find(|spec| spec.name() == name).map(AttributeSpecification::form);
        let location = form_of(dw::DW_AT_location);
        let located = location.is_some_and(|form| {
            matches!(
                form,
                dw::DW_FORM_exprloc
                    | dw::DW_FORM_block1
                    | dw::DW_FORM_block2
                    | dw::DW_FORM_block4
                    | dw::DW_FORM_block
                    | dw::DW_FORM_indirect
            )
        });
        let keep = if location.is_some() && !located { Keep::Never } else { keep(tag) };
        let first = self.steps.len() as u32;
        let constant = if keep == Keep::Never { 0 } else { add_steps(&mut self.steps, tag, specs, header) };
        let ends_in_sibling =
            specs.last().is_some_and(|spec| (spec.name(), spec.form()) == (dw::DW_AT_sibling, dw::DW_FORM_ref4));
        self.plans.push(Plan {
            code,
            tag,
            keep,
            has_children: abbreviation.has_children(),
            size: specs.iter().map(|spec| spec.size(header).map(|size| size as u32)).sum(),
            jumps: ends_in_sibling
                && matches!(tag, dw::DW_TAG_enumeration_type | dw::DW_TAG_call_site | dw::DW_TAG_GNU_call_site),
            located,
            named: form_of(dw::DW_AT_name).is_some(),
            declares: form_of(dw::DW_AT_declaration) == Some(dw::DW_FORM_flag_present),
            constant,
            steps: (first, self.steps.len() as u32),
        });
        let index = self.plans.len() as u32 - 1;
        if code < DENSE_CODES {
            self.dense.resize(self.dense.len().max(code as usize + 1), 0);
            self.dense[code as usize] = index + 1;
        } else {
            self.sparse.insert(code, index);
        }
        Ok(index)
    }
}

/// An abbreviation with more attributes than this is damage: those that take no room would make reading quadratic.
const MOST_ATTRIBUTES: usize = 256;

pub fn is_record(tag: DwTag) -> bool {
    matches!(tag, dw::DW_TAG_structure_type | dw::DW_TAG_class_type | dw::DW_TAG_union_type)
}

pub fn is_qualifier(tag: DwTag) -> bool {
    matches!(
        tag,
        dw::DW_TAG_const_type
            | dw::DW_TAG_volatile_type
            | dw::DW_TAG_restrict_type
            | dw::DW_TAG_atomic_type
            | dw::DW_TAG_packed_type
            | dw::DW_TAG_immutable_type
    )
}

pub fn is_pointer(tag: DwTag) -> bool {
    matches!(
        tag,
        dw::DW_TAG_pointer_type
            | dw::DW_TAG_reference_type
            | dw::DW_TAG_rvalue_reference_type
            | dw::DW_TAG_ptr_to_member_type
    )
}

pub fn is_typedef(tag: DwTag) -> bool {
    matches!(tag, dw::DW_TAG_typedef | dw::DW_TAG_template_alias)
}

pub fn is_type(tag: DwTag) -> bool {
    is_record(tag)
        || is_qualifier(tag)
        || is_pointer(tag)
        || is_typedef(tag)
        || matches!(
            tag,
            dw::DW_TAG_base_type
                | dw::DW_TAG_unspecified_type
                | dw::DW_TAG_array_type
                | dw::DW_TAG_enumeration_type
                | dw::DW_TAG_subroutine_type
        )
}

pub fn is_template_argument(tag: DwTag) -> bool {
    matches!(
        tag,
        dw::DW_TAG_template_type_parameter
            | dw::DW_TAG_template_value_parameter
            | dw::DW_TAG_GNU_template_parameter_pack
            | dw::DW_TAG_GNU_template_template_param
    )
}

fn keep(tag: DwTag) -> Keep {
    match tag {
        dw::DW_TAG_formal_parameter | dw::DW_TAG_unspecified_parameters => Keep::Parameter,
        dw::DW_TAG_member
        | dw::DW_TAG_inheritance
        | dw::DW_TAG_subrange_type
        | dw::DW_TAG_variant_part
        | dw::DW_TAG_variant
        | dw::DW_TAG_namespace
        | dw::DW_TAG_subprogram
        | dw::DW_TAG_variable
        | dw::DW_TAG_imported_unit => Keep::Always,
        _ if is_type(tag) || is_template_argument(tag) => Keep::Always,
        _ => Keep::Never,
    }
}

/// Adds the steps that read what identifies a type, and returns the share of the attributes that need no reading.
fn add_steps(
    steps: &mut Vec<Step>,
    tag: DwTag,
    specs: &[AttributeSpecification],
    header: &UnitHeader<Reader<'_>>,
) -> u64 {
    let (mut skip, mut constant, mut needed) = (0, 0u64, steps.len());
    for &spec in specs {
        let is_number = match spec.name() {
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
            | dw::DW_AT_enum_class => true,
            // An enum's values are not read, so its line stands in for them.
            dw::DW_AT_decl_line => tag == dw::DW_TAG_enumeration_type,
            _ => false,
        };
        let is_link = matches!(
            spec.name(),
            dw::DW_AT_name
                | dw::DW_AT_type
                | dw::DW_AT_declaration
                | dw::DW_AT_specification
                | dw::DW_AT_abstract_origin
                | dw::DW_AT_signature
        ) || spec.name() == dw::DW_AT_containing_type && tag == dw::DW_TAG_ptr_to_member_type;
        let size = spec.size(header);
        let read = match (spec.name(), spec.form()) {
            (name, dw::DW_FORM_implicit_const | dw::DW_FORM_flag_present) if is_number => {
                constant = constant.wrapping_add(weigh(name, spec.implicit_const_value().unwrap_or(1) as u64));
                continue;
            }
            (_, dw::DW_FORM_data1 | dw::DW_FORM_data2 | dw::DW_FORM_data4) if is_number => Read::Number,
            (dw::DW_AT_name, dw::DW_FORM_strp) if header.format() == Format::Dwarf32 => Read::Name,
            (dw::DW_AT_type, dw::DW_FORM_ref4) => Read::Type,
            _ if is_number || is_link => Read::General,
            _ => match size {
                Some(size) => {
                    skip += size as u32;
                    continue;
                }
                None => Read::Pass,
            },
        };
        steps.push(Step { skip: std::mem::take(&mut skip), width: size.unwrap_or(0) as u8, read, spec });
        if read != Read::Pass {
            needed = steps.len();
        }
    }
    steps.truncate(needed);
    constant
}
