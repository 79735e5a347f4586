//! A snapshot as text. `docs/gate.md` describes the format, which every later release must read.
//!
//! People commit this file and review its changes, so it has one line for each type, member and
//! variable: adding a member shows in `git diff` as a few lines. Fields are separated by tabs,
//! since type names hold spaces and commas but never a tab.
//!
//! Reading forgives what editors and git do to text: CRLF, a byte-order mark and blank lines.
//! Any other damage is an error, since a type that went missing from the baseline would look new,
//! and could then grow without failing the check.

use std::io::{self, Write};
use std::path::Path;

use super::LockfileError;
use crate::compare::{MemberEntry, Snapshot, Totals, TypeEntry, VariableEntry};
use crate::text::{clean, edited, or_unknown};
use crate::units::Bits;

/// The first field of the first line. The second is the version.
const MAGIC: &str = "holes-snapshot";
/// The version that is written, and the newest that can be read.
pub(super) const VERSION: u64 = 1;
/// The first fields of the lines that a whole file has once each, in this order.
const REQUIRED: [&str; 5] = [MAGIC, "abi", "ram", "rom", "end"];
/// How the lines start that git writes around a merge conflict.
const CONFLICT_MARKERS: [&str; 4] = ["<<<<<<<", "=======", ">>>>>>>", "|||||||"];

/// Whether a file is a snapshot, however old, new or damaged.
pub(crate) fn is_snapshot(bytes: &[u8]) -> bool {
    version_of(bytes).is_some()
}

/// The version on a snapshot's first line, 0 if the number is damaged, or `None` if the file is no
/// snapshot. A conflict marker before that line is skipped, so that the conflict gets reported.
fn version_of(bytes: &[u8]) -> Option<u64> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(512)]);
    let mut lines = start.lines().map(|line| line.trim_start_matches(['\u{feff}', ' ', '\t']));
    let first = lines.find(|line| !line.is_empty() && !line.starts_with("<<<<<<<"))?;
    Some(first.strip_prefix(MAGIC)?.trim().parse().unwrap_or(0))
}

/// Fails on a snapshot in a later format, which this release would misread or downgrade.
pub(super) fn refuse_newer(path: &Path, bytes: &[u8]) -> Result<(), LockfileError> {
    match version_of(bytes).filter(|&version| version > VERSION) {
        Some(version) => Err(LockfileError::Newer { path: path.into(), version }),
        None => Ok(()),
    }
}

/// Writes a snapshot as text.
pub(crate) fn write(snapshot: &Snapshot, out: &mut dyn Write) -> io::Result<()> {
    let number = |value: Option<u64>| or_unknown(value, |value| value.to_string());
    writeln!(out, "{MAGIC}\t{VERSION}\nabi\t{}", snapshot.abis.join("\t"))?;
    for (name, totals) in [("ram", snapshot.ram), ("rom", snapshot.rom)] {
        writeln!(out, "{name}\tsize {}\tpadding {}", totals.size, totals.padding)?;
    }
    let end_line = |out: &mut dyn Write, holds: &Option<String>| match holds {
        Some(inner) => writeln!(out, "\tholds {inner}"),
        None => writeln!(out),
    };
    for entry in &snapshot.types {
        writeln!(
            out,
            "\n{}\t{}\tsize {}\talign {}",
            entry.keyword,
            entry.name,
            number(entry.size),
            number(entry.align)
        )?;
        for member in &entry.members {
            match (member.offset, member.size) {
                (Some(offset), Some(width)) if member.bitfield => {
                    write!(out, "\t{}:{}\t:{}", offset.bytes(), offset.bit(), width.get())?
                }
                (offset, size) => write!(
                    out,
                    "\t{}\t{}",
                    number(offset.map(Bits::bytes)),
                    number(size.map(Bits::bytes))
                )?,
            }
            write!(out, "\t{}\t{}", member.name, member.ty)?;
            end_line(out, &member.holds)?;
        }
        if let Some((size, order)) = &entry.best {
            writeln!(out, "\tbest\t{size}\t{}", order.join("\t"))?;
        }
    }
    writeln!(out)?;
    for variable in &snapshot.variables {
        write!(
            out,
            "variable\t{}\t{}\t{}\t{}",
            variable.name, variable.size, variable.storage, variable.ty
        )?;
        end_line(out, &variable.holds)?;
    }
    writeln!(out, "end")
}

