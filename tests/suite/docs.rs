//! Every `console` block in the docs is run, and must print what it shows. `HOLES_BLESS=1` rewrites
//! the blocks.

use crate::support::*;

#[test]
fn the_docs_show_real_output() {
    let pages =
        std::fs::read_dir(format!("{ROOT}/docs")).unwrap().map(|entry| entry.unwrap().path());
    let mut commands = 0;
    for page in pages.chain([format!("{ROOT}/README.md").into()]) {
        let (text, scratch) = (std::fs::read_to_string(&page).unwrap(), Scratch::new());
        scratch.shell("cp -R \"$DATA\" testdata").ends(0);
        let (mut actual, mut in_block) = (String::new(), false);
        for line in text.split_inclusive('\n') {
            in_block = line == "```console\n" || in_block && line != "```\n";
            if !in_block || line.starts_with(['$', '`']) {
                actual += line;
            }
            if let Some(command) = line.strip_prefix("$ ").filter(|_| in_block) {
                actual += &scratch.shell(&format!("exec 2>&1\n{command}")).stdout;
                commands += 1;
            }
        }
        match std::env::var_os("HOLES_BLESS") {
            Some(_) => std::fs::write(&page, actual).unwrap(),
            None => assert!(actual == text, "{} should read:\n{actual}", page.display()),
        }
    }
    assert!(commands > 10);
}
