//! A snapshot as text. `docs/gate.md` describes the format, which every later release must read.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::Error;
use crate::compare::{MemberEntry, Snapshot, Totals, TypeEntry, VariableEntry};
use crate::load::object::Mapped;
use crate::text::{clean, edited, or_unknown, shown};
use crate::units::Bits;

const MAGIC: &str = "holes-snapshot";
const VERSION: u64 = 1;
const RETAKE: &str = "Restore it from version control, or take it again with holes snapshot";

fn number(value: Option<u64>) -> String {
    or_unknown(value, |value| value.to_string())
}

/// The version of a snapshot, or 0 if that is damaged. A merge conflict may come before its first line.
fn version_of(bytes: &[u8]) -> Option<u64> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(512)]);
    let mut lines = start.lines().map(|line| line.trim_start_matches(['\u{feff}', ' ', '\t']));
    let first = lines.find(|line| !line.is_empty() && !line.starts_with("<<<<<<<"))?;
    Some(first.strip_prefix(MAGIC)?.trim().parse().unwrap_or(0))
}

fn refuse_newer(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    match version_of(bytes).filter(|&version| version > VERSION) {
        Some(version) => Err(Error(format!(
            "{} is a version {version} snapshot, and this holes knows up to version {VERSION}. Upgrade holes",
            shown(path)
        ))),
        None => Ok(()),
    }
}

impl Snapshot {
    /// Whether a file is a snapshot, however old, new or damaged.
    pub fn is_in(bytes: &[u8]) -> bool {
        version_of(bytes).is_some()
    }

    /// Writes it as text.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{MAGIC}\t{VERSION}\nabi\t{}", self.abis.join("\t"))?;
        for (name, totals) in [("ram", self.ram), ("rom", self.rom)] {
            writeln!(out, "{name}\tsize {}\tpadding {}", totals.size, totals.padding)?;
        }
        let end_line = |out: &mut dyn Write, holds: &Option<String>| match holds {
            Some(inner) => writeln!(out, "\tholds {inner}"),
            None => writeln!(out),
        };
        for entry in &self.types {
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
        for variable in &self.variables {
            write!(
                out,
                "variable\t{}\t{}\t{}\t{}",
                variable.name, variable.size, variable.storage, variable.ty
            )?;
            end_line(out, &variable.holds)?;
        }
        writeln!(out, "end")
    }

    /// Replaces a file in one step, unless it is something other than a snapshot that this version could read.
    pub fn save(&self, path: &Path) -> Result<(), Error> {
        let failed = |error: &dyn std::fmt::Display| {
            Error(format!(
                "{} cannot be written: {error}. Check the folder and its permissions",
                shown(path)
            ))
        };
        // Through a symbolic link, so that the link stays.
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        match real.exists().then(|| Mapped::open(&real)) {
            Some(Ok(old)) if old.is_empty() || Snapshot::is_in(&old) => refuse_newer(path, &old)?,
            Some(_) => {
                return Err(Error(format!(
                    "{} exists and is not a snapshot, so it was left alone. Choose another path",
                    shown(path)
                )));
            }
            None => {}
        }
        let write = || {
            let folder = real
                .parent()
                .filter(|folder| !folder.as_os_str().is_empty())
                .unwrap_or(Path::new("."));
            let mut file = tempfile::Builder::new()
                .prefix(".holes")
                .make_in(folder, |path| std::fs::File::create_new(path))?;
            let mut out = BufWriter::with_capacity(1 << 16, file.as_file_mut());
            self.write(&mut out)?;
            out.into_inner()?;
            if let Ok(old) = real.metadata() {
                file.as_file().set_permissions(old.permissions())?;
            }
            io::Result::Ok(file.persist(&real)?)
        };
        write().map(drop).map_err(|error| failed(&error))
    }

