//! The sections that a unit refers into, and the strings in them (DWARF 5, sections 7.5.5 and
//! 7.26).

use gimli::{AttributeValue, DebugStrOffsets, DebugStrOffsetsBase, RunTimeEndian, SectionId};

use super::Value;
use crate::problem::Cause;

pub(crate) type Reader<'a> = gimli::EndianSlice<'a, RunTimeEndian>;

/// The sections that one unit reads. In a `.dwp` package, each unit has its own part of them.
#[derive(Clone, Copy)]
pub(crate) struct Tables<'a> {
    pub strings: &'a [u8],
    pub lines: &'a [u8],
    pub abbreviations: &'a [u8],
    pub string_offsets: &'a [u8],
    pub line_strings: &'a [u8],
    pub addresses: &'a [u8],
    /// The strings of the dwz supplement.
    pub shared_strings: &'a [u8],
    pub endian: RunTimeEndian,
    /// A number that no other file of this run has, for caches that outlive the file.
    pub id: u64,
}

impl<'a> Tables<'a> {
    pub(crate) fn reader(&self, bytes: &'a [u8]) -> Reader<'a> {
        Reader::new(bytes, self.endian)
    }
}

/// The bytes of one or more whole units, with their tables.
#[derive(Clone, Copy)]
pub(crate) struct Piece<'a> {
    /// `.debug_info` or `.debug_types`, whose units have different headers.
    pub kind: SectionId,
    pub bytes: &'a [u8],
    pub tables: Tables<'a>,
}

/// The strings as one unit sees them.
#[derive(Clone, Copy)]
pub(crate) struct Strings<'a> {
    pub tables: Tables<'a>,
    pub format: gimli::Format,
    /// Where the unit's part of `.debug_str_offsets` starts.
    pub offsets_base: usize,
}

impl<'a> Strings<'a> {
    /// The string at an offset of a table, without its null.
    pub(crate) fn at(table: &'a [u8], offset: usize) -> Result<&'a [u8], Cause> {
        let text = table.get(offset..).and_then(|rest| Some(&rest[..memchr::memchr(0, rest)?]));
        text.ok_or_else(|| Cause::Damaged("a name lies outside the string table".into()))
    }

    /// Turns a string's index into its offset. Any other value is returned as it is.
    pub(crate) fn direct(&self, value: Value<'a>) -> gimli::Result<Value<'a>> {
        let AttributeValue::DebugStrOffsetsIndex(index) = value else { return Ok(value) };
        let offsets = DebugStrOffsets::from(self.tables.reader(self.tables.string_offsets));
        offsets
            .get_str_offset(self.format, DebugStrOffsetsBase(self.offsets_base), index)
            .map(AttributeValue::DebugStrRef)
    }

    /// The text of a string in any form.
    pub(crate) fn get(&self, value: Value<'a>) -> Result<&'a [u8], Cause> {
        let tables = &self.tables;
        match self.direct(value)? {
            AttributeValue::String(text) => Ok(text.slice()),
            AttributeValue::DebugStrRef(offset) => Self::at(tables.strings, offset.0),
            AttributeValue::DebugStrRefSup(offset) => Self::at(tables.shared_strings, offset.0),
            AttributeValue::DebugLineStrRef(offset) => Self::at(tables.line_strings, offset.0),
            _ => Err(Cause::Damaged("a name is not a string".into())),
        }
    }
}

/// Why a unit cannot be read. It is boxed so that a hot function's result fits in registers.
pub(crate) type Failure = Box<Cause>;

impl From<gimli::Error> for Failure {
    #[cold]
    fn from(error: gimli::Error) -> Failure {
        Box::new(error.into())
    }
}

impl From<gimli::Error> for Cause {
    fn from(error: gimli::Error) -> Cause {
        Cause::Damaged(error.to_string())
    }
}
