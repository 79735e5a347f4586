//! Split DWARF: the units in a `.dwo` file or a `.dwp` package (DWARF 5, sections 7.3.2 and 7.3.5).
//!
//! A package joins the sections of many `.dwo` files without changing their offsets. Its index says
//! which part of each section belongs to which unit.

use gimli::{DebugCuIndex, DebugTuIndex, IndexSectionId, SectionId, UnitIndex};

use super::sections::{Sections, unit_sections};
use crate::load::dwarf::decode::{Piece, Reader};
use crate::load::object::{Binary, Bytes};
use crate::problem::Cause;

/// The loaded sections of a `.dwo` or `.dwp` file.
pub(crate) struct Split<'a> {
    sections: Sections<'a>,
    units: Vec<(SectionId, Bytes<'a>)>,
    compile_index: Bytes<'a>,
    type_index: Bytes<'a>,
}

impl<'a> Split<'a> {
    pub(crate) fn load(binary: &Binary<'a>) -> Result<Self, Cause> {
        let index = |name| {
            binary.section(name, false).map_or(Ok(Bytes::default()), |section| binary.load(section))
        };
        let units = unit_sections(binary, true)
            .into_iter()
            .map(|(kind, section)| Ok((kind, binary.load(section)?)));
        Ok(Split {
            sections: Sections::load(binary, true, false)?,
            units: units.collect::<Result<_, Cause>>()?,
            compile_index: index("cu_index")?,
            type_index: index("tu_index")?,
        })
    }

    fn is_package(&self) -> bool {
        !self.compile_index.is_empty()
    }

    fn compile_rows(&self) -> gimli::Result<UnitIndex<Reader<'_>>> {
        DebugCuIndex::from(self.sections.tables().reader(&self.compile_index)).index()
    }

    /// What belongs to the compile unit with this id: one row of a package, or all of a `.dwo`
    /// file.
    pub(crate) fn unit(&self, id: u64) -> Result<Vec<Piece<'_>>, Cause> {
        if !self.is_package() {
            return self.compile_units();
        }
        let rows = self.compile_rows()?;
        rows.find(id).map(|row| self.row(&rows, row)).into_iter().collect()
    }

    /// The compile units of a package, or all of a `.dwo` file.
    pub(crate) fn compile_units(&self) -> Result<Vec<Piece<'_>>, Cause> {
        match self.is_package() {
            true => self.rows(&self.compile_rows()?),
            false => Ok(self
                .units
                .iter()
                .map(|(kind, bytes)| Piece { kind: *kind, bytes, tables: self.sections.tables() })
                .collect()),
        }
    }

    /// The type units of a package.
    pub(crate) fn type_units(&self) -> Result<Vec<Piece<'_>>, Cause> {
        self.rows(&DebugTuIndex::from(self.sections.tables().reader(&self.type_index)).index()?)
    }

    fn rows(&self, index: &UnitIndex<Reader<'_>>) -> Result<Vec<Piece<'_>>, Cause> {
        (1..=index.unit_count()).map(|row| self.row(index, row)).collect()
    }

    fn row(&self, index: &UnitIndex<Reader<'_>>, row: u32) -> Result<Piece<'_>, Cause> {
        let mut piece =
            Piece { kind: SectionId::DebugInfo, bytes: &[], tables: self.sections.tables() };
        for part in index.sections(row)? {
            let bytes = match part.section {
                IndexSectionId::DebugAbbrev => &mut piece.tables.abbreviations,
                IndexSectionId::DebugLine => &mut piece.tables.lines,
                IndexSectionId::DebugStrOffsets => &mut piece.tables.string_offsets,
                IndexSectionId::DebugInfo | IndexSectionId::DebugTypes => {
                    piece.kind = part.section.section_id();
                    piece.bytes = self
                        .units
                        .iter()
                        .find(|(kind, _)| *kind == piece.kind)
                        .map_or(&[], |(_, bytes)| bytes);
                    &mut piece.bytes
                }
                _ => continue,
            };
            let within =
                bytes.get(part.offset as usize..).and_then(|rest| rest.get(..part.size as usize));
            *bytes = within
                .ok_or_else(|| Cause::Damaged("the index of a .dwp points outside it".into()))?;
        }
        match piece.bytes.is_empty() {
            true => Err(Cause::Damaged("a row of a .dwp index has no unit".into())),
            false => Ok(piece),
        }
    }
}