    /// Reads the text of a snapshot. `path` names it in errors.
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Snapshot, Error> {
        let fail = |cause: String| Error(format!("{} {cause}", shown(path)));
        refuse_newer(path, bytes)?;
        let text = edited(bytes).map_err(|cause| fail(cause.into()))?;
        let mut snapshot = Snapshot::default();
        let mut seen = Vec::new();
        let mut fields = Vec::new();
        for (index, line) in text
            .lines()
            .enumerate()
            .map(|(index, line)| (index + 1, line.trim()))
            .filter(|(_, line)| !line.is_empty())
        {
            if ["<<<<<<<", "=======", ">>>>>>>", "|||||||"]
                .iter()
                .any(|marker| line.starts_with(marker))
            {
                return Err(fail(format!(
                    "has a merge conflict at line {index}. Take it again with holes snapshot"
                )));
            }
            fields.clear();
            fields.extend(line.split('\t'));
            let is_in_place =
                seen.last() != Some(&"end") && (fields[0] == MAGIC) == seen.is_empty();
            if !is_in_place || snapshot.add(&fields).is_none() {
                return Err(fail(format!(
                    "has a line that cannot be read, line {index}; its fields are separated by tabs. {RETAKE}"
                )));
            }
            seen.extend(
                [MAGIC, "abi", "ram", "rom", "end"].into_iter().find(|word| *word == fields[0]),
            );
        }
        match seen == [MAGIC, "abi", "ram", "rom", "end"] {
            true => Ok(snapshot),
            false => {
                Err(fail(format!("is truncated: it lacks its header or its last line. {RETAKE}")))
            }
        }
    }

    fn add(&mut self, fields: &[&str]) -> Option<()> {
        let text = |field: &str| clean(field.as_bytes()).into_owned();
        let known = |field: &str| {
            if field == "?" { Some(None) } else { field.parse::<u64>().ok().map(Some) }
        };
        let held = |rest: &[&str]| match rest {
            [] => Some(None),
            [field] => field.strip_prefix("holds ").map(|name| Some(text(name))),
            _ => None,
        };
        match *fields {
            [MAGIC, "1"] | ["end"] => {}
            ["abi", ref names @ ..] => self.abis = names.iter().map(|name| text(name)).collect(),
            [memory @ ("ram" | "rom"), size, padding] => {
                let totals = Totals {
                    size: size.strip_prefix("size ")?.parse().ok()?,
                    padding: padding.strip_prefix("padding ")?.parse().ok()?,
                };
                *(if memory == "ram" { &mut self.ram } else { &mut self.rom }) = totals;
            }
            [keyword @ ("struct" | "class" | "union" | "enum"), name, size, align] => {
                let (size, align) =
                    (known(size.strip_prefix("size ")?)?, known(align.strip_prefix("align ")?)?);
                self.types.push(TypeEntry {
                    name: text(name),
                    keyword: keyword.into(),
                    size,
                    align,
                    ..TypeEntry::default()
                });
            }
            ["best", size, ref order @ ..] => {
                self.types.last_mut()?.best =
                    Some((size.parse().ok()?, order.iter().map(|name| text(name)).collect()))
            }
            ["variable", name, size, storage @ ("RAM" | "ROM" | "RAM+ROM"), ty, ref rest @ ..] => {
                self.variables.push(VariableEntry {
                    name: text(name),
                    ty: text(ty),
                    size: size.parse().ok()?,
                    storage: storage.into(),
                    holds: held(rest)?,
                });
            }
            [offset, size, name, ty, ref rest @ ..] => {
                let (offset, size, bitfield) =
                    match (offset.split_once(':'), size.strip_prefix(':')) {
                        (Some((byte, bit)), Some(width)) => (
                            Some(
                                Bits::from_bytes(byte.parse().ok()?) + Bits::new(bit.parse().ok()?),
                            ),
                            Some(Bits::new(width.parse().ok()?)),
                            true,
                        ),
                        _ => (
                            known(offset)?.map(Bits::from_bytes),
                            known(size)?.map(Bits::from_bytes),
                            false,
                        ),
                    };
                self.types.last_mut()?.members.push(MemberEntry {
                    name: text(name),
                    offset,
                    size,
                    bitfield,
                    ty: text(ty),
                    holds: held(rest)?,
                });
            }
            _ => return None,
        }
        Some(())
    }
}
