//! Findings as SARIF 2.1.0, in the form that GitHub code scanning takes.
//!
//! GitHub asks for more than the standard does ("SARIF support for code scanning" in its
//! documentation). Every result needs a location in the repository, and a fingerprint by which an
//! alert is followed from one commit to the next. The usual fingerprint is a hash of the source
//! line, which holes does not read. This one hashes what the finding is about, so an alert survives
//! when its type moves or is reformatted.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::advice::moves;
use crate::analysis::{Audit, Code, Finding, Level};
use crate::model::{RecordId, Source};
use crate::text::{counted, listed};

const REORDER: Code = Code { name: "reorder", summary: "Another order of the members is smaller" };
/// The bytes to percent-encode in a path: all but `/` and RFC 3986's unreserved characters.
const IN_URI: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
/// GitHub rejects a run with more results than this. Findings are sorted with the gravest first, so
/// the least important are cut.
const MOST_RESULTS: usize = 25_000;

/// A note for each of `records` that a reordering would shrink.
pub(crate) fn suggestions(audit: &Audit<'_>, records: &[RecordId]) -> Vec<Finding> {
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
            .about(audit.program, id),
        )
    };
    records.iter().filter_map(suggestion).collect()
}

/// Writes findings as a SARIF log. `locate` gives a source file's path in the repository. Each
/// result needs a location, so a finding with no source in the repository is put on the first line
/// of `fallback`.
pub(crate) fn write(
    findings: &[Finding],
    locate: impl Fn(&Source) -> Option<PathBuf>,
    fallback: &Path,
    out: &mut dyn Write,
) -> io::Result<()> {
    let findings = &findings[..findings.len().min(MOST_RESULTS)];
    let codes: Vec<Code> =
        findings.iter().map(|finding| finding.code).collect::<BTreeSet<_>>().into_iter().collect();
    let (mut places, mut repeats) = (BTreeMap::new(), BTreeMap::new());
    let result = |finding: &Finding| {
        let place = finding.source.as_ref().and_then(|source| {
            let path = places.entry(source.file.path.clone()).or_insert_with(|| locate(source));
            Some((path.clone()?, source.line.max(1)))
        });
        let (path, line) = place.unwrap_or((fallback.to_owned(), 1));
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
        // Findings with the same identity are numbered, so that each has its own fingerprint.
        let repeat = *repeats.entry(identity).and_modify(|count| *count += 1).or_insert(1);
        let fingerprint = format!("{identity:016x}:{repeat}");
        let subject = finding.type_name.as_ref().map_or(String::new(), |name| format!("{name}: "));
        // Square brackets would start a link (SARIF 2.1.0, 3.11.6 "Messages with embedded links").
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
            "partialFingerprints": { "primaryLocationLineHash": fingerprint },
        })
    };
    let results: Vec<Value> = findings.iter().map(result).collect();
    let rule = |code: &Code| {
        let text = json!({ "text": code.summary });
        json!({
            "id": code.name,
            "name": code.name,
            "shortDescription": text,
            "fullDescription": text,
            "help": text,
        })
    };
    let driver = json!({
        "name": "holes",
        "semanticVersion": env!("CARGO_PKG_VERSION"),
        "rules": codes.iter().map(rule).collect::<Vec<_>>(),
    });
    let mut log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{ "tool": { "driver": driver } }],
    });
    // Moved in afterwards, since `json!` would copy every result.
    log["runs"][0]["results"] = results.into();
    serde_json::to_writer(&mut *out, &log)?;
    writeln!(out)
}
