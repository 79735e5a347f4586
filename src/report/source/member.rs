//! The line of one member, in pahole's columns: type, name, and a comment with offset and size.
//!
//! The columns and the wording follow pahole's, so that people and scripts that read its output can
//! read this.

use std::fmt::Write;

use super::printer::Printer;
use super::{MOST_TABS, attribute, comment, indent};
use crate::abi::{Field, FieldKind, Packing};
use crate::analysis::Slot;
use crate::model::{Language, Member, Naming, RecordId, Role, TypeId};
use crate::report::pad;
use crate::units::{Align, Bits};

const TYPE_WIDTH: usize = 26;
const NAME_WIDTH: usize = 21;
const TAB_WIDTH: usize = 8;

/// A member, and where it stands in the text.
pub(super) struct Line<'a> {
    pub owner: RecordId,
    pub slot: &'a Slot<'a>,
    /// The member as the layout rules see it, with its attributes. `None` if no member of the owner
    /// can have any.
    pub field: Option<&'a Field>,
    /// The member's offset in the outermost record.
    pub offset: Option<Bits>,
    /// The indentation in tabs: 1 for a member of the outermost record.
    pub depth: usize,
}

impl Printer<'_, '_> {
    /// Writes a member's line, after a comment if the member starts a new cache line.
    pub(super) fn member(&mut self, line: &Line<'_>, out: &mut String) {
        let (member, depth) = (line.slot.member, line.depth);
        if let Some((number, start)) = self.lines.enter(line.offset) {
            let [first, second] = &mut [itoa::Buffer::new(); 2];
            comment(
                &[
                    "--- cacheline ",
                    first.format(number),
                    " boundary (",
                    second.format(start),
                    " bytes) ---",
                ],
                depth,
                out,
            );
        }
        let own_pack = self.own_pack(line);
        if let Some(limit) = own_pack {
            _ = writeln!(out, "#pragma pack(push, {limit})");
        }
        indent(depth, out);
        let mut start = out.len();
        let ty = || self.program.spell(member.ty, self.language);
        match (member.role, self.language) {
            (Role::Base | Role::VirtualBase, _) => out.extend(["/* ", &ty(), " <ancestor>; */"]),
            (Role::VtablePointer, _) => out.push_str("/* vtable pointer */"),
            (Role::Tag, _) => out.extend(["/* tag: ", &ty(), " */"]),
            (_, Language::Rust) => {
                if let Some(variant) = member.variant {
                    out.extend([
                        "/* ",
                        &self.program.body(line.owner).variants[variant as usize].name,
                        " */ ",
                    ]);
                }
                out.extend([&member.name, ": ", &ty(), ","]);
            }
            (_, Language::Go) => out.extend([&member.name, " ", &ty().replace("main.", "")]),
            _ => start = self.in_c(line, out),
        }
        pad(
            (TYPE_WIDTH + NAME_WIDTH + 1)
                .saturating_sub(TAB_WIDTH * (depth - 1) + out.len() - start)
                + 1,
            out,
        );
        self.annotate(line, out);
        if own_pack.is_some() {
            out.push_str("#pragma pack(pop)\n");
        }
    }

    /// The N of the `#pragma pack(N)` that must surround this member, because a record defined in
    /// it is packed differently from the owner.
    fn own_pack(&self, line: &Line<'_>) -> Option<Align> {
        let (inner, _) = self.program.held(line.slot.member.ty)?;
        let packing = (self.program[inner].naming == Naming::Member)
            .then(|| self.attributes(inner).packing)?;
        let Packing::Pack(limit) = packing else { return None };
        (packing != self.attributes(line.owner).packing).then_some(limit)
    }

    /// Writes the member in C or C++. A definition in place takes several lines, so this returns
    /// where in `out` the text of the last line starts, for the caller to align the comment by.
    fn in_c(&mut self, line: &Line<'_>, out: &mut String) -> usize {
        let (program, language, &Line { owner, field, depth, .. }) =
            (self.program, self.language, line);
        let Member { ref name, ty, width, .. } = *line.slot.member;
        let (mut start, held) = (out.len(), program.held(ty).map(|(inner, _)| inner));
        if field.is_some_and(|field| field.kind == FieldKind::Overlapping) {
            out.push_str("[[no_unique_address]] ");
        }
        let (offset, mut after) = (held.and(line.offset.or(Some(Bits::ZERO))), String::new());
        let mut inline = |ty: TypeId, out: &mut String| self.inline(ty, owner, offset, depth, out);
        program.declarator(ty, language, Some(&mut inline), out, &mut after);
        let last_break = memchr::memrchr(b'\n', &out.as_bytes()[start..]);
        start += last_break.map_or(0, |at| at + 1 + depth.min(MOST_TABS));
        // In `void (*run)(int)`, pahole puts `(*` in the name's column and not in the type's.
        let opener = after
            .starts_with(')')
            .then(|| out[start..].rfind('('))
            .flatten()
            .map(|at| out.split_off(start + at));
        match last_break {
            None => {
                pad(TYPE_WIDTH.saturating_sub(TAB_WIDTH * (depth - 1) + out.len() - start) + 1, out)
            }
            Some(_) => pad(usize::from(!name.is_empty()), out),
        }
        if let Some(opener) = opener {
            out.extend([&*opener, if opener.ends_with(char::is_alphabetic) { " " } else { "" }]);
        }
        out.extend([&**name, &after]);
        if let Some(width) = width {
            _ = write!(out, ":{}", width.get());
        }
        if let Some(field) = field {
            // After a closing brace, `aligned` alone can only raise an alignment. A member that is
            // less aligned than the record defined in it needs `packed` as well.
            let is_lowered = last_break.is_some()
                && held.is_some_and(|inner| Some(field.shape.align) < self.layouts[inner].align);
            attribute(
                field.packed || is_lowered,
                false,
                field.aligned.or(is_lowered.then_some(field.shape.align)),
                out,
            );
        }
        out.push(';');
        start
    }

    /// Writes `/* offset size */`. A bitfield gets `/* offset:bit size */`, with the offset and
    /// size of its storage unit, and its first bit within that unit.
    fn annotate(&self, &Line { owner, slot, offset, .. }: &Line<'_>, out: &mut String) {
        let unit = slot
            .member
            .width
            .and_then(|_| self.layouts.size_of(slot.member.ty, self.program[owner].unit));
        out.push_str("/* ");
        match (unit.filter(|&unit| unit > Bits::ZERO), offset, slot.offset) {
            (Some(unit), Some(offset), Some(within)) => {
                let bit = Bits::new(within.get() % unit.get());
                self.look.number(Some((offset - bit).bytes()), 5, out);
                _ = write!(out, ":{:2} ", bit.get());
                self.look.number(Some(unit.bytes()), 2, out);
            }
            _ => {
                self.look.number(offset.map(Bits::bytes), 5, out);
                out.push(' ');
                self.look.number(slot.size.map(Bits::bytes), 5, out);
            }
        }
        out.push_str(" */\n");
    }
}
