//! Which records are the same type, and that no order of objects or inputs changes the answer.

use serde_json::Value;

use crate::support::*;

const C_COMPILERS: [&str; 2] = ["gcc", "clang-19"];
const CPP_COMPILERS: [&str; 2] = ["g++", "clang++-19"];

/// The commands whose output must not depend on order. `FILES` stands for the inputs.
const QUESTIONS: [&str; 6] = [
    "holes FILES --all",
    "holes FILES -C '*' -R",
    "holes FILES --all -R --format c",
    "holes FILES --all --as avr,x86_64-msvc",
    "holes verify FILES --notes",
    "holes snapshot FILES -o -",
];

/// Compiles each source and links the objects forwards and backwards. The two programs must give
/// the same answers, and the first one's report is returned.
#[track_caller]
fn linked(scratch: &Scratch, compiler: &str, sources: &[(&str, &str)], more: &[&str]) -> Value {
    let mut objects = Vec::new();
    for (name, text) in sources {
        scratch.write(name, text);
        if !name.ends_with(".h") {
            scratch.shell(&format!("{compiler} -g -fPIC -c {name} -o {name}.o")).ends(0);
            objects.push(format!("{name}.o"));
        }
    }
    let mut answers = Vec::new();
    for _ in 0..2 {
        objects.reverse();
        let link = format!("{compiler} -shared -nostdlib {} -o app", objects.join(" "));
        scratch.shell(&link).ends(0);
        let ask = |question: &str| scratch.shell(&question.replace("FILES", "app")).stdout;
        answers.push(QUESTIONS.map(ask));
    }
    // The linker's fill between variables does depend on their order.
    for (backwards, forwards) in answers[0].iter().zip(&answers[1]) {
        let is_about_types = |line: &&str| !line.contains("fill");
        let lines = |text| str::lines(text).filter(is_about_types).collect::<Vec<_>>();
        assert_eq!(lines(backwards), lines(forwards), "{compiler}");
    }
    report(&scratch.path("app"), more)
}

/// One figure of each type of a name, in ascending order.
fn figures(report: &Value, name: &str, pointer: &str) -> Vec<u64> {
    let types = items(report, "types").iter().filter(|ty| ty["name"] == name);
    let mut figures: Vec<_> =
        types.map(|ty| ty.pointer(pointer).unwrap().as_u64().unwrap()).collect();
    figures.sort();
    figures
}

