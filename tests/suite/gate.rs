//! `snapshot`, `diff` and `check`, on two commits of the sample firmware.

use serde_json::json;

use crate::support::*;

/// A project with both builds, a baseline of the first, and a configuration.
fn project(config: &str) -> Scratch {
    let project = Scratch::new();
    project.copy("firmware.elf", "old.elf");
    project.copy("firmware-next.elf", "new.elf");
    project.holes(&["snapshot", "old.elf"]).ends(0);
    project.write("holes.toml", config);
    project
}

const BASELINE: &str = "baseline = 'holes.lock'\n";

#[test]
fn the_diff_names_the_root_cause() {
    let project = project("");
    let report =
        project.holes(&["diff", "holes.lock", "new.elf", "--format", "json"]).ends(0).json();
    let changes: Vec<_> = items(&report, "changes")
        .iter()
        .map(|c| json!([c["name"], c["old_size"], c["new_size"], c["caused_by"]]))
        .collect();
    let cause = ["sample_t"];
    assert_eq!(
        json!(changes),
        json!([
            ["sample_t", 32, 40, []],
            ["ring_t", 8208, 10256, cause],
            ["board", 328, 392, cause],
            ["channel", 80, 96, cause]
        ])
    );
    let text = project.holes(&["diff", "old.elf", "new.elf"]).ends(0);
    text.says("sample_t 32 → 40: added seq")
        .says("In this order it is 24 bytes")
        .says("ring 8,208 → 10,256 (+2,048 RAM)");
}

#[test]
fn the_diff_sees_changes_that_keep_the_size() {
    let project = project("");
    let lock = project.read("holes.lock");
    for (from, to, edit) in [
        (
            "\t0\t2\thead\tuint16_t\n\t2\t2\ttail\tuint16_t",
            "\t0\t2\ttail\tuint16_t\n\t2\t2\thead\tuint16_t",
            "ring_t 8,208 → 8,208: moved",
        ),
        ("\traw\tuint16_t", "\traw\tint16_t", "raw is uint16_t, was int16_t"),
        ("struct\tvectors", "struct\ttable", "Added types vectors (64 bytes) Removed types table"),
    ] {
        assert!(lock.contains(from));
        project.write("edited.lock", lock.replace(from, to));
        project.holes(&["diff", "edited.lock", "old.elf"]).ends(0).says(edit);
        project.holes(&["check", "old.elf", "--baseline", "edited.lock"]).ends(0);
    }
}

#[test]
fn a_build_differs_neither_from_its_snapshot_nor_from_its_lto_build() {
    let scratch = Scratch::new();
    for file in fixtures("linked")
        .into_iter()
        .chain([data("bin/objects/enums.o"), data("bin/other/hazards")])
    {
        scratch.holes(&["snapshot", &file]).ends(0);
        scratch.holes(&["diff", "holes.lock", &file]).ends(0).says("No type or variable changed");
    }
    let report = holes(&[
        "diff",
        &data("bin/linked/classes-gcc"),
        &data("bin/linked/classes-gcc-lto"),
        "--format",
        "json",
    ])
    .ends(0)
    .json();
    assert_eq!(report["changes"], json!([]));
}

#[test]
fn growth_fails_until_it_is_accepted() {
    let project = project(BASELINE);
    project.holes(&["check", "old.elf"]).ends(0).says("Check passed");
    project
        .holes(&["check", "new.elf"])
        .ends(1)
        .says("app/app.h:6: sample_t: grew from 32 to 40 bytes")
        .says("--update");
    project.holes(&["check", "new.elf", "--update"]).ends(0);
    project.holes(&["check", "new.elf"]).ends(0);
    project.holes(&["check", "old.elf"]).ends(0);
    assert_eq!(
        project.holes(&["snapshot", "new.elf", "-o", "-"]).stdout,
        project.read("holes.lock")
    );
}

#[test]
fn each_key_passes_at_its_limit_and_fails_past_it() {
    let quiet = "ignore = ['board', 'channel', 'ring_t']\n\
                 [[rule]]\ntypes = ['sample_t']\nmax_growth = 100\n";
    for (table, key, limit) in [
        ("[limits]", "max_ram", 14245),
        ("[limits]", "max_rom", 572),
        ("[limits]", "max_ram_growth", 2112),
        ("[limits]", "max_rom_growth", 64),
        ("[limits]", "max_ram_padding", 6084),
        ("[[rule]]\ntypes = ['s*_t']", "max_size", 40),
        ("[[rule]]\ntypes = ['s*_t']", "max_growth", 8),
        ("[[rule]]\ntypes = ['s*_t']", "max_padding", 19),
        ("[[rule]]\ntypes = ['s*_t']", "max_cache_lines", 2),
    ] {
        let check = |limit| {
            project(&format!("{BASELINE}{quiet}{table}\n{key} = {limit}"))
                .holes(&["check", "new.elf", "-c", "32"])
        };
        check(limit).ends(0);
        check(limit - 1).ends(1).says("1 problem").says(key).says("over the limit of");
    }
}

