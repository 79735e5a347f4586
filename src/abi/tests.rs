//! The engine against real compilers.
//!
//! `testdata/textbook.tsv` holds the layouts that twelve compilers gave the 60 records of
//! `textbook.c`. The tests read the members of each record from one object file, add the attributes
//! that the source has, and expect the engine to reproduce every row.

use proptest::prelude::*;

use super::{
    Abi, Field, FieldKind, Machine, Packing, Placement, RecordAttributes, Scalar, Shape, lay_out,
};
use crate::units::{Align, Bits};
// Only this test uses later layers, to read its fixture. The engine itself must not.
use crate::{
    load::load,
    model::{Keyword, Member, Program, RecordId, Type, TypeId},
};

const TESTDATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata");

/// The rules for a target as the table names it, such as `arm-eabi-gcc`.
fn abi(target: &str) -> Abi {
    let (name, compiler) = target.rsplit_once('-').unwrap();
    let name = match name {
        "arm-eabi" => "arm",
        "i686-msvc" => "i386-msvc",
        "mingw64" => "x86_64-mingw",
        name => name,
    };
    Machine { abi: Abi::named(name), forced: false }
        .abi_for(if compiler == "gcc" { "GNU C17" } else { "clang" })
        .unwrap()
}

/// The shape of one of the textbook's types on `abi`.
fn shape(program: &Program, abi: &Abi, ty: TypeId) -> Shape {
    let scalar = |class, size| Shape::new(size, abi.align_of(class, size));
    match &program[ty] {
        Type::Typedef { name, .. } if name.text.contains("32") => {
            scalar(Scalar::Fixed, Bits::new(32))
        }
        Type::Typedef { name, .. } if name.text.contains("16") => {
            scalar(Scalar::Fixed, Bits::new(16))
        }
        Type::Typedef { target, .. } => shape(program, abi, *target),
        Type::Scalar { class, size, .. } => scalar(*class, abi.size_of(*class).unwrap_or(*size)),
        Type::Array { element, extent, .. } => {
            let element = shape(program, abi, *element);
            Shape { size: element.size.times(extent.count().unwrap()), ..element }
        }
        Type::Record(id) => place(program, abi, *id).shape,
        other => panic!("the textbook has no {other:?}"),
    }
}

/// Lays out a record. DWARF records neither packing nor unnamed bitfields, so they are taken from
/// the record's name: `p2_char_int_char` is under `#pragma pack(2)`.
fn place(program: &Program, abi: &Abi, id: RecordId) -> Placement {
    let (body, name) = (program.body(id), &*program[id].name);
    let pack = name
        .strip_prefix('p')
        .and_then(|rest| rest.split_once('_')?.0.parse().ok())
        .or(matches!(name, "quiz_inner" | "quiz_outer").then_some(8));
    let packing = pack
        .and_then(Align::new)
        .map_or(if name == "attr_packed" { Packing::Packed } else { Packing::None }, Packing::Pack);
    let attributes = RecordAttributes {
        union: body.keyword == Keyword::Union,
        packing,
        aligned: body.align.filter(|_| name == "attr_aligned32"),
        ..RecordAttributes::default()
    };
    let field = |member: &Member| {
        let kind = member
            .width
            .map_or(FieldKind::Plain, |width| FieldKind::Bitfield { width, named: true });
        Field { kind, aligned: member.align, ..Field::new(shape(program, abi, member.ty)) }
    };
    let mut fields: Vec<Field> = body.members.iter().map(field).collect();
    let unnamed =
        [("bits_zero_width", 0), ("bits_unnamed", 2)].into_iter().find(|(known, _)| *known == name);
    let unit = Shape::new(Bits::new(32), abi.align_of(Scalar::Fixed, Bits::new(32)));
    if let Some((_, width)) = unnamed {
        fields.insert(
            1,
            Field {
                kind: FieldKind::Bitfield { width: Bits::new(width), named: false },
                ..Field::new(unit)
            },
        );
    }
    let mut placed = lay_out(abi, attributes, &fields);
    unnamed.inspect(|_| _ = placed.offsets.remove(1));
    placed
}

#[test]
fn the_engine_reproduces_the_table() {
    let program = load(&[format!("{TESTDATA}/bin/other/textbook.o")], &Default::default()).unwrap();
    let table = std::fs::read_to_string(format!("{TESTDATA}/textbook.tsv")).unwrap();
    assert_eq!(table.lines().count(), 1 + 60 * 12);
    for line in table.lines().skip(1) {
        let [name, target, ..] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let (_keyword, tag) = name.split_once(' ').unwrap();
        let id = program.record_ids().find(|&id| &*program[id].name == tag).unwrap();
        let placed = place(&program, &abi(target), id);
        let offsets: Vec<_> = program
            .body(id)
            .members
            .iter()
            .zip(&placed.offsets)
            .map(|(member, offset)| format!("{}={}", member.name, offset.get()))
            .collect();
        assert_eq!(
            format!(
                "{name}\t{target}\t{}\t{}\t{}",
                placed.shape.size.bytes(),
                placed.shape.align,
                offsets.join(",")
            ),
            line
        );
    }
}

/// An integer of `1 << exponent` bytes. It is a bitfield if `width` is a valid width for it.
fn integer(abi: &Abi, exponent: u32, width: u64) -> Field {
    let size = Bits::new(8 << exponent);
    let kind = if (1..=size.get()).contains(&width) {
        FieldKind::Bitfield { width: Bits::new(width), named: true }
    } else {
        FieldKind::Plain
    };
    Field { kind, ..Field::new(Shape::new(size, abi.align_of(Scalar::Fixed, size))) }
}

proptest! {
    /// No member overlaps another or leaves the record, and packing never makes a record larger.
    #[test]
    fn placement_is_sound(
        members in prop::collection::vec((0..4u32, 0..=64u64), 1..12),
        target in 0..Abi::all().len(),
    ) {
        let abi = &Abi::all()[target];
        let fields: Vec<Field> =
            members.iter().map(|&(exponent, width)| integer(abi, exponent, width)).collect();
        let [natural, packed] = [Packing::None, Packing::Packed].map(|packing| {
            lay_out(abi, RecordAttributes { packing, ..RecordAttributes::default() }, &fields)
        });
        prop_assert!(packed.shape.size <= natural.shape.size);
        for placed in [natural, packed] {
            let nexts = placed.offsets[1..].iter().chain([&placed.shape.size]);
            for ((&offset, field), &next) in placed.offsets.iter().zip(&fields).zip(nexts) {
                prop_assert!(offset + field.extent() <= next);
            }
            prop_assert!(placed.shape.size.is_aligned(placed.shape.align));
        }
    }
}
