//! The source files of all units, each with one id however a unit spells its path.
//!
//! A path in a line table may be relative to the folder that the unit was compiled in, its *base*.
//! Before DWARF 5 only a compile unit records that folder (section 3.1.1). A type unit shares the
//! line table of its compile unit, which may be read later, so its files wait for their base.

use std::sync::Mutex;

use foldhash::HashMap;

use crate::load::graph::lock;
use crate::model::{FileId, SourceFile};

/// A line table: the id of its object's sections, and its offset.
pub(super) type LineTable = (u64, usize);

#[derive(Default)]
pub(crate) struct FileTable(Mutex<State>);

#[derive(Default)]
struct State {
    /// By the path that identifies a file.
    ids: HashMap<String, FileId>,
    /// The paths seen for each [`FileId`].
    seen: Vec<Vec<SourceFile>>,
    bases: HashMap<LineTable, String>,
    /// The files without a base, each with its folder and name.
    waiting: Vec<(FileId, LineTable, String, String)>,
}

impl State {
    fn new_id(&mut self) -> FileId {
        self.seen.push(Vec::new());
        FileId::new(self.seen.len() - 1)
    }

    fn add(&mut self, key: String, file: SourceFile) -> FileId {
        let id = self.ids.get(&key).copied().unwrap_or_else(|| self.new_id());
        self.ids.insert(key, id);
        let seen = &mut self.seen[id.index()];
        seen.extend((!seen.contains(&file)).then_some(file));
        id
    }
}

impl FileTable {
    /// The paths seen for each [`FileId`]. Two ids with a path in common are one file.
    pub(crate) fn into_files(self) -> Vec<Vec<SourceFile>> {
        let mut state = std::mem::take(&mut *lock(&self.0));
        for (id, lines, folder, name) in std::mem::take(&mut state.waiting) {
            let base = state.bases.get(&lines).map_or("", String::as_str);
            let (key, file) = locate(base, &folder, &name);
            state.seen[id.index()].push(file.clone());
            state.add(key, file);
        }
        state.seen
    }

    /// The id of the file `name` in `folder`, for a unit that was compiled in `base`.
    pub(super) fn id(&self, base: &str, folder: &str, name: &str) -> FileId {
        let (key, file) = locate(base, folder, name);
        lock(&self.0).add(key, file)
    }

    /// An id for a file whose base [`FileTable::set_base`] may give, before or after.
    pub(super) fn id_without_base(&self, lines: LineTable, folder: String, name: String) -> FileId {
        let mut state = lock(&self.0);
        let id = state.new_id();
        state.waiting.push((id, lines, folder, name));
        id
    }

    pub(super) fn set_base(&self, lines: LineTable, base: String) {
        lock(&self.0).bases.insert(lines, base);
    }
}

/// The path that identifies a file, and the file.
fn locate(base: &str, folder: &str, name: &str) -> (String, SourceFile) {
    let base = if is_made_up(name) { "" } else { base };
    let path = joined(&[base, folder, name]);
    let is_below =
        base.len() > 1 && path.strip_prefix(base).is_some_and(|rest| rest.starts_with('/'));
    // `-ffile-prefix-map` makes absolute paths relative to the top of the tree, `base` among them.
    // Joined to `base`, such a path would differ with each folder that the build runs in.
    let may_be_mapped =
        !SourceFile::starts_at_root(base) && !folder.is_empty() && !folder.contains("..");
    let key = if may_be_mapped { joined(&[folder, name]) } else { path.clone() };
    (key, SourceFile { path, relative_from: if is_below { base.len() + 1 } else { 0 } })
}

/// A base as a unit gives it, tidied. It is empty if the unit names no real folder.
pub(super) fn tidy_base(base: &str) -> String {
    if is_made_up(base) { String::new() } else { joined(&[base]) }
}

/// Whether a name is of no file or folder, as gcc's `<built-in>` and dwz's `<dwz>` are.
fn is_made_up(name: &str) -> bool {
    name.starts_with('<') && name.ends_with('>')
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
    fn a_file_of_a_type_unit_gets_the_base_of_its_compile_unit() {
        let table = FileTable::default();
        let ids =
            [(1, 0), (1, 80)].map(|lines| table.id_without_base(lines, "".into(), "a.h".into()));
        table.set_base((1, 0), "/top".into());
        let files = table.into_files();
        assert_eq!(ids.map(|id| &*files[id.index()][0].path), ["/top/a.h", "a.h"]);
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
