//! The `holes` command.

fn main() -> std::process::ExitCode {
    holes::cli::main()
}
