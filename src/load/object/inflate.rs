//! Decompressing a section, whole or a piece at a time.
//!
//! The formats are zlib and zstd (ELF gABI, "Section Compression"). `object` could decompress them,
//! but only all at once. A stream lets the DWARF reader start on the first units early, and keeps
//! the whole inflated section from being in memory.
//!
//! The inflated size comes from the section's header, and buffers are allocated by it. So it is
//! checked for plausibility first, and against the stream at the end.

use std::io::{self, Read};

use object::{CompressedData, CompressionFormat};
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

use super::Mapped;
use crate::problem::Cause;

/// A section may claim to inflate to this many times its size, plus [`ALLOWANCE`]. Real sections
/// inflate less than 30-fold.
const MOST_RATIO: u64 = 200;
/// Bytes that any section may claim beyond [`MOST_RATIO`], since a small one can be very
/// repetitive.
const ALLOWANCE: u64 = 32 << 20;
/// Each time this much has been inflated, the compressed pages read so far are released.
const RELEASE_STEP: usize = 2 << 20;

/// A compressed section being read.
pub(crate) struct Inflater<'a> {
    stream: Box<dyn Read + Send + 'a>,
    remaining: usize,
    mapped: &'a Mapped,
    /// The compressed bytes, within `mapped`.
    stored: &'a [u8],
}

impl<'a> Inflater<'a> {
    pub(super) fn new(mapped: &'a Mapped, section: CompressedData<'a>) -> Result<Self, Cause> {
        let (packed, claimed) = (section.data.len() as u64, section.uncompressed_size);
        let remaining =
            usize::try_from(claimed).ok().filter(|_| claimed <= packed * MOST_RATIO + ALLOWANCE);
        let remaining = remaining.ok_or_else(|| {
            Cause::Damaged(format!(
                "a compressed section of {packed} bytes claims to hold {claimed}"
            ))
        })?;
        let stream: Box<dyn Read + Send> = match section.format {
            CompressionFormat::Zlib => Box::new(flate2::bufread::ZlibDecoder::new(section.data)),
            CompressionFormat::Zstandard => Box::new(Frames { rest: section.data, frame: None }),
            _ => return Err(Cause::Damaged("a section is compressed in an unknown format".into())),
        };
        Ok(Inflater { stream, remaining, mapped, stored: section.data })
    }

    /// How many inflated bytes are still to come, according to the section's header.
    pub(crate) fn remaining(&self) -> usize {
        self.remaining
    }

    /// Fills `buffer` with the next bytes. It must be no longer than [`Inflater::remaining`].
    pub(crate) fn fill(&mut self, buffer: &mut [u8]) -> Result<(), Cause> {
        let damaged =
            |cause: &dyn std::fmt::Display| Cause::Damaged(format!("a compressed section {cause}"));
        let unreadable = |error: io::Error| {
            damaged(&format_args!("does not inflate as its header says ({error})"))
        };
        self.stream.read_exact(buffer).map_err(unreadable)?;
        let steps_left = self.remaining.div_ceil(RELEASE_STEP);
        self.remaining -= buffer.len();
        if self.remaining == 0 && self.stream.read(&mut [0]).map_err(unreadable)? > 0 {
            return Err(damaged(&"holds more than its header says"));
        }
        if self.remaining.div_ceil(RELEASE_STEP) < steps_left {
            self.mapped.release(self.stored);
        }
        Ok(())
    }
}

/// Reads a section's zstd frames as one stream. A linker that compresses in parallel writes
/// several, and the decoder stops at the end of each.
struct Frames<'a> {
    rest: &'a [u8],
    frame: Option<StreamingDecoder<&'a [u8], FrameDecoder>>,
}

impl Read for Frames<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some(frame) = &mut self.frame {
                match frame.read(buffer)? {
                    0 => self.rest = frame.get_ref(),
                    count => return Ok(count),
                }
            }
            if self.rest.is_empty() || buffer.is_empty() {
                return Ok(0);
            }
            self.frame = Some(StreamingDecoder::new(self.rest).map_err(io::Error::other)?);
        }
    }
}
