//! Given the attributes in `textbook.c`, the engine gives what twelve compilers gave.

use holes::abi::{
    Abi, Field, FieldKind, Machine, Packing, Placement, RecordAttributes, Scalar, Shape, lay_out,
};
use holes::analysis::find;
use holes::model::{Keyword, Program, RecordId, Type, TypeId};
use holes::units::{Align, Bits};

use crate::support::data;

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

/// The names in the textbook say what DWARF does not.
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
    let field = |member: &holes::model::Member| {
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
    let program = holes::load::load(&[data("bin/other/textbook.o")], &Default::default()).unwrap();
    let table = std::fs::read_to_string(data("textbook.tsv")).unwrap();
    assert_eq!(table.lines().count(), 1 + 60 * 12);
    for line in table.lines().skip(1) {
        let [name, target, ..] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let id = find(&program, name).unwrap()[0];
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

proptest::proptest! {
    /// Whatever the members, none overlaps another or leaves the record, and packing never makes it larger.
    #[test]
    fn placement_is_sound(members in proptest::collection::vec((0..4u32, 0..=64u64), 1..12), target in 0..Abi::all().len()) {
        let abi = &Abi::all()[target];
        let field = |&(exponent, width): &(u32, u64)| {
            let size = Bits::new(8 << exponent);
            let kind = if (1..=size.get()).contains(&width) { FieldKind::Bitfield { width: Bits::new(width), named: true } } else { FieldKind::Plain };
            Field { kind, ..Field::new(Shape::new(size, abi.align_of(Scalar::Fixed, size))) }
        };
        let fields: Vec<Field> = members.iter().map(field).collect();
        let [natural, packed] = [Packing::None, Packing::Packed].map(|packing| lay_out(abi, RecordAttributes { packing, ..RecordAttributes::default() }, &fields));
        proptest::prop_assert!(packed.shape.size <= natural.shape.size);
        for placed in [natural, packed] {
            let nexts = placed.offsets[1..].iter().chain([&placed.shape.size]);
            proptest::prop_assert!(placed.offsets.iter().zip(&fields).zip(nexts).all(|((&offset, field), &next)| offset + field.extent() <= next));
            proptest::prop_assert!(placed.shape.size.is_aligned(placed.shape.align));
        }
    }
}
