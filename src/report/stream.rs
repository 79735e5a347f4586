//! Rendering many items in parallel and writing them in order, holding only a few at a time.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

/// How many items a thread renders at a time.
const CHUNK: usize = 32;

/// An output that any thread may write to.
pub type Out<'a> = &'a mut (dyn Write + Send);

struct Ordered<'a> {
    out: Out<'a>,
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

/// Writes what `render` makes of each item and its index.
pub fn stream<T: Sync>(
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
