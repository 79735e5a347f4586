//! Finding debug information that is kept in another file.
//!
//! A binary can point to another file in four ways:
//!
//! - A stripped binary has a build id or a `.gnu_debuglink` (the GDB manual, "Debugging Information
//!   in Separate Files"), or on macOS a UUID that its dSYM bundle shares.
//! - dwz moves the entries that several binaries share to a supplement (DWARF 5, "DWARF
//!   Supplementary Object Files").
//! - With `-gsplit-dwarf`, each unit names a `.dwo` file (DWARF 5, "Split DWARF Object Files").
//! - The `.dwo` files may be gathered in a `.dwp` package (DWARF 5, "DWARF Package Files").
//!
//! The right name is not enough, since a file left from an earlier build would give plausible but
//! wrong layouts. A candidate must also have the id or checksum that the binary expects. A package
//! has none of its own; the units in it are looked up by theirs.

use std::path::{Path, PathBuf};

use object::Object;

use super::{Binary, Mapped, ObjectFile, object_files, resolve_bundle};
use crate::problem::Cause;
use crate::text::{clean, shown};

/// Where distributions install debug files.
const SYSTEM_FOLDER: &str = "/usr/lib/debug";

/// A debug file that was found, and is kept mapped.
pub(crate) struct Found {
    path: PathBuf,
    mapped: Mapped,
    /// The index of the architecture that matched, if the file is a universal binary; otherwise 0.
    member: usize,
}

impl Found {
    /// Parses the file. An error names it, since the user did not.
    pub(crate) fn binary(&self) -> Result<Binary<'_>, Cause> {
        let parsed = object_files(&self.path, &self.mapped).and_then(|members| {
            match members.get(self.member) {
                Some(&ObjectFile::Whole(bytes)) => Binary::parse(&self.path, &self.mapped, bytes),
                _ => Err(Cause::NotABinary),
            }
        });
        parsed.map_err(|error| error.within(&self.path))
    }
}

/// A search for debug files: beside the binary, in the user's folders, and in the system's.
#[derive(Clone, Copy)]
pub(crate) struct DebugSearch<'a> {
    /// The folders given with `--debug-dir`.
    pub folders: &'a [PathBuf],
}

impl DebugSearch<'_> {
    /// The file that holds the DWARF of a binary that has none.
    pub(crate) fn debug_file(&self, binary: &Binary<'_>) -> Result<Found, Cause> {
        let file = &binary.file;
        if let Some(uuid) = file.mach_uuid()? {
            let places = self
                .beside(binary, &with_suffix(binary.path, ".dSYM"))
                .map(|bundle| resolve_bundle(&bundle));
            return first_match(places, |other| other.file.mach_uuid() == Ok(Some(uuid)))?
                .ok_or_else(|| binary.why_no_units());
        }
        let (id, link) = (file.build_id()?, file.gnu_debuglink()?);
        let linked = link.iter().flat_map(|&(name, _)| {
            let name = path_of(name);
            let folder = binary.path.canonicalize().unwrap_or_default().with_file_name("");
            let mirrored: Vec<_> = self
                .roots()
                .map(|root| root.join(folder.strip_prefix("/").unwrap_or(&folder)).join(&name))
                .collect();
            [folder.join(&name), folder.join(".debug").join(&name)]
                .into_iter()
                .chain(self.beside(binary, &name))
                .chain(mirrored)
        });
        let is_same_build = |other: &Binary<'_>| match (id, other.file.build_id(), link) {
            (Some(id), Ok(Some(other)), _) => id == other,
            (_, _, link) => link.is_some_and(|(_, expected)| crc(other.bytes) == expected),
        };
        match (first_match(self.by_build_id(id).chain(linked), is_same_build)?, link) {
            (Some(found), _) => Ok(found),
            (None, Some((name, _))) => Err(Cause::Missing(clean(name).into_owned())),
            (None, None) => Err(binary.why_no_units()),
        }
    }

    /// The supplement that dwz moved shared entries to, or `None` if the binary names none. The
    /// link is in GNU's `.gnu_debugaltlink` or in DWARF 5's `.debug_sup`.
    pub(crate) fn supplement(&self, binary: &Binary<'_>) -> Result<Option<Found>, Cause> {
        let standard = supplement_link(binary)?;
        let (name, id) = match (binary.file.gnu_debugaltlink()?, &standard) {
            (Some((name, id)), _) => (path_of(name), id),
            (None, Some((name, id))) if !name.as_os_str().is_empty() => (name.clone(), &id[..]),
            _ => return Ok(None),
        };
        let real = binary.path.canonicalize().unwrap_or_default().with_file_name("").join(&name);
        let moved = name
            .strip_prefix(SYSTEM_FOLDER)
            .into_iter()
            .flat_map(|rest| self.folders.iter().map(move |f| f.join(rest)));
        let places = [real]
            .into_iter()
            .chain(moved)
            .chain(self.beside(binary, &name))
            .chain(self.by_build_id(Some(id)));
        let is_wanted = |other: &Binary<'_>| {
            other.file.build_id() == Ok(Some(id))
                || matches!(supplement_link(other), Ok(Some((_, other))) if other == id)
        };
        first_match(places, is_wanted)?.map(Some).ok_or_else(|| Cause::Missing(shown(&name)))
    }

    /// The `.dwp` package of a binary.
    pub(crate) fn package(&self, binary: &Binary<'_>) -> Result<Option<Found>, Cause> {
        first_match(self.beside(binary, &with_suffix(binary.path, ".dwp")), |_| true)
    }

    /// The `.dwo` file of a unit. `folder` and `name` are the compilation directory and the file
    /// name that the unit records, and `is_wanted` checks a candidate's id.
    pub(crate) fn split_file(
        &self,
        binary: &Binary<'_>,
        folder: &[u8],
        name: &[u8],
        is_wanted: impl Fn(&Binary<'_>) -> bool,
    ) -> Result<Found, Cause> {
        let name = path_of(name);
        let recorded = path_of(folder).join(&name);
        let home = binary.path.with_file_name("");
        let places = [home.join(&recorded), home.join(&name), recorded.clone()].into_iter();
        let places = places
            .chain(self.folders.iter().map(|folder| folder.join(&name)))
            .chain(self.beside(binary, &name));
        first_match(places, is_wanted)?
            .ok_or_else(|| Cause::Missing(format!("a .dwo file ({})", shown(&recorded))))
    }

    /// The folders that are laid out like [`SYSTEM_FOLDER`], the user's first.
    fn roots(&self) -> impl Iterator<Item = &Path> {
        self.folders.iter().map(PathBuf::as_path).chain([Path::new(SYSTEM_FOLDER)])
    }

    /// The places to try for the file name that `path` ends in: beside the binary, then in each of
    /// the user's folders.
    fn beside(&self, binary: &Binary<'_>, path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        let name = path.file_name().unwrap_or_default();
        let places: Vec<_> = self.folders.iter().map(|folder| folder.join(name)).collect();
        [binary.path.with_file_name(name)].into_iter().chain(places)
    }

    /// `.build-id/ab/cdef.debug` under each root, for the id `abcdef`.
    fn by_build_id(&self, id: Option<&[u8]>) -> impl Iterator<Item = PathBuf> {
        let hex: String = id.unwrap_or_default().iter().map(|byte| format!("{byte:02x}")).collect();
        let name =
            hex.split_at_checked(2).map(|(head, tail)| format!(".build-id/{head}/{tail}.debug"));
        self.roots().filter_map(move |root| Some(root.join(name.as_ref()?)))
    }
}

