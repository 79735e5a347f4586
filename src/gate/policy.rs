//! Holding a build to its baseline and to the rules of `holes.toml`.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::{Config, Error, Limits, Rule};
use crate::analysis::{
    Audit, Code, Finding, Footprint, Layouts, Level, Patterns, Scenario, Verdict,
};
use crate::compare::{Change, Diff};
use crate::model::RecordId;
use crate::text::{clean, counted, grouped, listed};

const GREW: Code = Code { name: "grew", summary: "A type is larger than in the baseline" };
const FROZEN: Code = Code { name: "frozen", summary: "The layout of a frozen type changed" };
const PORTABLE: Code =
    Code { name: "portable", summary: "A type has another layout on another target" };
const ACCEPT: &str = "To accept the change, run holes check with --update";

/// A broken limit, whose code is the key that sets it.
fn over(
    key: &'static str,
    subject: &str,
    value: u64,
    limit: Option<u64>,
    unit: &str,
) -> Option<Finding> {
    let limit = limit.filter(|&limit| value > limit)?;
    let message =
        format!("{subject} {}, over the limit of {} ({key})", counted(value, unit), grouped(limit));
    let remedy = if key.ends_with("growth") {
        format!("{ACCEPT}, or raise {key}")
    } else {
        format!("To accept it, raise {key} to {value}")
    };
    Some(Finding::new(
        Code { name: key, summary: "A limit in holes.toml is exceeded" },
        Level::Error,
        message,
        remedy,
    ))
}

