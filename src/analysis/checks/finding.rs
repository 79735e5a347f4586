//! One thing to tell the user, from `verify` or from the gate, with its remedy.

use crate::model::{Program, RecordId, Source};

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub(crate) enum Level {
    Error,
    Warning,
    Note,
}

impl Level {
    /// Its name in reports.
    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Level::Error => "error",
            Level::Warning => "warning",
            Level::Note => "note",
        }
    }
}

/// A kind of finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Code {
    /// Its stable name.
    pub name: &'static str,
    /// What it means.
    pub summary: &'static str,
}

/// One finding.
#[derive(Clone, Debug)]
pub(crate) struct Finding {
    /// Its kind.
    pub code: Code,
    /// How much it matters.
    pub level: Level,
    /// The type that it is about.
    pub type_name: Option<String>,
    /// The member, variable or target concerned. It tells apart findings that have the same code
    /// and type.
    pub detail: String,
    /// What was found.
    pub message: String,
    /// What to do about it.
    pub remedy: String,
    /// The place in the source to edit.
    pub source: Option<Source>,
}

impl Finding {
    /// A finding about no type in particular.
    pub(crate) fn new(
        code: Code,
        level: Level,
        message: String,
        remedy: impl Into<String>,
    ) -> Finding {
        Finding {
            code,
            level,
            type_name: None,
            detail: String::new(),
            message,
            remedy: remedy.into(),
            source: None,
        }
    }

    /// Attaches the finding to a record: its name, and where it is declared.
    pub(crate) fn about(self, program: &Program, id: RecordId) -> Finding {
        let record = &program[id];
        Finding {
            type_name: Some(record.name.to_string()),
            source: program.source(record.place),
            ..self
        }
    }
}
