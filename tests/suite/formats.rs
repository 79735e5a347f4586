//! The formats for programs keep their shape, and text from a binary stays text in all of them.

use serde_json::Value;

use crate::support::crafted::Unit;
use crate::support::*;

#[test]
fn json_follows_its_schema() {
    let schema = jsonschema::validator_for(&holes(&["generate", "schema"]).ends(0).json()).unwrap();
    let (old, new, enums) = (firmware(), data("firmware-next.elf"), data("bin/objects/enums.o"));
    let commands: [&[&str]; 6] = [
        &[&old],
        &[&enums, "--all"],
        &[&old, "-C", "board", "--at", "3"],
        &[&old, "--all", "--as", "avr,i386"],
        &["diff", &old, &new],
        &["check", &new, "--baseline", &old],
    ];
    for command in commands {
        let output = holes(&[command, &["--format", "json"]].concat()).json();
        assert_eq!(
            schema.iter_errors(&output).map(|error| error.to_string()).collect::<Vec<_>>(),
            Vec::<String>::new(),
            "{command:?}"
        );
    }
}

#[test]
fn sarif_has_what_code_scanning_requires() {
    let scratch = Scratch::new();
    scratch.write(".git/HEAD", "");
    scratch.write("fw/app/app.h", "");
    scratch.write("fw/holes.toml", "[limits]\nmax_ram = 1");
    let arguments =
        ["check", &data("firmware-next.elf"), "--baseline", &firmware(), "--format", "sarif"];
    let log = run(command(&scratch.root().join("fw")).args(arguments)).ends(1).json();
    let (driver, results) = (&log["runs"][0]["tool"]["driver"], items(&log["runs"][0], "results"));
    assert!(log["$schema"].is_string() && log["version"] == "2.1.0" && driver["name"] == "holes");
    let mut fingerprints = std::collections::BTreeSet::new();
    for result in results {
        let rule = &driver["rules"][result["ruleIndex"].as_u64().unwrap() as usize];
        assert_eq!(rule["id"], result["ruleId"]);
        assert!(
            [
                &rule["shortDescription"],
                &rule["fullDescription"],
                &rule["help"],
                &result["message"]
            ]
            .iter()
            .all(|text| text["text"].is_string())
        );
        let place = &result["locations"][0]["physicalLocation"];
        assert_eq!(
            place["artifactLocation"]["uri"],
            if result["ruleId"] == "grew" { "fw/app/app.h" } else { "fw/holes.toml" }
        );
        assert!(
            ["startLine", "startColumn", "endLine", "endColumn"]
                .iter()
                .all(|key| place["region"][key].as_u64() >= Some(1))
        );
        fingerprints
            .insert(result["partialFingerprints"]["primaryLocationLineHash"].as_str().unwrap());
    }
    assert_eq!((results.len(), fingerprints.len()), (5, 5));
}

#[test]
fn names_stay_text() {
    let scratch = Scratch::new();
    let mut unit = Unit::new();
    let (byte, int) = (unit.scalar("char", 1), unit.scalar("int", 4));
    for name in
        ["Vec<T>|a", "</script><b>", "\x1b[2J\nred", "::error::x", "##[error]x", "[x](y)```*/"]
    {
        unit.record(name, 12, &[("a\x07", byte, 0), (name, int, 4), ("c", byte, 8)]);
    }
    let file = scratch.write("names", unit.file());
    let output = |more: &[&str]| holes(&[&[file.as_str()], more].concat()).ends(0).stdout;
    for text in [
        output(&[]),
        output(&["--all", "-R"]),
        output(&["--sizes"]),
        output(&["--format", "c"]),
        output(&["--format", "markdown"]),
    ] {
        assert!(
            !text.contains(['\x1b', '\x07'])
                && !text.contains("##[")
                && !text.lines().any(|line| line.trim_start().starts_with("::")),
            "{text}"
        );
    }
    let markdown = output(&["--format", "markdown"]);
    assert!(
        markdown.contains(r"| Vec&lt;T&gt;\|a |") && markdown.contains(r"\[x\](y)\`\`\`\*/"),
        "{markdown}"
    );
    assert!(output(&["--all", "--format", "markdown"]).contains("````text"));
    assert_eq!(output(&["--format", "html"]).matches("</script>").count(), 2);
    let log: Value = serde_json::from_str(&output(&["--format", "sarif"])).unwrap();
    assert!(
        items(&log["runs"][0], "results")
            .iter()
            .any(|result| result["message"]["text"].as_str().unwrap().starts_with(r"\[x\](y)"))
    );
    scratch.holes(&["snapshot", &file]).ends(0);
    scratch.holes(&["diff", "holes.lock", &file]).ends(0).says("No type or variable changed");
}

#[test]
fn long_names_and_large_arrays_fit_in_eighty_columns() {
    let scratch = Scratch::new();
    let mut unit = Unit::new();
    let (byte, int) = (unit.scalar("char", 1), unit.scalar(&"very<long>".repeat(40), 4));
    let megabyte = unit.array(byte, (1 << 20) + 1);
    unit.record(
        &"Map<Key, Value>".repeat(30),
        (1 << 20) + 12,
        &[("buffer", megabyte, 0), ("count", int, (1 << 20) + 4), ("flag", byte, (1 << 20) + 8)],
    );
    let file = scratch.write("wide", unit.file());
    for more in [&[][..], &["-C", "Map*"], &["-C", "Map*", "-R"]] {
        let text = holes(&[&[file.as_str()], more].concat()).ends(0).stdout;
        assert!(
            text.lines().count() < 40 && text.lines().all(|line| line.chars().count() <= 80),
            "{text}"
        );
    }
}

#[test]
fn colour_is_for_terminals_that_want_it() {
    let coloured = |variables: &[&str]| {
        let mut command = command(ROOT.as_ref());
        run(command.arg(firmware()).envs(variables.iter().map(|name| (name, "1"))))
            .ends(0)
            .stdout
            .contains('\x1b')
    };
    assert_eq!(
        [coloured(&[]), coloured(&["CLICOLOR_FORCE"]), coloured(&["CLICOLOR_FORCE", "NO_COLOR"])],
        [false, true, false]
    );
}

#[test]
fn a_closed_pipe_changes_no_status() {
    for (args, status) in [
        (vec![firmware(), "--all".into()], 0),
        (vec!["verify".into(), "--strict".into(), firmware()], 1),
    ] {
        let (_, writer) = std::io::pipe().unwrap();
        assert_eq!(run(command(ROOT.as_ref()).args(args).stdout(writer)).ends(status).stderr, "");
    }
}
