//! One record's layout for a terminal: as it is, in its best order (`-R`), or at one offset
//! (`--at`).
//!
//! The member table is padded by hand and not by a table library. Its holes and cache-line marks
//! span the columns, and `--all` writes one table for every type in the program.

use anstyle::Style;

use super::{FAINT, GAIN, Look, STRONG, WASTE, byte_map, pad};
use crate::analysis::{Audit, Hit, Layout, Layouts, Slot, Verdict};
use crate::model::{Naming, RecordId, Role};
use crate::report::advice::{caution, frees, hit_text, moves, next_command, no_better_order};
use crate::report::rows::{CacheLines, Row, rows};
use crate::report::verdicts::verdict;
use crate::text::{counted, grouped, listed, shortened};
use crate::units::Bits;

/// How many rows of nested records one layout may show. Expansion can be exponential, so past this
/// count records are only named.
const MOST_NESTED: usize = 100_000;
/// The columns before a member's name.
const MARGIN: usize = 21;

/// Writes a layout's first line: `struct sample_t · 32 bytes, aligned to 8 · app/app.h:6`.
pub(super) fn heading(layouts: &Layouts<'_>, id: RecordId, look: &Look, out: &mut String) {
    let (record, layout) = (&layouts.program[id], &layouts[id]);
    let size = layout.size.map_or("size unknown".into(), |size| counted(size.bytes(), "byte"));
    let align = layout.align.map_or(String::new(), |align| format!(", aligned to {align}"));
    let source =
        layouts.program.source(record.place).map_or(String::new(), |source| format!(" · {source}"));
    let name = shortened(&record.name, look.width.saturating_mul(3));
    look.prose(
        STRONG,
        &format!("{} {name} · {size}{align}{source}", layouts.program.body(id).keyword.as_str()),
        "  ",
        out,
    );
}

/// A member's name in a table.
pub(super) fn member_name<'a>(slot: &Slot<'a>) -> &'a str {
    match slot.member.role {
        Role::Field if slot.member.name.is_empty() => "(anonymous)",
        Role::Field => &slot.member.name,
        Role::Base => "(base)",
        Role::VirtualBase => "(virtual base)",
        Role::VtablePointer => "(vtable pointer)",
        Role::Tag => "(tag)",
    }
}

/// Writes an offset and a size in 16 columns. With `in_bits`, as for a bitfield, they are written
/// as `byte:bit` and `:width`.
pub(super) fn place(
    offset: Option<Bits>,
    size: Option<Bits>,
    in_bits: bool,
    look: &Look,
    out: &mut String,
) {
    match offset.filter(|_| in_bits) {
        Some(offset) => {
            look.number(Some(offset.bytes()), 6, out);
            out.push_str(&format!(
                ":{}{:>8}",
                offset.bit(),
                format!(":{}", size.unwrap_or_default().get())
            ));
        }
        None => {
            look.number(offset.map(Bits::bytes), 8, out);
            out.push(' ');
            look.number(size.map(Bits::bytes), 7, out);
        }
    }
}

/// The table of one record's members and holes, with nested records indented.
struct MemberTable<'a, 'p> {
    layouts: &'a Layouts<'p>,
    look: &'a Look,
    lines: CacheLines,
    /// Whether each member shows its letter in the byte map.
    keyed: bool,
    name_width: usize,
    /// The count that [`MOST_NESTED`] limits.
    nested_rows: usize,
}

impl MemberTable<'_, '_> {
    /// Writes the headings and all the rows.
    fn write(
        audit: &Audit<'_>,
        id: RecordId,
        layout: &Layout<'_>,
        keyed: bool,
        look: &Look,
        out: &mut String,
    ) {
        let name_width =
            layout.slots.iter().map(|slot| member_name(slot).len()).fold(8, usize::max).min(28);
        let mut table = MemberTable {
            layouts: audit.layouts(),
            look,
            lines: CacheLines::new(audit.cache_line(id)),
            keyed,
            name_width,
            nested_rows: 0,
        };
        look.line(FAINT, &format!("     Offset    Size  {:name_width$}  Type", "Member"), out);
        table.record(id, layout, Some(Bits::ZERO), 0, out);
    }

