//! A short report, built once and written for a terminal or as Markdown.

use anstyle::Style;
use comfy_table::{CellAlignment, Table, presets};

use super::{Look, STRONG};

/// Headings, paragraphs, lists and tables of plain text.
#[derive(Default)]
pub struct Page(Vec<Block>);

enum Block {
    Heading(String),
    Paragraph(Style, String),
    /// Each item has one or more lines.
    List(Vec<Vec<String>>),
    /// A row of headings first. A heading that starts with `>` aligns its column to the right.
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

    /// Adds another page to its end.
    pub fn append(&mut self, other: Page) {
        self.0.extend(other.0);
    }

    /// The page for a terminal.
    pub fn text(&self, look: &Look) -> String {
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
    pub fn markdown(&self) -> String {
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

/// Text that Markdown shows as it is.
fn escaped(text: &str) -> String {
    let mut out = String::new();
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let is_special = match c {
            '_' => {
                !(before.ends_with(char::is_alphanumeric)
                    && after.starts_with(char::is_alphanumeric))
            }
            ':' => after.starts_with("//"),
            '.' => {
                before.ends_with("www")
                    || at > 0 && before.bytes().all(|byte| byte.is_ascii_digit())
            }
            '-' | '+' | '=' => at == 0 && after.starts_with([' ', c]),
            _ => "\\`*[]|~$#".contains(c),
        };
        match c {
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            '&' => out.push_str("&amp;"),
            // The joiner keeps GitHub from taking it for a mention.
            '@' => out.push_str("@&zwj;"),
            _ => out.extend(is_special.then_some('\\').into_iter().chain([c])),
        }
    }
    out
}

/// Text as a Markdown code block that nothing in it can end.
pub fn fenced(text: &str) -> String {
    let longest = if text.contains('`') {
        text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
    } else {
        0
    };
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{text}{fence}\n")
}
