//! Cutting a section into runs of whole units, so that threads can scan some while the rest still inflates.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicBool, Ordering};

use gimli::{Reader as _, RunTimeEndian};

use super::Reader;
use crate::input::{Bytes, Error, Inflater};

/// How much a thread takes at a time: enough to make taking it cheap, little enough to stay in its cache.
pub const BATCH: usize = 256 << 10;
/// The same while inflating, where handing over to a waiting thread stops the inflater for a moment.
const INFLATED_BATCH: usize = 1 << 20;
/// Up to this size, a section is cut into batches before any is handed out.
const SMALL_SECTION: usize = 32 << 20;
/// How much is inflated before any unit can be scanned.
const MOST_AHEAD: usize = 64 << 20;

/// A section, and how far it has been handed out.
pub struct Batches<'a> {
    /// The whole units at hand.
    ready: &'a [u8],
    /// Batches that have been cut ahead, with their offsets, the next one last.
    queue: Vec<(usize, &'a [u8])>,
    /// What is still to come, with the start of a unit that has been inflated and not handed out.
    inflating: Option<(Inflater<'a>, Vec<u8>)>,
    endian: RunTimeEndian,
    offset: usize,
}

/// Inflates the start of a section until there is something else to do.
pub fn inflate_ahead(inflater: &mut Inflater<'_>, stop: &AtomicBool) -> Result<(Bytes<'static>, usize), Error> {
    let mut length = 0;
    let bytes = Bytes::filled(inflater.remaining().min(MOST_AHEAD), |buffer| {
        for chunk in buffer.chunks_mut(BATCH).take_while(|_| !stop.load(Ordering::Relaxed)) {
            inflater.fill(chunk)?;
            length += chunk.len();
        }
        Ok(())
    })?;
    Ok((bytes, length))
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

/// The length of the whole units at the start of `bytes`.
fn whole_units(bytes: &[u8], endian: RunTimeEndian) -> usize {
    let mut whole = 0;
    while let Some(length) = unit_length(&bytes[whole..], endian).filter(|&length| length <= bytes.len() - whole) {
        whole += length;
    }
    whole
}

impl<'a> Batches<'a> {
    /// A section that starts with `bytes`, and goes on with what an inflater still has.
    pub fn new(bytes: &'a [u8], rest: Option<Inflater<'a>>, endian: RunTimeEndian) -> Self {
        let (ready, carried) = bytes.split_at(if rest.is_some() { whole_units(bytes, endian) } else { bytes.len() });
        let mut batches = Batches {
            ready,
            queue: Vec::new(),
            inflating: rest.map(|inflater| (inflater, carried.to_vec())),
            endian,
            offset: 0,
        };
        if batches.inflating.is_none() && bytes.len() <= SMALL_SECTION {
            // A unit that is much of the section goes first, or one thread would end long after the others.
            let mut queue: Vec<_> = std::iter::from_fn(|| batches.cut()).collect();
            queue.sort_by_key(|&(offset, batch)| (batch.len() > (2 * BATCH).max(bytes.len() / 16), Reverse(offset)));
            batches.queue = queue;
        }
        batches
    }

    /// Takes a batch from the units at hand.
    fn cut(&mut self) -> Option<(usize, &'a [u8])> {
        let mut ends = units(self.ready, self.endian).map(|(offset, unit)| offset + unit.len());
        let batch = self.ready.split_off(..ends.find(|&end| end >= BATCH).unwrap_or(self.ready.len()))?;
        self.offset += batch.len();
        (!batch.is_empty()).then_some((self.offset - batch.len(), batch))
    }

    /// The next batch and its offset. After an error there is none.
    pub fn next<'b>(&mut self, buffer: &'b mut Vec<u8>) -> Option<Result<(usize, &'b [u8]), Error>>
    where
        'a: 'b,
    {
        if let Some(batch) = self.queue.pop().or_else(|| self.cut()) {
            return Some(Ok(batch));
        }
        let (inflater, carried) = self.inflating.as_mut()?;
        match inflate(inflater, carried, buffer, self.endian) {
            Ok(length) => {
                self.offset += length;
                (length > 0).then_some(Ok((self.offset - length, &buffer[..length])))
            }
            Err(error) => {
                self.inflating = None;
                Some(Err(error))
            }
        }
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
    while whole < INFLATED_BATCH && inflater.remaining() > 0 {
        let needed =
            unit_length(&buffer[whole..filled], endian).map_or(0, |length| length.saturating_add(whole + PEEK));
        // A length is only a claim, so the buffer grows with what really arrives.
        let step = needed.saturating_sub(filled).clamp(BATCH / 2, filled.max(INFLATED_BATCH)).min(inflater.remaining());
        buffer.resize(buffer.len().max(filled + step), 0);
        inflater.fill(&mut buffer[filled..filled + step])?;
        filled += step;
        whole += whole_units(&buffer[whole..filled], endian);
    }
    let length = if inflater.remaining() == 0 { filled } else { whole };
    carried.clear();
    carried.extend_from_slice(&buffer[length..filled]);
    Ok(length)
}
