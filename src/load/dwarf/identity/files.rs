//! The source files that a unit's line table names (DWARF 5, section 6.2.4).
//!
//! Each unit numbers its files in its own way, and may reach one header by several paths. A place
//! is part of a type's fingerprint, so every unit needs the [`FileId`] of most of its files.
//! Joining and tidying those paths again and again would cost more than the fingerprints do, so
//! each thread remembers the answer for a folder and a name.

use std::sync::Mutex;

use foldhash::HashMap;
use gimli::{AttributeValue, DebugLine, DebugLineOffset, IncompleteLineProgram, constants as dw};
use xxhash_rust::xxh3::xxh3_64;

use crate::load::dwarf::decode::{Reader, Root, Value, mix};
use crate::load::graph::lock;
use crate::model::{FileId, SourceFile};
use crate::text::clean;

/// The files of all units, by the path that identifies each: its id, and the paths seen for it.
#[derive(Default)]
pub struct FileTable(Mutex<HashMap<String, (FileId, Vec<SourceFile>)>>);

impl FileTable {
    /// The paths seen for each [`FileId`].
    pub fn into_files(self) -> Vec<Vec<SourceFile>> {
        let mut files: Vec<_> = lock(&self.0).drain().map(|(_, file)| file).collect();
        files.sort_unstable_by_key(|(id, _)| id.index());
        files.into_iter().map(|(_, seen)| seen).collect()
    }

    /// The id of the file `name` in `folder`, for a unit that was compiled in `base`.
    fn id(&self, base: &str, folder: &str, name: &str) -> FileId {
        let base = if is_made_up(name) { "" } else { base };
        let path = joined(&[base, folder, name]);
        let is_below =
            base.len() > 1 && path.strip_prefix(base).is_some_and(|rest| rest.starts_with('/'));
        // `-ffile-prefix-map` makes absolute paths relative to the top of the tree, `base` among them.
        // Joined to `base`, such a path would differ with each folder that the build runs in.
        let may_be_mapped =
            !SourceFile::starts_at_root(base) && !folder.is_empty() && !folder.contains("..");
        let key = if may_be_mapped { joined(&[folder, name]) } else { path.clone() };
        let file = SourceFile { path, relative_from: if is_below { base.len() + 1 } else { 0 } };
        let mut files = lock(&self.0);
        let next = FileId::new(files.len());
        let (id, seen) = files.entry(key).or_insert((next, Vec::new()));
        seen.extend((!seen.contains(&file)).then_some(file));
        *id
    }
}

/// Whether a name is of no file or folder, as gcc's `<built-in>` and dwz's `<dwz>` are.
fn is_made_up(name: &str) -> bool {
    name.starts_with('<') && name.ends_with('>')
}

/// The files that a thread has met, by a hash of their build folder, folder and name.
#[derive(Default)]
pub struct RecentFiles(HashMap<u64, FileId>);

/// The source files of one unit. Its line table is read when the first is needed.
pub struct Files<'a> {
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
    /// The folder that the unit was compiled in, and its hash.
    base: (String, u64),
}