/// Reads the text of a snapshot. `path` only names the file in errors.
pub(crate) fn parse(path: &Path, bytes: &[u8]) -> Result<Snapshot, LockfileError> {
    refuse_newer(path, bytes)?;
    let text =
        edited(bytes).map_err(|cause| LockfileError::NotText { path: path.into(), cause })?;
    let mut snapshot = Snapshot::default();
    let mut required_seen = Vec::new();
    let mut fields = Vec::new();
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        if line.is_empty() {
            continue;
        }
        if CONFLICT_MARKERS.iter().any(|marker| line.starts_with(marker)) {
            return Err(LockfileError::Conflict { path: path.into(), line: number });
        }
        fields.clear();
        fields.extend(line.split('\t'));
        // Nothing follows `end`, and the version is on the first line and no other.
        let is_in_place = required_seen.last() != Some(&"end")
            && (fields[0] == MAGIC) == required_seen.is_empty();
        if !is_in_place || add_line(&mut snapshot, &fields).is_none() {
            return Err(LockfileError::BadLine { path: path.into(), line: number });
        }
        required_seen.extend(REQUIRED.into_iter().find(|word| *word == fields[0]));
    }
    if required_seen != REQUIRED {
        return Err(LockfileError::Truncated { path: path.into() });
    }
    Ok(snapshot)
}

/// Adds one line to the snapshot, or returns `None` if the line is malformed.
fn add_line(snapshot: &mut Snapshot, fields: &[&str]) -> Option<()> {
    match *fields {
        [MAGIC, "1"] | ["end"] => {}
        ["abi", ref names @ ..] => snapshot.abis = names.iter().map(|name| text(name)).collect(),
        [memory @ ("ram" | "rom"), size, padding] => {
            let totals = Totals {
                size: size.strip_prefix("size ")?.parse().ok()?,
                padding: padding.strip_prefix("padding ")?.parse().ok()?,
            };
            *(if memory == "ram" { &mut snapshot.ram } else { &mut snapshot.rom }) = totals;
        }
        [keyword @ ("struct" | "class" | "union" | "enum"), name, size, align] => {
            let (size, align) = (
                number_or_unknown(size.strip_prefix("size ")?)?,
                number_or_unknown(align.strip_prefix("align ")?)?,
            );
            snapshot.types.push(TypeEntry {
                name: text(name),
                keyword: keyword.into(),
                size,
                align,
                ..TypeEntry::default()
            });
        }
        ["best", size, ref order @ ..] => {
            snapshot.types.last_mut()?.best =
                Some((size.parse().ok()?, order.iter().map(|name| text(name)).collect()))
        }
        ["variable", name, size, storage @ ("RAM" | "ROM" | "RAM+ROM"), ty, ref rest @ ..] => {
            snapshot.variables.push(VariableEntry {
                name: text(name),
                ty: text(ty),
                size: size.parse().ok()?,
                storage: storage.into(),
                holds: holds(rest)?,
            });
        }

        [offset, size, name, ty, ref rest @ ..] => {
            let (offset, size, bitfield) = member_place(offset, size)?;
            snapshot.types.last_mut()?.members.push(MemberEntry {
                name: text(name),
                offset,
                size,
                bitfield,
                ty: text(ty),
                holds: holds(rest)?,
            });
        }
        _ => return None,
    }
    Some(())
}

