//! The progress bar for a long read.
//!
//! The readers only add to two counters, and know nothing of terminals. A thread here polls those
//! counters. It waits a second before it draws, so that the usual short run shows no flicker.

use std::io::{self, IsTerminal};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::load::Progress;

/// Runs `work`. If that takes over a second and standard error is a terminal, shows a bar there.
pub(crate) fn with_progress<T>(progress: &Progress, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    // Nothing is ever sent. Dropping `running` wakes the polling thread, and ends it at once.
    let (running, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let (mut bar, mut wait) = (None, Duration::from_secs(1));
            while ended.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                let style = || {
                    ProgressStyle::with_template(
                        "Reading DWARF {wide_bar} {bytes} of {total_bytes}",
                    )
                    .unwrap_or(ProgressStyle::default_bar())
                };
                let bar = bar.get_or_insert_with(|| ProgressBar::no_length().with_style(style()));
                bar.set_length(progress.total.load(Relaxed));
                bar.set_position(progress.done.load(Relaxed));
                wait = Duration::from_millis(100);
            }
            bar.inspect(ProgressBar::finish_and_clear);
        });
        let result = work();
        drop(running);
        result
    })
}
