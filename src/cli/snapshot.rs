//! `holes snapshot`: writing a baseline. `holes.toml` is not read, since a snapshot depends on the
//! build alone.

use std::io::Write;
use std::path::Path;

use anyhow::Result;

use super::session::Session;
use super::{Status, args};
use crate::analysis::Settings;
use crate::compare::Snapshot;
use crate::gate::{Config, lockfile};
use crate::text::{counted, shown};

pub(crate) fn run(session: &mut Session<'_>, args: &args::SnapshotArgs) -> Result<Status> {
    let program = session.load(&args.files)?;
    session.require_whole()?;
    let snapshot = Box::leak(Box::new(Snapshot::of(session.audit(
        program,
        &Config::default(),
        &[],
        Settings::default(),
    )?)));
    match args.output == Path::new("-") {
        true => lockfile::write(snapshot, &mut session.out)?,
        false => save(snapshot, &args.output)?,
    }
    Ok(Status::Done)
}

/// Saves a snapshot, and says so on standard error, which keeps standard output for the report.
pub(crate) fn save(snapshot: &Snapshot, path: &Path) -> Result<()> {
    lockfile::save(snapshot, path)?;
    let (types, variables) = (
        counted(snapshot.types.len() as u64, "type"),
        counted(snapshot.variables.len() as u64, "variable"),
    );
    _ = writeln!(std::io::stderr(), "Wrote {}: {types}, {variables}", shown(path));
    Ok(())
}
