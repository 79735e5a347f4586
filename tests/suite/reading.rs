//! Every container and every form of DWARF gives the compiler's answers, or is refused by name.

use serde_json::json;

use crate::support::*;

#[test]
fn every_fixture_agrees_with_its_compiler() {
    let elsewhere = fixtures("elsewhere").into_iter().filter(|file| file.ends_with(".exe"));
    for file in fixtures("objects").into_iter().chain(fixtures("linked")).chain(elsewhere) {
        let (report, answers) = (report(&file, &[]), answers(&file));
        assert_agrees(&report, &answers, |_| true);
        for answer in &answers {
            let Answer::Size { name, align, .. } = answer else { continue };
            let ty = named(&report, "types", name);
            let allowed: &[&str] = match name.as_str() {
                _ if file.contains("sparc") => &["unchecked"],
                _ if file.contains("enums") => &["natural", "unspecified"],
                "reserved" | "Overwide" => &["unexplained", "natural"],
                "Holder" if file.ends_with("type-units.o") => &["incomplete"],
                "crossing" | "Lean" | "Handle" | "shared" => &["inferred", "natural"],
                _ => &["natural"],
            };
            assert!(allowed.contains(&ty["rule"]["verdict"].as_str().unwrap()), "{file}: {ty}");
            assert!(
                ty["align"].is_null() || ty["align"] == *align,
                "{file}: the compiler says {align}: {ty}"
            );
        }
    }
}

#[test]
fn debug_files_and_archives_can_be_named_themselves() {
    for (file, source) in [
        ("elsewhere/link.debug", "linked/plain"),
        ("elsewhere/split4.dwo", "linked/plain"),
        ("elsewhere/split5.dwo", "linked/plain"),
        ("elsewhere/package4.exe.dwp", "elsewhere/package4.exe"),
        ("elsewhere/package5.exe.dwp", "elsewhere/package5.exe"),
        ("elsewhere/apple.exe.dSYM", "elsewhere/apple.exe"),
        ("other/library.a", "objects/x86_64-tls.o"),
        ("other/thin.a", "objects/x86_64-tls.o"),
    ] {
        assert_agrees(
            &report(&data(&format!("bin/{file}")), &[]),
            &answers(&data(&format!("bin/{source}"))),
            |_| true,
        );
    }
}

#[test]
fn a_variable_is_found_in_every_container() {
    let files =
        fixtures("objects").into_iter().chain(fixtures("linked")).chain(fixtures("elsewhere"));
    // These have no addresses, and clang's LTO breaks the variable up.
    let has_places = |file: &String| {
        !["dwo", "dwp", "dSYM", "debug", "slim-lto.o", "clang-lto"]
            .iter()
            .any(|end| file.ends_with(end))
    };
    for file in
        files.filter(has_places).filter(|file| !file.contains("traps") && !file.contains("enums"))
    {
        let report = report(&file, &[]);
        let is_cpp = items(&report, "types").iter().any(|ty| ty["name"] == "Join");
        let (name, variable) =
            if is_cpp { ("entry::Counter", "entry::counter") } else { ("record_t", "record") };
        assert_eq!(
            named(&named(&report, "types", name)["cost"], "variables", variable)["instances"],
            1,
            "{file}"
        );
    }
}

#[test]
fn forms_that_only_other_compilers_write() {
    let report = report(&data("bin/other/forms.o"), &[]);
    let places: Vec<_> = items(named(&report, "types", "Mock"), "members")
        .iter()
        .map(|m| json!([m["bit_offset"], m["bit_size"]]))
        .collect();
    assert_eq!(json!(places), json!([[0, 5], [5, 6], [16, 8], [24, 8], [32, 8]]));
}

#[test]
fn bases_and_unknown_sizes_are_not_padding() {
    for file in fixtures("linked").iter().filter(|file| file.contains("classes")) {
        let report = report(file, &[]);
        for (name, padding) in [
            ("Slim", 3),
            ("Clash", 3),
            ("Borrower", 6),
            ("Left", 4),
            ("Join", 7),
            ("net::Address", 3),
        ] {
            assert_eq!(named(&report, "types", name)["padding"], padding, "{name} in {file}");
        }
        let root = items(named(&report, "types", "Join"), "members").last().unwrap();
        assert_eq!(
            json!([root["role"], root["type"], root["bit_offset"]]),
            json!(["virtual_base", "Root", 256])
        );
    }
    let report = report(&data("bin/objects/type-units.o"), &[]);
    let holder = named(&report, "types", "Holder");
    assert_eq!(
        (&named(holder, "members", "keyed")["bit_size"], &holder["padding"]),
        (&json!(null), &json!(14))
    );
}

#[test]
fn a_record_of_varying_size_has_none() {
    let report = report(&data("bin/linked/traps-gcc-5"), &[]);
    let varying = named(&report, "types", "varying");
    assert_eq!(
        json!([varying["size"], varying["padding"], varying["rule"]["verdict"]]),
        json!([null, null, "incomplete"])
    );
}

