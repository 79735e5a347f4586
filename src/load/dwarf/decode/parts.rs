//! The attributes that a type is made from, and where an abbreviation puts them.
//!
//! [`Part::of`] is the one list of those attributes. The fingerprint hashes all that it names, and
//! [`EntryAttributes::get`](super::EntryAttributes::get) asserts that the builder reads no other.
//! So two entries cannot share a fingerprint and yet build different types.

use gimli::{AttributeSpecification, DwAt, DwTag, constants as dw};

use super::EntryKind;

/// The bytes after an entry's inline name in which [`FixedParts`] can lie.
pub(crate) const WINDOW: usize = 32;
/// Those bytes, and enough more to read a number at the last of them.
pub(crate) type Window = [u8; WINDOW + 4];

/// Hashes two numbers into one, by folding their 128-bit product.
#[inline]
pub(crate) fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a ^ 0x243f_6a88_85a3_08d3) * u128::from(b ^ 0x1319_8a2e_0370_7344);
    (product >> 64) as u64 ^ product as u64
}

/// What a numeric attribute's value is multiplied by. The products are added up, so the sum is the
/// same whichever forms and order a unit's abbreviations use.
#[inline]
pub(crate) fn weight(name: DwAt) -> u64 {
    mix(name.0.into(), 0) | 1
}

/// What that sum starts from, so that a base differs from a member with the same attributes.
#[inline]
pub(crate) fn tag_key(tag: DwTag) -> u64 {
    mix(tag.0.into(), 1)
}

/// What an attribute is to a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    /// No type depends on it.
    Nothing,
    /// A constant or a flag.
    Number,
    Name,
    Type,
    /// The flag that marks a declaration without a definition.
    Declaration,
    /// The declaration that the entry completes.
    Origin,
    /// The type unit that the entry stands for, or the class of a pointer to a member.
    Other,
    /// The number of the source file, which means something only within the unit.
    File,
    Line,
    Column,
}

