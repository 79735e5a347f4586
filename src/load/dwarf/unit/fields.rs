//! The attributes that identify a type, and where an abbreviation puts them.

use gimli::{AttributeSpecification, DwAt, constants as dw};

use super::fingerprint::mix;
use super::kind::EntryKind;

/// The bytes at the start of an entry in which [`FixedParts`] can lie.
pub const WINDOW: usize = 64;

/// What a numeric attribute is multiplied by. The products are added, so the form and order of attributes do not matter.
#[inline]
pub fn weight(name: DwAt) -> u64 {
    mix(name.0.into(), 0) | 1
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
    pub fn of(name: DwAt, kind: EntryKind) -> Part {
        match name {
            dw::DW_AT_name => Part::Name,
            dw::DW_AT_type => Part::Type,
            dw::DW_AT_declaration => Part::Declaration,
            dw::DW_AT_specification | dw::DW_AT_abstract_origin => Part::Origin,
            dw::DW_AT_signature => Part::Other,
            dw::DW_AT_containing_type if kind == EntryKind::MemberPointer => Part::Other,
            // An enum's values are not read, so its line stands in for them.
            dw::DW_AT_decl_line if kind == EntryKind::Enum => Part::Number,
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
pub struct FixedNumber {
    pub mask: u32,
    pub at: u8,
}

impl FixedNumber {
    #[inline(always)]
    pub fn read(self, window: &[u8; WINDOW + 4]) -> u32 {
        let at = usize::from(self.at) % WINDOW;
        u32::from_le_bytes([window[at], window[at + 1], window[at + 2], window[at + 3]]) & self.mask
    }
}

/// Where the parts of a fingerprint lie, for the usual entry in which all are at fixed places.
#[derive(Clone, Copy, Default)]
pub struct FixedParts {
    /// The share of the attributes whose values are in the abbreviation.
    pub constant: u64,
    pub weights: [u64; 3],
    pub numbers: [FixedNumber; 3],
    pub name: FixedNumber,
    pub ty: FixedNumber,
    /// Whether `name` is an index into the string offsets.
    pub name_is_index: bool,
}

impl FixedParts {
    /// Notes where a part lies, unless it has to be decoded.
    pub fn add(
        &mut self,
        part: Part,
        spec: &AttributeSpecification,
        at: Option<u8>,
        size: Option<usize>,
    ) -> Option<()> {
        let field = || Some(FixedNumber { at: at?, mask: u32::MAX >> (32 - 8 * size?) });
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
            (
                Part::Name,
                dw::DW_FORM_strx1 | dw::DW_FORM_strx2 | dw::DW_FORM_strx3 | dw::DW_FORM_strx4,
            ) => {
                (self.name, self.name_is_index) = (field()?, true);
            }
            (Part::Type, dw::DW_FORM_ref1 | dw::DW_FORM_ref2 | dw::DW_FORM_ref4) => {
                self.ty = field()?
            }
            _ => return None,
        }
        Some(())
    }
}
