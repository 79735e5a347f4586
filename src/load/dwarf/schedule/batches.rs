//! Cutting a section into *batches*, runs of whole units that a thread takes at a time.
//!
//! A unit starts with its length (DWARF 5, section 7.4), so cutting reads nothing else. A
//! compressed section is cut as it inflates, and never has to be in memory whole.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};

use gimli::{Reader as _, RunTimeEndian};

use crate::load::dwarf::decode::Reader;
use crate::load::object::Inflater;
use crate::problem::Cause;

/// How much a thread takes at a time: enough to make taking it cheap, little enough to stay in its
/// cache.
pub(crate) const BATCH: usize = 256 << 10;
/// The largest batch of a compressed section. Handing one over stops the inflater for a moment, so
/// there they are larger.
const INFLATED_BATCH: usize = 1 << 20;
/// Up to this size, a section is cut into batches before any is handed out.
const SMALL_SECTION: usize = 32 << 20;
/// The most that is inflated while the tables, without which no unit can be scanned, still load.
const MOST_AHEAD: usize = 64 << 20;

/// Whole units, and their offset in the section.
pub(crate) type Batch<'a> = (usize, Cow<'a, [u8]>);

/// A section of units.
pub(crate) struct Batches<'a> {
    /// The batches that have been cut ahead. An error waits its turn among them, so that the units
    /// before it are read however far ahead the cutting got.
    pub cut: Vec<Result<Batch<'a>, Cause>>,
    pub cutter: Cutter<'a>,
}

/// The part of a section that has not been cut yet.
pub(crate) struct Cutter<'a> {
    /// The length of the whole section.
    pub size: usize,
    rest: Rest<'a>,
    /// The offset of the rest.
    offset: usize,
    endian: RunTimeEndian,
}