impl Part {
    #[inline]
    pub(crate) fn of(name: DwAt, kind: EntryKind) -> Part {
        match name {
            dw::DW_AT_name => Part::Name,
            dw::DW_AT_type => Part::Type,
            dw::DW_AT_declaration => Part::Declaration,
            dw::DW_AT_specification | dw::DW_AT_abstract_origin => Part::Origin,
            dw::DW_AT_signature => Part::Other,
            dw::DW_AT_containing_type if kind == EntryKind::MemberPointer => Part::Other,
            dw::DW_AT_decl_file if kind.has_place() => Part::File,
            dw::DW_AT_decl_line if kind.has_place() => Part::Line,
            dw::DW_AT_decl_column if kind.has_place() => Part::Column,
            dw::DW_AT_accessibility if kind == EntryKind::Member => Part::Number,
            dw::DW_AT_byte_size
            | dw::DW_AT_bit_size
            | dw::DW_AT_bit_offset
            | dw::DW_AT_data_bit_offset
            | dw::DW_AT_data_member_location
            | dw::DW_AT_alignment
            | dw::DW_AT_encoding
            | dw::DW_AT_endianity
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

/// A little-endian number at a fixed offset in an entry. Without such a number it reads as 0.
#[derive(Clone, Copy, Default)]
#[repr(C, packed)]
struct FixedNumber {
    mask: u32,
    at: u8,
}

impl FixedNumber {
    #[inline(always)]
    fn read(self, window: &Window) -> u32 {
        let at = usize::from(self.at) % WINDOW;
        u32::from_le_bytes([window[at], window[at + 1], window[at + 2], window[at + 3]]) & self.mask
    }
}

/// Where the parts of an entry lie, for the usual abbreviation that puts all at fixed offsets.
/// They can then be read without a branch.
#[derive(Clone, Copy, Default)]
pub(crate) struct FixedParts {
    /// The share of the weighted sum that the abbreviation itself settles.
    constant: u64,
    weights: [u64; 2],
    numbers: [FixedNumber; 2],
    name: FixedNumber,
    ty: FixedNumber,
    /// The file, the line and the column.
    place: [FixedNumber; 3],
    /// What is added to those three, which is all of a value that the abbreviation holds.
    constant_place: [u32; 3],

    /// Whether the name is an index into the string offsets, and not an offset itself.
    pub name_is_index: bool,
}

/// The parts of an entry as its bytes have them.
#[derive(Clone, Copy)]
pub(crate) struct Raw {
    /// The weighted sum of its tag and numeric attributes.
    pub numbers: u64,

    /// One more than the offset or index of a name that is not inline, or 0.
    pub string: u32,
    /// The offset of its type, or 0. No entry has that offset, since the header comes first.
    pub ty: u32,
    /// One more than the number of its source file, or 0.
    pub file: u32,
    /// Its line in the low half, and its column in the high half.
    pub position: u64,
}

impl FixedParts {
    pub(crate) fn new(tag: DwTag) -> FixedParts {
        FixedParts { constant: tag_key(tag), ..FixedParts::default() }
    }

    #[inline(always)]
    fn place(&self, index: usize, window: &Window) -> u32 {
        self.place[index].read(window).wrapping_add(self.constant_place[index])
    }

    /// Reads only [`Raw::file`].
    #[inline(always)]
    pub(crate) fn file(&self, window: &Window) -> u32 {
        self.place(0, window)
    }

    /// Reads an entry from the bytes after any inline name at its start.
    #[inline(always)]
    pub(crate) fn read(&self, window: &Window) -> Raw {
        let share = |i: usize| self.weights[i].wrapping_mul(self.numbers[i].read(window).into());
        // Few entries but bitfields have a second number.
        let second = if self.numbers[1].mask == 0 { 0 } else { share(1) };
        let place = |i: usize| self.place(i, window);
        let if_present = |number: FixedNumber| number.read(window).wrapping_add(number.mask & 1);
        Raw {
            numbers: self.constant.wrapping_add(share(0)).wrapping_add(second),
            string: if_present(self.name),
            ty: self.ty.read(window),
            file: place(0),
            position: u64::from(place(1)) | u64::from(place(2)) << 32,
        }
    }

    /// Notes that a part of `size` bytes lies `at` an offset. Gives `None` if it must be decoded.
    #[inline]
    pub(crate) fn add(
        &mut self,
        part: Part,
        spec: &AttributeSpecification,
        at: Option<u8>,
        size: Option<usize>,
    ) -> Option<()> {
        let fixed = || Some(FixedNumber { at: at?, mask: u32::MAX >> (32 - 8 * size?) });
        let form = spec.form();
        let is_data = matches!(form, dw::DW_FORM_data1 | dw::DW_FORM_data2 | dw::DW_FORM_data4);
        let constant = || u32::try_from(spec.implicit_const_value()?).ok();
        // Each numeric attribute adds its weight times one more than its value, so that 0 differs
        // from absence. A part of the place adds only its weight, and is kept apart.
        let mut count = |times: u64| {
            self.constant = self.constant.wrapping_add(weight(spec.name()).wrapping_mul(times));
        };
        match (part, form) {
            (Part::File | Part::Line | Part::Column, _) => {
                count(1);
                let index = part as usize - Part::File as usize;
                if is_data {
                    self.place[index] = fixed()?;
                } else {
                    self.constant_place[index] = constant()?;
                }
                // So that file 0 of DWARF 5 differs from no file.
                self.constant_place[index] =
                    self.constant_place[index].checked_add((part == Part::File).into())?;
            }
            (Part::Number, dw::DW_FORM_flag_present) => count(2),
            (Part::Number, dw::DW_FORM_implicit_const) => count(u64::from(constant()?) + 1),
            (Part::Number, _) if is_data => {
                count(1);
                let free = self.numbers.iter().position(|number| number.mask == 0)?;
                (self.numbers[free], self.weights[free]) = (fixed()?, weight(spec.name()));
            }
            (Part::Name, dw::DW_FORM_strp) if size == Some(4) => self.name = fixed()?,
            (
                Part::Name,
                dw::DW_FORM_strx1 | dw::DW_FORM_strx2 | dw::DW_FORM_strx3 | dw::DW_FORM_strx4,
            ) => (self.name, self.name_is_index) = (fixed()?, true),
            (Part::Type, dw::DW_FORM_ref1 | dw::DW_FORM_ref2 | dw::DW_FORM_ref4) => {
                self.ty = fixed()?;
            }
            _ => return None,
        }
        Some(())
    }
}
