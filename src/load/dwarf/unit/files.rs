//! The source files that a unit's line table names.

use gimli::{DebugLine, DebugLineOffset, IncompleteLineProgram, constants as dw};

use super::root::Root;
use crate::load::dwarf::Reader;
use crate::load::dwarf::store::{Store, lock};
use crate::model::{FileId, SourceFile};
use crate::text::clean;

/// The source files of a unit. Its line table is read when the first is needed.
pub struct Files<'a> {
    /// The unit that has the table: a skeleton, for a split unit without one.
    root: Root<'a>,
    folder: &'a [u8],
    name: &'a [u8],
    header: Option<Option<IncompleteLineProgram<Reader<'a>>>>,
    known: foldhash::HashMap<u64, Option<FileId>>,
}

impl<'a> Files<'a> {
    pub fn new(root: Root<'a>, skeleton: Option<Root<'a>>) -> Self {
        let folder = skeleton.map_or(root.folder, |skeleton| skeleton.folder);
        let uses_skeleton = root.tag != dw::DW_TAG_type_unit;
        let table =
            skeleton.filter(|skeleton| uses_skeleton && skeleton.lines.is_some()).unwrap_or(root);
        Files { root: table, folder, name: root.name, header: None, known: Default::default() }
    }

    /// The file with that number. A table that cannot be read leaves the source unknown, and the layouts right.
    pub fn get(&mut self, number: u64, store: &Store) -> Option<FileId> {
        if let Some(known) = self.known.get(&number) {
            return *known;
        }
        let file = self.read(number).map(|file| {
            let mut files = lock(&store.files);
            let next = FileId::new(files.len());
            *files.entry(file).or_insert(next)
        });
        *self.known.entry(number).or_insert(file)
    }

    fn read(&mut self, number: u64) -> Option<SourceFile> {
        let Root { strings, lines, address_size, .. } = self.root;
        let header = self.header.get_or_insert_with(|| {
            let table = DebugLine::from(strings.tables.reader(strings.tables.lines));
            let name = Some(strings.tables.reader(self.name));
            table.program(DebugLineOffset(lines?), address_size, None, name).ok()
        });
        let header = header.as_ref()?.header();
        let file = header.file(number)?;
        let text = |value: Option<_>| {
            value.and_then(|value| strings.get(value).ok()).map(clean).unwrap_or_default()
        };
        let base =
            if self.folder.is_empty() { text(header.directory(0)) } else { clean(self.folder) };
        let folder =
            text(header.directory(file.directory_index()).filter(|_| file.directory_index() > 0));
        let (path, base) =
            (joined(&[&base, &folder, &text(Some(file.path_name()))]), joined(&[&base]));
        let is_below =
            base.len() > 1 && path.strip_prefix(&base).is_some_and(|rest| rest.starts_with('/'));
        Some(SourceFile { relative_from: if is_below { base.len() + 1 } else { 0 }, path })
    }
}

/// Joins paths from any system without looking at the disk: an absolute part starts again, and `..` steps back.
fn joined(parts: &[&str]) -> String {
    let is_absolute = |part: &&str| part.starts_with(['/', '\\']) || part.get(1..2) == Some(":");
    let parts = &parts[parts.iter().rposition(is_absolute).unwrap_or(0)..];
    let mut steps = Vec::new();
    for step in parts.iter().flat_map(|part| part.split(['/', '\\'])) {
        match step {
            "" | "." => {}
            ".." if steps.last().is_some_and(|&last| last != "..") => _ = steps.pop(),
            _ => steps.push(step),
        }
    }
    if parts[0].starts_with(['/', '\\']) {
        steps.insert(0, "");
    }
    steps.join("/")
}
