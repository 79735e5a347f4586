//! Damaged and absurd input ends in an answer or in status 2.

use std::io::Write;

use crate::support::crafted::{Unit, elf};
use crate::support::*;

/// Between them, these reach every analysis and every writer. `@` is the file.
const QUESTIONS: [&[&str]; 9] = [
    &["@"],
    &["@", "--all", "--format", "json"],
    &["@", "--all", "-R", "--format", "c"],
    &["@", "-C", "*", "-E"],
    &["@", "-C", "*", "--at", "9"],
    &["@", "--all", "--as", "avr,x86_64-msvc"],
    &["@", "--all", "--asserts"],
    &["verify", "@", "--notes"],
    &["diff", "@", "@"],
];

fn ask(question: &[&str], file: &str) -> Run {
    holes(&question.iter().map(|&word| if word == "@" { file } else { word }).collect::<Vec<_>>())
}

fn survives(bytes: &[u8]) -> Run {
    let scratch = Scratch::new();
    let file = scratch.write("input", bytes);
    for question in QUESTIONS {
        let run = ask(question, &file);
        assert!(matches!(run.status, Some(0..=2)), "{question:?}: {}", run.stderr);
    }
    holes(&["verify", &file])
}

/// `HOLES_MUTATIONS` and `HOLES_SEED` turn this into a fuzzer.
#[test]
fn mutated_files_never_crash() {
    let setting = |name, usual| std::env::var(name).map_or(usual, |value| value.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(setting("HOLES_SEED", 1));
    let files: Vec<String> = ["objects", "linked", "elsewhere", "other"]
        .into_iter()
        .flat_map(fixtures)
        .filter(|file| !file.ends_with("dSYM"))
        .collect();
    let scratch = Scratch::new();
    for round in 0..setting("HOLES_MUTATIONS", 900) {
        let source = random.choice(&files).unwrap();
        let mut bytes = std::fs::read(source).unwrap();
        let debug_info =
            debug_info(&bytes).filter(|_| random.u8(..4) > 0).unwrap_or(0..bytes.len());
        for _ in 0..random.usize(1..6) {
            let at = random.usize(debug_info.clone());
            bytes[at] = [
                0,
                0xff,
                0x80,
                bytes[at].wrapping_add(1),
                bytes[at] ^ 1 << random.u8(..8),
                random.u8(..),
            ][random.usize(..6)];
        }
        bytes.truncate(if random.u8(..20) == 0 { random.usize(..bytes.len()) } else { usize::MAX });
        let question = random.choice(QUESTIONS).unwrap();
        let run = ask(question, &scratch.write("input", &bytes));
        if !matches!(run.status, Some(0..=2)) {
            let kept = format!("{}/crash-{round}", env!("CARGO_TARGET_TMPDIR"));
            std::fs::write(&kept, bytes).unwrap();
            panic!("{question:?} on a mutant of {source}, kept as {kept}: {}", run.stderr);
        }
    }
}

fn debug_info(bytes: &[u8]) -> Option<std::ops::Range<usize>> {
    use object::{Object, ObjectSection};
    let (start, size) =
        object::File::parse(bytes).ok()?.section_by_name(".debug_info")?.file_range()?;
    Some(start as usize..(start + size) as usize)
}

#[test]
fn impossible_layouts_fail_verification() {
    for (offset, verdict, status) in
        [(4, "natural 1", 0), (8, "past the record's end", 1), (0, "overlaps", 1)]
    {
        let mut unit = Unit::new();
        let (byte, int) = (unit.scalar("char", 1), unit.scalar("int", 4));
        unit.record("pair", 8, &[("a", byte, 0), ("b", int, offset)]);
        survives(&unit.file()).ends(status).says(verdict);
    }
}

#[test]
fn a_cycle_ends() {
    let mut unit = Unit::new();
    let itself = unit.next();
    unit.record("ouroboros", 8, &[("inner", itself, 0)]);
    survives(&unit.file()).says("incomplete 1");

    let mut unit = Unit::new();
    let itself = unit.next();
    unit.typedef("again", itself);
    unit.record("holder", 8, &[("inner", itself, 0)]);
    survives(&unit.file()).ends(2).says("refer to themselves");
}

#[test]
fn nesting_is_read_up_to_the_limit() {
    for (depth, status) in [(1000, 0), (20_000, 2)] {
        let mut unit = Unit::new();
        let byte = unit.scalar("char", 1);
        (0..depth).fold(byte, |inner, level| {
            unit.record(&format!("level{level}"), 1, &[("inner", inner, 0)])
        });
        let scratch = Scratch::new();
        let run = holes(&[&scratch.write("deep", unit.file()), "-C", "level999", "--at", "0"])
            .ends(status);
        run.says(if status == 0 { "inner.inner (char)" } else { "more than 4096 deep" });
    }
}

#[test]
fn absurd_counts_and_exploding_graphs_end() {
    let mut unit = Unit::new();
    let int = unit.scalar("int", 4);
    let huge = (0..4).fold(int, |inner, _| unit.array(inner, u64::MAX / 3));
    unit.record("huge", u32::MAX, &[("all", huge, 0), ("after", int, u32::MAX)]);
    let doubled = (0..60)
        .fold(int, |inner, _| unit.record("", 4, &[("left", inner, 0), ("right", inner, 0)]));
    unit.record("doubled", 4, &[("inner", doubled, 0)]);
    survives(&unit.file()).ends(1).says("overlaps");
}

#[test]
fn a_struct_may_have_ten_thousand_members() {
    let mut unit = Unit::new();
    let types = [unit.scalar("char", 1), unit.scalar("int", 4)];
    let names: Vec<String> = (0..10_000).map(|index| format!("m{index}")).collect();
    let members: Vec<_> = names
        .iter()
        .zip(0..)
        .map(|(name, index)| (name.as_str(), types[index as usize % 2], 4 * index))
        .collect();
    unit.record("many", 40_000, &members);
    let scratch = Scratch::new();
    holes(&[&scratch.write("many", unit.file()), "-C", "many", "-R"])
        .ends(0)
        .says("40,000 → 25,000 bytes, the smallest possible");
}

fn one_struct(name: &str) -> Vec<u8> {
    let mut unit = Unit::new();
    let int = unit.scalar("int", 4);
    unit.record(name, 4, &[("value", int, 0)]);
    unit.bytes()
}

#[test]
fn one_bad_unit_does_not_lose_the_others() {
    let mut bad = one_struct("lost");
    bad[13] = 99;
    let scratch = Scratch::new();
    let file = scratch
        .write("input", elf(&[one_struct("before"), bad, one_struct("after")].concat(), false));
    assert_eq!(
        holes(&[&file, "--sizes"]).ends(2).says("cannot be read").stdout,
        "after\t4\t0\nbefore\t4\t0\n"
    );
    scratch.holes(&["snapshot", &file]).ends(2).says("nothing was written");
    scratch.holes(&["check", &file, "--update"]).ends(2);
    assert!(!scratch.root().join("holes.lock").exists());
}

#[test]
fn a_compression_header_is_only_a_claim() {
    let units: Vec<u8> =
        (0..60_000).flat_map(|index| one_struct(&format!("type{}", index % 1000))).collect();
    let mut packed = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(&units).unwrap();
    let packed = packed.finish().unwrap();
    let length = units.len() as u64;
    let scratch = Scratch::new();
    for (claim, status, message) in [
        (length, 0, "1,000 types"),
        (1 << 60, 2, "claims to hold"),
        (length + 9, 2, "as its header says"),
        (length - 9, 2, "more than its header says"),
    ] {
        let section: Vec<u8> = [1, claim, 1]
            .iter()
            .flat_map(|number: &u64| number.to_le_bytes())
            .chain(packed.clone())
            .collect();
        holes(&[&scratch.write("input", elf(&section, true))]).ends(status).says(message);
    }
}

#[test]
fn the_thread_count_changes_nothing() {
    let files: Vec<String> = fixtures("linked").into_iter().chain(fixtures("objects")).collect();
    let output = |jobs| {
        holes(
            &[
                &files.iter().map(String::as_str).collect::<Vec<_>>()[..],
                &["--all", "--format", "json", jobs],
            ]
            .concat(),
        )
        .ends(0)
        .stdout
    };
    let alone = output("-j1");
    assert!(["-j2", "-j3", "-j16"].into_iter().all(|jobs| output(jobs) == alone));
}

#[test]
fn an_enum_or_a_vector_may_claim_to_be_of_any_type() {
    let mut unit = Unit::new();
    let record = unit.record("s", 4, &[]);
    let of_record = unit.enumeration("e", 4, record);
    let vector = unit.vector(record, 2);
    unit.record("a", 4, &[("m", of_record, 0)]);
    unit.record("b", 8, &[("m", vector, 0)]);
    survives(&unit.file()).says("0 errors");

    let mut unit = Unit::new();
    let of_itself = unit.enumeration("e", 4, unit.next());
    unit.record("t", 4, &[("m", of_itself, 0)]);
    survives(&unit.file()).says("types refer to themselves");
}