/// The first file in `places` that has debug sections and that `is_wanted` accepts. If the only
/// candidates are from another build or unreadable, the first such problem is the error, which
/// helps more than "not found".
fn first_match(
    places: impl Iterator<Item = PathBuf>,
    is_wanted: impl Fn(&Binary<'_>) -> bool,
) -> Result<Option<Found>, Cause> {
    let mut failure = None;
    for path in places.filter(|path| path.is_file()) {
        let mut found = Found {
            mapped: Mapped::open(&path).map_err(|error| error.within(&path))?,
            path,
            member: 0,
        };
        for member in 0..object_files(&found.path, &found.mapped).map_or(1, |members| members.len())
        {
            found.member = member;
            let verdict =
                found.binary().map(|binary| (binary.sections.is_empty(), is_wanted(&binary)));
            match verdict {
                Ok((true, _)) => {}
                Ok((_, true)) => return Ok(Some(found)),
                Ok((_, false)) => failure = failure.or(Some(Cause::Stale(shown(&found.path)))),
                Err(error) => failure = failure.or(Some(error)),
            }
        }
    }
    failure.map_or(Ok(None), Err)
}

/// The file name and checksum in DWARF 5's `.debug_sup`. The section holds a 2-byte version, a
/// 1-byte flag, a name ending in NUL, the checksum's length, and the checksum. The length is a
/// ULEB128, and is taken to be one byte.
fn supplement_link(binary: &Binary<'_>) -> Result<Option<(PathBuf, Vec<u8>)>, Cause> {
    let Some(section) = binary.section("sup", false) else { return Ok(None) };
    let bytes = binary.load(section)?;
    let mut parts = bytes.get(3..).unwrap_or_default().splitn(2, |&byte| byte == 0);
    match (parts.next(), parts.next()) {
        (Some(name), Some([_, checksum @ ..])) => Ok(Some((path_of(name), checksum.to_vec()))),
        _ => Err(Cause::Damaged(".debug_sup is cut short".into())),
    }
}

fn path_of(bytes: &[u8]) -> PathBuf {
    PathBuf::from(&*String::from_utf8_lossy(bytes))
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The CRC-32 that `.gnu_debuglink` records of the whole debug file.
fn crc(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}
