//! How much of a Rust enum each of its variants uses.
//!
//! An enum is as large as its largest variant, so its waste is not padding but the bytes that the
//! smaller variants leave unused. The variants come from DWARF 5, 5.7.10 (Variant Entries).

use super::Layouts;
use crate::model::{RecordId, Role};
use crate::units::Bits;

/// A dominant variant has at least this many times the payload of the next largest.
const DOMINANT_RATIO: u64 = 3;
/// It also has at least this many bytes more, so that boxing it would be worth an allocation.
const DOMINANT_EXCESS: u64 = 64;

/// How one variant of a Rust enum uses the enum's bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct VariantUse {
    /// The bytes of its fields.
    pub payload: u64,
    /// The bytes of the enum that neither this variant's fields nor the tag cover.
    pub unused: u64,
}

/// The usage of each variant, in order of declaration.
pub(super) fn usage(layouts: &Layouts<'_>, id: RecordId) -> Vec<VariantUse> {
    let layout = &layouts[id];
    let shared: Vec<_> = layout.slots.iter().filter(|slot| slot.member.variant.is_none()).collect();
    let mut uses = vec![
        VariantUse { payload: 0, unused: layout.size.unwrap_or_default().bytes() };
        layouts.program.body(id).variants.len()
    ];
    // A niche tag lies inside a field, as in `Option<&T>`, and must not be counted twice.
    let mut tag_is_data = vec![false; uses.len()];
    for slot in &layout.slots {
        let Some(variant) = slot.member.variant else { continue };
        uses[variant as usize].payload += slot.covers.bytes();
        tag_is_data[variant as usize] |= shared.iter().any(|tag| {
            tag.member.role == Role::Tag && slot.offset <= tag.offset && tag.end() <= slot.end()
        });
    }
    let tag: Bits = shared.iter().map(|slot| slot.covers).sum();
    for (usage, tag_is_data) in uses.iter_mut().zip(tag_is_data) {
        usage.unused =
            usage.unused.saturating_sub(usage.payload + if tag_is_data { 0 } else { tag.bytes() });
    }
    uses
}

/// The index of the dominant variant, if there is one, and the payload of the next largest.
pub(super) fn dominant(layouts: &Layouts<'_>, id: RecordId) -> Option<(usize, u64)> {
    let mut payloads: Vec<(u64, usize)> = layouts
        .variants(id)
        .iter()
        .enumerate()
        .map(|(index, usage)| (usage.payload, index))
        .collect();
    payloads.sort_unstable();
    let [.., (next, _), (largest, index)] = payloads[..] else { return None };
    // An enum like `Option`, with one full and one empty variant, is not worth reporting.
    (next > 0 || payloads.len() > 2).then_some((index, next)).filter(|_| {
        largest >= next.saturating_mul(DOMINANT_RATIO) && largest - next >= DOMINANT_EXCESS
    })
}
