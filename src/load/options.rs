//! What the caller of [`load`](super::load) may choose, and how it can watch.

use std::path::PathBuf;
use std::sync::atomic::AtomicU64;

use crate::abi::Abi;

/// How to read.
#[derive(Debug, Default)]
pub struct Options {
    /// The rules to use in place of those that the file names.
    pub abi: Option<Abi>,
    /// More folders to look for debug files in.
    pub debug_dirs: Vec<PathBuf>,
    /// Counters that another thread may watch.
    pub progress: Progress,
}

/// How far reading has come, in bytes of debug information.
#[derive(Debug, Default)]
pub struct Progress {
    /// The bytes that have been read.
    pub done: AtomicU64,
    /// The bytes that have been found so far.
    pub total: AtomicU64,
}

/// What a reader does with a type that it has met before. The program must be the same either way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Repeats {
    Skip,
    /// Build it again and leave the merging to the linker: slow, and plain enough to test against.
    Build,
}
