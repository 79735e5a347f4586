//! The `holes` command. This file only chooses the allocator, which a library must not do for its
//! users; the rest is in `cli`.

/// The threads constantly free small blocks that other threads allocated. The system's allocator
/// takes a lock for that, and mimalloc does not.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    let status = holes::run_command();
    // Turn purging off. Otherwise mimalloc spends time at exit returning its pages one by one, when
    // the system is about to reclaim them all.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, -1);
    status
}