/// A member's offset and size, and whether it is a bitfield. A bitfield has `byte:bit` and
/// `:width` where other members have two counts of bytes.
fn member_place(offset: &str, size: &str) -> Option<(Option<Bits>, Option<Bits>, bool)> {
    if let (Some((byte, bit)), Some(width)) = (offset.split_once(':'), size.strip_prefix(':')) {
        let offset = Bits::from_bytes(byte.parse().ok()?) + Bits::new(bit.parse().ok()?);
        return Some((Some(offset), Some(Bits::new(width.parse().ok()?)), true));
    }
    let (offset, size) = (number_or_unknown(offset)?, number_or_unknown(size)?);
    Some((offset.map(Bits::from_bytes), size.map(Bits::from_bytes), false))
}

/// A name, with control characters escaped: the file may have been edited by anyone.
fn text(field: &str) -> String {
    clean(field.as_bytes()).into_owned()
}

/// `Some(None)` for `?`, and `None` for a field that is neither `?` nor a number.
fn number_or_unknown(field: &str) -> Option<Option<u64>> {
    if field == "?" { Some(None) } else { field.parse().ok().map(Some) }
}

/// The optional last field, `holds NAME`: `Some(None)` if it is absent, `None` if it is malformed.
fn holds(rest: &[&str]) -> Option<Option<String>> {
    match rest {
        [] => Some(None),
        [field] => field.strip_prefix("holds ").map(|name| Some(text(name))),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADER: &str =
        "holes-snapshot\t1\nabi\tarm\nram\tsize 8\tpadding 3\nrom\tsize 0\tpadding 0\n";

    fn parsed(after_header: &str) -> Result<Snapshot, LockfileError> {
        parse(Path::new("holes.lock"), format!("{HEADER}{after_header}").as_bytes())
    }

    /// `testdata/stored` holds what users have committed. It is never regenerated.
    #[test]
    fn version_1_files_open_whole() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/stored/version-1.lock");
        let stored = std::fs::read(&path).unwrap();
        let mut written = Vec::new();
        write(&parse(&path, &stored).unwrap(), &mut written).unwrap();
        assert_eq!(String::from_utf8(written), String::from_utf8(stored));
    }

    #[test]
    fn the_version_is_found_behind_what_editors_and_git_add() {
        assert_eq!(version_of(b"holes-snapshot\t1\n"), Some(1));
        assert_eq!(version_of("\u{feff}\r\n  holes-snapshot    7\r\n".as_bytes()), Some(7));
        assert_eq!(version_of(b"<<<<<<< HEAD\nholes-snapshot\t2\n"), Some(2));
        assert_eq!(version_of(b"holes-snapshot\tone\n"), Some(0));
    }

    #[test]
    fn other_files_have_no_version() {
        for bytes in [&b""[..], b"\x7fELF\x02\x01\xff", b"# notes\nholes-snapshot\t1\n"] {
            assert_eq!(version_of(bytes), None);
        }
    }

    #[test]
    fn members_are_placed_in_bytes_and_bitfields_in_bits() {
        let bits = |count| Some(Bits::new(count));
        assert_eq!(member_place("4", "2"), Some((bits(32), bits(16), false)));
        assert_eq!(member_place("8:1", ":3"), Some((bits(65), bits(3), true)));
        assert_eq!(member_place("?", "1"), Some((None, bits(8), false)));
        assert_eq!(member_place("8:1", "3"), None);
    }

    #[test]
    fn a_line_out_of_place_is_refused_by_its_number() {
        assert!(parsed("end\n").is_ok());
        assert!(matches!(parsed(""), Err(LockfileError::Truncated { .. })));
        // A member of no type, a line after the last, and a second version.
        for lines in ["\n\t0\t1\tc\tchar\nend\n", "end\nend\n", "\nholes-snapshot\t1\nend\n"] {
            assert!(matches!(parsed(lines), Err(LockfileError::BadLine { line: 6, .. })));
        }
    }
}
