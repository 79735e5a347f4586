//! Rendering: tables and Markdown (`terminal`), declarations (`source`), JSON, SARIF and HTML.
//!
//! Nothing here decides anything or touches the disk. The answers come from an `Audit` or a `Diff`,
//! and go to a string or a writer. What several formats need is in `advice`, `rows`, `verdicts` and
//! `stream`, so that no format depends on another. The one exception is the HTML page, which embeds
//! the JSON.
//!
//! A listing may run to hundreds of thousands of types. That is why the code that writes members
//! appends to a caller's `String`, and mostly avoids `format!`.

mod advice;
pub(crate) mod html;
pub(crate) mod json;
mod rows;
pub(crate) mod sarif;
pub(crate) mod source;
mod stream;
pub(crate) mod terminal;
mod verdicts;

use anstyle::{AnsiColor, Style};

pub(crate) use stream::{Out, stream};

/// How text for people looks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Look {
    /// Whether to use colour.
    pub colour: bool,
    /// The number of columns to fit; `usize::MAX` for no limit.
    pub width: usize,
    /// Whether offsets and sizes are hexadecimal.
    pub hex: bool,
    /// Whether nested records are written out.
    pub expand: bool,
}

const STRONG: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();
const WASTE: Style = AnsiColor::Red.on_default();
const GAIN: Style = AnsiColor::Green.on_default();

impl Look {
    /// Appends text, in `style` if colour is on.
    fn paint(&self, style: Style, text: &str, out: &mut String) {
        match self.colour && style != Style::new() {
            true => out.push_str(&format!("{style}{text}{style:#}")),
            false => out.push_str(text),
        }
    }

    /// Like [`Look::paint`], and ends the line.
    fn line(&self, style: Style, text: &str, out: &mut String) {
        self.paint(style, text, out);
        out.push('\n');
    }

    /// Appends a paragraph, wrapped to the width. Each line after the first starts with `indent`.
    fn prose(&self, style: Style, text: &str, indent: &str, out: &mut String) {
        if text.len() <= self.width && !text.contains('\n') {
            return self.line(style, text, out);
        }
        let options = textwrap::Options::new(self.width)
            .subsequent_indent(indent)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::wrap(text, options).iter().for_each(|line| self.line(style, line, out));
    }

    /// Appends an offset or a size, or `?` if it is unknown, aligned right in `width` columns.
    fn number(&self, value: Option<u64>, width: usize, out: &mut String) {
        let (mut digits, hex);
        let text = match value {
            None => "?",
            Some(value @ 1..) if self.hex => {
                hex = format!("{value:#x}");
                &hex
            }
            Some(value) => {
                digits = itoa::Buffer::new();
                digits.format(value)
            }
        };
        pad(width.saturating_sub(text.len()), out);
        out.push_str(text);
    }
}

/// Appends `count` spaces.
fn pad(count: usize, out: &mut String) {
    const SPACES: &str = "                                ";
    let end = out.len() + count;
    // Write too much and cut it back: a copy of constant length is inlined, whereas one of `count`
    // bytes would call `memcpy`.
    while out.len() < end {
        out.push_str(SPACES);
    }
    out.truncate(end);
}