/// The size that the linker gave a symbol.
fn symbol_size(scratch: &Scratch, file: &str, symbol: &str) -> u64 {
    let script = format!("nm -S -t d {file} | awk '$4 == \"{symbol}\" {{ print $2 }}'");
    scratch.shell(&script).ends(0).stdout.trim().parse().unwrap()
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn a_fix_is_promised_only_the_instances_of_its_own_declaration() {
    for compiler in C_COMPILERS {
        let scratch = Scratch::new();
        let few = "struct s { char a; int b; char c; } few[2];";
        let many = "struct s { char a; int b; char c; } many[200];";
        let report = linked(&scratch, compiler, &[("a.c", few), ("b.c", many)], &[]);
        let mut freed = Vec::new();
        for (source, symbol) in [(few, "few"), (many, "many")] {
            scratch.write("fixed.c", source.replace("char a; int b;", "int b; char a;"));
            scratch.shell(&format!("{compiler} -c fixed.c")).ends(0);
            let size = |file| symbol_size(&scratch, file, symbol);
            freed.push(size("app") - size("fixed.o"));
        }
        assert_eq!(figures(&report, "s", "/cost/ram_freed"), freed);
    }
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn one_line_under_two_macros_is_two_types_if_anything_shown_differs() {
    // Each pair has the same offsets and sizes on this target.
    let pairs = [
        ("long m", "long long m"),
        ("int m", "unsigned m"),
        ("int m", "float m"),
        ("int m", "volatile int m"),
        ("int *m", "char *m"),
        ("void (*m)(int)", "void (*m)(long)"),
        ("int m[2][3]", "int m[3][2]"),
        ("enum e { A } m", "enum e { B } m"),
        ("struct { int i; } m", "struct { float i; } m"),
    ];
    for (compiler, (first, second)) in C_COMPILERS.iter().flat_map(|&c| pairs.map(|p| (c, p))) {
        let source = |member, name| format!("#define M {member}\n#include \"s.h\"\n{name};");
        let (a, b) = (source(first, "struct s a[1]"), source(second, "struct s b[2]"));
        let sources = [("s.h", "struct s { M; };"), ("a.c", &*a), ("b.c", &*b)];
        let report = linked(&Scratch::new(), compiler, &sources, &[]);
        assert_eq!(figures(&report, "s", "/cost/instances"), [1, 2], "{compiler}: {second}");
    }
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn a_header_is_one_declaration_in_every_language_and_compiler() {
    let scratch = Scratch::new();
    scratch.write(
        "s.h",
        "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n\
         struct opaque;\n\
         typedef struct\n{\n  bool f;\n  long n;\n  struct inner { wchar_t w; } in;\n  \
         struct opaque *p;\n  intptr_t i;\n} s_t;\n",
    );
    scratch.write(
        "use.c",
        "#include \"s.h\"\n#ifdef DEFINE\nstruct opaque { int i; } o;\n#endif\ns_t N;",
    );
    let builds =
        ["gcc", "gcc -DDEFINE", "gcc -gdwarf-4", "clang-19", "g++ -xc++", "clang++-19 -xc++"];
    for (index, compiler) in builds.iter().enumerate() {
        scratch.shell(&format!("{compiler} -g -DN=v{index} -c use.c -o {index}.o")).ends(0);
    }
    let mut snapshots = Vec::new();
    for objects in ["0.o 1.o 2.o 3.o 4.o 5.o", "5.o 4.o 3.o 2.o 1.o 0.o"] {
        scratch.shell(&format!("gcc -shared -nostdlib {objects} -o app")).ends(0);
        let report = report(&scratch.path("app"), &[]);
        assert_eq!(figures(&report, "s_t", "/cost/instances"), [builds.len() as u64]);
        assert_eq!(figures(&report, "s_t", "/size"), [symbol_size(&scratch, "app", "v0")]);
        snapshots.push(scratch.holes(&["snapshot", "app", "-o", "-"]).ends(0).stdout);
    }
    assert_eq!(snapshots[0], snapshots[1]);
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn what_lies_under_a_standard_typedef_does_not_split_a_declaration() {
    let a = "typedef long intptr_t;\n#include \"s.h\"\nstruct s a;";
    let b = "typedef long word; typedef word intptr_t;\n#include \"s.h\"\nstruct s b;";
    let sources = [("s.h", "struct s { intptr_t i; };"), ("a.c", a), ("b.c", b)];
    let report = linked(&Scratch::new(), "gcc", &sources, &[]);
    assert_eq!(figures(&report, "s", "/cost/instances"), [2]);
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn a_class_is_one_declaration_under_every_standard() {
    let scratch = Scratch::new();
    scratch.write("s.h", "#include <string>\nstruct User { char id; std::string name; };");
    scratch.write("use.cc", "#include \"s.h\"\nUser N;");
    let build = "for n in 98 11 17 20; do
                   g++ -g -femit-class-debug-always -fPIC -std=c++$n -DN=v$n -c use.cc -o $n.o
                 done; g++ -shared *.o -o app";
    scratch.shell(build).ends(0);
    assert_eq!(figures(&report(&scratch.path("app"), &[]), "User", "/cost/instances"), [4]);
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn enums_of_one_name_and_line_keep_their_own_values() {
    let sources = [
        ("a.c", "enum state { IDLE, BUSY };\nstruct x { enum state s; char c; } x;"),
        ("b.c", "enum state { LOW, HIGH = 100000 };\nstruct y { enum state s; char c; } y;"),
    ];
    for compiler in C_COMPILERS {
        let scratch = Scratch::new();
        let report = linked(&scratch, compiler, &sources, &["--as", "arm"]);
        scratch.shell("arm-none-eabi-gcc -c a.c b.c").ends(0);
        for (name, object) in [("x", "a.o"), ("y", "b.o")] {
            assert_eq!(figures(&report, name, "/size"), [symbol_size(&scratch, object, name)]);
        }
    }
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn a_template_does_not_rename_the_struct_that_it_holds() {
    let header = "#include <array>\ntypedef struct { char a; long b; char c; } sample_t;";
    // Without `last`, clang leaves the typedef out, and only the template's name still has it.
    for uses in ["std::array<sample_t, 8> all; sample_t last;", "std::array<sample_t, 8> all;"] {
        for compiler in CPP_COMPILERS {
            let source = format!("#include \"s.h\"\n{uses}");
            let sources = [("s.h", header), ("a.cc", &*source)];
            let report = linked(&Scratch::new(), compiler, &sources, &[]);
            assert_eq!(named(&report, "types", "sample_t")["toolchain"], false, "{compiler}");
        }
    }
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn type_units_do_not_join_typedefs_with_like_bodies() {
    let source = "typedef struct { int h; char b[64]; } rx_t;\n\
                  typedef struct { int h; char b[64]; } tx_t;\n\
                  rx_t rx[2];\ntx_t tx[3];\nstruct port { tx_t out; } port;";
    for (compiler, name) in [("gcc", "a.c"), ("g++", "a.cc"), ("clang++-19", "a.cc")] {
        for version in [4, 5] {
            let compiler = format!("{compiler} -gdwarf-{version} -fdebug-types-section");
            let report = linked(&Scratch::new(), &compiler, &[(name, source)], &[]);
            assert_eq!(figures(&report, "rx_t", "/cost/instances"), [2], "{compiler}");
            assert_eq!(figures(&report, "tx_t", "/cost/instances"), [4], "{compiler}");
        }
    }
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn no_name_has_a_build_folder_in_it() {
    let source = "template <class T> struct Box { T value; };\n\
                  auto lambda = [n = 1] { return n; };\nBox<decltype(lambda)> called{lambda};\n\
                  struct { int i; } nameless;\nBox<decltype(nameless)> boxed;\n\
                  enum { A } constant;\nBox<decltype(constant)> chosen;\n\
                  int use() { return called.value() + boxed.value.i + chosen.value; }";
    for compiler in CPP_COMPILERS {
        let scratch = Scratch::new();
        scratch.write("some folder (1)/a.cc", source);
        scratch.shell(&format!("{compiler} -g -c \"$PWD\"/some*/a.cc")).ends(0);
        let report = report(&scratch.path("a.o"), &[]);
        let mut texts = Vec::new();
        for ty in items(&report, "types") {
            texts.push(&ty["name"]);
            texts.extend(items(ty, "members").iter().map(|member| &member["type"]));
        }
        let texts: Vec<_> = texts.iter().map(|text| text.as_str().unwrap()).collect();
        assert!(texts.iter().any(|text| text.starts_with("Box<")), "{texts:?}");
        assert!(!texts.iter().any(|text| text.contains("folder")), "{texts:?}");
    }
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn a_header_that_is_reached_from_two_folders_is_one_file() {
    for flags in ["", "-ffile-prefix-map=$top=.", "-ffile-prefix-map=$top=/src"] {
        let scratch = Scratch::new();
        scratch.write("include/s.h", "struct s { char a; int b; };");
        scratch.write("a.c", "#include \"include/s.h\"\nstruct s a;");
        scratch.write("sub/b.c", "#include \"../include/s.h\"\nstruct s b;");
        let build = format!(
            "top=$PWD; gcc -g {flags} -c a.c; (cd sub; gcc -g {flags} -c b.c)
             gcc -shared -nostdlib a.o sub/b.o -o app"
        );
        scratch.shell(&build).ends(0);
        let report = report(&scratch.path("app"), &[]);
        assert_eq!(figures(&report, "s", "/cost/instances"), [2], "{flags}");
    }
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn a_conflict_reads_the_same_in_any_order() {
    let source = |member, name| format!("#define M {member}\n#include \"s.h\"\nstruct s {name};");
    let [a, b, c] = [source("long", "a"), source("int", "b"), source("unsigned", "c")];
    let sources = [("s.h", "struct s { M m; };"), ("a.c", &*a), ("b.c", &*b), ("c.c", &*c)];
    let scratch = Scratch::new();
    linked(&scratch, "gcc", &sources, &[]);
    let [large, small] = ["a", "b"].map(|name| symbol_size(&scratch, "app", name));
    let sides = format!("has 2 layouts: {large} bytes in a.c; {small} bytes in b.c");
    scratch.holes(&["verify", "app"]).says(&sides);
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn the_largest_common_symbol_counts_in_any_order_of_inputs() {
    let scratch = Scratch::new();
    scratch.write("a.c", "struct s { char c; int i; } table[2];");
    scratch.write("b.c", "struct s { char c; int i; } table[9];");
    scratch.shell("gcc -g -fcommon -fPIC -c a.c b.c; gcc -shared a.o b.o -o app").ends(0);
    for (first, second) in [("a.o", "b.o"), ("b.o", "a.o")] {
        let report = report(&scratch.path(first), &[&scratch.path(second)]);
        assert_eq!(report["totals"]["ram"]["size"], symbol_size(&scratch, "app", "table"));
    }
}
