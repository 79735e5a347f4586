//! `holes FILE...`: the ranking, layouts, and the questions about them.
//!
//! With no question asked, the answer is a one-screen ranking of the types ([`Listing::ranked`]).
//! An option such as `-C`, `--all` or `--sizes` asks about each selected type instead, and the
//! answers are streamed ([`Listing::whole`]).

use std::io::Write;
use std::sync::LazyLock;

use anyhow::{Result, bail};

use super::Status;
use super::args::{Format, ListArgs};
use super::session::Session;
use crate::analysis::{
    Audit, Filter, Finding, Layouts, Level, Ranking, RankingOptions, Scenario, Settings, Sort,
};
use crate::model::{Naming, RecordId};
use crate::report::json::Answer;
use crate::report::source::Declarations;
use crate::report::terminal::{Page, fenced, layout, pahole, summary, targets};
use crate::report::{self, source};
use crate::text::grouped;

pub(crate) fn run(session: &mut Session<'_>, args: &ListArgs) -> Result<Status> {
    let format = session.common.format;
    // `--pack` without `--as` is one scenario, on the build's own ABI.
    let abis =
        args.targets.iter().copied().map(Some).chain(args.targets.is_empty().then_some(None));
    let targets: Vec<Scenario> = abis
        .map(|abi| Scenario { abi, pack: args.pack })
        .filter(|target| *target != Scenario::default())
        .collect();
    if args.asserts && !matches!(format, Format::C | Format::Table) {
        bail!("--asserts writes C. Use it with --format c");
    }
    if targets.len() > 1
        && (args.reorder
            || args.asserts
            || args.sizes
            || args.packable
            || args.at.is_some()
            || format == Format::C)
    {
        bail!("several --as targets give one comparison. For this question, name one target");
    }
    let config = session.config()?;
    let program = session.load(&args.files)?;
    let settings = Settings {
        scenario: targets.first().copied().unwrap_or_default(),
        keep_first: args.keep_first.unwrap_or(0),
        ..Settings::default()
    };
    let audit = session.audit(program, &config, &args.counts, settings)?;
    let others: Vec<Layouts<'_>> =
        targets.iter().skip(1).map(|&target| audit.recorded.predicted(target)).collect();
    let predictions: Vec<&Layouts<'_>> =
        targets.first().map(|_| audit.layouts()).into_iter().chain(&others).collect();
    let records = args.selection.records(session, audit, &config)?;
    let listing =
        Listing { args, audit, predictions: &predictions, named: !args.selection.types.is_empty() };

    let asks_for_lines = args.sizes
        || args.packable
        || args.selection.contains.is_some()
        || args.selection.pointers_to.is_some();
    let asks_for_layouts = listing.named
        || args.all
        || args.reorder
        || args.expand
        || args.hex
        || args.asserts
        || format == Format::C;
    if asks_for_lines || asks_for_layouts {
        listing.whole(
            session,
            records,
            asks_for_lines && (args.sizes || args.packable || !asks_for_layouts),
        )?;
    } else {
        listing.ranked(session, records)?;
    }
    Ok(Status::Done)
}

/// What both forms of the answer need.
struct Listing<'a, 'p> {
    args: &'a ListArgs,
    audit: &'a Audit<'p>,
    /// The layouts under each `--as` or `--pack` scenario; empty if there is none.
    predictions: &'a [&'a Layouts<'p>],
    /// Whether `-C` names the types.
    named: bool,
}

impl Listing<'_, '_> {
    /// The findings to report. For SARIF, which can show nothing else, they are the reorderings of
    /// the `listed` types. For other formats they are the hazards of all the `selected` types.
    fn findings(&self, format: Format, listed: &[RecordId], selected: &[RecordId]) -> Vec<Finding> {
        if format == Format::Sarif {
            report::sarif::suggestions(self.audit, listed)
        } else {
            self.audit.findings(selected, false)
        }
    }

    /// Writes one screen: the types that a fix would gain most from, or that differ most on other
    /// targets.
    fn ranked(&self, session: &mut Session<'_>, selected: Vec<RecordId>) -> Result<()> {
        let Listing { args, audit, predictions, .. } = *self;
        let selection = &args.selection;
        let top = if selection.lists_all() || session.common.format == Format::Sarif {
            session.top_or(usize::MAX)
        } else {
            session.top()
        };
        let options = RankingOptions {
            sort: args.sort.map(Sort::from),
            top,
            picked: selection.lists_all()
                || !selection.names.is_empty()
                || !selection.sources.is_empty(),
            bounded: selection.min_size.or(selection.min_padding).is_some(),
        };
        let ranking = match predictions {
            [] => Ranking::of_waste(audit, &selected, options),
            _ => Ranking::of_differences(audit, &selected, predictions, options),
        };
        let format = session.common.format;
        let (findings, freed) = rayon::join(
            || self.findings(format, &ranking.shown, &selected),
            || audit.total_freed(),
        );
        let alarming = findings
            .iter()
            .filter(|finding| finding.level == Level::Error || finding.code.name == "conflict")
            .count();
        // The HTML page sorts and filters for itself, so it gets every selected type.
        let listed = if format == Format::Html { &selected } else { &ranking.shown };
        let answer = Answer {
            audit: Some(audit),
            records: listed,
            findings: &findings,
            predictions,
            ..Answer::default()
        };
        session.answer(&answer, &args.files[0], |look| match predictions {
            [] => summary::page(audit, &ranking, freed, alarming, look),
            _ => targets::page(audit, predictions, &ranking, look),
        })
    }

