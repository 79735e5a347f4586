//! The order search against brute force.
//!
//! The search skips most orders, by a lower bound, by treating like members as one, and by dropping
//! a start that ends later than another. A flaw in any of these gives a plausible size that is
//! wrongly called the smallest. So small random records are laid out in every order, and the search
//! must agree with the minimum.
//!
//! Each case is made from its number, so every run tests the same records. For a longer run:
//! `HOLES_ORDER_CASES=100000 cargo test --lib brute_force`.

use fastrand::Rng;

use super::moves::{gentlest, moved};
use super::search::Reordering;
use crate::abi::{
    Abi, ClassId, Field, FieldKind, Packing, Pod, RecordAttributes, Scalar, Shape, lay_out,
};
use crate::units::{Align, Bits};

const CASES: u64 = 3000;
/// Cases that need exact offsets, which a short run would not meet. Two have over-aligned untyped
/// bitfields, two an empty `[[no_unique_address]]` member, and two a packed one with tail padding.
const RARE_CASES: [u64; 6] = [106_721, 107_046, 15_975, 88_539, 506_859, 578_751];

/// Makes the members of one random record.
struct Generator {
    rng: Rng,
    abi: Abi,
}

impl Generator {
    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    /// An alignment from 1 to 16 bytes.
    fn align(&mut self) -> Align {
        Align::dividing(1 << self.rng.u32(..5))
    }

    /// An integer of 1, 2, 4 or 8 bytes.
    fn integer(&mut self) -> Field {
        let size = Bits::new(8 << self.rng.u32(..4));
        Field::new(Shape::new(size, self.abi.align_of(Scalar::Fixed, size)))
    }

    /// A named bitfield. Whole bytes are favoured, since gcc may treat such a field as an integer.
    fn bitfield(&mut self) -> Field {
        let field = self.integer();
        let width = Bits::new(self.rng.u64(1..=field.shape.size.get()));
        let width = if self.one_in(3) { width.byte_up() } else { width };
        Field { kind: FieldKind::Bitfield { width, named: true }, ..field }
    }

    fn class(&self, id: ClassId, pod: Pod, fields: &[Field]) -> Shape {
        let attributes = RecordAttributes { class: Some((id, pod)), ..RecordAttributes::default() };
        lay_out(&self.abi, attributes, fields).shape
    }

    /// One of a few classes. The same `id` gives the same members, as in a real program.
    fn known_class(&self, id: ClassId) -> Shape {
        let integer = |bytes| {
            let size = Bits::from_bytes(bytes);
            Field::new(Shape::new(size, self.abi.align_of(Scalar::Fixed, size)))
        };
        let empty_base = || Field { kind: FieldKind::Base, ..Field::new(self.known_class(1)) };
        match id {
            1 => self.class(id, Pod::Likely, &[]),
            2 => self.class(id, Pod::No, &[empty_base()]),
            3 => self.class(id, Pod::No, &[empty_base(), integer(4)]),
            4 => self.class(id, Pod::No, &[integer(8), integer(1)]),
            5 => self.class(id, Pod::No, &[integer(4), integer(2)]),
            _ => self.class(id, Pod::Likely, &[integer(4), integer(1)]),
        }
    }

    /// Up to two bases: empty, lending their tail padding, or keeping it. Some are virtual.
    fn bases(&mut self) -> Vec<Field> {
        let count = self.rng.usize(..3);
        let mut ids: Vec<ClassId> = (1..=6).collect();
        self.rng.shuffle(&mut ids);
        let base = |id| {
            let kind = if self.one_in(6) { FieldKind::VirtualBase } else { FieldKind::Base };
            Field { kind, ..Field::new(self.known_class(id)) }
        };
        ids.into_iter().take(count).map(base).collect()
    }

    /// `bitfields` and `classes` are the chances, out of four, of a member of that kind.
    fn member(&mut self, bitfields: u32, classes: u32) -> Field {
        let mut field = if self.rng.u32(..4) < bitfields {
            self.bitfield()
        } else if self.rng.u32(..4) < classes {
            let id = self.rng.u32(1..=6);
            let kind = if self.one_in(2) { FieldKind::Overlapping } else { FieldKind::Plain };
            Field { kind, ..Field::new(self.known_class(id)) }
        } else {
            // A scalar, or an array whose length may be 0.
            let mut field = self.integer();
            let length = if self.one_in(3) { self.rng.u64(..6) } else { 1 };
            field.shape.size = field.shape.size.times(length);
            field
        };
        field.aligned = self.one_in(8).then(|| self.align());
        field.packed = self.one_in(24);
        field
    }

    /// A member that differs from `field` in one way at most, to tempt the search to confuse them.
    fn lookalike(&mut self, field: &Field) -> Field {
        let mut field = field.clone();
        match self.rng.u32(..4) {
            0 => field.aligned = field.aligned.is_none().then_some(field.shape.align),
            1 => field.aligned = Some(self.align()),
            2 if field.kind == FieldKind::Plain && field.shape.class.is_none() => {
                field.shape.size += field.shape.align.bits().times(self.rng.u64(1..5));
            }
            _ => {}
        }
        field
    }

