//! Cutting a section into runs of whole units, so that threads can scan some while the rest still inflates.

use gimli::{Reader as _, RunTimeEndian};

use super::Reader;
use crate::input::{Error, Inflater};

/// How much a thread takes at a time: enough to make taking it cheap, little enough to stay in its cache.
pub const BATCH: usize = 256 << 10;

/// A section, and how far it has been handed out.
pub struct Batches<'a> {
    source: Source<'a>,
    endian: RunTimeEndian,
    offset: usize,
}

enum Source<'a> {
    Whole(&'a [u8]),
    /// With the start of a unit that has been inflated and not handed out.
    Inflating(Inflater<'a>, Vec<u8>),
}

/// The length of the unit that `bytes` starts with, its length field included.
fn unit_length(bytes: &[u8], endian: RunTimeEndian) -> Option<usize> {
    let (length, format) = Reader::new(bytes, endian).read_initial_length().ok()?;
    length.checked_add(format.initial_length_size().into())
}

/// The units in `bytes`, each with its offset. What is left at the end comes last, as a unit that cannot be read.
pub fn units(bytes: &[u8], endian: RunTimeEndian) -> impl Iterator<Item = (usize, &[u8])> {
    let mut offset = 0;
    let next = move || {
        let rest = Some(&bytes[offset..]).filter(|rest| !rest.is_empty())?;
        let length = unit_length(rest, endian).map_or(rest.len(), |length| length.min(rest.len()));
        offset += length;
        Some((offset - length, &rest[..length]))
    };
    // A linker may leave zeros between the units.
    std::iter::from_fn(next).filter(|(_, unit)| unit.len() > 4 || unit.iter().any(|&byte| byte != 0))
}

impl<'a> Batches<'a> {
    pub fn whole(bytes: &'a [u8], endian: RunTimeEndian) -> Self {
        Batches { source: Source::Whole(bytes), endian, offset: 0 }
    }

    pub fn inflating(inflater: Inflater<'a>, endian: RunTimeEndian) -> Self {
        Batches { source: Source::Inflating(inflater, Vec::new()), endian, offset: 0 }
    }

    /// The next batch and its offset. After an error there is none.
    pub fn next<'b>(&mut self, buffer: &'b mut Vec<u8>) -> Option<Result<(usize, &'b [u8]), Error>>
    where
        'a: 'b,
    {
        let batch = match &mut self.source {
            Source::Whole(rest) => {
                let mut ends = units(rest, self.endian).map(|(offset, unit)| offset + unit.len());
                let (batch, after) = rest.split_at(ends.find(|&end| end >= BATCH).unwrap_or(rest.len()));
                *rest = after;
                batch
            }
            Source::Inflating(inflater, carried) => match inflate(inflater, carried, buffer, self.endian) {
                Ok(length) => &buffer[..length],
                Err(error) => {
                    self.source = Source::Whole(&[]);
                    return Some(Err(error));
                }
            },
        };
        self.offset += batch.len();
        (!batch.is_empty()).then_some(Ok((self.offset - batch.len(), batch)))
    }
}

/// Inflates at least one unit into `buffer`, and returns the length of the whole units in it.
fn inflate(
    inflater: &mut Inflater<'_>,
    carried: &mut Vec<u8>,
    buffer: &mut Vec<u8>,
    endian: RunTimeEndian,
) -> Result<usize, Error> {
    /// Enough to read the length of the unit that follows.
    const PEEK: usize = 12;
    let mut filled = carried.len();
    buffer.resize(buffer.len().max(filled), 0);
    buffer[..filled].copy_from_slice(carried);
    let mut whole = 0;
    while whole < BATCH / 2 && inflater.remaining() > 0 {
        let needed =
            unit_length(&buffer[whole..filled], endian).map_or(0, |length| length.saturating_add(whole + PEEK));
        // A length is only a claim, so the buffer grows with what really arrives.
        let step = needed.saturating_sub(filled).clamp(BATCH / 4, filled.max(BATCH)).min(inflater.remaining());
        buffer.resize(buffer.len().max(filled + step), 0);
        inflater.fill(&mut buffer[filled..filled + step])?;
        filled += step;
        while let Some(length) = unit_length(&buffer[whole..filled], endian).filter(|&length| length <= filled - whole)
        {
            whole += length;
        }
    }
    let length = if inflater.remaining() == 0 { filled } else { whole };
    carried.clear();
    carried.extend_from_slice(&buffer[length..filled]);
    Ok(length)
}
