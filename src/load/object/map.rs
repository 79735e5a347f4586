//! Bytes in memory: mapped files, and buffers for sections that must be inflated or patched.
//!
//! Files are mapped, not read, so that code and other sections that holes never looks at cost
//! nothing. But a page that was touched stays resident, and debug sections run to gigabytes. So
//! readers release the parts that they have finished with, and the system drops those pages.

use std::fs::{self, File};
use std::io::Read;
use std::ops::Deref;
use std::path::Path;

use memmap2::{Mmap, MmapMut};

use crate::problem::Cause;

/// The most that is read from a pipe, which cannot be mapped and may never end.
const MOST_PIPED: u64 = 1 << 30;
/// The size of a huge page on x86-64 and most AArch64 systems.
const HUGE_PAGE: usize = 2 << 20;

/// The contents of a file.
pub(crate) enum Mapped {
    /// A regular file.
    File(Mmap),
    /// A pipe.
    Pipe(Vec<u8>),
}

impl Mapped {
    /// Opens a file that the user named, which may be a pipe, as in `holes <(zcat app.elf.gz)`.
    pub(crate) fn open_named(path: &Path) -> Result<Mapped, Cause> {
        #[cfg(unix)]
        if std::os::unix::fs::FileTypeExt::is_fifo(&fs::metadata(path)?.file_type()) {
            let mut bytes = Vec::new();
            if File::open(path)?.take(MOST_PIPED).read_to_end(&mut bytes)? as u64 == MOST_PIPED {
                return Err(Cause::NotAFile("a pipe that carries 1 GiB or more"));
            }
            return Ok(Mapped::Pipe(bytes));
        }
        Mapped::open(path)
    }

    /// Opens a regular file. Paths that come from inside a binary are opened this way, so that one
    /// that names a pipe or a device cannot make holes wait for ever.
    pub(crate) fn open(path: &Path) -> Result<Mapped, Cause> {
        let metadata = fs::metadata(path)?;
        if !metadata.is_file() {
            return Err(Cause::NotAFile(if metadata.is_dir() {
                "a directory"
            } else {
                "not a regular file"
            }));
        }
        // SAFETY: the mapping is only read. As with a linker, the file must not be rewritten during
        // the run.
        Ok(Mapped::File(unsafe { Mmap::map(&File::open(path)?)? }))
    }

    /// Lets the system drop the pages of `part`, a slice of this file that has been read. Reading
    /// it again still works, but is slower.
    pub(crate) fn release(&self, part: &[u8]) {
        self.release_by(part, |offset| offset);
    }

    /// Like [`Mapped::release`], for one of many neighbouring parts that are read in turn.
    ///
    /// Touching a page makes the kernel map its neighbours again, up to a huge page, so reading the
    /// next part would undo an exact release. This releases whole blocks instead, and stays one
    /// block behind the reader.
    pub(crate) fn release_behind(&self, part: &[u8]) {
        let block = (self.len() / 64).next_power_of_two().min(HUGE_PAGE);
        self.release_by(part, |offset| (offset / block).saturating_sub(1) * block);
    }

    /// Releases `part`, after `bound` has adjusted the file offset of each end. A range under 64
    /// KiB is not worth the system call.
    #[cfg_attr(not(unix), expect(unused_variables))]
    fn release_by(&self, part: &[u8], bound: impl Fn(usize) -> usize) {
        #[cfg(unix)]
        if let Mapped::File(map) = self
            && map.as_ptr_range().contains(&part.as_ptr())
        {
            let offset = part.as_ptr().addr() - map.as_ptr().addr();
            let (start, length) = (bound(offset), bound(offset + part.len()) - bound(offset));
            if length >= 1 << 16 {
                // SAFETY: the range lies in a read-only file mapping, whose pages come back
                // unchanged when next read.
                _ = unsafe {
                    map.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, start, length)
                };
            }
        }
    }
}

impl Deref for Mapped {
    type Target = [u8];
    fn deref(&self) -> &[u8] {
        match self {
            Mapped::File(map) => map,
            Mapped::Pipe(bytes) => bytes,
        }
    }
}

/// The contents of a section.
pub(crate) enum Bytes<'a> {
    /// The bytes in the mapped file, where they can be used unchanged.
    Borrowed(&'a [u8]),
    /// A small copy.
    Small(Vec<u8>),
    /// A large copy. It is mapped because a mapping that fails gives an error, whereas a `Vec` that
    /// cannot be allocated aborts the process.
    Large(MmapMut),
}

impl Default for Bytes<'_> {
    fn default() -> Self {
        Bytes::Borrowed(&[])
    }
}

impl Bytes<'_> {
    /// A buffer of `length` bytes that `fill` writes.
    pub(crate) fn filled(
        length: usize,
        fill: impl FnOnce(&mut [u8]) -> Result<(), Cause>,
    ) -> Result<Self, Cause> {
        if length < HUGE_PAGE {
            let mut bytes = vec![0; length];
            return fill(&mut bytes).map(|()| Bytes::Small(bytes));
        }
        let mut map = MmapMut::map_anon(length)
            .map_err(|_| Cause::Limit(format!("a section of {length} bytes")))?;
        fill(&mut map).map(|()| Bytes::Large(map))
    }
}

impl Deref for Bytes<'_> {
    type Target = [u8];
    fn deref(&self) -> &[u8] {
        match self {
            Bytes::Borrowed(bytes) => bytes,
            Bytes::Small(bytes) => bytes,
            Bytes::Large(map) => map,
        }
    }
}
