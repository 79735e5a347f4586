//! The source files that a unit's line table names (DWARF 5, section 6.2.4).
//!
//! Each unit numbers its files in its own way, and may reach one header by several paths. A place
//! is part of a type's fingerprint, so every unit needs the [`FileId`] of most of its files.
//! Joining and tidying those paths again and again would cost more than the fingerprints do, so
//! each thread remembers the answer for a folder and a name.

use foldhash::HashMap;
use gimli::{
    AttributeValue, DebugLine, DebugLineOffset, FileEntry, IncompleteLineProgram,
    LineProgramHeader, constants as dw,
};
use xxhash_rust::xxh3::xxh3_64;

use super::paths::{FileTable, LineTable, tidy_base};
use crate::load::dwarf::decode::{Reader, Root, Value, mix};
use crate::model::FileId;
use crate::text::clean;

/// The files that a thread has met, by a hash of their build folder, folder and name.
#[derive(Default)]
pub(crate) struct RecentFiles(HashMap<u64, FileId>);

/// The source files of one unit. Its line table is read when the first is needed.
pub(crate) struct Files<'a> {
    table: &'a FileTable,
    recent: &'a mut RecentFiles,
    /// The unit that has the line table, which for a split unit may be its skeleton.
    root: Root<'a>,
    /// The unit's `DW_AT_comp_dir`.
    folder: &'a [u8],
    /// The unit's `DW_AT_name`.
    name: &'a [u8],
    /// Whether a linker has stored each string once, so that an offset can stand for it.
    merged_strings: bool,
    lines: Option<Option<Lines<'a>>>,
    /// By one more than the unit's own number. An outer `None` has not been asked for yet.
    known: Vec<Option<Option<FileId>>>,
}

struct Lines<'a> {
    program: IncompleteLineProgram<Reader<'a>>,
    /// The folder that the unit was compiled in.
    base: String,
    /// For each number of a file, its key in [`RecentFiles`].
    keys: Vec<u64>,
    /// This table, if it belongs to a type unit that does not record that folder.
    without_base: Option<LineTable>,
}

impl<'a> Files<'a> {
    pub(crate) fn new(
        table: &'a FileTable,
        recent: &'a mut RecentFiles,
        root: Root<'a>,
        skeleton: Option<Root<'a>>,
        merged_strings: bool,
    ) -> Self {
        let folder = skeleton.map_or(root.folder, |skeleton| skeleton.folder);
        if let Some(lines) = root.lines.filter(|_| root.version < 5 && !folder.is_empty()) {
            table.set_base((root.strings.tables.id, lines), tidy_base(&clean(folder)));
        }
        let has_the_table =
            |skeleton: &Root<'_>| root.tag != dw::DW_TAG_type_unit && skeleton.lines.is_some();
        let (name, root) = (root.name, skeleton.filter(has_the_table).unwrap_or(root));
        Files {
            table,
            recent,
            root,
            folder,
            name,
            merged_strings,
            lines: None,
            known: vec![Some(None)],
        }
    }

    /// The file that a [`Digest`](super::Digest) names. A line table that cannot be read leaves the
    /// places unknown, and the layouts right.
    #[inline(always)]
    pub(crate) fn get(&mut self, file: u32) -> Option<FileId> {
        match self.known.get(file as usize) {
            Some(&Some(known)) => known,
            _ => self.look_up(file - 1),
        }
    }

    /// A hash of a [`Digest`](super::Digest)'s `file`, the same in every unit.
    #[inline(always)]
    pub(crate) fn key(&mut self, file: u32) -> u64 {
        let index = self.get(file).map_or(u64::MAX, |file| file.index() as u64);
        index.wrapping_add(2).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    #[inline(never)]
    fn look_up(&mut self, number: u32) -> Option<FileId> {
        if self.lines.is_none() {
            self.lines = Some(self.read_lines());
            self.recall();
        }
        let Lines { program, base, without_base, keys } = self.lines.as_ref()?.as_ref()?;
        let known = *self.known.get(number as usize + 1)?;
        let (header, key) = (program.header(), *keys.get(number as usize)?);
        let file = header.file(number.into()).filter(|_| known.is_none());
        let Some(file) = file else { return known.flatten() };
        let folder =
            header.directory(file.directory_index()).filter(|_| file.directory_index() > 0);
        let (folder, name) = (self.text(folder), self.text(Some(file.path_name())));
        let id = match *without_base {
            Some(lines) => self.table.id_without_base(lines, folder, name),
            None => self.table.id(base, &folder, &name),
        };
        self.recent.0.insert(key, id);
        *self.known[number as usize + 1].insert(Some(id))
    }

    /// Fills in the files that this thread has met before. In a loop of their own, the lookups wait
    /// for memory side by side.
    fn recall(&mut self) {
        let keys = self.lines.iter().flatten().flat_map(|lines| &lines.keys);
        self.known.extend(keys.map(|key| self.recent.0.get(key).map(|&id| Some(id))));
    }

    fn read_lines(&self) -> Option<Lines<'a>> {
        let Root { strings, lines, address_size, .. } = self.root;
        let section = DebugLine::from(strings.tables.reader(strings.tables.lines));
        let name = Some(strings.tables.reader(self.name));
        let program = section.program(DebugLineOffset(lines?), address_size, None, name).ok()?;
        let base = match self.folder {
            [] => tidy_base(&self.text(program.header().directory(0))),
            folder => tidy_base(&clean(folder)),
        };
        let without_base = (base.is_empty() && self.root.tag == dw::DW_TAG_type_unit)
            .then_some((strings.tables.id, lines?));
        let key = without_base
            .map_or_else(|| xxh3_64(base.as_bytes()), |(id, offset)| mix(id, offset as u64));
        Some(Lines { keys: self.file_keys(program.header(), key), program, base, without_base })
    }

    /// A hash of the base, the folder and the name of each file, by its number.
    fn file_keys(&self, header: &LineProgramHeader<Reader<'a>>, base: u64) -> Vec<u64> {
        // Before DWARF 5, the lists leave out number 0: the unit's own folder and file.
        let unlisted = usize::from(header.version() < 5);
        let listed = header.include_directories().get(1 - unlisted..).unwrap_or_default();
        let folders: Vec<u64> =
            listed.iter().map(|folder| mix(base, self.text_key(folder))).collect();
        let key = |file: &FileEntry<Reader<'a>>| {
            let folder = folders.get((file.directory_index() as usize).wrapping_sub(1));
            mix(*folder.unwrap_or(&base), self.text_key(&file.path_name()))
        };
        let own = header.file(0).filter(|_| unlisted == 1);
        own.into_iter().chain(header.file_names()).map(key).collect()
    }

    fn bytes(&self, value: Option<Value<'a>>) -> &'a [u8] {
        value.and_then(|value| self.root.strings.get(value).ok()).unwrap_or_default()
    }

    fn text(&self, value: Option<Value<'a>>) -> String {
        clean(self.bytes(value)).into_owned()
    }

    #[inline(always)]
    fn text_key(&self, value: &Value<'a>) -> u64 {
        match *value {
            AttributeValue::DebugLineStrRef(offset) if self.merged_strings => {
                mix(self.root.strings.tables.id, offset.0 as u64)
            }
            _ => xxh3_64(self.bytes(Some(*value))),
        }
    }
}
