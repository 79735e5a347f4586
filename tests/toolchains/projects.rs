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
    let cmake =
        "cmake_minimum_required(VERSION 3.16)\nproject(demo C)\nadd_executable(firmware main.c)\n";
    for (file, text, build) in [
        (
            "Makefile",
            format!("firmware.elf: main.c\n\tcc -g main.c -o $@\n{}", snippet("make")),
            "make -B",
        ),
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
fn a_snapshot_does_not_depend_on_lines_or_folders() {
    for compiler in ["g++", "clang++-19"] {
        let snapshot = |prelude: &str| {
            let scratch = Scratch::new();
            let lambda = "template <class F> struct Call { F f; };\nauto lambda = [n = 1] { return n; };\nCall<decltype(lambda)> call{lambda};\n";
            scratch.write(
                "main.cc",
                format!(
                    "{prelude}{lambda}{}",
                    PROGRAM.replace("FIELD", "union { int i; char c; };")
                ),
            );
            scratch
                .shell(&format!("{compiler} -g $PWD/main.cc && holes snapshot a.out -o -"))
                .ends(0)
                .stdout
        };
        assert_eq!(snapshot(""), snapshot("// A comment.\n\n\n"));
    }
}
