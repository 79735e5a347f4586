//! Rust enums in which one large variant makes every value large.

use super::{Code, Finding, Level};
use crate::analysis::layout::Layouts;
use crate::model::RecordId;
use crate::text::counted;

const LARGE_VARIANT: Code =
    Code { name: "large-variant", summary: "One variant of an enum dwarfs the others" };

/// A note if one variant is so much larger than the others that it is worth boxing.
pub(super) fn large_variant(layouts: &Layouts<'_>, id: RecordId) -> Option<Finding> {
    let (index, next) = layouts.dominant_variant(id)?;
    let message = format!(
        "{} holds {}, and no other variant more than {next}",
        layouts.program.body(id).variants[index].name,
        counted(layouts.variants(id)[index].payload, "byte")
    );
    Some(Finding::new(LARGE_VARIANT, Level::Note, message, "Put its fields in a Box"))
}