#[test]
fn frozen_and_portable_types_keep_their_layout() {
    let check = |rule: &str| {
        project(&format!("{BASELINE}[[rule]]\n{rule}")).holes(&[
            "check",
            "old.elf",
            "--baseline",
            "new.elf",
        ])
    };
    check("types = ['wire_*']\nfrozen = true").ends(0);
    check("types = ['ring_t']\nfrozen = true").ends(1).says("it is frozen");
    check("types = ['wire_reading']\nportable = ['x86_64', 'avr']").ends(0);
    check("types = ['wire_hdr']\nportable = ['x86_64']").ends(1).says("long is 8 bytes, not 4");
}

#[test]
fn nothing_passes_by_accident() {
    for (config, cause) in [
        ("", "nothing to check"),
        ("[[rule]]\ntypes = ['wire_*']\nkeep_order = true", "nothing to check"),
        ("[[rule]]\ntypes = ['wire_*']\nfrozen = true", "need a baseline"),
        ("baseline = 'absent.lock'", "does not exist"),
        ("[[rule]]\ntypes = ['wire_*', 'wrie_*']\nmax_size = 9", "matches no type"),
        ("[[rule]]\ntypes = []\nmax_size = 9", "matches no type"),
        ("[[rule]]\ntypes = ['board']\nmax_cache_lines = 9", "has no cache"),
        ("[[rule]]\ntypes = ['board']\nportable = ['z80']", "line 3: unknown ABI"),
        ("[limits]\n\nmax_rma = 1", "line 3: unknown field `max_rma`"),
        ("[limits]\nmax_ram = 99999\n[counts]\nabsent = 1", "no type is named absent"),
    ] {
        project(config).holes(&["check", "old.elf"]).ends(2).says(cause);
    }
    let project = project(BASELINE);
    project.holes(&["check", &data("bin/refused/g1")]).ends(2).says("without types");
    project.holes(&["check", &data("bin/linked/plain")]).ends(2).says("for the arm ABI");
    project
        .holes(&["check", &data("bin/objects/armeb-dwarf4.o")])
        .ends(2)
        .says("no type in common");
    project.write("holes.toml", "[[rule]]\ntypes = ['varying']\nmax_size = 9");
    project
        .holes(&["check", &data("bin/linked/traps-gcc-5")])
        .ends(2)
        .says("the size of varying is unknown");
}

#[test]
fn a_damaged_snapshot_is_refused() {
    let project = project(BASELINE);
    let lock = project.read("holes.lock");
    for (text, cause) in [
        (lock.replace("\nend\n", "\n"), "truncated"),
        (lock[..lock.len() / 2].to_owned(), "holes snapshot"),
        (String::new(), "holes snapshot"),
        (lock.replace("\nram\t", "\n<<<<<<< HEAD\nram\t"), "merge conflict at line 3"),
        (lock.replace("snapshot\t1", "snapshot\t2"), "Upgrade holes"),
        (lock.replace('\t', "    "), "separated by tabs"),
    ] {
        project.write("holes.lock", text);
        project.holes(&["check", "old.elf"]).ends(2).says(cause);
    }
}

#[test]
fn only_a_snapshot_is_overwritten() {
    let project = project("");
    project.holes(&["snapshot", "old.elf", "-o", "new.elf"]).ends(2).says("is not a snapshot");
    project.holes(&["check", "old.elf", "--baseline", "new.elf", "--update"]).ends(2);
    project.write("holes.lock", "holes-snapshot\t2\n");
    project.holes(&["snapshot", "old.elf"]).ends(2).says("Upgrade holes");
    assert_eq!(
        std::fs::read(project.path("new.elf")).unwrap(),
        std::fs::read(data("firmware-next.elf")).unwrap()
    );
}

#[test]
fn files_may_be_saved_on_windows_and_kept_in_another_folder() {
    let project = project("");
    let as_saved = |text: &str| format!("\u{feff}\r\n{}", text.replace('\n', "\r\n\r\n"));
    project.write("ci/base.lock", as_saved(&project.read("holes.lock")));
    project.write("ci/holes.toml", as_saved("baseline = 'base.lock'\n"));
    project
        .holes(&["check", "old.elf", "--config", "ci/holes.toml"])
        .ends(0)
        .says("No type or variable changed");
    project.holes(&["check", "new.elf", "--config", "ci/holes.toml"]).ends(1);
}

#[test]
fn the_configuration_applies_to_the_report() {
    let project = project(
        "ignore = ['log_*']\n[counts]\ncommand = 1000\n\
         [[rule]]\ntypes = ['sample_t']\nkeep_order = true",
    );
    let report = project.holes(&["old.elf", "--format", "json"]).ends(0).json();
    let rows: Vec<_> = items(&report, "types")
        .iter()
        .map(|ty| json!([ty["name"], ty["cost"]["heap_freed"]]))
        .collect();
    assert_eq!(json!(rows), json!([["command", 4000], ["ring_t", 0]]));
}

/// `testdata/stored` holds what users have committed. It is never regenerated.
#[test]
fn version_1_files_still_pass_the_check() {
    holes(&["check", &firmware(), "--config", &data("stored/version-1.toml"), "-c", "32"]).ends(0);
}
