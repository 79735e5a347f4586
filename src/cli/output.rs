//! Standard output.

use std::io::{self, Write};

/// Standard output, on which a closed pipe is no error: the command still ends with its own status.
pub struct LenientStdout;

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
