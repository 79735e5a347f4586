//! Why a file cannot be read, and what to do about it.

use std::io;
use std::path::Path;

use crate::text::shown;

/// A file that cannot be read. Each message gives the cause and the remedy; the caller adds the file's name.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum Error {
    #[error("cannot be opened: {0}. Check the path and its permissions")]
    Open(#[from] io::Error),
    #[error("is {0}. Name a binary built with -g")]
    NotAFile(&'static str),
    #[error(
        "is not a binary: holes reads ELF, Mach-O, PE, COFF, wasm and archives of them. Name the linker's output"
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
        "has its types in PDB (CodeView) form, and holes reads DWARF. Build with MinGW, or clang -gdwarf"
    )]
    CodeView,
    #[error("has STABS debug information, and holes reads DWARF. Rebuild with -gdwarf-4")]
    Stabs,
    #[error(
        "is for {0}, whose bytes are not 8 bits in its DWARF; holes would misread it. Use the vendor's tools"
    )]
    WideBytes(&'static str),
    #[error(
        "has no debug information: it is stripped or was built without -g. Rebuild with -g, or name the unstripped file"
    )]
    Stripped,
    #[error(
        "has no debug information of its own and no dSYM bundle. Build with -g and run dsymutil on it"
    )]
    NoBundle,
    #[error(
        "has debug information without types, as -g1 and -gline-tables-only give. Rebuild with -g"
    )]
    NoTypes,
    #[error(
        "describes no struct, class or union. To keep the types that no code uses, add -fno-eliminate-unused-debug-types to -g"
    )]
    NoRecords,
    #[error(
        "keeps its debug information in {0}, which was not found. Put it beside the binary, or name its folder with --debug-dir"
    )]
    Missing(String),
    #[error(
        "keeps its debug information in another file, but {0} is from a different build. Get the debug file of this build"
    )]
    Stale(String),
    #[error(
        "has a relocation that holes does not know ({0}), so its names would be wrong. Link it first"
    )]
    Relocation(String),
    #[error("is past a limit: {0}. Report it if a compiler really wrote this")]
    Limit(String),
    #[error("is damaged: {0}. Rebuild it or fetch it again")]
    Damaged(String),
    #[error("has {0} more units that cannot be read")]
    More(usize),
    #[error("needs {0}, which {1}")]
    In(String, Box<Error>),
}

impl From<object::Error> for Error {
    fn from(error: object::Error) -> Error {
        Error::Damaged(error.to_string())
    }
}

impl Error {
    /// The same error, met in a file that the one being read refers to.
    pub fn within(self, path: &Path) -> Error {
        Error::In(shown(path), Box::new(self))
    }

    /// Names a file that is in no format that holes reads.
    pub(super) fn foreign(path: &Path, bytes: &[u8]) -> Error {
        let image = |kind| {
            let sibling = ["elf", "axf", "out"].map(|extension| path.with_extension(extension));
            let sibling = sibling.iter().find(|sibling| sibling.is_file() && *sibling != path);
            Error::FlashImage {
                kind,
                sibling: sibling.map_or(String::new(), |path| format!(": {}", shown(path))),
            }
        };
        let is_hex =
            |digits: &[u8]| digits.len() > 6 && digits[..6].iter().all(u8::is_ascii_hexdigit);
        match bytes {
            [] => Error::NotAFile("empty"),
            [0x7f, b'E', b'L', b'F', ..] => {
                Error::Damaged("its ELF header is cut short or corrupt".into())
            }
            [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => Error::Bitcode,
            [0x1f, 0x8b, ..] => Error::Compressed("gzip"),
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Error::Compressed("xz"),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Error::Compressed("zstd"),
            [0xc2, 0, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, 0x9d, 0, ..] => {
                Error::WideBytes("TI C2000")
            }
            [b':', rest @ ..] if is_hex(rest) => image("an Intel HEX image"),
            [b'S', b'0'..=b'3', rest @ ..] if is_hex(rest) => image("an S-record image"),
            [b'U', b'F', b'2', b'\n', ..] => image("a UF2 image"),
            _ if bytes.starts_with(b"Microsoft C/C++ MSF") => Error::CodeView,
            _ if path.extension().is_some_and(|e| e.eq_ignore_ascii_case("bin")) => {
                image("a raw flash image")
            }
            _ => Error::NotABinary,
        }
    }
}
