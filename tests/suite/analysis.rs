//! Costs, orders, offsets and hazards.

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn instances_are_counted_once_in_each_memory() {
    let report = report(&data("bin/other/costs"), &["--count", "boxed=100"]);
    let cost = &named(&report, "types", "item")["cost"];
    // zeroed 10, filled 2, constant 5, either 3, and one each in per_thread, boxed, sealed and
    // hidden.
    assert_eq!(cost["instances"], 24);
    // Each item saves 4 bytes, but boxed saves 8 with it, and sealed keeps its size.
    assert_eq!(
        json!([cost["ram_freed"], cost["rom_freed"]]),
        json!([4 * (10 + 2 + 3 + 1 + 1) + 8, 4 * (2 + 5)])
    );
    assert_eq!(json!([cost["heap_instances"], cost["heap_freed"]]), json!([100, 8 * 100]));
    assert_eq!(named(&report, "types", "either")["nested_padding"], 18);
}

#[test]
fn dropped_variables_do_not_count_but_one_at_address_zero_does() {
    let report = report(&firmware(), &[]);
    let variables = |name| named(&report, "types", name)["cost"]["variables"].clone();
    assert_eq!(
        variables("sample_t"),
        json!([{ "name": "ring", "instances": 256 }, { "name": "board", "instances": 8 }])
    );
    assert_eq!(variables("vectors"), json!([{ "name": "vectors", "instances": 1 }]));
}

#[test]
fn ram_adds_up_to_the_writable_sections() {
    use object::{Object, ObjectSection};
    let bytes = std::fs::read(firmware()).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let size = |name| file.section_by_name(name).unwrap().size();
    let ram = &report(&firmware(), &[])["totals"]["ram"];
    assert_eq!(
        ram["size"].as_u64().unwrap() + ram["fill"].as_u64().unwrap(),
        size(".data") + size(".bss") + size(".stack")
    );
    assert_eq!(ram["untyped"], size(".stack"));
}

#[test]
fn the_search_beats_sorting() {
    let file = data("bin/other/reorder.o");
    let (free, pinned) = (report(&file, &[]), report(&file, &["--keep-first", "1"]));
    for answer in answers(&file) {
        let Answer::Size { name, size, .. } = answer else { continue };
        let Some(stem) = name.strip_suffix("_best").filter(|&stem| stem != "pod") else {
            assert!(
                name.ends_with("_sorted") || named(&free, "types", &name)["best"].is_null(),
                "{name}"
            );
            continue;
        };
        let best = &named(
            if stem == "head" { &pinned } else { &free },
            "types",
            &format!("{stem}_sorted"),
        )["best"];
        assert_eq!(json!([best["size"], best["proven"]]), json!([size, true]), "{stem}");
    }
    assert_eq!(named(&pinned, "types", "head_sorted")["best"]["order"][0], "tag");
}

#[test]
fn few_members_move_and_some_types_keep_their_order() {
    assert_eq!(
        items(&named(&report(&firmware(), &[]), "types", "ring_t")["best"], "moves").len(),
        1
    );
    holes(&[&firmware(), "-C", "uart_regs", "-R"]).ends(0).says("hardware registers");
    holes(&[&firmware(), "-C", "calibration", "-R"])
        .ends(0)
        .says("packed would save 2 bytes, and misalign gain");
    let report = report(&data("bin/linked/traps-gcc-5"), &[]);
    assert_eq!(items(&named(&report, "types", "open")["best"], "order").last().unwrap(), "data");
    assert!(
        ["regs_t", "reserved", "varying"]
            .iter()
            .all(|name| named(&report, "types", name)["best"].is_null())
    );
}

#[test]
fn an_offset_leads_through_arrays_and_nesting() {
    let at = |ty, offset| holes(&[&firmware(), "-C", ty, "--at", offset]);
    at("board", "0xfe").ends(0).says("ch[3].cal.gain + 2 (float)");
    at("board", "25").ends(0).says("padding in ch[0].last[0] (timestamp needs 8-byte alignment)");
    at("wire_hdr", "0").ends(0).says("version").says("kind");
    at("board", "328").ends(2).says("outside the type");
    holes(&[&data("bin/linked/traps-gcc-5"), "-C", "open", "--at", "100"]).ends(0).says("data[20]");
}

#[test]
fn verify_finds_each_hazard() {
    let file = data("bin/other/hazards");
    let found = |more: &[&str]| -> Vec<Value> {
        let report = holes(&[&["verify", &file, "--format", "json"], more].concat()).ends(0).json();
        items(&report, "findings")
            .iter()
            .map(|finding| json!([finding["code"], finding["type"]]))
            .collect()
    };
    let warnings = json!([
        ["conflict", "config"],
        ["misaligned-member", "config"],
        ["misaligned-member", "frame"],
        ["misaligned-variable", "int"],
        ["over-aligned", "counters"]
    ]);
    assert_eq!(json!(found(&[])), warnings);
    assert_eq!(
        json!(found(&["--notes"])[5..]),
        json!([["cache-line-straddle", "frame"], ["shared-cache-line", "counters"]])
    );
    holes(&["verify", &file, "--strict"])
        .ends(1)
        .says("8 bytes in ../src/hazards.c; 5 bytes in ../src/hazards.c")
        .says("2 notes");
    holes(&["verify", &firmware()])
        .ends(0)
        .says("value at byte 1 takes 2 bus reads (1 if aligned), and a pointer to it faults");
}

#[test]
fn an_unknown_machine_has_layouts_but_no_verdicts() {
    let file = data("bin/objects/clang-sparc.o");
    holes(&[&file]).ends(0).says("the rules were not checked");
    holes(&["verify", &file, "--strict"]).ends(2).says("--abi");
    assert_eq!(
        named(&report(&file, &["--abi", "mips"]), "types", "record_t")["rule"]["verdict"],
        "natural"
    );
}

#[test]
fn a_prediction_is_what_the_other_compiler_does() {
    let targets = [
        ("i386", "i386.o"),
        ("arm", "armeb-dwarf4.o"),
        ("avr", "avr.o"),
        ("msp430", "clang-msp430.o"),
        ("x86_64-msvc", "clang-x86_64-windows-msvc.o"),
    ];
    for (abi, file) in targets {
        assert_agrees(
            &report(&data("bin/linked/plain"), &["--as", abi]),
            &answers(&data(&format!("bin/objects/{file}"))),
            |name| name != "anywhere",
        );
    }
    holes(&[&firmware(), "-C", "wire_hdr,log_rec", "--as", "x86_64,avr"])
        .ends(0)
        .says("x86_64: long is 8 bytes, not 4 (sent_at)")
        .says("an enum is 4 bytes, not 1");
    let packed = report(&data("bin/other/textbook.o"), &["--pack", "2"]);
    assert_eq!(
        named(&packed, "types", "sweep")["size"],
        named(&report(&data("bin/other/textbook.o"), &[]), "types", "p2_sweep")["size"]
    );
}
