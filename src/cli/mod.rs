//! The command-line tool: its arguments, and one file for each command.
//!
//! A command reads its inputs through a `Session`, asks the analysis, and hands the answer to a
//! report. It can go wrong in two ways. An error stops it. A *shortfall*, such as one unreadable
//! unit, lets it answer from the rest, and is printed after the answer. Both give exit status 2, so
//! that a script never takes part of an answer for all of it.

mod args;
mod check;
mod checkout;
mod diff;
mod generate;
mod list;
mod output;
mod progress;
mod selection;
mod session;
mod snapshot;
mod verify;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Parser;

use self::args::{Cli, Command};
use self::session::Session;
use crate::load::STACK_SIZE;

/// Where a snapshot goes unless the user names another file.
const LOCK_FILE: &str = "holes.lock";

/// The exit status.
#[derive(Clone, Copy, PartialEq)]
enum Status {
    Done = 0,
    /// The answer is no: the gate or a verification failed.
    Failed = 1,
    /// There is no answer, or only part of one.
    Unanswered = 2,
}

/// Runs the tool on the process's arguments.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let threads = rayon::ThreadPoolBuilder::new()
        .num_threads(cli.common.jobs.unwrap_or(0).into())
        .stack_size(STACK_SIZE);
    // The command itself runs on a pool thread, to get the large stack that deep types need.
    let outcome =
        threads.build_global().map_err(Into::into).and_then(|()| rayon::scope(|_| run(&cli)));
    let status = outcome.unwrap_or_else(|error| {
        complain(error.to_string().lines());
        Status::Unanswered
    });
    ExitCode::from(status as u8)
}

/// Runs the chosen command, and then prints its shortfalls.
fn run(cli: &Cli) -> Result<Status> {
    if cli.command.is_some() && cli.list != args::ListArgs::default() {
        bail!("the options of a command go after its name, as in: holes verify FILE -C TYPE");
    }
    let mut session = Session::new(&cli.common, &cli.list);
    let status = match &cli.command {
        None => list::run(&mut session, &cli.list),
        Some(Command::Verify(args)) => verify::run(&mut session, args),
        Some(Command::Snapshot(args)) => snapshot::run(&mut session, args),
        Some(Command::Diff(args)) => diff::run(&mut session, args),
        Some(Command::Check(args)) => check::run(&mut session, args),
        Some(Command::Generate { what }) => generate::run(&mut session, *what),
    };
    let flushed = session.out.flush();
    complain(&session.problems);
    let status = status?;
    flushed?;
    Ok(if session.problems.is_empty() { status } else { Status::Unanswered })
}

/// Prints lines to standard error. A failure to write is ignored, with nowhere left to report it.
fn complain<T: std::fmt::Display>(lines: impl IntoIterator<Item = T>) {
    for line in lines {
        _ = writeln!(io::stderr(), "holes: {line}");
    }
}
