//! The object files within a file: archives, thin archives, universal binaries and dSYM bundles.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use object::FileKind;
use object::read::archive::ArchiveFile;
use object::read::macho::{FatArch, MachOFatFile32, MachOFatFile64};

use crate::problem::Cause;
use crate::text::clean;

/// One object file.
pub enum ObjectFile<'a> {
    /// The whole file, or one architecture of a universal binary.
    Whole(&'a [u8]),
    /// A member of an archive, with its name.
    Archived(String, &'a [u8]),
    /// A file that a thin archive names.
    Elsewhere(PathBuf),
}

/// The objects in a file.
pub fn object_files<'a>(path: &Path, bytes: &'a [u8]) -> Result<Vec<ObjectFile<'a>>, Cause> {
    let slices = match FileKind::parse(bytes) {
        Ok(FileKind::MachOFat32) => slices(MachOFatFile32::parse(bytes)?.arches(), bytes)?,
        Ok(FileKind::MachOFat64) => slices(MachOFatFile64::parse(bytes)?.arches(), bytes)?,
        _ => vec![bytes],
    };
    let mut members = Vec::new();
    for bytes in slices {
        if !bytes.starts_with(b"!<arch>\n") && !bytes.starts_with(b"!<thin>\n") {
            members.push(ObjectFile::Whole(bytes));
            continue;
        }
        for member in ArchiveFile::parse(bytes)?.members() {
            let member = member?;
            members.push(match member.is_thin() {
                true => ObjectFile::Elsewhere(
                    path.with_file_name("").join(&*String::from_utf8_lossy(member.name())),
                ),
                false => {
                    ObjectFile::Archived(clean(member.name()).into_owned(), member.data(bytes)?)
                }
            });
        }
    }
    Ok(members)
}

fn slices<'a>(architectures: &[impl FatArch], bytes: &'a [u8]) -> Result<Vec<&'a [u8]>, Cause> {
    if architectures.len() > 32 {
        return Err(Cause::NotABinary);
    }
    Ok(architectures
        .iter()
        .map(|architecture| architecture.data(bytes))
        .collect::<Result<_, _>>()?)
}

/// The DWARF file in a dSYM bundle; any other path as it is.
pub fn resolve_bundle(path: &Path) -> PathBuf {
    let files = (path.extension() == Some(OsStr::new("dSYM")))
        .then(|| path.join("Contents/Resources/DWARF").read_dir());
    let files = files.into_iter().flatten().flatten().flatten().map(|entry| entry.path());
    files.max().unwrap_or_else(|| path.to_owned())
}
