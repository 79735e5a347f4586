//! A short report, built once and written for a terminal or as Markdown.
//!
//! A [`Page`] holds plain text only, and is escaped as it is written. Type names are full of `*`,
//! `_` and `<`, and the Markdown ends up in pull requests, where a name must not turn into
//! emphasis, HTML, a link or a mention. The syntax is CommonMark ("Backslash escapes", "Fenced code
//! blocks") with GitHub's "Tables" and "Autolinks" extensions.

use anstyle::Style;
use comfy_table::{CellAlignment, Table, presets};

use super::{Look, STRONG};

/// Headings, paragraphs, lists and tables of plain text.
#[derive(Default)]
pub(crate) struct Page(Vec<Block>);

enum Block {
    Heading(String),
    Paragraph(Style, String),
    /// Each item has one or more lines.
    List(Vec<Vec<String>>),
    /// The first row holds the headings. A heading that starts with `>` aligns its column to the
    /// right; the `>` is not shown.
    Table(Vec<Vec<String>>),
}

impl Page {
    pub(super) fn heading(&mut self, text: impl Into<String>) {
        self.0.push(Block::Heading(text.into()));
    }

    pub(super) fn paragraph(&mut self, text: impl Into<String>) {
        self.styled(Style::new(), text);
    }

    pub(super) fn styled(&mut self, style: Style, text: impl Into<String>) {
        self.0.push(Block::Paragraph(style, text.into()));
    }

    pub(super) fn list(&mut self, items: impl IntoIterator<Item = Vec<String>>) {
        self.0.push(Block::List(items.into_iter().collect()));
    }

    pub(super) fn table<T: Into<String>>(
        &mut self,
        headings: impl IntoIterator<Item = T>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) {
        self.0.push(Block::Table(
            [headings.into_iter().map(Into::into).collect()].into_iter().chain(rows).collect(),
        ));
    }

    /// Adds the blocks of `other` to the end of this page.
    pub(crate) fn append(&mut self, other: Page) {
        self.0.extend(other.0);
    }

    /// The page for a terminal.
    pub(crate) fn text(&self, look: &Look) -> String {
        let mut out = String::new();
        for (index, block) in self.0.iter().enumerate() {
            let follows_heading = index > 0
                && matches!((&self.0[index - 1], block), (Block::Heading(_), Block::List(_)));
            out.push_str(if index == 0 || follows_heading { "" } else { "\n" });
            match block {
                Block::Heading(text) => look.prose(STRONG, text, "", &mut out),
                Block::Paragraph(style, text) => look.prose(*style, text, "", &mut out),
                Block::List(items) => {
                    for (number, line) in items.iter().flat_map(|item| item.iter().enumerate()) {
                        look.prose(
                            Style::new(),
                            &format!("{}{line}", if number == 0 { "  " } else { "    " }),
                            "    ",
                            &mut out,
                        );
                    }
                }
                Block::Table(rows) => text_table(rows, look, &mut out),
            }
        }
        out
    }

    /// The page as GitHub's Markdown.
    pub(crate) fn markdown(&self) -> String {
        let joined = |cells: &[String], between| {
            cells.iter().map(|cell| escaped(cell)).collect::<Vec<_>>().join(between)
        };
        let block = |block: &Block| match block {
            Block::Heading(text) => format!("### {}\n", escaped(text)),
            Block::Paragraph(_, text) => escaped(text) + "\n",
            Block::List(items) => {
                items.iter().map(|lines| format!("- {}\n", joined(lines, "\\\n  "))).collect()
            }
            Block::Table(rows) => {
                let headings: Vec<String> = rows[0]
                    .iter()
                    .map(|heading| heading.trim_start_matches('>').to_owned())
                    .collect();
                let rule: String = rows[0]
                    .iter()
                    .map(|heading| if heading.starts_with('>') { "--:|" } else { "---|" })
                    .collect();
                let body: String =
                    rows[1..].iter().map(|row| format!("| {} |\n", joined(row, " | "))).collect();
                format!("| {} |\n|{rule}\n{body}", joined(&headings, " | "))
            }
        };
        self.0.iter().map(block).collect::<Vec<_>>().join("\n")
    }
}

fn text_table(rows: &[Vec<String>], look: &Look, out: &mut String) {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_header(rows[0].iter().map(|heading| heading.trim_start_matches('>')))
        .add_rows(&rows[1..]);
    for (column, heading) in table.column_iter_mut().zip(&rows[0]) {
        column.set_padding((0, 2));
        column.set_cell_alignment(if heading.starts_with('>') {
            CellAlignment::Right
        } else {
            CellAlignment::Left
        });
    }
    for (index, line) in table.lines().enumerate() {
        look.line(if index == 0 { STRONG } else { Style::new() }, line.trim_end(), out);
    }
}

/// Escapes text so that Markdown shows it literally. Some characters are escaped only where they
/// would have an effect, so that `sample_t` and `app.h:6` stay readable in the raw text.
fn escaped(text: &str) -> String {
    let mut out = String::new();
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let is_special = match c {
            // Within a word, `_` does not start emphasis.
            '_' => {
                !(before.ends_with(char::is_alphanumeric)
                    && after.starts_with(char::is_alphanumeric))
            }
            // `https://` would become a link.
            ':' => after.starts_with("//"),
            // `www.` would become a link, and a leading `1.` a numbered list.
            '.' => {
                before.ends_with("www")
                    || at > 0 && before.bytes().all(|byte| byte.is_ascii_digit())
            }
            // At the start of a line, these make a list, a rule or a heading's underline.
            '-' | '+' | '=' => at == 0 && after.starts_with([' ', c]),
            _ => "\\`*[]|~$#".contains(c),
        };
        match c {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '&' => out.push_str("&amp;"),
            // A zero-width joiner keeps GitHub from reading `@name` as a mention of a user.
            '@' => out.push_str("@&zwj;"),
            _ => out.extend(is_special.then_some('\\').into_iter().chain([c])),
        }
    }
    out
}

/// Puts `text`, which must end in a newline, in a Markdown code block. The fence is longer than any
/// run of backticks in the text, so nothing in the text can close it.
pub(crate) fn fenced(text: &str) -> String {
    let longest = if text.contains('`') {
        text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
    } else {
        0
    };
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{text}{fence}\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_in_a_name_is_shown_as_text() {
        for (text, markdown) in [
            ("map<int, char *> &", r"map&lt;int, char \*&gt; &amp;"),
            ("a[2] | `b`", r"a\[2\] \| \`b\`"),
            ("__init__", r"\_\_init\_\_"),
            ("1. first", r"1\. first"),
            ("- item", r"\- item"),
            ("https://a www.b", r"https\://a www\.b"),
            ("@user #1", r"@&zwj;user \#1"),
        ] {
            assert_eq!(escaped(text), markdown);
        }
    }

    #[test]
    fn harmless_punctuation_is_left_alone() {
        for text in ["sample_t", "std::string", "app/app.h:6", "-8", "+2,048", "a - b"] {
            assert_eq!(escaped(text), text);
        }
    }

    #[test]
    fn a_fence_is_longer_than_any_backticks_inside_it() {
        assert_eq!(fenced("a\n"), "```text\na\n```\n");
        assert_eq!(fenced("``a`\n"), "```text\n``a`\n```\n");
        assert_eq!(fenced("````\n"), "`````text\n````\n`````\n");
    }
}