/// Everything that fails the gate. It is an error if any part of the question cannot be answered.
pub fn check(
    audit: &Audit<'_>,
    config: &Config,
    diff: Option<&Diff<'_>>,
) -> Result<Vec<Finding>, Error> {
    require_answerable(audit, config, diff.is_some())?;
    let (program, ignored) = (audit.program, config.ignored());
    let changes = diff.map_or(&[][..], |diff| &diff.changes);
    let changed = changes.iter().filter(|change| change.old.is_some());
    let changed: Vec<(RecordId, &Change<'_>)> =
        changed.filter_map(|change| Some((change.new?.origin.as_ref()?.0, change))).collect();
    let mut gate = Gate {
        audit,
        changes: changed.iter().copied().collect(),
        predictions: Vec::new(),
        allowances: HashMap::default(),
        findings: Vec::new(),
    };
    for rule in &config.rules {
        let mut matched = BTreeSet::new();
        for glob in rule.types.iter().map(String::as_str).chain(rule.types.is_empty().then_some(""))
        {
            let pattern = Patterns::new([glob]);
            let is_matched =
                |&id: &RecordId| pattern.matches(program, id) && !ignored.matches(program, id);
            let found: Vec<_> = program.record_ids().filter(is_matched).collect();
            if found.is_empty() {
                return Err(Error(format!(
                    "the rule for \"{}\" matches no type that is not ignored. Correct it or remove it",
                    clean(glob.as_bytes())
                )));
            }
            matched.extend(found);
            let gone = changes.iter().filter(|change| rule.frozen && change.new.is_none());
            gate.findings.extend(gone.filter(|change| pattern.is_match(change.name)).map(
                |change| Finding {
                    type_name: Some(change.name.into()),
                    ..Finding::new(
                        FROZEN,
                        Level::Error,
                        "it is frozen, and is no longer in the build".into(),
                        ACCEPT,
                    )
                },
            ));
        }
        matched.into_iter().try_for_each(|id| gate.apply(rule, id))?;
    }
    let watched = changed.iter().filter(|(id, _)| !ignored.matches(program, *id));
    let grew: Vec<Finding> = watched.filter_map(|&(id, change)| gate.growth(id, change)).collect();
    Ok(grew
        .into_iter()
        .chain(gate.findings)
        .chain(totals(audit.footprint(), &config.limits, diff))
        .collect())
}

/// Refuses a check that asks nothing, or that lacks the baseline or the data that its limits need.
fn require_answerable(audit: &Audit<'_>, config: &Config, has_baseline: bool) -> Result<(), Error> {
    let limits = &config.limits;
    let limits_growth = limits.max_ram_growth.or(limits.max_rom_growth).is_some();
    let limits_size = limits
        .max_ram
        .or(limits.max_rom)
        .or(limits.max_ram_padding)
        .or(limits.max_rom_padding)
        .is_some();
    let compares = |rule: &Rule| rule.frozen || rule.max_growth.is_some();
    let measures = |rule: &Rule| {
        rule.max_size.or(rule.max_padding).or(rule.max_cache_lines).is_some()
            || !rule.portable.is_empty()
    };
    let without_baseline = |cause: &str| {
        Err(Error(format!(
            "{cause}. Run holes snapshot, then give --baseline holes.lock or set baseline in holes.toml"
        )))
    };
    if !has_baseline && (limits_growth || config.rules.iter().any(compares)) {
        without_baseline("frozen and the growth limits need a baseline")
    } else if !has_baseline && !limits_size && !config.rules.iter().any(measures) {
        without_baseline("there is nothing to check: no baseline, limit or rule")
    } else if (limits_size || limits_growth) && audit.program.regions.is_empty() {
        let cause =
            "the limits on static data cannot be checked, since this file has no sections of data";
        Err(Error(format!("{cause}. Name the linked program")))
    } else {
        Ok(())
    }
}

/// The broken limits on RAM and ROM as a whole.
fn totals(
    footprint: &Footprint<'_>,
    limits: &Limits,
    diff: Option<&Diff<'_>>,
) -> impl Iterator<Item = Finding> {
    let (ram, rom) = (footprint.ram, footprint.rom);
    let ram_growth = diff.map_or(0, |diff| ram.size().saturating_sub(diff.old.ram.size));
    let rom_growth = diff.map_or(0, |diff| rom.size().saturating_sub(diff.old.rom.size));
    let figures = [
        ("max_ram", "RAM holds", ram.size(), limits.max_ram),
        ("max_rom", "ROM holds", rom.size(), limits.max_rom),
        ("max_ram_growth", "RAM grew by", ram_growth, limits.max_ram_growth),
        ("max_rom_growth", "ROM grew by", rom_growth, limits.max_rom_growth),
        ("max_ram_padding", "the padding in RAM is", ram.padding, limits.max_ram_padding),
        ("max_rom_padding", "the padding in ROM is", rom.padding, limits.max_rom_padding),
    ];
    figures
        .into_iter()
        .filter_map(|(key, subject, value, limit)| over(key, subject, value, limit, "byte"))
}

struct Gate<'a, 'p> {
    audit: &'a Audit<'p>,
    changes: HashMap<RecordId, &'a Change<'a>>,
    predictions: Vec<Layouts<'p>>,
    /// The least `max_growth` of the rules that match each type.
    allowances: HashMap<RecordId, u64>,
    findings: Vec<Finding>,
}

impl Gate<'_, '_> {
    fn growth(&self, id: RecordId, change: &Change<'_>) -> Option<Finding> {
        let (old, new) = change.sizes();
        let grew = format!("grew from {} to {} bytes", grouped(old?), grouped(new?));
        let mut finding = match self.allowances.get(&id) {
            Some(&limit) => {
                over("max_growth", &format!("{grew}, by"), change.growth(), Some(limit), "byte")?
            }
            None if change.growth() > 0 => Finding::new(
                GREW,
                Level::Error,
                format!("{grew}, and the baseline allows no growth"),
                ACCEPT,
            ),
            None => return None,
        };
        finding.message += &format!(": {}", change.reason());
        if let Some(best) = self.audit.best(id).filter(|_| !change.edits.is_empty()) {
            finding.remedy = format!(
                "Reordering brings it to {} (-C with -R shows how). {}",
                counted(best.size.bytes(), "byte"),
                finding.remedy
            );
        }
        Some(finding.about(self.audit.program, id))
    }

    fn apply(&mut self, rule: &Rule, id: RecordId) -> Result<(), Error> {
        let (record, layout) = (&self.audit.program[id], &self.audit.recorded[id]);
        let unknown = |what: &str, why: &str| {
            Error(format!(
                "a rule cannot be checked, since {what} of {} is unknown: {why}. Build every unit with -g, or narrow the rule",
                record.name
            ))
        };
        let why = layout.assessment.note.as_deref().unwrap_or("");
        let needs_size = rule.frozen
            || rule
                .max_size
                .or(rule.max_growth)
                .or(rule.max_cache_lines)
                .or(rule.max_padding)
                .is_some();
        if needs_size && layout.size.is_none() {
            return Err(unknown("the size", why));
        }
        if (rule.frozen || rule.max_padding.is_some())
            && layout.assessment.verdict == Verdict::Incomplete
        {
            return Err(unknown("the size of a member", why));
        }
        let size = layout.size.unwrap_or_default().bytes();
        let line = self.audit.cache_line(id);
        if rule.max_cache_lines.is_some() && line.is_none() {
            return Err(Error(format!(
                "max_cache_lines cannot be checked for {}, since its target has no cache. Give the line size with -c",
                record.name
            )));
        }
        let mut findings = vec![
            over("max_size", "its size is", size, rule.max_size, "byte"),
            over(
                "max_padding",
                "its padding, with that of its members, is",
                layout.padding.total(),
                rule.max_padding,
                "byte",
            ),
            line.and_then(|line| {
                over(
                    "max_cache_lines",
                    "it takes",
                    size.div_ceil(line),
                    rule.max_cache_lines,
                    "cache line",
                )
            }),
            rule.frozen.then(|| self.thawed(id)).flatten(),
        ];
        if let Some(limit) = rule.max_growth {
            self.allowances
                .entry(id)
                .and_modify(|least| *least = limit.min(*least))
                .or_insert(limit);
        }
        for &abi in &rule.portable {
            let (recorded, target) =
                (&self.audit.recorded, Scenario { abi: Some(abi), pack: None });
            let index = self
                .predictions
                .iter()
                .position(|known| known.scenario == target)
                .unwrap_or(self.predictions.len());
            self.predictions
                .extend((index == self.predictions.len()).then(|| recorded.predicted(target)));
            let predicted = &self.predictions[index];
            let there = predicted[id].size.ok_or_else(|| {
                unknown(
                    &format!("the {} layout", abi.name),
                    predicted[id].assessment.note.as_deref().unwrap_or(""),
                )
            })?;
            if !recorded.is_same_in(predicted, id) {
                let causes = listed(recorded.causes_of_change(predicted, id), 4);
                let message = format!(
                    "its layout differs on {} ({} bytes there, {} here): {causes}",
                    abi.name,
                    grouped(there.bytes()),
                    grouped(size)
                );
                let remedy = format!(
                    "Use fixed-width members and explicit padding, or take {} out of portable",
                    abi.name
                );
                findings.push(Some(Finding {
                    detail: abi.name.into(),
                    ..Finding::new(PORTABLE, Level::Error, message, remedy)
                }));
            }
        }
        self.findings.extend(
            findings.into_iter().flatten().map(|finding| finding.about(self.audit.program, id)),
        );
        Ok(())
    }

    /// The first change of shape in a record or in anything that it holds.
    fn thawed(&self, id: RecordId) -> Option<Finding> {
        let reshaped =
            |inner| Some((inner, *self.changes.get(&inner).filter(|change| change.reshaped)?));
        let (inner, change) = self.audit.program.within(id).find_map(reshaped)?;
        let subject =
            if inner == id { "its layout".into() } else { format!("{} within it", change.name) };
        Some(Finding::new(
            FROZEN,
            Level::Error,
            format!("it is frozen, and {subject} changed: {}", change.reason()),
            ACCEPT,
        ))
    }
}
