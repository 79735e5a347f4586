//! The HTML report in headless Chromium.

use crate::support::crafted::Unit;
use crate::support::*;

/// What a script prints with `show` after the page has drawn itself.
fn in_browser(args: &[&str], script: &str) -> Run {
    let scratch = Scratch::new();
    let page = holes(&[args, &["--format", "html"]].concat()).ends(0).stdout;
    let helpers = "const all = (selector) => [...document.querySelectorAll(selector)], seen = []; \
                   const show = (selector) => seen.push(all(selector).map((node) => node.textContent).join(','));";
    let finish = "document.documentElement.textContent = seen.join(' / ');";
    scratch.write(
        "page.html",
        format!("{page}<script type=module>{helpers}{script}{finish}</script>"),
    );
    // Chromium has no sandbox for root.
    let sandbox = "$([ \"$(id -u)\" = 0 ] && echo --no-sandbox)";
    let quiet = "--disable-gpu --no-first-run --disable-background-networking --disable-component-update --disable-sync";
    scratch.shell(&format!("chromium --headless {sandbox} {quiet} --user-data-dir=profile --virtual-time-budget=5000 --dump-dom \"file://$PWD/page.html\" 2>log")).ends(0)
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_sorts_searches_and_links() {
    let script = "const first = '#types tbody tr:first-child a'; show(first); show('.maps h3');\
                  all('#types th button')[1].click(); show(first);\
                  dispatchEvent(new KeyboardEvent('keydown', { key: '/' }));\
                  document.activeElement.value = 'WIRE'; document.activeElement.dispatchEvent(new Event('input')); show('#types a');\
                  const follow = (link) => new Promise((done) => { addEventListener('hashchange', done); link.click(); });\
                  await follow(all('#picture a')[1]); show('#detail h2'); await follow(all('#detail a')[0]); show('#detail h2');\
                  show('#findings .warning');";
    in_browser(&[&firmware()], script).says(
        "sample_t / As built: 32 bytes,Best order: 16 bytes / ring_t / wire_hdr,wire_reading / struct ring_t / struct sample_t / warning: misaligned-member",
    );
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_shows_a_diff() {
    in_browser(
        &["diff", &firmware(), &data("firmware-next.elf")],
        "show('#changes tbody tr:first-child td');",
    )
    .says("sample_t,32,40,+8,added seq");
}

#[test]
#[ignore = "needs Chromium"]
fn names_do_not_become_markup_and_many_types_draw_few_rows() {
    let mut unit = Unit::new();
    let byte = unit.scalar("char", 1);
    (0..20_000).for_each(|index| {
        _ = unit.record(&format!("</script><img id=x{index}>"), 1, &[("<img>", byte, 0)])
    });
    let scratch = Scratch::new();
    in_browser(
        &[&scratch.write("input", unit.file())],
        "seen.push(all('img').length, all('#types tbody tr').length);",
    )
    .says("0 / 100");
}
