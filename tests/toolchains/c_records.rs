//! Random C records, against every compiler.

use std::fmt::Write;

use crate::support::*;

/// The name that `--as` takes, if predictions are checked for it, and the compiler.
const COMPILERS: [(&str, &str); 25] = [
    ("x86_64", "gcc"),
    ("", "gcc -gdwarf-3 -mms-bitfields"),
    ("", "clang-19"),
    ("x32", "gcc -mx32"),
    ("i386", "gcc -m32"),
    ("i386-align-double", "gcc -m32 -malign-double"),
    ("arm", "arm-none-eabi-gcc -mbig-endian -gdwarf-4"),
    ("arm-apcs", "arm-none-eabi-gcc -mabi=apcs-gnu"),
    ("aarch64", "clang-19 --target=aarch64-linux-gnu"),
    ("aarch64-darwin", "clang-19 --target=arm64-apple-macos"),
    ("riscv32", "riscv64-unknown-elf-gcc -march=rv32imac -mabi=ilp32"),
    ("avr", "avr-gcc -mmcu=atmega2560 -gdwarf-4"),
    ("avr-clang", "clang-19 --target=avr"),
    ("msp430", "clang-19 --target=msp430"),
    ("xtensa", "xtensa-lx106-elf-gcc"),
    ("mips", "clang-19 --target=mips-linux-gnu"),
    ("powerpc64", "clang-19 --target=powerpc64-linux-gnu"),
    ("s390x", "clang-19 --target=s390x-linux-gnu"),
    ("m68k-clang", "clang-19 --target=m68k-linux-gnu"),
    ("hexagon", "clang-19 --target=hexagon"),
    ("wasm32", "clang-19 --target=wasm32"),
    ("x86_64-mingw", "x86_64-w64-mingw32-gcc"),
    ("", "clang-19 --target=x86_64-w64-mingw32"),
    ("x86_64-msvc", "clang-19 --target=x86_64-windows-msvc -gdwarf"),
    ("i386-msvc", "clang-19 --target=i686-windows-msvc -gdwarf"),
];
const SCALARS: [&str; 12] = [
    "char",
    "short",
    "int",
    "long",
    "long long",
    "float",
    "double",
    "long double",
    "void *",
    "uint32_t",
    "size_t",
    "enum colour",
];
const UNITS: [(&str, u32); 4] =
    [("unsigned char", 8), ("unsigned short", 16), ("uint32_t", 32), ("unsigned long long", 64)];

/// Records named `plain*` hold nothing that DWARF leaves out; the others are packed in some way.
fn source() -> String {
    let mut random = crate::random();
    let mut text = String::from(
        "#include <stddef.h>\n#include <stdint.h>\n#include \"answers.h\"\nenum colour { RED, BLUE = 300 };\n",
    );
    let mut nestable: Vec<String> = Vec::new();
    for index in 0..250 {
        let packing = random.choice(["", "", "", "packed", "1", "2", "4"]).unwrap();
        let name = format!("{}{index}", if packing.is_empty() { "plain" } else { "tight" });
        let ty = format!("{} {name}", if random.u8(..8) == 0 { "union" } else { "struct" });
        let (mut members, mut answers) = (String::new(), format!("SIZE(\"{name}\", {ty})"));
        let (share_of_bitfields, nests) =
            (random.u8(..3), random.u8(..4) == 0 && !nestable.is_empty());
        for member in 0..random.u8(1..8) {
            let (unit, most) = random.choice(UNITS).unwrap();
            let is_bitfield = random.u8(..3) < share_of_bitfields;
            let kind = if nests && random.bool() {
                random.choice(&nestable).unwrap()
            } else {
                random.choice(SCALARS).unwrap()
            };
            _ = match is_bitfield {
                true => write!(members, "{unit} m{member} : {}; ", random.u32(1..=most)),
                false => write!(
                    members,
                    "{kind} m{member}{}; ",
                    random.choice(["", "", "", "[3]"]).unwrap()
                ),
            };
            _ = write!(
                answers,
                " {}(\"{name}\", {ty}, m{member})",
                if is_bitfield { "BITS" } else { "MEMBER" }
            );
        }
        _ = match packing {
            "" => writeln!(text, "{ty} {{ {members}}};"),
            "packed" => writeln!(text, "{ty} {{ {members}}} __attribute__((packed));"),
            limit => writeln!(
                text,
                "#pragma pack(push, {limit})\n{ty} {{ {members}}};\n#pragma pack(pop)"
            ),
        };
        _ = writeln!(text, "{ty} *p{index};\n{answers}");
        nestable.extend((packing.is_empty() && !nests).then_some(ty));
    }
    text
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn layouts_verdicts_and_predictions_agree_with_the_compilers() {
    let scratch = Scratch::new();
    scratch.write("records.c", source());
    let build = |(index, (_, compiler)): (usize, &(&str, &str))| {
        scratch
            .shell(&format!(
                "{compiler} -g -w -ffreestanding -I\"$DATA/src\" -c records.c -o {index}.o"
            ))
            .ends(0);
        scratch.path(&format!("{index}.o"))
    };
    let objects: Vec<String> = COMPILERS.iter().enumerate().map(build).collect();
    for ((abi, compiler), object) in COMPILERS.iter().zip(&objects) {
        let (built, answers) = (report(object, &[]), answers(object));
        assert_agrees(&built, &answers, |_| true);
        for answer in &answers {
            let Answer::Size { name, align, .. } = answer else { continue };
            let ty = named(&built, "types", name);
            let is_right = match ty["rule"]["verdict"].as_str().unwrap() {
                "natural" => name.starts_with("tight") || ty["align"] == *align,
                verdict => name.starts_with("tight") && verdict == "inferred",
            };
            assert!(is_right, "{compiler} says {answer:?}: {ty}");
        }
        for origin in
            [&objects[0], &objects[6], &objects[11]].into_iter().filter(|_| !abi.is_empty())
        {
            assert_agrees(&report(origin, &["--as", abi]), &answers, |name| {
                name.starts_with("plain")
            });
        }
    }
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn a_member_moved_in_the_assembly_does_not_pass() {
    let scratch = Scratch::new();
    scratch.write("a.c", "struct s { char a; int b; short c; long d; char e; } s;");
    let assembly = scratch.shell("gcc -g -dA -S a.c -o -").ends(0).stdout;
    let moves = [
        (0x4, 0x2),
        (0x4, 0x3),
        (0x4, 0x6),
        (0x8, 0xa),
        (0x8, 0xe),
        (0x10, 0xc),
        (0x18, 0x1a),
        (0x18, 0x20),
    ];
    for (from, to) in moves {
        let line = |offset: u32| format!("\t{offset:#x}\t# DW_AT_data_member_location");
        assert!(assembly.contains(&line(from)));
        scratch.write("a.s", assembly.replace(&line(from), &line(to)));
        scratch.shell("gcc -c a.s").ends(0);
        let report = report(&scratch.path("a.o"), &[]);
        let verdict = &named(&report, "types", "s")["rule"]["verdict"];
        assert!(verdict == "unexplained" || verdict == "mismatch", "{from} to {to}: {verdict}");
        scratch.holes(&["verify", "--strict", "a.o"]).ends(1);
    }
}
