//! A unit's header and first entry: its name, language, producer and tables (DWARF 5, sections 3.1
//! and 7.5.1).

use gimli::{
    DebugInfo, DebugStrOffsetsBase, DebugTypes, DwLang, DwTag, DwarfFileType, SectionId,
    UnitHeader, UnitType, constants as dw,
};

use super::plan::Plans;
use super::{Decoder, Piece, Reader, Strings};

use crate::model::Language;
use crate::problem::Cause;

pub(crate) fn header(piece: Piece<'_>) -> Result<UnitHeader<Reader<'_>>, Cause> {
    if u32::try_from(piece.bytes.len()).is_err() {
        return Err(Cause::Limit("a single unit is larger than 4 GiB".into()));
    }
    let bytes = piece.tables.reader(piece.bytes);
    let header = match piece.kind {
        SectionId::DebugTypes => DebugTypes::from(bytes).units().next()?,
        _ => DebugInfo::from(bytes).units().next()?,
    };
    header.ok_or_else(|| Cause::Damaged("it is empty".into()))
}

/// The id that ties a split compile unit to its skeleton. Before DWARF 5 it is an attribute.
pub(crate) fn split_id(piece: Piece<'_>) -> Option<u64> {
    let header = header(piece).ok()?;
    if let UnitType::SplitCompilation(id) = header.type_() {
        return Some(id.0);
    }
    let mut plans = Plans::default();
    plans.read(piece.tables.reader(piece.tables.abbreviations), &header).ok()?;
    Root::read(piece, &header, &plans, true).ok()?.split_id
}

/// What a unit's first entry says.
#[derive(Clone, Copy)]
pub(crate) struct Root<'a> {
    pub tag: DwTag,
    pub version: u16,
    pub name: &'a [u8],
    /// The folder that the compiler ran in.
    pub folder: &'a [u8],
    pub producer: &'a [u8],
    pub language: Option<Language>,
    pub strings: Strings<'a>,
    /// Where the unit's part of `.debug_addr` starts.
    pub addresses_base: usize,
    /// For a skeleton, the name of its `.dwo` file.
    pub split_name: &'a [u8],
    pub split_id: Option<u64>,
    /// The offset of its line table.
    pub lines: Option<usize>,
    pub address_size: u8,
}

impl<'a> Root<'a> {
    pub(crate) fn read(
        piece: Piece<'a>,
        header: &UnitHeader<Reader<'a>>,
        plans: &Plans,
        split: bool,
    ) -> Result<Root<'a>, Cause> {
        let decoder =
            Decoder { bytes: piece.tables.reader(piece.bytes), encoding: header.encoding(), plans };
        let attributes = decoder.checked_entry(header.header_size())?;
        let attributes = attributes.ok_or_else(|| Cause::Damaged("it has no entry".into()))?;
        let offset = |names: &[_]| {
            names.iter().find_map(|&name| attributes.number(name)).map(|offset| offset as usize)
        };
        let kind = if split { DwarfFileType::Dwo } else { DwarfFileType::Main };
        let usual_base =
            DebugStrOffsetsBase::default_for_encoding_and_file(header.encoding(), kind).0;
        let offsets_base = offset(&[dw::DW_AT_str_offsets_base]).unwrap_or(usual_base);
        let strings = Strings { tables: piece.tables, format: header.format(), offsets_base };
        let text = |names: &[_]| {
            names
                .iter()
                .find_map(|&name| attributes.get(name))
                .map_or(Ok(&[][..]), |value| strings.get(value))
        };
        Ok(Root {
            tag: attributes.plan.tag,
            name: text(&[dw::DW_AT_name])?,
            folder: text(&[dw::DW_AT_comp_dir])?,
            version: header.version(),
            // Under `-fno-ident`, clang leaves it empty.
            producer: match text(&[dw::DW_AT_producer])? {
                b"" if attributes.has(dw::DW_AT_producer) => b"clang",
                producer => producer,
            },
            language: attributes
                .number(dw::DW_AT_language)
                .map(|code| language(DwLang(code as u16))),
            strings,
            addresses_base: offset(&[dw::DW_AT_addr_base, dw::DW_AT_GNU_addr_base]).unwrap_or(0),
            split_name: text(&[dw::DW_AT_dwo_name, dw::DW_AT_GNU_dwo_name])?,
            split_id: match header.type_() {
                UnitType::Skeleton(id) | UnitType::SplitCompilation(id) => Some(id.0),
                _ => attributes.number(dw::DW_AT_GNU_dwo_id),
            },
            lines: offset(&[dw::DW_AT_stmt_list])
                .or((split && !piece.tables.lines.is_empty()).then_some(0)),
            address_size: header.address_size(),
        })
    }
}

/// The bare numbers are C23 and C++23, from the registry of codes added after DWARF 5.
fn language(code: DwLang) -> Language {
    match code {
        dw::DW_LANG_C89
        | dw::DW_LANG_C
        | dw::DW_LANG_C99
        | dw::DW_LANG_C11
        | dw::DW_LANG_C17
        | DwLang(0x3e) => Language::C,
        dw::DW_LANG_C_plus_plus
        | dw::DW_LANG_C_plus_plus_03
        | dw::DW_LANG_C_plus_plus_11
        | dw::DW_LANG_C_plus_plus_14
        | dw::DW_LANG_C_plus_plus_17
        | dw::DW_LANG_C_plus_plus_20
        | DwLang(0x3a) => Language::Cpp,
        dw::DW_LANG_Rust => Language::Rust,
        dw::DW_LANG_Go => Language::Go,
        _ => Language::Other,
    }
}
