//! Handing batches to threads.
//!
//! Only one thread at a time can inflate a stream, so inflating is what a run waits for. Each
//! thread that wants work therefore inflates the next batch if no other is doing so, and scans
//! otherwise.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};

use super::batches::{Batch, Batches, Cutter};
use crate::load::graph::lock;
use crate::problem::Cause;

/// The batches of a section, for any number of threads to take.
pub(crate) struct Feed<'a> {
    state: Mutex<State<'a>>,
    changed: Condvar,
}

struct State<'a> {
    waiting: VecDeque<Result<Batch<'a>, Cause>>,
    /// Cutting pauses while more than this many batches wait.
    backlog: usize,
    /// `None` while a thread has taken the cutter to use it outside the lock, and after the last
    /// batch.
    cutter: Option<Cutter<'a>>,
    has_ended: bool,
    spare_buffers: Vec<Vec<u8>>,
}

impl<'a> Feed<'a> {
    pub(crate) fn new(Batches { cut, cutter }: Batches<'a>, threads: usize) -> Self {
        let backlog = if threads > 1 { cut.len() } else { 0 };
        let state = State {
            waiting: cut.into(),
            backlog,
            cutter: Some(cutter),
            has_ended: false,
            spare_buffers: Vec::new(),
        };
        Feed { state: Mutex::new(state), changed: Condvar::new() }
    }

    /// The next batch. After an error there is none.
    pub(crate) fn next(&self) -> Option<Result<Batch<'a>, Cause>> {
        let mut state = lock(&self.state);
        loop {
            let has_room = state.waiting.len() <= state.backlog;
            if let Some(mut cutter) = state.cutter.take_if(|_| has_room) {
                let buffer = state.spare_buffers.pop().unwrap_or_default();
                drop(state);
                let batch = cutter.cut(buffer);
                state = lock(&self.state);
                (state.has_ended, state.cutter) =
                    (batch.is_none(), batch.is_some().then_some(cutter));
                state.waiting.extend(batch);
                if state.has_ended { self.changed.notify_all() } else { self.changed.notify_one() }
            } else if state.has_ended || !state.waiting.is_empty() {
                return state.waiting.pop_front();
            } else {
                // Scanning has caught up. From now on each thread scans what it inflated, which is
                // still in its cache.
                state.backlog = 0;
                state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
            }
        }
    }

    /// Takes back the buffer of a batch that has been scanned.
    pub(crate) fn recycle(&self, buffer: Vec<u8>) {
        let mut state = lock(&self.state);
        if state.spare_buffers.len() < 2 {
            state.spare_buffers.push(buffer);
        }
    }
}
