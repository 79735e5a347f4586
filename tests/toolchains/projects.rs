//! The gate in real builds.

use crate::support::*;

const PROGRAM: &str = "struct item { char a; FIELD } items[8];\nstatic const char *name(void) { return \"name\"; }\nint main(void) { return items[1].a + *name(); }\n";

/// The block of that language in the page about the gate.
fn snippet(language: &str) -> String {
    let page = std::fs::read_to_string(format!("{ROOT}/docs/gate.md")).unwrap();
    page.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap().to_owned()
}

#[test]
#[ignore = "needs the tools of .ci/tools"]
fn the_snippets_for_make_and_cmake_gate_a_build() {
    let cmake = "cmake_minimum_required(VERSION 3.16)\nproject(demo C)\nadd_executable(firmware main.c)\n";
    for (file, text, build) in [
        ("Makefile", format!("firmware.elf: main.c\n\tcc -g main.c -o $@\n{}", snippet("make")), "make -B"),
        (
            "CMakeLists.txt",
            format!("{cmake}{}", snippet("cmake")),
            "cmake -B build -DCMAKE_BUILD_TYPE=Debug && make -B -C build",
        ),
    ] {
        let scratch = Scratch::new();
        scratch.write(file, text);
        scratch.write("holes.toml", "baseline = 'holes.lock'");
        scratch.write("main.c", PROGRAM.replace("FIELD", ""));
        scratch.shell(&format!("{build} layout-accept layout")).ends(0).says("Check passed");
        scratch.write("main.c", PROGRAM.replace("FIELD", "int b;"));
        scratch.shell(&format!("{build} layout")).ends(2).says("grew from 1 to 8 bytes");
    }
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn dwz_changes_nothing_in_a_program_of_c_and_cpp() {
    let scratch = Scratch::new();
    scratch.write("first.c", "struct plain { char c; long n; } plain;");
    for (file, function) in [("a.cc", "main"), ("b.cc", "other")] {
        let body = "std::deque<std::string> all; all.emplace_back(\"x\"); return std::make_shared<std::string>(all[0])->size();";
        scratch.write(
            file,
            format!("#include <deque>\n#include <memory>\n#include <string>\nint {function}() {{ {body} }}"),
        );
    }
    scratch.shell("gcc -g -O1 first.c a.cc b.cc -lstdc++ -o whole && cp whole one && cp whole two && dwz -m shared -M shared one two").ends(0);
    scratch.holes(&["diff", "whole", "one"]).ends(0).says("No type or variable changed");
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn tentative_and_inline_variables_count_once_across_objects() {
    let scratch = Scratch::new();
    scratch.write("a.c", "struct item { char a; int b; char c; } common[10];");
    scratch
        .write("b.cc", "struct item { char a; int b; char c; }; inline item shared[5]; item *get() { return shared; }");
    scratch
        .shell("for n in 1 2; do gcc -g -fcommon -c a.c -o a$n.o; g++ -g -c b.cc -o b$n.o; done; ar rc all.a *.o")
        .ends(0);
    let report = report(&scratch.path("all.a"), &[]);
    assert_eq!(named(&report, "types", "item")["cost"]["instances"], 15);
    assert_eq!(report["totals"]["ram"]["size"], 15 * 12);
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn a_snapshot_does_not_depend_on_lines_or_folders() {
    for compiler in ["g++", "clang++-19"] {
        let snapshot = |prelude: &str| {
            let scratch = Scratch::new();
            let lambda = "template <class F> struct Call { F f; };\nauto lambda = [n = 1] { return n; };\nCall<decltype(lambda)> call{lambda};\n";
            scratch.write(
                "main.cc",
                format!("{prelude}{lambda}{}", PROGRAM.replace("FIELD", "union { int i; char c; };")),
            );
            scratch.shell(&format!("{compiler} -g $PWD/main.cc && holes snapshot a.out -o -")).ends(0).stdout
        };
        assert_eq!(snapshot(""), snapshot("// A comment.\n\n\n"));
    }
}
