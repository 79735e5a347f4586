//! The `holes` command.

/// Threads free each other's small blocks all the time, which the system's allocator does under a lock.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    holes::cli::main()
}
