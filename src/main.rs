//! The `holes` command.

/// Threads free each other's small blocks all the time, which the system's allocator does under a lock.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    let status = holes::cli::main();
    // Otherwise the allocator gives its pages back one by one, just before the system takes them all.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, -1);
    status
}
