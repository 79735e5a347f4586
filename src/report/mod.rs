//! Rendering only: table, C, JSON, Markdown, SARIF and HTML.

mod advice;
pub mod html;
pub mod json;
mod rows;
pub mod sarif;
pub mod source;
mod stream;
pub mod terminal;
mod verdicts;

use anstyle::{AnsiColor, Style};

pub use stream::{Out, stream};

/// How text for people looks.
#[derive(Clone, Copy, Debug)]
pub struct Look {
    /// Whether to colour it.
    pub colour: bool,
    /// The columns to fit it in.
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
    fn paint(&self, style: Style, text: &str, out: &mut String) {
        match self.colour && style != Style::new() {
            true => out.push_str(&format!("{style}{text}{style:#}")),
            false => out.push_str(text),
        }
    }

    fn line(&self, style: Style, text: &str, out: &mut String) {
        self.paint(style, text, out);
        out.push('\n');
    }

    /// A paragraph, wrapped. Its later lines start with `indent`.
    fn prose(&self, style: Style, text: &str, indent: &str, out: &mut String) {
        if text.len() <= self.width && !text.contains('\n') {
            return self.line(style, text, out);
        }
        let options = textwrap::Options::new(self.width)
            .subsequent_indent(indent)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::wrap(text, options).iter().for_each(|line| self.line(style, line, out));
    }

    /// An offset or a size in a column of `width`, or `?`.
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

fn pad(count: usize, out: &mut String) {
    const SPACES: &str = "                                ";
    let end = out.len() + count;
    // A piece of one length is copied without a call.
    while out.len() < end {
        out.push_str(SPACES);
    }
    out.truncate(end);
}