impl<'a> Files<'a> {
    pub fn new(
        table: &'a FileTable,
        recent: &'a mut RecentFiles,
        root: Root<'a>,
        skeleton: Option<Root<'a>>,
        merged_strings: bool,
    ) -> Self {
        let folder = skeleton.map_or(root.folder, |skeleton| skeleton.folder);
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
    pub fn get(&mut self, file: u32) -> Option<FileId> {
        match self.known.get(file as usize) {
            Some(&Some(known)) => known,
            _ => self.look_up(file - 1),
        }
    }

    /// A hash of a [`Digest`](super::Digest)'s `file`, the same in every unit.
    #[inline(always)]
    pub fn key(&mut self, file: u32) -> u64 {
        let index = self.get(file).map_or(u64::MAX, |file| file.index() as u64);
        index.wrapping_add(2).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    #[inline(never)]
    fn look_up(&mut self, number: u32) -> Option<FileId> {
        if self.lines.is_none() {
            self.lines = Some(self.read_lines());
        }
        let Lines { program, base } = self.lines.as_ref()?.as_ref()?;
        let header = program.header();
        self.known.resize(header.file_names().len() + 2, None);
        let file = header.file(number.into())?;
        let folder =
            header.directory(file.directory_index()).filter(|_| file.directory_index() > 0);
        let key = mix(mix(base.1, self.text_key(folder)), self.text_key(Some(file.path_name())));
        let known = self.recent.0.get(&key).copied();
        let id = known.unwrap_or_else(|| {
            self.table.id(&base.0, &self.text(folder), &self.text(Some(file.path_name())))
        });
        self.recent.0.extend(known.is_none().then_some((key, id)));
        *self.known.get_mut(number as usize + 1)?.insert(Some(id))
    }

    fn read_lines(&self) -> Option<Lines<'a>> {
        let Root { strings, lines, address_size, .. } = self.root;
        let section = DebugLine::from(strings.tables.reader(strings.tables.lines));
        let name = Some(strings.tables.reader(self.name));
        let program = section.program(DebugLineOffset(lines?), address_size, None, name).ok()?;
        let base = match self.folder {
            [] => joined(&[&self.text(program.header().directory(0))]),
            folder => joined(&[&clean(folder)]),
        };
        let base = if is_made_up(&base) { String::new() } else { base };
        let key = xxh3_64(base.as_bytes());
        Some(Lines { program, base: (base, key) })
    }

    fn bytes(&self, value: Option<Value<'a>>) -> &'a [u8] {
        value.and_then(|value| self.root.strings.get(value).ok()).unwrap_or_default()
    }

    fn text(&self, value: Option<Value<'a>>) -> String {
        clean(self.bytes(value)).into_owned()
    }

    fn text_key(&self, value: Option<Value<'a>>) -> u64 {
        match value {
            Some(AttributeValue::DebugLineStrRef(offset)) if self.merged_strings => {
                mix(self.root.strings.tables.id, offset.0 as u64)
            }
            _ => xxh3_64(self.bytes(value)),
        }
    }
}

/// Joins paths from any system without looking at the disk. An absolute part starts again, and
/// `..` steps back.
fn joined(parts: &[&str]) -> String {
    let parts =
        &parts[parts.iter().rposition(|part| SourceFile::starts_at_root(part)).unwrap_or(0)..];
    let mut steps = Vec::new();
    for step in parts.iter().flat_map(|part| part.split(['/', '\\'])) {
        match step {
            "" | "." => {}
            ".." if steps.last().is_some_and(|&last| last != "..") => _ = steps.pop(),
            _ => steps.push(step),
        }
    }
    let root = if parts[0].starts_with(['/', '\\']) { "/" } else { "" };
    [root, &steps.join("/")].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_has_one_id_from_every_build_folder() {
        let table = FileTable::default();
        assert_eq!(table.id("/top/app", "../lib", "a.h"), table.id("/top/lib", "", "a.h"));
        assert_ne!(table.id("/top/app", "inc", "a.h"), table.id("/top/lib", "inc", "a.h"));
        assert_eq!(table.id("build/app", "./src", "a.h"), table.id("build/lib", "./src", "a.h"));
        assert_ne!(table.id("app", "", "util.c"), table.id("lib", "", "util.c"));
        assert_eq!(table.id("/top/app", "", "<built-in>"), table.id("/top/lib", "", "<built-in>"));
    }

    #[test]
    fn paths_of_any_system_are_joined_and_tidied() {
        assert_eq!(joined(&["/build", "../src", "./a.c"]), "/src/a.c");
        assert_eq!(joined(&["/build", "/usr/include", "a.h"]), "/usr/include/a.h");
        assert_eq!(joined(&[".", "../..", "a.h"]), "../../a.h");
        assert_eq!(joined(&["/build", "C:\\sdk\\inc", "..\\a.h"]), "C:/sdk/a.h");
        assert_eq!(joined(&["/", "", "a.c"]), "/a.c");
    }
}
