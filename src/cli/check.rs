//! `holes check`: comparing a build with its baseline, and applying the rules of `holes.toml`.
//!
//! With `--update`, the build is first saved as the baseline and then compared with itself. That
//! accepts all growth, while the rules that need no baseline, such as `max_size`, still apply.

use std::path::Path;

use anyhow::{Result, bail};

use super::args::CheckArgs;
use super::session::Session;
use super::{LOCK_FILE, Status, snapshot};
use crate::analysis::Settings;
use crate::compare::{Diff, Snapshot};
use crate::gate;
use crate::report::json::Answer;
use crate::report::terminal::{Page, changes, findings};
use crate::text::shown;

pub(crate) fn run(session: &mut Session<'_>, args: &CheckArgs) -> Result<Status> {
    let config = session.config()?;
    let baseline = args
        .baseline
        .as_deref()
        .or(config.baseline.as_deref())
        .or(args.update.then_some(Path::new(LOCK_FILE)));
    if let Some(path) = baseline.filter(|path| !args.update && !path.exists()) {
        bail!(
            "the baseline {} does not exist. Run this command once with --update to write it",
            shown(path)
        );
    }
    let program = session.load(&args.files)?;
    let audit = session.audit(program, &config, &[], Settings::default())?;
    session.require_whole()?;

    let mut diff = None;
    if let Some(path) = baseline {
        let new = Box::leak(Box::new(Snapshot::of(audit)));
        let old = if args.update { None } else { Some(session.snapshot_of(path)?) };
        if args.update {
            snapshot::save(new, path)?;
        }
        // The report must not suggest an order for a `keep_order` type. This comes after saving,
        // since the file must not depend on the configuration.
        for entry in &mut new.types {
            entry.best.take_if(|_| {
                entry
                    .origin
                    .as_ref()
                    .is_some_and(|&(id, _)| audit.settings.keep_order.matches(program, id))
            });
        }
        diff = Some(Diff::between(old.unwrap_or(new), new)?);
    }
    let failures = gate::check(audit, &config, diff.as_ref())?;

    let (old, new, top) =
        (baseline.map(shown).unwrap_or_default(), shown(&args.files[0]), session.top());
    let answer = Answer {
        audit: Some(audit),
        findings: &failures,
        diff: diff.as_ref().map(|diff| (diff, [&*old, &*new])),
        ..Answer::default()
    };
    session.answer(
        &answer,
        config.path.as_deref().or(baseline).unwrap_or(&args.files[0]),
        |_| {
            let mut page = diff
                .as_ref()
                .filter(|_| !args.update)
                .map_or_else(Page::default, |diff| changes::page(diff, top));
            page.append(findings::gate(&failures, top));
            page
        },
    )?;
    Ok(if failures.is_empty() { Status::Done } else { Status::Failed })
}
