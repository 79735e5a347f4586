//! What `__attribute__((packed))` would save, and which members would pay for it by being
//! misaligned.

use crate::abi::{Packing, RecordAttributes, lay_out};
use crate::analysis::layout::Layouts;
use crate::model::{Language, RecordId};
use crate::units::Bits;

/// What `packed` would do to a record.
#[derive(Debug)]
pub(crate) struct Packed {
    /// The size of the packed record.
    pub size: Bits,
    /// The indices of the members that would be misaligned.
    pub misaligned: Vec<usize>,
}

/// Lays a record out as packed. `None` if that saves nothing, and in Go, which cannot pack.
pub(super) fn packed(layouts: &Layouts<'_>, id: RecordId) -> Option<Packed> {
    let (attributes, fields) =
        layouts.declaration(id).filter(|_| layouts.program.language(id) != Language::Go)?;
    let placed = lay_out(
        layouts.abi(id)?,
        RecordAttributes { packing: Packing::Packed, ..attributes },
        &fields,
    );
    // A member that is aligned in one instance is still misaligned in an array, unless the record's
    // size is a multiple of the member's alignment too.
    let is_off = |index: &usize| {
        let align = fields[*index].shape.align;
        layouts.program.body(id).members[*index].width.is_none()
            && !(placed.offsets[*index].is_aligned(align) && placed.shape.size.is_aligned(align))
    };
    (Some(placed.shape.size) < layouts[id].size).then(|| Packed {
        size: placed.shape.size,
        misaligned: (0..fields.len()).filter(is_off).collect(),
    })
}