#[test]
fn members_that_gcc_leaves_out_are_not_padding() {
    let report = report(&data("bin/linked/traps-gcc-5"), &[]);
    let either = named(&report, "types", "either_t");
    assert_eq!(
        json!([either["size"], either["padding"], either["rule"]["verdict"]]),
        json!([8, 0, "incomplete"])
    );
}

#[test]
fn a_rust_enum_is_one_type_with_variants() {
    let report = report(&data("bin/objects/enums.o"), &[]);
    assert!(
        items(&report, "types")
            .iter()
            .all(|ty| !ty["name"].as_str().unwrap().starts_with("enums::Tagged::"))
    );
    let unused =
        |ty, variant| named(named(&report, "types", ty), "variants", variant)["padding"].clone();
    assert_eq!(
        json!([
            unused("enums::Tagged", "Small"),
            unused("enums::Tagged", "Big"),
            unused("enums::Niche", "Full")
        ]),
        json!([14, 7, 0])
    );
    assert_eq!(
        named(named(&report, "types", "enums::Lopsided"), "variants", "Frame")["dominant"],
        true
    );
    assert_eq!(
        named(named(&report, "types", "enums::Packet<[u16]>"), "members", "body")["bit_size"],
        0
    );
    let calls = named(&report, "types", "enums::Calls<fn(fn()) -> u32>");
    assert_eq!(
        json!(["pointer", "item"].map(|name| &named(calls, "members", name)["bit_size"])),
        json!([64, 0])
    );
    assert_eq!(named(&report, "types", "enums::Shuffled")["rule"]["verdict"], "unspecified");
    assert_eq!(named(&report, "types", "enums::Ordered")["best"]["size"], 16);
}

#[test]
fn namesakes_stay_apart_and_repeats_merge() {
    let file = data("bin/other/hazards");
    let report = report(&file, &[&file]);
    for name in ["node", "twin", "config"] {
        assert_eq!(
            items(&report, "types").iter().filter(|ty| ty["name"] == name).count(),
            2,
            "{name}"
        );
    }
    assert_eq!(named(&report, "types", "frame")["cost"]["instances"], 2);
}

#[test]
fn what_cannot_be_read_is_named_with_its_remedy() {
    for (file, remedy) in [
        ("refused/no-debug", "Rebuild with -g"),
        ("refused/g1", "without types"),
        ("refused/stabs.o", "-gdwarf-4"),
        ("refused/bitcode.o", "LLVM bitcode"),
        ("refused/codeview.obj", "PDB"),
        ("refused/firmware.hex", "Intel HEX"),
        ("refused/firmware.bin", "raw flash image"),
        ("refused/absent", "cannot be opened"),
        ("refused", "is a directory"),
        ("../build.sh", "is not a binary"),
    ] {
        assert_eq!(holes(&[&data(&format!("bin/{file}"))]).ends(2).says(remedy).stdout, "");
    }
    holes(&[&firmware(), &data("bin/refused/no-debug")])
        .ends(2)
        .says("sample_t")
        .says("Rebuild with -g");
}

#[test]
fn wide_bytes_are_refused_by_name() {
    let scratch = Scratch::new();
    for (machine, name) in [(141, "TI C2000"), (118, "XC16")] {
        let mut bytes = std::fs::read(firmware()).unwrap();
        bytes[18] = machine;
        holes(&[&scratch.write("chip.elf", bytes)]).ends(2).says(name);
    }
}

#[test]
fn a_debug_file_is_looked_for_and_must_be_of_this_build() {
    for (program, debug, other) in [
        ("link.exe", "link.debug", "linked/dwarf64"),
        ("split5.exe", "split5.dwo", "elsewhere/split4.dwo"),
        ("dwz-gnu.exe", "dwz-gnu.debug", "elsewhere/dwz-sup.debug"),
    ] {
        let scratch = Scratch::new();
        scratch.copy(&format!("bin/elsewhere/{program}"), program);
        scratch.holes(&[program]).ends(2).says(debug).says("--debug-dir");
        scratch.copy(&format!("bin/{other}"), debug);
        scratch.holes(&[program]).ends(2).says("from a different build");
        scratch.copy(&format!("bin/elsewhere/{debug}"), &format!("symbols/{debug}"));
        scratch.holes(&[program, "--debug-dir", "symbols"]).ends(0);
    }
}

#[test]
fn a_debug_file_is_found_by_build_id() {
    use object::Object;
    let scratch = Scratch::new();
    let bytes = std::fs::read(scratch.copy("bin/elsewhere/link.exe", "program")).unwrap();
    let id: String = object::File::parse(&*bytes)
        .unwrap()
        .build_id()
        .unwrap()
        .unwrap()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    scratch.copy(
        "bin/elsewhere/link.debug",
        &format!("symbols/.build-id/{}/{}.debug", &id[..2], &id[2..]),
    );
    scratch.holes(&["program", "--debug-dir", "symbols"]).ends(0).says("record_t");
}
