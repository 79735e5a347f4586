//! Choosing types, and pahole's spellings.

use crate::support::*;

fn names(more: &[&str]) -> Vec<String> {
    let report = holes(&[&[firmware().as_str(), "--format", "json"], more].concat()).ends(0).json();
    items(&report, "types").iter().map(|ty| ty["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn filters_and_orders_choose_the_rows() {
    for (more, expected) in [
        (&[][..], &["sample_t", "log_rec", "command", "ring_t"][..]),
        (&["--top", "1"], &["sample_t"]),
        (&["--count", "command=5000", "--top", "1"], &["command"]),
        (&["--sort", "size", "--top", "2"], &["ring_t", "board"]),
        (&["--min-size", "100"], &["ring_t", "board"]),
        (&["--min-padding", "9"], &["sample_t"]),
        (&["--name", "c*l"], &["channel"]),
        (&["--source", "wire.h"], &["wire_hdr", "wire_reading"]),
        (&["-y", "wire", "-x", "wire_r"], &["wire_hdr"]),
        (&["-B", "1"], &["command"]),
        (&["-H", "2", "-y", "s", "--structs"], &["sample_t"]),
        (&["--unions"], &[]),
        (&["-C", "struct board,log_rec", "-C", "board"], &["board", "log_rec"]),
    ] {
        assert_eq!(names(more), expected, "{more:?}");
    }
}

#[test]
fn a_template_is_named_with_or_without_scope_and_spaces() {
    holes(&[&data("bin/linked/classes-gcc"), "-s", "-C", "Buffer<net::Address,3>,Option"])
        .ends(0)
        .says("net::Buffer<net::Address, 3> 28 1 net::Link::Option 8 1");
}

#[test]
fn a_name_that_matches_nothing_is_status_2() {
    holes(&[&firmware(), "-C", "sampel_t"]).ends(2).says("Did you mean sample_t?");
    holes(&[&firmware(), "-C", "board,zzz"])
        .ends(2)
        .says("struct board")
        .says("no type is named zzz");
    holes(&[&firmware(), "--name", "zzz*"]).ends(2);
    holes(&[&firmware(), "--count", "zzz=3"]).ends(2);
    holes(&[&firmware(), "--as", "z80"]).ends(2).says("riscv32");
}

#[test]
fn paholes_listings_have_its_columns() {
    let output = |more: &[&str]| holes(&[more, &[firmware().as_str()]].concat()).ends(0).stdout;
    assert!(output(&["-a", "-A", "-I", "-F", "dwarf", "--sizes"]).contains("\nsample_t\t32\t2\n"));
    assert!(output(&["--packable"]).contains("\nsample_t\t32\t16\t16\n"));
    assert_eq!(output(&["-i", "sample_t"]), "channel\nring_t\n");
    assert_eq!(holes(&["-f", "item", &data("bin/other/costs")]).ends(0).stdout, "cursor: at\n");
    assert!(
        output(&["--class_name=command", "--format=c"])
            .contains("\tuint8_t                    hidden:1;             /*     8: 1  1 */\n")
    );
    holes(&["-EC", "channel", "--hex", "-c", "32", "--format", "c", &firmware()])
        .says("timestamp; /* 0x18 0x8 */")
        .says("cacheline 1 boundary");
}

#[test]
fn completions_and_the_man_page_know_the_options() {
    for what in ["bash", "zsh", "fish", "powershell", "man"] {
        holes(&["generate", what]).ends(0).says("reorganize");
    }
}
