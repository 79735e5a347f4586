//! Huge pages save a third of the time on a large input, and would double the memory on a small one.

/// How much input each thread must have before the few half-empty huge pages that it holds no longer matter.
const LEAST_PER_THREAD: usize = 8 << 20;

/// Lets the process have huge pages only if it is to read that many bytes.
pub fn suit(input: usize) {
    let is_small = input == 0 || input < LEAST_PER_THREAD * rayon::current_num_threads();
    #[cfg(target_os = "linux")]
    {
        use rustix::thread::{disable_transparent_huge_pages, transparent_huge_pages_are_disabled};
        static FORBIDDEN: std::sync::LazyLock<bool> =
            std::sync::LazyLock::new(|| transparent_huge_pages_are_disabled() != Ok(false));
        _ = disable_transparent_huge_pages(*FORBIDDEN || is_small);
    }
}
