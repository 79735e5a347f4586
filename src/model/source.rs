//! Places in the source.
//!
//! Every record and member has one, so a [`Place`] is three numbers and the paths are stored once,
//! in the [`Program`](super::Program). A [`Source`] is a place together with its path, for values
//! such as findings that must make sense without the program.

use std::fmt;
use std::sync::Arc;

use nonmax::NonMaxU32;

/// Names a source file within one program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(NonMaxU32);

impl FileId {
    pub(crate) fn new(index: usize) -> FileId {
        FileId(NonMaxU32::new(index as u32).unwrap_or(NonMaxU32::MAX))
    }

    pub(crate) fn index(self) -> usize {
        self.0.get() as usize
    }
}

/// A source file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SourceFile {
    /// The whole path as far as it was recorded, with `/` between its steps and without `..`.
    pub path: String,
    /// Where in `path` the part below the build's folder starts, or 0 if the file lies elsewhere.
    pub(crate) relative_from: usize,
}

impl SourceFile {
    /// Whether a path from any system starts at the root or with a drive.
    pub(crate) fn starts_at_root(path: &str) -> bool {
        path.starts_with(['/', '\\']) || path.get(1..2) == Some(":")
    }

    /// The path as reports show it: relative to the build's folder, if it lies below that.
    pub(crate) fn relative_path(&self) -> &str {
        &self.path[self.relative_from..]
    }
}

/// Where something is declared. [`Program::source`](super::Program::source) adds the path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// The file.
    pub file: FileId,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1. It is 0 if the compiler records none.
    pub column: u32,
}

impl Place {
    /// Whether this place comes after `other` in the same file.
    pub(crate) fn follows(self, other: Place) -> bool {
        self.file == other.file && (self.line, self.column) > (other.line, other.column)
    }
}

/// A place with the path of its file. It prints as `app/app.h:6`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    /// The file.
    pub file: Arc<SourceFile>,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1. It is 0 if the compiler records none.
    pub column: u32,
}

impl Source {
    /// The path as reports show it.
    pub fn path(&self) -> &str {
        self.file.relative_path()
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path(), self.line)
    }
}
