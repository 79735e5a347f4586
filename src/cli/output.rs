//! Standard output that tolerates a closed pipe.
//!
//! In `holes check app.elf | head`, the reader may leave early. Stopping at the failed write would
//! replace the gate's exit status with an error, so the rest of the output is dropped instead.

use std::io::{self, Write};

/// Standard output, on which writing to a closed pipe succeeds.
pub(crate) struct LenientStdout;

/// Turns a closed pipe into a success with the value `pretended`, and explains any other error.
fn unless_closed<T>(result: io::Result<T>, pretended: T) -> io::Result<T> {
    result.or_else(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Ok(pretended),
        kind => Err(io::Error::new(kind, format!("the output cannot be written: {error}"))),
    })
}

impl Write for LenientStdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_closed(io::stdout().write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(io::stdout().flush(), ())
    }
}
