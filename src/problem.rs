//! What could not be read, as typed values.
//!
//! One bad unit or archive member should not hide the rest of a program, so the readers collect
//! [`Problem`]s and carry on. The values become sentences only when they are printed, and every
//! sentence gives the cause and then the remedy.

use std::io;
use std::path::Path;

use crate::text::shown;

/// Something that could not be read, which leaves a [`Program`](crate::model::Program) incomplete.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// A file, or a part of one, could not be read.
    #[error("{file} {cause}")]
    Unreadable {
        /// The file as the user named it. An archive's member follows in parentheses.
        file: String,
        /// Why it could not be read.
        cause: Cause,
    },
    /// A record holds itself or nests too deeply, so one of its members has no type.
    #[error(
        "{record} holds itself, or types nested more than {limit} deep. \
         Rebuild the file or fetch it again"
    )]
    Nesting {
        /// The record's name.
        record: String,
        /// How deeply types may nest.
        limit: usize,
    },
}

/// No type at all could be read. The list says what went wrong with each input.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))]
pub struct LoadError(pub Vec<Problem>);

/// Why a file cannot be read. Each message continues a sentence that starts with the file's name:
/// `app.elf` + `is compressed with gzip. Decompress it first`.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages are the documentation")]
#[non_exhaustive]
pub enum Cause {
    #[error("cannot be opened: {0}. Check the path and its permissions")]
    Open(#[from] io::Error),
    #[error("is {0}. Name a binary built with -g")]
    NotAFile(&'static str),
    #[error(
        "is not a binary: holes reads ELF, Mach-O, PE, COFF, wasm and archives of them. \
         Name the linker's output"
    )]
    NotABinary,
    #[error("is {kind}, which holds no types. Name the ELF file that it was made from{sibling}")]
    FlashImage { kind: &'static str, sibling: String },
    #[error("is compressed with {0}. Decompress it first")]
    Compressed(&'static str),
    #[error(
        "is LLVM bitcode, which has no DWARF yet. Name the linked program, or compile without -flto"
    )]
    Bitcode,
    #[error(
        "has its types in PDB (CodeView) form, and holes reads DWARF. \
         Build with MinGW, or clang -gdwarf"
    )]
    CodeView,
    #[error("has STABS debug information, and holes reads DWARF. Rebuild with -gdwarf-4")]
    Stabs,
    #[error(
        "is for {0}, whose bytes are not 8 bits in its DWARF; holes would misread it. \
         Use the vendor's tools"
    )]
    WideBytes(&'static str),
    #[error(
        "has no debug information: it is stripped or was built without -g. \
         Rebuild with -g, or name the unstripped file"
    )]
    Stripped,
    #[error(
        "has no debug information of its own and no dSYM bundle. \
         Build with -g and run dsymutil on it"
    )]
    NoBundle,
    #[error(
        "has debug information without types, as -g1 and -gline-tables-only give. Rebuild with -g"
    )]
    NoTypes,
    #[error(
        "describes no struct, class or union. \
         To keep the types that no code uses, add -fno-eliminate-unused-debug-types to -g"
    )]
    NoRecords,
    #[error(
        "keeps its debug information in {0}, which was not found. \
         Put it beside the binary, or name its folder with --debug-dir"
    )]
    Missing(String),
    #[error(
        "keeps its debug information in another file, but {0} is from a different build. \
         Get the debug file of this build"
    )]
    Stale(String),
    #[error(
        "has a relocation that holes does not know ({0}), so its names would be wrong. \
         Link it first"
    )]
    Relocation(String),
    #[error("is past a limit: {0}. Report it if a compiler really wrote this")]
    Limit(String),
    #[error("is damaged: {0}. Rebuild it or fetch it again")]
    Damaged(String),
    #[error("cannot be read, since no thread can be started: {0}. Lower RAYON_NUM_THREADS")]
    Threads(String),
    #[error("has {0} more units that cannot be read")]
    More(usize),
    #[error("needs {0}, which {1}")]
    In(String, Box<Cause>),
}

impl Cause {
    /// Wraps a cause that was met in `path`, another file that the input refers to:
    /// `app.elf needs app.debug, which is damaged`.
    pub fn within(self, path: &Path) -> Cause {
        Cause::In(shown(path), Box::new(self))
    }
}