    /// Writes the rows of one record, which lies at `base` in the outermost one.
    fn record(
        &mut self,
        id: RecordId,
        layout: &Layout<'_>,
        base: Option<Bits>,
        depth: usize,
        out: &mut String,
    ) {
        let (program, look) = (self.layouts.program, self.look);
        let body = program.body(id);
        let indent = (2 * depth).min(24);
        let mut variants =
            body.variants.iter().zip(self.layouts.variants(id)).enumerate().peekable();
        // Writes the heading of each Rust variant up to an index, even of one with no members.
        let mut start_variants = |up_to: Option<usize>, out: &mut String| {
            while let Some((_, (variant, usage))) =
                variants.next_if(|(index, _)| Some(*index) <= up_to)
            {
                let tag =
                    variant.discriminant.map_or("any other tag".into(), |tag| format!("tag {tag}"));
                pad(MARGIN - 2 + indent, out);
                look.line(
                    STRONG,
                    &format!(
                        "{} · {tag} · leaves {} unused",
                        shortened(&variant.name, 24),
                        counted(usage.unused, "byte")
                    ),
                    out,
                );
            }
        };
        for row in rows(self.layouts, id, layout) {
            match row {
                Row::Member(index, slot) => {
                    start_variants(slot.member.variant.map(|variant| variant as usize), out);
                    self.member(
                        id,
                        body.index_of(slot.member).unwrap_or(index),
                        slot,
                        base,
                        depth,
                        out,
                    );
                }
                Row::Hole(hole, why) => {
                    let mut line =
                        String::from(if self.keyed && depth == 0 { "  ." } else { "   " });
                    place(
                        base.map(|base| base + hole.offset),
                        Some(hole.size),
                        hole.size < Bits::BYTE,
                        look,
                        &mut line,
                    );
                    pad(2 + indent, &mut line);
                    let text = format!(
                        "{line}({}) {why}",
                        if hole.size < Bits::BYTE { "spare" } else { hole.kind.as_str() }
                    );
                    look.prose(WASTE, &text, &" ".repeat(MARGIN + 2 + indent), out);
                }
            }
        }
        start_variants(Some(usize::MAX), out);
    }

    /// Writes one member's row, and then the rows of its record if that is shown in place. `index`
    /// is the member's position in the declaration, which gives its letter.
    fn member(
        &mut self,
        id: RecordId,
        index: usize,
        slot: &Slot<'_>,
        base: Option<Bits>,
        depth: usize,
        out: &mut String,
    ) {
        let (program, look) = (self.layouts.program, self.look);
        let offset = slot.offset_from(base);
        if let Some((number, start)) = self.lines.enter(offset) {
            pad(MARGIN, out);
            look.line(FAINT, &format!("--- cache line {number}, from byte {start} ---"), out);
        }
        out.push_str("  ");
        let (letter, style) =
            if self.keyed && depth == 0 { byte_map::key(index) } else { (' ', Style::new()) };
        look.paint(style, letter.encode_utf8(&mut [0; 4]), out);
        // A base shows the bytes that it covers, since later members may reuse its tail padding.
        let size = if slot.member.role.is_base() && slot.size.is_some() {
            Some(slot.covers)
        } else {
            slot.size
        };
        place(offset, size, slot.member.width.is_some(), look, out);
        let (name, indent) = (shortened(member_name(slot), look.width / 2), (2 * depth).min(24));
        pad(2 + indent, out);
        out.push_str(&name);
        let used = (indent + name.chars().count()).max(self.name_width);
        pad(used + 2 - indent - name.chars().count(), out);

        let inner = program.held(slot.member.ty).map(|(inner, _)| inner);
        let inline = inner.filter(|&inner| {
            (look.expand || program[inner].naming == Naming::Member)
                && self.nested_rows < MOST_NESTED
        });
        let inside =
            Some(self.layouts.padding_inside(slot)).filter(|&bytes| bytes > 0 && inline.is_none());
        let inside = inside.map_or(String::new(), |bytes| format!("  +{} inside", grouped(bytes)));
        let ty = program.spell_member(slot.member, program.language(id));
        out.push_str(&shortened(
            &ty,
            look.width.saturating_sub(MARGIN + used + 2 + inside.len()).max(12),
        ));
        look.line(if inside.is_empty() { Style::new() } else { WASTE }, &inside, out);
        if let Some(inner) = inline {
            self.nested_rows += self.layouts[inner].slots.len();
            self.record(inner, &self.layouts[inner], offset, depth + 1, out);
        }
    }
}

/// The line under the table: `Padding: 16 bytes · 1 cache line · natural`.
fn totals(audit: &Audit<'_>, id: RecordId) -> String {
    let layout = &audit.layouts()[id];
    let (padding, size) = (layout.padding, layout.size.unwrap_or_default().bytes());
    let at_least = if layout.assessment.verdict == Verdict::Incomplete { "at least " } else { "" };
    let mut parts = vec![format!("Padding: {at_least}{}", counted(padding.bytes, "byte"))];
    let spare = padding.unused_bits - 8 * padding.bytes;
    parts.extend((spare > 0).then(|| counted(spare, "spare bit")));
    parts.extend(
        (padding.nested > 0).then(|| format!("{} inside members", counted(padding.nested, "byte"))),
    );
    parts.extend(audit.cache_line(id).map(|line| counted(size.div_ceil(line), "cache line")));
    parts.push(verdict(layout));
    parts.join(" · ")
}

