//! The snapshot file, `holes.lock`: saving it safely, and what can be wrong with it. The text
//! itself is written and parsed in `format`.
//!
//! Saving does not simply create the file and write to it. An interrupted run would leave half a
//! baseline, so the text goes to a temporary file that is then renamed. And since `--baseline` may
//! name a binary, `--update` could destroy one, so only a snapshot or an empty file is replaced.

mod format;

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use self::format::{VERSION, refuse_newer};
pub(crate) use self::format::{is_snapshot, parse, write};
use crate::compare::Snapshot;
use crate::load::object::Mapped;
use crate::text::shown;

const RETAKE: &str = "Restore it from version control, or take it again with holes snapshot";

/// Why a snapshot file cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages are the documentation")]
pub(crate) enum LockfileError {
    #[error(
        "{} is a version {version} snapshot, and this holes knows up to version {VERSION}. \
         Upgrade holes",
        shown(.path)
    )]
    Newer { path: PathBuf, version: u64 },
    #[error("{} {cause}", shown(.path))]
    NotText { path: PathBuf, cause: &'static str },
    #[error(
        "{} has a merge conflict at line {line}. Take it again with holes snapshot",
        shown(.path)
    )]
    Conflict { path: PathBuf, line: usize },
    #[error(
        "{} has a line that cannot be read, line {line}; its fields are separated by tabs. \
         {RETAKE}",
        shown(.path)
    )]
    BadLine { path: PathBuf, line: usize },
    #[error("{} is truncated: it lacks its header or its last line. {RETAKE}", shown(.path))]
    Truncated { path: PathBuf },
    #[error(
        "{} exists and is not a snapshot, so it was left alone. Choose another path",
        shown(.path)
    )]
    NotASnapshot { path: PathBuf },
    #[error("{} cannot be written: {error}. Check the folder and its permissions", shown(.path))]
    Unwritable { path: PathBuf, error: io::Error },
}

/// Writes a snapshot to `path` in one step. A file that is already there is replaced only if it is
/// empty, or is a snapshot in a format no newer than this release's.
pub(crate) fn save(snapshot: &Snapshot, path: &Path) -> Result<(), LockfileError> {
    // Renaming onto a symbolic link would replace the link, so write to the file that it points to.
    let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    match real.exists().then(|| Mapped::open(&real)) {
        Some(Ok(old)) if old.is_empty() || is_snapshot(&old) => refuse_newer(path, &old)?,
        Some(_) => return Err(LockfileError::NotASnapshot { path: path.into() }),
        None => {}
    }
    replace(snapshot, &real).map_err(|error| LockfileError::Unwritable { path: path.into(), error })
}

/// Writes a temporary file and renames it to `path`, keeping the permissions of the old file.
fn replace(snapshot: &Snapshot, path: &Path) -> io::Result<()> {
    // A rename cannot cross file systems, so the temporary file goes in the same folder.
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    // `create_new` gives the usual permissions; tempfile's own files are for their owner alone.
    let mut file = tempfile::Builder::new()
        .prefix(".holes")
        .make_in(folder.unwrap_or(Path::new(".")), |path| File::create_new(path))?;
    let mut out = BufWriter::with_capacity(1 << 16, file.as_file_mut());
    write(snapshot, &mut out)?;
    out.into_inner()?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.persist(path)?;
    Ok(())
}
