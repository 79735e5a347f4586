//! Holding a build to its baseline and to the rules of `holes.toml`.
//!
//! Three things fail the gate, and are reported in this order: a type that grew since the baseline,
//! a type that breaks a `[[rule]]`, and RAM or ROM over one of the `[limits]`. Growth is judged
//! after the rules have been applied, because a rule's `max_growth` can allow it.
//!
//! A rule that cannot be checked is not skipped. It stops the check with a [`PolicyError`].

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::{Config, Limits, Rule};
use crate::abi::Abi;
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
const GIVE_BASELINE: &str =
    "Run holes snapshot, then give --baseline holes.lock or set baseline in holes.toml";

/// Why the gate can say neither that a build passes nor that it fails.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages are the documentation")]
pub(crate) enum PolicyError {
    #[error("frozen and the growth limits need a baseline. {GIVE_BASELINE}")]
    NoBaseline,
    #[error("there is nothing to check: no baseline, limit or rule. {GIVE_BASELINE}")]
    NothingToCheck,
    #[error(
        "the limits on static data cannot be checked, since this file has no sections of data. \
         Name the linked program"
    )]
    NoStaticData,
    #[error(
        "the rule for \"{}\" matches no type that is not ignored. Correct it or remove it",
        clean(.glob.as_bytes())
    )]
    Unmatched { glob: String },
    #[error(
        "a rule cannot be checked, since {what} of {record} is unknown: {why}. \
         Build every unit with -g, or narrow the rule"
    )]
    Unmeasured { what: Unknown, record: String, why: String },
    #[error(
        "max_cache_lines cannot be checked for {record}, since its target has no cache. \
         Give the line size with -c"
    )]
    NoCache { record: String },
}

/// What a rule needs to know about a type, and the build does not tell.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages are the documentation")]
pub(crate) enum Unknown {
    #[error("the size")]
    Size,
    #[error("the size of a member")]
    MemberSize,
    #[error("the {abi} layout")]
    Layout { abi: &'static str },
}

impl Unknown {
    /// The error for a record, with the reason that its assessment in `layouts` gives.
    fn of(self, layouts: &Layouts<'_>, id: RecordId) -> PolicyError {
        PolicyError::Unmeasured {
            what: self,
            record: layouts.program[id].name.to_string(),
            why: layouts[id].assessment.note.as_deref().unwrap_or("").to_owned(),
        }
    }
}

/// The finding for a `value` that is over its `limit`, if a limit is set. `key` is the setting in
/// `holes.toml`, and becomes the finding's code. `subject` starts the message: `RAM holds`.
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

/// Everything that fails the gate; empty if the build passes. `diff` compares the baseline with
/// this build, if there is a baseline.
pub(crate) fn check(
    audit: &Audit<'_>,
    config: &Config,
    diff: Option<&Diff<'_>>,
) -> Result<Vec<Finding>, PolicyError> {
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
        // An empty `types` is tried as the glob "", so that it is refused for matching nothing.
        for glob in rule.types.iter().map(String::as_str).chain(rule.types.is_empty().then_some(""))
        {
            let pattern = Patterns::new([glob]);
            let is_matched =
                |&id: &RecordId| pattern.matches(program, id) && !ignored.matches(program, id);
            let found: Vec<_> = program.record_ids().filter(is_matched).collect();
            if found.is_empty() {
                return Err(PolicyError::Unmatched { glob: glob.into() });
            }
            matched.extend(found);
            // A removed type has no record to match, so a frozen one is looked for among the
            // changes.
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
fn require_answerable(
    audit: &Audit<'_>,
    config: &Config,
    has_baseline: bool,
) -> Result<(), PolicyError> {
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
    if !has_baseline && (limits_growth || config.rules.iter().any(compares)) {
        Err(PolicyError::NoBaseline)
    } else if !has_baseline && !limits_size && !config.rules.iter().any(measures) {
        Err(PolicyError::NothingToCheck)
    } else if (limits_size || limits_growth) && audit.program.regions.is_empty() {
        Err(PolicyError::NoStaticData)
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

/// The state of one check while its rules are applied.
struct Gate<'a, 'p> {
    audit: &'a Audit<'p>,
    /// How each record differs from the baseline. New and unchanged records are absent.
    changes: HashMap<RecordId, &'a Change<'a>>,
    /// The layouts on each `portable` target met so far, so that each is computed once.
    predictions: Vec<Layouts<'p>>,
    /// The least `max_growth` of the rules that match each type.
    allowances: HashMap<RecordId, u64>,
    findings: Vec<Finding>,
}

impl Gate<'_, '_> {
    /// The finding for a type that grew by more than its rules allow.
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

    /// Checks one record against one rule. `max_growth` is only noted here, for [`Gate::growth`].
    fn apply(&mut self, rule: &Rule, id: RecordId) -> Result<(), PolicyError> {
        let (recorded, layout) = (&self.audit.recorded, &self.audit.recorded[id]);
        let needs_size = rule.frozen
            || rule
                .max_size
                .or(rule.max_growth)
                .or(rule.max_cache_lines)
                .or(rule.max_padding)
                .is_some();
        if needs_size && layout.size.is_none() {
            return Err(Unknown::Size.of(recorded, id));
        }
        if (rule.frozen || rule.max_padding.is_some())
            && layout.assessment.verdict == Verdict::Incomplete
        {
            return Err(Unknown::MemberSize.of(recorded, id));
        }
        let size = layout.size.unwrap_or_default().bytes();
        let line = self.audit.cache_line(id);
        if rule.max_cache_lines.is_some() && line.is_none() {
            return Err(PolicyError::NoCache { record: self.audit.program[id].name.to_string() });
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
            rule.frozen.then(|| self.frozen_change(id)).flatten(),
        ];
        if let Some(limit) = rule.max_growth {
            self.allowances
                .entry(id)
                .and_modify(|least| *least = limit.min(*least))
                .or_insert(limit);
        }
        for &abi in &rule.portable {
            findings.push(self.unportable(id, abi)?);
        }
        self.findings.extend(
            findings.into_iter().flatten().map(|finding| finding.about(self.audit.program, id)),
        );
        Ok(())
    }

    /// The finding for a record whose layout would differ under `abi`.
    fn unportable(&mut self, id: RecordId, abi: Abi) -> Result<Option<Finding>, PolicyError> {
        let (recorded, target) = (&self.audit.recorded, Scenario { abi: Some(abi), pack: None });
        let known = self.predictions.iter().position(|known| known.scenario == target);
        let index = known.unwrap_or_else(|| {
            self.predictions.push(recorded.predicted(target));
            self.predictions.len() - 1
        });
        let predicted = &self.predictions[index];
        let Some(there) = predicted[id].size else {
            return Err(Unknown::Layout { abi: abi.name }.of(predicted, id));
        };
        if recorded.is_same_in(predicted, id) {
            return Ok(None);
        }
        let message = format!(
            "its layout differs on {} ({} bytes there, {} here): {}",
            abi.name,
            grouped(there.bytes()),
            grouped(recorded[id].size.unwrap_or_default().bytes()),
            listed(recorded.causes_of_change(predicted, id), 4)
        );
        let remedy = format!(
            "Use fixed-width members and explicit padding, or take {} out of portable",
            abi.name
        );
        let finding = Finding::new(PORTABLE, Level::Error, message, remedy);
        Ok(Some(Finding { detail: abi.name.into(), ..finding }))
    }

    /// The finding for a frozen record, if its layout changed or that of any record inside it did.
    fn frozen_change(&self, id: RecordId) -> Option<Finding> {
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
