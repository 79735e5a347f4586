//! SARIF 2.1.0, as GitHub code scanning takes it.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::advice::moves;
use crate::analysis::{Audit, Code, Finding, Level};
use crate::model::RecordId;
use crate::text::{counted, listed};

const REORDER: Code = Code { name: "reorder", summary: "Another order of the members is smaller" };
const IN_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
/// GitHub rejects a run with more results. The gravest come first.
const MOST_RESULTS: usize = 25_000;

/// A note for each of some records that has a smaller order.
pub fn suggestions(audit: &Audit<'_>, records: &[RecordId]) -> Vec<Finding> {
    let suggestion = |&id: &RecordId| {
        let (best, freed) = (audit.best(id)?, audit.cost(id).freed);
        let (saving, ram) = (counted(audit.saving(id), "byte"), counted(freed.ram, "byte"));
        let message = format!(
            "reordering saves {saving}, down to {}, and frees {ram} of RAM and {} of ROM",
            best.size.bytes(),
            freed.rom
        );
        Some(
            Finding::new(
                REORDER,
                Level::Note,
                message,
                format!("To get there, {}", listed(moves(audit, id), 12)),
            )
            .about(&audit.program[id]),
        )
    };
    records.iter().filter_map(suggestion).collect()
}

/// The checkout that paths are relative to.
struct Repository {
    root: PathBuf,
    here: PathBuf,
}

impl Repository {
    fn around_here() -> Repository {
        let here = std::env::current_dir().unwrap_or_default();
        Repository {
            root: here
                .ancestors()
                .find(|folder| folder.join(".git").exists())
                .unwrap_or(&here)
                .to_owned(),
            here,
        }
    }

    /// A path within the checkout. One from a build in another place is matched by its longest tail that exists here.
    fn relative(&self, path: &Path, built_as: &str) -> Option<PathBuf> {
        let steps: Vec<_> =
            path.components().filter(|step| matches!(step, Component::Normal(_))).collect();
        let tails = (0..steps.len()).map(|skip| steps[skip..].iter().collect::<PathBuf>());
        let mut candidates = tails
            .flat_map(|tail| [self.here.join(&tail), self.root.join(tail)])
            .filter(|file| file.is_file());
        let found = Some(path.to_owned())
            .filter(|path| path.starts_with(&self.root))
            .or_else(|| candidates.next());
        let as_built = || {
            Some(PathBuf::from(built_as))
                .filter(|path| path.is_relative() && !path.starts_with(".."))
        };
        found
            .and_then(|file| Some(file.strip_prefix(&self.root).ok()?.to_owned()))
            .or_else(as_built)
    }
}

/// Writes findings. Each needs a place, so those without one in the checkout are put at the top of `fallback`.
pub fn write(findings: &[Finding], fallback: &Path, out: &mut dyn Write) -> io::Result<()> {
    let repository = Repository::around_here();
    let name = fallback.file_name().unwrap_or_default().to_string_lossy();
    let fallback = repository
        .relative(&repository.here.join(fallback).canonicalize().unwrap_or_default(), &name)
        .unwrap_or_default();
    let findings = &findings[..findings.len().min(MOST_RESULTS)];
    let codes: Vec<Code> =
        findings.iter().map(|finding| finding.code).collect::<BTreeSet<_>>().into_iter().collect();
    let (mut places, mut repeats) = (BTreeMap::new(), BTreeMap::new());
    let result = |finding: &Finding| {
        let place = finding.source.as_ref().and_then(|source| {
            let path = places.entry(source.file.path.clone()).or_insert_with(|| {
                repository.relative(Path::new(&source.file.path), source.path())
            });
            Some((path.clone()?, source.line.max(1)))
        });
        let (path, line) = place.unwrap_or((fallback.clone(), 1));
        let uri =
            utf8_percent_encode(&path.to_string_lossy().replace('\\', "/"), IN_URI).to_string();
        let identity = xxh3_64(
            format!(
                "{}\0{}\0{}",
                finding.code.name,
                finding.type_name.as_deref().unwrap_or(""),
                finding.detail
            )
            .as_bytes(),
        );
        let repeat = *repeats.entry(identity).and_modify(|count| *count += 1).or_insert(1);
        let subject = finding.type_name.as_ref().map_or(String::new(), |name| format!("{name}: "));
        // Square brackets would start a link.
        let text = format!("{subject}{}. {}.", finding.message, finding.remedy)
            .replace('\\', "\\\\")
            .replace('[', "\\[")
            .replace(']', "\\]");
        json!({
            "ruleId": finding.code.name,
            "ruleIndex": codes.iter().position(|code| *code == finding.code),
            "level": finding.level.as_str(),
            "message": { "text": text },
            "locations": [{ "physicalLocation": {
                "artifactLocation": { "uri": uri, "uriBaseId": "%SRCROOT%" },
                "region": { "startLine": line, "startColumn": 1, "endLine": line, "endColumn": 2 },
            } }],
            "partialFingerprints": { "primaryLocationLineHash": format!("{identity:016x}:{repeat}") },
        })
    };
    let results: Vec<Value> = findings.iter().map(result).collect();
    let rule = |code: &Code| {
        let text = json!({ "text": code.summary });
        json!({ "id": code.name, "name": code.name, "shortDescription": text, "fullDescription": text, "help": text })
    };
    let driver = json!({ "name": "holes", "semanticVersion": env!("CARGO_PKG_VERSION"), "rules": codes.iter().map(rule).collect::<Vec<_>>() });
    let mut log = json!({ "$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [{ "tool": { "driver": driver } }] });
    log["runs"][0]["results"] = results.into();
    serde_json::to_writer(&mut *out, &log)?;
    writeln!(out)
}