    /// Writes every selected type: as one of pahole's lines if `as_lines`, and otherwise as a
    /// layout.
    fn whole(
        &self,
        session: &mut Session<'_>,
        mut records: Vec<RecordId>,
        as_lines: bool,
    ) -> Result<()> {
        let Listing { args, audit, predictions, named } = *self;
        let format = session.common.format;
        if args.packable || args.reorder && !named && !args.all {
            records = audit.select(records, &Filter { improvable: true, ..Filter::default() });
        }
        if args.sort.is_some() || !named {
            audit.sort(&mut records, args.sort.map_or(Sort::Name, Sort::from));
        }
        let is_text = matches!(format, Format::Table | Format::C | Format::Markdown);
        // A nameless record declared inside another is shown within that one. It is listed
        // separately only if `-R` has a better order for it.
        if is_text && !named && !as_lines && predictions.is_empty() && !args.selection.lists_all() {
            records.retain(|&id| {
                audit.program[id].naming != Naming::Member
                    || args.reorder && audit.best(id).is_some()
            });
        }
        records.truncate(session.top_or(usize::MAX));
        if let Some(offset) = args.at {
            self.keep_reaching(&mut records, offset)?;
        }
        if !is_text {
            let findings = self.findings(format, &records, &records);
            let answer = Answer {
                audit: Some(audit),
                records: &records,
                findings: &findings,
                predictions,
                at: args.at,
                diff: None,
            };
            return session.answer(&answer, &args.files[0], |_| Page::default());
        }
        let pointees = args.selection.pointees(audit.program)?;
        let look = session.look;
        let line = |id, out: &mut String| match &pointees[..] {
            _ if args.sizes => pahole::size(audit, id, out),
            _ if args.packable => pahole::packable(audit, id, out),
            [] => pahole::name(audit, id, out),
            names => pahole::pointers(audit, id, names, out),
        };
        let compares = !as_lines
            && !predictions.is_empty()
            && !args.reorder
            && !args.asserts
            && args.at.is_none()
            && format != Format::C;
        let declarations = LazyLock::new(|| Declarations::new(audit, args.reorder, &look));
        let render = |id, out: &mut String| match args.at {
            _ if as_lines => line(id, out),
            Some(offset) => layout::write_hits(
                audit,
                id,
                &audit.layouts().at(id, offset),
                records.len() > 1,
                &look,
                out,
            ),
            _ if args.asserts => source::write_asserts(audit.layouts(), id, out),
            _ if format == Format::C => declarations.write(id, out),
            _ if compares => targets::write(&audit.recorded, predictions, id, &look, out),
            _ if args.reorder => layout::write_reordered(audit, id, named, &look, out),
            _ => layout::write(audit, id, named, &look, out),
        };
        session.out.write_all(if args.asserts && !as_lines {
            b"#include <stddef.h>\n\n"
        } else {
            b""
        })?;
        report::stream(&records, &mut session.out, |index, &id, out| {
            out.push_str(if index > 0 && !as_lines { "\n" } else { "" });
            let start = out.len();
            render(id, out);
            if format == Format::Markdown {
                let text = out.split_off(start);
                out.push_str(&fenced(&text));
            }
        })?;
        Ok(session.out.write_all(
            if compares { targets::footnote(&look) } else { String::new() }.as_bytes(),
        )?)
    }

    /// Keeps the records that have something at `offset`, for `--at`. It is an error if none has.
    fn keep_reaching(&self, records: &mut Vec<RecordId>, offset: u64) -> Result<()> {
        let layouts = self.audit.layouts();
        let largest = records.iter().filter_map(|&id| layouts[id].size).max();
        records.retain(|&id| !layouts.at(id, offset).is_empty());
        if records.is_empty() {
            let size = largest.map_or("is unknown".into(), |size| {
                format!("is {} ({:#x})", grouped(size.bytes()), size.bytes())
            });
            bail!(
                "offset {} ({offset:#x}) lies outside the type, whose size {size}. \
                 In an array, take the offset modulo the size",
                grouped(offset)
            );
        }
        Ok(())
    }
}