enum Rest<'a> {
    AtHand(&'a [u8]),
    /// With the bytes that were inflated past the end of the last batch.
    Inflating(Inflater<'a>, Vec<u8>),
}

/// The length of the unit that `bytes` starts with, its length field included.
fn unit_length(bytes: &[u8], endian: RunTimeEndian) -> Option<usize> {
    let (length, format) = Reader::new(bytes, endian).read_initial_length().ok()?;
    length.checked_add(format.initial_length_size().into())
}

/// The units in `bytes`, each with its offset. Bytes left over at the end are given as one more
/// unit, which then fails to be read.
pub(crate) fn units(bytes: &[u8], endian: RunTimeEndian) -> impl Iterator<Item = (usize, &[u8])> {
    let mut offset = 0;
    let next = move || {
        let rest = Some(&bytes[offset..]).filter(|rest| !rest.is_empty())?;
        let length = unit_length(rest, endian).map_or(rest.len(), |length| length.min(rest.len()));
        offset += length;
        Some((offset - length, &rest[..length]))
    };
    // A linker may leave zeros between the units.
    std::iter::from_fn(next)
        .filter(|(_, unit)| unit.len() > 4 || unit.iter().any(|&byte| byte != 0))
}

/// The length of the whole units at the start of `bytes`.
fn whole_units(bytes: &[u8], endian: RunTimeEndian) -> usize {
    let mut whole = 0;
    while let Some(length) =
        unit_length(&bytes[whole..], endian).filter(|&length| length <= bytes.len() - whole)
    {
        whole += length;
    }
    whole
}

impl<'a> Batches<'a> {
    /// A section that is in memory whole.
    pub(crate) fn of(bytes: &'a [u8], endian: RunTimeEndian) -> Self {
        let (mut cut, mut cutter) = (
            Vec::new(),
            Cutter { size: bytes.len(), rest: Rest::AtHand(bytes), offset: 0, endian },
        );
        if bytes.len() <= SMALL_SECTION {
            cut.extend(std::iter::from_fn(|| cutter.cut(Vec::new())));
            // A unit that is much of the section goes first, or one thread would end long after the
            // others.
            let large = (2 * BATCH).max(bytes.len() / 16);
            cut.sort_by_key(|batch| !matches!(batch, Ok((_, units)) if units.len() > large));
        }
        Batches { cut, cutter }
    }

    /// The batches of an earlier round again.
    pub(crate) fn again(kept: &'a [(usize, Vec<u8>)], size: usize, endian: RunTimeEndian) -> Self {
        let cut =
            kept.iter().map(|(offset, bytes)| Ok((*offset, Cow::Borrowed(&bytes[..])))).collect();
        Batches { cut, cutter: Cutter { size, rest: Rest::AtHand(&[]), offset: size, endian } }
    }

    /// A compressed section. This inflates its start until `stop` is set.
    pub(crate) fn inflating(
        inflater: Inflater<'a>,
        endian: RunTimeEndian,
        stop: &AtomicBool,
    ) -> Self {
        let (size, rest) = (inflater.remaining(), Rest::Inflating(inflater, Vec::new()));
        let (mut cut, mut cutter) = (Vec::new(), Cutter { size, rest, offset: 0, endian });
        while cutter.offset < MOST_AHEAD && !stop.load(Ordering::Relaxed) {
            let Some(batch) = cutter.cut(Vec::new()) else { break };
            cut.push(batch);
        }
        Batches { cut, cutter }
    }
}

impl<'a> Cutter<'a> {
    /// The next batch, which may be inflated into `buffer`. After an error there is none.
    pub(crate) fn cut(&mut self, mut buffer: Vec<u8>) -> Option<Result<Batch<'a>, Cause>> {
        let batch = match &mut self.rest {
            Rest::AtHand(bytes) => {
                let mut ends = units(bytes, self.endian).map(|(offset, unit)| offset + unit.len());
                Cow::Borrowed(
                    bytes.split_off(..ends.find(|&end| end >= BATCH).unwrap_or(bytes.len()))?,
                )
            }
            Rest::Inflating(inflater, carried) => {
                let least = (self.size / 64).clamp(BATCH / 2, INFLATED_BATCH);
                if let Err(error) = inflate(inflater, carried, &mut buffer, least, self.endian) {
                    self.rest = Rest::AtHand(&[]);
                    return Some(Err(error));
                }
                Cow::Owned(buffer)
            }
        };
        self.offset += batch.len();
        (!batch.is_empty()).then(|| Ok((self.offset - batch.len(), batch)))
    }
}

/// Fills `buffer` with whole units: at least `least` bytes of them, or all that are left. The bytes
/// inflated past the last are left in `carried`, for the next call to start with.
fn inflate(
    inflater: &mut Inflater<'_>,
    carried: &mut Vec<u8>,
    buffer: &mut Vec<u8>,
    least: usize,
    endian: RunTimeEndian,
) -> Result<(), Cause> {
    /// Enough to read the length of the unit that follows.
    const PEEK: usize = 12;
    let mut filled = carried.len();
    buffer.resize(buffer.len().max(filled), 0);
    buffer[..filled].copy_from_slice(carried);
    let mut whole = 0;
    while whole < least && inflater.remaining() > 0 {
        // After a length that cannot be read, all the rest is one damaged unit.
        let unreadable = if filled - whole < PEEK { 0 } else { usize::MAX };
        let unit_end =
            unit_length(&buffer[whole..filled], endian).unwrap_or(unreadable).saturating_add(whole);
        // A length is only a claim, so the buffer grows with what really arrives.
        let needed = unit_end.max(least).saturating_add(PEEK).saturating_sub(filled);
        let step = needed.clamp(PEEK, filled.max(2 * INFLATED_BATCH)).min(inflater.remaining());
        buffer.reserve_exact((filled + step).saturating_sub(buffer.len()));
        buffer.resize(buffer.len().max(filled + step), 0);
        inflater.fill(&mut buffer[filled..filled + step])?;
        filled += step;
        whole += whole_units(&buffer[whole..filled], endian);
    }
    let length = if inflater.remaining() == 0 { filled } else { whole };
    carried.clear();
    carried.extend_from_slice(&buffer[length..filled]);
    buffer.truncate(length);
    Ok(())
}
