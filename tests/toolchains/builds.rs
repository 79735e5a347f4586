//! Reading programs that are built in ways that no committed binary covers.

use crate::support::*;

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
    scratch
        .shell("for file in one shared; do objcopy --compress-debug-sections $file; done")
        .ends(0);
    scratch.holes(&["diff", "whole", "one"]).ends(0).says("No type or variable changed");
}

/// The first unit of an LTO build refers to the others. Linked after a plain one, it comes too late
/// to keep them all.
#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn references_are_followed_through_a_section_that_inflates_in_many_pieces() {
    let scratch = Scratch::new();
    for unit in 0..4 {
        let record = |n| {
            format!(
                "struct s{unit}_{n} {{ char a; long b; short c[{}]; }} v{unit}_{n}[2];\n",
                n % 7 + 1
            )
        };
        scratch.write(&format!("{unit}.c"), (0..4000).map(record).collect::<String>());
    }
    scratch
        .shell("gcc -g -shared ?.c -o plain; gcc -g -c 0.c; gcc -g -flto -c 1.c 2.c 3.c")
        .ends(0);
    scratch
        .shell("gcc -g -gz -shared -flto ?.c -o all; gcc -g -gz -shared -flto ?.o -o some")
        .ends(0);
    let types = |file| report(&scratch.path(file), &[])["types"].take();
    let plain = types("plain");
    assert_eq!(plain.as_array().unwrap().len(), 16_000);
    assert!(types("all") == plain && types("some") == plain);
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn a_nameless_type_belongs_to_its_variable() {
    let scratch = Scratch::new();
    let counter = |scope, count| {
        format!(
            "namespace {scope} {{ static struct {{ char a; int b; char c; }} counter[{count}]; }}\n"
        )
    };
    scratch.write("counters.h", counter("f", 2) + &counter("g", 3));
    for (file, function) in [("a.cc", "main"), ("b.cc", "other")] {
        let body = format!("int {function}() {{ return f::counter[0].b + g::counter[0].b; }}");
        scratch.write(file, format!("#include \"counters.h\"\n{body}"));
    }
    scratch.shell("g++ -g a.cc b.cc").ends(0);
    let report = report(&scratch.path("a.out"), &[]);
    assert_eq!(items(&report, "types").len(), 2);
    for (name, in_each_unit) in [("typeof(f::counter)", 2), ("typeof(g::counter)", 3)] {
        assert_eq!(named(&report, "types", name)["cost"]["instances"], 2 * in_each_unit);
    }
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
    let instances = items(&report, "types").iter().map(|ty| &ty["cost"]["instances"]);
    assert_eq!(instances.collect::<Vec<_>>(), [10, 5]);
    assert_eq!(report["totals"]["ram"]["size"], 15 * 12);
}

#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn nameless_types_that_look_alike_keep_their_own_figures() {
    let scratch = Scratch::new();
    // A name, what its pointer points to, an attribute, its size and its best size. The compiler
    // checks the sizes.
    let variables = [
        ("first", "char", "", 24, Some(16)),
        ("twin", "char", "", 24, Some(16)),
        ("kept", "char", "", 24, None),
        ("pointee", "float", "", 24, Some(16)),
        ("aligned", "char", "__attribute__((aligned(32)))", 32, None),
        ("packed", "char", "__attribute__((packed))", 10, None),
    ];
    let declare = |(name, pointee, attribute, size, _): (&str, &str, &str, u64, Option<u64>)| {
        let assertion = format!("_Static_assert(sizeof {name} == {size}, \"\");");
        format!("struct {{ char a; {pointee} *p; char b; }} {attribute} {name}; {assertion}\n")
    };
    scratch.write("a.c", variables.map(declare).concat());
    let config =
        scratch.write("holes.toml", "[[rule]]\ntypes = ['typeof(kept)']\nkeep_order = true");
    scratch.shell("gcc -g -c a.c").ends(0);
    let report = report(&scratch.path("a.o"), &["--config", &config]);
    let listing = scratch.holes(&["a.o", "--all", "--format", "c"]).ends(0).stdout;
    for (name, pointee, _, size, best) in variables {
        let text = listing.split("/* typeof(").find(|text| text.starts_with(name)).unwrap();
        assert!(
            text.contains(&format!("size: {size},")) && text.contains(&format!("{pointee} *")),
            "{text}"
        );
        let ty = named(&report, "types", &format!("typeof({name})"));
        assert_eq!(
            (ty["size"].as_u64(), ty["best"]["size"].as_u64()),
            (Some(size), best),
            "{name}"
        );
        assert_eq!(named(ty, "members", "p")["type"], format!("{pointee} *"));
        assert_eq!(ty["cost"]["instances"], 1);
    }
}

/// The names take long to inflate, so that with two threads the damage is met before any unit is
/// scanned.
#[test]
#[ignore = "needs the compilers of .ci/tools"]
fn a_damaged_stream_gives_the_same_units_on_any_number_of_threads() {
    use object::{Object, ObjectSection};
    let (scratch, long) = (Scratch::new(), "name".repeat(250));
    for unit in 0..4 {
        let record =
            |n| format!("struct s{unit}_{n} {{ char a; long {long}{unit}_{n}; }} v{unit}_{n};\n");
        scratch.write(&format!("{unit}.c"), (0..3000).map(record).collect::<String>());
    }
    scratch.shell("gcc -g -gz -shared ?.c -o whole").ends(0);
    let mut bytes = std::fs::read(scratch.path("whole")).unwrap();
    let section =
        object::File::parse(&*bytes).unwrap().section_by_name(".debug_info").unwrap().file_range();
    // The last byte of the checksum.
    bytes[section.map(|(start, size)| start + size - 1).unwrap() as usize] ^= 1;
    scratch.write("damaged", bytes);
    let listing =
        |jobs| scratch.holes(&["damaged", "--sizes", jobs]).ends(2).says("does not inflate").stdout;
    let alone = listing("-j1");
    assert!(alone.contains("s0_0\t16"));
    assert!(["-j2", "-j8"].into_iter().all(|jobs| listing(jobs) == alone));
}
