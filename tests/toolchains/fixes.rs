//! What `holes` hands over compiles, and frees what it promised.

use object::{Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};
use serde_json::json;

use crate::support::*;

/// The bytes of the variables in RAM and in ROM, by the symbol table.
fn variable_bytes(file: &str) -> [u64; 2] {
    let bytes = std::fs::read(file).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let mut sums = [0, 0];
    for symbol in file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Data) {
        let kind = file.section_by_index(symbol.section_index().unwrap()).unwrap().kind();
        sums[0] += symbol.size()
            * u64::from(matches!(kind, SectionKind::Data | SectionKind::UninitializedData));
        sums[1] += symbol.size() * u64::from(kind != SectionKind::UninitializedData);
    }
    sums
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn the_firmware_shrinks_by_exactly_the_promised_bytes() {
    for flags in ["", "-flto"] {
        let scratch = Scratch::new();
        scratch
            .shell(&format!("cp -R \"$DATA/firmware\" . && sh firmware/build.sh old.elf {flags}"))
            .ends(0);
        let (header, old) = (scratch.read("firmware/app/app.h"), scratch.path("old.elf"));
        let report = scratch.holes(&["old.elf", "--format", "json"]).ends(0).json();
        let types = items(&report, "types");
        assert_eq!(types.len(), 4);
        let freed_by = |types: &[serde_json::Value]| {
            let mut lines: Vec<String> = header.lines().map(str::to_owned).collect();
            for ty in types {
                let first = ty["source"]["line"].as_u64().unwrap() as usize - 1;
                let last = (first..).find(|&line| lines[line].starts_with('}')).unwrap();
                lines[first..=last].fill(String::new());
                lines[first] = scratch
                    .holes(&["old.elf", "-C", ty["name"].as_str().unwrap(), "-R", "--format", "c"])
                    .ends(0)
                    .stdout;
            }
            scratch.write("firmware/app/app.h", lines.join("\n"));
            scratch.shell(&format!("sh firmware/build.sh new.elf {flags}")).ends(0);
            let (before, after) = (variable_bytes(&old), variable_bytes(&scratch.path("new.elf")));
            json!([before[0] - after[0], before[1] - after[1]])
        };
        for ty in types {
            assert_eq!(
                freed_by(std::slice::from_ref(ty)),
                json!([ty["cost"]["ram_freed"], ty["cost"]["rom_freed"]]),
                "{} {flags}",
                ty["name"]
            );
        }
        assert_eq!(
            freed_by(types),
            json!([report["totals"]["ram"]["freed"], report["totals"]["rom"]["freed"]]),
            "{flags}"
        );
    }
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn a_declaration_with_everything_in_it_can_be_pasted() {
    let original = std::fs::read_to_string(data("src/paste.c")).unwrap();
    let (before, after) =
        (original.split("// BEGIN").next().unwrap(), original.split("// END").last().unwrap());
    for compiler in ["gcc", "clang-19", "arm-none-eabi-gcc -gdwarf-4"] {
        let scratch = Scratch::new();
        scratch.shell(&format!("{compiler} -g -c \"$DATA/src/paste.c\"")).ends(0);
        let pasted = scratch
            .holes(&["paste.o", "-C", "everything_t", "-R", "--format", "c"])
            .ends(0)
            .says("_Static_assert")
            .stdout;
        scratch.write("pasted.c", format!("{before}{pasted}{after}"));
        scratch
            .shell(&format!("cat pasted.c; {compiler} -std=c11 -Wall -Werror -g -c pasted.c"))
            .ends(0);
        let types = |file: &str| {
            let report = report(&scratch.path(file), &[]);
            let members = items(named(&report, "types", "everything"), "members").iter();
            // A type without a name gets one if two members share it.
            let spelled = members
                .map(|member| format!("{} {}", member["type"], member["name"]))
                .filter(|text| !text.contains("{...}") && !text.contains("(anonymous)"));
            spelled.collect::<std::collections::BTreeSet<_>>()
        };
        assert!(types("paste.o").is_subset(&types("pasted.o")), "{pasted}");
    }
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn a_record_without_a_name_is_pasted_with_what_it_declares() {
    let body = "struct { char a; int b; char c; }";
    for (name, before, declaration, after) in [
        (
            "*handle_t",
            "",
            format!("typedef {body} *handle_t;"),
            "handle_t h; _Static_assert(sizeof *h == SIZE, \"\");",
        ),
        (
            "typeof(table)",
            "",
            format!("const {body} table[3];"),
            "_Static_assert(sizeof table == 3 * SIZE, \"\");",
        ),
        (
            "outer.inner",
            "struct outer {",
            format!("{body} inner[2];"),
            "} o; _Static_assert(sizeof o == 2 * SIZE, \"\");",
        ),
    ] {
        let scratch = Scratch::new();
        scratch.write("a.c", [before, &declaration, after].concat());
        let pasted = scratch
            .shell(&format!("gcc -g -c -DSIZE=12 a.c && holes a.o -C '{name}' -R --format c"))
            .ends(0)
            .stdout;
        scratch.write("a.c", [before, &pasted, after].concat());
        scratch.shell("cat a.c; gcc -c -DSIZE=8 a.c").ends(0);
    }
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn assertions_hold_until_the_layout_changes() {
    let scratch = Scratch::new();
    scratch
        .shell("gcc -g -w -c \"$DATA/src/textbook.c\" && holes textbook.o --all --format c --asserts > asserts.h")
        .ends(0);
    scratch.write("frozen.c", "#include \"textbook.c\"\n#include \"asserts.h\"\n");
    scratch.shell("gcc -w -I\"$DATA/src\" -fsyntax-only frozen.c").ends(0);
    scratch
        .shell("gcc -m32 -w -I\"$DATA/src\" -fsyntax-only frozen.c")
        .ends(1)
        .says("char_double: offset of d changed");
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn go_rust_and_cpp_get_their_own_syntax() {
    let go = (
        "package main\nimport \"unsafe\"\n",
        "type Job struct { A bool; Name string; B bool; End struct{} }",
        "\nvar job Job\nfunc main() { println(&job, unsafe.Sizeof(job)) }",
    );
    let rust = (
        "",
        "#[repr(C)] struct Job { a: u8, name: u64, b: u8 }",
        "\nfn main() { std::hint::black_box(&Job { a: 1, name: 2, b: 3 }); }",
    );
    let cpp = (
        "struct Base { Base() {} long l; char c; };\n",
        "struct Job : Base { long x; int i; };",
        "\nJob job; int main() {}",
    );
    for (file, build, (before, declaration, after), sizes) in [
        ("a.go", "GOCACHE=$PWD/cache go build -o program a.go", go, "32 -> 24"),
        ("a.rs", "rustc -g -Awarnings -C prefer-dynamic -o program a.rs", rust, "24 -> 16"),
        ("a.cc", "g++ -g -o program a.cc", cpp, "32 -> 24"),
    ] {
        let scratch = Scratch::new();
        scratch.write(file, [before, declaration, after].concat());
        scratch.shell(build).ends(0);
        scratch.holes(&["verify", "program"]).ends(0).says("unexplained 0");
        let pasted = scratch
            .holes(&["program", "-C", "Job", "-R", "--format", "c"])
            .ends(0)
            .says(sizes)
            .stdout;
        scratch.write(file, [before, &pasted, after].concat());
        scratch.shell(&format!("cat {file}; {build}")).ends(0);
    }
}
