//! Findings for the layouts that the ABI's rules do not give.

use super::{Code, Finding, Level};
use crate::analysis::layout::{Layouts, Verdict};
use crate::model::RecordId;

const MISMATCH: Code = Code { name: "mismatch", summary: "The recorded layout is impossible" };
const UNEXPLAINED: Code =
    Code { name: "unexplained", summary: "No single assumption gives the recorded layout" };

/// An error for a `mismatch` and a warning for an `unexplained` layout, with the assessment's note
/// as the message.
pub(super) fn verdict(layouts: &Layouts<'_>, id: RecordId) -> Option<Finding> {
    let assessment = &layouts[id].assessment;
    let (code, level, remedy) = match assessment.verdict {
        Verdict::Mismatch => (
            MISMATCH,
            Level::Error,
            "Rebuild from clean. If it stays, the compiler or a tool after it \
             wrote wrong debug information",
        ),
        Verdict::Unexplained => (
            UNEXPLAINED,
            Level::Warning,
            "Compare the declaration. Naming reserved bitfields lets the layout be checked",
        ),
        _ => return None,
    };
    Some(Finding::new(code, level, assessment.note.clone()?, remedy))
}
