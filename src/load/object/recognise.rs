//! Naming a file that cannot be read, so that the message can say what to do about it.
//!
//! People point `holes` at the `.hex` beside their ELF file, or at a compressed kernel. "Not a
//! binary" would be true and no help, so the usual mistakes are told by their first bytes.

use std::path::Path;

use crate::problem::Cause;
use crate::text::shown;

impl From<object::Error> for Cause {
    fn from(error: object::Error) -> Cause {
        Cause::Damaged(error.to_string())
    }
}

/// What a file that `object` cannot parse really is, as far as its first bytes and its name tell.
pub(super) fn unreadable(path: &Path, bytes: &[u8]) -> Cause {
    // A flash image is usually made from an ELF file beside it, which the message then names.
    let image = |kind| {
        let sibling = ["elf", "axf", "out"].map(|extension| path.with_extension(extension));
        let sibling = sibling.iter().find(|sibling| sibling.is_file() && *sibling != path);
        Cause::FlashImage {
            kind,
            sibling: sibling.map_or(String::new(), |path| format!(": {}", shown(path))),
        }
    };
    let is_hex = |digits: &[u8]| digits.len() > 6 && digits[..6].iter().all(u8::is_ascii_hexdigit);
    match bytes {
        [] => Cause::NotAFile("empty"),
        [0x7f, b'E', b'L', b'F', ..] => {
            Cause::Damaged("its ELF header is cut short or corrupt".into())
        }
        // Bare bitcode, and bitcode in the wrapper that Apple's targets use.
        [b'B', b'C', 0xc0, 0xde, ..] | [0xde, 0xc0, 0x17, 0x0b, ..] => Cause::Bitcode,
        [0x1f, 0x8b, ..] => Cause::Compressed("gzip"),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => Cause::Compressed("xz"),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Cause::Compressed("zstd"),
        // TI's own COFF: version 2 (0xc2) first, and the C2800's target id (0x9d) at byte 20.
        [0xc2, 0, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, _, 0x9d, 0, ..] => {
            Cause::WideBytes("TI C2000")
        }
        [b':', rest @ ..] if is_hex(rest) => image("an Intel HEX image"),
        [b'S', b'0'..=b'3', rest @ ..] if is_hex(rest) => image("an S-record image"),
        [b'U', b'F', b'2', b'\n', ..] => image("a UF2 image"),
        // A PDB file.
        _ if bytes.starts_with(b"Microsoft C/C++ MSF") => Cause::CodeView,
        _ if path.extension().is_some_and(|e| e.eq_ignore_ascii_case("bin")) => {
            image("a raw flash image")
        }
        _ => Cause::NotABinary,
    }
}
