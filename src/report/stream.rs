//! Rendering many items in parallel, and writing them in order.
//!
//! Collecting the rendered items with `par_iter` would keep their order, but would hold the whole
//! output in memory and print nothing until the end. Instead, threads take chunks from the front of
//! the list. A finished chunk is written at once if its turn has come, and otherwise waits for the
//! chunks before it. The output is the same for any number of threads.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

/// How many items a thread renders at a time.
const CHUNK: usize = 32;

/// An output that any thread may write to.
pub(crate) type Out<'a> = &'a mut (dyn Write + Send);

/// Writes numbered chunks in order, in whatever order they arrive.
struct Ordered<'a> {
    out: Out<'a>,
    /// The number of the chunk whose turn it is.
    next: usize,
    /// The chunks that were finished before their turn.
    waiting: BTreeMap<usize, String>,
}

impl Ordered<'_> {
    fn write(&mut self, chunk: usize, text: &str) -> io::Result<()> {
        if chunk > self.next {
            self.waiting.insert(chunk, text.to_owned());
            return Ok(());
        }
        self.out.write_all(text.as_bytes())?;
        self.next += 1;
        while let Some(text) = self.waiting.remove(&self.next) {
            self.out.write_all(text.as_bytes())?;
            self.next += 1;
        }
        Ok(())
    }
}

/// Writes the text of each item, in order. `render` gets an item's index and the item, and appends
/// to a string that may already hold earlier items.
pub(crate) fn stream<T: Sync>(
    items: &[T],
    out: Out<'_>,
    render: impl Fn(usize, &T, &mut String) + Sync,
) -> io::Result<()> {
    let ordered = Mutex::new(Ordered { out, next: 0, waiting: BTreeMap::new() });
    items.chunks(CHUNK).enumerate().par_bridge().try_for_each_init(
        String::new,
        |text, (chunk, items)| {
            text.clear();
            items
                .iter()
                .enumerate()
                .for_each(|(index, item)| render(chunk * CHUNK + index, item, text));
            ordered.lock().unwrap_or_else(PoisonError::into_inner).write(chunk, text)
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn early_chunks_wait_for_their_turn() {
        let mut out = Vec::new();
        let mut ordered = Ordered { out: &mut out, next: 0, waiting: BTreeMap::new() };
        for (chunk, text) in [(2, "c"), (1, "b"), (4, "e"), (0, "a")] {
            ordered.write(chunk, text).unwrap();
        }
        assert_eq!(ordered.waiting, BTreeMap::from([(4, "e".to_owned())]));
        assert_eq!(out, b"abc");
    }

    #[test]
    fn items_come_out_in_order_with_their_indices() {
        let items: Vec<usize> = (0..10 * CHUNK + 1).rev().collect();
        let mut out = Vec::new();
        stream(&items, &mut out, |index, item, text| *text += &format!("{index}:{item} ")).unwrap();
        let expected: String =
            items.iter().enumerate().map(|(index, item)| format!("{index}:{item} ")).collect();
        assert_eq!(String::from_utf8(out).unwrap(), expected);
    }

    #[test]
    fn a_failed_write_is_reported() {
        let mut too_small = &mut [0; 2][..];
        let result = stream(&["abc"], &mut too_small, |_, item, text| text.push_str(item));
        assert_eq!(result.unwrap_err().kind(), io::ErrorKind::WriteZero);
    }
}
