//! The object files within a file: archives, thin archives, universal binaries and dSYM bundles.
//!
//! Containers nest in one way only: each architecture of a Mach-O universal binary may be an `ar`
//! archive. [`object_files`] flattens both levels into one list. A thin archive holds only paths,
//! relative to its own folder, which the caller opens.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use object::FileKind;
use object::read::archive::ArchiveFile;
use object::read::macho::{FatArch, MachOFatFile32, MachOFatFile64};

use crate::problem::Cause;
use crate::text::clean;

/// A Java class file has the magic number of a universal binary, and then its version, which is at
/// least 45, where the count of architectures would be.
const MOST_ARCHITECTURES: usize = 32;

/// One object file.
pub(crate) enum ObjectFile<'a> {
    /// The whole file, or one architecture of a universal binary.
    Whole(&'a [u8]),
    /// A member of an archive, with its name.
    Archived(String, &'a [u8]),
    /// A file that a thin archive names.
    Elsewhere(PathBuf),
}

/// The object files in `bytes`, the contents of `path`. A file that is no container gives itself.
pub(crate) fn object_files<'a>(path: &Path, bytes: &'a [u8]) -> Result<Vec<ObjectFile<'a>>, Cause> {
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

/// The bytes of each architecture of a universal binary.
fn slices<'a>(architectures: &[impl FatArch], bytes: &'a [u8]) -> Result<Vec<&'a [u8]>, Cause> {
    if architectures.len() > MOST_ARCHITECTURES {
        return Err(Cause::NotABinary);
    }
    Ok(architectures
        .iter()
        .map(|architecture| architecture.data(bytes))
        .collect::<Result<_, _>>()?)
}

/// The DWARF file inside a dSYM bundle, which is a folder. Any other path is returned unchanged.
pub(crate) fn resolve_bundle(path: &Path) -> PathBuf {
    let files = (path.extension() == Some(OsStr::new("dSYM")))
        .then(|| path.join("Contents/Resources/DWARF").read_dir());
    let files = files.into_iter().flatten().flatten().flatten().map(|entry| entry.path());
    files.max().unwrap_or_else(|| path.to_owned())
}