    fn attributes(&mut self, is_class: bool) -> RecordAttributes {
        let packing = match self.rng.u32(..8) {
            0 => Packing::Packed,
            1 => Packing::Pack(self.align()),
            _ => Packing::None,
        };
        RecordAttributes {
            union: false,
            packing,
            aligned: self.one_in(12).then(|| self.align()),
            ms_struct: self.one_in(12),
            class: is_class.then_some((0, Pod::Likely)),
        }
    }
}

/// A record of bases, a fixed head, up to 7 movable members, and perhaps a flexible array.
fn record(case: u64) -> Reordering {
    let mut rng = Rng::with_seed(case);
    // Most targets are System V, so the dialect is drawn first.
    let dialect = rng.choice(["System V", "AAPCS", "untyped", "Microsoft"]).unwrap();
    let targets: Vec<_> = Abi::all().iter().filter(|abi| abi.dialect.name() == dialect).collect();
    let abi = *rng.choice(targets).unwrap();
    let mut random = Generator { rng, abi };
    let is_class = !abi.msvc && random.one_in(3);
    let mut fields = if is_class { random.bases() } else { Vec::new() };
    let first = fields.len() + if random.one_in(4) { random.rng.usize(1..3) } else { 0 };
    // Seven members have 5,040 orders, so most records get fewer.
    let end = first + if random.one_in(40) { 7 } else { random.rng.usize(2..=6) };
    let bitfields = random.rng.u32(..4);
    let classes = if is_class { random.rng.u32(..4) } else { 0 };
    let bases = fields.len();
    while fields.len() < end {
        let field = match random.rng.choice(&fields[bases..]) {
            Some(earlier) if random.one_in(4) => random.lookalike(earlier),
            _ => random.member(bitfields, classes),
        };
        fields.push(field);
    }
    if random.one_in(8) {
        fields.push(Field::new(Shape { size: Bits::ZERO, ..random.integer().shape }));
    }
    let hypotheses = vec![(random.attributes(is_class), fields)];
    Reordering { abi, hypotheses, movable: (first..end).collect() }
}

/// The least size over every order of `fields[movable]`.
fn brute_force(
    abi: &Abi,
    attributes: RecordAttributes,
    fields: &mut [Field],
    movable: &[usize],
) -> Bits {
    let [first, rest @ ..] = movable else { return lay_out(abi, attributes, fields).shape.size };
    let with_first = |&other: &usize| {
        fields.swap(*first, other);
        let size = brute_force(abi, attributes, fields, rest);
        fields.swap(*first, other);
        size
    };
    movable.iter().map(with_first).min().unwrap()
}

/// Compares the search with brute force on one record, and returns whether the record shrinks.
fn check(record: &Reordering) -> Result<bool, String> {
    let (abi, (attributes, fields)) = (&record.abi, &record.hypotheses[0]);
    let size_in = |order: &[usize]| {
        let mut sorted = order.to_vec();
        sorted.sort_unstable();
        assert_eq!(sorted, record.movable, "not a permutation");
        let fields: Vec<_> = record.whole(order).iter().map(|&i| fields[i].clone()).collect();
        lay_out(abi, *attributes, &fields).shape.size
    };
    let present = size_in(&record.movable);
    let least = brute_force(abi, *attributes, &mut fields.clone(), &record.movable);
    // A record this small never exhausts the search's steps, so every answer must be proven.
    let (found, size, proven) =
        record.smallest(present).unwrap_or((record.movable.clone(), present, true));
    if (size, size_in(&found), proven) != (least, least, true) {
        let (size, least) = (size.bytes(), least.bytes());
        return Err(format!("{found:?} is said to take {size} (proven: {proven}), not {least}"));
    }
    let gentle = gentlest(record, &found, size);
    if size_in(&gentle) != size || moved(&gentle).len() > moved(&found).len() {
        return Err(format!("{gentle:?} is larger or moves more than {found:?}"));
    }
    Ok(least < present)
}

#[test]
fn the_search_agrees_with_brute_force() {
    let cases = std::env::var("HOLES_ORDER_CASES").map_or(CASES, |cases| cases.parse().unwrap());
    let mut shrunk = 0;
    for case in (0..cases).chain(RARE_CASES) {
        let record = record(case);
        let Reordering { abi, hypotheses, .. } = &record;
        match check(&record) {
            Ok(shrinks) => shrunk += u64::from(shrinks),
            Err(fault) => panic!("case {case} on {}: {fault}\n{hypotheses:?}", abi.name),
        }
    }
    assert!(shrunk > cases / 5, "only {shrunk} of {cases} records had a smaller order");
}

/// gcc gives `struct { short a:7; short b:7 __attribute__((aligned(2))); }` 4 bytes on x86-64, and
/// 2 with `b` first.
#[test]
fn an_aligned_bitfield_is_not_like_its_plain_twin() {
    let plain = Field {
        kind: FieldKind::Bitfield { width: Bits::new(7), named: true },
        ..Field::new(Shape::new(Bits::from_bytes(2), Align::dividing(2)))
    };
    let aligned = Field { aligned: Align::new(2), ..plain.clone() };
    let record = Reordering {
        abi: Abi::named("x86_64").unwrap(),
        hypotheses: vec![(RecordAttributes::default(), vec![plain, aligned])],
        movable: vec![0, 1],
    };
    assert_eq!(record.smallest(Bits::from_bytes(4)), Some((vec![1, 0], Bits::from_bytes(2), true)));
}