/// Draws the byte map, with letters in the order of declaration.
fn map(audit: &Audit<'_>, id: RecordId, layout: &Layout<'_>, look: &Look, out: &mut String) {
    byte_map::draw(
        layout,
        &|index, slot| audit.program.body(id).index_of(slot.member).unwrap_or(index),
        look,
        out,
    );
}

/// Writes a layout with its holes. `detail` adds the byte map, the variables that hold the record,
/// and what a fix would free.
pub(crate) fn write(audit: &Audit<'_>, id: RecordId, detail: bool, look: &Look, out: &mut String) {
    let (layouts, body) = (audit.layouts(), audit.program.body(id));
    heading(layouts, id, look, out);
    MemberTable::write(audit, id, &layouts[id], detail, look, out);
    if detail && layouts[id].size > Some(Bits::ZERO) {
        out.push('\n');
        map(audit, id, &layouts[id], look, out);
        out.push('\n');
    }
    look.prose(Style::new(), &totals(audit, id), "  ", out);
    if let Some((index, next)) = layouts.dominant_variant(id) {
        let text = format!(
            "{} dwarfs the other variants, which hold at most {}: a Box would shrink the enum.",
            body.variants[index].name,
            counted(next, "byte")
        );
        look.prose(WASTE, &text, "  ", out);
    }
    if !detail {
        return;
    }
    let (cost, variables) = (audit.cost(id), audit.variables(id));
    if !variables.is_empty() {
        let names = variables.iter().map(|(live, count)| {
            format!("{} ({})", shortened(&live.variable.name, 60), grouped(*count))
        });
        look.prose(
            Style::new(),
            &format!("Instances: {}, in {}", grouped(cost.instances), listed(names, 8)),
            "  ",
            out,
        );
    }
    if cost.heap_instances > 0 {
        look.prose(
            Style::new(),
            &format!("Counted instances: {}", grouped(cost.heap_instances)),
            "  ",
            out,
        );
    }
    match audit.best(id) {
        Some(best) => {
            look.prose(
                GAIN,
                &format!("Reordered: {}; {}", counted(best.size.bytes(), "byte"), frees(audit, id)),
                "  ",
                out,
            );
            look.prose(FAINT, &format!("Next: {}", next_command(audit, id, " -R")), "  ", out);
        }
        None if layouts[id].padding.bytes > 0 => {
            look.prose(Style::new(), &no_better_order(audit, id), "  ", out)
        }
        None => {}
    }
}

/// Writes a layout in its best order, or as it is if no order is smaller. `detail` adds the byte
/// maps before and after.
pub(crate) fn write_reordered(
    audit: &Audit<'_>,
    id: RecordId,
    detail: bool,
    look: &Look,
    out: &mut String,
) {
    let layouts = audit.layouts();
    let Some((best, after)) =
        audit.best(id).and_then(|best| Some((best, layouts.reordered(id, best)?)))
    else {
        return write(audit, id, detail, look, out);
    };
    heading(layouts, id, look, out);
    let proof = if best.proven { "the smallest possible" } else { "the smallest found" };
    let sizes = format!(
        "{} → {} bytes",
        grouped(layouts[id].size.unwrap_or_default().bytes()),
        grouped(best.size.bytes())
    );
    look.prose(GAIN, &format!("{sizes}, {proof}:"), "  ", out);
    moves(audit, id)
        .iter()
        .for_each(|step| look.prose(Style::new(), &format!("  {step}"), "    ", out));
    look.prose(GAIN, &format!("This {}.\n", frees(audit, id)), "", out);
    MemberTable::write(audit, id, &after, detail, look, out);
    if detail {
        for (label, layout) in [("\nBefore", &layouts[id]), ("After", &after)] {
            look.line(FAINT, label, out);
            map(audit, id, layout, look, out);
        }
        out.push('\n');
        look.prose(Style::new(), caution(audit.program.language(id)), "", out);
        look.prose(
            FAINT,
            &format!("To paste: {}", next_command(audit, id, " -R --format c")),
            "  ",
            out,
        );
    }
}

/// Writes what lies at an offset, one hit to a line. `titled` puts the type's heading first, for
/// when several types were asked about.
pub(crate) fn write_hits(
    audit: &Audit<'_>,
    id: RecordId,
    hits: &[Hit],
    titled: bool,
    look: &Look,
    out: &mut String,
) {
    if titled {
        heading(audit.layouts(), id, look, out);
    }
    let language = audit.program.language(id);
    for found in hits {
        look.paint(STRONG, &hit_text(found), out);
        let details: Vec<String> = found
            .ty
            .map(|ty| audit.program.spell(ty, language))
            .into_iter()
            .chain(found.note.clone())
            .collect();
        out.push_str(&format!("  ({})\n", details.join(", ")));
    }
}
