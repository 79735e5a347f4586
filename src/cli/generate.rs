//! `holes generate`: shell completions, the man page and the JSON Schema. They are derived from the
//! definitions of the arguments and of the JSON, so they cannot fall out of date.

use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;

use super::Status;
use super::args::{Cli, Generated};
use super::session::Session;
use crate::report::json;

pub(crate) fn run(session: &mut Session<'_>, what: Generated) -> Result<Status> {
    let mut text = Vec::new();
    let mut complete =
        |shell: Shell| clap_complete::generate(shell, &mut Cli::command(), "holes", &mut text);
    match what {
        Generated::Bash => complete(Shell::Bash),
        Generated::Zsh => complete(Shell::Zsh),
        Generated::Fish => complete(Shell::Fish),
        Generated::Powershell => complete(Shell::PowerShell),
        Generated::Man => clap_mangen::Man::new(Cli::command()).render(&mut text)?,
        Generated::Schema => text = json::schema().into_bytes(),
    }
    session.out.write_all(&text)?;
    Ok(Status::Done)
}
