//! The `holes` command.

fn main() -> std::process::ExitCode {
    // glibc grows a thread's heap a page at a time, with a system call for each. What is not touched costs nothing.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: this only sets a parameter of the allocator, and no other thread runs yet.
    unsafe {
        libc::mallopt(libc::M_TOP_PAD, 16 << 20);
    }
    holes::cli::main()
}
