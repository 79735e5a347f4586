//! `holes verify`: checking each layout against the ABI's rules, and reporting hazards.
//!
//! Errors fail the command, and with `--strict` so do warnings. Of `holes.toml`, only `ignore`
//! applies.

use anyhow::Result;

use super::Status;
use super::args::{Format, VerifyArgs};
use super::session::{Session, Shortfall};
use crate::analysis::{Level, Settings, Sort, Verdict};
use crate::gate::Config;
use crate::report::json::Answer;
use crate::report::terminal::findings::verification;

pub(crate) fn run(session: &mut Session<'_>, args: &VerifyArgs) -> Result<Status> {
    let config = Config { ignore: session.config()?.ignore, ..Config::default() };
    let program = session.load(&args.files)?;
    let audit = session.audit(program, &config, &[], Settings::default())?;
    let mut records = args.selection.records(session, audit, &config)?;
    audit.sort(&mut records, Sort::Name);
    let mut findings = audit.findings(&records, true);
    let found = findings.len();
    findings.retain(|finding| args.notes || finding.level != Level::Note);

    // JSON lists only the types whose verdict is not `natural`. The HTML page is for browsing, and
    // gets them all.
    let is_page = session.common.format == Format::Html;
    let listed: Vec<_> = records
        .iter()
        .copied()
        .filter(|&id| is_page || audit.recorded[id].assessment.verdict != Verdict::Natural)
        .collect();
    let answer =
        Answer { audit: Some(audit), records: &listed, findings: &findings, ..Answer::default() };
    let top = session.top();
    session.answer(&answer, &args.files[0], |_| {
        verification(audit, &records, &findings, found - findings.len(), top)
    })?;
    if args.strict
        && records.iter().all(|&id| audit.recorded[id].assessment.verdict == Verdict::Unchecked)
    {
        session.problems.push(Shortfall::NothingChecked);
    }
    let fails = |level| level == Level::Error || args.strict && level == Level::Warning;
    Ok(if findings.iter().any(|finding| fails(finding.level)) {
        Status::Failed
    } else {
        Status::Done
    })
}
