//! `holes diff`: what changed between two builds. It does not judge, so a change is no failure.

use anyhow::Result;

use super::session::Session;
use super::{Status, args};
use crate::compare::Diff;
use crate::report::json::Answer;
use crate::report::terminal::changes;
use crate::text::shown;

pub(crate) fn run(session: &mut Session<'_>, args: &args::DiffArgs) -> Result<Status> {
    let diff = Diff::between(session.snapshot_of(&args.old)?, session.snapshot_of(&args.new)?)?;
    let (findings, old, new, top) =
        (changes::findings(&diff), shown(&args.old), shown(&args.new), session.top());
    let answer =
        Answer { findings: &findings, diff: Some((&diff, [&old, &new])), ..Answer::default() };
    session.answer(&answer, &args.new, |_| changes::page(&diff, top))?;
    Ok(Status::Done)
}
