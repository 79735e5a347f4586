//! Turning bytes from a file into text that is safe to print, and wording numbers and lists.
//!
//! A name in a binary may hold anything, including terminal escapes and commands to a CI runner.
//! Names are cleaned once, as they are read, so that no report has to remember to do it.

use std::borrow::Cow;
use std::path::Path;

/// Decodes a name. Control characters, and those that change the direction of text, become visible
/// escapes such as `\u{1b}`.
pub(crate) fn clean(bytes: &[u8]) -> Cow<'_, str> {
    // CI runners take `##[` anywhere, and `::` at the start of a line, for a command.
    let is_plain = |plain, byte: &u8| plain & (b' '..=b'~').contains(byte) & (*byte != b'#');
    if !matches!(bytes.first(), Some(b':' | b' ')) && bytes.iter().fold(true, is_plain) {
        // SAFETY: the bytes are ASCII.
        return unsafe { str::from_utf8_unchecked(bytes) }.into();
    }
    let text = String::from_utf8_lossy(bytes);
    let is_hidden =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let starts_command = text.trim_start().starts_with("::");
    if !starts_command && !text.contains(is_hidden) && !text.contains("##[") {
        return text;
    }
    let mut visible = String::from(if starts_command { "\\" } else { "" });
    for c in text.chars() {
        if is_hidden(c) { visible.extend(c.escape_default()) } else { visible.push(c) }
    }
    visible.replace("##[", "##\\[").into()
}

/// Decodes a file that people edit, such as the configuration. Some editors add a byte-order mark,
/// which is dropped.
pub(crate) fn edited(bytes: &[u8]) -> Result<&str, &'static str> {
    let text = str::from_utf8(bytes).map_err(|_| "is not UTF-8 text. Save it as UTF-8")?;
    Ok(text.trim_start_matches('\u{feff}'))
}

/// A path for printing, cleaned like a name.
pub(crate) fn shown(path: &Path) -> String {
    clean(path.as_os_str().as_encoded_bytes()).into_owned()
}

/// `57768` as `57,768`.
pub(crate) fn grouped(number: u64) -> String {
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(number);
    // Callers often append a unit, so leave room for one.
    let mut text = String::with_capacity(32);
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// A figure as `show` writes it, or `?` if it is unknown.
pub(crate) fn or_unknown<T>(figure: Option<T>, show: impl FnOnce(T) -> String) -> String {
    figure.map_or_else(|| "?".into(), show)
}

/// A change with its sign: `+2,048`, `-8`, `0`.
pub(crate) fn signed(old: u64, new: u64) -> String {
    let sign = if new > old {
        "+"
    } else if new < old {
        "-"
    } else {
        ""
    };
    format!("{sign}{}", grouped(old.abs_diff(new)))
}

/// `1 byte`, `2 bytes`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    grouped(count) + " " + noun + if count == 1 { "" } else { "s" }
}

/// Joins the first `most` items and counts the rest: `a, b and 3 more`.
pub(crate) fn listed<T: AsRef<str>>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<T> = items.by_ref().take(most).collect();
    let text = shown.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => text,
        rest => format!("{text} and {} more", grouped(rest as u64)),
    }
}

/// Cuts the middle out of a text that is wider than `width`.
pub(crate) fn shortened(text: &str, width: usize) -> Cow<'_, str> {
    if text.len() <= width || text.chars().nth(width).is_none() {
        return text.into();
    }
    let tail = width / 3;
    let head_end = text.char_indices().nth(width.saturating_sub(tail + 1)).map_or(0, |(at, _)| at);
    let tail_start = text.char_indices().rev().take(tail).last().map_or(text.len(), |(at, _)| at);
    format!("{}…{}", &text[..head_end], &text[tail_start..]).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_become_visible() {
        assert_eq!(clean("a\x1b[2J\n\u{202e}é".as_bytes()), "a\\u{1b}[2J\\n\\u{202e}é");
    }

    #[test]
    fn ci_commands_are_defused() {
        assert_eq!(clean(b"::error::x"), "\\::error::x");
        assert_eq!(clean(b"a##[error]"), "a##\\[error]");
        assert_eq!(clean(b"std::a#1"), "std::a#1");
    }

    #[test]
    fn numbers_and_lists_are_worded() {
        assert_eq!([0, 999, 1000, 1234567].map(grouped), ["0", "999", "1,000", "1,234,567"]);
        assert_eq!([signed(0, 2048), signed(8, 0), signed(8, 8)], ["+2,048", "-8", "0"]);
        assert_eq!(listed(["a", "b"], 2), "a, b");
        assert_eq!(listed(["a", "b", "c"], 2), "a, b and 1 more");
    }

    #[test]
    fn shortening_keeps_both_ends_and_whole_characters() {
        assert_eq!(shortened("ééééééééééàà", 6), "ééé…àà");
        assert_eq!(shortened("éééééé", 6), "éééééé");
    }
}
