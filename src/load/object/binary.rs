//! One object file and its debug sections.
//!
//! Each container has its own names for the DWARF sections: `.debug_info` in ELF, `.zdebug_info`
//! with GNU's older compression, `__debug_info` in Mach-O, and `.debug_info.dwo` in split DWARF. A
//! [`Binary`] calls them all `info`, and hands out their bytes inflated and relocated, so that the
//! DWARF reader need not know the container.

use std::path::Path;

use object::{
    BinaryFormat, CompressionFormat, File, FileKind, Object, ObjectKind, ObjectSection,
    SectionIndex,
};

use super::addresses::Addresses;
use super::{Bytes, Inflater, Mapped, machine, recognise, relocate};
use crate::abi::Machine;
use crate::problem::Cause;

/// A section of debug information.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DebugSection<'a> {
    /// The section's name after `.debug_`, whatever the container calls it: `info`, `str_offsets`.
    pub name: &'a str,
    /// Whether the name ends in `.dwo`, which marks split DWARF.
    pub split: bool,
    index: SectionIndex,
}

/// A parsed object file.
pub(crate) struct Binary<'a> {
    /// The file on disk. For a member of an archive, that is the archive.
    pub path: &'a Path,
    /// The contents of the whole file at `path`.
    pub mapped: &'a Mapped,
    /// The debug sections that are not empty. Several may share a name, as when each type unit has
    /// a section of its own.
    pub sections: Vec<DebugSection<'a>>,
    pub(super) file: File<'a>,
    pub(super) bytes: &'a [u8],
    pub(super) addresses: Addresses,
}

impl<'a> Binary<'a> {
    /// Parses `bytes`, which lie in `mapped`.
    pub(crate) fn parse(
        path: &'a Path,
        mapped: &'a Mapped,
        bytes: &'a [u8],
    ) -> Result<Self, Cause> {
        // A COFF object has no magic number, so an unrelated file may look like a broken one. It is
        // then better described than called damaged.
        let file = match (FileKind::parse(bytes), File::parse(bytes)) {
            (_, Ok(file)) => file,
            (Err(_) | Ok(FileKind::Coff | FileKind::CoffImport | FileKind::Archive), _) => {
                return Err(recognise::unreadable(path, bytes));
            }
            (_, Err(error)) => return Err(error.into()),
        };
        machine::refuse_wide_bytes(&file)?;
        let named = |prefixes: &[&str]| -> Vec<DebugSection<'a>> {
            let debug_section = |section: object::Section<'a, '_>| {
                let name = section.name().ok()?;
                let name = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix))?;
                let (name, split) =
                    name.strip_suffix(".dwo").map_or((name, false), |name| (name, true));
                // Mach-O cuts section names at 16 bytes, which leaves `__debug_str_offs`.
                let name = if name == "str_offs" { "str_offsets" } else { name };
                section.file_range().filter(|&(_, size)| size > 0)?;
                Some(DebugSection { name, split, index: section.index() })
            };
            file.sections().filter_map(debug_section).collect()
        };
        let mut sections = named(&[".debug_", ".zdebug_", "__debug_", "__zdebug_"]);
        // An object that gcc compiled with -flto keeps its types in sections of another name.
        if !sections.iter().any(|section| section.name == "info") {
            sections = named(&[".gnu.debuglto_.debug_"]);
        }
        Ok(Binary { path, mapped, sections, addresses: Addresses::of(&file), file, bytes })
    }

    /// What the file's header says about the target.
    pub(crate) fn machine(&self) -> Machine {
        Machine { abi: machine::detect(&self.file), forced: false }
    }

    /// Whether the most significant byte comes first.
    pub(crate) fn is_big_endian(&self) -> bool {
        !self.file.is_little_endian()
    }

    /// Whether this is an object file that has yet to be linked.
    pub(crate) fn is_relocatable(&self) -> bool {
        self.file.kind() == ObjectKind::Relocatable
    }

    /// Whether the file has a section of DWARF units.
    pub(crate) fn has_units(&self) -> bool {
        self.sections.iter().any(|section| matches!(section.name, "info" | "types"))
    }

    /// The first debug section of that name.
    pub(crate) fn section(&self, name: &str, split: bool) -> Option<DebugSection<'a>> {
        self.sections.iter().find(|section| section.name == name && section.split == split).copied()
    }

    /// Why the file has no DWARF, judged by what it has instead.
    pub(crate) fn why_no_units(&self) -> Cause {
        let has = |name| self.file.section_by_name(name).is_some();
        if has(".stab") {
            Cause::Stabs
        } else if has(".debug$T")
            || matches!(self.file.pdb_info(), Ok(Some(pdb)) if !pdb.path().is_empty())
        {
            Cause::CodeView
        } else if has(".llvm.lto") {
            Cause::Bitcode
        } else if self.file.format() == BinaryFormat::MachO && !self.is_relocatable() {
            Cause::NoBundle
        } else {
            Cause::Stripped
        }
    }

    /// A section's size once inflated.
    pub(crate) fn size(&self, section: DebugSection<'_>) -> u64 {
        let range = self
            .file
            .section_by_index(section.index)
            .and_then(|section| section.compressed_file_range());
        range.map_or(0, |range| range.uncompressed_size)
    }

    /// A section's contents, inflated and relocated.
    pub(crate) fn load(&self, section: DebugSection<'_>) -> Result<Bytes<'a>, Cause> {
        let section = self.file.section_by_index(section.index)?;
        let stored = section.compressed_data()?;
        let needs_patching = self.is_relocatable() && relocate::is_needed(&self.file, &section);
        let mut inflater = (stored.format != CompressionFormat::None)
            .then(|| Inflater::new(self.mapped, stored))
            .transpose()?;
        if inflater.is_none() && !needs_patching {
            return Ok(Bytes::Borrowed(stored.data));
        }
        Bytes::filled(inflater.as_ref().map_or(stored.data.len(), Inflater::remaining), |buffer| {
            match &mut inflater {
                Some(inflater) => inflater.fill(buffer)?,
                None => {
                    buffer.copy_from_slice(stored.data);
                    self.mapped.release(stored.data);
                }
            }
            if needs_patching { relocate::apply(self, &section, buffer) } else { Ok(()) }
        })
    }

    /// A reader that inflates a section piece by piece, so that parsing can start before the end.
    /// `None` if the section is not compressed, or if the file is relocatable: relocations are
    /// applied to a whole section.
    pub(crate) fn stream(&self, section: DebugSection<'_>) -> Result<Option<Inflater<'a>>, Cause> {
        let stored = self.file.section_by_index(section.index)?.compressed_data()?;
        (stored.format != CompressionFormat::None && !self.is_relocatable())
            .then(|| Inflater::new(self.mapped, stored))
            .transpose()
    }
}
