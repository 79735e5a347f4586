//! Random C++ hierarchies, against clang and gcc.

use std::fmt::Write;

use crate::support::*;

const CLASSES: usize = 200;
/// Each class derives only from those of its own family, which keeps hierarchies small.
const FAMILY: usize = 8;

/// The program prints where each virtual base lies.
fn source() -> String {
    let mut random = crate::random();
    let mut text = String::from(
        "#include \"answers.h\"\nextern \"C\" int printf(const char *, ...);\n\
         template <class Base, class T> void show(T &object, int derived, int base) {\n\
         if constexpr (requires { static_cast<Base *>(&object); })\n\
         printf(\"C%d C%d %d\\n\", derived, base, int((char *)static_cast<Base *>(&object) - (char *)&object)); }\n",
    );
    let mut main = String::new();
    for class in 0..CLASSES {
        let family = class - class % FAMILY..class;
        let chosen: Vec<usize> = family.clone().filter(|_| random.u8(..4) == 0).take(3).collect();
        let bases: Vec<String> = chosen
            .iter()
            .map(|base| format!("{}C{base}", if random.u8(..3) == 0 { "virtual " } else { "" }))
            .collect();
        let (mut body, mut answers) = (String::new(), format!("SIZE(\"C{class}\", C{class})"));
        _ = match random.u8(..5) {
            0 => write!(body, "virtual void f{class}() {{}} "),
            1 => write!(body, "C{class}() {{}} "),
            _ => Ok(()),
        };
        for member in 0..random.choice([0, 0, 1, 2, 3]).unwrap() {
            let nested = random
                .choice(family.clone())
                .filter(|_| random.u8(..5) == 0)
                .map(|inner| format!("C{inner}"));
            _ = write!(
                body,
                "{} m{class}_{member}; ",
                nested.unwrap_or(
                    random.choice(["char", "short", "int", "long", "double"]).unwrap().into()
                )
            );
            _ = write!(answers, " MEMBER(\"C{class}\", C{class}, m{class}_{member})");
        }
        _ = writeln!(
            text,
            "struct C{class} {}{} {{ {body}}} c{class};\n{answers}",
            if bases.is_empty() { "" } else { ": " },
            bases.join(", ")
        );
        family.for_each(|base| _ = writeln!(main, "show<C{base}>(c{class}, {class}, {base});"));
    }
    format!("{text}int main() {{\n{main}}}\n")
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn the_engine_follows_the_itanium_abi() {
    let scratch = Scratch::new();
    scratch.write("classes.cc", source());
    let compile = |compiler: &str, output| {
        scratch
            .shell(&format!("{compiler} -std=c++20 -g -w -I\"$DATA/src\" classes.cc -o {output}"))
            .ends(0)
    };
    for compiler in ["g++", "clang++-19"] {
        compile(compiler, "program");
        let (file, places) = (scratch.path("program"), scratch.shell("./program").ends(0).stdout);
        let report = report(&file, &[]);
        assert_agrees(&report, &answers(&file), |_| true);
        items(&report, "types")
            .iter()
            .for_each(|ty| assert_eq!(ty["rule"]["verdict"], "natural", "{compiler}: {ty}"));
        let mut checked = 0;
        for line in places.lines() {
            let [derived, base, offset] = line.split(' ').collect::<Vec<_>>()[..] else {
                panic!("{line}")
            };
            let members = items(named(&report, "types", derived), "members");
            for member in members
                .iter()
                .filter(|member| member["role"] == "virtual_base" && member["type"] == base)
            {
                assert_eq!(
                    member["bit_offset"],
                    8 * offset.parse::<u64>().unwrap(),
                    "{compiler}: {base} in {derived}"
                );
                checked += 1;
            }
        }
        assert!(checked > 20);
    }
    for (abi, triple) in [("i386", "i686-linux-gnu"), ("arm-linux", "armv7-linux-gnueabihf")] {
        compile(&format!("clang++-19 -c --target={triple}"), "other.o");
        assert_agrees(
            &report(&scratch.path("program"), &["--as", abi]),
            &answers(&scratch.path("other.o")),
            |_| true,
        );
    }
}
