//! A picture of a layout, with one character to a byte.
//!
//! Each member has a letter, which the member table shows too. Padding is `.`, a byte that is only
//! partly used is in lower case, and `?` is a byte of which nothing is known. So
//! `struct { char a; int b; }` is drawn as `A...BBBB`.

use anstyle::{AnsiColor, Style};

use super::{FAINT, Look, WASTE};
use crate::analysis::{Layout, Slot};
use crate::text::counted;
use crate::units::Bits;

/// The bytes in one row.
const ROW: u64 = 32;
const MOST_ROWS: usize = 48;
const COLOURS: [AnsiColor; 4] =
    [AnsiColor::Cyan, AnsiColor::Blue, AnsiColor::Green, AnsiColor::Magenta];

/// The letter and the colour of the member with this index. Both repeat when they run out.
pub(crate) fn key(index: usize) -> (char, Style) {
    (char::from(b'A' + (index % 26) as u8), COLOURS[index % COLOURS.len()].on_default())
}

/// Draws a layout. `index_of` maps a slot and its position to the index for [`key`], so that a
/// member keeps its letter after a reordering.
pub(crate) fn draw(
    layout: &Layout<'_>,
    index_of: &dyn Fn(usize, &Slot<'_>) -> usize,
    look: &Look,
    out: &mut String,
) {
    let size = layout.size.unwrap_or_default().bytes();
    let placed = layout.slots.iter().enumerate().filter(|(_, slot)| slot.covers > Bits::ZERO);
    let spans: Vec<(u64, u64, usize)> = placed
        .filter_map(|(index, slot)| {
            Some((slot.offset?.bytes(), slot.end()?.byte_up().bytes(), index_of(index, slot)))
        })
        .collect();
    let gaps = layout.gaps();
    let cell = |byte: u64| {
        let bits = Bits::from_bytes(byte)..Bits::from_bytes(byte + 1);
        let has_gap = gaps
            .get(gaps.partition_point(|gap| gap.end <= bits.start))
            .is_some_and(|gap| gap.start < bits.end);
        match spans
            .iter()
            .find(|(start, end, _)| (*start..*end).contains(&byte))
            .map(|&(.., index)| key(index))
        {
            Some((letter, style)) => {
                (if has_gap { letter.to_ascii_lowercase() } else { letter }, style)
            }
            None if has_gap => ('.', WASTE),
            None => ('?', FAINT),
        }
    };
    let mut start = 0;
    for _ in 0..MOST_ROWS {
        if start >= size {
            return;
        }
        look.number(Some(start), 10, out);
        out.push(' ');
        // A long run of one member, or of padding, takes one line.
        let edges =
            spans.iter().flat_map(|&(first, end, _)| [first, end]).filter(|&edge| edge > start);
        let run = (edges.min().unwrap_or(size).min(size) - start) / ROW * ROW;
        if run > 2 * ROW {
            let (letter, style) = cell(start);
            look.line(
                style,
                &format!(" {} … {}", letter.to_string().repeat(8), counted(run, "byte")),
                out,
            );
            start += run;
            continue;
        }
        for byte in start..size.min(start + ROW) {
            out.push_str(if byte % 8 == 0 { " " } else { "" });
            let (letter, style) = cell(byte);
            look.paint(style, letter.encode_utf8(&mut [0; 4]), out);
        }
        out.push('\n');
        start += ROW;
    }
    if start < size {
        look.line(FAINT, &format!("{:12}… {} more", "", counted(size - start, "byte")), out);
    }
}
