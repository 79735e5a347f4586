//! Disjoint sets of indices, for things that are the same if a chain of evidence joins them.

pub(crate) struct Sets(Vec<usize>);

impl Sets {
    /// Each index up to `count` in a set of its own.
    pub(crate) fn new(count: usize) -> Sets {
        Sets((0..count).collect())
    }

    /// The index that stands for the set of `index`.
    pub(crate) fn leader(&mut self, mut index: usize) -> usize {
        while self.0[index] != index {
            self.0[index] = self.0[self.0[index]];
            index = self.0[index];
        }
        index
    }

    pub(crate) fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.leader(a), self.leader(b));
        self.0[b] = a;
    }
}
